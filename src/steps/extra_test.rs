//! Runs a test file that the builder did not write. The file is only laid over a checkout, so git never stores it.

use super::scope;
use crate::context::Job;
use crate::evidence::extra_test::{self, DID_NOT_RUN, Outcome};
use crate::evidence::split::TestFiles;
use crate::evidence::trials::{Trial, Trials};
use crate::model::{Change, Commit, Hunk, Result, Role, Selection, TestFile, TestRun};

/// Why the file could never join the branch. It completes a sentence that starts with the test.
pub fn refusal(job: &Job, file: &TestFile) -> Result<Option<&'static str>> {
    if let Some(why) = extra_test::refusal(file, &TestFiles::new(&job.project.config.evidence.tests)?) {
        return Ok(Some(why));
    }
    let hunk = Hunk { new_line: 1, added: file.content.lines().collect(), ..Hunk::default() };
    let change = Change { path: file.path.clone(), created: true, hunks: vec![hunk], ..Change::default() };
    Ok((!scope::faults(job, &[change])?.is_empty()).then_some("is at a protected path, or holds a secret"))
}

/// Whether the commit has room for a new file there.
pub fn is_free(job: &Job, commit: &Commit, path: &str) -> Result<bool> {
    let is_inside = |inner: &str, outer: &str| {
        inner.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    };
    Ok(!job.project.git.modes(&commit.sha)?.keys().any(|other| is_inside(other, path) || is_inside(path, other)))
}

/// The file on a commit.
pub struct Attempt<'a> {
    /// Completes "the tests", as in "with the reviewer's test".
    pub what: &'a str,
    pub file: &'a TestFile,
    pub author: Role,
    pub commit: &'a Commit,
    /// The whole suite on that commit.
    pub without: &'a TestRun,
}

impl Attempt<'_> {
    /// Only the file's own tests, where the runner can select them.
    pub fn selection(&self, trials: &Trials) -> Selection {
        if trials.can_select { Selection::Files(vec![self.file.path.clone()]) } else { Selection::All }
    }

    pub fn run(&self, trials: &mut Trials, only: &Selection) -> Result<Option<TestRun>> {
        trials.run_with(Trial::new(self.what, self.commit, only), self.file)
    }

    /// A runner may know the file by another path, as when it is compiled first. Then only the whole suite reaches it.
    pub fn outcome(&self, trials: &mut Trials) -> Result<Outcome> {
        let only = self.selection(trials);
        match self.outcome_in(trials, &only)? {
            outcome if outcome == DID_NOT_RUN && only != Selection::All => self.outcome_in(trials, &Selection::All),
            outcome => Ok(outcome),
        }
    }

    /// A failure counts only if it happens twice.
    fn outcome_in(&self, trials: &mut Trials, only: &Selection) -> Result<Outcome> {
        let mut once = || -> Result<Outcome> {
            let run = self.run(trials, only)?;
            Ok(run.map_or(DID_NOT_RUN, |run| extra_test::outcome(self.author, trials.base_run, self.without, &run)))
        };
        let first = once()?;
        if matches!(first, Outcome::Fails { .. }) { Ok(first.and_again(once()?)) } else { Ok(first) }
    }
}
