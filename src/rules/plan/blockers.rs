//! The blockers that an issue's text names after "blocked by" or "depends on", or under a title such as "Blockers".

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
const NOTHING: [&str; 9] = ["none", "nothing", "no", "n/a", "nobody", "related", "see", "blocks", "blocking"];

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
    /// The phrase is a noun. Words on its line make it part of a sentence, but words below it do not.
    is_title: bool,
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
        Self {
            layout,
            takes_prose,
            is_title: false,
            takes_any_url,
            has_reference: false,
            in_prose: false,
            expects_more: true,
            in_aside: false,
        }
    }

    /// If `word` ends a phrase that names blockers. `before` gives the words before it, from 1.
    fn opened_by<'a>(word: &str, before: impl Fn(usize) -> Option<&'a str>, words_of_line: usize) -> Option<Self> {
        match (before(1), word) {
            (Some("blocked"), "by") | (Some("depends"), "on") => {
                let is_about_issue = words_of_line == 2;
                Some(Self::new(Layout::Inline, is_about_issue, is_about_issue && word == "by"))
            }
            (None, "blocker" | "blockers" | "dependencies") if words_of_line == 1 => {
                Some(Self { is_title: true, ..Self::new(Layout::Inline, false, word != "dependencies") })
            }
            _ => None,
        }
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
            Layout::Inline if !self.has_reference => {
                let takes_prose = self.takes_prose || self.is_title;
                (!self.in_prose).then_some(Self { layout: Layout::Lines, takes_prose, ..self })
            }
            Layout::Lines if self.has_reference => Some(Self::new(Layout::Lines, false, false)),
            Layout::Inline if ends_paragraph && !self.expects_more => None,
            _ => (!self.in_prose).then_some(Self { in_aside: false, ..self }),
        }
    }
}

/// How many of these tokens, which follow a phrase, are a remark in brackets such as "(optional)". In a heading, which
/// the form's author wrote, a reference among words is only an example.
fn remark_length(tokens: &[Token], in_heading: bool) -> usize {
    let [Token::OpenBracket, rest @ ..] = tokens else { return 0 };
    let is_end = |token: &Token| matches!(token, Token::OpenBracket | Token::CloseBracket | Token::ParagraphEnd);
    let Some(end) = rest.iter().position(is_end) else { return 0 };

    let inside = &rest[..end];
    let has_reference = inside.iter().any(|token| matches!(token, Token::Reference(_) | Token::Url(_)));
    let has_words = inside.iter().any(|token| matches!(token, Token::Word(word) if !FILLERS.contains(&word.as_str())));
    let is_remark = matches!(rest[end], Token::CloseBracket) && (!has_reference || in_heading && has_words);
    if is_remark { end + 2 } else { 0 }
}

/// Whether these tokens start with a heading of blockers, as "2. Blockers / Dependencies" does.
fn is_heading_of_blockers(tokens: &[Token]) -> bool {
    let word = |token: &'_ Token| match token {
        Token::Word(word) => Some(word.clone()),
        Token::FullStop | Token::Comma => Some(String::new()),
        _ => None,
    };
    let heading = Vec::from_iter(tokens.iter().map_while(word)).join(" ");
    let heading = heading.replace("blocked by", "blockers").replace("depends on", "blockers");
    let words =
        heading.split(|letter: char| !letter.is_alphabetic()).filter(|word| !matches!(*word, "" | "and" | "or"));
    let words = Vec::from_iter(words);
    let is_title = |word: &&str| matches!(*word, "blocker" | "blockers" | "dependency" | "dependencies");
    // "Known blockers" are some, but "Outdated dependencies" are not.
    words.last().is_some_and(|last| last.starts_with("blocker") || words.iter().all(is_title))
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
    let mut in_heading = false;
    // Under such a heading, the first reference of every line counts.
    let mut section = None::<Reading>;
    // The level of the heading that began it, until another heading or "None" ends it.
    let mut section_level = None::<usize>;
    let mut is_in_subsection = false;
    let mut after_remark = 0;
    for (position, token) in tokens.iter().enumerate() {
        if position < after_remark {
            continue;
        }

        let word_before = |distance: usize| match tokens.get(position.checked_sub(distance)?)? {
            Token::Word(word) => Some(word.as_str()),
            _ => None,
        };
        reading = match token {
            Token::Word(word) => {
                lists_pulls = matches!(word.as_str(), "prs" | "requests") || lists_pulls && word == "and";
                if words_of_line == 0 && NOTHING.contains(&word.as_str()) {
                    section = None;
                    if !is_in_subsection {
                        section_level = None;
                    }
                }
                words_of_line += usize::from(!LEAD_INS.contains(&word.as_str()) && word != "x");
                match Reading::opened_by(word, word_before, words_of_line) {
                    // As in "Blocked by:\n- Dependencies (#7)", where it names the blocker.
                    Some(new) if new.is_title && reading.is_some_and(|old| old.takes_prose) => {
                        reading.and_then(|reading| reading.after_word(word))
                    }
                    Some(new) if !new.is_title && word_before(2).is_some_and(|word| NEGATIONS.contains(&word)) => None,
                    Some(new) => {
                        after_remark = position + 1 + remark_length(&tokens[position + 1..], in_heading);
                        Some(new)
                    }
                    None => reading.and_then(|reading| reading.after_word(word)),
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
                let next = reading.and_then(|reading| reading.after_line(matches!(token, Token::ParagraphEnd)));
                if std::mem::take(&mut in_heading) && section.is_some() {
                    next.map(|reading| Reading { layout: Layout::Item, ..reading }).or(section)
                } else {
                    next.or(section)
                }
            }
            Token::Heading(level) => {
                in_heading = true;
                is_in_subsection = section_level.is_some_and(|above| above < *level);
                if !is_in_subsection {
                    section_level = is_heading_of_blockers(&tokens[position + 1..]).then_some(*level);
                }
                section = section_level.map(|_| Reading::new(Layout::Item, true, false));
                None
            }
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
