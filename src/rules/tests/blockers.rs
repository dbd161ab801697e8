use super::fixtures::{issue, table};
use crate::model::Issue;
use crate::rules::plan::blockers;

fn written(body: &&str) -> String {
    let url = Some("https://forge.example/owner/shop/issues/1".into());
    let found = blockers::written(&Issue { body: body.to_string(), url, ..issue(1, &[]) });
    found.iter().map(ToString::to_string).collect::<Vec<_>>().join(" ")
}

#[test]
fn blockers_are_read_as_people_write_them() {
    let rows = [
        ("DEPENDS ON #3.", "#3"),
        ("**Blocked by:** #3, #4 and #5", "#3 #4 #5"),
        ("## Blocked by\r\n\r\n- [ ] #3\r\n- [x] #4\r\n\r\nSee #5", "#3 #4"),
        ("\u{feff}### Blocked by\n\n#3\n#4\n\n### Related\n\n#5", "#3 #4"),
        ("blocked-by: issue #3; it also depends on #4", "#3 #4"),
        ("Blocked by #3 (the parser, see #9) and #4", "#3 #4"),
        ("Blocked by #3. #4 is related.", "#3"),
        ("Depends on:\n- #3 the parser, unlike #9\n- #4 the lexer", "#3 #4"),
        ("Blocked by:\n1. #7\n2. #8", "#7 #8"),
        ("Blocked by:\n\n- the parser (#7)\n\n- a decision\n\n- the `lexer`, in #8", "#7 #8"),
        ("- Blocked by:\n  - #7\n- Related:\n  - #8", "#7"),
        ("This is blocked by the parser (#7) and #8", "#7 #8"),
        ("Blocked by:\n#7 parser\n#8 lexer\nSee #9", "#7 #8"),
        ("Blocked by the parser (#7) and the lexer (#8)", "#7 #8"),
        ("Blocked by #7 - parser, #8 - lexer, like #9 and #10", "#7 #8"),
        ("Blocked by PR #7, PR#8, GH-9 and #7/#10", "#7 #8 #9 #10"),
        ("Blocked by other/my_lib.rs#7 and Owner/Shop#8", "other/my_lib.rs#7 #8"),
        ("Blocked by https://forge.example/owner/shop/pull/7/files.", "#7"),
        ("Depends on <https://forge.example/other/lib/issues/7#issuecomment-1>", "other/lib#7"),
        ("Blocked by [the parser, #9](https://forge.example/owner/shop/issues/7)", "#7"),
        ("Depends on https://elsewhere.example/a/b/issues/7", "https://elsewhere.example/a/b/issues/7"),
        ("Blocked by https://tickets.example/OPS-7", "https://tickets.example/OPS-7"),
        ("Blocked by ~~#3~~, <del>#4</del> #5", "#5"),
        ("<details>\nBlocked by #3\n</details>", "#3"),
        ("### Blockers\n\n#3, #4\n\n### Notes\n\n#5", "#3 #4"),
        ("### 🚧 Blockers\n\nThe parser (#3)", "#3"),
        ("## Dependencies\r\n\r\n- [ ] #3\r\n- serde 1.0\r\n- https://docs.example/library", "#3"),
        ("## Blockers\n\nThese must land first:\n\n- #3\n- The lexer, #4\n\n## Notes\n\n- #5", "#3 #4"),
        ("## 2. Blockers / Dependencies\n\n#3", "#3"),
        ("## Dependency\n\n| Issue | Why |\n|---|---|\n| #3 | as in #4 |", "#3"),
        ("## Known blockers\n\nNeeds #3 first.\n\n- A long item that\n  wraps before #4", "#3 #4"),
        ("## Dependencies\n\n- Blocked by: #3\n- Blocks: #4", "#3"),
        ("## Dependencies\n\nRequires #3.", "#3"),
        ("## :link: Dependencies :no_entry:\n\n- #3", "#3"),
        (":warning: Blocked by the parser (#3)", "#3"),
        ("## Dependencies\n### Server\n- #3\n### Related\n- #4\n### Client\n- #5\n## Notes\n### More\n- #6", "#3 #5"),
        ("**Blocker:** #3", "#3"),
        ("- Dependencies: #3 and #4", "#3 #4"),
        ("### Blocked by (optional)\n\n#3", "#3"),
        ("### Depends on [if any]\n\n- #3", "#3"),
        ("### Dependencies (issue numbers, e.g. #12)\n\n#3", "#3"),
        ("**Blocked by** (if any): #3", "#3"),
        ("### Blocked by (PR #3)", "#3"),
        ("Blocked by:\n- Dependencies of the parser, #3", "#3"),
        ("A `Vec<s>` or a Vec<s>.\n\nBlocked by #3", "#3"),
    ];
    table(&rows.map(|(body, found)| (body, found.to_owned())), written);
}

#[test]
fn on_the_local_forge_a_pull_request_is_not_the_issue_of_that_number() {
    let rows = [
        ("Blocked by PR #1 and #2", "PR #1 #2"),
        ("Depends on pull request #2, PR#3 and issue #3", "PR #2 PR #3 #3"),
        ("Blocked by PRs #2, #3 and #4. It depends on #5", "PR #2 PR #3 PR #4 #5"),
    ];
    table(&rows.map(|(body, found)| (body, found.to_owned())), |body| {
        let found = blockers::written(&Issue { body: body.to_string(), url: None, ..issue(1, &[]) });
        found.iter().map(ToString::to_string).collect::<Vec<_>>().join(" ")
    });
}

#[test]
fn other_mentions_are_no_blockers() {
    let bodies = [
        "No longer blocked by #3, and not blocked by #4",
        "The colour depends on the theme, see #3",
        "The request is blocked by the firewall (#3)",
        "Depends on https://docs.example/library",
        "Blocked by: none (split from #3)",
        "### Blocked by\n\n_No response_\n\n### Related\n\n- #3",
        "<!-- If it is blocked by #123, say so. -->",
        "~~Blocked by #3~~",
        "Blocked by:\n- ~~#3~~ done in #4",
        "Write `Blocked by #3`, or blocked by `#4`",
        "```\nBlocked by #3\n```\n\n    Blocked by #4\n\n<pre>\nBlocked by #5\n</pre>",
        "Blocked by ~~#3~~\n\nhttps://example.org/spec has the details",
        "Blocked by ~~#3~~ (done)\n\n#4 is related",
        "Blocked by: -\n#3 has the background.",
        "The font request is blocked by https://cdn.example.org in Firefox.",
        "Depends on the locale as reported in #3",
        "## Blocked by\n\n- None - can start immediately\n- Related: #3",
        "Unblocked by #3",
        "Dependencies are out of date since #3",
        "Update the dependencies (#3)",
        "## Dependencies to upgrade\n\n- serde (#3)",
        "### Blockers (e.g. #12)\n\n_No response_\n\n### Related\n\n#3",
        "### Blockers\n\nNone, but see #3",
        "## Blockers\n\nNone\n\n### Background\n\n#3",
        "Blocked by #1",
        "Blocked by ../..#3",
        "Blocked by #99999999999999999999999",
        "blocked by",
    ];
    table(&bodies.map(|body| (body, String::new())), written);
}

/// A quadratic reader would not finish.
#[test]
#[ignore = "slow"]
fn a_huge_text_is_read() {
    for piece in ["blocked by ", "a.", "(", "<s ", "- blocked by:\n", "#2 "] {
        let body = format!("{}\n\nBlocked by #2", piece.repeat(400_000 / piece.len()));
        assert_eq!(written(&body.as_str()), "#2", "{piece}");
    }
}
