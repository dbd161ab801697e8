//! Each tick's outcome and reason, in one file per day.

use chrono::{Days, Utc};

use super::{Store, lines};
use crate::host::files;
use crate::model::{Result, Tick};
use crate::rules::health::clock;

impl Store {
    /// Returns whether this was the day's first tick.
    pub fn record_tick(&self, tick: &Tick) -> Result<bool> {
        let path = self.lane.join(format!("ticks/{}.jsonl", tick.at.date_naive()));
        let first = !path.exists();
        if first {
            files::private_folder(&self.lane.join("ticks"))?;
        }
        lines::append(&path, &lines::encode(tick)?)?;
        Ok(first)
    }

    /// The ticks of the most recent days that had any, oldest first.
    pub fn ticks(&self, days: usize) -> Result<Vec<Tick>> {
        let mut paths = files::list(&self.lane.join("ticks"))?;
        let now = Utc::now();
        // Written while the clock was wrong.
        let last = self.lane.join(format!("ticks/{}.jsonl", now.date_naive() + Days::new(1)));
        paths.retain(|path| *path <= last);
        let mut ticks = Vec::new();
        for path in &paths[paths.len().saturating_sub(days)..] {
            ticks.extend(lines::read_intact::<Tick>(path)?);
        }
        // With shared state, another runner may have ticked since.
        let elsewhere = self.snapshot()?.shared.lane(self.of).last_tick.clone();
        let is_newest = |tick: &Tick| ticks.last().is_none_or(|last| last.at < tick.at);
        ticks.extend(elsewhere.filter(|tick| !clock::is_future(tick.at, now) && is_newest(tick)));
        Ok(ticks)
    }
}
