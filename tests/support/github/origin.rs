//! The bare repository. Heads, conflicts and merges come from real git.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use super::{Reply, Request};
use crate::support::World;

#[derive(Default)]
pub struct Origin {
    world: PathBuf,
}

impl Origin {
    /// Publishes the world's first commit.
    pub fn create(world: &World) -> Self {
        let origin = Self { world: world.path("") };
        world.git(&["clone", "--quiet", "--bare", "--template=", ".", "../origin.git"]);
        world.git(&["remote", "add", "--fetch", "origin", world.path("origin.git").to_str().unwrap()]);
        origin
    }

    fn command(&self, folder: &str) -> Command {
        let mut command = Command::new(self.world.join("bin/git"));
        command.env_clear().env("PATH", self.world.join("bin")).env("GIT_CONFIG_NOSYSTEM", "1");
        command.args(["-c", "user.name=owner", "-c", "user.email=owner@example.org"]);
        command.current_dir(self.world.join(folder));
        command
    }

    fn git(&self, folder: &str, args: &[&str]) -> Option<String> {
        let output = self.command(folder).args(args).output().ok()?;
        output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
    }

    pub fn heads(&self) -> BTreeMap<String, String> {
        let listed =
            self.git("origin.git", &["for-each-ref", "--format=%(refname:strip=2) %(objectname)", "refs/heads"]);
        let head = |line: &str| line.split_once(' ').map(|(name, commit)| (name.into(), commit.into()));
        listed.unwrap_or_default().lines().filter_map(head).collect()
    }

    pub fn is_ancestor(&self, older: &str, newer: &str) -> bool {
        self.git("origin.git", &["merge-base", "--is-ancestor", older, newer]).is_some()
    }

    /// None on a conflict.
    pub fn merged_tree(&self, base: &str, head: &str) -> Option<String> {
        if self.is_ancestor(base, head) {
            return Some(format!("{head}^{{tree}}"));
        }
        if !self.world.join("origin-merges").exists() {
            self.git("origin.git", &["worktree", "add", "--detach", "../origin-merges", base]).unwrap();
        }
        self.git("origin-merges", &["reset", "--hard", base]).unwrap();
        self.git("origin-merges", &["merge", "--squash", head])?;
        self.git("origin-merges", &["write-tree"])
    }

    pub fn squash(&self, branch: &str, head: &str, message: &str) -> String {
        let base = &self.heads()[branch];
        let tree = self.merged_tree(base, head).expect("the pull request conflicts");
        let commit = self.git("origin.git", &["commit-tree", "-p", base, "-m", message, &tree]).unwrap();
        self.git("origin.git", &["update-ref", &format!("refs/heads/{branch}"), &commit]).unwrap();
        commit
    }

    /// Smart HTTP, through git's own CGI program.
    pub fn http_backend(&self, request: &Request, path: &str) -> Reply {
        let input = self.world.join("origin-request");
        fs::write(&input, &request.body).unwrap();
        let mut command = self.command("origin.git");
        command.arg("http-backend").stdin(fs::File::open(input).unwrap()).env("GIT_PROJECT_ROOT", &self.world).envs([
            ("GIT_HTTP_EXPORT_ALL", "1"),
            ("REMOTE_USER", super::BOT),
            ("PATH_INFO", &format!("/origin.git{path}")),
            ("REQUEST_METHOD", &request.method),
            ("QUERY_STRING", request.query()),
            ("CONTENT_TYPE", request.header("content-type")),
            ("HTTP_CONTENT_ENCODING", request.header("content-encoding")),
            ("HTTP_GIT_PROTOCOL", request.header("git-protocol")),
        ]);
        let output = command.output().unwrap().stdout;
        let end = output.windows(4).position(|bytes| bytes == b"\r\n\r\n").unwrap();
        let mut reply = Reply { status: 200, headers: Vec::new(), body: output[end + 4..].to_vec() };
        for (name, value) in str::from_utf8(&output[..end]).unwrap().lines().filter_map(|line| line.split_once(": ")) {
            match name {
                "Status" => reply.status = value[..3].parse().unwrap(),
                _ => reply = reply.with(name, value),
            }
        }
        reply
    }
}
