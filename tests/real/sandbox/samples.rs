//! Ordinary projects build in the sandbox with the machine's own toolchains, and no setting but `sandbox`.

use std::sync::{Arc, Mutex};
use std::{env, fs};

use tiny_http::{Header, Response, Server};

use super::shell;
use crate::support::{Builder, Text, World};

/// Moves the sample's `test.new` and `code.new` to where `where` says. It asks a question about any later issue.
const AGENT: &str = r#"read -r test code <where
case $DISPATCH_ISSUE:$DISPATCH_ROLE in
  *:premise) echo '{"verdict": "pass", "citations": [{"path": "README.md", "line": 1, "quote": "Greet"}]}' ;;
  1:test) cp test.new "$test" ;;
  1:implement) cp code.new "$code" ;;
  1:review) echo '{"verdict": "pass"}' ;;
  *) echo '{"question": "Is it needed?"}' ;;
esac"#;

/// Serves the world's `registry/` for as long as the tests run. Gives its address, and the paths that were asked for.
fn serve(world: &World) -> (String, Arc<Mutex<Vec<String>>>) {
    let server = Server::http("127.0.0.1:0").unwrap();
    let folder = world.path("registry");
    let address = format!("http://{}", server.server_addr());
    let asked = Arc::<Mutex<Vec<String>>>::default();
    let noted = asked.clone();
    std::thread::spawn(move || {
        for request in server.incoming_requests() {
            let path = folder.join(&request.url()[1..]);
            let (path, kind) =
                if path.is_dir() { (path.join("index.html"), "text/html") } else { (path, "text/plain") };
            noted.lock().unwrap().push(request.url().into());
            let mut response =
                fs::read(path).map_or(Response::from_data([]).with_status_code(404), Response::from_data);
            for (name, value) in [("content-type", kind), ("cache-control", "max-age=3600")] {
                response.add_header(Header::from_bytes(name, value).unwrap());
            }
            let _ = request.respond(response);
        }
    });
    (address, asked)
}

/// One task passes its checks, in the worktree and in a clean checkout. A second starts, with nothing downloaded again.
/// Each of the `caches` gets one download: that of the checks and, if there is a setup, that of the agents.
fn builds_with_a_warm_cache(sample: Builder, download: &str, caches: usize) {
    let mut builder = sample
        .config("[agent]\ncommand = ['sh', '$WORLD/agent.sh']\n[queue]\nreview_limit = 2\n[workspace]\nsandbox = 'bubblewrap'")
        .env("PATH", &env::var("PATH").unwrap());
    // The world has a home of its own, so the toolchains are named.
    for (variable, usual) in [("RUSTUP_HOME", ".rustup"), ("PYENV_ROOT", ".pyenv")] {
        let folder = env::var_os(variable).map_or(env::home_dir().unwrap().join(usual), Into::into);
        builder = builder.env(variable, folder.to_str().unwrap());
    }
    let world = builder.build();
    world.write("agent.sh", AGENT);
    world.write("make-registry", include_str!("registry.sh"));
    let (address, asked) = serve(&world);
    shell(&world, &format!("../make-registry {address}"));
    world.add("Add the feature");
    world.add("Add another");

    assert_eq!(world.once().is("ready")["round"], 0);
    world.write("repo/README.md", "# Greet\n\nA new tree, whose checks nobody has seen.\n");
    world.commit("Move the base");
    world.once().is("blocked").task(2)["question"].to_string().has("Is it needed?");

    let asked = asked.lock().unwrap();
    assert_eq!(asked.iter().filter(|path| path.ends_with(download)).count(), caches, "{asked:?}");
}

#[test]
fn rust() {
    let sample = World::builder()
        .config("[checks]\ntest = 'cargo test'")
        .file(".gitignore", "target/\nCargo.lock\n")
        .file(
            "Cargo.toml",
            "[package]\nname = 'sample'\nedition = '2021'\n[lib]\ndoctest = false\n[dependencies]\nword = '1'\n",
        )
        .file("src/lib.rs", "")
        .file("where", "tests/feature.rs src/lib.rs\n")
        .file("test.new", "#[test]\nfn it_works() { assert_eq!(sample::WORD, \"works\"); }\n")
        .file("code.new", "pub use word::WORD;\n");
    builds_with_a_warm_cache(sample, ".crate", 1);
}

#[test]
fn node() {
    let sample = World::builder()
        .config("[checks]\ntest = 'npm test'\n[workspace]\nsetup = 'npm install'")
        .file(".gitignore", "node_modules/\npackage-lock.json\n")
        .file("package.json", r#"{"scripts": {"test": "node --test"}, "dependencies": {"word": "1"}}"#)
        .file("where", "feature.test.js feature.js\n")
        .file("test.new", "require('assert').equal(require('./feature'), 'works')\n")
        .file("code.new", "module.exports = require('word')\n");
    builds_with_a_warm_cache(sample, ".tgz", 2);
}

#[test]
fn python() {
    let sample = World::builder()
        .config("[checks]\ntest = '.venv/bin/python -m unittest'")
        .config("[workspace]\nsetup = 'python3 -m venv .venv && .venv/bin/pip install word'")
        .file(".gitignore", ".venv/\n__pycache__/\n")
        .file("test_base.py", "import unittest\nclass Base(unittest.TestCase):\n    def test(self): import word\n")
        .file("where", "test_feature.py feature.py\n")
        .file("test.new", "import unittest, feature\nclass T(unittest.TestCase):\n    def test(self): feature.WORD\n")
        .file("code.new", "from word import WORD\n");
    builds_with_a_warm_cache(sample, ".whl", 2);
}
