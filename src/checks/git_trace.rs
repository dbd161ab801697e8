//! Has git record the commands that a check runs, however deep in `make`, npm or a hook manager they start.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::git::worktree::Worktree;
use crate::host::files;
use crate::model::Result;
use crate::rules::staged_files;
use crate::sandbox::{Confinement, Mount};

const EVENTS: &str = "events.jsonl";
const MOST_BYTES: u64 = 16 << 20;

pub struct GitTrace {
    folder: PathBuf,
    checkout: PathBuf,
}

/// A line of git's trace2 format.
#[derive(Deserialize)]
struct Event {
    /// Identifies the process.
    sid: String,
    event: String,
    argv: Option<Vec<String>>,
    worktree: Option<PathBuf>,
}

impl GitTrace {
    pub fn start(worktree: &Worktree, confinement: &mut Confinement) -> Result<Self> {
        let folder = worktree.note("git-trace");
        files::remove(&folder)?;
        files::private_folder(&folder)?;

        confinement.mounts.push(Mount::writable(&folder));
        confinement.environment = confinement.environment.clone().with("GIT_TRACE2_EVENT", folder.join(EVENTS));
        Ok(Self { folder, checkout: worktree.path.canonicalize()? })
    }

    pub fn shows_only_staged_files(&self) -> bool {
        let commands = commands_on(&self.checkout, &self.folder.join(EVENTS)).unwrap_or_default();
        staged_files::is_all_it_read(&commands, |word| self.checkout.join(word).exists())
    }
}

/// Not those on other repositories, such as a test makes. The check can write the file, so it may be a link or a pipe.
fn commands_on(checkout: &Path, events: &Path) -> Option<Vec<Vec<String>>> {
    events.symlink_metadata().ok().filter(|file| file.is_file())?;
    let lines = BufReader::new(File::open(events).ok()?.take(MOST_BYTES)).split(b'\n').map_while(Result::ok);

    let mut started = HashMap::new();
    let mut commands = Vec::new();
    for event in lines.filter_map(|line| serde_json::from_slice::<Event>(&line).ok()) {
        if event.event == "start" {
            started.insert(event.sid, event.argv.unwrap_or_default());
        } else if event.event == "def_repo" && event.worktree.as_deref() == Some(checkout) {
            commands.extend(started.remove(&event.sid));
        }
    }
    Some(commands)
}
