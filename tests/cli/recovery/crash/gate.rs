//! Every effect of a tick waits here until the test lets it go on. Wrappers call in over loopback, and requests to the
//! forge pass through.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};

use crate::support::{Builder, World};

const ENDED: &str = "the tick has ended";

pub struct Gate {
    listener: TcpListener,
    forge: Option<SocketAddr>,
}

/// A process that waits at the gate.
pub struct Caller {
    pub effect: String,
    stream: TcpStream,
    request: Option<Vec<u8>>,
}

impl Gate {
    pub fn open() -> Self {
        Self { listener: TcpListener::bind("127.0.0.1:0").unwrap(), forge: None }
    }

    fn address(&self) -> SocketAddr {
        self.listener.local_addr().unwrap()
    }

    /// Stands in front of the forge at this URL.
    pub fn intercept(&mut self, builder: Builder, url: &str) -> Builder {
        self.forge = Some(url.trim_start_matches("http://").parse().unwrap());
        builder.config(&format!("[forge]\napi_url = 'http://{}'", self.address()))
    }

    /// Gives the `PATH` on which `git` is wrapped and `gate EFFECT` is a command.
    pub fn install(&self, world: &World) -> std::ffi::OsString {
        for name in ["gate", "git"] {
            let script = include_str!("gate.sh").replace("$PORT", &self.address().port().to_string());
            world.write(&format!("wrappers/{name}"), &script.replace("/usr/bin/env bash", "$WORLD/bin/bash"));
        }
        std::env::join_paths([world.path("wrappers"), world.path("bin")]).unwrap()
    }

    /// Calling it makes `next` give None.
    pub fn end_signal(&self) -> impl FnOnce() + use<> {
        let address = self.address();
        move || drop(TcpStream::connect(address).and_then(|mut gate| writeln!(gate, "{ENDED}")))
    }

    pub fn next(&self) -> Option<Caller> {
        let (stream, _) = self.listener.accept().unwrap();
        let mut reader = BufReader::new(&stream);
        let mut head = String::new();
        reader.read_line(&mut head).unwrap();
        let Some(target) = head.strip_suffix(" HTTP/1.1\r\n").map(String::from) else {
            return (head.trim() != ENDED).then(|| Caller { effect: head.trim().into(), stream, request: None });
        };
        head += "connection: close\r\n";
        while !head.ends_with("\r\n\r\n") {
            assert_ne!(reader.read_line(&mut head).unwrap(), 0, "a request was cut short: {head}");
        }
        let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
        let mut body = vec![0; length.unwrap_or(0)];
        reader.read_exact(&mut body).unwrap();
        let fields: serde_json::Value = serde_json::from_slice(&body).unwrap_or_default();
        let is_query = fields["query"].as_str().is_some_and(|text| !text.trim_start().starts_with("mutation"));
        let kind = if target.starts_with("GET") || is_query { "read" } else { "forge" };
        let effect = format!("{kind} {target} {}", fields["name"].as_str().unwrap_or_default());
        Some(Caller { effect: effect.trim().into(), stream, request: Some([head.into_bytes(), body].concat()) })
    }

    /// Has the forge carry out the caller's request, if it has one.
    pub fn forward(&self, caller: &Caller) -> Option<Vec<u8>> {
        let request = caller.request.as_ref()?;
        let mut reply = Vec::new();
        let mut forge = TcpStream::connect(self.forge?).unwrap();
        forge.write_all(request).unwrap();
        forge.read_to_end(&mut reply).unwrap();
        // Or the client would keep the connection for its next request.
        let end = reply.iter().position(|byte| *byte == b'\n').unwrap() + 1;
        Some([&reply[..end], b"connection: close\r\n", &reply[end..]].concat())
    }
}

impl Caller {
    pub fn release(mut self, reply: Option<Vec<u8>>) {
        self.stream.write_all(reply.as_deref().unwrap_or(b"\n")).unwrap();
    }

    pub fn is_gone(&self) -> bool {
        self.stream.set_nonblocking(true).unwrap();
        !self.stream.peek(&mut [0]).is_err_and(|error| error.kind() == std::io::ErrorKind::WouldBlock)
    }
}
