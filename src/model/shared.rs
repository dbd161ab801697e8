//! What the runners of one repository agree on through its remote.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use strum::Display;

use super::{Charge, Ending, LaneKind, LaneState, Sha, TaskId, Tick, Time};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Shared {
    pub issue: SharedLane,
    pub land: SharedLane,
    /// Today's.
    pub ledger: Vec<Charge>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SharedLane {
    pub state: LaneState,
    /// Counts the tasks that were taken up or removed. A runner that planned at another count must plan again.
    pub turns: u64,
    pub tasks: BTreeMap<TaskId, SharedTask>,
    /// The right to send the alerts in the outbox.
    pub sender: Option<Lease>,
    pub last_tick: Option<Tick>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SharedTask {
    pub journal: String,
    /// Those that the remote keeps for the task.
    pub commits: Vec<Sha>,
    /// By log: the part of a failed check's output that prompts and the pull request quote.
    pub excerpts: BTreeMap<String, String>,
    pub lease: Option<Lease>,
    /// A person's `cancel` or `done`, until the journal has it.
    pub requested: Option<Ending>,
}

/// Identifies one tick. It is random, so it reveals nothing about the machine.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Runner(pub String);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Lease {
    pub holder: Runner,
    pub until: Time,
}

impl Shared {
    pub fn lane(&self, lane: LaneKind) -> &SharedLane {
        match lane {
            LaneKind::Issue => &self.issue,
            LaneKind::Land => &self.land,
        }
    }

    pub fn lane_mut(&mut self, lane: LaneKind) -> &mut SharedLane {
        match lane {
            LaneKind::Issue => &mut self.issue,
            LaneKind::Land => &mut self.land,
        }
    }
}

impl Lease {
    pub fn is_held_by(&self, runner: &Runner, now: Time) -> bool {
        self.holder == *runner && self.until > now
    }
}

/// The task is not this runner's to change. That is nobody's fault, so it never pauses.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Display)]
pub enum NoLease {
    #[strum(to_string = "another runner changed the queue first")]
    Overtaken,
    #[strum(to_string = "this runner did not renew its lease within `forge.lease`, so it lost its task")]
    Expired,
}
