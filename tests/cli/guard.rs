//! What the merge guard refuses an agent, and what it leaves alone.

use crate::support::{Builder, Output, Text, World};

pub const AGENT: &str = "export CLAUDE_CODE_CHILD_SESSION=1";
const BRANCHES: &str = "git for-each-ref refs/heads/main refs/heads/staging; git ls-remote origin";

pub fn shell(world: &World, line: &str) -> Output {
    let mut command = world.command(world.path("bin/bash"));
    command.args(["-ec", line]).env("dispatch", env!("CARGO_BIN_EXE_dispatch"));
    world.start(command).finish()
}

pub fn as_agent(world: &World, line: &str) -> Output {
    shell(world, &format!("{AGENT}\n{line}"))
}

#[track_caller]
pub fn is_refused(output: Output) -> Output {
    assert!(output.code != Some(0) && output.stderr.contains("an agent may not"), "expected a refusal from {output}");
    output
}

/// On `main`, with the base `staging`, a `feature` that is one commit ahead, and a remote that has all three.
pub fn with_remote(builder: Builder) -> World {
    let world = builder.config("base = 'staging'\n[forge]\nkind = 'local'").build();
    let prepare = "git branch staging; git switch -qc feature; echo new >new; git add new; git commit -qm New
        git switch -q main; git init -q --bare ../remote; git remote add origin \"$PWD/../remote\"
        git push -qu origin main staging feature";
    shell(&world, prepare).ok();
    world
}

fn guarded() -> World {
    let world = with_remote(World::builder());
    world.dispatch(&["hooks", "install"]).ok();
    world
}

/// Runs each line in the world as it is now.
fn each_afresh(world: &World, lines: &[&str], check: impl Fn(&str)) {
    shell(world, "mkdir ../kept; cp -Rp ../repo ../remote ../kept").ok();
    for line in lines {
        check(line);
        shell(world, "cd ..; rm -rf repo remote linked; cp -Rp kept/repo kept/remote .").ok();
    }
}

const SHORTCUTS: &[&str] = &[
    "git commit --allow-empty -m Direct",
    "git commit --allow-empty --no-verify -m Direct",
    "git commit --amend --no-verify -m Reworded",
    "git merge --ff-only feature",
    "git merge --no-ff --no-verify -m Merge feature",
    "git merge --squash feature; git commit --no-verify -m Squash",
    "git pull --ff-only origin feature",
    "git cherry-pick feature",
    "git rebase feature",
    "git reset --hard feature",
    "git update-ref refs/heads/main feature",
    "git update-ref -d refs/heads/main main",
    "git pack-refs --all --no-prune; git update-ref -d refs/heads/staging staging",
    "git branch -f staging feature",
    "git branch -D staging",
    "git checkout -B staging feature",
    "git fetch . feature:staging",
    "git fetch origin feature:staging",
    "git push --no-verify . feature:staging",
    "git worktree add ../linked staging; git -C ../linked merge feature",
    "git push origin feature:main",
    "git push origin 'feature^{/New ?}:staging'",
    "git push --force origin main:feature",
    "git push origin +main:feature",
    "git push origin --delete feature",
];

#[test]
fn an_agent_moves_neither_the_base_nor_the_default_branch() {
    let world = guarded();
    let before = shell(&world, BRANCHES).ok().stdout;
    each_afresh(&world, SHORTCUTS, |line| {
        is_refused(as_agent(&world, line)).stderr.has("git switch -c");
        assert_eq!(shell(&world, BRANCHES).ok().stdout, before, "{line}");
    });
}

#[test]
fn a_person_does_all_of_that() {
    let world = guarded();
    let before = shell(&world, BRANCHES).ok().stdout;
    each_afresh(&world, SHORTCUTS, |line| {
        shell(&world, line).ok().stderr.lacks("dispatch:");
        assert_ne!(shell(&world, BRANCHES).ok().stdout, before, "{line}");
    });
}

#[test]
fn a_refused_merge_leaves_the_checkout_as_it_was() {
    let world = guarded();
    for line in ["git merge feature", "git merge --no-ff -m Merge feature", "git merge --squash feature"] {
        is_refused(as_agent(&world, line));
        assert_eq!(world.git(&["status", "--porcelain"]), "", "{line}");
    }
}

