use super::run;
use crate::evidence::failing_base::as_if_fixed;
use crate::evidence::judge::{self, Without};
use crate::evidence::lost::Missing;
use crate::evidence::silenced;
use crate::model::{Grade, HunkResult, TestRun};

#[test]
fn what_fails_on_the_head_and_what_is_lost() {
    let rows = [
        ("0 +a", "0 +a +b", None, ""),
        ("0", "0", None, ""),
        ("0 +a +b +c", "0 +a ~b", None, "b c"),
        ("0 +a +a", "0 +a", None, "a"),
        ("0 +a[x0-1] +a[x1-3]", "0 +a[x0-1] +a[x1-2] +a[x2-3]", None, ""),
        ("0 +a[x0-1] +a[x1-3]", "0 +a[x0-1] +a[x1-2]", None, "a[x1-3]"),
        ("0 +a +b", "1 -a", Some("a failed"), ""),
        ("0 +a", "0 +a +b -b", Some("but b failed"), ""),
        ("0 +a -nested", "0 +a -nested", None, ""),
        ("0 +a", "0 +a …", Some("ended before"), ""),
        ("0", "0 …", Some("ended before"), ""),
        ("0 +a …", "0 …", None, ""),
        ("0 +a", "0", Some("no passing test"), "a"),
        ("0 +a", "0 ~a", Some("no passing test"), "a"),
        ("0 +a", "0 +a !", Some("could not be loaded"), ""),
    ];
    for (base, head, failure, lost) in rows {
        let mut found = judge::compare(&run(base), &run(head));
        if head.starts_with('0') {
            found.lost = Missing::between(&run(base), &run(head)).lost;
        }
        let is_expected = found.failure.as_ref().map(|text| failure.is_some_and(|part| text.contains(part)));
        assert_eq!((is_expected, &*found.lost.join(" ")), (failure.map(|_| true), lost), "{base} / {head}: {found:?}");
    }
}

#[test]
fn grades() {
    // The base passes `old`, the head also `new`. Then: without the change, and what was edited.
    let rows = [
        ("0 +old +new", "1 +old -new", "", Grade::Named, "new"),
        ("0 +old +new", "1 -old !", "", Grade::Named, "old"),
        ("0 +old +new", "0 +old +new", "", Grade::None, ""),
        ("0 +old +t[b]", "1 +old -t[a]", "", Grade::None, ""),
        ("0 +old +t[b]", "1 +old -t[random]", "", Grade::Named, "t"),
        ("0 +old +t[b]", "1 +old -t[random] +t[b]", "", Grade::None, ""),
        ("0 +old ~new", "1 +old -new", "", Grade::None, ""),
        ("0 +old", "1 +old -new", "", Grade::None, ""),
        ("0 +old +new", "1 !", "", Grade::LoadError, "new"),
        ("0 +old ~new", "1 !", "", Grade::None, ""),
        ("0 +old", "1 !", "old", Grade::LoadError, "old"),
        ("0 +old", "1 !", "", Grade::None, ""),
        ("0 +old", "1 !", "a fixture", Grade::LoadError, "old"),
        ("0 +old +new", "139 +old …", "", Grade::ExitCode, ""),
        ("0 +old", "139 +old …", "", Grade::None, ""),
        ("0 +old", "1 +old", "", Grade::ExitCode, ""),
        ("0 +old", "1", "", Grade::ExitCode, ""),
    ];
    for (head, without, edit, grade, fixed) in rows {
        let without = Without {
            run: &run(without),
            other_run: &run(&without.replace("random", "another")),
            has_tests_of_new_items: false,
            has_old_selection: false,
            edited: &[edit.to_owned()].into(),
            changes_only_fixtures: edit == "a fixture",
        };
        let found = judge::grade(&run("0 +old"), &run(head), &without);
        assert_eq!((found.0, &*found.1.join(" ")), (grade, fixed), "{head} / {:?}", without.run);
    }
}

/// The grade of a change that only adds tests and code.
fn grade_unedited(base: &TestRun, head: &TestRun, run: &TestRun) -> (Grade, Vec<String>) {
    let edited = &Default::default();
    let without = Without {
        run,
        other_run: run,
        has_tests_of_new_items: false,
        has_old_selection: false,
        edited,
        changes_only_fixtures: false,
    };
    judge::grade(base, head, &without)
}

