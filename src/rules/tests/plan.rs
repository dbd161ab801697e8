use super::fixtures::{config, issue, link, pull, table, task, time};
use crate::model::{Outcome, Overview, State, TaskId};
use crate::rules::health::{blame, pause};
use crate::rules::plan::{self, Plan, PlanInput, queue};

/// Issue 9 is approved.
fn input(pulls: &[u64], tasks: &[(u64, State)]) -> PlanInput {
    let pulls: Vec<_> = pulls.iter().map(|number| pull(*number)).collect();
    let tasks: Vec<_> = tasks.iter().map(|(number, state)| task(*number, *state)).collect();
    let overview = Overview { issues: vec![issue(9, &[])], pulls: pulls.clone(), ..Overview::default() };
    PlanInput { queue: queue::entries(&overview, &tasks, &config("").queue), pulls, tasks, ..PlanInput::default() }
}

struct TakesAll;

impl plan::Effects for TakesAll {
    fn resume(&mut self, _: TaskId) -> crate::model::Result<Option<plan::Refusal>> {
        Ok(None)
    }

    fn claim(&mut self, _: &queue::QueueEntry) -> crate::model::Result<Option<plan::Refusal>> {
        Ok(None)
    }
}

fn next(input: &PlanInput) -> Result<u64, Outcome> {
    match plan::choose(&mut input.clone(), &config("").queue, time(100), &mut TakesAll).unwrap() {
        Plan::Claim(number) | Plan::Continue(number) => Ok(number.0),
        Plan::Rest(outcome, _) => Err(outcome),
    }
}

#[test]
fn the_throttle_counts_each_pull_request_and_running_task_once() {
    use State::{Blocked, Queued, Ready, Waiting, Working};
    let settings = config("[queue]\nreview_limit = 2\nquestion_limit = 2").queue;
    let rows = [
        ((vec![], vec![]), false),
        ((vec![1], vec![(1, Ready)]), false),
        ((vec![1], vec![(1, Working)]), false),
        ((vec![1], vec![(2, Blocked), (3, Queued)]), false),
        ((vec![1, 2], vec![]), true),
        ((vec![1], vec![(2, Working)]), true),
        ((vec![], vec![(1, Waiting), (2, Working)]), true),
        ((vec![], vec![(1, Blocked), (2, Blocked)]), true),
    ];
    table(&rows, |(pulls, tasks)| plan::throttle(&input(pulls, tasks), &settings).is_some());
}

#[test]
fn a_pull_request_that_the_list_does_not_show_yet_throttles() {
    let mut input = input(&[], &[(1, State::Ready)]);
    input.tasks[0].delivery.pull = Some(link(1));
    assert_eq!(next(&input), Err(Outcome::Throttled));
}

#[test]
fn unfinished_work_goes_on_past_the_throttle_but_not_past_a_pause() {
    let mut input = input(&[1, 2], &[(3, State::Waiting)]);
    assert_eq!(next(&input), Ok(3));
    input.lane.pause = Some(pause::begin(None, "why", Some(time(101)), time(0)));
    assert_eq!(next(&input), Err(Outcome::Paused));
    input.lane.pause = Some(pause::begin(None, "why", Some(time(100)), time(0)));
    input.running.insert(TaskId(3));
    assert_eq!(next(&input), Err(Outcome::Busy));
}

#[test]
fn an_issue_with_a_pull_request_is_not_claimed_again_when_local_state_is_lost() {
    assert_eq!(next(&input(&[], &[])), Ok(9));
    assert_eq!(next(&input(&[9], &[])), Err(Outcome::Idle));
}

#[test]
fn a_tick_with_no_other_work_is_paused_by_an_error_that_may_pass_but_not_by_damage() {
    // Whether the error may pass, the outcome of another task, and why there is nothing more to take.
    let rows = [
        ((true, None, Outcome::Idle), Outcome::Paused),
        ((true, None, Outcome::Throttled), Outcome::Paused),
        ((true, None, Outcome::Stopped), Outcome::Stopped),
        ((true, Some(Outcome::Waiting), Outcome::Idle), Outcome::Waiting),
        ((false, None, Outcome::Idle), Outcome::Idle),
    ];
    table(&rows, |(may_pass, other, rest)| {
        let mut input = PlanInput::default();
        let how = may_pass.then(|| blame::signature("refused"));
        let failure = blame::Failure { task: TaskId(1), reason: "refused".into(), how, retry: blame::Retry::AfterGap };
        blame::set_aside(&mut input.lane, &failure, time(0));
        input.skip(TaskId(1), queue::Skip::Damaged(failure.reason));

        plan::conclude(&input, other.map(|outcome| (outcome, String::new())), (*rest, String::new())).0
    });
}
