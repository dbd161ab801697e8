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
    Some(format!("the reviewer found a blocker at {}: \"{}\"{more}", first.place(), first.summary))
}

/// The first blocker of `review` that was among the `previous` round's.
pub fn repeated<'a>(previous: &[Finding], review: &'a Review) -> Option<&'a Finding> {
    review.blockers().find(|finding| {
        previous.iter().enumerate().any(|(position, old)| names(finding, position) || is_same(old, finding))
    })
}

fn names(finding: &Finding, position: usize) -> bool {
    finding.repeats.as_deref().is_some_and(|id| id.trim().eq_ignore_ascii_case(&Finding::id(position)))
}

/// No threshold tells "no test for X" from "no docs for X", so file and kind must agree first.
fn is_same(old: &Finding, new: &Finding) -> bool {
    let path = |finding: &Finding| finding.path.trim().trim_start_matches("./").to_owned();
    path(old) == path(new)
        && old.kind == new.kind
        && !name_other_things(&old.summary, &new.summary)
        && !want_other_things(&old.summary, &new.summary)
        && likeness(&old.summary, &new.summary) >= ALIKE
}

fn letters(summary: &str) -> String {
    summary.to_lowercase().chars().filter(|letter| letter.is_alphanumeric()).collect()
}

/// "No test for `parse`" and "no test for `print`" are alike in words, and about different code.
fn name_other_things(one: &str, other: &str) -> bool {
    let names = |summary| str::split(summary, '`').skip(1).step_by(2).map(letters).collect::<BTreeSet<_>>();
    let (one, other) = (names(one), names(other));
    !one.is_subset(&other) && !other.is_subset(&one)
}

/// A reviewer may give "no test for X" and "no docs for X" the same kind.
fn want_other_things(one: &str, other: &str) -> bool {
    let topics = |summary: &str| {
        ["test", "doc"].map(|topic| summary.split_whitespace().any(|word| letters(word).starts_with(topic)))
    };
    matches!((topics(one), topics(other)), ([true, false], [false, true]) | ([false, true], [true, false]))
}

/// The share of letter pairs that the two have in common, in any script.
fn likeness(one: &str, other: &str) -> f64 {
    let pairs = |summary| {
        let letters: Vec<char> = letters(summary).chars().collect();
        letters.windows(2).map(|pair| (pair[0], pair[1])).collect::<Vec<_>>()
    };
    let (one, mut other) = (pairs(one), pairs(other));
    let all = one.len() + other.len();
    let shared =
        one.iter().filter_map(|pair| other.iter().position(|its| its == pair).map(|at| other.swap_remove(at))).count();
    2.0 * shared as f64 / all.max(1) as f64
}
