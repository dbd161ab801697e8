//! Describes test evidence for a terminal and for prompts.

use super::old_tests::{Broken, OldTests};
use super::terminal::screen::{Line, Tone};
use super::text;
use crate::model::{ChangedTest, DISABLED, Grade, HunkResult, RevertedHunk, TestEvidence, Waiver, is_data_file};
use crate::rules::diff::side_effects::lists_dependencies;

pub const ONLY_DATA: &str = "Apart from tests and comments, this changes only data files. Check that the test does not \
                             fail merely because one was missing.";
pub const HUNKS_NEED_SANDBOX: &str = "Reverting each code change, to see whether a test notices, was not tried: there \
                                      is no sandbox, and `evidence.hunk_time` is not set.";
pub const PARTIAL_BASE: &str = "The tests fail on the base, and some may not have run there. One of those could have \
                                been skipped or deleted unseen.";
pub const REPLAYED: &str = "a second run of the base left them out too, as a build cache does";
const LONGEST_LIST: usize = 20;
const HUNK_RESULTS: [(HunkResult, Tone, &str); 5] = [
    (HunkResult::Unnoticed, Tone::Warning, "No test fails when these are reverted:"),
    (
        HunkResult::DoesNotBuild,
        Tone::Plain,
        "When these are reverted, the code does not build or the tests do not run to their end, which shows nothing:",
    ),
    (
        HunkResult::Incidental,
        Tone::Plain,
        "No test is expected to notice these (imports, types, redundant code, tooling, generated files, or what another check needs):",
    ),
    (HunkResult::Timeout, Tone::Plain, "The tests timed out when these were reverted:"),
    (
        HunkResult::NotTried,
        Tone::Plain,
        "Not tried within `evidence.hunk_time`, or the tests also failed with nothing reverted:",
    ),
];

/// The result in one phrase.
pub fn headline(evidence: &TestEvidence) -> String {
    let tests = text::count(evidence.fixed.len(), "test");
    match (evidence.grade, evidence.waiver) {
        (Grade::Named, _) => format!("{tests} failed without the change and passed with it"),
        (Grade::LoadError, _) => format!("{tests} could not load without the change, and passed with it"),
        (Grade::ExitCode, _) => format!("the {} failed without the change and passed with it", command(evidence)),
        (_, Some(waiver)) => format!("no test fails without the change; that is waived, because {waiver}"),
        _ => "no test fails without the change".into(),
    }
}

/// Then the test may fail without the change only because a file that it reads is missing.
pub fn changes_only_data(evidence: &TestEvidence) -> bool {
    let may_matter = |hunk: &RevertedHunk| !matches!(hunk.result, HunkResult::Unnoticed | HunkResult::Incidental);
    let is_data = |hunk: &RevertedHunk| is_data_file(&hunk.path) && !lists_dependencies(&hunk.path);
    evidence.has_failing_test() && evidence.hunks.iter().any(may_matter) && evidence.hunks.iter().all(is_data)
}

fn command(evidence: &TestEvidence) -> String {
    evidence.check.as_ref().map_or("test command".into(), |name| format!("check `{name}`"))
}

/// What the reviewer has to judge.
pub fn warnings(evidence: &TestEvidence) -> impl Iterator<Item = String> {
    const MOST: usize = 50;
    let lost = evidence.lost.iter().map(|id| format!("{id}: passed on the base, and is now {DISABLED}"));
    let dropped = evidence.dropped_counter_examples.iter();
    let dropped = dropped.map(|path| format!("{path}: an earlier review's failing test, which the builder dropped"));
    let changed = evidence.unexplained_edits().map(|edit| format!("an existing test was changed at {}", changed(edit)));
    let broken = evidence.failed_as_written().iter().map(|id| format!("{id}: fails as it is written on the base"));
    let error = evidence.as_written.iter().flat_map(|found| &found.error);
    let error = error.map(|error| format!("the tests do not pass as they are written on the base: {error}"));
    let skipped =
        evidence.skipped.iter().map(|id| format!("{id}: is newly skipped on this machine, or expected to fail"));
    let flaky = evidence.flaky.iter().filter(|test| test.is_new_or_edited);
    let flaky =
        flaky.map(|test| format!("{}: is new or edited, and both failed and passed on the same files", test.id));
    let abandoned = evidence.abandoned.iter().map(|id| format!("{id}: failed, and is now {DISABLED}"));
    let data = changes_only_data(evidence).then(|| ONLY_DATA.into());
    let untested = (evidence.waiver == Some(Waiver::Untestable)).then(|| {
        "there is no new test, because another agent judged that none is possible. Was one possible after all? If a \
         test could tell before from after, report a finding of kind `test`"
            .into()
    });
    let hidden =
        evidence.failed_hidden_test().map(|file| format!("{}: a test written from the issue alone fails", file.path));
    let tests = hidden.into_iter().chain(broken).chain(error).chain(flaky).chain(lost).chain(abandoned).chain(skipped);
    tests.take(MOST).chain(dropped).chain(changed.take(MOST)).chain(data).chain(untested)
}

