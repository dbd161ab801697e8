//! Checks each agent's program, its login inside the sandbox, which account is billed, and what it will load.

use std::time::Duration;

use super::{Depth, Diagnosis, Reporter, call, fail, ok, skip, warn};
use crate::agent::{self, Base, Cli, Service};
use crate::config::{Agent, AgentKind, Sandbox, System};
use crate::context::Project;
use crate::host::process::Output;
use crate::model::{Exit, Result};
use crate::render::text;
use crate::sandbox::Confinement;

const TIMEOUT: Duration = Duration::from_secs(60);

pub fn examine(project: &Project, sandbox_works: bool, depth: Depth, reporter: &mut Reporter) -> Result<()> {
    for named in project.config.all_agents() {
        let table = named.table();
        let agent = &named.agent;
        let skipped = || Ok(skip(&format!("the {table}")));
        let ready = if sandbox_works { readiness(project, &table, agent) } else { Ok(skip("the sandbox")) };
        let works = reporter.note(&table, ready)?;
        let billing_name = if table == "agent" { "billing".into() } else { format!("{table}.billing") };
        reporter.note(&billing_name, if works { billing(project, &table, agent) } else { skipped() })?;

        if let Some(cli) = agent::spec(agent.kind).cli {
            if works {
                reporter.note(&format!("{table}.version"), version(project, agent, &cli))?;
            }
            reporter.note(&format!("{table}.model"), model(project, &table, agent))?;
            reporter.note(&format!("{table}.endpoint"), endpoint(project, &table, agent))?;
            reporter.note(&format!("{table}.loads"), loads(project, &table, agent))?;
        }
        if depth == Depth::WithCalls {
            reporter.note(&format!("{table}.call"), if works { call::examine(project, &named) } else { skipped() })?;
        }
    }
    Ok(())
}

fn model(project: &Project, table: &str, agent: &Agent) -> Result<Diagnosis> {
    let service = Service::of(agent, &project.confinement_without_task()?.environment)?;
    Ok(ok(match service.model {
        Some(model) => text::line(&model, 200),
        None => format!("the default of {}; `{table}.model` chooses another", agent.kind),
    }))
}

fn version(project: &Project, agent: &Agent, cli: &Cli) -> Result<Diagnosis> {
    let (confinement, _copy) = agent::equip_with_login(agent, project.confinement_without_task()?)?;
    let printed = run_cli(agent, &["--version"], &confinement)?.text();
    let tested = cli.tested_version();
    let found = printed.split_whitespace().find(|word| word.starts_with(|first: char| first.is_ascii_digit()));
    Ok(match found.map(|version| text::line(version, 40)) {
        Some(version) if version == tested => ok(format!("{} {version}", agent.kind)),
        version => warn(
            format!(
                "{} is at {}, and dispatch is tested with {tested}",
                agent.kind,
                version.unwrap_or("an unknown version".into())
            ),
            format!("if its calls fail, run `npm install --global {}`", cli.npm),
        ),
    })
}

fn endpoint(project: &Project, table: &str, agent: &Agent) -> Result<Diagnosis> {
    let confinement = project.confinement_without_task()?;
    let service = Service::of(agent, &confinement.environment)?;
    let endpoint = text::line(&service.endpoint, 200);
    if let Some(helper) = service.key_helper {
        let confinement = agent::equip(agent, confinement);
        let command = confinement.confine(confinement.find("sh")?, vec!["-c".into(), helper])?;
        let output = command.output(&confinement.worktree, TIMEOUT)?;
        if output.exit != Exit::SUCCESS || output.text().trim().is_empty() {
            return Ok(fail(
                format!(
                    "{endpoint}, but `apiKeyHelper` {} with no key, in the environment that tasks get",
                    output.exit
                ),
                format!("add the variables that it needs to `{table}.env`, and the files to `workspace.readable`"),
            ));
        }
    } else if service.lacks_cloud_credentials() && confinement.takes_mounts() {
        return Ok(warn(
            format!("{endpoint}, but the sandbox may hide your cloud credentials"),
            format!("pass a key for the model alone in `{table}.env`, or add your credentials to `workspace.readable`"),
        ));
    }
    Ok(ok(endpoint))
}

