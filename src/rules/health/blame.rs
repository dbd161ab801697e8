//! Whose fault a failure is, when it was met while working on one task.
//!
//! An error's status code or wording cannot tell: a 403 may be one locked issue, and a full disk one runaway test. So
//! the lane pauses only when something that does not involve the task fails too, or when a second task fails the same
//! way. Otherwise the task is set aside and tried again later, and the others continue. `engine/trial.rs` carries
//! this out.

use super::pause;
use crate::model::{Digest, LaneState, Next, Ruling, SetAside, StepResult, Task, TaskId, Time, Verdict};
use crate::rules::gate::BREAKS_THAT_BLOCK;
use crate::rules::plan::queue::Skip;
use crate::rules::plan::{PlanInput, base_check};

/// The `key` of a pause whose cause may be the task or the lane. It carries that from a step's process to the tick.
const UNPROVEN: &str = "unproven";

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Suspect {
    /// Known without a trial: an account's limit or login, a rate limit, a budget, or a failure on the base too.
    Lane,
    /// The task's own data is at fault.
    Task,
    /// Only a trial can tell.
    Either,
}

/// A stop that costs the task no round, and that pauses the lane only if a trial says so.
pub fn unproven(reason: String) -> StepResult {
    StepResult { key: Some(UNPROVEN.into()), ..Verdict::Pause.because(reason) }
}

pub fn suspect(failure: &StepResult) -> Suspect {
    match failure.verdict {
        Verdict::Pause if failure.key.as_deref() == Some(UNPROVEN) => Suspect::Either,
        Verdict::Pause => Suspect::Lane,
        Verdict::Broken => Suspect::Either,
        Verdict::Pass | Verdict::Fix | Verdict::Block | Verdict::Wait => Suspect::Task,
    }
}

/// Whether the stage that just ended asks for a pause that a trial has to confirm.
pub fn needs_trial(task: &Task, ruling: &Ruling) -> bool {
    if (ruling.result.verdict, ruling.next) != (Verdict::Pause, Next::Pause) {
        return false;
    }

    let is_unproven = |result: &StepResult| result.verdict == Verdict::Pause && suspect(result) == Suspect::Either;
    // A script may have reworded its step's result, or the step may have been unable to record one.
    is_unproven(&ruling.result)
        || task.run.results.iter().any(|(_, result)| is_unproven(result))
        || task.run.step.is_some()
}

/// Whether the stage that just ended met an error with no known cause, and may be tried again.
pub fn is_break(task: &Task, ruling: &Ruling) -> bool {
    (ruling.result.verdict, ruling.next) == (Verdict::Broken, Next::Pause) && task.progress.breaks < BREAKS_THAT_BLOCK
}

/// Whether the stage that just ended met a fault that is known to be the lane's.
pub fn is_lanes(ruling: &Ruling) -> bool {
    ruling.next == Next::Pause && suspect(&ruling.result) == Suspect::Lane
}

