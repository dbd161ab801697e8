//! Finds the tests inside a Rust source file. One hunk can hold both code and a test, so this takes a parser.

mod docs;
mod syntax;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use docs::{Doc, Docs, Part};
use syn::spanned::Spanned;
use syn::{Attribute, ImplItem, Item, Meta};
pub use syntax::with_syntax;

#[derive(Default)]
pub struct InlineTests<'a> {
    text: &'a str,
    items: Vec<TestItem>,
    docs: Docs,
    /// Each module and `impl` that is not test-only, with the offset of its closing brace. The file is "".
    parents: Vec<(String, usize)>,
    /// The names in `#[cfg(test)] mod name;`.
    pub modules: Vec<String>,
}

struct TestItem {
    parent: String,
    /// What identifies it in another version of the file: its name or, without one, its text.
    key: String,
    bytes: Range<usize>,
}

/// The bytes to replace, and their replacement.
type Edit = (Range<usize>, String);

impl<'a> InlineTests<'a> {
    /// A file that does not parse has none.
    pub fn of(text: &'a str) -> Self {
        let mut found = Self { text, parents: vec![(String::new(), text.len())], ..Self::default() };
        with_syntax(text, |file| {
            if file.attrs.iter().any(marks_test) {
                found.add("", Some("#!".into()), 0..text.len())
            } else {
                found.docs = Docs::of(text, file);
                found.visit("", &file.items)
            }
        });
        found
    }

    fn add(&mut self, parent: &str, name: Option<String>, bytes: Range<usize>) {
        let key = name.unwrap_or_else(|| self.text[bytes.clone()].into());
        self.items.push(TestItem { parent: parent.into(), key, bytes });
    }

    fn visit(&mut self, parent: &str, items: &[Item]) {
        for item in items {
            let (attributes, name) = describe(item);
            match item {
                _ if attributes.iter().any(marks_test) => {
                    if let Item::Mod(module @ syn::ItemMod { content: None, .. }) = item {
                        self.modules.push(module.ident.to_string());
                    }
                    self.add(parent, name, item.span().byte_range());
                }
                Item::Mod(syn::ItemMod { ident, content: Some((braces, inner)), .. }) => {
                    let path = format!("{parent}::{ident}");
                    self.visit(&path, inner);
                    self.parents.push((path, braces.span.close().byte_range().start));
                }
                Item::Impl(block) => {
                    let header =
                        block.impl_token.span.byte_range().start..block.brace_token.span.open().byte_range().start;
                    let path = format!("{parent}::{}", &self.text[header]);
                    for member in &block.items {
                        if let ImplItem::Fn(function) = member
                            && function.attrs.iter().any(marks_test)
                        {
                            self.add(&path, Some(function.sig.ident.to_string()), member.span().byte_range());
                        }
                    }
                    self.parents.push((path, block.brace_token.span.close().byte_range().start));
                }
                _ => {}
            }
        }
    }

    pub fn has_doctests(&self) -> bool {
        self.docs.0.values().flatten().any(|doc| !doc.code.is_empty())
    }

    /// The lines of the test items and of the code blocks that are doctests, counted from 1 and in order.
    pub fn lines(&self) -> Vec<Range<u32>> {
        let breaks: Vec<usize> = self.text.match_indices('\n').map(|(offset, _)| offset).collect();
        let line = |offset: usize| breaks.partition_point(|end| *end < offset) as u32 + 1;
        let code = self.docs.0.values().flatten().flat_map(|doc| &doc.parts).filter(|part| part.is_code);
        let places = self.items.iter().map(|item| &item.bytes).chain(code.map(|part| &part.bytes));
        let mut lines: Vec<Range<u32>> = places.map(|bytes| line(bytes.start)..line(bytes.end) + 1).collect();
        lines.sort_by_key(|range| range.start);
        lines.dedup_by(|next, range| {
            let is_joined = next.start <= range.end;
            if is_joined {
                range.end = range.end.max(next.end);
            }
            is_joined
        });
        lines
    }

    /// This file's code with the tests and doctests of `other`, and whether every one of those found its module, `impl`
    /// or documented item here.
    pub fn replaced_by(&self, other: &InlineTests) -> (String, bool) {
        let mut edits = Vec::new();
        let has_every_item = self.take_doctests(other, &mut edits);
        let has_every_parent = self.take_items(other, &mut edits);
        edits.sort_by_key(|(bytes, _)| (bytes.start, bytes.end));

        let mut text = String::new();
        let mut done = 0;
        for (bytes, new) in edits {
            text.push_str(self.text.get(done..bytes.start).unwrap_or_default());
            text.push_str(&new);
            done = done.max(bytes.end);
        }
        (text + &self.text[done..], has_every_item && has_every_parent)
    }

