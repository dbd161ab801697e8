//! Turns a selection and the known failures into go's flags.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::evidence::runners::{Request, folders, pattern, read_report};
use crate::host::files;
use crate::model::{Result, Selection, is_known_failure};

/// Linux allows a variable 128 KiB.
const LONGEST_PATTERN: usize = 100_000;

struct Package {
    folder: PathBuf,
    /// Its import path.
    name: String,
    tests: BTreeSet<String>,
}

/// Each starts with a space.
pub fn flags(request: &Request) -> Result<String> {
    let known = request.known_failures;
    let packages = if known.is_empty() { Vec::new() } else { packages(request.root) };
    let known_in = |package: &Package| known_tests(&package.name, &package.tests, known);
    let wanted: BTreeSet<String> = match request.only {
        Selection::All => return skip_flag(request, &packages),
        Selection::Files(paths) => paths.iter().flat_map(|path| tests_to_run(&request.root.join(path))).collect(),
        Selection::Tests(ids) => ids.iter().filter_map(|id| function_of(id)).map(String::from).collect(),
        Selection::KnownFailures => packages.iter().flat_map(known_in).map(|(test, _)| test).collect(),
    };
    let leaves_out = matches!(request.only, Selection::Files(_));
    Ok(run_flag(&wanted) + &if leaves_out { skip_flag(request, &packages)? } else { String::new() })
}

/// A plain `-run` would also keep `go generate` from running anything.
pub(super) fn run_flag(tests: &BTreeSet<String>) -> String {
    let names = tests.iter().map(String::as_str).collect::<Vec<_>>().join("|");
    if names.len() > LONGEST_PATTERN { String::new() } else { format!(" -test.run=^({names})$") }
}

fn skip_flag(request: &Request, packages: &[Package]) -> Result<String> {
    let line = |package: &Package| {
        let skips = known_tests(&package.name, &package.tests, request.known_failures);
        let skips = skips.into_iter().map(|(_, pattern)| pattern).collect::<Vec<_>>().join("|");
        (1..=LONGEST_PATTERN).contains(&skips.len()).then(|| format!("{}\t{skips}\n", package.folder.display()))
    };
    let table: String = packages.iter().filter_map(line).collect();
    let script = request.folder.join("go.sh").display().to_string();
    // go has no way to escape a quote.
    if table.is_empty() || script.contains(['\'', '"']) {
        return Ok(String::new());
    }
    request.write(&[("go.sh", include_str!("../../reporters/go.sh")), ("go.skips", &table)])?;
    Ok(format!(" '-exec=bash \"{script}\"'"))
}

/// The functions that are known failures or have such a subtest, each with a pattern for `-skip`.
pub(super) fn known_tests(package: &str, tests: &BTreeSet<String>, entries: &[String]) -> Vec<(String, String)> {
    let exactly = |name: &str| format!("^{}$", name.split('*').map(regex::escape).collect::<Vec<_>>().join(".*"));
    let mut found = Vec::new();
    for test in tests {
        let id = format!("{package}::{test}");
        if entries.iter().any(|entry| is_known_failure(entry, &id)) {
            found.push((test.clone(), exactly(test)));
            continue;
        }
        let cuts = entries.iter().flat_map(|entry| entry.match_indices('/').map(|(at, _)| entry.split_at(at)));
        let is_subtest = |(start, rest): &(&str, &str)| !rest.contains("::") && is_known_failure(start, &id);
        let mut subtests: Vec<&str> = cuts.filter(is_subtest).map(|(_, rest)| rest.trim_end()).collect();
        // go takes the first pattern that matches the start of a name.
        subtests.sort_by_key(|rest| rest.matches('/').count());
        let levels = |rest: &str| format!("{test}{rest}").split('/').map(exactly).collect::<Vec<_>>().join("/");
        found.extend(subtests.into_iter().map(|rest| (test.clone(), levels(rest))));
    }
    found
}

/// The function that go runs for this id.
pub(super) fn function_of(id: &str) -> Option<&str> {
    Some(pattern!(r"^[^:]+::((?:Test|Example|Fuzz)\w*)(?:/|$)").captures(id)?.extract::<1>().1[0])
}

pub(super) fn functions(text: &str) -> impl Iterator<Item = &str> {
    let found = pattern!(r"(?m)^[ \t]*func\s+((?:Test|Example|Fuzz)\w*)\s*\(").captures_iter(text);
    found.map(|found| found.extract::<1>().1[0]).filter(|name| *name != "TestMain")
}

/// A suite, such as testify's, runs these as subtests.
pub(super) fn methods(text: &str) -> impl Iterator<Item = &str> {
    pattern!(r"(?m)^func\s*\([^)]*\)\s*(Test\w*)\s*\(").captures_iter(text).map(|found| found.extract::<1>().1[0])
}

fn test_file(path: &Path) -> Option<String> {
    path.to_str().filter(|path| path.ends_with("_test.go")).and_then(|_| read_report(path))
}

fn tests_to_run(path: &Path) -> BTreeSet<String> {
    let text = test_file(path).unwrap_or_default();
    match path.parent() {
        // The function that starts the suite may be in any file of the package.
        Some(folder) if methods(&text).next().is_some() => tests_of(folder),
        _ => functions(&text).map(String::from).collect(),
    }
}

fn tests_of(folder: &Path) -> BTreeSet<String> {
    let texts: Vec<String> =
        files::list(folder).unwrap_or_default().iter().filter_map(|path| test_file(path)).collect();
    texts.iter().flat_map(|text| functions(text)).map(String::from).collect()
}

fn packages(root: &Path) -> Vec<Package> {
    let package = |folder: PathBuf| {
        let tests = Some(tests_of(&folder)).filter(|tests| !tests.is_empty())?;
        let (top, text) = folder.ancestors().find_map(|top| Some((top, read_report(&top.join("go.mod"))?)))?;
        let (_, [module]) = pattern!(r#"(?m)^[\s\x{feff}]*module[\s("]+([^\s"]+)"#).captures(&text)?.extract();
        let name = format!("{module}/{}", folder.strip_prefix(top).ok()?.display()).trim_end_matches('/').into();
        Some(Package { folder, name, tests })
    };
    folders(root).into_iter().filter_map(package).collect()
}
