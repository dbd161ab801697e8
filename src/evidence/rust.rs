//! Finds the tests inside a Rust source file. One hunk can hold both code and a test, so this takes a parser.

use std::ops::Range;

use syn::spanned::Spanned;
use syn::{Attribute, ImplItem, Item, Meta};

#[derive(Default)]
pub struct InlineTests<'a> {
    text: &'a str,
    items: Vec<TestItem>,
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

impl<'a> InlineTests<'a> {
    /// A file that does not parse has none.
    pub fn of(text: &'a str) -> Self {
        let mut found = Self { text, parents: vec![(String::new(), text.len())], ..Self::default() };
        if let Ok(file) = syn::parse_str::<syn::File>(text) {
            if file.attrs.iter().any(marks_test) {
                found.add("", Some("#!".into()), 0..text.len())
            } else {
                found.visit("", &file.items)
            }
        }
        // The parser otherwise keeps every text that it has seen.
        proc_macro2::extra::invalidate_current_thread_spans();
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

    /// The lines of each test item, counted from 1.
    pub fn lines(&self) -> Vec<Range<u32>> {
        let line = |offset: usize| self.text[..offset].matches('\n').count() as u32 + 1;
        self.items.iter().map(|item| line(item.bytes.start)..line(item.bytes.end) + 1).collect()
    }

    /// This file's code with the tests of `head`, and whether every one of those found its module or `impl` here.
    pub fn replaced_by(&self, head: &InlineTests) -> (String, bool) {
        let mut new: Vec<&TestItem> = head.items.iter().collect();
        let mut edits: Vec<(Range<usize>, String)> = Vec::new();
        for old in &self.items {
            let same = new.iter().position(|item| (&item.parent, &item.key) == (&old.parent, &old.key));
            let text = same.map_or("", |index| &head.text[new.remove(index).bytes.clone()]);
            edits.push((old.bytes.clone(), text.into()));
        }
        let mut is_complete = true;
        for item in new {
            match self.parents.iter().find(|(path, _)| *path == item.parent) {
                Some((_, end)) => edits.push((*end..*end, format!("\n{}\n", &head.text[item.bytes.clone()]))),
                None => is_complete = false,
            }
        }
        edits.sort_by_key(|(bytes, _)| bytes.start);
        let mut text = self.text.to_owned();
        edits.into_iter().rev().for_each(|(bytes, new)| text.replace_range(bytes, &new));
        (text, is_complete)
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
        | Item::Use(syn::ItemUse { attrs, .. }) => (attrs, None),
        _ => (&[], None),
    }
}

/// `#[test]` and its relatives, `#[cfg(test)]` and `#[cfg(all(test, …))]`.
fn marks_test(attribute: &Attribute) -> bool {
    match &attribute.meta {
        Meta::List(list) if list.path.is_ident("cfg") => {
            let condition = list.tokens.to_string().replace(' ', "");
            let all = condition.strip_prefix("all(").and_then(|all| all.strip_suffix(')'));
            all.unwrap_or(&condition).split(',').any(|part| part == "test") && !condition.starts_with("any(")
        }
        meta => meta
            .path()
            .segments
            .last()
            .is_some_and(|last| ["test", "rstest", "test_case", "quickcheck"].iter().any(|name| last.ident == name)),
    }
}