/// The skills, subagents and MCP servers.
fn loads(project: &Project, table: &str, agent: &Agent) -> Result<Diagnosis> {
    let commit = project.newest_base(None)?;
    let base = Base::read(&project.git, &project.git.commit_at(&commit)?)?;
    let extras = project.extras(table, agent, &base, &project.confinement_without_task()?)?;
    let lists: [(&str, Vec<&String>); 3] = [
        ("skills", extras.skills.keys().collect()),
        ("subagents", extras.subagents.keys().collect()),
        ("MCP servers", extras.servers.keys().collect()),
    ];
    let lists = lists.map(|(what, names)| match names.iter().map(|name| text::line(name, 100)).collect::<Vec<_>>() {
        names if names.is_empty() => format!("no {what}"),
        names => format!("{what}: {}", names.join(", ")),
    });
    Ok(ok(lists.join("; ")))
}

/// The agent's own options are left out: after one that takes a list, `auth status` would be a paid prompt.
fn run_cli(agent: &Agent, arguments: &[&str], confinement: &Confinement) -> Result<Output> {
    let own = agent.command.iter().position(|word| word.contains(&agent.kind.to_string())).unwrap_or(0);
    let (launcher, rest) = agent.command.split_at(own + 1);
    let words = launcher[1..].iter().chain(rest.iter().take_while(|word| !word.starts_with('-'))).cloned();
    let words = words.chain(arguments.iter().map(ToString::to_string)).collect();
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
        let found = good(format!("`{name}` is installed; `dispatch doctor --call` tests its login"));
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
    let output = run_cli(agent, &cli.login_status, &confinement)?;
    let is_set = |name: &&str| confinement.environment.get(name).is_some_and(|value| !value.is_empty());
    let service = Service::of(agent, &project.confinement_without_task()?.environment)?;
    let needs_no_login = [cli.key, "CODEX_ACCESS_TOKEN"].iter().any(is_set) || service.provider.is_some();
    Ok(match output.exit {
        Exit::SUCCESS => good(format!("{} has a login or a key", agent.kind)),
        // The endpoint's check runs it.
        Exit::Code(1) if service.key_helper.is_some() => good(format!("{} has a key helper", agent.kind)),
        // Codex's status knows only of a stored login.
        Exit::Code(1) if agent.kind == AgentKind::Codex && needs_no_login => {
            good(format!("{} has a key or a custom provider", agent.kind))
        }
        Exit::Code(1) => fail(
            format!("{} is not logged in, in the environment that tasks get", agent.kind),
            agent::login_remedy(agent.kind, System::THIS),
        ),
        exit => fail(
            format!("`{name} {}` {exit} ({})", cli.login_status.join(" "), text::line(&output.stderr, 200)),
            format!("upgrade {}, or add what it needs inside the sandbox to `workspace.readable`", agent.kind),
        ),
    })
}

fn billing(project: &Project, table: &str, agent: &Agent) -> Result<Diagnosis> {
    let Some((cli, payer)) = agent::spec(agent.kind).cli.zip(agent::billed_to(agent, &project.config)) else {
        let limit = project.config.limits.day_calls;
        return Ok(ok(format!("unknown; `limits.day_calls` allows at most {limit} calls a day")));
    };
    let (mut confinement, _copy) = agent::equip_with_login(agent, project.confinement_without_task()?)?;
    let key = cli.key;
    let is_intended = agent.env.iter().any(|entry| entry.trim().starts_with(key));
    if payer.contains(key) && !is_intended {
        confinement.environment = confinement.environment.without(&[key]);
        if run_cli(agent, &cli.login_status, &confinement)?.exit == Exit::SUCCESS {
            return Ok(warn(
                format!("{key} overrides your login: calls are billed to {payer}"),
                format!("run `unset {key}` where dispatch runs; to keep using the key, add \"{key}\" to `{table}.env`"),
            ));
        }
    }
    Ok(ok(format!("to {payer}")))
}
