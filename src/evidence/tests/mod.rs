mod effect;
mod judge;
mod lost;
mod reformatting;
mod split;

use super::code_hunk::CodeHunk;
use super::split::ChangedFile;
use super::{code_diff, reports};
use crate::model::{Change, Exit, Hunk, Reporters, TestRun};

/// An exit code, then the results: `+id` passed, `-id` failed, `~id` skipped, `!` a load error, `…` unfinished.
pub(super) fn run(text: &str) -> TestRun {
    let (exit, results) = text.split_once(' ').unwrap_or((text, ""));
    let record = |word: &str| {
        let kinds = [('+', "passed"), ('-', "failed"), ('~', "skipped"), ('!', "error"), ('…', "start")];
        let (sign, kind) = kinds.into_iter().find(|(sign, _)| word.starts_with(*sign)).unwrap();
        format!("[\"pytest\", \"{kind}\", \"{}\"]\n", word.trim_start_matches(sign))
    };
    let reports = reports::records(&results.split_whitespace().map(record).collect::<String>());
    let exit = exit.parse().map_or(Exit::TimedOut, Exit::Code);
    TestRun { exit, millis: 0, excerpt: String::new(), reporters: Reporters::All, reports, setup_failed: false }
}

/// With one hunk, which replaces all that lies between the lines that both versions start and end with.
fn changed(path: &str, old: &str, new: &str) -> ChangedFile {
    let before: Vec<_> = old.lines().collect();
    let after: Vec<_> = new.lines().collect();
    let start = before.iter().zip(&after).take_while(|(one, other)| one == other).count();
    let end =
        before[start..].iter().rev().zip(after[start..].iter().rev()).take_while(|(one, other)| one == other).count();
    let removed = &before[start..before.len() - end];
    let added = &after[start..after.len() - end];
    let line = |lines: &[&str]| (start + usize::from(!lines.is_empty())) as u32;
    let hunk = Hunk {
        old_line: line(removed),
        new_line: line(added),
        removed: removed.iter().collect(),
        added: added.iter().collect(),
    };
    let change = Change { path: path.into(), created: old.is_empty(), hunks: vec![hunk], ..Change::default() };
    ChangedFile { change, is_test: path.starts_with("tests/"), texts: Some((old.into(), new.into())) }
}

fn hunks(path: &str, old: &str, new: &str) -> Vec<CodeHunk> {
    super::split::split(vec![changed(path, old, new)]).code.iter().flat_map(code_diff::hunks).collect()
}
