//! What a file is, as far as its path tells.

const LOCK_FILES: &[&str] = &[
    "package-lock.json",
    "npm-shrinkwrap.json",
    "pnpm-lock.yaml",
    "bun.lockb",
    "go.sum",
    "package.resolved",
    "packages.lock.json",
    "packages-lock.json",
];
const MANIFESTS: &[&str] = &[
    "package.json",
    "pnpm-workspace.yaml",
    "deno.json",
    "cargo.toml",
    "pyproject.toml",
    "pipfile",
    "go.mod",
    "gemfile",
    "composer.json",
    "mix.exs",
    "pubspec.yaml",
    "package.swift",
    "flake.nix",
];
const REQUIREMENTS: &[&str] =
    &["setup.py", "setup.cfg", "pom.xml", "environment.yml", "libs.versions.toml", "go.work", ".gitmodules"];

/// The names of files that configure test runners and builds. One that ends in a dot stands for any extension.
const RUNNER_FILES: &[&str] = &[
    "makefile",
    "makefile.am",
    "makefile.in",
    "gnumakefile",
    "justfile",
    "package.json",
    "cargo.toml",
    "build.rs",
    "pyproject.toml",
    "setup.cfg",
    "tox.ini",
    "pytest.ini",
    "conftest.py",
    "noxfile.py",
    ".npmrc",
    ".mocharc",
    ".mocharc.",
    "jest.config.",
    "vitest.config.",
    "playwright.config.",
    "nextest.toml",
];
/// The same for linters and type checkers, without a leading dot.
const LINTER_FILES: &[&str] = &[
    "clippy.toml",
    "ruff.toml",
    "mypy.ini",
    "pylintrc",
    "pyrightconfig.json",
    "eslintrc",
    "eslintrc.",
    "eslintignore",
    "eslint.config.",
    "oxlintrc",
    "oxlintrc.",
    "biome.json",
    "biome.jsonc",
    "stylelintrc",
    "stylelintrc.",
    "stylelint.config.",
    "prettierignore",
    "golangci.",
    "staticcheck.conf",
    "rubocop.yml",
    "rubocop_todo.yml",
    "shellcheckrc",
    "swiftlint.yml",
    "phpstan.neon",
    "phpstan.neon.dist",
    "clang-tidy",
    "pre-commit-config.yaml",
];
const MIGRATION_FOLDERS: &[&str] =
    &["/migrations/", "/db/migrate/", "/db/migration/", "/db/changelog/", "/alembic/versions/"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FileKind {
    /// A package manager writes it.
    Lock,
    /// Lists the dependencies from which a lock file is made.
    Manifest,
    /// Lists dependencies too, but no lock file follows it.
    Requirements,
    Docs,
    Other,
}

pub fn file_kind(path: &str) -> FileKind {
    let name = file_name(path);
    let name = name.as_str();
    let ends_with = |endings: &[&str]| endings.iter().any(|ending| name.ends_with(ending));
    let is_for_pip = path.to_lowercase().contains("requirements") || name.starts_with("constraints");

    if LOCK_FILES.contains(&name) || ends_with(&[".lock", ".lockfile"]) {
        FileKind::Lock
    } else if MANIFESTS.contains(&name) || ends_with(&[".gemspec", ".csproj", ".gradle", ".gradle.kts"]) {
        FileKind::Manifest
    } else if REQUIREMENTS.contains(&name) || is_for_pip && ends_with(&[".txt", ".in"]) {
        FileKind::Requirements
    } else if is_documentation(path) {
        FileKind::Docs
    } else {
        FileKind::Other
    }
}

pub fn is_migration(path: &str) -> bool {
    let rooted = format!("/{}", path.to_lowercase());
    let is_in = |folders: &[&str]| folders.iter().any(|folder| rooted.contains(folder));
    let is_beside_them = is_documentation(path) || file_name(path) == "__init__.py";
    is_in(MIGRATION_FOLDERS) && !is_in(&["/test/", "/tests/", "/spec/"]) && !is_beside_them
}

pub fn configures_linter(path: &str) -> bool {
    is_for_linter(path, starts_like)
}

/// Whether a test runner or a build is known to read it. It is no kind of its own, since many manifests are read too.
pub fn configures_runner(path: &str) -> bool {
    is_for_runner(path, starts_like)
}

/// Those two also take a `Makefile.common`, so that a person looks at it. This takes only a known name.
pub fn is_tool_setting(path: &str) -> bool {
    is_for_linter(path, is_named) || is_for_runner(path, is_named)
}

type Matches = fn(name: &str, entry: &str) -> bool;

fn starts_like(name: &str, entry: &str) -> bool {
    name.starts_with(entry)
}

fn is_named(name: &str, entry: &str) -> bool {
    if entry.ends_with('.') { name.starts_with(entry) } else { name == entry }
}

fn is_for_linter(path: &str, matches: Matches) -> bool {
    let name = file_name(path);
    let is_for_typescript = (name.starts_with("tsconfig.") || name.starts_with("jsconfig.")) && name.ends_with(".json");
    let is_listed = LINTER_FILES.iter().any(|entry| matches(name.trim_start_matches('.'), entry));
    is_listed || is_for_typescript || name == ".flake8"
}

fn is_for_runner(path: &str, matches: Matches) -> bool {
    let name = file_name(path);
    path.starts_with(".cargo/") || RUNNER_FILES.iter().any(|entry| matches(&name, entry))
}

/// mise reads a file or a folder of its name, with any suffix, and those of its predecessors.
pub fn configures_mise(path: &str) -> bool {
    let is_named_so = |part: &str| {
        matches!(part.trim_start_matches('.').split('.').next(), Some("mise" | "miserc" | "rtx" | "tool-versions"))
    };
    path.to_lowercase().split('/').any(is_named_so)
}

pub(super) fn file_name(path: &str) -> String {
    path.rsplit('/').next().unwrap_or(path).to_lowercase()
}

fn is_documentation(path: &str) -> bool {
    let name = file_name(path);
    let (stem, extension) = name.rsplit_once('.').unwrap_or((&name, ""));
    let is_in = |folders: &[&str]| path.to_lowercase().split('/').any(|part| folders.contains(&part));
    let in_docs = is_in(&["doc", "docs"]);
    // Below the root, only capitals tell such a file from a template or a list that the program reads.
    let stands_out = path.rsplit_once('/').is_none_or(|(_, name)| name.starts_with(char::is_uppercase));
    let is_about_the_project =
        stands_out && ["license", "licence", "changelog", "changes", "notice", "authors"].contains(&stem);
    match extension {
        // Programs, and what tests compare against, whatever their names.
        _ if !in_docs && name != "readme.md" && is_in(&["bin", "test", "tests", "testdata", "fixtures"]) => false,
        "md" | "markdown" | "rst" | "adoc" => true,
        _ if is_release_note(path, extension) => true,
        "" | "txt" if stem == "readme" || is_about_the_project => true,
        "txt" => in_docs && stem != "cmakelists",
        "png" | "jpg" | "jpeg" | "gif" | "svg" => in_docs,
        _ => false,
    }
}

/// One file for each change, which reno, towncrier or scriv later joins into a changelog.
fn is_release_note(path: &str, extension: &str) -> bool {
    let is_in_folder = ["releasenotes/notes/", "changelog.d/"].iter().any(|folder| path.starts_with(folder))
        || path.split('/').any(|part| part == "newsfragments");
    is_in_folder && ["yaml", "yml", "txt", "feature", "bugfix", "doc", "removal", "misc"].contains(&extension)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::tests::fixtures::table;

    #[test]
    fn a_name_that_only_starts_like_a_setting_is_flagged_but_not_excused() {
        assert!(configures_runner("Makefile.common") && !is_tool_setting("Makefile.common"));
        assert!(configures_linter(".eslintrc-base.json") && !is_tool_setting(".eslintrc-base.json"));
    }

    #[test]
    fn a_path_has_one_kind() {
        let rows = [
            ("Cargo.lock", FileKind::Lock),
            ("app/packages.lock.json", FileKind::Lock),
            ("Package.resolved", FileKind::Lock),
            ("gradle.lockfile", FileKind::Lock),
            ("icons/screen-lock.json", FileKind::Other),
            ("web/package.json", FileKind::Manifest),
            ("docs/requirements.txt", FileKind::Requirements),
            ("docs/constraints.txt", FileKind::Requirements),
            ("docs/requirements.md", FileKind::Docs),
            ("license.txt", FileKind::Docs),
            ("packages/shop/NOTICE", FileKind::Docs),
            ("templates/notice.txt", FileKind::Other),
            ("docs/notes.txt", FileKind::Docs),
            ("releasenotes/notes/fix-1.yaml", FileKind::Docs),
            ("src/shop/newsfragments/12.bugfix", FileKind::Docs),
            ("changelog.d/build.py", FileKind::Other),
            ("src/releasenotes/notes/rates.yaml", FileKind::Other),
            ("src/lock.rs", FileKind::Other),
        ];
        table(&rows, |path| file_kind(path));
    }
}
