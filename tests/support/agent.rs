use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use super::world::write_file;

/// The scripted `command` agent. `agent.sh` has its usual behaviour and the functions that a snippet may call.
pub struct Agent {
    root: PathBuf,
}

pub struct Call {
    pub role: String,
    pub prompt: String,
    pub environment: BTreeMap<String, String>,
}

impl Agent {
    pub(super) fn install(root: &Path) -> Self {
        fs::create_dir_all(root.join("agent/calls")).unwrap();
        let agent = Self { root: root.to_owned() };
        agent.write("run", include_str!("agent.sh"));
        agent
    }

    /// Runs this bash in place of the role's usual behaviour.
    pub fn on(&self, role: &str, snippet: &str) -> &Self {
        self.write(&format!("snippets/{role}"), snippet)
    }

    /// The same for one call only, counted from 1 within the role. It wins over `on`.
    pub fn on_call(&self, role: &str, nth: usize, snippet: &str) -> &Self {
        self.write(&format!("snippets/{role}.{nth}"), snippet)
    }

    /// Runs this bash in every call, before the prompt is read.
    pub fn before_reading(&self, snippet: &str) -> &Self {
        self.write("before-reading", snippet)
    }

    pub fn calls(&self) -> Vec<Call> {
        let folders = (1..).map(|number| self.root.join(format!("agent/calls/{number}")));
        folders.take_while(|folder| folder.exists()).map(|folder| Call::read(&folder)).collect()
    }

    pub fn roles(&self) -> Vec<String> {
        self.calls().into_iter().map(|call| call.role).collect()
    }

    pub fn prompts(&self, role: &str) -> Vec<String> {
        self.calls().into_iter().filter(|call| call.role == role).map(|call| call.prompt).collect()
    }

    pub fn count(&self, role: &str) -> usize {
        self.prompts(role).len()
    }

    fn write(&self, name: &str, text: &str) -> &Self {
        write_file(&self.root, &self.root.join("agent").join(name), text);
        self
    }
}

impl Call {
    fn read(folder: &Path) -> Self {
        let read = |name| fs::read_to_string(folder.join(name)).unwrap_or_default();
        let variable = |line: &str| line.split_once('=').map(|(name, value)| (name.to_owned(), value.to_owned()));
        Self {
            role: read("role").trim().to_owned(),
            prompt: read("prompt"),
            environment: read("environment").lines().filter_map(variable).collect(),
        }
    }
}
