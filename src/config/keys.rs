use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::Display;

use super::{Duration, Sandbox};
use crate::model::{Role, label};

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// The branch that pull requests start from and go into. By default, the default branch.
    pub base: Option<String>,
    /// Where issues and pull requests live.
    pub forge: Forge,
    /// Which issues are taken, and how many at once.
    pub queue: Queue,
    /// The agent that plans and builds.
    pub agent: AgentKeys,
    /// Takes the keys of `[agent]`, and inherits them within one kind.
    pub reviewer: AgentKeys,
    /// Bash command lines. Every key is one check, and `test` is required.
    pub checks: BTreeMap<String, String>,
    /// A task's checkout, and what the code in it may reach.
    pub workspace: Workspace,
    /// How a pushed commit is judged.
    pub ci: Ci,
    /// Caps on rounds, time and money.
    pub limits: Limits,
    /// How you hear that you are needed.
    pub alerts: Alerts,
    /// The second lane. Off when absent.
    pub land: Option<Land>,
}

impl Config {
    /// Each check's name and command, `test` first.
    pub fn checks(&self) -> Vec<(&str, &str)> {
        let mut checks: Vec<_> = self.checks.iter().map(|(name, command)| (name.as_str(), command.as_str())).collect();
        checks.sort_by_key(|(name, _)| *name != "test");
        checks
    }

