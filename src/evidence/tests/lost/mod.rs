mod doctests;
mod edited;
mod moved;

use std::collections::BTreeSet;

use super::run;
use crate::evidence::judge;
use crate::evidence::lost::Missing;
use crate::model::{TestReport, TestRun, TestRunner};

#[test]
fn a_test_is_lost_only_if_the_change_took_it_away() {
    // The base, the head and the base again. Then what is lost, and what a cache has replayed.
    let rows = [
        ("0 +a::t +a::u", "0 +b::t +b::u", "0 +a::t +a::u", "", ""),
        ("0 +a::t +a::u", "0 +b::t", "0 +a::t +a::u", "a::u", ""),
        ("0 +a::Old::t[x]", "0 +a::New::t[x]", "0 +a::Old::t[x]", "", ""),
        ("0 +a::Old::t[x]", "0 +a::New::t[y]", "0 +a::Old::t[x]", "a::Old::t[x]", ""),
        ("0 +a::Old::t", "0 +b::New::t", "0 +a::Old::t", "a::Old::t", ""),
        ("0 +same::Old::t", "0 +same::New::t", "0 +same::Old::t", "same::Old::t", ""),
        ("0 +same::t", "0 +b::t", "0 +same::t", "same::t", ""),
        ("0 +old.sh", "0 +new.sh", "0 +old.sh", "old.sh", ""),
        ("0 +a::TestA/x", "0 +a::TestA/y", "0 +a::TestA/x", "a::TestA/x", ""),
        ("0 +a::Old::t +a::Old::t", "0 +a::New::t", "0 +a::Old::t", "a::Old::t", ""),
        ("0 +a::Old::t +a::Old::t", "0 +a::New::t +a::New::t", "0 +a::Old::t", "", ""),
        ("0 +a::t +b::t", "0 +b::t", "0 +a::t +b::t", "a::t", ""),
        ("0 +a::t", "0 ~a::t +b::t", "0 +a::t", "a::t", ""),
        ("0 +a::t[x]", "0 +a::t[y]", "0 +a::t[z]", "", ""),
        ("0 +a::t[x]", "0 +a::t[y]", "0 +a::t[x]", "a::t[x]", ""),
        ("0 +a::at-1 +a::u", "0 +a::at-2 +a::u", "0 +a::at-3 +a::u", "", ""),
        ("0 +a::at-1 +a::u", "0 +a::u +b::new", "0 +a::at-3 +a::u", "a::at-1", ""),
        ("0 +a::t +b::u", "0 +a::t", "0", "", "b::u"),
        ("0 +a::t +b::u", "0 +a::t", "0 +a::t +b::u", "b::u", ""),
        ("0 +a::t +a::u", "0 +a::t", "0", "a::u", ""),
    ];
    for (base, head, again, lost, replayed) in rows {
        let mut missing = Missing::between(&run(base), &run(head));
        missing.forgive_moved(&BTreeSet::new(), &["a", "b"].into());
        missing.compare_with(&run(again), &missing.may_be_replayed(&[]));
        assert_eq!([missing.lost.join(" "), missing.replayed.join(" ")], [lost, replayed], "{base} / {head} / {again}");
    }
}

fn all_but(not_run: &str, missing: &Missing) -> BTreeSet<String> {
    missing.lost.iter().filter(|id| *id != not_run).cloned().collect()
}

#[test]
fn a_successor_that_fails_without_the_change_stands_for_the_test_that_failed() {
    for failed in ["a::A::t", "a::B::t"] {
        for (without, is_failed_one_lost) in [("0 +a::C::t", true), ("1 -a::C::t", false)] {
            let mut missing = Missing::between(&run("0 +a::A::t +a::B::t"), &run("0 +a::C::t"));
            missing.rank(&[failed.into()], &judge::results(&run("0"), &run(without)));
            missing.forgive_regrouped(&all_but("", &missing));
            assert_eq!((missing.lost.len(), missing.lost[0] == failed), (1, is_failed_one_lost), "{failed} {without}");
        }
    }
}

/// `_-_` stands for a dash between spaces.
fn run_of(runner: TestRunner, text: &str) -> TestRun {
    let spaced = |report: TestReport| {
        let tests = report.tests.into_iter().map(|(id, outcomes)| (id.replace("_-_", " - "), outcomes)).collect();
        (runner, TestReport { tests, ..report })
    };
    let reports = run(text).reports.into_values().map(spaced).collect();
    TestRun { reports, ..run(text) }
}
