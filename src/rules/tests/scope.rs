use super::fixtures::{change, config, table};
use crate::rules::diff::scope;

#[test]
fn protected_paths_match_in_any_case_and_no_further_than_they_say() {
    let config =
        config("[workspace]\nprotected = [\"*.pem\", \"/LICENSE\", \"vendor/\", \"./db/*.sql\", \" keys/** \"]");
    let protected = ".dispatch/config.toml .Dispatch/stages/ci .dispatch .github/workflows/ci.yml .github .GitHub \
        .gitlab-ci.yml app/.claude/settings.json app/agents.md CLAUDE.local.md AGENTS.override.md .mcp.json \
        .gemini/settings.json app/GEMINI.md .opencode/plugins/p.js opencode.json .github/hooks/a.json \
        .github/copilot-instructions.md a/b/key.PEM LICENSE vendor/a/b app/vendor/a vendor db/one.sql keys/a/b";
    let free = ".dispatcher/a src/dispatch/a .github/CODE.md docs/ci.md my-CLAUDE.md key.pem.rs app/LICENSE \
        .github/copilot-instructions.md.old vendored/a db/old/one.sql app/db/one.sql app/keys/a";
    let rows = protected.split(' ').map(|path| (path, true)).chain(free.split(' ').map(|path| (path, false)));
    table(&rows.collect::<Vec<_>>(), |path| {
        !scope::protected(&[path], &Default::default(), &Default::default(), &config).unwrap().is_empty()
    });
}

#[test]
fn documentation_is_what_no_program_runs() {
    let documentation = "README README.MD docs/guide.rst docs/notes.txt Docs/shot.png CHANGELOG.txt LICENSE";
    let code = "docs/conf.py docs/requirements.txt docs/CMakeLists.txt readme.rs notes.txt assets/logo.svg docs/Makefile \
        md src/a.md.rs bin/changes tests/expected/table.md testdata/readme.txt";
    let rows = documentation.split(' ').map(|path| (path, true)).chain(code.split(' ').map(|path| (path, false)));
    table(&rows.collect::<Vec<_>>(), |path| scope::is_documentation(path));
}

#[test]
fn a_conflict_marker_is_a_fault_only_in_a_file_that_conflicted() {
    let rows = [
        (("a", "<<<<<<< ours"), true),
        (("a", ">>>>>>> 1f"), true),
        (("a", "<<<<<<<<<<<<<<<<<<<<<<<<<<<<<<<< ours"), true),
        (("a", "<<< ours\n1\n===\n2\n>>> 1f"), true),
        (("a", ">>> 1 + 1\n< 3\n indented"), false),
        (("a", "======="), false),
        (("b", "<<<<<<< x"), false),
    ];
    table(&rows, |(path, line)| scope::conflict_fault(&[change(path, "", line)], &["a".into()]).is_some());
}
