//! With `queue.promote`, approves each trusted person's issue whose last blocker has been closed.

use crate::context::{Dependencies, Project};
use crate::forge::reading_before_retry;
use crate::model::{Issue, IssueNumber, Result, Target};
use crate::rules::plan::blockers::written;
use crate::rules::plan::queue;

pub fn promote(project: &Project, closed: IssueNumber) -> Result<()> {
    let approval = std::slice::from_ref(&project.config.queue.label);
    reading_before_retry(|| {
        let issues = unblocked(project, closed, &mut Dependencies::default())?;
        issues.iter().try_for_each(|issue| project.tracker.add_labels(Target::Issue(issue.number), approval))
    })
}

pub fn unblocked(project: &Project, closed: IssueNumber, blockers: &mut Dependencies) -> Result<Vec<Issue>> {
    let settings = &project.config.queue;
    let mut issues = Vec::new();
    for number in if settings.promote { project.tracker.dependants(closed)? } else { Vec::new() } {
        let Some(record) = project.tracker.issue(number)?.filter(|record| queue::may_promote(record, settings)) else {
            continue;
        };
        if blockers.first_open(project, &written(&record.issue))?.is_none() {
            issues.push(record.issue);
        }
    }
    Ok(issues)
}
