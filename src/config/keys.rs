use std::collections::BTreeMap;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::Display;

use super::{AgentKeys, Duration, RequireTest, Sandbox};
use crate::model::{Check, label};

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// The branch that pull requests start from and merge into. Defaults to the repository's default branch.
    pub base: Option<String>,
    /// Where issues and pull requests live.
    pub forge: Forge,
    /// Which issues dispatch works on, and how many at once.
    pub queue: Queue,
    /// The agent that plans and builds.
    pub agent: AgentKeys,
    /// The agent that reviews. It has the keys of `[agent]`, and inherits their values if `kind` is the same.
    pub reviewer: AgentKeys,
    /// More agents, for the label `use:NAME` and for `fallback`. Each has the keys of `[agent]`, and inherits their
    /// values, except `fallback`, if `kind` is the same.
    pub agents: BTreeMap<String, AgentKeys>,
    /// Bash command lines. Every key is one check, and `test` is required.
    pub checks: IndexMap<String, String>,
    /// A task's checkout, and what code that runs in it can access.
    pub workspace: Workspace,
    /// How dispatch finds the tests and their results.
    pub evidence: Evidence,
    /// How commit messages and pull request titles are written.
    pub commits: Commits,
    /// How dispatch decides whether a pushed commit passes CI.
    pub ci: Ci,
    /// Limits on fix rounds, time and cost.
    pub limits: Limits,
    /// How dispatch notifies you when it needs you.
    pub alerts: Alerts,
    /// The land lane, which reviews and merges pull requests. It is off without this table.
    pub land: Option<Land>,
}

impl Config {
    /// Each check's name and command: `test`, and then the others as the file orders them.
    pub fn checks(&self) -> Vec<(&str, &str)> {
        let mut checks: Vec<_> = self.checks.iter().map(|(name, command)| (name.as_str(), command.as_str())).collect();
        checks.sort_by_key(|(name, _)| *name != "test");
        checks
    }

    /// All but `test`, in their order.
    pub fn other_checks(&self) -> impl Iterator<Item = (&str, &str)> {
        self.checks().into_iter().filter(|(name, _)| *name != Check::TEST)
    }

    /// The checks that run before this one, which may use what they have built. None for a name that is not configured.
    pub fn checks_before(&self, name: &str) -> Vec<(&str, &str)> {
        let mut checks = self.checks();
        checks.truncate(checks.iter().position(|(other, _)| *other == name).unwrap_or(0));
        checks
    }

