use proptest::prelude::*;

use super::fixtures;
use crate::config::name_patterns;
use crate::model::CiState::{
    AwaitsEnvironment, Cancelled, CannotStart, Failed, NeedsPerson, Neutral, NeverRan, Passed, Pending, Unreadable,
};
use crate::model::{CiCheck, CiKind, CiSnapshot, CiState, Mergeable, Sha, State};
use crate::rules::ci::retry::{self, Retry};
use crate::rules::ci::workflow::{Proposal, Workflow};
use crate::rules::ci::{self, Judgement, Policy, uncounted};

fn sha(digit: &str) -> Sha {
    digit.repeat(40).parse().unwrap()
}

fn job(source: &str, run: u64, name: &str, state: CiState) -> CiCheck {
    let name = name.into();
    let source = source.into();
    CiCheck { name, kind: CiKind::Job, source, run: Some(run), id: 1, state, url: None, summary: String::new() }
}

fn workflow(source: &str, run: u64, state: CiState) -> CiCheck {
    CiCheck { kind: CiKind::Workflow, ..job(source, run, source, state) }
}

fn status(id: u64, name: &str, state: CiState) -> CiCheck {
    CiCheck { kind: CiKind::Outside, run: None, id, ..job("status", 0, name, state) }
}

fn snapshot(checks: Vec<CiCheck>) -> CiSnapshot {
    CiSnapshot { commit: Some(sha("a")), base: None, mergeable: Mergeable::Yes, checks, required: Vec::new() }
}

fn judged(snapshot: &CiSnapshot, required: &[&str]) -> String {
    judged_by(snapshot, &Policy { required: strings(required), ..Policy::default() })
}

fn strings(names: &[&str]) -> Vec<String> {
    names.iter().map(|name| name.to_string()).collect()
}

fn judged_by(snapshot: &CiSnapshot, policy: &Policy) -> String {
    let (judgement, uncounted) = ci::judge(snapshot, &sha("a"), policy);
    let judgement = match judgement {
        Judgement::CannotStart(checks) => format!("cannot start: {}", ci::names(&checks)),
        Judgement::AwaitsEnvironment(checks) => format!("environment: {}", ci::names(&checks)),
        Judgement::Green(checks) => format!("green: {}", ci::names(&checks)),
        Judgement::Red(checks) => format!("red: {}", ci::names(&checks)),
        Judgement::Cancelled(checks) => format!("cancelled: {}", ci::names(&checks)),
        Judgement::Outage(checks) => format!("outage: {}", ci::names(&checks)),
        Judgement::NotStarted(checks) => format!("not started: {}", ci::names(&checks)),
        Judgement::Idle(_) => "idle".into(),
        Judgement::Pending(_) => "pending".into(),
        Judgement::Question(_) => "question".into(),
        Judgement::Conflict => "conflict".into(),
    };
    uncounted.iter().fold(judgement, |text, check| format!("{text}; {} {:?}", check.name, check.why))
}

#[test]
fn sets_of_checks() {
    let build = |state| job("ci", 2, "build", state);
    for (checks, expected) in [
        (vec![], "idle"),
        (vec![build(Neutral)], "idle"),
        (vec![workflow("ci", 2, Passed), build(Neutral)], "idle"),
        (vec![workflow("ci", 2, Passed), build(Passed), job("ci", 2, "docs", Neutral)], "green: build"),
        (vec![workflow("ci", 2, Pending), build(Passed)], "pending"),
        (vec![workflow("ci", 2, Failed), build(Passed)], "red: ci"),
        (vec![workflow("ci", 2, Failed), build(Failed), job("ci", 2, "docs", Cancelled)], "red: build"),
        (vec![workflow("ci", 2, Failed), build(NeverRan)], "outage: build"),
        (vec![workflow("ci", 2, Cancelled), build(Cancelled)], "cancelled: build"),
        (vec![workflow("ci", 2, Pending), build(Cancelled)], "pending"),
        (vec![build(Passed), workflow("held", 3, NeedsPerson)], "question"),
        (vec![build(Failed), status(1, "slow", Pending)], "red: build"),
        (vec![build(NeverRan), job("docs", 1, "docs", Passed)], "not started: build"),
        (vec![build(NeverRan), job("ci", 2, "docs", Neutral), status(1, "cla", Passed)], "outage: build"),
        (vec![build(Passed), workflow("broken", 3, CannotStart)], "cannot start: broken"),
        (vec![workflow("ci", 2, Pending), build(AwaitsEnvironment)], "environment: build"),
        (vec![build(AwaitsEnvironment), status(1, "slow", Pending)], "pending"),
        (vec![build(Passed), status(1, "hidden", Unreadable)], "question"),
        // Only the same workflow and event supersedes.
        (vec![job("ci", 1, "build", Failed), build(Passed)], "green: build"),
        (vec![job("ci", 1, "build", Passed), workflow("ci", 2, Pending)], "pending"),
        (vec![job("other", 1, "build", Failed), build(Passed)], "red: build"),
        (vec![job("other", 1, "build", Failed), build(Failed)], "red: build, build (2)"),
        (vec![build(Failed), CiCheck { id: 2, ..build(Passed) }], "green: build"),
        (vec![status(9, "build", Failed), build(Passed)], "red: build"),
        (vec![status(1, "Lint", Failed), status(2, "lint", Passed)], "green: lint"),
        (vec![status(1, "lint", Passed), status(2, "lint", Pending)], "pending"),
    ] {
        assert_eq!(judged(&snapshot(checks.clone()), &[]), expected, "{checks:#?}");
    }
}

