//! The bubblewrap sandbox. The system is read-only. Folders that hold user data are replaced by empty ones, and only
//! toolchains are mounted back. An allow-list cannot overlook a kind of credential, as a deny-list could.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::{Confined, Confinement, Mount};
use crate::host::environment::{CACHE_VARIABLES, TOOLCHAIN_VARIABLES};
use crate::host::files;
use crate::model::Result;
use crate::rules::package_settings;

const HIDDEN: &[&str] = &["/home", "/root", "/tmp", "/var/tmp", "/run", "/mnt", "/media", "/etc/ssh", "/var/spool"];
/// These can name a place outside the folders above.
const HIDDEN_BY_VARIABLE: &[&str] = &[
    "HOME",
    "TMPDIR",
    "XDG_RUNTIME_DIR",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "XDG_STATE_HOME",
    "XDG_CACHE_HOME",
    "CARGO_HOME",
    "GH_CONFIG_DIR",
    "GIT_CONFIG_GLOBAL",
    "GNUPGHOME",
    "SSH_AUTH_SOCK",
    "DOCKER_CONFIG",
    "KUBECONFIG",
    "NETRC",
    "AWS_CONFIG_FILE",
    "AWS_SHARED_CREDENTIALS_FILE",
    "AWS_WEB_IDENTITY_TOKEN_FILE",
    "GOOGLE_APPLICATION_CREDENTIALS",
    "CLOUDSDK_CONFIG",
    "AZURE_CONFIG_DIR",
    "CLAUDE_CONFIG_DIR",
    "CODEX_HOME",
];
const SYSTEM: &[&str] = &["/run/current-system", "/home/linuxbrew"];
/// In the home folder.
const TOOLCHAINS: &[&str] = &[
    ".rustup",
    ".cargo/bin",
    ".nvm",
    ".volta",
    ".fnm",
    ".bun/bin",
    ".deno/bin",
    ".pyenv",
    ".rbenv",
    ".asdf",
    ".tool-versions",
    ".sdkman/candidates",
    ".nix-profile",
    "sdk",
    "go/bin",
    ".local/lib",
    ".local/pipx/venvs",
    ".local/pipx/shared",
    ".local/share/pipx",
    ".local/share/uv/python",
    ".local/share/uv/tools",
    ".local/share/mise",
    ".local/share/fnm",
];
/// Paths in the home folder. dispatch mounts its own copies there, so nothing planted in them runs outside a sandbox.
const CACHES: &[&str] = &[
    ".cache",
    ".cargo/registry",
    ".cargo/git",
    ".npm",
    ".local/share/pnpm/store",
    ".yarn/berry",
    ".bun/install/cache",
    "go/pkg",
    ".m2/repository",
    ".gradle/caches",
    ".gradle/wrapper",
];
/// Files in the home folder. They may name a mirror, so they are mounted with anything like a credential removed.
const PACKAGE_SETTINGS: &[&str] =
    &[".npmrc", ".cargo/config.toml", ".config/pip/pip.conf", ".pip/pip.conf", ".config/uv/uv.toml"];

fn variable_paths(names: &[&str]) -> impl Iterator<Item = PathBuf> {
    let values = names.iter().filter_map(std::env::var_os);
    values.flat_map(|value| std::env::split_paths(&value).collect::<Vec<_>>()).filter(|path| path.is_absolute())
}

