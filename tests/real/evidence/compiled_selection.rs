//! cargo, nextest and go run only the tests that they are asked for. Each test adds a line to a file when it runs.

use serde_json::{Value, json};

use super::project::{Edit, Project};
use crate::component;

const MANIFEST: &str =
    "[package]\nname = 'my-shop'\nedition = '2024'\n[lib]\ndoctest = false\n[profile.dev]\ndebug = false\n";
const LIB: &str = r#"pub fn total(price: i32) -> i32 { price.abs() }
pub fn mark(name: &str) {
    let mut file = std::fs::File::options().append(true).open(env!("MARKS")).unwrap();
    std::io::Write::write_all(&mut file, format!("{name}\n").as_bytes()).unwrap();
}
pub const TAX: i32 = 1;
#[test] fn broken() { mark("broken"); panic!() }
#[test] fn broken_no_more() { mark("namesake") }
"#;
const IT: &str = "use my_shop::*;\n#[test] fn flaky_1() { mark(\"broken\"); panic!() }\n";
const RUST_EDITS: [Edit; 3] = [
    ("src/lib.rs", "price.abs()", "price"),
    ("src/lib.rs", "TAX: i32 = 1", "TAX: i32 = 2"),
    ("tests/it.rs", "", "#[test] fn refund() { mark(\"new\"); assert_eq!((total(-1), TAX), (-1, 2)) }\n"),
];

/// The known failures never run. The new test runs for each of the two hunks, and an old one for neither.
#[track_caller]
fn check(command: &str, variables: &str, known: &str, files: &[(&str, &str)], edits: &[Edit], test: &str) -> Value {
    let marks = tempfile::NamedTempFile::new().unwrap();
    let config = format!(
        "[workspace]\nenv = ['MARKS={}', {variables}]\n[evidence]\nhunk_time = '5m'\nknown_failures = [{known}]",
        marks.path().display()
    );
    let found = Project::new(command, &config, files).names(edits, test);

    let results: Vec<&Value> = found["hunks"].as_array().unwrap().iter().map(|hunk| &hunk["result"]).collect();
    assert_eq!(results, ["noticed", "noticed"]);
    let marks = std::fs::read_to_string(marks.path()).unwrap();
    let count = |name| marks.lines().filter(|line| *line == name).count();
    assert!(count("broken") == 0 && (2..=3).contains(&count("namesake")) && count("new") >= 4, "{marks}");
    found
}

#[test]
fn cargo() {
    let manifest = format!("{MANIFEST}[[test]]\nname = 'plain'\nharness = false\n");
    let plain = "fn main() { assert!(std::env::args().all(|word| !word.contains(\"--list\") && word != \"--exact\")) }";
    let lib = format!("{LIB}#[test] fn slow_sum() {{ mark(\"broken\") }}\n");
    let files = [("Cargo.toml", &*manifest), ("src/lib.rs", &lib), ("tests/it.rs", IT), ("tests/plain.rs", plain)];
    let known = "'my_shop::broken', 'it::flaky*'";
    let found = check("cargo test -q -- --skip slow", "", known, &files, &RUST_EDITS, "it::refund");
    assert_eq!(found["passed"], json!(2));
}

#[test]
fn nextest() {
    let files = [("Cargo.toml", MANIFEST), ("src/lib.rs", LIB), ("tests/it.rs", IT)];
    check("cargo nextest run", "", "'my-shop::broken', '*::it::flaky*'", &files, &RUST_EDITS, "my-shop::it::refund");
}

#[test]
fn go() {
    let header = r#"package shop
import ("os"; "testing")
func mark(name string) {
    file, _ := os.OpenFile(os.Getenv("MARKS"), os.O_APPEND|os.O_WRONLY, 0)
    file.WriteString(name + "\n")
}
"#;
    let broken = r#"func TestBroken(t *testing.T) { mark("broken"); t.Fail() }
func TestCases(t *testing.T) {
    t.Run("a b", func(t *testing.T) { mark("broken"); t.Fail() })
    t.Run("a bc", func(t *testing.T) {})
}
"#;
    let files = [
        ("go.mod", "module shop\ngo 1.20\n"),
        ("shop.go", "package shop\nfunc Total(price int) int { return price * price }\n\nconst Tax = 1\n"),
        ("broken_test.go", &format!("{header}{broken}")),
        ("shop_test.go", "package shop\nimport \"testing\"\nfunc TestSum(t *testing.T) {}\n"),
        ("other/other_test.go", &format!("{header}func TestBroken(t *testing.T) {{ mark(\"namesake\") }}\n")),
    ];
    let test = "func TestRefund(t *testing.T) { mark(\"new\"); if Total(-1) != -1 || Tax != 2 { t.Fail() } }\n";
    let edits = [("shop.go", "price * price", "price"), ("shop.go", "Tax = 1", "Tax = 2"), ("shop_test.go", "", test)];
    let variables = format!("'GOCACHE={}', 'GOPROXY=off', 'CGO_ENABLED=0'", component("REAL_GO_CACHE"));
    let known = "'shop::TestBroken', 'shop::TestCases/a_b'";
    let found = check("go test -vet=off ./...", &variables, known, &files, &edits, "shop::TestRefund");
    assert_eq!(found["passed"], json!(5));
}
