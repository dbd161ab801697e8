//! The definitions for hosted runners, before actionlint and Kubernetes' schema. Neither service itself is here.

use std::process::Command;

use crate::component;
use crate::support::github::GitHub;
use crate::support::{Output, Text, World};

const PLAIN: &str = "[forge]\nshared_state = true";
const FULL: &str = r#"
forge.shared_state = true
agent = { kind = "claude", command = ["claude"] }
reviewer.kind = "codex"
workspace = { sandbox = "bubblewrap", env = ["NPM_TOKEN", "GITHUB_PACKAGES", "1ST", "NO"] }
land = {}
"#;

/// With an identity that each of YAML, the shell and the two services would expand.
fn definition(config: &str, service: &str) -> (GitHub, String) {
    let github = GitHub::green(config);
    github.serve_git();
    github.world.git(&["config", "user.name", r#"O'Neil: "${{ nothing }}" $(HOME) #1"#]);
    let text = github.world.dispatch(&["schedule", "--for", service]).ok().stdout;
    (github, text)
}

/// With the machine's own PATH, where actionlint finds shellcheck.
fn check(world: &World, program: &str, options: &[&str], text: &str) -> Output {
    world.write("definition.yml", text);
    let mut command = Command::new(component(program));
    command.args(options).arg("definition.yml").current_dir(world.path(""));
    world.start(command).finish()
}

#[track_caller]
fn broken(text: &str, from: &str, to: &str) -> String {
    assert!(text.contains(from), "no {from:?} in:\n{text}");
    text.replacen(from, to, 1)
}

#[test]
fn actionlint_accepts_the_workflow_and_refuses_a_broken_one() {
    let (github, plain) = definition(PLAIN, "github-actions");
    let (_, full) = definition(FULL, "github-actions");
    let lint = |text: &str| check(&github.world, "REAL_ACTIONLINT", &[], text);

    lint(&plain).ok();
    lint(&full).ok();

    for (from, to, complaint) in [
        ("contents: read", "content: read", "permission"),
        ("matrix.lane", "matrix.lame", "lame"),
        ("3-53/10 * * * *", "3-53/10 * * *", "cron"),
        ("persist-credentials", "keep-credentials", "keep-credentials"),
    ] {
        lint(&broken(&full, from, to)).exits(1).stdout.has(complaint);
    }
    // It installs the versions that these tests run.
    for (variable, package) in [("REAL_CLAUDE", "claude-code"), ("REAL_CODEX", "codex")] {
        let version = full.split_once(&format!("/{package}@")).unwrap().1.split_whitespace().next().unwrap();
        component(variable).has(&format!("/{package}-{version}/"));
    }
}

#[test]
fn kubernetes_schema_accepts_the_cron_jobs_and_refuses_broken_ones() {
    let (github, plain) = definition(PLAIN, "kubernetes");
    let (_, full) = definition(FULL, "kubernetes");
    let validate = |text: &str| check(&github.world, "REAL_KUBERNETES_VALIDATE", &["--strict", "-k", "1.37"], text);

    let accepted = validate(&format!("{plain}{full}")).ok().stdout;

    // It only warns of a kind that it has no schema for.
    assert_eq!(accepted.lacks("warn").to_lowercase().matches("cronjob/dispatch-owner-greet-").count(), 3, "{accepted}");
    for (from, to, complaint) in [("backoffLimit", "retryLimit", "retryLimit"), (r#"value: "1""#, "value: 1", "string")]
    {
        validate(&broken(&plain, from, to)).exits(1).stdout.has(complaint);
    }
}
