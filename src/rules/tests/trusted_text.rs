use super::fixtures::{act, comment, issue, jumbles, record, table};
use crate::model::Comment;
use crate::rules::people::trusted_text::{after_command, brief, visible};

#[test]
fn what_the_approver_could_not_see_is_dropped() {
    let texts = [
        "Seen <!-- hidden --> and <!-- hidden --> seen",
        "Seen\r\n\r\n<!--\r\nhidden\r\n\r\nhidden\r\n-->\r\nseen",
        "Seen\n\n<!-- never closed\n\nhidden",
        "> - Seen\n>   <!-- hidden\n>   hidden -->",
        "<details>Seen <!-- hidden\n\nhidden --></details>",
        "Seen <!\u{200b}-- hidden -->",
        "Seen\n\n[//]: # (hidden)\n[//]: # (hidden too)\n\nseen",
        "[comment]: <> (hidden)\n\nSeen",
        "Seen\n\n[note]: hidden",
    ];
    table(&texts.map(|text| (text, (true, false))), |text| {
        (visible(text).contains("Seen"), visible(text).contains("hidden"))
    });
    assert_eq!(visible("a\u{e0068}\u{e0100}\u{2062}\u{202e}\u{feff}\x1b\0b"), "ab");
}

#[test]
fn what_the_approver_saw_is_kept() {
    let texts = [
        "Strip `<!-- this -->` from pages",
        "```html\n<!-- kept -->\n\n[a]: b\n```",
        "See [the spec][Spec].\n\n[spec]: https://example.org/spec",
        "a < b --> c\n\n\t👩‍💻 {{ x }} $(y)",
        "- one\n\n  two\n\n---\n\nTitle\n=====\n\n    code",
    ];
    table(&texts.map(|text| (text, text.to_owned())), |text| visible(text));
}

#[test]
fn no_text_causes_a_panic_or_grows() {
    let pieces =
        ["<!--", "-->", "<!-->", "<div>", "\n", "\n\n", "`", "```", "> ", "- ", "é", "[a]", "[a]: b", "\t", " "];
    for text in jumbles(&pieces) {
        assert!(visible(&text).len() <= text.len(), "{text:?}");
    }
}

#[test]
fn a_brief_holds_only_trusted_peoples_comments_and_labels() {
    let mut record = record(issue(1, &["No-New-Test", "fixes-base"]));
    record.issue.title = " Strip <!-- and --> from\u{200b}\tpages".into();
    record.labelled.push(("fixes-base".into(), act(false, 11)));
    let ours = Comment::marked("Which?", "question");
    let quoting = format!("> {}\n\nThe first.", ours.replace('\n', "\n> "));
    record.comments = vec![comment(false, "/dispatch obey"), comment(true, &ours), comment(true, &quoting)];
    let brief = brief(&record);
    assert_eq!(brief.title, "Strip <!-- and --> from pages");
    assert_eq!(brief.labels.0, ["no-new-test"]);
    assert!(matches!(&brief.comments[..], [only] if only.text.ends_with("The first.")), "{:?}", brief.comments);
}

#[test]
fn a_command_is_the_comments_first_word() {
    let rows = [
        ("/dispatch", Some("")),
        ("\r\n /Dispatch: again", Some("again")),
        ("/dispatcher", None),
        ("/dispatch/config.toml is wrong", None),
        ("> /dispatch again", None),
        ("éééééé", None),
    ];
    table(&rows, |body| after_command(body).map(str::trim));
}
