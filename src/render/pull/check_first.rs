//! What the reader of a pull request should check first, the greatest risk at the top.

use super::claims::head_checks;
use super::description::{Description, Section};
use super::lists::{bullets, names, plural, within};
use super::test_warnings::{self, MOST_QUOTED_EDITS};
use crate::config::Config;
use crate::model::{
    Check, CheckRun, Finding, Flag, FlagKind, Grade, ManualOutcome, Place, Task, TestEvidence, WhyUncounted, label,
};
use crate::render::evidence::{ONLY_DATA, changes_only_data};
use crate::render::old_tests::OldTests;
use crate::render::text::{code, inline};
use crate::rules::gate::{self, evidence as rules};

/// The greatest comes first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Risk {
    HiddenTestFails,
    ProtectedPath,
    Example,
    NoTest,
    FailsAsWritten,
    OwnFlakyTest,
    LostTest,
    AbandonedTest,
    SkippedTest,
    Review,
    ChangedTest,
    ChangedProof,
    WeakenedCheck,
    Migration,
    NewDependency,
    LeftOut,
    UnnoticedHunk,
    WeakEvidence,
    UncountedCheck,
    History,
}

impl Risk {
    fn of_flag(kind: FlagKind) -> Self {
        match kind {
            FlagKind::UnmarkedConflict | FlagKind::ProofDeleted | FlagKind::ProofChanged => Self::ChangedProof,
            FlagKind::Migration => Self::Migration,
            FlagKind::NewDependency => Self::NewDependency,
            _ => Self::WeakenedCheck,
        }
    }

    /// Whether it comes from how the work was done, so that the land lane cannot find it again in the diff.
    fn is_lasting(self) -> bool {
        matches!(
            self,
            Self::HiddenTestFails
                | Self::OwnFlakyTest
                | Self::AbandonedTest
                | Self::ChangedProof
                | Self::LeftOut
                | Self::History
        )
    }
}

#[derive(Default)]
struct Warnings(std::collections::BTreeMap<Risk, Vec<String>>);

impl Warnings {
    fn add(&mut self, risk: Risk, sentences: impl IntoIterator<Item = String>) {
        self.0.entry(risk).or_default().extend(sentences);
    }
}

pub fn add_to(description: &mut Description, task: &Task, config: &Config) {
    for (risk, sentences) in warnings(task, config).0 {
        if risk.is_lasting() {
            description.add_lasting(Section::CheckFirst, bullets(sentences));
        } else {
            description.add(Section::CheckFirst, bullets(sentences));
        }
    }
}

fn warnings(task: &Task, config: &Config) -> Warnings {
    let tests = rules::current(task, config);
    let mut warnings = Warnings::default();
    warnings.add(Risk::ProtectedPath, protected(task));
    warnings.add(Risk::Review, review_warnings(task));
    warnings.add(Risk::Review, failed_by_hand(task));
    warnings.add(Risk::Example, super::before_after::warnings(task));
    warnings.add(Risk::LeftOut, left_out(task));
    warnings.add(Risk::UncountedCheck, staged_checks(task));
    warnings.add(Risk::UncountedCheck, uncounted_ci(task, |why| why != WhyUncounted::Ignored));
    warnings.add(Risk::History, history(task));
    let flags = Vec::from_iter(flags(task, tests));
    for alike in flags.chunk_by(|one, other| one.kind == other.kind && one.names.is_empty()) {
        warnings.add(Risk::of_flag(alike[0].kind), [flagged(alike)]);
    }

    let Some(tests) = tests else {
        warnings.add(Risk::WeakEvidence, test_warnings::missing_failure(task, config));
        return warnings;
    };
    let old = OldTests::of(tests);
    warnings.add(Risk::HiddenTestFails, test_warnings::hidden_test(tests));
    warnings.add(Risk::NoTest, test_warnings::untested(tests));
    warnings.add(Risk::FailsAsWritten, test_warnings::as_written(task, &old));
    warnings.add(Risk::OwnFlakyTest, test_warnings::own_flaky_tests(tests));
    if old.broken.is_none() {
        warnings.add(Risk::LostTest, test_warnings::lost(task, &old));
    }
    warnings.add(Risk::AbandonedTest, test_warnings::abandoned(tests));
    warnings.add(Risk::AbandonedTest, test_warnings::dropped_counter_examples(tests));
    warnings.add(Risk::SkippedTest, test_warnings::skipped(tests));
    warnings.add(Risk::ChangedTest, test_warnings::changed_tests(task, &old));
    warnings.add(Risk::UnnoticedHunk, test_warnings::unnoticed(tests));
    warnings.add(Risk::WeakEvidence, changes_only_data(tests).then(|| ONLY_DATA.into()));
    warnings.add(Risk::WeakEvidence, test_warnings::weaknesses(tests));
    warnings
}

