//! When a change needs no failing test, and how dispatch asks about that.

use std::sync::LazyLock;

use regex::Regex;

use crate::config::{Config, RequireTest};
use crate::model::{Task, TestProof, Waiver, label};
use crate::rules::diff::scope::is_documentation;

pub fn of(task: &Task, config: &Config) -> Option<Waiver> {
    let files = task.evidence.scope.as_ref().filter(|scope| scope.commit == *task.head()).map(|scope| &scope.files);
    let is_docs = files.is_some_and(|files| !files.is_empty() && files.iter().all(|file| is_documentation(&file.path)));
    match config.workspace.require_test {
        _ if task.claim.brief.labels.has(label::NO_NEW_TEST) => Some(Waiver::Label),
        _ if task.evidence.is_waived_by_answer => Some(Waiver::Answer),
        RequireTest::Never => Some(Waiver::Configuration),
        _ if is_docs => Some(Waiver::Documentation),
        RequireTest::IfTestable if is_untestable(task) => Some(Waiver::Untestable),
        RequireTest::IfTestable | RequireTest::Always => None,
    }
}

pub fn is_untestable(task: &Task) -> bool {
    task.evidence.premise.as_ref().is_some_and(|(_, premise)| premise.testable == Some(false))
}

/// The question to ask when the head has neither a failing test nor a waiver.
pub fn unwaived_test(task: &Task, config: &Config) -> Option<String> {
    let was_seen = |proof: &TestProof| matches!(proof, TestProof::Red { .. } | TestProof::Rewritten { .. });
    let unproven = task.evidence.test.as_ref().is_some_and(|proof| !was_seen(proof));
    let diff_known = task.evidence.scope.as_ref().is_some_and(|scope| scope.commit == *task.head());
    (unproven && diff_known && of(task, config).is_none())
        .then(|| ask(task, "This change is more than documentation, but has no test that fails without it."))
}

/// The question to ask when the checks pass on the same files where the test failed.
pub fn passes_unchanged(task: &Task, config: &Config) -> Option<String> {
    let Some(TestProof::Red { run, .. }) = &task.evidence.test else { return None };
    (run.check.commit.tree == task.history.head.tree && of(task, config).is_none()).then(|| {
        "The tests failed and then passed on the same files, so they are flaky and nothing was \
         fixed. Can you tell the agent how to reproduce the bug reliably?"
            .into()
    })
}

pub fn ask(task: &Task, fact: &str) -> String {
    let offer = Waiver::OFFER;
    let label = label::NO_NEW_TEST;
    let number = task.id();
    format!(
        "{fact}\nEither say how to test it, {offer} `{label}` (`dispatch label {number} {label}`) or answer \
         \"no test needed\"."
    )
}

/// How an answer to [`ask`] takes the offer.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Consent {
    None,
    /// It agrees, and says more, which the agent has to read.
    WithRemarks,
    Plain,
}

/// A clause has to agree as a whole, so that "don't skip the test" and "no test needed?" do not count.
pub fn consent(answer: &str) -> Consent {
    const TEST: &str = "(a |any |the )?(new )?(unit )?tests?";
    static AGREES: LazyLock<Regex> = LazyLock::new(|| {
        let forms = [
            format!("no {TEST}( (is|are))? (needed|required|necessary)"),
            format!("(you can |you may |please |just )?(skip|waive) (it|testing|{TEST})"),
            format!("((it|this|that|we|you) )?(doesn't|does not|don't|do not) need {TEST}"),
            format!("(it|this|that) needs no {TEST}"),
            format!("(there is |there's )?no need (for {TEST}|to test( it| this)?)"),
            format!("{TEST} (not|isn't|is not|aren't|are not) (needed|required|necessary)"),
            format!("(go ahead|proceed|continue|fine|ok|okay|(it's|that's|it is) fine) without {TEST}"),
            label::NO_NEW_TEST.into(),
        ];
        Regex::new(&format!("^({})( (here|for this( one| change)?))?$", forms.join("|"))).expect("a fixed pattern")
    });
    // These agree only when nothing else is said: "OK, test it like this" does not.
    const ASSENT: [&str; 12] = [
        "yes",
        "ok",
        "okay",
        "sure",
        "fine",
        "agreed",
        "go ahead",
        "that's fine",
        "proceed",
        "lgtm",
        "no test",
        "no tests",
    ];
    const CONDITIONS: [&str; 6] = ["if", "unless", "otherwise", "else", "but", "except"];
    let text = answer.to_lowercase().replace('\u{2019}', "'").replace(['`', '"', '*'], "").replace('?', "?\n");
    let own_lines = text.lines().filter(|line| !line.trim_start().starts_with('>'));
    let clauses = own_lines.flat_map(|line| line.split(['.', ',', ';', ':', '!', '\u{2014}']));
    let clauses = clauses.map(|clause| clause.split_whitespace().collect::<Vec<_>>().join(" "));
    let clauses: Vec<String> = clauses.filter(|clause| !matches!(&**clause, "" | "thanks" | "thank you")).collect();
    let is_plain = |clause: &String| AGREES.is_match(clause) || ASSENT.contains(&&**clause);
    let is_conditional = clauses.iter().flat_map(|clause| clause.split(' ')).any(|word| CONDITIONS.contains(&word));
    match (clauses.iter().all(is_plain), clauses.iter().any(|clause| AGREES.is_match(clause))) {
        (true, _) if !clauses.is_empty() => Consent::Plain,
        (_, true) if !is_conditional => Consent::WithRemarks,
        _ => Consent::None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::tests::fixtures::table;

    #[test]
    fn an_answer_waives_the_test_only_if_it_plainly_agrees() {
        let rows = [
            ("no test needed", Consent::Plain),
            ("  No tests are required here, thanks!\r\n", Consent::Plain),
            ("OK, skip the test.", Consent::Plain),
            ("Yes", Consent::Plain),
            ("> Either say how to test it, or skip the test\n\nIt doesn\u{2019}t need a test", Consent::Plain),
            ("`no-new-test`", Consent::Plain),
            ("No test needed, it is only a rename", Consent::WithRemarks),
            ("Keep the old name as an alias. Go ahead without a test.", Consent::WithRemarks),
            ("Add a test that calls it. If that is really impossible, skip the test.", Consent::None),
            ("Please compare its output. No test, no merge.", Consent::None),
            ("Don't skip the test", Consent::None),
            ("No test needed? I think it does.", Consent::None),
            ("OK, test it by calling greet twice", Consent::None),
            ("No, test it", Consent::None),
            ("no", Consent::None),
            ("> skip the test", Consent::None),
            ("", Consent::None),
        ];
        table(&rows, |answer| consent(answer));
    }
}
