//! A scripted model on loopback that speaks Anthropic's Messages API. It shows how a real agent CLI and `dispatch`
//! work together, and nothing of what a real model would say.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use tiny_http::{Header, Response, Server};

const ROLE_HEADING: &str = "# Your role: ";

/// What the model does with one request.
pub enum Turn {
    Say(&'static str),
    Bash(&'static str),
    /// Gives a structured answer.
    Answer(Value),
    /// An HTTP status and the API's error type.
    Fail(u16, &'static str),
}

#[derive(Clone)]
pub struct Request {
    /// From the last prompt in the conversation; empty without one.
    pub role: String,
    /// Which call of that role it belongs to, from 1.
    pub nth: usize,
    pub body: Value,
}

impl Request {
    pub fn conversation(&self) -> String {
        self.body["messages"].to_string()
    }
}

pub struct ModelServer {
    server: Arc<Server>,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl ModelServer {
    /// `script` gives the turns of the nth call of a role.
    pub fn start(script: impl Fn(&str, usize) -> Vec<Turn> + Send + 'static) -> Self {
        let server = Arc::new(Server::http("127.0.0.1:0").unwrap());
        let requests = Arc::<Mutex<Vec<Request>>>::default();
        let this = Self { server: server.clone(), requests: requests.clone() };
        std::thread::spawn(move || {
            for mut incoming in server.incoming_requests() {
                let body: Value = serde_json::from_reader(incoming.as_reader()).unwrap_or_default();
                let (role, turns_taken) = position(&body);
                let mut requests = requests.lock().unwrap();
                let latest = requests.iter().rfind(|request| request.role == role).map_or(0, |request| request.nth);
                let nth = latest + usize::from(turns_taken == 0);
                let turn = script(&role, nth).into_iter().nth(turns_taken);
                let (status, kind, text) = reply(turn, requests.len(), &body["model"]);
                requests.push(Request { role, nth, body });
                let header = Header::from_bytes("content-type", kind).unwrap();
                let _ = incoming.respond(Response::from_string(text).with_status_code(status).with_header(header));
            }
        });
        this
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.server.server_addr())
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    pub fn requests_of(&self, role: &str, nth: usize) -> Vec<Request> {
        self.requests().into_iter().filter(|request| request.role == role && request.nth == nth).collect()
    }
}

impl Drop for ModelServer {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

/// The role of the last prompt, and how many turns the model has taken since.
fn position(body: &Value) -> (String, usize) {
    let mut turns_taken = 0;
    for message in body["messages"].as_array().into_iter().flatten().rev() {
        if message["role"] == "assistant" {
            turns_taken += 1;
        } else if let Some((_, rest)) = message.to_string().rsplit_once(ROLE_HEADING) {
            return (rest.chars().take_while(char::is_ascii_lowercase).collect(), turns_taken);
        }
    }
    (String::new(), turns_taken)
}

/// Every reply counts the same tokens, and so costs the same.
fn reply(turn: Option<Turn>, id: usize, model: &Value) -> (u16, &'static str, String) {
    let tool = |name: &str, input: Value| {
        let block = json!({"type": "tool_use", "id": format!("toolu_{id}"), "name": name, "input": {}});
        (block, json!({"type": "input_json_delta", "partial_json": input.to_string()}), "tool_use")
    };
    let error = |status, kind: &str, message: &str| {
        (status, "application/json", json!({"type": "error", "error": {"type": kind, "message": message}}).to_string())
    };
    let (block, delta, stop_reason) = match turn {
        None => return error(400, "invalid_request_error", "the script has no such turn"),
        Some(Turn::Fail(status, kind)) => return error(status, kind, "a scripted failure"),
        Some(Turn::Say(text)) => {
            (json!({"type": "text", "text": ""}), json!({"type": "text_delta", "text": text}), "end_turn")
        }
        Some(Turn::Bash(command)) => tool("Bash", json!({"command": command})),
        Some(Turn::Answer(answer)) => tool("StructuredOutput", answer),
    };
    let message = json!({
        "id": format!("msg_{id}"), "type": "message", "role": "assistant", "model": model, "content": [],
        "usage": {"input_tokens": 10_000, "output_tokens": 1},
    });
    let events = [
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": {"output_tokens": 1000}}),
        json!({"type": "message_stop"}),
    ];
    let frame = |event: Value| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap());
    (200, "text/event-stream", events.map(frame).concat())
}