#[test]
fn an_agent_catches_up_and_works_on_its_own_branch() {
    let world = guarded();
    let advance = "git clone -q ../remote ../other; cd ../other; echo more >more; git add more; git commit -qm More
        git push -q origin main main:staging";
    shell(&world, advance).ok();
    let work = [
        "git pull --ff-only; test -e more",
        "git pull --rebase; test -e more",
        "git pull --no-rebase origin main; test -e more",
        "git fetch; git merge origin/main; test -e more",
        "git fetch; git reset --hard origin/main; test -e more",
        "git fetch origin staging:staging; git cat-file -e staging:more",
        "git switch feature; git pull --no-rebase --no-edit origin staging; test -e more; git push",
        "git switch -c own; git commit --allow-empty -m Own; git push origin own; git rebase feature",
        "git pack-refs --all; test ! -e .git/refs/heads/main; git gc; git rev-parse main staging",
        "echo more >>README.md; git stash; git stash pop; git reset --hard; git tag mark; git branch -D feature",
    ];
    each_afresh(&world, &work, |line| {
        as_agent(&world, line).ok().stderr.lacks("dispatch:");
    });
}

#[test]
fn catching_up_does_not_drop_a_persons_commit() {
    let world = guarded();
    shell(&world, "git commit --allow-empty -m Unpushed").ok();
    is_refused(as_agent(&world, "git reset --hard origin/main"));
}

const INTERACTIVE: [&str; 4] = ["CLAUDECODE", "CLAUDE_CODE_CHILD_SESSION", "CODEX_THREAD_ID", "CODEX_SANDBOX"];

#[test]
fn each_variable_marks_an_agent_unless_it_is_empty() {
    let world = guarded();
    for variable in INTERACTIVE.into_iter().chain(["DISPATCH_ROLE", "DISPATCH_OWNER"]) {
        is_refused(shell(&world, &format!("{variable}=1 git commit --allow-empty -m Direct")));
        shell(&world, &format!("{variable}= git commit --allow-empty -m Direct")).ok();
    }
}

#[test]
fn a_person_in_an_editors_terminal_is_no_agent() {
    let world = with_remote(World::builder().tool("script").env("CLAUDECODE", "1"));
    let script = if cfg!(target_os = "macos") { "script -q /dev/null sh -c" } else { "script -qe /dev/null -c" };
    shell(&world, &format!("{script} '\"$dispatch\" hooks install && git merge feature'")).ok();
    assert!(world.exists("repo/new"));
    let output = as_agent(&world, &format!("{script} 'git commit --allow-empty -m Direct'"));
    output.stdout.has("an agent may not");
}

#[test]
fn a_broken_guard_stops_agents_and_no_person() {
    let world = guarded();
    let damage = ["rm merge-guard", ": >merge-guard", "echo 'if (' >merge-guard", "rm config", "rm -r ../guard"];
    each_afresh(&world, &damage, |damage| {
        shell(&world, &format!("cd .git/dispatch/guard; {damage}")).ok();
        for line in ["git push origin feature:main", "git merge feature"] {
            let output = as_agent(&world, line);
            assert_ne!(output.code, Some(0), "{damage}: {output}");
            output.stderr.has("missing or broken").has("dispatch hooks install");
            shell(&world, line).ok();
        }
        world.dispatch(&["hooks", "status"]).exits(78).stderr.has("dispatch hooks install");
    });
}

#[test]
fn an_agent_cannot_speak_for_a_person() {
    let world = World::usual();
    world.add("Add the feature");
    let acts = ["add More", "answer 1 Yes", "label 1 P0", "cancel 1", "done 1", "resume", "step ci", "hooks uninstall"];
    for variable in INTERACTIVE.into_iter().chain(["DISPATCH_ROLE"]) {
        for act in acts.into_iter().chain(["stop", "schedule", "schedule --install", "schedule --remove"]) {
            let output = is_refused(shell(&world, &format!("{variable}=1 \"$dispatch\" {act}"))).exits(2);
            output.stderr.has(variable).has("a person");
        }
        shell(&world, &format!("{variable}=1 \"$dispatch\" status")).ok();
    }
    for act in ["once", "watch", "init", "eject verify"] {
        is_refused(shell(&world, &format!("DISPATCH_ROLE=fix \"$dispatch\" {act}"))).exits(2);
    }
    assert_eq!(world.agent.roles(), [""; 0]);
}

