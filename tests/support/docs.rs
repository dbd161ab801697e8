//! The manual, for the tests that keep it true.

use std::fs;
use std::path::Path;

pub fn project_file(path: &str) -> String {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(path))
        .unwrap_or_else(|error| panic!("{path}: {error}"))
}

/// The page's fenced blocks in one language.
pub fn examples(page: &str, language: &str) -> Vec<String> {
    let block = |rest: &str| rest.split_once("\n```").unwrap().0.into();
    project_file(page).split(&format!("\n```{language}\n")).skip(1).map(block).collect()
}

/// The first such block of the recipes that holds these words.
pub fn recipe(language: &str, words: &str) -> String {
    let found = examples("docs/recipes.md", language).into_iter().find(|block| block.contains(words));
    found.unwrap_or_else(|| panic!("no recipe has {words:?}")) + "\n"
}
