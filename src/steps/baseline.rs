use super::{check, setup};
use crate::model::{Event, Place, Result, TestProof, Verdict, Word, label};
use crate::project::Job;
use crate::render::excerpt;

pub fn run(job: &mut Job) -> Result<Word> {
    let task = job.task();
    let a_stage_has_worked = task.round > 0 && *task.head() != task.history.base;
    if task.history.before_builder.is_some() || task.implemented || a_stage_has_worked {
        return Ok(Verdict::Pass.because("checked before the work began"));
    }
    setup::run(job)?;
    job.commit_leftovers()?;
    for (name, command) in job.project.config.checks() {
        let run = check::run_or_remember(job, check::at_head(job, name, command, Place::Base))?;
        if run.log.is_some() {
            job.worktree.restore(&job.task().history.head)?;
        }
        if run.is_green() {
            continue;
        }
        let failure = run.describe();
        if job.task().brief.labels.has(label::FIXES_BASE) {
            job.record(Event::TestJudged(TestProof::Red { run, spans: Vec::new() }))?;
            return Ok(Verdict::Pass.because(format!("{failure}, which is what this issue mends")));
        }
        let why = excerpt::headline(&job.read_log(run.log.as_ref()).unwrap_or_default());
        job.record(Event::BaseRed)?;
        let task = job.task();
        return Ok(Verdict::Pause.because(format!(
            "the base is red, so no new task starts: {failure} `{}` at {} ({why}); see `dispatch log {}`, then mend it, \
             or approve an issue labelled `{}`",
            task.base,
            task.history.base.short(),
            task.issue(),
            label::FIXES_BASE
        )));
    }
    Ok(Verdict::Pass.because("the base is green"))
}