#[test]
fn a_skip_replaces_no_result() {
    let old = |name, state| job("ci", 1, name, state);
    let new = |name, state| job("ci", 2, name, state);
    let first = |state| workflow("ci", 1, state);
    let second = |state| workflow("ci", 2, state);
    for (checks, expected) in [
        (vec![first(Failed), old("test", Failed), second(Neutral), new("test", Neutral)], "red: test"),
        (vec![first(Failed), second(Passed), new("test", Neutral)], "red: ci"),
        (vec![old("test (mac)", Failed), new("test", Neutral), new("lint", Passed)], "red: test (mac)"),
        (vec![old("test", Failed), CiCheck { id: 2, ..old("test", Neutral) }], "red: test"),
        (vec![old("test", Pending), new("test", Neutral), status(1, "cla", Passed)], "pending"),
        (vec![old("test", Passed), second(Neutral), new("test", Neutral)], "green: test"),
        (vec![old("test", Neutral), new("test (mac)", Passed)], "green: test (mac)"),
        (vec![old("test", Failed), second(Pending), new("docs", Neutral)], "pending"),
        (vec![first(Failed), old("test", Failed), new("test", Passed), new("docs", Neutral)], "green: test"),
        (vec![old("test", Failed), new("test", Passed), job("ci", 3, "test", Neutral)], "green: test"),
        (vec![status(1, "test", Failed), status(2, "test", Pending), status(3, "test", Neutral)], "red: test"),
        (vec![status(1, "test", Failed), status(2, "test", Pending)], "pending"),
        (vec![status(1, "docs", Pending), status(2, "docs", Neutral), status(3, "test", Passed)], "green: test"),
    ] {
        assert_eq!(judged(&snapshot(checks.clone()), &[]), expected, "{checks:#?}");
    }
}

#[test]
fn a_skipped_check_satisfies_protection_but_not_the_configuration() {
    let checks = snapshot(vec![status(1, "lint", Passed), status(2, "test", Neutral)]);
    assert_eq!(judged(&checks, &["Test"]), "idle");
    assert_eq!(judged(&CiSnapshot { required: vec!["test".into()], ..checks }, &[]), "green: lint");
}

#[test]
fn an_ignored_check_never_counts_unless_it_is_required() {
    let policy = Policy { ignore: name_patterns(&strings(&["codecov/*", "Nightly*"])).unwrap(), ..Policy::default() };
    let build = |state| job("ci", 2, "build", state);
    let nightly = |state| job("ci", 2, "nightly", state);
    for (checks, expected) in [
        (vec![build(Passed), status(1, "codecov/patch", Failed)], "green: build; codecov/patch Ignored"),
        (vec![workflow("ci", 2, Failed), build(Passed), nightly(Failed)], "green: build; nightly Ignored"),
        (vec![workflow("ci", 2, Pending), build(Passed), nightly(Pending)], "green: build; nightly Ignored"),
        (vec![workflow("ci", 2, Pending), build(Passed), nightly(Failed)], "pending; nightly Ignored"),
        (vec![workflow("ci", 2, Pending), build(Pending), nightly(Pending)], "pending; nightly Ignored"),
        (vec![workflow("ci", 2, Failed), build(Failed), nightly(Failed)], "red: build; nightly Ignored"),
        (vec![nightly(Passed)], "idle; nightly Ignored"),
        (
            vec![build(Passed), workflow("nightly", 3, Failed), job("nightly", 3, "miri", Failed)],
            "green: build; miri Ignored",
        ),
    ] {
        assert_eq!(judged_by(&snapshot(checks.clone()), &policy), expected, "{checks:#?}");
    }
    let protected = CiSnapshot { required: strings(&["nightly"]), ..snapshot(vec![build(Passed), nightly(Failed)]) };
    assert_eq!(judged_by(&protected, &policy), "red: nightly");
}

