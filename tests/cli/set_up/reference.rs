//! `eject`, `completions`, `manual`, `schema` and `--help`.

use std::fs;
use std::path::Path;
use std::process::Stdio;

use crate::support::docs::project_file;
use crate::support::{Text, World};

#[test]
fn bash_completes_a_command_and_its_option() {
    let world = World::usual();
    world.write("completions", &world.dispatch(&["completions", "bash"]).ok().stdout);
    let complete = |words: &str, last: &str| {
        let mut bash = world.command(world.path("bin/bash"));
        let line = format!(
            "COMP_WORDS=({words} {last}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); _dispatch dispatch {last} ''"
        );
        bash.args(["-c", &format!(". ../completions; {line}; echo \"${{COMPREPLY[*]}}\"")]);
        world.start(bash).finish().ok().stdout
    };
    assert_eq!(
        (complete("dispatch", "doc"), complete("dispatch init", "--no-t")),
        ("doctor\n".into(), "--no-trial\n".into())
    );
}

#[test]
fn a_closed_pipe_ends_them_quietly() {
    let world = World::usual();
    for arguments in [&["completions", "bash"][..], &["manual"], &["schema"], &["doctor"], &["--help"]] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = world.dispatch_command(arguments).stdout(writer).stderr(Stdio::piped()).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{arguments:?}: {output:?}");
    }
}

#[test]
fn the_committed_schema_is_the_one_that_is_printed() {
    let printed = World::usual().dispatch(&["schema"]).ok().stdout;
    assert!(printed == project_file("docs/config.schema.json"), "run: cargo run -- schema > docs/config.schema.json");
}

#[test]
fn all_that_is_ejected_runs_as_before_and_an_edit_counts() {
    let world = World::usual();
    for (folder, ending) in [("stages", ""), ("prompts", ".md")] {
        let entries = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder)).unwrap();
        for path in entries.map(|entry| entry.unwrap().path()).filter(|path| path.is_file()) {
            let name = path.file_stem().unwrap().to_str().unwrap();
            world.dispatch(&["-C", "src", "eject", name]).ok();
            let file = format!("{folder}/{name}{ending}");
            assert_eq!(world.read(&format!("repo/.dispatch/{file}")), project_file(&file));
        }
    }
    let review = "repo/.dispatch/prompts/review.md";
    world.write(review, &(world.read(review) + "Mind the database.\n"));
    world.dispatch(&["eject", "prompts/Review.md"]).exits(2).stderr.has("already exists");
    world.dispatch(&["eject", "../config"]).exits(2).stderr.has("verify").has("premise");
    world.commit("Eject all");
    world.git(&["ls-files", "--stage", ".dispatch/stages/verify"]).has("100755");
    world.add("Add the feature");
    world.once().is("ready");
    world.agent.prompts("review")[0].has("Mind the database.");
}
