//! The user's own crontab, systemd units and launchd agents. Only entries under our names are ever touched.

use std::path::{Path, PathBuf};
use std::time::Duration;

use etcetera::BaseStrategy;
use strum::{Display, VariantArray};

use super::environment::Environment;
use super::files;
use super::process::{self, Output};
use crate::model::{Blame, Digest, Exit, Halt, LaneKind, Result};
use crate::render::schedule::{self, Entry};
use crate::render::text;

/// Debian's cron refuses a command of 1,000 bytes, and others cut it short.
const LONGEST_CRON_LINE: usize = 998;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Display, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Scheduler {
    Cron,
    Systemd,
    Launchd,
}

/// The name of one lane's entry. It is based on the git folder, which all of a repository's worktrees share.
pub fn name(git_folder: &Path, lane: LaneKind) -> String {
    let name = files::repository_name(git_folder);
    format!("dispatch-{name}-{}-{lane}", &Digest::of([git_folder.as_os_str().as_encoded_bytes()]).as_str()[..8])
}

/// The schedulers with an active `dispatch schedule` entry for this lane. Hand-written entries are not detected.
pub fn installed(git_folder: &Path, lane: LaneKind) -> Result<Vec<Scheduler>> {
    let (name, mut found) = (name(git_folder, lane), Vec::new());
    for scheduler in Scheduler::VARIANTS {
        found.extend(scheduler.has(&name)?.then_some(*scheduler));
    }
    Ok(found)
}

impl Scheduler {
    /// On macOS, cron cannot reach the keychain that holds the logins.
    pub const USUAL: Self = if cfg!(target_os = "macos") { Self::Launchd } else { Self::Cron };

    fn has(self, name: &str) -> Result<bool> {
        Ok(match self {
            Self::Cron => process::is_installed("crontab") && lines(&crontab()?).any(|line| is_ours(line, name)),
            Self::Systemd => units()?.join(format!("timers.target.wants/{name}.timer")).exists(),
            Self::Launchd => launch_agent(name)?.exists(),
        })
    }

    /// The entry's texts, each with the file that it belongs in. A crontab has no path.
    pub fn texts(self, entry: &Entry) -> Result<Vec<(Option<PathBuf>, String)>> {
        let name = &entry.name;
        Ok(match self {
            Self::Cron => vec![(None, cron_line(entry)?)],
            Self::Systemd => vec![
                (Some(units()?.join(format!("{name}.service"))), schedule::systemd_service(entry)),
                (Some(units()?.join(format!("{name}.timer"))), schedule::systemd_timer(entry)),
            ],
            Self::Launchd => {
                let log = folders()?.home_dir().join(format!("Library/Logs/{name}.log"));
                vec![(Some(launch_agent(name)?), schedule::launchd(entry, &log.to_string_lossy()))]
            }
        })
    }

    /// Adds or replaces the entry.
    pub fn install(self, entry: &Entry) -> Result<()> {
        let name = &entry.name;
        if self == Self::Cron {
            return change_crontab(name, Some(cron_line(entry)?)).map(drop);
        }
        let texts = self.texts(entry)?;
        let written = || texts.iter().filter_map(|(path, text)| Some((path.as_ref()?, text)));
        written().try_for_each(|(path, text)| files::replace(path, text))?;
        let started = if self == Self::Systemd {
            systemctl(&["daemon-reload"]).and_then(|()| systemctl(&["enable", "--now", &format!("{name}.timer")]))
        } else {
            let file = launch_agent(name)?;
            boot_out(name).and_then(|()| succeed(&["launchctl", "bootstrap", &domain(), &file.to_string_lossy()], b""))
        };
        // Otherwise files that were never loaded would look like an installed entry.
        started.or_else(|error| written().try_for_each(|(path, _)| files::remove(path)).and(Err(error)))
    }

    /// Returns whether there was such an entry.
    pub fn remove(self, name: &str) -> Result<bool> {
        match self {
            Self::Cron => return Ok(process::is_installed("crontab") && change_crontab(name, None)?),
            Self::Systemd if units()?.join(format!("{name}.timer")).exists() => {
                systemctl(&["disable", "--now", &format!("{name}.timer")])?;
                for ending in ["timer", "service"] {
                    files::remove(&units()?.join(format!("{name}.{ending}")))?;
                }
                systemctl(&["daemon-reload"])?;
            }
            Self::Launchd if self.has(name)? => {
                boot_out(name)?;
                files::remove(&launch_agent(name)?)?;
            }
            Self::Systemd | Self::Launchd => return Ok(false),
        }
        Ok(true)
    }
}

