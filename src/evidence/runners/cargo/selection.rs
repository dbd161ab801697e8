//! Makes cargo and nextest start their binaries through `cargo.sh`, which obeys the rules that are written here.

use std::path::{Path, PathBuf};

use super::source::Source;
use crate::evidence::runners::{Request, read_report};
use crate::evidence::rust::InlineTests;
use crate::model::{Result, Selection};

/// cargo splits this at spaces, which the folder's path may hold.
const RUNNER: &str = r#"bash -c .${IFS}"$DISPATCH_CARGO_FOLDER/cargo.sh" bash"#;
/// The toolchain need not be for dispatch's own system. A build for any other target runs all its tests.
const SYSTEMS: [&str; 3] = ["UNKNOWN_LINUX_GNU", "UNKNOWN_LINUX_MUSL", "APPLE_DARWIN"];
const RUSTDOC_FLAGS: &str = "CARGO_BUILD_RUSTDOCFLAGS";

#[derive(Default)]
pub(super) struct Rules {
    /// Ids, with `*` for any text.
    pub kept: Vec<String>,
    pub dropped: Vec<String>,
    /// rustdoc cannot choose by id, so either all of them run or none.
    pub has_doctests: bool,
}

pub fn prepare(request: &Request) -> Result<Vec<String>> {
    let is_whole = *request.only == Selection::All;
    let is_quiet = request.command.split_whitespace().any(|word| word == "-q" || word == "--quiet");
    let is_needed = !is_whole || !request.known_failures.is_empty() || is_quiet && request.command.contains("cargo");
    if !is_needed || has_own_runner(request) {
        return Ok(Vec::new());
    }

    let read = |path: &str| read_report(&request.root.join(path)).unwrap_or_default();
    let rules = Rules::new(request.only, request.known_failures, read);
    request.write(&[("cargo.sh", include_str!("../../reporters/cargo.sh")), ("cargo.rules", &rules.text())])?;

    let machine = std::env::consts::ARCH.to_uppercase();
    let mut variables = SYSTEMS.map(|system| format!("CARGO_TARGET_{machine}_{system}_RUNNER={RUNNER}")).to_vec();
    if !rules.has_doctests && request.own.get(RUSTDOC_FLAGS).is_none() {
        variables.push(format!("{RUSTDOC_FLAGS}=--test-args=no-doctest-is-selected"));
    }
    if !is_whole {
        variables.extend(["DISPATCH_CARGO_CARRIES_ON=1".into(), "NEXTEST_NO_TESTS=pass".into()]);
    }
    let names: Vec<&str> = variables.iter().filter_map(|variable| variable.split('=').next()).collect();
    variables.push(format!("DISPATCH_CARGO_VARIABLES={}", names.join(" ")));
    variables.push(format!("DISPATCH_CARGO_FOLDER={}", request.folder.display()));
    Ok(variables)
}

impl Rules {
    pub fn new(only: &Selection, known_failures: &[String], read: impl Fn(&str) -> String) -> Self {
        let known: Vec<String> = known_failures.iter().map(|entry| entry.trim().into()).collect();
        let may_be_doctest = |id: &String| id.contains(".rs") || id.contains(".md") || id.contains('*');
        let by_id =
            |ids: Vec<String>| Self { has_doctests: ids.iter().any(may_be_doctest), kept: ids, dropped: vec![] };
        match only {
            Selection::All => Self { kept: vec!["*".into()], dropped: known, has_doctests: true },
            Selection::Tests(ids) => by_id(ids.clone()),
            Selection::KnownFailures => by_id(known),
            Selection::Files(paths) => {
                let mut rules = Self { dropped: known, ..Self::default() };
                rules.has_doctests = paths.iter().any(|path| path.ends_with(".md"));
                for path in paths.iter().filter(|path| path.ends_with(".rs")) {
                    let text = read(path);
                    rules.kept.extend(Source::of(path, &text).patterns());
                    rules.has_doctests |= InlineTests::of(&text).has_doctests();
                }
                rules
            }
        }
    }

    fn text(&self) -> String {
        let signed = self.kept.iter().map(|id| ("+", id)).chain(self.dropped.iter().map(|id| ("-", id)));
        // No Rust test has a line break in its name.
        signed.filter(|(_, id)| !id.contains('\n')).flat_map(|(sign, id)| [sign, id, "\n"]).collect()
    }
}

/// Our variable would take the place of that runner.
fn has_own_runner(request: &Request) -> bool {
    let is_runner = |name: &str| name.starts_with("CARGO_TARGET_") && name.ends_with("_RUNNER");
    let home = request.own.get("HOME").map(|home| Path::new(home).join(".cargo"));
    let cargo_home = request.own.get("CARGO_HOME").map(|folder| request.root.join(folder)).or(home);
    let above = request.root.ancestors().map(|folder| folder.join(".cargo"));
    // The command may change to any folder.
    let below = || crate::evidence::runners::folders(request.root).into_iter().map(|folder| folder.join(".cargo"));
    let names_runner = |folder: PathBuf| {
        let mut texts = ["config.toml", "config"].into_iter().filter_map(|name| {
            let path = folder.join(name).canonicalize().ok()?;
            read_report(&path)
        });
        texts.any(|text| may_set_runner(&text))
    };
    request.own.variables().keys().any(|name| name.to_str().is_some_and(is_runner))
        || request.command.split_whitespace().any(|word| word == "miri" || word.split('=').next() == Some("--config"))
        || above.chain(cargo_home).any(names_runner)
        || below().any(names_runner)
}

pub(super) fn may_set_runner(config: &str) -> bool {
    let Ok(config) = config.trim_start_matches('\u{feff}').parse::<toml::Table>() else { return true };
    let targets = config.get("target").and_then(toml::Value::as_table);
    // A runner for WebAssembly or a microcontroller is never replaced.
    let is_replaced =
        |target: &str| target.starts_with("cfg(") || target.contains("linux") || target.contains("darwin");
    config.contains_key("include")
        || targets.into_iter().flatten().any(|(target, keys)| is_replaced(target) && keys.get("runner").is_some())
}
