//! A person approves before the merge if the land lane's builder has lost a test, or the failing test.

use crate::support::Text;
use crate::support::github::GitHub;
use crate::support::hosted::landing::assert_unmerged;
use crate::support::hosted::lanes::{self, Staged};
use crate::support::hosted::team::Team;
use crate::support::hosted::{Hosted, Who};

const FAILING_TEST: &str = "tests/mine_test.sh";

/// A teammate's pull request, which adds a test that fails. The builder answers with `fix`.
fn with_failing_test(github: GitHub, fix: &str) -> (GitHub, u64) {
    let pull = github.offer(FAILING_TEST, "[ \"$(mine)\" = works ]\n", "Shows a bug.");
    github.world.agent.on("fix", fix);
    (github, pull)
}

#[track_caller]
fn waits_for_approval(github: &GitHub, pull: u64) {
    github.run_land().is("ready").because("waits for an approval");
    assert_unmerged(github, pull);
}

#[test]
#[ignore = "slow"]
fn a_teammates_failing_test_that_the_builder_deletes_needs_an_approval_even_after_a_push() {
    let named = GitHub::with_lanes_from(lanes::builder().named_tests());
    let (github, pull) = with_failing_test(named, &format!("rm {FAILING_TEST}; echo Notes. >notes.txt"));
    waits_for_approval(&github, pull);
    github.issue(pull).comments.join("\n").has("changes removed a test");

    github.push(&github.pull(pull).branch, "more.txt", "More.\n");
    waits_for_approval(&github, pull);

    github.approve(Who::Teammate, pull);
    github.run_land().is("merged");
}

#[test]
#[ignore = "slow"]
fn with_exit_codes_alone_a_silenced_test_needs_an_approval_and_a_fixed_one_does_not() {
    let silence = format!("printf 'exit 0\\n%s\\n' \"$(cat {FAILING_TEST})\" >{FAILING_TEST}");
    let (github, pull) = with_failing_test(GitHub::with_lanes(""), &silence);
    waits_for_approval(&github, pull);

    let (github, _) = with_failing_test(GitHub::with_lanes(""), "echo 'mine() { echo works; }' >src/mine.sh");
    github.run_land().is("merged");
}

#[test]
#[ignore = "slow"]
fn a_failing_example_in_a_document_that_the_builder_rewrites_needs_an_approval() {
    let run_examples = "mkdir -p out; bash USAGE.md || failure='<failure/>'\n\
        echo \"<testsuite><testcase classname='USAGE.md' name='examples'>$failure</testcase></testsuite>\" >out/all.xml\n\
        [ -z \"$failure\" ]\n";
    let builder = lanes::builder().named_tests().file("test.sh", run_examples).file("USAGE.md", "true\n");
    let github = GitHub::with_lanes_from(builder.config("[workspace]\nrequire_test = false"));
    let pull = github.offer("USAGE.md", "true\n[ \"$(mine)\" = works ]\n", "Shows a bug.");
    github.world.agent.on("fix", "echo : >USAGE.md");

    waits_for_approval(&github, pull);
}

#[test]
#[ignore = "slow"]
fn undoing_the_fix_and_emptying_its_test_needs_an_approval_whatever_require_test_says() {
    let github = GitHub::with_lanes_from(lanes::builder().named_tests().config("[workspace]\nrequire_test = false"));
    github.world.agent.on("implement", "write_test; write_code");
    github.approved("Add the feature");
    github.world.once().is("ready");
    github.world.agent.on_call("review", 2, "blocker 'This is wrong.'");
    github.world.agent.on("fix", "rm src/feature_1.sh; echo true >tests/feature_1_test.sh");

    waits_for_approval(&github, 2);
}

#[test]
#[ignore = "slow"]
fn a_test_that_a_person_removed_is_only_shown() {
    let builder = lanes::builder().named_tests().file("tests/other_test.sh", "true\n");
    let github = GitHub::with_lanes_from(builder);
    let pull = github.offer("tests/other_test.sh", "exit 77\n", "Skips a test.");
    github.world.agent.on_call("review", 1, "blocker 'Say why.' tests/other_test.sh");
    github.world.agent.on("fix", "echo Why. >notes.txt");

    github.run_land().is("merged");

    assert_eq!(github.world.agent.count("fix"), 1);
    github.pull(pull).body.has("now missing, skipped or expected to fail");
}
