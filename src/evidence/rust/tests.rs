use super::InlineTests;

/// `<a>` stands for a code block that holds `a`.
fn source(short: &str) -> String {
    short.replace('<', "/// ```\n/// ").replace('>', "\n/// ```\n")
}

#[test]
fn code_takes_the_doctests_of_the_other_version() {
    // This version, the other, the result, and whether it is complete.
    let rows = [
        ("fn f() { 1 }", "<a>fn f() { 2 }", "<a>fn f() { 1 }", true),
        ("/// Old.\n<a>fn f() { 1 }", "/// New.\n<b>fn f() { 2 }", "/// New.\n<b>fn f() { 1 }", true),
        ("/// Old.\n<a>fn f() { 1 }", "/// New.\n<a>fn f() { 2 }", "/// Old.\n<a>fn f() { 1 }", true),
        ("<a>fn f() { 2 }", "fn f() { 1 }", "fn f() { 2 }", true),
        ("/// É.\n<a>fn g() {}", "", "/// É.\nfn g() {}", true),
        ("fn f() {}", "fn f() {}\n<a>fn g() {}", "fn f() {}", false),
        ("fn f() {}", "fn f() {}\n/// Prose.\nfn g() {}", "fn f() {}", true),
        ("<a>#[inline]\n/// B.\nfn f() {}", "<b>fn f() {}", "<b>#[inline]\nfn f() {}", true),
        ("impl S { fn f() {} }", "impl S where S: T { <a>fn f() {} }", "impl S { <a>fn f() {} }", true),
        ("trait T { fn f(); }", "trait T { <a>fn f(); }", "trait T { <a>fn f(); }", true),
        ("enum E { A { b: u8 } }", "enum E { <a>A { <b>b: i8 } }", "enum E { <a>A { <b>b: u8 } }", true),
        ("mod m { struct S; }", "mod m { <a>struct S(u8); }", "mod m { <a>struct S; }", true),
        ("\u{feff}fn f() {}", "//! b\n//!\n//!     c", "\u{feff}//! b\n//!\n//!     c\nfn f() {}", true),
        ("fn f() {}", "//! ```\n//! ```\n<a>fn f() {}", "//! ```\n//! ```\n<a>fn f() {}", true),
        ("fn f() {}", "/// ```\r\n/// ```\r\nfn f() {}", "/// ```\r\n/// ```\r\nfn f() {}", true),
        ("", "<a>#[cfg(doctest)] struct S;", "\n<a>#[cfg(doctest)] struct S;\n", true),
        ("<a>#[test] fn t() {}", "<b>#[test] fn t() {}", "<b>#[test] fn t() {}", true),
    ];
    for (own, other, expected, is_complete) in rows {
        let found = InlineTests::of(&source(own)).replaced_by(&InlineTests::of(&source(other)));
        assert_eq!(found, (source(expected), is_complete), "{own} / {other}");
    }
}

#[test]
fn only_rust_code_blocks_are_test_lines() {
    let rows = [
        ("/// A.\n<a>/// B.\nfn f() {}\n#[test]\nfn t() {}", "2 3 4 7 8"),
        ("/// ```text\n/// a\n/// ```\n/// ```no_run\n/// ```\nfn f() {}", "4 5"),
        ("/// ~~~rust,ignore\n/// a\n/// ~~~\nfn f() {}", "1 2 3"),
        ("/// A.\n///\n///     a\n/// B.\nfn f() {}", "3"),
        ("/// A\n///     b `c`.\nfn f() {}", ""),
        ("/**\n```\na\n```\n*/\nfn f() {}", "1 2 3 4 5"),
        ("// ```\n// a\n// ```\nfn f() {}", ""),
    ];
    for (text, expected) in rows {
        let lines = InlineTests::of(&source(text)).lines().into_iter().flatten().map(|line| line.to_string());
        assert_eq!(lines.collect::<Vec<_>>().join(" "), expected, "{text}");
    }
}
