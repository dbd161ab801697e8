//! The description of a pull request, in both lanes.

mod land;
mod warnings;

use super::claims::Claims;
use super::{land_text, pull_text};
use crate::model::*;
use crate::rules::tests::fixtures::{self, table};

fn commit(digit: char) -> Commit {
    let sha: Sha = digit.to_string().repeat(40).parse().unwrap();
    Commit { tree: sha.clone(), sha }
}

fn run(name: &str, place: Place, commit: &Commit, exit: Exit) -> CheckRun {
    let check = Check { name: name.into(), command: format!("make {name}"), place, commit: commit.clone() };
    CheckRun::new(check, Some(exit), 1, Some("log".into()))
}

fn tests() -> TestEvidence {
    TestEvidence {
        grade: Grade::Named,
        fixed: vec!["tests/test_shop.py::test_refund".into(), "tests/test_shop.py::test_only_refunds".into()],
        passed: 414,
        passed_on_base: 412,
        runners: vec![TestRunner::Pytest],
        output: "E   assert 30 == 10".into(),
        ..TestEvidence::default()
    }
}

/// Verified and reviewed at `head`.
fn task(lane: LaneKind, head: char, tests: TestEvidence) -> Task {
    let claim = Claim { lane, approver: Some("owner".into()), ..fixtures::claim(12) };
    let mut task = Task::new(&claim, fixtures::time(0));
    let head = commit(head);
    task.delivery.pull = Some(PullLink { number: PullNumber(13), url: Some("https://forge.test/o/r/pull/13".into()) });
    let checks = [("test", Place::Worktree), ("lint", Place::Worktree), ("build", Place::Forge)];
    task.round.checks.extend(checks.map(|(name, place)| run(name, place, &head, Exit::SUCCESS)));
    task.round.reviewed = true;
    task.evidence.review = Some((fixtures::call(Role::Review, &head.sha), fixtures::review(Vec::new())));
    task.evidence.scope = Some(Scope { commit: head.sha.clone(), files: vec![], faults: vec![], flags: vec![] });
    task.evidence.tests = Some((head.sha.clone(), tests));
    task.history.head = head;
    task
}

fn review(task: &mut Task) -> &mut Review {
    &mut task.evidence.review.as_mut().unwrap().1
}

fn flag(task: &mut Task, kind: FlagKind, path: &str) {
    task.evidence.scope.as_mut().unwrap().flags.push(Flag::new(kind, path));
}

fn risk(path: &str) -> Finding {
    Finding { severity: Severity::Risk, ..fixtures::blocker(path, FindingKind::Bug, "A total can be negative.") }
}

fn edit(path: &str, line: Option<u32>, before: Option<&str>, after: Option<&str>) -> ChangedTest {
    ChangedTest { path: path.into(), line, before: before.map(String::from), after: after.map(String::from) }
}

fn ready(task: &Task) -> String {
    pull_text::ready(task, &fixtures::config(""), &|_| Some("FAILED in the log".into()))
}

fn landed(task: &Task, current: &str) -> String {
    land_text::body(task, &fixtures::config(""), &|_| None, current)
}

fn section<'a>(text: &'a str, heading: &str) -> Vec<&'a str> {
    text.lines().skip_while(|line| !line.contains(heading)).skip(1).take_while(|line| !line.is_empty()).collect()
}

#[test]
fn a_full_description() {
    let hunk = |line, result| RevertedHunk { path: "tax.py".into(), line, result, with: Vec::new() };
    let mut hunks = Vec::from([1, 5, 9].map(|line| hunk(line, HunkResult::Noticed)));
    hunks.push(hunk(14, HunkResult::Unnoticed));
    let changed_tests = vec![edit("tests/test_shop.py", Some(31), Some("TypeError"), Some("ValueError"))];
    let mut task = task(LaneKind::Issue, 'b', TestEvidence { hunks, changed_tests, ..tests() });
    task.evidence.summaries = vec![(Role::Implement, "Wrong.".into()), (Role::Fix, "Refunds reduce the total.".into())];
    review(&mut task).manual_checks.push("Print a receipt that has a refund.".into());
    let mut note = fixtures::blocker("tax.py", FindingKind::Bug, "Zero is wrong.");
    note.severity = Severity::Note;
    note.reproduction = Some(Reproduction::NotReproduced { why: "passes".into() });
    review(&mut task).findings.push(note);
    let requests = vec![Remark {
        id: CommentId("1".into()),
        author: "owner".into(),
        text: "Add a changelog.".into(),
        on_pull: false,
    }];
    task.delivery.reviewed = Some(Reviewed {
        commit: commit('a'),
        base: fixtures::sha(0),
        untouched: commit('a').tree,
        requests,
        answered: None,
    });
    task.evidence.steps.push(Step::Implement);

    let text = ready(&task);

    let (shown, markers) = text.split_once("\n\n<!--").unwrap();
    assert_eq!(shown.replace(&"a".repeat(40), "A").replace(&"b".repeat(40), "B"), include_str!("full.md").trim());
    assert!(markers.lines().all(|line| line.ends_with(" -->")), "{markers}");
    assert_eq!(Claims::read(&text), Some(Claims::of(&task, &fixtures::config(""))));
}

