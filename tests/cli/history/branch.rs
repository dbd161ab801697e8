//! A person rewrites the task's branch.

use serde_json::json;

use super::*;
use crate::support::Text;

/// The branch loses a published commit while the builder works on a request.
pub fn a_purge_during_a_fix_is_final(forge: &impl Hosted) {
    let world = forge.world();
    hand_off(forge);
    let kept = forge.only_pull().head;
    forge.push(BRANCH, "purged.txt", "secret\n");
    forge.run().is("ready");
    request(forge);
    world.agent.on_call("fix", 1, "hold fix; echo note >note.txt; echo '{}'");

    let tick = world.once_until("fix");
    drop_tip(forge, BRANCH);
    world.release("fix");
    tick.finish().ok();
    forge.run();

    assert_eq!(forge.git(&["rev-parse", &format!("{REMOTE}~1")]), kept);
    ever_added(forge, REMOTE).has("note.txt").lacks("purged.txt");
    assert!(!forge.only_pull().draft);
}

#[test]
#[ignore = "slow"]
fn a_purge_during_a_fix_is_final_on_the_local_forge() {
    a_purge_during_a_fix_is_final(&start::<Local>(with_log()));
}

#[test]
#[ignore = "slow"]
fn a_purged_file_stays_deleted_although_a_blocked_builder_has_edited_it() {
    let forge = ready();
    let world = forge.world();
    forge.push(BRANCH, "purged.txt", "secret\n");
    forge.run().is("ready");
    request(&forge);
    world.agent.on_call("fix", 1, r#"echo more >>purged.txt; echo note >note.txt; echo '{"question": "So?"}'"#);
    world.agent.on("fix", "echo '{}'");
    forge.run().is("blocked");
    drop_tip(&forge, BRANCH);
    prune(world);
    world.dispatch(&["answer", "1", "Yes."]).ok();

    forge.run().is("ready");

    world.agent.prompts("fix")[1].has("purged.txt (no markers)");
    world.show(1).has("An edit of `purged.txt` conflicted");
    ever_added(&forge, REMOTE).has("note.txt").lacks("purged.txt");
}

#[test]
#[ignore = "slow"]
fn a_reviewers_test_that_a_person_removed_is_not_asked_for_again() {
    let forge: Local = start(with_log());
    let world = forge.world();
    let test = json!({"path": "tests/loud_test.sh", "content": "[ -e loud ]\n"});
    let finding = json!({"path": "LOG", "kind": "bug", "severity": "blocker", "summary": "not loud", "test": test});
    world.write("review.json", &json!({"verdict": "fix", "findings": [finding]}).to_string());
    world.agent.on_call("review", 1, "cat $WORLD/review.json");
    world.agent.on("fix", "touch loud; echo '{}'");
    hand_off(&forge);
    drop_tip(&forge, BRANCH);
    let theirs = forge.git(&["rev-parse", REMOTE]);
    ever_added(&forge, REMOTE).lacks("loud_test.sh");
    prune(world);

    assert_eq!(forge.run().is("ready").text("head"), theirs);
    assert_eq!(world.agent.count("fix"), 1);
}
