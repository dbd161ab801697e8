use std::cell::RefCell;
use std::collections::HashMap;

use crate::model::{Action, Result, Time};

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

    /// `can_write` is called once for each login.
    pub fn act(&self, login: Option<String>, at: Time, can_write: impl FnOnce(&str) -> Result<bool>) -> Result<Action> {
        let Some(by) = login else { return Ok(Action { by: "a deleted account".into(), trusted: false, at }) };
        let known = self.0.borrow().get(&key(&by)).copied();
        let trusted = known.map_or_else(|| can_write(&by), Ok)?;
        self.0.borrow_mut().insert(key(&by), trusted);
        Ok(Action { by, trusted, at })
    }
}

fn key(login: &str) -> String {
    login.trim().trim_start_matches('@').to_lowercase()
}