    pub fn agent_for(&self, role: Role) -> Agent {
        let none = AgentKeys::default();
        let builder_kind = self.agent.kind.unwrap_or(AgentKind::Claude);
        let own =
            if matches!(role, Role::Review | Role::Smoke | Role::Diagnose) { &self.reviewer } else { &self.agent };
        let kind = own.kind.unwrap_or(builder_kind);
        let inherited = if kind == builder_kind { &self.agent } else { &none };
        let program = || (kind != AgentKind::Command).then(|| vec![kind.to_string()]);
        Agent {
            kind,
            command: own.command.clone().or(inherited.command.clone()).or_else(program).unwrap_or_default(),
            model: own.model.clone().or(inherited.model.clone()),
            env: own.env.clone().or(inherited.env.clone()).unwrap_or_default(),
        }
    }
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Forge {
    /// By default, from the remote; `local` without one.
    #[schemars(with = "Option<String>", extend("enum" = ["github", "gitea", "forgejo", "local"]))]
    pub kind: Option<ForgeKind>,
    /// The git remote that is the forge.
    pub remote: String,
    /// As `owner/name`. By default, from the remote.
    pub repo: Option<String>,
    /// By default, from the remote. For Gitea it ends in `/api/v1`.
    pub api_url: Option<String>,
    /// A bash command line that prints the token. Tried after GH_TOKEN, GITHUB_TOKEN or GITEA_TOKEN.
    pub token_command: Option<String>,
    /// Logins trusted besides those with write access.
    pub trusted: Vec<String>,
    /// Keep tasks, the ledger and the switches in refs on the remote, so that several machines can share the work.
    pub shared_state: bool,
    /// With `shared_state`: how long a runner that has gone silent keeps its task.
    pub lease: Duration,
}

impl Default for Forge {
    fn default() -> Self {
        Self {
            kind: None,
            remote: "origin".into(),
            repo: None,
            api_url: None,
            token_command: None,
            trusted: Vec::new(),
            shared_state: false,
            lease: Duration::minutes(10),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Display, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum ForgeKind {
    Github,
    #[serde(alias = "forgejo")]
    Gitea,
    Local,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Queue {
    /// A trusted person approves an issue by adding this label.
    pub label: String,
    /// Assigning this login also approves.
    pub assignee: Option<String>,
    /// Labels, the most urgent first.
    pub priorities: Vec<String>,
    /// No task starts while this many agent pull requests are open or on their way.
    #[schemars(range(min = 1))]
    pub review_limit: usize,
    /// No task starts while this many questions are unanswered.
    #[schemars(range(min = 1))]
    pub question_limit: usize,
    /// Tasks that may run at once, one per `once` process.
    #[schemars(range(min = 1))]
    pub parallel: usize,
    /// When an issue is closed, approve each trusted person's issue whose last blocker that was.
    pub promote: bool,
}

impl Default for Queue {
    fn default() -> Self {
        Self {
            label: "ready-for-agent".into(),
            assignee: None,
            priorities: ["P0", "P1", "P2", "P3"].map(String::from).into(),
            review_limit: 1,
            question_limit: 3,
            parallel: 1,
            promote: false,
        }
    }
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct AgentKeys {
    /// By default, `claude`.
    pub kind: Option<AgentKind>,
    /// The program and its first arguments.
    pub command: Option<Vec<String>>,
    /// For `claude` and `codex`. By default, the agent's own.
    pub model: Option<String>,
    /// Like `workspace.env`, but for the agent alone: the place for a model's key.
    pub env: Option<Vec<String>>,
}

/// The agent of one role, with inheritance worked out.
#[derive(Debug, Clone, PartialEq)]
pub struct Agent {
    pub kind: AgentKind,
    pub command: Vec<String>,
    pub model: Option<String>,
    pub env: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Display, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum AgentKind {
    Claude,
    Codex,
    Command,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Workspace {
    /// A bash command line that readies a fresh checkout.
    pub setup: Option<String>,
    /// Ignored files to copy from the checkout. They are never committed.
    pub copy: Vec<String>,
    /// What setup and the checks leave behind, as `.gitignore` patterns. It is never committed.
    pub ignore: Vec<String>,
    /// `NAME` passes a variable to agents, setup and checks; `NAME=value` sets it.
    pub env: Vec<String>,
    /// "none", "bubblewrap", or a wrapper as a list of arguments, to which the command is added.
    #[schemars(extend("default" = "none"))]
    pub sandbox: Sandbox,
    /// More paths that the sandbox may write, such as a build cache.
    pub writable: Vec<String>,
    /// More paths that the sandbox may read, such as a toolchain in an unusual place.
    pub readable: Vec<String>,
    /// Paths that an agent's change may not touch, besides the built-in ones.
    pub protected: Vec<String>,
    /// Whether a change needs a test that the host saw fail.
    pub require_test: bool,
}

impl Default for Workspace {
    fn default() -> Self {
        Self {
            setup: None,
            copy: Vec::new(),
            ignore: Vec::new(),
            env: Vec::new(),
            sandbox: Sandbox::None,
            writable: Vec::new(),
            readable: Vec::new(),
            protected: Vec::new(),
            require_test: true,
        }
    }
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Ci {
    /// By default `forge`. `local` is setup and the checks afresh, in a clean checkout; the local forge has only that.
    pub mode: Option<CiMode>,
    /// Checks that must appear, besides those that the base branch's protection asks for.
    pub required: Vec<String>,
    /// How long the forge's set of checks must stay the same.
    pub settle: Duration,
    /// How long one tick keeps looking before it says "waiting".
    pub watch: Duration,
}

impl Default for Ci {
    fn default() -> Self {
        Self { mode: None, required: Vec::new(), settle: Duration::minutes(1), watch: Duration::minutes(5) }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum CiMode {
    Forge,
    Local,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// Fix rounds in one attempt.
    #[schemars(range(max = 100))]
    pub rounds: u32,
    /// For one model call.
    pub agent_time: Duration,
    /// For one check, and for setup.
    pub check_time: Duration,
    /// For one run of one stage.
    pub stage_time: Duration,
    /// How long a stage may keep saying "wait" before the task blocks.
    pub wait_time: Duration,
    /// For one attempt. Reaching it blocks the task.
    pub task_usd: f64,
    /// For one day in UTC, over all lanes. Reaching it pauses.
    pub day_usd: f64,
    /// Likewise; the only cap for an agent that reports no cost.
    pub day_calls: u32,
    /// No task starts with less free. By default 1024, or a twentieth of a small disk.
    pub free_disk_mb: Option<u64>,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            rounds: 3,
            agent_time: Duration::minutes(45),
            check_time: Duration::minutes(30),
            stage_time: Duration::minutes(4 * 60),
            wait_time: Duration::minutes(2 * 60),
            task_usd: 20.0,
            day_usd: 100.0,
            day_calls: 200,
            free_disk_mb: None,
        }
    }
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Alerts {
    /// A bash command line, run once for each event. It gets DISPATCH_MESSAGE, and the event as JSON on stdin.
    pub command: Option<String>,
    /// A bash command line, run after every healthy tick, so that an outside monitor notices when ticks stop.
    pub heartbeat: Option<String>,
    /// How long work that could move may stand still.
    pub stall: Duration,
    /// How long work may wait for a person before each reminder.
    pub reminder: Duration,
}

impl Default for Alerts {
    fn default() -> Self {
        Self { command: None, heartbeat: None, stall: Duration::minutes(2 * 60), reminder: Duration::minutes(24 * 60) }
    }
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Land {
    /// A pull request is taken only with exactly one of these labels.
    pub origins: Vec<String>,
    /// Whether the host merges. Without it, a person does.
    pub merge: bool,
    /// Allows `merge` when the base is the default branch.
    pub into_default: bool,
    /// The environment whose deployment of the merge commit is waited for. On Gitea, the commit status of that name.
    pub deploy_environment: Option<String>,
    /// The deployed address. By default, the one that the deployment names.
    pub deploy_url: Option<String>,
    /// A bash command line that is run once it is deployed. It may exit 75 to wait.
    pub deploy_check: Option<String>,
    /// Like `workspace.env`, but for `deploy_check` alone.
    pub env: Vec<String>,
    /// The tools with which a model may try the manual Test Plan items, such as "WebFetch(domain:staging.example.org)".
    pub tools: Vec<String>,
}

impl Default for Land {
    fn default() -> Self {
        Self {
            origins: vec![label::ORIGIN.into()],
            merge: false,
            into_default: false,
            deploy_environment: None,
            deploy_url: None,
            deploy_check: None,
            env: Vec::new(),
            tools: Vec::new(),
        }
    }
}
