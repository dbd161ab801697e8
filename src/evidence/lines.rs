//! What each line of a source file is. A hunk's own lines cannot tell: a comment may be inside a string.

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Line {
    Code,
    /// Code that starts inside brackets, where Python ignores indentation.
    Continued,
    /// A part of a statement that only imports or exports names.
    Import,
    /// Blank, a comment or a docstring.
    Prose,
    /// It starts inside a string, or is a directive to Go's compiler. Even its spaces count.
    Text,
}

struct Syntax {
    comment: &'static [&'static str],
    has_block_comments: bool,
    /// The quotes of strings that may span lines.
    long_quotes: &'static [&'static str],
    has_docstrings: bool,
    /// It writes regular expressions between slashes.
    has_patterns: bool,
}

impl Syntax {
    fn of(path: &str) -> Self {
        let plain = |comment| Self {
            comment,
            has_block_comments: false,
            long_quotes: &[],
            has_docstrings: false,
            has_patterns: false,
        };
        let like_c = |long_quotes| Self { has_block_comments: true, long_quotes, ..plain(&["//"]) };
        match path.rsplit(['.', '/']).next().unwrap_or_default() {
            "py" | "pyi" => Self { long_quotes: &["\"\"\"", "'''"], has_docstrings: true, ..plain(&["#"]) },
            "sh" | "bash" | "rb" | "pl" | "ex" | "toml" | "yaml" | "yml" | "cfg" | "ini" | "Makefile" => plain(&["#"]),
            "sql" | "lua" | "hs" => plain(&["--"]),
            "js" | "mjs" | "cjs" | "jsx" | "ts" | "mts" | "cts" | "tsx" => {
                Self { has_patterns: true, ..like_c(&["`"]) }
            }
            "go" => like_c(&["`"]),
            "rs" | "php" => like_c(&["\""]),
            "java" | "kt" | "scala" | "swift" | "cs" | "dart" => like_c(&["\"\"\""]),
            "c" | "h" | "cc" | "cpp" | "hpp" | "css" | "scss" | "proto" | "zig" => like_c(&[]),
            _ => plain(&[]),
        }
    }
}

