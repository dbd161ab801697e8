//! Finds the entries of `evidence.known_failures` that have no effect, or are no longer needed.

use super::{Diagnosis, ok, trial, warn};
use crate::checks::Checkout;
use crate::config::Config;
use crate::evidence::known_failures;
use crate::evidence::runners::to_leave_out;
use crate::evidence::test_run::TestSpec;
use crate::model::{Exit, Result, Selection, TestOutcome, TestRun, is_known_failure};
use crate::render::text;

/// Where the checks differ, the later one holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Standing {
    MatchesNothing,
    /// The command stops before it would run such a test, or names none.
    Unknown,
    Passes,
    /// One of its tests fails, or all are skipped.
    Needed,
    /// Its tests ran in spite of it.
    Ignored,
}

/// `runs` are those that a task would make, each after the name of its check.
pub fn examine(checkout: &Checkout, config: &Config, runs: &[(&str, TestRun)]) -> Result<Diagnosis> {
    let entries = &config.evidence.known_failures;
    let mut standings = vec![Standing::MatchesNothing; entries.len()];
    for (check, usual) in runs {
        let run = |only: &Selection, entries: Vec<String>| {
            let limit = Some(known_failures::patience(usual));
            let spec = TestSpec { check, only, limit, ..TestSpec::new(usual.reporters, "known-failures.log") };
            Ok(known_failures::run(checkout, &known_failures::listing(config, &entries), usual, &spec)?.0)
        };
        for (standing, here) in standings.iter_mut().zip(standings_in(entries, usual, run)?) {
            *standing = here.max(*standing);
        }
    }

    let problems = [
        (Standing::Ignored, "this runner cannot leave out", "skip those tests in the check's own command"),
        (Standing::Passes, "passing again:", "remove what passes from `evidence.known_failures`"),
        (Standing::MatchesNothing, "no test matches", "correct or remove what matches no test"),
        (Standing::Unknown, "no run reported a test that matches", "check those ids by hand"),
    ];
    let mut facts = Vec::new();
    let mut remedies = Vec::new();
    for (standing, fact, remedy) in problems.into_iter().filter(|(standing, ..)| standings.contains(standing)) {
        let named = entries.iter().zip(&standings).filter(|(_, its)| **its == standing).map(|(entry, _)| entry);
        facts.push(format!("{fact} {}", trial::list(named)));
        remedies.push(remedy);
    }
    if facts.is_empty() {
        return Ok(ok(format!("left out, and still not passing: {}", text::line(&trial::list(entries), 300))));
    }
    Ok(warn(facts.join("; "), remedies.join("; ")))
}

/// `run` runs a selection, with these as the known failures.
fn standings_in(
    entries: &[String],
    usual: &TestRun,
    mut run: impl FnMut(&Selection, Vec<String>) -> Result<TestRun>,
) -> Result<Vec<Standing>> {
    let at_first = |entry: &String| {
        let has_run = outcomes(entry, usual).iter().any(|outcome| *outcome != TestOutcome::Skipped);
        if has_run { Standing::Ignored } else { Standing::Unknown }
    };
    let mut standings: Vec<Standing> = entries.iter().map(at_first).collect();
    if usual.reports.is_empty() || !standings.contains(&Standing::Unknown) {
        return Ok(standings);
    }
    settle(&mut standings, entries, &run(&Selection::KnownFailures, entries.into())?, false);

    // Only a whole run that passes shows that a test does not exist: after a failure, the command may have stopped.
    while standings.contains(&Standing::Unknown) {
        let before = standings.clone();
        let settled = entries.iter().zip(&standings).filter(|(_, standing)| **standing != Standing::Unknown);
        let whole = run(&Selection::All, settled.map(|(entry, _)| entry.clone()).collect())?;
        settle(&mut standings, entries, &whole, true);
        if standings == before {
            break;
        }
    }
    Ok(standings)
}

fn settle(standings: &mut [Standing], entries: &[String], run: &TestRun, is_whole: bool) {
    // These include the files that do not load.
    let failing = to_leave_out(run);
    for (standing, entry) in standings.iter_mut().zip(entries).filter(|(standing, _)| **standing == Standing::Unknown) {
        let outcomes = outcomes(entry, run);
        if failing.iter().any(|id| is_known_failure(entry, id)) {
            *standing = Standing::Needed;
        } else if outcomes.contains(&TestOutcome::Passed) {
            *standing = Standing::Passes;
        } else if is_whole && !outcomes.is_empty() {
            *standing = Standing::Needed;
        } else if is_whole && run.exit == Exit::SUCCESS {
            *standing = Standing::MatchesNothing;
        }
    }
}

fn outcomes(entry: &str, run: &TestRun) -> Vec<TestOutcome> {
    let tests = run.reports.values().flat_map(|report| &report.tests);
    tests.filter(|(id, _)| is_known_failure(entry, id)).flat_map(|(_, outcomes)| outcomes).copied().collect()
}

#[cfg(test)]
mod tests {
    use super::Standing::{Ignored, MatchesNothing, Needed, Passes, Unknown};
    use super::*;
    use crate::commands::doctor::trial::scripted_run;

    #[test]
    fn an_entry_is_judged_only_by_a_run_that_would_have_shown_it() {
        // The usual run, and then each further one after its known failures.
        let rows: &[(&str, &[&str], [Standing; 2])] = &[
            ("+x", &["a b*: -a +b1 -b2"], [Needed, Needed]),
            ("+x", &["a b*: -a +b1"], [Needed, Passes]),
            ("+x", &["a b*: -a", "a: +x"], [Needed, MatchesNothing]),
            ("+x", &["a b*: red", ": +x -a", "a: +x -b1"], [Needed, Needed]),
            ("-x", &["a b*: -a", "a: -x"], [Needed, Unknown]),
            ("+x -a +b1", &[], [Ignored, Ignored]),
        ];
        for (usual, runs, expected) in rows {
            let mut script = runs.iter().map(|run| run.split_once(':').unwrap());
            let next = |_: &Selection, known: Vec<String>| {
                let (expected, run) = script.next().unwrap();
                assert_eq!(known.join(" "), expected, "{runs:?}");
                Ok(scripted_run(run))
            };
            let found = standings_in(&["a".into(), "b*".into()], &scripted_run(usual), next).unwrap();
            assert_eq!((&found[..], script.next()), (&expected[..], None), "{runs:?}");
        }
    }
}
