//! One model call: builds the prompt, runs the agent, and validates its answer.

use std::path::Path;
use std::time::Instant;

use chrono::Utc;
use signal_hook::consts::SIGKILL;

use super::unchanged::ensure_unchanged;
use super::{choose_agent, clean, commit, counter_example, hidden_test, images, setup};
use crate::agent::{self, Base, Extras, Reply, Request, Trouble};
use crate::checks::audit;
use crate::config::NamedAgent;
use crate::context::Job;
use crate::model::{
    Answer, Blame, Call, CallEnd, CallResult, Charge, Context, Event, Halt, LaneKind, Result, Role, StepResult, TaskId,
    Verdict, bail,
};
use crate::render::commits::Purpose;
use crate::render::prompt::{self, Material};
use crate::render::refusal;
use crate::rules::plan::budget;
use crate::rules::{answers, gate};

/// Whether an answer on record still answers the same question.
pub fn still_holds(job: &Job, call: &Call) -> bool {
    let task = job.task();
    call.attempt >= task.progress.answers_since
        && call.configuration == job.project.config_files.digest()
        && (call.role.builds() || task.is_about_head(call))
}

/// Records an accepted answer, or ends the step. `rejected` is why an earlier try was not good enough.
pub fn ask(job: &mut Job, role: Role, mut rejected: Option<String>) -> Result<()> {
    let mut asked_again = false;
    let mut fallbacks_left = job.project.config.agents.len();
    loop {
        let start = Instant::now();
        let reply = match recover_reply(job, role)? {
            Some(reply) => reply,
            None => call(job, role, rejected.as_deref())?,
        };
        let millis = start.elapsed().as_millis() as u64;
        let call = job.task().builder.open_call.clone().context("the journal has no open call")?;
        if reply.cost_usd.is_some() {
            job.project.store.ledger()?.charge(&charge(job, &call, reply.cost_usd))?;
        }
        // The tick was killed, so a person may be at work in the repository. The next tick takes up what the call left.
        if reply.trouble.is_some() && !job.folder.is_locked() {
            return Err(Halt::Interrupted(SIGKILL as u8));
        }
        audit::settings(job, "the agent")?;
        let meddled = secure_files(job, role, &reply.text)?;
        let result = match &reply.trouble {
            None if meddled => CallResult::Rejected("this role is read-only, yet files were changed".into()),
            None => judge(job, role, &reply.text)?.map_or_else(CallResult::Rejected, CallResult::Answered),
            Some(Trouble::TimedOut) => CallResult::TimedOut,
            Some(Trouble::SessionLost) => CallResult::Failed("its session is not on this machine".into()),
            Some(Trouble::Failed(reason) | Trouble::Refused(reason) | Trouble::Account { reason, .. }) => {
                CallResult::Failed(reason.clone())
            }
        };
        let is_known_outage = choose_agent::note_reply(job, &call, &reply)?;
        let session = if reply.trouble == Some(Trouble::SessionLost) { None } else { reply.session };
        let end =
            CallEnd { role, result: result.clone(), millis, cost_usd: reply.cost_usd, session, refused: reply.refused };
        job.record(Event::CallEnded(end))?;
        audit::branches(job)?;
        job.share()?;
        let late = format!("the `{role}` call ran out of time after {}", job.project.config.limits.agent_time);
        match (result, reply.trouble) {
            (CallResult::Answered(_), _) => return Ok(()),
            // Prompts are self-contained, so a fresh session loses nothing.
            (_, Some(Trouble::SessionLost)) => {}
            (_, Some(Trouble::Account { reason, until, .. })) => {
                if is_known_outage {
                    // This pauses if no candidate is left.
                    choose_agent::choose(job, role)?;
                }
                if !is_known_outage || fallbacks_left == 0 {
                    let reason = choose_agent::about(&choose_agent::of_call(&job.project.config, &call), &reason);
                    bail!(StepResult { until, ..Verdict::Pause.because(reason) });
                }
                fallbacks_left -= 1;
            }
            (CallResult::Rejected(why), _) if !asked_again => {
                asked_again = true;
                rejected = Some(why);
            }
            (CallResult::Rejected(why), _) => {
                bail!(Verdict::Broken.because(format!("the `{role}` answer was refused twice: {why}")))
            }
            (CallResult::TimedOut, _) if role.builds() => bail!(Verdict::Fix.because(late)),
            (CallResult::TimedOut, _) => bail!(Verdict::Broken.because(late)),
            (CallResult::Failed(why), _) => {
                // An agent that stopped itself at the budget is not broken.
                refuse_over_budget(job)?;
                bail!(Verdict::Broken.because(why))
            }
        }
    }
}

/// For an answer that the task can do without. A pause still pauses, but a model that fails holds nothing up.
pub fn ask_if_able(job: &mut Job, role: Role) -> Result<()> {
    match ask(job, role, None) {
        Err(Halt::Step(StepResult { verdict: Verdict::Broken | Verdict::Block, .. })) => Ok(()),
        result => result,
    }
}

