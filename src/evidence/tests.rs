use super::judge::{self, Without};
use super::lost::Missing;
use super::reports;
use super::split::{ChangedFile, TestFiles, selects_tests, split};
use super::test_text::TestTexts;
use crate::model::{AsWritten, Change, Exit, Grade, Hunk, HunkResult, Reporters, TestRun, TestRunner, test_function};

/// An exit code, then the results: `+id` passed, `-id` failed, `~id` skipped, `!` a load error, `…` unfinished.
fn run(text: &str) -> TestRun {
    let (exit, results) = text.split_once(' ').unwrap_or((text, ""));
    let record = |word: &str| {
        let kinds = [('+', "passed"), ('-', "failed"), ('~', "skipped"), ('!', "error"), ('…', "start")];
        let (sign, kind) = kinds.into_iter().find(|(sign, _)| word.starts_with(*sign)).unwrap();
        format!("[\"pytest\", \"{kind}\", \"{}\"]\n", word.trim_start_matches(sign))
    };
    let reports = reports::records(&results.split_whitespace().map(record).collect::<String>());
    let exit = exit.parse().map_or(Exit::TimedOut, Exit::Code);
    TestRun { exit, millis: 0, excerpt: String::new(), reporters: Reporters::All, reports, setup_failed: false }
}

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
            has_new_modules: false,
            has_old_selection: false,
            edited: &[edit.to_owned()].into(),
            changes_only_fixtures: edit == "a fixture",
        };
        let found = judge::grade(&run("0 +old"), &run(head), &without);
        assert_eq!((found.0, &*found.1.join(" ")), (grade, fixed), "{head} / {:?}", without.run);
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
        let found = judge::abandoned(&run("0 +old"), &run(head), &run(without), Some(&run(first)));
        assert_eq!(found.join(" "), expected, "{first} / {head} / {without}");
    }
}

#[test]
fn a_test_is_lost_only_if_the_change_took_it_away() {
    // The base, the head and the base again. Then what is lost, and what a cache has replayed.
    let rows = [
        ("0 +a::t +a::u", "0 +b::t +b::u", "0 +a::t +a::u", "", ""),
        ("0 +a::t +a::u", "0 +b::t", "0 +a::t +a::u", "a::u", ""),
        ("0 +a::rewritten", "0 +b::rewritten", "0 +a::rewritten", "a::rewritten", ""),
        ("0 +a::Old::t[x]", "0 +a::New::t[x]", "0 +a::Old::t[x]", "", ""),
        ("0 +a::Old::t[x]", "0 +a::New::t[y]", "0 +a::Old::t[x]", "a::Old::t[x]", ""),
        ("0 +a::Old::rewritten", "0 +a::New::rewritten", "0 +a::Old::rewritten", "a::Old::rewritten", ""),
        ("0 +a::Old::t", "0 +b::New::t", "0 +a::Old::t", "a::Old::t", ""),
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
        missing.forgive_moved(&["rewritten".to_owned()].into());
        missing.compare_with(&run(again), &missing.may_be_replayed(&[]));
        assert_eq!([missing.lost.join(" "), missing.replayed.join(" ")], [lost, replayed], "{base} / {head} / {again}");
    }
}

#[test]
fn a_renamed_test_is_lost_only_if_one_of_its_lines_is() {
    // The base has `old`. The file before and after, the head's results, and whether `old` is lost.
    let rows = [
        ("def old():\n  f(1)", "def new():\n  f(1)", "0 +a::new", false),
        ("def old():\n  f(1)", "def new():\n  f(2)", "0 +a::new", true),
        ("def old():\n  f(1)", "def new():\n  f(1)", "0 ~a::new +a::other", true),
        ("def old():\n  f(1)", "def old():\n  f(1)\ndef new():\n  f(1)", "0 ~a::old +a::new", true),
        ("def old():\n  f(1)", "def new():\n  f(0)\n  f(1)", "0 +a::new", false),
        ("def old():\n  f(1)\n  f(2)", "def new():\n  f(1)\ndef more():\n  f(2)", "0 +a::new +a::more", false),
        ("def old():\n  f(1)\n  f(2)", "def new():\n  f(1)\ndef more():\n  f(2)", "0 +a::new ~a::more", true),
        ("def old():\n  f(1)\n  f(2)", "def new():\n  f(2)\n  f(1)", "0 +a::new", true),
        ("def old():\n  f(1)\n  f(2)", "def new():\n  f(1)\n  f(3)", "0 +a::new", true),
        ("def old():\n  f(1)", "def new(fixture):\n  # why\n  f(1)", "0 +a::new", false),
        ("def old():\n  f(1)\n# why\n  f(2)", "def new():\n  f(1)\n# why", "0 +a::new", true),
        ("def old():\n  f('''\na''')\n  f(2)", "def new():\n  f('''\na''')", "0 +a::new", true),
        ("def old():\n  f('a')  # old", "def new():\n  f(\"a\")  # new", "0 +a::new", false),
        ("def old(\n  x,\n):\n  f(1)", "def new(\n  x,\n):\n  f(2)", "0 +a::new", true),
        ("inputs = ['old']", "inputs = ['new']", "0 +a::new", true),
    ];
    for (before, after, head, is_lost) in rows {
        let mut missing = Missing::between(&run("0 +a::old"), &run(head));
        let texts = [
            TestTexts::of(&missing.lost, &[("a.py", before.into())]),
            TestTexts::of(missing.new_tests(), &[("a.py", after.into())]),
        ];
        missing.forgive_renamed(&texts);
        assert_eq!(!missing.lost.is_empty(), is_lost, "{after} / {head}");
    }
}

