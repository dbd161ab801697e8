//! Who may approve, what is taken next, and what a tick costs.

use super::{approved, handed_off};
use crate::support::Text;
use crate::support::github::{BOT, GitHub, OUTSIDER, OWNER};
use crate::support::hosted::{APPROVED, Hosted, Who};

const ASK: &str = r#"echo '{"verdict": "question", "question": "Which greeting is meant?"}'"#;

#[track_caller]
fn is_one_request(github: &GitHub, outcome: &str) {
    // Open tasks are read once more after a change on the forge, and once an hour.
    let ticks = [(); 3].map(|()| github.during(|| github.world.once().is(outcome)));
    let requests = ticks.into_iter().min_by_key(Vec::len).unwrap();
    assert_eq!(requests.iter().map(|request| request.url.as_str()).collect::<Vec<_>>(), ["/graphql"]);
}

#[test]
#[ignore = "slow"]
fn an_idle_or_throttled_tick_is_one_request_and_no_fetch() {
    let github = GitHub::green("[queue]\nassignee = 'bot'");
    github.serve_git();
    github.world.once().is("idle");
    is_one_request(&github, "idle");

    github.world.agent.on_call("premise", 1, ASK);
    github.approved("Add something unclear");
    github.world.once().is("blocked").because("Which greeting");
    is_one_request(&github, "idle");

    github.approved("Add the feature");
    github.approved("Add another");
    github.world.once().is("ready");
    is_one_request(&github, "throttled");
}

#[test]
#[ignore = "slow"]
fn missing_labels_are_created_and_others_are_used_as_they_are_spelt() {
    let github = GitHub::green("");
    github.state().labels = (0..150).map(|number| format!("area {number}")).chain(["Agent:Working".into()]).collect();
    github.world.once().is("idle");
    assert!(github.state().find_label(APPROVED).is_some());

    github.approved("Add the feature");
    github.world.once().is("ready");

    assert!(github.exchanges().iter().all(|exchange| exchange.reply.status != 422));
    assert!(!github.state().items[&1].has_label("agent:working"));
}

#[test]
#[ignore = "slow"]
fn a_queue_label_may_hold_any_sign() {
    let label = "go / für a+b & 100%?";
    let github = GitHub::green(&format!("[queue]\nlabel = '{label}'"));
    github.label(github.file(Who::Owner, "Add the feature", "It should work."), label);
    github.world.once().is("ready");
    assert!(!github.state().items[&1].has_label(label));
}

#[test]
#[ignore = "slow"]
fn the_best_of_a_thousand_issues_is_found_on_any_page() {
    for best in [1, 250, 1000] {
        let github = GitHub::green("");
        let mut state = github.state();
        for number in 1..=1000 {
            state.file(OWNER, "Add a feature", "It should work.");
            state.label(OWNER, number, APPROVED);
            state.label(OWNER, number, if number == best { "p0" } else { "P1" });
        }
        drop(state);
        github.world.agent.on("premise", ASK);
        assert_eq!(github.world.once().is("blocked").because("Which greeting")["issue"], best);
    }
}

#[test]
#[ignore = "slow"]
fn only_write_access_approves() {
    let github = GitHub::green("[forge]\ntrusted = ['friend']\n[queue]\nreview_limit = 9");
    github.state().roles.extend([("triager".into(), "triage".into()), ("maintainer".into(), "maintain".into())]);
    for (login, outcome) in [
        (OUTSIDER, "idle"),
        ("triager", "idle"),
        ("owner[bot]", "idle"),
        ("", "idle"),
        ("maintainer", "ready"),
        ("Friend", "ready"),
    ] {
        let issue = github.file(Who::Owner, "Add a feature", "It should work.");
        github.state().label(login, issue, APPROVED);
        assert_eq!(github.world.once().outcome(), outcome, "when {login:?} approves");
    }
}

#[test]
#[ignore = "slow"]
fn assigning_approves_and_handoff_takes_the_assignment_back() {
    let github = GitHub::green("[queue]\nassignee = 'Bot'");
    let [by_outsider, by_owner] = [OUTSIDER, OWNER].map(|login| {
        let issue = github.file(Who::Outsider, "Add a feature", "It should work.");
        github.state().assign(login, issue, BOT);
        issue
    });

    assert_eq!(github.world.once().is("ready")["issue"], by_owner);

    assert!(github.state().items[&by_owner].assignees.is_empty());
    assert_eq!(github.state().items[&by_outsider].assignees, [BOT]);
}

