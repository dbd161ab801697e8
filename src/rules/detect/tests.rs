use super::{Commands, Files, ci_definition, commands, worth_reading};
use crate::config::ForgeKind;

type Listing<'a> = &'a [(&'a str, &'a str)];

fn files(listing: Listing, save: fn(&str) -> String) -> Files {
    let read = worth_reading(&listing.iter().map(|(path, _)| *path).collect::<Vec<_>>());
    let mut files = Files::default();
    for (path, text) in listing {
        files.add(path, &if read.contains(path) { save(text) } else { String::new() });
    }
    files
}

/// The same, however the files were saved.
fn found(listing: Listing, installed: &str) -> Commands {
    let installed = |name: &str| installed.split(' ').any(|other| other == name);
    let clean = commands(&files(listing, |text| text.into()), &installed);
    assert_eq!(clean, commands(&files(listing, |text| format!("\u{feff}{}", text.replace('\n', "\r\n"))), &installed));
    clean
}

const SCRIPTS: (&str, &str) =
    ("package.json", r#"{"scripts": {"test": "jest", "lint": "eslint ."}, "devDependencies": {"jest": "1"}}"#);
const PACKAGE: (&str, &str) =
    ("pyproject.toml", "[project]\nname = 'a'\n[project.optional-dependencies]\ntest = []\n[tool.ruff]\n");
const UNITTEST: (&str, &str) = ("tests/test_a.py", "import unittest\n");

#[test]
fn each_kind_of_project_gets_its_setup_test_and_lint() {
    let pip = "python3 -m venv .venv && .venv/bin/pip install -q";
    let rows: &[(Listing, &str, &str)] = &[
        (&[("README.md", "")], "", "||"),
        (&[("Cargo.toml", "[package]\n")], "", "|cargo test|"),
        (
            &[("Cargo.toml", "[workspace]\n")],
            "cargo-clippy",
            "|cargo test --workspace|cargo clippy --workspace --all-targets -- -D warnings",
        ),
        (&[("go.mod", "")], "", "|go test ./...|go vet ./..."),
        (&[SCRIPTS, ("package-lock.json", "")], "", "npm ci|CI=true npm test|npm run lint"),
        (&[SCRIPTS], "", "npm install|CI=true npm test|npm run lint"),
        (&[SCRIPTS, ("pnpm-lock.yaml", "")], "", "pnpm install --frozen-lockfile|CI=true pnpm test|pnpm run lint"),
        (&[SCRIPTS, ("yarn.lock", "")], "", "yarn install --frozen-lockfile|CI=true yarn test|yarn run lint"),
        (
            &[("package.json", r#"{"packageManager": "yarn@4.1.0"}"#), ("yarn.lock", "")],
            "",
            "yarn install --immutable||",
        ),
        (&[("package.json", r#"{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}"#)], "", "||"),
        (&[("package.json", r#"{"dependencies": {}}"#), ("a.test.js", "")], "", "|node --test|"),
        (&[("package.json", "[1")], "", "||"),
        (
            &[PACKAGE, ("uv.lock", "name = \"pytest\"\n")],
            "uv",
            "uv sync --locked --extra test|uv run python -m pytest|uv run --with ruff ruff check",
        ),
        (
            &[PACKAGE, ("uv.lock", "")],
            "",
            &format!("{pip} -e '.[test]' pytest ruff|.venv/bin/python -m pytest|.venv/bin/ruff check"),
        ),
        (
            &[("requirements.txt", ""), ("Makefile", "test:\n")],
            "make",
            &format!("{pip} -r requirements.txt pytest|. .venv/bin/activate && make test|"),
        ),
        (&[UNITTEST], "pytest", "|PYTHONPATH=. pytest|"),
        (&[UNITTEST], "", "|python3 -m unittest discover -s tests|"),
        (&[UNITTEST, ("tests/__init__.py", "")], "", "|python3 -m unittest|"),
        (
            &[UNITTEST, ("tests/test_b.py", "def test_b(): pass\n")],
            "",
            &format!("{pip} pytest|.venv/bin/python -m pytest|"),
        ),
        (&[("go.mod", ""), ("requirements.txt", "")], "", "|go test ./...|go vet ./..."),
        (&[("Cargo.toml", ""), SCRIPTS], "", "npm install|cargo test && CI=true npm test|npm run lint"),
        (&[("go.mod", ""), ("Makefile", ".PHONY: lint\nall test: build\n")], "make", "|make test|go vet ./..."),
        (&[("Makefile", "test := 1\ntest-all:\nlint ::= 2\ncheck:\n")], "make", "|make check|"),
        (&[("justfile", "test *args:\nlint file:\n")], "just", "|just test|"),
        (&[("justfile", "test:\n"), ("Cargo.toml", "")], "", "|cargo test|"),
        (&[("test.sh", ""), (".gitmodules", "")], "", "git submodule update --init --recursive|bash test.sh|"),
    ];
    for (listing, installed, expected) in rows {
        let Commands { setup, test, lint, .. } = found(listing, installed);
        assert_eq!([setup, test, lint].map(Option::unwrap_or_default).join("|"), *expected, "{listing:?}");
    }
}

#[test]
fn products_are_listed_unless_git_ignores_or_tracks_them() {
    assert_eq!(found(&[("Cargo.toml", "")], "").ignore, ["/target/", "/Cargo.lock"]);
    assert_eq!(found(&[SCRIPTS, (".gitignore", "dist\n/node_modules\n")], "").ignore, ["/package-lock.json"]);
    assert!(found(&[("Cargo.toml", ""), ("Cargo.lock", ""), (".gitignore", "target\n")], "").ignore.is_empty());
}

#[test]
fn only_ci_that_reports_on_a_pull_request_counts() {
    let rows = [
        (".github/workflows/a.yml", "on:\n  pull_request:\n", true),
        (".github/workflows/a.yaml", "on:\n  - pull_request\n", true),
        (".github/workflows/a.yml", "on: [push, release]\n", true),
        (".github/workflows/a.yml", "\"on\": pull_request\n", true),
        (".github/workflows/a.yml", "on:\n  push:\n    tags: ['v*']\n#  pull_request:\n", false),
        (".github/workflows/a.yml", "on: pull_request_target\nif: github.event.pull_request\n", false),
        (".github/workflows/old/a.yml", "on: push\n", false),
        (".gitea/workflows/a.yml", "on: push\n", false),
        (".circleci/config.yml", "", true),
    ];
    for (path, text, counts) in rows {
        let files = files(&[(path, text)], |text| text.replace('\n', "\r\n"));
        assert_eq!(ci_definition(&files, ForgeKind::Github), counts.then_some(path), "{text}");
    }
    let files = files(&[(".gitea/workflows/a.yml", "on: push\n")], |text| text.into());
    assert!(ci_definition(&files, ForgeKind::Gitea).is_some());
}
