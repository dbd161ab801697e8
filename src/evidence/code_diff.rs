//! Divides the changed code of one file into hunks. git's own hunks would not do: where a Rust file gains a test module,
//! git may give the closing brace of the last function to that.

use std::collections::BTreeSet;
use std::ops::Range;

use imara_diff::{Algorithm, Diff, Hunk, InternedInput};

use super::code_hunk::{CodeHunk, Splice};
use super::effect::{self, Side};
use super::source::Source;

/// One version of the file.
pub struct Code<'a> {
    source: Source<'a>,
    /// Numbered, and without those of tests.
    lines: Vec<(u32, &'a str)>,
    /// The number after the last line's.
    end: u32,
}

impl<'a> Code<'a> {
    /// `tests` are in order.
    pub fn new(path: &str, text: &'a str, tests: &[Range<u32>]) -> Self {
        let mut lines: Vec<(u32, &str)> = (1..).zip(text.split_terminator('\n')).collect();
        let end = lines.len() as u32 + 1;
        let is_test =
            |line: &u32| tests.get(tests.partition_point(|it| it.end <= *line)).is_some_and(|it| it.contains(line));
        lines.retain(|(number, _)| !is_test(number));
        Self { source: Source::of(path, text), lines, end }
    }

    fn keys(&self) -> impl Iterator<Item = &'a str> {
        self.lines.iter().map(|(_, line)| line.trim_end_matches('\r'))
    }

    fn part(&self, range: &Range<u32>) -> &[(u32, &'a str)] {
        &self.lines[range.start as usize..range.end as usize]
    }

    fn side(&self, range: &Range<u32>) -> Side<'_, 'a> {
        Side { source: &self.source, lines: self.part(range).iter().map(|(number, _)| *number).collect() }
    }

    fn replaced(&self, range: &Range<u32>, by: &[(u32, &str)]) -> Splice {
        let at = self.lines.get(range.start as usize).map_or(self.end, |(number, _)| *number);
        Splice::new(at, self.part(range), by)
    }

    fn imported_names(&self, range: &Range<u32>) -> BTreeSet<&'a str> {
        self.source.imports_on(&self.side(range).lines).iter().map(|import| import.name).collect()
    }
}

pub fn hunks(path: &str, old: &Code, new: &Code) -> Vec<CodeHunk> {
    let mut input = InternedInput::default();
    input.update_before(old.keys());
    input.update_after(new.keys());
    let mut diff = Diff::compute(Algorithm::Myers, &input);
    diff.postprocess_lines(&input);

    let code_hunk = |Hunk { before, after }: Hunk| {
        let kind = effect::kind(&old.side(&before), &new.side(&after))?;
        let is_inert = effect::is_inert(&old.side(&before), &new.side(&after));
        let undo = new.replaced(&after, old.part(&before));
        let redo = old.replaced(&before, new.part(&after));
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
fn join_moved_imports(mut hunks: Vec<Hunk>, old: &Code, new: &Code) -> Vec<Hunk> {
    let names = |hunk: &Hunk| (old.imported_names(&hunk.before), new.imported_names(&hunk.after));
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
