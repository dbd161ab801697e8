use super::method;
use crate::config::{CiMode, MergeMethod};
use crate::context::Job;
use crate::forge::{Merge, reading_before_retry};
use crate::model::{
    Awaited, Context, LandingEvent, PullNumber, PullRecord, PullState, Result, Sha, Stage, StepResult, Verdict, bail,
    conventions,
};
use crate::render::commits;
use crate::rules::ci::uncounted;
use crate::rules::land::issue::question_about_issue;
use crate::rules::land::merge::{self, MergeDecision, MergeFacts};
use crate::rules::land::{self, approval};
use crate::steps::mirror::is_fully_merged;
use crate::steps::publish::{consult_gate, require_fit_to_act};
use crate::steps::unchanged::ensure_unchanged;
use crate::steps::{forge_ci, integrate, scope};
use crate::store::Journal;

pub fn run(job: &mut Job) -> Result<StepResult> {
    if job.task().landing().merged.is_none() {
        require_fit_to_act(job, Stage::Threads)?;
        let description = reading_before_retry(|| keep_issues_open(job))?;
        if !job.project.land()?.merge {
            job.record(LandingEvent::LeftToPerson.into())?;
            return Ok(Verdict::Pass.because("`land.merge` is off, so a person has to merge it"));
        }
        refuse_protected(job)?;
        if let Some(what) = reading_before_retry(|| try_merge(job, &description))? {
            job.record(LandingEvent::Awaits { what: what.clone() }.into())?;
            return Ok(Verdict::Pass.because(format!("the merge waits for {what}")));
        }
    }
    Ok(Verdict::Pass.because(format!("merged into `{}`", job.task().claim.base)))
}

/// The forge would close an issue at this merge, though another pull request for it is still open. Returns the
/// description.
fn keep_issues_open(job: &mut Job) -> Result<String> {
    let record = job.fetch_pull_snapshot()?.record;
    let issues = land::closes(&record.pull, &conventions::without_land_section(&record.body));
    if issues != job.task().landing().closes {
        job.record(LandingEvent::Closes { issues }.into())?;
    }
    let mut unfinished = Vec::new();
    for issue in &job.task().landing().closes {
        if !is_fully_merged(job, *issue)? {
            unfinished.push(*issue);
        }
    }

    let [title, body] = [&record.title, &record.body].map(|text| merge::keeping_open(text, &unfinished));
    if (&title, &body) != (&record.title, &record.body) {
        job.project.forge.edit_pull(record.pull.link.number, &title, &body)?;
    }
    Ok(body)
}

fn refuse_protected(job: &Job) -> Result<()> {
    let paths: Vec<&str> =
        job.task().evidence.scope.iter().flat_map(|scope| &scope.files).map(|file| &*file.path).collect();
    merge::protected(&scope::protected(job, &paths)?).map_or(Ok(()), |question| Err(question.into()))
}

fn require_no_hold(job: &Job) -> Result<()> {
    let store = &job.project.store;
    let mut tasks = Vec::new();
    for number in store.open_tasks()? {
        match Journal::open(&store.task(number)) {
            Ok(journal) => tasks.extend(journal.map(|journal| journal.task().clone())),
            Err(error) if !error.concerns_one_task() => return Err(error),
            Err(_) => require_unmerged(job, number.as_pull())?,
        }
    }
    merge::hold(job.task(), &tasks).map_or(Ok(()), |wait| Err(wait.into()))
}

/// Only a merged pull request can hold other merges, and the forge knows that when its journal does not.
fn require_unmerged(job: &Job, other: PullNumber) -> Result<()> {
    match job.project.forge.pull(other) {
        Ok(record) if record.pull.state != PullState::Merged => Ok(()),
        Err(error) if !error.concerns_one_task() => Err(error),
        _ => bail!(Verdict::Wait.because(format!(
            "the journal of PR {other} is damaged, so its deploy may have failed; \
             check the deploy, then run `dispatch --lane land done {other}`"
        ))),
    }
}

