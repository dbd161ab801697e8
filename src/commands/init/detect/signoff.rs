//! Whether a project signs off its commits.

/// How many commits are recent.
pub const SAMPLE: usize = 30;

/// Each commit is its author's name on one line, and then its message. Bots do not count, since Dependabot signs off
/// in every repository. Nor does one contributor's habit: it takes half of the commits.
pub fn is_customary<'a>(commits: impl Iterator<Item = &'a str>) -> bool {
    let commits = commits.filter_map(|commit| commit.split_once('\n'));
    let by_people = commits.filter(|(author, _)| !author.trim().ends_with("[bot]"));
    let is_signoff = |line: &str| line.trim().to_lowercase().starts_with("signed-off-by:");
    let signed: Vec<bool> = by_people.map(|(_, message)| message.lines().any(is_signoff)).collect();
    !signed.is_empty() && signed.iter().filter(|signed| **signed).count() * 2 >= signed.len()
}
