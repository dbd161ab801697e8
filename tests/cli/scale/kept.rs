//! The runner that ends a task may not be the one that made its commits.

use super::{references, sharing};
use crate::support::Text;
use crate::support::github::TOKEN;
use crate::support::hosted::Hosted;
use crate::support::hosted::runners::Runner;

#[test]
fn unpublished_work_stays_on_the_remote_when_another_runner_cancels_its_task() {
    let github = sharing("");
    github.world.agent.on("implement", r#"write_wrong_code; echo '{"question": "Which word?"}'"#);
    let blocked = Runner::new(&github, "first").once().is("blocked");
    let head = blocked.text("head");

    let said = Runner::new(&github, "second").dispatch(&["cancel", "1"]).ok().stdout;

    let holders = |folder| github.world.git(&["-C", folder, "for-each-ref", "--format=%(refname)", "--contains", head]);
    assert_eq!(holders("../origin.git"), format!("refs/dispatch/kept/issue/1-{}", &head[..7]));
    let named = said.trim_end().trim_end_matches('.').rsplit(' ').next().unwrap();
    assert!(holders("../second/repo").lines().any(|holder| holder == named), "{said}");
}

#[test]
fn work_that_could_not_be_shared_is_not_said_to_be_kept() {
    let github = sharing("");
    github.world.agent.on("test", &format!("write_test; echo '# {TOKEN}' >>tests/feature_1_test.sh"));
    github.world.agent.on("implement", r#"echo '{"question": "Which word?"}'"#);
    Runner::new(&github, "first").once().is("blocked");

    let second = Runner::new(&github, "second");
    second.dispatch(&["show", "1"]).ok().stdout.lacks("kept");
    second.dispatch(&["cancel", "1"]).ok().stdout.has("cancelled").lacks("kept");
}

#[test]
fn merged_work_leaves_no_ref() {
    let github = sharing("");
    Runner::new(&github, "first").once().is("ready");
    github.squash_merge(2);

    assert_eq!(Runner::new(&github, "second").once()["state"], "done");

    references(&github).lacks("kept").lacks("agent/");
    assert_eq!(github.world.git(&["-C", "../second/repo", "for-each-ref", "refs/dispatch/issue"]), "");
}

#[test]
fn a_forge_that_refuses_the_ref_does_not_keep_a_task_from_ending() {
    let github = sharing("");
    github.world.agent.on("implement", r#"write_wrong_code; echo '{"question": "Which word?"}'"#);
    let blocked = Runner::new(&github, "first").once().is("blocked");
    github.world.write("origin.git/hooks/update", "#!/bin/sh\n[ \"$1\" = refs/dispatch/shared ]\n");

    Runner::new(&github, "second").dispatch(&["cancel", "1"]).ok().stdout.has("cancelled");

    references(&github).lacks("kept");
    let kept = ["-C", "../second/repo", "for-each-ref", "--format=%(objectname)", "refs/dispatch/kept"];
    assert_eq!(github.world.git(&kept), blocked.text("head"));
}
