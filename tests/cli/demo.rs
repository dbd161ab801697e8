//! `dispatch demo`, and the README's copy of what it prints.

use std::fs;

use regex::Regex;

use crate::support::{Output, Text, World};

fn demo_in(world: &World, folder: &str, arguments: &[&str]) -> Output {
    let mut command = world.dispatch_command(&[&["demo"], arguments].concat());
    command.current_dir(world.path(folder));
    world.start(command).finish()
}

/// Runs the commands that the demo printed, and then `more`, in one shell that starts where the demo did.
fn paste(world: &World, folder: &str, demo: &Output, more: &str) -> String {
    let (_, commands) = demo.stdout.split_once("The folder is kept:\n").expect("no commands were printed");
    let mut shell = world.command(world.path("bin/bash"));
    shell.args(["-ec", &format!("{commands}{more}")]).current_dir(world.path(folder));
    world.start(shell).finish().ok().stdout
}

fn masked(text: &str) -> String {
    let text = Regex::new(r"\b[0-9a-f]{7}\b").unwrap().replace_all(text, "HASH");
    Regex::new(r"(?m)^  (cd |export PATH=).*$").unwrap().replace_all(&text, "  ${1}PATH").into()
}

#[test]
fn with_only_git_and_bash_it_prints_what_the_readme_shows_and_its_commands_work() {
    let world = World::usual();
    fs::remove_file(world.path("home/.gitconfig")).unwrap();
    for tool in fs::read_dir(world.path("bin")).unwrap().map(|entry| entry.unwrap().path()) {
        if !tool.ends_with("git") && !tool.ends_with("bash") {
            fs::remove_file(tool).unwrap();
        }
    }
    let demo = demo_in(&world, "home", &[]).ok();
    let shown = include_str!("../../README.md").split("```text\n").nth(1).unwrap().split("```").next().unwrap();
    assert_eq!(masked(&demo.stdout), masked(shown), "paste this into README.md:\n{}", demo.stdout);
    assert_eq!(demo.stderr, "");
    assert!(shown.lines().all(|line| line.chars().count() <= 80));
    demo.stdout.has(&format!("cd {}", world.path("tmp/dispatch-demo-").display()));

    let more = "git merge agent/2-split-bills-lose-cents; bash test.sh; dispatch once; dispatch show 3
                git merge agent/3-document-how-bills-are-split; dispatch add 'Take tips'; dispatch once";
    paste(&world, "home", &demo, more)
        .has("ready: #2")
        .has("ok      shares 1001 3")
        .has("ready: #3")
        .has("only documentation")
        .has("blocked: #4")
        .has("this agent is a script");
}

#[test]
fn the_users_repository_rules_and_git_settings_neither_matter_nor_change() {
    let world = World::builder().env("DISPATCH_CONFIG", "$WORLD/repo/.dispatch").env("DISPATCH_STATE", "state").build();
    for hook in ["pre-commit", "commit-msg", "post-merge", "reference-transaction"] {
        world.write(&format!("home/hooks/{hook}"), "#!/bin/sh\ntouch $WORLD/hook-ran\nexit 1\n");
    }
    world.write("home/ignore", "*.sh\n");
    world.write(
        "home/.gitconfig",
        "[user]\nuseConfigOnly = true\n[commit]\ngpgsign = true\n[gpg]\nprogram = false\n\
         [init]\ndefaultBranch = trunk\n[merge]\nff = false\nverifySignatures = true\n[color]\nui = always\n\
         [core]\nhooksPath = $WORLD/home/hooks\nexcludesFile = $WORLD/home/ignore\nautocrlf = true\n",
    );
    let before = world.git(&["for-each-ref"]);
    let demo = demo_in(&world, "repo", &["new/it's a demo"]).ok();
    paste(&world, "repo", &demo, "git merge agent/2-split-bills-lose-cents --no-edit").has("ready: #2");
    assert!(world.exists("repo/new/it's a demo/.git"));
    assert!(!world.exists("hook-ran") && !world.exists("repo/.git/dispatch"));
    assert!(world.agent.roles().is_empty());
    assert_eq!(world.git(&["for-each-ref"]), before);
}

#[test]
fn a_folder_that_holds_anything_is_refused() {
    let world = World::usual();
    world.write("home/used/.notes", "mine");
    demo_in(&world, "home", &["used"]).exits(2).stderr.has("used is not empty");
    demo_in(&world, "home", &["used/.notes"]).exits(2).stderr.has("cannot use used/.notes as a folder");
    assert_eq!(fs::read_dir(world.path("home/used")).unwrap().count(), 1);
    assert_eq!(world.read("home/used/.notes"), "mine");
}

#[test]
fn it_fails_when_the_loop_leaves_the_story() {
    let world = World::usual();
    // With this bash the project's tests always pass, so no test can be seen to fail.
    let bash = which::which("bash").unwrap();
    world.write("bin/bash", &format!("#!/bin/sh\n[ \"$4\" = 'bash test.sh' ] || exec '{}' \"$@\"\n", bash.display()));
    let demo = demo_in(&world, "home", &[]).exits(69);
    demo.stderr.has("it expected the outcome `ready`, not `blocked`").has("log 1");
    demo.stdout.lacks("sent back").lacks("your turn");
}

#[test]
fn claude_is_called_only_when_asked_for_and_may_end_the_story_early() {
    let world = World::usual();
    let result = r#"{"type":"result","is_error":false,"structured_output":{"verdict":"question","question":"Why?"}}"#;
    world.write("bin/claude", &format!("#!/bin/sh\ntouch $WORLD/called\necho '{result}'\n"));
    demo_in(&world, "home", &[]).ok();
    assert!(!world.exists("called"));

    let demo = demo_in(&world, "home", &["--agent", "claude"]).ok();
    assert!(world.exists("called"));
    demo.stderr.has("the agent can read and write your files");
    demo.stdout.has("costs money").has("blocked: #1").lacks("script").lacks("git merge");
    paste(&world, "home", &demo, "").has("Why?");
}
