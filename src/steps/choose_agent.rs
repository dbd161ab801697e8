//! Chooses the agent for a call, and remembers what each call shows of that agent's account.

use chrono::Utc;

use crate::agent::{AccountFault, ExtraUsage, Reply, Trouble};
use crate::config::{Config, NamedAgent};
use crate::context::Job;
use crate::model::{Accounts, Call, Event, Names, Result, Role, StepResult, Verdict};
use crate::render::text;
use crate::rules::agents::{self, BadChoice};

/// Ends the step with a question if the labels choose no agent, and with a pause if every candidate has an outage.
pub fn choose(job: &Job, role: Role) -> Result<NamedAgent> {
    let accounts = job.project.store.lane_state()?.accounts;
    let pause = match agents::choose(&candidates(job, role)?, &accounts, Utc::now()) {
        Ok(named) => return Ok(named.clone()),
        Err(pause) => pause,
    };

    // The other issues can go on if only the agent of this one's label is out.
    let usual = agents::candidates(&job.project.config, &Names::default(), role).unwrap_or_default();
    let is_only_this_task = agents::choose(&usual, &accounts, Utc::now()).is_ok();
    Err(if is_only_this_task { StepResult { verdict: Verdict::Wait, ..pause } } else { pause }.into())
}

pub fn of_call(config: &Config, call: &Call) -> NamedAgent {
    let is_called = |named: &NamedAgent| call.agent.as_ref().is_some_and(|called| called.name == named.name);
    config.all_agents().into_iter().find(is_called).unwrap_or_else(|| config.usual_agent(call.role))
}

/// Says whether the call met an outage that `choose` now knows of.
pub fn note_reply(job: &mut Job, call: &Call, reply: &Reply) -> Result<bool> {
    let named = of_call(&job.project.config, call);
    let now = Utc::now();
    let outage = match (&reply.trouble, reply.extra_usage) {
        (_, Some(extra)) if !named.agent.extra_usage => Some((ExtraUsage::REFUSAL, extra.until)),
        // With no other agent, the lane's pause does the waiting.
        (Some(Trouble::Account { reason, until, cause: AccountFault::Outage }), _)
            if has_alternative(job, &named, call.role)? =>
        {
            Some((reason.as_str(), *until))
        }
        _ => None,
    };
    let note = |accounts: &mut Accounts| match (outage, reply.extra_usage) {
        (Some((reason, reset)), _) => agents::begin_outage(accounts, &named.agent, &about(&named, reason), reset, now),
        (None, Some(extra)) => agents::begin_extra_usage(accounts, &named.name, extra.until, now),
        (None, None) if reply.trouble.is_none() => agents::note_recovery(accounts, &named, now),
        (None, None) => {}
    };

    // Most calls change nothing, and so need no write.
    let known = job.project.store.lane_state()?.accounts;
    let mut noted = known.clone();
    note(&mut noted);
    if noted != known {
        job.project.coordinator.change_lane_state(|lane| note(&mut lane.accounts))?;
    }
    if reply.extra_usage.is_some() {
        note_payer(job, "paid extra usage, since the plan's limit is reached".into())?;
    }
    Ok(outage.is_some() && matches!(reply.trouble, Some(Trouble::Account { cause: AccountFault::Outage, .. })))
}

/// Whether a fallback, or the usual agent on other issues, could work meanwhile.
fn has_alternative(job: &Job, named: &NamedAgent, role: Role) -> Result<bool> {
    Ok(candidates(job, role)?.len() > 1 || named.agent != job.project.config.agent_for(role))
}

/// The journal names each payer once.
pub fn note_payer(job: &mut Job, to: String) -> Result<()> {
    let billed = Event::Billed { to };
    if job.journal.entries().iter().any(|entry| entry.event == billed) { Ok(()) } else { job.record(billed) }
}

/// An account problem's reason, which says whose it is unless that is the usual agent.
pub fn about(named: &NamedAgent, reason: &str) -> String {
    if named.as_called().is_named() { format!("`{}`: {reason}", named.table()) } else { reason.into() }
}

fn candidates(job: &Job, role: Role) -> Result<Vec<NamedAgent>> {
    let config = &job.project.config;
    let task = job.task();
    let none = Names::default();
    let labels = if task.is_landing() { &none } else { &task.claim.brief.labels };
    agents::candidates(config, labels, role).map_err(|bad| Verdict::Block.because(question(&bad, config)).into())
}

fn question(bad: &BadChoice, config: &Config) -> String {
    let list = |names: &mut dyn Iterator<Item = &String>| {
        names.map(|name| text::code(&text::line(name, 100))).collect::<Vec<_>>().join(", ")
    };
    match bad {
        BadChoice::Several(labels) => format!(
            "The labels {} each choose an agent for this issue. Remove all but one, and then retry.",
            list(&mut labels.iter())
        ),
        BadChoice::Unknown(label) => format!(
            "The label {} names no agent in dispatch's configuration, which has {}. Remove or replace the label, or \
             add an `[agents.NAME]` table of that name, and then retry.",
            list(&mut std::iter::once(label)),
            if config.agents.is_empty() { "no named agents".into() } else { list(&mut config.agents.keys()) },
        ),
    }
}
