use std::path::PathBuf;
use std::time::Duration;

use etcetera::BaseStrategy;

use super::{Lock, TaskFolder, TaskLock, lines};
use crate::host::files;
use crate::model::{Blame, Context, Digest, LaneKind, LaneState, Result, Stop, TaskId, Time};

/// One lane's state in one repository.
#[derive(Debug, Clone)]
pub struct Store {
    pub repository: PathBuf,
    pub of: LaneKind,
    pub(super) lane: PathBuf,
}

/// Required to settle tasks, claim them or change the lane's state.
pub struct LaneLock {
    _lock: Lock,
}

impl Store {
    /// The folder that holds every repository's state.
    pub fn root() -> Result<PathBuf> {
        if let Some(folder) = std::env::var_os("DISPATCH_STATE").filter(|folder| !folder.is_empty()) {
            return Ok(std::path::absolute(folder)?);
        }
        let folder = etcetera::choose_base_strategy().ok().and_then(|folders| folders.state_dir());
        let fault = || Blame::Machine.fault("there is no home folder to keep state in", "set HOME or DISPATCH_STATE");
        Ok(folder.ok_or_else(fault)?.join("dispatch"))
    }

    pub fn at(repository: PathBuf, lane: LaneKind) -> Self {
        Self { of: lane, lane: repository.join(lane.to_string()), repository }
    }

    /// None if another tick holds it for much longer than settling takes.
    pub fn lock(&self) -> Result<Option<LaneLock>> {
        Ok(Lock::take_within(&self.lane.join("lock"), Duration::from_secs(60))?.map(|lock| LaneLock { _lock: lock }))
    }

    pub fn task(&self, issue: TaskId) -> TaskFolder {
        TaskFolder { path: self.lane.join("tasks").join(issue.to_string()) }
    }

    pub fn open_tasks(&self) -> Result<Vec<TaskId>> {
        let id = |path: PathBuf| path.file_name()?.to_str()?.parse().ok().map(TaskId);
        let mut issues: Vec<TaskId> = files::list(&self.lane.join("tasks"))?.into_iter().filter_map(id).collect();
        issues.sort();
        Ok(issues)
    }

    /// The issue's open task or, failing that, its last finished one.
    pub fn latest_task(&self, issue: TaskId) -> Result<TaskFolder> {
        let open = self.task(issue);
        let finished = if open.journal().exists() { None } else { files::list(&self.finished(issue))?.pop() };
        Ok(finished.map_or(open, |path| TaskFolder { path }))
    }

    fn finished(&self, issue: TaskId) -> PathBuf {
        self.lane.join("finished").join(issue.to_string())
    }

    /// Moves a finished task out of every later tick's way. `time` names the archived folder.
    pub fn archive(&self, issue: TaskId, time: Time, _lane: &LaneLock, _lock: TaskLock) -> Result<()> {
        let from = self.task(issue).path;
        let finished = self.finished(issue);
        files::private_folder(&finished)?;
        let name = time.format("%Y%m%dT%H%M%S%.3f").to_string();
        let to = finished.join(&name);
        let line = format!("{issue}/{name}\n");
        let index = self.lane.join("finished-by-day");
        files::private_folder(&index)?;
        lines::append(&index.join(chrono::Utc::now().date_naive().to_string()), &line)?;
        std::fs::rename(&from, to).with_context(|| files::cannot("move", &from))
    }

    /// Resets a damaged file. Pauses and alerts recur by themselves, and a stop is restored from its copy.
    pub fn lane_state(&self) -> Result<LaneState> {
        let Some(text) = files::read_text(&self.lane.join("lane.json"))? else { return Ok(LaneState::default()) };
        serde_json::from_str(text.trim_start_matches('\u{feff}')).or_else(|_| {
            let unknown = Stop {
                reason: format!(
                    "{} is damaged, so dispatch cannot tell whether it was stopped; run `{} resume` to continue",
                    self.lane.join("lane.json").display(),
                    self.of.command()
                ),
                alarm: true,
            };
            let copy = files::read_text(&self.lane.join("stop.json"))?;
            let stop = copy.and_then(|text| serde_json::from_str(&text).unwrap_or(Some(unknown)));
            Ok(LaneState { stop, ..LaneState::default() })
        })
    }

    pub fn change_lane_state<T>(&self, change: impl FnOnce(&mut LaneState) -> T) -> Result<T> {
        let _lock = Lock::take(&self.lane.join("lane-lock"))?;
        let before = self.lane_state()?;
        let mut state = before.clone();
        let result = change(&mut state);
        if state.stop != before.stop || state.stop.is_some() && !self.lane.join("stop.json").exists() {
            files::replace_json(&self.lane.join("stop.json"), &state.stop)?;
        }
        if state != before {
            files::replace_json(&self.lane.join("lane.json"), &state)?;
        }
        Ok(result)
    }

    pub fn lock_outbox(&self) -> Result<Lock> {
        Lock::take(&self.lane.join("outbox-lock"))
    }

    /// Each lane has its own cache, so that the land lane runs the checks itself.
    fn green(&self, check: &Digest) -> PathBuf {
        self.lane.join("green").join(check.as_str())
    }

    pub fn is_green(&self, check: &Digest) -> bool {
        self.green(check).exists()
    }

    pub fn remember(&self, check: &Digest, green: bool) -> Result<()> {
        if green { files::write(&self.green(check), "") } else { files::remove(&self.green(check)) }
    }

    pub fn forget(&self, check: &Digest) -> Result<()> {
        files::remove(&self.green(check))?;
        files::remove(&self.green(check).with_extension("json"))
    }

    /// What a run of the checks showed. A damaged file counts as missing, since they can be run again.
    pub fn recall<T: serde::de::DeserializeOwned>(&self, check: &Digest) -> Option<T> {
        files::read_json(&self.green(check).with_extension("json")).ok().flatten()
    }

    pub fn keep(&self, check: &Digest, result: &impl serde::Serialize) -> Result<()> {
        // Not synced, since a file that a crash cuts short is no longer JSON.
        files::write(&self.green(check).with_extension("json"), serde_json::to_vec(result)?)
    }
}
