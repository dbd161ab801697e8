use std::ffi::OsString;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::login::LoginCopy;
use super::{AccountFault, Extras, Invocation, Launch, Printed, Reply, Service, Trouble, kind, spec};
use crate::config::{Agent, Config};
use crate::host::environment::Environment;
use crate::host::log::{self, Log, Tail};
use crate::host::process::{Child, Poll};
use crate::host::survivors::Mark;
use crate::host::{files, secrets};
use crate::model::{Blame, Exit, Halt, Result, Role, Session, TaskId};
use crate::sandbox::{Confined, Confinement, Mount};

/// Writes the exit code to disk even if dispatch is killed meanwhile, so that the next tick can recover the answer.
const RECORD_EXIT: &str = r#""$@"; code=$?; echo "$code" >"$0"; exit "$code""#;

const PROBE_TIME: Duration = Duration::from_secs(60);

const TRIAL_PROMPT: &str = "This is only a test of the connection. Use no tool, and answer with one word.";
/// So little that the agent stops after one reply.
const TRIAL_USD: f64 = 0.0001;

#[derive(Clone)]
pub struct Request<'a> {
    pub agent: Agent,
    pub config: &'a Config,
    pub role: Role,
    pub issue: TaskId,
    pub round: u32,
    /// What this call may cost.
    pub budget_usd: f64,
    /// Tools allowed in addition to the role's own.
    pub tools: &'a [String],
    /// Image files to show with the prompt. Each ends in `png`, `jpg`, `gif` or `webp`.
    pub images: Vec<PathBuf>,
    /// Whether the task has the label that opens protected paths.
    pub may_edit_protected: bool,
    pub session: Option<Session>,
    pub confinement: Confinement,
    /// The call's files are this path plus an extension.
    pub files: PathBuf,
    pub mark: Mark,
}

impl Request<'_> {
    pub(super) fn file(&self, ending: &str) -> PathBuf {
        self.files.with_extension(ending)
    }

    /// A resumed session holds them already. If one was added since, the prompt names its file.
    pub(super) fn new_images(&self) -> &[PathBuf] {
        if self.session.is_some() { &[] } else { &self.images }
    }

    pub(super) fn edits_protected_paths(&self) -> bool {
        self.may_edit_protected && self.role.builds()
    }
}

/// A relative path is taken from the user's checkout, never from the worktree, which the agent can write.
pub fn program(agent: &Agent, confinement: &Confinement) -> Result<PathBuf> {
    let name = agent.command.first().map_or("", String::as_str);
    confinement.find(name).map_err(|error| match error {
        Halt::Fault(fault) => Blame::Machine
            .fault(format!("the agent {}", fault.fact), "install it, or give its full path as `agent.command`"),
        other => other,
    })
}

/// Adds the agent's own variables, scripts and model service, which no check gets.
pub fn equip(agent: &Agent, confinement: Confinement) -> Confinement {
    // Settings that cannot be read are reported before a call, and by `doctor`.
    let service = Service::of(agent, &confinement.environment).ok();
    add_service(agent, service.as_ref(), confinement)
}

fn add_service(agent: &Agent, service: Option<&Service>, mut confinement: Confinement) -> Confinement {
    if let Some(service) = service {
        confinement.environment = service.environment.clone();
        confinement.hosts.extend_from_slice(&service.hosts);
        confinement.mounts.extend(service.files.iter().map(Mount::readable));
    }
    let scripts = agent.command.iter().skip(1).map(Path::new).filter(|path| path.is_absolute() && path.is_file());
    confinement.mounts.extend(scripts.map(Mount::readable));
    confinement
}

/// Like `equip`, and adds its login. Keep the returned copy until the agent has exited.
pub fn equip_with_login(agent: &Agent, confinement: Confinement) -> Result<(Confinement, Option<LoginCopy>)> {
    add_service_and_login(agent, &Service::of(agent, &confinement.environment)?, confinement)
}

