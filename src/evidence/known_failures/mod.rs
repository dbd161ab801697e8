//! The tests in `evidence.known_failures`, which every other run leaves out.

mod find;
mod of_change;

use std::slice;
use std::time::Duration;

pub use find::{MOST, find, to_list};
pub use of_change::{added_by, before_fix, broken_again, broken_by, fixed_by, may_be_its_test};

use super::entries::Entries;
use super::runners;
use super::test_run::{self, TestSpec, run_tests};
use crate::checks::{CheckOutput, Checkout};
use crate::config::Config;
use crate::context::{ConfigFiles, Project};
use crate::host::files;
use crate::model::{Exit, Result, Selection, Sha, TestReport, TestRun, is_known_failure};

const LEAST_TIME: Duration = Duration::from_secs(60);

/// How long to wait for them, since a test may be listed because it hangs. `usual` is a run of the whole suite.
pub fn patience(usual: &TestRun) -> Duration {
    test_run::patience(usual, LEAST_TIME)
}

/// Like `run_tests`. If that is for the known failures, one that fails, hangs or crashes does not hide the others.
pub fn run(checkout: &Checkout, config: &Config, usual: &TestRun, spec: &TestSpec) -> Result<(TestRun, CheckOutput)> {
    if *spec.only != Selection::KnownFailures {
        return run_tests(checkout, config, spec);
    }
    let spec = TestSpec { limit: spec.limit.or(Some(patience(usual))), ..*spec };
    let entries = &config.evidence.known_failures;
    let (mut all, mut output) = run_tests(checkout, config, &spec)?;
    let has_ended = all.exit != Exit::TimedOut && !all.reports.values().any(|report| report.unfinished);
    if has_ended || entries.len() == 1 {
        add_unreached(checkout, config, &spec, &mut all, &mut output)?;
        return Ok((all, output));
    }

    all.reports.clear();
    all.excerpt.clear();
    output.output.clear();
    for entry in entries {
        let (alone, its) = run_tests(checkout, &listing(config, slice::from_ref(entry)), &spec)?;
        for (runner, report) in alone.reports {
            all.reports.entry(runner).or_default().merge(TestReport { unfinished: false, ..report });
        }
        if !matches!(alone.exit, Exit::SUCCESS | Exit::TimedOut) {
            all.exit = alone.exit;
            all.excerpt += &format!("{}\n", alone.excerpt);
            output.output += &its.output;
        }
    }
    output.exit = all.exit;
    files::write(&output.log, &output.output)?;
    Ok((all, output))
}

/// A command may stop at its first failure. So while it fails, the entries that have no result yet run without the others.
fn add_unreached(
    checkout: &Checkout,
    config: &Config,
    spec: &TestSpec,
    all: &mut TestRun,
    output: &mut CheckOutput,
) -> Result<()> {
    let mut entries = config.evidence.known_failures.clone();
    let mut last = all.clone();
    while last.exit != Exit::SUCCESS {
        let asked = entries.len();
        let unloaded = runners::unloaded_files(&last);
        let reached = Vec::from_iter(last.reports.values().flat_map(|report| report.tests.keys()).chain(&unloaded));
        entries.retain(|entry| !reached.iter().any(|id| is_known_failure(entry, id)));
        if entries.is_empty() || entries.len() == asked {
            break;
        }

        let (run, its) = run_tests(checkout, &listing(config, &entries), spec)?;
        all.join(run.clone());
        output.output += &its.output;
        files::write(&output.log, &output.output)?;
        last = run;
    }
    Ok(())
}

/// Whether a listed test that was asked for may be missing from this run of `checks.test`, because another check has it.
pub fn may_lack_one(checkout: &Checkout, config: &Config, only: &Selection, run: &TestRun) -> Result<bool> {
    match only {
        Selection::KnownFailures => Ok(true),
        Selection::Tests(ids) => {
            let entries = Entries::of_checkout(checkout, config)?;
            Ok(ids.iter().any(|id| entries.cover(id) && !run.has_test(id)))
        }
        Selection::All | Selection::Files(_) => Ok(false),
    }
}

/// The same configuration with these known failures.
pub fn listing(config: &Config, entries: &[String]) -> Config {
    let mut config = config.clone();
    config.evidence.known_failures = entries.into();
    config
}

/// Today's entries, and those of an older `base`. A test that has been fixed since, and taken off the list, still fails there.
pub fn since(project: &Project, base: &Sha) -> Vec<String> {
    let mut entries = project.config.evidence.known_failures.clone();
    let files = ConfigFiles::from_commit(&project.git, &project.setting.base, base);
    if let Ok(old) = files.and_then(|files| files.config()) {
        entries.retain(|entry| !old.evidence.known_failures.contains(entry));
        entries.extend(old.evidence.known_failures);
    }
    entries
}
