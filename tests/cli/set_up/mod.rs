//! `init`, `doctor`, the commands that print references, and the docs that must agree with them.

mod docs;
mod doctor;
mod doctor_on_github;
mod init;
mod reference;

use serde_json::Value;

use crate::support::{Output, World};

/// What `doctor --json` said.
pub struct Chart(Output);

impl Chart {
    #[track_caller]
    fn of(world: &World, exit: i32) -> Self {
        Self(world.dispatch(&["doctor", "--json"]).exits(exit))
    }

    /// The check's message and remedy.
    #[track_caller]
    fn is(&self, name: &str, status: &str) -> String {
        let json: Value = serde_json::from_str(&self.0.stdout).unwrap();
        assert_eq!(json["ok"], self.0.code == Some(0));
        let checks = json["checks"].as_array().unwrap();
        let check = checks.iter().find(|check| check["name"] == name).unwrap_or_else(|| panic!("no {name}: {json:#}"));
        assert_eq!(check["status"], status, "{check:#}");
        assert_eq!(check["remedy"].is_string(), ["warn", "fail"].contains(&status), "{check:#}");
        format!("{}; {}", check["message"].as_str().unwrap(), check["remedy"].as_str().unwrap_or_default())
    }
}