fn add_service_and_login(
    agent: &Agent,
    service: &Service,
    confinement: Confinement,
) -> Result<(Confinement, Option<LoginCopy>)> {
    let mut confinement = add_service(agent, Some(service), confinement);
    let Some(cli) = spec(agent.kind).cli else { return Ok((confinement, None)) };
    let login = LoginCopy::mount(&mut confinement, &cli)?;
    if let Some(login) = &login {
        kind(agent.kind).furnish_home(&login.home(), &service.environment)?;
    }
    Ok((confinement, login))
}

/// Who pays for its calls, where the environment or the owner's settings can change that.
pub fn billed_to(agent: &Agent, config: &Config) -> Option<String> {
    let variables = spec(agent.kind).accounts;
    if variables.is_empty() {
        return None;
    }

    let service = Service::of(agent, &Environment::default().configured(&config.workspace.env)).ok()?;
    let variable = variables.iter().find(|name| service.variable(name).is_some());
    Some(service.provider.unwrap_or_else(|| match variable {
        Some(name) if name.ends_with("API_KEY") => format!("the API key in {name}, not to a subscription"),
        Some(name) if service.key_helper.is_none() || !name.contains("OAUTH") => {
            format!("the account that {name} selects")
        }
        _ if service.key_helper.is_some() => "the key that `apiKeyHelper` prints".into(),
        _ => format!("the account that {} is logged in to", agent.kind),
    }))
}

/// Only builders get the sessions, so that a reviewer cannot read their reasoning there.
fn share_sessions(request: &Request, confinement: &mut Confinement, login: Option<&LoginCopy>) -> Result<()> {
    if !request.role.builds() {
        return Ok(());
    }
    let Some(cli) = spec(request.agent.kind).cli else { return Ok(()) };
    let outside = confinement.scratch.join("sessions");
    files::private_folder(&outside)?;
    if let Some(login) = login {
        std::os::unix::fs::symlink(&outside, login.home().join(cli.sessions))?;
        confinement.mounts.push(Mount::writable(outside));
    } else if confinement.moves_mounts() {
        let inside = cli.home(&confinement.environment).join(cli.sessions);
        confinement.mounts.push(Mount { outside, inside, writable: true });
    }
    Ok(())
}

pub fn run(request: &Request, extras: &Extras, prompt: &str) -> Result<Reply> {
    let mut reply = run_once(request, extras, prompt)?;
    let Some(Trouble::Refused(reason)) = &reply.trouble else { return Ok(reply) };

    // If a request with nothing of the task in it is refused too, the task is not the cause.
    let mut files = request.files.clone().into_os_string();
    files.push("-trial");
    let bare =
        Request { files: files.into(), session: None, images: Vec::new(), budget_usd: TRIAL_USD, ..request.clone() };
    let trial = run_once(&bare, extras, TRIAL_PROMPT)?;
    reply.trouble = Some(match trial.trouble {
        Some(Trouble::Refused(_)) => {
            let reason = format!("{reason}; so was a request with nothing of the task in it");
            Trouble::Account { reason, until: None, cause: AccountFault::Other }
        }
        Some(account @ Trouble::Account { .. }) => account,
        _ => Trouble::Failed(reason.clone()),
    });
    reply.cost_usd = reply.cost_usd.into_iter().chain(trial.cost_usd).reduce(|sum, cost| sum + cost);
    Ok(reply)
}

