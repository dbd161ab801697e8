use anyhow::Result;

use super::look::look;
use super::{mirror, publish};
use crate::model::{Event, Mergeable, Stage, Step, Verdict, Word};
use crate::project::Job;
use crate::render::comments;
use crate::rules::gate;

pub fn run(job: &mut Job) -> Result<Word> {
    publish::consult_gate(job, Stage::Ci)?;
    if !gate::has_result(job.task(), &job.project.config, Step::Handoff) {
        let pull = look(job)?.pull.map(|record| record.pull);
        let commit = job.task().head().clone();
        if !pull.is_some_and(|pull| pull.head == commit && pull.mergeable == Mergeable::Yes) {
            return Ok(Verdict::Wait.because("the forge does not yet show the checked commit as mergeable"));
        }
        job.record(Event::HandedOff { commit })?;
    }
    mirror::show(job)?;
    Ok(Verdict::Pass.because(format!("{} is ready for review", comments::pull_name(job.task()))))
}
