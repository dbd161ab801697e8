//! Runs the tests on one tree after another, in a single checkout. Each run starts with nothing that an earlier one left
//! there but caches, and setup runs only when it has to.

use std::fs::File;
use std::time::{Duration, SystemTime};

use super::change::Change;
use super::other_suites::OtherSuite;
use super::run_logs::RunLogs;
use super::test_run::{TestSpec, run_tests, set_up};
use super::{judge, known_failures, other_checks, runners};
use crate::checks::{CheckOutput, CheckSpec, Checkout, Open};
use crate::model::{Commit, Result, Selection, Sha, TestFile, TestRun};

pub struct Trials<'a, 'p> {
    pub change: &'a Change<'a>,
    /// The whole suite on the base.
    pub base_run: &'a TestRun,
    /// False once a selection has given another result than the whole suite.
    pub can_select: bool,
    /// Those whose tests are part of `base_run`, and so of every run.
    pub other_suites: &'a [OtherSuite],
    pub logs: RunLogs<'a>,
    open: Open<'a, 'p>,
    current: Option<Current<'p>>,
    trusts_inherited_setup: bool,
}

struct Current<'p> {
    checkout: Checkout<'p>,
    setup: Setup,
    /// What is there after setup.
    outputs: Vec<String>,
    has_run: bool,
}

#[derive(PartialEq)]
enum Setup {
    Needed,
    /// It ran on this tree.
    For(Sha),
    /// It ran on this tree and edited tracked files, which going to any tree undoes.
    Perishable(Sha),
    /// The change was seen to make no difference to what it makes.
    ForAnyTree,
}

#[derive(Clone, Copy)]
pub struct Trial<'a> {
    /// Completes "the tests", as in "without the change".
    pub what: &'a str,
    pub commit: &'a Commit,
    /// The commit that setup has to have run on.
    pub set_up_for: &'a Commit,
    pub only: &'a Selection,
    pub limit: Option<Duration>,
}

impl<'a> Trial<'a> {
    pub fn new(what: &'a str, commit: &'a Commit, only: &'a Selection) -> Self {
        Self { what, commit, set_up_for: commit, only, limit: None }
    }

    fn title(&self) -> String {
        format!("{} {}", if *self.only == Selection::All { "the tests" } else { "some tests" }, self.what)
    }
}

impl<'a, 'p> Trials<'a, 'p> {
    pub fn new(change: &'a Change<'a>, base_run: &'a TestRun, open: Open<'a, 'p>, logs: RunLogs<'a>) -> Self {
        let can_select = runners::can_select(base_run);
        Self {
            change,
            base_run,
            can_select,
            other_suites: &[],
            logs,
            open,
            current: None,
            trusts_inherited_setup: true,
        }
    }

    pub fn run(&mut self, trial: Trial) -> Result<TestRun> {
        let log = self.logs.announce(trial.title());
        let spec = TestSpec { only: trial.only, limit: trial.limit, ..TestSpec::new(self.base_run.reporters, &log) };
        let config = &self.change.project.config;
        let base = self.base_run;
        let mut run = match self.prepare(trial, &spec)? {
            Ok(checkout) => known_failures::run(checkout, config, base, &spec)?.0,
            Err(failed_setup) => return Ok(failed_setup),
        };
        self.add_other_suites(trial, &mut run)?;
        Ok(run)
    }

    /// Whether the tests of this other check are part of every whole run.
    pub fn includes(&self, check: &str) -> bool {
        self.other_suites.iter().any(|suite| suite.check == check)
    }

    /// Asks the other checks for the same tests. Those that have none still run, since one may build what a later one uses.
    fn add_other_suites(&mut self, trial: Trial, run: &mut TestRun) -> Result<()> {
        let project = self.change.project;
        let Some(Current { checkout, .. }) = &self.current else { return Ok(()) };
        let may_lack_one = known_failures::may_lack_one(checkout, &project.config, trial.only, run)?;
        if !may_lack_one && self.other_suites.is_empty() {
            return Ok(());
        }
        let mut suites = other_checks::selectable(project);
        if !may_lack_one {
            suites.retain(|name, _| self.other_suites.iter().any(|it| it.check == *name && it.has_any(trial.only)));
        }
        for (name, command) in project.config.other_checks() {
            if suites.is_empty() {
                break;
            }
            let log = self.logs.announce(format!("`{name}` {}", trial.what));
            let Some(Current { checkout, .. }) = &self.current else { break };
            if let Some(usual) = suites.shift_remove(name) {
                let spec = TestSpec::new(usual.reporters, &log);
                let spec = TestSpec { check: name, only: trial.only, limit: trial.limit, ..spec };
                let (other, _) = known_failures::run(checkout, &project.config, &usual, &spec)?;
                // Any other failure would be taken for one of `checks.test`.
                if judge::names_a_failure(&usual, &other) && !judge::names_a_failure(self.base_run, run) {
                    run.exit = other.exit;
                    run.excerpt = other.excerpt.clone();
                }
                run.join(other);
            } else {
                checkout.run(&CheckSpec { log: Some(log), limit: trial.limit, ..CheckSpec::new(name, command) })?;
            }
        }
        Ok(())
    }

