//! The section "Check these first".

use super::*;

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
fn a_new_skip_is_flagged_only_in_a_file_whose_tests_no_run_names() {
    let as_written = Some(AsWritten { unnamed: vec!["cart.test.js".into()], ..AsWritten::default() });
    for (path, is_flagged) in [("cart.test.js", true), ("test_cart.py", false)] {
        let mut task = task(LaneKind::Issue, 'b', TestEvidence { as_written: as_written.clone(), ..tests() });
        flag(&mut task, FlagKind::TestSkipped, path);
        assert_eq!(ready(&task).contains("a test is now skipped"), is_flagged, "{path}");
    }
}
