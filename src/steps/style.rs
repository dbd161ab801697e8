//! Reads how the repository writes its commits and pull requests.

use crate::git::Git;
use crate::model::{Commit, RepositoryStyle, Result};
use crate::render::text;
use crate::rules::diff::commit_style;

/// Where forges look for the template, in order.
const TEMPLATE_FOLDERS: [&str; 5] = [".gitea/", ".forgejo/", ".github/", "", "docs/"];
const TEMPLATE_NAMES: [&str; 3] = ["pull_request_template.md", "pull_request_template.txt", "pull_request_template"];
const LONGEST_TEMPLATE: usize = 10_000;

pub fn read(git: &Git, base: &Commit) -> Result<RepositoryStyle> {
    let log = git.run(&["log", "-30", "--no-merges", "--no-show-signature", "--format=%s", base.sha.as_str(), "--"])?;
    let conventional = commit_style::is_usual(&Vec::from_iter(log.lines()));

    let files = git.modes(&base.tree)?;
    let wanted = TEMPLATE_FOLDERS.iter().flat_map(|folder| TEMPLATE_NAMES.map(|name| format!("{folder}{name}")));
    let found = wanted.filter_map(|wanted| files.keys().find(|path| path.eq_ignore_ascii_case(&wanted)));
    let template = git.read_texts(&base.sha, &Vec::from_iter(found.map(String::as_str)))?.into_iter().flatten().next();
    let tidy =
        |template: String| text::start(text::plain(template.trim_start_matches('\u{feff}')).trim(), LONGEST_TEMPLATE);
    Ok(RepositoryStyle { conventional, pull_template: template.map(tidy).filter(|template| !template.is_empty()) })
}
