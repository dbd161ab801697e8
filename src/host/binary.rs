//! Where dispatch is installed. An upgrade can replace that file while it runs.

use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::time::Duration;

use super::environment::Environment;
use super::process;
use crate::model::{Blame, Context, Exit, Result, bail};

const RESTARTED: &str = "DISPATCH_RESTARTED";

struct Start {
    path: PathBuf,
    identity: Option<Identity>,
    folder: PathBuf,
}

type Identity = (u64, u64, i64, i64);

static START: LazyLock<Start> = LazyLock::new(|| {
    let real = std::env::current_exe().unwrap_or_default();
    // A package manager may upgrade by moving a link and deleting its old target, so prefer the name that was run.
    let named = std::env::args_os().next().and_then(|name| std::path::absolute(which::which(name).ok()?).ok());
    let path = named.filter(|named| identity(named) == identity(&real)).unwrap_or(real);
    Start { identity: identity(&path), path, folder: std::env::current_dir().unwrap_or("/".into()) }
});

fn identity(path: &Path) -> Option<Identity> {
    path.metadata().ok().map(|file| (file.dev(), file.ino(), file.mtime(), file.mtime_nsec()))
}

/// Call this first: after an upgrade, the system reports our path as a deleted file.
pub fn remember() {
    LazyLock::force(&START);
}

pub fn path() -> Result<&'static Path> {
    if !START.path.is_file() {
        let fact = format!("{} was removed while dispatch was running", START.path.display());
        bail!(Blame::Machine.fault(fact, "install it there again, or restart dispatch from its new location"));
    }
    Ok(&START.path)
}

pub fn was_replaced() -> bool {
    identity(&START.path).is_some_and(|now| Some(now) != START.identity)
}

pub fn is_restart() -> bool {
    std::env::var_os(RESTARTED).is_some()
}

/// Runs the installed binary in place of this process, with the same arguments. Returns only if it cannot run.
pub fn restart() -> Result<()> {
    let failed = || format!("cannot restart with the new {}", START.path.display());
    let arguments = vec![START.path.clone().into(), "--version".into()];
    let here = std::env::current_dir()?;
    let probe = process::feed(arguments, b"", &Environment::trusted(), &here, Duration::from_secs(60));
    let exit = probe.with_context(failed)?.exit;
    if exit != Exit::SUCCESS {
        bail!("{}: `dispatch --version` {exit}; install it again", failed());
    }
    // A relative `-C` must resolve from the folder that dispatch was started in.
    let error = Command::new(&START.path)
        .args(std::env::args_os().skip(1))
        .env(RESTARTED, "1")
        .current_dir(&START.folder)
        .exec();
    std::env::set_current_dir(here)?;
    Err(error).with_context(failed)
}