pub fn lines(evidence: &TestEvidence) -> Vec<Line> {
    let mut lines = match &evidence.failure {
        Some(failure) => section(Tone::Bad, format!("With this change, {failure}."), quoted(&evidence.output)),
        None => [proof(evidence), passing(evidence)].concat(),
    };
    lines.extend(old_tests(evidence));
    if !evidence.abandoned.is_empty() {
        let title = format!("These fail without this change, and are {DISABLED} with it:");
        lines.extend(section(Tone::Bad, title, evidence.abandoned.clone()));
    }
    if changes_only_data(evidence) {
        lines.push(Tone::Warning.line(ONLY_DATA));
    }
    let flaky = evidence.flaky.iter().map(|test| test.id.clone()).collect();
    let lists = [
        (Tone::Warning, "These tests are newly skipped here, or expected to fail:", evidence.skipped.clone()),
        (Tone::Warning, "These are flaky; they both failed and passed on the same files:", flaky),
        (Tone::Plain, "Left out as `evidence.known_failures`:", evidence.known_failures.clone()),
        (Tone::Warning, "Their files have moved, so list these too if they still fail:", evidence.entries_to_add()),
    ];
    for (tone, title, items) in lists.into_iter().filter(|(.., items)| !items.is_empty()) {
        lines.extend(section(tone, title, items));
    }
    if evidence.hunks_need_sandbox {
        lines.push(Tone::Plain.line(HUNKS_NEED_SANDBOX));
    }
    let with = |result| evidence.hunks.iter().filter(move |hunk| hunk.result == result);
    let tried = evidence.hunks.len() - with(HunkResult::NotTried).count();
    if tried > 0 {
        let noticed = with(HunkResult::Noticed).count();
        let all = text::count(tried, "code change");
        lines.push(Tone::Plain.line(format!("Reverted one at a time, {noticed} of {all} made a test fail.")));
        for (result, tone, title) in HUNK_RESULTS.into_iter().filter(|(result, ..)| with(*result).next().is_some()) {
            lines.extend(section(tone, title, with(result).map(RevertedHunk::place).collect()));
        }
    }
    lines
}

/// What became of the tests of the base.
fn old_tests(evidence: &TestEvidence) -> Vec<Line> {
    let old = OldTests::of(evidence);
    let OldTests { broken, lost, edits } = &old;
    let mut lines = match broken {
        Some(broken) => broken_tests(broken, lost_tests(&old)),
        None => lost_tests(&old),
    };
    if evidence.explains_edits() && evidence.unexplained_edits().next().is_none() && broken.is_none() && lost.is_empty()
    {
        lines.push(Tone::Plain.line("The tests that passed on the base also pass as they are written there."));
    }
    if !edits.is_empty() {
        lines.extend(section(
            Tone::Warning,
            "Existing tests were changed:",
            edits.iter().copied().map(changed).collect(),
        ));
    }
    if evidence.base_is_partial && !evidence.runners.is_empty() {
        lines.push(Tone::Plain.line(PARTIAL_BASE));
    }
    if evidence.replayed > 0 {
        let tests = text::count(evidence.replayed, "test");
        lines.push(Tone::Plain.line(format!("{tests} of the base did not run; {REPLAYED}.")));
    }
    lines
}

fn lost_tests(old: &OldTests) -> Vec<Line> {
    if old.lost.is_empty() {
        return Vec::new();
    }
    let title = format!("{} passed on the base but not with this change ({DISABLED}):", old.lost_count());
    section(Tone::Bad, title, old.lost.iter().copied().cloned().collect())
}

