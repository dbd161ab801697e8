//! The secret values that this process knows. They are masked in logs, prompts and everything published.

use std::path::Path;
use std::sync::{LazyLock, PoisonError, RwLock};

use serde_json::Value;

use super::files;
use crate::model::Result;
use crate::rules::secrets;

static KNOWN: LazyLock<RwLock<Vec<String>>> = LazyLock::new(|| {
    let variables =
        std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    RwLock::new(variables.filter_map(|(name, value)| secrets::in_variable(&name, &value).map(String::from)).collect())
});

pub fn learn(value: &str) {
    // A shorter value is a placeholder, and masking it would mangle ordinary words.
    if value.len() >= 8 && !known().iter().any(|other| other == value) {
        KNOWN.write().unwrap_or_else(PoisonError::into_inner).push(value.into());
    }
}

/// From `NAME=value` lines, as in a `.env` file.
pub fn learn_from_assignments<'a>(lines: impl IntoIterator<Item = &'a str>) {
    lines.into_iter().filter_map(secrets::in_assignment).for_each(learn);
}

/// From a copied file, or the `.env` files directly in a copied folder. Not recursive: that may be `node_modules`.
pub fn learn_from_copy(path: &Path) -> Result<()> {
    let mut paths = vec![path.to_owned()];
    if path.is_dir() {
        paths = files::list(path)?;
        paths.retain(|path| path.file_name().is_some_and(|name| name.to_string_lossy().contains(".env")));
        paths.retain(|path| files::is_readable(path));
    }
    for path in paths.iter().filter(|path| path.metadata().is_ok_and(|found| found.is_file() && found.len() < 1 << 20))
    {
        let text = files::read_text(path)?.unwrap_or_default();
        learn_from_assignments(text.lines());
        serde_json::from_str(&text).iter().for_each(|value| learn_from_json("", value));
    }
    Ok(())
}

fn learn_from_json(name: &str, value: &Value) {
    match value {
        Value::String(text) => secrets::in_variable(name, text).into_iter().for_each(learn),
        Value::Array(items) => items.iter().for_each(|item| learn_from_json(name, item)),
        Value::Object(fields) => fields.iter().for_each(|(name, value)| learn_from_json(name, value)),
        _ => {}
    }
}

/// Longest first, so that a secret that contains another is masked whole.
pub fn known() -> Vec<String> {
    let mut known = KNOWN.read().unwrap_or_else(PoisonError::into_inner).clone();
    known.sort_by_key(|value| std::cmp::Reverse(value.len()));
    known
}

pub fn mask(text: &str) -> String {
    secrets::mask(text, &known()).into_owned()
}

/// Masks the strings in a JSON value, except under the keys in `kept`.
pub fn mask_json(value: &mut Value, kept: &[&str]) {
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
