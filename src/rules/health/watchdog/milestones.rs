//! The alerts `merged` and `deployed`. A task's journal says which are due, and the lane's state which were raised.

use crate::config::Land;
use crate::model::{Alert, AlertKind, Entry, Event, Next, Stage, Task, Time, Watch};
use crate::rules::health::outbox;

/// A key is needed only until its task is archived, and hardly any merge passes an open task that has one.
const REMEMBERED: usize = 100;

pub fn reached(task: &Task, entries: &[Entry], land: &Land, at: Time) -> Vec<Alert> {
    if task.landing().merged.is_none() {
        return Vec::new();
    }
    let name = task.pull_and_issue();
    let pull = task.delivery.pull.as_ref().and_then(|link| link.url.clone());
    let alert = |event, what: String| {
        let message = format!("{name} \"{}\" {what}", task.claim.brief.title);
        Alert { event, message, issue: Some(task.id()), url: pull.clone(), at }
    };
    // Not the task's state: it is also done when a person accepts a deploy that failed.
    let passed = entries.iter().any(|entry| {
        matches!(&entry.event, Event::StageEnded { stage: Stage::Deploy, ruling, .. } if ruling.next == Next::Landed)
    });
    let address = task.landing().deploy.url.as_ref().map(|url| format!(": {url}")).unwrap_or_default();
    let deployed = (passed && land.has_deploy()).then(|| alert(AlertKind::Deployed, format!("is deployed{address}")));
    [alert(AlertKind::Merged, format!("was merged into `{}`", task.claim.base))].into_iter().chain(deployed).collect()
}

fn key(alert: &Alert) -> (AlertKind, String) {
    (alert.event, alert.issue.map(|pull| pull.to_string()).unwrap_or_default())
}

pub fn is_new(watch: &Watch, alert: &Alert) -> bool {
    !watch.raised.contains(&key(alert))
}

/// The key and the alert are stored in one write, so neither a kill nor another runner can repeat or lose one.
pub fn raise(watch: &mut Watch, reached: &[Alert]) {
    let new: Vec<Alert> = reached.iter().filter(|alert| is_new(watch, alert)).cloned().collect();
    let mut keys: Vec<_> = watch.raised.extract_if(.., |(event, _)| event.is_milestone()).collect();
    keys.extend(new.iter().map(key));
    watch.raised.extend(keys.split_off(keys.len().saturating_sub(REMEMBERED)));
    outbox::post(watch, &new);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Config;
    use crate::model::{Claim, Ending, LandingEvent, LaneKind, LaneState, Outcome, Ruling, Tick, Verdict};
    use crate::rules::plan::PlanInput;
    use crate::rules::tests::fixtures::{claim, config, sha, time};

    const DEPLOYS: &str = "deploy_check = 'true'";

    fn after(events: &[Event], settings: &str) -> Vec<Alert> {
        let events = [&[Event::Claimed(Claim { lane: LaneKind::Land, ..claim(7) })], events].concat();
        let entries: Vec<Entry> = events.into_iter().map(|event| Entry { at: time(0), event }).collect();
        let land = config(&format!("[forge]\nkind = 'github'\n[land]\n{settings}")).land.unwrap();
        reached(&Task::fold(&entries).unwrap(), &entries, &land, time(1))
    }

    fn merged() -> Event {
        LandingEvent::Merged { commit: sha(1) }.into()
    }

    fn deploy(said: Verdict, next: Next) -> Event {
        let ruling = Ruling { said, result: said.because("why"), downgrade: None, next };
        Event::StageEnded { stage: Stage::Deploy, millis: 0, ruling }
    }

    #[test]
    fn only_a_configured_deploy_that_passed_counts_as_deployed() {
        use AlertKind::{Deployed, Merged};
        let accepted = Event::Ended { ending: Ending::Done, reason: String::new() };
        let passed = deploy(Verdict::Pass, Next::Landed);
        let failed = deploy(Verdict::Fix, Next::Blocked);
        let rows = [
            (vec![], DEPLOYS, vec![]),
            (vec![LandingEvent::SawMerge { commit: sha(1) }.into()], DEPLOYS, vec![Merged]),
            (vec![merged(), passed.clone()], DEPLOYS, vec![Merged, Deployed]),
            (vec![merged(), passed], "", vec![Merged]),
            (vec![merged(), failed, accepted], DEPLOYS, vec![Merged]),
        ];
        for (events, settings, expected) in rows {
            let found: Vec<_> = after(&events, settings).iter().map(|alert| alert.event).collect();
            assert_eq!(found, expected, "{events:?}");
        }
    }

    #[test]
    fn a_milestone_is_raised_once_and_read_from_either_stored_form() {
        let mut lane = LaneState::default();
        let alerts = after(&[merged(), deploy(Verdict::Pass, Next::Landed)], DEPLOYS);
        raise(&mut lane.watch, &alerts[..1]);
        let mut tick = Tick { at: time(2), outcome: Outcome::Idle, reason: String::new(), scheduled: true };
        super::super::review(&mut lane, &PlanInput::default(), &Config::default(), &mut tick);
        raise(&mut lane.watch, &alerts);
        assert_eq!(lane.watch.outbox, alerts);

        let stored = serde_json::to_value(&lane.watch).unwrap();
        assert_eq!(serde_json::from_value::<Watch>(stored.clone()).unwrap(), lane.watch);
        let in_format_3 = serde_json::json!({ "milestones": stored });
        assert_eq!(serde_json::from_value::<Watch>(in_format_3).unwrap(), lane.watch);
    }
}
