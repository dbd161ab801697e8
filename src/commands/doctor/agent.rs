//! Checks each agent's program, its login inside the sandbox, and which account is billed.

use std::time::Duration;

use super::{Diagnosis, Reporter, fail, ok, skip, warn};
use crate::agent::{self, LoginCopy};
use crate::config::{Agent, AgentKind, Sandbox};
use crate::context::Project;
use crate::host::process::{self, Output};
use crate::model::{Exit, Result, Role};
use crate::render::text;
use crate::sandbox::{Confined, Confinement};

const TIMEOUT: Duration = Duration::from_secs(60);

struct Login {
    /// Exits 0 when it is logged in, and calls no model.
    status: [&'static str; 2],
    command: &'static str,
    /// The variable that silently overrides the login.
    key: &'static str,
}

fn login(kind: AgentKind) -> Option<Login> {
    match kind {
        AgentKind::Claude => {
            Some(Login { status: ["auth", "status"], command: "claude auth login", key: "ANTHROPIC_API_KEY" })
        }
        AgentKind::Codex => Some(Login { status: ["login", "status"], command: "codex login", key: "CODEX_API_KEY" }),
        AgentKind::Command => None,
    }
}

pub fn examine(project: &Project, sandbox_works: bool, reporter: &mut Reporter) -> Result<()> {
    let [builder, reviewer] = [Role::Implement, Role::Review].map(|role| project.config.agent_for(role));
    let differs = Agent { model: builder.model.clone(), ..reviewer.clone() } != builder;
    let agents = [("agent", "billing", builder), ("reviewer", "reviewer.billing", reviewer)];
    for (name, billing_name, agent) in &agents[..1 + usize::from(differs)] {
        let works = reporter
            .note(name, if sandbox_works { readiness(project, name, agent) } else { Ok(skip("the sandbox")) })?;
        reporter.note(billing_name, if works { billing(project, agent) } else { Ok(skip(&format!("the {name}"))) })?;
    }
    Ok(())
}

fn confinement_for(project: &Project, agent: &Agent) -> Result<(Confinement, Option<LoginCopy>)> {
    agent::equip_with_login(agent, project.confinement_without_task()?)
}

fn run(confinement: &Confinement, program: std::path::PathBuf, words: Vec<String>) -> Result<Output> {
    let Confined { arguments, environment } = confinement.confine(program, words)?;
    process::feed(arguments, b"", &environment, &confinement.worktree, TIMEOUT)
}

/// The agent's own options are left out: after one that takes a list, `auth status` would be a paid prompt.
fn login_status(agent: &Agent, login: &Login, confinement: &Confinement) -> Result<Output> {
    let own = agent.command.iter().position(|word| word.contains(&agent.kind.to_string())).unwrap_or(0);
    let (launcher, rest) = agent.command.split_at(own + 1);
    let words = launcher[1..].iter().chain(rest.iter().take_while(|word| !word.starts_with('-'))).cloned();
    run(confinement, agent::program(agent, confinement)?, words.chain(login.status.map(String::from)).collect())
}

fn readiness(project: &Project, table: &str, agent: &Agent) -> Result<Diagnosis> {
    let ((confinement, _copy), name) = (confinement_for(project, agent)?, text::line(&agent.command[0], 100));
    let program = agent::program(agent, &confinement)?;
    let mut passed = agent.env.iter().map(|entry| entry.trim()).filter(|entry| !entry.contains(['=', '*']));
    let unset = passed.find(|name| confinement.environment.get(name).is_none());
    let good = |message: String| match unset {
        Some(variable) => warn(
            format!("`{table}.env` passes {variable}, which is not set"),
            format!("export {variable} where dispatch runs"),
        ),
        None => ok(message),
    };
    let Some(login) = login(agent.kind) else {
        let found = good(format!("`{name}` is installed; its login can only be tested by running a task"));
        // Under a wrapper, the program has to be looked up from inside.
        if !matches!(confinement.sandbox, Sandbox::Wrapper(_)) {
            return Ok(found);
        }
        let words = vec!["-c".into(), "command -v \"$0\"".into(), program.to_string_lossy().into()];
        return Ok(match run(&confinement, confinement.find("sh")?, words)?.exit {
            Exit::SUCCESS => found,
            _ => fail(
                format!("`{name}` is not found inside the sandbox"),
                format!("install it there, or fix `{table}.command`"),
            ),
        });
    };
    let output = login_status(agent, &login, &confinement)?;
    let is_set = |name: &&str| confinement.environment.get(name).is_some_and(|value| !value.is_empty());
    let needs_no_login = [login.key, "CODEX_ACCESS_TOKEN"].iter().any(is_set)
        || agent.command.iter().any(|word| word.contains("model_provider="));
    Ok(match output.exit {
        Exit::SUCCESS => good(format!("{} has a login or a key", agent.kind)),
        // Codex's status knows only of a stored login.
        Exit::Code(1) if agent.kind == AgentKind::Codex && needs_no_login => {
            good(format!("{} has a key or a custom provider", agent.kind))
        }
        Exit::Code(1) => fail(
            format!("{} is not logged in, in the environment that tasks get", agent.kind),
            format!("run `{}`, or set {}", login.command, login.key),
        ),
        exit => fail(
            format!("`{name} {}` {exit} ({})", login.status.join(" "), text::line(&output.stderr, 200)),
            format!("upgrade {}, or add what it needs inside the sandbox to `workspace.readable`", agent.kind),
        ),
    })
}

fn billing(project: &Project, agent: &Agent) -> Result<Diagnosis> {
    let Some((login, payer)) = login(agent.kind).zip(agent::billed_to(agent, &project.config)) else {
        let limit = project.config.limits.day_calls;
        return Ok(ok(format!("unknown; `limits.day_calls` allows at most {limit} calls a day")));
    };
    let (mut confinement, _copy) = confinement_for(project, agent)?;
    let key = login.key;
    let is_intended = agent.env.iter().any(|entry| entry.trim().starts_with(key));
    if payer.contains(key) && !is_intended {
        confinement.environment = confinement.environment.without(&[key]);
        if login_status(agent, &login, &confinement)?.exit == Exit::SUCCESS {
            return Ok(warn(
                format!("{key} overrides your login: calls are billed to {payer}"),
                format!("run `unset {key}` where dispatch runs; to keep using the key, add \"{key}\" to `agent.env`"),
            ));
        }
    }
    Ok(ok(format!("to {payer}")))
}
