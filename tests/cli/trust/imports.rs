//! What an instruction file imports is protected like the file itself.

use std::os::unix::fs::symlink;

use crate::support::{Text, World};

#[test]
fn an_import_is_protected_at_any_depth_through_links_and_before_it_exists() {
    let mut builder = World::builder()
        .config("limits.rounds = 0")
        .file("CLAUDE.md", "Read @notes/0.md and @later/plan.md, but not `@notes/code.md`. Ask @src.\n")
        .file("web/GEMINI.md", "@../linked/style.md\n")
        .file("manual/style.md", "@tone.md\n")
        .file("policy/tests.md", "@more.txt\n")
        .file(".claude/settings.json", "{}\n");
    for depth in 0..8 {
        builder = builder.file(&format!("notes/{depth}.md"), &format!("@{}.md @../CLAUDE.md\n", depth + 1));
    }
    let world = builder.build();
    symlink("manual", world.path("repo/linked")).unwrap();
    symlink("../policy", world.path("repo/.claude/rules")).unwrap();
    world.commit("Add links");
    let protected = ["notes/7.md", "notes/8.md", "manual/style.md", "manual/Tone.md", "policy/more.txt"];
    let free = ["notes/code.md", "manual/other.md"];
    let edits = format!("echo more | tee -a {} {} >/dev/null", protected.join(" "), free.join(" "));
    world.agent.on("implement", &format!("usual; {edits}; ln -s manual later"));
    world.add("Add the feature");

    let tick = world.once().is("blocked");

    let question = tick.text("question");
    for path in protected {
        question.has(path);
    }
    question.has("later").lacks(free[0]).lacks(free[1]).lacks("src/feature_1.sh");
}