/// A long list is cut short, so the lost tests come first.
fn broken_tests(Broken { found, lost, edits }: &Broken, other_lost: Vec<Line>) -> Vec<Line> {
    let mut details = Vec::new();
    let mut lines = if found.failed.is_empty() {
        let error = quoted(found.error.as_deref().unwrap_or_default());
        section(Tone::Warning, "As they are written on the base, the tests do not pass:", error)
    } else {
        let more = format!("{} more did not run that way", found.not_run);
        match &found.error {
            Some(error) => details.extend(section(Tone::Plain, format!("{more}:"), quoted(error))),
            None if found.not_run > 0 => details.push(Tone::Plain.line(format!("{more}."))),
            None => {}
        }
        let kept = found.failed.iter().filter(|id| lost.binary_search(id).is_err()).cloned();
        let failed = lost.iter().map(|id| format!("{id} (now {DISABLED})")).chain(kept).collect();
        let tone = if lost.is_empty() { Tone::Warning } else { Tone::Bad };
        section(tone, "As they are written on the base, these tests fail:", failed)
    };

    details.extend(other_lost);
    if !edits.is_empty() {
        let edits = edits.iter().copied().map(changed).collect();
        details.extend(section(Tone::Plain, "This change edits the tests:", edits));
    }
    lines.extend(details.into_iter().map(|line| line.indented(2)));
    lines
}

fn proof(evidence: &TestEvidence) -> Vec<Line> {
    let tests = text::count(evidence.fixed.len(), "test");
    match (evidence.grade, evidence.waiver) {
        (Grade::Named, _) => section(
            Tone::Good,
            format!("{tests} failed without this change and passed with it:"),
            evidence.fixed.clone(),
        ),
        (Grade::LoadError, _) => {
            let title = format!("{tests} could not load or compile without this change, and passed with it:");
            let note = "That is weaker than a failing test, since any use of a new name does that. The cause:";
            [section(Tone::Good, title, evidence.fixed.clone()), section(Tone::Warning, note, quoted(&evidence.output))]
                .concat()
        }
        (Grade::ExitCode, _) => {
            let command = command(evidence);
            let title =
                format!("The {command} failed without this change and passed with it. No failing test was named:");
            section(Tone::Good, title, quoted(&evidence.output))
        }
        (_, Some(waiver)) => {
            vec![Tone::Warning.line(format!("No test fails without this change. That is waived, because {waiver}."))]
        }
        _ if evidence.output.is_empty() => vec![
            Tone::Bad.line("No test fails without this change."),
            Tone::Faint.line("If the change has a test that dispatch took for code, add its path to `evidence.tests`."),
        ],
        _ => {
            let title = "The tests fail without this change, but no failure there was traced to a test that it fixes:";
            section(Tone::Bad, title, quoted(&evidence.output))
        }
    }
}

fn passing(evidence: &TestEvidence) -> Vec<Line> {
    let runners: Vec<String> = evidence.runners.iter().map(ToString::to_string).collect();
    vec![if runners.is_empty() {
        Tone::Warning.line(
            "Only exit codes were compared, so a skipped or deleted test can go unseen. \
             For results by test, set `evidence.report` to the runner's JUnit XML files.",
        )
    } else {
        Tone::Plain.line(format!("{} passed in all ({}).", text::count(evidence.passed, "test"), runners.join(", ")))
    }]
}

fn changed(edit: &ChangedTest) -> String {
    let ChangedTest { path, line, before, after } = edit;
    match (line, before, after) {
        (Some(line), Some(before), Some(after)) if before == after => format!("{path}:{line}: at `{before}`"),
        (Some(line), Some(before), Some(after)) => format!("{path}:{line}: had `{before}` and now has `{after}`"),
        (Some(line), Some(before), None) => format!("{path}:{line}: `{before}` was removed"),
        (Some(line), None, Some(after)) => format!("{path}:{line}: `{after}` was added"),
        _ => format!("{path}: deleted or replaced"),
    }
}

fn quoted(output: &str) -> Vec<String> {
    output.lines().filter(|line| !line.trim().is_empty()).map(String::from).collect()
}