#[test]
fn a_test_keeps_its_failure_when_its_package_is_renamed() {
    // The head, the run without the change, the tests that are fixed, and those that are abandoned.
    let rows = [
        ("0 +v2::old +v2::t", "1 +m::old -m::t", "v2::t", ""),
        ("0 +v2::old ~v2::t", "1 +m::old -m::t", "", "v2::t"),
        ("0 +m::old +other::t", "1 +m::old -m::t", "", "m::t"),
        ("0 +v2::old +v2::t +other::t", "1 +m::old -m::t", "", "m::t"),
        ("0 +other::t", "1 -m::t +other::t", "", "m::t"),
    ];
    for (head, without, fixed, abandoned) in rows {
        let [base, head, run] = ["0 +m::old", head, without].map(run);
        assert_eq!(grade_unedited(&base, &head, &run).1.join(" "), fixed, "{head:?}");
        assert_eq!(silenced::abandoned(&base, &head, [&run, &run], None).join(" "), abandoned, "{head:?}");
    }
}

#[test]
fn a_failing_test_may_be_renamed_but_not_abandoned() {
    // The first failing run, the head, and the run without the change.
    let rows = [
        ("1 +old -easy -hard", "0 +old +easy +hard", "1 +old -easy -hard", ""),
        ("1 +old -easy -hard", "0 +old +easy ~hard", "1 +old -easy -hard", "hard"),
        ("1 +old -easy -hard", "0 +old +easy", "1 +old -easy", "hard"),
        ("1 +old -easy -hard", "0 +old +easy +harder", "1 +old -easy -harder", ""),
        ("1 +old -easy -hard", "0 +old +easy +harder", "1 +old -easy +harder", "hard"),
        ("1 +old -t[1] -t[2]", "0 +old +t[1]", "1 +old -t[1]", "t[2]"),
        ("1 +old -t[a1]", "0 +old +t[b2]", "1 +old -t[c3]", ""),
        ("1 !", "0 +old +easy", "1 +old -easy -hard", "hard"),
    ];
    for (first, head, without, expected) in rows {
        let found = silenced::abandoned(&run("0 +old"), &run(head), [&run(without); 2], Some(&run(first)));
        assert_eq!(found.join(" "), expected, "{first} / {head} / {without}");
    }
}

#[test]
fn an_old_skip_is_abandoned_only_if_the_task_took_it_off_and_put_it_back() {
    let [base, head, first] = ["0 +old ~t", "0 +old ~t +new", "1 +old -t"].map(run);
    for (without, expected) in [("1 +old -t -new", ""), ("1 +old ~t -new", "t")] {
        let found = silenced::abandoned(&base, &head, [&run(without); 2], Some(&first));
        assert_eq!(found.join(" "), expected, "{without}");
    }
}

#[test]
fn a_failing_test_with_a_generated_name_is_not_abandoned() {
    for (again, expected) in [("1 -at2", ""), ("1 -at1", "at1"), ("1", "at1")] {
        let found = silenced::abandoned(&run("0 +old"), &run("0 +old +at3"), [&run("1 -at1"), &run(again)], None);
        assert_eq!(found.join(" "), expected, "{again}");
    }
}

#[test]
fn the_base_needs_removed_code_if_it_breaks_what_works_on_the_head() {
    // The base, the head, and the base without that code.
    let rows = [
        ("0 +a +b", "0 +a +b", "1 -a +b", true),
        ("0 +a +b", "0 +b", "1 -a +b", false),
        ("0 +a", "0 +a", "0 +a", false),
        ("0 +a", "0 +a", "2 !", true),
        ("0 +a", "0 +a", "1 +a", false),
        ("0 +a", "0 +a", "timeout …", false),
        ("0", "0", "1", true),
        ("0", "0", "0", false),
    ];
    for (base, head, without, is_needed) in rows {
        assert_eq!(judge::needs_removed_code(&run(base), &run(head), &run(without)), is_needed, "{head} / {without}");
    }
}

#[test]
fn only_what_fails_twice_counts() {
    let rows = [
        ("1 +old -a -b", "1 +old -a -b", Grade::Named, "a b", ""),
        ("1 +old -a -b", "1 +old -a +b", Grade::Named, "a", "b"),
        ("1 +old -a +b", "1 +old +a -b", Grade::None, "", "a"),
        ("1 +old +a +b", "0 +old +a +b", Grade::None, "", ""),
        ("1 !", "1 !", Grade::LoadError, "a b", ""),
    ];
    for (first, second, grade, fixed, flaky) in rows {
        let [first, second] =
            [first, second].map(|text| grade_unedited(&run("0 +old"), &run("0 +old +a +b"), &run(text)));
        let found = judge::twice(first, second);
        assert_eq!((found.0, &*found.1.join(" "), &*found.2.join(" ")), (grade, fixed, flaky));
    }
}

