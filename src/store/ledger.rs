//! What every lane has spent in one repository, in one file per day.

use std::path::PathBuf;

use chrono::Utc;

use super::{Lock, Store, lines};
use crate::model::{Charge, DaySpend, Result, Time};
use crate::rules::plan::budget;

/// Held from reading the total to writing the charge, so that two tasks cannot both use the last call.
pub struct Ledger<'a> {
    store: &'a Store,
    _lock: Lock,
}

impl Store {
    pub fn ledger(&self) -> Result<Ledger<'_>> {
        Ok(Ledger { store: self, _lock: Lock::take(&self.repository.join("ledger/lock"))? })
    }

    fn ledger_day(&self, time: Time) -> PathBuf {
        self.repository.join(format!("ledger/{}.jsonl", time.date_naive()))
    }

    pub fn charges_today(&self) -> Result<Vec<Charge>> {
        lines::read_intact(&self.ledger_day(Utc::now()))
    }

    pub fn spent_today(&self) -> Result<DaySpend> {
        Ok(budget::total(&self.charges_today()?))
    }
}

impl Ledger<'_> {
    pub fn charge(&self, charge: &Charge) -> Result<()> {
        Ok(lines::append(&self.store.ledger_day(charge.at), &lines::encode(charge)?)?.sync_data()?)
    }

    /// Adds today's charges that are missing locally.
    pub(super) fn merge(&self, charges: &[Charge]) -> Result<()> {
        let now = Utc::now();
        let known = self.store.charges_today()?;
        let new = charges.iter().filter(|charge| charge.at.date_naive() == now.date_naive() && !known.contains(charge));
        let text = new.map(lines::encode).collect::<Result<String>>()?;
        if text.is_empty() { Ok(()) } else { lines::append(&self.store.ledger_day(now), &text).map(drop) }
    }
}
