//! Runs the user's test command unchanged, with variables that make its runners report each test.

use std::collections::BTreeMap;
use std::time::Duration;

use strum::IntoEnumIterator;

use super::entries::Entries;
use super::reports;
use super::runners::{self, Finished, Request, junit};
use crate::checks::{CheckOutput, CheckSpec, Checkout};
use crate::config::Config;
use crate::host::environment::Environment;
use crate::host::files;
use crate::model::{Check, Context, Exit, Reporters, Result, Selection, TestFile, TestReport, TestRun, TestRunner};
use crate::render::{excerpt, text};

const RECORDS: &str = "results.jsonl";
const EXCERPT_BYTES: usize = 2000;
const SLOWEST: u32 = 4;
const CARGO_FAILURE: Exit = Exit::Code(101);

#[derive(Clone, Copy)]
pub struct TestSpec<'a> {
    /// The name of a configured check.
    pub check: &'a str,
    pub reporters: Reporters,
    /// The log's file name.
    pub log: &'a str,
    pub only: &'a Selection,
    /// By default, `limits.check_time`.
    pub limit: Option<Duration>,
    pub extra_file: Option<&'a TestFile>,
}

impl<'a> TestSpec<'a> {
    pub fn new(reporters: Reporters, log: &'a str) -> Self {
        Self { check: Check::TEST, reporters, log, only: &Selection::All, limit: None, extra_file: None }
    }
}

/// How long to wait for a run that may hang, going by the `usual` one of the whole suite.
pub fn patience(usual: &TestRun, least: Duration) -> Duration {
    least.max(Duration::from_millis(usual.millis) * SLOWEST)
}

/// Runs `workspace.setup`. If it fails, returns that as a failed run with no report.
pub fn set_up(checkout: &Checkout, config: &Config, spec: &TestSpec) -> Result<Option<TestRun>> {
    let Some(command) = &config.workspace.setup else { return Ok(None) };

    let setup = checkout.run(&CheckSpec {
        log: Some(spec.log.into()),
        limit: spec.limit,
        extra_file: spec.extra_file,
        ..CheckSpec::new(Check::SETUP, command)
    })?;
    Ok((!setup.passed()).then(|| TestRun {
        exit: setup.exit,
        millis: setup.millis,
        excerpt: format!("`workspace.setup` {}", setup.failure()),
        reporters: spec.reporters,
        reports: BTreeMap::new(),
        setup_failed: true,
    }))
}

pub fn first_reporters(config: &Config) -> Reporters {
    if config.evidence.report.is_some() { Reporters::Off } else { Reporters::All }
}

pub fn run_tests(checkout: &Checkout, config: &Config, spec: &TestSpec) -> Result<(TestRun, CheckOutput)> {
    // Selecting its tests and reading their results need the file too.
    let _laid_over = spec.extra_file.map(|file| checkout.worktree.lay_over(file)).transpose()?;
    let request = Request {
        command: config.checks.get(spec.check).with_context(|| format!("`checks.{}` is missing", spec.check))?,
        only: spec.only,
        known_failures: &Entries::of_checkout(checkout, config)?.all(),
        reporters: spec.reporters,
        root: &checkout.worktree.path.canonicalize()?,
        folder: &checkout.worktree.tools(),
        own: &Environment::untrusted().configured(&config.workspace.env),
    };
    let report = if spec.check == Check::TEST { config.evidence.report.as_deref() } else { None };
    let junit_files = || junit::find(request.root, report);
    // A report from an earlier run must not pass for this one's.
    junit_files()?.iter().try_for_each(|(path, _)| files::remove(path))?;

    let mut output = checkout.run(&CheckSpec {
        env: prepare(&request)?,
        writable: vec![request.folder.into()],
        log: Some(spec.log.into()),
        limit: spec.limit,
        ..CheckSpec::new(spec.check, request.command)
    })?;

    let finished = Finished { request: &request, output: &text::plain(&output.output), junit: &junit_files()? };
    let reports =
        if report.is_some() { runners::read(&finished, [TestRunner::Junit].into_iter()) } else { read(&finished) };
    // So that no red test binary keeps the others from running, cargo is not told of it in a selected run.
    let has_failed = |report: &TestReport| report.failed().next().is_some();
    if *spec.only != Selection::All && output.passed() && reports.get(&TestRunner::Cargo).is_some_and(has_failed) {
        output.exit = CARGO_FAILURE;
    }
    let excerpt = if output.passed() {
        String::new()
    } else {
        request.clean(&excerpt::of_failure(&output.output, EXCERPT_BYTES))
    };
    let exit = output.exit;
    let millis = output.millis;
    let reporters = spec.reporters;
    Ok((TestRun { exit, millis, excerpt, reporters, reports, setup_failed: false }, output))
}

/// Fills the reporters' folder, and returns the command's variables.
fn prepare(request: &Request) -> Result<Vec<String>> {
    runners::reset_folder(request)?;

    // Python would take old bytecode for a file that changed within the second and kept its size.
    let mut variables = vec!["PYTHONDONTWRITEBYTECODE=1".to_owned()];
    if request.reporters != Reporters::Off {
        variables.push(format!("DISPATCH_TEST_RESULTS={}", request.folder.join(RECORDS).display()));
        variables.extend(runners::prepare(request)?);
    }
    Ok(variables)
}

fn read(run: &Finished) -> BTreeMap<TestRunner, TestReport> {
    let records = runners::read_report(&run.request.folder.join(RECORDS)).unwrap_or_default();
    let mut found = reports::records(&run.request.clean(&records));
    found.extend(runners::read(run, TestRunner::iter().filter(|runner| !found.contains_key(runner))));
    found
}
