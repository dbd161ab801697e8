//! What the real srt lets through. Each start costs half a second, so each test asserts a lot.

use std::os::unix::net::UnixListener;
use std::sync::{Arc, Mutex};

use tiny_http::{Response, Server};

use super::{in_srt, shell, with_srt};
use crate::support::{Text, World};

/// Answers every request with `served`, also as a proxy. Gives its port, and what was asked for.
fn serve() -> (u16, Arc<Mutex<Vec<String>>>) {
    let server = Server::http("127.0.0.1:0").unwrap();
    let port = server.server_addr().to_ip().unwrap().port();
    let asked = Arc::<Mutex<Vec<String>>>::default();
    let noted = asked.clone();
    std::thread::spawn(move || {
        for request in server.incoming_requests() {
            noted.lock().unwrap().push(request.url().into());
            let _ = request.respond(Response::from_string("served"));
        }
    });
    (port, asked)
}

#[test]
fn a_check_reaches_only_what_is_listed_and_sees_what_it_would_in_bubblewrap() {
    let (listed, _) = serve();
    let (unlisted, asked) = serve();
    // Outside of every hidden folder.
    let elsewhere = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let socket = elsewhere.path().join("s");
    let _daemon = UnixListener::bind(&socket).unwrap();
    let config = format!(
        r#"[checks]
        test = "true"
        look = """[ ! -S '{}' ] && look {listed} {unlisted} 'it'"'"'s $(text)' && exit 7"""
        signal = "kill 0"
        [workspace]
        setup = "echo cached | tee ~/.cache/from-setup ~/from-setup"
        network = [" 127.0.0.1:{listed} "]
        readable = ["~/sdk-of-mine", "~/.cache/browsers"]
        writable = ["~/build", "$WORLD/agent"]
        env = ["ODD=a'b\n$(c)", "NODE_OPTIONS=--require $WORLD/agent/preload.cjs"]"#,
        socket.display()
    );
    let world = in_srt(World::builder()).config(&config).env("CARGO_HOME", "$WORLD/cargo").build();
    world.write("bin/look", include_str!("srt.sh"));
    world.write("agent/preload.cjs", "require('fs').appendFileSync('$WORLD/agent/loaded', `(${process.execArgv})`)");
    world.write("elsewhere/file", "a linked toolchain\n");
    std::os::unix::fs::symlink(world.path("elsewhere"), world.path("home/sdk-of-mine")).unwrap();
    world.write("home/.rustup/file", "a usual toolchain\n");
    world.write("home/.cache/browsers/file", "a browser\n");
    world.write("home/notes", "private\n");
    world.write("home/.npmrc", "registry=http://mirror.invalid\n//mirror.invalid/:_authToken=private\n");

    let report = world.dispatch(&["doctor"]).exits(69).stdout;

    let expected = "listed: served, by proxy: served\nunlisted: refused, by proxy: refused\nown own\n\
                    writes .\nwrites tmp\nwrites build\nwrites .cache\n\
                    a linked toolchain\na usual toolchain\na browser\nregistry=http://mirror.invalid\ncached\n\
                    status: \nedits any file\na'b\n$(c)\nit's $(text)\n";
    assert_eq!((world.read("agent/seen"), world.read("agent/errors")), (expected.into(), String::new()), "{report}");
    assert!(asked.lock().unwrap().is_empty());
    // The failed check runs once more without the reporters.
    assert_eq!(world.read("agent/loaded"), "(-e,0)(-e,0)", "srt's own Node.js must not load it");
    report.has("srt starts").has("exited 7").has("exited 143").lacks("SandboxDebug");
    report.has(&format!("refused to connect to 127.0.0.1:{unlisted}; to allow a host, add it to `workspace.network`"));
    assert!(!world.exists("home/.cache/from-setup"));
}

#[test]
fn a_kill_leaves_nothing_and_a_host_that_the_base_needs_too_costs_no_round() {
    let config = "checks.test = 'bash test.sh && { [ ! -e $WORLD/agent/moved ] || curl -fsS http://moved.invalid; }'";
    let builder = World::builder().stage("ready", "dispatch step baseline").tool("setsid").tool("flock");
    let world = in_srt(builder).config(config).build();
    let first = "echo \"$TMPDIR\" >$WORLD/agent/run-folder
        env -i $WORLD/bin/setsid $WORLD/bin/flock $WORLD/agent/lock $WORLD/bin/sleep 600 &
        while flock -n $WORLD/agent/lock true; do sleep 0.02; done; hold inside";
    let second =
        "flock -n $WORLD/agent/lock true; write_code; git stash -qu; git stash pop -q; touch $WORLD/agent/moved";
    world.agent.on_call("implement", 1, first).on("implement", &format!("{second}; usual"));
    world.add("Add the feature");

    world.once_until("inside").kill();
    let files = shell(&world, "ls -A ../state/*/issue/tasks/1/work/dispatch-*").stdout;
    let tick = world.once().is("paused");

    assert_eq!(files, ".dispatch\n.git\nREADME.md\nsrc\ntest.sh\ntests\n");
    tick.reason().has("on the base too").has("refused to connect to moved.invalid").has("`workspace.network`");
    assert_eq!((world.agent.count("implement"), world.agent.count("fix")), (2, 0));
    world.agent.prompts("implement")[1].has("Add the feature");
    assert!(!std::fs::exists(world.read("agent/run-folder").trim()).unwrap());
}

#[test]
fn the_builders_question_names_the_host_that_it_was_refused() {
    let world = in_srt(World::builder().stage("ready", "true").stage("build", "dispatch step implement")).build();
    world.agent.on("implement", r#"curl -fsS http://docs.invalid >&2 || echo '{"question": "Where are the docs?"}'"#);
    world.add("Add the feature");

    let tick = world.once().is("blocked");

    tick.text("question").has("Where are the docs?").has("docs.invalid (not in `workspace.network`)");
}

#[test]
fn init_prefers_srt_and_lists_the_hosts_that_its_trial_needed() {
    // The machine's own proxy stands for the network.
    let (port, asked) = serve();
    let world = with_srt(World::builder()).env("HTTP_PROXY", &format!("http://127.0.0.1:{port}")).build();
    world.git(&["rm", "--quiet", "-r", ".dispatch"]);
    world.commit("Start anew");
    let test =
        "curl -fs http://index.invalid && curl -fs http://files.invalid && { curl -fs http://stats.invalid || :; }";

    let said = world.dispatch(&["init", "--agent", "claude", "--test", test]).ok().stderr;

    said.has("sandbox  srt").has("test needs index.invalid, files.invalid").lacks("no task can start");
    let config = world.read("repo/.dispatch/config.toml");
    config.has("sandbox = \"srt\"").has("network = [\"index.invalid\", \"files.invalid\"]");
    assert!(!asked.lock().unwrap().iter().any(|url| url.contains("stats")));
}
