use toml::{Table, Value};

use super::{Files, Installed, Toolchain};

const REQUIREMENTS: [&str; 5] = [
    "requirements.txt",
    "requirements-dev.txt",
    "requirements-test.txt",
    "dev-requirements.txt",
    "test-requirements.txt",
];
/// The usual names of the extra, or the group, that the tests need.
const FOR_TESTS: [&str; 4] = ["test", "tests", "testing", "dev"];

pub fn is_test(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or_default();
    name.starts_with("test_") && name.ends_with(".py") || name.ends_with("_test.py")
}

pub fn find(files: &Files, installed: Installed) -> Option<Toolchain> {
    let manifest = Value::Table(files.text("pyproject.toml").parse::<Table>().unwrap_or_default());
    let has = |keys: &[&str]| keys.iter().try_fold(&manifest, |table, key| table.get(key)).is_some();
    let named =
        |table: &[&str]| FOR_TESTS.into_iter().filter(|name| has(&[table, &[name]].concat())).collect::<Vec<_>>();
    let (extras, groups) = (named(&["project", "optional-dependencies"]), named(&["dependency-groups"]));
    let is_package = has(&["project"]) || has(&["build-system"]) || files.has("setup.py");
    let requirements: Vec<&str> = REQUIREMENTS.into_iter().filter(|path| files.has(path)).collect();
    let has_tests = files.paths().any(is_test);
    // A helper script's tests, deep in a project of another language, do not make it a Python project.
    let is_near_top = |path: &str| is_test(path) && path.matches('/').count() <= 1;
    let is_other = ["Cargo.toml", "go.mod", "package.json"].iter().any(|path| files.has(path));
    if is_other && !has_tests || !is_package && requirements.is_empty() && !files.paths().any(is_near_top) {
        return None;
    }
    let has_ruff = has(&["tool", "ruff"]) || files.has("ruff.toml") || files.has(".ruff.toml");
    let options =
        |option: &str, names: &[&str]| names.iter().map(|name| format!(" {option} {name}")).collect::<String>();
    let mut artifacts = vec!["__pycache__/"];
    artifacts.extend(is_package.then_some("*.egg-info/"));

    if files.has("uv.lock") && installed("uv") {
        let run = |tool: &str| match files.has_line("uv.lock", &format!("^name = \"{tool}\"")) {
            true => "uv run".to_owned(),
            false => format!("uv run --with {tool}"),
        };
        let groups: Vec<&str> = groups.into_iter().filter(|group| *group != "dev").collect();
        return Some(Toolchain {
            name: "uv",
            setup: Some(format!("uv sync --locked{}{}", options("--extra", &extras), options("--group", &groups))),
            test: Some(format!("{} python -m pytest", run("pytest"))),
            lint: has_ruff.then(|| format!("{} ruff check", run("ruff"))),
            artifacts,
            prefix: "uv run ",
        });
    }
    if !is_package
        && requirements.is_empty()
        && let Some((name, test)) = without_packages(files, installed)
    {
        let lint = (has_ruff && installed("ruff")).then(|| "ruff check".into());
        return Some(Toolchain { name, test: Some(test), lint, artifacts, ..Toolchain::default() });
    }

    let package = match (is_package, extras.is_empty()) {
        (false, _) => String::new(),
        (true, true) => " -e .".into(),
        (true, false) => format!(" -e '.[{}]'", extras.join(",")),
    };
    // Only a recent pip knows groups.
    let renewed = if groups.is_empty() { "" } else { " --upgrade-deps" };
    let wanted = [package, options("-r", &requirements), options("--group", &groups)].concat();
    let tools = if has_ruff { "pytest ruff" } else { "pytest" };
    artifacts.push(".venv/");
    Some(Toolchain {
        name: "pip",
        setup: Some(format!("python3 -m venv{renewed} .venv && .venv/bin/pip install -q{wanted} {tools}")),
        test: Some(".venv/bin/python -m pytest".into()),
        lint: has_ruff.then(|| ".venv/bin/ruff check".into()),
        artifacts,
        prefix: ". .venv/bin/activate && ",
    })
}

/// For a project that declares no dependency, where this machine has all that its tests need.
fn without_packages(files: &Files, installed: Installed) -> Option<(&'static str, String)> {
    if installed("pytest") {
        return Some(("pytest", "PYTHONPATH=. pytest".into()));
    }
    let read = || files.paths().filter(|path| is_test(path) && !files.text(path).is_empty());
    let first = read().next()?;
    let folder = first.rsplit_once('/').map(|(folder, _)| folder);
    // Discovery finds only `test*.py`, and enters only packages.
    let is_found = |path: &str| {
        path.strip_prefix(folder.unwrap_or_default())
            .is_some_and(|name| name.trim_start_matches('/').starts_with("test_"))
    };
    let is_plain = |path: &str| files.text(path).contains("unittest") && !files.text(path).contains("pytest");
    let start =
        folder.filter(|folder| !files.has(&format!("{folder}/__init__.py"))).map(shlex::try_quote).transpose().ok()?;
    let start = start.map(|folder| format!(" discover -s {folder}")).unwrap_or_default();
    read().all(|path| is_plain(path) && is_found(path)).then(|| ("unittest", format!("python3 -m unittest{start}")))
}
