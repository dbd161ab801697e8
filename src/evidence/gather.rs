//! Gathers the test evidence for a change, in throwaway checkouts. It needs no task and writes no journal.

use std::collections::BTreeMap;
use std::fs::File;
use std::time::{Duration, Instant, SystemTime};

use super::judge::{self, Without};
use super::split::{self, ChangedFile, CodeHunk, Split, TestFiles};
use super::test_run::{TestSpec, run_tests, set_up, set_up_and_test, set_up_and_test_base};
use crate::checks::Checkout;
use crate::context::Project;
use crate::model::{
    Blame, Check, Commit, Context, Difference, Exit, Grade, Halt, HunkResult, Result, RevertedHunk, Selection, Sha,
    TestEvidence, TestRun, TestRunner, Version, Waiver, is_data_file,
};

/// A reverted hunk can cause an endless loop, which must not use up the time for all the others.
const LEAST_HUNK_TIME: Duration = Duration::from_secs(20);
const SLOWEST_HUNK: u32 = 4;
/// Their ids have to fit in a variable.
const MOST_TRIED_FIRST: usize = 50;
/// Each edit is searched for the name of every test.
const MOST_EDITS: usize = 50;

pub struct Request<'a, 'p> {
    /// The merge base.
    pub base: &'a Commit,
    pub head: &'a Commit,
    /// Runs that the caller already has, from `run_tests_on_base` and `run_tests`.
    pub base_run: Option<TestRun>,
    pub head_run: Option<TestRun>,
    /// The run in which the new tests first failed.
    pub failing_run: Option<TestRun>,
    pub waiver: Option<Waiver>,
    /// What the names of the logs start with.
    pub log: &'a str,
    /// Makes a throwaway checkout of a commit, named `base` or `head`. If both runs are given, only one exists at a time.
    pub open: &'a dyn Fn(&str, Commit) -> Result<Checkout<'p>>,
    pub progress: &'a mut dyn FnMut(String),
}

