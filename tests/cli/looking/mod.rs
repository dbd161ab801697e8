//! The commands that only look: `status`, `once --dry-run`, `show`, `diff`, `log`, `recheck` and `report`.

mod diff;
mod dry_run;
mod every_repository;
mod log;
mod recheck;
mod report;
mod show;
mod status;

use std::process::Stdio;

use crate::support::{Text, World};

const ASK: &str = r#"echo '{"verdict": "question", "question": "Which greeting?"}'"#;

/// Issue 1 is ready for review.
fn handed_off() -> World {
    let world = World::usual();
    world.add("Add the feature");
    world.once().is("ready");
    world
}

#[track_caller]
fn in_order(text: &str, parts: &[&str]) {
    parts.iter().fold(text, |rest, part| {
        rest.split_once(part).unwrap_or_else(|| panic!("expected {part:?}, in its order, in:\n{text}")).1
    });
}

#[test]
fn only_our_own_escapes_reach_the_screen_and_a_closed_pipe_is_no_error() {
    let world = World::usual();
    let escapes = r"\u001b]0;title\u0007\u001b[2J\u009b2J\r\u202e";
    let question = format!(r#"{{"verdict": "question", "question": "Which{escapes}\nWaiting for you"}}"#);
    world.agent.on("premise", &format!("printf '%s' '{question}'"));
    world.add("First\x1b[2J\u{202e} title");
    world.once().is("blocked").reason().has("Which");
    world.add("Second\x1b]8;;x\x07 title");

    let commands = [&["status"][..], &["status", "--all"], &["log", "1"], &["log", "1", ".out"], &["show", "1"]];
    for arguments in commands.into_iter().chain([&["once", "--dry-run"][..], &["report", "--output", "-"]]) {
        let text = world.dispatch(arguments).ok().stdout;
        let steers = |letter: char| letter.is_control() && letter != '\n' || letter == '\u{202e}';
        assert!(!text.is_empty() && !text.contains(steers), "{arguments:?}: {text:?}");

        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = world.dispatch_command(arguments).stdout(writer).stderr(Stdio::piped()).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{arguments:?}: {output:?}");
    }

    let status = |variables: &[&str]| {
        let mut command = world.dispatch_command(&["status"]);
        command.envs(variables.iter().map(|name| (name, "1")));
        world.start(command).finish().ok().stdout
    };
    status(&["CLICOLOR_FORCE"]).has("\x1b[1mWaiting for you\x1b[0m").lacks("\x1b[2J").lacks("\x1b]");
    status(&["CLICOLOR_FORCE", "NO_COLOR"]).lacks("\x1b").lacks("\nWaiting for you");
}
