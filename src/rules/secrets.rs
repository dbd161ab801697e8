//! Finds secrets in text: the values that are known to be one, and the common shapes of tokens.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};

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
    (ENCODED_KEYS, "[A-Za-z0-9+/=]{32,}"),
];
/// The headers of PKCS #8, RSA, EC and OpenSSH keys in base64, as a Kubernetes secret or a kubeconfig holds them.
const ENCODED_KEYS: &[&str] = &[
    "LS0tLS1CRUdJTiBQUklWQVRFIEtFWS0tLS0t",
    "LS0tLS1CRUdJTiBSU0EgUFJJVkFURSBLRVktLS0t",
    "LS0tLS1CRUdJTiBFQyBQUklWQVRFIEtFWS0tLS0t",
    "LS0tLS1CRUdJTiBPUEVOU1NIIFBSSVZBVEUgS0VZLS0t",
];
/// A key's header alone is ordinary in code that reads keys, so a body must follow. It may sit in a JSON string.
const PRIVATE_KEY: &str = r"PRIVATE KEY-----(?:[ \r\n+]|\\[rn])+[A-Za-z0-9+/=]{32,}(?:[A-Za-z0-9+/=\r\n]|\\[rn])*";
/// A key's first line starts as DER or OpenSSH's format does, which no hexadecimal digest can.
const KEY_START: &str = "(?:M|b3Bl)[A-Za-z0-9+/=]{56,}";
/// A whole line of a key's body.
const KEY_LINE: &str = "[A-Za-z0-9+/=]{60,}";
/// One of what stands between two such lines, in source code or a diff: anything but the dashes of the key's end.
const BETWEEN_LINES: &str = r"(?:\n-[A-Za-z0-9+/]|[ -,.-~\t\r\n])";

/// A token starts a word, or follows an escape or a colour code, which end in a letter.
const BEFORE: &str = r"(?-u:\b)|\\[nrt]|\[[0-9;]*m";

static TOKENS: LazyLock<Regex> = LazyLock::new(|| tokens_and(&[]));
static TOKENS_AND_KEYS: LazyLock<Regex> = LazyLock::new(|| {
    let first_line = format!(r"{BETWEEN_LINES}{{0,100}}?(?:\n-)?{KEY_START}");
    let other_lines = format!("(?:{BETWEEN_LINES}{{1,100}}?{KEY_LINE})*{BETWEEN_LINES}{{0,100}}");
    let from_start = format!("PRIVATE KEY-----{first_line}{other_lines}");
    // A diff may show only the end of a key.
    let to_end = format!("(?:{KEY_LINE}{BETWEEN_LINES}{{1,80}}?){{2,}}-{{5,6}}END [A-Z ]*PRIVATE KEY");
    tokens_and(&[from_start, PRIVATE_KEY.into(), to_end])
});

fn tokens_and(others: &[String]) -> Regex {
    let tokens = SHAPES.iter().map(|(starts, rest)| format!("(?:{}){rest}", starts.join("|")));
    let shapes = Vec::from_iter(tokens.chain(others.iter().cloned())).join("|");
    Regex::new(&format!("(?<before>{BEFORE})(?<secret>{shapes})")).expect("the shapes are valid patterns")
}

/// The patterns that could match. Most texts hold no secret, and then no step pays for compiling any.
fn shapes_for(text: &str) -> Option<&'static Regex> {
    if text.contains("PRIVATE KEY") {
        Some(&TOKENS_AND_KEYS)
    } else if SHAPES.iter().flat_map(|(starts, _)| *starts).any(|start| text.contains(start)) {
        Some(&TOKENS)
    } else {
        None
    }
}

/// Whether the line could be from the body of a private key, which only the rest of its file can tell.
pub fn may_be_in_key(line: &str) -> bool {
    line.split(|letter: char| !letter.is_ascii_alphanumeric() && !"+/=".contains(letter)).any(|run| run.len() >= 60)
}

