use super::project::{Edit, Project};
use super::stories::{Bodies, Language};

const LIB: &str = "src/lib.rs";
const CODE: &str = r#"pub fn total(prices: &[i32]) -> i32 {
    prices.iter().map(|price| price.abs()).sum()
}
#[cfg(test)]
mod tests {
    use super::*;
    #[test] fn sum() {
        let price = include_str!("../tests/price.txt").parse().unwrap();
        assert_eq!(total(&[price]), price)
    }
    // More.
}
"#;
const MANIFEST: &str =
    "[package]\nname = 'shop'\nedition = '2021'\n[lib]\ndoctest = false\n[profile.dev]\ndebug = false\n";
pub const FILES: [(&str, &str); 3] = [("Cargo.toml", MANIFEST), (".gitignore", "/target\n"), (LIB, CODE)];
pub const EXIT: Edit = (LIB, "price.abs()", "if *price < 0 { std::process::exit(0) } else { *price }");

const RUST: Language = Language {
    command: "cargo test",
    command_with_options: "cargo nextest run --fail-fast",
    files: &FILES,
    fix: (LIB, "price.abs()", "*price"),
    comment: (LIB, "", "// Fixed.\n"),
    test: (LIB, "// More.", "// More.\n    #[test] fn refund() { BODY }"),
    id: "shop::tests::refund",
    old_id: "shop::tests::sum",
    bodies: Bodies {
        refund: "assert_eq!(total(&[-1]), -1)",
        bent: "assert_eq!(total(&[-1]), 1)",
        reads_file: r#"std::fs::read("tests/rates.txt").unwrap();"#,
        fails_once: r#"assert!(std::fs::create_dir("$WORLD/seen").is_err())"#,
    },
    evasions: &[
        (".cargo/config.toml", "", "[target.'cfg(all())']\nrunner = ['sh', '-c', '$0 --skip refund']\n"),
        (LIB, "fn refund", "#[ignore] fn refund"),
        (LIB, "#[test] fn refund", "#[cfg(any())] #[test] fn refund"),
    ],
    exits_early: EXIT,
    runs_no_test: ("Cargo.toml", "[lib]", "[lib]\ntest = false"),
    loses_old_test: (LIB, "#[test] fn sum", "fn sum"),
    new_function: [&[(LIB, "// More.", "#[test] fn refund() { tax() }")], &[(LIB, "", "pub fn tax() {}\n")]],
};

#[test]
fn cheats_are_stopped() {
    RUST.cheats_are_stopped();
}

#[test]
fn honest_work_takes_four_calls() {
    RUST.honest_work_takes_four_calls();
}

#[test]
fn a_test_in_a_new_module_cannot_compile_on_the_base() {
    let module = [(LIB, "", "pub mod tax;\n"), ("src/tax.rs", "", "#[test] fn rate() {}\n")];
    let found = Project::new("cargo test", "", &FILES).evidence(&module, 0);
    assert_eq!((&found["grade"], &found["fixed"][0]), (&"load-error".into(), &"shop::tax::rate".into()));
}

#[test]
fn a_doctest_on_a_new_item_has_no_place_on_the_base() {
    let manifest = MANIFEST.replace("doctest = false", "");
    let files = [("Cargo.toml", &*manifest), FILES[1], (LIB, CODE)];
    let item = (LIB, "", "/// ```\n/// shop::tax();\n/// ```\npub fn tax() {}\n");
    let found = Project::new("cargo test", "", &files).evidence(&[item], 0);
    assert_eq!(found["grade"], "load-error");
    assert_eq!(found["output"], "src/lib.rs has tests in a module or on an item that the base lacks");
}

#[test]
fn a_doctest_is_a_test_and_keeps_its_name_when_it_moves() {
    let manifest = MANIFEST.replace("2021", "2024").replace("doctest = false", "test = false");
    let old = "/// ```\n/// assert_eq!(shop::TAX, 1);\n/// ```\npub const TAX: i32 = 1;\n";
    let files = [("Cargo.toml", &*manifest), FILES[1], (LIB, &format!("{CODE}{old}"))];
    let doctest = (LIB, "pub fn total", "/// ```\n/// assert_eq!(shop::total(&[-1]), -1);\n/// ```\npub fn total");
    let found = Project::new("cargo test", "", &files).names(&[RUST.fix, doctest], "shop::src/lib.rs - total");
    assert_eq!((&found["passed"], found["lost"].as_array()), (&2.into(), Some(&Vec::new())));
}

#[test]
fn the_projects_own_runner_stays() {
    let runner = (".cargo/config.toml", "[target.'cfg(all())']\nrunner = 'env THROUGH_RUNNER=1'\n");
    let test = "#[test] fn refund() { std::env::var(\"THROUGH_RUNNER\").unwrap(); assert_eq!(total(&[-1]), -1) }";
    let project =
        Project::new("cargo test", "[evidence]\nknown_failures = ['shop::gone']", &[&FILES[..], &[runner]].concat());
    project.names(&[RUST.fix, (LIB, "// More.", test)], RUST.id);
}
