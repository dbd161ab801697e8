//! The merge guard: git hooks that keep an agent off the guarded branches.

pub mod guest;

use std::path::Path;

use crate::host::files;
use crate::model::Result;

const ENTRY: &str = include_str!("../../../hooks/entry");
const MERGE_GUARD: &str = include_str!("../../../hooks/merge-guard");
/// The first sees every change to a ref, whatever the command, and `--no-verify` does not skip it.
const HOOKS: [&str; 2] = ["reference-transaction", "pre-push"];

/// Claude Code's editor extensions also set this in a user's terminal, so alone it does not prove an agent.
pub const AMBIGUOUS_VARIABLE: &str = "CLAUDECODE";
/// What Claude Code and Codex set in their shells. `hooks/entry` has the same list.
pub const AGENT_VARIABLES: [&str; 4] =
    [AMBIGUOUS_VARIABLE, "CLAUDE_CODE_CHILD_SESSION", "CODEX_THREAD_ID", "CODEX_SANDBOX"];

/// Redirects every push to a path that cannot exist. Git prints that path, which makes it the error message.
const NO_PUSH: &str = "[url \"/dev/null/dispatch: setup may not push. Only a person merges. \"]\npushInsteadOf =\n";

/// Writes a task's own guard, which `settings` and `settings_without_hooks` apply.
pub fn write(folder: &Path, branches: &[&str]) -> Result<()> {
    HOOKS.iter().try_for_each(|hook| files::write_executable(&folder.join("hooks").join(hook), ENTRY))?;
    files::write(&folder.join("merge-guard"), MERGE_GUARD)?;
    files::write(&folder.join("no-push"), NO_PUSH)?;
    // The audit recognises an agent's commit by this address.
    files::write(&folder.join("config"), config(folder, branches) + "[user]\nemail = dispatch@localhost\n")
}

/// Git settings that apply the guard in `folder` to one git folder and its linked worktrees. Other repositories, such
/// as those that a project's tests make, are left alone.
pub fn settings(folder: &Path, git_folder: &Path) -> [(String, String); 2] {
    include(&folder.join("config"), git_folder)
}

/// For the throwaway git folder while `setup` runs. Hook managers would refuse our `core.hooksPath`, or write over the
/// hooks there. Only a push can take anything out of that folder, and a setting stops those.
pub fn settings_without_hooks(folder: &Path, git_folder: &Path) -> [(String, String); 2] {
    include(&folder.join("no-push"), git_folder)
}

fn include(file: &Path, git_folder: &Path) -> [(String, String); 2] {
    let real = git_folder.canonicalize().unwrap_or(git_folder.into());
    let pattern = escape(&real.to_string_lossy(), r"\*?[]");
    ["", "/worktrees/*"]
        .map(|ending| (format!("includeIf.gitdir:{pattern}{ending}.path"), file.to_string_lossy().into()))
}

fn config(folder: &Path, branches: &[&str]) -> String {
    let line = |key: &str, value: &str| format!("{key} = \"{}\"\n", escape(value, "\\\""));
    let guarded: String = branches.iter().map(|branch| line("guarded", branch)).collect();
    format!("[core]\n{}[dispatch]\n{guarded}", line("hooksPath", &folder.join("hooks").to_string_lossy()))
}

fn escape(text: &str, special: &str) -> String {
    text.chars().flat_map(|letter| special.contains(letter).then_some('\\').into_iter().chain([letter])).collect()
}
