//! What dispatch verified. No sentence may sound stronger than the evidence is.

use super::check_first::{staged_checks, uncounted_ci};
use super::claims::head_checks;
use super::description::{Description, Section};
use super::lists::{bullets, names, plural, short_names};
use crate::config::Config;
use crate::model::{
    AsWritten, Check, CheckRun, Grade, HiddenTest, HunkResult, LaneData, Place, Task, TestEvidence, TestProof, Waiver,
    WhyUncounted,
};
use crate::render::evidence::{HUNKS_NEED_SANDBOX, REPLAYED};
use crate::render::text::{self, code, count};
use crate::rules::gate::{self, evidence as rules};

pub fn add_to(description: &mut Description, task: &Task, config: &Config) {
    let tests = rules::current(task, config);
    let verified = [
        fixed(task, config, tests),
        tests.and_then(|tests| hidden_test(task, tests)),
        tests.and_then(|tests| counter_examples(task, tests)),
        Some(passing(task, tests)),
        tests.and_then(known_failures),
        other_flaky_tests(task, tests),
        tests.and_then(noticed),
        review(task),
    ];
    description.add(Section::Verified, bullets(verified.into_iter().flatten().filter(|item| !item.is_empty())));
    description.add(Section::Verified, bullets(uncounted_ci(task, |why| why == WhyUncounted::Ignored)));
}

/// The recorded failing run, where the comparison of the tests is missing or does not include it.
pub fn failing_run<'a>(task: &'a Task, tests: Option<&TestEvidence>) -> Option<&'a CheckRun> {
    let Some(TestProof::Red { run, .. }) = &task.evidence.test else { return None };
    tests.is_none_or(|tests| tests.waiver == Some(Waiver::FixesBase)).then_some(run)
}

fn fixed(task: &Task, config: &Config, tests: Option<&TestEvidence>) -> Option<String> {
    if let Some(run) = failing_run(task, tests) {
        let command = code(&run.check.command);
        let commit = run.check.commit.sha.short();
        let what = if run.check.place == Place::Base { "the base itself" } else { "which adds the test" };
        return Some(format!("{command} failed at {commit} ({what}) and passes now."));
    }
    let tests = tests?;
    let number = tests.fixed.len();
    let names = names(&short_names(&tests.fixed), 300);
    let subject = count(number, "test");
    let s = plural(number, "s", "");
    let es = plural(number, "es", "");
    match tests.grade {
        Grade::Named => Some(format!("{subject} fail{s} without this change and pass{es} with it: {names}.")),
        Grade::LoadError => Some(format!("{subject} cannot load without this change and pass{es} with it: {names}.")),
        Grade::ExitCode => {
            let command = match &tests.check {
                Some(name) if name == Check::SETUP => code("workspace.setup"),
                Some(name) => format!("The check {}", code(name)),
                None => code(config.checks.get(Check::TEST)?),
            };
            Some(format!("{command} fails without this change and passes with it."))
        }
        Grade::Waived if tests.waiver == Some(Waiver::Documentation) => {
            Some(format!("No new test is needed, because {}.", Waiver::Documentation))
        }
        Grade::Waived | Grade::None => None,
    }
}

