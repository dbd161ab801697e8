//! The one reader of workflows' triggers. A filter that cannot be understood is taken to let everything through.

use regex::Regex;
use yaml_rust2::{Yaml, YamlLoader};

use crate::model::{IssueNumber, conventions};

pub const GITHUB_FOLDER: &str = ".github/workflows/";
/// Where GitHub, Gitea and Forgejo look for workflows.
pub const FOLDERS: [&str; 3] = [GITHUB_FOLDER, ".gitea/workflows/", ".forgejo/workflows/"];

/// Whether the workflow runs the code of a task's pull request into `base`, or into any branch if that is None.
/// `pull_request_target` reports on a pull request too, but runs the base's code.
pub fn tests_pulls(text: &str, base: Option<&str>) -> bool {
    let branch = conventions::branch_name(IssueNumber(1), "");
    let events = [("pull_request", base), ("push", Some(branch.as_str()))];
    parse(text).is_some_and(|root| !triggers(&root, &events).is_empty())
}

pub struct Proposal<'a> {
    pub branch: &'a str,
    pub base: &'a str,
    pub paths: &'a [String],
}

/// A workflow that the pull request starts, or would start but for a path filter.
#[derive(Debug)]
pub struct Workflow {
    pub name: String,
    pub is_filtered: bool,
    jobs: Vec<String>,
}

impl Workflow {
    /// None if no pull request from this branch starts it.
    pub fn read(path: &str, text: &str, proposal: &Proposal) -> Option<Self> {
        let file = path.rsplit('/').next().unwrap_or(path);
        let Some(root) = parse(text) else {
            return Some(Self { name: file.into(), is_filtered: false, jobs: Vec::new() });
        };

        let base = Some(proposal.base);
        let events = [("pull_request", base), ("pull_request_target", base), ("push", Some(proposal.branch))];
        let triggers = triggers(&root, &events);
        let jobs = root["jobs"].as_hash().into_iter().flatten();
        (!triggers.is_empty()).then(|| Self {
            name: root["name"].as_str().unwrap_or(file).into(),
            is_filtered: !triggers.iter().any(|filters| admits(filters, "paths", proposal.paths)),
            jobs: jobs.filter_map(|(id, job)| job["name"].as_str().or(id.as_str())).map(str::to_lowercase).collect(),
        })
    }

    /// A check adds to its job's name: matrix values, a called workflow's job and, on Gitea, the workflow and event.
    pub fn reports(&self, check: &str) -> bool {
        let check = check.trim().to_lowercase();
        let check = check.strip_prefix(&format!("{} / ", self.name.to_lowercase())).unwrap_or(&check);
        self.jobs.iter().any(|job| match job.split_once("${{") {
            Some((fixed, _)) => !fixed.is_empty() && check.starts_with(fixed),
            None => check
                .strip_prefix(job.as_str())
                .is_some_and(|rest| rest.is_empty() || rest.starts_with(" (") || rest.starts_with(" / ")),
        })
    }
}

fn parse(text: &str) -> Option<Yaml> {
    YamlLoader::load_from_str(text.trim_start_matches('\u{feff}')).ok()?.into_iter().next()
}

/// The filters of those events that start the workflow for a new commit. Each event comes with its branch, if known.
fn triggers<'a>(root: &'a Yaml, events: &[(&'static str, Option<&str>)]) -> Vec<&'a Yaml> {
    let on = &root["on"];
    let mut found = Vec::new();
    for (event, branch) in events {
        let filters = &on[*event];
        let is_listed = !filters.is_badvalue() || texts(on).contains(event);
        if is_listed && runs_for_commits(filters) && branch.is_none_or(|branch| admits_branch(filters, branch)) {
            found.push(filters);
        }
    }
    found
}

/// A list of strings, or just one.
fn texts(value: &Yaml) -> Vec<&str> {
    value.as_vec().map_or(std::slice::from_ref(value), Vec::as_slice).iter().filter_map(Yaml::as_str).collect()
}

/// A workflow that runs only for a label or a merge is not CI.
fn runs_for_commits(filters: &Yaml) -> bool {
    let types = texts(&filters["types"]);
    types.is_empty() || types.iter().any(|kind| ["opened", "synchronize", "ready_for_review"].contains(kind))
}

fn admits_branch(filters: &Yaml, branch: &str) -> bool {
    let has = |key: &str| !filters[key].is_badvalue() || !filters[format!("{key}-ignore").as_str()].is_badvalue();
    (has("branches") || !has("tags")) && admits(filters, "branches", &[branch.into()])
}

/// Whether one of the names gets past the filters `KEY` and `KEY-ignore`.
fn admits(filters: &Yaml, key: &str, names: &[String]) -> bool {
    let (Some(only), Some(except)) = (patterns(&filters[key]), patterns(&filters[format!("{key}-ignore").as_str()]))
    else {
        return true;
    };
    // The last pattern that matches decides.
    let matches = |patterns: &[(bool, Regex)], name: &str| {
        patterns.iter().rfind(|(_, pattern)| pattern.is_match(name)).is_some_and(|(is_negated, _)| !is_negated)
    };
    only.is_empty() && except.is_empty()
        || names.iter().any(|name| (only.is_empty() || matches(&only, name)) && !matches(&except, name))
}

/// Each with whether it is negated. These are not globs: `?` and `+` apply to the character before them.
fn patterns(list: &Yaml) -> Option<Vec<(bool, Regex)>> {
    let pattern = |text: &str| {
        let mut rest = text.strip_prefix('!').unwrap_or(text);
        let mut pattern = String::new();
        while let Some(letter) = rest.chars().next() {
            let (length, part) = match letter {
                '*' if rest.starts_with("**/") => (3, "(?:.*/)?".into()),
                '*' if rest.starts_with("**") => (2, ".*".into()),
                '*' => (1, "[^/]*".into()),
                '?' | '+' | '[' | ']' | '-' => (1, letter.into()),
                // Gitea has alternatives in braces, and GitHub does not.
                '{' | '\\' => return None,
                _ => (letter.len_utf8(), regex::escape(&letter.to_string())),
            };
            pattern += &part;
            rest = &rest[length..];
        }
        Some((text.starts_with('!'), Regex::new(&format!("^(?s:{pattern})$")).ok()?))
    };
    texts(list).into_iter().map(pattern).collect()
}
