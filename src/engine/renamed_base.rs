//! Open tasks follow their base branch when it is renamed.

use crate::context::Project;
use crate::forge::Local;
use crate::host::files;
use crate::model::{Result, TaskId};
use crate::store::Journal;

pub fn follow(project: &Project) -> Result<()> {
    project.store.open_tasks()?.into_iter().try_for_each(|id| match follow_one(project, id) {
        // Settling the task reports it.
        Err(error) if error.may_be_one_tasks() => Ok(()),
        result => result,
    })
}

/// It counts as a rename when the old name is gone, and the lane's base has the commit that the task started from.
fn follow_one(project: &Project, id: TaskId) -> Result<()> {
    let setting = &project.setting;
    let folder = project.store.task(id);
    let Some(journal) = Journal::open(&folder)? else { return Ok(()) };
    let task = journal.task();
    if task.claim.base == setting.base || project.forge.fetch(&task.claim.base)?.is_some() {
        return Ok(());
    }
    let Some(head) = project.forge.fetch(&setting.base)? else { return Ok(()) };
    if !project.git.is_ancestor(&task.history.base, &head)? {
        return Ok(());
    }
    if setting.location.is_none()
        && let Some(link) = task.delivery.pull.as_ref()
    {
        Local::retarget(&setting.git_folder, link.number, &setting.base)?;
    }
    files::replace(&folder.renamed_base(), &setting.base)
}
