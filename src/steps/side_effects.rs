//! Finds out what setup and the checks do to the files of the untouched base.

use serde::{Deserialize, Serialize};

use super::check;
use crate::context::Job;
use crate::git::worktree::Worktree;
use crate::host::files;
use crate::model::{Check, Commit, Digest, Place, Result, Sha};

#[derive(Serialize, Deserialize)]
pub struct SideEffects {
    pub base: Sha,
    configuration: Digest,
    /// Untracked files and folders.
    pub created: Vec<String>,
    /// The base's tree afterwards, if tracked files changed.
    pub changed: Option<Sha>,
    /// Changed files that came out differently on a second run, as one with a timestamp does.
    pub volatile: Vec<String>,
}

/// What was seen for the task's current base, if anything was.
pub fn known(job: &Job) -> Result<Option<SideEffects>> {
    let Ok(Some(effects)) = files::read_json::<SideEffects>(&job.folder.side_effects()) else { return Ok(None) };
    let is_current =
        effects.base == job.task().history.base && effects.configuration == job.project.config_files.digest();
    // No ref holds that tree, so git may have pruned it.
    let is_whole = |tree: &Sha| job.project.git.resolve(&format!("{tree}^{{tree}}")).map(|found| found.is_some());
    Ok((is_current && effects.changed.as_ref().map_or(Ok(true), is_whole)?).then_some(effects))
}

/// The `baseline` step sees them for free. After a merge, or without that step, they take a run of their own.
pub fn of_base(job: &mut Job) -> Result<SideEffects> {
    if let Some(effects) = known(job)? {
        return Ok(effects);
    }
    let (clean, base) = job.check_out_base()?;
    let effects = run_commands(job, &clean, &base).and_then(|()| observe(job, &clean, &base));
    clean.remove().and(effects)
}

/// Setup and the checks have just run in `worktree`, which held `base`.
pub fn observe(job: &mut Job, worktree: &Worktree, base: &Commit) -> Result<SideEffects> {
    let (mut created, mut changed, mut volatile) = (Vec::new(), None, Vec::new());
    if !worktree.matches(&base.tree)? {
        created = worktree.untracked()?;
        worktree.ignore(&created, &base.tree)?;
        changed = Some(worktree.snapshot()?).filter(|tree| *tree != base.tree);
    }
    if let Some(first) = &changed {
        worktree.restore(base)?;
        run_commands(job, worktree, base)?;
        worktree.ignore(&worktree.untracked()?, &base.tree)?;
        volatile.extend(job.project.git.differences(first, &worktree.snapshot()?)?.into_iter().map(|file| file.path));
    }
    let effects = SideEffects {
        base: base.sha.clone(),
        configuration: job.project.config_files.digest(),
        created,
        changed,
        volatile,
    };
    files::write(&job.folder.side_effects(), serde_json::to_vec(&effects)?)?;
    Ok(effects)
}

/// Whether they pass does not matter here.
fn run_commands(job: &mut Job, worktree: &Worktree, base: &Commit) -> Result<()> {
    let config = &job.project.config;
    let mut commands = config.checks();
    if let Some(setup) = config.workspace.setup.as_ref().filter(|setup| !worktree.is_set_up(setup).unwrap_or(false)) {
        worktree.remove_untracked_links()?;
        commands.insert(0, (Check::SETUP, setup));
    }
    for (name, command) in commands {
        let check = Check { name: name.into(), command: command.into(), place: Place::Base, commit: base.clone() };
        check::on_base(job, worktree, &check)?;
    }
    Ok(())
}
