//! Small real calls to one agent, made as a task makes them. Only a builder may edit and only the other roles send a
//! schema, so there is one call for the work and one for each schema.

mod explain;

use std::path::Path;

use chrono::Utc;

use super::{Diagnosis, fail, ok};
use crate::agent::{self, Base, Reply, Request};
use crate::checks::{Checkout, audit};
use crate::config::{AgentKind, Config, Duration, NamedAgent, Sandbox, System};
use crate::context::Project;
use crate::host::{files, secrets};
use crate::model::{Blame, Charge, Result, Role, TaskId};
use crate::render::{refusal, text};
use crate::rules::answers;
use crate::rules::plan::budget;
use crate::store::TaskFolder;

const MOST_USD: f64 = 1.0;
const MOST_TIME: Duration = Duration::minutes(5);
/// Issues are numbered from 1.
const NO_TASK: TaskId = TaskId(0);

const SCRIPT: &str = "dispatch-doctor.sh";
const OUTPUT: &str = "dispatch-doctor.out";
const EDITED: &str = "dispatch-doctor.txt";
/// Uses git and a temporary file, as most builds do.
const COMMANDS: &str =
    "exec >dispatch-doctor.out 2>&1\nfile=$(mktemp) && git rev-parse HEAD >\"$file\" && cat \"$file\"\n";

struct Calls<'a> {
    project: &'a Project,
    named: &'a NamedAgent,
    folder: TaskFolder,
    checkout: Checkout<'a>,
}

pub fn examine(project: &Project, named: &NamedAgent) -> Result<Diagnosis> {
    let base = project.newest_base(None)?;
    let folder = TaskFolder { path: project.setting.state.join("call-trial") };
    let checkout = Checkout::temporary(project, folder.clone(), project.git.commit_at(&base)?, &base)?;
    let calls = Calls { project, named, folder, checkout };

    let roles = roles(&project.config, named);
    let mut costs = Vec::new();
    for role in &roles {
        let (reply, refused_hosts) = calls.make(*role)?;
        costs.extend(reply.cost_usd);
        if let Some((fact, remedy)) = calls.problem(*role, &reply, &refused_hosts) {
            let output = calls.folder.log(&calls.name(*role)).with_extension("out");
            return Ok(fail(fact, format!("{remedy}. The call's output is in {}", output.display())));
        }
    }

    let names: Vec<String> = roles.iter().map(ToString::to_string).collect();
    let cost =
        if costs.is_empty() { "no cost is reported".into() } else { format!("${:.2}", costs.iter().sum::<f64>()) };
    Ok(ok(format!("it ran a command, edited a file and answered as {} ({cost})", names.join(", "))))
}

/// A builder's first, and then each role with a schema that this agent may be called for.
fn roles(config: &Config, named: &NamedAgent) -> Vec<Role> {
    let mut with_schema = vec![Role::Premise, Role::Review];
    if config.land.as_ref().is_some_and(|land| land.has_deploy()) {
        with_schema.extend([Role::Smoke, Role::Diagnose]);
    }
    // A label or a fallback can give an agent of `[agents.NAME]` any role.
    if config.named_agent(&named.name).is_none() {
        with_schema.retain(|role| config.usual_agent(*role).name == named.name);
    }
    [vec![Role::Implement], with_schema].concat()
}

fn prompt(role: Role) -> String {
    let answer = match role {
        Role::Test | Role::Implement | Role::Fix => r#"{"summary": "Done."}"#,
        Role::Premise => r#"{"verdict": "question", "question": "Is this a test?"}"#,
        Role::Review => r#"{"verdict": "pass", "findings": []}"#,
        Role::Smoke => r#"{"results": []}"#,
        Role::Diagnose => r#"{"diagnosis": "This is a test."}"#,
    };
    let work = if role.builds() {
        format!("Run `sh {SCRIPT}`. Then edit `{EDITED}`, replacing `before` with `after`. Do nothing else.")
    } else {
        "Do not look at any file.".into()
    };
    format!(
        "# Your role: {role}\n\nThis is only a test of the setup, by `dispatch doctor`. {work}\n\nGive this as your \
         answer, and leave any other field empty: {answer}\n"
    )
}

