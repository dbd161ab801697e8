//! Reads the languages of the named test runners with tree-sitter. A query for each says what its constructs are.

use std::ops::ControlFlow;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use tree_sitter::{
    Language, Node, ParseOptions, Parser, Query, QueryCursor, QueryCursorOptions, StreamingIterator, Tree,
};

use super::mark::{Mark, Marks};
use super::{Import, Imports, Source, reader, words};

/// Recovering from syntax errors can take far longer than parsing.
const PATIENCE: Duration = Duration::from_secs(5);
/// Matching takes longer with each level. All that lies deeper counts as code.
const DEEPEST_MARK: u32 = 300;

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
            Grammar::new(tree_sitter_typescript::LANGUAGE_TSX, &[SCRIPT, include_str!("jsx.scm")].concat())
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

    fn read_marks<'a>(&self, tree: &Tree, text: &'a str, deadline: Instant) -> Option<(Marks, Imports<'a>)> {
        let named: Vec<Option<Mark>> = self.query.capture_names().iter().map(|name| name.parse().ok()).collect();
        let mut in_time = |_: &_| until(deadline);
        let options = QueryCursorOptions::new().progress_callback(&mut in_time);
        let mut cursor = QueryCursor::new();
        cursor.set_max_start_depth(Some(DEEPEST_MARK));
        let mut matches = cursor.matches_with_options(&self.query, tree.root_node(), text.as_bytes(), options);

        let mut marks = Marks::new();
        let mut imports = Vec::new();
        while let Some(found) = matches.next() {
            let found =
                Vec::from_iter(found.captures().iter().filter_map(|it| Some((it.node, named[it.index as usize]?))));
            marks.extend(found.iter().map(|(node, mark)| (node.id(), *mark)));
            imports.extend(imports_in(&found, text));
        }
        imports.sort_by_key(|(line, _)| *line);
        until(deadline).is_continue().then_some((marks, imports))
    }
}

/// A name also counts on the line of its module, which may be another one.
fn imports_in<'a>(found: &[(Node, Mark)], text: &'a str) -> Imports<'a> {
    let Some((node, mark)) = found.iter().find(|(_, mark)| matches!(mark, Mark::Name | Mark::Whole | Mark::Export))
    else {
        return Vec::new();
    };
    let from = found.iter().find(|(_, mark)| *mark == Mark::From).map(|(from, _)| from);
    let text_of = |node: &Node| text.get(node.byte_range()).unwrap_or_default();
    let name = if *mark == Mark::Export { None } else { words(text_of(node)).last() };

    // Dots and slashes count, as in `../a`. Rust's `a::b` is the same as `a::{b}`.
    let is_gap = |letter: char| letter.is_whitespace() || ":'\"".contains(letter);
    let nodes = Vec::from_iter(from.into_iter().chain([node]));
    let parts = nodes.iter().flat_map(|node| text_of(node).split(is_gap)).filter(|part| !part.is_empty());
    let import = Import { name, words: parts.chain((*mark == Mark::Whole).then_some("(whole)")).collect() };
    nodes.iter().map(|node| (node.start_position().row as u32 + 1, import.clone())).collect()
}

fn tree_of(language: &Language, text: &str, deadline: Instant) -> Option<Tree> {
    let mut parser = Parser::new();
    parser.set_language(language).ok()?;
    let mut read = |offset: usize, _| text.as_bytes().get(offset..).unwrap_or_default();
    let mut in_time = |_: &_| until(deadline);
    parser.parse_with_options(&mut read, None, Some(ParseOptions::new().progress_callback(&mut in_time)))
}

fn until(deadline: Instant) -> ControlFlow<()> {
    if Instant::now() < deadline { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
}

/// None for another language, or if it takes too long.
pub fn parse<'a>(path: &str, text: &'a str) -> Option<Source<'a>> {
    let grammar = Grammar::of(path)?;
    let deadline = Instant::now() + PATIENCE;
    let tree = tree_of(&grammar.language, text, deadline)?;
    let (marks, imports) = grammar.read_marks(&tree, text, deadline)?;
    Some(Source { imports, ..reader::read(&tree, text, marks) })
}

/// How deeply a Rust file's constructs nest. None if it takes too long.
pub fn rust_depth(text: &str) -> Option<u32> {
    let tree = tree_of(&tree_sitter_rust::LANGUAGE.into(), text, Instant::now() + PATIENCE)?;
    let mut deepest = 0;
    let mut cursor = tree.walk();
    let mut unread = vec![(tree.root_node(), 0)];
    while let Some((node, depth)) = unread.pop() {
        deepest = deepest.max(depth);
        unread.extend(node.children(&mut cursor).map(|child| (child, depth + 1)));
    }
    Some(deepest)
}
