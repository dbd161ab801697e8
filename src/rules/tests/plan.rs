use super::fixtures::{config, issue, link, pull, table, task, time};
use crate::model::{IssueNumber, Outcome, Overview, State};
use crate::rules::pause;
use crate::rules::plan::{self, Plan, PlanInput};

/// Issue 9 is approved.
fn survey(pulls: &[u64], tasks: &[(u64, State)]) -> PlanInput {
    let mut overview = Overview::default();
    overview.issues.push(issue(9, &[]));
    overview.pulls.extend(pulls.iter().map(|number| pull(*number)));
    PlanInput {
        overview,
        tasks: tasks.iter().map(|(number, state)| task(*number, *state)).collect(),
        ..PlanInput::default()
    }
}

fn next(survey: &PlanInput) -> Result<u64, Outcome> {
    match plan::next(survey, &config("").queue, time(100)) {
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
    table(&rows, |(pulls, tasks)| plan::throttle(&survey(pulls, tasks), &settings).is_some());
}

#[test]
fn a_pull_request_that_the_list_does_not_show_yet_throttles() {
    let mut survey = survey(&[], &[(1, State::Ready)]);
    survey.tasks[0].delivery.pull = Some(link(1));
    assert_eq!(next(&survey), Err(Outcome::Throttled));
}

#[test]
fn unfinished_work_goes_on_past_the_throttle_but_not_past_a_pause() {
    let mut survey = survey(&[1, 2], &[(3, State::Waiting)]);
    assert_eq!(next(&survey), Ok(3));
    survey.lane.pause = Some(pause::begin(None, "why", Some(time(101)), time(0)));
    assert_eq!(next(&survey), Err(Outcome::Paused));
    survey.lane.pause = Some(pause::begin(None, "why", Some(time(100)), time(0)));
    survey.running.insert(IssueNumber(3));
    assert_eq!(next(&survey), Err(Outcome::Busy));
}

#[test]
fn an_issue_with_a_pull_request_is_not_claimed_again_when_local_state_is_lost() {
    assert_eq!(next(&survey(&[], &[])), Ok(9));
    assert_eq!(next(&survey(&[9], &[])), Err(Outcome::Idle));
}
