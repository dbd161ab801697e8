//! The description of a pull request, in both lanes.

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
    assert_eq!(shown.replace(&"a".repeat(40), "A").replace(&"b".repeat(40), "B"), include_str!("pull_tests.md").trim());
    assert!(markers.lines().all(|line| line.ends_with(" -->")), "{markers}");
    assert_eq!(Claims::read(&text), Some(Claims::of(&task, &fixtures::config(""))));
}

#[test]
fn the_worst_comes_first_and_nothing_is_said_twice() {
    let changed_tests = vec![
        edit("gone.py", None, None, None),
        edit("a.py", Some(3), Some("def test_old():"), None),
        edit("a.py", Some(9), Some("assert paid"), None),
        edit("conftest.py", Some(1), Some("x"), Some("y")),
    ];
    let evidence = TestEvidence {
        grade: Grade::LoadError,
        output: "ImportError: refund".into(),
        lost: vec!["gone.py::test_a".into(), "a.py::test_old".into()],
        dropped_counter_examples: vec!["test_zero.py".into()],
        hunks: vec![RevertedHunk { path: "tax.py".into(), line: 2, result: HunkResult::Unnoticed, with: Vec::new() }],
        changed_tests,
        ..tests()
    };
    let mut task = task(LaneKind::Issue, 'b', evidence);
    flag(&mut task, FlagKind::TestSkipped, "a.py");
    flag(&mut task, FlagKind::ChecksChanged, "conftest.py");
    flag(&mut task, FlagKind::ChecksChanged, "Makefile");
    for path in ["test_zero.py", "test_one.py"] {
        let file = TestFile { path: path.into(), content: String::new() };
        task.evidence.counter_examples.push(CounterExample {
            file,
            tests: vec![],
            is_committed: true,
            may_be_dropped: true,
        });
    }

    let text = ready(&task);

    let expected = [
        "- 2 tests that passed on `main` are now missing, skipped or expected to fail: `gone.py::test_a`, `a.py::test_old`.",
        "- After a person's answer, the agent dropped or rewrote a failing test that the reviewing agent wrote: `test_zero.py`.",
        "- An existing test was changed: `a.py:9` no longer has `assert paid`.",
        "- A file that decides what the checks run was changed: `conftest.py:1` had `x` and now has `y`.",
        "- `Makefile`: this file configures a check or is named in one, and was changed.",
    ];
    assert_eq!(section(&text, "Check these first"), expected);
    let folded = [
        "- No test fails when the change at `tax.py:2` is reverted.",
        "- The evidence is weak: without this change the tests only fail to load, which any new name causes: \
         `ImportError: refund`.",
    ];
    let fold = format!("<details><summary>2 more to check</summary>\n\n{}\n\n</details>", folded.join("\n"));
    assert!(text.contains(&fold), "{text}");
    let expected = [
        "- 2 tests cannot load without this change and pass with it: `test_refund`, `test_only_refunds`.",
        "- The reviewing agent wrote a test that failed on an earlier commit. It passes now: `test_one.py`.",
        "- 414 tests pass. `lint` and CI pass.",
        "- A second agent reviewed it and found no blocker.",
    ];
    assert_eq!(section(&text, "Verified"), expected);
    assert_eq!(text.matches("ImportError").count(), 1);
}

#[test]
fn the_land_lane_folds_again_and_keeps_what_lasts_and_what_a_person_wrote() {
    let flagged = |lane, head, number| {
        let mut task = task(lane, head, tests());
        review(&mut task).findings.extend((0..number).map(|file| risk(&format!("{head}{file}.py"))));
        task
    };
    let mut first = flagged(LaneKind::Issue, 'a', 6);
    first.history.was_rebuilt = true;
    let edited = ready(&first).replacen("</details>", "Inside.\n\n</details>\nBelow.", 1).replace('\n', "\r\n");

    table(&[(('a', 6), (5, 2)), (('b', 0), (1, 0)), (('b', 4), (5, 0)), (('b', 7), (5, 3))], |&(head, number)| {
        let second = flagged(LaneKind::Land, head, number);
        let text = landed(&second, &edited);
        assert_eq!(landed(&second, &text), text);
        for once in ["force-pushed", "Inside.", "Below."] {
            assert_eq!(text.matches(once).count(), 1, "{once} in:\n{text}");
        }
        let warnings = text.split("### Verified").next().unwrap();
        let (shown, folded) = warnings.split_once("<details>").unwrap_or((warnings, ""));
        (shown.matches("\n- ").count(), folded.matches("\n- ").count())
    });
}

