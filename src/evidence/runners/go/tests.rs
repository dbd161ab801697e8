use super::selection::{function_of, known_tests, run_flag};
use super::{Go, Passed, Runner, TestReport};
use crate::evidence::runners::tests::brief;

#[test]
fn printed_results() {
    let rows = [
        (
            "--- FAIL: TestA (0.00s)\n    --- SKIP: TestA/x (0.00s)\nFAIL\nFAIL\tp\t0.1s\n--- PASS: TestA (0.00s)\nPASS\nok  \tq\t0.1s",
            "-p::TestA ~p::TestA/x +q::TestA",
        ),
        ("--- PASS: TestA (0.00s)\n=== RUN   TestB\nok  \tp\t0.1s", "+p::TestA …"),
        ("a_test.go:3:9: undefined: F\nFAIL\tp [build failed]\nFAIL", "!"),
        ("ok tests/greet_test.sh\nFAIL src/a.test.js", ""),
    ];
    for (text, expected) in rows {
        assert_eq!(brief(&super::parse(text)), expected, "{text}");
    }
}

#[test]
fn known_failures_become_patterns() {
    let tests = ["TestA", "TestAB"].map(String::from).into();
    let rows = [
        (" m/p::TestA ", "^TestA$"),
        ("m/q::TestA", ""),
        ("*/p::TestA*", "^TestA$|^TestAB$"),
        ("m/p::TestA/x/y,m/p::TestA/a|b*", r"^TestA$/^a\|b.*$|^TestA$/^x$/^y$"),
        ("m/p::TestA/x,m/p::TestA", "^TestA$"),
        ("t/a.py::TestA", ""),
    ];
    for (entries, expected) in rows {
        let found = known_tests("m/p", &tests, &entries.split(',').map(String::from).collect::<Vec<_>>());
        assert_eq!(found.into_iter().map(|(_, skip)| skip).collect::<Vec<_>>().join("|"), expected, "{entries}");
    }
}

#[test]
fn a_selection_is_of_whole_functions() {
    let rows = [("p::TestA/x y", Some("TestA")), ("p::Example", Some("Example")), ("a.js::Test it", None)];
    for (id, expected) in rows {
        assert_eq!(function_of(id), expected);
    }
    let flag = |count: u32| run_flag(&(0..count).map(|number| format!("Test{number}")).collect());
    assert_eq!([flag(0), flag(2), flag(20_000)], [" -test.run=^()$", " -test.run=^(Test0|Test1)$", ""]);
}

#[test]
fn the_tests_that_a_file_holds() {
    let mut report = TestReport::default();
    let ids = "m::TestA m/a::TestA m/a::TestA/x m/a::TestAB m/x/a::TestA m/a::TestSuite/TestM m/a::TestSuite/TestN";
    ids.split(' ').for_each(|id| report.add(id, Passed));
    let function = "func TestA(t *testing.T) {}";
    let rows = [
        ("a_test.go", function, "m::TestA"),
        ("backend/a/a_test.go", function, "m/a::TestA m/a::TestA/x"),
        ("x/a/a_test.go", function, "m/x/a::TestA"),
        ("a/a_test.go", "func (s *Suite) TestM() {}", "m/a::TestSuite/TestM"),
        ("a/a.go", function, ""),
    ];
    for (path, text, expected) in rows {
        assert_eq!(Go.tests_in(&report, path, text), expected.split_whitespace().collect::<Vec<_>>(), "{path}");
    }
}
