use std::collections::BTreeMap;

use super::*;
use crate::config::Queue;
use crate::model::{
    Awaited, IssueData, IssueNumber, Landing, LaneData, LaneKind, Outcome, State, Stop, Task, WhyApproval,
};
use crate::rules::plan::{Plan, PlanInput};
use crate::rules::tests::fixtures::{link, sha, task, time};

fn outlook(of: LaneKind, tasks: Vec<Task>) -> Outlook {
    let survey = PlanInput { of, tasks, ..PlanInput::default() };
    Outlook { survey, settled: Vec::new(), plan: Plan::Rest(Outcome::Idle, String::new()) }
}

fn landing(pull: u64, state: State, landing: Landing) -> Task {
    let mut task = Task { lane: LaneData::Land(Box::new(landing)), ..task(pull, state) };
    task.claim.lane = LaneKind::Land;
    task.delivery.pull = Some(link(pull));
    task
}

#[test]
fn one_page_lists_each_wait_of_both_lanes_once() {
    let mut handed_on = task(1, State::Ready);
    handed_on.lane = LaneData::Issue(IssueData { with_land_lane: true, ..IssueData::default() });
    handed_on.delivery.pull = Some(link(7));
    let waiting = Some(crate::model::Waiting::Merge(Awaited::Approval(WhyApproval::Required)));
    let approval = Landing { waiting, ..Landing::default() };
    let failed = Landing { merged: Some(sha(1)), follow_up: Some(IssueNumber(9)), ..Landing::default() };
    let mut land =
        outlook(LaneKind::Land, vec![landing(7, State::Ready, approval), landing(8, State::Blocked, failed)]);
    land.survey.lane.stop = Some(Stop { reason: "a person stopped it".into(), alarm: false });
    let land = LandOutlook { outlook: Some(land), unreadable: None };
    let issues = outlook(LaneKind::Issue, vec![handed_on, task(2, State::Blocked)]);

    let lines = page(&issues, &land, &[], &BTreeMap::new(), &Queue::default(), None, time(30));
    let text = format!("{:?}", [lines, land.problems(time(30))]);

    for once in [
        "Waiting for you",
        "dispatch retry 2",
        "PR 7",
        "waits for an approval, and dispatch then merges it",
        "dispatch --lane land release 7",
        "held until #9 is fixed",
        "dispatch --lane land retry 8",
        "dispatch --lane land resume",
        "the land lane is stopped",
    ] {
        assert_eq!(text.matches(once).count(), 1, "{once} in {text}");
    }
    assert!(!text.contains("In progress"), "{text}");
}