fn hidden_test(task: &Task, tests: &TestEvidence) -> Option<String> {
    const TEST: &str = "a test that was written from the issue alone";
    const ONLY_OWN: &str = "Only the builder's tests back this change";
    // It follows the sentence about the builder's tests, if there is one.
    let lead = if tests.has_failing_test() { "So does" } else { "This change passes" };
    let has_reviewers_tests = task.evidence.counter_examples.len() > tests.dropped_counter_examples.len();
    let fails_on_base =
        matches!(&task.evidence.test, Some(TestProof::Red { run, .. }) if run.check.place == Place::Base);
    let has_other_tests = has_reviewers_tests || fails_on_base || tests.fixes_known_failure();
    Some(match &tests.hidden_test {
        Some(HiddenTest::Passed { was_shown }) => {
            let history = if *was_shown { "that failed on an earlier commit" } else { "that the builder never saw" };
            format!("{lead} {TEST}, and {history}.")
        }
        Some(HiddenTest::Adopted { path }) if !tests.dropped_counter_examples.contains(path) => {
            format!("{lead} {TEST}. It failed on an earlier commit, and was added to the change as {}.", code(path))
        }
        // The land lane has no premise, and the pull request may be a person's.
        _ if task.is_landing() || has_other_tests || !tests.has_failing_test() => return None,
        Some(HiddenTest::Unusable { why }) => format!("{ONLY_OWN}: {TEST} {why}."),
        _ => format!("{ONLY_OWN}."),
    })
}

fn counter_examples(task: &Task, tests: &TestEvidence) -> Option<String> {
    let is_hidden_test = |path: &&String| tests.hidden_test == Some(HiddenTest::Adopted { path: path.to_string() });
    let paths =
        task.evidence.counter_examples.iter().map(|example| &example.file.path).filter(|path| !is_hidden_test(path));
    let paths: Vec<&String> = paths.filter(|path| !tests.dropped_counter_examples.contains(path)).collect();
    let what = plural(paths.len(), "a test", "tests");
    let verb = plural(paths.len(), "It passes", "They pass");
    let names = names(&paths, 500);
    (!paths.is_empty())
        .then(|| format!("The reviewing agent wrote {what} that failed on an earlier commit. {verb} now: {names}."))
}

/// It speaks of the base's tests only if each of them has run as it is written there.
fn passing_tests(task: &Task, tests: &TestEvidence) -> String {
    let base = code(&task.claim.base);
    let before = tests.passed_on_base;
    let failed = tests.as_written.as_ref().map_or(0, |found| found.failed.len().saturating_sub(found.failed_on_base));
    let is_whole = tests.lost.is_empty() && tests.replayed == 0 && tests.as_written.iter().all(AsWritten::is_complete);
    if !is_whole || before <= failed {
        let passing = format!("{} pass{}.", count(tests.passed, "test"), plural(tests.passed, "es", ""));
        return match tests.replayed {
            0 => passing,
            replayed => format!("{passing} {} of {base} did not run; {REPLAYED}.", count(replayed, "test")),
        };
    }
    match (failed, before - failed) {
        (0, 1) => format!("The test that passed on {base} still passes."),
        (0, all) => format!("All {all} tests that passed on {base} still pass."),
        (_, 1) => format!("The other test of {base} passes as it is written there."),
        (_, others) => format!("The other {others} tests of {base} pass as they are written there."),
    }
}

fn passing(task: &Task, tests: Option<&TestEvidence>) -> String {
    let named = tests.filter(|tests| !tests.runners.is_empty());
    let mut sentences = Vec::from_iter(named.map(|tests| passing_tests(task, tests)));
    let green = |place| head_checks(task).filter(move |run| run.is_green() && run.check.place == place);
    let names_test_command = failing_run(task, tests).is_some_and(|run| run.check.name == Check::TEST)
        || tests
            .is_some_and(|tests| !tests.runners.is_empty() || tests.grade == Grade::ExitCode && tests.check.is_none());
    let checks = green(Place::Worktree).filter(|run| !run.read_only_staged).map(|run| &run.check.name);
    let checks = checks.filter(|name| *name != Check::SETUP && !(names_test_command && *name == Check::TEST));
    let mut checks: Vec<String> = checks.take(30).map(|name| code(&text::line(name, 60))).collect();
    let has_ci = green(Place::Forge).next().is_some();
    let is_whole = task.evidence.ci.iter().all(|ci| ci.uncounted.is_empty());
    if has_ci && is_whole {
        checks.push("CI".into());
    }
    match checks.split_last() {
        Some((only, [])) => sentences.push(format!("{only} passes.")),
        Some((last, others)) => sentences.push(format!("{} and {last} pass.", others.join(", "))),
        None => {}
    }
    if has_ci && !is_whole {
        sentences.push("The CI checks that count pass.".into());
    }
    let which = if staged_checks(task).is_some() { "other" } else { "configured" };
    sentences
        .extend(green(Place::CleanCheckout).next().map(|_| format!("The {which} checks pass in a clean checkout.")));
    sentences.join(" ")
}

