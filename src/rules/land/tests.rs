use super::issue::question_about_issue;
use super::labels::is_withheld;
use super::*;
use crate::model::{Entry, Next, PullReview, Ruling, Stance, Thread, ThreadId, Verdict, conventions};
use crate::model::{Event, MergeRules, Stage, State};
use crate::rules::people::snapshot::Snapshot;
use crate::rules::people::threads;
use crate::rules::tests::fixtures::{self, act, comment, names, sha, table};

/// Labels as words: `r:` stands for `agent-review:`, `m:` for `agent-merge:`, and `human` for `human-review:ready`.
fn spelt(words: &str) -> Names {
    let whole =
        words.replace("r:", "agent-review:").replace("m:", "agent-merge:").replace("human", label::HUMAN_REVIEW);
    names(&whole.split_whitespace().collect::<Vec<_>>())
}

/// The owner added each label.
fn snapshot(labels: &str) -> PullSnapshot {
    let pull = Pull { draft: false, head: sha(0), labels: spelt(labels), ..fixtures::pull(7) };
    let labelled = pull.labels.0.iter().map(|name| (name.clone(), act(true, 10))).collect();
    let title = Default::default();
    let body = Default::default();
    let comments = Default::default();
    let reviews = Default::default();
    let threads = Default::default();
    PullSnapshot::new(
        PullRecord { pull, base: "main".into(), author: String::new(), title, body, comments, reviews, threads },
        MergeRules { from_fork: false, labelled, merge_commit: None, required_approvals: 0, obstacle: None },
    )
}

#[test]
fn a_question_about_the_issue_is_asked_once_even_in_an_older_journals_words() {
    let mut record = fixtures::record(fixtures::issue(3, &[]));
    record.issue.open = false;
    record.comments = vec![comment(true, "/dispatch Wait.")];
    let older = [
        "Its issue #3 is closed. Should it still be merged?",
        "owner asked for a change on issue #3 at 1970-01-01 00:15:00 UTC, but this lane takes requests only on the \
         pull request. Will you repeat it here, or should it be merged as it is?",
    ];
    for is_older in [false, true] {
        let mut task = fixtures::task(7, State::Working);
        for text in older {
            let question = question_about_issue(&task, &record, "").unwrap();
            let result = Verdict::Block.because(if is_older { text.into() } else { question });
            let ruling = Ruling { said: Verdict::Block, result, downgrade: None, next: Next::Blocked };
            task.apply(&Entry {
                at: fixtures::time(30),
                event: Event::StageEnded { stage: Stage::Merge, millis: 0, ruling },
            });
        }
        assert!(question_about_issue(&task, &record, "").is_none());
    }
}

/// With its own labels on the forge.
fn task(state: State, stage: Stage) -> Task {
    let mut task = fixtures::task(7, state);
    task.claim.lane = crate::model::LaneKind::Land;
    task.progress.stage = stage;
    task.lane = LaneData::Land(Box::default());
    landing(&mut task).merged = (stage == Stage::Deploy).then(|| sha(9));
    let names = labels(&task).iter().map(|name| name.to_string()).collect();
    landing(&mut task).labels = names;
    task
}

fn verdict(task: &Task, snapshot: &PullSnapshot) -> String {
    match Snapshot::from(snapshot.clone()).transition(task, &fixtures::config("").queue) {
        None => "nothing".into(),
        Some(Event::AttemptStarted { stage, .. }) => format!("retry {stage}"),
        Some(Event::Ended { ending, .. }) => format!("{ending:?}").to_lowercase(),
        Some(Event::Noticed { incoming }) => format!("take in {incoming:?}").to_lowercase(),
        Some(other) => format!("{other:?}"),
    }
}

fn selection(snapshot: &PullSnapshot) -> String {
    let land = Land { origins: spelt("origin:a origin:b ORIGIN:B").0, ..Land::default() };
    queued_at(snapshot, &land, "main").map_or_else(|skip| skip.to_string(), |_| "taken".into())
}

#[test]
fn the_labels_select() {
    let leave = |labels: &str| {
        format!("it is labelled {labels}; to queue it, remove all of those and add `agent-review:needed`")
    };
    let rows = [
        ("origin:a r:needed", "taken".into()),
        ("Origin:b AGENT-REVIEW:NEEDED bug origin:other", "taken".into()),
        ("origin:other r:needed", "it has none of the labels in `land.origins` (origin:a, origin:b, ORIGIN:B)".into()),
        ("origin:a origin:b r:needed", "it has more than one origin label (origin:a, origin:b)".into()),
        ("origin:a r:needed human", "it is labelled `human-review:ready`".into()),
        ("origin:a", "it is not labelled `agent-review:needed`".into()),
        ("origin:a r:in-progress", leave("agent-review:in-progress")),
        ("origin:a r:needed r:blocked", leave("agent-review:needed and agent-review:blocked")),
        ("origin:a r:needed m:complete", leave("agent-review:needed and agent-merge:complete")),
        ("origin:a r:complete m:needed", leave("agent-review:complete and agent-merge:needed")),
    ];
    table(&rows, |labels| selection(&snapshot(labels)));
}

