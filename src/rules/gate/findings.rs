//! When a reviewer's finding is the same as last round's.

use std::collections::BTreeSet;

use crate::model::{Finding, Review};

/// Rewordings of one finding score about 0.8, and unrelated sentences under 0.3.
const ALIKE: f64 = 0.75;

pub fn describe_blockers(review: &Review) -> Option<String> {
    let first = review.blockers().next()?;
    let more = match review.blockers().count() {
        1 => String::new(),
        count => format!(" (and {} more)", count - 1),
    };
    let tested = first.test_result().map(|result| format!(" ({result})")).unwrap_or_default();
    Some(format!("the reviewer found a blocker at {}: \"{}\"{tested}{more}", first.place(), first.summary))
}

/// The first blocker of `review` that was among the `previous` round's.
pub fn repeated<'a>(previous: &[Finding], review: &'a Review) -> Option<&'a Finding> {
    let previous: Vec<Features> = previous.iter().map(Features::of).collect();
    review.blockers().find(|finding| {
        let new = Features::of(finding);
        previous.iter().enumerate().any(|(position, old)| names(finding, position) || old.is_same(&new))
    })
}

fn names(finding: &Finding, position: usize) -> bool {
    finding.repeats.as_deref().is_some_and(|id| id.trim().eq_ignore_ascii_case(&Finding::id(position)))
}

fn letters(summary: &str) -> String {
    summary.to_lowercase().chars().filter(|letter| letter.is_alphanumeric()).collect()
}

/// What findings are compared by, worked out once for each.
struct Features<'a> {
    finding: &'a Finding,
    /// What the summary puts in backticks.
    names: BTreeSet<String>,
    /// Whether it mentions tests, and docs.
    topics: [bool; 2],
    /// Adjacent letters, sorted.
    pairs: Vec<(char, char)>,
}

impl<'a> Features<'a> {
    fn of(finding: &'a Finding) -> Self {
        let summary = &finding.summary;
        let names = summary.split('`').skip(1).step_by(2).map(letters).collect();
        let topics =
            ["test", "doc"].map(|topic| summary.split_whitespace().any(|word| letters(word).starts_with(topic)));
        let letters = letters(summary);
        let mut pairs: Vec<_> = letters.chars().zip(letters.chars().skip(1)).collect();
        pairs.sort_unstable();
        Self { finding, names, topics, pairs }
    }

    fn path(&self) -> &str {
        self.finding.path.trim().trim_start_matches("./")
    }

    /// No threshold tells "no test for X" from "no docs for X", so file and kind must agree first.
    fn is_same(&self, other: &Self) -> bool {
        self.path() == other.path()
            && self.finding.kind == other.finding.kind
            // "No test for `parse`" and "no test for `print`" are alike in words, and about different code.
            && (self.names.is_subset(&other.names) || other.names.is_subset(&self.names))
            // A reviewer may give "no test for X" and "no docs for X" the same kind.
            && !matches!((self.topics, other.topics), ([true, false], [false, true]) | ([false, true], [true, false]))
            && self.likeness(other) >= ALIKE
    }

    /// The share of letter pairs that the two have in common, in any script.
    fn likeness(&self, other: &Self) -> f64 {
        let mut theirs = other.pairs.iter().peekable();
        let is_shared = |pair: &&(char, char)| {
            while theirs.next_if(|their| their < pair).is_some() {}
            theirs.next_if_eq(pair).is_some()
        };
        let shared = self.pairs.iter().filter(is_shared).count();
        2.0 * shared as f64 / (self.pairs.len() + other.pairs.len()).max(1) as f64
    }
}
