use std::fs;
use std::os::unix::fs::symlink;

use toml::{Table, Value};

use super::World;

const CONFIG: &str = r#"
[agent]
kind = "command"
command = ["bash", "$WORLD/agent/run"]

[checks]
test = "bash test.sh"

[workspace]
sandbox = "none"

[evidence]
hunk_time = "0s"
"#;

const PROJECT: [(&str, &str); 4] = [
    ("README.md", "# Greet\n\nSays hello.\n"),
    ("test.sh", include_str!("project/test.sh")),
    ("src/greet.sh", include_str!("project/src/greet.sh")),
    ("tests/greet_test.sh", include_str!("project/tests/greet_test.sh")),
];

/// All that is on `PATH`. No agent CLI or forge client of the machine's can be found.
const TOOLS: &str = "awk basename bash cat chmod cp cut date dirname env false find git grep head ln ls mkdir mkfifo \
                     mktemp mv rm rmdir sed sh sleep sort tail tee touch tr true uname wc xargs";

const GIT_CONFIG: &str = "[user]\nname = owner\nemail = owner@example.org\n[init]\ndefaultBranch = main\n\
                          [maintenance]\nauto = false\n";

/// What the first commit holds, and what the machine has. In every text, `$WORLD` stands for the world's folder.
#[must_use]
pub struct Builder {
    config: Table,
    files: Vec<(String, String)>,
    tools: Vec<String>,
    environment: Vec<(String, String)>,
}

impl Builder {
    pub(super) fn usual() -> Self {
        Self {
            config: CONFIG.parse().unwrap(),
            files: PROJECT.map(|(path, text)| (path.to_owned(), text.to_owned())).to_vec(),
            tools: TOOLS.split_whitespace().map(str::to_owned).collect(),
            environment: Vec::new(),
        }
    }

    /// Merges this TOML into the configuration, key by key.
    pub fn config(mut self, toml: &str) -> Self {
        merge(&mut self.config, toml.parse().unwrap());
        self
    }

    /// Leaves a key of the usual configuration unset.
    pub fn unset(mut self, table: &str, key: &str) -> Self {
        self.config[table].as_table_mut().unwrap().remove(key).unwrap();
        self
    }

    /// Adds or replaces a file. One that starts with `#!` is executable.
    pub fn file(mut self, path: &str, text: &str) -> Self {
        self.files.push((path.to_owned(), text.to_owned()));
        self
    }

    /// Makes the project's suite report each test by name.
    pub fn named_tests(self) -> Self {
        let files = self.file("test.sh", include_str!("project/junit.sh")).file(".gitignore", "out/\n");
        files.config("[evidence]\nreport = 'out/*.xml'")
    }

    /// Replaces a stage with this bash, which stops at the first command that fails.
    pub fn stage(self, name: &str, bash: &str) -> Self {
        self.file(&format!(".dispatch/stages/{name}"), &format!("#!/usr/bin/env bash\nset -eu\n{bash}\n"))
    }

    pub fn prompt(self, role: &str, text: &str) -> Self {
        self.file(&format!(".dispatch/prompts/{role}.md"), text)
    }

    /// Puts one more of the machine's programs on `PATH`.
    pub fn tool(mut self, name: &str) -> Self {
        self.tools.push(name.to_owned());
        self
    }

    /// Sets a variable for `dispatch`, as the user's shell would.
    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.environment.push((name.to_owned(), value.to_owned()));
        self
    }

    pub fn build(self) -> World {
        let world = World::empty(&self.environment);
        for folder in ["bin", "holds", "output", "repo", "tmp"] {
            fs::create_dir(world.path(folder)).unwrap();
        }
        for tool in &self.tools {
            let program = which::which(tool).unwrap_or_else(|_| panic!("the tests need `{tool}` on PATH"));
            symlink(program, world.path("bin").join(tool)).unwrap();
        }
        world.write("bin/hold", include_str!("hold.sh"));
        world.write("home/.gitconfig", GIT_CONFIG);
        world.write("repo/.dispatch/config.toml", &self.config.to_string());
        for (path, text) in &self.files {
            world.write(&format!("repo/{path}"), text);
        }
        world.git(&["init", "--quiet", "--template="]);
        world.commit("Start the project");
        world
    }
}

fn merge(into: &mut Table, from: Table) {
    for (key, value) in from {
        match (into.get_mut(&key), value) {
            (Some(Value::Table(old)), Value::Table(new)) => merge(old, new),
            (_, value) => drop(into.insert(key, value)),
        }
    }
}
