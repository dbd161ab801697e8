use pulldown_cmark::{Event as Markdown, Options, Parser, Tag};

use super::pull::pull_text;
use super::{comments, text};
use crate::model::*;
use crate::rules::tests::fixtures::{self, jumbles, table};

#[test]
fn plain_text_cannot_steer_a_terminal() {
    let rows = [
        ("\x1b[1;31mred\x1b(B\x1b[m", "red"),
        ("\x1b]8;;https://example.org\x1b\\link\x1b]8;;\x07", "link"),
        ("one\r\ntwo\rthree", "one\ntwo\nthree"),
        ("a\0\x07\u{9b}\u{202e}\té", "a\té"),
        ("cut\x1b[1\nnext\x1b]0;cut\nlast\x1b", "cut\nnext\nlast"),
    ];
    table(&rows.map(|(raw, plain)| (raw, plain.to_owned())), |raw| text::plain(raw));
}

/// What a forge would act on, once it has parsed the text.
fn live_parts(markdown: &str) -> Vec<String> {
    let mut live = Vec::new();
    let mut words = String::new();
    for event in Parser::new_ext(markdown, Options::ENABLE_TASKLISTS) {
        match event {
            Markdown::Text(text) => words += &text,
            Markdown::Html(_)
            | Markdown::InlineHtml(_)
            | Markdown::TaskListMarker(_)
            | Markdown::Start(Tag::Image { .. } | Tag::Link { .. }) => live.push(format!("{event:?}")),
            _ => words.push(' '),
        }
    }
    let references = ["#7", "@everyone", "GH-7", "issues/7", "work_items/7", "pull/7"];
    live.extend(references.into_iter().filter(|reference| words.contains(reference)).map(String::from));
    live
}

#[test]
fn a_models_words_do_nothing_on_a_forge() {
    let texts = [
        "Closes #7",
        "Fixes GH-7",
        "Closes https://example.org/o/r/-/work_items/7",
        "Closes https://example.org/o/r/issues/7",
        "Closes https://example.org/o/r/pull/7",
        "Closes &num;7 and &#35;7, &commat;everyone",
        "Closes #&#55;",
        "@everyone",
        "- [x] done",
        "![a](https://example.org/a.png)",
        "[a]\n\n[a]: https://example.org",
        "<!-- dispatch:status -->",
        "</details><img src=x>",
    ];
    table(&texts.map(|text| (text, true)), |text| !live_parts(text).is_empty());
    table(&texts.map(|text| (text, vec![])), |text| live_parts(&text::inert(text)));
    let pieces =
        ["#", "7", "@", "everyone", "- ", "[", "x", "]", "(a)", "<", "!--", "b>", "\\", "\n", "\0", "\x1b[m", "é"];
    for jumble in jumbles(&pieces) {
        assert_eq!(live_parts(&text::quoted(&jumble, 20)), [""; 0], "{jumble:?}");
    }
}

#[test]
fn a_text_cannot_leave_its_fence_or_code_span() {
    for jumble in jumbles(&["`", "```", "~~~", "\n", " ", "a", "\\"]) {
        for wrapped in [text::fenced(&jumble), text::code(&format!("a{jumble}")), text::quoted(&jumble, 99)] {
            let page = format!("{wrapped}\n\n- [ ] ours");
            assert_eq!(live_parts(&page), ["TaskListMarker(false)"], "{page:?}");
        }
    }
}

/// Every text that a model, a check or an issue can fill is `huge`, and every list is long.
fn swollen_task(huge: &str) -> Task {
    let mut task = fixtures::task(1, State::Ready);
    let head = task.history.head.clone();
    let many = || std::iter::repeat_n(huge.to_owned(), 40);
    let run = |command: String| {
        let check = Check { name: command.clone(), command, place: Place::Worktree, commit: head.clone() };
        CheckRun::new(check, Some(Exit::Code(1)), 1, Some("log".into()))
    };
    let citations: Vec<_> = many().map(|text| serde_json::json!({"path": text, "line": 1, "quote": text})).collect();
    let premise = serde_json::json!({"verdict": "pass", "citations": citations, "done_when": Vec::from_iter(many())});
    let mut review = fixtures::review(many().map(|text| fixtures::blocker(&text, FindingKind::Bug, &text)).collect());
    review.manual_checks.extend(many());
    task.claim.brief.title = huge.into();
    task.progress.reason = huge.into();
    task.round.reviewed = true;
    task.round.checks.extend(many().map(run));
    let evidence = &mut task.evidence;
    evidence.premise = Some((fixtures::call(Role::Premise, &head.sha), serde_json::from_value(premise).unwrap()));
    evidence.review = Some((fixtures::call(Role::Review, &head.sha), review));
    evidence.test = Some(TestProof::Red { run: run(huge.into()), spans: Vec::new() });
    evidence.summaries.extend(many().map(|text| (Role::Fix, text)));
    evidence.downgrades.extend(many().map(|why| Downgrade { stage: Stage::Verify, attempt: 1, round: 0, why }));
    evidence.scope = Some(Scope {
        commit: head.sha.clone(),
        files: many().map(|path| FileStat { path, added: 1, removed: 1 }).collect(),
        faults: Vec::new(),
        flags: many().map(|path| Flag::new(FlagKind::TestDeleted, &path)).collect(),
    });
    let edit =
        |text: String| ChangedTest { path: text.clone(), line: Some(1), before: Some(text.clone()), after: Some(text) };
    let tests = TestEvidence {
        grade: Grade::Named,
        fixed: many().collect(),
        lost: many().collect(),
        hunks: many()
            .map(|path| RevertedHunk { path, line: 1, result: HunkResult::Unnoticed, with: Vec::new() })
            .collect(),
        changed_tests: many().map(edit).collect(),
        dropped_counter_examples: many().collect(),
        output: huge.into(),
        ..TestEvidence::default()
    };
    evidence.tests = Some((head.sha.clone(), tests));
    let requests =
        many().map(|text| Remark { id: CommentId("1".into()), author: text.clone(), text, on_pull: false }).collect();
    task.delivery.reviewed =
        Some(Reviewed { base: head.sha.clone(), untouched: head.tree.clone(), commit: head, requests, answered: None });
    task
}

