//! Comments that tell people something, and change nothing in the task.

use crate::model::{Comment, LaneData, LinkedPull, State, Target, Task};
use crate::rules::land;
use crate::rules::people::requests::{NewComment, Pages};
use crate::rules::people::settle;
use crate::rules::people::snapshot::Snapshot;

const HINT: &str = "**dispatch** is a program, and a mention does not start it. To ask for a change, start a comment \
                    with `/dispatch`. To take the pull request over, comment `/dispatch release`.";

/// Those that the forge does not show yet, each with its marker. `task` has acted on the snapshot already.
pub fn missing(task: &Task, snapshot: &Snapshot) -> Vec<(Target, String)> {
    let (pages, issue) = match snapshot {
        Snapshot::Issue(None) => return Vec::new(),
        Snapshot::Issue(Some(snapshot)) => (snapshot.pages(), Some(&snapshot.issue)),
        Snapshot::Pull(snapshot) => (snapshot.pages(), None),
    };
    let mut notices = Vec::new();
    if gives_hints(task, pages) {
        let said = pages.unhandled(task);
        let was_answer = |said: &&NewComment| pages.pull.is_some_and(|record| land::has_receipt(record, said.comment));
        let mentions = said.iter().filter(|said| pages.is_idle_mention(task, said) && !was_answer(said));
        notices.extend(mentions.map(|said| (said.on_pull, "hint".to_owned(), HINT.to_owned())));
    }
    if task.state() != State::Done && !task.progress.released {
        let rivals = issue.into_iter().flat_map(|record| settle::rivals(record, task.delivery.pull.as_ref()));
        let merged = rivals.filter(|other| other.merged.is_some_and(|at| at >= task.claim.approved));
        notices.extend(merged.map(|other| (true, format!("rival-{}", other.pull.link.number), rival(task, other))));
    }
    notices.sort();
    notices.dedup();
    notices.into_iter().filter_map(|(on_pull, key, text)| unposted(task, pages, on_pull, &key, &text)).collect()
}

/// Both lanes have a task for dispatch's own pull request, and only one may reply. That is the issue lane, which reads
/// both pages, except while the land lane has a question: the mention may then be its answer.
fn gives_hints(task: &Task, pages: Pages) -> bool {
    let is_blocked = pages.pull.is_some_and(|record| land::is_blocked(&record.pull.labels));
    !task.state().is_finished()
        && match &task.lane {
            LaneData::Issue(_) => !is_blocked,
            LaneData::Land(landing) => is_blocked || landing.text.is_some(),
        }
}

fn rival(task: &Task, other: &LinkedPull) -> String {
    let other = other.pull.link.number;
    let issue = task.id();
    format!("**dispatch**: #{other} was merged, and is also for #{issue}. This pull request may no longer be needed.")
}

fn unposted(task: &Task, pages: Pages, on_pull: bool, key: &str, text: &str) -> Option<(Target, String)> {
    let (target, comments) = if on_pull {
        pages.pull.map(|record| (Target::Pull(record.pull.link.number), &record.comments[..]))?
    } else {
        (Target::Issue(task.issue()?), pages.issue)
    };
    comments.iter().all(|comment| comment.marker() != Some(key)).then(|| (target, Comment::marked(text, key)))
}
