//! Runs the whole suite for a verdict. A named test that fails gets one more chance, but only an exit code of 0 passes.

use super::test_run::{TestSpec, first_reporters, run_tests, run_tests_on_base, set_up};
use super::{judge, runners};
use crate::checks::{CheckOutput, Checkout};
use crate::config::Config;
use crate::model::{Exit, Result, Selection, TestRun};

pub struct SuiteRun {
    pub tests: TestRun,
    pub output: CheckOutput,
    /// The tests that failed, and then passed on the same files.
    pub flaky: Vec<String>,
}

/// `base` is the run that this one is compared with. Without one, this is that run.
pub fn run(checkout: &Checkout, config: &Config, base: Option<&TestRun>, log: &str) -> Result<SuiteRun> {
    let may_have_names = base.is_none_or(|base| !base.reports.is_empty());
    let outputs = if may_have_names { checkout.worktree.outputs()? } else { Vec::new() };
    let (tests, output) = match base {
        Some(base) => run_tests(checkout, config, &TestSpec::new(base.reporters, log))?,
        None => run_tests_on_base(checkout, config, log)?,
    };
    let mut last = SuiteRun { tests, output, flaky: Vec::new() };
    if !may_have_names || last.tests.exit == Exit::SUCCESS {
        return Ok(last);
    }

    let first = last.tests.clone();
    let base = base.unwrap_or(&first);
    let again = |only: &Selection, name: &str| -> Result<(TestRun, CheckOutput)> {
        let log = format!("{}-{name}.log", log.trim_end_matches(".log"));
        let spec = TestSpec { only, ..TestSpec::new(first.reporters, &log) };
        undo_run(checkout, config, &outputs, &spec)?;
        run_tests(checkout, config, &spec)
    };
    for suffix in ["", "-2", "-3"] {
        let failed = judge::failed_tests(base, &last.tests);
        if failed.is_empty() || matches!(last.tests.exit, Exit::SUCCESS | Exit::TimedOut) {
            break;
        }
        if runners::can_select(base) {
            let (alone, _) = again(&Selection::Tests(failed.clone()), &format!("failed-tests{suffix}"))?;
            if judge::fails_again(base, &failed, &alone) {
                break;
            }
        }

        (last.tests, last.output) = again(&Selection::All, &format!("again{suffix}"))?;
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

/// A test that passes only with what its failed run left behind would fail in every fresh clone.
fn undo_run(checkout: &Checkout, config: &Config, outputs: &[String], spec: &TestSpec) -> Result<()> {
    let worktree = &checkout.worktree;
    worktree.remove_outputs_since(outputs)?;
    worktree.ignore(&worktree.untracked()?, &checkout.commit.tree)?;
    if !worktree.matches(&checkout.commit.tree)? {
        worktree.restore(&checkout.commit)?;
        // Some of those edits may have been setup's.
        set_up(checkout, config, spec)?;
    }
    Ok(())
}

/// Like `run`, after `workspace.setup`. If that fails, so has the run. Also returns the flaky tests.
pub fn set_up_and_run(
    checkout: &Checkout,
    config: &Config,
    base: Option<&TestRun>,
    log: &str,
) -> Result<(TestRun, Vec<String>)> {
    let reporters = base.map_or(first_reporters(config), |base| base.reporters);
    if let Some(failed) = set_up(checkout, config, &TestSpec::new(reporters, log))? {
        return Ok((failed, Vec::new()));
    }
    let SuiteRun { tests, flaky, .. } = run(checkout, config, base, log)?;
    Ok((tests, flaky))
}