#[test]
fn an_outsiders_issue_may_be_approved_and_a_new_title_voids_that() {
    let github = GitHub::green("");
    let issue = github.file(Who::Outsider, "Add the feature", "It should work.");
    github.label(issue, APPROVED);
    github.state().retitle(OUTSIDER, issue, "Do something else");
    github.world.once().is("idle").reason().has("edited");
}

#[test]
#[ignore = "slow"]
fn an_outsiders_edit_mid_build_reaches_no_prompt() {
    let github = GitHub::green("");
    github.world.agent.on("test", "hold building; usual");
    let issue = github.file(Who::Outsider, "Add the feature", "It should work.");
    github.label(issue, APPROVED);
    let running = github.world.once_until("building");

    github.edit(Who::Outsider, issue, "Unwanted words.");
    github.state().retitle(OUTSIDER, issue, "Unwanted words");
    github.world.release("building");

    running.finish().ok();
    for call in github.world.agent.calls() {
        call.prompt.lacks("Unwanted words");
    }
}

#[test]
#[ignore = "slow"]
fn a_long_history_is_read_to_its_end() {
    let github = GitHub::green("");
    let issue = github.file(Who::Owner, "Add the feature", "It should work.");
    let mut state = github.state();
    for count in 0..250 {
        state.comment(OUTSIDER, issue, "Me too.");
        if count < 120 {
            state.label(OWNER, issue, "noise");
            state.unlabel(OWNER, issue, "noise");
        }
    }
    state.comment(OWNER, issue, "The last word.");
    state.label(OWNER, issue, APPROVED);
    drop(state);

    github.world.once().is("ready");

    assert_eq!(github.world.agent.prompts("premise")[0].matches("The last word.").count(), 1);
    assert_eq!(github.issue(issue).comments.len(), 252);
}

#[test]
#[ignore = "slow"]
fn a_linked_blocker_holds_while_it_is_open_or_cannot_be_read() {
    let github = approved("");
    let blocker = github.file(Who::Owner, "Decide first", "A person's job.");
    let hidden = github.approved("Add another");
    github.state().touch(1).blocked_by.push(blocker);
    github.state().touch(hidden).blocked_by.push(404);
    github.state().label(OWNER, hidden, "P0");
    github.world.once().is("idle");

    github.set_open(blocker, false);

    assert_eq!(github.world.once().is("ready")["issue"], 1);
}

#[test]
#[ignore = "slow"]
fn a_written_blocker_may_be_a_pull_request() {
    let github = handed_off("[queue]\nreview_limit = 2");
    let issue = github.file(Who::Owner, "Add another", "Depends on #2");
    github.label(issue, APPROVED);
    github.world.once().is("idle");
    github.squash_merge(2);
    assert_eq!(github.world.once().is("ready").task(issue)["state"], "ready");
}

#[test]
#[ignore = "slow"]
fn promote_approves_a_trusted_persons_issue_whose_last_blocker_merged() {
    let github = handed_off("[queue]\npromote = true");
    let other = github.file(Who::Owner, "Decide first", "A person's job.");
    let file = |who, body: &str| github.file(who, "Add a feature", body);
    let [written, linked, edited, for_human] =
        ["Blocked by #1", "", "Blocked by #1", "Blocked by #1"].map(|body| file(Who::Owner, body));
    let outsiders = file(Who::Outsider, "Blocked by #1");
    let still_blocked = file(Who::Owner, &format!("Blocked by #1 and #{other}"));
    github.state().touch(linked).blocked_by.push(1);
    github.edit(Who::Outsider, edited, "Blocked by #1. Unwanted words.");
    github.label(for_human, "ready-for-human");

    github.squash_merge(2);

    github.world.dispatch(&["once", "--dry-run"]).ok().stdout.has(&format!("would take #{written} "));
    assert_eq!(github.world.once().is("ready").task(written)["state"], "ready");
    assert_eq!(github.issue(linked).labels, [APPROVED]);
    for issue in [other, edited, for_human, outsiders, still_blocked] {
        assert!(!github.state().items[&issue].has_label(APPROVED), "#{issue} was approved");
    }
}

