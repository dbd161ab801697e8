//! Whose turn it is, what people asked, and what each lane makes of that.

use super::scene::{Scene, scenes};
use crate::model::*;
use crate::rules::gate::{self, Objection};
use crate::rules::land::issue::{EDIT_NOTE, question_about_issue};
use crate::rules::people::intent::{Intent, intent};
use crate::rules::people::owner::owner;
use crate::rules::tests::fixtures::{self, act, sha};

const CHANGE: &str = "/dispatch Use B.";
const RELEASE: &str = "/dispatch release";
const RETRY: &str = "/dispatch retry";
const SKIP: &str = "/dispatch skip-test";

fn blocked() -> Scene {
    Scene::working().asking("A or B?")
}

fn unwaived() -> Scene {
    Scene::working().asking_for_waiver()
}

fn in_state(state: PullState) -> impl Fn(&mut Scene) {
    move |scene| scene.pull().pull.state = state
}

fn push(scene: &mut Scene) {
    scene.pull().pull.head = sha(5);
}

fn conflict(scene: &mut Scene) {
    scene.pull().pull.mergeable = Mergeable::Conflicting;
}

fn close_issue(scene: &mut Scene) {
    scene.issue().issue.open = false;
}

fn texts(requests: &[Remark]) -> String {
    requests.iter().map(|request| &*request.text).collect::<Vec<_>>().join(" + ")
}

/// Every transition in order, without the news.
fn transitions(scene: Scene) -> String {
    let (_, events) = scene.seen.transitions(&scene.task, &fixtures::config("").queue, fixtures::time(99));
    let describe = |event: &Event| match event {
        Event::Briefed { .. } => None,
        Event::Ended { ending, reason } => Some(format!("{ending:?}: {reason}")),
        Event::AttemptStarted { requests, stage, .. } => Some(format!("{stage}: {}", texts(requests))),
        Event::Resumed { cause, .. } => Some(format!("resume: {cause:?}")),
        Event::Noticed { incoming } => Some(format!("take in {incoming:?}")),
        Event::Landing(LandingEvent::SawMerge { .. }) => Some("merged".into()),
        other => Some(format!("{other:?}")),
    };
    events.iter().filter_map(describe).collect::<Vec<_>>().join(", ")
}

#[test]
fn one_lane_has_the_turn() {
    let left = [label::REVIEW_COMPLETE, label::HUMAN_REVIEW];
    let rows = vec![
        ("working", Scene::working(), "Lane(Issue)"),
        ("blocked", blocked(), "Lane(Issue)"),
        ("ready", Scene::ready(), "Lane(Issue)"),
        ("not yet claimed", Scene::passed_on(), "Lane(Land)"),
        ("blocked in the land lane", Scene::passed_on().labelled(&[label::MERGE_BLOCKED]), "Lane(Land)"),
        ("left to a person", Scene::passed_on().labelled(&left), "Lane(Issue)"),
        ("taken out of the land lane", Scene::passed_on().labelled(&[]), "Lane(Issue)"),
        ("landing", Scene::landing(), "Lane(Land)"),
        ("awaits an approval", Scene::awaiting_approval(), "Lane(Issue)"),
        ("another tool's awaits one", Scene::awaiting_approval().of_another_tool(), "Lane(Land)"),
        ("released", Scene::ready().on_pull(RELEASE).settled(), "Person"),
    ];
    scenes(rows, |scene| format!("{:?}", owner(&scene.task, &scene.seen)));
}

#[test]
fn what_people_ask() {
    let rows = vec![
        ("talk", Scene::ready().on_pull("Nice."), ""),
        ("request", Scene::ready().on_pull(CHANGE), "change: Use B."),
        ("review", Scene::ready().reviewed(Stance::RequestsChanges, "No."), "change: No."),
        ("taken back", Scene::ready().reviewed(Stance::RequestsChanges, "No.").reviewed(Stance::Approves, ""), ""),
        ("before the question", Scene::working().on_issue("B").asking("A or B?"), ""),
        ("answer", blocked().on_issue("B"), "change: B"),
        ("answer on the pull request", blocked().on_pull("B"), "change: B"),
        ("answer and ask", blocked().on_issue("Use B. @ana, can you review?"), "change: Use B. @ana, can you review?"),
        ("for someone else", blocked().on_issue("> A or B?\r\n\r\n @ana, do you know?"), ""),
        ("for both", blocked().on_issue("@ana @Bot B"), "change: @ana @Bot B"),
        ("a package", blocked().on_issue("@types/node"), "change: @types/node"),
        ("our own comment", blocked().on_issue(&Comment::marked(CHANGE, "status")), ""),
        ("retry", blocked().on_issue(RETRY), "retry"),
        ("early retry", Scene::working().on_issue(RETRY).asking("A or B?"), ""),
        ("words before a retry", blocked().on_issue(RETRY).on_issue("B"), "change: B"),
        ("release before all", blocked().on_issue("B").on_issue(RELEASE), "release"),
        ("the other lane's turn", Scene::passed_on().on_issue(CHANGE), ""),
        ("release in any turn", Scene::passed_on().on_issue(RELEASE), "release"),
        ("skip", Scene::working().on_issue(SKIP), "SkipTest"),
        ("nothing to drop", blocked().on_issue("/dispatch drop-test"), ""),
    ];
    scenes(rows, |scene| match intent(&scene.task, &scene.seen) {
        None => String::new(),
        Some(Intent::Change { requests, .. }) => format!("change: {}", texts(&requests)),
        Some(Intent::Retry(_)) => "retry".into(),
        Some(Intent::Release(_)) => "release".into(),
        Some(other) => format!("{other:?}"),
    });
}

