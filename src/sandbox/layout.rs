//! What bubblewrap and srt both hide and show. The system is read-only. Folders that hold user data are hidden, and
//! only toolchains are shown again. An allow-list cannot overlook a kind of credential, as a deny-list could.

use std::path::{Path, PathBuf};

use super::{Confinement, Mount, package_settings};
use crate::host::environment::TOOLCHAIN_VARIABLES;
use crate::host::files;
use crate::model::Result;

const HIDDEN: &[&str] = &["/home", "/root", "/tmp", "/var/tmp", "/run", "/mnt", "/media", "/etc/ssh", "/var/spool"];
const HIDDEN_ON_MACOS: &[&str] = &["/Users", "/Volumes", "/var/run", "/var/root", "/var/folders"];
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
/// Paths in the home folder. dispatch shows its own copies there, so nothing planted in them runs outside a sandbox.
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
const CACHES_ON_MACOS: &[&str] = &["Library/Caches", "Library/pnpm/store"];
/// Files in the home folder. They may name a mirror, so they are shown with anything like a credential removed.
const PACKAGE_SETTINGS: &[&str] =
    &[".npmrc", ".cargo/config.toml", ".config/pip/pip.conf", ".pip/pip.conf", ".config/uv/uv.toml"];

fn variable_paths(names: &[&str]) -> impl Iterator<Item = PathBuf> {
    let values = names.iter().filter_map(std::env::var_os);
    values.flat_map(|value| std::env::split_paths(&value).collect::<Vec<_>>()).filter(|path| path.is_absolute())
}

fn on_macos(names: &'static [&'static str]) -> &'static [&'static str] {
    if cfg!(target_os = "macos") { names } else { &[] }
}

pub struct Layout {
    pub home: PathBuf,
    /// Sorted, with links resolved.
    pub hidden: Vec<PathBuf>,
    pub mounts: Vec<Mount>,
}

impl Layout {
    /// `programs` have to run inside. The caches are kept in `cache`, and the package settings are written to `copies`.
    pub fn of(confinement: &Confinement, programs: &[&Path], cache: &Path, copies: &Path) -> Result<Self> {
        let home = std::env::home_dir().filter(|home| home.is_dir() && home != "/").unwrap_or("/tmp/home".into());
        let own = [&confinement.state, &confinement.checkout].into_iter().chain(&confinement.hidden).cloned();
        let usual = HIDDEN.iter().chain(on_macos(HIDDEN_ON_MACOS)).map(PathBuf::from);
        let hidden = usual.chain(variable_paths(HIDDEN_BY_VARIABLE)).chain(own);
        let mut hidden: Vec<PathBuf> = hidden.filter_map(|path| path.canonicalize().ok()).collect();
        hidden.retain(|path| path != "/" && !path.starts_with("/dev"));
        hidden.sort();
        hidden.dedup();

        let is_hidden = |path: &Path| hidden.iter().any(|place| path.starts_with(place));
        let holds_hidden = |path: &Path| hidden.iter().any(|place| place.starts_with(path));
        let mut mounts: Vec<Mount> = Vec::new();
        for tool in toolchains(confinement, &home, programs) {
            let Ok(real) = tool.canonicalize() else { continue };
            if !holds_hidden(&real) && !real.starts_with(&confinement.state) {
                mounts.extend([tool, real].into_iter().filter(|path| is_hidden(path)).map(Mount::readable));
            }
        }
        for name in CACHES.iter().chain(on_macos(CACHES_ON_MACOS)) {
            let outside = cache.join(name.trim_start_matches('.'));
            files::private_folder(&outside)?;
            mounts.push(Mount { outside, inside: home.join(name), writable: true });
        }
        for name in PACKAGE_SETTINGS {
            let Ok(Some(text)) = files::read_text(&home.join(name)) else { continue };
            let outside = copies.join(name);
            files::write(&outside, package_settings::without_credentials(name, &text))?;
            mounts.push(Mount { outside, inside: home.join(name), writable: false });
        }
        mounts.extend(confinement.mounts.iter().cloned());
        Ok(Self { home, hidden, mounts })
    }
}

/// Where the user's tools are installed: the usual places, each folder on `PATH`, and the targets of links in those.
fn toolchains(confinement: &Confinement, home: &Path, programs: &[&Path]) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> =
        TOOLCHAINS.iter().map(|name| home.join(name)).chain(SYSTEM.iter().map(PathBuf::from)).collect();
    paths.extend(variable_paths(TOOLCHAIN_VARIABLES).chain(["/etc/resolv.conf".into()]));
    let on_path = std::env::split_paths(confinement.environment.get("PATH").unwrap_or_default());
    let mut programs: Vec<PathBuf> = programs.iter().map(PathBuf::from).collect();
    paths.extend(programs.clone());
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
