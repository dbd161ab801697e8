use super::{changed, hunks};
use crate::evidence::as_written::may_affect_others;
use crate::evidence::code_diff;
use crate::evidence::code_hunk::{CodeHunk, HunkKind};
use crate::evidence::split::{ChangedFile, TestFiles, selects_tests, split};
use crate::model::{Change, Span};

#[test]
fn an_edit_of_a_test_is_quoted_by_the_code_that_is_gone() {
    let rows = [
        ("assert f(1)\n", "# why\nassert f(2)\n", "assert f(1)", Some("assert f(2)")),
        ("# why\nassert f(1)\n", "", "assert f(1)", None),
        ("x=1\nassert f(1)\n", "x = 1\nassert f(2)\n", "assert f(1)", Some("assert f(2)")),
        ("x=1\nassert f(1)\n", "x = 1\n", "assert f(1)", None),
        ("assert f(1)\n", "if False:\n    assert f(1)\n", "assert f(1)", Some("if False:")),
    ];
    for (old, new, before, after) in rows {
        let edits = split(vec![changed("tests/a.py", old, new)]).changed_tests;
        assert_eq!((edits[0].before.as_deref(), edits[0].after.as_deref()), (Some(before), after), "{new}");
    }
}

#[test]
fn a_stub_beside_a_test_is_no_part_of_it() {
    let rust = "fn stub() {}\n#[test]\nfn a() {}\nfn other() {}\n";
    for (path, text, expected) in
        [("tests/a.py", "a\nb\nc\nd\n", Some(1..=4)), ("a.py", "a\nb\nc\nd\n", None), ("a.rs", rust, Some(2..=3))]
    {
        let parts = split(vec![changed(path, "", text)]).tests_within(&Span { path: path.into(), first: 1, last: 4 });
        assert_eq!(Vec::from_iter(parts.iter().map(|part| part.first..=part.last)), Vec::from_iter(expected), "{path}");
    }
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

#[test]
fn a_hunk_with_both_code_and_an_inline_test_is_taken_apart() {
    let old = "// é\nfn f() { 1 }\n#[cfg(test)]\nmod tests { fn a() {} }\n";
    let new = "// é\nfn f() { 2 }\n#[cfg(test)]\nmod tests { fn b() {} }\n#[tokio::test]\nfn c() {}\n";
    let found = split(vec![changed("src/lib.rs", old, new)]);
    let undone = hunks("src/lib.rs", old, new)[0].undo.as_ref().unwrap().apply(new.as_bytes());
    assert_eq!(found.spliced[0].1.replace("\n\n", "\n"), new.replace("{ 2 }", "{ 1 }"));
    assert_eq!(undone, new.replace("{ 2 }", "{ 1 }").as_bytes());
    assert_eq!(found.changed_tests.len(), 1);

    let code = "#[cfg(not(test))]\nfn f() {}\n#[cfg(any(test, unix))]\nfn g() {}\n";
    assert!(split(vec![changed("src/lib.rs", "\n", code), changed("src/a.rs", "\n", "fn {")]).spliced.is_empty());

    let lib = changed("src/lib.rs", "\n", "mod tax;\n#[cfg(test)]\nmod checks;\n");
    let found = split(vec![
        lib,
        changed("src/tax.rs", "", "#[test]\nfn a() {}"),
        changed("src/checks.rs", "", "fn helper() {}"),
    ]);
    assert_eq!((found.test_files, found.with_new_items), (vec!["src/checks.rs".into()], vec!["src/tax.rs".into()]));
}

#[test]
fn a_new_test_module_does_not_take_the_brace_of_the_function_above_it() {
    let tests = "\n#[cfg(test)]\nmod tests {\n    fn a() {}\n}\n";
    let new = format!("fn f() {{\n    2\n}}\n{tests}");
    let found = hunks("src/lib.rs", "fn f() {\n    1\n}\n", &new);
    assert_eq!(found[0].undo.as_ref().unwrap().apply(new.as_bytes()), new.replace('2', "1").as_bytes());
}

#[test]
fn a_hunk_does_not_reach_across_a_doctest() {
    let old = "/// ```\n/// f();\n/// ```\nfn f() {}\n";
    let found = hunks("src/lib.rs", old, &format!("// why\n{}", old.replace("fn f", "fn g")));
    assert_eq!(Vec::from_iter(found.iter().map(|hunk| hunk.line)), [5]);
}

#[test]
fn line_ends_do_not_move_a_hunk() {
    let found = hunks("a.py", "a\nb\nc\n", "a\r\nb");
    assert_eq!(Vec::from_iter(found.iter().map(|hunk| hunk.line)), [3]);
    assert_eq!(found[0].undo.as_ref().unwrap().apply(b"a\r\nb"), b"a\r\nb\nc\n");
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
    for (path, old, new, hunk_count, edit_count) in rows {
        let found = hunks(path, old, new);
        let edits = split(vec![changed(path, old, new)]).changed_tests;
        assert_eq!((found.len(), edits.len()), (hunk_count, edit_count), "{path}: {new}");
        for hunk in found {
            assert_eq!(hunk.undo.unwrap().apply(new.as_bytes()), old.as_bytes(), "{path}: {new}");
            assert_eq!(hunk.redo.unwrap().apply(old.as_bytes()), new.as_bytes(), "{path}: {new}");
        }
    }
}

#[test]
fn deleting_an_empty_file_is_a_removal() {
    let change = Change { path: "shop/__init__.py".into(), deleted: true, ..Change::default() };
    let found = split(vec![ChangedFile { change, is_test: false, texts: None }]);
    assert_eq!(code_diff::hunks(&found.code[0]), [CodeHunk::whole_file("shop/__init__.py", HunkKind::Removal)]);
}

#[test]
fn only_more_imports_and_more_tests_cannot_affect_another_file() {
    let old =
        "from a import b\nLIMIT = 1\ndef check(x):\n    assert x\nclass A:\n    def test_a(s):\n        check(1)\n";
    let rows = [
        ("import b", "import b, c", false),
        ("check(1)\n", "check(1)\n    @mark\n    def test_b(s):\n        check(2)\n", false),
        ("check(1)\n", "check(1)\n        check(2)\n", false),
        ("class A", "def other():\n    pass\nclass A", false),
        ("assert x", "assert x  # why", false),
        ("    assert x", "    return\n    assert x", true),
        ("assert x", "assert x or 1", true),
        ("LIMIT = 1", "LIMIT = 2", true),
        ("check(1)", "check(2)", true),
        ("from a", "from c", true),
    ];
    for (from, to, expected) in rows {
        let found = may_affect_others("test_a.py", old, &old.replace(from, to), &["test_a"].into());
        assert_eq!(found, expected, "{to}");
    }
}
