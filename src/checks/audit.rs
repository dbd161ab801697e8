//! Looks, after untrusted code has run, for what no layer should have let it do. Sandbox or not.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::context::Job;
use crate::git::guard;
use crate::host::files;
use crate::model::{Digest, Event, Exit, Result, Sha, StepResult, Stop, Verdict, bail};
use crate::rules::audit;
use crate::sandbox::configured_path;

#[derive(serde::Serialize, serde::Deserialize)]
struct Watched {
    /// The text of each of git's settings files.
    settings: BTreeMap<PathBuf, String>,
    /// Hooks, the guard, and the rules that this tick handed down.
    programs: BTreeMap<PathBuf, Digest>,
}

/// Git gives up far earlier on files that include each other.
const MOST_SETTINGS_FILES: usize = 64;

/// The repository's and the user's, with those that they include, whether or not they exist yet.
fn settings_files(job: &Job) -> Result<Vec<PathBuf>> {
    let (home, variable) = (std::env::home_dir().unwrap_or_default(), |name| std::env::var_os(name).map(PathBuf::from));
    let mut paths = ["config", "config.worktree"].map(|name| job.project.setting.git_folder.join(name)).to_vec();
    paths.extend([
        home.join(".gitconfig"),
        variable("XDG_CONFIG_HOME").unwrap_or(home.join(".config")).join("git/config"),
    ]);
    paths.extend(variable("GIT_CONFIG_GLOBAL"));
    for index in 0..MOST_SETTINGS_FILES {
        let Some(path) = paths.get(index) else { break };
        let text = read_settings(path);
        if text.to_lowercase().contains("[include") {
            let folder = path.parent().unwrap_or(path).to_owned();
            paths.extend(audit::includes(&list(job, &text)?).map(|path| configured_path(path, &folder)));
        }
    }
    Ok(paths)
}

/// What cannot be read holds no setting for git either.
fn read_settings(path: &Path) -> String {
    files::read_text(path).ok().flatten().unwrap_or_default()
}

fn watched(job: &Job, settings_files: Vec<PathBuf>) -> Result<Watched> {
    let settings = settings_files.into_iter().map(|path| (path.clone(), read_settings(&path))).collect();
    let mut watched = Watched { settings, programs: BTreeMap::new() };
    let mut paths = ["hooks", "info/attributes", guard::guest::FOLDER]
        .map(|name| job.project.setting.git_folder.join(name))
        .to_vec();
    paths.push(job.folder.tick());
    while let Some(path) = paths.pop() {
        let Some(metadata) = files::if_present(path.symlink_metadata(), &path)? else { continue };
        if metadata.is_dir() {
            paths.extend(files::list(&path)?);
            continue;
        }
        let content =
            if metadata.is_file() { std::fs::read(&path)? } else { format!("{:?}", path.read_link().ok()).into() };
        watched.programs.insert(path, Digest::of([content, format!("{:?}", metadata.permissions()).into()]));
    }
    Ok(watched)
}

fn note(job: &Job) -> PathBuf {
    job.folder.path.join("audit.json")
}

/// Kept on disk, so that a run which a kill cut short is audited too.
pub fn before(job: &Job) -> Result<()> {
    files::write(&note(job), serde_json::to_vec(&watched(job, settings_files(job)?)?)?)
}

/// Comes before the host runs git again, since git would obey what was planted.
pub fn settings(job: &mut Job, who: &str) -> Result<()> {
    compare(job, who, |_| true)
}

/// Makes up for an audit that a kill or a failure prevented. That tick may be gone, and its files with it.
pub fn overdue(job: &mut Job) -> Result<()> {
    let tick = job.folder.tick();
    compare(job, "an interrupted agent or check", |path| !path.starts_with(&tick))
}

fn compare(job: &mut Job, who: &str, counts: impl Fn(&Path) -> bool) -> Result<()> {
    let Ok(Some(before)) = files::read_json::<Watched>(&note(job)) else { return Ok(()) };
    let now = watched(job, before.settings.keys().cloned().collect())?;
    let paths = before.programs.keys().chain(now.programs.keys()).filter(|path| counts(path));
    let mut changed: Vec<String> =
        paths.filter(|path| before.programs.get(*path) != now.programs.get(*path)).map(|path| short(path)).collect();
    for (path, text) in now.settings.iter().filter(|(path, text)| before.settings.get(*path) != Some(text)) {
        let old = before.settings.get(path).map_or("", String::as_str);
        changed.extend(audit::changed_settings(&list(job, old)?, &list(job, text)?, &job.project.config.forge.remote));
    }
    changed.sort();
    changed.dedup();
    let fact = format!("git's settings, a hook or the guard changed while {who} ran: {}", changed.join(", "));
    let alarm = (!changed.is_empty()).then(|| alarm(job, &fact, Vec::new())).transpose()?;
    // Only now, so that a kill cannot lose the alarm.
    files::remove(&note(job))?;
    alarm.map_or(Ok(()), |result| Err(result.into()))
}

fn short(path: &Path) -> String {
    let parts: Vec<_> = path.iter().map(|part| part.to_string_lossy()).collect();
    parts[parts.len().saturating_sub(2)..].join("/")
}

fn list(job: &Job, settings: &str) -> Result<String> {
    let output =
        job.project.git.attempt(&["config", "--file", "-", "--no-includes", "--list", "-z"], settings.as_bytes())?;
    Ok(if output.exit == Exit::SUCCESS { output.text() } else { "a file that git cannot read\0".into() })
}

/// Whether the agent's commits have appeared on the base or the default branch, here or on the forge.
pub fn branches(job: &mut Job) -> Result<()> {
    let (project, task) = (job.project, job.task());
    let guarded = project.guarded_branches();
    let mut tips: Vec<String> = guarded.iter().map(|branch| format!("refs/heads/{branch}")).collect();
    for branch in guarded.iter().filter(|_| project.setting.location.is_some()) {
        tips.extend(project.forge.fetch(branch)?.map(|tip| tip.to_string()));
    }
    let not_base = format!("^{}", task.history.base);
    let mut arguments =
        vec!["log", "--ignore-missing", "--no-show-signature", "--max-count=1000", "--format=%H %T %ae %ce", &not_base];
    arguments.extend(tips.iter().map(String::as_str).chain(["--"]));
    let commits = audit::agents_commits(&project.git.run(&arguments)?, task);
    let Some(first) = commits.first() else { return Ok(()) };
    let fact = format!("the agent's commit {} has appeared on `{}`", first.short(), guarded.join("` or `"));
    bail!(alarm(job, &fact, commits)?)
}

fn alarm(job: &mut Job, fact: &str, commits: Vec<Sha>) -> Result<StepResult> {
    let reason = format!(
        "the audit of #{} stopped the lane: {fact}; undo that or accept it, then run `dispatch resume`",
        job.task().id()
    );
    job.project.store.change_lane_state(|lane| lane.stop = Some(Stop { reason: reason.clone(), alarm: true }))?;
    job.record(Event::Alarm { reason: reason.clone(), commits })?;
    Ok(Verdict::Wait.because(reason))
}
