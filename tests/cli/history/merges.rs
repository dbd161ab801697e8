//! What a merge commit may hold.

use super::*;
use crate::support::Text;

const MOVED: &str = "one\ntwo\nthree\nfour\nother\n";

fn only_merge(forge: &Local) -> String {
    let merges = forge.git(&["rev-list", "--merges", &format!("origin/main..{REMOTE}")]);
    assert_eq!(merges.lines().count(), 1, "{merges}");
    merges
}

#[test]
#[ignore = "slow"]
fn a_request_on_conflicting_lines_gets_its_own_call_and_commit() {
    let forge = ready();
    let agent = &forge.world().agent;
    forge.push("main", "LOG", MOVED);
    request(&forge);
    agent.on_call("fix", 1, &format!("{KEEP_BOTH}; echo '{{}}'"));
    agent.on_call("fix", 2, "sed s/feature/requested/ LOG >new; mv new LOG; echo '{}'");

    forge.run().is("ready");

    assert_eq!(agent.roles()[4..], ["fix", "fix", "review"]);
    agent.prompts("fix")[0].has("only resolve the conflicts");
    agent.prompts("fix")[1].lacks("only resolve the conflicts").has("Add a note.");
    assert_eq!(file(&forge, &only_merge(&forge), "LOG"), "one\ntwo\nthree\nfour\nfeature\nother");
    assert_eq!(file(&forge, REMOTE, "LOG"), "one\ntwo\nthree\nfour\nrequested\nother");
}

#[test]
#[ignore = "slow"]
fn what_the_builder_does_beside_a_resolution_survives_a_rebase() {
    let forge = ready();
    forge.push("main", "LOG", MOVED);
    forge
        .world()
        .agent
        .on("fix", &format!("{KEEP_BOTH}; sed s/one/first/ LOG >new; mv new LOG; echo x >extra; echo '{{}}'"));

    forge.run().is("ready");

    assert_eq!(forge.world().agent.count("fix"), 1);
    let merge = only_merge(&forge);
    assert_eq!(file(&forge, &merge, "LOG"), "one\ntwo\nthree\nfour\nfeature\nother");
    ever_added(&forge, &merge).lacks("extra");
    forge.git(&["checkout", "--quiet", "--detach", REMOTE]);
    forge.world().write("clone/.git/info/attributes", "LOG merge=union\n");
    forge.git(&["rebase", "--quiet", "origin/main"]);
    assert_eq!(file(&forge, "HEAD", "LOG"), "first\ntwo\nthree\nfour\nother\nfeature");
    assert_eq!(file(&forge, "HEAD", "extra"), "x");
}

#[test]
#[ignore = "slow"]
fn work_from_before_a_question_is_not_in_the_merge_and_what_must_not_ship_is_not_pushed() {
    for forbidden in ["true", "mkdir -p .github/workflows; echo x >.github/workflows/ci.yml"] {
        let forge: Local = start(with_log());
        let agent = &forge.world().agent;
        agent.on_call("implement", 1, &format!("write_code; {forbidden}; echo '{{\"question\": \"Like this?\"}}'"));
        agent.on_call("implement", 2, "rm -rf .github; echo '{}'");
        forge.approved("Add the feature");
        forge.run().is("blocked");
        forge.push("main", "other.txt", "other\n");
        forge.world().dispatch(&["answer", "1", "Yes."]).ok();

        forge.run().is("ready");

        assert_eq!(forge.git(&["show", "--cc", "--format=", &only_merge(&forge)]), "");
        forge.git(&["log", "--no-merges", "--name-only", "--format=", REMOTE]).has("src/feature_1.sh");
        ever_added(&forge, REMOTE).lacks(".github");
    }
}

#[test]
#[ignore = "slow"]
fn no_attribute_hides_a_conflict_or_its_markers() {
    for attributes in ["-diff conflict-marker-size=3", "merge=ours", "binary"] {
        let forge: Local = start(with_log().file(".gitattributes", &format!("LOG {attributes}\n")));
        let world = forge.world();
        world.git(&["config", "merge.ours.driver", "true"]);
        hand_off(&forge);
        forge.push("main", "LOG", MOVED);
        request(&forge);
        world.agent.on_call("fix", 1, "echo x >extra; echo '{}'");
        world.agent.on("fix", &format!("{KEEP_BOTH}; echo '{{}}'"));

        forge.run().is("ready");

        world.agent.prompts("fix")[1].has("conflict markers are left in LOG").lacks("(no markers)");
        assert_eq!(file(&forge, &only_merge(&forge), "LOG"), "one\ntwo\nthree\nfour\nfeature\nother");
        forge.git(&["log", "-m", "-p", "--text", REMOTE]).lacks("<<<");
    }
}

