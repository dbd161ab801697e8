//! What a task's test evidence means for its next stage.

use std::collections::HashSet;

use super::waiver;
use crate::config::Config;
use crate::model::{DISABLED, Grade, LaneData, Place, Task, TestEvidence, TestProof, Waiver};

const MOST_NAMED: usize = 10;

/// Why the task needs no test that fails without its change.
pub fn waiver(task: &Task, config: &Config) -> Option<Waiver> {
    let fixes_base = matches!(&task.evidence.test, Some(TestProof::Red { run, .. }) if run.check.place == Place::Base);
    waiver::of(task, config).or(fixes_base.then_some(Waiver::FixesBase))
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
    let groups = [
        (
            format!("tests that passed on the base are now {DISABLED}"),
            new(task, &tests.lost, &task.evidence.reported_lost),
        ),
        (format!("tests that failed are now {DISABLED}, not fixed"), abandoned(task, config)),
    ];
    for (what, ids) in groups.into_iter().filter(|(_, ids)| !ids.is_empty()) {
        let more = ids.len().checked_sub(MOST_NAMED).filter(|more| *more > 0).map(|more| format!(" and {more} more"));
        objections.push(format!("{what}: {}{}", ids[..ids.len().min(MOST_NAMED)].join(", "), more.unwrap_or_default()));
    }
    objections
}

/// After a handoff they are only shown, since a reviewer may have asked for something else.
fn abandoned<'a>(task: &'a Task, config: &Config) -> Vec<&'a str> {
    match current(task, config) {
        Some(tests) if !task.delivery.ever_handed_off => new(task, &tests.abandoned, &task.evidence.may_be_abandoned),
        _ => Vec::new(),
    }
}

fn new<'a>(task: &Task, ids: &'a [String], known: &[String]) -> Vec<&'a str> {
    let known: HashSet<&String> = known.iter().collect();
    let sends_back = matches!(task.lane, LaneData::Issue(_));
    ids.iter().filter(|id| sends_back && !known.contains(id)).map(String::as_str).collect()
}

/// The last line of a question, where a failing test that the builder may not drop could be the obstacle.
pub fn how_to_drop_a_test(task: &Task, config: &Config) -> Option<String> {
    let examples = task.evidence.counter_examples.iter().filter(|example| !example.may_be_dropped);
    let tests: Vec<&str> = examples.map(|example| &*example.file.path).chain(abandoned(task, config)).collect();
    let named = tests[..tests.len().min(MOST_NAMED)].join(", ");
    (!tests.is_empty()).then(|| {
        format!("\nThese tests must pass: {named}. If one is wrong, answer `/dispatch drop-test` with its name.")
    })
}