#[test]
fn a_new_case_stands_for_one_that_has_run_as_written() {
    // The base, the head, what fails as it was written, and what is lost.
    let rows = [
        ("0 +t[w] +t[x]", "0 +t[w] +t[y]", "t[x]", ""),
        ("0 +t[w] +t[x]", "0 +t[w] +t[y]", "", ""),
        ("0 +t[w] +t[x]", "0 +t[w] +t[y]", "incomplete", "t[x]"),
        ("0 +t[w] +t[x]", "0 +t[w-a] +t[x-b]", "", ""),
        ("0 +t[w] +t[x]", "0 +t[w-a]", "", "t[w] t[x]"),
        ("0 +t[x] +t[y]", "0 +t[y] +u[z]", "t[x]", "t[x]"),
        ("0 +t[x] +t[y]", "0 +t[z]", "t[x] t[y]", "t[x] t[y]"),
        ("0 +t[x]", "0 ~t[x] +t[y]", "t[x]", "t[x]"),
        ("0 +t", "0 +t[y]", "", ""),
        ("0 +t", "0 +u[y]", "t", "t"),
    ];
    for (base, head, failed, lost) in rows {
        let mut missing = Missing::between(&run(base), &run(head));
        let failed_ids = failed.split_whitespace().map(String::from).collect();
        let not_run = usize::from(failed == "incomplete");
        missing.forgive_edited_cases(&AsWritten { failed: failed_ids, not_run, ..AsWritten::default() });
        assert_eq!(missing.lost.join(" "), lost, "{base} / {head} / {failed}");
    }
}

#[test]
fn only_a_name_without_spaces_has_parameters() {
    let rows = [
        ("a.py::t[x y]", "a.py::t"),
        ("[id]/a b.py::t[x::y]", "[id]/a b.py::t"),
        ("a.js::returns []", "a.js::returns []"),
    ];
    for (id, function) in rows {
        assert_eq!(test_function(id), function);
    }
}

#[test]
fn an_edited_test_may_change_its_group_only_if_that_group_is_gone() {
    // The base, the head, how many did not run as written, and what is lost.
    let rows = [
        ("0 +a::Old::t +a::Old::u", "0 +a::t +a::New::u", 0, ""),
        ("0 +a::Old::t +a::Old::u", "0 +a::t", 0, "a::Old::u"),
        ("0 +a::Old::t +a::Old::u", "0 +a::New::t +a::Old::u", 0, "a::Old::t"),
        ("0 +a::Old::t", "0 +b::t", 0, ""),
        ("0 +a::t +a::u", "0 +b::t +a::u", 0, "a::t"),
        ("0 +old.sh", "0 +new.sh", 0, "old.sh"),
        ("0 +a::Old::t", "0 +a::t", 1, "a::Old::t"),
    ];
    for (base, head, not_run, lost) in rows {
        let mut missing = Missing::between(&run(base), &run(head));
        missing.forgive_regrouped(&AsWritten { not_run, ..AsWritten::default() });
        assert_eq!(missing.lost.join(" "), lost, "{base} / {head}");
    }
}