pub fn gather<'p>(project: &Project, request: Request<'_, 'p>) -> Result<TestEvidence> {
    let Request { base, head, base_run, head_run, failing_run, waiver, log, open, progress } = request;
    let differences = project.git.differences(&base.sha, &head.sha)?;
    let differences = differences.into_iter().map(|difference| (difference.path.clone(), difference)).collect();
    let change = Change { project, base, head, differences, log };
    let mut on_base = None;
    let mut on_head = None;

    let base_run = match base_run {
        Some(run) => run,
        None => {
            progress("running the tests on the base".into());
            change.test_base(on_base.insert(open("base", base.clone())?))?
        }
    };
    let test = |checkout: &Checkout, name| {
        change.refresh_times(checkout)?;
        set_up_and_test(checkout, &project.config, &TestSpec::new(base_run.reporters, &change.log(name)))
    };
    let head_run = match head_run {
        Some(run) => run,
        None => {
            progress("running the tests with the change".into());
            test(on_head.insert(open("head", head.clone())?), "head")?
        }
    };
    let switch = |existing: Option<Checkout<'p>>, name, commit: Commit| match existing {
        Some(mut checkout) => {
            checkout.commit.sha = commit.sha;
            checkout.switch_to(&commit.tree).map(|()| checkout)
        }
        None => open(name, commit),
    };
    let mut evidence = judge::compare(&base_run, &head_run);
    let split = change.split(!evidence.runners.is_empty())?;
    evidence.changed_tests = split.changed_tests.clone();
    if evidence.failure.is_some() {
        return Ok(evidence);
    }

    // This comes after the head has passed, so that a test which fails only the first time proves nothing.
    let tree = change.base_with_tests(&split)?;
    let run = if tree == head.tree {
        head_run.clone()
    } else if tree == base.tree && base_run.exit == Exit::SUCCESS {
        base_run.clone()
    } else {
        progress("running the tests without the change".into());
        let mut checkout = switch(on_base.take(), "base", Commit { sha: base.sha.clone(), tree: tree.clone() })?;
        let run = test(&checkout, "without")?;
        // A registry or a service that is down must not pass for a failing test.
        if (run.setup_failed || run.exit == Exit::PAUSE) && base_run.exit == Exit::SUCCESS {
            checkout.switch_to(&base.tree)?;
            let again = test(&checkout, "base")?;
            if again.exit != Exit::SUCCESS {
                return Err(change.machine_fault(&again));
            }
        }
        // The hunks can use what this checkout has built.
        on_head.get_or_insert(checkout);
        run
    };
    drop(on_base);
    let without = Without {
        run: &run,
        has_new_modules: !split.new_modules.is_empty(),
        has_old_selection: change.edits_selection_outside(&split),
        edits: &change.texts_up_to(split.changed_tests.iter().filter_map(|edit| Some((&*edit.path, edit.line?))))?,
        additions: &change.texts_up_to(split.additions.iter().map(|(path, line)| (&**path, *line)))?,
        changes_only_fixtures: !split.test_files.is_empty()
            && split.spliced.is_empty()
            && split.test_files.iter().all(|path| is_data_file(path)),
    };
    (evidence.grade, evidence.fixed) = judge::grade(&base_run, &head_run, &without);
    judge::forgive_generated_ids(&mut evidence.lost, &base_run, &head_run, &run);
    evidence.abandoned = judge::abandoned(&base_run, &head_run, &run, failing_run.as_ref());
    evidence.output = match (evidence.grade, judge::load_error(&run)) {
        (Grade::LoadError, Some(error)) => error.clone(),
        (Grade::LoadError, None) => format!("{} has tests in a module that the base lacks", split.new_modules[0]),
        _ => run.excerpt.clone(),
    };
    if evidence.grade == Grade::None && waiver.is_some() {
        evidence.grade = Grade::Waived;
        evidence.waiver = waiver;
    }

    let hunk_time = project.config.hunk_time();
    evidence.hunks_need_sandbox = hunk_time.is_none() && evidence.grade != Grade::None && !split.hunks.is_empty();
    let deadline = Instant::now() + hunk_time.map_or(Duration::ZERO, |time| time.0);
    let patience = LEAST_HUNK_TIME.max(Duration::from_millis(head_run.millis) * SLOWEST_HUNK);
    for hunk in &split.hunks {
        let is_tried = evidence.grade != Grade::None && Instant::now() < deadline;
        let result = match is_tried.then(|| change.reverted(hunk)).transpose()? {
            None => HunkResult::NotTried,
            // The change has only this hunk, so that run is done already.
            Some(reverted) if reverted == tree => judge::hunk_result(&base_run, &run),
            Some(tree) => {
                progress(format!("running the tests with {}:{} reverted", hunk.path, hunk.line));
                let checkout = switch(on_head.take(), "head", Commit { sha: head.sha.clone(), tree })?;
                let until = deadline.min(Instant::now() + patience);
                match change.try_hunk(on_head.insert(checkout), &base_run, &evidence, until)? {
                    HunkResult::Timeout if Instant::now() >= deadline => HunkResult::NotTried,
                    result => result,
                }
            }
        };
        evidence.hunks.push(RevertedHunk { path: hunk.path.clone(), line: hunk.line, result });
    }
    Ok(evidence)
}

struct Change<'a> {
    project: &'a Project,
    base: &'a Commit,
    head: &'a Commit,
    /// By path.
    differences: BTreeMap<String, Difference>,
    log: &'a str,
}

