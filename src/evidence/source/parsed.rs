//! Reads the languages of the named test runners with tree-sitter. A query for each says what its constructs are.

use std::collections::HashSet;
use std::ops::ControlFlow;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use strum::EnumString;
use tree_sitter::{
    Language, Node, ParseOptions, Parser, Query, QueryCursor, QueryCursorOptions, StreamingIterator, Tree,
};

use super::{Piece, Role, Source, Token, drop_trailing_comma};

/// Recovering from syntax errors can take far longer than parsing.
const PATIENCE: Duration = Duration::from_secs(5);

/// The names that a query can give to a node.
#[derive(Clone, Copy, PartialEq, Eq, Hash, EnumString)]
#[strum(serialize_all = "snake_case")]
enum Mark {
    /// A comment, or punctuation that a formatter may add.
    Prose,
    /// It means the same as its content, as redundant parentheses do.
    Grouping,
    /// Its spaces count.
    Literal,
    /// Only its words count.
    Words,
    /// It opens a string. Its prefix counts, but not its kind of quote.
    Quote,
    Indented,
    Code,
    Import,
    Inert,
    /// It only joins something inert to its code.
    Annotated,
    /// The program may read the annotations in it, so nothing there is inert.
    Reflected,
    PrivateFunction,
}

struct Grammar {
    language: Language,
    query: Query,
}

impl Grammar {
    fn of(path: &str) -> Option<&'static Self> {
        const SCRIPT: &str = include_str!("typescript.scm");
        static PYTHON: LazyLock<Grammar> =
            LazyLock::new(|| Grammar::new(tree_sitter_python::LANGUAGE, include_str!("python.scm")));
        static TYPESCRIPT: LazyLock<Grammar> =
            LazyLock::new(|| Grammar::new(tree_sitter_typescript::LANGUAGE_TYPESCRIPT, SCRIPT));
        static TSX: LazyLock<Grammar> = LazyLock::new(|| {
            Grammar::new(tree_sitter_typescript::LANGUAGE_TSX, &format!("{SCRIPT}\n(jsx_text) @words"))
        });
        static GO: LazyLock<Grammar> = LazyLock::new(|| Grammar::new(tree_sitter_go::LANGUAGE, include_str!("go.scm")));
        static RUST: LazyLock<Grammar> =
            LazyLock::new(|| Grammar::new(tree_sitter_rust::LANGUAGE, include_str!("rust.scm")));

        match path.rsplit_once('.')?.1 {
            "py" | "pyi" => Some(&PYTHON),
            "ts" | "mts" | "cts" => Some(&TYPESCRIPT),
            "tsx" | "jsx" | "js" | "mjs" | "cjs" => Some(&TSX),
            "go" => Some(&GO),
            "rs" => Some(&RUST),
            _ => None,
        }
    }

    fn new(language: impl Into<Language>, query: &str) -> Self {
        let language = language.into();
        Self { query: Query::new(&language, query).expect("a valid query"), language }
    }

    fn parse(&self, text: &str, deadline: Instant) -> Option<Tree> {
        let mut parser = Parser::new();
        parser.set_language(&self.language).ok()?;
        let mut read = |offset: usize, _| text.as_bytes().get(offset..).unwrap_or_default();
        parser.parse_with_options(
            &mut read,
            None,
            Some(ParseOptions::new().progress_callback(&mut |_| until(deadline))),
        )
    }

    fn marks(&self, tree: &Tree, text: &str, deadline: Instant) -> Option<HashSet<(usize, Mark)>> {
        let named: Vec<Option<Mark>> = self.query.capture_names().iter().map(|name| name.parse().ok()).collect();
        let mut in_time = |_: &_| until(deadline);
        let options = QueryCursorOptions::new().progress_callback(&mut in_time);
        let mut cursor = QueryCursor::new();
        let mut matches = cursor.matches_with_options(&self.query, tree.root_node(), text.as_bytes(), options);

        let mut marks = HashSet::new();
        while let Some(found) = matches.next() {
            marks.extend(found.captures().iter().filter_map(|it| Some((it.node.id(), named[it.index as usize]?))));
        }
        until(deadline).is_continue().then_some(marks)
    }
}

fn until(deadline: Instant) -> ControlFlow<()> {
    if Instant::now() < deadline { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
}

/// None for another language, or if it takes too long.
pub fn parse<'a>(path: &str, text: &'a str) -> Option<Source<'a>> {
    let grammar = Grammar::of(path)?;
    let deadline = Instant::now() + PATIENCE;
    let tree = grammar.parse(text, deadline)?;
    let marks = grammar.marks(&tree, text, deadline)?;
    let mut reader = Reader { text, marks, position: 0, line: 1, pending: Vec::new(), source: Source::default() };
    reader.read(&tree);
    Some(reader.source)
}

