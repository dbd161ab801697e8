//! Runs the tests for a task on trees that are not its head. Such a run is no check, and is not recorded.

use crate::checks::{Checkout, audit};
use crate::context::Job;
use crate::evidence::change::Change;
use crate::evidence::run_logs::RunLogs;
use crate::evidence::trials::Trials;
use crate::model::{Result, TestRun};

/// `log` is what the names of the logs say.
pub fn with<T>(job: &mut Job, base_run: &TestRun, log: &str, run: impl FnOnce(&mut Trials) -> Result<T>) -> Result<T> {
    let history = &job.task().history;
    let base = job.base()?;
    let change = Change::new(job.project, &base, &history.head, base_run)?;
    let open = |commit| Checkout::prepared(job, commit);
    let result = run(&mut Trials::new(&change, base_run, &open, RunLogs::new(&job.log_name(log), &mut drop)));
    audit::record_alarm(job, result)
}