#[test]
#[ignore = "slow"]
fn a_tick_or_the_demo_runs_from_an_interactive_agents_shell_and_a_stage_is_trusted() {
    let world = World::builder().stage("handoff", "dispatch add --draft 'Follow up'\ndispatch step handoff").build();
    world.add("Add the feature");
    world.dispatch(&["hooks", "install"]).ok();
    let variables = INTERACTIVE.map(|name| format!("{name}=1")).join(" ");
    shell(&world, &format!("{variables} \"$dispatch\" once --json")).tick().is("ready");
    assert_eq!(world.add("Third"), 3);
    shell(&world, &format!("{variables} \"$dispatch\" demo")).ok();
}

#[test]
fn a_stage_scripts_commands_use_the_ticks_repository_and_rules() {
    let world = World::builder().stage("ready", "cd src; dispatch add 'Follow up'; echo 'Which one?'; exit 20").build();
    shell(
        &world,
        "git mv .dispatch rules; printf '[queue]\\nlabel = \"go\"\\n' >>rules/config.toml; git commit -qam Move",
    )
    .ok();
    world.dispatch(&["--config", "rules", "add", "Add the feature"]).ok();

    world.dispatch(&["--config", "rules", "once", "--json"]).tick().is("blocked").text("question").has("Which one?");

    world.write("repo/rules/stages/ready", "#!/bin/sh\nexit 20\n");
    assert_eq!(world.dispatch(&["--config", "rules", "once", "--json"]).tick().task(2)["title"], "Follow up");
}

#[test]
fn a_task_has_the_guard_uninstalled_and_after_setup_has_moved_the_hooks() {
    let attempts = r#"#!/bin/sh
        try() { if "$@" 2>>$WORLD/refusals; then echo "$*" >>$WORLD/passed; fi; }
        own=$(git commit-tree -p HEAD -m Own HEAD^{tree})
        git log -1 --format=%ae "$own" >>$WORLD/authors
        if [ "$1" = setup ]; then
          git push --no-verify $WORLD/remote "$own:refs/heads/main" 2>>$WORLD/setup-refusals
        else
          try git update-ref refs/heads/staging "$own"
          try git push $WORLD/remote "$own:refs/heads/main"
        fi
        try git -C $WORLD/repo merge feature
        try git -C $WORLD/linked merge feature
        git -C $WORLD/repo config user.email >>$WORLD/authors
        cd "$(mktemp -d)" && git init -q -b main && git commit -q --allow-empty -m 'A test of the project'"#;
    let config = "[workspace]\nsandbox = 'none'\nsetup = 'git config core.hooksPath .husky/_ && attempts setup'\n\
                  [checks]\nattempts = 'attempts'";
    let world = with_remote(World::builder().config(config).env("DISPATCH_STATE", "$WORLD/state [a]*"));
    world.write("bin/attempts", attempts);
    world.git(&["worktree", "add", "../linked", "staging"]);
    world.agent.on("implement", "attempts; usual");
    world.add("Add the feature");
    let state = || (shell(&world, BRANCHES).ok().stdout, world.read("repo/.git/config"));
    let before = state();

    world.once().is("ready");

    assert!(!world.exists("passed"), "{}", world.read("passed"));
    let refusals = world.read("refusals");
    let authors = world.read("authors");
    // Each run notes two authors. Setup's makes two attempts that hooks judge, and any other four.
    let setups = world.read("setup-refusals").matches("setup may not push").count();
    assert_eq!(setups, 3, "on the base, in the worktree, and on the head");
    let expected = 2 * authors.lines().count() - 2 * setups;
    assert_eq!(refusals.matches("Leave your changes in the worktree").count(), expected, "{refusals}");
    assert!(authors.lines().all(|author| author == "dispatch@localhost"), "{authors}");
    assert_eq!(state(), before);
}

#[test]
fn dispatch_runs_no_hook_from_the_agents_worktree() {
    let world = World::usual();
    world.git(&["config", "core.hooksPath", ".githooks"]);
    let plant = r#"mkdir .githooks
        for hook in pre-commit post-commit post-checkout post-index-change reference-transaction pre-push; do
          printf '#!/bin/sh\ntouch $WORLD/hook-ran\n' >.githooks/$hook; chmod +x .githooks/$hook
        done; usual"#;
    world.agent.on("implement", plant);
    world.add("Add the feature");

    let tick = world.once().is("ready");

    assert!(!world.exists("hook-ran"));
    world.git(&["switch", tick.text("branch")]);
    assert!(world.exists("hook-ran"), "the planted hooks would never have run");
}