#[test]
fn a_check_that_fails_on_the_base_too_is_neither_red_nor_passed() {
    let here = |name, state| job("ci/pull", 5, name, state);
    let there = |name, state| job("ci/push", 1, name, state);
    let audit = || here("audit", Failed);
    let excused = || vec![there("audit", Failed)];
    for (checks, of_base, required, expected) in [
        (vec![audit(), here("test", Passed)], excused(), "", "green: test; audit FailsOnBase"),
        (vec![audit()], excused(), "", "green: ; audit FailsOnBase"),
        (vec![audit(), here("test", Failed)], excused(), "", "red: test; audit FailsOnBase"),
        (vec![audit(), here("test", Pending)], excused(), "", "pending; audit FailsOnBase"),
        (vec![audit(), here("test", Passed)], excused(), "audit", "question; audit FailsOnBase"),
        (vec![here("audit", Passed)], excused(), "", "green: audit"),
        (vec![audit()], vec![], "", "red: audit"),
        (vec![audit()], vec![there("audit", Pending)], "", "red: audit"),
        (vec![audit()], vec![there("audit", NeverRan)], "", "red: audit"),
        (vec![audit()], vec![there("audit", Failed), job("ci/push", 2, "audit", Passed)], "", "red: audit"),
        (vec![audit()], vec![job("other/push", 1, "audit", Failed)], "", "red: audit"),
        (vec![audit(), job("other/pull", 6, "audit", Failed)], excused(), "", "red: audit, audit (2)"),
        (vec![workflow("w", 5, CannotStart)], vec![workflow("w", 1, CannotStart)], "", "green: ; w FailsOnBase"),
        (
            vec![status(2, "a (pull_request)", Failed)],
            vec![status(1, "a (push)", Failed)],
            "",
            "green: ; a (pull_request) FailsOnBase",
        ),
    ] {
        let failing_on_base = uncounted::failing_on_base(&checks, &of_base);
        let required = required.split_whitespace().map(String::from).collect();
        let policy = Policy { required, failing_on_base, ..Policy::default() };
        assert_eq!(judged_by(&snapshot(checks.clone()), &policy), expected, "{checks:#?}");
    }
}

#[test]
fn a_failure_that_no_change_causes_counts_only_if_it_is_required() {
    let build = job("ci/pull", 1, "build", Passed);
    let copilot = |state| job("copilot/dynamic", 2, "copilot", state);
    let bot = job("bot/pull", 3, "bot", Failed);
    for (checks, required, expected) in [
        (vec![build.clone(), copilot(Failed)], vec![], "green: build; copilot ForgesOwn"),
        (vec![build.clone(), copilot(Pending)], vec![], "pending"),
        (vec![build.clone(), copilot(Failed)], vec!["copilot"], "red: copilot"),
        (vec![copilot(Failed)], vec![], "idle; copilot ForgesOwn"),
        (vec![build.clone(), bot.clone()], vec![], "green: build; bot FailsOnMerged"),
        (vec![build.clone(), bot.clone()], vec!["bot"], "red: bot"),
    ] {
        let policy = Policy { required: strings(&required), failing_on_merged: strings(&["bot"]), ..Policy::default() };
        assert_eq!(judged_by(&snapshot(checks.clone()), &policy), expected, "{checks:#?}");
    }

    let failed = [bot, job("ci/pull", 1, "build", Failed)];
    assert_eq!(uncounted::failing_without_base(&failed, &[job("ci/push", 1, "build", Passed)]), ["bot"]);
}

#[test]
fn a_failure_gets_a_second_try_and_no_third() {
    let actions = vec![job("ci", 2, "build", Failed)];
    let outside = vec![status(1, "build", Failed)];
    let both = [actions.clone(), outside.clone()].concat();
    for (failed, facts, expected) in [
        (&actions, "", Retry::Rerun(vec![2])),
        (&actions, "running", Retry::AwaitEnd),
        (&actions, "asked twice", Retry::AwaitResult),
        (&actions, "asked twice settled", Retry::No),
        (&actions, "asked twice settled back", Retry::No),
        (&actions, "asked", Retry::No),
        (&actions, "asked back", Retry::EmptyCommit),
        (&actions, "back reworded", Retry::AwaitResult),
        (&actions, "asked twice back reworded settled", Retry::EmptyCommit),
        (&actions, "reworded", Retry::Rerun(vec![2])),
        (&both, "", Retry::No),
        (&outside, "", Retry::No),
        (&outside, "back", Retry::EmptyCommit),
        (&outside, "twice back", Retry::No),
    ] {
        let mut task = fixtures::task(1, State::Working);
        task.delivery.ci_retries.runs.extend(facts.contains("asked").then_some(2));
        task.delivery.ci_retries.has_run_twice = facts.contains("twice");
        task.delivery.failed_ci = facts.contains("back").then(|| task.head().clone());
        task.round.is_reworded = facts.contains("reworded");
        let checks = snapshot(vec![workflow("ci", 2, if facts.contains("running") { Pending } else { Failed })]);

        assert_eq!(retry::next(&task, &checks, failed, facts.contains("settled")), expected, "{facts}: {failed:?}");
    }
}

