//! What a person can do about a task.

use crate::model::{LaneData, State, Task};
use crate::render::text;

/// What a person should do about the task, one line each.
pub fn next_steps(task: &Task) -> Vec<String> {
    actions(task, None).into_iter().map(|(verb, how)| format!("{:8}{how}", format!("{verb}:"))).collect()
}

/// Each verb with its link or command. With a `folder`, the commands work from anywhere.
pub fn actions(task: &Task, folder: Option<&str>) -> Vec<(&'static str, String)> {
    let number = task.id();
    let at = folder.map(|folder| format!(" -C {}", text::word(folder))).unwrap_or_default();
    let dispatch = format!("{}{at}", task.claim.lane.command());
    let command = |name: &str| format!("{dispatch} {name} {number}");
    match (task.state(), task.delivery.pull.as_ref().and_then(|link| link.url.clone())) {
        (State::Ready, _) if task.is_with_land_lane() => Vec::new(),
        (State::Ready, url) if task.awaited().is_some() => {
            vec![("review", url.unwrap_or(command("show"))), ("take", command("release"))]
        }
        (State::Ready, Some(url)) => vec![("review", url), ("check", command("recheck"))],
        (State::Ready, None) => {
            vec![
                ("read", command("show")),
                ("check", command("recheck")),
                ("merge", format!("git{at} merge {}", text::word(&task.claim.branch))),
            ]
        }
        (State::Blocked, url) if task.holds_merges() => vec![
            ("read", url.unwrap_or(command("show"))),
            ("retry", command("retry")),
            ("accept", format!("{dispatch} resume")),
        ],
        (State::Blocked, pull) => {
            let own_page = if matches!(task.lane, LaneData::Land(_)) { pull } else { None };
            let page = own_page.or(task.claim.brief.url.clone());
            let go_on = if task.proposed_parts().is_empty() {
                ("retry", command("retry"))
            } else {
                ("split", command("answer") + " \"/dispatch split\"")
            };
            vec![
                ("read", page.unwrap_or(command("show"))),
                ("answer", command("answer") + " \"...\""),
                go_on,
                ("cancel", command("cancel")),
            ]
        }
        _ => Vec::new(),
    }
}

/// What a merge is held for, or what holds the other merges.
pub fn hold(task: &Task) -> Option<String> {
    if task.holds_merges() {
        let fix = task.landing().follow_up.map(|issue| format!("#{issue} is fixed, ")).unwrap_or_default();
        return Some(format!("other merges are held until {fix}a retry passes or you accept the deploy"));
    }
    task.awaited().map(|what| format!("waits for {what}, and dispatch then merges it"))
}
