use std::ffi::OsString;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::{Printed, Reply, Trouble, kind, schema};
use crate::config::{Agent, Config};
use crate::host::environment::Environment;
use crate::host::files;
use crate::host::log::{self, Log};
use crate::host::process::{self, Child, Glance};
use crate::host::survivors::Mark;
use crate::model::{Blame, Exit, IssueNumber, Role, Session};

/// The exit code reaches the disk even if we are killed meanwhile, so that the next tick can adopt the answer.
const RECORD_EXIT: &str = r#""$@"; code=$?; echo "$code" >"$0"; exit "$code""#;

pub struct Request<'a> {
    pub agent: Agent,
    pub config: &'a Config,
    pub role: Role,
    pub issue: IssueNumber,
    pub round: u32,
    pub session: Option<Session>,
    pub checkout: &'a Path,
    pub worktree: &'a Path,
    /// The call's files are this path with an ending each.
    pub files: PathBuf,
    pub mark: Mark,
}

impl Request<'_> {
    fn file(&self, ending: &str) -> PathBuf {
        self.files.with_extension(ending)
    }
}

pub fn environment(agent: &Agent, config: &Config) -> Environment {
    Environment::untrusted().pass(kind(agent.kind).variables()).configured(&config.workspace.env).configured(&agent.env)
}

/// A relative path is taken from the user's checkout, never from the worktree, which the agent can write.
pub fn program(agent: &Agent, environment: &Environment, checkout: &Path) -> Result<PathBuf> {
    let name = agent.command.first().map_or("", String::as_str);
    process::find(name, environment, checkout).map_err(|error| match error.downcast::<crate::model::Fault>() {
        Ok(fault) => Blame::Machine
            .fault(format!("the agent {}", fault.fact), "install it, or give its full path as `agent.command`"),
        Err(other) => other,
    })
}

pub fn run(request: &Request, prompt: &str) -> Result<Reply> {
    let kind = kind(request.agent.kind);
    files::write(&request.file("prompt.md"), prompt)?;
    files::write(&request.file("schema.json"), schema::of(request.role))?;
    let environment = environment(&request.agent, request.config)
        .with("DISPATCH_ROLE", request.role.to_string())
        .with("DISPATCH_ISSUE", request.issue.to_string())
        .with("DISPATCH_ROUND", request.round.to_string())
        .with("DISPATCH_SCHEMA", request.file("schema.json"));
    let mut arguments: Vec<OsString> =
        vec!["/bin/sh".into(), "-c".into(), RECORD_EXIT.into(), request.file("exit").into()];
    arguments.push(program(&request.agent, &environment, request.checkout)?.into());
    arguments.extend(request.agent.command.iter().skip(1).cloned().chain(kind.arguments(request)).map(OsString::from));

    let (stdout, stderr) = (Log::create(request.file("out"))?, Log::create(request.file("err"))?);
    let child = Child {
        arguments,
        folder: request.worktree,
        environment: &environment,
        stdin: Some(File::open(request.file("prompt.md"))?),
        stdout: &stdout.file,
        stderr: &stderr.file,
        limit: request.config.limits.agent_time.0,
        mark: Some(request.mark.for_child()),
    };
    let has_finished =
        || log::read(&request.file("out")).ok().flatten().is_some_and(|text| kind.has_finished(&text, request.role));
    let mut silence = Silence { length: 0, since: None };
    let mut exit = child.watch(|| {
        stdout.bound();
        stderr.bound();
        if silence.reaches(kind.grace(), stdout.len() + stderr.len()) && has_finished() {
            Glance::Finished
        } else {
            Glance::Continue
        }
    })?;
    if exit == Exit::TimedOut && has_finished() {
        exit = Exit::SUCCESS;
    }
    let mut reply = kind.read(&Printed { stdout: &stdout.finish()?, stderr: &stderr.finish()?, exit }, request);
    if exit == Exit::TimedOut && !matches!(reply.trouble, Some(Trouble::Account { .. })) {
        reply.trouble = Some(Trouble::TimedOut);
    }
    Ok(reply)
}

/// The reply of a call that a killed tick started, if the agent got to finish it.
pub fn adopt(request: &Request) -> Result<Option<Reply>> {
    let kind = kind(request.agent.kind);
    let Some(stdout) = log::read(&request.file("out"))? else { return Ok(None) };
    let exited = files::read_text(&request.file("exit"))?.is_some_and(|code| code.trim() == "0");
    let finished = exited || kind.has_finished(&stdout, request.role);
    let reply = finished.then(|| kind.read(&Printed { stdout: &stdout, stderr: "", exit: Exit::SUCCESS }, request));
    Ok(reply.filter(|reply| reply.trouble.is_none()))
}

struct Silence {
    length: u64,
    since: Option<Instant>,
}

impl Silence {
    /// True once for each silence that lasts this long.
    fn reaches(&mut self, duration: Duration, length: u64) -> bool {
        if std::mem::replace(&mut self.length, length) != length {
            self.since = Some(Instant::now());
        }
        self.since.take_if(|since| since.elapsed() >= duration).is_some()
    }
}
