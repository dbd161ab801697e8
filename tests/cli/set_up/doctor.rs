use super::Chart;
use crate::support::{Text, World};

#[test]
fn a_sound_repository_passes_with_no_model_call_and_no_trace() {
    let alerts = "[alerts]\ncommand = 'cat >>\"$WORLD/alerts\"'\nheartbeat = 'touch \"$WORLD/beat\"'";
    let world = World::builder().config(alerts).stage("ready", "true").build();
    world.add("Add the feature");
    let references = world.git(&["for-each-ref"]);

    let chart = Chart::of(&world, 0);

    chart.is("configuration", "ok").has("config.toml on `main`").has("stages/ready");
    chart.is("git", "ok").has("owner <owner@example.org>, unsigned");
    chart.is("sandbox", "warn").has("read and write your files");
    chart.is("schedule", "warn").has("dispatch schedule");
    for name in ["forge", "agent", "billing", "disk", "hooks", "ticks", "alerts", "checks.test", "signoff", "imports"] {
        chart.is(name, "ok");
    }
    world.read("alerts").has("\"event\":\"test\"");
    assert!(world.agent.calls().is_empty() && !world.exists("beat") && world.status().tasks().is_empty());
    assert_eq!((world.git(&["for-each-ref"]), world.git(&["status", "--porcelain"])), (references, String::new()));
}

#[test]
fn one_failure_does_not_hide_the_next_and_each_has_its_remedy() {
    let config = "[agent]\ncommand = ['absent']\n[checks]\nlint = 'echo \"error: old sins\"; false'\nnotes = 'touch notes.txt'\n\
                  [alerts]\ncommand = 'echo refused >&2; false'\n[limits]\nfree_disk_mb = 999999999999";
    let world = World::builder().config(config).build();
    world.dispatch(&["hooks", "install"]).ok();
    std::fs::remove_file(world.path("repo/.git/hooks/pre-push")).unwrap();
    world.git(&["config", "commit.gpgsign", "true"]);
    world.git(&["config", "gpg.program", "false"]);
    world.write("repo/.dispatch/config.toml", "# Not committed.");
    world.dispatch(&["stop"]).ok();

    let chart = Chart::of(&world, 69);

    chart.is("configuration", "warn").has("differs").has("commit it");
    chart.is("git", "fail").has("commit.gpgsign");
    chart.is("agent", "fail").has("`absent`").has("install");
    chart.is("billing", "skip");
    chart.is("disk", "fail").has("free_disk_mb");
    chart.is("hooks", "fail").has("dispatch hooks install");
    chart.is("ticks", "fail").has("dispatch resume");
    chart.is("alerts", "fail").has("refused");
    chart.is("checks.test", "ok");
    chart.is("checks.lint", "fail").has("old sins").has("fixes-base");
    chart.is("checks.notes", "ok");
    let page = world.dispatch(&["doctor"]).exits(69).stdout;
    page.has("FAIL checks.lint").has("hint: run `dispatch hooks install`").has("7 failures");
}

#[test]
fn a_check_of_staged_files_is_never_said_to_pass() {
    let checks = "[checks]\nspaces = 'sh lint.sh'\nwhole = 'git diff --check main...HEAD'\n\
                  elsewhere = 'cd $(mktemp -d) && git init -q && git diff --cached --check'";
    let world = World::builder().config(checks).file("lint.sh", "git diff --cached --check\n").build();

    let chart = Chart::of(&world, 0);
    chart.is("checks.spaces", "warn").has("staged files").has("git diff --check main...HEAD");
    chart.is("checks.whole", "ok");
    chart.is("checks.elsewhere", "ok");

    world.add("Add the feature");
    world.once().is("ready");
    world.show(1).has("`spaces` may have checked nothing").has("`whole` and `elsewhere` pass").has("other checks pass");
}

#[test]
fn failing_tests_are_named_and_so_is_an_entry_that_the_runner_ignores() {
    let builder = World::builder().named_tests().file("tests/old_test.sh", "false\n");
    let world = builder.config("evidence.known_failures = ['*old_test*', 'gone']").build();

    let chart = Chart::of(&world, 69);

    chart.is("checks.test", "fail").has("1 test failed").has("old_test.sh`").lacks("known_failures = ");
    chart.is("known_failures", "warn").has("cannot leave out `*old_test*`").has("matches `gone`");
}

#[test]
fn a_wrong_configuration_is_a_failure_like_any_other() {
    let world = World::builder().config("[queue]\nreview_limit = 0").build();
    Chart::of(&world, 78).is("configuration", "fail").has("review_limit").has("1 or more");
    world.dispatch(&["-C", "../tmp", "doctor"]).exits(78).stdout.has("git repository");
}

#[test]
fn what_rests_on_a_failure_is_skipped_and_never_run_another_way() {
    for (workspace, failed) in [("sandbox = ['false']", "sandbox"), ("setup = 'false'", "setup")] {
        let config = format!("[checks]\ntest = 'touch \"$WORLD/ran\"'\n[workspace]\n{workspace}");
        let world = World::builder().config(&config).build();
        let chart = Chart::of(&world, 69);
        chart.is(failed, "fail");
        chart.is("checks.test", "skip").has(failed);
        assert!(!world.exists("ran"));
    }
}

