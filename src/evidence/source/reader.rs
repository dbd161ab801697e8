//! Turns a syntax tree into tokens, as the marks on its nodes say.

use tree_sitter::{Node, Tree};

use super::mark::{Mark, Marks};
use super::{Function, Piece, Role, Source, Statement, Token, drop_trailing_comma};

pub fn read<'a>(tree: &Tree, text: &'a str, marks: Marks) -> Source<'a> {
    let mut reader = Reader { text, marks, line: 1, ..Reader::default() };
    reader.read(tree);
    reader.source
}

/// What a node passes on to its children.
#[derive(Clone, Copy)]
struct Scope {
    role: Role,
    level: u32,
    is_reflected: bool,
    is_markup: bool,
    is_label: bool,
    /// How many statements it is in.
    depth: usize,
    /// The role of the node's own start and end, if it has any.
    bounds: Option<Role>,
}

#[derive(Default)]
struct Reader<'a> {
    text: &'a str,
    marks: Marks,
    /// How far the text has been read.
    position: usize,
    line: u32,
    /// Where the current statement starts.
    statement_start: usize,
    /// Starts and ends belong to the line of the text that follows them.
    pending: Vec<(Piece<'a>, Role)>,
    source: Source<'a>,
}

impl<'a> Reader<'a> {
    /// Without recursion, since a file may nest to any depth.
    fn read(&mut self, tree: &Tree) {
        let mut scope = Scope {
            role: Role::Code,
            level: 0,
            is_reflected: false,
            is_markup: false,
            is_label: false,
            depth: 0,
            bounds: None,
        };
        let mut outer = Vec::new();
        let mut cursor = tree.walk();
        self.advance(tree.root_node().start_byte());
        let mut has_node = cursor.goto_first_child();
        while has_node {
            let node = cursor.node();
            if !self.is(node, Mark::Unread) {
                self.add_words(node.start_byte(), scope);
                let inner = self.scope_of(node, scope);
                self.pass(scope, inner);
                if !self.add_leaf(node, inner) && cursor.goto_first_child() {
                    self.start(node, inner);
                    outer.push(std::mem::replace(&mut scope, inner));
                    continue;
                }
                self.pass(inner, scope);
            }

            has_node = cursor.goto_next_sibling();
            while !has_node && let Some(parent) = outer.pop() {
                cursor.goto_parent();
                self.add_words(cursor.node().end_byte(), scope);
                self.pending.extend(scope.bounds.map(|role| (Piece::End, role)));
                self.pass(scope, parent);
                scope = parent;
                has_node = cursor.goto_next_sibling();
            }
        }
        self.add_words(self.text.len(), scope);
    }

    /// Ends the current statement if one starts or ends between these scopes.
    fn pass(&mut self, from: Scope, to: Scope) {
        if from.depth == to.depth {
            return;
        }
        let Source { statements, tokens, .. } = &mut self.source;
        let tokens = statements.last().map_or(0, |last| last.tokens.end)..tokens.len();
        if !tokens.is_empty() {
            statements.push(Statement {
                text: &self.text[self.statement_start..self.position],
                depth: from.depth,
                tokens,
            });
        }
        self.statement_start = self.position;
    }

    fn is(&self, node: Node, mark: Mark) -> bool {
        self.marks.contains(&(node.id(), mark))
    }

    fn scope_of(&self, node: Node, outer: Scope) -> Scope {
        // Where the grammar did not understand the file, code may have been taken for a type.
        let is_reflected = outer.is_reflected || self.is(node, Mark::Reflected) || node.is_error();
        let role = if outer.role == Role::Inert || self.is(node, Mark::Inert) && !is_reflected && !node.has_error() {
            Role::Inert
        } else if outer.role == Role::Condition || self.is(node, Mark::Condition) {
            Role::Condition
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
        Scope {
            role,
            level: outer.level + u32::from(is_indented),
            is_reflected,
            is_markup: self.is(node, Mark::Markup),
            is_label: self.is(node, Mark::Label) || self.is(node, Mark::Literal),
            depth: outer.depth + usize::from(self.is(node, Mark::Statement)),
            bounds,
        }
    }

    fn start(&mut self, node: Node, scope: Scope) {
        self.pending.extend(scope.bounds.map(|role| (Piece::Start(node.kind_id()), role)));
        let lines = self.line..=node.end_position().row as u32 + 1;
        if self.is(node, Mark::Declaration) {
            self.source.declarations.push(lines);
        } else if self.is(node, Mark::Function)
            && self.source.functions.last().is_none_or(|last| *last.lines.end() < self.line)
            && let Some(name) = node.child_by_field_name("name").and_then(|name| self.text.get(name.byte_range()))
        {
            self.source.functions.push(Function { name, lines, is_private: self.is(node, Mark::PrivateFunction) });
        }
    }

    /// False if the node has to be read through its children.
    fn add_leaf(&mut self, node: Node, scope: Scope) -> bool {
        let end = node.end_byte();
        if self.is(node, Mark::Prose) && !self.is(node, Mark::Code) {
            self.advance(end);
        } else if self.is(node, Mark::Quote) {
            let (line, text) = self.advance(end);
            self.add(line, text.trim_end_matches(['"', '\'']), scope);
        } else if self.is(node, Mark::Literal) {
            let (first, text) = self.advance(end);
            for (part, line) in text.split('\n').zip(first..) {
                self.add(line, part.trim_end_matches('\r'), scope);
            }
        } else if node.child_count() == 0 {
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
            let has_words = !part.trim_ascii().is_empty();
            let is_whole = first == self.line;
            if scope.is_markup && line == first && part.starts_with([' ', '\t']) && (has_words || is_whole) {
                self.add(line, " ", scope);
            }
            part.split_ascii_whitespace().for_each(|word| self.add(line, word, scope));
            if scope.is_markup && line == self.line && part.ends_with([' ', '\t']) && has_words {
                self.add(line, " ", scope);
            }
        }
    }

    fn add(&mut self, line: u32, text: &'a str, scope: Scope) {
        self.pending.push((Piece::Text { text, level: scope.level }, scope.role));
        let token = |(piece, role)| Token { line, piece, role, is_label: scope.is_label };
        self.source.tokens.extend(self.pending.drain(..).map(token));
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
