//! What the page says. The real tier opens it in a browser.

use super::{ASK, in_order};
use crate::support::{Text, World};

fn page(world: &World) -> String {
    std::fs::read_to_string(world.dispatch(&["report"]).ok().stdout.trim()).unwrap()
}

#[test]
fn it_tells_what_needs_you_what_a_merge_cost_and_how_often_a_model_was_overruled() {
    let world = World::usual();
    world.agent.on("implement", "write_wrong_code").on_call("premise", 2, ASK);
    world.agent.on("review", r#"echo '{"verdict": "pass", "cost_usd": 1.25}'"#);
    world.add("Add the feature");
    world.add("Unclear");
    let tick = world.once().is("ready");
    in_order(&page(&world), &["One thing needs you", "To review", "dispatch recheck 1", "nothing was merged"]);
    world.git(&["merge", "--quiet", tick.text("branch")]);
    world.once().is("blocked").reason().has("Which greeting?");
    world.dispatch(&["stop"]).ok();
    world.once().is("stopped");

    let page = page(&world);

    let needs = ["2 things need you", "dispatch resume", "Which greeting?", "dispatch answer 2"];
    // The other calls reported no cost, so it is only a bound.
    let figures = ["1 PR", "Cost per merged PR", "≥ $2.50", "Failed a check after review", "1 of 2"];
    let time = ["Waiting for people", "Add the feature", "Overruled", "3 ticks", "Pauses and gaps", "Stopped"];
    in_order(&page, &[&needs[..], &figures, &time].concat());
    page.lacks("<script").lacks("src=").lacks("url(").lacks("http:").lacks("https:");
}

#[test]
fn a_night_that_the_configuration_spoilt_still_has_a_report() {
    let world = World::usual();
    world.once().is("idle");
    page(&world).has("Nothing needs you").has("No task ran");
    world.write("repo/.dispatch/config.toml", "[checks]\ntest = 'true'\n[qeueu]\n");
    world.commit("Mistype");
    world.dispatch(&["once"]).exits(78);
    page(&world).has("qeueu").has("Paused").lacks("Nothing needs you");
}

#[test]
fn it_goes_where_it_is_told_and_bad_options_are_named() {
    let world = World::builder().env("BROWSER", "my-browser --new-tab").build();
    let rows: [(&[&str], &str); 5] = [
        (&["--since", "24"], "unit"),
        (&["--since", "0s"], "between"),
        (&["--since", "9999999999y"], "between"),
        (&["--output", "nowhere/night.html"], "nowhere"),
        (&["--output", "-", "--open"], "--open"),
    ];
    for (options, words) in rows {
        world.dispatch(&[&["report"], options].concat()).exits(2).stderr.has(words);
    }
    let arguments = ["report", "--since", "7D", "--output", "../night.html", "--open"];
    world.dispatch(&arguments).exits(69).stderr.has("the report was written").has("my-browser");
    world.write("bin/my-browser", "#!/bin/sh\necho \"$1\" >$WORLD/opened && cat \"$2\" >>$WORLD/opened");
    world.dispatch(&arguments).ok();
    assert_eq!(world.read("opened"), format!("--new-tab\n{}", world.read("night.html").has("<!doctype html>")));
}
