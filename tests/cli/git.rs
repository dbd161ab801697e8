//! The user's repository stays as it is, and what the agent leaves in the worktree is committed as it is.

use std::os::unix::fs::symlink;

use crate::support::{Text, Tick, World};

fn run(world: &World, implement: &str) -> Tick {
    world.agent.on("implement", &format!("{implement}\nusual"));
    world.add("Add the feature");
    world.once()
}

/// Each file of the task's branch, as `MODE PATH`.
fn tree(world: &World, tick: &Tick) -> Vec<String> {
    let listed = world.git(&["ls-tree", "-r", "-z", tick.text("branch")]);
    listed
        .split_terminator('\0')
        .map(|entry| format!("{} {}", &entry[..6], entry.split_once('\t').unwrap().1))
        .collect()
}

#[test]
fn the_users_files_index_head_and_settings_are_unchanged() {
    let world = World::usual();
    world.git(&["switch", "--quiet", "--create", "mine"]);
    world.write("repo/README.md", "Staged\n");
    world.git(&["add", "README.md"]);
    world.write("repo/src/greet.sh", "half written (\n");
    world.write("repo/untracked", "Mine\n");
    let snapshot = || {
        let files = [".git/index", ".git/HEAD", ".git/config", "../home/.gitconfig", "README.md", "src/greet.sh"];
        let questions: [&[&str]; 3] =
            [&["--no-optional-locks", "status", "--porcelain=2", "--branch"], &["worktree", "list"], &["tag"]];
        (files.map(|file| std::fs::read(world.path("repo").join(file)).unwrap()), questions.map(|ask| world.git(ask)))
    };
    let before = snapshot();
    let tick =
        run(&world, "git config user.name agent; git tag v9; git switch -qc side; git commit --allow-empty -m Own")
            .is("ready");
    assert!(before == snapshot());
    let branch = tick.text("branch");
    assert_eq!(world.git(&["diff", "--name-only", "main", branch]), "src/feature_1.sh\ntests/feature_1_test.sh");
    assert_eq!(world.git(&["log", "--format=%an %cn", &format!("main..{branch}")]), "owner owner\nowner owner");
    world.git(&["fsck", "--strict"]);
}

#[test]
fn a_calling_hooks_git_variables_reach_no_child() {
    let clean = "[ -z \"${GIT_DIR:-}${GIT_INDEX_FILE:-}${GIT_WORK_TREE:-}\" ]";
    let world = World::builder().stage("ready", clean).config(&format!("[checks]\nclean = '{clean}'")).build();
    world.agent.before_reading(clean);
    world.add("Add the feature");
    let mut command = world.dispatch_command(&["once", "--json"]);
    command.env("GIT_DIR", ".git").env("GIT_WORK_TREE", ".").env("GIT_INDEX_FILE", world.path("hook-index"));
    world.start(command).finish().tick().is("ready");
    assert!(!world.exists("hook-index"));
    assert_eq!(world.git(&["status", "--porcelain"]), "");
}

#[test]
fn a_git_that_cannot_commit_pauses_before_any_model_call() {
    let rows = [
        ("[user]\nuseConfigOnly = true\n", "user.email"),
        (
            "[user]\nname = owner\nemail = owner@example.org\n[commit]\ngpgsign = true\n[gpg]\nprogram = false\n",
            "signing",
        ),
    ];
    for (settings, words) in rows {
        let world = World::usual();
        world.write("home/.gitconfig", settings);
        run(&world, "").is("paused").reason().has(words);
        assert!(world.agent.calls().is_empty() && world.status().tasks().is_empty());
    }
}

#[test]
fn a_hostile_title_stays_text() {
    for title in ["--help $(touch $HOME/ran) `touch $HOME/ran` {{ 7*7 }} {% if \"; ../x.lock", "🦀🦀"] {
        let world = World::usual();
        world.add_with(title, &["--body", title]);
        let tick = world.once().is("ready");
        assert_eq!(tick.text("title"), title);
        assert_eq!(world.git(&["log", "-1", "--format=%s", tick.text("branch")]), title);
        world.show(1).has(title);
        world.agent.calls().iter().for_each(|call| assert!(call.prompt.contains(title), "{}", call.role));
        assert!(!world.exists("home/ran"));
    }
}

