//! Reads the languages that have no grammar here, by their comments and strings alone.

use super::{Piece, Role, Token, drop_trailing_comma, is_word};

struct Syntax {
    comment: Option<&'static str>,
    has_block_comments: bool,
    /// The quote of strings that may span lines.
    long_quote: Option<&'static str>,
    /// Spaces and line breaks between tokens mean nothing, or almost nothing.
    is_free_form: bool,
}

impl Syntax {
    fn of(path: &str) -> Self {
        let plain = |comment| Self { comment, has_block_comments: false, long_quote: None, is_free_form: false };
        let like_c = |long_quote| Self { has_block_comments: true, long_quote, ..plain(Some("//")) };
        match path.rsplit(['.', '/']).next().unwrap_or_default() {
            "py" | "pyi" | "sh" | "bash" | "rb" | "pl" | "ex" | "toml" | "yaml" | "yml" | "cfg" | "ini"
            | "Makefile" => plain(Some("#")),
            "sql" | "lua" | "hs" => plain(Some("--")),
            "js" | "mjs" | "cjs" | "jsx" | "ts" | "mts" | "cts" | "tsx" | "go" | "rs" => plain(Some("//")),
            "php" => Self { is_free_form: true, ..like_c(Some("\"")) },
            "java" | "kt" | "cs" | "dart" => Self { is_free_form: true, ..like_c(Some("\"\"\"")) },
            "scala" | "swift" => like_c(Some("\"\"\"")),
            "c" | "h" | "cc" | "cpp" | "hpp" => Self { is_free_form: true, ..like_c(None) },
            "css" | "scss" | "proto" | "zig" => like_c(None),
            "json" => Self { is_free_form: true, ..plain(None) },
            _ => plain(None),
        }
    }
}

/// What is still open at the end of a line.
#[derive(Clone, Copy, PartialEq)]
enum Open {
    Comment,
    /// With the quote that closes it.
    Text(&'static str),
}

/// Whether a line, taken by itself, is more than a comment.
pub fn is_code(path: &str, line: &str) -> bool {
    !scan(&Syntax::of(path), line, &mut None).is_empty()
}

pub fn tokens<'a>(path: &str, text: &'a str) -> Vec<Token<'a>> {
    read(&Syntax::of(path), text)
}

/// One token for each line that has code.
pub fn lines<'a>(path: &str, text: &'a str) -> Vec<Token<'a>> {
    read(&Syntax { is_free_form: false, ..Syntax::of(path) }, text)
}

fn read<'a>(syntax: &Syntax, text: &'a str) -> Vec<Token<'a>> {
    let mut tokens = Vec::new();
    let mut open = None;
    for (whole, line) in text.lines().zip(1..) {
        let role = if open.is_none() && is_import(whole) { Role::Import } else { Role::Code };
        let mut found = scan(syntax, whole, &mut open);
        if !syntax.is_free_form && !found.is_empty() {
            found = vec![if matches!(open, Some(Open::Text(_))) { whole } else { whole.trim_end() }];
        }
        for text in found {
            if syntax.is_free_form {
                drop_trailing_comma(&mut tokens, text);
            }
            tokens.push(Token { line, piece: Piece::Text { text, level: 0 }, role });
        }
    }
    tokens
}

fn is_import(line: &str) -> bool {
    let line = line.split(" //").next().unwrap_or(line).trim();
    let has_second_statement = line.split_once(';').is_some_and(|(_, rest)| !rest.is_empty());
    // With brackets, C#'s is a block of code.
    let is_using = line.starts_with("using ") && !line.contains('(');
    !has_second_statement && (is_using || ["import ", "use ", "#include"].iter().any(|start| line.starts_with(start)))
}

fn scan<'a>(syntax: &Syntax, line: &'a str, open: &mut Option<Open>) -> Vec<&'a str> {
    let mut found = Vec::new();
    let mut rest = line;
    loop {
        if let Some(what) = *open {
            let length = match what {
                Open::Comment => rest.find("*/").map(|start| start + 2),
                Open::Text(quote) => length_through(rest, quote),
            };
            let (inside, after) = rest.split_at(length.unwrap_or(rest.len()));
            if what != Open::Comment {
                found.push(inside);
            }
            if length.is_none() {
                return found;
            }
            *open = None;
            rest = after;
        }

        rest = rest.trim_start();
        if rest.is_empty() || syntax.comment.is_some_and(|sign| rest.starts_with(sign)) {
            return found;
        } else if syntax.has_block_comments && rest.starts_with("/*") {
            *open = Some(Open::Comment);
            rest = &rest[2..];
        } else {
            let quote = syntax.long_quote.filter(|quote| rest.starts_with(quote));
            let (token, after) = rest.split_at(quote.map_or_else(|| token_length(rest), str::len));
            *open = quote.map(Open::Text);
            found.push(token);
            rest = after;
        }
    }
}

/// A word, a string, or any other single character. A string that is not closed takes the rest of the line.
fn token_length(text: &str) -> usize {
    if text.starts_with(is_word) {
        text.find(|letter| !is_word(letter)).unwrap_or(text.len())
    } else if text.starts_with(['"', '\'']) {
        let (quote, rest) = text.split_at(1);
        length_through(rest, quote).map_or(text.len(), |length| length + 1)
    } else {
        text.ceil_char_boundary(1)
    }
}

/// Up to and including the first `quote` that is not escaped.
fn length_through(text: &str, quote: &str) -> Option<usize> {
    let mut is_escaped = false;
    for (at, letter) in text.char_indices() {
        if !is_escaped && text[at..].starts_with(quote) {
            return Some(at + quote.len());
        }
        is_escaped = letter == '\\' && !is_escaped;
    }
    None
}
