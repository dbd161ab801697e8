//! Runs the user's test command unchanged, with variables that make its runners report each test.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use globset::GlobBuilder;

use super::{judge, output, reports};
use crate::checks::{CheckOutput, CheckSpec, Checkout};
use crate::config::Config;
use crate::host::environment::Environment;
use crate::host::{files, secrets};
use crate::model::{Check, Context, Exit, Reporters, Result, Selection, TestReport, TestRun, TestRunner};
use crate::render::{excerpt, text};

const REPORTERS: [(&str, &str); 4] = [
    ("sitecustomize.py", include_str!("reporters/sitecustomize.py")),
    ("preload.cjs", include_str!("reporters/preload.cjs")),
    ("node.mjs", include_str!("reporters/node.mjs")),
    ("vitest.mjs", include_str!("reporters/vitest.mjs")),
];
const RECORDS: &str = "results.jsonl";
/// For a command that sets PYTHONPATH, and so hides our plugin.
const PYTEST_XML: &str = "pytest.xml";
const LARGEST_REPORT: u64 = 64 << 20;
const EXCERPT_BYTES: usize = 2000;

pub struct TestSpec<'a> {
    pub reporters: Reporters,
    /// The log's file name.
    pub log: &'a str,
    pub only: &'a Selection,
    /// By default, `limits.check_time`.
    pub limit: Option<Duration>,
}

impl<'a> TestSpec<'a> {
    pub fn new(reporters: Reporters, log: &'a str) -> Self {
        Self { reporters, log, only: &Selection::All, limit: None }
    }
}

/// Runs `workspace.setup`. If it fails, returns that as a failed run with no report.
pub fn set_up(checkout: &Checkout, config: &Config, spec: &TestSpec) -> Result<Option<TestRun>> {
    let Some(command) = &config.workspace.setup else { return Ok(None) };

    let log = Some(spec.log.into());
    let setup = checkout.run(&CheckSpec { log, limit: spec.limit, ..CheckSpec::new(Check::SETUP, command) })?;
    Ok((!setup.passed()).then(|| TestRun {
        exit: setup.exit,
        millis: setup.millis,
        excerpt: format!("`workspace.setup` {}", setup.failure()),
        reporters: spec.reporters,
        reports: BTreeMap::new(),
        setup_failed: true,
    }))
}

pub fn set_up_and_test(checkout: &Checkout, config: &Config, spec: &TestSpec) -> Result<TestRun> {
    if checkout.is_set_up {
        let (run, _) = run_tests(checkout, config, spec)?;
        // A pass may come from the head's code, if setup installs that outside the checkout.
        if run.exit != Exit::SUCCESS {
            return Ok(run);
        }
    }
    set_up(checkout, config, spec)?.map_or_else(|| Ok(run_tests(checkout, config, spec)?.0), Ok)
}

pub fn set_up_and_test_base(checkout: &Checkout, config: &Config, log: &str) -> Result<TestRun> {
    let failed = set_up(checkout, config, &TestSpec::new(first_reporters(config), log))?;
    failed.map_or_else(|| Ok(run_tests_on_base(checkout, config, log)?.0), Ok)
}

fn first_reporters(config: &Config) -> Reporters {
    if config.evidence.report.is_some() { Reporters::Off } else { Reporters::All }
}

/// Runs the tests on the untouched base, and chooses the reporters for all later runs.
pub fn run_tests_on_base(checkout: &Checkout, config: &Config, log: &str) -> Result<(TestRun, CheckOutput)> {
    let first = run_tests(checkout, config, &TestSpec::new(first_reporters(config), log))?;
    let mut next = judge::other_reporters(&first.0, &first.1.output);
    while let Some(reporters) = next {
        let (run, output) = run_tests(checkout, config, &TestSpec::new(reporters, log))?;
        if output.passed() || reporters == Reporters::BesideOwn && !run.reports.is_empty() {
            return Ok((run, output));
        }
        next = judge::other_reporters(&run, &output.output);
    }
    // It fails without them too, so they are not the cause.
    Ok(first)
}

