//! Imports run one way, and the lower layers do no I/O. The order is the one that `src/main.rs` states.

use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

const FIRST_PURE_LAYER: &str = "render";
/// These live beside their one user, and are pure all the same.
const PURE_MODULES: &[&str] = &[
    "commands/init/detect",
    "commands/init/starter.rs",
    "commands/report/figures",
    "commands/report/page",
    "commands/schedule/definitions",
    "commands/schedule/protected_folders.rs",
    "evidence/code_diff.rs",
    "evidence/doctests.rs",
    "evidence/extra_test.rs",
    "evidence/edited.rs",
    "evidence/judge.rs",
    "evidence/effect.rs",
    "evidence/lost/doctests.rs",
    "evidence/lost/edited.rs",
    "evidence/lost/mod.rs",
    "evidence/lost/moved.rs",
    "evidence/lost/places.rs",
    "evidence/reports.rs",
    "evidence/rust/docs.rs",
    "evidence/rust/mod.rs",
    "evidence/source/reader.rs",
    "evidence/source/scanned.rs",
    "evidence/split.rs",
    "evidence/test_text.rs",
    "sandbox/package_settings.rs",
];
const IO: &str = r"\b(fs|io|net|process|env|thread|os|duct|tempfile|which|rustix|sysinfo|ureq|etcetera|indicatif)::|\bstd::(\{[^;]*\b)?(fs|io|net|process|env|thread|os)\b|\b(e?print(ln)?|dbg)!|::now\b|\.(exists|is_file|is_dir|read_dir|canonicalize|metadata)\(";

fn source() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src")
}

fn layers() -> Vec<String> {
    let main = fs::read_to_string(source().join("main.rs")).unwrap();
    let (_, order) = main.split_once("listed after it here:").expect("main.rs states the order");
    let order = order.split('.').next().unwrap().replace("//!", "");
    order.split(',').map(|layer| layer.trim().to_owned()).collect()
}

/// Each file by its path from `src`, with its code less the comments.
fn files(path: &Path) -> Vec<(PathBuf, String)> {
    if path.is_dir() {
        return fs::read_dir(path).unwrap().flat_map(|entry| files(&entry.unwrap().path())).collect();
    } else if path.extension().is_none_or(|extension| extension != "rs") {
        return Vec::new();
    }
    let text = fs::read_to_string(path).unwrap();
    let code: Vec<&str> = text.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
    vec![(path.strip_prefix(source()).unwrap().into(), code.join("\n"))]
}

/// What the code names directly under the crate's root.
fn imported(file: &Path, code: &str) -> Vec<String> {
    let depth = file.components().count() - usize::from(file.ends_with("mod.rs"));
    let tokens: Vec<&str> = Regex::new(r"\w+|::|\S").unwrap().find_iter(code).map(|token| token.as_str()).collect();
    let mut found = Vec::new();
    // How many modules below the root the path so far leads, now and at each open brace.
    let mut level: Option<usize> = None;
    let mut groups: Vec<Option<usize>> = Vec::new();
    for token in tokens {
        match token {
            "::" | "self" => {}
            "crate" => level = Some(0),
            "super" => level = Some(level.unwrap_or(depth).saturating_sub(1)),
            "{" => groups.push(level),
            "}" => {
                level = None;
                _ = groups.pop();
            }
            "," => level = groups.last().copied().flatten(),
            name => found.extend((level.take() == Some(0) && name != ")").then(|| name.to_owned())),
        }
    }
    found
}

#[test]
fn each_layer_imports_only_from_those_below_it() {
    let layers = layers();
    let mut imports = 0;
    for (file, code) in files(&source()).into_iter().filter(|(file, _)| file != Path::new("main.rs")) {
        let own = file.iter().next().unwrap().to_str().unwrap().trim_end_matches(".rs");
        let position = layers.iter().position(|layer| layer == own).expect("main.rs lists every layer");
        for name in imported(&file, &code) {
            assert!(layers[position..].contains(&name), "{} imports `{name}`, which is not below it", file.display());
            imports += 1;
        }
    }
    assert!(imports > 100, "only {imports} imports were found");
}

#[test]
fn the_lower_layers_do_no_io() {
    let layers = layers();
    let io = Regex::new(IO).unwrap();
    let lower = &layers[layers.iter().position(|layer| layer == FIRST_PURE_LAYER).unwrap()..];
    for layer in lower.iter().map(String::as_str).chain(PURE_MODULES.iter().copied()) {
        let files = files(&source().join(layer));
        assert!(!files.is_empty(), "{layer} has no files");
        for (file, code) in files {
            assert_eq!(io.find(&code).map(|found| found.as_str()), None, "in {}", file.display());
        }
    }
}

#[test]
fn every_way_to_write_an_import_is_seen() {
    let rows: [(&str, &str, &[&str]); 8] = [
        ("rules/a.rs", "let x = crate::cli::main();", &["cli"]),
        ("rules/a.rs", "use crate::{model::{Task, Sha},\n cli, host::git};", &["model", "cli", "host"]),
        ("rules/a.rs", "use super::super::cli::X; use super::gate;", &["cli"]),
        ("rules/a.rs", "use super::{gate, super::{cli, host}};", &["cli", "host"]),
        ("rules/mod.rs", "use super::cli;", &["cli"]),
        ("forge/local/a.rs", "use super::super::Forge; pub(crate) fn f(a: A, b: B) {}", &[]),
        ("rules/a.rs", "use crate::*;", &["*"]),
        ("rules/a.rs", "use crate as root;", &["as"]),
    ];
    for (file, code, names) in rows {
        assert_eq!(imported(Path::new(file), code), names, "{code}");
    }
    let io = Regex::new(IO).unwrap();
    for code in ["use std::{fmt, fs};", "std::env::var(name)", "Utc::now()", "eprintln!()", "path.exists()"] {
        assert!(io.is_match(code), "{code}");
    }
}
