//! Works out a project's commands, and whether it has CI, from its files.

mod node;
mod python;

use std::collections::BTreeMap;

use regex::Regex;

use crate::config::ForgeKind;

const MAKEFILES: [&str; 3] = ["GNUmakefile", "makefile", "Makefile"];
const JUSTFILES: [&str; 3] = ["justfile", "Justfile", ".justfile"];
const MANIFESTS: [&str; 5] = [".gitignore", "Cargo.toml", "package.json", "pyproject.toml", "uv.lock"];
const OTHER_CI: [&str; 8] = [
    ".circleci/",
    ".buildkite/",
    ".woodpecker/",
    ".woodpecker.y",
    ".drone.yml",
    ".travis.yml",
    "azure-pipelines.yml",
    "Jenkinsfile",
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
        let pattern = Regex::new(pattern).expect("the patterns are ours");
        self.text(path).lines().any(|line| pattern.is_match(line))
    }
}

pub fn worth_reading<'a>(paths: &[&'a str]) -> Vec<&'a str> {
    let is_named = |path: &&str| [&MANIFESTS[..], &MAKEFILES, &JUSTFILES].concat().contains(path);
    let named = paths.iter().copied().filter(|path| is_named(path) || is_workflow(path, ForgeKind::Gitea));
    named.chain(paths.iter().copied().filter(|path| python::is_test(path)).take(SAMPLED_TESTS)).collect()
}

#[derive(Debug, Default, Clone, PartialEq)]
pub struct Commands {
    /// The tools that were recognised.
    pub tools: Vec<&'static str>,
    pub setup: Option<String>,
    pub test: Option<String>,
    pub lint: Option<String>,
    /// What the commands leave behind that `.gitignore` does not name.
    pub ignore: Vec<String>,
}

/// One language's part of a project.
#[derive(Default)]
struct Toolchain {
    name: &'static str,
    setup: Option<String>,
    test: Option<String>,
    lint: Option<String>,
    artifacts: Vec<&'static str>,
    /// A prefix that puts this toolchain's programs on `PATH` for `make` or `just`.
    prefix: &'static str,
}

pub type Installed<'a> = &'a dyn Fn(&str) -> bool;

pub fn commands(files: &Files, installed: Installed) -> Commands {
    let found =
        [submodules(files), cargo(files, installed), go(files), python::find(files, installed), node::find(files)];
    let found: Vec<Toolchain> = found.into_iter().flatten().collect();
    // One command, since a new test must make `checks.test` fail whichever language it is in.
    let joined = |part: fn(&Toolchain) -> Option<&str>| {
        Some(found.iter().filter_map(part).collect::<Vec<_>>().join(" && ")).filter(|command| !command.is_empty())
    };
    let is_ignored = |artifact: &str| {
        let bare = |pattern: &str| pattern.trim().trim_start_matches("**/").trim_matches('/').to_owned();
        files.text(".gitignore").lines().any(|line| bare(line) == bare(artifact))
    };
    let artifacts = found.iter().flat_map(|toolchain| &toolchain.artifacts);
    let mut commands = Commands {
        tools: found.iter().map(|toolchain| toolchain.name).collect(),
        setup: joined(|toolchain| toolchain.setup.as_deref()),
        test: joined(|toolchain| toolchain.test.as_deref()),
        lint: joined(|toolchain| toolchain.lint.as_deref()),
        ignore: artifacts.filter(|artifact| !is_ignored(artifact)).map(|artifact| artifact.to_string()).collect(),
    };

    // The project's own `test` or `lint` target overrides the language's default command.
    let prefix: String = found.iter().map(|toolchain| toolchain.prefix).collect();
    for (target, command) in [("test", &mut commands.test), ("lint", &mut commands.lint)] {
        if let Some(runner) = runner_of(target, files, installed) {
            *command = Some(format!("{prefix}{runner} {target}"));
            commands.tools.extend((!commands.tools.contains(&runner)).then_some(runner));
        }
    }
    if commands.test.is_none() && runner_of("check", files, installed) == Some("make") {
        commands.test = Some("make check".into());
    } else if commands.test.is_none() && files.has("test.sh") {
        commands.test = Some("bash test.sh".into());
    }
    commands
}

fn runner_of(target: &str, files: &Files, installed: Installed) -> Option<&'static str> {
    // A recipe counts only if each of its parameters may be left out.
    let recipe = format!(r#"^@?{target}(\s+(\*\$?[\w-]+|\+?\$?[\w-]+=("[^"]*"|'[^']*'|\w+)))*\s*:($|[^=])"#);
    let rule = format!(r"^([\w./-]+\s+)*{target}(\s+[\w./-]+)*\s*::?($|[^=:])");
    let runners = [("just", JUSTFILES, recipe), ("make", MAKEFILES, rule)];
    let found = runners
        .iter()
        .find(|(name, paths, pattern)| paths.iter().any(|path| files.has_line(path, pattern)) && installed(name));
    found.map(|(name, ..)| *name)
}

fn submodules(files: &Files) -> Option<Toolchain> {
    let setup = Some("git submodule update --init --recursive".into());
    files.has(".gitmodules").then(|| Toolchain { name: "submodules", setup, ..Toolchain::default() })
}

fn cargo(files: &Files, installed: Installed) -> Option<Toolchain> {
    let all = if files.has_line("Cargo.toml", r"^\s*\[workspace[.\]]") { " --workspace" } else { "" };
    files.has("Cargo.toml").then(|| Toolchain {
        name: "Cargo",
        test: Some(format!("cargo test{all}")),
        lint: installed("cargo-clippy").then(|| format!("cargo clippy{all} --all-targets -- -D warnings")),
        artifacts: ["/target/"].into_iter().chain((!files.has("Cargo.lock")).then_some("/Cargo.lock")).collect(),
        ..Toolchain::default()
    })
}

fn go(files: &Files) -> Option<Toolchain> {
    let (test, lint) = (Some("go test ./...".into()), Some("go vet ./...".into()));
    files.has("go.mod").then(|| Toolchain { name: "Go", test, lint, ..Toolchain::default() })
}

fn is_workflow(path: &str, forge: ForgeKind) -> bool {
    let (folder, name) = path.rsplit_once('/').unwrap_or_default();
    let own = forge == ForgeKind::Gitea && [".gitea/workflows", ".forgejo/workflows"].contains(&folder);
    (own || folder == ".github/workflows") && (name.ends_with(".yml") || name.ends_with(".yaml"))
}

/// A file that defines CI for a pull request. A workflow for releases or for the default branch alone would never
/// report on one, and the task would wait for CI that never starts.
pub fn ci_definition(files: &Files, forge: ForgeKind) -> Option<&str> {
    let on_pull = r#"^\s*(- )?pull_request\s*(:|#|$)|^["']?on["']?\s*:[^#]*\b(pull_request\b|push\s*($|[,\]#]))"#;
    files.paths().find(|path| {
        OTHER_CI.iter().any(|start| path.starts_with(start))
            || is_workflow(path, forge) && files.has_line(path, on_pull)
    })
}

#[cfg(test)]
mod tests;
