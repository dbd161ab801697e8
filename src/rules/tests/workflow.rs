use super::fixtures::table;
use crate::rules::ci::workflow::{Proposal, Workflow};

fn read(text: &str) -> Option<Workflow> {
    let paths = ["src/cart/total.rs".into(), "README.md".into()];
    Workflow::read("ci.yml", text, &Proposal { branch: "agent/1-task", base: "main", paths: &paths })
}

#[test]
fn a_workflow_is_filtered_only_if_no_trigger_lets_a_changed_file_through() {
    let rows = [
        ("on: pull_request", Some(false)),
        ("on: [push]", Some(false)),
        ("on:\n  pull_request:\n", Some(false)),
        ("on: {schedule: [], push: {tags: [v*]}}", None),
        ("on: {pull_request: {branches: [release/**]}}", None),
        ("\u{feff}on:\r\n  pull_request:\r\n    paths: ['docs/**']\r\n", Some(true)),
        ("on: {pull_request: {paths: ['src/*']}}", Some(true)),
        ("on: {pull_request: {paths: ['**.rs']}}", Some(false)),
        ("on: {pull_request: {paths: ['**/README.mdx?']}}", Some(false)),
        ("on: {pull_request: {paths: ['src/**', '!src/cart/**']}}", Some(true)),
        ("on: {pull_request: {paths-ignore: ['**.md']}}", Some(false)),
        ("on: {pull_request: {paths-ignore: ['**.md', 'src/**']}}", Some(true)),
        ("on: {pull_request: {paths: [docs/**]}, push: {branches: [main]}}", Some(true)),
        ("on: {pull_request: {paths: [docs/**]}, push: null}", Some(false)),
        ("on: {pull_request: {paths: ['*.{js,ts}']}}", Some(false)),
        ("on: {pull_request: {paths: ['[']}}", Some(false)),
        ("on: {pull_request: {types: [labeled, closed]}}", None),
        ("on: {pull_request: {types: [opened, labeled]}}", Some(false)),
        ("on: [", Some(false)),
    ];
    table(&rows, |text| read(text).map(|workflow| workflow.is_filtered));
}

#[test]
fn a_check_is_traced_to_its_job() {
    let workflow = read("name: CI\non: push\njobs: {test: {}, lint: {name: 'Lint ${{ matrix.os }}'}}").unwrap();
    let rows = [
        ("Test", true),
        ("test (3.12)", true),
        ("test / unit", true),
        ("CI / test (pull_request)", true),
        ("Lint linux", true),
        ("tests", false),
    ];
    table(&rows, |check| workflow.reports(check));
}
