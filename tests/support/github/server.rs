//! The two listeners, and what happens to a request before it reaches the API.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use tiny_http::{Header, Response, Server};

use super::{Exchange, Moment, REPOSITORY, Reply, Request, State, TOKEN, mutations, queries, rest};

pub struct Listener(Arc<Server>);

impl Listener {
    pub fn bind() -> Self {
        Self(Arc::new(Server::http("127.0.0.1:0").unwrap()))
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.0.server_addr())
    }

    pub fn serve(&self, answer: impl Fn(Request) -> Reply + Send + 'static) {
        let server = self.0.clone();
        std::thread::spawn(move || {
            for mut incoming in server.incoming_requests() {
                let mut body = Vec::new();
                let _ = incoming.as_reader().read_to_end(&mut body);
                let header = |header: &Header| (header.field.to_string().to_lowercase(), header.value.to_string());
                let headers = incoming.headers().iter().map(header).collect();
                let reply = answer(Request {
                    method: incoming.method().to_string(),
                    url: incoming.url().into(),
                    headers,
                    body,
                });
                let mut response = Response::from_data(reply.body).with_status_code(reply.status);
                for (name, value) in reply.headers {
                    response.add_header(Header::from_bytes(name, value).unwrap());
                }
                let _ = incoming.respond(response);
            }
        });
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.0.unblock();
    }
}

pub fn api(state: &mut State, request: Request) -> Reply {
    let reply = goes_on(state, Moment::Before, &request).then(|| route_or_fail(state, &request));
    let reply = reply.filter(|_| goes_on(state, Moment::After, &request)).unwrap_or(Reply::error(502, "Bad Gateway"));
    state.exchanges.push(Exchange { request, reply: reply.clone() });
    reply
}

fn goes_on(state: &mut State, moment: Moment, request: &Request) -> bool {
    let Some(mut callback) = state.switches.around_writes.take_if(|_| request.writes()) else { return true };
    let goes_on = callback(moment, request, state);
    state.switches.around_writes = Some(callback);
    goes_on
}

fn route_or_fail(state: &mut State, request: &Request) -> Reply {
    state.follow_git();
    let mut failures = state.switches.failures.iter_mut().filter(|(words, _)| request.has(words));
    let failed = failures.find_map(|(_, failure)| Some((failure.answer(request)?, failure.writes)));
    let Some((reply, writes)) = failed else { return route(state, request) };
    if writes {
        route(state, request);
    }
    reply
}

/// Job logs and uploads live on another host, behind a link that needs no token.
pub fn storage(state: &mut State, request: Request) -> Reply {
    let log = request.path().strip_prefix("/logs/").and_then(|id| state.ci.log(id.parse().ok()?));
    let log = log.or(request.path().strip_prefix("/uploads/").map(|content| content.into()));
    state.storage_requests.push(request);
    log.map_or(Reply::new(404, "text/plain", ""), |log| Reply::new(200, "text/plain", &log))
}

fn route(state: &mut State, request: &Request) -> Reply {
    if let Some(path) = request.path().strip_prefix(&format!("/{REPOSITORY}.git")) {
        return git(state, request, path);
    }
    let token = request.header("authorization").split_once(' ');
    if !matches!(token, Some(("Bearer" | "bearer" | "token", TOKEN))) {
        return Reply::error(401, "Bad credentials");
    }
    if request.header("user-agent").is_empty() {
        return Reply::new(403, "text/html", "Please make sure your request has a User-Agent header.");
    }
    // An upload's name is also its content.
    if let Some(name) = request.path().strip_prefix("/user-attachments/") {
        return Reply::new(302, "text/html", "").with("location", format!("{}/uploads/{name}", state.storage_url));
    }
    // Enterprise Server's paths come second.
    match (request.method.as_str(), request.path()) {
        ("POST", "/graphql" | "/api/graphql") => graphql(state, request),
        (_, path) => rest::answer(state, request, path.strip_prefix("/api/v3").unwrap_or(path)),
    }
}

fn graphql(state: &mut State, request: &Request) -> Reply {
    if request.has("query Checks") {
        state.ci.poll();
    }
    let body = request.json();
    let switches = &state.switches;
    let missing = switches.missing_fields.clone();
    let failing = switches.failing_fields.clone();
    let answer = match super::graphql::Operation::parse(&body, &missing, &failing) {
        Ok(operation) if operation.is_mutation() => operation.execute(mutations::root(state)),
        Ok(operation) => operation.execute(queries::root(state)),
        Err(refusal) => refusal,
    };
    Reply::json(200, answer)
}

fn git(state: &State, request: &Request, path: &str) -> Reply {
    let basic =
        request.header("authorization").split_once(' ').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("basic"));
    let login = basic.and_then(|(_, code)| BASE64_STANDARD.decode(code).ok()).unwrap_or_default();
    if !login.ends_with(format!(":{TOKEN}").as_bytes()) {
        return Reply::new(401, "text/plain", "Invalid username or token.")
            .with("www-authenticate", "Basic realm=\"GitHub\"");
    }
    match state.refusal_to_write() {
        Some(refusal) if request.url.contains("git-receive-pack") => Reply::new(403, "text/plain", refusal),
        _ => state.origin.http_backend(request, path),
    }
}