pub fn changes_protected(task: &Task) -> bool {
    task.flags().any(|flag| flag.kind == FlagKind::Protected)
}

fn protected(task: &Task) -> Option<String> {
    let flags = task.flags().filter(|flag| flag.kind == FlagKind::Protected);
    let paths: Vec<&str> = flags.map(|flag| &*flag.path).collect();
    (!paths.is_empty()).then(|| {
        let paths = names(&paths, 3000);
        let label = label::MAY_EDIT_PROTECTED;
        format!("**This changes protected paths**, as the label `{label}` allows: {paths}. Only a person can merge it.")
    })
}

/// Those that the comparison of the tests does not already show.
fn flags<'a>(task: &'a Task, tests: Option<&'a TestEvidence>) -> impl Iterator<Item = &'a Flag> {
    let edits = tests.map(|tests| OldTests::of(tests).edits).unwrap_or_default();
    task.flags().filter(|flag| flag.kind != FlagKind::Protected).filter(move |flag| {
        tests.is_none_or(|tests| match flag.kind {
            FlagKind::TestSkipped => tests.has_unnamed_tests(&flag.path),
            // With names, it is abandoned unless another test fails in its place.
            FlagKind::ProofDeleted => tests.grade != Grade::Named || !tests.abandoned.is_empty(),
            FlagKind::TestDeleted | FlagKind::AssertionChanged => false,
            FlagKind::ChecksChanged => {
                let was_undone = tests.as_written.iter().any(|found| found.paths.contains(&flag.path));
                let is_quoted = edits.iter().take(MOST_QUOTED_EDITS).any(|it| it.path == flag.path);
                !(is_quoted || was_undone && tests.explains_edits())
            }
            _ => true,
        })
    })
}

/// Flags of one kind share an item, so that they cannot crowd out the other kinds.
fn flagged(alike: &[&Flag]) -> String {
    let places: Vec<String> = alike.iter().map(|flag| flag.place()).collect();
    let Flag { kind, names: dependencies, .. } = alike[0];
    let which = if dependencies.is_empty() { String::new() } else { format!(": {}", names(dependencies, 500)) };
    format!("{}: {kind}{which}.", names(&places, 1000))
}

pub fn finding(finding: &Finding) -> String {
    let result = finding.test_result().map(|result| format!("; {}", inline(&result, 200))).unwrap_or_default();
    format!("{} ({}{result}): {}", code(&finding.place()), finding.kind, inline(&finding.summary, 500))
}

fn review_warnings(task: &Task) -> Vec<String> {
    let Some(review) = gate::review(task) else { return vec!["No agent reviewed this commit.".into()] };
    let blockers =
        review.blockers().map(|blocker| format!("The reviewing agent found a blocker at {}", finding(blocker)));
    blockers.chain(review.risks().map(pointed_out)).collect()
}

fn pointed_out(risk: &Finding) -> String {
    let place = (!risk.path.is_empty()).then(|| code(&risk.place()));
    let remarks = Vec::from_iter(place.into_iter().chain(risk.test_result().map(|result| inline(&result, 200))));
    let remarks = if remarks.is_empty() { String::new() } else { format!(" ({})", remarks.join("; ")) };
    format!("The reviewing agent points out: {}{remarks}", inline(&risk.summary, 500))
}