pub fn run_tests(checkout: &Checkout, config: &Config, spec: &TestSpec) -> Result<(TestRun, CheckOutput)> {
    let root = checkout.worktree.path.canonicalize()?;
    let folder = checkout.worktree.note("reporters");
    files::remove(&folder)?;
    REPORTERS.iter().try_for_each(|(name, text)| files::write(&folder.join(name), text))?;
    // A report from an earlier run must not pass for this one's.
    junit_files(&root, config)?.iter().try_for_each(|(path, _)| files::remove(path))?;

    let output = checkout.run(&CheckSpec {
        env: variables(config, spec, &folder.to_string_lossy()),
        writable: vec![folder.clone()],
        log: Some(spec.log.into()),
        limit: spec.limit,
        ..CheckSpec::new(Check::TEST, config.checks.get(Check::TEST).context("`checks.test` is missing")?)
    })?;

    // Ids must be the same in every checkout.
    let clean = |text: &str| secrets::mask(&text.replace(&format!("{}/", root.display()), ""));
    let mut found: BTreeMap<TestRunner, TestReport> = BTreeMap::new();
    if config.evidence.report.is_none() {
        found = output::read(&text::plain(&output.output));
        found.extend(reports::records(&clean(&read(&folder.join(RECORDS)).unwrap_or_default())));
        if !found.contains_key(&TestRunner::Pytest)
            && let Some(xml) = read(&folder.join(PYTEST_XML))
        {
            found.insert(TestRunner::Pytest, reports::junit(&clean(&xml)));
        }
    }
    for (_, xml) in junit_files(&root, config)? {
        found.entry(TestRunner::Junit).or_default().merge(reports::junit(&clean(&xml)));
    }
    let excerpt =
        if output.passed() { String::new() } else { clean(&excerpt::of_failure(&output.output, EXCERPT_BYTES)) };
    let exit = output.exit;
    let millis = output.millis;
    let reporters = spec.reporters;
    Ok((TestRun { exit, millis, excerpt, reporters, reports: found, setup_failed: false }, output))
}

/// Every runner's variable is set, since the command may start any of them through a script.
fn variables(config: &Config, spec: &TestSpec, folder: &str) -> Vec<String> {
    // Python would take old bytecode for a file that changed within the second and kept its size.
    let mut variables = vec!["PYTHONDONTWRITEBYTECODE=1".to_owned()];
    if spec.reporters == Reporters::Off {
        return variables;
    }
    let quoted = |name: &str| format!("\"{}/{name}\"", folder.replace('\\', "\\\\").replace('"', "\\\""));
    let readable = if spec.reporters == Reporters::All { "--test-reporter=spec" } else { "" };
    let node = format!(
        "--require {} --test-reporter={} --test-reporter-destination=stderr {readable} --test-reporter-destination=stdout",
        quoted("preload.cjs"),
        quoted("node.mjs")
    );
    let pytest =
        format!("--junitxml={} -o junit_family=xunit1 --continue-on-collection-errors --maxfail=0", quoted(PYTEST_XML));
    let only = if let Selection::Tests(ids) = spec.only { &ids[..] } else { &[] };
    let go_tests: Vec<&str> = only
        .iter()
        .map(|id| crate::model::test_name(id))
        .filter(|name| name.starts_with("Test") && !name.contains(' '))
        .collect();
    let go_filter = if go_tests.is_empty() { String::new() } else { format!(" -run=^({})$", go_tests.join("|")) };
    let own = Environment::untrusted().configured(&config.workspace.env);
    let additions = [
        ("PYTHONPATH", folder.to_owned(), ":"),
        ("PYTEST_ADDOPTS", pytest, " "),
        ("NODE_OPTIONS", node, " "),
        // Go replays cached passes unless it is given a count.
        ("GOFLAGS", format!("-v -count=1{go_filter}"), " "),
    ];
    variables.extend(additions.map(|(name, ours, separator)| match own.get(name) {
        Some(theirs) => format!("{name}={ours}{separator}{}", theirs.display()),
        None => format!("{name}={ours}"),
    }));
    variables.extend([
        format!("DISPATCH_TEST_RESULTS={folder}/{RECORDS}"),
        format!("DISPATCH_TEST_ONLY={}", only.join("\n")),
        "NEXTEST_STATUS_LEVEL=pass".into(),
        "NEXTEST_SUCCESS_OUTPUT=immediate".into(),
    ]);
    variables
}

/// The code under test writes these files, so a link, a pipe or a huge file counts as missing.
fn read(path: &Path) -> Option<String> {
    path.symlink_metadata().ok().filter(|file| file.is_file() && file.len() <= LARGEST_REPORT)?;
    Some(String::from_utf8_lossy(&fs::read(path).ok()?).into())
}

/// The JUnit files that `evidence.report` matches, with their text. Links are not followed.
fn junit_files(root: &Path, config: &Config) -> Result<Vec<(PathBuf, String)>> {
    let Some(pattern) = config.evidence.report.as_deref().map(|pattern| pattern.trim_start_matches("./")) else {
        return Ok(Vec::new());
    };
    let glob = GlobBuilder::new(pattern).literal_separator(true).build()?.compile_matcher();
    let fixed: PathBuf = pattern.split('/').take_while(|part| !part.contains(['*', '?', '[', '{'])).collect();
    let mut found = Vec::new();
    let mut pending = files::list(root)?;
    while let Some(path) = pending.pop() {
        let relative = path.strip_prefix(root)?;
        if glob.is_match(relative)
            && let Some(xml) = read(&path).filter(|xml| xml.contains("<testsuite"))
        {
            found.push((path, xml));
        } else if (fixed.starts_with(relative) || relative.starts_with(&fixed)) && !path.is_symlink() && path.is_dir() {
            pending.extend(files::list(&path).unwrap_or_default());
        }
    }
    Ok(found)
}