    /// Like `run`, with one more file in the checkout for that run alone. None if there is no place for it.
    pub fn run_with(&mut self, trial: Trial, file: &TestFile) -> Result<Option<TestRun>> {
        let log = self.logs.announce(trial.title());
        let spec = TestSpec { only: trial.only, ..TestSpec::new(self.base_run.reporters, &log) };
        let config = &self.change.project.config;
        let checkout = match self.prepare(trial, &spec)? {
            Ok(checkout) => checkout,
            Err(failed_setup) => return Ok(Some(failed_setup)),
        };
        if !checkout.worktree.has_room_for(file) {
            return Ok(None);
        }
        let spec = TestSpec { extra_file: Some(file), ..spec };
        if *trial.only != Selection::All {
            return Ok(Some(run_tests(checkout, config, &spec)?.0));
        }

        // Tests that cannot be selected by their file may be ones that setup builds.
        let run = match set_up(checkout, config, &spec)? {
            Some(failed_setup) => failed_setup,
            None => run_tests(checkout, config, &spec)?.0,
        };
        self.stop_skipping_setup();
        Ok(Some(run))
    }

    /// Runs the other checks in their order, until one fails that `counts`. None also if setup fails.
    pub fn failing_check(
        &mut self,
        trial: Trial,
        counts: &dyn Fn(&str) -> bool,
    ) -> Result<Option<(String, CheckOutput)>> {
        let project = self.change.project;
        let mut is_prepared = false;
        for (name, command) in project.config.other_checks() {
            if self.includes(name) && !counts(name) {
                continue;
            }
            let log = self.logs.announce(format!("`{name}` {}", trial.what));
            let spec = TestSpec { limit: trial.limit, ..TestSpec::new(self.base_run.reporters, &log) };
            // One check may use what another has built.
            if !is_prepared && self.prepare(trial, &spec)?.is_err() {
                break;
            }
            is_prepared = true;

            let Some(Current { checkout, .. }) = &self.current else { break };
            let check = CheckSpec { log: Some(log), limit: trial.limit, ..CheckSpec::new(name, command) };
            let output = other_checks::run(project, checkout, &check)?.output;
            if !output.passed() && counts(name) {
                return Ok(Some((name.into(), output)));
            }
        }
        Ok(None)
    }

    /// What the last run has made of its commit, if it has changed any tracked file.
    pub fn rewritten(&self) -> Result<Option<Commit>> {
        let Some(Current { checkout: Checkout { worktree, commit, .. }, .. }) = &self.current else { return Ok(None) };
        worktree.ignore(&worktree.untracked()?, &commit.tree)?;
        let tree = worktree.snapshot()?;
        Ok((tree != commit.tree).then(|| Commit { sha: commit.sha.clone(), tree }))
    }

    /// Whether runs use what setup made on the base, on the grounds that the change makes no difference to it.
    pub fn skips_setup(&self) -> bool {
        self.current.as_ref().is_some_and(|current| current.setup == Setup::ForAnyTree)
    }

    /// Setup may install the code outside the checkout, where no comparison sees it.
    pub fn stop_skipping_setup(&mut self) {
        self.trusts_inherited_setup = false;
        if let Some(current) = &mut self.current {
            current.setup = Setup::Needed;
        }
    }

    /// Whether setup has made anything in the checkout but installed packages and caches.
    pub fn setup_builds(&self) -> bool {
        let has_built = |current: &Current| current.outputs.iter().any(|path| current.checkout.worktree.is_built(path));
        self.current.as_ref().is_none_or(has_built)
    }

