//! What `package.json` says.

use serde_json::Value;

use super::{Files, scripts};

fn package(files: &Files) -> Value {
    serde_json::from_str(files.text("package.json")).unwrap_or_default()
}

pub fn is_project(files: &Files) -> bool {
    package(files).is_object()
}

/// `packageManager` decides. Without it, the manager's own files do.
pub fn uses(files: &Files, manager: &str, own_files: &[&str]) -> bool {
    match package(files)["packageManager"].as_str() {
        Some(declared) => declared.starts_with(manager),
        None => is_project(files) && own_files.iter().any(|path| files.has(path)),
    }
}

pub fn needs_packages(files: &Files) -> bool {
    let package = package(files);
    ["dependencies", "devDependencies", "workspaces"].iter().any(|kind| package[kind].to_string().contains('"'))
}

pub fn as_subcommand(script: String) -> String {
    if script == "test" { script } else { format!("run {script}") }
}

/// The command of a `test` script that watches only because of an option, without that option.
pub fn unwatched_test(files: &Files) -> Option<String> {
    let script = scripts::NPM.body(files, "test").filter(|script| !script.contains(['&', '|', ';', '=', '$']))?;
    let words = script.split_whitespace().filter(|word| !["--watch", "--watchAll"].contains(word));
    let command = words.collect::<Vec<_>>().join(" ");
    (scripts::watches(&script) && !scripts::watches(&command)).then_some(command)
}

/// Whether the tests are a plain `bun test`, to which options can be added.
pub fn uses_bun_test(files: &Files) -> bool {
    let has_tests = || files.paths().any(|path| [".test.", ".spec.", "_test."].iter().any(|part| path.contains(part)));
    match scripts::one_shot(files, scripts::NPM, "test") {
        Some(name) => scripts::NPM.body(files, &name).is_some_and(|body| body.trim() == "bun test"),
        None => unwatched_test(files).map_or_else(has_tests, |command| command == "bun test"),
    }
}