#[test]
fn the_checks_see_the_base_and_the_environment_that_a_task_would() {
    let config = "[checks]\ntest = '[ -z \"$GH_TOKEN\" ] && [ -e copied ] && [ ! -e untracked ]'\n[workspace]\ncopy = ['copied']";
    let world = World::builder().config(config).env("GH_TOKEN", "dummy").build();
    world.write("repo/copied", "");
    world.write("repo/untracked", "");
    Chart::of(&world, 0).is("checks.test", "ok");
}

#[test]
fn a_key_that_replaces_a_login_is_named() {
    let status = r#"[ "$*" = "auth status" ] || exit 70; [ -n "$ANTHROPIC_API_KEY" ] || [ -e "$WORLD/login" ]"#;
    let world = |config: &str, key: &str, logged_in: bool| {
        let config = format!("[agent]\nkind = 'claude'\ncommand = ['claude', '--add-dir', '/a']\n{config}");
        let world = World::builder().config(&config).env("ANTHROPIC_API_KEY", key).build();
        world.write("bin/claude", &format!("#!/bin/sh\n{status}\n"));
        logged_in.then(|| world.write("login", ""));
        world
    };
    let remedy = if cfg!(target_os = "macos") { "claude setup-token" } else { "claude auth login" };
    Chart::of(&world("", "", false), 69).is("agent", "fail").has(remedy);
    Chart::of(&world("", "", true), 0).is("billing", "ok").has("logged in");
    Chart::of(&world("", "dummy-key", false), 0).is("billing", "ok").has("API key");
    Chart::of(&world("", "dummy-key", true), 0).is("billing", "warn").has("unset ANTHROPIC_API_KEY").lacks("dummy-key");
    Chart::of(&world("env = ['ANTHROPIC_API_KEY']", "dummy-key", true), 0).is("billing", "ok").has("API key");
}

#[test]
fn a_reviewer_of_its_own_is_checked_too() {
    let world = World::builder().config("[agent]\nenv = ['MY_KEY']\n[reviewer]\nkind = 'codex'").build();
    world.write("bin/codex", "#!/bin/sh\nexit 1\n");
    let chart = Chart::of(&world, 69);
    chart.is("agent", "warn").has("MY_KEY");
    chart.is("reviewer", "fail").has("codex login");
    chart.is("reviewer.model", "ok").has("the default of codex");

    world.write("home/.codex/config.toml", "model = 'the-owners'");
    Chart::of(&world, 69).is("reviewer.model", "ok").has("the-owners");
}

#[test]
fn what_only_the_scheduled_tick_saw_is_a_failure() {
    let world = World::builder().config("[agent]\ncommand = ['mine']").build();
    world.add("Add the feature");
    let mut command = world.dispatch_command(&["once", "--quiet"]);
    command.env("DISPATCH_SCHEDULED", "1");
    world.start(command).finish().exits(69);
    world.write("bin/mine", "#!/bin/sh\n");

    let chart = Chart::of(&world, 69);

    chart.is("agent", "ok");
    chart.is("ticks", "fail").has("scheduled").has("`mine` is not installed");
}

#[test]
fn scheduled_ticks_that_have_stopped_are_a_failure() {
    let world = World::builder().config("[alerts]\nstall = '1ms'").build();
    let mut command = world.dispatch_command(&["once", "--quiet"]);
    command.env("DISPATCH_SCHEDULED", "1");
    world.start(command).finish().ok();
    Chart::of(&world, 69).is("ticks", "fail").has("stopped").has("idle");
}

#[test]
fn tests_that_reach_the_owners_checkout_or_fail_under_a_dot_folder_are_explained() {
    let config = "[checks]\ntest = 'python3 -m pytest'\n[workspace]\ncopy = ['node_modules']";
    let world = World::builder().config(config).env("DISPATCH_STATE", "$WORLD/.hidden").build();
    let site = world.path("site");
    let source = world.path("repo/src");
    world.write("bin/python3", &format!("#!/bin/sh\n[ $1 = -c ] && echo 'path {}'\n", site.display()));
    world.write("site/__editable___app_finder.py", &format!("MAPPING = {{'app': '{}'}}\n", source.display()));

    let chart = Chart::of(&world, 69);
    chart.is("imports", "warn").has("__editable___app_finder.py").has("repo/src").has("python3 -m venv");
    chart.is("checks.test", "fail").has("dot-folder").has("workspace.folder = \"~/dispatch-work\"");

    world.write("repo/node_modules/@app/other/index.js", "");
    std::os::unix::fs::symlink(source, world.path("repo/node_modules/@app/core")).unwrap();
    Chart::of(&world, 69).is("imports", "warn").has("node_modules/@app/core links to").has("workspace.copy");
}
