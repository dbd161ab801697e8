//! Names the points of a run, so that one found in a clean run is known again in a run that has been killed before.

use std::collections::HashMap;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::PathBuf;

use serde_json::Value;

#[derive(Default)]
pub struct Points {
    journal: Option<PathBuf>,
    offset: u64,
    /// Counts attempts too.
    round: usize,
    stage: String,
    step: String,
    last_line: String,
    /// The tick has not written to the journal yet.
    starting: bool,
    counts: HashMap<String, usize>,
}

impl Points {
    pub fn begin_tick(&mut self) {
        self.starting = true;
        self.counts.clear();
    }

    /// An effect is known by the journal line that it follows, and by how many like it came between.
    pub fn name(&mut self, effect: &str) -> String {
        let since = if self.starting { "a new tick after" } else { "after" };
        let name = format!("{effect} | round {} {} {} | {since} {}", self.round, self.stage, self.step, self.last_line);
        let count = self.counts.entry(name.clone()).or_default();
        *count += 1;
        format!("{name} | {count}")
    }

    /// Goes through the lines appended since the last look. At the first whose point is `chosen` it stops, and gives
    /// the journal with the length that it had halfway through that line.
    pub fn follow(&mut self, journal: Option<PathBuf>, mut chosen: impl FnMut(String) -> bool) -> Option<(File, u64)> {
        if journal != self.journal {
            self.journal = journal;
            self.offset = 0;
        }
        let mut file = File::options().read(true).write(true).open(self.journal.as_ref()?).ok()?;
        let mut appended = Vec::new();
        file.seek(SeekFrom::Start(self.offset)).and_then(|_| file.read_to_end(&mut appended)).unwrap();
        for line in appended.split_inclusive(|byte| *byte == b'\n').filter(|line| line.ends_with(b"\n")) {
            let entry: Value = serde_json::from_slice(line).unwrap();
            if chosen(self.name(&format!("journal {}", describe(&entry)))) {
                // The claim comes whole or not at all, together with the line that says what was taken.
                if entry["landing"] == "taken" {
                    *self = Self::default();
                    return Some((file, 0));
                }
                return Some((file, self.offset + line.len() as u64 / 2));
            }
            self.offset += line.len() as u64;
            self.take(&entry);
        }
        None
    }

    fn take(&mut self, entry: &Value) {
        let text = |field: &str| entry[field].as_str().unwrap_or_default().to_owned();
        match text("event").as_str() {
            "stage_started" => {
                self.stage = text("stage");
                self.step = String::new();
            }
            "step_started" => self.step = text("step"),
            "attempt_started" => self.round += 1,
            _ => self.round += usize::from(entry["ruling"]["next"] == "round"),
        }
        self.last_line = describe(entry);
        self.starting = false;
    }
}

/// The line without its times and commits.
fn describe(entry: &Value) -> String {
    let fields = ["/event", "/landing", "/stage", "/step", "/role", "/name", "/check/name"];
    fields.iter().filter_map(|field| entry.pointer(field)?.as_str()).collect::<Vec<_>>().join(" ")
}
