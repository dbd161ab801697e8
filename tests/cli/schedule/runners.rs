//! The real tier checks the definitions' form. Here their scripts run, on an empty disk, against the stand-in.

use std::fs;
use std::os::unix::fs::symlink;

use super::schedule;
use crate::support::github::{GitHub, TOKEN};
use crate::support::hosted::Hosted;
use crate::support::{Text, World};

const SHARED: &str = "[forge]\nshared_state = true";

/// The definition's last literal block.
fn script(definition: &str) -> &str {
    definition.rsplit_once(" |\n").unwrap().1
}

/// Runs it with a home of its own, and with only the variables that the definition names.
fn tick(github: &GitHub, definition: &str, folder: &str, more: &[(&str, &str)]) {
    let world = &github.world;
    let program = env!("CARGO_BIN_EXE_dispatch");
    let bin = world.path("runner/.local/opt/dispatch/bin");
    fs::create_dir_all(&bin).unwrap();
    symlink(program, bin.join("dispatch")).unwrap();
    let mut command = world.command(world.path("bin/bash"));
    command.args(["-euc", script(definition)]).current_dir(world.path(folder)).env_clear();
    command.env("PATH", std::env::join_paths([world.path("bin"), bin]).unwrap()).env("GIT_CONFIG_NOSYSTEM", "1");
    command.env("HOME", world.path("runner"));
    for (name, value) in
        [("GH_TOKEN", TOKEN), ("LANE", "issue"), ("AUTHOR", "owner"), ("EMAIL", "owner@example.org")].iter().chain(more)
    {
        definition.has(name).has(if *value == TOKEN { "secret" } else { value });
        command.env(name, value);
    }
    world.start(command).finish().ok().stdout.has("ready for review");
    assert_eq!(github.pulls().len(), 1);
}

fn approved() -> GitHub {
    let github = GitHub::green(SHARED);
    github.serve_git();
    github.approved("Add the feature");
    github
}

#[test]
#[ignore = "slow"]
fn the_cron_jobs_script_clones_with_the_token_and_takes_an_issue_to_review() {
    let github = approved();
    let definition = schedule(&github.world, "kubernetes", &["--image", "example.org/runner:1"]).ok().stdout;
    let address = github.world.git(&["remote", "get-url", "origin"]);

    tick(&github, &definition, "tmp", &[("ADDRESS", &address), ("REMOTE", "origin")]);

    definition.has("image: \"example.org/runner:1\"").has("automountServiceAccountToken: false").lacks(TOKEN);
    // Kubernetes would expand these before bash saw them.
    script(&definition).lacks("$(").lacks("$$");
    github.world.read("runner/clone/.git/config").lacks(TOKEN);
}

#[test]
#[ignore = "slow"]
fn the_workflows_script_takes_an_issue_to_review_from_a_fresh_checkout() {
    let github = approved();
    let world = &github.world;
    let output = schedule(world, "github-actions", &[]).ok();
    // As actions/checkout leaves it: with no HEAD for the remote, and no credential.
    world.git(&["clone", "--quiet", "../origin.git", "../checkout"]);
    world.git(&["-C", "../checkout", "remote", "set-head", "origin", "--delete"]);
    world.git(&["-C", "../checkout", "remote", "set-url", "origin", &world.git(&["remote", "get-url", "origin"])]);

    tick(&github, &output.stdout, "checkout", &[]);

    output.stdout.has("permissions:\n  contents: read\n\n").has("GH_TOKEN: ${{ secrets.DISPATCH_TOKEN }}");
    output.stdout.lacks(TOKEN).lacks("GITHUB_TOKEN").lacks("github.token");
    output.stderr.has("can read the runner's token");
}

#[test]
fn each_lane_agent_and_passed_variable_is_provided_for() {
    let config = r#"
        forge.shared_state = true
        agent = { kind = "claude", env = ["CLAUDE_CODE_OAUTH_TOKEN"] }
        reviewer.kind = "codex"
        workspace = { sandbox = "srt", env = ["GITHUB_PACKAGES", "MODE=test"] }
        land = {}
    "#;
    let github = GitHub::green(config);
    github.serve_git();
    github.world.git(&["config", "user.name", "${{ secrets.X }} $(GH_TOKEN)"]);

    let [workflow, jobs] =
        ["github-actions", "kubernetes"].map(|target| schedule(&github.world, target, &[]).ok().stdout);

    for definition in [&workflow, &jobs] {
        definition.has("CLAUDE_CODE_OAUTH_TOKEN").has("CODEX_API_KEY").lacks("ANTHROPIC_API_KEY").lacks("MODE");
    }
    workflow.has("lane: [issue, land]").has("bubblewrap").has("@openai/codex@").has("@anthropic-ai/claude-code@");
    workflow.has(r#""GITHUB_PACKAGES": ${{ secrets.DISPATCH_GITHUB_PACKAGES }}"#).has("${{ '${{' }} secrets.X }}");
    workflow.has("bubblewrap socat ripgrep").has("--global @anthropic-ai/sandbox-runtime@0.0.78").has("userns=0");
    jobs.has("hostUsers: false").has("procMount: Unmasked").has("sandbox-runtime");
    jobs.has("name: dispatch-owner-greet-issue").has("name: dispatch-owner-greet-land").has("$$(GH_TOKEN)");
}

#[test]
fn a_definition_that_could_not_work_is_refused_with_the_remedy() {
    let local = World::usual();
    let unshared = GitHub::green("");
    let shared = GitHub::green(SHARED);
    let refusals: [(&World, &[&str], i32, &str); 4] = [
        (&local, &[], 78, "add a remote"),
        (&unshared.world, &[], 78, "shared_state = true"),
        (&shared.world, &["--config", ".dispatch"], 78, "leave out `--config`"),
        (&shared.world, &["--install"], 2, "only be printed"),
    ];
    for (world, options, code, remedy) in refusals {
        for target in ["github-actions", "kubernetes"] {
            let output = schedule(world, target, options).exits(code);
            output.stderr.has(remedy);
            assert_eq!(output.stdout, "");
        }
    }
    schedule(&shared.world, "kubernetes", &[]).exits(78).stderr.has("could not clone");
}

#[test]
fn the_workflows_script_goes_on_while_no_event_would_announce_more_work() {
    let github = GitHub::green(&format!("{SHARED}\n[ci]\nsettle = '10m'\nwatch = '5m'"));
    let world = &github.world;
    let definition = schedule(world, "github-actions", &[]).ok().stdout;
    let stand_in = "#!/bin/sh\necho tick >>../did\nset -- $CODES\nshift $(($(grep -c tick ../did) - 1))\nexit $1\n";
    world.write("home/.local/opt/dispatch/bin/dispatch", stand_in);
    let script = format!("sleep() {{ echo \"$1\" >>../did; }}\n{}", script(&definition));

    for (codes, did, exit) in
        [("0 20 3", "tick tick tick ", 0), ("75 75 75", "tick 600 tick 600 tick ", 0), ("0 69", "tick tick ", 69)]
    {
        world.write("did", "");
        let mut command = world.command(world.path("bin/bash"));
        command.args(["-euc", &script]).current_dir(world.path("repo"));
        command.envs([("CODES", codes), ("LANE", "issue"), ("AUTHOR", "owner"), ("EMAIL", "owner@example.org")]);
        world.start(command).finish().exits(exit);
        assert_eq!(world.read("did").replace('\n', " "), did);
    }
}
