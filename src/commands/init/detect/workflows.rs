//! What a repository's CI files say: whether CI runs on pull requests, and which format and type checks it has.

use std::sync::LazyLock;

use regex::Regex;
use yaml_rust2::{Yaml, YamlLoader};

use super::tools::Language::{self, JavaScript, Php, Python, Ruby};
use super::{Files, pattern, scripts};
use crate::config::ForgeKind;
use crate::rules::ci::workflow;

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

/// The check's name, how its command starts, and the language whose setup installs that program.
/// A formatter counts only with the option that keeps it from writing.
const KNOWN: &[(&str, &str, Option<Language>)] = &[
    ("format", r"cargo (\+\S+ )?fmt .*--check", None),
    ("format", r"gofmt (-s )?-[ld]", None),
    ("format", r"(ruff format|black) (.* )?--check", Some(Python)),
    ("format", r"isort (.* )?--(check|check-only)", Some(Python)),
    ("format", r"(prettier|oxfmt) (.* )?(--check|-c|--list-different|-l)", Some(JavaScript)),
    ("format", r"biome (ci|format|check)|dprint check", Some(JavaScript)),
    ("format", r"(\./mvnw|mvn) (.* )?(spotless|fmt):check", None),
    ("format", r"(\./gradlew|gradle) (.* )?(spotless|ktlint|ktfmt)Check", None),
    ("format", r"standardrb", Some(Ruby)),
    ("format", r"php-cs-fixer (check|fix .*--dry-run)|pint (.* )?--test|phpcs", Some(Php)),
    ("types", r"mypy", Some(Python)),
    ("types", r"pyright|basedpyright|(ty|pyrefly) check", Some(Python)),
    ("types", r"tsc|vue-tsc|svelte-check|tsd|flow check", Some(JavaScript)),
    ("types", r"srb tc|steep check", Some(Ruby)),
    ("types", r"phpstan|psalm", Some(Php)),
];
/// An action, the command that it stands for, and the inputs that hold the rest of it.
const ACTIONS: [(&str, &str, &[&str]); 4] = [
    ("actions-rs/cargo@", "cargo", &["command", "args"]),
    ("actions-rust-lang/rustfmt@", "cargo fmt --all --check", &[]),
    ("astral-sh/ruff-action@", "ruff", &["args", "src"]),
    ("psf/black@", "black --check .", &[]),
];
/// gofmt exits 0 whatever it finds, and each project wraps it in its own way.
const GOFMT: &str = r#"test -z "$(gofmt -l .)""#;

/// What CI puts before a program to find it. dispatch uses the project's own environment instead.
static LAUNCHER: LazyLock<Regex> = LazyLock::new(|| {
    let uv = r"uv run( --(with|group|only-group|extra|python|package) \S+| --\S*)*|uvx";
    let others = r"(poetry|pipx|pdm) run|python3? -m|npx( --\S*)*|bunx|(pnpm|bundle|yarn) exec|pnpm|yarn|bun( run)?";
    pattern(&format!(r"^@?(({uv}|{others}) )*(\S*bin/)?"))
});
static STARTS: LazyLock<Vec<Regex>> =
    LazyLock::new(|| KNOWN.iter().map(|(_, start, _)| pattern(&format!("^({start})( |$)"))).collect());

pub struct CiCheck {
    pub name: &'static str,
    pub command: String,
    /// `None` if the command runs as CI has it.
    pub installed_by: Option<Language>,
    /// Its row of [`KNOWN`].
    row: usize,
}

impl CiCheck {
    pub fn program(&self) -> &str {
        self.command.split(' ').next().unwrap_or_default()
    }

    pub fn is_part_of(&self, script: &str) -> bool {
        simple_commands(script).any(|command| row_of(&command) == Some(self.row))
    }
}

pub fn is_workflow(path: &str, forge: ForgeKind) -> bool {
    let folders = if forge == ForgeKind::Gitea { &workflow::FOLDERS[..] } else { &[workflow::GITHUB_FOLDER] };
    let name = folders.iter().find_map(|folder| path.strip_prefix(folder));
    name.is_some_and(|name| !name.contains('/') && (name.ends_with(".yml") || name.ends_with(".yaml")))
}

