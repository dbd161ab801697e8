//! Lists in text for the forge.

use crate::render::text::code;

const LONGEST_LIST: usize = 4_000;

/// List items, within the limit for one list.
pub fn bullets(items: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut length = 0;
    let (mut shown, hidden): (Vec<_>, Vec<_>) = items.into_iter().map(|item| format!("- {item}")).partition(|item| {
        length += item.len();
        length <= LONGEST_LIST
    });
    if !hidden.is_empty() {
        shown.push(format!("- and {} more", hidden.len()));
    }
    shown
}

/// As many of the items as fit in about `bytes`, and a count of the others.
pub fn within(items: &[String], bytes: usize) -> String {
    let mut length = 0;
    let fits = |item: &&String| {
        length += item.len();
        length == item.len() || length <= bytes
    };
    let shown = items.iter().take_while(fits).count();
    let more = (shown < items.len()).then(|| format!(" and {} more", items.len() - shown));
    items[..shown].join(", ") + &more.unwrap_or_default()
}

pub fn names(names: &[impl AsRef<str>], bytes: usize) -> String {
    within(&Vec::from_iter(names.iter().map(|name| code(name.as_ref()))), bytes)
}

/// Without their files, unless that leaves two alike.
pub fn short_names(ids: &[impl AsRef<str>]) -> Vec<&str> {
    let ids = ids.iter().map(AsRef::as_ref);
    let short: Vec<&str> = ids.clone().map(|id| id.split_once("::").map_or(id, |(_, name)| name)).collect();
    let is_ambiguous = std::collections::HashSet::<&&str>::from_iter(&short).len() < short.len();
    if is_ambiguous { ids.collect() } else { short }
}

pub fn plural<'a>(number: usize, one: &'a str, several: &'a str) -> &'a str {
    if number == 1 { one } else { several }
}
