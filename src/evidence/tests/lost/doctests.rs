use std::collections::BTreeSet;

use super::{all_but, run};
use crate::evidence::lost::Missing;
use crate::model::{TestRun, TestRunner};

#[test]
fn a_doctest_of_another_module_stands_for_one_only_if_its_file_was_renamed() {
    for (renamed, lost) in [("a.py::a.parse", ""), ("", "a.py::a.parse")] {
        let mut missing = Missing::between(&run("0 +a.py::a.parse"), &run("0 +b.py::b.parse"));
        missing.forgive_moved(&[renamed].into(), &["a.py", "b.py"].into());
        assert_eq!(missing.lost.join(" "), lost);
    }
}

/// From words such as `+a.py::a.f=f(1);g(2)`: a result, and that doctest's examples.
fn doctests(text: &str) -> TestRun {
    let tests = Vec::from_iter(text.split(' ').map(|word| word.split_once('=').unwrap()));
    let mut run = run(&tests.iter().fold("0".to_owned(), |all, (result, _)| format!("{all} {result}")));
    let examples = tests.iter().map(|(result, all)| (result[1..].into(), all.split(';').map(String::from).collect()));
    run.reports.get_mut(&TestRunner::Pytest).unwrap().examples = examples.collect();
    run
}

#[test]
fn a_doctest_is_lost_only_if_one_of_its_examples_is() {
    // The base, the head, and what is lost.
    let rows = [
        ("+a.py::a.f=f(1)", "+b.py::b.f=f(1)", ""),
        ("+a.py::a.f=a.f(1)", "+p/b.py::p.b.g=p.b.g(1);g(2)", ""),
        ("+a.py::a.Old.f=Old().f(1)", "+a.py::a.Base.f=Old().f(1)", ""),
        ("+a.md::a.md=x;f(1) +b.md::b.md=x;f(2)", "+b.md::b.md=x;f(2);f(1)", ""),
        ("+a.py::a.f=f(1)", "+a.py::a.g=g(2)", "a.py::a.f"),
        ("+a.py::a.f=f(1);f(2)", "+b.py::b.f=f(1)", "a.py::a.f"),
        ("+a.py::a.f=f(1)", "~b.py::b.f=f(1)", "a.py::a.f"),
        ("+a.py::a.f=f(1)", "~a.py::a.f=f(1) +b.py::b.f=f(1)", "a.py::a.f"),
        ("+a.py::a.f=f(1) +a.py::a.g=f(1)", "+a.py::a.g=f(1)", "a.py::a.f"),
        ("+1.md::1.md=f(1)", "+2.md::2.md=f(2)", "1.md::1.md"),
        ("+a/x.md::x.md=f(1)", "+b/x.md::x.md=f(2)", "a/x.md::x.md"),
    ];
    for (base, head, lost) in rows {
        let mut missing = Missing::between(&doctests(base), &doctests(head));
        missing.forgive_moved(&BTreeSet::new(), &["a.py", "1.md", "a/x.md"].into());
        missing.forgive_regrouped(&all_but("", &missing));
        assert_eq!(missing.lost.join(" "), lost, "{base} / {head}");
    }
}
