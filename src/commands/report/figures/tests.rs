use super::Activity::*;
use super::*;
use crate::model::*;
use crate::rules::tests::fixtures::{answered, blocker, call, claim, comment, link, review, sha, time};

fn period(from: i64, to: i64) -> Period {
    Period { from: time(from), to: time(to) }
}

fn start(stage: Stage) -> Event {
    Event::StageStarted { stage }
}

fn end(stage: Stage, verdict: Verdict, next: Next) -> Event {
    let ruling = Ruling { said: verdict, result: verdict.because("why"), downgrade: None, next };
    Event::StageEnded { stage, millis: 0, ruling }
}

fn ask() -> Event {
    Event::CallStarted(call(Role::Review, &sha(0)))
}

fn reviewed(blockers: usize, cost_usd: Option<f64>) -> Event {
    let findings = vec![blocker("a", FindingKind::Bug, "wrong"); blockers];
    let Event::CallEnded(end) = answered(Role::Review, Answer::Review(review(findings))) else { unreachable!() };
    Event::CallEnded(CallEnd { cost_usd, ..end })
}

fn ended(ending: Ending) -> Event {
    Event::Ended { ending, reason: String::new() }
}

/// Claimed at minute 0, and looked at in minute 1000.
fn record(running: bool, events: Vec<(i64, Event)>) -> TaskRecord {
    let events = std::iter::once((0, Event::Claimed(claim(1)))).chain(events);
    let entries: Vec<Entry> = events.map(|(minute, event)| Entry { at: time(minute), event }).collect();
    let folder = crate::store::TaskFolder { path: Default::default() };
    TaskRecord { task: Task::fold(&entries).unwrap(), folder, legs: legs(&entries, running, time(1000)), entries }
}

fn lane(tasks: Vec<TaskRecord>) -> LaneRecord {
    LaneRecord { tasks, ..LaneRecord::default() }
}

fn minutes(record: TaskRecord, period: Period) -> Vec<(Activity, u64)> {
    let millis = of(&[lane(vec![record])], period).millis.into_iter();
    millis.map(|(activity, millis)| (activity, millis / 60_000)).filter(|(_, minutes)| *minutes > 0).collect()
}

fn merged_after_a_night() -> TaskRecord {
    let events = vec![
        (0, start(Stage::Verify)),
        (2, ask()),
        (12, reviewed(0, Some(3.0))),
        (13, end(Stage::Verify, Verdict::Pass, Next::Stage(Stage::Ci))),
        (13, start(Stage::Ci)),
        (13, Event::Published { commit: sha(0), pull: link(7) }),
        (18, end(Stage::Ci, Verdict::Wait, Next::Wait)),
        (30, start(Stage::Ci)),
        (30, end(Stage::Ci, Verdict::Pause, Next::Pause)),
        (90, start(Stage::Ci)),
        (93, end(Stage::Ci, Verdict::Pass, Next::Ready)),
        (500, ended(Ending::Done)),
    ];
    record(false, events)
}

#[test]
fn every_minute_of_a_task_goes_to_one_activity_and_only_the_period_counts() {
    let whole = [(Agent, 10), (Checks, 3), (Ci, 20), (Person, 407), (Paused, 60)];
    assert_eq!(minutes(merged_after_a_night(), period(0, 1000)), whole);
    assert_eq!(minutes(merged_after_a_night(), period(80, 100)), [(Ci, 3), (Person, 7), (Paused, 10)]);
    let parts: Vec<Part> = merged_after_a_night().legs.iter().map(|leg| leg.part).skip(1).collect();
    assert_eq!(parts, [Part::Stage(Stage::Verify), Part::Stage(Stage::Ci), Part::Review]);
}

#[test]
fn the_time_after_a_kill_is_not_the_agents() {
    let in_a_call = || vec![(0, start(Stage::Ready)), (1, ask())];
    assert_eq!(minutes(record(true, in_a_call()), period(0, 1000)), [(Agent, 999), (Checks, 1)]);
    assert_eq!(minutes(record(false, in_a_call()), period(0, 1000)), [(Checks, 1), (Idle, 999)]);
    let again = [in_a_call(), vec![(600, start(Stage::Ready))]].concat();
    assert_eq!(minutes(record(true, again), period(0, 1000)), [(Checks, 401), (Idle, 599)]);
}

#[test]
fn a_merged_pull_request_counts_once_and_bears_the_cost_of_dropped_work() {
    let dropped =
        record(false, vec![(1, ask()), (2, reviewed(1, Some(1.0))), (3, ask()), (450, ended(Ending::Cancelled))]);
    let open = record(false, vec![(600, ask()), (601, reviewed(1, Some(50.0)))]);
    let lanes = [lane(vec![merged_after_a_night(), dropped, open]), lane(vec![merged_after_a_night()])];
    let figures = of(&lanes, period(400, 1000));
    assert_eq!((figures.merged, figures.dropped), (1, 1));
    assert_eq!(figures.spent_on_ended, Spent { calls: 4, priced: 3, usd: 7.0 });
    assert_eq!(figures.spent, Spent { calls: 1, priced: 1, usd: 50.0 });
    assert_eq!(of(&lanes, period(501, 1000)).merged, 0);
}