/// What is still open at the end of a line, and the text that closes it.
#[derive(Clone, Copy)]
enum Open {
    Prose(&'static str),
    Text(&'static str),
}

/// By line, counted from 0.
pub fn kinds(path: &str, text: &str) -> Vec<Line> {
    let syntax = Syntax::of(path);
    let mut open = None;
    let mut starts_block = true;
    let mut open_brackets = 0;
    let mut open_brackets_of_import = 0usize;
    let mut kind_of = |line: &str| {
        let starts_in_text = matches!(open, Some(Open::Text(_)));
        let is_continued = syntax.has_docstrings && open_brackets > 0;
        let last = scan(&syntax, line, &mut open, &mut open_brackets, starts_block);
        if let Some(last) = last {
            starts_block = last == ':';
        }
        match last {
            _ if starts_in_text || line.starts_with("//go:") => Line::Text,
            Some(_) if open_brackets_of_import > 0 || starts_import(line) => {
                let count = |brackets: [char; 3]| line.matches(brackets).count();
                open_brackets_of_import =
                    (open_brackets_of_import + count(['(', '[', '{'])).saturating_sub(count([')', ']', '}']));
                Line::Import
            }
            Some(_) if is_continued => Line::Continued,
            Some(_) => Line::Code,
            None => Line::Prose,
        }
    };
    text.lines().map(&mut kind_of).collect()
}

fn starts_import(line: &str) -> bool {
    const STARTS: [&str; 8] =
        ["import ", "use ", "pub use ", "#include", "export {", "export *", "export type {", "__all__"];
    let line = [" #", " //"].iter().fold(line.trim(), |line, sign| line.split(sign).next().unwrap_or(line)).trim_end();
    let has_second_statement = |(_, rest): (&str, &str)| rest.trim_start().starts_with(char::is_alphabetic);
    if line.split_once(';').is_some_and(has_second_statement) {
        return false;
    }
    STARTS.iter().any(|start| line.starts_with(start))
        // With brackets, C#'s is a block of code.
        || line.starts_with("using ") && !line.contains('(')
        || line.starts_with("from ") && line.contains(" import ")
        || line.starts_with("const ") && only_requires(line)
}

/// As in `= require("a").b;`, with nothing called or computed.
fn only_requires(line: &str) -> bool {
    let rest = line.split_once("= require(").and_then(|(_, call)| call.split_once(')'));
    rest.is_some_and(|(_, rest)| rest.chars().all(|letter| letter.is_alphanumeric() || "._;".contains(letter)))
}

/// The length of the regular expression that `text` starts with. After a value, a slash divides.
fn pattern_length(text: &str, previous: Option<char>) -> Option<usize> {
    if !text.starts_with('/') || previous.is_some_and(|previous| !"=(,:[!&|?".contains(previous)) {
        return None;
    }
    let mut is_escaped = false;
    let mut is_in_class = false;
    for (at, letter) in text.char_indices().skip(1) {
        match letter {
            _ if is_escaped => {}
            '/' if !is_in_class => return Some(at + 1),
            '[' => is_in_class = true,
            ']' => is_in_class = false,
            _ => {}
        }
        is_escaped = letter == '\\' && !is_escaped;
    }
    None
}

/// Returns the line's last character that is not prose.
fn scan(
    syntax: &Syntax,
    line: &str,
    open: &mut Option<Open>,
    open_brackets: &mut usize,
    starts_block: bool,
) -> Option<char> {
    let mut last = None;
    let mut rest = line.trim();
    if syntax.has_docstrings && open.is_none() && (rest.starts_with("r\"") || rest.starts_with("r'")) {
        rest = &rest[1..];
    }
    while let Some(letter) = rest.chars().next() {
        let mut length = letter.len_utf8();
        if let Some(Open::Prose(end) | Open::Text(end)) = *open {
            if rest.starts_with(end) {
                *open = None;
                length = end.len();
            } else if letter == '\\' && end != "*/" {
                length += rest[1..].chars().next().map_or(0, char::len_utf8);
            }
        } else if syntax.comment.iter().any(|start| rest.starts_with(start)) {
            break;
        } else if syntax.has_block_comments && rest.starts_with("/*") {
            *open = Some(Open::Prose("*/"));
            length = 2;
        } else if syntax.has_patterns
            && let Some(pattern) = pattern_length(rest, last)
        {
            length = pattern;
            last = Some(letter);
        } else if let Some(quote) = syntax.long_quotes.iter().find(|quote| rest.starts_with(**quote)) {
            if syntax.has_docstrings && starts_block && last.is_none() {
                *open = Some(Open::Prose(quote));
            } else {
                *open = Some(Open::Text(quote));
                last = Some(letter);
            }
            length = quote.len();
        } else if !letter.is_whitespace() {
            // A backslash outside a string is in a regular expression, where it may escape a slash.
            length = if letter == '\\' { rest.ceil_char_boundary(2) } else { super::layout::token_length(rest) };
            match letter {
                '(' | '[' | '{' => *open_brackets += 1,
                ')' | ']' | '}' => *open_brackets = open_brackets.saturating_sub(1),
                _ => {}
            }
            last = Some(letter);
        }
        rest = &rest[length..];
    }
    last
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_comment_is_only_what_the_language_takes_for_one() {
        let rows = [
            ("a.js", "x = a\n  * 1.19\n/*\n * why\nmore\n */ b\n// c", "CCPPPCP"),
            ("a.js", "x = `\n// old\n\n`\n// why", "CTTTP"),
            ("a.js", "glob('src/*')\nx = /a\\/*/\ny", "CCC"),
            ("a.py", "T = \"\"\"\n# Dear\n\"\"\"\n# why", "CTTP"),
            ("a.py", "def f():  # why\n    r'''a\n    b'''\n    f('''\n    c''')", "CPPCT"),
            ("a.rs", "let quote = '\"';\n// why\nlet a = \"\n// text\";", "CPCT"),
            ("a.html", "// text\n* item\n\n", "CCP"),
            ("a.sh", "# why\necho 'é", "PC"),
            ("a.ts", "x = /[/`]\\//\n// why\ny = a / b + `/\n`", "CPCT"),
            ("a.py", "__all__ = ['a',\n  'b']\nfrom c import (\n  # why\n  d,\n)\ne = [\n  f]", "IIIPIICC"),
            ("a.py", "import sys; sys.exit()\nimport os  # a; b", "CI"),
            ("a.js", "const a = require('a').b;\nconst c = require('c').open()\nconst d = require('d').e * 2", "ICC"),
            ("a.go", "// why\n//go:embed a.txt", "PT"),
            ("a.go", "import (\n\t\"fmt\"\n)\nvar a = 1", "IIIC"),
        ];
        for (path, text, expected) in rows {
            let found: String = kinds(path, text).iter().map(|kind| format!("{kind:?}").remove(0)).collect();
            assert_eq!(found, expected, "{text}");
        }
    }
}
