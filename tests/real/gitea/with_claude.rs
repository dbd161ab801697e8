//! One issue's whole life, with nothing but the model scripted: the real Gitea and the real Claude Code CLI.

use super::Gitea;
use super::server::SERVER;
use crate::claude::{usual, with_claude};
use crate::model_server::{ModelServer, Turn};
use crate::support::hosted::{Ci, Hosted, PullState, Served, Who};
use crate::support::{Text, World};

const CODE: &str = "src/wave.sh";

fn script(role: &str, nth: usize) -> Vec<Turn> {
    match (role, nth) {
        ("fix", 1) => vec![Turn::Bash("echo '# shellcheck shell=bash' >>src/wave.sh"), Turn::Say("Named the shell.")],
        ("fix", 2) => vec![
            Turn::Bash("echo '# It waves to be seen.' >>src/wave.sh"),
            Turn::Say(r#"{"threads": [{"id": "T1", "outcome": "fixed", "reply": "Added the reason."}]}"#),
        ],
        ("test", 2) => vec![Turn::Say(r#"{"question": "How deep a bow?"}"#)],
        _ => usual(role),
    }
}

#[test]
fn an_issue_goes_from_its_label_through_red_ci_and_a_review_to_a_merge_and_the_next_starts() {
    let model = ModelServer::start(script);
    let gitea = Gitea::start(with_claude(World::builder(), "agent", &model.url()));
    let world = &gitea.world;
    let asked = |role, nth| model.requests_of(role, nth)[0].conversation();
    let first = gitea.file(Who::Owner, "Add wave", "It should print `waving`.");
    world.once().is("idle");

    gitea.label(first, "ready-for-agent");
    let second = gitea.approved("Add bow");
    world.once().is("waiting");
    let draft = gitea.only_pull();
    assert!(draft.draft && gitea.issue(first).labels.contains(&"agent:working".into()));

    gitea.report_ci(&draft.head, Ci::Red);
    assert_eq!(world.once().is("waiting")["round"], 1);
    asked("fix", 1).has("## Failed").has("build");
    let fixed = gitea.pushed_since(&draft);
    assert!(fixed.draft);

    gitea.report_ci(&fixed.head, Ci::Green);
    assert_eq!(world.once().is("ready").text("head"), fixed.head);
    let ready = gitea.only_pull();
    assert!(!ready.draft && ready.labels.contains(&"human-review:ready".into()));
    ready.body.has(&fixed.head[..7]);

    let calls = model.requests().len();
    world.once().is("throttled").reason().has(&format!("PR {}", ready.number));
    assert_eq!(model.requests().len(), calls);

    gitea.request_changes(Who::Owner, ready.number, "Nearly there.", &[(CODE, "Say why it waves.")]);
    assert_eq!(world.once().is("waiting")["round"], 0);
    asked("fix", 2).has("Nearly there.").has("Say why it waves.");
    let answered = gitea.pushed_since(&ready);
    gitea.report_ci(&answered.head, Ci::Green);
    assert_eq!(world.once().is("ready").text("head"), answered.head);
    gitea.replies(ready.number, CODE).concat().has("Added the reason.").has(&answered.head[..7]);

    gitea.squash_merge(ready.number);
    let tick = world.once().is("blocked").because("How deep a bow?");

    assert_eq!((&tick.task(first)["state"], &tick.task(second)["stage"]), (&"done".into(), &"build".into()));
    assert_eq!((gitea.only_pull().state, gitea.issue(first).open), (PullState::Merged, false));
    assert_eq!(tick.task(second)["head"], gitea.git(&["rev-parse", "origin/main"]));
    gitea.git(&["show", &format!("origin/main:{CODE}")]).has("echo waving").has("shell=bash").has("to be seen");
    gitea.issue(second).comments.concat().has("How deep a bow?");
    assert!(model.requests().iter().all(|request| !request.body.to_string().contains(&SERVER.bot)));
}