#[test]
fn the_issue_lanes_transitions() {
    let elsewhere = |scene: &mut Scene| scene.pull().base = "other".into();
    let unapprove = |scene: &mut Scene| scene.issue().issue.labels.0.clear();
    let waive = |scene: &mut Scene| {
        scene.issue().issue.labels.0.push(label::NO_NEW_TEST.into());
        scene.issue().labelled.push((label::NO_NEW_TEST.into(), act(true, 30)));
    };
    let merged = || Scene::ready().with(in_state(PullState::Merged));
    let early = |scene: &mut Scene| {
        scene.task.conversation.handled = scene.issue().comments.iter().map(|comment| comment.id.clone()).collect();
    };
    let unapproved = |scene: &mut Scene| scene.task.claim.approved = fixtures::time(50);
    let after_question = || Scene::working().on_issue(&Comment::marked("Well?", "question-1-1"));
    let cancel = Event::Requested { ending: Ending::Cancelled };
    let rows = vec![
        ("nothing", Scene::working(), ""),
        ("deleted", Scene::working().with(|scene| scene.seen.issue = None), "Cancelled: the issue was deleted"),
        ("closed", Scene::working().with(close_issue), "Cancelled: the issue was closed"),
        ("closed when ready", Scene::ready().with(close_issue), ""),
        ("unapproved", Scene::working().with(unapprove), "Cancelled: its approval was withdrawn"),
        ("unapproved by the handoff", Scene::ready().with(unapprove), ""),
        ("merged", merged().on_pull(RELEASE), "Done: PR 7 for #7 was merged into main"),
        ("merged elsewhere", merged().with(elsewhere), "Cancelled: PR 7 for #7 was merged into other, not into main"),
        ("cancel", Scene::ready().after(cancel), "Cancelled: a person ran `dispatch cancel`"),
        ("release", Scene::passed_on().on_issue(RELEASE), "Released: owner took it over"),
        ("answer", blocked().on_issue("B"), "build: B"),
        ("retry", blocked().on_issue(RETRY), "resume: Retry"),
        ("skip", unwaived().on_issue(SKIP), "TestWaived, resume: TestWaived"),
        ("skip with words", unwaived().on_issue(SKIP).on_issue("B"), "TestWaived, build: B + skip-test"),
        ("skip with a reason", unwaived().on_issue("/dispatch skip-test\nB"), "TestWaived, build: skip-test\nB"),
        ("retry with words", blocked().on_issue("/dispatch retry\nB"), "build: retry\nB"),
        ("skip before the task", Scene::working().on_issue("/dispatch skip-test\nB").with(early), "TestWaived"),
        ("skip before the approval", Scene::working().on_issue(SKIP).with(early).with(unapproved), "TestWaived"),
        ("skip for an earlier task", after_question().on_issue(SKIP).with(early).with(unapproved), ""),
        ("release before the task", Scene::working().on_issue(RELEASE).with(early), "Released: owner took it over"),
        ("release before the approval", Scene::working().on_issue(RELEASE).with(early).with(unapproved), ""),
        ("drop what nothing binds", blocked().on_issue("/dispatch drop-test a.sh"), "build: drop-test a.sh"),
        ("skip is no answer", blocked().on_issue(SKIP), "TestWaived"),
        ("label", unwaived().with(waive), "resume: TestWaived"),
        ("label is no answer", blocked().with(waive), ""),
        ("push", Scene::ready().with(push), "take in Branch"),
        ("push when blocked", blocked().with(push), ""),
        ("the land lane's push", Scene::passed_on().with(push), ""),
        ("withheld", Scene::passed_on().labelled(&[]).on_pull(CHANGE), "Landing(Withheld), build: Use B."),
    ];
    scenes(rows, transitions);
}

