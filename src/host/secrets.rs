//! The secret values that this process knows of. Whatever is logged, prompted or published is masked with them.

use std::sync::{LazyLock, PoisonError, RwLock};

use crate::rules::secrets;

static KNOWN: LazyLock<RwLock<Vec<String>>> = LazyLock::new(|| {
    let variables =
        std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    RwLock::new(
        variables
            .filter(|(name, value)| secrets::is_secret(name, value.trim()))
            .map(|(_, value)| value.trim().into())
            .collect(),
    )
});

pub fn learn(value: &str) {
    // Anything shorter is a stand-in, and masking it would mangle ordinary words.
    if value.len() >= 8 {
        KNOWN.write().unwrap_or_else(PoisonError::into_inner).push(value.into());
    }
}

/// From `NAME=value` lines, as in a `.env` file.
pub fn learn_from_assignments<'a>(lines: impl IntoIterator<Item = &'a str>) {
    for (name, value) in lines.into_iter().filter_map(|line| line.split_once('=')) {
        let value = value.trim().trim_matches(['"', '\'']);
        if secrets::is_secret(name.trim(), value) {
            learn(value);
        }
    }
}

/// The longest first, so that one which holds another is masked whole.
pub fn known() -> Vec<String> {
    let mut known = KNOWN.read().unwrap_or_else(PoisonError::into_inner).clone();
    known.sort_by_key(|value| std::cmp::Reverse(value.len()));
    known
}

pub fn mask(text: &str) -> String {
    secrets::mask(text, &known()).into_owned()
}

/// Masks the texts in a JSON value, but for those under the keys in `kept`.
pub fn mask_json(value: &mut serde_json::Value, kept: &[&str]) {
    use serde_json::Value;
    match value {
        Value::String(text) => *text = mask(text),
        Value::Array(items) => items.iter_mut().for_each(|item| mask_json(item, kept)),
        Value::Object(fields) => {
            let fields = fields.iter_mut().filter(|(key, value)| !(value.is_string() && kept.contains(&key.as_str())));
            fields.for_each(|(_, value)| mask_json(value, kept));
        }
        _ => {}
    }
}