#[test]
fn a_criterion_with_no_confirmed_test_is_a_box_that_no_agent_is_sent_to_try() {
    let rows = [
        ((Some("a"), Some('b'), true), None),
        ((Some("a"), Some('a'), true), Some("`a` matches no single test that passed")),
        ((Some("a"), None, true), Some("`a` matches no single test that passed")),
        ((None, None, true), Some("the review names no test for it")),
        ((Some("a"), None, false), Some("the tests report only an exit code")),
    ];
    let rows = rows.map(|(row, why)| (row, why.map(|why| format!("- [ ] It adds up (Not confirmed: {why}.)"))));
    table(&rows, |&(named, passed_on, has_names)| {
        let runners = Vec::from_iter(has_names.then_some(TestRunner::Pytest));
        let mut task = task(LaneKind::Issue, 'b', TestEvidence { runners, ..tests() });
        let premise = serde_json::from_str(r#"{"verdict": "pass", "done_when": ["", "It adds up"]}"#).unwrap();
        task.evidence.premise = Some((fixtures::call(Role::Premise, task.head()), premise));
        let named = Vec::from_iter(named.map(|test| CriterionTest { criterion: 2, test: test.into() }));
        task.evidence.criteria = passed_on.map(|head| (commit(head).sha, named.clone()));
        review(&mut task).criteria = named;

        let text = ready(&task);
        assert_eq!((text.matches("It adds up").count(), land_text::manual_items(&text)), (1, vec![]), "{text}");
        section(&text, "### Test Plan").first().map(|item| item.to_string())
    });
}

#[test]
fn weak_evidence_is_labelled_and_leaves_untested_criteria_to_a_person() {
    let rows = [
        ((Grade::Named, true), (None, false)),
        ((Grade::ExitCode, true), (Some("No failing test was named"), false)),
        ((Grade::ExitCode, false), (Some("Only exit codes were compared"), false)),
        ((Grade::Waived, true), (Some("No test fails without this change. That is waived"), true)),
        ((Grade::None, true), (Some("No test fails without this change."), true)),
    ];
    table(&rows.map(|(row, (first, has_plan))| (row, (first.map(String::from), has_plan))), |&(grade, has_names)| {
        let waiver = (grade == Grade::Waived).then_some(Waiver::Label);
        let runners = Vec::from_iter(has_names.then_some(TestRunner::Pytest));
        let mut task = task(LaneKind::Issue, 'b', TestEvidence { grade, waiver, runners, ..tests() });
        task.claim.brief.labels.0.extend(waiver.map(|_| label::NO_NEW_TEST.into()));
        let premise = serde_json::from_str(r#"{"verdict": "pass", "done_when": ["It adds up"]}"#).unwrap();
        task.evidence.premise = Some((fixtures::call(Role::Premise, task.head()), premise));
        let text = ready(&task);
        let first = section(&text, "Check these first").first().and_then(|item| item[2..].split(',').next());
        (first.map(String::from), land_text::manual_items(&text) == ["It adds up"])
    });
}

#[test]
fn a_task_from_an_old_journal_shows_its_recorded_failing_run() {
    let mut task = task(LaneKind::Issue, 'b', tests());
    let run = run("test", Place::TestCommit, &commit('a'), Exit::Code(1));
    task.evidence.tests = None;
    task.evidence.test = Some(TestProof::Red { run, spans: Vec::new() });
    flag(&mut task, FlagKind::TestDeleted, "a.py");

    let text = ready(&task);

    assert_eq!(section(&text, "Check these first"), ["- `a.py`: an existing test was deleted."]);
    assert_eq!(section(&text, "Verified")[0], "- `make test` failed at aaaaaaa (which adds the test) and passes now.");
    assert!(text.contains("FAILED in the log") && Claims::read(&text).unwrap().red.is_some(), "{text}");
}

#[test]
fn a_test_that_fails_on_the_base_was_never_among_those_that_passed() {
    let rows = [(0, "The other 4 tests of `main` pass as"), (1, "All 5 tests that passed on `main` still pass.")];
    for (failed_on_base, expected) in rows {
        let as_written = Some(AsWritten { failed: vec!["a".into()], failed_on_base, ..AsWritten::default() });
        let text = ready(&task(LaneKind::Issue, 'b', TestEvidence { as_written, passed_on_base: 5, ..tests() }));
        assert!(text.contains(expected), "{text}");
    }
}
