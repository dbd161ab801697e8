//! What `init` finds out about a repository and this machine.

use std::path::Path;

use crate::checks::trial::{SETUP, Trial, Tried, some_of};
use crate::config::{self, AgentKind, ForgeKind, Sandbox};
use crate::context::{Project, Repository};
use crate::forge::location;
use crate::git::Git;
use crate::host::environment::Environment;
use crate::host::{files, process};
use crate::lanes;
use crate::model::{Blame, LaneKind, Result, Sha};
use crate::render::starter::Starter;
use crate::render::text;
use crate::rules::detect::{self, Files};
use crate::rules::side_effects::ignore_pattern;

/// Beyond this many, leftovers probably have names that differ from run to run.
const MOST_IGNORED: usize = 10;

/// What the person said, in place of what would be found.
pub struct Options {
    pub forge: Option<ForgeKind>,
    pub agent: Option<AgentKind>,
    pub test: Option<String>,
    pub trial: bool,
}

/// Hears each topic, with what was found.
pub type Listener<'a> = &'a mut dyn FnMut(&str, &str);

pub struct Proposal {
    pub text: String,
    /// What would stop or spoil the first task, and that the configuration cannot mend.
    pub warnings: Vec<String>,
    pub default_branch: String,
}

/// `refuse_existing` is for the repository's own `.dispatch/`, which the default branch may have though the checkout has not.
pub fn propose(repository: &Repository, options: Options, refuse_existing: bool, found: Listener) -> Result<Proposal> {
    let installed = |name: &str| process::find(name, &Environment::trusted(), Path::new("/")).is_ok();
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
        let fact = format!("`{branch}` has a .dispatch/config.toml already, and that one is in force");
        return Err(Blame::Usage.fault(fact, "check it with `dispatch doctor`"));
    }

    let files = files_of(&project.git, &base)?;
    let commands = detect::commands(&files, &installed);
    let Some(test) = options.test.or(commands.test).filter(|test| !test.trim().is_empty()) else {
        let fact = format!("no test command can be found among the files that are committed on `{branch}`");
        return Err(Blame::Usage.fault(fact, "name it: dispatch init --test \"COMMAND\""));
    };

    let location = project.setting.location.clone();
    let ci = location.as_ref().map(|location| detect::ci_definition(&files, location.kind));
    let local = "local: issues and pull requests are files in .git/";
    found("forge", &location.map_or(local.into(), |location| format!("{}: {}", location.kind, location.repository)));
    found("ci", ci.flatten().unwrap_or("none for pull requests, so the checks run again in a clean checkout"));

    let agent =
        options.agent.or([AgentKind::Claude, AgentKind::Codex].into_iter().find(|kind| installed(&kind.to_string())));
    found("agent", &agent.map_or("none is installed".into(), |kind| kind.to_string()));
    if agent.is_none() {
        warnings.push("neither `claude` nor `codex` is on PATH; install one, or name your own under [agent]".into());
    }

    let no_sandbox = why_no_bubblewrap(&project)?;
    found("sandbox", &no_sandbox.as_ref().map_or("bubblewrap".into(), |why| format!("none: {why}")));
    if !commands.tools.is_empty() {
        found("project", &commands.tools.join(", "));
    }
    let mut starter = Starter {
        forge,
        lacks_ci: ci == Some(None),
        agent: agent.unwrap_or(AgentKind::Claude),
        bubblewrap: no_sandbox.is_none(),
        setup: commands.setup,
        test,
        lint: commands.lint,
        lint_off: (!options.trial).then(|| "it was not tried, and a red check on the base stops every task".into()),
        ignore: commands.ignore,
    };
    if options.trial {
        found("trial", &format!("on `{branch}`, in a clean checkout (--no-trial skips it)"));
        warnings.extend(try_out(&mut project, &base, &mut starter, found)?);
    }
    Ok(Proposal { text: starter.text(), warnings, default_branch: branch })
}

/// Under the least rules that there can be, since the real ones depend on what it shows.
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
    let (mut files, wanted) = (Files::default(), detect::worth_reading(&paths));
    paths.iter().for_each(|path| files.add(path, ""));
    for (path, text) in wanted.iter().zip(git.read_texts(commit, &wanted)?) {
        files.add(path, &text.unwrap_or_default());
    }
    Ok(files)
}

pub fn why_no_bubblewrap(project: &Project) -> Result<Option<String>> {
    if process::find("bwrap", &Environment::trusted(), Path::new("/")).is_err() {
        return Ok(Some("bubblewrap is not installed".into()));
    }
    let mut confinement = project.confinement_without_task()?;
    confinement.sandbox = Sandbox::Bubblewrap;
    match confinement.probe() {
        Err(error) if error.is_interrupt() => Err(error),
        Err(error) => Ok(Some(error.fact())),
        Ok(()) => Ok(None),
    }
}

/// Runs the commands, and changes the starter so that what they do cannot stop a task. Returns what is left to a person.
fn try_out(project: &mut Project, base: &Sha, starter: &mut Starter, found: Listener) -> Result<Vec<String>> {
    project.config = config::parse(&starter.text(), "the new configuration")?;
    let mut trial = Trial::begin(project, base)?;
    let mut created = Vec::new();
    let mut run = |name: &str, command: &str| {
        let mut tried = trial.run(name, command)?;
        let result = if tried.is_green() { "green" } else { "RED" };
        found(name, &format!("{result} in {}: {}", text::duration(tried.millis), text::line(command, 200)));
        created.append(&mut tried.created);
        Result::<_>::Ok(tried)
    };
    let red = |name: &str, tried: &Tried| {
        format!(
            "no task can start while {name} is red: it {}; its output is in {}",
            tried.failure(),
            tried.log.display()
        )
    };

    let mut warnings = Vec::new();
    if let Some(setup) = &mut starter.setup {
        let mut tried = run(SETUP, setup)?;
        if tried.is_green() && !tried.changed.is_empty() {
            // Or else every pull request would carry those changes.
            let named = shlex::try_join(tried.changed.iter().map(String::as_str)).ok().filter(|paths| paths.len() < 80);
            let restore = format!("git restore -- {}", named.as_deref().unwrap_or("."));
            tried = run(SETUP, &restore)?;
            *setup += &format!(" && {restore}");
        }
        if !tried.is_green() {
            starter.lint_off = Some("it could not be tried".into());
            return Ok(vec![red("`workspace.setup`", &tried)]);
        }
    }
    let tried = run("test", &starter.test)?;
    warnings.extend((!tried.is_green()).then(|| red("`checks.test`", &tried)));
    if !tried.changed.is_empty() {
        let paths = some_of(&tried.changed);
        warnings.push(format!("the tests change tracked files ({paths}), and a task would commit that"));
    }
    if let Some(lint) = &starter.lint {
        let tried = run("lint", lint)?;
        if !tried.is_green() {
            starter.lint_off = Some("it is red on the base, which would stop every task".into());
            warnings.push(format!("`checks.lint` is left off, since it {}", tried.failure()));
        } else if !tried.changed.is_empty() {
            starter.lint_off = Some("it changes tracked files on the base".into());
            warnings.push(format!("`checks.lint` is left off, since it changes {}", some_of(&tried.changed)));
        }
    }
    if created.len() > MOST_IGNORED || created.concat().contains(char::is_control) {
        warnings
            .push(format!("a task would commit what the commands leave ({}); add it to .gitignore", some_of(&created)));
    } else {
        starter.ignore.extend(created.iter().map(|path| ignore_pattern(path)));
    }
    Ok(warnings)
}
