//! Runs a coding agent. Each kind of agent only builds a command line and parses the output.

mod activity;
mod base;
mod claude;
mod codex;
mod command;
mod extras;
mod front_matter;
mod imports;
mod instructions;
mod login;
mod mcp;
mod runner;
mod schema;
mod service;
mod skills;
mod tool_call;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub use activity::tool_calls;
pub use base::Base;
pub use extras::Extras;
use extras::Subagent;
pub use imports::imported_paths;
pub use instructions::{contributing, instructions};
pub use login::recover_logins;
pub use runner::{Request, billed_to, equip, equip_with_login, program, recover_reply, run};
use serde_json::{Value, json};
pub use service::Service;

use crate::config::{Agent, AgentKind, System};
use crate::host::environment::Environment;
use crate::model::{Exit, Result, Role, Session, Time};
use crate::rules::answers;

/// The result of one call.
#[derive(Debug, Default)]
pub struct Reply {
    /// The agent's final message, which should contain the answer.
    pub text: String,
    pub trouble: Option<Trouble>,
    pub cost_usd: Option<f64>,
    pub session: Option<Session>,
    pub refused: Vec<String>,
    pub extra_usage: Option<ExtraUsage>,
}

/// The account is past its plan's limit, and pays for each request.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct ExtraUsage {
    /// When the plan resets.
    pub until: Option<Time>,
}

impl ExtraUsage {
    pub const REFUSAL: &str = "claude has reached its usage limit, and further calls would be paid extra usage \
                               (to allow that, set `extra_usage = true` in this agent's table, and run `dispatch resume`)";
}

#[derive(Debug, PartialEq)]
pub enum Trouble {
    /// A problem with the login, credit, a usage limit or the service. It is not the task's fault.
    Account {
        reason: String,
        until: Option<Time>,
        cause: AccountFault,
    },
    /// The service refused the request, and did not say whether over its content or over the account. `run` finds
    /// that out, and so never returns this.
    Refused(String),
    /// The session to resume is not on this machine.
    SessionLost,
    TimedOut,
    Failed(String),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum AccountFault {
    /// A limit is reached, or the service is down. With any other, the owner has something to fix.
    Outage,
    Login,
    Model,
    Other,
}

struct Printed<'a> {
    stdout: &'a str,
    stderr: &'a str,
    exit: Exit,
}

impl Printed<'_> {
    fn last_line(&self) -> &str {
        [self.stderr, self.stdout]
            .into_iter()
            .find_map(|text| text.trim().lines().next_back())
            .unwrap_or("it printed nothing")
    }
}

/// The lines of a stream of JSON, newest first.
fn events(stdout: &str) -> impl Iterator<Item = Value> {
    stdout.lines().rev().filter_map(|line| serde_json::from_str(line).ok())
}

/// A builder's final message is its summary, unless it contains a JSON answer.
fn prose_as_summary(text: &str, role: Role) -> String {
    let is_prose = role.builds() && !answers::objects(text).0.iter().any(|object| answers::is_answer(object, role));
    if is_prose { json!({ "summary": text }).to_string() } else { text.into() }
}

/// An agent CLI that dispatch knows: how to install it, and how it logs in.
pub struct Cli {
    /// At the version that the tests run.
    pub npm: &'static str,
    /// The variable for an API key, which silently overrides the login.
    pub key: &'static str,
    pub login_command: &'static str,
    /// Exits 0 when it is logged in, and calls no model.
    pub login_status: [&'static str; 2],
    /// Overrides `usual_home`, which is relative to the user's home folder.
    home_variable: &'static str,
    usual_home: &'static str,
    /// In its home. Written when a token is renewed.
    login_file: &'static str,
    sessions: &'static str,
}

impl Cli {
    pub fn tested_version(&self) -> &'static str {
        self.npm.rsplit('@').next().unwrap_or_default()
    }

    /// The folder in which it keeps its login and sessions.
    fn home(&self, environment: &Environment) -> PathBuf {
        let usual = std::env::home_dir().unwrap_or_default().join(self.usual_home);
        environment.get(self.home_variable).map_or(usual, PathBuf::from)
    }
}

/// How to get a login that works in the sandbox and from a schedule.
pub fn login_remedy(agent: AgentKind, system: System) -> String {
    match spec(agent).cli {
        // There its login is in the Keychain, which a sandbox hides and launchd cannot always open.
        Some(_) if agent == AgentKind::Claude && system == System::MacOs => {
            "run `claude setup-token`, and export the token as CLAUDE_CODE_OAUTH_TOKEN; for a schedule, put that \
             variable in a file and run `dispatch schedule --install --env-file FILE`"
                .into()
        }
        Some(cli) => format!("run `{}`, or set {}", cli.login_command, cli.key),
        None => "log it in, or name its key in `agent.env`".into(),
    }
}

/// The fixed facts about a kind of agent.
#[derive(Default)]
pub struct Spec {
    /// The variables that it needs to reach its model. A trailing `*` matches any ending.
    pub variables: &'static [&'static str],
    /// Variables that it needs set to a fixed value.
    fixed_variables: &'static [(&'static str, &'static str)],
    /// Variables that override which account pays, highest priority first.
    accounts: &'static [&'static str],
    pub cli: Option<Cli>,
    /// How long it may keep running without output once it has answered.
    grace: Duration,
}

pub fn spec(agent: AgentKind) -> Spec {
    kind(agent).spec()
}

/// What a kind of agent builds its command line from.
struct Launch<'a> {
    request: &'a Request<'a>,
    extras: &'a Extras,
    service: &'a Service,
    /// Tests other arguments, in the call's sandbox.
    succeeds: &'a dyn Fn(&[&str]) -> bool,
}

#[derive(Default)]
struct Invocation {
    /// After the configured command.
    arguments: Vec<String>,
    variables: Vec<(String, String)>,
}

trait Kind {
    fn spec(&self) -> Spec;
    /// Adds what the owner's settings in `home` say about reaching the model.
    fn read_settings(&self, _agent: &Agent, _home: &Path, _service: &mut Service) -> Result<()> {
        Ok(())
    }
    /// Adds what a home folder made for one call needs besides the login file. `owners` is the environment outside.
    fn furnish_home(&self, _home: &Path, _owners: &Environment) -> Result<()> {
        Ok(())
    }
    fn subagents(&self, _base: &Base) -> Result<BTreeMap<String, Subagent>> {
        Ok(BTreeMap::new())
    }
    /// Also writes the files that the arguments name.
    fn invocation(&self, launch: &Launch) -> Result<Invocation>;
    /// Text for the end of the prompt.
    fn postscript(&self, _extras: &Extras) -> String {
        String::new()
    }
    /// What it gets on stdin.
    fn input(&self, prompt: String, _request: &Request) -> Result<String> {
        Ok(prompt)
    }
    fn schema(&self, role: Role) -> String {
        schema::of(role)
    }
    /// Whether the output ends in a finished answer.
    fn has_finished(&self, stdout: &str, role: Role) -> bool;
    /// Whether this line of its output says that it has begun to spend what the owner has not allowed.
    fn must_stop(&self, _line: &str, _agent: &Agent) -> bool {
        false
    }
    fn read(&self, printed: &Printed, request: &Request) -> Reply;
}

fn kind(kind: AgentKind) -> &'static dyn Kind {
    match kind {
        AgentKind::Claude => &claude::Claude,
        AgentKind::Codex => &codex::Codex,
        AgentKind::Command => &command::Command,
    }
}
