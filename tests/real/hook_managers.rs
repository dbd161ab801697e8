//! The merge guard beside the real husky, lefthook and pre-commit.

use std::path::{Path, PathBuf};

use crate::component;
use crate::support::{Builder, Output, Text, World};

const PRE_COMMIT: &str = "default_install_hook_types: [pre-commit, pre-push]
repos:
- repo: local
  hooks:
  - {id: commit, name: commit, language: system, entry: record commit, always_run: true, stages: [pre-commit]}
  - {id: push, name: push, language: system, entry: sh -c 'record push $PRE_COMMIT_REMOTE_NAME $PRE_COMMIT_REMOTE_BRANCH',
     stages: [pre-push]}
";
const LEFTHOOK: &str = "pre-commit:\n  jobs:\n  - run: record commit\n\
                        pre-push:\n  jobs:\n  - run: record push {1} $(cut -d' ' -f3)\n    use_stdin: true\n";

fn with_managers() -> Builder {
    World::builder()
        .tool("node")
        .tool("cksum")
        .file(".husky/pre-commit", "record commit\n")
        .file(".husky/pre-push", "record push $1 $(cut -d' ' -f3)\n")
        .file(".pre-commit-config.yaml", PRE_COMMIT)
        .file("lefthook.yml", LEFTHOOK)
}

fn build(builder: Builder) -> World {
    let world = builder.config("[forge]\nkind = 'local'").build();
    world.write("bin/record", "#!/bin/sh\necho \"$*\" >>$WORLD/fired\n");
    shell(&world, "git init -q --bare ../remote; git remote add origin \"$PWD/../remote\"; git push -q origin main")
        .ok();
    world
}

#[test]
fn doctor_warns_about_a_manager_that_is_not_told_to_read_all_files() {
    let managers =
        [("pre-commit", "REAL_PRE_COMMIT", "run"), ("lefthook", "REAL_LEFTHOOK", "run pre-commit --no-auto-install")];
    let mut builder = with_managers().file("lefthook.yml", "pre-commit:\n  jobs:\n  - run: record {staged_files}\n");
    for (name, variable, arguments) in managers {
        let command = format!("{} {arguments}", component(variable));
        builder = builder.config(&format!("[checks]\n{name} = '{command}'\n{name}-all = '{command} --all-files'"));
    }

    let page = build(builder).dispatch(&["doctor"]).ok().stdout;

    for (name, ..) in managers {
        page.has(&format!("warn checks.{name} ")).has(&format!("ok   checks.{name}-all "));
    }
}

fn shell(world: &World, line: &str) -> Output {
    let mut command = world.command(world.path("bin/bash"));
    command.args(["-ec", line]);
    world.start(command).finish()
}

/// The manager's hooks fire for a person, with their arguments and input, and an agent is refused.
#[track_caller]
fn assert_both_work(world: &World, branch: &str) {
    world.dispatch(&["hooks", "status"]).ok().stdout.has("is installed");
    world.write("fired", "");
    shell(world, &format!("echo >{branch}; git add {branch}; git commit -m Own; git push origin main:{branch}")).ok();
    world.read("fired").has("commit").has(&format!("push origin refs/heads/{branch}"));
    for line in ["git commit --allow-empty -m Direct", "git push origin main"] {
        let output = shell(world, &format!("CODEX_THREAD_ID=1 {line}"));
        assert!(output.code != Some(0) && format!("{output}").contains("an agent may not"), "{output}");
    }
}

fn installers() -> [String; 3] {
    [("REAL_HUSKY", ""), ("REAL_PRE_COMMIT", "install"), ("REAL_LEFTHOOK", "install")]
        .map(|(variable, verb)| format!("'{}' {verb}", component(variable)))
}

#[test]
fn the_guard_joins_a_manager_and_leaves_without_a_trace() {
    for install in installers() {
        let world = build(with_managers());
        shell(&world, &install).ok();
        let snapshot = || shell(&world, "find .husky .git/config .git/hooks -type f -exec cksum {} + | sort").stdout;
        let before = snapshot();
        world.dispatch(&["hooks", "install"]).ok();
        assert_both_work(&world, "first");
        assert_eq!(world.git(&["status", "--porcelain"]), "");
        world.dispatch(&["hooks", "uninstall"]).ok();
        assert_eq!(snapshot(), before, "{install}");
    }
}

#[test]
fn a_manager_that_comes_later_installs_and_status_tells_if_the_guard_needs_renewing() {
    for (install, status) in installers().into_iter().zip([78, 0, 78]) {
        let world = build(with_managers());
        world.dispatch(&["hooks", "install"]).ok();
        shell(&world, &install).ok();
        world.dispatch(&["hooks", "status"]).exits(status);
        if status != 0 {
            world.dispatch(&["hooks", "install"]).ok();
        }
        assert_both_work(&world, "first");
    }
}

#[test]
fn the_guard_outlasts_husky_running_again() {
    let world = build(with_managers());
    shell(&world, &component("REAL_HUSKY")).ok();
    world.dispatch(&["hooks", "install"]).ok();
    shell(&world, &component("REAL_HUSKY")).ok();
    assert_both_work(&world, "first");
}

#[test]
fn managers_in_a_tasks_setup_change_neither_the_users_settings_nor_the_guard() {
    let [husky, pre_commit, lefthook] = installers();
    let installs = [
        format!("{pre_commit} && grep -q pre-commit $hooks/pre-push && rm $hooks/*"),
        format!("{lefthook} && grep -q lefthook $hooks/pre-push && rm $hooks/*"),
        "git lfs install && grep -q lfs $hooks/pre-push".into(),
        format!("{husky} && git config --local core.hooksPath | grep -q husky"),
    ];
    // The managers, and the Python that pre-commit's environment was made from.
    let python = Path::new(&component("REAL_PRE_COMMIT")).with_file_name("python").canonicalize().unwrap();
    let programs = ["REAL_HUSKY", "REAL_PRE_COMMIT", "REAL_LEFTHOOK"].map(|name| PathBuf::from(component(name)));
    let readable: Vec<_> = programs.iter().chain([&python]).filter_map(|path| path.ancestors().nth(2)).collect();
    for sandbox in ["none", "bubblewrap"] {
        let config = format!(
            "[workspace]\nsandbox = '{sandbox}'\nsetup = 'install'\nreadable = {readable:?}\nwritable = ['$WORLD/agent']"
        );
        let world = build(with_managers().tool("bwrap").tool("git-lfs").config(&config));
        let script = format!("#!/bin/sh\nhooks=$(git rev-parse --git-dir)/hooks\n{}\n", installs.join(" &&\n"));
        world.write("bin/install", &script);
        world.agent.on("implement", "git push . HEAD:main 2>$WORLD/agent/refusal || usual");
        world.add("Add the feature");
        let before = world.read("repo/.git/config");

        world.once().is("ready");

        world.read("agent/refusal").has("an agent may not push to main");
        assert_eq!(world.read("repo/.git/config"), before);
        assert!(!world.exists("fired") && !world.exists("repo/.git/hooks"));
    }
}