/// The same for one fault in any task, since issue numbers, commits and times are left out.
pub fn signature(reason: &str) -> Digest {
    Digest::of(reason.split_whitespace().filter(|word| !word.contains(|letter: char| letter.is_ascii_digit())))
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Retry {
    /// For settling and claiming, which cost a few requests, and for a break, which the gate allows only a few times.
    EveryTick,
    /// For stages and checks, which may take long.
    AfterGap,
}

/// A failure that nothing but its task has shown so far.
pub struct Failure {
    pub task: TaskId,
    pub reason: String,
    /// None if it says nothing about other tasks.
    pub how: Option<Digest>,
    pub retry: Retry,
}

/// Sets the task aside. If another task has failed the same way, returns that one: the lane must then pause.
pub fn set_aside(lane: &mut LaneState, failure: &Failure, now: Time) -> Option<TaskId> {
    let earlier = lane.set_aside.remove(&failure.task).map(|earlier| earlier.wait);
    let mut wait = pause::begin(earlier.as_ref(), &failure.reason, None, now);
    if failure.retry == Retry::EveryTick {
        wait.count -= 1;
        wait.until = earlier.map_or(now, |earlier| earlier.until);
    }
    let mut entry = SetAside { wait, how: failure.how.clone() };

    let twin = lane.set_aside.iter_mut().find(|(_, other)| other.how.is_some() && other.how == entry.how);
    let twin = twin.map(|(id, other)| {
        // Both go first after the pause, and only two fresh failures renew it.
        for one in [other, &mut entry] {
            one.how = None;
            one.wait.until = now;
        }
        *id
    });
    lane.set_aside.insert(failure.task, entry);
    twin
}

/// Takes the tasks whose next try is not due out of the plan. `--issue N` tries that one at once.
pub fn skip_waiting(input: &mut PlanInput, now: Time) {
    for (id, SetAside { wait, .. }) in input.lane.set_aside.clone() {
        let is_waiting = super::clock::is_pending(wait.until, now) && input.only != Some(id);
        if is_waiting && !input.skipped.contains_key(&id) && has_work(input, id, now) {
            let until = wait.until.format("%Y-%m-%d %H:%M UTC");
            let resume = input.of.command();
            let reason = format!("{} (set aside until {until}; `{resume} resume` retries now)", wait.reason);
            input.skip(id, Skip::Damaged(reason));
        }
    }
}

/// Forgets the failures that a tick has got past. `seen` is what its last plan saw.
pub fn forget_recovered(lane: &mut LaneState, seen: &PlanInput, now: Time) {
    if seen.forge_unread {
        return;
    }

    lane.set_aside.retain(|id, _| {
        let awaits_its_turn = !seen.tried.contains(id) && has_work(seen, *id, now);
        seen.is_set_aside(*id) || awaits_its_turn
    });
}

fn has_work(input: &PlanInput, id: TaskId, now: Time) -> bool {
    let needs_base_check = |task| input.base.as_ref().is_some_and(|base| base_check::is_due(task, base, now));
    input.tasks.iter().any(|task| task.id() == id && (task.state().can_move() || needs_base_check(task)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::State;
    use crate::rules::tests::fixtures::{task, time};

    fn id(number: u64) -> TaskId {
        crate::model::IssueNumber(number).into()
    }

    fn fail(lane: &mut LaneState, number: u64, reason: &str, retry: Retry) -> Option<TaskId> {
        let failure = Failure { task: id(number), reason: reason.into(), how: Some(signature(reason)), retry };
        set_aside(lane, &failure, time(0))
    }

    #[test]
    fn only_a_second_task_that_fails_the_same_way_pauses_the_lane() {
        let mut lane = LaneState::default();
        let rows = [
            (1, "refused /issues/1", None),
            (1, "refused /issues/1", None),
            (2, "too large", None),
            (3, "refused /issues/3", Some(1)),
            // #1 may have recovered since.
            (3, "refused /issues/3", None),
            (1, "refused /issues/1", Some(3)),
        ];
        for (number, reason, twin) in rows {
            assert_eq!(fail(&mut lane, number, reason, Retry::AfterGap), twin.map(id), "#{number}: {reason}");
        }
    }

    #[test]
    fn costly_tries_come_after_growing_gaps_and_cheap_ones_on_every_tick() {
        for (retry, gaps) in [(Retry::AfterGap, [0, 15, 30, 60, 60]), (Retry::EveryTick, [0; 5])] {
            let mut lane = LaneState::default();
            for gap in gaps {
                fail(&mut lane, 1, "refused", retry);
                assert_eq!(lane.set_aside[&id(1)].wait.until, time(gap));

                let tasks = vec![task(1, State::Waiting)];
                let mut input = PlanInput { lane: lane.clone(), tasks, ..PlanInput::default() };
                skip_waiting(&mut input, time(1));
                assert_eq!(input.tasks.is_empty(), gap > 0);
            }
        }
    }

    #[test]
    fn a_failure_is_forgotten_once_its_task_has_got_past_it() {
        // The task's state, whether the tick ran it, and whether it failed again.
        let rows = [
            (State::Waiting, false, false, true),
            (State::Waiting, true, true, true),
            (State::Waiting, true, false, false),
            (State::Ready, false, true, true),
            (State::Ready, false, false, false),
        ];
        for (state, was_run, failed, is_kept) in rows {
            let mut lane = LaneState::default();
            fail(&mut lane, 1, "refused", Retry::AfterGap);
            let mut seen = PlanInput { tasks: vec![task(1, state)], ..PlanInput::default() };
            if was_run {
                seen.tried.insert(id(1));
            }
            if failed {
                seen.skip(id(1), Skip::Damaged("refused".into()));
            }

            forget_recovered(&mut lane, &seen, time(0));

            assert_eq!(!lane.set_aside.is_empty(), is_kept, "{state:?} {was_run} {failed}");
        }
    }
}
