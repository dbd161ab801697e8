use super::fixtures::{change, config, table};
use crate::model::Flag;
use crate::model::FlagKind::{self, *};
use crate::rules::diff::risks::{self, Texts};

/// Each file is a path, its old text and its new one.
fn flags(files: &[(&str, &str, &str)]) -> Vec<Flag> {
    let config = config("lint = \"cd . && './tools/lint.sh' --config=lint.yml -r requirements.txt\"");
    let mut texts = Texts::default();
    let mut changes = Vec::new();
    for (path, old, new) in files {
        let mut change = change(path, old, new);
        change.hunks[0].new_line = 1;
        if risks::needs_text(&change) {
            texts.before.insert(path, old.to_string());
            texts.after.insert(path, new.to_string());
        }
        changes.push(change);
    }
    risks::flags(&changes, &texts, &config)
}

#[test]
fn some_paths_are_flagged_for_any_change() {
    let groups = [
        ("test.sh tools/lint.sh lint.yml app/package.json Makefile .cargo/config.toml", Some(ChecksChanged)),
        ("ruff.toml .flake8 web/.eslintignore tsconfig.app.json mypy.ini .clippy.toml", Some(LinterChanged)),
        ("shop/migrations/0002_a.py db/migrate/1_a.rb alembic/versions/a.py db/migration/V1__a.sql", Some(Migration)),
        ("src/test.sh Cargo.lock migrations/__init__.py docs/migrations/v2.md src/migrate/run.go", None),
        ("tests/migrations/test_a.py src/tsconfig.rs", None),
    ];
    let rows = groups.iter().flat_map(|(paths, kind)| paths.split(' ').map(|path| (path, Vec::from_iter(*kind))));
    table(&Vec::from_iter(rows), |path| flags(&[(path, "a", "b")]).iter().map(|flag| flag.kind).collect());
}

#[test]
fn a_manifest_is_flagged_for_what_changed_in_it() {
    const CARGO: &str = "[package]\nversion = '1.0.0'\n[dependencies]\na = '1'\n";
    const NPM: &str = r#"{"version": "1", "scripts": {"test": "jest"}, "dependencies": {"a": "^1"}}"#;
    const PYTHON: &str = "[project]\nname = 'x'\ndependencies = ['A_b>=1']\n";
    const GO: &str = "module x\nrequire (\n\ta.io/a v1.0.0\n)\n";
    let new = |name: &str| vec![(NewDependency, name.to_owned())];
    let only = |kind: FlagKind| vec![(kind, String::new())];
    let rows = [
        (("Cargo.toml", CARGO, CARGO.replace('1', "2")), vec![]),
        (("Cargo.toml", CARGO, CARGO.replace("[dep", "[dev-dep") + "own.path = '../own'"), vec![]),
        (("Cargo.toml", CARGO, format!("{CARGO}[target.'cfg(unix)'.dependencies]\nb = '1'")), new("b")),
        (("Cargo.toml", CARGO, CARGO.replace("a = '1'", "a.git = 'https://x.test/a'")), new("a")),
        (("Cargo.toml", CARGO, format!("{CARGO}[lints.rust]\nunused = 'allow'")), only(LinterChanged)),
        (("Cargo.toml", CARGO, format!("{CARGO}[lib]\ntest = false")), only(ChecksChanged)),
        (("package.json", NPM, format!("\u{feff}{}\r\n", NPM.replace('1', "2"))), vec![]),
        (("package.json", NPM, NPM.replace(r#""a""#, r#""@b/c": "1", "a""#)), new("@b/c")),
        (("package.json", NPM, NPM.replace("jest", "true")), only(ChecksChanged)),
        (("pyproject.toml", PYTHON, PYTHON.replace("A_b>=1", "a-b[x]==2")), vec![]),
        (("pyproject.toml", PYTHON, format!("{PYTHON}[dependency-groups]\ndev = ['c']")), new("c")),
        (("pyproject.toml", PYTHON, format!("{PYTHON}[tool.ruff]\nignore = ['F']")), only(LinterChanged)),
        (("requirements.txt", "a==1", "# b\na==2 \\\n    --hash=sha256:0\r\n".into()), vec![]),
        (("requirements.txt", "", "a\nb>1 ; os_name == 'nt'".into()), new("a b")),
        (("requirements.txt", "a", "--index-url https://x.test\na".into()), only(ChecksChanged)),
        (("go.mod", GO, GO.replace("v1.0.0", "v1.1.0\n\tb.io/b v1.0.0 // indirect")), vec![]),
        (("go.mod", GO, format!("{GO}require b.io/b v1.0.0")), new("b.io/b")),
        (("Gemfile", "gem 'a'", "gem 'a', '2'\ngem \"b\"".into()), new("b")),
    ];
    table(&rows, |(path, old, new)| {
        flags(&[(path, old, new)]).iter().map(|flag| (flag.kind, flag.names.join(" "))).collect()
    });
}

#[test]
fn only_a_suppression_that_is_new_and_in_force_is_flagged() {
    let rows = [
        (("a.py", "import os", "# it's\nimport os  # NOQA: F401\r\nx = '#'  # type: ignore"), vec![2, 3]),
        (("a.py", "f(1)  # noqa: E1", "f(2)  # noqa: E1"), vec![]),
        (("a.py", "f(1)  # noqa: E1", "f(1)  # noqa"), vec![1]),
        (("a.py", "f(1)  # noqa", "f(1)  # noqa\nf(2)  # noqa"), vec![2]),
        (("a.py", "", "x = '# noqa'\ny = \"\"\"\n# noqa\n\"\"\"\n# needs no noqa"), vec![]),
        (("a.ts", "", "// @ts-ignore\nf(`\n// @ts-ignore\n`) /* eslint-disable-line */"), vec![1, 4]),
        (("a.rs", "", "fn f<'a>(_: &'a u8) { '\"'; }\n#[allow(unused)]\nr#\"\n#[allow(x)]\"#;"), vec![2]),
        (("a.go", "", "f() //nolint:errcheck"), vec![1]),
        (("README.md", "", "import os  # noqa"), vec![]),
        (("a.json", "", "// @ts-ignore"), vec![]),
    ];
    table(&rows, |file| flags(&[*file]).iter().filter_map(|flag| flag.line).collect());
}

#[test]
fn what_moves_to_another_file_is_not_new() {
    let suppression = [("a.py", "f()  # noqa", ""), ("b.py", "", "    f()  # noqa")];
    let dependency = [("requirements.txt", "a", ""), ("requirements/dev.txt", "", "a")];
    table(&[(suppression, vec![]), (dependency, vec![])], |files| flags(files));
}
