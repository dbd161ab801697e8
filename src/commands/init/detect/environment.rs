//! How the place where tests run can mislead them: it leads to the owner's code, or has a path that tools refuse.

use std::path::{Path, PathBuf};

use super::{Files, pattern, python};

/// Where package managers keep other people's code.
const PACKAGE_FOLDERS: [&str; 4] = ["node_modules", "vendor", "site-packages", "dist-packages"];

/// The Python programs that a test command starts, as paths or as names on `PATH`.
pub fn python_programs(command: &str, files: &Files) -> Vec<String> {
    let command = command.replace("$HOME/", "~/");
    let words = shlex::split(&command.replace([';', '&', '(', ')'], " ")).unwrap_or_default();
    if let Some(bin) = words.iter().find_map(|word| word.strip_suffix("/activate")) {
        return vec![format!("{bin}/python")];
    }
    if words.windows(2).any(|pair| ["uv", "poetry", "pdm"].contains(&&*pair[0]) && pair[1] == "run") {
        return vec![".venv/bin/python".into()];
    }
    let is_python = pattern(r"(^|/)(python[0-9.]*|pytest|py\.test)$");
    let is_program = |index: &usize| is_python.is_match(&words[*index]) && (*index == 0 || words[index - 1] != "-m");
    let named: Vec<String> = (0..words.len()).filter(is_program).map(|index| words[index].clone()).collect();
    // Behind `make` or a script, it is whichever comes first on `PATH`.
    if named.is_empty() && files.paths().any(python::is_test) { vec!["python3".into(), "pytest".into()] } else { named }
}

/// Whether a file in `site-packages` can send imports elsewhere.
pub fn redirects_imports(name: &str) -> bool {
    name.ends_with(".pth") || name.ends_with(".egg-link") || name.contains("editable") && name.ends_with(".py")
}

/// The absolute paths in such a file: whole lines, and quoted strings.
pub fn paths_in(text: &str) -> impl Iterator<Item = PathBuf> {
    text.split(['\n', '\'', '"']).map(str::trim).filter(|part| part.starts_with('/')).map(PathBuf::from)
}

/// Whether `path` is the project's code in the owner's checkout. Packages that are installed there are not.
pub fn is_owners_code(path: &Path, owners: &Path, trial: &Path) -> bool {
    let is_package = |inside: &Path| inside.iter().any(|part| PACKAGE_FOLDERS.iter().any(|folder| part == *folder));
    !path.starts_with(trial) && path.strip_prefix(owners).is_ok_and(|inside| !is_package(inside))
}

/// The first folder of `path` whose name starts with a dot.
pub fn dot_folder(path: &Path) -> Option<&str> {
    path.iter().filter_map(|part| part.to_str()).find(|part| part.starts_with('.') && !["..", "."].contains(part))
}