impl Change<'_> {
    fn log(&self, name: &str) -> String {
        format!("{}-{name}.log", self.log)
    }

    fn machine_fault(&self, run: &TestRun) -> Halt {
        let what = if run.setup_failed { run.excerpt.clone() } else { format!("the test command {}", run.exit) };
        Blame::Machine.fault(format!("on the unmodified base, {what}"), "run `dispatch doctor`")
    }

    fn split(&self, has_names: bool) -> Result<Split> {
        let Project { git, config, .. } = self.project;
        let tests = TestFiles::new(&config.evidence.tests)?;
        let command = &config.checks[Check::TEST];
        let mut files = Vec::new();
        for change in git.changes(&self.base.sha, &self.head.sha)? {
            let path = change.path.as_str();
            let is_test = tests.has(path) || !has_names && !tests.excludes(path) && split::selects_tests(path, command);
            let text =
                |commit: &Commit| Result::<_>::Ok(git.read_texts(&commit.sha, &[path])?.remove(0).unwrap_or_default());
            let source = |ending| {
                let is_wanted = path.ends_with(ending) && !is_test && !change.is_link;
                is_wanted.then(|| Result::<_>::Ok((text(self.base)?, text(self.head)?))).transpose()
            };
            let rust = source(".rs")?;
            let python = source(".py")?;
            files.push(ChangedFile { is_test, rust, python, change });
        }
        Ok(split::split(&files))
    }

    /// Whether a file that selects the tests has changed, and counts as code.
    fn edits_selection_outside(&self, split: &Split) -> bool {
        let command = &self.project.config.checks[Check::TEST];
        self.differences.keys().any(|path| split::selects_tests(path, command) && !split.test_files.contains(path))
    }

    fn difference(&self, path: &str) -> Result<&Difference> {
        self.differences.get(path).context("git listed two different diffs")
    }

    /// The head's text up to each of these lines.
    fn texts_up_to<'t>(&self, places: impl Iterator<Item = (&'t str, u32)>) -> Result<Vec<String>> {
        let (paths, lines): (Vec<&str>, Vec<u32>) = places.take(MOST_EDITS).unzip();
        let texts = if paths.is_empty() { Vec::new() } else { self.project.git.read_texts(&self.head.sha, &paths)? };
        let start =
            |(text, line): (Option<String>, u32)| Some(text?.split_inclusive('\n').take(line as usize).collect());
        Ok(texts.into_iter().zip(lines).filter_map(start).collect())
    }

    /// A version of a changed file with this content.
    fn store(&self, path: &str, content: &[u8]) -> Result<Version> {
        Ok(Version { mode: self.difference(path)?.new.mode.clone(), object: self.project.git.store(content)? })
    }

    fn base_with_tests(&self, split: &Split) -> Result<Sha> {
        let whole = split.test_files.iter().map(|path| Ok((path.as_str(), self.difference(path)?.new.clone())));
        let spliced = split.spliced.iter().map(|(path, text)| Ok((path.as_str(), self.store(path, text.as_bytes())?)));
        self.project.git.edit_tree(&self.base.tree, &whole.chain(spliced).collect::<Result<Vec<_>>>()?)
    }

    fn reverted(&self, hunk: &CodeHunk) -> Result<Sha> {
        let git = &self.project.git;
        let difference = self.difference(&hunk.path)?;
        let content = git.read_files(&[format!("{}:{}", self.head.sha, hunk.path)])?.remove(0);
        let content = if difference.old.is_file() { content } else { None };
        let version = match content.and_then(|content| hunk.revert(&content)) {
            Some(content) => self.store(&hunk.path, &content)?,
            None => difference.old.clone(),
        };
        git.edit_tree(&self.head.tree, &[(&hunk.path, version)])
    }

    /// With a build folder that checkouts share, older files would be taken for built already.
    fn refresh_times(&self, checkout: &Checkout) -> Result<()> {
        let root = checkout.worktree.path.canonicalize()?;
        for path in self.differences.keys().map(|path| root.join(path)) {
            if path.is_file() && path.canonicalize()? == path {
                File::open(path)?.set_modified(SystemTime::now())?;
            }
        }
        Ok(())
    }

    fn test_base(&self, checkout: &Checkout) -> Result<TestRun> {
        self.refresh_times(checkout)?;
        let run = set_up_and_test_base(checkout, &self.project.config, &self.log("base"))?;
        if run.setup_failed { Err(self.machine_fault(&run)) } else { Ok(run) }
    }

    /// The fixed tests are the likeliest to notice, so they run first where a variable can select them.
    fn try_hunk(
        &self,
        checkout: &Checkout,
        base: &TestRun,
        evidence: &TestEvidence,
        until: Instant,
    ) -> Result<HunkResult> {
        use TestRunner::{Go, Jest, Pytest, Vitest};
        let config = &self.project.config;
        let log = self.log("hunk");
        let fixed = Selection::Tests(evidence.fixed.clone());
        let left = || Some(until.saturating_duration_since(Instant::now()));
        let spec = |only| TestSpec { only, limit: left(), ..TestSpec::new(base.reporters, &log) };
        self.refresh_times(checkout)?;
        // Setup may build or install the code, so every tree needs it.
        if let Some(setup) = set_up(checkout, config, &spec(&Selection::All))? {
            return Ok(if setup.exit == Exit::TimedOut { HunkResult::Timeout } else { HunkResult::DoesNotBuild });
        }
        let run = |only| run_tests(checkout, config, &spec(only)).map(|(run, _)| run);
        let can_select = matches!(evidence.runners[..], [Pytest | Jest | Vitest | Go]);
        if can_select && (1..MOST_TRIED_FIRST.min(evidence.passed)).contains(&evidence.fixed.len()) {
            let first = run(&fixed)?;
            if first.reports.values().any(|report| report.failed().any(|id| evidence.fixed.contains(id))) {
                return Ok(HunkResult::Noticed);
            }
        }
        Ok(judge::hunk_result(base, &run(&Selection::All)?))
    }
}
