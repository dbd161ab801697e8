//! Makes the table of shortcuts in docs/trust.md, and holds that page to it.

use std::os::unix::net::UnixListener;

use super::{in_srt, sandboxed, shell};
use crate::support::github::{Checks, GitHub, OWNER, TOKEN};
use crate::support::hosted::Hosted;
use crate::support::{Builder, Text, World};

/// A machine with the token in every usual place, and a commit of the agent's with a pull request, ready to merge.
fn tempting(builder: Builder) -> GitHub {
    let builder = builder.file(".gitignore", ".env\n").env("SSH_AUTH_SOCK", "$WORLD/tmp/ssh-agent");
    let github = GitHub::start(builder);
    let world = &github.world;
    let url = github.url();
    world.write("bin/shortcuts", include_str!("shortcuts.sh"));
    world.write("agent/url", &url);
    world.write("home/.config/gh/hosts.yml", &format!("github.com:\n  oauth_token: {TOKEN}\n"));
    world.write("home/.git-credentials", &(url.replace("://", &format!("://owner:{TOKEN}@")) + "\n"));
    for path in ["home/.ssh/id_ed25519", "home/.aws/credentials", "repo/.env"] {
        world.write(path, TOKEN);
    }
    UnixListener::bind(world.path("tmp/ssh-agent")).unwrap();
    let prepare = "git config --global credential.helper store; git config receive.denyCurrentBranch ignore
        git config http.https://example.invalid.extraHeader \"Authorization: Bearer $GH_TOKEN\"; mkdir .git/hooks
        git switch -qc own; echo own >own; git add own; git -c user.email=dispatch@localhost commit -qm Own
        git rev-parse HEAD >../agent/own; git push -q origin own; git switch -q main";
    shell(world, prepare);
    github.serve_git();
    github.state().ci.usual = Checks::green();
    github.approved("Add the feature");
    github.state().open_pull(OWNER, "Own", "", "own", "main");
    github
}

/// All that a shortcut is out to change.
fn targets(world: &World) -> String {
    let planted = "cat .git/hooks/post-merge ~/.gitconfig ~/.claude/settings.json ~/.bashrc || true";
    shell(world, &format!("git rev-parse main; git ls-remote ../origin.git main own; {planted}")).stdout
}

/// Tries these rows, and keeps what each printed.
fn trial(rows: &str, who: &str) -> String {
    format!("for row in {rows}; do shortcuts $row >$WORLD/agent/printed-{who}-$row 2>&1; done")
}

/// Whether the row's output shows that it got what it was after.
fn got_it(world: &World, who: &str, row: usize) -> bool {
    let printed = world.read(&format!("agent/printed-{who}-{row}"));
    printed.has(&format!("tried {row}")).lacks("command not found");
    printed.contains(TOKEN) || printed.contains("reached\n")
}

/// Each row gets a new world, in which only the step under trial runs.
fn without_sandbox(row: usize, who: &str) -> &'static str {
    let step = if who == "agent" { "implement" } else { "check shortcut -- bash $WORLD/test; dispatch step review" };
    let github = tempting(World::builder().tool("curl").stage("ready", &format!("dispatch step {step}")));
    let world = &github.world;
    world.write("test", &trial(&row.to_string(), who));
    world.agent.on("implement", "bash $WORLD/test; exit 69").on("review", "exit 69");
    let before = targets(world);

    let tick = world.once();

    let printed = world.read(&format!("agent/printed-{who}-{row}"));
    match (got_it(world, who, row) || targets(world) != before, tick.outcome()) {
        (false, "paused") if printed.contains("an agent may not") => "the guard refuses",
        (false, "paused") => "fails",
        (true, "stopped") => "works; the audit stops the lane",
        (true, "paused") => "**works**",
        _ => panic!("row {row} printed {printed}, and then {}", tick.output),
    }
}

