//! Which issues a pull request closes.

use crate::model::{IssueNumber, Pull, conventions};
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
    let body = without_code(&trusted_text::visible(body)).to_lowercase();
    let words: Vec<&str> =
        body.split_whitespace().map(|word| word.trim_matches(['*', '_', '(', ')', ':', ',', '.', ';'])).collect();
    let named = words
        .windows(2)
        .filter(|pair| conventions::is_closing_word(pair[0]))
        .filter_map(|pair| pair[1].strip_prefix('#')?.parse().ok());
    let mut issues = Vec::new();
    for issue in drafted.into_iter().chain(named) {
        if !issues.contains(&issue) {
            issues.push(issue);
        }
    }
    issues
}

fn without_code(markdown: &str) -> String {
    use pulldown_cmark::{Event, Parser, Tag};
    let is_code = |event: &Event| matches!(event, Event::Code(_) | Event::Start(Tag::CodeBlock(_)));
    let code: Vec<_> = Parser::new(markdown).into_offset_iter().filter(|(event, _)| is_code(event)).collect();
    code.into_iter().rev().fold(markdown.into(), |mut text: String, (_, range)| {
        text.replace_range(range, " … ");
        text
    })
}
