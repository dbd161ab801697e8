//! Holds the docs against the binary.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use regex::Regex;
use serde_json::Value;

use crate::support::docs::{examples, project_file};
use crate::support::github::GitHub;
use crate::support::{Text, World};

fn pages() -> Vec<String> {
    let entries = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs").read_dir().unwrap();
    let names = entries.map(|entry| format!("docs/{}", entry.unwrap().file_name().display()));
    names.filter(|name| name.ends_with(".md")).chain(["README.md".into()]).collect()
}

/// The first group of each match.
fn found(pattern: &str, text: &str) -> BTreeSet<String> {
    Regex::new(pattern).unwrap().captures_iter(text).map(|groups| groups[1].to_owned()).collect()
}

/// The first two cells of each table row that starts with code.
fn rows(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let mut cells = text.lines().filter(|line| line.starts_with("| `")).map(|line| line[2..].split(" | "));
    std::iter::from_fn(move || cells.next().map(|mut row| (row.next().unwrap(), row.next().unwrap())))
}

#[test]
fn the_command_reference_has_every_command_and_option_and_each_help_an_example() {
    let world = World::usual();
    let page = project_file("docs/commands.md");
    let (commands, rest) = page.split_once("| Global option").unwrap();
    let documented =
        rows(commands).map(|(usage, _)| (usage.split([' ', '`']).nth(1).unwrap(), found(r"(--[a-z-]+)", usage)));
    let documented: BTreeMap<_, _> = documented.collect();

    let options =
        |help: &str| &found(r"(?m)^ {2,6}(?:-\w, )?(--[a-z-]+)", help) - &["--help".into(), "--version".into()].into();
    let help = world.dispatch(&["--help"]).ok().stdout;
    let global = options(&help);
    let names = found(r"(?m)^  ([a-z]+)  ", &help);
    assert_eq!(found(r"(?m)^\| `(--[a-z-]+)", rest), global);
    let real = names.iter().filter(|name| *name != "help").map(|name| {
        let help = world.dispatch(&[name, "--help"]).ok().stdout;
        help.split_once("\nExample")
            .unwrap_or_else(|| panic!("no example in {help}"))
            .1
            .has(&format!("dispatch {name}"));
        (name.as_str(), &options(&help) - &global)
    });
    assert_eq!(documented, real.collect());
}

fn keys(name: &str, schema: &Value) -> Vec<(String, Value)> {
    match schema["properties"].as_object() {
        Some(inner) => inner.iter().flat_map(|(key, schema)| keys(&format!("{name}.{key}"), schema)).collect(),
        None => vec![(name[1..].into(), schema["default"].clone())],
    }
}

#[test]
fn the_configuration_reference_has_every_key_with_its_default() {
    let schema = serde_json::from_str(&World::usual().dispatch(&["schema"]).ok().stdout).unwrap();
    let real: BTreeMap<_, _> = keys("", &schema).into_iter().collect();
    let page = project_file("docs/configuration.md");
    let rows = rows(page.split("\n## Variables").next().unwrap());
    let documented =
        rows.flat_map(|(names, default)| found("`(.+?)`", names).into_iter().map(move |name| (name, default)));
    let documented: BTreeMap<_, _> = documented.collect();
    assert_eq!(Vec::from_iter(documented.keys()), Vec::from_iter(real.keys()));

    let meaning = |value: &Value| {
        let time = value.as_str().and_then(|text| humantime::parse_duration(text).ok());
        time.map(|time| time.as_secs_f64()).or(value.as_f64()).map_or(value.clone(), Value::from)
    };
    for (key, default) in real.iter().filter(|(_, default)| !default.is_null()) {
        let stated = serde_json::from_str(documented[key].trim_matches('`')).unwrap_or_default();
        assert_eq!(meaning(&stated), meaning(default), "{key}");
    }
}

#[test]
fn every_example_of_a_configuration_is_accepted() {
    let github = GitHub::green("");
    let mut tried = 0;
    let usual: toml::Table = github.world.read("repo/.dispatch/config.toml").parse().unwrap();
    for page in pages() {
        for example in examples(&page, "toml") {
            let mut config: toml::Table = example.parse().unwrap_or_else(|error| panic!("{page}: {error}"));
            config.entry("checks").or_insert(usual["checks"].clone());
            // Whatever forge it names, only the stand-in can be reached.
            let forge = config.entry("forge").or_insert(toml::Table::new().into()).as_table_mut().unwrap();
            forge.extend(usual["forge"].as_table().unwrap().clone());
            github.world.write("example/config.toml", &config.to_string());
            let output = github.world.dispatch(&["--config", "../example", "status", "--json"]);
            assert!(output.code == Some(0), "{page}:\n{example}\n{output}");
            tried += 1;
        }
    }
    assert!(tried > 5);
}

#[test]
fn every_link_between_pages_leads_somewhere() {
    let anchor = |heading: &String| {
        let words = Regex::new(r"\]\(.*?\)|[^\w -]").unwrap().replace_all(heading, "").into_owned();
        words.to_lowercase().replace(' ', "-")
    };
    for page in pages() {
        for link in found(r"\]\(([^):]+)\)", &project_file(&page)) {
            let (file, part) = link.split_once('#').unwrap_or((&link, ""));
            let target = if file.is_empty() { page.clone().into() } else { Path::new(&page).with_file_name(file) };
            let has_part = || {
                found(r"(?m)^#+ (.+)", &project_file(target.to_str().unwrap()))
                    .iter()
                    .any(|heading| anchor(heading) == part)
            };
            let exists = Path::new(env!("CARGO_MANIFEST_DIR")).join(&target).exists();
            assert!(exists && (part.is_empty() || has_part()), "{page} links to {link}");
        }
    }
}