fn section(tone: Tone, title: impl Into<String>, items: Vec<String>) -> Vec<Line> {
    let more = items.len().checked_sub(LONGEST_LIST).filter(|more| *more > 0);
    let items = items.iter().take(LONGEST_LIST).map(|item| Tone::Literal.line(text::start(item, 500)));
    let items = items.chain(more.map(|more| Tone::Faint.line(format!("and {more} more"))));
    [tone.line(title)].into_iter().chain(items.map(|item| item.indented(2))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{AsWritten, TestRunner};
    use crate::render::terminal::screen::Screen;

    #[test]
    fn a_warning_claims_no_more_than_was_seen() {
        let edit =
            ChangedTest { path: "a.py".into(), line: Some(3), before: Some("x".into()), after: Some("y".into()) };
        let evidence = TestEvidence {
            lost: vec!["old".into()],
            skipped: vec!["new".into()],
            changed_tests: vec![edit],
            ..TestEvidence::default()
        };
        let expected = [
            "old: passed on the base, and is now missing, skipped or expected to fail",
            "new: is newly skipped on this machine, or expected to fail",
            "an existing test was changed at a.py:3: had `x` and now has `y`",
        ];
        assert_eq!(Vec::from_iter(warnings(&evidence)), expected);
    }

    #[test]
    fn the_terminal_gives_each_fact_about_old_tests_once() {
        let edit = |path: &str| ChangedTest { path: path.into(), line: None, before: None, after: None };
        let failed = ["a.py::a", "a.py::b"].map(String::from).into();
        let found = AsWritten { paths: vec!["a.py".into(), "b.py".into()], failed, ..AsWritten::default() };
        let evidence = |as_written| TestEvidence {
            as_written,
            lost: vec!["a.py::b".into()],
            changed_tests: vec![edit("b.py"), edit("a.py")],
            runners: vec![TestRunner::Pytest],
            ..TestEvidence::default()
        };
        let draw = |line: &Line| line.draw(Screen::default(), str::to_owned) + "\n";
        let shown = |evidence| old_tests(&evidence).iter().map(draw).collect::<String>();
        let fail = "As they are written on the base, these tests fail:\n  \
                    a.py::b (now missing, skipped or expected to fail)\n  a.py::a\n";
        let edits = "  This change edits the tests:\n    a.py: deleted or replaced\n";
        let other_edit = "    b.py: deleted or replaced\n";

        assert_eq!(shown(evidence(Some(found.clone()))), [fail, edits].concat());
        let two = TestEvidence { lost: vec!["a.py::b".into(), "c.py::c".into()], ..evidence(Some(found.clone())) };
        let other =
            "  1 other test passed on the base but not with this change (missing, skipped or expected to fail):\n";
        assert_eq!(shown(two), [fail, other, "    c.py::c\n", edits].concat());
        let found = AsWritten { not_run: 2, ..found };
        let more = "  2 more did not run that way.\n";
        assert_eq!(shown(evidence(Some(found.clone()))), [fail, more, edits, other_edit].concat());
        let found = AsWritten { error: Some("no c".into()), ..found };
        let more = "  2 more did not run that way:\n    no c\n";
        assert_eq!(shown(evidence(Some(found))), [fail, more, edits, other_edit].concat());
        assert_eq!(shown(TestEvidence { failure: Some("a failed".into()), lost: Vec::new(), ..evidence(None) }), "");
    }

    #[test]
    fn a_failure_that_shows_nothing_is_not_blamed_on_any_test() {
        let hunk = RevertedHunk { path: "a.go".into(), line: 1, result: HunkResult::DoesNotBuild, with: Vec::new() };
        let evidence = TestEvidence { output: "panic".into(), hunks: vec![hunk], ..TestEvidence::default() };
        let shown = Vec::from_iter(lines(&evidence).iter().map(|line| line.draw(Screen::default(), str::to_owned)));
        let shown = shown.join(" ").split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(shown.contains("no failure there was traced to a test that it fixes: panic"), "{shown}");
        assert!(shown.ends_with("the tests do not run to their end, which shows nothing: a.go:1"), "{shown}");
    }

    #[test]
    fn an_edit_that_only_changes_spaces_is_quoted_last() {
        let edit = |after: &str| ChangedTest {
            path: "a.go".into(),
            line: Some(1),
            before: Some("a: 1".into()),
            after: Some(after.into()),
        };
        let found = AsWritten { paths: vec!["a.go".into()], failed: vec!["a".into()], ..AsWritten::default() };
        let changed_tests = vec![edit("a:   1"), edit("a: 2")];
        let evidence = TestEvidence { as_written: Some(found), changed_tests, ..TestEvidence::default() };
        assert_eq!(OldTests::of(&evidence).broken.unwrap().edits, [&edit("a: 2"), &edit("a:   1")]);
    }

    #[test]
    fn a_data_file_is_no_suspect_once_the_tests_have_passed_without_it() {
        use HunkResult::*;
        let rows = [
            ("a.yml", Noticed, true),
            ("a.yml", NotTried, true),
            ("a.yml", Unnoticed, false),
            ("a.yml", Incidental, false),
            ("package.json", Noticed, false),
        ];
        for (path, result, expected) in rows {
            let hunk = RevertedHunk { path: path.into(), line: 1, result, with: Vec::new() };
            let evidence = TestEvidence { grade: Grade::Named, hunks: vec![hunk], ..TestEvidence::default() };
            assert_eq!(warnings(&evidence).any(|warning| warning == ONLY_DATA), expected, "{result:?}");
        }
    }
}
