//! Describes test evidence for a terminal and for prompts.

use super::terminal::screen::{Line, Tone};
use super::text;
use crate::model::{AsWritten, ChangedTest, Grade, HunkResult, RevertedHunk, TestEvidence, Waiver};

pub const ONLY_DATA: &str = "Apart from tests and comments, this changes only data files. Check that the test does not \
                             fail merely because one was missing.";
pub const HUNKS_NEED_SANDBOX: &str = "Reverting each code change, to see whether a test notices, was not tried: there \
                                      is no sandbox, and `evidence.hunk_time` is not set.";
pub const REPLAYED: &str = "a second run of the base left them out too, as a build cache does";
const LONGEST_LIST: usize = 20;
const HUNK_RESULTS: [(HunkResult, Tone, &str); 5] = [
    (HunkResult::Unnoticed, Tone::Warning, "No test fails when these are reverted:"),
    (
        HunkResult::DoesNotBuild,
        Tone::Plain,
        "The code does not build or load when these are reverted, which shows nothing:",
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

fn command(evidence: &TestEvidence) -> String {
    evidence.check.as_ref().map_or("test command".into(), |name| format!("check `{name}`"))
}

/// What the reviewer has to judge.
pub fn warnings(evidence: &TestEvidence) -> impl Iterator<Item = String> {
    const MOST: usize = 50;
    let lost = evidence
        .lost
        .iter()
        .map(|id| format!("{id}: passed on the base, and is now missing, skipped or expected to fail"));
    let dropped = evidence.dropped_counter_examples.iter();
    let dropped = dropped.map(|path| format!("{path}: an earlier review's failing test, which the builder dropped"));
    let changed =
        evidence.unexplained_edits().iter().map(|edit| format!("an existing test was changed at {}", changed(edit)));
    let broken = evidence.failed_as_written().iter().map(|id| format!("{id}: fails as it is written on the base"));
    let error = evidence.as_written.iter().flat_map(|found| &found.error);
    let error = error.map(|error| format!("the tests do not pass as they are written on the base: {error}"));
    let skipped =
        evidence.skipped.iter().map(|id| format!("{id}: is new, and skipped on this machine or expected to fail"));
    let flaky = evidence.flaky.iter().filter(|test| test.is_new_or_edited);
    let flaky =
        flaky.map(|test| format!("{}: is new or edited, and both failed and passed on the same files", test.id));
    let abandoned =
        evidence.abandoned.iter().map(|id| format!("{id}: failed, and is now missing, skipped or expected to fail"));
    let data = evidence.changes_only_data().then(|| ONLY_DATA.into());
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
    if !evidence.lost.is_empty() {
        let count = text::count(evidence.lost.len(), "test");
        lines.extend(section(
            Tone::Bad,
            format!("{count} passed on the base but not with this change (missing, skipped or expected to fail):"),
            evidence.lost.clone(),
        ));
    }
    if !evidence.abandoned.is_empty() {
        let title = "These fail without this change, and are missing, skipped or expected to fail with it:";
        lines.extend(section(Tone::Bad, title, evidence.abandoned.clone()));
    }
    if evidence.changes_only_data() {
        lines.push(Tone::Warning.line(ONLY_DATA));
    }
    let flaky = evidence.flaky.iter().map(|test| test.id.clone()).collect();
    let lists = [
        (Tone::Warning, "These new tests are skipped here, or expected to fail:", evidence.skipped.clone()),
        (Tone::Warning, "These are flaky; they both failed and passed on the same files:", flaky),
        (Tone::Plain, "Left out as `evidence.known_failures`:", evidence.known_failures.clone()),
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

/// What became of the tests that the change edits.
fn old_tests(evidence: &TestEvidence) -> Vec<Line> {
    let mut lines = Vec::new();
    let failed = evidence.failed_as_written();
    if !failed.is_empty() {
        lines.extend(section(Tone::Warning, "As they are written on the base, these tests fail:", failed.into()));
        let not_run = evidence.as_written.as_ref().map_or(0, |found| found.not_run);
        lines.extend((not_run > 0).then(|| Tone::Plain.line(format!("{not_run} more did not run that way."))));
    }
    if let Some(error) = evidence.as_written.as_ref().and_then(|found| found.error.as_ref()) {
        lines.extend(section(Tone::Warning, "As they are written on the base, the tests do not pass:", quoted(error)));
    }

    if evidence.explains_edits() && failed.is_empty() && evidence.lost.is_empty() {
        lines.push(Tone::Plain.line("The base's tests also pass as they are written there."));
    } else if !evidence.changed_tests.is_empty() {
        lines.extend(edits_to_read(evidence));
    }
    if evidence.replayed > 0 {
        let tests = text::count(evidence.replayed, "test");
        lines.push(Tone::Plain.line(format!("{tests} of the base did not run; {REPLAYED}.")));
    }
    lines
}

/// A long list is cut short, so the edits behind a failure come first.
fn edits_to_read(evidence: &TestEvidence) -> Vec<Line> {
    let first = evidence.as_written.as_ref().map(AsWritten::paths_behind_failures).unwrap_or_default();
    let mut edits = Vec::from_iter(&evidence.changed_tests);
    edits.sort_by_cached_key(|edit| !first.contains(&&edit.path));
    section(Tone::Warning, "Existing tests were changed:", edits.into_iter().map(changed).collect())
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
            let note = "That is weaker than a failing test, since any use of a new name causes it. The error:";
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
            let title = "The tests fail without this change, but no test that fails there passes with it:";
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
            "new: is new, and skipped on this machine or expected to fail",
            "an existing test was changed at a.py:3: had `x` and now has `y`",
        ];
        assert_eq!(Vec::from_iter(warnings(&evidence)), expected);
    }
}