    /// Whether setup edits tracked files of this commit, or fails on it.
    pub fn setup_rewrites(&mut self, commit: &Commit) -> Result<bool> {
        let log = self.logs.announce("setup, to see whether it generates committed files".into());
        let was_skipped = self.skips_setup();
        if let Some(current) = &mut self.current {
            current.setup = Setup::Needed;
        }
        let spec = TestSpec::new(self.base_run.reporters, &log);
        let has_failed = self.prepare(Trial::new("", commit, &Selection::All), &spec)?.is_err();

        let Some(current) = &mut self.current else { return Ok(true) };
        let rewrites = has_failed || matches!(current.setup, Setup::Perishable(_));
        if was_skipped && !rewrites {
            current.setup = Setup::ForAnyTree;
        }
        Ok(rewrites)
    }

    /// The error is a failed setup.
    fn prepare(&mut self, trial: Trial, spec: &TestSpec) -> Result<Result<&Checkout<'p>, TestRun>> {
        let change = self.change;
        let config = &change.project.config;
        // What was built from the head could make a test pass on the base's code.
        let is_base = |commit: &Commit| commit.sha == change.base.sha;
        self.current.take_if(|current| is_base(trial.commit) && !is_base(&current.checkout.commit));
        let current = match self.current.take() {
            Some(current) => current,
            None => Current::new((self.open)(trial.set_up_for.clone())?, change, self.trusts_inherited_setup)?,
        };
        let current = self.current.insert(current);
        current.clear()?;

        let mut wanted = trial.set_up_for;
        while config.workspace.setup.is_some() && !current.serves(wanted, trial.commit) {
            if matches!(current.setup, Setup::Perishable(_)) {
                wanted = trial.commit;
            }
            current.start_over(wanted, change)?;
            if let Some(failed) = set_up(&current.checkout, config, spec)? {
                return Ok(Err(failed));
            }
            current.note_setup()?;
        }

        current.edit_to(trial.commit, change)?;
        current.has_run = true;
        Ok(Ok(&current.checkout))
    }
}

impl<'p> Current<'p> {
    fn new(checkout: Checkout<'p>, change: &Change, trusts_inherited_setup: bool) -> Result<Self> {
        let setup = if checkout.is_set_up && trusts_inherited_setup { Setup::ForAnyTree } else { Setup::Needed };
        let worktree = &checkout.worktree;
        let outputs = worktree.outputs()?;
        if !outputs.is_empty() {
            worktree.ignore(&worktree.untracked()?, &checkout.commit.tree)?;
        }
        refresh_times(&checkout, change)?;
        Ok(Self { outputs, checkout, setup, has_run: false })
    }

    fn serves(&self, set_up_for: &Commit, commit: &Commit) -> bool {
        match &self.setup {
            Setup::Needed => false,
            Setup::For(tree) => *tree == set_up_for.tree,
            Setup::Perishable(tree) => *tree == commit.tree && !self.has_run,
            Setup::ForAnyTree => true,
        }
    }

    fn clear(&self) -> Result<()> {
        if self.has_run { self.checkout.worktree.remove_outputs_since(&self.outputs) } else { Ok(()) }
    }

    fn note_setup(&mut self) -> Result<()> {
        let worktree = &self.checkout.worktree;
        let tree = self.checkout.commit.tree.clone();
        worktree.ignore(&worktree.untracked()?, &tree)?;
        self.outputs = worktree.outputs()?;
        self.setup = if worktree.matches(&tree)? { Setup::For(tree) } else { Setup::Perishable(tree) };
        Ok(())
    }

    /// Goes to `commit` for setup to run there.
    fn start_over(&mut self, commit: &Commit, change: &Change) -> Result<()> {
        if self.checkout.commit != *commit || self.has_run {
            self.checkout.commit.sha = commit.sha.clone();
            self.checkout.switch_to(&commit.tree)?;
            refresh_times(&self.checkout, change)?;
        }
        self.setup = Setup::Needed;
        self.has_run = false;
        Ok(())
    }

    /// Changes only the tracked files, and so keeps all that setup made.
    fn edit_to(&mut self, commit: &Commit, change: &Change) -> Result<()> {
        let is_new = self.checkout.commit != *commit;
        if is_new || self.has_run {
            self.checkout.commit = commit.clone();
            self.checkout.worktree.restore(commit)?;
        }
        if is_new { refresh_times(&self.checkout, change) } else { Ok(()) }
    }
}

/// With a build folder that checkouts share, older files would be taken for built already.
fn refresh_times(checkout: &Checkout, change: &Change) -> Result<()> {
    let root = checkout.worktree.path.canonicalize()?;
    for path in change.paths().map(|path| root.join(path)) {
        if path.is_file() && path.canonicalize()? == path {
            File::open(path)?.set_modified(SystemTime::now())?;
        }
    }
    Ok(())
}