fn cron_line(entry: &Entry) -> Result<String> {
    let line = schedule::cron(entry);
    if line.len() <= LONGEST_CRON_LINE {
        return Ok(line);
    }
    Err(Blame::Usage.fault(
        format!("the entry is {} bytes long, but the limit for cron is {LONGEST_CRON_LINE}", line.len()),
        "run this again with a shorter PATH, or with `--for systemd` or `--for launchd`",
    ))
}

/// As bytes, so that the user's own lines are written back unchanged. A failed read never counts as an empty crontab.
fn crontab() -> Result<Vec<u8>> {
    let words = ["crontab", "-l"];
    let output = attempt(&words, b"")?;
    // The second is BusyBox's.
    let has_none = ["no crontab for", "No such file"].iter().any(|message| output.stderr.contains(message));
    if output.exit == Exit::SUCCESS || has_none { Ok(output.stdout) } else { Err(failure(&words, &output)) }
}

fn lines(table: &[u8]) -> impl Iterator<Item = &[u8]> {
    table.split_inclusive(|byte| *byte == b'\n')
}

/// A line that the user commented out is theirs.
fn is_ours(line: &[u8], name: &str) -> bool {
    !line.trim_ascii().starts_with(b"#") && line.trim_ascii().ends_with(schedule::cron_mark(name).as_bytes())
}

/// Replaces our line in place, since a `MAILTO` above it applies there. Returns whether the crontab changed.
fn change_crontab(name: &str, mut line: Option<String>) -> Result<bool> {
    let (before, mut after) = (crontab()?, Vec::new());
    for old in lines(&before) {
        match is_ours(old, name) {
            true => after.extend(line.take().into_iter().flat_map(|line| (line + "\n").into_bytes())),
            false => after.extend(old),
        }
    }
    if let Some(line) = line {
        after.extend(after.last().filter(|byte| **byte != b'\n').map(|_| b'\n'));
        after.extend((line + "\n").into_bytes());
    }
    if after != before {
        succeed(&["crontab", "-"], &after)?;
    }
    Ok(after != before)
}

fn folders() -> Result<impl BaseStrategy> {
    etcetera::choose_base_strategy().map_err(|_| Blame::Machine.fault("cannot find your home folder", "set HOME"))
}

fn units() -> Result<PathBuf> {
    Ok(folders()?.config_dir().join("systemd/user"))
}

fn systemctl(words: &[&str]) -> Result<()> {
    succeed(&[&["systemctl", "--user"], words].concat(), b"")
}

fn launch_agent(name: &str) -> Result<PathBuf> {
    Ok(folders()?.home_dir().join(format!("Library/LaunchAgents/{name}.plist")))
}

fn domain() -> String {
    format!("gui/{}", rustix::process::getuid().as_raw())
}

/// This fails if the launch agent is not loaded, which is fine.
fn boot_out(name: &str) -> Result<()> {
    attempt(&["launchctl", "bootout", &format!("{}/{name}", domain())], b"").map(drop)
}

fn attempt(words: &[&str], input: &[u8]) -> Result<Output> {
    let (environment, root) = (Environment::trusted().with("LC_ALL", "C"), Path::new("/"));
    let program = process::find(words[0], &environment, root).map_err(|_| {
        Blame::Machine
            .fault(format!("`{}` is not on PATH", words[0]), "install it, or choose another scheduler with `--for`")
    })?;
    let arguments = std::iter::once(program.into()).chain(words[1..].iter().map(Into::into)).collect();
    process::feed(arguments, input, &environment, root, Duration::from_secs(60))
}

fn succeed(words: &[&str], input: &[u8]) -> Result<()> {
    let output = attempt(words, input)?;
    if output.exit == Exit::SUCCESS { Ok(()) } else { Err(failure(words, &output)) }
}

fn failure(words: &[&str], output: &Output) -> Halt {
    Blame::Machine.fault(
        format!("`{}` {}: {}", words.join(" "), output.exit, text::line(&output.stderr, 300)),
        "fix that, or choose another scheduler with `--for`",
    )
}
