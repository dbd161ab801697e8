//! The alerts that wait to be sent. Distinguishes an alert that the receiver refuses from a receiver that is down.

use crate::model::{Alert, RefusedAlert, Watch};

/// How often a refused alert is tried before it is dropped.
const MOST_TRIES: u32 = 10;
const LONGEST: usize = 100;

pub fn post(watch: &mut Watch, alerts: &[Alert]) {
    watch.outbox.extend_from_slice(alerts);
    watch.outbox.drain(..watch.outbox.len().saturating_sub(LONGEST));
}

fn is_about(refused: &RefusedAlert, alert: &Alert) -> bool {
    (refused.event, refused.issue, refused.at) == (alert.event, alert.issue, alert.at)
}

/// `failed` are the alerts that failed just before this one. The receiver works, so it refuses those.
pub fn delivered(watch: &mut Watch, alert: &Alert, failed: &[Alert]) {
    watch.outbox.retain(|other| other != alert);
    for alert in failed {
        if !watch.refused.iter().any(|refused| is_about(refused, alert)) {
            watch.refused.push(RefusedAlert { event: alert.event, issue: alert.issue, at: alert.at, tries: 1 });
        }
    }
    forget_finished(watch);
}

/// Only a refused alert runs out of tries. The others wait for as long as the receiver is down.
pub fn failed(watch: &mut Watch, alert: &Alert) {
    if let Some(refused) = watch.refused.iter_mut().find(|refused| is_about(refused, alert)) {
        refused.tries += 1;
        watch.outbox.retain(|other| other != alert || refused.tries < MOST_TRIES);
    }
    forget_finished(watch);
}

fn forget_finished(watch: &mut Watch) {
    watch.refused.retain(|refused| watch.outbox.iter().any(|alert| is_about(refused, alert)));
}

/// Whether an alert is waiting, and none has been delivered after it.
pub fn reaches_nobody(watch: &Watch) -> bool {
    watch.outbox.iter().any(|alert| !watch.refused.iter().any(|refused| is_about(refused, alert)))
}
