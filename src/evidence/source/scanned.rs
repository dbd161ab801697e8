//! Reads the languages that have no grammar here, by their comments and strings alone.

use super::{Import, Piece, Role, Source, Statement, Token, drop_trailing_comma, is_word, words};

struct Syntax {
    comment: Option<&'static str>,
    /// How one starts and ends.
    block_comment: Option<[&'static str; 2]>,
    /// The quote of strings that may span lines.
    long_quote: Option<&'static str>,
    /// Spaces and line breaks between tokens mean nothing, or almost nothing.
    is_free_form: bool,
}

impl Syntax {
    fn of(path: &str) -> Self {
        let plain = |comment| Self { comment, block_comment: None, long_quote: None, is_free_form: false };
        let like_c = |long_quote| Self { block_comment: Some(["/*", "*/"]), long_quote, ..plain(Some("//")) };
        match path.rsplit(['.', '/']).next().unwrap_or_default() {
            "py" | "pyi" | "sh" | "bash" | "rb" | "pl" | "tf" | "yaml" | "yml" | "cfg" | "ini" | "Makefile" => {
                plain(Some("#"))
            }
            "ex" | "toml" => Self { long_quote: Some("\"\"\""), ..plain(Some("#")) },
            "html" | "xml" | "vue" | "svelte" => Self { block_comment: Some(["<!--", "-->"]), ..plain(None) },
            "sql" | "lua" | "hs" => plain(Some("--")),
            "js" | "mjs" | "cjs" | "jsx" | "ts" | "mts" | "cts" | "tsx" | "go" | "rs" => plain(Some("//")),
            "php" => Self { is_free_form: true, ..like_c(Some("\"")) },
            "java" | "cs" | "dart" => Self { is_free_form: true, ..like_c(Some("\"\"\"")) },
            "kt" | "scala" | "swift" => like_c(Some("\"\"\"")),
            "c" | "h" | "cc" | "cpp" | "hpp" => Self { is_free_form: true, ..like_c(None) },
            "css" | "scss" | "proto" | "zig" => like_c(None),
            "json" => Self { is_free_form: true, ..plain(None) },
            _ => plain(None),
        }
    }
}

/// What is still open at the end of a line, and the text that closes it.
#[derive(Clone, Copy)]
enum Open {
    Comment(&'static str),
    Text(&'static str),
}

pub fn has_comments(path: &str) -> bool {
    let syntax = Syntax::of(path);
    syntax.comment.is_some() || syntax.block_comment.is_some()
}

/// Whether a line, taken by itself, is more than a comment.
pub fn is_code(path: &str, line: &str) -> bool {
    !scan(&Syntax::of(path), line, &mut None).is_empty()
}

pub fn by_token<'a>(path: &str, text: &'a str) -> Source<'a> {
    read(&Syntax::of(path), text)
}

/// One token for each line that has code.
pub fn by_line<'a>(path: &str, text: &'a str) -> Source<'a> {
    read(&Syntax { is_free_form: false, ..Syntax::of(path) }, text)
}

fn read<'a>(syntax: &Syntax, text: &'a str) -> Source<'a> {
    let mut source = Source::default();
    let mut open = None;
    for (whole, line) in text.lines().zip(1..) {
        let role = if open.is_none() && is_import(whole) { Role::Import } else { Role::Code };
        if role == Role::Import {
            let name = if whole.starts_with("#include") { None } else { words(whole).last() };
            source.imports.push((line, Import { name, words: words(whole).collect() }));
        }
        let mut found = scan(syntax, whole, &mut open);
        if !syntax.is_free_form && !found.is_empty() {
            found = vec![if matches!(open, Some(Open::Text(_))) { whole } else { whole.trim_end() }];
        }
        let first = source.tokens.len();
        for text in found {
            if syntax.is_free_form {
                drop_trailing_comma(&mut source.tokens, text);
            }
            source.tokens.push(Token { line, piece: Piece::Text { text, level: 0 }, role, is_label: false });
        }
        source.statements.push(Statement { text: whole, depth: depth_of(whole), tokens: first..source.tokens.len() });
    }
    source
}

/// A line that closes a bracket still belongs to the one that opened it.
fn depth_of(line: &str) -> usize {
    indent_of(line) + usize::from(line.trim_start().starts_with([')', ']', '}']))
}

pub fn indent_of(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

/// Only at the margin: inside a class, `use` brings in code.
fn is_import(line: &str) -> bool {
    let line = line.split(" //").next().unwrap_or(line).trim_end();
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
                Open::Comment(end) => rest.find(end).map(|start| start + end.len()),
                Open::Text(quote) => length_through(rest, quote),
            };
            let (inside, after) = rest.split_at(length.unwrap_or(rest.len()));
            if let Open::Text(_) = what {
                found.push(inside);
            }
            if length.is_none() {
                return found;
            }
            *open = None;
            rest = after;
        }

        rest = rest.trim_start();
        // A script's first line, and a value in a string of Ruby's or Elixir's.
        let is_no_comment = rest.starts_with("#!") || rest.starts_with("#{");
        if rest.is_empty() || syntax.comment.is_some_and(|sign| rest.starts_with(sign)) && !is_no_comment {
            return found;
        } else if let Some([start, end]) = syntax.block_comment
            && let Some(after) = rest.strip_prefix(start)
        {
            *open = Some(Open::Comment(end));
            rest = after;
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
