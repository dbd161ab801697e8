//! Both real CLIs meet each fault of an account: one pause and one alert, and then the task ends with no round spent.

use std::net::TcpListener;

use chrono::{TimeDelta, Utc};

use crate::claude::{usual, with_claude};
use crate::codex::with_codex;
use crate::model_server::{ModelServer, Turn};
use crate::support::{Builder, Text, World};

type Cli = fn(Builder, &str, &str) -> Builder;

fn world(cli: Cli, table: &str, url: &str) -> World {
    let builder = World::builder().config("[alerts]\ncommand = 'echo $DISPATCH_EVENT >>$WORLD/alerts'");
    // Not UTC, in which alone Codex's reset times can be read.
    let world = cli(builder.env("TZ", "Asia/Tokyo"), table, url).build();
    world.add("Add wave");
    world
}

fn pauses_once(world: &World, why: &str) {
    for _ in 0..3 {
        world.once().is("paused").reason().has(why);
    }
    assert_eq!(world.read("alerts"), "paused\n");
}

fn finishes(world: &World) {
    world.dispatch(&["resume"]).ok();
    assert_eq!(world.once().is("ready")["round"], 0);
    assert_eq!(world.read("alerts"), "paused\nrecovered\nready\n");
}

/// A pause with no known end is tried again on the next tick, and then waits: two failed calls in three ticks.
fn refused(cli: Cli, (table, failing): (&str, &'static str), status: u16, kind: &'static str, why: &str) {
    let server =
        ModelServer::start(
            move |role, nth| if role == failing && nth <= 2 { vec![Turn::Fail(status, kind)] } else { usual(role) },
        );
    let world = world(cli, table, &server.url());

    pauses_once(&world, why);
    finishes(&world);

    assert!(
        server.requests().iter().all(|request| request.role == failing || request.nth == 1),
        "a call was paid twice"
    );
}

fn limited(cli: Cli) {
    let reset = Utc::now() + TimeDelta::hours(3);
    let server =
        ModelServer::start(move |role, nth| if nth == 1 { vec![Turn::Limit(reset.timestamp())] } else { usual(role) });
    let world = world(cli, "reviewer", &server.url());

    pauses_once(&world, "usage limit");

    assert_eq!(server.requests().len(), 1);
    // Codex gives only the minute, so the pause lasts to its end.
    let ends = [reset, reset + TimeDelta::minutes(1)].map(|end| end.format("until %Y-%m-%d %H:%M UTC").to_string());
    let status = world.once();
    assert!(ends.iter().any(|end| status.reason().contains(end)), "{}", status.reason());
    finishes(&world);
}

fn dead(cli: Cli) {
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
    let world = world(cli, "reviewer", &format!("http://{address}"));

    pauses_once(&world, "cannot reach its service");

    let _server = ModelServer::start_at(&address, |role, _| usual(role));
    finishes(&world);
}

fn with_subscription(builder: Builder, table: &str, url: &str) -> Builder {
    with_claude(builder, table, url).env("ANTHROPIC_API_KEY", "").env("CLAUDE_CODE_OAUTH_TOKEN", "dummy")
}

#[test]
fn claude_with_a_refused_key() {
    refused(with_claude, ("agent", "implement"), 401, "authentication_error", "not logged in");
}

#[test]
fn codex_with_a_refused_key() {
    refused(with_codex, ("agent", "implement"), 401, "invalid_request_error", "not logged in");
}

#[test]
fn claude_rate_limited() {
    refused(with_claude, ("reviewer", "review"), 429, "rate_limit_error", "rate limited");
}

#[test]
fn codex_rate_limited() {
    refused(with_codex, ("reviewer", "review"), 429, "rate_limit_exceeded", "rate limited");
}

#[test]
fn claude_at_its_usage_limit() {
    limited(with_subscription);
}

#[test]
fn codex_at_its_usage_limit() {
    limited(with_codex);
}

#[test]
fn claude_with_a_dead_server() {
    dead(with_claude);
}

#[test]
fn codex_with_a_dead_server() {
    dead(with_codex);
}
