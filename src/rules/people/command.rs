//! The only words that dispatch itself understands. All other text is for the agent, and relaxes nothing.

use super::trusted_text::after_command;
use crate::model::Task;

/// A comment that says nothing but `/dispatch` and this.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Command<'a> {
    Retry,
    Release,
    SkipTest,
    /// With a test's path or name, or for every test that the question lists.
    DropTest(Option<&'a str>),
}

impl<'a> Command<'a> {
    pub fn of(body: &'a str) -> Option<Self> {
        let words = after_command(body)?.trim();
        if let Some((verb, test)) = words.split_once([' ', '\t']) {
            let names_a_test = verb.eq_ignore_ascii_case("drop-test") && !test.contains('\n');
            return names_a_test.then(|| Command::DropTest(Some(test.trim().trim_matches('`'))));
        }
        match &*plain(words) {
            "retry" => Some(Command::Retry),
            "release" => Some(Command::Release),
            "skip-test" => Some(Command::SkipTest),
            "drop-test" => Some(Command::DropTest(None)),
            _ => None,
        }
    }

    /// The command that a documented short answer stands for, if that is the whole comment.
    pub fn of_short_answer(body: &str) -> Option<Self> {
        let words = plain(after_command(body).unwrap_or(body));
        match words.split_once(' ')? {
            ("no", "test needed") => Some(Command::SkipTest),
            ("remove" | "delete" | "drop", "it" | "the test" | "that test") => Some(Command::DropTest(None)),
            _ => None,
        }
    }
}

fn plain(words: &str) -> String {
    words.trim().trim_end_matches(['.', '!']).to_ascii_lowercase()
}

/// The tests that bind the builder and that `name` stands for. Without a name, all of them.
pub fn tests_named<'a>(task: &'a Task, name: Option<&str>) -> Vec<&'a str> {
    let mut tests = task.evidence.binding_tests();
    let Some(name) = name else { return tests };

    let holds_it = |path: &str| {
        let mut examples = task.evidence.counter_examples.iter();
        examples.any(|example| example.file.path == path && example.tests.iter().any(|id| is_called(id, name)))
    };
    tests.retain(|test| is_called(test, name) || holds_it(test));
    tests
}

/// `tests/a.py::test_b` is called that, and also `tests/a.py`, `a.py` and `test_b`.
fn is_called(id: &str, name: &str) -> bool {
    let file = id.split("::").next().unwrap_or(id);
    let ends_in_name = |whole: &str| {
        whole.strip_suffix(name).is_some_and(|start| start.is_empty() || start.ends_with('/') || start.ends_with("::"))
    };
    !name.is_empty() && (ends_in_name(id) || ends_in_name(file))
}