    /// The time for reverting hunks. None if that is unsafe: a reverted hunk is a program that nobody wrote, so it runs
    /// with no sandbox only if the owner asked for it.
    pub fn hunk_time(&self) -> Option<Duration> {
        match (self.evidence.hunk_time, &self.workspace.sandbox) {
            (Some(time), _) => Some(time),
            (None, Sandbox::None) => None,
            (None, _) => Some(Duration::minutes(5)),
        }
    }
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Forge {
    /// Detected from the remote by default; `local` if there is no remote.
    #[schemars(with = "Option<String>", extend("enum" = ["github", "gitea", "forgejo", "local"]))]
    pub kind: Option<ForgeKind>,
    /// The git remote that points to the forge.
    pub remote: String,
    /// The repository, as `owner/name`. Detected from the remote by default.
    pub repo: Option<String>,
    /// The API's URL. Detected from the remote by default. For Gitea it ends in `/api/v1`.
    pub api_url: Option<String>,
    /// A bash command line that prints the token. Used if GH_TOKEN, GITHUB_TOKEN or GITEA_TOKEN is not set.
    pub token_command: Option<String>,
    /// Users to trust in addition to those with write access.
    pub trusted: Vec<String>,
    /// Users whose review is requested when a pull request is ready.
    pub reviewers: Vec<String>,
    /// Store tasks, spending, pauses and stops in a ref on the remote, so that several machines can share the work.
    pub shared_state: bool,
    /// With `shared_state`: how long an unresponsive runner keeps its task.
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
            reviewers: Vec::new(),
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
    /// Assigning an issue to this user also approves it.
    pub assignee: Option<String>,
    /// Priority labels, most urgent first.
    pub priorities: Vec<String>,
    /// No task starts while this many agent pull requests are open or in progress.
    #[schemars(range(min = 1))]
    pub review_limit: usize,
    /// No task starts while this many questions are unanswered.
    #[schemars(range(min = 1))]
    pub question_limit: usize,
    /// Tasks that may run at once, one per `once` process.
    #[schemars(range(min = 1))]
    pub parallel: usize,
    /// When an issue is closed, approve the issues that it was the last blocker of, if a trusted person wrote them.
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

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Workspace {
    /// A bash command line that prepares a fresh checkout, such as by installing dependencies.
    pub setup: Option<String>,
    /// Ignored files to copy from the checkout. They are never committed.
    pub copy: Vec<String>,
    /// Files that setup and the checks create, as `.gitignore` patterns. They are never committed.
    pub ignore: Vec<String>,
    /// `NAME` passes a variable to agents, setup and checks; `NAME=value` sets it.
    pub env: Vec<String>,
    /// "none", "srt", "bubblewrap", or a wrapper as a list of arguments, to which dispatch appends the command.
    /// Defaults to "bubblewrap", or to "srt" on macOS and when `network` is set.
    #[serde(rename = "sandbox")]
    #[schemars(with = "Sandbox")]
    pub named_sandbox: Option<Sandbox>,
    /// The sandbox on this machine. `parse` sets it.
    #[serde(skip)]
    pub sandbox: Sandbox,
    /// The hosts that agents, setup and checks may reach: "host", "*.host" or "127.0.0.1:PORT". It needs the sandbox
    /// "srt", which refuses every other host except the agent's model service.
    pub network: Option<Vec<String>>,
    /// More paths that the sandbox may write, such as a build cache.
    pub writable: Vec<String>,
    /// More paths that the sandbox may read, such as a toolchain in an unusual place.
    pub readable: Vec<String>,
    /// Paths that an agent's change may not touch, besides the built-in ones.
    pub protected: Vec<String>,
    /// Whether a change needs a test that dispatch saw fail before the change. With "if-testable", it does unless the
    /// agent finds that no test is possible.
    #[schemars(extend("default" = true))]
    pub require_test: RequireTest,
    /// Where checkouts go, for tools that refuse a path with a dot-folder in it. Defaults to the state folder.
    pub folder: Option<String>,
}

impl Default for Workspace {
    fn default() -> Self {
        Self {
            setup: None,
            copy: Vec::new(),
            ignore: Vec::new(),
            env: Vec::new(),
            named_sandbox: None,
            sandbox: Sandbox::Bubblewrap,
            network: None,
            writable: Vec::new(),
            readable: Vec::new(),
            protected: Vec::new(),
            require_test: RequireTest::Always,
            folder: None,
        }
    }
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Evidence {
    /// A glob of the JUnit XML files that `checks.test` writes, for a runner that dispatch cannot read by itself.
    pub report: Option<String>,
    /// More test files and fixtures, as `.gitignore` patterns. One that starts with `!` marks code.
    pub tests: Vec<String>,
    /// The ids of tests that already fail, in which `*` stands for any text. dispatch leaves them out of every run.
    pub known_failures: Vec<String>,
    /// The total time for reverting each code change and running the tests. "0s" turns that off. Defaults to "5m" in a
    /// sandbox. With no sandbox, nothing is reverted unless this is set.
    pub hunk_time: Option<Duration>,
}

impl Evidence {
    pub fn is_known_failure(&self, id: &str) -> bool {
        self.known_failures.iter().any(|entry| crate::model::is_known_failure(entry, id))
    }
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Commits {
    /// `conventional` writes "fix: handle empty input", and `plain` "Handle empty input". `auto` (the default) follows
    /// the base's recent history.
    pub style: CommitStyle,
    /// Add a `Signed-off-by` line with your git identity to every commit.
    pub signoff: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum CommitStyle {
    #[default]
    Auto,
    Plain,
    Conventional,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Ci {
    /// `forge` (the default) waits for the forge's CI. `local` reruns setup and the checks in a clean checkout, and is
    /// the only mode on the local forge.
    pub mode: Option<CiMode>,
    /// Checks that must appear, in addition to those that branch protection requires.
    pub required: Vec<String>,
    /// Globs of checks that never count, such as "codecov/*".
    pub ignore: Vec<String>,
    /// How long the forge's list of checks must stay unchanged before CI counts as complete.
    pub settle: Duration,
    /// How long one tick polls CI before it exits with "waiting".
    pub watch: Duration,
}

impl Default for Ci {
    fn default() -> Self {
        Self {
            mode: None,
            required: Vec::new(),
            ignore: Vec::new(),
            settle: Duration::minutes(1),
            watch: Duration::minutes(5),
        }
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
    /// The maximum number of fix rounds in one attempt.
    #[schemars(range(max = 100))]
    pub rounds: u32,
    /// The time limit for one agent call.
    pub agent_time: Duration,
    /// The time limit for one check, and for setup.
    pub check_time: Duration,
    /// The time limit for one run of a stage.
    pub stage_time: Duration,
    /// How long a stage may keep returning "wait" before the task is blocked.
    pub wait_time: Duration,
    /// The cost limit for one attempt, in US dollars. Reaching it blocks the task.
    pub task_usd: f64,
    /// The cost limit for one UTC day, across both lanes. Reaching it pauses dispatch.
    pub day_usd: f64,
    /// The limit on agent calls in one UTC day. It is the only daily limit for an agent that reports no cost.
    pub day_calls: u32,
    /// No task starts with less free disk space than this. Defaults to 1024, or a twentieth of a small disk.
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
    /// How long runnable work may make no progress before dispatch sends an alert.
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
    /// The land lane takes a pull request only if it has exactly one of these labels.
    pub origins: Vec<String>,
    /// Whether dispatch merges. Otherwise a person does.
    pub merge: bool,
    /// How dispatch merges. Defaults to the first of `squash`, `merge` and `rebase` that the repository allows.
    pub method: Option<MergeMethod>,
    /// Labels that stop a merge until they are removed, in any letter case.
    pub hold: Vec<String>,
    /// Allows `merge` when the base is the default branch.
    pub into_default: bool,
    /// Wait for the merge commit to deploy to this environment. On Gitea, this names a commit status.
    pub deploy_environment: Option<String>,
    /// The deployed site's URL. Defaults to the one that the deployment reports.
    pub deploy_url: Option<String>,
    /// A bash command line to run after the deployment. It may exit 75 to wait.
    pub deploy_check: Option<String>,
    /// Like `workspace.env`, but only for `deploy_check`.
    pub env: Vec<String>,
    /// The tools that the agent may use to try manual Test Plan items, such as "WebFetch(domain:staging.example.org)".
    pub tools: Vec<String>,
}

impl Land {
    pub fn has_deploy(&self) -> bool {
        self.deploy_environment.is_some() || self.deploy_check.is_some()
    }
}

impl Default for Land {
    fn default() -> Self {
        Self {
            origins: vec![label::ORIGIN.into()],
            merge: false,
            method: None,
            hold: ["do-not-merge", "do not merge", "hold"].map(String::from).into(),
            into_default: false,
            deploy_environment: None,
            deploy_url: None,
            deploy_check: None,
            env: Vec::new(),
            tools: Vec::new(),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Display, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum MergeMethod {
    Squash,
    Merge,
    Rebase,
}
