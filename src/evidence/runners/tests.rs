use crate::model::{TestOutcome, TestReport};

/// `+id` passed, `-id` failed, `~id` skipped, `!` a load error, `…` unfinished.
pub fn brief(report: &TestReport) -> String {
    let sign = |outcome: &TestOutcome| match outcome {
        TestOutcome::Passed => '+',
        TestOutcome::Failed => '-',
        TestOutcome::Skipped => '~',
    };
    let tests = report.tests.iter().flat_map(|(id, all)| all.iter().map(move |one| format!("{}{id}", sign(one))));
    let errors = report.load_errors.iter().map(|_| "!".to_owned());
    tests.chain(errors).chain(report.unfinished.then(|| "…".into())).collect::<Vec<_>>().join(" ")
}
