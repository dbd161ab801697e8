//! Shows a diff. Characters that a terminal would hide or obey are spelled out, since a reviewer has to see them.

use super::screen::{Line, Tone};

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
