//! Runs the whole suite for a verdict. A named test that fails gets one more chance, but only an exit code of 0 passes.

use super::test_run::{TestSpec, first_reporters, run_tests, set_up};
use super::{judge, known_failures, runners};
use crate::checks::{CheckOutput, Checkout};
use crate::config::Config;
use crate::model::{Exit, Reporters, Result, Selection, TestRun};

pub struct SuiteRun {
    pub tests: TestRun,
    pub output: CheckOutput,
    /// The tests that failed, and then passed on the same files.
    pub flaky: Vec<String>,
}

/// `base` is the run that this one is compared with. Without one, this is that run.
pub fn run(checkout: &Checkout, config: &Config, base: Option<&TestRun>, log: &str) -> Result<SuiteRun> {
    run_check(checkout, config, base, test_spec(config, base, log))
}

/// Like `run`, after `workspace.setup`. If that fails, so has the run. Also returns the flaky tests.
pub fn set_up_and_run(
    checkout: &Checkout,
    config: &Config,
    base: Option<&TestRun>,
    log: &str,
) -> Result<(TestRun, Vec<String>)> {
    if let Some(failed) = set_up(checkout, config, &test_spec(config, base, log))? {
        return Ok((failed, Vec::new()));
    }
    let SuiteRun { tests, flaky, .. } = run(checkout, config, base, log)?;
    Ok((tests, flaky))
}

/// Runs the tests on the untouched base with no second chance, and chooses the reporters for all later runs.
pub fn first_run(checkout: &Checkout, config: &Config, log: &str) -> Result<(TestRun, CheckOutput)> {
    Suite::new(checkout, config, test_spec(config, None, log))?.choose_reporters()
}

/// Like `run`, for any configured check.
pub(super) fn run_check(
    checkout: &Checkout,
    config: &Config,
    base: Option<&TestRun>,
    spec: TestSpec,
) -> Result<SuiteRun> {
    if base.is_some_and(|base| base.reports.is_empty()) {
        let (tests, output) = run_tests(checkout, config, &spec)?;
        return Ok(SuiteRun { tests, output, flaky: Vec::new() });
    }

    let mut suite = Suite::new(checkout, config, spec)?;
    let (tests, output) = match base {
        Some(_) => run_tests(checkout, config, &spec)?,
        None => suite.choose_reporters()?,
    };
    let first = SuiteRun { tests, output, flaky: Vec::new() };
    if first.tests.exit == Exit::SUCCESS {
        return Ok(first);
    }
    suite.spec.reporters = first.tests.reporters;
    suite.past_chance(&base.unwrap_or(&first.tests).clone(), first)
}

fn test_spec<'a>(config: &Config, base: Option<&TestRun>, log: &'a str) -> TestSpec<'a> {
    TestSpec::new(base.map_or(first_reporters(config), |base| base.reporters), log)
}

/// One check in a checkout, where it may have to run several times.
struct Suite<'a> {
    checkout: &'a Checkout<'a>,
    config: &'a Config,
    spec: TestSpec<'a>,
    /// What was there before the first run.
    outputs: Vec<String>,
}

impl<'a> Suite<'a> {
    fn new(checkout: &'a Checkout, config: &'a Config, spec: TestSpec<'a>) -> Result<Self> {
        Ok(Self { checkout, config, spec, outputs: checkout.worktree.outputs()? })
    }

    fn choose_reporters(&self) -> Result<(TestRun, CheckOutput)> {
        let first = run_tests(self.checkout, self.config, &self.spec)?;
        let mut next = judge::other_reporters(&first.0, &first.1.output);
        while let Some(reporters) = next {
            let (run, output) = self.again("plain", self.config, TestSpec { reporters, ..self.spec })?;
            if output.passed() || reporters == Reporters::BesideOwn && !run.reports.is_empty() {
                return Ok((run, output));
            }
            next = judge::other_reporters(&run, &output.output);
        }
        // It fails without them too, so they are not the cause.
        Ok(first)
    }

    fn past_chance(&self, base: &TestRun, mut last: SuiteRun) -> Result<SuiteRun> {
        for suffix in ["", "-2", "-3"] {
            let failed = failures(base, &last.tests);
            if failed.is_empty() || matches!(last.tests.exit, Exit::SUCCESS | Exit::TimedOut) {
                break;
            }
            if runners::can_select(base) && self.fail_alone(base, &last.tests, &format!("failed-tests{suffix}"))? {
                break;
            }

            (last.tests, last.output) = self.again(&format!("again{suffix}"), self.config, self.spec)?;
            let results = judge::results(base, &last.tests);
            let (passed, still_failing): (Vec<_>, Vec<_>) =
                failed.into_iter().partition(|id| last.output.passed() || results.passes(id) > 0);
            last.flaky.extend(passed);
            // Otherwise it is other tests that have failed now, and they get their chance too.
            if !still_failing.is_empty() {
                break;
            }
        }
        Ok(last)
    }

    /// Whether one of the failures of this `run` recurs when only they are run.
    fn fail_alone(&self, base: &TestRun, run: &TestRun, name: &str) -> Result<bool> {
        let failed = failures(base, run);
        let (alone, _) = if judge::load_error(run).is_some() {
            // Only an entry with `*` can select the tests of a file that has not named them.
            let config = known_failures::listing(self.config, &failed);
            self.again(name, &config, TestSpec { only: &Selection::KnownFailures, ..self.spec })?
        } else {
            self.again(name, self.config, TestSpec { only: &Selection::Tests(failed.clone()), ..self.spec })?
        };
        Ok(failures(base, &alone).iter().any(|id| failed.binary_search(id).is_ok()))
    }

    /// A test that passes only with what its failed run left behind would fail in every fresh clone, so that goes first.
    fn again(&self, name: &str, config: &Config, spec: TestSpec) -> Result<(TestRun, CheckOutput)> {
        let log = format!("{}-{name}.log", spec.log.trim_end_matches(".log"));
        let spec = TestSpec { log: &log, ..spec };
        let Checkout { worktree, commit, .. } = self.checkout;
        worktree.remove_outputs_since(&self.outputs)?;
        worktree.ignore(&worktree.untracked()?, &commit.tree)?;
        if !worktree.matches(&commit.tree)? {
            worktree.restore(commit)?;
            // Some of those edits may have been setup's.
            set_up(self.checkout, config, &spec)?;
        }
        run_tests(self.checkout, config, &spec)
    }
}

/// The failed tests, and each file that does not load as an entry of `evidence.known_failures`. In order.
fn failures(base: &TestRun, run: &TestRun) -> Vec<String> {
    let mut failures = judge::failed_tests(base, run);
    failures.extend(runners::unloaded_files(run));
    failures.sort();
    failures.dedup();
    failures
}
