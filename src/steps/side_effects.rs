//! Finds out which files setup and the checks change on the unmodified base.

use serde::{Deserialize, Serialize};

use super::check;
use crate::checks::Checkout;
use crate::context::Job;
use crate::git::worktree::Worktree;
use crate::host::files;
use crate::model::{Check, Commit, Digest, Result, Sha};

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

/// The side effects already observed on the task's current base, if any.
pub fn known(job: &Job) -> Result<Option<SideEffects>> {
    let Ok(Some(effects)) = files::read_json::<SideEffects>(&job.folder.side_effects()) else { return Ok(None) };
    let is_current =
        effects.base == job.task().history.base && effects.configuration == job.project.config_files.digest();
    // No ref holds that tree, so git may have pruned it.
    let is_whole = |tree: &Sha| job.project.git.resolve(&format!("{tree}^{{tree}}")).map(|found| found.is_some());
    Ok((is_current && effects.changed.as_ref().map_or(Ok(true), is_whole)?).then_some(effects))
}

/// The `baseline` step observes them at no extra cost. After a merge, or without that step, this runs the checks again.
pub fn of_base(job: &mut Job) -> Result<SideEffects> {
    if let Some(effects) = known(job)? {
        return Ok(effects);
    }
    let mut clean = Checkout::clean(job, job.commit_at(&job.task().history.base)?)?;
    run_commands(job, &clean)?;
    observe_in(job, &mut clean)
}

/// Call this just after setup and the checks have run in `worktree`, which held `base`.
pub fn observe(job: &mut Job, worktree: &Worktree, base: &Commit) -> Result<SideEffects> {
    observe_in(job, &mut Checkout::existing(job, worktree.clone(), base.clone()))
}

fn observe_in(job: &mut Job, checkout: &mut Checkout) -> Result<SideEffects> {
    let (worktree, base) = (checkout.worktree.clone(), checkout.commit.clone());
    let (mut created, mut changed, mut volatile) = (Vec::new(), None, Vec::new());
    if !worktree.matches(&base.tree)? {
        created = worktree.untracked()?;
        worktree.ignore(&created, &base.tree)?;
        changed = Some(worktree.snapshot()?).filter(|tree| *tree != base.tree);
    }
    if let Some(first) = &changed {
        checkout.switch_to(&base.tree)?;
        run_commands(job, checkout)?;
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
fn run_commands(job: &mut Job, base: &Checkout) -> Result<()> {
    let (config, worktree) = (&job.project.config, &base.worktree);
    let mut commands = config.checks();
    if let Some(setup) = config.workspace.setup.as_ref().filter(|setup| !worktree.is_set_up(setup).unwrap_or(false)) {
        worktree.remove_untracked_links()?;
        commands.insert(0, (Check::SETUP, setup));
    }
    commands.into_iter().try_for_each(|(name, command)| check::on_base(job, base, name, command).map(drop))
}