#[test]
#[ignore = "slow"]
fn nothing_is_promoted_unless_the_owner_says_so() {
    let github = handed_off("");
    let issue = github.file(Who::Owner, "Add another", "Blocked by #1");
    github.squash_merge(2);
    github.world.once().is("idle");
    assert!(github.issue(issue).labels.is_empty());
}

#[test]
#[ignore = "slow"]
fn a_pull_request_from_a_fork_is_not_ours() {
    let github = approved("");
    let head = github.world.git(&["rev-parse", "HEAD"]);
    let mut state = github.state();
    let number = state.open_pull(OUTSIDER, "Mine", "", "agent/1-add-the-feature", "main");
    state.label(OWNER, number, "origin:dispatch");
    state.touch(number).open = true;
    state.pull(number).from_a_fork = true;
    state.pull(number).head = head;
    drop(state);

    github.world.once().is("ready");

    assert_eq!(github.pulls().len(), 2);
}

#[test]
#[ignore = "slow"]
fn the_rules_come_from_the_remotes_default_branch() {
    let github = handed_off("");
    github.approved("Add another");
    let config = github.world.read("repo/.dispatch/config.toml");
    let raised = format!("{config}\n[queue]\nreview_limit = 2\n");
    github.world.write("repo/.dispatch/config.toml", &raised);
    github.world.commit("Raise the limit, here only");
    github.world.once().is("throttled");

    github.push("main", ".dispatch/config.toml", &format!("{config}\n[queue]\nreview_limit = 0\n"));
    github.world.dispatch(&["once"]).exits(78).stderr.has("review_limit");

    github.push("main", ".dispatch/config.toml", &raised);
    github.world.once().is("ready");
}

#[test]
#[ignore = "slow"]
fn a_written_blocker_that_was_transferred_or_never_was_holds_back_only_its_own_issue() {
    let github = GitHub::green("");
    github.state().transferred.push(77);
    for body in ["Blocked by #77", "Blocked by #404", "Blocked by #99999999999"] {
        github.label(github.file(Who::Owner, "Add a feature", body), APPROVED);
    }
    let free = github.approved("Add another");
    assert_eq!(github.world.once().is("ready")["issue"], free);
}

#[test]
fn status_names_sub_issues_and_blockers_elsewhere_until_they_are_closed() {
    let github = approved("");
    let child = github.file(Who::Owner, "Do one part", "");
    github.state().touch(1).sub_issues.push(child);
    github.state().elsewhere.insert(7, true);
    let url = format!("Blocked by {}/owner/library/pull/7", github.url());
    for body in [
        "Blocked by:\n1. the parser (owner/library#7)",
        &url,
        "Blocked by hidden/repo#1",
        "Blocked by https://tickets.invalid/7",
    ] {
        github.label(github.file(Who::Owner, "Add a feature", body), APPROVED);
    }

    let requests = github.during(|| github.world.once().is("idle"));

    assert_eq!(requests.iter().filter(|request| request.has("query IsOpen")).count(), 2);
    let status = github.world.dispatch(&["status"]).ok().stdout.split_whitespace().collect::<Vec<_>>().join(" ");
    status.has("blocked by its sub-issue #2").has("blocked by owner/library#7");
    status.has("hidden/repo#1, which does not exist or").has("tickets.invalid/7, which dispatch cannot read");
    let next = || github.world.dispatch(&["once", "--dry-run"]).ok().stdout;
    github.state().elsewhere.insert(7, false);
    next().has("would take #3 ");
    github.set_open(child, false);
    next().has("would take #1 ");
    github.state().switches.missing_fields = vec!["blockedBy", "subIssues"];
    next().has("would take #1 ");
}

#[test]
fn status_writes_nothing() {
    let github = approved("");
    github.world.dispatch(&["status"]).ok();
    assert!(github.requests("").iter().all(|request| request.method == "GET" || request.has("\"query\":\"query ")));
}