#[test]
fn risks_are_ranked_and_flags_of_one_kind_share_an_item() {
    let mut task = task(LaneKind::Issue, 'b', tests());
    assert!(!ready(&task).contains("Check these first"));
    let dependency = Flag { names: vec!["left-pad".into()], ..Flag::new(FlagKind::NewDependency, "package.json") };
    task.evidence.scope.as_mut().unwrap().flags.push(dependency);
    flag(&mut task, FlagKind::Migration, "migrations/2.sql");
    flag(&mut task, FlagKind::Suppression, "a.py");
    flag(&mut task, FlagKind::Suppression, "b.py");
    review(&mut task).findings.push(risk("shop.py"));

    let text = ready(&task);

    let expected = [
        "- The reviewing agent points out: A total can be negative. (`shop.py:1`)",
        "- `a.py`, `b.py`: a new comment or attribute silences a check.",
        "- `migrations/2.sql`: a migration may be hard to undo once it has run.",
        "- `package.json`: this adds a dependency: `left-pad`.",
    ];
    assert_eq!(section(&text, "Check these first"), expected);
    assert_eq!(text.matches("negative").count(), 1);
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
fn only_the_builders_own_work_is_a_response() {
    let merged = |conflicts: &[&str]| Origin::Merged {
        other: fixtures::sha(8),
        merge_base: fixtures::sha(8),
        conflicts: conflicts.iter().map(|path| path.to_string()).collect(),
        unmarked: Vec::new(),
        from: Incoming::Base,
        changes_diff: false,
        below_drafts: None,
    };
    let resolved = || vec![merged(&["a.py"]), Origin::Builder, Origin::Resolved { merge: Some(fixtures::sha(9)) }];
    let rows = [
        (vec![merged(&[])], false),
        (vec![Origin::Stage, Origin::Squashed], false),
        (resolved(), false),
        ([resolved(), vec![Origin::Builder]].concat(), true),
        (vec![Origin::Builder, merged(&[])], true),
    ];
    table(&rows, |origins| {
        let mut task = task(LaneKind::Issue, 'a', tests());
        let requests =
            vec![Remark { id: CommentId("1".into()), author: "a".into(), text: "B.".into(), on_pull: false }];
        let untouched = commit('a').tree;
        task.delivery.reviewed =
            Some(Reviewed { commit: commit('a'), base: fixtures::sha(0), untouched, requests, answered: None });
        for (digit, origin) in ('1'..).zip(origins) {
            let event = Event::Committed { commit: commit(digit), origin: origin.clone() };
            task.apply(&Entry { at: fixtures::time(1), event });
        }
        ready(&task).contains("The agent's response is in")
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
fn the_land_lane_replaces_only_what_dispatch_wrote_about_an_earlier_commit() {
    let changed_tests = vec![edit("a.py", None, None, None)];
    let dropped_counter_examples = vec!["test_zero.py".into()];
    let output = "### Test Plan\n- [ ] from a test's output".into();
    let mut first =
        task(LaneKind::Issue, 'a', TestEvidence { changed_tests, dropped_counter_examples, output, ..tests() });
    first.evidence.summaries.push((Role::Implement, "Old summary.".into()));
    review(&mut first).manual_checks.extend(["Print it.".into(), "Mail it.".into()]);
    let theirs = ["Note on top.", "I checked `a.py`.", "- [ ] Fax it.", "## Rollout\n\n[Monday][1]\n\n[1]: http://a"];
    let edited = format!("{}\n\n{}\n{}", theirs[0], ready(&first), theirs[3])
        .replace("replaced: `a.py`.", &format!("replaced: `a.py`.\n{}", theirs[1]))
        .replace("- [ ] Print it.", &format!("- [x] Print it.\n{}", theirs[2]));

    for (head, line_end) in [('a', "\n"), ('b', "\n"), ('b', "\r\n")] {
        let mut second = task(LaneKind::Land, head, tests());
        if head == 'b' {
            second.evidence.summaries.push((Role::Fix, "New summary.".into()));
        }
        review(&mut second).manual_checks.extend(["Print it.".into(), "Scan it.".into()]);

        let text = landed(&second, &edited.replace('\n', line_end));

        assert_eq!(landed(&second, &text), text);
        let text = text.replace('\r', "");
        let heading = format!("Verified by dispatch at {}", second.head().short());
        let ours = ["Closes #12.", "Agent's summary", "Verified", &heading, "<details>", "test_zero.py", "recheck"];
        for once in theirs.into_iter().chain(ours).chain(["\n\n### Test Plan", "dispatch:evidence", "Print it."]) {
            assert_eq!(text.matches(once).count(), 1, "{once} in:\n{text}");
        }
        assert_eq!([text.contains("Old summary"), text.contains("deleted or replaced")], [head == 'a'; 2], "{text}");
        assert_eq!(land_text::manual_items(&text), ["Fax it.", "Mail it.", "Scan it."]);
        assert_eq!(Claims::read(&text).unwrap().head, *second.head());
    }
}

#[test]
fn the_land_lane_adds_no_second_test_plan_or_evidence_list_to_a_released_description() {
    let pull: serde_json::Value =
        serde_json::from_str(include_str!("../../../tests/format1/forge/pulls/2.json")).unwrap();
    let old = pull["body"].as_str().unwrap();
    let claimed = Claims::read(old).unwrap();
    for (head, is_same) in [('a', true), ('b', false)] {
        let mut task = task(LaneKind::Land, head, tests());
        review(&mut task).manual_checks.extend(["Call it from a terminal.".into(), "Scan it.".into()]);

        let text = landed(&task, &old.replace(claimed.head.as_str(), commit('a').sha.as_str()));

        assert_eq!(landed(&task, &text), text);
        assert_eq!((text.contains("## Evidence"), text.contains("Verified by")), (is_same, !is_same), "{text}");
        assert_eq!(text.matches("Test Plan").count(), 1, "{text}");
        assert_eq!(land_text::manual_items(&text), ["Call it from a terminal.", "Scan it."]);
        assert_eq!(Claims::read(&text).unwrap().red, claimed.red);
    }
}

#[test]
fn another_tools_description_gets_the_evidence_on_top_and_keeps_one_test_plan() {
    for theirs in ["Adds notes.", "## Test plan\nBy hand.\n\n## More", "## Test plan\n* [ ] Scan it.\n\n## More"] {
        let mut task = task(LaneKind::Land, 'a', tests());
        task.lane = LaneData::Land(Box::new(Landing { text: Some(theirs.into()), ..Landing::default() }));
        review(&mut task).manual_checks.push("Scan it.".into());

        let text = landed(&task, theirs);

        assert_eq!(landed(&task, &text), text);
        assert_eq!(text.to_lowercase().matches("test plan").count(), 1, "{text}");
        assert_eq!((land_text::manual_items(&text), text.matches("Scan it").count()), (vec!["Scan it.".into()], 1));
        assert!(theirs.lines().all(|line| conventions::without_land_section(&text).contains(line)), "{text}");
    }
}

#[test]
fn what_became_of_tests_that_do_not_pass_as_written_is_one_warning() {
    const GONE: &str = "now missing, skipped or expected to fail";
    const EDIT: &str = "This change edits the tests: `a.py:1` had `x` and now has `y`.";
    const ERROR: &str = "do not pass as they are written on `main`: `no b`.";
    let fails = "`a` fails as it is written on `main`.";
    // What fails as it is written, whether others did not load, what is lost, and the warnings.
    let rows = [
        ("a", false, "a", format!("- {fails} It is {GONE}. {EDIT}")),
        ("a b", false, "b", format!("- `a`, `b` fail as they are written on `main`. Of those, `b` is {GONE}. {EDIT}")),
        (
            "a",
            false,
            "a b",
            format!("- {fails} It is {GONE}. 1 other test that passed on `main` is {GONE}: `b`. {EDIT}"),
        ),
        ("a", true, "", format!("- {fails} Others {ERROR} {EDIT}")),
        ("", true, "", format!("- The tests {ERROR} {EDIT}")),
    ];
    for (failed, has_error, lost, expected) in rows {
        let [failed, lost] = [failed, lost].map(|ids| Vec::from_iter(ids.split_whitespace().map(String::from)));
        let error = has_error.then(|| "no b".into());
        let paths = vec!["a.py".into()];
        let as_written = Some(AsWritten { failed, error, paths, not_run: has_error.into(), ..AsWritten::default() });
        let edit =
            ChangedTest { path: "a.py".into(), line: Some(1), before: Some("x".into()), after: Some("y".into()) };
        let evidence = TestEvidence { as_written, lost, changed_tests: vec![edit], ..tests() };
        let text = ready(&task(LaneKind::Issue, 'b', evidence));
        assert_eq!(section(&text, "Check these first").join("\n"), expected);
    }
}

#[test]
fn a_base_that_may_have_more_tests_than_it_ran_is_pointed_out() {
    let text = ready(&task(LaneKind::Issue, 'b', TestEvidence { base_is_partial: true, ..tests() }));
    assert!(section(&text, "Check these first")[0].contains("some may not have run there"), "{text}");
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