#[test]
fn only_an_open_pull_request_from_here_into_the_base_by_a_trusted_hand_is_taken() {
    type Change = fn(&mut PullSnapshot);
    let rows: [(Change, &str); 6] = [
        (|snapshot| snapshot.terms.from_fork = true, "it comes from a fork"),
        (|snapshot| snapshot.record.base = "release".into(), "it targets `release`, not `main`"),
        (|snapshot| snapshot.record.pull.draft = true, "it is a draft"),
        (|snapshot| snapshot.record.pull.state = PullState::Closed, "it is not open"),
        (|snapshot| snapshot.terms.labelled.clear(), "it is not approved"),
        (
            |snapshot| snapshot.terms.labelled.push((label::REVIEW_NEEDED.into(), act(false, 11))),
            "it was approved by outsider, who has no write access",
        ),
    ];
    for (change, why) in rows {
        let mut snapshot = snapshot("origin:a r:needed");
        change(&mut snapshot);
        assert_eq!(selection(&snapshot), why);
    }
}

#[test]
fn a_persons_labels_retry_a_task_or_take_it_over() {
    use Stage::{Deploy, Merge, Verify};
    use State::{Blocked, Ready, Working};
    let rows = [
        ((Working, Verify, "r:in-progress bug"), "nothing"),
        ((Working, Verify, ""), "cancelled"),
        ((Working, Verify, "r:in-progress human"), "cancelled"),
        ((Working, Verify, "r:blocked"), "cancelled"),
        ((Working, Merge, "r:complete m:in-progress"), "nothing"),
        ((Working, Merge, "r:complete"), "cancelled"),
        ((Working, Deploy, "human"), "nothing"),
        ((Blocked, Verify, "r:blocked"), "nothing"),
        ((Blocked, Verify, ""), "nothing"),
        ((Blocked, Verify, "r:blocked r:needed"), "nothing"),
        ((Blocked, Verify, "r:needed"), "retry sync"),
        ((Blocked, Verify, "r:needed human"), "cancelled"),
        ((Blocked, Merge, "r:complete m:needed"), "retry sync"),
        ((Blocked, Merge, "r:complete r:needed"), "retry sync"),
        ((Blocked, Deploy, "r:complete m:needed"), "retry deploy"),
        ((Ready, Merge, "r:complete human"), "nothing"),
        ((Ready, Merge, "r:needed"), "cancelled"),
    ];
    table(&rows.map(|(input, verdict)| (input, verdict.into())), |(state, stage, labels)| {
        verdict(&task(*state, *stage), &snapshot(labels))
    });

    let mut by_an_outsider = snapshot("r:needed");
    by_an_outsider.terms.labelled[0].1 = act(false, 30);
    assert_eq!(verdict(&task(Blocked, Verify), &by_an_outsider), "nothing");
}

#[test]
fn labels_that_a_crash_left_half_written_are_not_a_persons() {
    let rows = [
        ("r:in-progress", "nothing"),
        ("r:in-progress r:complete m:in-progress", "nothing"),
        ("r:in-progress human", "cancelled"),
        ("", "cancelled"),
    ];
    let mut task = task(State::Working, Stage::Merge);
    landing(&mut task).labels = spelt("r:in-progress").0;
    landing(&mut task).relabelling = true;
    table(&rows.map(|(labels, verdict)| (labels, verdict.into())), |labels| verdict(&task, &snapshot(labels)));
}

#[test]
fn a_push_is_taken_in_unless_the_task_is_blocked_or_merged() {
    let rows = [
        ((State::Waiting, Stage::Merge), "take in branch"),
        ((State::Ready, Stage::Merge), "take in branch"),
        ((State::Blocked, Stage::Merge), "nothing"),
        ((State::Waiting, Stage::Deploy), "nothing"),
    ];
    table(&rows.map(|(input, verdict)| (input, verdict.into())), |(state, stage)| {
        let task = task(*state, *stage);
        let mut snapshot = snapshot("");
        snapshot.record.pull.labels = names(labels(&task));
        snapshot.record.pull.head = sha(5);
        verdict(&task, &snapshot)
    });
}

#[test]
fn the_first_lane_tells_a_persons_taking_over_from_the_second_lanes_own_states() {
    let rows = [
        ("r:needed", false),
        ("r:blocked", false),
        ("r:complete m:in-progress", false),
        ("r:complete human", false),
        ("", true),
        ("human", true),
        ("r:needed human", true),
    ];
    table(&rows, |labels| is_withheld(&spelt(labels)));
}

