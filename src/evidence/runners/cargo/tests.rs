use super::selection::{Rules, may_set_runner};
use super::{Cargo, Passed, Runner, TestReport};
use crate::evidence::runners::nextest::Nextest;
use crate::evidence::runners::tests::brief;
use crate::model::{Selection, is_known_failure};

#[test]
fn printed_results() {
    let cargo = |rest: &str| {
        format!(
            "     Running unittests src/lib.rs (target/debug/deps/shop-0123456789abcdef)\n\nrunning 2 tests\n{rest}"
        )
    };
    let rows = [
        (cargo("test a - should panic ... ok\ntest b ... ignored, slow\ntest result: ok. 1 passed; 0 failed;"), "+shop::a ~shop::b"),
        (cargo("test a ... a child's output\nok\ntest result: ok. 1 passed; 0 failed;"), "+shop::a"),
        (cargo("test a ... FAILED\nfailures:\ntest fake ... ok\n    b\nfailures:\n    a\ntest result: FAILED. 0 passed; 1 failed;"), "-shop::a"),
        (cargo("test a ... ok\ntest fake ... ok\ntest result: ok. 1 passed; 0 failed;"), "…"),
        (cargo("test a ... ok\ntest b ... "), "…"),
        ("   Doc-tests shop\nrunning 1 test\ntest src/lib.rs - f (line 3) ... ok\ntest result: ok. 1 passed; 0 failed;".into(), "+shop::src/lib.rs - f"),
        (cargo("test a ... ok\ntest b.rs - f (line 3) - compile ... ok\ntest result: ok. 2 passed; 0 failed;"), "+shop::a"),
        ("error[E0425]: cannot find `f`\nerror: could not compile `shop` (lib test)".into(), "!"),
        ("\nrunning 2 tests\n..\ntest result: ok. 2 passed; 0 failed;".into(), ""),
    ];
    for (text, expected) in rows {
        assert_eq!(brief(&super::parse(&text)), expected, "{text}");
    }
}

#[test]
fn merged_doctests_and_quiet_runs() {
    let block = |line: &str| format!("\nrunning 1 test\n{line}\ntest result: ok. 1 passed; 0 failed;\n");
    let merged = block("test src/lib.rs - f (line 9) - should panic ... ok");
    let alone = block("test src/lib.rs - (line 1) - compile fail ... ok");
    let doctests = format!("   Doc-tests shop\n{merged}{alone}");
    assert_eq!(brief(&super::parse(&doctests)), "+shop::src/lib.rs +shop::src/lib.rs - f");

    let quiet = format!("     Running tests (/t/deps/shop-0123456789abcdef)\n{}{}", block("test a ... ok"), block("."));
    assert_eq!(brief(&super::parse(&quiet)), "+shop::a");
}

#[test]
fn the_tests_that_a_file_holds() {
    // The path, the text, its ids, and ids from elsewhere.
    let inline = "fn total() {} mod tax; #[cfg(test)] mod tests { #[test] fn a() {} #[rstest] fn b() {} }";
    let rows: [(&dyn Runner, _, _, _, _); _] = [
        (&Cargo, "src/lib.rs", inline, "s::tests::a s::tests::b::case_1", "s::tax::tests::a s::tests::ab it::total"),
        (&Cargo, "c/src/a/mod.rs", inline, "s::a::tests::a", "s::tests::a s::b::a::tests::a"),
        (&Cargo, "src/a/tests.rs", "cases!{} mod b;", "s::a::tests::x::y", "s::a::tests::b::y s::a::x"),
        (&Cargo, "src/lib.rs", "thread_local!{} case!(a);", "s::a", "it::b"),
        (&Cargo, "src/bin/my-tool.rs", "#[test] fn a() {}", "my_tool::a", "s::a"),
        (&Cargo, "tests/my-it.rs", "cases!{}", "all::my-it::a my_it::a", "other::a"),
        (&Cargo, "tests/cli/run.rs", "#[tokio::test] async fn a() {}", "cli::run::a", "cli::a cli::stop::a"),
        (&Cargo, "tests/cli/main.rs", "#[test] fn a() {}", "cli::a", "s::a"),
        (&Cargo, "src/moved.rs", "#[test] fn a() {}", "s::renamed::a", "s::renamed::b"),
        (&Cargo, "src/a.rs", "fn a() {}", "", "s::a::a"),
        (&Cargo, "src/a.rs", "fn {", "", "s::a::a"),
        (&Nextest, "src/lib.rs", inline, "s::bin/t::tests::a s::tests::a", "s::tax::tests::b::c::d s::it::total"),
        (&Nextest, "tests/my-it.rs", "cases!{}", "s::my-it::a", "s::a s::other::a"),
    ];
    for (runner, path, text, own, others) in rows {
        let mut report = TestReport::default();
        own.split_whitespace().chain(others.split(' ')).for_each(|id| report.add(id, Passed));
        assert_eq!(runner.tests_in(&report, path, text), own.split_whitespace().collect::<Vec<_>>(), "{path}: {text}");

        let rules = Rules::new(&Selection::Files(vec![path.into()]), &[], |_| text.into());
        let is_kept = |id| rules.kept.iter().any(|pattern| is_known_failure(pattern, id));
        assert!(own.split_whitespace().all(is_kept) && rules.kept.is_empty() == own.is_empty(), "{:?}", rules.kept);
    }
}

#[test]
fn an_id_without_its_place() {
    let rows = [("s::a::tests::b", "b"), ("s::src/a.rs - a::S<T>::f", "f"), ("s::src/lib.rs", "lib.rs")];
    let mut report = TestReport::default();
    for (id, expected) in rows {
        assert_eq!(Cargo.local_name(id), expected);
        report.add(id, Passed);
    }
    assert_eq!(Cargo.tests_in(&report, "backend/src/a.rs", ""), [rows[1].0]);
}

#[test]
fn doctests_run_where_one_may_be_wanted() {
    let list = |item: &str| vec![item.to_owned()];
    let rows = [
        (Selection::All, true),
        (Selection::Tests(list("s::a")), false),
        (Selection::Tests(list("s::src/lib.rs - f")), true),
        (Selection::KnownFailures, true),
        (Selection::Files(list("src/documented.rs")), true),
        (Selection::Files(list("src/plain.rs")), false),
    ];
    let read =
        |path: &str| if path.contains("documented") { "/// ```\n/// ```\nfn f() {}".into() } else { String::new() };
    for (only, expected) in rows {
        assert_eq!(Rules::new(&only, &list("s::*"), read).has_doctests, expected, "{only:?}");
    }
}

#[test]
fn configurations_with_a_runner() {
    let rows = [
        ("[target.'cfg(all())']\nrunner = 'sudo'", true),
        ("target.x86_64-unknown-linux-gnu.runner = 'valgrind'", true),
        ("include = ['more.toml']", true),
        ("[target.wasm32-wasip1]\nrunner = 'wasmtime'", false),
        ("[target.x86_64-unknown-linux-gnu]\nlinker = 'runner'", false),
    ];
    for (config, expected) in rows {
        assert_eq!(may_set_runner(config), expected, "{config}");
    }
}
