//! Where the symbolic links of a commit lead.

use std::collections::BTreeMap;

/// Linux gives up after as many.
const MOST_LINKS: usize = 40;

/// The links on the way from `path`, and then where it ends. None when it leaves the repository's files.
pub fn follow(links: &BTreeMap<String, String>, path: &str) -> Option<Vec<String>> {
    let mut reached = Vec::<&str>::new();
    let mut passed = Vec::new();
    let mut ahead: Vec<&str> = path.rsplit('/').collect();
    while passed.len() < MOST_LINKS
        && let Some(part) = ahead.pop()
    {
        match part {
            "" | "." => {}
            ".." => drop(reached.pop()?),
            _ if part.eq_ignore_ascii_case(".git") => return None,
            _ => reached.push(part),
        }
        if let Some((link, target)) = links.get_key_value(&reached.join("/")) {
            if target.starts_with('/') {
                return None;
            }
            reached.pop();
            passed.push(link.clone());
            ahead.extend(target.rsplit('/'));
        }
    }
    passed.push(reached.join("/"));
    Some(passed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_is_followed_through_other_links() {
        let links = [
            ("AGENTS.md", "docs/rules.md"),
            ("docs", "./manual/"),
            ("a/up", "../README.md"),
            ("here", "."),
            ("out", "here/.."),
            ("absolute", "/etc"),
            ("hooks", ".git/hooks"),
            ("loop", "loop"),
        ];
        let links = links.into_iter().map(|(path, target)| (path.into(), target.into())).collect();
        let rows = [
            ("AGENTS.md", Some("AGENTS.md docs manual/rules.md")),
            ("a/up", Some("a/up README.md")),
            ("out", None),
            ("absolute", None),
            ("hooks", None),
        ];
        for (path, expected) in rows {
            assert_eq!(follow(&links, path).map(|way| way.join(" ")).as_deref(), expected, "{path}");
        }
        assert_eq!(follow(&links, "loop").unwrap().len(), MOST_LINKS + 1);
    }
}