/// The part of the command line that comes before the program.
pub fn prefix(confinement: &Confinement, bwrap: PathBuf, program: &Path) -> Result<Confined> {
    let home = std::env::home_dir().filter(|home| home.is_dir() && home != "/").unwrap_or("/tmp/home".into());
    let own =
        [confinement.state.clone(), confinement.checkout.clone()].into_iter().chain(confinement.hidden.iter().cloned());
    let hidden = HIDDEN.iter().map(PathBuf::from).chain(variable_paths(HIDDEN_BY_VARIABLE)).chain(own);
    let mut hidden: Vec<PathBuf> = hidden.filter_map(|path| path.canonicalize().ok()).collect();
    hidden.retain(|path| path != "/" && !path.starts_with("/dev"));
    hidden.sort();
    hidden.dedup();

    let is_hidden = |path: &Path| hidden.iter().any(|place| path.starts_with(place));
    let holds_hidden = |path: &Path| hidden.iter().any(|place| place.starts_with(path));
    let mut mounts: Vec<Mount> = Vec::new();
    for tool in toolchains(confinement, &home, program) {
        let Ok(real) = tool.canonicalize() else { continue };
        if !holds_hidden(&real) && !real.starts_with(&confinement.state) {
            mounts.extend([tool, real].into_iter().filter(|path| is_hidden(path)).map(Mount::readable));
        }
    }
    for name in CACHES {
        let outside = confinement.cache.join(name.trim_start_matches('.'));
        files::private_folder(&outside)?;
        mounts.push(Mount { outside, inside: home.join(name), writable: true });
    }
    for name in PACKAGE_SETTINGS {
        let Ok(Some(text)) = files::read_text(&home.join(name)) else { continue };
        let outside = confinement.scratch.join(name);
        files::write(&outside, package_settings::without_credentials(name, &text))?;
        mounts.push(Mount { outside, inside: home.join(name), writable: false });
    }
    mounts.extend(confinement.mounts.iter().cloned());

    let mut arguments: Vec<OsString> = vec![bwrap.into()];
    let fixed = "--unshare-pid --unshare-ipc --die-with-parent --new-session --cap-drop ALL --ro-bind / / --dev /dev --proc /proc";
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
    let covers = hidden.iter().map(|path| match path.is_dir() {
        true => (path, None),
        false => (path, Some(("--ro-bind", Path::new("/dev/null")))),
    });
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

/// Where the user's tools are installed: the usual places, each folder on `PATH`, and the targets of links in those.
fn toolchains(confinement: &Confinement, home: &Path, program: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> =
        TOOLCHAINS.iter().map(|name| home.join(name)).chain(SYSTEM.iter().map(PathBuf::from)).collect();
    paths.extend(variable_paths(TOOLCHAIN_VARIABLES).chain(["/etc/resolv.conf".into()]));
    let on_path = std::env::split_paths(confinement.environment.get("PATH").unwrap_or_default());
    let mut programs = vec![program.to_owned()];
    for folder in on_path.filter(|folder| folder.is_absolute()) {
        if !["/usr", "/bin", "/sbin"].iter().any(|system| folder.starts_with(system)) {
            programs.extend(files::list(&folder).unwrap_or_default().into_iter().filter(|path| path.is_symlink()));
        }
        paths.extend(installation(&folder));
        paths.push(folder);
    }
    for real in programs.iter().filter_map(|program| program.canonicalize().ok()) {
        paths.extend(real.ancestors().filter(|folder| folder.ends_with("node_modules")).last().map(PathBuf::from));
        paths.extend(real.parent().into_iter().flat_map(installation));
        paths.push(real);
    }
    paths.push(program.into());
    paths
}

/// What a tool needs from the parent of its `bin`. That folder may be a project or the user's dotfiles, so all of it is
/// mounted only if it looks like a virtual environment, Conda, Go or a JDK. `~/.local` holds more than tools.
fn installation(bin: &Path) -> Vec<PathBuf> {
    let around = bin.parent().filter(|around| bin.ends_with("bin") && !around.ends_with(".local"));
    match around.filter(|around| around.join("lib").is_dir()) {
        None => Vec::new(),
        Some(around)
            if ["pyvenv.cfg", "conda-meta", "go.env", "jmods"].iter().any(|mark| around.join(mark).exists()) =>
        {
            vec![around.into()]
        }
        Some(around) => {
            ["bin", "lib", "lib64", "libexec", "include", "share", "conf"].map(|part| around.join(part)).into()
        }
    }
}
