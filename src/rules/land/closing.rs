//! Which issues a pull request closes.

use crate::model::{IssueNumber, Pull, conventions, references};
use crate::rules::people::trusted_text;

/// The issue that dispatch opened this pull request for. The branch and the text must agree, since a person's
/// `agent/3-way-merge` has nothing to do with issue 3.
pub fn own_issue(pull: &Pull, body: &str) -> Option<IssueNumber> {
    pull.issue().filter(|issue| closes(pull, body).contains(issue))
}

/// The issues that a pull request resolves: by a closing keyword, or as dispatch's draft for one.
pub fn closes(pull: &Pull, body: &str) -> Vec<IssueNumber> {
    let drafted =
        pull.issue().filter(|issue| body.lines().any(|line| line.starts_with(&conventions::draft_line(*issue))));
    let named = references::closed(&trusted_text::visible(body), pull.link.url.as_deref());

    let mut issues = Vec::new();
    for issue in drafted.into_iter().chain(named) {
        if !issues.contains(&issue) {
            issues.push(issue);
        }
    }
    issues
}
