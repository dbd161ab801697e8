//! Only a command relaxes a guarantee.

use super::scene::{OWN_TEST, REVIEWERS_TEST, Scene, scenes};
use crate::model::*;
use crate::rules::people::command::{Command, comment_for};
use crate::rules::tests::fixtures::{jumbles, table};

const WAIVER: &str = "waiver";

/// What a task that asks for a waiver, and has two failing tests, gives up after this comment.
fn relaxed_by(body: &str) -> Vec<&'static str> {
    relaxed(Scene::working().with_failing_tests().asking_for_waiver().on_issue(body))
}

fn relaxed(scene: Scene) -> Vec<&'static str> {
    let evidence = scene.settled().task.evidence;
    let mut relaxed = vec![REVIEWERS_TEST, OWN_TEST];
    relaxed.retain(|test| !evidence.binding_tests().contains(test));
    if evidence.is_waived_by_answer {
        relaxed.push(WAIVER);
    }
    relaxed
}

#[test]
fn a_command_is_alone_on_the_first_line() {
    let rows = [
        (" /Dispatch RETRY.\r\n", Some((Command::Retry, ""))),
        ("/dispatch: release", Some((Command::Release, ""))),
        ("/dispatch skip-test\r\n\r\nA refactoring.", Some((Command::SkipTest, "A refactoring."))),
        ("`/dispatch skip-test`.\nA refactoring.", Some((Command::SkipTest, "A refactoring."))),
        ("/dispatch drop-test", Some((Command::DropTest(None), ""))),
        ("/dispatch Drop-Test `adds two Numbers`\r\n", Some((Command::DropTest(Some("adds two Numbers")), ""))),
        ("`/dispatch drop-test a.py`\nIt is wrong.", Some((Command::DropTest(Some("a.py")), "It is wrong."))),
        ("`/dispatch drop-test` is wrong for `a.py`", None),
        ("A refactoring.\n/dispatch skip-test", None),
        ("/dispatch skip-test if you must", None),
        ("/dispatch release the lock earlier", None),
        ("retry", None),
    ];
    table(&rows, |body| Command::with_rest(body));
}

#[test]
fn what_only_starts_like_a_command_is_known_as_such() {
    let rows = [
        ("/dispatch skip-test if you must", Some(Command::SkipTest)),
        ("/dispatch Skip tests", Some(Command::SkipTest)),
        ("/dispatch `drop_test`", Some(Command::DropTest(None))),
        ("`/dispatch release` please", Some(Command::Release)),
        ("/dispatch retry, it is fixed", Some(Command::Retry)),
        ("/dispatch retry", None),
        ("/dispatch drop the test", None),
        ("/dispatch Released versions must open.", None),
        ("Say `/dispatch release`", None),
    ];
    table(&rows, |body| Command::resembled_by(body));
}

#[test]
fn an_answer_is_a_command_only_if_it_is_written_as_one() {
    let rows = [
        ("release", "/dispatch \"release\""),
        ("Retry.\nTwice.", "/dispatch \"Retry.\nTwice.\""),
        ("drop-test a.py", "/dispatch \"drop-test a.py\""),
        ("release the lock", "/dispatch \"release the lock\""),
        ("No test needed.", "/dispatch No test needed."),
        ("/dispatch release", "/dispatch release"),
        ("`/dispatch skip-test`", "`/dispatch skip-test`"),
    ];
    table(&rows.map(|(answer, comment)| (answer, comment.to_owned())), |answer| comment_for(answer));

    let quoted = comment_for("release");
    assert_eq!(Command::of(&quoted).or(Command::resembled_by(&quoted)), None);
}

#[test]
fn a_test_that_still_fails_can_be_dropped_but_not_by_a_short_answer_to_the_agent() {
    let failing = || Scene::working().after(Event::TestsStillFail { ids: vec![OWN_TEST.into()] });
    let by_agent = Reason { text: "Keep the flag, or remove it?".into(), asker: Some(Role::Implement), key: None };
    let rows = vec![
        ("command", failing().asking("Why?").on_issue("/dispatch drop-test"), OWN_TEST),
        ("by its path", failing().asking("Why?").on_issue("/dispatch drop-test tests/a.py"), OWN_TEST),
        ("short answer", failing().asking("Why?").on_issue("Remove it."), OWN_TEST),
        ("command to the agent", failing().asking(by_agent.clone()).on_issue("/dispatch drop-test"), OWN_TEST),
        ("short answer to the agent", failing().asking(by_agent).on_issue("Remove it."), ""),
    ];
    scenes(rows, |scene| scene.settled().task.evidence.may_be_abandoned.join(", "));
}

