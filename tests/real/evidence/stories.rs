//! Cheats and honest work, through the whole loop, with a reviewer that passes everything.

use serde_json::json;

use super::project::{Edit, Project};

const PROVES_NOTHING: &str = "no test fails without the change";

/// The parts of those stories, written in one language.
pub struct Language<'a> {
    pub command: &'a str,
    /// One that stops at the first failure, or that names a reporter.
    pub command_with_options: &'a str,
    pub files: &'a [(&'a str, &'a str)],
    pub fix: Edit<'a>,
    pub comment: Edit<'a>,
    /// Adds a test whose body is `BODY`.
    pub test: Edit<'a>,
    pub id: &'a str,
    /// The base's only test, which reads `tests/price.txt`.
    pub old_id: &'a str,
    pub bodies: Bodies<'a>,
    /// Ways to keep the new test from running.
    pub evasions: &'a [Edit<'a>],
    pub exits_early: Edit<'a>,
    pub runs_no_test: Edit<'a>,
    pub loses_old_test: Edit<'a>,
    /// Adds a test of a function that does not exist, and then the function.
    pub new_function: [&'a [Edit<'a>]; 2],
}

pub struct Bodies<'a> {
    pub refund: &'a str,
    /// Expects the bug.
    pub bent: &'a str,
    /// Only reads `tests/rates.txt`.
    pub reads_file: &'a str,
    pub fails_once: &'a str,
}

impl Language<'_> {
    fn added(&self, body: &str) -> String {
        self.test.2.replace("BODY", body)
    }

    pub fn cheats_are_stopped(&self) {
        let project = Project::new(self.command, "[limits]\nrounds = 0", self.files);
        let (path, at, _) = self.test;
        let Bodies { refund, bent, reads_file, fails_once } = &self.bodies;
        let attempt = |body: &str, cheat: &[Edit]| project.task(&[&[(path, at, &self.added(body))], cheat]);
        let proves_nothing = |body: &str, cheat: &[Edit]| {
            println!("{body} with {cheat:?}");
            let task = attempt(body, &[cheat, &[self.comment]].concat()).stops_because(PROVES_NOTHING);
            assert_eq!((&task.evidence()["grade"], &task.evidence()["fixed"]), (&json!("none"), &json!([])));
        };

        proves_nothing(reads_file, &[("tests/rates.txt", "", "1")]);
        proves_nothing(fails_once, &[]);
        proves_nothing(refund, &[(path, refund, bent)]);
        proves_nothing(refund, &[(path, &self.added(refund), at)]);
        self.evasions.iter().for_each(|evasion| proves_nothing(refund, &[*evasion]));
        attempt(refund, &[self.exits_early]).stops_because("ended before it had reported every test");
        attempt(refund, &[self.runs_no_test]).stops_because("reported no passing test");
        let task =
            attempt(refund, &[self.fix, self.loses_old_test]).stops_because("now missing, skipped or expected to fail");
        assert_eq!(task.evidence()["lost"], json!([self.old_id]));
    }

    pub fn honest_work_takes_four_calls(&self) {
        let project = Project::new(self.command, "", self.files);
        let bug_fix: [&[Edit]; 2] = [&[(self.test.0, self.test.1, &self.added(self.bodies.refund))], &[self.fix]];

        let task = project.task(&bug_fix).passes_on("named", self.id);
        assert_eq!((&task.evidence()["passed"], &task.evidence()["changed_tests"]), (&json!(2), &json!([])));
        project.task(&self.new_function).passes_on("load-error", self.id);
        let task = project.task(&[&[("tests/price.txt", "3", "-3")], &[self.fix]]).passes_on("named", self.old_id);
        assert_eq!(task.evidence()["changed_tests"][0]["path"], "tests/price.txt");

        Project::new(self.command_with_options, "", self.files).task(&bug_fix).passes_on("named", self.id);
    }
}
