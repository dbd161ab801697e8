//! The commands' own input and output.

use std::fs;

use crate::support::{Text, World};

#[test]
fn bad_usage_exits_2_and_names_the_cause() {
    let world = World::usual();
    world.add("Add the feature");
    fs::write(world.path("repo/latin.txt"), b"caf\xe9").unwrap();
    let rows: [(&[&str], &str); 13] = [
        (&["add", " "], "empty"),
        (&["add", "Title", "--body-file", "nowhere"], "nowhere"),
        (&["add", "Title", "--body-file", "latin.txt"], "UTF-8"),
        (&["add", "Title", "--body-file", "src"], "src"),
        (&["answer", "1", " "], "empty"),
        (&["answer", "9", "Yes"], "#9"),
        (&["cancel", "9"], "#9"),
        (&["done", "9"], "#9"),
        (&["label", "9", "P0"], "#9"),
        (&["show", "9"], "#9"),
        (&["log", "9"], "#9"),
        (&["show", "one"], "number"),
        (&["step", "checks"], "inside a stage"),
    ];
    for (arguments, words) in rows {
        world.dispatch(arguments).exits(2).stderr.has(words);
    }
    assert_eq!(world.add("Nothing was filed meanwhile"), 2);
}

#[test]
fn a_body_is_read_from_a_file_or_stdin_however_it_was_saved() {
    let world = World::usual();
    world.write("body.md", "\u{feff}One\r\nTwo\r\n");
    world.add_with("Title", &["--body-file", "../body.md"]);
    let mut command = world.dispatch_command(&["add", "Title", "--body-file", "-"]);
    command.stdin(fs::File::open(world.path("body.md")).unwrap());
    world.start(command).finish().ok();
    world.show(1).has("\n\nOne\nTwo");
    assert_eq!(world.show(1), world.dispatch(&["show", "#2"]).ok().stdout);
}

#[test]
fn issues_filed_at_once_get_numbers_of_their_own() {
    let world = World::usual();
    let running: Vec<_> = (0..8).map(|_| world.spawn(&["add", "Title"])).collect();
    let mut numbers: Vec<u64> =
        running.into_iter().map(|add| add.finish().ok().stdout.trim().parse().unwrap()).collect();
    numbers.sort();
    assert_eq!(numbers, Vec::from_iter(1..=8));
}

#[test]
fn resume_ends_a_pause_that_has_grown() {
    let world = World::builder()
        .stage("ready", "[ -e \"$WORLD/fixed\" ] || { echo 'no licence'; exit 69; }; echo 'Which?'; exit 20")
        .build();
    world.dispatch(&["resume"]).ok().stdout.has("nothing is paused");
    world.add("Add the feature");
    world.once().is("paused").reason().has("no licence");
    world.once().is("paused").reason().has("no licence").has("paused until");
    world.write("fixed", "");
    world.dispatch(&["once"]).exits(69).stdout.has("dispatch resume");
    world.dispatch(&["resume"]).ok();
    world.dispatch(&["once", "--exit-code"]).exits(20);
}

#[test]
fn a_second_tick_says_busy_and_looking_still_works() {
    let world = World::usual();
    world.agent.on("implement", "hold build; usual");
    world.add("Add the feature");
    let running = world.once_until("build");
    world.add("Add another");
    world.dispatch(&["once", "--json", "--exit-code"]).exits(3).tick().is("busy").reason().has("#1");
    let status = world.status();
    assert_eq!((status.text("state"), status.text("stage")), ("working", "build"));
    world.dispatch(&["status"]).ok().stdout.has("Add the feature").has("Add another");
    world.dispatch(&["log", "1"]).ok().stdout.has("implement");
    world.release("build");
    running.finish().tick().is("ready");
    assert_eq!(world.agent.calls().len(), 4);
}

#[test]
#[ignore = "slow"]
fn huge_coloured_and_invalid_check_output_is_cut_and_cleaned() {
    let noise = r#"bash test.sh || { awk 'BEGIN { for (i = 0; i < 90000; i++) print "\033[31m語é\033[0m \377\376 @everyone" }'; printf 'last\0 words \342\202'; exit 1; }"#;
    let world = World::builder()
        .file("noisy.sh", noise)
        .config("[checks]\ntest = \"bash noisy.sh\"\n[limits]\nrounds = 0")
        .build();
    world.agent.on("implement", "write_wrong_code");
    world.add("Add the feature");
    for outcome in ["blocked", "ready"] {
        world.once().is(outcome);
        let text = world.show(1);
        assert!(text.len() < 60_000, "{} bytes", text.len());
        text.has("語é").has("last words").has("dispatch log 1").lacks("\n[31m").lacks("@everyone");
        world.dispatch(&["answer", "1", "Try again."]).ok();
    }
    assert!(world.agent.calls().iter().all(|call| !call.prompt.is_empty() && call.prompt.len() < 100_000));
}
