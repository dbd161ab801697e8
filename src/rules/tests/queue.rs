use super::fixtures::{act, config, issue, names, record, table};
use crate::model::{Issue, IssueNumber, conventions};
use crate::rules::plan::queue::{self, Skip};

#[test]
fn the_queue_goes_by_priority_in_any_case_and_then_by_age() {
    let labelled = |number, labels: &[&str]| Issue { labels: names(labels), ..issue(number, &[]) };
    let issues = vec![
        labelled(1, &[]),
        labelled(5, &["p1"]),
        labelled(2, &["P3"]),
        labelled(6, &["P3", " P0 "]),
        labelled(4, &["P1"]),
    ];
    let mut entries = queue::entries(&crate::model::Overview { issues, ..Default::default() }, &[], &config("").queue);
    entries.sort_by_key(|entry| entry.rank(&config("").queue));
    assert_eq!(entries.iter().map(|entry| entry.id.0).collect::<Vec<_>>(), [6, 4, 5, 2, 1]);
}

#[test]
fn held_closed_and_blocked_issues_are_skipped() {
    let written = |body: &str| Issue { body: body.into(), ..issue(1, &[]) };
    let rows = [
        (Issue { labels: names(&["Ready-For-Agent"]), ..issue(1, &[]) }, None),
        (Issue { labels: names(&[]), assignees: names(&["Bot"]), ..issue(1, &[]) }, None),
        (Issue { labels: names(&["ready"]), ..issue(1, &[]) }, Some(Skip::NotApproved)),
        (Issue { open: false, ..issue(1, &[]) }, Some(Skip::Closed)),
        (issue(1, &["Needs-Info"]), Some(Skip::Labelled("needs-info"))),
        (issue(1, &["ready-for-human"]), Some(Skip::Labelled("ready-for-human"))),
        (Issue { blockers: vec!["#7".into()], ..issue(1, &[]) }, Some(Skip::BlockedBy("#7".into()))),
        (written("Blocked by #2"), None),
        (written("Blocked by #2 and #3"), Some(Skip::BlockedBy("#3".into()))),
    ];
    let settings = config("[queue]\nassignee = \"bot\"").queue;
    table(&rows, |issue| queue::skip(issue, &settings, |number| number.0 == 3));
}

#[test]
fn approval_needs_a_trusted_hand_and_no_outsiders_edit_since() {
    let rows = [
        ((true, None), true),
        ((false, None), false),
        ((true, Some(act(false, 9))), true),
        ((true, Some(act(true, 11))), true),
        ((true, Some(act(false, 10))), false),
        ((true, Some(act(false, 11))), false),
    ];
    table(&rows, |(trusted, edit)| {
        let mut record = record(issue(1, &[]));
        record.labelled = [act(true, 5), act(*trusted, 10)].map(|act| ("ready-for-agent".into(), act)).into();
        record.edits.extend(edit.clone());
        queue::queued_at(&record, &config("").queue).is_ok()
    });
}

#[test]
fn a_branch_name_is_valid_whatever_the_title() {
    let rows = [
        ("Totals ignore refunds", "agent/7-totals-ignore-refunds"),
        ("--force ../x.lock @{1} $(y)", "agent/7-force-x-lock-1-y"),
        ("🦀", "agent/7-task"),
        ("", "agent/7-task"),
        (&"a".repeat(300), "agent/7-task"),
        (&"abcdefghi ".repeat(30), "agent/7-abcdefghi-abcdefghi-abcdefghi-abcdefghi"),
    ];
    table(&rows.map(|(title, name)| (title, name.to_owned())), |title| conventions::branch_name(IssueNumber(7), title));
}
