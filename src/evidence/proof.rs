//! Looks for something that fails twice without a change and passes with it, the cheapest run first.

use std::collections::BTreeSet;

use super::change::WrittenTests;
use super::judge::{self, Without};
use super::known_failures;
use super::trials::{Trial, Trials};
use crate::model::{Blame, Commit, Exit, Grade, Halt, Result, Selection, Sha, TestRun, is_data_file};
use crate::render::excerpt;

const WITHOUT: &str = "without the change";
const WITHOUT_AGAIN: &str = "without the change, again";
const WITH: &str = "with the change";
const EXCERPT_BYTES: usize = 2000;

pub struct Question<'a> {
    pub head_run: &'a TestRun,
    /// The head's tests in the changed files.
    pub written: &'a WrittenTests,
    pub edited: &'a BTreeSet<String>,
    /// The run in which the new tests first failed, and its tree.
    pub failing_run: Option<&'a (Sha, TestRun)>,
    pub is_waived: bool,
}

pub struct Proof {
    pub grade: Grade,
    pub fixed: Vec<String>,
    /// The check that failed, if it is not `test`.
    pub check: Option<String>,
    pub output: String,
    /// The tests that failed without the change only once.
    pub flaky: Vec<String>,
    /// The base's code with the head's tests.
    pub without: Commit,
    /// Two runs of that, and the tests that they were for.
    pub run: TestRun,
    pub again: TestRun,
    pub only: Selection,
    /// The same tests on the head, if they are not the whole suite.
    pub control: Option<TestRun>,
}

/// Call this after the head has passed, so that a test which fails only until it has run once proves nothing.
pub fn find(trials: &mut Trials, question: &Question) -> Result<Proof> {
    let change = trials.change;
    let without = match question.failing_run {
        Some((tree, _)) if change.is_without_code(tree) => Commit { sha: change.base.sha.clone(), tree: tree.clone() },
        _ => change.without_code()?,
    };
    let mut proof = by_tests(trials, question, &without)?;
    if let Some(stronger) = with_new_settings(trials, question, &proof)? {
        return Ok(stronger);
    }
    if proof.grade != Grade::None {
        return Ok(proof);
    }

    if let Some(known) = by_known_failures(trials, question, &without)? {
        return Ok(known);
    }
    if !question.is_waived
        && let Some((check, output)) = by_other_check(trials, &without)?
    {
        proof.grade = Grade::ExitCode;
        proof.check = Some(check);
        proof.output = output;
    }
    Ok(proof)
}

fn by_tests(trials: &mut Trials, question: &Question, without: &Commit) -> Result<Proof> {
    match by_changed_files(trials, question, without)? {
        Some(proof) => Ok(proof),
        None => by_whole_suite(trials, question, without),
    }
}

/// A new test may run only with the change's manifests, as one of a new package does, or one that needs a new dependency.
/// Those can also break an old test of the base's code, so only the tests count that the `plain` runs never reached.
fn with_new_settings(trials: &mut Trials, question: &Question, plain: &Proof) -> Result<Option<Proof>> {
    let change = trials.change;
    let base = trials.base_run;
    let is_unreached = |id: &String| !plain.run.has_test(id) && !base.has_test(id);
    let may_have_such_test = if judge::runners(base, question.head_run).is_empty() {
        change.test_paths().iter().any(|path| change.is_new(path))
    } else {
        judge::results(base, question.head_run).passed().any(is_unreached)
    };
    if !matches!(plain.grade, Grade::None | Grade::LoadError) || !may_have_such_test {
        return Ok(None);
    }
    let Some(without) = change.with_new_settings(&plain.without)? else { return Ok(None) };

    let mut proof = by_tests(trials, question, &without)?;
    proof.fixed.retain(is_unreached);
    let is_stronger = match proof.grade {
        Grade::Named => !proof.fixed.is_empty(),
        Grade::LoadError => !proof.fixed.is_empty() && plain.grade == Grade::None,
        Grade::ExitCode => plain.grade == Grade::None,
        Grade::Waived | Grade::None => false,
    };
    Ok(is_stronger.then_some(proof))
}

fn by_changed_files(trials: &mut Trials, question: &Question, without: &Commit) -> Result<Option<Proof>> {
    let change = trials.change;
    let base = trials.base_run;
    let WrittenTests { paths, ids } = question.written;
    // Any other file may be a fixture that any test uses. A deleted one cannot make a test fail without the change.
    let is_own = |path: &&str| paths.iter().any(|own| own == path) || change.is_deleted(path);
    if !trials.can_select
        || paths.is_empty()
        || !change.test_paths().iter().all(is_own)
        || without.tree == change.head.tree
    {
        return Ok(None);
    }

    let only = Selection::Files(paths.clone());
    let run = trials.run(Trial::new(WITHOUT, without, &only))?;
    if !judge::names_a_failure(base, &run) {
        return Ok(None);
    }

    let again = second_run(trials, question, without, &only, &run)?;
    // A test may fail only because the others did not run first.
    let control = trials.run(Trial::new(WITH, change.head, &only))?;
    if !judge::repeats(base, question.head_run, &control, ids) {
        trials.can_select = false;
        return Ok(None);
    }
    let proof = Runs { without, only, run, again, control: Some(control) }.judge(trials, question);
    Ok(matches!(proof.grade, Grade::Named | Grade::LoadError).then_some(proof))
}

fn by_whole_suite(trials: &mut Trials, question: &Question, without: &Commit) -> Result<Proof> {
    let change = trials.change;
    let base = trials.base_run;
    let only = Selection::All;
    let run = if without.tree == change.head.tree {
        question.head_run.clone()
    } else if without.tree == change.base.tree && base.exit == Exit::SUCCESS {
        base.clone()
    } else {
        whole_run(trials, without)?
    };
    let again =
        if run.exit == Exit::SUCCESS { run.clone() } else { second_run(trials, question, without, &only, &run)? };
    Ok(Runs { without, only, run, again, control: None }.judge(trials, question))
}

