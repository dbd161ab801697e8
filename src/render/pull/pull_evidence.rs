//! The two lists of a pull request: what to check first, and what dispatch verified. Neither may sound stronger than
//! the evidence is.

use super::claims::head_checks;
use super::description::{Description, Section};
use super::lists::bullets;
use crate::config::Config;
use crate::model::{
    AsWritten, ChangedTest, Check, CheckRun, Finding, Flag, FlagKind, Grade, HunkResult, LaneData, Place, Task,
    TestEvidence, TestProof, Waiver, WhyUncounted, label,
};
use crate::render::evidence::{HUNKS_NEED_SANDBOX, ONLY_DATA, REPLAYED};
use crate::render::text::{self, code, count, inline};
use crate::rules::gate::{self, evidence as rules, waiver};

/// Further changes to existing tests are only listed by their place.
const MOST_QUOTED_EDITS: usize = 8;

pub fn add_to(description: &mut Description, task: &Task, config: &Config) {
    let tests = rules::current(task, config);
    let (lasting_flags, flags): (Vec<_>, Vec<_>) = flags(task, tests).partition(|flag| needs_history(flag.kind));
    let flag = |flag: &Flag| format!("{}: {}.", code(&flag.place()), flag.kind);
    let first = Section::CheckFirst;
    description.add(first, bullets(protected(task)));
    description.add(first, bullets(tests.and_then(untested)));
    description.add(first, bullets(tests.into_iter().flat_map(|tests| as_written(task, tests))));
    description.add_lasting(first, bullets(tests.and_then(own_flaky_tests)));
    description.add(first, bullets(tests.and_then(|tests| lost(task, tests))));
    description.add_lasting(first, bullets(tests.and_then(abandoned)));
    description.add_lasting(first, bullets(tests.and_then(dropped_counter_examples)));
    description.add(first, bullets(tests.and_then(skipped)));
    description.add(first, bullets(tests.into_iter().flat_map(|tests| changed_tests(task, tests))));
    description.add_lasting(first, bullets(lasting_flags.into_iter().map(flag)));
    description.add(first, bullets(flags.into_iter().map(flag).chain(review_warnings(task))));
    description.add_lasting(first, bullets(left_out(task)));
    let weaknesses = match tests {
        Some(tests) => {
            let only_data = tests.changes_only_data().then(|| ONLY_DATA.into());
            unnoticed(tests).into_iter().chain(only_data).chain(weaknesses(tests)).collect()
        }
        None => Vec::from_iter(missing_failure(task, config)),
    };
    description.add(first, bullets(weaknesses));
    description.add(first, bullets(staged_checks(task)));
    description.add(first, bullets(uncounted_ci(task, |why| why != WhyUncounted::Ignored)));
    description.add_lasting(first, bullets(history(task)));

    let verified = [
        fixed(task, config, tests),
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

pub fn changes_protected(task: &Task) -> bool {
    all_flags(task).any(|flag| flag.kind == FlagKind::Protected)
}

fn protected(task: &Task) -> Option<String> {
    let flags = all_flags(task).filter(|flag| flag.kind == FlagKind::Protected);
    let paths: Vec<&str> = flags.map(|flag| &*flag.path).collect();
    (!paths.is_empty()).then(|| {
        let paths = names(&paths, 3000);
        let label = label::MAY_EDIT_PROTECTED;
        format!("**This changes protected paths**, as the label `{label}` allows: {paths}. Only a person can merge it.")
    })
}

/// No person has agreed to this waiver, so it comes before the other warnings.
fn untested(tests: &TestEvidence) -> Option<String> {
    let why = Waiver::Untestable;
    (tests.waiver == Some(why)).then(|| format!("**This change has no new test**, because {why}."))
}

fn staged_checks(task: &Task) -> Option<String> {
    let runs = head_checks(task).filter(|run| run.read_only_staged && run.check.place == Place::Worktree);
    let checks: Vec<&String> = runs.map(|run| &run.check.name).collect();
    let verb = plural(checks.len(), "it asks", "they ask");
    let why = format!("{verb} git only for staged files, and dispatch's checkout has none");
    (!checks.is_empty()).then(|| format!("{} may have checked nothing: {why}.", names(&checks, 300)))
}

fn uncounted_ci(task: &Task, is_wanted: impl Fn(WhyUncounted) -> bool) -> Vec<String> {
    let checks = task.evidence.ci.iter().flat_map(|ci| &ci.uncounted).filter(|check| is_wanted(check.why));
    checks.map(|check| format!("The CI check {} {}.", code(&check.name), check.why)).collect()
}

/// The recorded failing run, where the comparison of the tests is missing or does not include it.
pub fn failing_run<'a>(task: &'a Task, tests: Option<&TestEvidence>) -> Option<&'a CheckRun> {
    let Some(TestProof::Red { run, .. }) = &task.evidence.test else { return None };
    tests.is_none_or(|tests| tests.waiver == Some(Waiver::FixesBase)).then_some(run)
}

