//! What the comparison of the tests gives a reader to check.

use super::lists::{names, plural, short_names, within};
use crate::config::Config;
use crate::model::{
    ChangedTest, Check, DISABLED, FlagKind, Grade, HiddenTest, HunkResult, RevertedHunk, Task, TestEvidence, TestProof,
    Waiver,
};
use crate::render::evidence::PARTIAL_BASE;
use crate::render::excerpt;
use crate::render::old_tests::{Broken, OldTests};
use crate::render::text::{self, code, count};
use crate::rules::gate::waiver;

/// Further changes to existing tests are only listed by their place.
pub const MOST_QUOTED_EDITS: usize = 8;

pub fn hidden_test(tests: &TestEvidence) -> Option<String> {
    let Some(HiddenTest::Failed { file, tests, output }) = &tests.hidden_test else { return None };
    let which = if tests.is_empty() { code(&file.path) } else { names(&short_names(tests), 300) };
    let failure = code(&text::line(&excerpt::headline(output), 300));
    Some(format!(
        "**A test that was written from the issue alone fails:** {which}, with {failure}. Either it or this change is wrong."
    ))
}

/// No person has agreed to this waiver, so it comes before the other warnings.
pub fn untested(tests: &TestEvidence) -> Option<String> {
    let why = Waiver::Untestable;
    (tests.waiver == Some(why)).then(|| format!("**This change has no new test**, because {why}."))
}

/// The base's tests that the new code does not satisfy, with the edits that make them pass.
pub fn as_written(task: &Task, old: &OldTests) -> Option<String> {
    let Broken { found, lost, edits } = old.broken.as_ref()?;
    let base = code(&task.claim.base);
    let mut sentences = Vec::new();
    if !found.failed.is_empty() {
        let verb = plural(found.failed.len(), "fails as it is", "fail as they are");
        sentences.push(format!("{} {verb} written on {base}.", names(&short_names(&found.failed), 800)));
    }
    if !lost.is_empty() {
        let subject = if lost.len() == found.failed.len() {
            plural(lost.len(), "It", "They").into()
        } else {
            format!("Of those, {}", names(&short_names(lost), 800))
        };
        sentences.push(format!("{subject} {} now {DISABLED}.", plural(lost.len(), "is", "are")));
    }
    if let Some(error) = &found.error {
        let subject = if found.failed.is_empty() { "The tests" } else { "Others" };
        let error = code(&text::line(error, 300));
        sentences.push(format!("{subject} do not pass as they are written on {base}: {error}."));
    }

    sentences.extend(self::lost(task, old));
    sentences.push(if edits.is_empty() {
        format!("This change edits {}.", names(&found.paths_behind_failures(), 300))
    } else {
        let quotes = Vec::from_iter(edits.iter().copied().map(describe_edit));
        // Where the old tests did not run, only these show what has changed.
        format!("This change edits the tests: {}.", within(&quotes, if found.is_complete() { 500 } else { 1500 }))
    });
    Some(sentences.join(" "))
}

fn describe_edit(edit: &ChangedTest) -> String {
    let place = code(&place_of(edit));
    let quote = |line: &String| code(&text::line(line, 120));
    match (edit.line, edit.before.as_ref().map(quote), edit.after.as_ref().map(quote)) {
        (Some(_), Some(old), Some(new)) if old == new => format!("{place}, at {old}"),
        (Some(_), Some(old), Some(new)) => format!("{place} had {old} and now has {new}"),
        (Some(_), Some(old), None) => format!("{place} no longer has {old}"),
        (Some(_), None, Some(new)) => format!("{place} now has {new}"),
        _ => place,
    }
}

fn place_of(edit: &ChangedTest) -> String {
    edit.line.map_or(edit.path.clone(), |line| format!("{}:{line}", edit.path))
}

pub fn own_flaky_tests(tests: &TestEvidence) -> Option<String> {
    let ids: Vec<&String> = tests.flaky.iter().filter(|test| test.is_new_or_edited).map(|test| &test.id).collect();
    let what =
        plural(ids.len(), "A test that this change adds or edits is", "Tests that this change adds or edits are");
    (!ids.is_empty()).then(|| format!("{what} flaky: {} both failed and passed on the same files.", names(&ids, 1000)))
}

pub fn lost(task: &Task, old: &OldTests) -> Option<String> {
    let lost = &old.lost;
    let base = code(&task.claim.base);
    let tests = old.lost_count();
    let verb = plural(lost.len(), "is", "are");
    (!lost.is_empty()).then(|| format!("{tests} that passed on {base} {verb} now {DISABLED}: {}.", names(lost, 3000)))
}

pub fn abandoned(tests: &TestEvidence) -> Option<String> {
    let number = tests.abandoned.len();
    let verb = plural(number, "is", "are");
    let names = names(&tests.abandoned, 3000);
    (number > 0).then(|| format!("{} that failed {verb} now {DISABLED}, not fixed: {names}.", count(number, "test")))
}

