//! `dispatch hooks` as a guest in the user's repository.

use crate::guard::{as_agent, is_refused, shell, with_remote};
use crate::support::{Text, World};

/// Finds its name and its library from `$0`, as hook managers' scripts do.
const OWN_HOOK: &str = "#!/bin/sh\n. \"$(dirname \"$0\")/library\"\n";
const LIBRARY: &str = "echo \"${0##*/} $*: $(cat)\" >>$WORLD/fired\ntest ! -e \"$WORLD/veto-${0##*/}\"\n";

/// Each place where a repository's own hooks may be, with what makes git look there.
const PLACES: [(&str, &str); 5] = [
    ("repo/.git/hooks", "true"),
    ("repo/.githooks", "git config core.hooksPath .githooks"),
    ("repo/.githooks", "ln -s ../.githooks .git/hooks"),
    ("home/all hooks", "git config --global core.hooksPath '~/all hooks'"),
    ("repo/.husky/_", "echo '*' >.husky/_/.gitignore; git config core.hooksPath .husky/_"),
];

fn with_own_hooks((folder, setting): (&str, &str)) -> World {
    let world = with_remote(World::builder().tool("cksum"));
    for hook in ["pre-commit", "commit-msg", "pre-push", "reference-transaction"] {
        world.write(&format!("{folder}/{hook}"), OWN_HOOK);
    }
    world.write(&format!("{folder}/library"), LIBRARY);
    shell(&world, &format!("{setting}; git add --all; git commit --allow-empty -qm Hooks; rm ../fired")).ok();
    world
}

fn snapshot(world: &World) -> String {
    let all = "find . ../home -path ./.git/objects -prune -o";
    shell(world, &format!("{{ {all} -print; {all} -perm -u+x -print; {all} -type f -exec cksum {{}} +; }} | sort"))
        .ok()
        .stdout
}

fn hooks(world: &World, action: &str) -> String {
    world.dispatch(&["hooks", action]).ok().stdout
}

#[track_caller]
fn assert_guarded(world: &World) {
    hooks(world, "status").has("is installed").has("`staging` or `main`");
    is_refused(as_agent(world, "git commit --allow-empty --no-verify -m Direct"));
    is_refused(as_agent(world, "git push origin feature:main"));
}

#[test]
fn install_can_be_repeated_and_uninstall_restores_every_byte() {
    let bare = with_remote(World::builder().tool("cksum"));
    for world in PLACES.map(with_own_hooks).into_iter().chain([bare]) {
        let before = snapshot(&world);
        hooks(&world, "status").has("not installed");
        hooks(&world, "install");
        let installed = snapshot(&world);
        hooks(&world, "install");
        assert_eq!(snapshot(&world), installed);
        assert_eq!(world.git(&["--no-optional-locks", "status", "--porcelain"]), "");
        hooks(&world, "uninstall").has("removed");
        assert_eq!(snapshot(&world), before);
        hooks(&world, "uninstall").has("not installed");
    }
}

#[test]
#[ignore = "slow"]
fn the_repositorys_hooks_still_fire_with_arguments_and_input_and_can_still_refuse() {
    for place in PLACES {
        let world = with_own_hooks(place);
        hooks(&world, "install");
        assert_guarded(&world);
        for (run, branch) in [(shell as fn(&World, &str) -> _, "person"), (as_agent, "agent")] {
            world.write("fired", "");
            run(&world, &format!("git switch -c {branch}; git commit --allow-empty -m Own; git push origin {branch}"))
                .ok();
            let head = world.git(&["rev-parse", "HEAD"]);
            let fired = world.read("fired");
            fired.has("pre-commit :").has("commit-msg .git/COMMIT_EDITMSG:").has("reference-transaction prepared: 0");
            fired.has(&format!("remote: refs/heads/{branch} {head} refs/heads/{branch} 0")).has("pre-push origin /");
        }
        world.write("veto-pre-push", "");
        shell(&world, "git push origin HEAD:vetoed").exits(1);
    }
}

