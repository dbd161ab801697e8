//! The only place where unit tests build the model's records, so that a new field costs one edit.

use std::fmt::Debug;

use proptest::test_runner::{self, RngSeed};

use crate::config::{self, Config};
use crate::model::*;

pub fn time(minutes: i64) -> Time {
    Time::UNIX_EPOCH + chrono::TimeDelta::minutes(minutes)
}

pub fn sha(number: u64) -> Sha {
    format!("{number:040x}").parse().unwrap()
}

pub fn commit(number: u64, tree: u64) -> Commit {
    Commit { sha: sha(number), tree: sha(tree) }
}

/// `more` continues the `[checks]` table.
pub fn config(more: &str) -> Config {
    config::parse(&format!("[checks]\ntest = \"bash test.sh\"\n{more}"), "config.toml").unwrap()
}

pub fn names(names: &[&str]) -> Names {
    Names(names.iter().map(|name| name.to_string()).collect())
}

pub fn act(trusted: bool, minutes: i64) -> Action {
    Action { by: if trusted { "owner" } else { "outsider" }.into(), trusted, at: time(minutes) }
}

/// Open and marked for the queue. A higher number is younger.
pub fn issue(number: u64, labels: &[&str]) -> Issue {
    Issue {
        number: IssueNumber(number),
        title: "Title".into(),
        body: String::new(),
        url: None,
        open: true,
        created: time(number as i64),
        labels: names(&[&["ready-for-agent"], labels].concat()),
        assignees: Names::default(),
        blockers: Vec::new(),
    }
}

/// The owner added each label at minute 10.
pub fn record(issue: Issue) -> IssueRecord {
    let labelled = issue.labels.0.iter().map(|label| (label.clone(), act(true, 10))).collect();
    IssueRecord {
        pulls: Vec::new(),
        issue,
        author: act(true, 0),
        labelled,
        assigned: Vec::new(),
        edits: Vec::new(),
        comments: Vec::new(),
    }
}

pub fn link(number: u64) -> PullLink {
    PullLink { number: PullNumber(number), url: None }
}

pub fn claim(number: u64) -> Claim {
    Claim {
        repository: None,
        lane: LaneKind::Issue,
        brief: crate::rules::people::trusted_text::brief(&record(issue(number, &[]))),
        approved: time(10),
        approver: None,
        base: "main".into(),
        commit: commit(0, 0),
        branch: format!("agent/{number}-title"),
    }
}

pub fn blocker(path: &str, kind: FindingKind, summary: &str) -> Finding {
    Finding {
        path: path.into(),
        line: Some(1),
        kind,
        severity: Severity::Blocker,
        summary: summary.into(),
        repeats: None,
        test: None,
        reproduction: None,
    }
}

pub fn review(findings: Vec<Finding>) -> Review {
    Review {
        verdict: ReviewVerdict::Pass,
        findings,
        manual_checks: Vec::new(),
        tried: Vec::new(),
        criteria: Vec::new(),
        hidden_test: None,
    }
}

pub fn call(role: Role, input: &Sha) -> Call {
    Call { role, agent: None, attempt: 1, input: input.clone(), configuration: Digest::default(), log: String::new() }
}

pub fn answered(role: Role, answer: Answer) -> Event {
    let result = CallResult::Answered(answer);
    Event::CallEnded(CallEnd { role, result, millis: 0, cost_usd: None, session: None, refused: Vec::new() })
}

pub fn task(number: u64, state: State) -> Task {
    let mut task = Task::new(&claim(number), time(20));
    task.progress.state = state;
    task
}

/// An open draft for the issue of the same number.
pub fn pull(number: u64) -> Pull {
    Pull {
        link: link(number),
        state: PullState::Open,
        branch: claim(number).branch,
        head: sha(1),
        draft: true,
        labels: Names::default(),
        mergeable: Mergeable::Yes,
    }
}

pub fn comment(trusted: bool, body: &str) -> Comment {
    Comment { id: CommentId(body.into()), act: act(trusted, 15), body: body.into() }
}

/// One hunk at line 10.
pub fn change(path: &str, removed: &str, added: &str) -> Change {
    let lines = |text: &str| text.lines().map(String::from).collect();
    let hunk = Hunk { old_line: 10, new_line: 10, removed: lines(removed), added: lines(added) };
    Change { path: path.into(), hunks: vec![hunk], ..Change::default() }
}

/// Texts made of these pieces, the same ones on every run.
pub fn jumbles(pieces: &[&str]) -> Vec<String> {
    let mut random = fastrand::Rng::with_seed(1);
    (0..3000).map(|_| (0..random.usize(..16)).map(|_| *random.choice(pieces).unwrap()).collect()).collect()
}

/// Fails with every row that came out wrong, not only the first.
#[track_caller]
pub fn table<Input: Debug, Output: Debug + PartialEq>(rows: &[(Input, Output)], rule: impl Fn(&Input) -> Output) {
    let wrong = rows.iter().filter_map(|(input, wanted)| {
        let found = rule(input);
        (found != *wanted).then(|| format!("\n{input:?} gave {found:?}, not {wanted:?}"))
    });
    let wrong: String = wrong.collect();
    assert!(wrong.is_empty(), "{wrong}");
}

/// For a property test that tries the same inputs in every run.
pub fn seeded() -> test_runner::Config {
    test_runner::Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() }
}
