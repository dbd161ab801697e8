//! `init` and `doctor` in a project where some tests already fail.

use super::project::Project;
use crate::support::Text;

const CONFIG: &str = "repo/.dispatch/config.toml";
const FIRST: &str = "import os\ndef test_good(): pass\ndef test_old(): assert os.path.exists('$WORLD/fixed')\n\
                     def test_flaky(): seen = os.path.exists('$WORLD/seen'); open('$WORLD/seen', 'w'); assert seen\n";
const SECOND: &str = "def test_good(): pass\ndef test_hidden(): assert False\n";

#[test]
fn init_lists_the_tests_that_keep_failing_and_doctor_keeps_the_list_true() {
    let command = "pytest -q test_a.py && pytest -q test_b.py";
    let world = Project::new(command, "", &[("test_a.py", FIRST), ("test_b.py", SECOND)]).world;
    let doctor = |known: &str, code| {
        let config = world.git(&["show", "main~:.dispatch/config.toml"]);
        world.write(CONFIG, &config.replace("[evidence]", &format!("[evidence]\nknown_failures = [{known}]")));
        world.dispatch(&["doctor"]).exits(code).stdout
    };
    world.git(&["rm", "--quiet", "-r", ".dispatch"]);
    world.commit("Have no configuration");

    let said = world.dispatch(&["init", "--sandbox", "none", "--test", command]).ok().stderr;

    said.has("leaves 2 failing tests out").has("only once: `test_a.py::test_flaky`").lacks("no task can start");
    let written: toml::Table = world.read(CONFIG).parse().unwrap();
    assert_eq!(written["evidence"]["known_failures"], vec!["test_a.py::test_old", "test_b.py::test_hidden"].into());

    doctor("'*old'", 69).has(r#"known_failures = ["*old", "test_b.py::test_hidden"]"#);
    world.write("fixed", "");
    let page = doctor("'*old', '*hidden', '*gone'", 0);
    page.has("ok   checks.test").has("passing again: `*old`; no test matches `*gone`").lacks("hidden");
}
