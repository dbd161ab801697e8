//! Finds secrets in text: the values that are known to be one, and the common shapes of tokens.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

pub const MASK: &str = "[masked]";

/// How each shape starts, and the pattern of what follows.
const SHAPES: &[(&[&str], &str)] = &[
    (&["ghp_", "gho_", "ghu_", "ghs_", "ghr_", "npm_"], "[A-Za-z0-9]{30,}"),
    (&["github_pat_"], "[A-Za-z0-9_]{40,}"),
    (&["glpat-", "sk-ant-", "sk-proj-", "sk-svcacct-", "pypi-AgE"], "[A-Za-z0-9_-]{20,}"),
    (&["sk-", "hf_"], "[A-Za-z0-9]{32,}"),
    (&["sk_live_", "rk_live_"], "[A-Za-z0-9]{20,}"),
    (&["xoxb-", "xoxp-", "xoxa-", "xapp-"], "[A-Za-z0-9-]{20,}"),
    (&["AKIA", "ASIA"], r"[A-Z0-9]{16}(?-u:\b)"),
    (&["AIza"], "[A-Za-z0-9_-]{35}"),
];
/// A key's header alone is ordinary in code that reads keys, so a body must follow. It may sit in a JSON string.
const PRIVATE_KEY: &str = r"PRIVATE KEY-----(?:[ \r\n+]|\\[rn])+[A-Za-z0-9+/=]{32,}(?:[A-Za-z0-9+/=\r\n]|\\[rn])*";

static ANY_SHAPE: LazyLock<Regex> = LazyLock::new(|| {
    let shapes = SHAPES.iter().map(|(starts, rest)| format!(r"(?-u:\b)(?:{}){rest}", starts.join("|")));
    Regex::new(&shapes.chain([PRIVATE_KEY.into()]).collect::<Vec<_>>().join("|"))
        .expect("the shapes are valid patterns")
});

/// Most texts hold no secret, and then no step pays for compiling the patterns.
fn may_hold_shape(text: &str) -> bool {
    SHAPES.iter().flat_map(|(starts, _)| *starts).chain([&"PRIVATE KEY"]).any(|start| text.contains(start))
}

/// Whether a variable holds a secret. A short or plain value such as `postgres` would mask ordinary words.
pub fn is_secret(name: &str, value: &str) -> bool {
    let name = name.to_uppercase();
    let named =
        ["TOKEN", "SECRET", "PASSWORD", "PASSWD", "CREDENTIAL", "APIKEY"].iter().any(|word| name.contains(word))
            || name.split('_').any(|word| matches!(word, "KEY" | "PAT" | "PASS"));
    let mixed = value.contains(|letter: char| letter.is_ascii_digit()) && value.contains(char::is_alphabetic);
    let is_setting = name.starts_with("GIT_CONFIG_KEY") || value.starts_with(['/', '~']);
    named && !is_setting && (value.len() >= 12 || value.len() >= 8 && mixed)
}

/// Each secret in the text.
pub fn find<'a>(text: &'a str, known: &'a [String]) -> Vec<&'a str> {
    let shaped =
        may_hold_shape(text).then(|| ANY_SHAPE.find_iter(text).map(|found| found.as_str())).into_iter().flatten();
    known.iter().map(String::as_str).filter(|value| text.contains(value)).chain(shaped).collect()
}

pub fn mask<'a>(text: &'a str, known: &[String]) -> Cow<'a, str> {
    let mut text = Cow::Borrowed(text);
    for value in known {
        if text.contains(value) {
            text = text.replace(value, MASK).into();
        }
    }
    if may_hold_shape(&text) { ANY_SHAPE.replace_all(&text, MASK).into_owned().into() } else { text }
}

/// Whether the added text brings a secret that the removed text did not already have.
pub fn is_added(added: &str, removed: &str, known: &[String]) -> bool {
    find(added, known).iter().any(|secret| !removed.contains(secret))
}