#[test]
fn a_pull_request_resolves_its_drafts_issue_and_those_after_a_keyword() {
    let rows = [
        (("agent/7-title", "Closes #7."), vec![7]),
        (("tool/x", "**Fixes:** #3, resolves #4\r\nCLOSED #3"), vec![3, 4]),
        (("agent/7-title", "For #7. **Not ready for review:**"), vec![7]),
        (("agent/3-way-merge", "Merges three ways. See #3."), vec![]),
        (("tool/x", "Delivers #3."), vec![3]),
        (("tool/x", "See #3. Fixes other/repo#4. Prefixes #5 <!-- closes #6 -->"), vec![]),
    ];
    table(&rows, |(branch, body)| {
        let pull = Pull { branch: branch.to_string(), ..fixtures::pull(7) };
        closes(&pull, body).into_iter().map(|issue| issue.0).collect::<Vec<_>>()
    });
}

#[test]
fn only_the_closing_words_before_the_one_issue_are_replaced() {
    let rows = [
        ("Closes #3.", "Delivers #3."),
        ("**FIXES:** #3, resolves #4\r\n_closed #3", "**Delivers:** #3, resolves #4\r\n_Delivers #3"),
        ("See #3. Fixes #31. Prefixes #3. Fixes other/repo#3", "See #3. Fixes #31. Prefixes #3. Fixes other/repo#3"),
    ];
    table(&rows.map(|(text, worded)| (text, worded.to_owned())), |text| {
        conventions::without_closing(text, IssueNumber(3))
    });
}

#[test]
fn only_the_follow_up_passes_a_hold() {
    let mut failed = task(State::Blocked, Stage::Deploy);
    landing(&mut failed).follow_up = Some(IssueNumber(8));
    let tasks = [task(State::Blocked, Stage::Merge), failed];
    table(&[((1, 3), false), ((2, 3), true), ((2, 8), false)], |(count, issue)| {
        hold(&tasks[..*count], &[IssueNumber(*issue)]).is_some()
    });
}

/// Each word is a comment: by the `owner`, by an `outsider`, `ours`, or one of these two with our marker `copied`.
fn thread_of(task: &Task, words: &str) -> (Thread, String) {
    let id = ThreadId("1".into());
    let path = "file".into();
    let mut thread =
        Thread { id, url: None, resolved: false, path, line: None, comments: vec![comment(true, "first")] };
    let key = threads::reply_key(task, &threads::new_to(task, std::slice::from_ref(&thread))[0]);
    for word in words.split_whitespace() {
        let body = if word == "ours" || word.ends_with("copied") { Comment::marked(word, &key) } else { word.into() };
        thread.comments.push(comment(!word.starts_with("outsider"), &body));
    }
    (thread, key)
}

#[test]
fn a_thread_is_cleared_only_by_our_own_reply_to_its_last_word() {
    let rows = [
        (("ours", Some(true)), true),
        (("outsider ours", Some(true)), true),
        (("", Some(true)), false),
        // The journal has no such reply, or has it as one that was resolved and has been reopened.
        (("owner-copied", None), false),
        (("ours", Some(false)), false),
        (("outsider-copied", Some(true)), false),
        (("ours owner", Some(true)), false),
        (("ours outsider", Some(true)), false),
        (("ours owner-copied", Some(true)), false),
        (("owner ours", Some(true)), false),
    ];
    table(&rows, |(words, clears)| {
        let mut task = task(State::Working, Stage::Threads);
        let mut record = snapshot("").record;
        let (thread, key) = thread_of(&task, words);
        landing(&mut task).replies.extend(clears.map(|clears| (key, clears)));
        record.threads.push(thread);
        threads::obstacles(&task, &record).is_empty()
    });
}

#[test]
fn a_request_for_changes_stands_until_its_own_author_approves() {
    use Stance::{Approves, Comments, Dismissed, RequestsChanges};
    let rows = [
        (vec![(true, RequestsChanges), (true, Comments)], 1),
        (vec![(false, RequestsChanges), (true, Approves)], 1),
        (vec![(true, RequestsChanges), (true, Approves)], 0),
        (vec![(true, Dismissed)], 0),
    ];
    table(&rows, |reviews| {
        let review = |(trusted, stance): &(bool, Stance)| PullReview {
            commit: None,
            stance: *stance,
            comment: comment(*trusted, ""),
        };
        let record = PullRecord { reviews: reviews.iter().map(review).collect(), ..snapshot("").record };
        threads::obstacles(&task(State::Working, Stage::Threads), &record).len()
    });
}

fn landing(task: &mut Task) -> &mut crate::model::Landing {
    let crate::model::LaneData::Land(landing) = &mut task.lane else { panic!("not a task of the land lane") };
    landing
}