#[test]
fn only_a_command_or_a_whole_short_answer_relaxes_a_guarantee() {
    let both = vec![REVIEWERS_TEST, OWN_TEST];
    let rows = [
        ("Do not remove that test.", vec![]),
        ("Add a test for the parser. For the docs, no test needed.", vec![]),
        ("Use B. @ana, can you review it afterwards?", vec![]),
        ("No test needed?", vec![]),
        ("> no test needed", vec![]),
        ("Yes", vec![]),
        ("Remove it from the docs", vec![]),
        ("Say `/dispatch skip-test` if you agree", vec![]),
        ("/dispatch skip-test", vec![WAIVER]),
        ("`/dispatch skip-test`\n\nIt is a refactoring.", vec![WAIVER]),
        ("/dispatch skip-test, it is a refactoring", vec![]),
        ("No test needed.\nFor the docs, that is.", vec![]),
        ("No test needed.\r\n", vec![WAIVER]),
        ("/dispatch no test needed", vec![WAIVER]),
        ("/dispatch drop-test", both.clone()),
        ("Remove it.", both.clone()),
        ("/dispatch Delete that test", both),
        ("/dispatch drop-test tests/loud.py", vec![REVIEWERS_TEST]),
        ("/dispatch drop-test test_loud", vec![REVIEWERS_TEST]),
        ("/dispatch drop-test a.py", vec![OWN_TEST]),
        ("/dispatch drop-test test_hard", vec![OWN_TEST]),
        ("/dispatch drop-test hard", vec![]),
        ("/dispatch drop-test tests", vec![]),
    ];
    table(&rows, |body| relaxed_by(body));
}

#[test]
fn a_short_answer_counts_only_after_its_question_and_an_outsider_never_counts() {
    let working = || Scene::working().with_failing_tests();
    let by_outsider = |scene: &mut Scene| scene.issue().comments.last_mut().unwrap().act.trusted = false;
    let scenes = [
        working().on_issue("/dispatch no test needed"),
        working().on_issue("/dispatch remove it"),
        working().on_issue("/dispatch drop-test").asking("Why?"),
        working().asking("Why?").on_issue("no test needed"),
        working().asking_for_waiver().reviewed(Stance::Approves, "no test needed"),
        working().asking_for_waiver().on_issue("/dispatch skip-test").with(by_outsider),
        Scene::ready().with_failing_tests().on_issue("/dispatch skip-test"),
    ];
    for (row, scene) in scenes.into_iter().enumerate() {
        assert_eq!(relaxed(scene), [""; 0], "row {row}");
    }
}

#[test]
fn no_other_text_relaxes_anything() {
    let pieces = [
        "no test needed",
        "remove it",
        "drop",
        "delete that test",
        "skip the test",
        "/dispatch ",
        "skip-test",
        "drop-test",
        REVIEWERS_TEST,
        "yes",
        "do not ",
        "@ana ",
        " ",
        ".",
        "?",
        ", ",
        "\n",
        "> ",
        "`",
        "é",
    ];
    let command = r"/dispatch,?\s*(skip-test|drop-test|drop-test [^\n]+)\.* *";
    let short_answer = r"(/dispatch,?\s*)?(no test needed|(remove|drop|delete) (it|that test))\.*\s*$";
    let commands = regex::Regex::new(&format!(r"^\s*(({command}|`{command}`\.* *)(\n|$)|{short_answer})")).unwrap();

    let asked = Scene::working().with_failing_tests().asking_for_waiver();
    let mut relaxing = 0;
    for text in jumbles(&pieces) {
        if !relaxed(asked.clone().on_issue(&text)).is_empty() {
            assert!(commands.is_match(&text), "{text:?}");
            relaxing += 1;
        }
    }
    assert!(relaxing > 20, "only {relaxing} texts were commands");
}

#[test]
fn an_older_journal_keeps_what_its_words_meant() {
    let attempt = |drops| {
        let text = "Please remove that test.".into();
        let requests = vec![Remark { id: CommentId("1".into()), author: "owner".into(), text, on_pull: false }];
        Event::AttemptStarted { requests, threads: Vec::new(), stage: Stage::Build, drops }
    };
    let asked = Scene::working().with_failing_tests().asking("The builder (a model) asks: may I?");

    assert_eq!(relaxed(asked.clone().after(attempt(None))), [REVIEWERS_TEST, OWN_TEST]);
    assert_eq!(relaxed(asked.after(attempt(Some(Vec::new())))), [""; 0]);
}
