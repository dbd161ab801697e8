//! Who may change a shared task, and which local state survives a sync with the remote.

use super::health::clock;
use crate::model::{LaneState, NoLease, Runner, SharedLane, SharedTask, Time};

/// A runner that wants to write a task.
pub struct Bid<'a> {
    pub runner: &'a Runner,
    /// Whether it took the lease earlier in this tick.
    pub holds: bool,
    /// The last tick on this machine that took it. We have the task's lock, so that one is dead.
    pub predecessor: Option<&'a Runner>,
    pub journal: &'a str,
    /// The lane's count of turns when it planned.
    pub planned_at: u64,
    /// Whether it is about to run stages, which takes one of the lane's places.
    pub to_run: bool,
}

/// Says whether the bid counts as a turn.
pub fn admit(lane: &SharedLane, task: Option<&SharedTask>, bid: &Bid, now: Time) -> Result<bool, NoLease> {
    let lease = task.and_then(|task| task.lease.as_ref());
    if bid.holds {
        // An expired lease is lost even if nobody has taken over, so a frozen runner cannot race another.
        return lease.filter(|lease| lease.is_held_by(bid.runner, now)).map(|_| false).ok_or(NoLease::Expired);
    }
    let taken =
        lease.is_some_and(|lease| clock::is_pending(lease.until, now) && Some(&lease.holder) != bid.predecessor);
    let behind = task.is_some_and(|task| !bid.journal.starts_with(&task.journal));
    let is_turn = bid.to_run || task.is_none();
    if taken || behind || is_turn && lane.turns != bid.planned_at { Err(NoLease::Overtaken) } else { Ok(is_turn) }
}

/// The remote's state of the lane, with what happened `here` since it was `seen` and must not be lost: a stop, and alerts.
pub fn carry_over(seen: &LaneState, here: &LaneState, remote: &LaneState) -> LaneState {
    fn add_new<T: PartialEq + Clone>(seen: &[T], here: &[T], remote: &mut Vec<T>) {
        let new: Vec<T> = here.iter().filter(|item| !seen.contains(item) && !remote.contains(item)).cloned().collect();
        remote.extend(new);
    }
    let mut state = remote.clone();
    if state.stop.is_none() && here.stop != seen.stop {
        state.stop = here.stop.clone();
    }
    add_new(&seen.watch.raised, &here.watch.raised, &mut state.watch.raised);
    add_new(&seen.watch.outbox, &here.watch.outbox, &mut state.watch.outbox);
    state
}

#[cfg(test)]
mod tests {
    use chrono::TimeDelta;

    use super::*;
    use crate::model::{AlertKind, Lease, Stop};

    #[test]
    fn only_one_runner_may_write_a_task() {
        let now = Time::UNIX_EPOCH;
        let me = Runner("me".into());
        let other = Runner("other".into());
        let task = |journal: &str, lease: Option<(&Runner, i64)>| {
            let lease =
                lease.map(|(holder, left)| Lease { holder: holder.clone(), until: now + TimeDelta::seconds(left) });
            Some(SharedTask { journal: journal.into(), lease, ..SharedTask::default() })
        };
        let run =
            || Bid { runner: &me, holds: false, predecessor: None, journal: "a\nb\n", planned_at: 7, to_run: true };
        let settle = || Bid { to_run: false, ..run() };
        let hold = || Bid { holds: true, planned_at: 0, ..run() };
        let overtaken = Err(NoLease::Overtaken);
        let expired = Err(NoLease::Expired);
        let rows = [
            ("a claim", None, run(), Ok(true)),
            ("a claim from an old plan", None, Bid { planned_at: 6, ..run() }, overtaken),
            ("an adoption from an old plan", None, Bid { planned_at: 6, ..settle() }, overtaken),
            ("a free task", task("a\n", None), run(), Ok(true)),
            ("a free task from an old plan", task("a\n", None), Bid { planned_at: 6, ..run() }, overtaken),
            ("settling takes no place", task("a\n", None), Bid { planned_at: 6, ..settle() }, Ok(false)),
            ("a journal that went another way", task("a\nc\n", None), settle(), overtaken),
            ("another's lease", task("a\n", Some((&other, 1))), run(), overtaken),
            ("another's expired lease", task("a\n", Some((&other, 0))), run(), Ok(true)),
            ("a dead tick's", task("a\n", Some((&other, 1))), Bid { predecessor: Some(&other), ..run() }, Ok(true)),
            ("one's own lease", task("a\n", Some((&me, 1))), hold(), Ok(false)),
            ("one's own expired lease", task("a\n", Some((&me, 0))), hold(), expired),
            ("a lease that was taken over", task("a\n", Some((&other, 1))), hold(), expired),
            ("a task that ended elsewhere", None, hold(), expired),
        ];
        let lane = SharedLane { turns: 7, ..SharedLane::default() };
        for (name, task, bid, expected) in rows {
            assert_eq!(admit(&lane, task.as_ref(), &bid, now), expected, "{name}");
        }
    }

    #[test]
    fn a_stop_and_alerts_made_out_of_reach_are_kept_and_old_ones_are_not_revived() {
        let free = LaneState::default();
        let mut stopped = LaneState { stop: Some(Stop { reason: "why".into(), alarm: true }), ..free.clone() };
        stopped.watch.raised.push((AlertKind::Paused, "key".into()));

        assert_eq!(carry_over(&free, &stopped, &free), stopped);
        assert_eq!(carry_over(&free, &stopped, &stopped), stopped);
        assert_eq!(carry_over(&stopped, &stopped, &free), free);
        assert_eq!(carry_over(&stopped, &free, &stopped), stopped);
    }
}
