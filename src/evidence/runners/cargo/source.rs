//! Works out from a Rust file's path and text which test ids come from it.

use std::collections::BTreeSet;

use proc_macro2::TokenTree;
use syn::ext::IdentExt;
use syn::{Attribute, Item, Meta};

use crate::evidence::rust::with_syntax;

/// Every path here is relative to the file's module. That of a module ends with `::`, or is empty.
#[derive(Default)]
pub struct Source {
    places: Vec<Place>,
    /// Test functions, and the words that are given to macros. Each may be a test, or a module of generated cases.
    names: BTreeSet<String>,
    /// Modules that call a macro, and so may hold tests of any name.
    open: BTreeSet<String>,
    /// Modules that are written in other files.
    elsewhere: BTreeSet<String>,
}

/// Where cargo's conventions put a file. With no target, it may be in any.
struct Place {
    target: Option<String>,
    module: String,
    is_in_src: bool,
}

/// One way to read an id.
pub struct Reading<'a> {
    pub target: &'a str,
    /// The test's path in the target.
    pub path: &'a str,
    /// The target is known to be an integration test.
    pub is_outside_src: bool,
}

impl Source {
    /// A file that is not Rust, or does not parse, holds no tests.
    pub fn of(path: &str, text: &str) -> Self {
        let mut source = Self::default();
        if let Some(path) = path.strip_suffix(".rs") {
            source.places = places(path);
            with_syntax(text, |file| source.visit("", &file.items));
        }
        source
    }

    fn visit(&mut self, module: &str, items: &[Item]) {
        for item in items {
            match item {
                Item::Fn(function) if function.attrs.iter().any(may_mark_test) => {
                    self.names.insert(format!("{module}{}", function.sig.ident));
                }
                Item::Mod(syn::ItemMod { ident, content: Some((_, items)), .. }) => {
                    self.visit(&format!("{module}{ident}::"), items);
                }
                Item::Mod(other) => {
                    self.elsewhere.extend([&other.ident, &other.ident.unraw()].map(|name| format!("{module}{name}")));
                }
                Item::Macro(call) if call.ident.is_none() => {
                    self.open.insert(module.into());
                    let words =
                        call.mac.tokens.clone().into_iter().filter(|token| matches!(token, TokenTree::Ident(_)));
                    self.names.extend(words.map(|word| format!("{module}{word}")));
                }
                _ => {}
            }
        }
    }

    /// Patterns that match every id from this file, and a few others. A name matches wherever the file is mounted.
    pub fn patterns(&self) -> Vec<String> {
        let mut patterns: Vec<String> =
            self.names.iter().flat_map(|name| [format!("*::{name}"), format!("*::{name}::*")]).collect();
        for Place { target, module, .. } in &self.places {
            for open in &self.open {
                match target {
                    // cargo writes `_` where nextest keeps a `-`.
                    Some(target) => patterns.push(format!("*{}::{module}{open}*", target.replace('_', "*"))),
                    None if module.is_empty() && open.is_empty() => {}
                    None => patterns.push(format!("*::{module}{open}*")),
                }
            }
        }
        patterns
    }

    /// The ids that come from this file. If none is at its usual place, as under `#[path]`, the names alone decide.
    pub fn find<'a>(
        &self,
        ids: impl Iterator<Item = &'a String> + Clone,
        readings: fn(&str) -> Vec<Reading>,
    ) -> Vec<&'a String> {
        let is_placed = |id: &&String| readings(id).into_iter().any(|reading| self.holds(reading));
        let placed: Vec<&String> = ids.clone().filter(is_placed).collect();
        if !placed.is_empty() || self.names.is_empty() {
            return placed;
        }
        ids.filter(|id| id.match_indices("::").any(|(at, _)| self.names.contains(&id[at + 2..]))).collect()
    }

    fn holds(&self, Reading { target, path, is_outside_src }: Reading) -> bool {
        let is_at = |place: &Place| {
            let Some(local) = path.strip_prefix(&place.module) else { return false };
            let starts = || local.match_indices("::").map(|(at, _)| &local[..at]).chain([local]);
            // The top of `lib.rs` cannot be told from that of any other target.
            let is_distinct = |open: &str| place.target.is_some() || !place.module.is_empty() || !open.is_empty();
            let is_generated = self.open.iter().any(|open| local.starts_with(open) && is_distinct(open));
            place.target.as_ref().is_none_or(|name| *name == target.replace('-', "_"))
                && !(place.is_in_src && is_outside_src)
                && !starts().any(|start| self.elsewhere.contains(start))
                && (is_generated || starts().any(|start| self.names.contains(start)))
        };
        self.places.iter().any(is_at)
    }
}

/// `#[test]`, `#[tokio::test]`, `#[rstest]`, `#[cfg_attr(…, test)]` and the like.
fn may_mark_test(attribute: &Attribute) -> bool {
    let name = attribute.path().segments.last().map(|last| last.ident.to_string()).unwrap_or_default();
    match &attribute.meta {
        Meta::List(list) if name == "cfg_attr" => list.tokens.to_string().contains("test"),
        _ => name.contains("test") || ["quickcheck", "apply", "bench"].contains(&name.as_str()),
    }
}

/// `path` has no `.rs`.
fn places(path: &str) -> Vec<Place> {
    let parts: Vec<&str> = path.split('/').collect();
    let src = parts.iter().rev().skip(1).position(|part| *part == "src").map(|back| parts.len() - 2 - back);
    let is_in_src = src.is_some();
    let place = |target: Option<&str>, parts: &[&str]| {
        let parts = match parts {
            ["lib" | "main"] => &[],
            [folders @ .., "mod"] => folders,
            _ => parts,
        };
        let module = parts.iter().flat_map(|part| [*part, "::"]).collect();
        Place { target: target.map(|name| name.replace('-', "_")), module, is_in_src }
    };

    let first_target_folder = parts.iter().position(|part| ["tests", "benches", "examples"].contains(part));
    match &parts[src.or(first_target_folder).unwrap_or(0)..] {
        ["src", "bin", target, rest @ ..] => vec![place(Some(target), rest)],
        ["src", rest @ ..] => vec![place(None, rest)],
        // `tests/a.rs` is a target of its own, or a module of others.
        [_, all @ ..] if !all.is_empty() => vec![place(Some(all[0]), &all[1..]), place(None, all)],
        all => vec![place(None, all)],
    }
}