#[test]
fn a_check_that_a_path_filter_stops_is_not_waited_for() {
    let docs = "name: Docs\non: {pull_request: {paths: [docs/**]}}\njobs: {spell: {}}";
    let always = "on: pull_request\njobs: {build: {}}";
    let twin = "on: pull_request\njobs: {spell: {}}";
    let built = || vec![job("ci", 1, "build", Passed)];
    for (files, checks, required, expected) in [
        (vec![docs], vec![], vec![], "green: ; Docs Filtered"),
        (vec![docs, always], vec![], vec![], "idle"),
        (vec![docs, always], vec![], vec!["spell"], "idle; spell Filtered"),
        (vec![docs, always], built(), vec!["spell"], "green: build; spell Filtered"),
        (vec![docs, always], built(), vec!["spell", "cla"], "idle; spell Filtered"),
        (vec![docs, twin], built(), vec!["spell"], "idle"),
        (vec![docs], vec![job("docs", 1, "spell", Failed)], vec!["spell"], "red: spell"),
    ] {
        let proposal = Proposal { branch: "agent/1-task", base: "main", paths: &strings(&["src/lib.rs"]) };
        let workflows = files.iter().filter_map(|text| Workflow::read("ci.yml", text, &proposal)).collect();
        let policy = Policy { required: strings(&required), workflows, ..Policy::default() };
        assert_eq!(judged_by(&snapshot(checks), &policy), expected, "{files:?} {required:?}");
    }
}

#[test]
fn stored_fingerprints_stay_the_same() {
    let states = [Passed, Neutral, Pending, Failed, NeverRan, Cancelled, NeedsPerson];
    let checks = states.map(|state| job("app/ci", 1, "it's \"é\"\t\\e\u{301}", state));
    assert_eq!(ci::fingerprint(&snapshot(checks.into())).as_str(), "df8bd593428576a9235874ed");
}

#[test]
fn a_required_name_must_be_a_current_check() {
    let checks = vec![job("ci", 1, "old", Passed), workflow("ci", 2, Passed), job("ci", 2, "build", Passed)];
    for (name, expected) in [("Build", "green: build"), ("old", "idle"), ("ci", "idle"), ("absent", "idle")] {
        assert_eq!(judged(&snapshot(checks.clone()), &[name]), expected, "{name}");
        assert_eq!(
            judged(&CiSnapshot { required: vec![name.into()], ..snapshot(checks.clone()) }, &[]),
            expected,
            "{name}"
        );
    }
}

#[test]
fn green_checks_count_only_on_our_commit_when_it_merges() {
    let green = || snapshot(vec![status(1, "build", Passed)]);
    assert_eq!(judged(&CiSnapshot { commit: Some(sha("b")), ..green() }, &[]), "pending");
    assert_eq!(judged(&CiSnapshot { commit: None, ..green() }, &[]), "pending");
    assert_eq!(judged(&CiSnapshot { mergeable: Mergeable::Unknown, ..green() }, &[]), "pending");
    assert_eq!(judged(&CiSnapshot { mergeable: Mergeable::Conflicting, ..green() }, &[]), "conflict");
}

#[test]
fn an_excerpt_ends_at_the_first_failed_step() {
    let stamp = "2030-01-01T00:00:00.0000000Z";
    let log =
        format!("\u{feff}{stamp} one\r\n{stamp} ##[error]Process completed\n{stamp} two\n##[error]Process completed");
    assert_eq!(ci::excerpt(&log), "one\n##[error]Process completed");
    assert_eq!(ci::excerpt("one\n##[error]Timed out\nclean-up"), "one\n##[error]Timed out");
    assert_eq!(ci::excerpt(&"line\n".repeat(1000)).lines().count(), 150);
    assert_eq!(ci::excerpt(""), "");
}

fn any_state() -> impl Strategy<Value = CiState> {
    prop::sample::select(vec![Passed, Passed, Passed, Neutral, Pending, Failed, NeverRan, Cancelled, NeedsPerson])
}

proptest! {
    #![proptest_config(fixtures::seeded())]

    #[test]
    fn green_needs_a_passed_job_and_nothing_else_open(whole in any_state(), jobs in prop::collection::vec(any_state(), 0..4)) {
        let checks = jobs.iter().enumerate().map(|(name, state)| job("ci", 1, &name.to_string(), *state));
        let is_green = judged(&snapshot(checks.chain([workflow("ci", 1, whole)]).collect()), &[]).starts_with("green");
        let all_fine = jobs.iter().chain([&whole]).all(|state| matches!(state, Passed | Neutral));
        prop_assert_eq!(is_green, all_fine && jobs.contains(&Passed));
    }
}