/// `TOKENIZER` and `SECRETARY` are other words. A word may have a prefix, as in `PGPASSWORD`.
fn names_a_secret(name: &str) -> bool {
    const WORDS: [&str; 7] = ["TOKEN", "SECRET", "PASSWORD", "PASSWD", "CREDENTIAL", "APIKEY", "SECRETKEY"];
    let mut spaced = String::new();
    let mut previous = ' ';
    for letter in name.chars() {
        if previous.is_lowercase() && letter.is_uppercase() {
            spaced.push(' ');
        }
        spaced.push(letter.to_ascii_uppercase());
        previous = letter;
    }
    let name = name.to_uppercase();
    // With and without the camelCase split, for both `tokenValue` and `apiKey`.
    let mut words = [&spaced, &name].into_iter().flat_map(|name| name.split(|letter: char| !letter.is_alphabetic()));
    words.any(|word| WORDS.iter().any(|secret| word.strip_suffix('S').unwrap_or(word).ends_with(secret)))
        || name.split('_').any(|word| matches!(word, "KEY" | "PAT" | "PASS"))
}

/// The secret in a variable: its value if its name says so, or else the password in an address.
pub fn in_variable<'a>(name: &str, value: &'a str) -> Option<&'a str> {
    let named = names_a_secret(name);
    let value = value.trim();
    let is_setting = name.to_uppercase().starts_with("GIT_CONFIG_KEY") || value.starts_with(['/', '~']);
    let password = || Some(value.split_once("://")?.1.split('/').next()?.rsplit_once('@')?.0.split_once(':')?.1);
    // A short or plain value such as `postgres` would mask ordinary words.
    let stands_out = |value: &&str| {
        let mixed = value.contains(|letter: char| letter.is_ascii_digit()) && value.contains(char::is_alphabetic);
        value.len() >= 12 || value.len() >= 8 && mixed
    };
    password().or((named && !is_setting).then_some(value)).filter(stands_out)
}

/// The secret in a `NAME=value` line, as a `.env` file has them.
pub fn in_assignment(line: &str) -> Option<&str> {
    let (name, value) = line.split_once('=')?;
    let value = value.trim();
    let quoted = ['"', '\''].into_iter().find_map(|quote| value.strip_prefix(quote)?.split(quote).next());
    in_variable(name.split_whitespace().last()?.trim_start_matches('\u{feff}'), quoted.or(value.split(" #").next())?)
}

/// Each secret in the text.
pub fn find<'a>(text: &'a str, known: &'a [String]) -> Vec<&'a str> {
    let shaped = shapes_for(text).into_iter().flat_map(|shapes| shapes.captures_iter(text));
    let shaped = shaped.filter_map(|found| Some(found.name("secret")?.as_str()));
    known.iter().map(String::as_str).filter(|value| text.contains(value)).chain(shaped).collect()
}

/// What masking goes by.
pub struct Known {
    /// Longest first, so that a secret that contains another is masked whole.
    pub values: Vec<String>,
    /// What the base already contains is no secret. Asked only about what a text has.
    pub is_on_base: fn(&str) -> bool,
}

impl Default for Known {
    fn default() -> Self {
        Self { values: Vec::new(), is_on_base: |_| false }
    }
}

pub fn mask<'a>(text: &'a str, known: &Known) -> Cow<'a, str> {
    let mut text = Cow::Borrowed(text);
    for value in &known.values {
        if text.contains(value) && !(known.is_on_base)(value) {
            text = text.replace(value, MASK).into();
        }
    }
    let Some(shapes) = shapes_for(&text) else { return text };

    let replacement = |found: &Captures| {
        let shown = if (known.is_on_base)(&found["secret"]) { &found["secret"] } else { MASK };
        format!("{}{shown}", &found["before"])
    };
    shapes.replace_all(&text, replacement).into_owned().into()
}