pub fn dropped_counter_examples(tests: &TestEvidence) -> Option<String> {
    let paths = &tests.dropped_counter_examples;
    let what = plural(paths.len(), "a failing test that the reviewing agent wrote", "the reviewing agent's tests");
    (!paths.is_empty())
        .then(|| format!("After a person's answer, the agent dropped or rewrote {what}: {}.", names(paths, 1000)))
}

pub fn skipped(tests: &TestEvidence) -> Option<String> {
    // Those are listed already.
    let ids: Vec<&String> = tests.skipped.iter().filter(|id| tests.abandoned.binary_search(id).is_err()).collect();
    let verb = plural(ids.len(), "is", "are");
    (!ids.is_empty()).then(|| {
        format!("{} {verb} newly skipped here, or expected to fail: {}.", count(ids.len(), "test"), names(&ids, 1000))
    })
}

pub fn changed_tests(task: &Task, OldTests { edits, .. }: &OldTests) -> Vec<String> {
    let describe = |edit: &&ChangedTest| {
        let runs_checks = task.flags().any(|flag| flag.kind == FlagKind::ChecksChanged && flag.path == edit.path);
        let what = if runs_checks { "A file that decides what the checks run" } else { "An existing test" };
        let how = if edit.line.is_some() { "changed" } else { "deleted or replaced" };
        format!("{what} was {how}: {}.", describe_edit(edit))
    };
    let (quoted, others) = edits.split_at(edits.len().min(MOST_QUOTED_EDITS));
    let others: Vec<String> = others.iter().map(|edit| place_of(edit)).collect();
    let others = (!others.is_empty()).then(|| format!("Existing tests were also changed at {}.", names(&others, 1500)));
    quoted.iter().map(describe).chain(others).collect()
}

pub fn unnoticed(tests: &TestEvidence) -> Option<String> {
    let hunks = tests.hunks.iter().filter(|hunk| hunk.result == HunkResult::Unnoticed);
    let places: Vec<String> = hunks.map(RevertedHunk::place).collect();
    match places.len() {
        0 => None,
        1 => Some(format!("No test fails when the change at {} is reverted.", code(&places[0]))),
        _ => Some(format!("No test fails when any one of these changes is reverted: {}.", names(&places, 1000))),
    }
}

pub fn weaknesses(tests: &TestEvidence) -> Vec<String> {
    const UNSEEN: &str = "a skipped or deleted test can go unseen";
    let weak = match (tests.grade, tests.waiver) {
        (Grade::Named, _) | (Grade::Waived, Some(Waiver::FixesBase | Waiver::Untestable | Waiver::Documentation)) => {
            None
        }
        (Grade::LoadError, _) => Some(format!(
            "The evidence is weak: without this change the tests only fail to load, which any new name causes: {}.",
            code(&tests.output)
        )),
        (Grade::ExitCode, _) if tests.check.as_deref() == Some(Check::SETUP) => {
            Some("The evidence is weak: without this change, `workspace.setup` fails before any test has run.".into())
        }
        // "Verified" names that check, and claims no more.
        (Grade::ExitCode, _) if tests.check.is_some() => {
            tests.check.as_ref().map(|name| format!("No test fails without this change; only {} does.", code(name)))
        }
        (Grade::ExitCode, _) if tests.runners.is_empty() => {
            return vec![format!(
                "Only exit codes were compared, so the failure may have another cause, and {UNSEEN}."
            )];
        }
        (Grade::ExitCode, _) => Some("No failing test was named, so the failure may have another cause.".into()),
        (_, Some(waiver)) => Some(format!("No test fails without this change. That is waived, because {waiver}.")),
        _ => Some("No test fails without this change.".into()),
    };
    let has_code = tests.waiver != Some(Waiver::Documentation);
    let unnamed =
        (tests.runners.is_empty() && has_code).then(|| format!("Only exit codes were compared, so {UNSEEN}."));
    let partial = (tests.base_is_partial && !tests.runners.is_empty()).then(|| PARTIAL_BASE.into());
    weak.into_iter().chain(unnamed).chain(partial).collect()
}

/// For a task that was verified before dispatch compared test results.
pub fn missing_failure(task: &Task, config: &Config) -> Option<String> {
    Some(match (&task.evidence.test, waiver::of(task, config)) {
        (Some(TestProof::Red { .. } | TestProof::WithFix { .. }), _) => return None,
        (Some(TestProof::Rewritten { commit }), _) => format!(
            "No test was seen to fail on this branch. One failed at {}, but a person has since rewritten the branch \
             or its base.",
            commit.short()
        ),
        (_, Some(waiver)) => format!("No test was seen to fail. That is waived, because {waiver}."),
        _ => "No test was seen to fail.".into(),
    })
}
