//! Looks, after untrusted code has run, for what no layer should have let it do. Sandbox or not.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use crate::host::files;
use crate::model::{Digest, Event, Exit, Sha, Stop, Verdict};
use crate::project::Job;
use crate::rules::audit;

#[derive(serde::Serialize, serde::Deserialize)]
struct Watched {
    /// The text of each of git's settings files.
    settings: BTreeMap<PathBuf, String>,
    /// Hooks, the guard, and the rules that this tick handed down.
    programs: BTreeMap<PathBuf, Digest>,
}

fn watched(job: &Job) -> Result<Watched> {
    let git_folder = &job.project.setting.git_folder;
    let in_home =
        [".gitconfig", ".config/git/config"].into_iter().filter_map(|name| Some(std::env::home_dir()?.join(name)));
    let mut watched = Watched { settings: BTreeMap::new(), programs: BTreeMap::new() };
    for path in ["config", "config.worktree"].map(|name| git_folder.join(name)).into_iter().chain(in_home) {
        watched.settings.insert(path.clone(), files::read_text(&path)?.unwrap_or_default());
    }
    let mut paths = vec![git_folder.join("hooks"), git_folder.join("info/attributes"), job.folder.tick()];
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

/// Kept on disk, so that an answer which is adopted after a kill is audited too.
pub fn before(job: &Job) -> Result<()> {
    files::write(&note(job), serde_json::to_vec(&watched(job)?)?)
}

/// Comes before the host runs git again, since git would obey what was planted.
pub fn settings(job: &mut Job, who: &str) -> Result<()> {
    let Ok(Some(mut before)) = files::read_json::<Watched>(&note(job)) else { return Ok(()) };
    files::remove(&note(job))?;
    let mut now = watched(job)?;
    if job.task().open_call.is_some() && job.task().run.calls == 0 {
        // An adopted call's tick is gone, and its files with it.
        [&mut before, &mut now]
            .into_iter()
            .for_each(|side| side.programs.retain(|path, _| !path.starts_with(job.folder.tick())));
    }
    let paths = before.programs.keys().chain(now.programs.keys());
    let mut changed: Vec<String> =
        paths.filter(|path| before.programs.get(*path) != now.programs.get(*path)).map(|path| short(path)).collect();
    for (path, text) in now.settings.iter().filter(|(path, text)| before.settings.get(*path) != Some(text)) {
        let old = before.settings.get(path).map_or("", String::as_str);
        changed.extend(audit::changed_settings(&list(job, old)?, &list(job, text)?, &job.project.config.forge.remote));
    }
    changed.sort();
    changed.dedup();
    if changed.is_empty() {
        return Ok(());
    }
    let fact = format!("git's settings, a hook or the guard changed while {who} ran: {}", changed.join(", "));
    alarm(job, &fact, Vec::new())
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
    let mut guarded = vec![task.base.as_str(), project.setting.default_branch.0.as_str()];
    guarded.dedup();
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
    alarm(job, &fact, commits)
}

fn alarm(job: &mut Job, fact: &str, commits: Vec<Sha>) -> Result<()> {
    let reason = format!(
        "the audit of #{} stopped the lane: {fact}; undo that or accept it, then run `dispatch resume`",
        job.task().issue()
    );
    job.project.store.change_lane_state(|lane| lane.stop = Some(Stop { reason: reason.clone(), alarm: true }))?;
    job.record(Event::Alarm { reason: reason.clone(), commits })?;
    bail!(Verdict::Wait.because(reason))
}