fn known_failures(tests: &TestEvidence) -> Option<String> {
    let entries = &tests.known_failures;
    let (fixed, others): (Vec<&String>, Vec<&String>) = entries.iter().partition(|entry| tests.fixed.contains(entry));
    let mut sentences = Vec::new();
    if !others.is_empty() {
        sentences.push(format!("The suite ran without these known failures: {}.", names(&others, 1500)));
    }
    if !fixed.is_empty() {
        sentences.push(format!("After the merge, remove {} from `evidence.known_failures`.", names(&fixed, 500)));
    }
    let moved = tests.entries_to_add();
    if !moved.is_empty() {
        sentences.push(format!(
            "This renames a listed file. When you merge, add what still fails there to `evidence.known_failures`: {}.",
            names(&moved, 1500)
        ));
    }
    (!sentences.is_empty()).then(|| sentences.join(" "))
}

fn other_flaky_tests(task: &Task, tests: Option<&TestEvidence>) -> Option<String> {
    let mut ids = std::collections::BTreeSet::from_iter(&task.evidence.flaky);
    for test in tests.iter().flat_map(|tests| &tests.flaky) {
        if test.is_new_or_edited {
            ids.remove(&test.id);
        } else {
            ids.insert(&test.id);
        }
    }
    let verb = plural(ids.len(), "is flaky: it", "are flaky: they");
    let ids = Vec::from_iter(ids);
    (!ids.is_empty()).then(|| format!("{} {verb} both failed and passed on the same files.", names(&ids, 1000)))
}

fn noticed(tests: &TestEvidence) -> Option<String> {
    if tests.hunks_need_sandbox {
        return Some(HUNKS_NEED_SANDBOX.into());
    }
    let with = |result| tests.hunks.iter().filter(|hunk| hunk.result == result).count();
    let noticed = with(HunkResult::Noticed);
    let all = tests.hunks.len() - with(HunkResult::Incidental);
    let changes = match noticed {
        0 => return None,
        1 if all == 1 => "The code change is".into(),
        1 => format!("1 of the {all} code changes is"),
        _ if noticed == all => format!("All {all} code changes are"),
        _ => format!("{noticed} of the {all} code changes are"),
    };
    // With exit codes alone, the failure may only be one of the build.
    let (state, fails) = if tests.runners.is_empty() { ("needed", "the test command") } else { ("covered", "a test") };
    let unknown = all - noticed - with(HunkResult::Unnoticed);
    let rest = if unknown > 0 { format!(" There is no result for {}.", count(unknown, "change")) } else { "".into() };
    Some(format!("{changes} {state}: reverting {} makes {fails} fail.{rest}", plural(noticed, "it", "one")))
}

fn review(task: &Task) -> Option<String> {
    // Another tool's pull request may be a person's work.
    let is_first = matches!(&task.lane, LaneData::Land(landing) if landing.text.is_some());
    let reviewer = if is_first { "An agent" } else { "A second agent" };
    gate::review(task).filter(|review| review.blockers().next().is_none())?;
    if !task.evidence.review_predates_merge {
        return Some(format!("{reviewer} reviewed it and found no blocker."));
    }

    let commit = &task.evidence.review.as_ref()?.0.input;
    Some(format!(
        "{reviewer} reviewed it at {}, before {} was merged in, and found no blocker. That merge added nothing to this \
         diff, so there is nothing new to read.",
        commit.short(),
        code(&task.claim.base)
    ))
}
