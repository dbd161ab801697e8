//! The tick, and the runner of stages.

pub mod alerts;
mod apply;
mod base_check;
pub mod endings;
mod force_end;
pub mod kept_work;
pub mod planner;
pub mod preflight;
pub mod preview;
pub mod renamed_base;
mod report;
mod runner;
pub mod settle;
#[cfg(test)]
mod simulation;
mod stage;
pub mod step;
mod tick;
mod trial;
mod workspace;

pub use report::{Report, cannot_start};
pub use tick::tick;

use crate::context::Job;
use crate::model::{Entry, Task};

/// Is told of a tick's work as it happens.
pub trait Observer {
    /// `task` is the state after `entry`, or later.
    fn entry(&mut self, task: &Task, entry: &Entry);
    fn notice(&mut self, text: &str);
}

/// Tells the observer what was added to the job's journal since it was last told.
fn tell(job: &mut Job, observer: &mut dyn Observer) {
    for index in job.journal.take_news() {
        observer.entry(job.task(), &job.journal.entries()[index]);
    }
}
