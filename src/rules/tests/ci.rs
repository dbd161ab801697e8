use proptest::prelude::*;

use crate::model::CiState::{Cancelled, Failed, NeedsPerson, Neutral, NeverRan, Passed, Pending};
use crate::model::{CiCheck, CiKind, CiSnapshot, CiState, Mergeable, Sha};
use crate::rules::ci::{self, Judgement};

fn sha(digit: &str) -> Sha {
    digit.repeat(40).parse().unwrap()
}

fn job(source: &str, run: u64, name: &str, state: CiState) -> CiCheck {
    let (name, source) = (name.into(), source.into());
    CiCheck { name, kind: CiKind::Job, source, run: Some(run), id: 1, state, url: None, summary: String::new() }
}

fn workflow(source: &str, run: u64, state: CiState) -> CiCheck {
    CiCheck { kind: CiKind::Workflow, ..job(source, run, source, state) }
}

fn status(id: u64, name: &str, state: CiState) -> CiCheck {
    CiCheck { kind: CiKind::Outside, run: None, id, ..job("status", 0, name, state) }
}

fn snapshot(checks: Vec<CiCheck>) -> CiSnapshot {
    CiSnapshot { commit: Some(sha("a")), mergeable: Mergeable::Yes, checks, required: Vec::new() }
}

fn judged(snapshot: &CiSnapshot, required: &[&str]) -> String {
    match ci::judge(snapshot, &sha("a"), &required.iter().map(|name| name.to_string()).collect::<Vec<_>>()) {
        Judgement::Green(checks) => format!("green: {}", ci::names(&checks)),
        Judgement::Red(checks) => format!("red: {}", ci::names(&checks)),
        Judgement::Cancelled(checks) => format!("cancelled: {}", ci::names(&checks)),
        Judgement::Outage(checks) => format!("outage: {}", ci::names(&checks)),
        Judgement::NotStarted(checks) => format!("not started: {}", ci::names(&checks)),
        Judgement::Idle(_) => "idle".into(),
        Judgement::Pending(_) => "pending".into(),
        Judgement::Question(_) => "question".into(),
        Judgement::Conflict => "conflict".into(),
    }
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
    let (old, new) = (|name, state| job("ci", 1, name, state), |name, state| job("ci", 2, name, state));
    let (first, second) = (|state| workflow("ci", 1, state), |state| workflow("ci", 2, state));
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
    #![proptest_config(ProptestConfig {
        rng_seed: prop::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn green_needs_a_passed_job_and_nothing_else_open(whole in any_state(), jobs in prop::collection::vec(any_state(), 0..4)) {
        let checks = jobs.iter().enumerate().map(|(name, state)| job("ci", 1, &name.to_string(), *state));
        let is_green = judged(&snapshot(checks.chain([workflow("ci", 1, whole)]).collect()), &[]).starts_with("green");
        let all_fine = jobs.iter().chain([&whole]).all(|state| matches!(state, Passed | Neutral));
        prop_assert_eq!(is_green, all_fine && jobs.contains(&Passed));
    }
}
