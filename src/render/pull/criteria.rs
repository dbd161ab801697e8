//! Accounts for each of the premise's criteria: a test that passed shows it, or a person has to look.

use super::test_plan::NOT_CONFIRMED;
use crate::model::{CriterionTest, Task, TestEvidence};
use crate::render::text::{self, code, inline};
use crate::rules::gate;

/// Each with the number that the reviewer's prompt gives it.
pub fn all(task: &Task) -> impl Iterator<Item = (usize, &String)> {
    let criteria = task.evidence.premise.iter().flat_map(|(_, premise)| &premise.done_when);
    (1..).zip(criteria).filter(|(_, criterion)| !criterion.trim().is_empty())
}

fn test_of(tests: &[CriterionTest], number: usize) -> Option<&String> {
    tests.iter().find(|it| it.criterion == number).map(|it| &it.test)
}

fn confirmed_test(task: &Task, number: usize) -> Option<&String> {
    let (commit, tests) = task.evidence.criteria.as_ref()?;
    if commit == task.head() { test_of(tests, number) } else { None }
}

pub fn confirmed(task: &Task) -> impl Iterator<Item = String> {
    all(task).filter_map(|(number, criterion)| {
        Some(format!("{}: {}", code(confirmed_test(task, number)?), inline(criterion, 250)))
    })
}

/// The others, each with its item for the Test Plan.
pub fn unconfirmed<'a>(task: &'a Task, tests: Option<&TestEvidence>) -> Vec<(&'a String, String)> {
    let has_names = tests.is_some_and(|tests| !tests.runners.is_empty());
    let item = |(number, criterion): (usize, &'a String)| {
        let why = match gate::review(task).and_then(|review| test_of(&review.criteria, number)) {
            _ if !has_names => "the tests report only an exit code".into(),
            Some(test) => format!("{} matches no single test that passed", code(&text::line(test, 80))),
            None => "the review names no test for it".into(),
        };
        (criterion, format!("{} {NOT_CONFIRMED}{why}.)", inline(criterion, 250)))
    };
    all(task).filter(|(number, _)| confirmed_test(task, *number).is_none()).map(item).collect()
}