impl Calls<'_> {
    fn name(&self, role: Role) -> String {
        format!("{}-{role}", self.named.name)
    }

    /// Also returns the hosts that the sandbox refused.
    fn make(&self, role: Role) -> Result<(Reply, Vec<String>)> {
        let Self { project, named, folder, checkout } = self;
        let worktree = &checkout.worktree;
        if role.builds() {
            // The base may have links with these names.
            [SCRIPT, OUTPUT, EDITED].iter().try_for_each(|name| files::remove(&worktree.path.join(name)))?;
            files::write(&worktree.path.join(SCRIPT), COMMANDS)?;
            files::write(&worktree.path.join(EDITED), "before\n")?;
        }

        let mut confinement = project.guarded_confinement(folder, worktree, &role.to_string(), false)?;
        if role.builds() {
            confinement.allow_writing(worktree.private_git());
        }
        let base = Base::read(&project.git, &checkout.commit)?;
        let extras = project.extras(&named.table(), &named.agent, &base, &confinement)?;
        let mut config = project.config.clone();
        config.limits.agent_time.0 = config.limits.agent_time.0.min(MOST_TIME.0);
        let mut agent = named.agent.clone();
        if agent.kind == AgentKind::Claude {
            // It would try a refused login for three minutes.
            agent.env.insert(0, "CLAUDE_CODE_MAX_RETRIES=2".into());
        }

        let (charge, budget_usd) = self.count(role)?;
        let request = Request {
            agent,
            config: &config,
            role,
            issue: NO_TASK,
            round: 0,
            budget_usd,
            tools: config.tools_for(role),
            images: Vec::new(),
            may_edit_protected: false,
            session: None,
            confinement,
            files: folder.log(&self.name(role)),
            mark: folder.mark(),
        };
        audit::begin(project, folder)?;
        let reply = agent::run(&request, &extras, &prompt(role))?;
        if reply.cost_usd.is_some() {
            project.store.ledger()?.charge(&Charge { at: Utc::now(), cost_usd: reply.cost_usd, ..charge })?;
        }

        worktree.present(&checkout.commit.sha)?;
        audit::finish(project, folder, None, "the agent", |_| true)?;
        Ok((reply, request.confinement.refused_hosts()?))
    }

    /// Counts the call toward the day's limits, and returns what it may cost.
    fn count(&self, role: Role) -> Result<(Charge, f64)> {
        let project = self.project;
        let limits = &project.config.limits;
        let now = Utc::now();
        let ledger = project.store.ledger()?;
        let spent = project.store.spent_today()?;
        if let Some(pause) = budget::day_is_spent(spent, limits, now) {
            return Err(Blame::Machine.fault(pause.reason, "raise that limit, or wait until midnight UTC"));
        }

        let call = format!("doctor-{}-{}", now.timestamp_millis(), self.name(role));
        let agent = Some(self.named.name.clone());
        let charge = Charge { at: now, lane: project.setting.lane, issue: NO_TASK, role, agent, call, cost_usd: None };
        ledger.charge(&charge)?;
        Ok((charge, (limits.day_usd - spent.usd).clamp(budget::SMALLEST_CAP, MOST_USD)))
    }

    /// A fact and its remedy.
    fn problem(&self, role: Role, reply: &Reply, refused_hosts: &[String]) -> Option<(String, String)> {
        let workspace = &self.project.config.workspace;
        if let Some(trouble) = &reply.trouble {
            let (fact, mut remedy) = explain::trouble(trouble, self.named, role, System::THIS);
            if let Some(refused) = refusal::sentence(refused_hosts) {
                remedy += &format!(". Also, {refused}");
            } else if workspace.sandbox == Sandbox::Srt && explain::may_be_the_network(trouble) {
                remedy +=
                    &super::trial::certificate_hint(workspace.network.as_deref().unwrap_or_default(), System::THIS);
            }
            return Some((fact, remedy));
        }

        if role.builds() {
            return self.undone_work(reply);
        }
        let why = answers::read(&reply.text, role).err()?;
        let remedy = format!("choose a model that can follow a JSON schema, with `{}.model`", self.named.table());
        Some((format!("the `{role}` answer cannot be used: {why}"), remedy))
    }

    /// Goes by the files, not by what the agent says.
    fn undone_work(&self, reply: &Reply) -> Option<(String, String)> {
        let folder = &self.checkout.worktree.path;
        let denied = if reply.refused.is_empty() {
            String::new()
        } else {
            format!("; it was refused {}", reply.refused.join(", "))
        };
        let use_tools =
            format!("choose a model that can use tools, and check the options in `{}.command`", self.named.table());
        let Some(output) = read_small_file(&folder.join(OUTPUT)) else {
            return Some((format!("the agent answered, but did not run the command{denied}"), use_tools));
        };
        if !output.contains(self.checkout.commit.sha.as_str()) {
            return Some((
                format!(
                    "the agent's shell cannot run `mktemp` and `git`: {}",
                    text::line(&secrets::mask(&output), 300)
                ),
                "put them on PATH, or add what they need to `workspace.readable` or `writable`".into(),
            ));
        }
        if !read_small_file(&folder.join(EDITED)).is_some_and(|text| text.contains("after")) {
            return Some((format!("the agent ran the command, but did not edit the file{denied}"), use_tools));
        }
        None
    }
}

/// The agent may have left a link or a named pipe there.
fn read_small_file(path: &Path) -> Option<String> {
    let is_small = path.symlink_metadata().is_ok_and(|file| file.is_file() && file.len() < 1 << 16);
    if is_small { files::read_text(path).ok().flatten() } else { None }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_agent_is_tried_in_every_schema_that_it_may_be_sent() {
        let rows: [(&str, &[&str]); 3] = [
            ("", &["agent: implement premise review"]),
            (
                "reviewer.kind = 'codex'\nland.deploy_check = 'true'",
                &["agent: implement premise", "reviewer: implement review smoke diagnose"],
            ),
            (
                "reviewer.model = 'other'\nagents.spare.kind = 'codex'",
                &["agent: implement premise", "reviewer: implement review", "spare: implement premise review"],
            ),
        ];
        for (keys, expected) in rows {
            let config: Config = toml::from_str(keys).unwrap();
            let describe = |named: &NamedAgent| {
                let roles = roles(&config, named);
                assert!(roles.iter().all(|role| answers::read(&prompt(*role), *role).is_ok()), "{roles:?}");
                roles.iter().fold(format!("{}:", named.name), |line, role| format!("{line} {role}"))
            };

            assert_eq!(config.all_agents().iter().map(describe).collect::<Vec<_>>(), expected);
        }
    }
}