fn refuse_over_budget(job: &Job) -> Result<()> {
    let refusal = budget::refusal(job.task(), job.project.store.spent_today()?, &job.project.config.limits, Utc::now());
    refusal.map_or(Ok(()), |result| Err(result.into()))
}

fn charge(job: &Job, call: &Call, cost_usd: Option<f64>) -> Charge {
    let task = job.task();
    let name = format!("{}-{}", task.claimed.timestamp_millis(), call.log);
    let agent = call.agent.as_ref().map(|agent| agent.name.clone());
    Charge { at: Utc::now(), lane: task.claim.lane, issue: task.id(), role: call.role, agent, call: name, cost_usd }
}

fn request<'a>(job: &'a Job, call: &Call) -> Result<Request<'a>> {
    let project = job.project;
    let task = job.task();
    let named = choose_agent::of_call(&project.config, call);
    let resumes = call.role.builds() && task.spend.agents.may_resume_session(&named.as_called());
    Ok(Request {
        agent: named.agent,
        config: &project.config,
        role: call.role,
        issue: task.issue().map_or(task.id(), TaskId::from),
        tools: project.config.tools_for(call.role),
        images: images::saved(job)?,
        may_edit_protected: task.claim.brief.may_edit_protected(),
        round: task.progress.round,
        budget_usd: budget::left(task, project.store.spent_today()?, &project.config.limits),
        session: if resumes { task.builder.session.clone() } else { None },
        confinement: job.agent_confinement(call.role)?,
        files: job.folder.log(&call.log),
        mark: job.folder.mark(),
    })
}

/// A finished call is never paid for twice, even when we were killed before we could record it.
fn recover_reply(job: &Job, role: Role) -> Result<Option<Reply>> {
    match job.task().builder.open_call.as_ref().filter(|call| call.role == role && still_holds(job, call)) {
        Some(call) if !job.folder.is_void(call) => agent::recover_reply(&request(job, call)?),
        _ => Ok(None),
    }
}

/// Before the first call it also tries the other agent's, so that a missing skill or server costs nothing.
fn extras(job: &Job, role: Role, named: &NamedAgent, own_base: &Base) -> Result<Extras> {
    let project = job.project;
    let confinement = job.agent_confinement(role)?;
    // Not the task's own base, which may be older than a skill that the configuration names.
    let commit = job.commit_at(&project.newest_base(Some(&job.task().history.base))?)?;
    let newer = (commit.sha != job.task().history.base).then(|| Base::read(&project.git, &commit)).transpose()?;
    let base = newer.as_ref().unwrap_or(own_base);
    if job.task().spend.calls == 0 {
        project.try_extras(Some(base), &confinement)?;
    }
    project.extras(&named.table(), &named.agent, base, &confinement)
}

fn prepare_files(job: &mut Job, role: Role) -> Result<()> {
    let was_interrupted = job.task().builder.open_call.as_ref().is_some_and(|call| call.role.builds());
    if was_interrupted {
        // What it left is part of its turn.
        commit::builders_edits(job, Purpose::Fix(None))?;
    } else {
        commit::leftovers(job)?;
    }

    if role.builds() {
        counter_example::commit(job)?;
        if job.task().history.conflicts.is_empty() {
            setup::ensure(job)?;
        }
        commit::before_builder(job)?;
        super::left_out::record_stash(job)?;
    } else {
        clean::for_reader(job)?;
    }
    let history = &job.task().history;
    job.worktree_of(role).present_to_agent(&history.head, || job.base())
}

