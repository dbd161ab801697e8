//! A source file as tokens, without its comments and layout. A hunk's own lines cannot tell what they are: a comment may
//! be inside a string, and a name inside a type.

mod imports;
mod mark;
mod parsed;
mod reader;
mod scanned;

use std::cell::OnceCell;
use std::ops::{Range, RangeInclusive};

use imports::{Import, Imports, Names};
pub use parsed::rust_depth;
pub use scanned::{has_comments, indent_of, is_code};

/// A syntax tree takes many times the size of its file, so a larger one is compared line by line.
const LARGEST: usize = 1 << 20;

#[derive(Default)]
pub struct Source<'a> {
    /// In the order of their lines.
    tokens: Vec<Token<'a>>,
    /// In the same order.
    imports: Imports<'a>,
    names: OnceCell<Names<'a>>,
    statements: Vec<Statement<'a>>,
    /// Those that are not inside another.
    functions: Vec<Function<'a>>,
    /// The lines of each that does nothing as a whole.
    declarations: Vec<RangeInclusive<u32>>,
}

/// One line, had the file been written with no wrapping. A statement that holds others has one such line before them,
/// and one after.
pub struct Statement<'a> {
    pub text: &'a str,
    /// Greater for one that is inside another.
    pub depth: usize,
    tokens: Range<usize>,
}

struct Function<'a> {
    name: &'a str,
    lines: RangeInclusive<u32>,
    /// Only this file or package can call it, and only by name.
    is_private: bool,
}

#[derive(Debug, Clone, Copy)]
pub struct Token<'a> {
    pub line: u32,
    pub piece: Piece<'a>,
    pub role: Role,
    /// It cannot be the use of a name, as a string cannot.
    is_label: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Piece<'a> {
    /// `level` counts the blocks around it that only indentation marks.
    Text {
        text: &'a str,
        level: u32,
    },
    /// A construct of this kind starts.
    Start(u16),
    End,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Role {
    Code,
    /// A part of a statement that only imports or exports names.
    Import,
    /// It decides where the next import applies.
    Condition,
    /// It is there for other tools, as a type is, and the program runs the same without it.
    Inert,
}

impl<'a> Source<'a> {
    pub fn of(path: &str, text: &'a str) -> Self {
        if text.len() > LARGEST {
            return scanned::by_line(path, text);
        }
        parsed::parse(path, text).unwrap_or_else(|| scanned::by_token(path, text))
    }

    /// `lines` are in order.
    pub fn on(&self, lines: &[u32]) -> Vec<Token<'a>> {
        lines.iter().flat_map(|line| self.tokens_on(*line)).copied().collect()
    }

    fn tokens_on(&self, line: u32) -> &[Token<'a>] {
        on_line(&self.tokens, line, |token| token.line)
    }

    pub fn has_code_on(&self, line: u32) -> bool {
        !self.tokens_on(line).is_empty()
    }

    /// Each with its code. One that has no word only closes others, and is left out.
    pub fn statements(&self) -> impl Iterator<Item = (&Statement<'a>, String)> {
        let code = |statement: &Statement| {
            let tokens = self.tokens.get(statement.tokens.clone()).unwrap_or_default();
            Vec::from_iter(tokens.iter().filter_map(Token::text).map(str::trim)).join(" ")
        };
        self.statements.iter().map(move |it| (it, code(it))).filter(|(_, code)| code.contains(is_word))
    }

    /// The name of the function that has started above this line, and holds it.
    pub fn function_around(&self, line: u32) -> Option<&'a str> {
        self.function_on(line).filter(|function| *function.lines.start() < line).map(|function| function.name)
    }

    fn function_on(&self, line: u32) -> Option<&Function<'a>> {
        around(&self.functions, line, |function| &function.lines)
    }

    /// These lines, less the private functions that they hold in full and that the `later` version does not miss.
    pub fn outside_unused_functions(&self, lines: &[u32], later: &Source) -> Vec<u32> {
        let is_unused = |it: &Function| it.is_private && holds(lines, &it.lines) && !later.lacks(it.name);
        lines.iter().copied().filter(|line| !self.function_on(*line).is_some_and(is_unused)).collect()
    }

    /// These lines, less the declarations that they hold in full.
    pub fn outside_declarations(&self, lines: &[u32]) -> Vec<u32> {
        let is_inside = |line: &u32| around(&self.declarations, *line, |it| it).is_some_and(|it| holds(lines, it));
        lines.iter().copied().filter(|line| !is_inside(line)).collect()
    }

    pub fn has_code(&self) -> bool {
        self.tokens.iter().any(|token| token.role == Role::Code && token.text().is_some())
    }
}

impl<'a> Token<'a> {
    pub fn text(&self) -> Option<&'a str> {
        match self.piece {
            Piece::Text { text, .. } => Some(text),
            Piece::Start(_) | Piece::End => None,
        }
    }
}

fn holds(lines: &[u32], range: &RangeInclusive<u32>) -> bool {
    [range.start(), range.end()].iter().all(|line| lines.binary_search(line).is_ok())
}

/// `items` are in order, and none is inside another.
fn around<T>(items: &[T], line: u32, lines_of: fn(&T) -> &RangeInclusive<u32>) -> Option<&T> {
    items.get(items.partition_point(|it| *lines_of(it).end() < line)).filter(|it| lines_of(it).contains(&line))
}

fn on_line<T>(items: &[T], line: u32, line_of: fn(&T) -> u32) -> &[T] {
    &items[items.partition_point(|it| line_of(it) < line)..items.partition_point(|it| line_of(it) <= line)]
}

/// Formatters add and remove a comma before a closing bracket.
fn drop_trailing_comma(tokens: &mut Vec<Token>, next: &str) {
    if matches!(next, ")" | "]" | "}") {
        tokens.pop_if(|last| last.text() == Some(","));
    }
}

fn is_word(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter| !is_word(letter)).filter(|word| !word.is_empty())
}