fn run_once(request: &Request, extras: &Extras, prompt: &str) -> Result<Reply> {
    let kind = kind(request.agent.kind);
    let service = Service::of(&request.agent, &request.confinement.environment)?;
    let (mut confinement, login) = add_service_and_login(&request.agent, &service, request.confinement.clone())?;
    let prompt = secrets::mask(&(prompt.to_owned() + &kind.postscript(extras)));
    files::write(&request.file("prompt.md"), &prompt)?;
    files::write(&request.file("schema.json"), kind.schema(request.role))?;
    let mut input = tempfile::tempfile_in(request.files.parent().unwrap_or(&request.files))?;
    input.write_all(kind.input(prompt, request)?.as_bytes())?;
    input.rewind()?;
    let _written = extras.write(&mut confinement)?;
    confinement.environment = confinement
        .environment
        .with("DISPATCH_ISSUE", request.issue.to_string())
        .with("DISPATCH_ROUND", request.round.to_string())
        .with("DISPATCH_TOOLS", request.tools.join("\n"))
        .with(
            "DISPATCH_IMAGES",
            request.images.iter().map(|path| path.to_string_lossy()).collect::<Vec<_>>().join("\n"),
        )
        .with("DISPATCH_SCHEMA", request.file("schema.json"));
    confinement.mounts.extend(request.images.iter().map(Mount::readable));
    confinement.mounts.push(Mount::readable(request.file("schema.json")));
    share_sessions(request, &mut confinement, login.as_ref())?;
    let confined = |confinement: &Confinement, more: Vec<String>| {
        let words = request.agent.command.iter().skip(1).cloned().chain(more).collect();
        confinement.confine(program(&request.agent, confinement)?, words)
    };
    let succeeds = |more: &[&str]| {
        let probe = confined(&confinement, more.iter().map(|word| word.to_string()).collect());
        probe
            .and_then(|probe| probe.output(Path::new("/"), PROBE_TIME))
            .is_ok_and(|output| output.exit == Exit::SUCCESS)
    };
    let Invocation { arguments, variables } =
        kind.invocation(&Launch { request, extras, service: &service, succeeds: &succeeds })?;
    for (name, value) in variables {
        confinement.environment = confinement.environment.with(&name, value);
    }
    let Confined { arguments: command, environment } = confined(&confinement, arguments)?;
    let mut arguments: Vec<OsString> =
        vec!["/bin/sh".into(), "-c".into(), RECORD_EXIT.into(), request.file("exit").into()];
    arguments.extend(command);

    let stdout = Log::create(request.file("out"))?;
    let stderr = Log::create(request.file("err"))?;
    let child = Child {
        arguments,
        folder: &confinement.worktree,
        environment: &environment,
        stdin: Some(input),
        stdout: &stdout.file,
        stderr: &stderr.file,
        limit: request.config.limits.agent_time.0,
        mark: Some(request.mark.for_child()),
    };
    let has_finished =
        || log::read(&request.file("out")).ok().flatten().is_some_and(|text| kind.has_finished(&text, request.role));
    let mut silence = Silence { length: 0, since: None };
    let mut tail = Tail::new(request.file("out"));
    let mut exit = child.watch(|| {
        stdout.bound();
        stderr.bound();
        // A failure here is retried, and reported by the next call or tick.
        let _ = login.as_ref().map(LoginCopy::sync);
        let must_stop = tail.new_lines().lines().any(|line| kind.must_stop(line, &request.agent));
        if must_stop || silence.reaches(kind.spec().grace, stdout.len() + stderr.len()) && has_finished() {
            Poll::Finished
        } else {
            Poll::Continue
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
pub fn recover_reply(request: &Request) -> Result<Option<Reply>> {
    let kind = kind(request.agent.kind);
    let Some(stdout) = log::read(&request.file("out"))? else { return Ok(None) };
    let code = files::read_text(&request.file("exit"))?.and_then(|code| code.trim().parse::<u8>().ok());
    let finished = match code {
        Some(0) => true,
        Some(1..128) => false,
        // A signal ended it, most likely ours.
        _ => kind.has_finished(&stdout, request.role),
    };
    let reply = finished.then(|| kind.read(&Printed { stdout: &stdout, stderr: "", exit: Exit::SUCCESS }, request));
    Ok(reply.filter(|reply| reply.trouble.is_none()))
}

struct Silence {
    length: u64,
    since: Option<Instant>,
}

impl Silence {
    /// True once each time the output has not grown for `duration`.
    fn reaches(&mut self, duration: Duration, length: u64) -> bool {
        if std::mem::replace(&mut self.length, length) != length {
            self.since = Some(Instant::now());
        }
        self.since.take_if(|since| since.elapsed() >= duration).is_some()
    }
}
