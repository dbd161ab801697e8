//! Requests and replies, and the ones that a test puts in their way.

use std::collections::BTreeMap;

use serde_json::{Value, json};

#[derive(Debug, Clone)]
pub struct Request {
    pub method: String,
    /// With the query string.
    pub url: String,
    /// By names in lower case.
    pub headers: BTreeMap<String, String>,
    pub body: Vec<u8>,
}

impl Request {
    pub fn has(&self, words: &str) -> bool {
        format!("{} {} {}", self.method, self.url, String::from_utf8_lossy(&self.body)).contains(words)
    }

    pub fn writes(&self) -> bool {
        match self.json()["query"].as_str() {
            Some(document) => document.starts_with("mutation"),
            None => self.method != "GET" && !self.path().ends_with("git-upload-pack"),
        }
    }

    pub fn path(&self) -> &str {
        self.url.split('?').next().unwrap()
    }

    pub fn query(&self) -> &str {
        self.url.split_once('?').map_or("", |(_, query)| query)
    }

    pub fn parameter(&self, name: &str) -> Option<String> {
        url::form_urlencoded::parse(self.query().as_bytes()).find(|(key, _)| key == name).map(|(_, value)| value.into())
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", String::as_str)
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }
}

#[derive(Debug, Clone)]
pub struct Reply {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Reply {
    pub fn new(status: u16, kind: &str, body: &str) -> Self {
        Self { status, headers: Vec::new(), body: body.into() }.with("content-type", kind)
    }

    pub fn json(status: u16, body: Value) -> Self {
        Self::new(status, "application/json; charset=utf-8", &body.to_string())
    }

    pub fn error(status: u16, message: &str) -> Self {
        Self::json(status, json!({"message": message, "documentation_url": "https://docs.github.com/rest"}))
    }

    pub fn html(status: u16) -> Self {
        Self::new(status, "text/html", "<!DOCTYPE html>\n<html><title>Sign in</title><body>Sign in</body></html>")
    }

    pub fn with(mut self, name: &str, value: impl ToString) -> Self {
        self.headers.push((name.into(), value.to_string()));
        self
    }

    /// As the primary rate limit answers, until this Unix time.
    pub fn exhausted_until(self, reset: i64) -> Self {
        self.with("x-ratelimit-remaining", 0).with("x-ratelimit-reset", reset)
    }
}

#[derive(Debug, Clone)]
pub struct Exchange {
    pub request: Request,
    pub reply: Reply,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Moment {
    Before,
    After,
}

pub(super) type Callback = Box<dyn FnMut(Moment, &Request, &mut super::State) -> bool + Send>;

type Choice = Box<dyn FnMut(&Request) -> Option<Reply> + Send>;

pub struct Failure {
    choose: Choice,
    times: usize,
    pub(super) writes: bool,
}

impl Failure {
    pub fn once(reply: Reply) -> Self {
        Self { times: 1, ..Self::always(reply) }
    }

    pub fn always(reply: Reply) -> Self {
        Self::when(move |_| Some(reply.clone()))
    }

    /// For the requests to which `choose` gives a reply.
    pub fn when(choose: impl FnMut(&Request) -> Option<Reply> + Send + 'static) -> Self {
        Self { choose: Box::new(choose), times: usize::MAX, writes: false }
    }

    pub(super) fn answer(&mut self, request: &Request) -> Option<Reply> {
        let left = self.times.checked_sub(1)?;
        let reply = (self.choose)(request)?;
        self.times = left;
        Some(reply)
    }

    /// The request takes effect all the same.
    pub fn after_writing(self) -> Self {
        Self { writes: true, ..self }
    }
}
