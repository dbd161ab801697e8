//! Finds the doc comments of a Rust file, and the doctests in them.

use std::collections::BTreeMap;
use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};
use syn::spanned::Spanned;
use syn::{AttrStyle, Attribute, Expr, ExprLit, Fields, ImplItem, Item, Lit, Meta, TraitItem};

use super::{describe, marks_test};

const RUST_TAGS: [&str; 7] =
    ["ignore", "should_panic", "no_run", "compile_fail", "test_harness", "standalone_crate", "edition"];

/// The doc comment of one item. It is empty if the item has none.
pub struct Doc {
    /// Where a first comment would go.
    pub start: usize,
    /// Each `///` line, `/** */` block or `#[doc = "…"]`.
    pub parts: Vec<Part>,
    /// Its Rust code blocks.
    pub code: String,
}

pub struct Part {
    pub bytes: Range<usize>,
    pub is_code: bool,
}

/// By the item's path, for every item outside test-only code. Items that share a path are in the order of the file.
#[derive(Default)]
pub struct Docs(pub BTreeMap<String, Vec<Doc>>);

impl Docs {
    pub fn of(text: &str, file: &syn::File) -> Self {
        let mut docs = Self::default();
        docs.add("!".into(), file.attrs.iter(), text.len() - text.trim_start_matches('\u{feff}').len());
        docs.visit(text, "", &file.items);
        docs
    }

    fn visit(&mut self, text: &str, parent: &str, items: &[Item]) {
        for item in items {
            let (attributes, name) = describe(item);
            if attributes.iter().any(marks_test) {
                continue;
            }
            let name = match item {
                Item::Const(syn::ItemConst { ident, .. })
                | Item::Enum(syn::ItemEnum { ident, .. })
                | Item::Macro(syn::ItemMacro { ident: Some(ident), .. })
                | Item::Static(syn::ItemStatic { ident, .. })
                | Item::Struct(syn::ItemStruct { ident, .. })
                | Item::Trait(syn::ItemTrait { ident, .. })
                | Item::Type(syn::ItemType { ident, .. })
                | Item::Union(syn::ItemUnion { ident, .. }) => Some(ident.to_string()),
                // rustdoc, too, names an `impl` by its type alone.
                Item::Impl(block) => Some(format!("impl {}", &text[block.self_ty.span().byte_range()])),
                Item::Use(import) => Some(format!("use {}", &text[import.tree.span().byte_range()])),
                _ => name,
            };
            if let Some(name) = name {
                let path = format!("{parent}::{name}");
                self.add_outer(path.clone(), attributes, item);
                self.visit_members(text, &path, item);
            }
        }
    }

    fn visit_members(&mut self, text: &str, path: &str, item: &Item) {
        match item {
            Item::Mod(syn::ItemMod { attrs, content: Some((braces, items)), .. }) => {
                let inner = attrs.iter().filter(|attribute| !is_outer(attribute));
                self.add(format!("{path}!"), inner, braces.span.open().byte_range().end);
                self.visit(text, path, items);
            }
            Item::Impl(block) => {
                for member in &block.items {
                    let (attributes, name) = match member {
                        ImplItem::Fn(function) => (&function.attrs, &function.sig.ident),
                        ImplItem::Const(constant) => (&constant.attrs, &constant.ident),
                        ImplItem::Type(alias) => (&alias.attrs, &alias.ident),
                        _ => continue,
                    };
                    self.add_outer(format!("{path}::{name}"), attributes, member);
                }
            }
            Item::Trait(block) => {
                for member in &block.items {
                    let (attributes, name) = match member {
                        TraitItem::Fn(function) => (&function.attrs, &function.sig.ident),
                        TraitItem::Const(constant) => (&constant.attrs, &constant.ident),
                        TraitItem::Type(alias) => (&alias.attrs, &alias.ident),
                        _ => continue,
                    };
                    self.add_outer(format!("{path}::{name}"), attributes, member);
                }
            }
            Item::Enum(block) => {
                for variant in &block.variants {
                    let path = format!("{path}::{}", variant.ident);
                    self.add_outer(path.clone(), &variant.attrs, variant);
                    self.visit_fields(&path, &variant.fields);
                }
            }
            Item::Struct(block) => self.visit_fields(path, &block.fields),
            _ => {}
        }
    }

    fn visit_fields(&mut self, path: &str, fields: &Fields) {
        for field in fields {
            let name = field.ident.as_ref().map(ToString::to_string).unwrap_or_default();
            self.add_outer(format!("{path}::{name}"), &field.attrs, field);
        }
    }

    fn add_outer(&mut self, path: String, attributes: &[Attribute], item: &impl Spanned) {
        if !attributes.iter().any(marks_test) {
            self.add(path, attributes.iter().filter(|attribute| is_outer(attribute)), item.span().byte_range().start);
        }
    }

    fn add<'a>(&mut self, path: String, attributes: impl Iterator<Item = &'a Attribute>, start: usize) {
        let comments: Vec<(Range<usize>, String)> =
            attributes.filter_map(|attribute| Some((attribute.span().byte_range(), comment(attribute)?))).collect();
        let lines = comments.iter().flat_map(|(_, text)| text.lines()).filter(|line| !line.trim().is_empty());
        let indent = lines.map(|line| line.len() - line.trim_start_matches([' ', '\t']).len()).min().unwrap_or(0);

        let mut markdown = String::new();
        let mut places = Vec::new();
        for (_, text) in &comments {
            let from = markdown.len();
            markdown.extend(text.split('\n').flat_map(|line| [line.get(indent..).unwrap_or_default(), "\n"]));
            places.push(from..markdown.len());
        }

        let blocks = rust_blocks(&markdown);
        let is_code = |place: &Range<usize>| {
            let next = blocks.get(blocks.partition_point(|block| block.end <= place.start));
            next.is_some_and(|block| block.start < place.end)
        };
        let parts =
            comments.into_iter().zip(&places).map(|((bytes, _), place)| Part { bytes, is_code: is_code(place) });
        let code = blocks.iter().map(|block| &markdown[block.clone()]).collect();
        self.0.entry(path).or_default().push(Doc { start, parts: parts.collect(), code });
    }
}

fn is_outer(attribute: &Attribute) -> bool {
    matches!(attribute.style, AttrStyle::Outer)
}

fn comment(attribute: &Attribute) -> Option<String> {
    match &attribute.meta {
        Meta::NameValue(syn::MetaNameValue { path, value: Expr::Lit(ExprLit { lit: Lit::Str(text), .. }), .. }) => {
            path.is_ident("doc").then(|| text.value())
        }
        _ => None,
    }
}

fn rust_blocks(markdown: &str) -> Vec<Range<usize>> {
    let is_rust = |event: &Event| match event {
        Event::Start(Tag::CodeBlock(CodeBlockKind::Indented)) => true,
        Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))) => {
            let first = info.split([',', ' ', '\t']).find(|tag| !tag.is_empty());
            first.is_none_or(|tag| tag == "rust" || RUST_TAGS.iter().any(|known| tag.starts_with(known)))
        }
        _ => false,
    };
    Parser::new(markdown).into_offset_iter().filter(|(event, _)| is_rust(event)).map(|(_, bytes)| bytes).collect()
}
