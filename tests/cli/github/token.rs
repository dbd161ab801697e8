//! Where the token comes from, and where it may go.

use std::fs;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::approved;
use crate::support::github::{Checks, Failure, GitHub, Reply, TOKEN};
use crate::support::hosted::Hosted;
use crate::support::{Text, World};

fn assert_lacks_the_token(path: &Path) {
    if path.is_symlink() {
        return;
    }
    if path.is_dir() {
        fs::read_dir(path).unwrap().for_each(|entry| assert_lacks_the_token(&entry.unwrap().path()));
    } else {
        let text = String::from_utf8_lossy(&fs::read(path).unwrap()).into_owned();
        let spellings = [TOKEN.into(), BASE64_STANDARD.encode(format!("x-access-token:{TOKEN}"))];
        assert!(!spellings.iter().any(|token| text.contains(token)), "the token is in {}", path.display());
    }
}

#[test]
fn fetch_and_push_work_with_the_token_alone_and_it_is_in_no_command_line_or_file() {
    let github = approved("[checks]\nenvironment = 'env; git config --list'");
    github.serve_git();
    let world = &github.world;
    let git = which::which("git").unwrap();
    world.write("bin/git", &format!("#!/bin/sh\necho \"$*\" >>'$WORLD/git-lines'\nexec '{}' \"$@\"\n", git.display()));
    github.push("main", "NOTES.md", "Notes.\n");

    world.once().is("ready");

    assert!(!github.requests("POST /owner/greet.git/git-upload-pack").is_empty());
    assert!(!github.requests("POST /owner/greet.git/git-receive-pack").is_empty());
    world.read("git-lines").has("push");
    assert_lacks_the_token(&world.path(""));
}

#[test]
fn an_ssh_remote_needs_no_ssh() {
    let github = approved("");
    github.world.git(&["remote", "set-url", "origin", "git@work:owner/greet.git"]);
    github.world.git(&["config", "url.git@work:.insteadOf", &format!("{}/", github.url())]);
    github.world.once().is("ready");
}

#[test]
fn the_repository_and_the_api_come_from_the_remote() {
    let github = GitHub::start(World::builder());
    let config = github.world.read("repo/.dispatch/config.toml");
    let lines = config.lines().filter(|line| !line.starts_with("repo") && !line.starts_with("api_url"));
    github.world.write("repo/.dispatch/config.toml", &lines.collect::<Vec<_>>().join("\n"));
    github.world.commit("Say only which kind of forge it is");
    github.world.git(&["push", "--quiet", "origin", "main"]);
    github.serve_git();
    github.approved("Add the feature");
    github.run().is("ready");
}

#[test]
#[ignore = "slow"]
fn without_a_variable_the_token_comes_from_gh_or_the_token_command() {
    for (config, program) in [("", "bin/gh"), ("[forge]\ntoken_command = 'vault read'", "bin/vault")] {
        let github = GitHub::start_with(World::builder(), |builder, _| builder.env("GH_TOKEN", "").config(config));
        github.world.write(program, &format!("#!/bin/sh\necho {TOKEN}\n"));
        github.state().ci.usual = Checks::green();
        github.serve_git();
        github.approved("Add the feature");
        github.world.once().is("ready");
    }
}

#[test]
fn each_step_of_a_stage_asks_for_the_token_again() {
    let config = "[forge]\ntoken_command = 'vault'";
    let github = GitHub::start_with(World::builder(), |builder, _| builder.env("GH_TOKEN", "").config(config));
    github.world.write("bin/vault", &format!("#!/bin/sh\necho \"$DISPATCH_STAGE\" >>$WORLD/asked\necho {TOKEN}\n"));
    github.state().ci.usual = Checks::green();
    github.serve_git();
    github.approved("Add the feature");

    github.world.once().is("ready");

    assert_eq!(github.world.read("asked").lines().filter(|stage| *stage == "build").count(), 4);
}

#[test]
fn an_enterprise_server_gets_its_own_token_rather_than_the_one_for_github_com() {
    for (config, program) in [("", "bin/gh"), ("[forge]\ntoken_command = 'vault read'", "bin/vault")] {
        let github =
            GitHub::start_with(World::builder(), |builder, _| builder.env("GH_TOKEN", "dummy-of-cloud").config(config));
        github.world.write(program, &format!("#!/bin/sh\necho {TOKEN}\n"));
        github.world.once().is("idle");
        assert!(github.requests("").iter().all(|request| request.header("authorization").ends_with(TOKEN)));
    }
}

#[test]
fn no_redirect_takes_the_token_to_another_host() {
    let elsewhere = GitHub::green("");
    for words in ["/graphql", "/permission", "/info/refs"] {
        let github = approved("");
        github.serve_git();
        let location = format!("{}/owner/greet.git/info/refs?service=git-upload-pack", elsewhere.url());
        github.fail(words, Failure::always(Reply::error(307, "Temporary Redirect").with("location", location)));
        github.world.once().is("paused");
    }
    assert!(elsewhere.requests("").is_empty());
}

#[test]
fn a_remote_on_another_host_is_not_given_the_token() {
    let github = approved("");
    let elsewhere = GitHub::green("");
    github.world.git(&["remote", "set-url", "origin", &format!("{}/owner/greet.git", elsewhere.url())]);

    github.world.once().is("paused").reason().has("cannot fetch");

    // Both stand-ins accept the same token.
    let statuses: Vec<u16> = elsewhere.exchanges().iter().map(|exchange| exchange.reply.status).collect();
    assert!(!statuses.is_empty() && statuses.iter().all(|status| *status == 401), "{statuses:?}");
}

#[test]
#[ignore = "slow"]
fn a_token_that_may_not_push_pauses_and_blocks_nothing() {
    let github = approved("");
    github.serve_git();
    github.fail(
        "git-receive-pack",
        Failure::always(Reply::new(403, "text/plain", "Write access to repository not granted.")),
    );
    github.world.once().is("paused").reason().has("Write access to repository not granted");
    github.recover();
    assert_eq!(github.world.once().is("ready")["round"], 0);
}