    fn take_items(&self, other: &InlineTests, edits: &mut Vec<Edit>) -> bool {
        let mut old: BTreeMap<_, VecDeque<Range<usize>>> = BTreeMap::new();
        for item in &self.items {
            old.entry((&item.parent, &item.key)).or_default().push_back(item.bytes.clone());
        }
        let ends: BTreeMap<&String, usize> = self.parents.iter().rev().map(|(path, end)| (path, *end)).collect();

        let mut is_complete = true;
        for item in &other.items {
            let text = &other.text[item.bytes.clone()];
            if let Some(bytes) = old.get_mut(&(&item.parent, &item.key)).and_then(VecDeque::pop_front) {
                edits.push((bytes, text.into()));
            } else if let Some(&end) = ends.get(&item.parent) {
                edits.push((end..end, format!("\n{text}\n")));
            } else {
                is_complete = false;
            }
        }
        edits.extend(old.into_values().flatten().map(|bytes| (bytes, String::new())));
        is_complete
    }

    /// A comment whose code is the same in both versions stays as it is.
    fn take_doctests(&self, other: &InlineTests, edits: &mut Vec<Edit>) -> bool {
        let remove = |part: &Part| (self.with_space(part), String::new());
        for (path, docs) in &self.docs.0 {
            for (index, own) in docs.iter().enumerate() {
                match other.docs.0.get(path).and_then(|docs| docs.get(index)) {
                    Some(theirs) if theirs.code == own.code => {}
                    Some(theirs) => {
                        let start = own.parts.first().map_or(own.start, |part| part.bytes.start);
                        edits.push((start..start, other.comment(theirs)));
                        edits.extend(own.parts.iter().map(remove));
                    }
                    // The prose stays, since a lint may require it.
                    None => edits.extend(own.parts.iter().filter(|part| part.is_code).map(remove)),
                }
            }
        }
        let mut unplaced =
            other.docs.0.iter().flat_map(|(path, docs)| docs.iter().skip(self.docs.0.get(path).map_or(0, Vec::len)));
        unplaced.all(|doc| doc.code.is_empty())
    }

    fn comment(&self, doc: &Doc) -> String {
        let text: String = doc.parts.iter().map(|part| &self.text[self.with_space(part)]).collect();
        let ends_the_file = doc.parts.last().is_some_and(|part| part.bytes.end == self.text.len());
        if ends_the_file { text + "\n" } else { text }
    }

    /// With the white space that follows it.
    fn with_space(&self, part: &Part) -> Range<usize> {
        part.bytes.start..self.text.len() - self.text[part.bytes.end..].trim_start().len()
    }
}

fn describe(item: &Item) -> (&[Attribute], Option<String>) {
    match item {
        Item::Fn(item) => (&item.attrs, Some(format!("fn {}", item.sig.ident))),
        Item::Mod(item) => (&item.attrs, Some(format!("mod {}", item.ident))),
        Item::Const(syn::ItemConst { attrs, .. })
        | Item::Enum(syn::ItemEnum { attrs, .. })
        | Item::ExternCrate(syn::ItemExternCrate { attrs, .. })
        | Item::Impl(syn::ItemImpl { attrs, .. })
        | Item::Macro(syn::ItemMacro { attrs, .. })
        | Item::Static(syn::ItemStatic { attrs, .. })
        | Item::Struct(syn::ItemStruct { attrs, .. })
        | Item::Trait(syn::ItemTrait { attrs, .. })
        | Item::Type(syn::ItemType { attrs, .. })
        | Item::Union(syn::ItemUnion { attrs, .. })
        | Item::Use(syn::ItemUse { attrs, .. }) => (attrs, None),
        _ => (&[], None),
    }
}

/// `#[test]` and its relatives, `#[cfg(test)]`, `#[cfg(doctest)]` and `#[cfg(all(test, …))]`.
fn marks_test(attribute: &Attribute) -> bool {
    match &attribute.meta {
        Meta::List(list) if list.path.is_ident("cfg") => {
            let condition = list.tokens.to_string().replace(' ', "");
            let all = condition.strip_prefix("all(").and_then(|all| all.strip_suffix(')'));
            all.unwrap_or(&condition).split(',').any(|part| matches!(part, "test" | "doctest"))
                && !condition.starts_with("any(")
        }
        meta => meta
            .path()
            .segments
            .last()
            .is_some_and(|last| ["test", "rstest", "test_case", "quickcheck"].iter().any(|name| last.ident == name)),
    }
}