#[test]
fn a_copied_file_serves_the_checks_and_is_never_committed() {
    let config = "[workspace]\ncopy = [\"./.env.test\", \"cache/\", \"absent\"]\n\
                  [checks]\nneeds = \"grep -q secret .env.test && grep -q secret cache/link\"";
    let world = World::builder().file(".gitignore", ".env.test\ncache\n").config(config).build();
    world.write("repo/.env.test", "secret\n");
    world.write("repo/cache/deep/key", "secret\n");
    for (target, link) in [("deep/key", "link"), ("nowhere", "dangling"), (".", "loop")] {
        symlink(target, world.path("repo/cache").join(link)).unwrap();
    }
    let tick = run(&world, "rm .gitignore; echo more >>.env.test; git add --force .env.test cache").is("ready");
    world.git(&["log", "--name-only", "--format=", tick.text("branch")]).lacks(".env.test").lacks("cache");
    assert_eq!(world.read("repo/.env.test"), "secret\n");
}

#[test]
fn files_folders_and_links_can_take_each_others_places() {
    let paths = ["to-folder", "to-link", "to-file/a", "linked/deep/a", "moved/a", "dangling/a", "script"];
    let world = paths.iter().fold(World::builder(), |builder, path| builder.file(path, "Old\n")).build();
    let swaps = "rm to-folder; mkdir to-folder; echo New >to-folder/a
                 rm to-link; ln -s README.md to-link
                 rm -r to-file; echo New >to-file
                 rm -r linked; ln -s src linked
                 mv moved target; ln -s target moved
                 rm -r dangling; ln -s nowhere dangling
                 chmod +x script";
    let tick = run(&world, swaps).is("ready");
    let mut found = tree(&world, &tick);
    found.retain(|entry| ![".dispatch", "README", "src/", "test"].iter().any(|usual| entry.contains(usual)));
    let wanted = [
        "120000 dangling",
        "120000 linked",
        "120000 moved",
        "100755 script",
        "100644 target/a",
        "100644 to-file",
        "100644 to-folder/a",
        "120000 to-link",
    ];
    assert_eq!(found, wanted);
}

#[test]
fn a_folder_that_only_becomes_a_link_to_like_files_is_noticed() {
    let world = World::builder().file("one/a", "Same\n").file("two/a", "Same\n").build();
    let tick = run(&world, "rm -r one; ln -s two one").is("ready");
    tree(&world, &tick).join("\n").has("120000 one").lacks("one/a");
}

#[test]
fn odd_file_names_are_committed_and_listed() {
    let world = World::usual();
    let names =
        ["-rf", "a b", "*", ":(top)x", "say \"hi\"", "back\\slash", "two\nlines", "tab\there", "語", "diff --git a"];
    let script: String = names.iter().map(|name| format!("echo New >'./{name}'\n")).collect();
    let tick = run(&world, &format!("{script}mkfifo pipe; : >empty; printf '\\0\\1' >binary")).is("ready");
    let tree = tree(&world, &tick);
    for name in names.iter().chain(&["empty", "binary"]) {
        assert!(tree.contains(&format!("100644 {name}")), "{name:?} is not in {tree:?}");
    }
    world.show(1).has("`語` +1").has("`two lines` +1").has("`empty`, ").has("`src/feature_1.sh` +2");
}

#[test]
fn a_changed_gitignore_hides_new_files_but_not_tracked_or_protected_ones() {
    let world = World::usual();
    let hide = "printf 'junk\\nREADME.md\\n.dispatch\\n' >.gitignore; touch junk; echo More >>README.md";
    world.agent.on("fix", "git checkout -q main -- .dispatch");
    let tick = run(&world, &format!("{hide}; echo '# mine' >>.dispatch/config.toml")).is("ready");
    assert_eq!(tick["round"], 1);
    let changed = world.git(&["diff", "--name-only", "main", tick.text("branch")]);
    changed.has(".gitignore").has("README.md").lacks("junk").lacks(".dispatch");
}

#[test]
fn a_linked_worktree_shares_its_repositorys_queue() {
    let world = World::usual();
    world.git(&["worktree", "add", "--quiet", "--detach", "../other place"]);
    world.add("Add the feature");
    world.dispatch(&["-C", "../other place/src", "once", "--json"]).tick().is("ready");
    assert_eq!(world.status()["state"], "ready");
}