#[test]
fn a_computed_title_stands_only_for_another_in_its_group_that_fails_as_written() {
    // The base has `a::x-1`. The file before and after, the head, what fails as written, and whether it is lost.
    let rows = [
        ("each(1)('x-%s')", "each(2)('x-%s')", "0 +a::x-2", "a::x-1", false),
        ("each(1)('x-%s')", "each(2)('x-%s')", "0 +a::x-2", "", true),
        ("each(1)('x-%s')", "each(2)('x-%s')", "0 +b::x-2", "a::x-1", true),
        ("each(1)('x-%s')", "test('x-2')", "0 +a::x-2", "a::x-1", true),
        ("test('x-1')", "each(2)('x-%s')", "0 +a::x-2", "a::x-1", true),
    ];
    for (before, after, head, failed, is_lost) in rows {
        for runner in [TestRunner::Vitest, TestRunner::Junit] {
            let [base, head] = ["0 +a::x-1", head].map(|text| {
                let reports = run(text).reports.into_values().map(|report| (runner, report)).collect();
                TestRun { reports, ..run(text) }
            });
            let mut missing = Missing::between(&base, &head);
            let old = TestTexts::of(&missing.lost, &[("a.js", before.into())]);
            let new = TestTexts::of(missing.new_tests(), &[("a.js", after.into())]);
            let as_written = AsWritten { failed: vec![failed.into()], ..AsWritten::default() };
            missing.forgive_computed_titles(&base, &as_written, &[old, new]);
            assert_eq!(!missing.lost.is_empty(), is_lost || runner == TestRunner::Junit, "{before} / {after}");
        }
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
        let [first, second] = [first, second].map(|text| {
            let edited = &Default::default();
            let without = Without {
                run: &run(text),
                has_new_modules: false,
                has_old_selection: false,
                edited,
                changes_only_fixtures: false,
            };
            judge::grade(&run("0 +old"), &run("0 +old +a +b"), &without)
        });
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
fn a_new_test_that_is_skipped_is_named() {
    let head = run("0 +a::t ~b::moved ~a::new +a::p[1] ~a::p[2]");
    assert_eq!(judge::compare(&run("0 +a::t ~a::moved"), &head).skipped, ["a::new"]);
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

#[test]
fn an_edit_of_a_test_is_quoted_by_its_code() {
    let edits = split(&[changed("tests/a.py", "assert f(1)\n", "# why\nassert f(2)\n")]).changed_tests;
    assert_eq!(edits[0].after.as_deref(), Some("assert f(2)"));
}

#[test]
fn which_paths_are_tests() {
    let files = TestFiles::new(&["checks/".into(), "!lib/test/".into()]).unwrap();
    for path in
        "tests/prices.txt a/conftest.py test_a.py a_test.go a.spec.ts src/a/tests.rs x/a.snap checks/a".split(' ')
    {
        assert!(files.has(path), "{path}");
    }
    for path in "src/failing_test.rs src/test_run.rs contest.py latest/a.js lib/test/client.py pytest.ini".split(' ') {
        assert!(!files.has(path), "{path}");
    }
    assert!(!files.has(".github/workflows/test.yml") && !files.has("requirements/tests.txt"));
    let runs = ["cd . && bash -e ./run", "CI=1 run", "timeout 60 ./run", "/usr/bin/python3.11 'run' -v", "make -f run"];
    for command in runs {
        assert!(selects_tests("run", command), "{command}");
    }
    for command in ["shellcheck run && bash test.sh", "cc run test.c && ./a.out", "[ -e run ] || bash test.sh"] {
        assert!(!selects_tests("run", command), "{command}");
    }
    assert!(selects_tests("Makefile", "make check") && !selects_tests("Makefile", "cmake --build ."));
}

/// With one hunk, which replaces all that lies between the lines that both versions start and end with.
pub fn changed(path: &str, old: &str, new: &str) -> ChangedFile {
    let before: Vec<_> = old.lines().collect();
    let after: Vec<_> = new.lines().collect();
    let start = before.iter().zip(&after).take_while(|(one, other)| one == other).count();
    let end =
        before[start..].iter().rev().zip(after[start..].iter().rev()).take_while(|(one, other)| one == other).count();
    let removed = &before[start..before.len() - end];
    let added = &after[start..after.len() - end];
    let line = |lines: &[&str]| (start + usize::from(!lines.is_empty())) as u32;
    let hunk = Hunk {
        old_line: line(removed),
        new_line: line(added),
        removed: removed.iter().collect(),
        added: added.iter().collect(),
    };
    let change = Change { path: path.into(), created: old.is_empty(), hunks: vec![hunk], ..Change::default() };
    ChangedFile { change, is_test: path.starts_with("tests/"), texts: Some((old.into(), new.into())) }
}

#[test]
fn a_hunk_with_both_code_and_an_inline_test_is_taken_apart() {
    let old = "// é\nfn f() { 1 }\n#[cfg(test)]\nmod tests { fn a() {} }\n";
    let new = "// é\nfn f() { 2 }\n#[cfg(test)]\nmod tests { fn b() {} }\n#[tokio::test]\nfn c() {}\n";
    let found = split(&[changed("src/lib.rs", old, new)]);
    assert_eq!(found.spliced[0].1.replace("\n\n", "\n"), new.replace("{ 2 }", "{ 1 }"));
    assert_eq!(found.hunks[0].undo.as_ref().unwrap().apply(new.as_bytes()), new.replace("{ 2 }", "{ 1 }").as_bytes());
    assert_eq!(found.changed_tests.len(), 1);

    let code = "#[cfg(not(test))]\nfn f() {}\n#[cfg(any(test, unix))]\nfn g() {}\n";
    assert!(split(&[changed("src/lib.rs", "\n", code), changed("src/a.rs", "\n", "fn {")]).spliced.is_empty());

    let lib = changed("src/lib.rs", "\n", "mod tax;\n#[cfg(test)]\nmod checks;\n");
    let found =
        split(&[lib, changed("src/tax.rs", "", "#[test]\nfn a() {}"), changed("src/checks.rs", "", "fn helper() {}")]);
    assert_eq!((found.test_files, found.new_modules), (vec!["src/checks.rs".into()], vec!["src/tax.rs".into()]));
}

#[test]
fn a_new_test_module_does_not_take_the_brace_of_the_function_above_it() {
    let tests = "\n#[cfg(test)]\nmod tests {\n    fn a() {}\n}\n";
    let new = format!("fn f() {{\n    2\n}}\n{tests}");
    let found = split(&[changed("src/lib.rs", "fn f() {\n    1\n}\n", &new)]);
    assert_eq!(found.hunks[0].undo.as_ref().unwrap().apply(new.as_bytes()), new.replace('2', "1").as_bytes());
}

#[test]
fn a_hunk_does_not_reach_across_a_doctest() {
    let old = "/// ```\n/// f();\n/// ```\nfn f() {}\n";
    let found = split(&[changed("src/lib.rs", old, &format!("// why\n{}", old.replace("fn f", "fn g")))]);
    assert_eq!(Vec::from_iter(found.hunks.iter().map(|hunk| hunk.line)), [5]);
}

#[test]
fn line_ends_do_not_move_a_hunk() {
    let found = split(&[changed("a.py", "a\nb\nc\n", "a\r\nb")]);
    assert_eq!(Vec::from_iter(found.hunks.iter().map(|hunk| hunk.line)), [3]);
    assert_eq!(found.hunks[0].undo.as_ref().unwrap().apply(b"a\r\nb"), b"a\r\nb\nc\n");
}

#[test]
fn only_code_is_reverted_and_only_changed_test_lines_are_listed() {
    let rows = [
        ("a.py", "a\nb\nc\n", "a\nc\n", 1, 0),
        ("a.py", "a\nb\n", "a\n", 1, 0),
        ("a.py", "a\n", "b\na\n", 1, 0),
        ("a.py", "a\n", "a\n\n# why\n", 0, 0),
        ("a.py", "def f():\n  'a'\n", "def f():\n  'b'\n", 0, 0),
        ("a.py", "def f():\n  \"\"\"a\"\"\"\n", "def f():\n  \"\"\"a\n  b\n  \"\"\"\n", 0, 0),
        ("a.py", "'''a'''\nb\n", "'''a'''\nc\n", 1, 0),
        ("a.py", "q = '''\na:\n'''\nb\n", "q = '''\na:\n'''\nc\n", 1, 0),
        ("a.py", "f(\n'''a''')\n", "f(\n'''b''')\n", 1, 0),
        ("a.py", "q = '''\n# a\n'''\n", "q = '''\n# b\n'''\n", 1, 0),
        ("a.js", "q = `\na\n`\n", "q = `\n a\n`\n", 1, 0),
        ("a.js", "f(a,b)\n", "f(a, b)\n", 0, 0),
        ("a.c", "a\n", "#define B\na\n", 1, 0),
        ("README.md", "a\n", "b\n", 0, 0),
        ("package-lock.json", "a\n", "b\n", 0, 0),
        ("app/packages.lock.json", "a\n", "b\n", 0, 0),
        ("icons/screen-lock.json", "a\n", "b\n", 1, 0),
        ("tests/a.py", "raises(TypeError)\n", "raises(ValueError)\n", 0, 1),
        ("tests/a.py", "a\n\nc\n", "a\nb\nc\n", 0, 0),
    ];
    for (path, old, new, hunks, edits) in rows {
        let found = split(&[changed(path, old, new)]);
        assert_eq!((found.hunks.len(), found.changed_tests.len()), (hunks, edits), "{path}: {new}");
        for hunk in found.hunks {
            assert_eq!(hunk.undo.unwrap().apply(new.as_bytes()), old.as_bytes(), "{path}: {new}");
            assert_eq!(hunk.redo.unwrap().apply(old.as_bytes()), new.as_bytes(), "{path}: {new}");
        }
    }
}