/// As many of the items as fit in about `bytes`, and a count of the others.
pub fn within(items: &[String], bytes: usize) -> String {
    let mut length = 0;
    let fits = |item: &&String| {
        length += item.len();
        length == item.len() || length <= bytes
    };
    let shown = items.iter().take_while(fits).count();
    let more = (shown < items.len()).then(|| format!(" and {} more", items.len() - shown));
    items[..shown].join(", ") + &more.unwrap_or_default()
}

pub fn names(names: &[impl AsRef<str>], bytes: usize) -> String {
    within(&Vec::from_iter(names.iter().map(|name| code(name.as_ref()))), bytes)
}

fn plural<'a>(number: usize, one: &'a str, several: &'a str) -> &'a str {
    if number == 1 { one } else { several }
}

/// The base's tests that the new code does not satisfy, with the edits that make them pass.
fn as_written(task: &Task, tests: &TestEvidence) -> Vec<String> {
    let Some(found) = &tests.as_written else { return Vec::new() };
    let base = code(&task.claim.base);
    let mut warnings = Vec::new();
    if !found.failed.is_empty() {
        let verb = plural(found.failed.len(), "fails as it is", "fail as they are");
        let names = names(&short_names(&found.failed), 1500);
        warnings.push(format!("{names} {verb} written on {base}. {}", edits_behind(found, &tests.changed_tests)));
    }
    if let Some(error) = &found.error {
        warnings
            .push(format!("The tests do not pass as they are written on {base}: {}.", code(&text::line(error, 300))));
    }
    warnings
}

fn edits_behind(found: &AsWritten, edits: &[ChangedTest]) -> String {
    let holds_failure = |path: &String| found.failed.iter().any(|id| id.starts_with(path.as_str()));
    let is_placed = found.paths.iter().any(holds_failure);
    let paths: Vec<&String> = found.paths.iter().filter(|path| !is_placed || holds_failure(path)).collect();
    let quotes: Vec<String> = edits.iter().filter(|edit| paths.contains(&&edit.path)).map(describe_edit).collect();
    if quotes.is_empty() {
        format!("This change edits {}.", names(&paths, 300))
    } else {
        format!("This change edits the tests: {}.", within(&quotes, 500))
    }
}

fn describe_edit(edit: &ChangedTest) -> String {
    let place = code(&place_of(edit));
    let quote = |line: &String| code(&text::line(line, 120));
    match (edit.line, edit.before.as_ref().map(quote), edit.after.as_ref().map(quote)) {
        (Some(_), Some(old), Some(new)) => format!("{place} had {old} and now has {new}"),
        (Some(_), Some(old), None) => format!("{place} no longer has {old}"),
        _ => place,
    }
}

fn place_of(edit: &ChangedTest) -> String {
    edit.line.map_or(edit.path.clone(), |line| format!("{}:{line}", edit.path))
}

