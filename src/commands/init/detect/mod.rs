//! Works out a project's commands, its CI and its habits from its files and history.

pub mod environment;
mod node;
mod python;
mod scripts;
mod sign;
pub mod signoff;
mod tools;
mod workflows;

use std::collections::BTreeMap;

use regex::Regex;

use self::tools::{Choices, PLACEHOLDERS, TOOLS, Tool};
pub use self::workflows::ci_definition;
use crate::config::ForgeKind;

const MANIFESTS: [&str; 10] = [
    ".gitignore",
    "Cargo.toml",
    "package.json",
    "composer.json",
    "pyproject.toml",
    "uv.lock",
    "poetry.lock",
    "manage.py",
    "setup.cfg",
    "tox.ini",
];
const SAMPLED_TESTS: usize = 20;

/// Every path of a commit, with the text of those that are [`worth_reading`].
#[derive(Default)]
pub struct Files(BTreeMap<String, String>);

impl Files {
    pub fn add(&mut self, path: &str, text: &str) {
        self.0.insert(path.into(), text.trim_start_matches('\u{feff}').replace("\r\n", "\n"));
    }

    fn has(&self, path: &str) -> bool {
        self.0.contains_key(path)
    }

    fn text(&self, path: &str) -> &str {
        self.0.get(path).map_or("", String::as_str)
    }

    fn paths(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    fn has_line(&self, path: &str, pattern: &str) -> bool {
        let pattern = self::pattern(pattern);
        self.text(path).lines().any(|line| pattern.is_match(line))
    }
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the patterns are ours")
}

pub fn worth_reading<'a>(paths: &[&'a str]) -> Vec<&'a str> {
    let names = [&MANIFESTS[..], scripts::MAKE.paths, scripts::JUST.paths].concat();
    let named = paths.iter().filter(|path| names.contains(path) || workflows::is_workflow(path, ForgeKind::Gitea));
    named.chain(paths.iter().filter(|path| python::is_test(path)).take(SAMPLED_TESTS)).copied().collect()
}

#[derive(Debug, Default, Clone, PartialEq)]
pub struct Commands {
    /// The tools that were recognised.
    pub tools: Vec<&'static str>,
    pub setup: Option<String>,
    pub test: Option<String>,
    /// To try before `test`, if that fails by itself.
    pub build: Option<String>,
    /// Those of `lint`, `format` and `types` that the project has, with their commands.
    pub others: Vec<(&'static str, String)>,
    /// For `evidence.report`.
    pub report: Option<String>,
    /// What the commands leave behind that `.gitignore` does not name.
    pub ignore: Vec<String>,
}

pub type Installed<'a> = &'a dyn Fn(&str) -> bool;

/// A project, with the rows of the table that match it.
struct Detected<'a> {
    files: &'a Files,
    installed: Installed<'a>,
    tools: Vec<&'static Tool>,
}

pub fn commands(files: &Files, installed: Installed) -> Commands {
    let mut project = Detected { files, installed, tools: Vec::new() };
    for tool in TOOLS {
        if project.tools.iter().all(|other| other.language != tool.language) && tool.sign.holds(files, installed) {
            project.tools.push(tool);
        }
    }
    let mut tools: Vec<&str> = project.tools.iter().map(|tool| tool.name).collect();
    // The project's own target overrides the language's default command.
    let mut command = |target: &str, default: fn(&Tool) -> Choices| match project.own_target(target) {
        Some((runner, command)) => {
            if !tools.contains(&runner) {
                tools.push(runner);
            }
            Some(command)
        }
        None => joined(&project.each(default)),
    };
    let test = command("test", |tool| tool.test).or_else(|| project.last_resort());
    let lint = command("lint", |tool| tool.lint);
    let from_ci = project.ci_checks(&[&test, &lint].map(|command| command.as_deref().unwrap_or_default()).join("\n"));
    Commands {
        tools,
        setup: joined(&project.each(|tool| tool.setup)),
        test,
        build: joined(&project.each(|tool| tool.build)),
        others: lint.map(|lint| ("lint", lint)).into_iter().chain(from_ci).collect(),
        // dispatch reads only the report, which would hide the tests of a second runner.
        report: if project.each(|tool| tool.test).len() == 1 { project.each(|tool| tool.report).pop() } else { None },
        ignore: project.unignored_artifacts(),
    }
}

/// One command, since a new test must make `checks.test` fail whichever language it is in.
fn joined(commands: &[String]) -> Option<String> {
    (!commands.is_empty()).then(|| commands.join(" && "))
}

impl Detected<'_> {
    fn each(&self, part: fn(&Tool) -> Choices) -> Vec<String> {
        self.tools.iter().filter_map(|tool| self.choose(tool, part(tool))).collect()
    }

    fn choose(&self, tool: &Tool, choices: Choices) -> Option<String> {
        let mut possible = choices.iter().filter(|(sign, _)| sign.holds(self.files, self.installed));
        possible.find_map(|(_, template)| {
            let mut command = template.replace("{exec}", tool.exec);
            if template.contains("{run}") {
                command = command.replace("{run}", &self.choose(tool, tool.program)?);
            }
            let mut used = PLACEHOLDERS.iter().filter(|(name, _)| template.contains(name));
            used.try_fold(command, |command, (name, value)| Some(command.replace(name, &value(self.files)?)))
        })
    }

    fn prefix(&self) -> String {
        self.tools.iter().map(|tool| tool.prefix).collect()
    }

    /// The runner, and the command.
    fn own_target(&self, target: &str) -> Option<(&'static str, String)> {
        [scripts::JUST, scripts::MAKE].into_iter().filter(|runner| (self.installed)(runner.program)).find_map(
            |runner| {
                let target = scripts::one_shot(self.files, runner, target)?;
                Some((runner.program, format!("{}{} {target}", self.prefix(), runner.program)))
            },
        )
    }

    fn last_resort(&self) -> Option<String> {
        let check = self.own_target("check").filter(|(runner, _)| *runner == "make").map(|(_, command)| command);
        check.or_else(|| self.files.has("test.sh").then(|| "bash test.sh".into()))
    }

    /// The format and type checks of the repository's CI, apart from those that the `chosen` commands run anyway.
    fn ci_checks(&self, chosen: &str) -> Vec<(&'static str, String)> {
        let chosen = scripts::expand(self.files, chosen);
        let mut found = BTreeMap::<_, Vec<String>>::new();
        for check in workflows::checks(self.files).iter().filter(|check| !check.is_part_of(&chosen)) {
            let start = match check.installed_by {
                None if ["make", "just"].contains(&check.program()) => self.prefix(),
                None => String::new(),
                Some(language) => match self.tools.iter().find(|tool| tool.language == language) {
                    Some(tool) => tool.exec.replace("{uv-exec}", &python::uv_run(self.files, check.program())),
                    None => continue,
                },
            };
            found.entry(check.name).or_default().push(start + &check.command);
        }
        found.into_iter().filter_map(|(name, commands)| Some((name, joined(&commands)?))).collect()
    }

    fn unignored_artifacts(&self) -> Vec<String> {
        let bare = |pattern: &str| pattern.trim().trim_start_matches("**/").trim_matches('/').to_owned();
        let is_ignored =
            |artifact: &str| self.files.text(".gitignore").lines().any(|line| bare(line) == bare(artifact));
        let artifacts = self.tools.iter().flat_map(|tool| tool.artifacts);
        let left = artifacts.filter(|(sign, artifact)| sign.holds(self.files, self.installed) && !is_ignored(artifact));
        left.map(|(_, artifact)| artifact.to_string()).collect()
    }
}

#[cfg(test)]
mod tests;