/// What a node passes on to its children.
#[derive(Clone, Copy)]
struct Scope {
    role: Role,
    level: u32,
    is_reflected: bool,
    /// The role of the node's own start and end, if it has any.
    bounds: Option<Role>,
}

struct Reader<'a> {
    text: &'a str,
    marks: HashSet<(usize, Mark)>,
    /// How far the text has been read.
    position: usize,
    line: u32,
    /// Starts and ends belong to the line of the text that follows them.
    pending: Vec<(Piece<'a>, Role)>,
    source: Source<'a>,
}

impl<'a> Reader<'a> {
    /// Without recursion, since a file may nest to any depth.
    fn read(&mut self, tree: &Tree) {
        let mut scope = Scope { role: Role::Code, level: 0, is_reflected: false, bounds: None };
        let mut outer = Vec::new();
        let mut cursor = tree.walk();
        self.advance(tree.root_node().start_byte());
        let mut has_node = cursor.goto_first_child();
        while has_node {
            let node = cursor.node();
            self.add_words(node.start_byte(), scope);
            let inner = self.scope_of(node, scope);
            if !self.add_leaf(node, inner) && cursor.goto_first_child() {
                self.start(node, inner);
                outer.push(std::mem::replace(&mut scope, inner));
                continue;
            }

            has_node = cursor.goto_next_sibling();
            while !has_node && let Some(parent) = outer.pop() {
                cursor.goto_parent();
                self.add_words(cursor.node().end_byte(), scope);
                self.pending.extend(scope.bounds.map(|role| (Piece::End, role)));
                scope = parent;
                has_node = cursor.goto_next_sibling();
            }
        }
        self.add_words(self.text.len(), scope);
    }

    fn is(&self, node: Node, mark: Mark) -> bool {
        self.marks.contains(&(node.id(), mark))
    }

    fn scope_of(&self, node: Node, outer: Scope) -> Scope {
        // Where the grammar did not understand the file, code may have been taken for a type.
        let is_reflected = outer.is_reflected || self.is(node, Mark::Reflected) || node.is_error();
        let role = if outer.role == Role::Inert || self.is(node, Mark::Inert) && !is_reflected && !node.has_error() {
            Role::Inert
        } else if self.is(node, Mark::Code) {
            Role::Code
        } else if self.is(node, Mark::Import) {
            Role::Import
        } else {
            outer.role
        };

        let is_indented = self.is(node, Mark::Indented);
        let bounds = if is_indented || self.is(node, Mark::Grouping) {
            None
        } else if self.is(node, Mark::Annotated) {
            Some(Role::Inert)
        } else {
            Some(role)
        };
        Scope { role, level: outer.level + u32::from(is_indented), is_reflected, bounds }
    }

    fn start(&mut self, node: Node, scope: Scope) {
        self.pending.extend(scope.bounds.map(|role| (Piece::Start(node.kind_id()), role)));
        if self.is(node, Mark::PrivateFunction) {
            self.source.private_functions.push(self.line..=node.end_position().row as u32 + 1);
        }
    }

    /// False if the node has to be read through its children.
    fn add_leaf(&mut self, node: Node, scope: Scope) -> bool {
        let end = node.end_byte();
        if self.is(node, Mark::Prose) {
            self.advance(end);
        } else if self.is(node, Mark::Quote) {
            let (line, text) = self.advance(end);
            self.add(line, text.trim_end_matches(['"', '\'']), scope);
        } else if self.is(node, Mark::Literal) {
            let (first, text) = self.advance(end);
            for (part, line) in text.split('\n').zip(first..) {
                self.add(line, part.trim_end_matches('\r'), scope);
            }
        } else if self.is(node, Mark::Words) || node.child_count() == 0 {
            if self.pending.is_empty() && !self.is(node, Mark::Code) {
                drop_trailing_comma(&mut self.source.tokens, node.kind());
            }
            self.add_words(end, scope);
        } else {
            return false;
        }
        true
    }

    /// Also for the text between nodes, so that nothing but spaces is ever left out unmarked.
    fn add_words(&mut self, end: usize, scope: Scope) {
        let (first, text) = self.advance(end);
        for (part, line) in text.split('\n').zip(first..) {
            part.split_whitespace().for_each(|word| self.add(line, word, scope));
        }
    }

    fn add(&mut self, line: u32, text: &'a str, scope: Scope) {
        self.pending.push((Piece::Text { text, level: scope.level }, scope.role));
        self.source.tokens.extend(self.pending.drain(..).map(|(piece, role)| Token { line, piece, role }));
    }

    /// The text up to `end`, and the line on which it starts.
    fn advance(&mut self, end: usize) -> (u32, &'a str) {
        let text = self.text.get(self.position..end).unwrap_or_default();
        let line = self.line;
        self.position += text.len();
        self.line += text.matches('\n').count() as u32;
        (line, text)
    }
}
