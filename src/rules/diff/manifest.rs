//! Takes a manifest apart, so that a new dependency can be told from a newer version, and both from other settings.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::file_kind::{FileKind, file_kind, file_name};

/// Where a format keeps each part. `*` stands for any key.
struct Layout {
    dependencies: &'static [&'static str],
    /// Versions of the package itself, and of what it already depends on.
    versions: &'static [&'static str],
    linters: &'static [&'static str],
}

const CARGO: Layout = Layout {
    dependencies: &[
        "dependencies",
        "dev-dependencies",
        "build-dependencies",
        "workspace/dependencies",
        "target/*/dependencies",
        "target/*/dev-dependencies",
        "target/*/build-dependencies",
    ],
    versions: &["package/version", "workspace/package/version"],
    linters: &["lints", "workspace/lints"],
};
const NPM: Layout = Layout {
    dependencies: &["dependencies", "devDependencies", "peerDependencies", "optionalDependencies"],
    versions: &["version"],
    linters: &["eslintConfig", "eslintIgnore", "prettier", "stylelint", "standard", "xo"],
};
const PYPROJECT: Layout = Layout {
    dependencies: &[
        "project/dependencies",
        "project/optional-dependencies/*",
        "dependency-groups/*",
        "build-system/requires",
        "tool/uv/dev-dependencies",
        "tool/pdm/dev-dependencies/*",
        "tool/poetry/dependencies",
        "tool/poetry/dev-dependencies",
        "tool/poetry/group/*/dependencies",
    ],
    versions: &["project/version", "tool/poetry/version"],
    linters: &["tool/ruff", "tool/mypy", "tool/pyright", "tool/pylint", "tool/flake8", "tool/black", "tool/ty"],
};
const PIPFILE: Layout = Layout { dependencies: &["packages", "dev-packages"], versions: &[], linters: &[] };
const COMPOSER: Layout = Layout { dependencies: &["require", "require-dev"], versions: &["version"], linters: &[] };

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Dependency {
    pub name: String,
    /// Empty for the usual registry. The same name from another place is other code.
    source: String,
}

#[derive(Debug, Default)]
pub struct Manifest {
    pub dependencies: BTreeSet<Dependency>,
    pub linters: Vec<Value>,
    /// Everything else, except versions.
    pub settings: Value,
}

impl Manifest {
    /// None for another kind of file, or one that does not parse. An empty text stands for a file that is absent.
    pub fn parse(path: &str, text: &str) -> Option<Self> {
        let text = text.trim_start_matches('\u{feff}');
        let toml = || toml::from_str(text).ok();
        let json = || if text.is_empty() { Some(json!({})) } else { serde_json::from_str(text).ok() };
        let name = file_name(path);
        let is_for_pip = file_kind(path) == FileKind::Requirements && (name.ends_with(".txt") || name.ends_with(".in"));
        Some(match name.as_str() {
            "cargo.toml" => Self::of_tree(toml()?, &CARGO),
            "pyproject.toml" => Self::of_tree(toml()?, &PYPROJECT),
            "pipfile" => Self::of_tree(toml()?, &PIPFILE),
            "package.json" => Self::of_tree(json()?, &NPM),
            "composer.json" => Self::of_tree(json()?, &COMPOSER),
            "go.mod" => Self::of_lines(text.lines().filter(|line| !line.contains("// indirect")), "//", go_module),
            "gemfile" => Self::of_lines(text.lines(), "#", gem),
            _ if is_for_pip => {
                Self::of_lines(text.lines().filter(|line| !line.contains("  --hash=")), "#", requirement)
            }
            _ => return None,
        })
    }

    fn of_tree(mut settings: Value, layout: &Layout) -> Self {
        let mut take_all = |paths: &[&str]| Vec::from_iter(paths.iter().flat_map(|path| take(&mut settings, path)));
        let dependencies = take_all(layout.dependencies).iter().flat_map(listed).collect();
        let linters = take_all(layout.linters);
        take_all(layout.versions);
        Self { dependencies, linters, settings }
    }

    fn of_lines<'a>(lines: impl Iterator<Item = &'a str>, comment: &str, read: fn(&str) -> Option<Dependency>) -> Self {
        let lines = lines.filter_map(|line| line.split(comment).next()).map(str::trim).filter(|line| !line.is_empty());
        let (dependencies, settings): (Vec<&str>, Vec<&str>) = lines.partition(|line| read(line).is_some());
        let dependencies = dependencies.into_iter().filter_map(read).collect();
        Self { dependencies, linters: Vec::new(), settings: settings.into() }
    }
}

/// Removes the values at this path, and the tables that are then empty.
fn take(tree: &mut Value, path: &str) -> Vec<Value> {
    let Some(table) = tree.as_object_mut() else { return Vec::new() };
    let (key, rest) = path.split_once('/').unwrap_or((path, ""));
    let mut taken = Vec::new();
    table.retain(|name, value| {
        if key != "*" && key != name {
            return true;
        }
        if rest.is_empty() {
            taken.push(value.take());
            return false;
        }
        taken.extend(take(value, rest));
        value.as_object().is_none_or(|table| !table.is_empty())
    });
    taken
}

fn listed(list: &Value) -> Vec<Dependency> {
    match list {
        Value::Array(items) => items.iter().filter_map(Value::as_str).filter_map(requirement).collect(),
        Value::Object(table) => table.iter().filter_map(|(name, details)| entry(name, details)).collect(),
        _ => Vec::new(),
    }
}

/// None for what the repository itself holds, or declares in another manifest.
fn entry(name: &str, details: &Value) -> Option<Dependency> {
    let version = details.as_str().unwrap_or_default();
    let is_own = ["workspace", "path"].iter().any(|key| details.get(key).is_some())
        || ["workspace:", "catalog:", "file:", "link:"].iter().any(|start| version.starts_with(start));
    let address = version.split('#').next().filter(|version| version.contains([':', '/']));
    let places = ["git", "url", "registry", "package"].into_iter().filter_map(|key| details.get(key)?.as_str());
    (!is_own).then(|| Dependency { name: name.into(), source: places.chain(address).collect() })
}

/// As pip reads it, where case and the kind of separator do not matter.
fn requirement(line: &str) -> Option<Dependency> {
    let line = line.split(';').next()?.trim();
    let is_in_name = |letter: char| letter.is_ascii_alphanumeric() || "-_.".contains(letter);
    let name = line.split(|letter| !is_in_name(letter)).next()?;
    let name = name.starts_with(char::is_alphanumeric).then(|| name.to_lowercase().replace(['_', '.'], "-"))?;
    Some(match line.split_whitespace().find(|word| word.contains("://")) {
        Some(address) if line.starts_with(address) => Dependency { name: address.into(), source: String::new() },
        address => Dependency { name, source: address.unwrap_or_default().into() },
    })
}

fn go_module(line: &str) -> Option<Dependency> {
    let words: Vec<&str> = line.trim_start_matches("require ").split_whitespace().collect();
    let [name, version] = words[..] else { return None };
    (name.contains('.') && version.starts_with('v')).then(|| Dependency { name: name.into(), source: String::new() })
}

fn gem(line: &str) -> Option<Dependency> {
    let name = line.strip_prefix("gem ")?.split(['"', '\'']).nth(1)?;
    Some(Dependency { name: name.into(), source: String::new() })
}
