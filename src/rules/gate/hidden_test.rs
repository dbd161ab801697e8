//! What the reviewer makes of a hidden test that fails.

use crate::model::{Finding, FindingKind, Judgement, Review, Severity, TestFile};

/// Gives the test to the blocker that is about it. From there on it is a reviewer's test like any other.
pub fn attach(review: &mut Review, file: &TestFile) {
    let names_it = |finding: &Finding| {
        let has_it = finding.test.as_ref().is_some_and(|test| test.path == file.path);
        has_it || finding.test.is_none() && (finding.path == file.path || finding.summary.contains(&file.path))
    };
    // Without a judgement, a finding that names the test says what the reviewer thinks of it.
    let is_named = review.findings.iter().any(names_it);
    let may_be_about_it = |finding: &Finding| {
        let is_about_behaviour = matches!(finding.kind, FindingKind::Bug | FindingKind::Test);
        finding.test.is_none() && (review.hidden_test.is_some() || is_about_behaviour && !is_named)
    };
    let blocker = |is_it: &dyn Fn(&Finding) -> bool| {
        review.findings.iter().position(|finding| finding.severity == Severity::Blocker && is_it(finding))
    };
    if review.hidden_test != Some(Judgement::Wrong)
        && let Some(position) = blocker(&names_it).or(blocker(&may_be_about_it))
    {
        review.findings[position].test = Some(file.clone());
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_blocker_makes_it_binding() {
        // The judgement, and the severity, kind and summary of the one finding.
        let rows = [
            (Some("right"), "blocker", "scope", "Half of it is missing.", true),
            (Some("right"), "note", "bug", "It fails.", false),
            (Some("wrong"), "blocker", "bug", "Something else.", false),
            (None, "blocker", "bug", "Only -1 is handled.", true),
            (None, "blocker", "docs", "The README is out of date.", false),
            (None, "blocker", "scope", "See tests/a.py.", true),
        ];
        let file = TestFile { path: "tests/a.py".into(), content: "assert False".into() };
        for (judgement, severity, kind, summary, expected) in rows {
            let finding = json!({"severity": severity, "kind": kind, "summary": summary});
            let review = json!({"verdict": "fix", "hidden_test": judgement, "findings": [finding]});
            let mut review: Review = serde_json::from_value(review).unwrap();
            attach(&mut review, &file);
            assert_eq!(review.findings[0].test.is_some(), expected, "{summary}");
        }
    }

    #[test]
    fn a_note_about_it_keeps_it_from_another_blocker_unless_it_is_judged_right() {
        let file = TestFile { path: "tests/a.py".into(), content: "assert False".into() };
        let blocker = json!({"severity": "blocker", "kind": "bug", "summary": "Something else."});
        let note = json!({"severity": "note", "kind": "test", "summary": "About tests/a.py."});
        for (judgement, expected) in [(None, false), (Some("right"), true)] {
            let review = json!({"verdict": "fix", "hidden_test": judgement, "findings": [blocker, note]});
            let mut review: Review = serde_json::from_value(review).unwrap();
            attach(&mut review, &file);
            assert_eq!(review.findings[0].test.is_some(), expected, "{judgement:?}");
        }
    }
}
