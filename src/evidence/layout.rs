//! Tells a hunk that only a formatter would make, or that only removes code or lists names, from one with logic.

use std::collections::BTreeSet;

/// Languages in which spaces and line breaks between tokens mean nothing, or almost nothing.
const FREE_FORM: &[&str] = &[
    "rs", "go", "js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx", "c", "h", "cc", "cpp", "hpp", "java", "kt", "cs",
    "php", "dart", "json",
];
const PYTHON: &[&str] = &["py", "pyi"];
/// Those whose formatters swap single and double quotes.
const EITHER_QUOTE: &[&str] = &["py", "pyi", "js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx"];

/// `in_brackets` is whether both start inside a bracket that an earlier line opened.
pub fn is_only_layout(path: &str, before: &[&str], after: &[&str], in_brackets: bool) -> bool {
    let extension = path.rsplit('.').next().unwrap_or_default();
    if FREE_FORM.contains(&extension) || PYTHON.contains(&extension) {
        return tokens(extension, before, in_brackets) == tokens(extension, after, in_brackets);
    }
    before.iter().map(|line| line.trim_end()).eq(after.iter().map(|line| line.trim_end()))
}

fn tokens(extension: &str, lines: &[&str], in_brackets: bool) -> Vec<String> {
    let is_python = PYTHON.contains(&extension);
    let comment = if is_python { "#" } else { "//" };
    let mut tokens: Vec<String> = Vec::new();
    // For each open bracket, whether it has had a comma.
    let mut brackets = Vec::from_iter(in_brackets.then_some(false));
    for line in lines {
        let mut rest = line.trim();
        if is_python && brackets.is_empty() && !rest.is_empty() && !rest.starts_with(comment) {
            tokens.push(format!("\n{}", &line[..line.len() - line.trim_start().len()]));
        }
        while !rest.is_empty() && !rest.starts_with(comment) {
            let (token, after) = rest.split_at(token_length(rest));
            rest = after.trim_start();
            if matches!(token, "(" | "[" | "{") {
                // Parentheses that follow no name are a tuple if they have a comma.
                let is_call = tokens.last().is_some_and(|last| last.ends_with(is_word) && !is_keyword(last));
                brackets.push(token != "(" || is_call);
            } else if matches!(token, ")" | "]" | "}") && brackets.pop() != Some(false) {
                tokens.pop_if(|last| last == ",");
            } else if let (Some(has_comma), Some(",")) = (brackets.last_mut(), tokens.last().map(String::as_str)) {
                *has_comma = true;
            }
            let is_quoted = token.starts_with('\'') && token.len() > 1 && EITHER_QUOTE.contains(&extension);
            tokens.push(if is_quoted { format!("\"{}\"", &token[1..token.len() - 1]) } else { token.into() });
        }
    }
    tokens
}

fn is_word(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

fn is_keyword(word: &str) -> bool {
    matches!(word, "return" | "in" | "yield" | "or" | "and" | "else")
}

/// A word, a string that ends on this line, or any other single character.
pub fn token_length(text: &str) -> usize {
    let Some(first) = text.chars().next() else { return 0 };
    if is_word(first) {
        return text.find(|letter| !is_word(letter)).unwrap_or(text.len());
    }
    if matches!(first, '"' | '\'' | '`') {
        let mut is_escaped = false;
        for (at, letter) in text.char_indices().skip(1) {
            if letter == first && !is_escaped {
                return at + 1;
            }
            is_escaped = letter == '\\' && !is_escaped;
        }
    }
    first.len_utf8()
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter| !is_word(letter)).filter(|word| !word.is_empty())
}

/// Whether some words were left out, and the others keep their order.
pub fn only_removes(before: &[&str], after: &[&str]) -> bool {
    let [before, after] = [before, after].map(|lines| Vec::from_iter(lines.iter().flat_map(|line| words(line))));
    let mut rest = before.iter();
    after.len() < before.len() && after.iter().all(|word| rest.any(|old| old == word))
}

/// Whether names were only added, or only removed. A name that comes from another place now may behave differently.
pub fn only_adds_or_removes(before: &[&str], after: &[&str]) -> bool {
    let [before, after] = [before, after].map(|lines| BTreeSet::from_iter(lines.iter().flat_map(|line| words(line))));
    before.is_subset(&after) || after.is_subset(&before)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn layout_is_what_changes_no_token() {
        let rows = [
            ("a.py", "f(a,b)", "f(\n    a,\n    b,\n)", true),
            ("a.py", "x = 'a'  # why", "x=\"a\"", true),
            ("a.py", "x = (a, b)", "x = (a, b,)", true),
            ("a.py", "x = (a)", "x = (a,)", false),
            ("a.py", "    return x", "return x", false),
            ("a.py", "x = 'a b'", "x = 'a  b'", false),
            ("a.py", "x = 'a#b'", "x = 'a#c'", false),
            ("a.py", "x = a // b", "x = a // c", false),
            ("a.rs", "fn f<'a>(x: &'a str) {}", "fn f<'a>(x: &'a str)\n{\n}", true),
            ("a.rs", "let x = 'a';", "let x = \"a\";", false),
            ("a.js", "  f(a)", "f(a)", true),
            ("a.js", "a b", "ab", false),
            ("a.yml", "a: 1  ", "a: 1", true),
            ("a.yml", "  a: 1", "a: 1", false),
        ];
        for (path, before, after, expected) in rows {
            let [old, new] = [before, after].map(|text| Vec::from_iter(text.lines()));
            assert_eq!(is_only_layout(path, &old, &new, false), expected, "{before} / {after}");
        }
    }
}
