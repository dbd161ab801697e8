//! Plain subjects and Conventional Commits: which a repository uses, and how to turn a title into either.

use std::sync::LazyLock;

use regex::Regex;

use crate::config::{CommitStyle, Config};
use crate::model::Task;
use crate::rules::gate::waiver;

/// The types that commitlint's conventional preset allows.
const TYPES: &str = "build|chore|ci|docs|feat|fix|perf|refactor|revert|style|test";
/// commitlint allows 100, and a squash merge adds the pull request's number.
const LONGEST_HEADER: usize = 90;

/// The type that a title's first word suggests.
const HINTS: [(&str, &[&str]); 5] = [
    ("fix", &["bug", "fix", "bugfix"]),
    ("feat", &["add", "allow", "enhancement", "feature", "implement", "introduce", "support"]),
    ("docs", &["doc", "document", "documentation"]),
    ("refactor", &["extract", "move", "refactor", "rename", "simplify", "split"]),
    ("chore", &["bump", "deps", "upgrade"]),
];

/// A title, split as `type(scope)!: subject`.
#[derive(Debug, Clone, Copy)]
pub struct Title<'a> {
    /// All before the colon.
    pub prefix: Option<&'a str>,
    pub subject: &'a str,
}

impl<'a> Title<'a> {
    pub fn parse(title: &'a str) -> Self {
        static HEADER: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(&format!(r"^((?i-u:{TYPES})(?:\([^()]{{1,30}}\))?!?): +(\S.*)$")).expect("a fixed pattern")
        });
        // The first test saves compiling the pattern.
        let found = if title.contains(':') { HEADER.captures(title.trim()) } else { None };
        match found.map(|found| found.extract()) {
            Some((_, [prefix, subject])) => Self { prefix: Some(prefix), subject },
            None => Self { prefix: None, subject: title.trim() },
        }
    }

    /// "Fix: …" is also how people start a plain title.
    fn is_conventional(self) -> bool {
        self.prefix.is_some_and(|prefix| prefix.starts_with(char::is_lowercase))
    }
}

/// Whether most of these subjects are Conventional Commits.
pub fn is_usual(subjects: &[&str]) -> bool {
    2 * subjects.iter().filter(|subject| Title::parse(subject).is_conventional()).count() > subjects.len()
}

pub fn is_conventional(task: &Task, config: &Config) -> bool {
    match config.commits.style {
        CommitStyle::Auto => task.style.as_ref().is_some_and(|style| style.conventional),
        style => style == CommitStyle::Conventional,
    }
}

/// The title without a conventional prefix.
pub fn plain(title: &str) -> String {
    let parsed = Title::parse(title);
    let first_word = parsed.subject.split(' ').next().unwrap_or_default();
    match parsed.is_conventional() {
        // A name such as `parse_args` keeps its case.
        true if first_word.bytes().all(|letter| letter.is_ascii_lowercase()) => {
            parsed.subject[..1].to_uppercase() + &parsed.subject[1..]
        }
        true => parsed.subject.into(),
        false => title.into(),
    }
}

/// The type and scope for the task's change: the title's own, the issue's, or else a guess.
pub fn prefix(task: &Task, title: &str) -> String {
    let titles = [title, &task.claim.brief.title].map(Title::parse);
    let first_word = |title: &Title| {
        title.subject.split(|c: char| !c.is_alphabetic()).find(|word| !word.is_empty()).map(str::to_lowercase)
    };
    let hinted = titles
        .iter()
        .filter_map(first_word)
        .find_map(|word| HINTS.iter().find(|(_, words)| words.contains(&word.as_str())).map(|(kind, _)| *kind));
    let is_docs = task.evidence.premise.as_ref().is_some_and(|(_, premise)| premise.docs_only == Some(true));
    let guess = match hinted {
        _ if is_docs => "docs",
        None | Some("feat" | "fix") if waiver::is_untestable(task) => "chore",
        hinted => hinted.unwrap_or("fix"),
    };
    titles.iter().find_map(|title| title.prefix).map_or(guess.into(), str::to_lowercase)
}

/// Without a label such as "Bug:" or "[Feature]", which the type replaces.
pub fn without_label(subject: &str) -> &str {
    static LABEL: LazyLock<Regex> = LazyLock::new(|| {
        let words = "bug( report)?|bugfix|feature( request)?|enhancement|deps|doc|documentation|question|task";
        Regex::new(&format!(r"(?i)^(\[({words})\]:?|({words}):) +")).expect("a fixed pattern")
    });
    if !subject.contains([':', ']']) {
        return subject;
    }
    LABEL.find(subject).map_or(subject, |label| &subject[label.end()..])
}

/// A header that commitlint's conventional preset accepts.
pub fn conventional(prefix: &str, subject: &str) -> String {
    let mut header = format!("{prefix}: {}", uncapitalized(subject));
    // commitlint counts as JavaScript does.
    while header.encode_utf16().count() > LONGEST_HEADER {
        let last_space = header.rfind(' ').filter(|space| *space > LONGEST_HEADER / 2);
        header.truncate(last_space.unwrap_or(header.floor_char_boundary(header.len() - 1)));
    }
    let header = header.trim_end_matches(['.', ',', ' ']);
    if header.ends_with(':') { format!("{header} update") } else { header.into() }
}

/// A name such as `README` keeps its case, in backticks, where commitlint does not judge it.
pub fn uncapitalized(subject: &str) -> String {
    let word = subject.split(' ').next().unwrap_or_default().trim_end_matches([':', ',', '.']);
    let rest = &subject[word.len()..];
    match word.chars().next() {
        Some(first) if !first.is_alphabetic() || first.is_lowercase() => subject.into(),
        _ if word.chars().skip(1).any(char::is_uppercase) => format!("`{word}`{rest}"),
        _ => word.to_lowercase() + rest,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::tests::fixtures::{claim, table, time};

    #[test]
    fn a_title_is_written_in_either_style() {
        let long = format!("Add {}", "many words ".repeat(20));
        let cut = format!("feat: add {}many", "many words ".repeat(6) + "many words ");
        let rows = [
            ("fix: boiling water reads low", ("Boiling water reads low", "fix: boiling water reads low")),
            ("feat(api)!: parse_args takes a list", ("parse_args takes a list", "feat(api)!: parse_args takes a list")),
            ("Fix: Totals are wrong.", ("Fix: Totals are wrong.", "fix: totals are wrong")),
            ("[Feature] Refunds", ("[Feature] Refunds", "feat: refunds")),
            ("Bug: Totals", ("Bug: Totals", "fix: totals")),
            ("Bump ms to 2.1.3", ("Bump ms to 2.1.3", "chore: bump ms to 2.1.3")),
            ("README: wrong link", ("README: wrong link", "fix: `README`: wrong link")),
            ("Überlauf", ("Überlauf", "fix: überlauf")),
            ("...", ("...", "fix: update")),
            (&*long, (&*long, &cut[..86])),
        ];
        let rows = rows.map(|(title, (plain, conventional))| (title, (plain.to_owned(), conventional.to_owned())));
        let task = Task::new(&claim(1), time(0));
        table(&rows, |title| {
            (plain(title), conventional(&prefix(&task, title), without_label(Title::parse(title).subject)))
        });
    }

    #[test]
    fn the_style_is_that_of_most_subjects() {
        assert!(is_usual(&["feat: a", "chore(deps): b", "Initial commit"]));
        assert!(!is_usual(&["docs: a", "Fix: b", "net: c", "Add d"]) && !is_usual(&[]));
    }
}
