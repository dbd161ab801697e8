//! The blockers that an issue's text names after "blocked by" or "depends on", read as Markdown.

use std::collections::BTreeSet;

use crate::model::references::{self, Token};
use crate::model::{Dependency, Issue, PullNumber};
use crate::rules::people::trusted_text;

/// These may stand between the phrase and its references, as in "blocked by both PR #3 and issue #4".
const FILLERS: [&str; 15] = [
    "and",
    "or",
    "both",
    "the",
    "these",
    "following",
    "issue",
    "issues",
    "pr",
    "prs",
    "pull",
    "request",
    "requests",
    "also",
    "x",
];
/// If only these come before it on its line, the phrase is about the issue itself and not about the product.
const LEAD_INS: [&str; 9] = ["this", "it", "it's", "issue", "is", "currently", "still", "also", "note"];
const NEGATIONS: [&str; 5] = ["not", "longer", "isn't", "was", "previously"];
/// After one of these, a reference is not a blocker.
const NOTHING: [&str; 7] = ["none", "nothing", "no", "n/a", "nobody", "related", "see"];

/// Where the references stand.
#[derive(Clone, Copy, PartialEq)]
enum Layout {
    /// On the phrase's own line.
    Inline,
    /// On the lines below it.
    Lines,
    /// In a list, where any words may come before an item's first reference.
    Item,
}

/// What may follow a phrase, or start an item of the list under it.
#[derive(Clone, Copy)]
struct Reading {
    layout: Layout,
    /// Words may stand between the references, as in "the parser (#7) and the lexer (#8)".
    takes_prose: bool,
    /// After "blocked by", any address is a blocker. After "depends on", it may well be a library's.
    takes_any_url: bool,
    has_reference: bool,
    /// A word has come since the last reference.
    in_prose: bool,
    /// There is no reference yet, or "and" or a comma has come since the last.
    expects_more: bool,
    in_aside: bool,
}

impl Reading {
    fn new(layout: Layout, takes_prose: bool, takes_any_url: bool) -> Self {
        let has_reference = false;
        let in_prose = false;
        let expects_more = true;
        let in_aside = false;
        Self { layout, takes_prose, takes_any_url, has_reference, in_prose, expects_more, in_aside }
    }

    /// None if the word ends the references.
    fn after_word(self, word: &str) -> Option<Self> {
        if self.in_aside || FILLERS.contains(&word) {
            return Some(Self { expects_more: self.expects_more || word == "and" && !self.in_aside, ..self });
        }
        let says_nothing = !self.in_prose && NOTHING.contains(&word);
        ((self.takes_prose || self.has_reference) && !says_nothing).then_some(Self { in_prose: true, ..self })
    }

    /// Among words, a reference counts only where it is set off, and not as in "the locale, as reported in #1".
    fn after_reference(self, is_set_off: bool) -> Option<Self> {
        let counts =
            !self.in_prose || self.layout == Layout::Item && !self.has_reference || is_set_off && self.expects_more;
        counts.then_some(Self { has_reference: true, in_prose: false, expects_more: false, ..self })
    }

    fn after_line(self, ends_paragraph: bool) -> Option<Self> {
        match self.layout {
            Layout::Inline if !self.has_reference => (!self.in_prose).then_some(Self { layout: Layout::Lines, ..self }),
            Layout::Lines if self.has_reference => Some(Self::new(Layout::Lines, false, false)),
            Layout::Inline if ends_paragraph && !self.expects_more => None,
            _ => (!self.in_prose).then_some(Self { in_aside: false, ..self }),
        }
    }
}

/// In the order of the text, each once.
pub fn written(issue: &Issue) -> Vec<Dependency> {
    let tokens = references::tokens(&trusted_text::visible(&issue.body), issue.url.as_deref());
    let mut found = Vec::new();
    let mut reading = None::<Reading>;
    // For each open list, how its items are read.
    let mut lists: Vec<Option<Reading>> = Vec::new();
    let mut words_of_line = 0;
    // As in "PRs #3 and #4".
    let mut lists_pulls = false;
    for (position, token) in tokens.iter().enumerate() {
        let word_before = |distance: usize| match tokens.get(position.checked_sub(distance)?)? {
            Token::Word(word) => Some(word.as_str()),
            _ => None,
        };
        reading = match token {
            Token::Word(word) => {
                lists_pulls = matches!(word.as_str(), "prs" | "requests") || lists_pulls && word == "and";
                words_of_line += usize::from(!LEAD_INS.contains(&word.as_str()) && word != "x");
                match (word_before(1), word.as_str()) {
                    (Some("blocked"), "by") | (Some("depends"), "on") => {
                        let is_negated = word_before(2).is_some_and(|word| NEGATIONS.contains(&word));
                        let is_about_issue = words_of_line == 2;
                        (!is_negated)
                            .then(|| Reading::new(Layout::Inline, is_about_issue, is_about_issue && word == "by"))
                    }
                    _ => reading.and_then(|reading| reading.after_word(word)),
                }
            }
            Token::Reference(_) | Token::Url(_) if reading.is_some_and(|reading| reading.in_aside) => reading,
            Token::Reference(blocker) => {
                let before = position.checked_sub(1).map(|before| &tokens[before]);
                let is_set_off =
                    matches!(before, Some(Token::OpenBracket | Token::Comma)) || word_before(1) == Some("and");
                let next = reading.and_then(|reading| reading.after_reference(is_set_off));
                let is_pull = lists_pulls || matches!(word_before(1), Some("pr" | "request"));
                found.extend(next.and(blocker.clone()).map(|blocker| match blocker {
                    Dependency::Here(number) if is_pull && issue.url.is_none() => {
                        Dependency::LocalPull(PullNumber(number.0))
                    }
                    other => other,
                }));
                next
            }
            Token::Url(url) => match reading {
                Some(reading) if reading.takes_any_url && !reading.in_prose => {
                    found.push(Dependency::Url(url.clone()));
                    reading.after_reference(true)
                }
                _ => reading.filter(|reading| reading.takes_prose),
            },
            Token::OpenBracket => reading.map(|reading| Reading { in_aside: !reading.expects_more, ..reading }),
            Token::CloseBracket => reading.map(|reading| Reading { in_aside: false, ..reading }),
            Token::Comma => reading
                .filter(|reading| !reading.in_prose || reading.has_reference || reading.layout == Layout::Item)
                .map(|reading| Reading { expects_more: reading.expects_more || !reading.in_aside, ..reading }),
            Token::FullStop => reading.filter(|reading| reading.in_aside),
            Token::LineEnd | Token::ParagraphEnd => {
                words_of_line = 0;
                reading.and_then(|reading| reading.after_line(matches!(token, Token::ParagraphEnd)))
            }
            Token::Heading => None,
            Token::ListStart => {
                let under_phrase =
                    reading.map(|reading| Reading::new(Layout::Item, !reading.has_reference, reading.takes_any_url));
                lists.push(lists.last().copied().flatten().or(under_phrase));
                None
            }
            Token::Item => lists.last().copied().flatten(),
            Token::ListEnd => {
                lists.pop();
                None
            }
        };
    }
    let mut seen = BTreeSet::from([Dependency::Here(issue.number)]);
    found.retain(|blocker| seen.insert(blocker.clone()));
    found
}
