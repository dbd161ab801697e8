//! What a Python project's files say.

use toml::{Table, Value};

use super::tools::Language;
use super::{Files, workflows};

const REQUIREMENTS: [&str; 5] = [
    "requirements.txt",
    "requirements-dev.txt",
    "requirements-test.txt",
    "dev-requirements.txt",
    "test-requirements.txt",
];
/// The usual names in a `requirements/` folder, best first. Only one of each list is installed, since they may pin
/// different versions.
const FOR_RUNNING: [&str; 7] = ["base", "common", "main", "default", "requirements", "prod", "production"];
const FOR_DEVELOPING: [&str; 6] = ["test", "tests", "testing", "dev", "development", "local"];
const OTHER_MANIFESTS: [&str; 7] =
    ["Cargo.toml", "go.mod", "package.json", "pom.xml", "build.gradle", "build.gradle.kts", "composer.json"];
/// The usual names of the extra, or the group, that the tests need.
const FOR_TESTS: [&str; 4] = ["test", "tests", "testing", "dev"];

pub fn is_test(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or_default();
    name.starts_with("test_") && name.ends_with(".py") || name.ends_with("_test.py")
}

fn has_key(files: &Files, keys: &[&str]) -> bool {
    let manifest = Value::Table(files.text("pyproject.toml").parse::<Table>().unwrap_or_default());
    keys.iter().try_fold(&manifest, |table, key| table.get(key)).is_some()
}

/// The entries that the tests need, from any of these tables.
fn for_tests(files: &Files, tables: &[&[&str]]) -> Vec<&'static str> {
    let is_declared = |name: &&str| tables.iter().any(|table| has_key(files, &[table, &[*name][..]].concat()));
    FOR_TESTS.into_iter().filter(is_declared).collect()
}

fn extras(files: &Files) -> Vec<&'static str> {
    for_tests(files, &[&["project", "optional-dependencies"], &["tool", "poetry", "extras"]])
}

fn groups(files: &Files) -> Vec<&'static str> {
    for_tests(files, &[&["dependency-groups"]])
}

fn requirements(files: &Files) -> Vec<String> {
    let first =
        |names: &[&str]| names.iter().map(|name| format!("requirements/{name}.txt")).find(|path| files.has(path));
    let at_top = REQUIREMENTS.into_iter().filter(|path| files.has(path)).map(String::from);
    let for_running = if files.has("requirements.txt") { None } else { first(&FOR_RUNNING) };
    at_top.chain(for_running).chain(first(&FOR_DEVELOPING)).collect()
}

fn options(option: &str, names: &[impl AsRef<str>]) -> String {
    names.iter().map(|name| format!(" {option} {}", name.as_ref())).collect()
}

fn is_django(files: &Files) -> bool {
    files.text("manage.py").contains("django")
}

/// pytest can run a Django project's tests only if it has been set up for them.
pub fn uses_django_runner(files: &Files) -> bool {
    let has_pytest = files.has("pytest.ini")
        || files.paths().any(|path| path.rsplit('/').next() == Some("conftest.py"))
        || has_key(files, &["tool", "pytest"])
        || files.text("setup.cfg").contains("[tool:pytest]")
        || files.text("tox.ini").contains("[pytest]");
    is_django(files) && !has_pytest
}

pub fn is_package(files: &Files) -> bool {
    has_key(files, &["project"]) || has_key(files, &["build-system"]) || files.has("setup.py")
}

pub fn is_uv_workspace(files: &Files) -> bool {
    has_key(files, &["tool", "uv", "workspace"])
}

pub fn uses_poetry(files: &Files) -> bool {
    let tables = ["dependencies", "dev-dependencies", "group"];
    files.has("poetry.lock") || tables.iter().any(|table| has_key(files, &["tool", "poetry", table]))
}

pub fn declares_packages(files: &Files) -> bool {
    is_package(files) || !requirements(files).is_empty() || is_uv_workspace(files) || uses_poetry(files)
}

pub fn is_project(files: &Files) -> bool {
    // A helper script's tests, deep in a project of another language, do not make it a Python project.
    let is_near_top = |path: &str| is_test(path) && path.matches('/').count() <= 1;
    let is_other = OTHER_MANIFESTS.iter().any(|path| files.has(path));
    is_django(files)
        || (!is_other || files.paths().any(is_test)) && (declares_packages(files) || files.paths().any(is_near_top))
}

pub fn has_ruff(files: &Files) -> bool {
    has_key(files, &["tool", "ruff"]) || files.has("ruff.toml") || files.has(".ruff.toml")
}

/// The programs that the checks start.
fn programs(files: &Files) -> Vec<String> {
    let mut programs = if uses_django_runner(files) { Vec::new() } else { vec!["pytest".to_owned()] };
    if has_ruff(files) {
        programs.push("ruff".into());
    }
    for check in workflows::checks(files).iter().filter(|check| check.installed_by == Some(Language::Python)) {
        let program = check.program().to_owned();
        if !programs.contains(&program) {
            programs.push(program);
        }
    }
    programs
}

fn is_locked(files: &Files, lock: &str, package: &str) -> bool {
    files.text(lock).lines().any(|line| line == format!("name = \"{package}\""))
}

pub fn uv_options(files: &Files) -> String {
    let members = if is_uv_workspace(files) { " --all-packages" } else { "" };
    let groups: Vec<&str> = groups(files).into_iter().filter(|group| *group != "dev").collect();
    [members.into(), options("--extra", &extras(files)), options("--group", &groups)].concat()
}

pub fn uv_run(files: &Files, program: &str) -> String {
    if is_locked(files, "uv.lock", program) { "uv run".into() } else { format!("uv run --with {program}") }
}

pub fn poetry_options(files: &Files) -> String {
    let groups = for_tests(files, &[&["tool", "poetry", "group"], &["dependency-groups"]]);
    options("--extras", &extras(files)) + &options("--with", &groups)
}

/// The programs that `poetry install` may not provide, if there are any.
pub fn poetry_lacks(files: &Files) -> Option<String> {
    let mut programs = programs(files);
    programs.retain(|program| !is_locked(files, "poetry.lock", program));
    (!programs.is_empty()).then(|| programs.join(" "))
}

/// Only a recent pip knows groups.
pub fn venv_options(files: &Files) -> String {
    if groups(files).is_empty() { "" } else { " --upgrade-deps" }.into()
}

pub fn pip_packages(files: &Files) -> String {
    let package = match (is_package(files), extras(files).join(",").as_str()) {
        (false, _) => String::new(),
        (true, "") => " -e .".into(),
        (true, extras) => format!(" -e '.[{extras}]'"),
    };
    let requirements = options("-r", &requirements(files));
    let groups = options("--group", &groups(files));
    format!("{package}{requirements}{groups} {}", programs(files).join(" ")).trim_end().into()
}

/// The arguments of `python -m`, if the standard library can run all the tests.
pub fn unittest(files: &Files) -> Option<String> {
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
    read().all(|path| is_plain(path) && is_found(path)).then(|| format!("unittest{start}"))
}
