//! A project's named commands: package scripts, `just` recipes and `make` targets.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::{Files, pattern};

#[derive(Clone, Copy)]
pub struct Scripts {
    pub program: &'static str,
    pub paths: &'static [&'static str],
    /// The line that starts NAME, where the file is not JSON. Its last group holds the prerequisites.
    header: Option<&'static str>,
}

pub const NPM: Scripts = Scripts { program: "npm", paths: &["package.json"], header: None };
pub const COMPOSER: Scripts = Scripts { program: "composer", paths: &["composer.json"], header: None };
/// A recipe counts only if each of its parameters may be left out.
pub const JUST: Scripts = Scripts {
    program: "just",
    paths: &["justfile", "Justfile", ".justfile"],
    header: Some(r#"^@?NAME(?:\s+(?:\*\$?[\w-]+|\+?\$?[\w-]+=(?:"[^"]*"|'[^']*'|\w+)))*\s*:($|[^=].*)"#),
};
pub const MAKE: Scripts = Scripts {
    program: "make",
    paths: &["GNUmakefile", "makefile", "Makefile"],
    header: Some(r"^(?:[\w./-]+\s+)*NAME(?:\s+[\w./-]+)*\s*::?($|[^=:].*)"),
};

/// What projects call the script that runs once, where the plain name watches or is missing. The best comes first.
const ONE_SHOT: [&str; 10] = [
    "NAME",
    "NAME:ci",
    "NAME-ci",
    "ci:NAME",
    "ci-NAME",
    "NAME:run",
    "NAME:once",
    "NAME-once",
    "NAME:unit",
    "NAME-unit",
];
const DEPTH: usize = 3;

static WATCHER: LazyLock<Regex> = LazyLock::new(|| {
    let programs = "watch|watchexec|cargo-watch|nodemon|ptw|pytest-watch(er)?|entr|bacon|phpunit-watcher";
    let options = "--watch(All|-all)?(=true)?|--looponfail|--continuous|vitest dev|(mocha|ava|tsc|vitest)( [^&|;\n]*)? -w\
         |--no-single-run|--auto-watch|[\\w:-]+:watch";
    pattern(&format!(r#"(^|[\s@"']|bin/)({programs}|{options})($|[\s;"'])"#))
});
static TURNED_OFF: LazyLock<Regex> = LazyLock::new(|| pattern(r"--watch\S*[ =]false"));
static CALL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?:^|[\s@(])(npm|pnpm|yarn|bun|just|make|MAKE|composer)\)?(?: +(?:run|run-script|-s))* +(\w[\w:.-]*)")
});

pub fn watches(command: &str) -> bool {
    // Angular watches unless it is told not to.
    let is_angular = command.contains("ng test") && !command.contains("--no-watch") && !TURNED_OFF.is_match(command);
    is_angular || WATCHER.is_match(&TURNED_OFF.replace_all(command, ""))
}

/// The scripts that `command` starts.
pub fn calls(command: &str) -> impl Iterator<Item = (Scripts, &str)> {
    CALL.captures_iter(command).map(|call| {
        let (_, [program, name]) = call.extract();
        let other = [COMPOSER, JUST, MAKE].into_iter().find(|other| other.program.eq_ignore_ascii_case(program));
        (other.unwrap_or(NPM), name)
    })
}

/// The script that does what `name` says, and then exits.
pub fn one_shot(files: &Files, scripts: Scripts, name: &str) -> Option<String> {
    let names = ONE_SHOT.iter().map(|form| form.replace("NAME", name));
    let found =
        names.filter_map(|name| Some((scripts.expanded(files, &name, DEPTH).filter(|body| !watches(body))?, name)));
    // One that only reports is better than one that edits files.
    found.min_by_key(|(body, _)| body.contains("--fix") || body.contains("--write")).map(|(_, name)| name)
}

/// `command`, followed by the text of the scripts that it starts.
pub fn expand(files: &Files, command: &str) -> String {
    with_callees(files, command, DEPTH)
}

fn with_callees(files: &Files, command: &str, depth: usize) -> String {
    let callees = calls(command).filter_map(|(scripts, name)| scripts.expanded(files, name, depth.checked_sub(1)?));
    callees.fold(command.into(), |text, callee| format!("{text}\n{callee}"))
}

impl Scripts {
    fn expanded(self, files: &Files, name: &str, depth: usize) -> Option<String> {
        Some(with_callees(files, &self.body(files, name)?, depth))
    }

    pub fn body(self, files: &Files, name: &str) -> Option<String> {
        let text = files.text(self.paths.iter().find(|path| files.has(path))?);
        let Some(header) = self.header else {
            let manifest: Value = serde_json::from_str(text).ok()?;
            let body = match &manifest["scripts"][name] {
                Value::Array(lines) => lines.iter().filter_map(Value::as_str).collect::<Vec<_>>().join("\n"),
                other => other.as_str()?.into(),
            };
            // `npm init` writes a test script that only fails.
            return (!body.contains("no test specified")).then_some(body);
        };
        if !text.contains(name) {
            return None;
        }
        let header = pattern(&header.replace("NAME", &regex::escape(name)));
        let mut lines = text.lines();
        let prerequisites = lines.find_map(|line| header.captures(line)?.get(1))?.as_str();
        let prerequisites = prerequisites.split_whitespace().take_while(|word| !word.starts_with('#'));
        let recipe = lines.take_while(|line| line.is_empty() || line.starts_with([' ', '\t'])).map(str::trim);
        let recipe = recipe.filter(|line| !line.trim_start_matches('@').starts_with('#')).map(String::from);
        let started = prerequisites.map(|name| format!("{} {name}", self.program));
        Some(started.chain(recipe).collect::<Vec<_>>().join("\n"))
    }
}