#[test]
fn a_model_is_overruled_only_when_it_passed_and_a_machine_refused() {
    let Event::StageEnded { stage, millis, ruling } = end(Stage::Verify, Verdict::Pass, Next::Round) else {
        unreachable!()
    };
    let downgraded = Event::StageEnded { stage, millis, ruling: Ruling { downgrade: Some("red".into()), ..ruling } };
    let passed = || end(Stage::Verify, Verdict::Pass, Next::Stage(Stage::Ci));
    let rows = [
        (vec![reviewed(0, None), passed()], (1, 0)),
        (vec![reviewed(0, None), downgraded.clone()], (1, 1)),
        (vec![reviewed(0, None), passed(), end(Stage::Ci, Verdict::Fix, Next::Round)], (1, 1)),
        (vec![reviewed(1, None), end(Stage::Verify, Verdict::Fix, Next::Round)], (0, 0)),
        (vec![downgraded], (0, 0)),
    ];
    for (events, expected) in rows {
        let record = record(false, events.iter().map(|event| (1, event.clone())).collect());
        let figures = of(&[lane(vec![record])], period(0, 1000));
        assert_eq!((figures.passes, figures.overruled), expected, "{events:?}");
    }
}

/// Ready in the land lane from minute 0.
fn awaiting_approval(then: Vec<(i64, Event)>) -> TaskRecord {
    let events = vec![
        (0, Event::Claimed(Claim { lane: LaneKind::Land, ..claim(1) })),
        (0, Event::Published { commit: sha(0), pull: link(1) }),
        (0, start(Stage::Merge)),
        (0, LandingEvent::Awaits { what: Awaited::Approval(WhyApproval::Required) }.into()),
        (0, end(Stage::Merge, Verdict::Pass, Next::Ready)),
    ];
    record(false, [events, then].concat())
}

fn allowed() -> Event {
    Event::Resumed { cause: Resumption::MergeAllowed, requests: Vec::new() }
}

#[test]
fn the_wait_for_an_approval_is_peoples_time() {
    let checked = Event::BaseChecked { base: sha(2), result: MergedResult::Passed };
    let landed = end(Stage::Merge, Verdict::Pass, Next::Landed);
    let record = awaiting_approval(vec![(100, checked), (300, allowed()), (300, start(Stage::Merge)), (302, landed)]);
    assert_eq!(record.legs.iter().filter(|leg| leg.part == Part::Approval).count(), 1);
    assert_eq!(minutes(record, period(0, 1000)), [(Checks, 2), (Person, 300)]);
}

#[test]
fn send_backs_failed_deploys_and_releases_are_counted() {
    let requests = vec![crate::rules::people::trusted_text::remark(&comment(true, "/dispatch rename it"))];
    let asked = Event::AttemptStarted { requests, threads: Vec::new(), stage: Stage::Sync, drops: None };
    let failed = || end(Stage::Deploy, Verdict::Fix, Next::Blocked);
    let rows = [
        (vec![asked.clone()], (1, 0, 0, 0)),
        (vec![allowed()], (0, 0, 0, 0)),
        (vec![allowed(), failed(), asked, failed()], (0, 1, 0, 0)),
        (vec![ended(Ending::Released)], (0, 0, 1, 0)),
        (vec![ended(Ending::Cancelled)], (0, 0, 0, 1)),
    ];
    for (events, expected) in rows {
        let lanes = [lane(vec![awaiting_approval(events.iter().map(|event| (5, event.clone())).collect())])];
        let counts = |it: Figures| (it.send_backs, it.failed_deploys, it.released, it.dropped);
        assert_eq!(counts(of(&lanes, period(0, 1000))), expected, "{events:?}");
        assert_eq!(counts(of(&lanes, period(6, 1000))), (0, 0, 0, 0), "{events:?}");
    }
}

fn ticks(rows: &[(i64, Outcome)]) -> Vec<Tick> {
    rows.iter()
        .map(|(at, outcome)| Tick { at: time(*at), outcome: *outcome, reason: at.to_string(), scheduled: true })
        .collect()
}

#[test]
fn a_pause_lasts_until_a_tick_ends_otherwise() {
    use Outcome::*;
    let ticks = ticks(&[(0, Idle), (10, Paused), (20, Busy), (30, Paused), (40, Ready), (50, Stopped)]);
    let found: Vec<_> =
        pauses(&ticks, time(55)).iter().map(|lapse| (lapse.period, lapse.last.reason.clone())).collect();
    assert_eq!(found, [(period(10, 40), "30".into()), (period(50, 55), "50".into())]);
}

#[test]
fn a_gap_is_three_missed_ticks_with_no_task_running() {
    let gaps_of = |at: &[i64], tasks, now| {
        let ticks = ticks(&at.iter().map(|at| (*at, Outcome::Idle)).collect::<Vec<_>>());
        gaps(&LaneRecord { ticks, ..lane(tasks) }, time(now))
    };
    assert_eq!(gaps_of(&[0, 10, 40, 200, 210], vec![], 300), [period(40, 200), period(210, 300)]);
    assert_eq!(gaps_of(&[0, 60, 120, 180], vec![], 200), []);
    assert_eq!(gaps_of(&[0, 480], vec![], 481), [period(0, 480)]);
    assert_eq!(gaps_of(&[], vec![], 300), []);
    let long_build =
        record(false, vec![(10, start(Stage::Build)), (190, end(Stage::Build, Verdict::Block, Next::Blocked))]);
    assert_eq!(gaps_of(&[0, 190, 200], vec![long_build], 205), []);
}