fn failed_by_hand(task: &Task) -> impl Iterator<Item = String> {
    let tried = gate::review(task).into_iter().flat_map(|review| &review.tried);
    let failed = tried.filter(|tried| tried.outcome == ManualOutcome::Failed && !tried.item.trim().is_empty());
    failed.take(3).map(|tried| format!("The reviewing agent reports that this failed: {}", inline(&tried.item, 300)))
}

pub fn staged_checks(task: &Task) -> Option<String> {
    let runs = head_checks(task).filter(|run| run.read_only_staged && run.check.place == Place::Worktree);
    let checks: Vec<&String> = runs.map(|run| &run.check.name).collect();
    let verb = plural(checks.len(), "it asks", "they ask");
    let why = format!("{verb} git only for staged files, and dispatch's checkout has none");
    (!checks.is_empty()).then(|| format!("{} may have checked nothing: {why}.", names(&checks, 300)))
}

pub fn uncounted_ci(task: &Task, is_wanted: impl Fn(WhyUncounted) -> bool) -> Vec<String> {
    let checks = task.evidence.ci.iter().flat_map(|ci| &ci.uncounted).filter(|check| is_wanted(check.why));
    checks.map(|check| format!("The CI check {} {}.", code(&check.name), check.why)).collect()
}

fn left_out(task: &Task) -> Option<String> {
    let paths = &task.evidence.left_out.paths;
    (!paths.is_empty())
        .then(|| format!("The agent wrote files that are not in this pull request: {}.", names(paths, 600)))
}

fn history(task: &Task) -> Vec<String> {
    let mut notes = Vec::new();
    if !task.evidence.allowed_samples.is_empty() {
        notes.push("A person allowed text shaped like a token in this change, as a sample.".into());
    }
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
    notes.extend(flaky_checks(task));
    let pushed = task.history.adopted.iter().filter(|commit| task.landing().arrived.as_ref() != Some(commit));
    notes.extend(pushed.map(|commit| {
        format!("A person pushed to this branch (up to {}). Their commits were checked with the rest.", commit.short())
    }));
    if task.evidence.adopted {
        notes.push("dispatch lost its earlier record of this work. Everything shown here was checked again.".into());
    }
    notes
}

fn flaky_checks(task: &Task) -> Vec<String> {
    let mut notes = Vec::new();
    let runs = &task.evidence.checks;
    let mut named = std::collections::BTreeSet::new();
    let has_names = task.evidence.tests.as_ref().is_some_and(|(_, tests)| !tests.runners.is_empty());
    // Such a run may have been of other tests than a later one.
    let may_be_selected =
        |run: &CheckRun| has_names && run.check.name == Check::TEST && run.check.place == Place::TestCommit;
    // A failure that the base has shared, as while a service was down, says nothing about the change.
    let since_work = runs.iter().skip_while(|run| run.check.place != Place::Worktree);
    let on_base = since_work.filter(|run| !run.is_green() && task.history.bases.contains(&run.check.commit.sha));
    let shared = Vec::from_iter(on_base.map(|run| &run.check.name));
    let is_own_failure =
        |run: &CheckRun| !run.is_green() && !may_be_selected(run) && !shared.contains(&&run.check.name);
    for (position, red) in runs.iter().enumerate().filter(|(_, run)| is_own_failure(run)) {
        // A pass on this machine says nothing about a failure in CI.
        let clean = |run: &CheckRun| matches!(run.check.place, Place::CleanCheckout | Place::Forge);
        let same = |run: &CheckRun| {
            (&run.check.name, &run.check.command, &run.check.commit.tree, clean(run))
                == (&red.check.name, &red.check.command, &red.check.commit.tree, clean(red))
        };
        let name = code(&red.check.name);
        let commit = red.check.commit.sha.short();
        let is_reworded = task.builder.has_exact_title || !task.builder.headings_for_ci.is_empty();
        let note = if is_reworded && red.check.place == Place::Forge {
            format!("{name} failed and later passed on the same files ({commit}). The agent changed the title or text.")
        } else {
            format!("{name} is flaky: it failed and later passed on the same files ({commit}).")
        };
        if runs[position..].iter().any(|later| later.is_green() && same(later)) && named.insert(&red.check.name) {
            notes.push(note);
        }
    }
    notes
}
