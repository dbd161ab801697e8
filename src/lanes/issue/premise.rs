use crate::context::Job;
use crate::model::{Context, Result, Role, StepResult, Verdict};
use crate::render::{comments, text};
use crate::rules::gate::waiver;
use crate::steps::ask::{ask, still_holds};

pub fn run(job: &mut Job) -> Result<StepResult> {
    if !job.task().evidence.premise.as_ref().is_some_and(|(call, _)| still_holds(job, call)) {
        ask(job, Role::Premise, None)?;
    }
    let task = job.task();
    let (_, premise) = task.evidence.premise.as_ref().context("the premise is not on record")?;
    if let Some(question) = &premise.question {
        return Ok(comments::agent_asks(Role::Premise, question));
    }
    // When it is already clear that a label is needed, ask before any work is paid for.
    if (premise.testable, premise.docs_only) == (Some(false), Some(false))
        && waiver::of(task, &job.project.config).is_none()
    {
        let fact = "The agent says that this issue changes code in a way that no test can cover.";
        return Ok(Verdict::Block.because(waiver::ask(task, fact)));
    }
    let citations = text::count(premise.citations.len(), "citation");
    Ok(Verdict::Pass.because(format!("the issue matches the code; dispatch verified {citations}")))
}
