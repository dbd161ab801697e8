//! What the examples did, for the reviewer's prompt and for `show`.

use serde_json::{Value, json};

use super::terminal::screen::{Line, Tone};
use crate::model::{Artifact, Comparison, ExampleRun, Exit, Task};

/// Where a run's file is. None if it is not on this machine.
pub type Paths<'a> = &'a dyn Fn(&ExampleRun, &Artifact) -> Option<String>;

pub fn for_prompt(task: &Task) -> Value {
    let run = |run: &ExampleRun| {
        let files: Vec<&String> = run.files.iter().map(|file| &file.name).collect();
        json!({ "result": run.ending(), "output": run.output, "files": files })
    };
    let example = |it: &Comparison| {
        json!({
            "by": it.by,
            "command": it.example.command,
            "expected": it.example.expected,
            "before": run(&it.before),
            "after": run(&it.after),
            "lacks_expected": it.lacks_expected,
            "is_same": it.shows_no_difference(),
        })
    };
    task.comparisons().map(example).collect()
}

fn paths_of(run: &ExampleRun, paths: Paths) -> Vec<String> {
    run.files.iter().filter_map(|file| paths(run, file)).collect()
}

/// For `show --json`.
pub fn json(task: &Task, paths: Paths) -> Value {
    let run = |run: &ExampleRun| {
        let exit = if let Some(Exit::Code(code)) = run.exit { Some(code) } else { None };
        json!({ "exit": exit, "output": run.output, "files": paths_of(run, paths) })
    };
    let example = |it: &Comparison| json!({ "by": it.by, "command": it.example.command, "before": run(&it.before), "after": run(&it.after) });
    task.comparisons().map(example).collect()
}

pub fn file_lines(task: &Task, paths: Paths) -> Vec<Line> {
    let mut lines = Vec::new();
    for comparison in task.comparisons() {
        for (when, run) in ["before", "after"].into_iter().zip(comparison.runs()) {
            let line = |path| Tone::Literal.line(path).after(Tone::Faint, format!("{when:7}")).indented(2);
            lines.extend(paths_of(run, paths).into_iter().map(line));
        }
    }
    if !lines.is_empty() {
        lines.splice(..0, [Line::default(), Tone::Strong.line("Files that the examples wrote")]);
    }
    lines
}
