//! Only a command relaxes a guarantee.

use super::scene::{OWN_TEST, REVIEWERS_TEST, Scene};
use crate::model::*;
use crate::rules::people::command::Command;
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
fn a_command_is_the_whole_comment() {
    let rows = [
        (" /Dispatch RETRY.\r\n", Some(Command::Retry)),
        ("/dispatch: release", Some(Command::Release)),
        ("/dispatch skip-test", Some(Command::SkipTest)),
        ("/dispatch drop-test", Some(Command::DropTest(None))),
        ("/dispatch Drop-Test `adds two Numbers`\r\n", Some(Command::DropTest(Some("adds two Numbers")))),
        ("/dispatch drop-test a.py\nunless it can pass", None),
        ("/dispatch skip-test if you must", None),
        ("/dispatch release the lock earlier", None),
        ("retry", None),
    ];
    table(&rows, |body| Command::of(body));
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
    let commands = regex::Regex::new(
        r"^\s*(/dispatch,?\s*(skip-test|drop-test|drop-test [^\n]+)|(/dispatch,?\s*)?(no test needed|(remove|drop|delete) (it|that test)))\.*\s*$",
    )
    .unwrap();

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
