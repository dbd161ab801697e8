//! Checks each agent's program, its login inside the sandbox, and which account is billed.

use std::time::Duration;

use super::{Diagnosis, Reporter, fail, ok, skip, warn};
use crate::agent::{self, Cli};
use crate::config::{Agent, AgentKind, Sandbox};
use crate::context::Project;
use crate::host::process::Output;
use crate::model::{Exit, Result, Role};
use crate::render::text;
use crate::sandbox::Confinement;

const TIMEOUT: Duration = Duration::from_secs(60);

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

/// The agent's own options are left out: after one that takes a list, `auth status` would be a paid prompt.
fn login_status(agent: &Agent, cli: &Cli, confinement: &Confinement) -> Result<Output> {
    let own = agent.command.iter().position(|word| word.contains(&agent.kind.to_string())).unwrap_or(0);
    let (launcher, rest) = agent.command.split_at(own + 1);
    let words = launcher[1..].iter().chain(rest.iter().take_while(|word| !word.starts_with('-'))).cloned();
    let words = words.chain(cli.login_status.map(String::from)).collect();
    confinement.confine(agent::program(agent, confinement)?, words)?.output(&confinement.worktree, TIMEOUT)
}

fn readiness(project: &Project, table: &str, agent: &Agent) -> Result<Diagnosis> {
    let (confinement, _copy) = agent::equip_with_login(agent, project.confinement_without_task()?)?;
    let name = text::line(&agent.command[0], 100);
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
    let Some(cli) = agent::spec(agent.kind).cli else {
        let found = good(format!("`{name}` is installed; its login can only be tested by running a task"));
        // Under a wrapper, the program has to be looked up from inside.
        if !matches!(confinement.sandbox, Sandbox::Wrapper(_)) {
            return Ok(found);
        }
        let words = vec!["-c".into(), "command -v \"$0\"".into(), program.to_string_lossy().into()];
        let lookup = confinement.confine(confinement.find("sh")?, words)?;
        return Ok(match lookup.output(&confinement.worktree, TIMEOUT)?.exit {
            Exit::SUCCESS => found,
            _ => fail(
                format!("`{name}` is not found inside the sandbox"),
                format!("install it there, or fix `{table}.command`"),
            ),
        });
    };
    let output = login_status(agent, &cli, &confinement)?;
    let is_set = |name: &&str| confinement.environment.get(name).is_some_and(|value| !value.is_empty());
    let needs_no_login = [cli.key, "CODEX_ACCESS_TOKEN"].iter().any(is_set)
        || agent.command.iter().any(|word| word.contains("model_provider="));
    Ok(match output.exit {
        Exit::SUCCESS => good(format!("{} has a login or a key", agent.kind)),
        // Codex's status knows only of a stored login.
        Exit::Code(1) if agent.kind == AgentKind::Codex && needs_no_login => {
            good(format!("{} has a key or a custom provider", agent.kind))
        }
        Exit::Code(1) => fail(
            format!("{} is not logged in, in the environment that tasks get", agent.kind),
            format!("run `{}`, or set {}", cli.login_command, cli.key),
        ),
        exit => fail(
            format!("`{name} {}` {exit} ({})", cli.login_status.join(" "), text::line(&output.stderr, 200)),
            format!("upgrade {}, or add what it needs inside the sandbox to `workspace.readable`", agent.kind),
        ),
    })
}

fn billing(project: &Project, agent: &Agent) -> Result<Diagnosis> {
    let Some((cli, payer)) = agent::spec(agent.kind).cli.zip(agent::billed_to(agent, &project.config)) else {
        let limit = project.config.limits.day_calls;
        return Ok(ok(format!("unknown; `limits.day_calls` allows at most {limit} calls a day")));
    };
    let (mut confinement, _copy) = agent::equip_with_login(agent, project.confinement_without_task()?)?;
    let key = cli.key;
    let is_intended = agent.env.iter().any(|entry| entry.trim().starts_with(key));
    if payer.contains(key) && !is_intended {
        confinement.environment = confinement.environment.without(&[key]);
        if login_status(agent, &cli, &confinement)?.exit == Exit::SUCCESS {
            return Ok(warn(
                format!("{key} overrides your login: calls are billed to {payer}"),
                format!("run `unset {key}` where dispatch runs; to keep using the key, add \"{key}\" to `agent.env`"),
            ));
        }
    }
    Ok(ok(format!("to {payer}")))
}
