//! Shows a diff. Characters that a terminal would hide or obey are spelled out, since a reviewer has to see them.

use super::screen::{Line, Tone};
use crate::model::Sha;
use crate::rules::diff::file_kind::{FileKind, file_kind};

/// Enough for a dependency bump.
const LONGEST_LOCK_FILE: usize = 20_000;

/// Cuts a diff to about `bytes` for a prompt. The largest files give way, so that none pushes another out.
pub fn shortened(patch: &str, bytes: usize, base: &Sha) -> String {
    let starts = patch.match_indices("\ndiff --git ").map(|(offset, _)| offset + 1);
    let bounds: Vec<usize> = std::iter::once(0).chain(starts).chain([patch.len()]).collect();
    let files: Vec<&str> = bounds.windows(2).map(|pair| &patch[pair[0]..pair[1]]).collect();
    let wanted = |file: &str| {
        if file_kind(file.lines().next().unwrap_or_default().trim_end_matches('"')) == FileKind::Lock {
            file.len().min(LONGEST_LOCK_FILE)
        } else {
            file.len()
        }
    };
    let share = largest_share(files.iter().map(|file| wanted(file)).collect(), bytes);
    let mut shown = String::new();
    let mut is_cut = false;
    for file in files {
        let kept = &file[..file.floor_char_boundary(wanted(file).min(share))];
        if kept.len() == file.len() {
            shown.push_str(file);
            continue;
        }
        is_cut = true;
        // Only thousands of files leave no room for a name.
        if let Some(end) = kept.rfind('\n') {
            shown += &format!("{}\n[{} more lines]\n", &file[..end], file[end + 1..].lines().count());
        }
    }
    if is_cut { format!("{shown}\n[cut; read the rest with `git diff {base} HEAD -- PATH`]") } else { shown }
}

/// The largest size to which each can be limited so that all fit in `room`.
fn largest_share(mut sizes: Vec<usize>, mut room: usize) -> usize {
    sizes.sort_unstable();
    for (index, size) in sizes.iter().enumerate() {
        let share = room / (sizes.len() - index);
        if *size > share {
            return share;
        }
        room -= size;
    }
    usize::MAX
}

pub fn visible(patch: &str) -> String {
    let is_hidden = |letter: char| {
        letter.is_control() && letter != '\t' || matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    let spell = |letter: char| if is_hidden(letter) { letter.escape_unicode().to_string() } else { letter.into() };
    let line = |line: &str| if line.contains(is_hidden) { line.chars().map(spell).collect() } else { line.to_owned() };
    patch.lines().map(line).collect::<Vec<String>>().join("\n")
}

pub fn coloured(patch: &str) -> Vec<Line> {
    let mut in_header = false;
    let line = |line: &str| {
        in_header = line.starts_with("diff --git ") || in_header && !line.starts_with("@@");
        let tone = match line.chars().next() {
            _ if in_header => Tone::Strong,
            Some('@') => Tone::Literal,
            Some('+') => Tone::Good,
            Some('-') => Tone::Bad,
            _ => Tone::Plain,
        };
        tone.line(line.replace('\t', "    ")).unwrapped()
    };
    visible(patch).lines().map(line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::tests::fixtures::sha;

    fn file(name: &str, lines: usize) -> String {
        format!("diff --git a/{name} b/{name}\n{}+end of {name}\n", "+größe\n".repeat(lines))
    }

    #[test]
    fn a_large_file_pushes_no_other_out_of_a_prompt() {
        let small = file("Cargo.lock", 10) + &file("src/a.rs", 10_000);
        assert_eq!(shortened(&small, 500_000, &sha(1)), small);
        assert_eq!(shortened("", 500_000, &sha(1)), "");

        for (name, longest) in [("Cargo.lock", 120_000), ("web/package-lock.json", 120_000), ("data.csv", 501_000)] {
            let shown = shortened(&(file(name, 200_000) + &file("src/a.rs", 10_000)), 500_000, &sha(1));
            assert!(shown.contains(&file("src/a.rs", 10_000)) && shown.len() < longest, "{name}");
            assert!(shown.contains("more lines]") && shown.contains("git diff") && shown.contains(name), "{name}");
        }
    }
}
