use super::deploy;
use crate::context::Job;
use crate::forge::reading_before_retry;
use crate::host::secrets;
use crate::model::{Context, IssueRecord, LandingEvent, Result, Role, StepResult, Verdict, label};
use crate::render::pull::land_text;
use crate::steps::ask::ask_if_able;

/// Files one approved issue for a failed deploy. dispatch runs this, whatever the stage's script does.
pub fn run(job: &mut Job) -> Result<StepResult> {
    let failure = job.task().landing().deploy.failure.clone().context("the deploy has not failed")?;
    if job.task().claim.brief.labels.has(label::FIXES_DEPLOY) {
        return Ok(
            Verdict::Pass.because("this pull request was itself a fix for a deploy, so a person has to look at it")
        );
    }
    if let Some(issue) = job.task().landing().follow_up {
        return Ok(Verdict::Pass.because(format!("filed #{issue} to fix the deploy")));
    }
    deploy::check_out_merge(job)?;
    if job.task().landing().deploy.diagnosis.is_none() {
        ask_if_able(job, Role::Diagnose)?;
    }
    let tracker = &job.project.tracker;
    let queue = &job.project.config.queue;
    let task = job.task();
    let (title, body) = land_text::follow_up(task, &failure, &|name| job.read_log(name));
    let labels: Vec<String> =
        [&queue.label, &label::FIXES_DEPLOY.into()].into_iter().chain(queue.priorities.first()).cloned().collect();
    let issue = reading_before_retry(|| {
        // An interrupted run may have filed it already, and the issue lane may since have taken it out of the queue.
        for number in tracker.dependants(task.id().as_issue())? {
            let is_it = |record: IssueRecord| {
                record.author.trusted && record.issue.body.trim_end().ends_with(&land_text::follow_up_marker(task))
            };
            if tracker.issue(number)?.is_some_and(is_it) {
                return Ok(number);
            }
        }
        tracker.create_issue(&title, &secrets::mask(&body), &labels)
    })?;
    job.record(LandingEvent::FollowedUp { issue }.into())?;
    Ok(Verdict::Pass.because(format!("filed #{issue} to fix the deploy")))
}