#[test]
fn forge_texts_stay_under_the_limit_and_keep_their_endings() {
    for piece in ["é🦀語", "`", "@a", "a\n"] {
        let huge = piece.repeat(9000 / piece.len());
        let task = swollen_task(&huge);
        let log = piece.repeat(500_000);
        let logs = |_: Option<&String>| Some(log.clone());
        let texts = [
            (pull_text::ready(&task, &fixtures::config(""), &logs), "dispatch answer 1"),
            (comments::question(&task, &logs), "dispatch log 1"),
        ];
        for (text, ending) in texts {
            assert!(text.len() < 60_000, "{piece:?} gave {} bytes", text.len());
            // Backticks triple in their fences, and only the last cut holds them.
            assert!(piece == "`" || text.contains(ending), "{piece:?} pushed the ending out");
        }
    }
}

#[test]
fn a_title_cannot_turn_ci_off() {
    let rows = [
        ("Fix docs [skip ci]", "Fix docs (skip ci)"),
        ("[CI Skip] [No CI] [actions skip] [SKIP\n actions]", "(CI Skip) (No CI) (actions skip) (SKIP actions)"),
        ("[[skip-ci]] [sk\x07ip ci] ***NO_CI***", "[(skip-ci)] (skip ci) NO_CI"),
        ("Skip-Checks:true", "Skip Checks:true"),
        ("[ci] Skip the [skipped] tests", "[ci] Skip the [skipped] tests"),
    ];
    table(&rows.map(|(raw, title)| (raw, title.to_owned())), |raw| text::title(raw));
}

/// If one of these changes, an upgrade rewrites every open pull request.
#[test]
fn stored_view_keys_stay_the_same() {
    let key = |&(lane, state, stage, url): &(LaneKind, State, Stage, Option<&str>)| {
        let mut task = Task::new(&Claim { lane, ..fixtures::claim(1) }, fixtures::time(0));
        let head = "a".repeat(40).parse::<Sha>().unwrap();
        task.progress.state = state;
        task.progress.stage = stage;
        task.progress.attempt = 2;
        task.progress.round = 3;
        task.history.head.sha = head.clone();
        task.delivery.handed_off = (state == State::Ready).then(|| (head.clone(), fixtures::time(0)));
        if stage >= Stage::Ci {
            task.delivery.pull = Some(PullLink { number: PullNumber(7), url: url.map(String::from) });
            let call = Call { log: "04-review".into(), ..fixtures::call(Role::Review, &head) };
            task.delivery.published = Some(head);
            task.evidence.review = Some((call, fixtures::review(Vec::new())));
        }
        super::view::View::key(&task).to_string()
    };
    let rows = [
        ((LaneKind::Issue, State::Working, Stage::Build, None), "d8985d26053b66da9ce5bd22"),
        ((LaneKind::Issue, State::Queued, Stage::Ready, None), "f370b579663e10abf7a38321"),
        ((LaneKind::Issue, State::Waiting, Stage::Ci, None), "c39b6d7b3a85201b50001c7d"),
        ((LaneKind::Issue, State::Ready, Stage::Handoff, Some("https://forge.test/7")), "e601bba52332a9719042dc55"),
        ((LaneKind::Issue, State::Blocked, Stage::Ci, None), "d2d1f4f55a4ecbfef2e809bb"),
        ((LaneKind::Issue, State::Done, Stage::Ci, None), "ced293bbc6dd4ab5346d5128"),
        ((LaneKind::Issue, State::Cancelled, Stage::Ci, None), "a35bb91429c027513b514c0d"),
        ((LaneKind::Land, State::Working, Stage::Sync, None), "73bfd71233f5ac593126b81f"),
        ((LaneKind::Land, State::Ready, Stage::Merge, None), "48c35be4d385b4a3ef7896b9"),
    ];
    table(&rows.map(|(task, digest)| (task, digest.to_owned())), key);
}

#[test]
fn the_edits_behind_a_failing_test_are_listed_first() {
    let edit = |path: &str| ChangedTest { path: path.into(), line: None, before: None, after: None };
    let paths = vec!["a.py".into(), "b.py".into()];
    let as_written = Some(AsWritten { paths, failed: vec!["b.py::old".into()], ..AsWritten::default() });
    let evidence = TestEvidence { changed_tests: vec![edit("a.py"), edit("b.py")], as_written, ..Default::default() };

    let text = format!("{:?}", super::evidence::lines(&evidence));

    let [first, second] = ["b.py: deleted", "a.py: deleted"].map(|line| text.find(line).expect(line));
    assert!(first < second, "{text}");
}