fn call(job: &mut Job, role: Role, rejected: Option<&str>) -> Result<Reply> {
    ensure_unchanged(job)?;
    let named = choose_agent::choose(job, role)?;
    prepare_files(job, role)?;
    images::fetch(job)?;
    let project = job.project;
    let task = job.task();
    let base = Base::read(&project.git, &job.base()?)?;
    let instructions = agent::instructions(&base)?;
    let extras = extras(job, role, &named, &base)?;
    let diff = if matches!(role, Role::Review | Role::Diagnose) {
        project.git.diff(
            &task.history.base,
            if role == Role::Diagnose { task.delivery.published.as_ref().unwrap_or(task.head()) } else { task.head() },
        )?
    } else {
        String::new()
    };
    let images = images::saved(job)?.iter().map(|path| path.display().to_string()).collect();
    let is_approved = role.builds() && task.claim.lane == LaneKind::Land && job.is_approved()?;
    let merge = task.history.open_merge.as_ref();
    let incoming = merge.map(|merge| project.git.incoming(&merge.commit, &task.history.conflicts)).transpose()?;
    let contributing = agent::contributing(&base);
    let material = Material {
        instructions,
        contributing,
        incoming,
        images,
        diff,
        is_approved,
        rejected,
        logs: &|name| job.read_log(name),
    };
    let prompt = prompt::render(project.config_files.prompt(role)?, role, task, &project.config, &material)?;
    let call = Call {
        role,
        agent: Some(named.as_called()),
        attempt: task.progress.attempt,
        input: task.head().clone(),
        configuration: project.config_files.digest(),
        log: job.log_name(&role.to_string()),
    };
    job.charge(&charge(job, &call, None), || refuse_over_budget(job))?;
    if let Some(payer) = agent::billed_to(&named.agent, &project.config) {
        choose_agent::note_payer(job, payer)?;
    }
    job.record(Event::CallStarted(call.clone()))?;
    audit::before(job)?;
    let request = request(job, &call)?;
    let worktree = job.worktree_of(role);
    let room = worktree.room()?;
    let mut reply = match agent::run(&request, &extras, &prompt) {
        Err(Halt::Fault(_)) if worktree.has_filled_disk(room) => {
            job.check_out(&worktree)?;
            job.folder.void_open_call(job.task())?;
            bail!(Blame::Task.fault(
                "the agent filled the disk with files in its checkout, so its edits were discarded",
                "free more space or tell it what to avoid"
            ));
        }
        reply => reply?,
    };
    if reply.trouble.is_some() {
        request.confinement.probe()?;
    }
    let hosts = request.confinement.refused_hosts()?;
    reply.refused.extend(refusal::connections(&hosts));
    if let (Some(Trouble::Failed(reason) | Trouble::Account { reason, .. }), Some(refused)) =
        (&mut reply.trouble, refusal::sentence(&hosts))
    {
        *reason += &format!("; {refused}");
    }
    Ok(reply)
}

/// Whether the open call is a read-only agent's that has changed files. Its answer then counts for nothing.
pub fn void_if_meddled(job: &Job) -> Result<bool> {
    let task = job.task();
    let Some(call) = task.builder.open_call.as_ref().filter(|call| !call.role.builds()) else { return Ok(false) };
    let checkout = job.clean_checkout();
    // Running the project's code can change files, through no fault of the agent.
    if job.project.config.lets_run_code(call.role) || !checkout.exists() {
        return Ok(false);
    }

    checkout.disturb()?;
    if checkout.matches(&task.history.head.tree)? {
        return Ok(false);
    }
    job.folder.void_open_call(task)?;
    Ok(true)
}

/// Commits a builder's edits, however its call ended. Says whether anyone else's count against it.
fn secure_files(job: &mut Job, role: Role, answer: &str) -> Result<bool> {
    let title = match answers::read(answer, role) {
        Ok(Answer::Work(work)) => work.title,
        _ => None,
    };
    let purpose = match role {
        Role::Premise | Role::Review | Role::Smoke | Role::Diagnose => return void_if_meddled(job),
        Role::Test => Purpose::Test,
        Role::Implement => Purpose::Change(title.as_deref()),
        Role::Fix => Purpose::Fix(title.as_deref()),
    };
    commit::builders_edits(job, purpose)?;
    Ok(false)
}

fn judge(job: &Job, role: Role, text: &str) -> Result<Result<Answer, String>> {
    let mut answer = answers::read(text, role);
    if let Ok(Answer::Premise(premise)) = &mut answer {
        // The agent sees the real path, which differs if a link leads to the state folder.
        let folder = job.worktree_of(role).path;
        // The checkout itself is gone when an answer is recovered after a kill.
        let resolved = |above: &Path| Some(above.canonicalize().ok()?.join(folder.strip_prefix(above).ok()?));
        let roots = folder.ancestors().find_map(resolved).into_iter().chain([folder.clone()]);
        let roots = Vec::from_iter(roots.map(|root| root.join("").display().to_string()));
        for citation in &mut premise.citations {
            let path = citation.path.trim();
            let relative = roots.iter().find_map(|root| path.strip_prefix(root)).unwrap_or(path);
            citation.path = relative.trim_start_matches("./").into();
        }
        // Read from the commit, so that no path can lead outside the repository.
        let paths: Vec<&str> = premise
            .citations
            .iter()
            .map(|cited| if cited.path.starts_with("../") { "" } else { &*cited.path })
            .collect();
        let files = job.project.git.read_texts(job.task().head(), &paths)?;
        for (citation, file) in premise.citations.iter_mut().zip(files) {
            match answers::locate(citation, file.as_deref()) {
                Ok(line) => citation.line = line,
                Err(why) => return Ok(Err(why)),
            }
        }
        hidden_test::keep(job, premise.test.take())?;
    }
    let tests = gate::evidence::current(job.task(), &job.project.config);
    if let (Ok(Answer::Review(review)), Some(file)) = (&mut answer, tests.and_then(|tests| tests.failed_hidden_test()))
    {
        gate::hidden_test::attach(review, file);
    }
    Ok(answer)
}