/// Reads every condition again, the quickest to change last, and then merges the checked commit and no other. Returns
/// what a person has to do first, if anything.
fn try_merge(job: &mut Job, description: &str) -> Result<Option<Awaited>> {
    let project = job.project;
    if note_merge(job)? {
        return Ok(None);
    }
    require_no_hold(job)?;
    if project.ci_mode() == CiMode::Forge {
        forge_ci::follow(job)?;
        consult_gate(job, Stage::Threads)?;
    }
    for issue in &job.task().landing().closes {
        if let Some(question) =
            project.tracker.issue(*issue)?.and_then(|issue| question_about_issue(job.task(), &issue, description))
        {
            bail!(Verdict::Block.because(question));
        }
    }
    require_fit_to_act(job, Stage::Threads)?;
    let base = project.fetch_base()?;
    let contains_base = project.git.is_ancestor(&base, job.task().head())?;
    ensure_unchanged(job)?;
    if let Some(facts) = job.task().evidence.ci.as_ref().and_then(uncounted::unproven) {
        // A newer base may have fixed the check.
        if !contains_base {
            return wait_for_base(job).map(|()| None);
        }
        bail!(Verdict::Block.because(format!(
            "dispatch does not merge past a check that has not passed: {facts}. \
             Can you merge it by hand, or get the check to pass and retry?"
        )));
    }
    let facts = MergeFacts { seen: project.lane.snapshot(job)?, contains_base };
    let snapshot = facts.seen.for_merge().context("the task has no pull request")?;
    match merge::decide(job.task(), &facts, &project.config) {
        MergeDecision::Merge => merge_now(job, &snapshot.record, &base)?,
        MergeDecision::Queued => wait_in_queue(job)?,
        MergeDecision::UpdateBranch => wait_for_base(job)?,
        MergeDecision::Stop(result) => bail!(result),
        MergeDecision::Await(what) => {
            if let Awaited::Approval(_) = what {
                let record = &snapshot.record;
                let approvers = approval::approvers(job.task(), &snapshot);
                let reviewers = approval::reviewers(&project.config, record, &approvers);
                project.forge.request_review(record.pull.link.number, &reviewers)?;
            }
            return Ok(Some(what));
        }
    }
    Ok(None)
}

fn merge_now(job: &mut Job, record: &PullRecord, base: &Sha) -> Result<()> {
    let task = job.task();
    let number = record.pull.link.number;
    let title = format!("{} (#{number})", commits::restyled(task, &job.project.config, &record.title));
    let message = job.signed_off(&merge::commit_message(task))?;
    let method = method::choose(job, base)?;

    match job.project.landing()?.merge(number, task.head(), method, &title, &message)? {
        Merge::Merged if note_merge(job)? => Ok(()),
        Merge::Merged => bail!(Verdict::Wait.because("the forge does not show the merge yet")),
        Merge::Queued => wait_in_queue(job),
        Merge::Behind => wait_for_base(job),
        Merge::Refused(why) if method == MergeMethod::Rebase && why.contains("rebase") => {
            Err(method::cannot_rebase(&why))
        }
        Merge::Refused(why) => bail!(Verdict::Wait.because(format!("the forge refuses the merge: {why}"))),
    }
}

fn wait_in_queue(job: &mut Job) -> Result<()> {
    if !job.task().landing().enqueued {
        job.record(LandingEvent::Enqueued.into())?;
    }
    bail!(Verdict::Wait.because("the pull request is in the merge queue"))
}

fn wait_for_base(job: &mut Job) -> Result<()> {
    integrate::notice_base(job)?;
    bail!(Verdict::Wait.because("the branch is behind its base; dispatch will update it"))
}

fn note_merge(job: &mut Job) -> Result<bool> {
    let Some(commit) = job.fetch_pull_snapshot()?.terms.merge_commit else { return Ok(false) };
    job.record(LandingEvent::Merged { commit }.into()).map(|()| true)
}
