//! The steps that stage scripts are made of. Each writes facts to the journal, and is safe to run twice.

mod artifacts;
pub mod ask;
pub mod base;
pub mod check;
mod check_changes;
pub mod checks;
mod choose_agent;
pub mod ci;
pub mod ci_judgement;
pub mod clean;
pub mod commit;
pub mod counter_example;
pub mod evidence;
mod example;
mod extra_test;
pub mod forge_ci;
mod hidden_test;
pub mod images;
pub mod implement;
pub mod integrate;
pub mod left_out;
pub mod merged_branch;
pub mod mirror;
pub mod publish;
pub mod quote;
pub mod red_base;
mod replay;
pub mod review;
mod rewording;
pub mod rewrites;
pub mod scope;
pub mod setup;
pub mod still_failing;
pub mod style;
pub mod test_runs;
pub mod trials;
pub mod unchanged;
mod undone;

use crate::model::{Blame, Fault, Halt, Result, StepResult, Verdict};
use crate::rules::health::blame;

pub const LONGEST_REASON: usize = 6000;

/// A reason as a step prints it, since a stage's result is read from its last line. A cut reason ends in an ellipsis.
pub fn one_line(reason: &str) -> String {
    crate::render::text::line(reason, LONGEST_REASON + '…'.len_utf8())
}

/// A fault of the machine pauses, an unproven one awaits a trial, and a task's own is a question.
/// An unknown error counts as a break.
pub fn result_for(halt: Halt) -> Result<StepResult> {
    let is_disk_full = |cause: &(dyn std::error::Error + 'static)| {
        use std::io::ErrorKind::{QuotaExceeded, StorageFull};
        cause.downcast_ref::<std::io::Error>().is_some_and(|error| matches!(error.kind(), StorageFull | QuotaExceeded))
    };
    Ok(match halt {
        Halt::Interrupted(_) | Halt::Lease(_) => return Err(halt),
        Halt::Step(result) => result,
        Halt::Fault(Fault { blame: Blame::Task, .. }) => {
            Verdict::Block.because(format!("dispatch cannot continue: {halt}."))
        }
        Halt::Fault(Fault { blame: Blame::Unproven, .. }) => blame::unproven(halt.to_string()),
        Halt::Fault(Fault { until, .. }) => StepResult { until, ..Verdict::Pause.because(halt.to_string()) },
        Halt::Other(ref error) if error.chain().any(is_disk_full) => {
            blame::unproven(format!("{halt}; free some disk space"))
        }
        Halt::Other(_) => Verdict::Broken.because(halt.to_string()),
    })
}