/// Whether it is, or overlaps, one of the values that dispatch was given. No person can allow those.
pub fn is_held(secret: &str, known: &[String]) -> bool {
    known.iter().any(|value| value.contains(secret) || secret.contains(value))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_shape_is_masked_wherever_it_stands() {
        for (starts, rest) in SHAPES {
            let length = [("{16}", 16), ("{35}", 35)].iter().find(|(count, _)| rest.contains(count));
            for start in *starts {
                let token = format!("{start}{}", "A".repeat(length.map_or(40, |(_, length)| *length)));
                for before in ["", "é=", "\"", "\\n", "\x1b[1;31m"] {
                    let text = format!("{before}{token} more");
                    assert_eq!(mask(&text, &Known::default()), format!("{before}{MASK} more"));
                    assert_eq!(find(&text, &[]), [&token]);
                }
            }
        }
    }

    #[test]
    fn a_private_key_is_masked_however_its_lines_are_quoted() {
        let [start, end] = ["BEGIN", "END"].map(|edge| format!("-----{edge} PRIVATE KEY-----"));
        let honest = format!("grep '{start}' key\nwant={0}\ngrep '{end}' key\nsum={0}", "0123456789abcdef".repeat(4));
        assert_eq!(mask(&honest, &Known::default()), honest);

        let lines = [start, "Mdummy12".repeat(8), "dummy456".repeat(8), "dummy789==".into(), end];
        let forms =
            [("", ""), ("-", ""), ("# ", "\r"), ("    \"", "\\n\" +"), ("echo '", "' >>key.pem"), ("", "&#10;")];
        for (before, after) in forms {
            let quoted = lines.clone().map(|line| format!("{before}{line}{after}\n"));
            for text in [quoted.concat(), quoted[1..].concat()] {
                let masked = mask(&format!("{text}more"), &Known::default()).into_owned();
                assert!(!masked.contains("dummy") && masked.ends_with("\nmore"), "{masked}");
            }
        }
    }

    #[test]
    fn a_private_key_is_masked_in_base64_and_a_certificate_is_not() {
        use base64::prelude::*;
        for label in ["PRIVATE KEY", "RSA PRIVATE KEY", "EC PRIVATE KEY", "OPENSSH PRIVATE KEY", "CERTIFICATE"] {
            let encoded = BASE64_STANDARD.encode(format!("-----BEGIN {label}-----\n{}\n", "dummy123".repeat(8)));
            let shown = if label == "CERTIFICATE" { &encoded } else { MASK };
            assert_eq!(mask(&format!("data: {encoded}\n"), &Known::default()), format!("data: {shown}\n"));
        }
    }

    #[test]
    fn what_the_base_contains_is_not_masked() {
        let [sample, other] = ["A", "B"].map(|letter| format!("AKIA{}", letter.repeat(16)));
        let values = vec!["dummy-of-this-machine".into(), "temperatures".into()];
        let known = Known { values, is_on_base: |secret| secret == "temperatures" || secret.ends_with('A') };

        let masked = mask(&format!("temperatures dummy-of-this-machine {sample} {other}"), &known).into_owned();

        assert_eq!(masked, format!("temperatures {MASK} {sample} {MASK}"));
    }

    #[test]
    fn ordinary_text_is_left_alone() {
        let commit = "0123456789abcdef0123456789abcdef01234567";
        let texts = ["task-ant-colony-optimisation-notes", "starts_with(\"-----BEGIN PRIVATE KEY-----\")", "ghp_xxx"];
        for text in texts.map(String::from).into_iter().chain([format!("task-{commit}")]) {
            assert_eq!(mask(&text, &Known::default()), text);
        }
    }

    #[test]
    fn an_assignment_holds_a_secret_by_its_name_or_in_an_address() {
        for (line, secret) in [
            ("API_TOKEN=dummy123", Some("dummy123")),
            ("\u{feff}key = 'dummy #123' # why\r", Some("dummy #123")),
            ("export PAT=dummy123 # why", Some("dummy123")),
            ("DATABASE_URL=postgres://app:dummy@123@db/app", Some("dummy@123")),
            ("DATABASE_URL=postgres://postgres:postgres@db/app", None),
            ("HOME_PAGE=https://example.org:8443/a1234567@b", None),
            ("DB_PASSWORD=postgres", None),
            ("KEY_FILE=/etc/keys/number1", None),
            ("MONKEY=dummy123", None),
            ("TOKENIZER_NAME=bert-base-uncased", None),
            ("SECRETARY=dummy123", None),
            ("passwordlessMode=dummy123", None),
            ("PGPASSWORD=dummy123", Some("dummy123")),
            ("TOKEN2=dummy123", Some("dummy123")),
            ("secretAccessKey=dummy123", Some("dummy123")),
            ("apiKey=dummy123", Some("dummy123")),
            ("AWS_CREDENTIALS=dummy123", Some("dummy123")),
            ("=", None),
        ] {
            assert_eq!(in_assignment(line), secret, "{line}");
        }
    }
}