#[test]
fn the_tests_as_they_were_written() {
    // The base passes `a` and `b`, and skips `c`. What failed, how many did not run, and whether there is an error.
    let rows = [
        ("0 +a +b ~c", "", 0, false),
        ("1 -a +b", "a", 0, false),
        ("0 +a ~b", "", 1, false),
        ("1 +a !", "", 1, true),
        ("0 +a +generated", "", 0, false),
        ("0 +a ~file::*", "", 1, false),
    ];
    for (text, failed, not_run, has_error) in rows {
        let found = judge::as_written(&run("0 +a +b ~c"), &run(text), None);
        assert_eq!(
            (&*found.failed.join(" "), found.not_run, found.error.is_some()),
            (failed, not_run, has_error),
            "{text}"
        );
    }
}

#[test]
fn what_fails_on_the_base_too_still_fails_as_it_was_written() {
    // The result of both runs, what failed, and whether there is an error.
    let rows = [("1 +a -b", "b", false), ("0 +a -b", "", false), ("139 +a …", "", true), ("2 +a !", "", true)];
    for (both, failed, has_error) in rows {
        let found = judge::as_written(&run(both), &run(both), None);
        assert_eq!((&*found.failed.join(" "), found.error.is_some()), (failed, has_error), "{both}");
    }
}

#[test]
fn a_new_test_that_is_skipped_is_named() {
    let head = run("0 +a::t ~b::moved ~a::new +a::p[1] ~a::p[2] ~b::t");
    assert_eq!(silenced::newly_skipped(&run("0 +a::t ~a::moved"), &head), ["a::new", "b::t"]);
}

#[test]
fn an_old_table_that_skips_more_cases_is_named() {
    // The base, the head, and what is named.
    let rows = [
        ("0 +a::p[c0] +a::p[c1]", "0 +a::p[c0] +a::p[c1] ~a::p[c2]", "a::p[c2]"),
        ("0 +a::p[c0] ~a::p[c1]", "0 +a::p[c0] +a::p[c1] ~a::p[c2]", ""),
        ("0 +a::p[c0] +a::p[c1]", "0 +a::p[c0] ~a::p[c1]", ""),
        ("0 +a::doc", "0 ~a::doc +a::doc", "a::doc"),
        ("0 +a::doc ~a::doc", "0 ~a::doc +a::doc", ""),
        ("0 +a::doc +a::doc", "0 ~a::doc +a::doc", ""),
        ("1 -a::doc -a::doc", "0 ~a::doc +a::doc", "a::doc"),
        ("1 -a::TestSum", "0 +a::TestSum ~a::TestSum/windows", ""),
        ("0 +a::TestSum", "0 +a::TestSum ~a::TestSum/windows", "a::TestSum/windows"),
    ];
    for (base, head, named) in rows {
        assert_eq!(silenced::newly_skipped(&run(base), &run(head)).join(" "), named, "{base} / {head}");
    }
}

#[test]
fn a_file_that_is_skipped_whole_is_named_only_if_it_is_new() {
    let rows = [("0 +a::t", "b::*"), ("0 +a::t ~moved::*", ""), ("0 +a::t ~b::*", ""), ("0 +a::t +b::t", "")];
    for (base, named) in rows {
        assert_eq!(silenced::newly_skipped(&run(base), &run("0 +a::t ~b::*")).join(" "), named, "{base}");
    }
}

#[test]
fn the_head_has_to_keep_a_test_that_fails_on_the_base() {
    // The base, the head, and what is missing.
    let rows = [
        ("1 +old -t", "0 +old ~t +new", "t"),
        ("1 +old -t", "0 +old +new", "t"),
        ("1 +t -t", "0 +t", ""),
        ("1 +t[a] -t[b]", "0 +t[a] +t[c]", "t[b]"),
        ("1 +old -t", "0 +old +t", ""),
        ("0 +old -nested", "0 +old", ""),
    ];
    for (base, head, expected) in rows {
        let found = Missing::between(&as_if_fixed(&run(base)), &run(head)).lost;
        assert_eq!(found.join(" "), expected, "{base} / {head}");
    }
}

#[test]
fn reverted_hunks() {
    use HunkResult::*;
    let rows = [
        ("0 +a", "0 +a", Unnoticed),
        ("0 +a", "1 -a !", Noticed),
        ("0 +a", "1 !", DoesNotBuild),
        ("0 +a", "2", DoesNotBuild),
        ("0 +a", "0 …", DoesNotBuild),
        ("0 +a", "1 +a", Unnoticed),
        ("0 +a", "late", Timeout),
        ("0", "1", Noticed),
        ("0", "0", Unnoticed),
    ];
    for (head, reverted, expected) in rows {
        assert_eq!(judge::hunk_result(&run(head), &run(head), &run(reverted)), expected, "{head} / {reverted}");
    }
}
