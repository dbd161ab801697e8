//! Conflict markers, and which edits of a conflicted file are its resolution.

use std::ops::Range;

const START: &[u8] = b"<<<<<<< ";
const END: &[u8] = b">>>>>>> ";

fn lines(text: &[u8]) -> Vec<&[u8]> {
    text.split_inclusive(|byte| *byte == b'\n').collect()
}

/// How many lines start or end a conflict.
pub fn count(text: &[u8]) -> usize {
    lines(text).iter().filter(|line| line.starts_with(START) || line.starts_with(END)).count()
}

/// `conflicted`, with only those hunks of `patch` that touch a conflict. `patch` leads to `edited`, and has no context.
pub fn resolution(conflicted: &[u8], edited: &[u8], patch: &str) -> Vec<u8> {
    let old = lines(conflicted);
    let new = lines(edited);
    let conflicts = conflicts(&old);
    let touches_conflict =
        |hunk: &Range<usize>| conflicts.iter().any(|conflict| hunk.start <= conflict.end && conflict.start <= hunk.end);

    let mut result = Vec::new();
    let mut next = 0;
    for (removed, added) in patch.split('\n').filter_map(hunk).filter(|(removed, _)| touches_conflict(removed)) {
        result.extend(old.get(next..removed.start).unwrap_or_default().concat());
        result.extend(new.get(added).unwrap_or_default().concat());
        next = removed.end;
    }
    result.extend(old.get(next..).unwrap_or_default().concat());
    result
}

/// The lines of each conflict, with its markers, counted from 0.
fn conflicts(lines: &[&[u8]]) -> Vec<Range<usize>> {
    let mut conflicts = Vec::new();
    let mut start = None;
    for (number, line) in lines.iter().enumerate() {
        if line.starts_with(START) {
            start.get_or_insert(number);
        } else if line.starts_with(END) {
            conflicts.push(start.take().unwrap_or(number)..number + 1);
        }
    }
    conflicts
}

/// The old and the new lines that a hunk's header names, counted from 0.
fn hunk(header: &str) -> Option<(Range<usize>, Range<usize>)> {
    let range = |text: &str| {
        let (first, length) = text.split_once(',').unwrap_or((text, "1"));
        let first: usize = first.parse().ok()?;
        let length: usize = length.parse().ok()?;
        // An empty range is named by the line before it.
        let start = if length == 0 { first } else { first.checked_sub(1)? };
        Some(start..start + length)
    };
    let (old, rest) = header.strip_prefix("@@ -")?.split_once(" +")?;
    Some((range(old)?, range(rest.split(' ').next()?)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_edits_at_a_conflict_resolve_it() {
        let conflicted = "a\nb\n<<<<<<< x\nours\n=======\ntheirs\n>>>>>>> y\nc\nd\n";
        let rows = [
            ("a\nb\nboth\nc\nd\n", "@@ -3,5 +3 @@ b", "a\nb\nboth\nc\nd\n"),
            ("A\nb\nboth\nc\nd\ne\n", "@@ -1 +1 @@\n@@ -3,5 +3 @@\n@@ -9,0 +6 @@", "a\nb\nboth\nc\nd\n"),
            (
                "a\nb\nours\ntheirs\nc\n",
                "@@ -3 +2,0 @@\n@@ -5 +3,0 @@\n@@ -7 +4,0 @@\n@@ -9 +5,0 @@",
                "a\nb\nours\ntheirs\nc\nd\n",
            ),
            ("a\nb\nboth", "@@ -3,7 +3 @@", "a\nb\nboth"),
        ];
        for (edited, patch, expected) in rows {
            let resolved = resolution(conflicted.as_bytes(), edited.as_bytes(), patch);
            assert_eq!(String::from_utf8_lossy(&resolved), expected, "{patch}");
        }
    }
}
