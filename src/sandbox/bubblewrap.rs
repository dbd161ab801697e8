//! The bubblewrap sandbox. It replaces each hidden folder with an empty one, and leaves the network open.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::layout::Layout;
use super::{Confined, Confinement, Mount};
use crate::host::environment::CACHE_VARIABLES;
use crate::model::Result;

/// The part of the command line that comes before the program.
pub fn prefix(confinement: &Confinement, bwrap: PathBuf, program: &Path) -> Result<Confined> {
    let Layout { home, hidden, mounts } =
        Layout::of(confinement, &[program], &confinement.cache, &confinement.scratch)?;
    let mut arguments: Vec<OsString> = vec![bwrap.into()];
    let fixed = "--unshare-pid --unshare-ipc --die-with-parent --new-session --cap-drop ALL \
                 --ro-bind / / --dev /dev --proc /proc";
    arguments.extend(fixed.split(' ').map(OsString::from));
    arguments.extend(layers(&hidden, &mounts));
    arguments.extend(["--chdir".into(), confinement.worktree.clone().into(), "--".into()]);
    // With those variables unset, tools use the home folder, where the caches are.
    let environment =
        confinement.environment.clone().without(CACHE_VARIABLES).with("HOME", &home).with("TMPDIR", "/tmp");
    Ok(Confined { arguments, environment })
}

/// Sorted by depth, since a folder must be mounted before anything inside it.
fn layers(hidden: &[PathBuf], mounts: &[Mount]) -> Vec<OsString> {
    let covers = hidden
        .iter()
        .map(|path| if path.is_dir() { (path, None) } else { (path, Some(("--ro-bind", Path::new("/dev/null")))) });
    let binds = mounts.iter().map(|mount| {
        (&mount.inside, Some((if mount.writable { "--bind-try" } else { "--ro-bind-try" }, &*mount.outside)))
    });
    let mut layers: Vec<_> = covers.chain(binds).collect();
    layers.sort_by_key(|(path, _)| path.components().count());
    let mut arguments: Vec<OsString> = Vec::new();
    for (index, (path, bind)) in layers.iter().enumerate() {
        // Already visible through an earlier mount, and possibly a symlink, which cannot be mounted on.
        let above = layers[..index].iter().rfind(|(other, _)| path.starts_with(other));
        let is_visible = matches!(above, Some((other, Some((how, source)))) if source == other && *how != "--bind-try");
        match bind {
            Some(("--ro-bind-try", source)) if is_visible && source == *path => {}
            Some((how, source)) => arguments.extend([how.into(), source.into(), path.into()]),
            None => arguments.extend(["--tmpfs".into(), path.into()]),
        }
    }
    arguments
}
