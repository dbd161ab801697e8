//! Git LFS uploads through `pre-push`, and dispatch runs no hooks.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::{sandboxed, shell};
use crate::support::github::{Checks, Failure, GitHub, Reply, TOKEN};
use crate::support::hosted::Hosted;
use crate::support::{Builder, Text, World};

/// The base has one large file, and the builder adds another.
fn with_large_files(builder: Builder) -> GitHub {
    let config = "[workspace]\nsetup = 'git lfs install'\n[checks]\nlarge = 'grep -qx old old.bin'";
    let github = GitHub::start(builder.tool("git-lfs").config(config));
    github.state().ci.usual = Checks::green();
    let prepare = "git lfs install; git lfs track '*.bin'; echo old >old.bin; git add -A; git commit -qm Large
        git push -q origin main";
    shell(&github.world, prepare);
    github.world.agent.on("implement", "echo new >new.bin; git status >&2; git diff >&2; usual");
    github.approved("Add the feature");
    github
}

#[test]
fn large_files_reach_the_worktree_and_the_remote() {
    for builder in [World::builder(), sandboxed(World::builder())] {
        let github = with_large_files(builder);
        let world = &github.world;

        let tick = world.once().is("ready");

        let branch = tick.text("branch");
        world.git(&["-C", "../origin.git", "show", &format!("{branch}:new.bin")]).has("oid sha256:");
        shell(world, &format!("git clone -q --branch {branch} ../origin.git ../fresh"));
        assert_eq!(world.read("fresh/new.bin"), "new\n");
    }
}

#[test]
fn a_secret_in_one_is_not_pushed_unless_the_base_has_it() {
    // In two parts, so that no scanner takes this file for a leak.
    let token = concat!("ghp_", "dummy0dummy1dummy2dummy3dummy4dummy5");
    for is_public in [false, true] {
        let github = with_large_files(World::builder());
        let world = &github.world;
        if is_public {
            shell(
                world,
                &format!("echo {token} >public.bin; git add -A; git commit -qm Sample; git push -q origin main"),
            );
        }
        world.agent.on("implement", &format!("echo new {token} >new.bin; usual"));
        let uploaded = || shell(world, "grep -rlF 'new ghp_' ../origin.git/lfs || true").stdout;

        if is_public {
            world.once().is("ready");
        } else {
            world.once().is("blocked").because("adds a secret");
        }

        assert_eq!(uploaded().lines().count(), usize::from(is_public));
    }
}

/// The stand-in has no LFS service, so it refuses them.
#[test]
fn over_http_they_are_offered_with_the_token_and_no_branch_is_pushed_without_them() {
    let github = with_large_files(World::builder());
    github.serve_git();
    github.fail("/info/lfs/", Failure::always(Reply::error(422, "Over the data quota")));

    github.world.once().is("paused").reason().has("large files").has("Over the data quota");

    let offer = github.requests("/info/lfs/objects/batch").pop().unwrap();
    assert_eq!(offer.json()["objects"].as_array().unwrap().len(), 2);
    offer.header("authorization").has(&BASE64_STANDARD.encode(format!("x-access-token:{TOKEN}")));
    // The trial that follows a failure pushes too, but no branch.
    assert!(github.requests("git-receive-pack").iter().all(|push| !push.has("agent/1-")));
}