fn own_flaky_tests(tests: &TestEvidence) -> Option<String> {
    let ids: Vec<&String> = tests.flaky.iter().filter(|test| test.is_new_or_edited).map(|test| &test.id).collect();
    let what =
        plural(ids.len(), "A test that this change adds or edits is", "Tests that this change adds or edits are");
    (!ids.is_empty()).then(|| format!("{what} flaky: {} both failed and passed on the same files.", names(&ids, 1000)))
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

fn skipped(tests: &TestEvidence) -> Option<String> {
    // Those are listed already.
    let ids: Vec<&String> = tests.skipped.iter().filter(|id| tests.abandoned.binary_search(id).is_err()).collect();
    let verb = plural(ids.len(), "is skipped here, so it", "are skipped here, so they");
    (!ids.is_empty()).then(|| format!("{} {verb} never ran: {}.", count(ids.len(), "new test"), names(&ids, 1000)))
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
    (!sentences.is_empty()).then(|| sentences.join(" "))
}

fn lost(task: &Task, tests: &TestEvidence) -> Option<String> {
    let number = tests.lost.len();
    let base = code(&task.claim.base);
    let verb = plural(number, "is", "are");
    let names = names(&tests.lost, 3000);
    (number > 0)
        .then(|| format!("{} that passed on {base} {verb} now missing or skipped: {names}.", count(number, "test")))
}

fn abandoned(tests: &TestEvidence) -> Option<String> {
    let number = tests.abandoned.len();
    let verb = plural(number, "is", "are");
    let names = names(&tests.abandoned, 3000);
    (number > 0)
        .then(|| format!("{} that failed {verb} now missing or skipped, not fixed: {names}.", count(number, "test")))
}

fn dropped_counter_examples(tests: &TestEvidence) -> Option<String> {
    let paths = &tests.dropped_counter_examples;
    let what = plural(paths.len(), "a failing test that the reviewing agent wrote", "the reviewing agent's tests");
    (!paths.is_empty()).then(|| format!("After a person's answer, the agent dropped {what}: {}.", names(paths, 1000)))
}

fn all_flags(task: &Task) -> impl Iterator<Item = &Flag> {
    task.evidence.scope.iter().flat_map(|scope| &scope.flags)
}

fn changed_tests(task: &Task, tests: &TestEvidence) -> Vec<String> {
    let is_listed_as_lost = |edit: &ChangedTest| {
        tests.lost.iter().any(|id| match (edit.line, &edit.before, &edit.after) {
            (None, ..) => id.split("::").next() == Some(&edit.path),
            (_, Some(before), None) => id.starts_with(&edit.path) && before.contains(crate::model::test_name(id)),
            _ => false,
        })
    };
    let describe = |edit: &&ChangedTest| {
        let runs_checks = all_flags(task).any(|flag| flag.kind == FlagKind::ChecksChanged && flag.path == edit.path);
        let what = if runs_checks { "A file that decides what the checks run" } else { "An existing test" };
        let how = if edit.line.is_some() { "changed" } else { "deleted or replaced" };
        format!("{what} was {how}: {}.", describe_edit(edit))
    };
    let edits: Vec<&ChangedTest> = tests.unexplained_edits().iter().filter(|edit| !is_listed_as_lost(edit)).collect();
    let (quoted, others) = edits.split_at(edits.len().min(MOST_QUOTED_EDITS));
    let others: Vec<String> = others.iter().map(|edit| place_of(edit)).collect();
    let others = (!others.is_empty()).then(|| format!("Existing tests were also changed at {}.", names(&others, 1500)));
    quoted.iter().map(describe).chain(others).collect()
}

/// Those that the comparison of the tests does not already show.
fn flags<'a>(task: &'a Task, tests: Option<&'a TestEvidence>) -> impl Iterator<Item = &'a Flag> {
    all_flags(task).filter(|flag| flag.kind != FlagKind::Protected).filter(move |flag| {
        tests.is_none_or(|tests| match flag.kind {
            FlagKind::TestSkipped => tests.runners.is_empty(),
            FlagKind::TestDeleted | FlagKind::AssertionChanged => false,
            FlagKind::ChecksChanged => {
                let was_undone = tests.as_written.iter().any(|found| found.paths.contains(&flag.path));
                let is_quoted = tests.unexplained_edits().iter().take(MOST_QUOTED_EDITS).any(|it| it.path == flag.path);
                !(is_quoted || was_undone && tests.explains_edits())
            }
            _ => true,
        })
    })
}

/// Whether the flag comes from how the work was done, and cannot be found in the diff.
fn needs_history(kind: FlagKind) -> bool {
    matches!(kind, FlagKind::UnmarkedConflict | FlagKind::ProofDeleted | FlagKind::ProofChanged)
}

pub fn finding(finding: &Finding) -> String {
    let result = finding.test_result().map(|result| format!("; {}", inline(&result, 200))).unwrap_or_default();
    format!("{} ({}{result}): {}", code(&finding.place()), finding.kind, inline(&finding.summary, 500))
}

fn review_warnings(task: &Task) -> Vec<String> {
    let Some(review) = gate::review(task) else { return vec!["No agent reviewed this commit.".into()] };
    review.blockers().map(|blocker| format!("The reviewing agent found a blocker at {}", finding(blocker))).collect()
}

fn unnoticed(tests: &TestEvidence) -> Option<String> {
    let hunks = tests.hunks.iter().filter(|hunk| hunk.result == HunkResult::Unnoticed);
    let places: Vec<String> = hunks.map(|hunk| format!("{}:{}", hunk.path, hunk.line)).collect();
    match places.len() {
        0 => None,
        1 => Some(format!("No test fails when the change at {} is reverted.", code(&places[0]))),
        _ => Some(format!("No test fails when any one of these changes is reverted: {}.", names(&places, 1000))),
    }
}

fn weaknesses(tests: &TestEvidence) -> Vec<String> {
    const UNSEEN: &str = "a skipped or deleted test can go unseen";
    let weak = match (tests.grade, tests.waiver) {
        (Grade::Named, _) | (Grade::Waived, Some(Waiver::FixesBase | Waiver::Untestable | Waiver::Documentation)) => {
            None
        }
        (Grade::LoadError, _) => Some(format!(
            "The evidence is weak: without this change the tests only fail to load, which any new name causes: {}.",
            code(&tests.output)
        )),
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
    weak.into_iter().chain(unnamed).collect()
}

/// For a task that was verified before dispatch compared test results.
fn missing_failure(task: &Task, config: &Config) -> Option<String> {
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

fn left_out(task: &Task) -> Option<String> {
    let paths = &task.evidence.left_out.paths;
    (!paths.is_empty())
        .then(|| format!("The agent wrote files that are not in this pull request: {}.", names(paths, 600)))
}

fn history(task: &Task) -> Vec<String> {
    let mut notes = Vec::new();
    if task.history.was_rebuilt {
        let base = code(&task.claim.base);
        notes.push(format!(
            "Commits were removed from {base}, so dispatch rebuilt this branch without them and force-pushed it."
        ));
    }
    // The scope's flags cover only the files of the diff.
    let is_changed =
        |path: &String| task.evidence.scope.iter().flat_map(|scope| &scope.files).any(|file| file.path == *path);
    let given_up = std::collections::BTreeSet::from_iter(task.history.unmarked.iter().filter(|path| !is_changed(path)));
    if !given_up.is_empty() {
        let paths = within(&Vec::from_iter(given_up.into_iter().map(|path| code(path))), 500);
        notes.push(format!("An edit of {paths} conflicted with a deletion or a binary change, and was left out."));
    }
    let runs = &task.evidence.checks;
    for (position, red) in runs.iter().enumerate().filter(|(_, run)| !run.is_green()) {
        // A pass on this machine says nothing about a failure in CI.
        let clean = |run: &CheckRun| matches!(run.check.place, Place::CleanCheckout | Place::Forge);
        let same = |run: &CheckRun| {
            (&run.check.name, &run.check.command, &run.check.commit.tree, clean(run))
                == (&red.check.name, &red.check.command, &red.check.commit.tree, clean(red))
        };
        let name = code(&red.check.name);
        let commit = red.check.commit.sha.short();
        let note = format!("{name} is flaky: it failed and later passed on the same files ({commit}).");
        if runs[position..].iter().any(|later| later.is_green() && same(later)) && !notes.contains(&note) {
            notes.push(note);
        }
    }
    let pushed = task.history.adopted.iter().filter(|commit| task.landing().arrived.as_ref() != Some(commit));
    notes.extend(pushed.map(|commit| {
        format!("A person pushed to this branch (up to {}). Their commits were checked with the rest.", commit.short())
    }));
    if task.evidence.adopted {
        notes.push("dispatch lost its earlier record of this work. Everything shown here was checked again.".into());
    }
    notes
}

/// Without their files, unless that leaves two alike.
fn short_names(ids: &[String]) -> Vec<&str> {
    let short: Vec<&str> = ids.iter().map(|id| id.split_once("::").map_or(id.as_str(), |(_, name)| name)).collect();
    let is_ambiguous = std::collections::HashSet::<&&str>::from_iter(&short).len() < short.len();
    if is_ambiguous { ids.iter().map(String::as_str).collect() } else { short }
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

fn counter_examples(task: &Task, tests: &TestEvidence) -> Option<String> {
    let paths = task.evidence.counter_examples.iter().map(|example| &example.file.path);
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
    let failed = tests.failed_as_written().len();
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
    let earlier = task.evidence.review.iter().map(|(call, _)| &call.input).find(|commit| *commit != task.head());
    let when =
        earlier.map(|commit| format!(" at {}, before {} was merged in,", commit.short(), code(&task.claim.base)));
    Some(format!("{reviewer} reviewed it{} and found no blocker.", when.unwrap_or_default()))
}
