//! What `init` finds out about a repository and this machine.

pub mod detect;
mod hosts;
pub mod starter;
mod try_out;

use super::doctor::trial;
use super::login;
use crate::config::{self, AgentKind, ForgeKind, Sandbox, System};
use crate::context::{Project, Repository};
use crate::forge::location;
use crate::git::Git;
use crate::host::environment::Environment;
use crate::host::files;
use crate::host::process::is_installed;
use crate::lanes;
use crate::model::{Blame, Fault, LaneKind, Result, Sha};
use detect::Files;
use starter::{OptionalCheck, Starter};

/// Command-line options that override what `init` would detect.
pub struct Options {
    pub forge: Option<ForgeKind>,
    pub agent: Option<AgentKind>,
    pub sandbox: Option<Sandbox>,
    pub test: Option<String>,
    pub trial: bool,
}

/// Called with each topic and what was found for it.
pub type Listener<'a> = &'a mut dyn FnMut(&str, &str);

pub struct Proposal {
    pub text: String,
    /// Problems that would block the first task, and that the user has to fix.
    pub warnings: Vec<String>,
    pub default_branch: String,
}

/// `refuse_existing` fails if the default branch has a `.dispatch/config.toml`, even if this checkout does not.
pub fn propose(repository: &Repository, options: Options, refuse_existing: bool, found: Listener) -> Result<Proposal> {
    let mut warnings = Vec::new();
    let address = repository.address(&config::Forge::default().remote)?;
    let forge = options.forge.or_else(|| {
        let error = location::locate(&config::Forge::default(), address.as_ref(), location::ssh_host).err()?;
        let fact = error.fact();
        warnings.push(format!("{fact}, so issues stay on this machine; for GitHub or Gitea, change `forge.kind`"));
        Some(ForgeKind::Local)
    });
    let mut project = open(repository, forge)?;
    let (branch, base) = project.setting.default_branch.clone();
    if refuse_existing && project.git.resolve(&format!("{base}:.dispatch/config.toml"))?.is_some() {
        let fact = format!("`{branch}` has a .dispatch/config.toml already, and dispatch uses that one");
        return Err(Blame::Usage.fault(fact, "check it with `dispatch doctor`"));
    }

    let files = files_of(&project.git, &base)?;
    let commands = detect::commands(&files, &is_installed);
    let build = if options.test.is_none() { commands.build } else { None };
    let Some(test) = options.test.or(commands.test).filter(|test| !test.trim().is_empty()) else {
        let fact = format!("cannot detect a test command from the files committed on `{branch}`");
        return Err(Blame::Usage.fault(fact, "run `dispatch init --test \"COMMAND\"`"));
    };

    let location = project.setting.location.clone();
    let ci = location.as_ref().map(|location| detect::ci_definition(&files, location.kind, &project.setting.base));
    let local = "local: issues and pull requests are files in .git/";
    found("forge", &location.map_or(local.into(), |location| format!("{}: {}", location.kind, location.repository)));
    found("ci", ci.flatten().unwrap_or("none for pull requests, so the checks run again in a clean checkout"));

    let agent = options
        .agent
        .or([AgentKind::Claude, AgentKind::Codex].into_iter().find(|kind| is_installed(&kind.to_string())));
    found("agent", &agent.map_or("none is installed".into(), |kind| kind.to_string()));
    if agent.is_none() {
        warnings.push(
            "neither `claude` nor `codex` is on PATH; install one, or set `agent.command` to your own agent".into(),
        );
    }

    let search =
        find_sandbox(&project, options.sandbox.as_ref().map_or(best_first(System::THIS), std::slice::from_ref))?;
    found("sandbox", &search.describe());
    if search.working.is_none() {
        let remedy = format!(
            "{}. To let agents read and change all of your files instead, run `dispatch init --sandbox none`, which \
             writes `sandbox = \"none\"`",
            search.remedies()
        );
        if options.trial {
            return Err(Blame::Configuration.fault("no sandbox starts, so the commands cannot be tried", remedy));
        }
        warnings
            .push(format!("no task can start without a sandbox; {}, or set `sandbox = \"none\"`", search.remedies()));
    }
    let sandbox = options.sandbox.or(search.working);
    if sandbox == Some(Sandbox::Srt) && !options.trial {
        warnings.push("without a trial, `workspace.network` is empty; `dispatch doctor` names the hosts to add".into());
    }
    if !commands.tools.is_empty() {
        found("project", &commands.tools.join(", "));
    }
    warnings.extend(trial::decrypted_files(&project, &base)?.map(|leak| format!("{}; {}", leak.fact, leak.remedy)));
    let signed_off = trial::history_is_signed_off(&project.git, &base)?;
    if signed_off {
        found("commits", "recent ones have a `Signed-off-by` line; set `commits.signoff = true` to add yours");
    }
    found("queue", "no task starts while a pull request waits for review; raise `queue.review_limit` for more");
    let off =
        (!options.trial).then_some("it was not tried, and a check that fails on the base branch blocks every task");
    let mut starter = Starter {
        forge,
        lacks_ci: ci == Some(None),
        agent: agent.unwrap_or(AgentKind::Claude),
        sandbox,
        network: Vec::new(),
        setup: commands.setup,
        test,
        others: commands.others.into_iter().map(|(name, command)| OptionalCheck { name, command, off }).collect(),
        report: commands.report,
        known_failures: Vec::new(),
        signed_off,
        ignore: commands.ignore,
    };
    if options.trial {
        found("trial", &format!("on `{branch}`, in a clean checkout (--no-trial skips it)"));
        warnings.extend(try_out::commands(&mut project, &base, &files, build, &mut starter, found)?);
    }

    let text = starter.text(System::THIS);
    let config = config::parse(&text, "the new configuration")?;
    if let Some((fact, remedy)) = login::keychain_warning(&config, System::THIS, &Environment::trusted()) {
        warnings.push(format!("{fact}; {remedy}"));
    }
    Ok(Proposal { text, warnings, default_branch: branch })
}

