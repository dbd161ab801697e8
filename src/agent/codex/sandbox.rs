//! Codex's own sandbox, which stays on when dispatch has none.

use std::path::PathBuf;

use crate::agent::{Launch, Request};
use crate::config::Sandbox;
use crate::host::files;
use crate::model::Result;

/// Package caches in the home folder, which a build must be able to write.
const CACHES: &[&str] = &[
    ".cache",
    "Library/Caches",
    ".cargo/registry",
    ".cargo/git",
    ".npm",
    ".local/share/pnpm/store",
    "Library/pnpm/store",
    ".yarn/berry",
    ".bun/install/cache",
    "go/pkg",
    ".m2/repository",
    ".gradle",
    ".nuget/packages",
];
/// The same where a variable has moved them.
const MOVED_CACHES: [(&str, &str); 5] = [
    ("XDG_CACHE_HOME", "."),
    ("CARGO_HOME", "registry"),
    ("CARGO_HOME", "git"),
    ("GOPATH", "pkg"),
    ("PNPM_HOME", "store"),
];
/// Codex keeps these read-only in a writable folder.
const OWN_FOLDERS: [&str; 2] = [".agents", ".codex"];

pub const FOR_BUILDS: &str = "workspace-write";

/// None if `agent.command` chooses. Where the sandbox cannot start, every command fails and the stream may not say so,
/// and a review that read nothing would pass. In that case dispatch relies on undoing the agent's changes instead.
pub fn mode(Launch { request, succeeds, .. }: &Launch) -> Option<&'static str> {
    let chooses = |word: &String| word == "-s" || word == "--sandbox" || word.starts_with("--sandbox=");
    let wanted = if request.role.builds() {
        (request.confinement.sandbox == Sandbox::None).then_some(FOR_BUILDS)
    } else {
        (request.tools.is_empty() && !request.config.lets_run_code(request.role)).then_some("read-only")
    };
    let usable = || match wanted {
        Some(mode) if succeeds(&["sandbox", "--", "true"]) => mode,
        _ => "danger-full-access",
    };
    (!request.agent.command.iter().any(chooses)).then(usable)
}

/// What a builder may write besides the worktree and temporary files.
pub fn writable_roots(request: &Request) -> Result<Vec<PathBuf>> {
    let confinement = &request.confinement;
    let home = std::env::home_dir();
    let variable = |name| confinement.environment.get(name).map(PathBuf::from);
    let mounts = confinement.mounts.iter().filter(|mount| mount.writable && mount.outside != confinement.worktree);
    let mut roots: Vec<PathBuf> = mounts.map(|mount| mount.outside.clone()).collect();
    roots.extend(home.iter().flat_map(|home| CACHES.iter().map(|cache| home.join(cache))));
    roots.extend(MOVED_CACHES.iter().filter_map(|(name, cache)| Some(variable(name)?.join(cache))));
    for path in OWN_FOLDERS.map(|name| confinement.worktree.join(name)) {
        if request.edits_protected_paths() && !path.is_symlink() && !path.is_file() {
            files::private_folder(&path)?;
            roots.push(path);
        }
    }
    Ok(roots.iter().filter_map(|root| root.canonicalize().ok()).filter(|root| root.is_dir()).collect())
}
