//! A project with the real runners on its `PATH`, and the two ways to change it: by an agent, or on a branch.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use crate::component;
use crate::support::{Text, Tick, World};

/// A path, the text to replace in that file, and its replacement. With no text to replace, it appends.
pub type Edit<'a> = (&'a str, &'a str, &'a str);

const CONFIG: &str = "[limits]\nrounds = 1\n[queue]\nreview_limit = 20\nquestion_limit = 20";

pub struct Project {
    pub world: World,
}

/// An issue after one tick.
pub struct Task {
    pub tick: Tick,
    /// Those of its model calls.
    pub roles: Vec<String>,
    journal: Vec<Value>,
}

impl Project {
    pub fn new(command: &str, config: &str, files: &[(&str, &str)]) -> Self {
        let sysroot = Command::new("rustc").args(["--print", "sysroot"]).output().unwrap().stdout;
        let cargo = PathBuf::from(String::from_utf8(sysroot).unwrap().trim()).join("bin/cargo");
        let programs = ["REAL_PYTEST", "REAL_UV", "REAL_GO", "REAL_NEXTEST"].map(|name| component(name).into());
        let programs = programs.into_iter().chain([cargo, which::which("npm").unwrap()]);
        let folders: Vec<String> = programs.map(|program| program.parent().unwrap().display().to_string()).collect();
        let builder = World::builder()
            .env("PATH", &format!("$WORLD/bin:{}:/usr/bin:/bin", folders.join(":")))
            .config(&format!("[checks]\ntest = '{command}'\n{CONFIG}"))
            .config(config)
            .file("tests/price.txt", "3");
        let world = files.iter().fold(builder, |builder, (path, text)| builder.file(path, text)).build();
        world.write("home/.npmrc", "offline=true\nupdate-notifier=false\n");
        for role in ["test", "implement", "fix"] {
            world.agent.on(role, r#"cp -R "$WORLD/turns/$DISPATCH_ROLE/." . && echo '{"summary": "Done."}'"#);
        }
        Self { world }
    }

    /// Writes the edited versions of the checkout's files to `folder`.
    #[track_caller]
    fn edit(&self, folder: &str, edits: &[Edit]) {
        for (path, old, new) in edits {
            let versions = [format!("{folder}/{path}"), format!("repo/{path}")];
            let latest = versions.iter().find(|version| self.world.exists(version));
            let text = latest.map(|version| self.world.read(version)).unwrap_or_default();
            self.world.write(&versions[0], &if old.is_empty() { text + new } else { text.has(old).replace(old, new) });
        }
    }

    /// Takes a new issue through one tick. The builder makes these edits in its test, implement and fix turns, and
    /// changes nothing in a turn that is left out.
    #[track_caller]
    pub fn task(&self, turns: &[&[Edit]]) -> Task {
        self.task_with(&["--body", "The function should print `works`."], turns)
    }

    /// The same with these options of `dispatch add`.
    #[track_caller]
    pub fn task_with(&self, options: &[&str], turns: &[&[Edit]]) -> Task {
        let world = &self.world;
        let _ = fs::remove_dir_all(world.path("turns"));
        for (count, role) in (1..).zip(["test", "implement", "fix"]) {
            let folder = format!("turns/{role}");
            fs::create_dir_all(world.path(&folder)).unwrap();
            self.edit(&folder, &turns.get(..count).unwrap_or_default().concat());
        }
        let earlier = world.agent.roles().len();
        let issue = world.add_with("Refunds lose their sign", options);
        Task { tick: world.once(), roles: world.agent.roles().split_off(earlier), journal: world.journal(issue) }
    }

    /// What `dispatch evidence` finds on a branch with these edits.
    #[track_caller]
    pub fn evidence(&self, edits: &[Edit], code: i32) -> Value {
        self.world.git(&["checkout", "--quiet", "-B", "change", "main"]);
        self.edit("repo", edits);
        self.world.commit("Change it");
        serde_json::from_str(&self.world.dispatch(&["evidence", "--json"]).exits(code).stdout).unwrap()
    }

    #[track_caller]
    pub fn names(&self, edits: &[Edit], test: &str) -> Value {
        let found = self.evidence(edits, 0);
        assert_eq!((&found["grade"], &found["fixed"]), (&json!("named"), &json!([test])), "{found}");
        found
    }
}

impl Task {
    #[track_caller]
    pub fn last(&self, event: &str) -> &Value {
        let found = self.journal.iter().rfind(|entry| entry["event"] == event);
        found.unwrap_or_else(|| panic!("no `{event}` in the journal after {}", self.tick.output))
    }

    #[track_caller]
    pub fn evidence(&self) -> &Value {
        &self.last("tests_compared")["evidence"]
    }

    #[track_caller]
    pub fn is(self, outcome: &str) -> Self {
        Self { tick: self.tick.is(outcome), ..self }
    }

    /// It is ready with no fix round, on the evidence of this test.
    #[track_caller]
    pub fn passes_on(self, grade: &str, test: &str) -> Self {
        assert_eq!(self.roles, ["premise", "test", "implement", "review"], "{}", self.tick.output);
        let found = self.evidence();
        let expected = [&json!(grade), &json!([test]), &json!([])];
        assert_eq!([&found["grade"], &found["fixed"], &found["lost"]], expected, "{found}");
        self.is("ready")
    }

    #[track_caller]
    pub fn stops_because(self, cause: &str) -> Self {
        Self { tick: self.tick.is("blocked").because(cause), ..self }
    }
}