/// Opens the project with a minimal configuration, since the real one depends on what is found in it.
fn open(repository: &Repository, forge: Option<ForgeKind>) -> Result<Project> {
    let folder = tempfile::tempdir()?;
    let kind = forge.map(|kind| format!("forge.kind = \"{kind}\"\n")).unwrap_or_default();
    files::write(&folder.path().join("config.toml"), kind + "checks.test = \"false\"\n")?;
    repository.enrol()?;
    Project::open(repository, Some(folder.path()), lanes::of(LaneKind::Issue))
}

pub fn files_of(git: &Git, commit: &Sha) -> Result<Files> {
    let listed = git.run(&["ls-tree", "-r", "-z", "--name-only", "--full-tree", commit.as_str()])?;
    let paths: Vec<&str> = listed.split_terminator('\0').collect();
    let mut files = Files::default();
    let wanted = detect::worth_reading(&paths);
    paths.iter().for_each(|path| files.add(path, ""));
    for (path, text) in wanted.iter().zip(git.read_texts(commit, &wanted)?) {
        files.add(path, &text.unwrap_or_default());
    }
    Ok(files)
}

/// Only srt closes the network.
pub fn best_first(system: System) -> &'static [Sandbox] {
    match system {
        System::Linux => &[Sandbox::Srt, Sandbox::Bubblewrap],
        System::MacOs => &[Sandbox::Srt],
    }
}

pub struct SandboxSearch {
    pub working: Option<Sandbox>,
    /// Why each earlier one does not start.
    obstacles: Vec<(Sandbox, Fault)>,
}

impl SandboxSearch {
    fn describe(&self) -> String {
        let found = match &self.working {
            Some(Sandbox::Bubblewrap) => "bubblewrap, which leaves the network open".into(),
            Some(Sandbox::None) => "none, so the agent can read and write your files".into(),
            Some(other) => other.to_string(),
            None => "none starts".into(),
        };
        let reasons = self.obstacles.iter().map(|(sandbox, why)| format!("{sandbox}: {}", why.fact));
        let reasons = reasons.collect::<Vec<_>>().join("; ");
        if reasons.is_empty() { found } else { format!("{found} ({reasons})") }
    }

    pub fn remedies(&self) -> String {
        let each = self.obstacles.iter().map(|(sandbox, why)| format!("for {sandbox}, {}", why.remedy));
        each.collect::<Vec<_>>().join("; ")
    }
}

/// The first of these that starts on this machine.
pub fn find_sandbox(project: &Project, candidates: &[Sandbox]) -> Result<SandboxSearch> {
    let mut obstacles = Vec::new();
    for sandbox in candidates {
        match project.sandbox_obstacle(sandbox)? {
            Some(obstacle) => obstacles.push((sandbox.clone(), obstacle)),
            None => return Ok(SandboxSearch { working: Some(sandbox.clone()), obstacles }),
        }
    }
    Ok(SandboxSearch { working: None, obstacles })
}
