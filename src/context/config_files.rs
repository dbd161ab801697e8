//! `.dispatch/`: the configuration, the MCP servers, and the stages and prompts that replace the built-in ones.

use std::collections::BTreeMap;
use std::path::Path;

use strum::VariantArray;

use super::Repository;
use crate::config::{self, Agent, Config, McpServer};
use crate::git::Git;
use crate::host::files;
use crate::model::{Blame, Digest, Halt, Result, Role, Sha, Stage};
use crate::render::prompt;

const CONFIG: &str = "config.toml";
const MCP: &str = "mcp.json";
const LARGEST_CONFIG: usize = 1 << 20;

pub fn default_stage(stage: Stage) -> &'static str {
    match stage {
        Stage::Ready => include_str!("../../stages/ready"),
        Stage::Build => include_str!("../../stages/build"),
        Stage::Verify => include_str!("../../stages/verify"),
        Stage::Ci => include_str!("../../stages/ci"),
        Stage::Handoff => include_str!("../../stages/handoff"),
        Stage::Sync => include_str!("../../stages/sync"),
        Stage::Threads => include_str!("../../stages/threads"),
        Stage::Merge => include_str!("../../stages/merge"),
        Stage::Deploy => include_str!("../../stages/deploy"),
    }
}

/// A stage may be a binary, but a script in UTF-16 or with a CR in its `#!` line cannot start.
fn is_foreign_script(content: &[u8]) -> bool {
    let first_line = content.split(|byte| *byte == b'\n').next().unwrap_or_default();
    matches!(first_line, [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [b'#', b'!', .., b'\r'])
        && str::from_utf8(content).is_err()
}

#[derive(Default)]
pub struct ConfigFiles {
    /// Keyed by path within the folder.
    files: BTreeMap<String, Vec<u8>>,
    /// The folder, as errors name it.
    folder: String,
    /// The branch that it was read from, if it was.
    branch: Option<String>,
    /// Set when dispatch is not using the checkout's copy.
    pub notice: Option<Halt>,
}

impl ConfigFiles {
    /// Each stage and prompt that can be replaced: its path within the folder, and its text.
    pub fn built_in() -> impl Iterator<Item = (String, &'static str)> {
        let stages = Stage::VARIANTS.iter().map(|stage| (format!("stages/{stage}"), default_stage(*stage)));
        stages.chain(Role::VARIANTS.iter().map(|role| (format!("prompts/{role}.md"), prompt::default(*role))))
    }

    pub fn from_folder(folder: &Path) -> Result<Self> {
        let mut found = Self { folder: folder.display().to_string(), ..Self::default() };
        if folder.is_file() {
            return Err(Blame::Configuration
                .fault(format!("{} is a file", found.folder), "name the folder that holds config.toml"));
        }
        let mut paths = vec![folder.join(CONFIG), folder.join(MCP), folder.join("stages"), folder.join("prompts")];
        while let Some(path) = paths.pop() {
            if path.is_dir() {
                paths.extend(files::list(&path)?);
            } else if path.is_file() {
                found.add(path.strip_prefix(folder)?.to_string_lossy().into(), std::fs::read(&path)?);
            }
        }
        Ok(found)
    }

    pub fn from_commit(git: &Git, branch: &str, commit: &Sha) -> Result<Self> {
        let mut found = Self { folder: ".dispatch".into(), branch: Some(branch.into()), ..Self::default() };
        let wanted = [".dispatch/config.toml", ".dispatch/mcp.json", ".dispatch/stages", ".dispatch/prompts"];
        let listed =
            git.run(&[&["ls-tree", "-r", "-z", "--name-only", "--full-tree", commit.as_str()], &wanted[..]].concat())?;
        let paths: Vec<&str> = listed.split_terminator('\0').collect();
        let names: Vec<String> = paths.iter().map(|path| format!("{commit}:{path}")).collect();
        for (path, content) in paths.iter().zip(git.read_files(&names)?) {
            found.add(path.trim_start_matches(".dispatch/").into(), content.unwrap_or_default());
        }
        Ok(found)
    }

    /// Strips a byte-order mark and converts line endings, because either can stop a script from starting.
    fn add(&mut self, path: String, content: Vec<u8>) {
        let text = String::from_utf8(content).map(|text| {
            let line_end = if text.contains('\n') { "\r\n" } else { "\r" };
            text.trim_start_matches('\u{feff}').replace(line_end, "\n")
        });
        self.files.insert(path, text.map_or_else(|error| error.into_bytes(), String::into_bytes));
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    /// Whether the owner's script for this stage does without the step.
    pub fn leaves_out(&self, stage: Stage, step: crate::model::Step) -> bool {
        let own = self.files.get(&format!("stages/{stage}")).map(|script| String::from_utf8_lossy(script));
        let runs_it = |line: &str| !line.trim_start().starts_with('#') && line.contains(&format!("step {step}"));
        own.is_some_and(|script| !script.lines().any(runs_it))
    }

    pub fn replaces_a_stage(&self) -> bool {
        Stage::VARIANTS.iter().any(|stage| self.replaces(*stage))
    }

    pub fn replaces(&self, stage: Stage) -> bool {
        self.files.get(&format!("stages/{stage}")).is_some_and(|own| own != default_stage(stage).as_bytes())
    }

    /// Prefers `self`, the default branch's copy, so that no agent or checked-out branch can change the configuration.
    pub fn active(self, repository: &Repository) -> Result<Self> {
        let branch = self.branch.clone().unwrap_or_default();
        let mut committed = self;
        let on_disk = Self { folder: ".dispatch".into(), ..Self::from_folder(&repository.checkout.join(".dispatch"))? };
        if !committed.files.is_empty() || on_disk.files.is_empty() {
            if !on_disk.files.is_empty() && on_disk.files != committed.files {
                committed.notice = Some(Blame::Configuration.fault(
                    format!(".dispatch/ in this checkout differs from the version on `{branch}`, which dispatch uses"),
                    format!("commit it to `{branch}`, or pass `--config .dispatch`"),
                ));
            }
            return Ok(committed);
        }
        if Git::in_folder(&repository.checkout)?.resolve("HEAD:.dispatch")?.is_some() {
            return Err(Blame::Configuration.fault(
                format!(".dispatch/ is committed on the current branch, but dispatch reads it from `{branch}`"),
                format!("merge it into `{branch}`, or pass `--config .dispatch`"),
            ));
        }
        Ok(on_disk)
    }

    fn name(&self, path: &str) -> String {
        let branch = self.branch.as_ref().map(|branch| format!(" on `{branch}`")).unwrap_or_default();
        format!("{}/{path}{branch}", self.folder)
    }

    /// Where the configuration was read from.
    pub fn origin(&self) -> String {
        self.name(CONFIG)
    }

    /// The stages and prompts that replace built-in ones.
    pub fn replacements(&self) -> Vec<&str> {
        self.files.keys().map(String::as_str).filter(|path| Self::built_in().any(|(known, _)| known == *path)).collect()
    }

    fn text(&self, path: &str) -> Result<Option<&str>> {
        let fault =
            |_| Blame::Configuration.fault(format!("{} is not UTF-8 text", self.name(path)), "save it as UTF-8");
        self.files.get(path).map(|bytes| str::from_utf8(bytes).map_err(fault)).transpose()
    }

    pub fn config(&self) -> Result<Config> {
        let Some(text) = self.text(CONFIG)? else {
            let fact = format!("there is no {}/{CONFIG}", self.folder);
            return Err(Blame::Configuration.fault(fact, "run `dispatch init`"));
        };
        if text.len() > LARGEST_CONFIG {
            return Err(Blame::Configuration.fault(format!("{} is larger than 1 MiB", self.name(CONFIG)), "shorten it"));
        }
        config::parse(text, &self.name(CONFIG))
    }

    /// Validates every file now, so that errors do not appear in the middle of a task.
    pub fn validate(&self) -> Result<Config> {
        let known: Vec<String> = Self::built_in().map(|(path, _)| path).collect();
        let stem = |path: &str| path.split('.').next().unwrap_or_default().trim().to_lowercase();
        for (path, content) in &self.files {
            let fault = |fact: &str, remedy: &str| {
                Err(Blame::Configuration.fault(format!("{} {fact}", self.name(path)), remedy))
            };
            let Some(meant) = known.iter().find(|name| stem(name) == stem(path)) else { continue };
            if !self.files.contains_key(meant) {
                return fault("would never be used under that name", &format!("rename it to {meant}"));
            } else if path != meant {
                continue;
            } else if path.starts_with("prompts/") {
                let text = self.text(path)?.unwrap_or_default();
                if text.trim().is_empty() {
                    return fault("is empty, so the agent would get no prompt", "remove it to use the built-in one");
                } else if let Err(error) = prompt::validate(text) {
                    let fact = format!("is not a valid prompt: {error}");
                    return fault(&fact, "docs/agents.md lists what a prompt can use");
                }
            } else if is_foreign_script(content) {
                self.text(path)?;
            } else if !content.starts_with(b"#!") && str::from_utf8(content).is_ok() {
                let remedy = "start it with a line such as: #!/usr/bin/env bash";
                return fault("does not say which program runs it", remedy);
            }
        }
        let config = self.config()?;
        if self.files.contains_key(MCP) {
            config.all_agents().iter().try_for_each(|named| self.mcp_servers(&named.agent).map(drop))?;
        }
        Ok(config)
    }

    /// The servers that this agent's `mcp` key names.
    pub fn mcp_servers(&self, agent: &Agent) -> Result<BTreeMap<String, McpServer>> {
        let Some(first) = agent.mcp.first() else { return Ok(BTreeMap::new()) };
        let fault = |fact: String| {
            let remedy = "fix that file, or `agent.mcp` and `reviewer.mcp`; docs/agents.md has an example";
            Blame::Configuration.fault(format!("{} {fact}", self.name(MCP)), remedy)
        };
        let text = self.text(MCP)?.ok_or_else(|| fault(format!("does not exist, so there is no server `{first}`")))?;
        config::mcp_servers(text, agent).map_err(fault)
    }

    pub fn refuse(&self, key: &str, fact: &str, remedy: &str) -> Halt {
        config::refuse(&String::from_utf8_lossy(self.config_text()), &self.name(CONFIG), key, fact, remedy)
    }

    pub fn config_text(&self) -> &[u8] {
        self.files.get(CONFIG).map_or(&[], Vec::as_slice)
    }

    pub fn prompt(&self, role: Role) -> Result<&str> {
        Ok(self.text(&format!("prompts/{role}.md"))?.unwrap_or(prompt::default(role)))
    }

    /// A hash of the files that can change an agent's answer.
    pub fn digest(&self) -> Digest {
        let is_read = |path: &str| match path {
            MCP => self.config().is_ok_and(|config| config.uses_mcp()),
            _ => !path.starts_with("stages/"),
        };
        let read_by_agents = self.files.iter().filter(|(path, _)| is_read(path));
        Digest::of(read_by_agents.flat_map(|(path, content)| [path.as_bytes(), content]))
    }

    pub fn write_to(&self, folder: &Path) -> Result<()> {
        self.files.iter().try_for_each(|(path, content)| files::write_executable(&folder.join(path), content))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_server_file_changes_the_digest_only_if_an_agent_uses_it() {
        for (keys, changes) in [("", false), ("reviewer.mcp = ['a']", true)] {
            let mut files = ConfigFiles::default();
            files.add(CONFIG.into(), format!("checks.test = 'true'\n{keys}").into());
            let before = files.digest();
            files.add(MCP.into(), b"{}".into());
            assert_eq!((files.digest() != before, files.validate().is_err()), (changes, changes));
        }
    }

    #[test]
    fn a_file_that_could_never_work_is_refused_by_name() {
        let rows: [(&str, &[u8], &str); 8] = [
            ("stages/verify.sh", b"#!/bin/sh\n", "rename it"),
            ("stages/verify", b"exit 0\n", "#!"),
            ("stages/verify", b"\xff\xfe#\0!\0", "not UTF-8"),
            ("stages/verify", b"#!/bin/sh\r\n# caf\xe9\r\n", "not UTF-8"),
            ("prompts/review.md", b"{% if", "not a valid prompt"),
            ("prompts/review.md", b"\xef\xbb\xbf \r\n", "is empty"),
            (CONFIG, b"[checks]\rtest = 'true'\r[limits]\rrounds = '2'\r", "line 4"),
            (CONFIG, b"\xff\xfe[\0c\0", "not UTF-8"),
        ];
        for (path, content, words) in rows {
            let mut files =
                ConfigFiles { files: BTreeMap::new(), folder: ".dispatch".into(), branch: None, notice: None };
            files.add(CONFIG.into(), b"[checks]\ntest = 'true'".into());
            files.add(path.into(), content.into());
            let Err(Halt::Fault(fault)) = files.validate() else { panic!("{path} is accepted") };
            let message = format!("{}; {}", fault.fact, fault.remedy);
            assert!(
                fault.blame == Blame::Configuration && message.contains(path) && message.contains(words),
                "{message}"
            );
        }
    }
}
