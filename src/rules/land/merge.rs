//! Whether the land lane may merge a pull request now.

use super::approval;
use crate::config::Config;
use crate::model::{
    Awaited, IssueNumber, MergeObstacle, Mergeable, PullRecord, Reason, StepResult, Task, Thread, Topic, Verdict,
    conventions,
};
use crate::rules::land;
use crate::rules::people::snapshot::Snapshot;
use crate::rules::people::threads;

/// Read just before the merge.
pub struct MergeFacts {
    pub seen: Snapshot,
    /// Whether the checked commit contains the head of the base branch.
    pub contains_base: bool,
}

#[derive(Debug, PartialEq)]
pub enum MergeDecision {
    Merge,
    /// It is in the forge's merge queue.
    Queued,
    /// The base has to be merged in and checked first.
    UpdateBranch,
    /// A person has to act, however long that takes.
    Await(Awaited),
    Stop(StepResult),
}

pub fn decide(task: &Task, facts: &MergeFacts, config: &Config) -> MergeDecision {
    let wait = |why: &str| MergeDecision::Stop(Verdict::Wait.because(why));
    let (Some(snapshot), None) = (&facts.seen.for_merge(), facts.seen.transition(task, &config.queue)) else {
        return wait("something changed on the forge");
    };
    let pull = &snapshot.record.pull;

    if let Some(question) = open_threads(task, &snapshot.record) {
        return MergeDecision::Stop(question);
    }
    if let Some(awaited) = approval::awaited(task, snapshot, config) {
        return MergeDecision::Await(awaited);
    }
    match &snapshot.terms.obstacle {
        Some(MergeObstacle::Queued) => MergeDecision::Queued,
        _ if task.landing().enqueued => MergeDecision::Stop(
            Verdict::Block.because("The merge queue removed this pull request. Can you check why, then retry?"),
        ),
        _ if pull.draft => wait("the pull request is a draft"),
        _ if pull.head != *task.head() || pull.mergeable != Mergeable::Yes => {
            wait("the forge does not show the checked commit as mergeable")
        }
        Some(MergeObstacle::Behind) => MergeDecision::UpdateBranch,
        Some(MergeObstacle::Rule(why)) => wait(why),
        Some(MergeObstacle::Approval | MergeObstacle::OpenThreads) => wait("a rule of the branch is not met"),
        // Or what lands would be a tree that nobody has checked.
        None if !facts.contains_base => MergeDecision::UpdateBranch,
        None => MergeDecision::Merge,
    }
}

pub fn open_threads(task: &Task, record: &PullRecord) -> Option<StepResult> {
    let obstacles = threads::obstacles(task, record).join("; ");
    let is_untrusted =
        |thread: &&Thread| !thread.resolved && thread.comments.iter().all(|comment| !comment.act.trusted);
    let outsider = record.threads.iter().filter(is_untrusted).find_map(|thread| thread.comments.first());
    let ways = outsider.map_or("Once that is settled, dispatch continues by itself.".into(), |comment| {
        format!(
            "The agent does not read what {} writes, since that account has no write access. Resolve the thread, and \
             dispatch continues by itself. Or reply in it with what to do, or add the account to `forge.trusted`, and \
             then retry.",
            comment.act.by
        )
    });
    let text = format!("This pull request cannot be merged while {obstacles}. {ways}");
    let question = Reason { text, asker: None, key: Some(Topic::THREADS.into()) };
    (!obstacles.is_empty()).then(|| Verdict::Block.because(question))
}

/// Why another task's deploy holds this merge, if one does.
pub fn hold(task: &Task, others: &[Task]) -> Option<StepResult> {
    let deploying = others.iter().find(|other| other.is_deploying());
    let why = deploying.map(|other| format!("the deploy of PR {} comes first", other.id()));
    why.or_else(|| land::hold(others, &task.landing().closes)).map(|why| Verdict::Wait.because(why))
}

/// `paths` are the protected ones that the pull request came with. They may be a person's, so only a person merges them.
pub fn protected(paths: &[&str]) -> Option<StepResult> {
    let question =
        format!("This pull request changes protected paths ({}). Can you merge it by hand?", paths.join(", "));
    (!paths.is_empty()).then(|| Verdict::Block.because(question))
}

/// Rewords a title or a description so that merging closes none of these issues.
pub fn keeping_open(text: &str, issues: &[IssueNumber]) -> String {
    issues.iter().fold(text.into(), |text, issue| conventions::without_closing(&text, *issue))
}

/// Not the branch's own messages, where a closing keyword could sit.
pub fn commit_message(task: &Task) -> String {
    let references: String = task.issues().iter().map(|issue| format!("Refs #{issue}\n")).collect();
    format!("{references}Checked at {}.", task.head())
}
