use std::cell::RefCell;
use std::collections::HashMap;

use crate::model::Result;

/// Caches who has write access, until the process ends.
pub struct Trust(RefCell<HashMap<String, bool>>);

impl Trust {
    /// `trusted` is `forge.trusted`.
    pub fn new(trusted: &[String]) -> Self {
        Self(RefCell::new(trusted.iter().map(|login| (key(login), true)).collect()))
    }

    pub fn grant(&self, login: &str) {
        self.0.borrow_mut().insert(key(login), true);
    }

    pub fn of(&self, login: &str, ask: impl FnOnce() -> Result<bool>) -> Result<bool> {
        let known = self.0.borrow().get(&key(login)).copied();
        let trusted = known.map_or_else(ask, Ok)?;
        self.0.borrow_mut().insert(key(login), trusted);
        Ok(trusted)
    }
}

fn key(login: &str) -> String {
    login.trim().trim_start_matches('@').to_lowercase()
}