pub fn whole_run(trials: &mut Trials, without: &Commit) -> Result<TestRun> {
    let trial = Trial::new(WITHOUT, without, &Selection::All);
    let mut run = trials.run(trial)?;
    if run.exit == Exit::SUCCESS && trials.skips_setup() && trials.change.project.config.workspace.setup.is_some() {
        trials.stop_skipping_setup();
        run = trials.run(trial)?;
    }

    // A registry or a service that is down must not pass for a failing test.
    if (run.setup_failed || run.exit == Exit::PAUSE) && trials.base_run.exit == Exit::SUCCESS {
        let again = trials.run(Trial::new("on the base", trials.change.base, &Selection::All))?;
        if again.exit != Exit::SUCCESS {
            return Err(machine_fault(&again));
        }
    }
    Ok(run)
}

pub fn machine_fault(run: &TestRun) -> Halt {
    let what = if run.setup_failed { run.excerpt.clone() } else { format!("the test command {}", run.exit) };
    Blame::Machine.fault(format!("on the unmodified base, {what}"), "run `dispatch doctor`")
}

/// Every other run leaves these out, so a change that fixes one shows only here.
fn by_known_failures(trials: &mut Trials, question: &Question, without: &Commit) -> Result<Option<Proof>> {
    let change = trials.change;
    if change.project.config.evidence.known_failures.is_empty() || change.base.tree == change.head.tree {
        return Ok(None);
    }

    let only = Selection::KnownFailures;
    let without = known_failures::before_fix(change, without);
    let run = trials.run(Trial::new(WITHOUT, without, &only))?;
    if !judge::names_a_failure(trials.base_run, &run) {
        return Ok(None);
    }
    let again = second_run(trials, question, without, &only, &run)?;
    let control = Some(trials.run(Trial::new(WITH, change.head, &only))?);
    let proof = Runs { without, only, run, again, control }.judge(trials, question);
    Ok(matches!(proof.grade, Grade::Named | Grade::LoadError).then_some(proof))
}

/// The check's name, and its failing output.
pub fn by_other_check(trials: &mut Trials, without: &Commit) -> Result<Option<(String, String)>> {
    check_that_fails_only(trials, Trial::new(WITHOUT, without, &Selection::All), Vec::new())
}

/// A check other than `test` and those that are `ruled_out`, which fails twice in this trial and passes on the head.
/// Returns its name and its failing output.
pub fn check_that_fails_only(
    trials: &mut Trials,
    trial: Trial,
    mut ruled_out: Vec<String>,
) -> Result<Option<(String, String)>> {
    let change = trials.change;
    // A formatter or a linter would object to the way in which dispatch has joined tests and code in one file.
    if trial.commit.tree == change.head.tree || !change.split.spliced.is_empty() {
        return Ok(None);
    }

    let again = format!("{}, again", trial.what);
    while let Some((name, output)) = trials.failing_check(trial, &|name| !ruled_out.iter().any(|out| out == name))? {
        let is_it = |other: &str| other == name;
        if trials.failing_check(Trial { what: &again, ..trial }, &is_it)?.is_some()
            && trials.failing_check(Trial::new(WITH, change.head, trial.only), &is_it)?.is_none()
        {
            return Ok(Some((name, excerpt::of_failure(&output.output, EXCERPT_BYTES))));
        }
        ruled_out.push(name);
    }
    Ok(None)
}

/// An earlier run of the same tree serves, if the same tests failed in it.
fn second_run(
    trials: &mut Trials,
    question: &Question,
    without: &Commit,
    only: &Selection,
    run: &TestRun,
) -> Result<TestRun> {
    let base = trials.base_run;
    let earlier = match question.failing_run {
        Some((tree, earlier)) if *tree == without.tree => Some(earlier),
        _ if without.tree == trials.change.base.tree => Some(base),
        _ => None,
    };
    if earlier.is_some_and(|earlier| judge::fails_alike(base, earlier, run)) {
        return Ok(run.clone());
    }
    trials.run(Trial::new(WITHOUT_AGAIN, without, only))
}

struct Runs<'a> {
    without: &'a Commit,
    only: Selection,
    run: TestRun,
    again: TestRun,
    control: Option<TestRun>,
}

impl Runs<'_> {
    fn judge(self, trials: &Trials, question: &Question) -> Proof {
        let Runs { without, only, run, again, control } = self;
        let change = trials.change;
        let split = &change.split;
        let grade_of = |run, other_run| {
            let without = Without {
                run,
                other_run,
                has_tests_of_new_items: !split.with_new_items.is_empty(),
                has_old_selection: change.edits_selection(),
                edited: question.edited,
                changes_only_fixtures: !split.test_files.is_empty()
                    && split.spliced.is_empty()
                    && split.test_files.iter().all(|path| is_data_file(path)),
            };
            judge::grade(trials.base_run, control.as_ref().unwrap_or(question.head_run), &without)
        };
        let (grade, fixed, flaky) = judge::twice(grade_of(&run, &again), grade_of(&again, &run));

        let output = match (grade, judge::load_error(&run), split.with_new_items.first()) {
            (Grade::LoadError, Some(error), _) => error.clone(),
            (Grade::LoadError, None, Some(path)) => {
                format!("{path} has tests in a module or on an item that the base lacks")
            }
            _ => run.excerpt.clone(),
        };
        Proof { grade, fixed, check: None, output, flaky, without: without.clone(), run, again, only, control }
    }
}
