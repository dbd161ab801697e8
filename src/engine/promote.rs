use super::survey::Blockers;
use crate::context::Project;
use crate::forge::reading_before_retry;
use crate::model::{IssueNumber, Result, Target};
use crate::rules::queue;

/// With `queue.promote`, approves each trusted person's issue whose last blocker was `closed`.
pub fn promote(project: &Project, closed: IssueNumber) -> Result<()> {
    let (forge, settings) = (&project.forge, &project.config.queue);
    if !settings.promote {
        return Ok(());
    }
    reading_before_retry(|| {
        for number in forge.dependants(closed)? {
            let Some(record) = forge.issue(number)? else { continue };
            if queue::may_promote(&record, settings) && Blockers::default().of(project, &record.issue)?.is_none() {
                forge.add_labels(Target::Issue(number), std::slice::from_ref(&settings.label))?;
            }
        }
        Ok(())
    })
}
