//! Limits the size and age of disposable files. Journals and the ledger are never deleted.

use std::path::Path;
use std::time::{Duration, SystemTime};

use chrono::{NaiveDate, Utc};

use super::{Store, TaskFolder};
use crate::host::files;
use crate::model::{Blame, Context, Entry, Event, Result};

const KEPT_DAYS: u64 = 30;
const MOST_LOG_BYTES: u64 = 1 << 30;
const MEGABYTE: u64 = 1 << 20;

impl Store {
    /// The tasks that finished on or after this day, newest first. An index by day avoids scanning all history.
    pub fn finished_since(&self, first: NaiveDate) -> Result<Vec<TaskFolder>> {
        let days = files::list(&self.lane.join("finished-by-day"))?;
        let mut folders = Vec::new();
        for index in days.iter().rev().take_while(|index| day_of(index) >= Some(first)) {
            let names = files::read_text(index)?.unwrap_or_default();
            folders.extend(names.lines().rev().map(|name| TaskFolder { path: self.lane.join("finished").join(name) }));
        }
        Ok(folders)
    }

    /// Runs once a day.
    pub fn prune(&self) -> Result<()> {
        let oldest = Utc::now().date_naive() - chrono::Days::new(KEPT_DAYS);
        let swept = self.lane.join("swept-until");
        let from = files::read_text(&swept)?.and_then(|day| day.parse().ok()).unwrap_or(NaiveDate::MIN);
        let recent = self.finished_since(oldest)?.len();
        let mut bytes = 0;
        for (position, folder) in self.finished_since(from.min(oldest))?.iter().enumerate() {
            let disposable = [folder.path.join("logs"), folder.artifacts()];
            bytes += disposable.iter().map(|path| size(path)).sum::<u64>();
            if position >= recent || bytes > MOST_LOG_BYTES {
                disposable.iter().try_for_each(|path| files::remove(path))?;
            }
        }
        files::write(&swept, oldest.to_string())?;
        let ticks = files::list(&self.lane.join("ticks"))?;
        let old_ticks = ticks.into_iter().filter(|path| day_of(path).is_some_and(|day| day < oldest));
        let long_ago = SystemTime::now() - Duration::from_secs(KEPT_DAYS * 86_400);
        let is_old =
            |path: &Path| path.metadata().and_then(|metadata| metadata.modified()).is_ok_and(|time| time < long_ago);
        let old_greens = files::list(&self.lane.join("green"))?.into_iter().filter(|path| is_old(path));
        old_ticks.chain(old_greens).try_for_each(|path| files::remove(&path))
    }

    /// The default minimum is a gigabyte, or a twentieth of a small disk.
    pub fn require_free_disk(&self, least_megabytes: Option<u64>) -> Result<()> {
        let disk = rustix::fs::statvfs(&self.repository).with_context(|| files::cannot("measure", &self.repository))?;
        let free = disk.f_bavail * disk.f_frsize / MEGABYTE;
        let size = disk.f_blocks * disk.f_frsize / MEGABYTE;
        let least = least_megabytes.unwrap_or((size / 20).min(1024));
        if free >= least {
            return Ok(());
        }
        let fact = format!(
            "the disk is nearly full: {free} MB are free under {}, and a task needs {least} MB",
            self.repository.display()
        );
        Err(Blame::Machine.fault(fact, "free some space, or lower `limits.free_disk_mb`"))
    }
}

impl TaskFolder {
    /// A task whose base fails is retried every hour. Only the last try keeps the output of its stages and checks.
    pub fn drop_logs_of_earlier_tries(&self, journal: &[Entry]) -> Result<()> {
        let claim = journal.iter().rposition(|entry| matches!(entry.event, Event::Claimed(_))).unwrap_or(0);
        if !journal[..claim].iter().any(|entry| matches!(entry.event, Event::BaseRed)) {
            return Ok(());
        }
        // A log's name starts with the journal's length at the time.
        let is_earlier = |path: &Path| {
            let (position, kind) = path.file_name()?.to_str()?.split_once('-')?;
            let is_output = ["stage-", "check-", "base-"].iter().any(|start| kind.starts_with(start));
            Some(is_output && position.parse::<usize>().ok()? <= claim)
        };
        let logs = files::list(&self.path.join("logs"))?;
        logs.iter().filter(|path| is_earlier(path) == Some(true)).try_for_each(|path| files::remove(path))
    }
}

fn size(path: &Path) -> u64 {
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() => files::list(path).unwrap_or_default().iter().map(|entry| size(entry)).sum(),
        found => found.map_or(0, |found| found.len()),
    }
}

fn day_of(path: &Path) -> Option<NaiveDate> {
    path.file_stem()?.to_str()?.parse().ok()
}
