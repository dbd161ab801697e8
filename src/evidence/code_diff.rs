//! Divides the changed code of one file into hunks. git's own hunks would not do: where a Rust file gains a test module,
//! git may give the closing brace of the last function to that.

use std::collections::BTreeSet;
use std::ops::Range;

use imara_diff::{Algorithm, Diff, Hunk, InternedInput};

use super::code_hunk::{CodeHunk, HunkKind, Splice};
use super::effect::{self, Side};
use super::source::Source;
use super::split::CodeFile;
use crate::model::{self, Change};
use crate::rules::diff::file_kind::{FileKind, file_kind};

/// One version of the file.
pub struct Code<'a> {
    pub source: Source<'a>,
    /// Numbered. None stands for all the lines of a test, so that the code on its two sides stays apart.
    lines: Vec<(u32, Option<&'a str>)>,
    /// The number after the last line's.
    end: u32,
}

impl<'a> Code<'a> {
    /// `tests` are in order.
    pub fn new(path: &str, text: &'a str, tests: &[Range<u32>]) -> Self {
        let test_at = |line: u32| tests.get(tests.partition_point(|it| it.end <= line)).filter(|it| it.contains(&line));
        let entry = |(number, line)| match test_at(number) {
            None => Some((number, Some(line))),
            Some(test) => (test.start == number).then_some((number, None)),
        };
        let lines = (1..).zip(text.split_terminator('\n'));
        let end = lines.clone().count() as u32 + 1;
        Self { source: Source::of(path, text), lines: lines.filter_map(entry).collect(), end }
    }

    fn keys(&self) -> impl Iterator<Item = &'a str> {
        self.lines.iter().map(|(_, line)| line.map_or("\n", |line| line.trim_end_matches('\r')))
    }

    fn part(&self, range: &Range<u32>) -> Vec<(u32, &'a str)> {
        let lines = self.lines[range.start as usize..range.end as usize].iter();
        lines.filter_map(|(number, line)| Some((*number, (*line)?))).collect()
    }

    fn side(&self, range: &Range<u32>) -> Side<'_, 'a> {
        Side { source: &self.source, lines: self.part(range).iter().map(|(number, _)| *number).collect() }
    }

    fn above(&self, range: &Range<u32>) -> Side<'_, 'a> {
        self.side(&(range.start.saturating_sub(1)..range.start))
    }

    fn replaced(&self, range: &Range<u32>, by: &[(u32, &str)]) -> Splice {
        let part = self.part(range);
        let start = self.lines.get(range.start as usize).map_or(self.end, |(number, _)| *number);
        Splice::new(part.first().map_or(start, |(number, _)| *number), &part, by)
    }
}

pub fn hunks(CodeFile { file, old_tests, new_tests }: &CodeFile) -> Vec<CodeHunk> {
    let Change { path, created, deleted, is_link, was_link, hunks } = &file.change;
    // Bytes that are not UTF-8 all read alike, and cannot be written back.
    let is_lossy =
        |hunk: &model::Hunk| hunk.removed.text().contains(char::REPLACEMENT_CHARACTER) && file.rust().is_none();
    // git takes lines that end in a carriage return alone for one.
    let has_hidden_lines = |hunk: &model::Hunk| hunk.added.iter().any(|line| line.trim_end().contains('\r'));
    let is_opaque = hunks.is_empty() || hunks.iter().any(is_lossy) || hunks.iter().any(has_hidden_lines);
    if matches!(file_kind(path), FileKind::Docs | FileKind::Lock) {
        return Vec::new();
    }
    let is_whole = *created || *deleted || *is_link || *was_link || is_opaque;
    match &file.texts {
        Some((old, new)) if !is_whole => {
            between(path, &Code::new(path, old, old_tests), &Code::new(path, new, new_tests))
        }
        _ => vec![CodeHunk::whole_file(path, if *deleted { HunkKind::Removal } else { HunkKind::Logic })],
    }
}

pub fn between<'a>(path: &str, old: &Code<'a>, new: &Code<'a>) -> Vec<CodeHunk> {
    let mut input = InternedInput::default();
    input.update_before(old.keys());
    input.update_after(new.keys());
    let mut diff = Diff::compute(Algorithm::Myers, &input);
    diff.postprocess_lines(&input);

    let code_hunk = |Hunk { before, after }: Hunk| {
        let kind = effect::kind(&old.side(&before), &new.side(&after))?;
        let passes_on =
            |above: Side<'_, 'a>| effect::passes_on_condition(&above, &old.side(&before), &new.side(&after));
        let moves_condition = passes_on(old.above(&before)) || passes_on(new.above(&after));
        let is_inert = effect::is_inert(&old.side(&before), &new.side(&after)) && !moves_condition;
        let undo = new.replaced(&after, &old.part(&before));
        let redo = old.replaced(&before, &new.part(&after));
        Some(CodeHunk {
            line: undo.at,
            undo: Some(undo),
            redo: Some(redo),
            is_inert,
            ..CodeHunk::whole_file(path, kind)
        })
    };
    join_moved_imports(diff.hunks().collect(), old, new).into_iter().filter_map(code_hunk).collect()
}

/// Sorting moves an import whose module has changed. By itself, each half only adds a name or removes one.
fn join_moved_imports<'a>(mut hunks: Vec<Hunk>, old: &Code<'a>, new: &Code<'a>) -> Vec<Hunk> {
    let names = |hunk: &Hunk| (old.side(&hunk.before).imported_names(), new.side(&hunk.after).imported_names());
    let names: Vec<_> = hunks.iter().map(names).collect();
    let removed: BTreeSet<_> = names.iter().flat_map(|(before, after)| before.difference(after)).collect();
    let added: BTreeSet<_> = names.iter().flat_map(|(before, after)| after.difference(before)).collect();
    let moves_one = |(before, after): &(BTreeSet<&str>, BTreeSet<&str>)| {
        before.symmetric_difference(after).any(|name| removed.contains(name) && added.contains(name))
    };
    let has_logic = |hunk: &Hunk| {
        effect::kind(&old.side(&hunk.before), &new.side(&hunk.after)).is_some_and(|kind| !kind.is_import())
    };

    if let Some(first) = names.iter().position(moves_one)
        && let Some(last) = names.iter().rposition(moves_one)
        && !hunks[first..=last].iter().any(has_logic)
    {
        let before = hunks[first].before.start..hunks[last].before.end;
        let after = hunks[first].after.start..hunks[last].after.end;
        hunks.splice(first..=last, [Hunk { before, after }]);
    }
    hunks
}
