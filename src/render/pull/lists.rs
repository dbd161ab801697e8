//! Lists in text for the forge.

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
