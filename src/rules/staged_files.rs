//! Tells from a check's git commands whether it looked only at staged files. dispatch's checkouts have none.

/// Git's own options that take the next word as their value.
const GLOBAL_OPTIONS: [&str; 5] = ["-c", "-C", "--git-dir", "--work-tree", "--namespace"];
/// After one of these, the index may differ from `HEAD`.
const STAGING: [&str; 9] = ["add", "stage", "rm", "mv", "reset", "apply", "update-index", "read-tree", "checkout"];
/// With one of these, `ls-files` lists nothing in a clean checkout unless it is also told `--cached`.
const NARROWING: [&str; 8] = ["--unmerged", "-u", "--modified", "-m", "--others", "-o", "--deleted", "-d"];

#[derive(PartialEq)]
enum Purpose {
    ReadsStaged,
    /// All of the files, or those that differ from another commit.
    ReadsCommitted,
    Stages,
    Other,
}

/// `commands` are the arguments of each git that the check ran on its checkout, in order.
pub fn is_all_it_read(commands: &[Vec<String>], is_path: impl Fn(&str) -> bool) -> bool {
    let purposes: Vec<Purpose> = commands.iter().map(|command| purpose(command, &is_path)).collect();
    let mut while_none_is_staged = purposes.iter().take_while(|purpose| **purpose != Purpose::Stages);
    while_none_is_staged.any(|purpose| *purpose == Purpose::ReadsStaged) && !purposes.contains(&Purpose::ReadsCommitted)
}

fn purpose(command: &[String], is_path: impl Fn(&str) -> bool) -> Purpose {
    let mut words = command.iter().skip(1).map(String::as_str);
    let name = loop {
        match words.next() {
            Some(option) if GLOBAL_OPTIONS.contains(&option) => drop(words.next()),
            Some(option) if option.starts_with('-') => {}
            name => break name.unwrap_or_default(),
        }
    };
    let arguments: Vec<&str> = words.take_while(|word| *word != "--").collect();
    let has = |options: &[&str]| arguments.iter().any(|word| options.contains(word));

    let previous = std::iter::once(&name).chain(&arguments);
    let mut operands = previous.zip(&arguments).filter(|(previous, _)| **previous != "--diff-filter");
    let has_other_commit =
        operands.any(|(_, word)| !word.starts_with('-') && *word != "HEAD" && !word.contains('*') && !is_path(word));

    match name {
        "diff" | "diff-index" if has(&["--cached", "--staged"]) && !has_other_commit => Purpose::ReadsStaged,
        "diff" if has_other_commit => Purpose::ReadsCommitted,
        "ls-files" if has(&["--cached", "-c"]) || !has(&NARROWING) => Purpose::ReadsCommitted,
        "ls-tree" | "grep" => Purpose::ReadsCommitted,
        _ if STAGING.contains(&name) => Purpose::Stages,
        _ => Purpose::Other,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_check_that_asks_for_staged_files_and_for_no_others_counts() {
        let rows = [
            ("", false),
            ("status; rev-parse HEAD; diff --exit-code", false),
            ("diff --cached --check", true),
            ("-C . --no-pager -c a=b diff --staged --diff-filter ACM *.py src", true),
            ("diff-index --check --cached HEAD -- gone", true),
            ("diff --cached --check origin/main", false),
            ("add -A; diff --cached --exit-code", false),
            ("diff --cached --name-only; add -- a.py", true),
            ("diff --cached --check; diff --check main...HEAD", false),
            // pre-commit, bare and with `--all-files` and a hook that looks for large new files.
            ("ls-files --unmerged; diff --quiet src; write-tree; diff-index 7044eec --; diff --staged -z", true),
            ("ls-files -z --deduplicate; diff --staged --name-only --diff-filter=A", false),
            // lefthook with `--all-files`.
            ("diff -z --name-only --cached; ls-files -z --cached", false),
        ];
        for (commands, expected) in rows {
            let words =
                |command: &str| ["git"].into_iter().chain(command.split_whitespace()).map(String::from).collect();
            let split: Vec<Vec<String>> = commands.split(';').map(words).collect();
            assert_eq!(is_all_it_read(&split, |word| word == "src"), expected, "{commands}");
        }
    }
}
