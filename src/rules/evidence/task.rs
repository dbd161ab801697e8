//! What a task's test evidence means for its next stage.

use crate::config::Config;
use crate::model::{Grade, LaneData, Place, Task, TestEvidence, TestProof, Waiver};
use crate::rules::scope;

const MOST_NAMED: usize = 10;

/// Why the task needs no test that fails without its change.
pub fn waiver(task: &Task, config: &Config) -> Option<Waiver> {
    let fixes_base = matches!(&task.evidence.test, Some(TestProof::Red { run, .. }) if run.check.place == Place::Base);
    scope::waiver(task, config).or(fixes_base.then_some(Waiver::FixesBase))
}

/// The evidence for the task's head. A waiver that has come or gone since outdates it.
pub fn current<'a>(task: &'a Task, config: &Config) -> Option<&'a TestEvidence> {
    let (_, tests) = task.evidence.tests.as_ref().filter(|(commit, _)| commit == task.head())?;
    let needs_waiver = matches!(tests.grade, Grade::None | Grade::Waived) && tests.failure.is_none();
    (!needs_waiver || tests.waiver.is_some() == waiver(task, config).is_some()).then_some(tests)
}

/// The land lane only shows the evidence, since the pull request may be a person's.
pub fn lacks_failing_test(task: &Task, config: &Config) -> bool {
    let shows_nothing = |tests: &TestEvidence| tests.grade == Grade::None && tests.failure.is_none();
    matches!(task.lane, LaneData::Issue(_)) && current(task, config).is_some_and(shows_nothing)
}

/// Why the evidence sends the work back.
pub fn objections(task: &Task, config: &Config) -> Vec<String> {
    let Some(tests) = current(task, config) else { return Vec::new() };
    let mut objections = Vec::from_iter(tests.failure.clone());
    if lacks_failing_test(task, config) {
        objections.push("no test fails without the change and passes with it".into());
    }
    let reported: std::collections::HashSet<&String> = task.evidence.reported_lost.iter().collect();
    let lost: Vec<&str> = tests.lost.iter().filter(|id| !reported.contains(id)).map(String::as_str).collect();
    if !lost.is_empty() && matches!(task.lane, LaneData::Issue(_)) {
        let more = lost.len().checked_sub(MOST_NAMED).filter(|more| *more > 0).map(|more| format!(" and {more} more"));
        let named = lost[..lost.len().min(MOST_NAMED)].join(", ") + &more.unwrap_or_default();
        objections.push(format!("tests that passed on the base are now missing or skipped: {named}"));
    }
    objections
}
