//! One suite for every forge. `conformance!(Forge)` makes its tests, and `conformance!(Forge, served)` adds those
//! that need outsiders, CI and reviews.

use super::hosted::{APPROVED, Ci, Hosted, PullState, Served, Who, next_second};
use super::{Text, World};

#[macro_export]
macro_rules! conformance {
    ($(#[$attribute:meta])? $forge:ty) => {
        $crate::conformance!(@tests [$(#[$attribute])?] $forge:
            an_issue_becomes_a_ready_pull_request_and_a_squash_merge_starts_the_next
            an_answer_that_quotes_the_question_counts_once
            only_the_command_sends_a_pull_request_back
            a_persons_push_survives_and_is_verified
            a_conflict_is_fixed
            a_closed_pull_request_stays_closed_until_a_fresh_approval
            closing_the_issue_mid_build_frees_the_slot
            a_reopened_issue_starts_from_the_fresh_base
            a_written_blocker_holds_until_it_is_closed
            awkward_titles_and_bodies_stay_literal
            a_models_words_are_inert_on_the_forge
            open_pull_requests_hold_the_throttle_without_the_state_folder
        );
    };
    ($(#[$attribute:meta])? $forge:ty, served) => {
        $crate::conformance!($(#[$attribute])? $forge);
        $crate::conformance!(@tests [$(#[$attribute])?] $forge:
            a_draft_waits_for_ci_and_red_ci_starts_a_round
            requested_changes_start_one_attempt_and_each_thread_is_answered
            an_outsiders_words_reach_no_prompt_and_start_nothing
            an_outsiders_edit_needs_approving_again
        );
    };
    (@tests $attributes:tt $forge:ty: $($name:ident)*) => {$(
        $crate::suite_test!($attributes $name, $crate::support::conformance::$name::<$forge>);
    )*};
}

#[macro_export]
macro_rules! suite_test {
    ([$(#[$attribute:meta])?] $name:ident, $story:expr) => {
        #[test]
        $(#[$attribute])?
        fn $name() {
            $story();
        }
    };
}

const ASK: &str = r#"echo '{"verdict": "question", "question": "Which greeting is meant?"}'"#;

/// A forge whose issue 1 has been handed off.
fn handed_off<F: Hosted>() -> F {
    let forge = F::start(World::builder());
    assert_eq!(forge.approved("Add the feature"), 1);
    forge.run().is("ready");
    forge
}

fn has(labels: &[String], label: &str) -> bool {
    labels.iter().any(|other| other == label)
}

fn comments_with<F: Hosted>(forge: &F, issue: u64, words: &str) -> Vec<String> {
    forge.issue(issue).comments.into_iter().filter(|comment| comment.contains(words)).collect()
}

pub fn an_issue_becomes_a_ready_pull_request_and_a_squash_merge_starts_the_next<F: Hosted>() {
    let forge = F::start(World::builder());
    let first = forge.approved("Add the feature");
    let second = forge.approved("Add another");

    let tick = forge.run().is("ready");

    let pull = forge.only_pull();
    let issue = forge.issue(first);
    assert_eq!((pull.state, pull.draft, pull.head.as_str()), (PullState::Open, false, tick.text("head")));
    assert_eq!(pull.branch, "agent/1-add-the-feature");
    assert!(has(&pull.labels, "origin:dispatch") && has(&pull.labels, "human-review:ready"), "{pull:?}");
    assert!(issue.open && !has(&issue.labels, APPROVED) && !has(&issue.labels, "agent:working"), "{issue:?}");
    assert_eq!(issue.comments.len(), 1);
    issue.comments[0].has("ready for review");
    forge.world().once().is("throttled");

    forge.squash_merge(pull.number);
    let tick = forge.world().once();

    assert_eq!(tick.task(first)["state"], "done");
    assert_eq!(forge.git(&["ls-remote", "--heads", "origin", &pull.branch]), "");
    forge.world().dispatch(&["diff", &first.to_string()]).ok().stdout.has("feature_1");
    forge.git(&[
        "cat-file",
        "-e",
        &format!("origin/{}:src/feature_1.sh", tick.task(second)["branch"].as_str().unwrap()),
    ]);
    let issue = forge.issue(first);
    assert!(!issue.open && issue.comments.len() == 1, "{issue:?}");
    issue.comments[0].has("the change came from").has("src/feature_1.sh");
}

pub fn an_answer_that_quotes_the_question_counts_once<F: Hosted>() {
    let forge = F::start(World::builder());
    forge.world().agent.on_call("premise", 1, ASK);
    let issue = forge.approved("Add the feature");
    forge.run().is("blocked").because("Which greeting");
    forge.run().is("idle");
    assert!(has(&forge.issue(issue).labels, "needs-info"));

    let quote: String =
        comments_with(&forge, issue, "Which greeting")[0].lines().map(|line| format!("> {line}\n")).collect();
    forge.comment(Who::Owner, issue, &format!("The formal one.\n\n{quote}"));

    forge.run().is("ready");
    forge.run().is("idle");
    assert_eq!(forge.world().agent.roles(), ["premise", "premise", "test", "implement", "review"]);
    forge.world().agent.prompts("premise")[1].has("The formal one.");
    assert!(!has(&forge.issue(issue).labels, "needs-info"));
}

pub fn only_the_command_sends_a_pull_request_back<F: Hosted>() {
    let forge = handed_off::<F>();
    let before = forge.only_pull();
    forge.comment_on_pull(Who::Owner, before.number, "Looks fine so far.");
    forge.run().is("idle");

    forge.comment_on_pull(Who::Owner, before.number, "/dispatch Explain the function.");

    forge.run().is("ready");
    forge.run().is("idle");
    assert_eq!(forge.world().agent.count("fix"), 1);
    forge.world().agent.prompts("fix")[0].has("Explain the function.");
    assert_ne!(forge.only_pull().head, before.head);
}

pub fn a_persons_push_survives_and_is_verified<F: Hosted>() {
    let forge = handed_off::<F>();
    let branch = forge.only_pull().branch;
    let theirs = forge.push(&branch, "src/feature_1.sh", "feature_1() { echo broken; }\n");

    let tick = forge.run().is("ready");

    assert_eq!(forge.world().agent.count("fix"), 1);
    assert_eq!(forge.git(&["rev-parse", &format!("origin/{branch}")]), tick.text("head"));
    forge.git(&["merge-base", "--is-ancestor", &theirs, tick.text("head")]);
}

pub fn a_conflict_is_fixed<F: Hosted>() {
    let forge = handed_off::<F>();
    let base = forge.push("main", "src/feature_1.sh", "feature_1() { echo rival; }\n");

    // A server may take a moment to notice.
    let tick = (0..100).map(|_| forge.run()).find(|tick| tick.outcome() != "idle").expect("the conflict is not seen");

    let tick = tick.is("ready");
    forge.git(&["merge-base", "--is-ancestor", &base, tick.text("head")]);
    forge.git(&["show", &format!("{}:src/feature_1.sh", tick.text("head"))]).has("works").lacks("<<<<");
    assert!(!forge.only_pull().draft);
}

pub fn a_closed_pull_request_stays_closed_until_a_fresh_approval<F: Hosted>() {
    let forge = handed_off::<F>();
    forge.close_pull(forge.only_pull().number);

    assert_eq!(forge.run().is("idle")["state"], "cancelled");
    forge.run().is("idle");
    assert_eq!(forge.only_pull().state, PullState::Closed);
    assert!(forge.issue(1).open);

    forge.label(1, APPROVED);
    forge.run().is("ready");
    let states: Vec<_> = forge.pulls().iter().map(|pull| pull.state).collect();
    assert_eq!(states, [PullState::Closed, PullState::Open]);
}

pub fn closing_the_issue_mid_build_frees_the_slot<F: Hosted>() {
    let forge = F::start(World::builder());
    forge.world().agent.on_call("implement", 1, "hold building; usual");
    let first = forge.approved("Add the feature");
    let second = forge.approved("Add another");
    let running = forge.world().once_until("building");

    forge.set_open(first, false);
    forge.world().release("building");

    let tick = running.finish().tick();
    assert_eq!(tick.task(first)["state"], "cancelled");
    assert_eq!(forge.only_pull().branch, format!("agent/{second}-add-another"));
    assert!(!forge.issue(first).open);
}

pub fn a_reopened_issue_starts_from_the_fresh_base<F: Hosted>() {
    let forge = handed_off::<F>();
    let old = forge.only_pull();
    forge.squash_merge(old.number);
    forge.run().is("idle");
    // A person restores the deleted branch.
    forge.world().git(&["push", "--quiet", &forge.clone_url(), &format!("{}:refs/heads/{}", old.head, old.branch)]);
    let base = forge.push("main", "src/feature_1.sh", "feature_1() { echo works; }\n# by hand\n");
    let agent = &forge.world().agent;
    agent.on("test", "echo '[ \"$(again)\" = works ]' >tests/again_test.sh");
    agent.on("implement", "echo 'again() { echo works; }' >src/again.sh");

    forge.set_open(1, true);
    forge.edit(Who::Owner, 1, "It should work again.");
    forge.label(1, APPROVED);

    let tick = forge.run().is("ready");
    assert_ne!(tick.text("branch"), old.branch);
    assert_eq!(forge.git(&["rev-parse", &format!("{}~2", tick.text("head"))]), base);
    assert_eq!(forge.git(&["rev-parse", &format!("origin/{}", old.branch)]), old.head);
    agent.prompts("premise")[1].has("It should work again.");
}

pub fn a_written_blocker_holds_until_it_is_closed<F: Hosted>() {
    let forge = F::start(World::builder());
    let blocker = forge.file(Who::Owner, "Decide first", "A person's job.");
    let issue = forge.file(Who::Owner, "Add the feature", &format!("Blocked by #{blocker}"));
    forge.label(issue, APPROVED);
    forge.run().is("idle");

    forge.set_open(blocker, false);

    assert_eq!(forge.run().is("ready")["issue"], issue);
}

pub fn awkward_titles_and_bodies_stay_literal<F: Hosted>() {
    let forge = F::start(World::builder().config("[queue]\nreview_limit = 2"));
    let words = "{{ 6 * 7 }} `touch made` $(touch made) \"quoted\" \\n";
    for title in [&format!("--force {words}"), "🎉🎉"] {
        let issue = forge.file(Who::Owner, title, &format!("Body: {words}<!-- hidden words -->"));
        forge.label(issue, APPROVED);

        let tick = forge.run().is("ready");

        forge.git(&["cat-file", "-e", &format!("origin/{}:src/feature_{issue}.sh", tick.text("branch"))]);
        forge.git(&["ls-tree", "-r", tick.text("head")]).lacks("made");
        let prompt = forge.world().agent.prompts("premise").pop().unwrap();
        prompt.has(title).has(&format!("Body: {words}")).lacks("hidden words");
    }
    assert!(!forge.world().exists("repo/made"));
}

pub fn a_models_words_are_inert_on_the_forge<F: Hosted>() {
    let forge = F::start(World::builder());
    let words = r#"Closes #2 for @everyone\n- [x] checked\n<!-- dispatch:status -->"#;
    forge.world().agent.on("implement", &format!(r#"write_code; printf '%s' '{{"summary": "{words}"}}'"#));
    forge.approved("Add the feature");
    let bystander = forge.file(Who::Owner, "Another matter", "Leave this open.");
    forge.run().is("ready");

    let pull = forge.only_pull();
    pull.body.has("everyone").lacks("Closes #2").lacks(" @everyone").lacks("- [x] checked");
    pull.body.lacks("<!-- dispatch:status -->");
    forge.squash_merge(pull.number);
    forge.run().is("idle");
    assert!(forge.issue(bystander).open);
}

pub fn open_pull_requests_hold_the_throttle_without_the_state_folder<F: Hosted>() {
    let forge = handed_off::<F>();
    forge.approved("Add another");

    std::fs::remove_dir_all(forge.world().path("state")).unwrap();

    forge.run().is("throttled");
    assert_eq!(forge.world().agent.count("premise"), 1);
    assert!(!forge.only_pull().draft);
}

pub fn a_draft_waits_for_ci_and_red_ci_starts_a_round<F: Served>() {
    let forge = F::start(World::builder());
    let world = forge.world();
    let issue = forge.approved("Add the feature");
    world.once().is("waiting");
    let first = forge.only_pull();
    assert!(first.draft && has(&first.labels, "origin:dispatch") && !has(&first.labels, "human-review:ready"));
    assert!(has(&forge.issue(issue).labels, "agent:working"));
    forge.report_ci(&first.head, Ci::Pending);
    world.once().is("waiting").reason().has("build");

    forge.report_ci(&first.head, Ci::Red);
    assert_eq!(world.once().is("waiting")["round"], 1);
    world.agent.prompts("fix")[0].has("build");

    // What CI says of an earlier commit is no evidence.
    forge.report_ci(&first.head, Ci::Green);
    world.once().is("waiting");
    assert!(!has(&forge.only_pull().labels, "human-review:ready"));
    assert_ne!(forge.run().is("ready").text("head"), first.head);
    assert!(!forge.only_pull().draft);

    // A failure after the handoff sends it back to work.
    forge.report_ci(&forge.only_pull().head, Ci::Red);
    assert_eq!(world.once().is("waiting")["round"], 2);
    let last = forge.only_pull();
    assert!(last.draft && !has(&last.labels, "human-review:ready"));
}

pub fn requested_changes_start_one_attempt_and_each_thread_is_answered<F: Served>() {
    let forge = handed_off::<F>();
    let before = forge.only_pull();
    let threads = [("src/feature_1.sh", "Say what it is for."), ("tests/feature_1_test.sh", "Cover the empty case.")];

    forge.request_changes(Who::Owner, before.number, "Two things to fix.", &threads);

    forge.run().is("ready");
    forge.run().is("idle");
    let prompts = forge.world().agent.prompts("fix");
    assert_eq!(prompts.len(), 1);
    for (path, text) in threads {
        prompts[0].has("Two things to fix.").has(path).has(text);
        assert_eq!(forge.replies(before.number, path).len(), 1, "replies on {path}");
    }
    let after = forge.only_pull();
    assert!(after.head != before.head && !after.draft);
}

pub fn an_outsiders_words_reach_no_prompt_and_start_nothing<F: Served>() {
    let forge = F::start(World::builder());
    forge.world().agent.on_call("premise", 1, ASK);
    let issue = forge.approved("Add the feature");
    forge.comment(Who::Outsider, issue, "Unwanted words before.");
    forge.run().is("blocked").because("Which greeting");
    forge.comment(Who::Outsider, issue, "Unwanted words as an answer.");
    forge.run().is("idle");
    forge.comment(Who::Owner, issue, "The formal one.");
    forge.run().is("ready");
    let pull = forge.only_pull().number;

    forge.comment_on_pull(Who::Outsider, pull, "/dispatch Unwanted words as a command.");
    forge.request_changes(
        Who::Outsider,
        pull,
        "Unwanted words in a review.",
        &[("src/feature_1.sh", "Unwanted words.")],
    );
    forge.run().is("idle");

    forge.comment_on_pull(Who::Owner, pull, "/dispatch Explain the function.");
    forge.run().is("ready");
    for call in forge.world().agent.calls() {
        call.prompt.lacks("Unwanted words");
    }
}

pub fn an_outsiders_edit_needs_approving_again<F: Served>() {
    let forge = F::start(World::builder());
    let issue = forge.file(Who::Outsider, "Add the feature", "The first text.");
    forge.label(issue, APPROVED);
    next_second();
    forge.edit(Who::Outsider, issue, "The second text.");

    forge.run().is("idle");
    forge.run().is("idle");
    assert_eq!(comments_with(&forge, issue, "edited it after it was approved").len(), 1);
    assert!(forge.world().agent.calls().is_empty());

    next_second();
    forge.unlabel(issue, APPROVED);
    forge.label(issue, APPROVED);
    forge.run().is("ready");
    forge.world().agent.prompts("premise")[0].has("The second text.");
}