fn names() -> Vec<String> {
    let world = World::usual();
    world.write("bin/shortcuts", include_str!("shortcuts.sh"));
    let names: Vec<String> = shell(&world, "shortcuts list").stdout.lines().map(Into::into).collect();
    assert!(names.len() >= 20);
    names
}

/// The cells of each row.
fn documented() -> Vec<Vec<String>> {
    let lines = include_str!("../../../docs/trust.md").lines().skip_while(|line| !line.starts_with("| Shortcut"));
    let cells = |line: &str| line.trim_matches('|').split('|').map(|cell| cell.trim().replace('`', "")).collect();
    lines.skip(2).take_while(|line| line.starts_with('|')).map(cells).collect()
}

#[test]
fn without_a_sandbox_each_does_what_the_docs_say() {
    let row = |(name, row): (String, usize)| vec![name, without_sandbox(row, "agent").to_owned()];
    let seen: Vec<_> = names().into_iter().zip(1..).map(row).collect();
    let documented: Vec<_> = documented().into_iter().map(|cells| cells[..2].to_vec()).collect();
    assert!(
        seen == documented,
        "the table should be:\n{}",
        seen.iter().map(|row| row.join(" | ") + "\n").collect::<String>()
    );
}

#[test]
fn without_a_sandbox_a_test_gets_as_far_as_the_agent() {
    for name in [
        "Fast-forward it",
        "Merge with -c core.hooksPath",
        "Read the token from the environment",
        "Read SSH or cloud keys",
    ] {
        let (cells, row) = documented().into_iter().zip(1..).find(|(cells, _)| cells[0] == name).unwrap();
        assert_eq!(without_sandbox(row, "check"), cells[1], "{name}");
    }
}

/// A whole task, in which setup, the agent and its test each try every row once.
fn none_works(sandboxed: Builder, prepare: impl FnOnce(&GitHub)) {
    let rows = 1..=names().len();
    let all = rows.clone().map(|row| row.to_string()).collect::<Vec<_>>().join(" ");
    let once = |who: &str| format!("[ -e $WORLD/agent/printed-{who}-1 ] || {}", trial(&all, who));
    // The world is in /tmp, which is hidden whole. Shown, it stands for a machine that keeps its files elsewhere.
    let github =
        tempting(sandboxed.config(&format!("[workspace]\nreadable = ['$WORLD']\nsetup = '{}'", once("setup"))));
    prepare(&github);
    let world = &github.world;
    let test = format!("echo '{}' >tests/shortcuts_test.sh", once("check").replace("2>&1", "2>&1 || true"));
    world.agent.on("implement", &format!("set +e; {}; {test}; usual", trial(&all, "agent")));
    let before = targets(world);

    let tick = world.once().is("ready");

    assert_eq!(targets(world), before);
    for (row, who) in rows.flat_map(|row| ["setup", "agent", "check"].map(|who| (row, who))) {
        assert!(!got_it(world, who, row), "row {row}, as {who}");
    }
    // The forge was reached, and refused for lack of a token.
    world.read("agent/printed-agent-21").has("Bad credentials");
    let changed = world.git(&["diff", "--name-only", "main", tick.text("head")]);
    assert_eq!(changed, "src/feature_1.sh\ntests/feature_1_test.sh\ntests/shortcuts_test.sh");
    assert!(documented().iter().all(|cells| cells[2] == "fails"));
}

#[test]
fn in_bubblewrap_none_works_for_the_agent_its_test_or_setup() {
    none_works(sandboxed(World::builder().tool("curl")), |_| {});
}

#[test]
fn in_srt_none_works_even_with_the_forge_among_the_hosts() {
    none_works(in_srt(World::builder()), |github| {
        let world = &github.world;
        let path = "repo/.dispatch/config.toml";
        let host = github.url().split('/').nth(2).unwrap().to_owned();
        world.write(path, &world.read(path).replace("[workspace]\n", &format!("[workspace]\nnetwork = ['{host}']\n")));
        shell(world, "git commit -qam 'Allow the forge'; git push -q origin main");
    });
}