#[test]
fn the_land_lanes_transitions() {
    let before_claim = |body| Scene::passed_on().on_issue(body).claimed_for_landing();
    let backdate = |scene: &mut Scene| scene.issue().comments[0].act.at = fixtures::time(15);
    let merge = |scene: &mut Scene| scene.seen.terms.as_mut().unwrap().rules.merge_commit = Some(sha(9));
    let at_merge = || Scene::landing().after(Event::StageStarted { stage: Stage::Merge });
    let threads = Reason { text: "Open threads.".into(), asker: None, key: Some(Topic::THREADS.into()) };
    let rows = vec![
        ("nothing", Scene::landing(), ""),
        ("request on the issue before the claim", before_claim(CHANGE), "sync: Use B."),
        ("release on the issue before the claim", before_claim(RELEASE), "Released: owner took it over"),
        ("request from before the handoff", before_claim(CHANGE).with(backdate), ""),
        ("request on the issue", Scene::landing().on_issue(CHANGE), "sync: Use B."),
        ("on another tool's issue", Scene::landing().of_another_tool().on_issue(CHANGE), ""),
        ("request", Scene::landing().on_pull(CHANGE), "sync: Use B."),
        ("the issue lane's turn", Scene::awaiting_approval().on_pull(CHANGE), ""),
        ("no other lane", Scene::awaiting_approval().of_another_tool().on_pull(CHANGE), "sync: Use B."),
        ("answer", Scene::landing().asking("A or B?").on_issue("B"), "sync: B"),
        ("talk at the merge", at_merge().asking("Merge it?").on_pull("B"), ""),
        ("retry", at_merge().asking("Merge it?").on_pull(RETRY), "resume: Retry"),
        ("threads settled", at_merge().asking(threads), "resume: MergeAllowed"),
        ("approved", Scene::awaiting_approval().reviewed(Stance::Approves, ""), "resume: MergeAllowed"),
        ("conflict", Scene::awaiting_approval().with(conflict), "take in Base"),
        ("push", Scene::landing().with(push), "take in Branch"),
        ("skip", Scene::landing().on_pull(SKIP), ""),
        ("merged", Scene::landing().on_pull(RELEASE).with(merge), "merged"),
        ("closed", Scene::landing().with(in_state(PullState::Closed)), "Cancelled: it was closed without a merge"),
        ("relabelled", Scene::landing().labelled(&[]).on_pull(CHANGE), "Cancelled: its labels were changed"),
    ];
    scenes(rows, transitions);
}

#[test]
fn an_edit_before_the_handoff_needs_another_review() {
    let review = |scene: Scene| {
        let answer = Answer::Review(fixtures::review(Vec::new()));
        scene
            .after(Event::CallStarted(fixtures::call(Role::Review, &sha(0))))
            .after(fixtures::answered(Role::Review, answer))
    };
    let reviewed = review(Scene::working());
    let brief = Brief { body: "Also B.".into(), ..reviewed.task.claim.brief.clone() };
    let edited = reviewed.after(Event::Briefed { brief });
    let config = fixtures::config("");

    assert_eq!(gate::objection(&edited.task, &config, Stage::Verify), Some(Objection::Edited));
    let ruling = gate::rule(&edited.task, &config, Verdict::Pass.because(""), fixtures::time(30));
    assert_eq!(ruling.next, Next::Stage(Stage::Verify));
    assert!(gate::review(&review(edited).task).is_some());
}

#[test]
fn an_edit_after_the_handoff_holds_the_merge() {
    let claimed = || {
        Scene::landing().with(|scene| scene.task.claim.brief.body = "It is to resolve issue #7: Title\n\n\n\n".into())
    };
    let edit = |scene: &mut Scene| scene.issue().issue.body = "Also B.".into();
    let by = |trusted, minute| move |scene: &mut Scene| scene.issue().edits.push(act(trusted, minute));
    let rows = vec![
        ("not edited", claimed(), "false"),
        ("before the handoff", claimed().with(by(true, 15)), "false"),
        ("before the claim", claimed().with(by(true, 21)), "true"),
        ("noted by the issue lane", claimed().with(|scene| scene.pull().body = EDIT_NOTE.into()), "true"),
        ("where edits are not recorded", claimed().with(edit), "true"),
        ("by an outsider", claimed().with(edit).with(by(false, 21)), "false"),
    ];
    scenes(rows, |Scene { task, seen, .. }| {
        question_about_issue(&task, &seen.issue.unwrap(), &seen.pull.unwrap().body).is_some().to_string()
    });
}

#[test]
fn the_closing_comment_says_when_a_merge_left_a_request_undone() {
    let rows = vec![
        ("no request", Scene::ready(), "false"),
        ("talk", Scene::ready().on_pull("Thanks."), "false"),
        ("on the issue", Scene::ready().on_issue(CHANGE), "true"),
        ("a review", Scene::ready().reviewed(Stance::RequestsChanges, "Use B."), "true"),
        ("begun", Scene::ready().on_pull(CHANGE).settled(), "true"),
        ("before the land lane's claim", Scene::passed_on().on_pull(CHANGE), "true"),
        (
            "handed off again",
            Scene::ready().on_pull(CHANGE).settled().after(Event::HandedOff { commit: sha(0), to_lane: false }),
            "false",
        ),
    ];
    scenes(rows, |scene| {
        let task = scene.with(in_state(PullState::Merged)).settled().task;
        assert_eq!(task.state(), State::Done);
        task.progress.reason.contains("did not carry out the latest request").to_string()
    });
}
