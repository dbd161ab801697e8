//! Changes to an issue's text while its task runs.

use super::snapshot::Snapshot;
use super::trusted_text;
use crate::config::Queue;
use crate::model::{Brief, Comment, IssueRecord, Task};
use crate::rules::plan::queue::{self, Skip};

/// The task's brief as the issue and the pull request stand now.
pub fn current_brief(task: &Task, seen: &Snapshot, settings: &Queue) -> Brief {
    let mut brief = task.claim.brief.clone();
    let on_issue = seen.issue_comments().iter().filter(|comment| comment.is_from_a_trusted_person());
    let on_pull = seen.pull.iter().flat_map(trusted_text::said_on_pull);

    if task.is_landing() {
        if let Some(record) = seen.pull() {
            brief.title = record.title.clone();
        }
        let is_new = |comment: &&Comment| task.claim.brief.comments.iter().all(|known| known.id != comment.id);
        brief.comments.extend(on_pull.chain(on_issue).filter(is_new).map(trusted_text::remark));
    } else if let Some(issue) = &seen.issue {
        brief = Brief { earlier: brief.earlier, ..trusted_text::brief(issue) };
        if !is_approved_text(task, issue, settings) {
            brief.title = task.claim.brief.title.clone();
            brief.body = task.claim.brief.body.clone();
        }
        let mut comments: Vec<&Comment> = on_issue.chain(on_pull).collect();
        comments.sort_by_key(|comment| comment.act.at);
        brief.comments = comments.into_iter().map(trusted_text::remark).collect();
    }
    brief
}

/// It is not after an outsider's edit.
fn is_approved_text(task: &Task, issue: &IssueRecord, settings: &Queue) -> bool {
    match queue::queued_at(issue, settings) {
        Ok(_) => true,
        Err(Skip::EditedAfterApproval(_)) => false,
        Err(_) => !issue.edits.iter().any(|edit| !edit.trusted && edit.at >= task.claim.approved),
    }
}

/// In the issue lane: whether the issue now says something else than the reviewer read.
pub fn outdates_review(task: &Task, seen: &Snapshot, settings: &Queue) -> bool {
    let reviewed = task.evidence.reviewed_text.clone().unwrap_or_else(|| task.claim.brief.text_digest());
    reviewed != current_brief(task, seen, settings).text_digest()
}
