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
        && strsim::sorensen_dice(&letters(&old.summary), &letters(&new.summary)) >= ALIKE
}

fn letters(summary: &str) -> String {
    summary.to_lowercase().chars().filter(|letter| letter.is_alphanumeric()).collect()
}

/// "No test for `parse`" and "no test for `print`" are alike in words, and about different code.
fn name_other_things(one: &str, other: &str) -> bool {
    let names = |summary| str::split(summary, '`').skip(1).step_by(2).map(letters).collect::<BTreeSet<_>>();
    let (one, other) = (names(one), names(other));
    !one.is_empty() && !other.is_empty() && one.is_disjoint(&other)
}