#[test]
#[ignore = "slow"]
fn conflicts_of_whole_files_keep_a_version_for_the_builder() {
    let builder = with_log().file("gone", "a\n").file("renamed", "b\nc\nd\n").file("image", "\0a");
    let forge: Local = start(builder);
    let world = forge.world();
    let edits = r"echo more >>gone; mv renamed ours; printf '\0b' >image; mkdir thing; echo x >thing/inner; usual";
    world.agent.on("implement", edits);
    hand_off(&forge);
    world.git(&["rm", "--quiet", "gone"]);
    world.git(&["mv", "renamed", "theirs"]);
    world.write("repo/image", "\0c");
    world.write("repo/thing", "a file\n");
    world.commit("Move on");
    world.agent.on("fix", "ls -d gone ours theirs image thing/inner; rm -f theirs thing~*; echo '{}'");

    forge.run().is("ready");

    assert_eq!(forge.git(&["rev-parse", REMOTE]), only_merge(&forge));
    let files = forge.git(&["ls-tree", "-r", "--name-only", REMOTE]);
    files.has("gone").has("ours").has("thing/inner").lacks("theirs").lacks("thing~").lacks("renamed");
    assert_eq!(file(&forge, REMOTE, "image"), "\0b");
}

#[test]
#[ignore = "slow"]
fn a_secret_in_a_resolution_is_in_no_commit() {
    let forge = ready();
    let agent = &forge.world().agent;
    let token = format!("ghp_{}", "aB3dE6gH9".repeat(4));
    forge.push("main", "LOG", MOVED);
    agent.on_call("fix", 1, &format!("{KEEP_BOTH}; echo {token} >>LOG; echo '{{}}'"));
    agent.on_call("fix", 2, "grep -v ghp_ LOG >new; mv new LOG; echo '{}'");

    forge.run().is("ready");

    agent.prompts("fix")[1].has("the resolution of LOG adds a secret");
    assert_eq!(forge.git(&["rev-parse", REMOTE]), only_merge(&forge));
    forge.git(&["log", "-m", "-p", REMOTE]).lacks(&token);
}

#[test]
#[ignore = "slow"]
fn markers_that_the_branch_had_before_a_conflict_are_its_own_text() {
    let forge: Local = start(with_log());
    let example = r"printf '<<<<<<< a\n=======\n>>>>>>> b\nfeature\n' >>LOG";
    forge.world().agent.on("implement", &format!("{example}; usual"));
    forge.world().agent.on("fix", &format!("git show main:LOG >LOG; {example}"));
    hand_off(&forge);

    forge.push("main", "LOG", "one\ntwo\nthree\nfour\nfive\n");
    forge.run().is("ready");

    file(&forge, REMOTE, "LOG").has("five\n<<<<<<< a\n");
}

#[test]
#[ignore = "slow"]
fn an_edit_in_a_persons_merge_is_pointed_out_and_stays_theirs_in_a_rebuild() {
    let forge = ready();
    forge.push("main", "LOG", MOVED);
    forge.push("main", "dropped.txt", "secret\n");
    forge.git(&["checkout", "--quiet", "--detach", REMOTE]);
    forge.world().write("clone/.git/info/attributes", "LOG merge=union\n");
    forge.git(&["merge", "--quiet", "--no-commit", "origin/main"]);
    forge.world().write("clone/personal", "mine\n");
    forge.git(&["add", "personal"]);
    forge.git(&["commit", "--quiet", "--author=Ada <ada@example.org>", "--message=Merge, and more"]);
    forge.git(&["push", "--quiet", "origin", &format!("HEAD:{BRANCH}")]);

    forge.run().is("ready");
    forge.only_pull().body.has("`personal`: a merge commit on this branch also edits").lacks("`LOG`: a merge");

    drop_tip(&forge, "main");
    forge.run().is("ready");
    assert_eq!(forge.git(&["log", "--format=%an: %s", REMOTE, "--", "personal"]), "Ada: Merge, and more");
    ever_added(&forge, REMOTE).lacks("dropped.txt");
    forge.only_pull().body.lacks("a rebase would drop");
}