/// A file that defines CI for a pull request. A workflow for releases or for the default branch alone would never
/// report on one, and the task would wait for CI that never starts.
pub fn ci_definition<'a>(files: &'a Files, forge: ForgeKind, base: &str) -> Option<&'a str> {
    let is_other_ci = |path: &str| OTHER_CI.iter().any(|start| path.starts_with(start));
    files.paths().find(|path| is_other_ci(path) || runs_on_pulls(files, path, forge, Some(base)))
}

fn runs_on_pulls(files: &Files, path: &str, forge: ForgeKind, base: Option<&str>) -> bool {
    is_workflow(path, forge) && workflow::tests_pulls(files.text(path), base)
}

/// The format and type checks that run on pull requests. CI often repeats one, so each row counts once.
pub fn checks(files: &Files) -> Vec<CiCheck> {
    let workflows = files.paths().filter(|path| runs_on_pulls(files, path, ForgeKind::Gitea, None));
    let workflows = workflows.flat_map(|path| YamlLoader::load_from_str(files.text(path)).unwrap_or_default());
    let mut checks: Vec<CiCheck> = Vec::new();
    for script in workflows.flat_map(|workflow| scripts_at_root(&workflow)) {
        let at_root = simple_commands(&script).take_while(|command| !command.starts_with("cd "));
        for check in at_root.filter_map(|command| recognise(files, &command)) {
            if checks.iter().all(|other| other.row != check.row) {
                checks.push(check);
            }
        }
    }
    checks
}

/// The scripts of the steps that must pass, and that run in the repository's top folder.
fn scripts_at_root(workflow: &Yaml) -> Vec<String> {
    let counts = |part: &&Yaml| {
        let folders = [&part["working-directory"], &part["defaults"]["run"]["working-directory"]];
        folders.iter().all(|folder| matches!(folder.as_str(), None | Some("." | "./")))
            && part["continue-on-error"].as_bool() != Some(true)
    };
    let jobs = Some(workflow).filter(counts).and_then(|workflow| workflow["jobs"].as_hash());
    let jobs = jobs.into_iter().flat_map(|jobs| jobs.values()).filter(counts);
    let steps = jobs.filter_map(|job| job["steps"].as_vec()).flatten().filter(counts);
    steps.filter_map(|step| step["run"].as_str().map(String::from).or_else(|| action(step))).collect()
}

fn action(step: &Yaml) -> Option<String> {
    let uses = step["uses"].as_str()?;
    let (_, command, inputs) = ACTIONS.iter().find(|(name, ..)| uses.starts_with(name))?;
    let inputs = inputs.iter().filter_map(|input| step["with"][*input].as_str());
    Some(inputs.fold(command.to_string(), |command, input| format!("{command} {input}")))
}

fn simple_commands(script: &str) -> impl Iterator<Item = String> + use<> {
    let script = script.replace("\\\n", " ").replace("&&", "\n");
    let words =
        |line: &str| line.split_whitespace().take_while(|word| !word.starts_with('#')).collect::<Vec<_>>().join(" ");
    script.lines().map(words).collect::<Vec<_>>().into_iter()
}

fn row_of(command: &str) -> Option<usize> {
    let command = command.find("gofmt ").map_or(command, |start| &command[start..]);
    let bare = LAUNCHER.replace(command, "");
    STARTS.iter().position(|start| start.is_match(&bare))
}

fn recognise(files: &Files, command: &str) -> Option<CiCheck> {
    let expanded = scripts::expand(files, command);
    let row = simple_commands(&expanded).find_map(|command| row_of(&command))?;
    let (name, _, language) = KNOWN[row];
    let is_script = expanded != command;
    if !is_script && command.contains("gofmt ") {
        return Some(CiCheck { name, command: GOFMT.into(), installed_by: None, row });
    }
    // Variables and shell syntax may mean something only on the CI runner.
    let is_portable = !command.contains(['$', '`', '|', ';', '<', '>', '&']);
    let writes = expanded.split_whitespace().any(|word| ["--write", "--fix", "--apply", "-w"].contains(&word));
    // A build script that happens to call the compiler is not a type check.
    let builds = scripts::calls(command).any(|(_, script)| script.contains("build") || script.starts_with("test"))
        && !command.contains("type");
    let language = if is_script { None } else { language };
    let (command, installed_by) = match language {
        Some(language) => (LAUNCHER.replace(command, "").into(), Some(language)),
        None => (command.into(), None),
    };
    (is_portable && !writes && !builds && !scripts::watches(&expanded)).then_some(CiCheck {
        name,
        command,
        installed_by,
        row,
    })
}