#[test]
fn installed_from_a_linked_worktree_it_holds_in_all_of_them() {
    for world in [with_remote(World::builder()), with_own_hooks(PLACES[1])] {
        shell(&world, "git worktree add ../linked staging; \"$dispatch\" -C ../linked/src hooks install").ok();
        assert_guarded(&world);
        is_refused(as_agent(&world, "git -C ../linked merge feature"));
        shell(&world, "git -C ../linked merge feature").ok();
    }
}

#[test]
fn it_outlasts_a_manager_that_sets_the_path_again_and_follows_it() {
    let world = with_own_hooks(PLACES[1]);
    hooks(&world, "install");
    world.write("later/pre-commit", "#!/bin/sh\necho 'the later hook'\n");
    world.git(&["config", "core.hooksPath", "../later"]);
    assert_guarded(&world);
    shell(&world, "git commit --allow-empty -m Own").ok().stderr.has("the later hook");
    hooks(&world, "uninstall");
    assert_eq!(world.git(&["config", "core.hooksPath"]), "../later");
}

#[test]
fn status_tells_when_it_was_displaced_and_install_fixes_that() {
    let changes = [
        "git config core.hooksPath .githooks",
        "echo '#!/bin/sh' >.git/hooks/pre-push",
        "chmod -x .git/hooks/reference-transaction",
    ];
    for change in changes {
        let world = with_remote(World::builder());
        hooks(&world, "install");
        shell(&world, change).ok();
        world.dispatch(&["hooks", "status"]).exits(78).stderr.has("not active").has("dispatch hooks install");
        hooks(&world, "install");
        assert_guarded(&world);
    }
}

#[test]
fn status_tells_when_the_base_has_changed() {
    let world = with_remote(World::builder());
    hooks(&world, "install");
    world.write("repo/.dispatch/config.toml", &world.read("repo/.dispatch/config.toml").replace("staging", "next"));
    world.commit("Change the base");
    world.dispatch(&["hooks", "status"]).exits(78).stderr.has("does not cover `next`");
}

#[test]
fn lines_that_a_person_added_to_our_hook_are_kept() {
    let world = with_remote(World::builder());
    hooks(&world, "install");
    shell(&world, "echo 'echo mine' >>.git/hooks/pre-push").ok();
    hooks(&world, "uninstall");
    assert_eq!(world.read("repo/.git/hooks/pre-push"), "#!/bin/sh\necho mine\n");
}

#[test]
fn a_moved_repository_keeps_its_own_hooks_whatever_its_path_holds() {
    let world = with_own_hooks(PLACES[0]);
    let before = world.read("repo/.git/config");
    hooks(&world, "install");
    let moved = r#"cd '../a "b" [c]* $d \e'"#;
    shell(&world, &format!("mkdir ../spare; {}; mv ../spare ../repo", moved.replace("cd", "mv ../repo"))).ok();
    shell(&world, &format!("{moved}; git commit --allow-empty -m Own")).ok();
    world.read("fired").has("pre-commit");
    shell(&world, &format!("{moved}; \"$dispatch\" hooks status")).exits(78);
    shell(&world, &format!("{moved}; \"$dispatch\" hooks install")).ok();
    is_refused(as_agent(&world, &format!("{moved}; git commit --allow-empty -m Direct")));
    assert_eq!(
        shell(&world, &format!("{moved}; \"$dispatch\" hooks uninstall >&2; cat .git/config")).ok().stdout,
        before
    );
}

#[test]
fn install_that_cannot_take_effect_says_so_and_leaves_nothing() {
    let world = with_remote(World::builder().tool("cksum"));
    shell(&world, "git config extensions.worktreeConfig true; git config --worktree core.hooksPath .githooks").ok();
    let before = snapshot(&world);
    world.dispatch(&["hooks", "install"]).exits(78).stderr.has("would not run").has("--show-origin");
    assert_eq!(snapshot(&world), before);
}
