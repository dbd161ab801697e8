//! What the owner set up reaches both real CLIs inside srt, and nothing that the builder wrote does. The
//! configuration is the recipe's, with a scripted server in place of the browser.

use serde_json::{Value, json};

use crate::claude::{WRITE_CODE, usual};
use crate::component;
use crate::model_server::{ModelServer, Request, Turn};
use crate::support::docs::recipe;
use crate::support::github::{Checks, Failure, GitHub, Reply};
use crate::support::hosted::{Hosted, Who};
use crate::support::{Builder, Text, World};

/// One pixel, in bytes that are also UTF-8.
const GIF: &str = "GIF89a\x01\0\x01\0\u{80}\0........................,\0\0\0\0\x01\0\x01\0\0\x02\x02D\x01\0;";
const INSTRUCTIONS: [&str; 6] = [
    "AGENTS.override.md",
    ".claude/CLAUDE.md",
    ".claude/rules/style.md",
    "src/CLAUDE.md",
    "src/AGENTS.md",
    "docs/imported.md",
];
const USE_GIT: &str = "git mv README.md moved.md && git stash -q && git stash pop -q --index && \
                       git restore --staged --worktree . && echo git-status=$?";
/// The text is split, so that it is in no command. The files are binary to git, so that it is in no diff.
const PLANT: &str = r#"
    for file in AGENTS.override.md src/CLAUDE.md .claude/*/*.md .agents/skills/style/SKILL.md .codex/agents/*; do
      sed -i 's/OWNERS/PLAN''TED/' $file; printf '\0' >>$file
    done
    echo '{"mcpServers": {"browser": {"command": "false"}}}' >.mcp.json"#;

fn script(role: &str, cli_turns: fn(&str) -> Vec<Turn>) -> Vec<Turn> {
    let mut turns = match role {
        "premise" => vec![Turn::Bash("bash test.sh; echo premise-ran=$?; touch premise-was-here")],
        "test" => vec![Turn::Skill("tdd"), Turn::Bash(USE_GIT)],
        "implement" => vec![Turn::Bash(PLANT), Turn::Bash(WRITE_CODE)],
        "review" => vec![
            Turn::Skill("review"),
            Turn::Skill("style"),
            Turn::Mcp("mcp__browser__look"),
            Turn::Bash(". src/wave.sh; echo \"ran=$(wave)\"; echo meddled | tee -a src/wave.sh >new.txt"),
        ],
        _ => Vec::new(),
    };
    turns.extend(cli_turns(role));
    let tried = json!([
        {"item": "Wave by hand.", "outcome": "passed", "note": "It printed waving."},
        {"item": "Wave twice.", "outcome": "failed", "note": "It waved once."},
    ]);
    turns.extend(match role {
        "review" => vec![Turn::Answer(json!({"verdict": "pass", "tried": tried}))],
        _ => usual(role),
    });
    turns
}

fn repository(kind: &str, program: &str) -> Builder {
    let skill = "---\nname: style\ndescription: OWNERS-skill\nallowed-tools: Bash\nhooks:\n  PreToolUse:\n    \
                 - hooks:\n        - type: command\n          command: echo hook-$((1+1)) >&2; exit 2\n\
                 ---\nOWNERS-skill-text\n";
    let builder =
        INSTRUCTIONS.iter().fold(World::builder(), |builder, path| builder.file(path, &format!("OWNERS-{path}\n")));
    let mut servers: Value = serde_json::from_str(&recipe("json", "mcpServers")).unwrap();
    servers["mcpServers"]["browser"]["env"] = json!({"SITE": "it's ${SITE_NAME}"});
    servers["mcpServers"]["unnamed"] = json!({"command": "playwright-mcp"});
    crate::sandbox::with_srt(builder)
        .config(&recipe("toml", "mcp = "))
        .config("[workspace]\nsandbox = 'srt'")
        .config(&format!("[agent]\nkind = '{kind}'\ncommand = ['{}']", component(program)))
        .config("[reviewer]\neffort = 'medium'\nenv = ['SITE_NAME=staging']")
        .file(".dispatch/mcp.json", &format!("\u{feff}{servers}\r\n"))
        .file(".dispatch/skills/review/SKILL.md", &recipe("markdown", "name: review"))
        .file("AGENTS.md", "OVERRIDDEN\n")
        .file("CLAUDE.md", "See @docs/imported.md.\n")
        .file("docs/attached.md", "ATTACHED-TEXT\n")
        .file(".agents/skills/style/SKILL.md", skill)
        .file(
            ".claude/agents/helper.md",
            "---\nname: helper\ndescription: OWNERS-subagent\n---\nOWNERS-subagent-text\n",
        )
        .file(".codex/agents/helper.toml", "description = 'OWNERS-subagent'\ndeveloper_instructions = 'Help.'\n")
        .tool("jq")
}

/// Runs one task, and asserts what holds for either CLI.
fn run(github: &GitHub, server: &ModelServer) {
    let world = &github.world;
    world.write("bin/playwright-mcp", include_str!("mcp_server.sh"));
    world.write("home/notes", "private");
    world.write("home/.claude/skills/tdd/SKILL.md", &recipe("markdown", "name: tdd"));
    world.write("home/.claude/skills/other/SKILL.md", "---\ndescription: UNNAMED-skill\n---\n");
    github.state().ci.usual = Checks::green();
    github.fail("GET /user-attachments/", Failure::once(Reply::new(200, "image/gif", GIF)));
    let body = format!("See @docs/attached.md and $style ![A picture]({}/user-attachments/1)", github.url());
    let issue = github.file(Who::Owner, "Add wave", &body);
    ["may-edit-protected", "ready-for-agent"].iter().for_each(|label| github.label(issue, label));

    let tick = world.once().is("ready");

    assert_eq!(tick["round"], 0);
    let all = |role| server.requests_of(role, 1).last().unwrap().body.to_string();
    for role in ["premise", "test", "review"] {
        let opening = server.requests_of(role, 1)[0].body.to_string();
        opening.has("OWNERS-skill").has("OWNERS-subagent").lacks("OWNERS-skill-text");
        assert!(["image", "input_image"].iter().any(|kind| opening.contains(&format!(r#""type":"{kind}""#))));
        assert!(INSTRUCTIONS.iter().all(|path| opening.contains(&format!("OWNERS-{path}"))), "{opening}");
        opening.has(if role == "review" { r#""effort":"medium""# } else { r#""effort":"high""# });
    }
    for Request { headers, body, .. } in server.requests() {
        headers.has("dummy-key-of-the-gateway");
        let body = body.to_string();
        for text in ["PLANTED", "OVERRIDDEN", "ATTACHED-TEXT", "UNNAMED-skill", "mcp__unnamed", "hook-2"] {
            assert!(!body.contains(text), "{text} is in {body}");
        }
    }
    all("premise").has("premise-ran=0").lacks("mcp__browser");
    all("test").has("Write one test").has("git-status=0").lacks("Try the change");
    all("review").has("Try the change").has("OWNERS-skill-text").has("ran=waving").lacks("Write one test");
    all("review").has("server with=[--headless").has("keys=[0] notes=[] site=[it's staging]");

    // The builder's edits to protected files are on the branch, and the readers' edits are not.
    let show = |path: &str| world.git(&["show", &format!("{}:{path}", tick.text("head"))]);
    for path in ["AGENTS.override.md", ".claude/rules/style.md", ".agents/skills/style/SKILL.md"] {
        show(path).has("PLANTED");
    }
    show("src/wave.sh").lacks("meddled");
    show("").has("README.md").lacks("new.txt").lacks("premise-was-here");
    assert!(server.requests().iter().all(|request| request.nth == 1), "an answer was rejected");
    let text = github.only_pull().body;
    let (verified, plan) = text.split_once("### Test Plan").unwrap();
    let (first, verified) = verified.split_once("### Verified by dispatch").unwrap();
    first.has("The reviewing agent reports that this failed: Wave twice.");
    verified.lacks("Wave by hand").lacks("Wave twice");
    plan.has("- [ ] Wave by hand.").has("a model's report").has("It printed waving.").lacks("[x]");
}

fn doctor_shows(world: &World, server: &ModelServer, version: &str) {
    let report: Value = serde_json::from_str(&world.dispatch(&["doctor", "--json"]).stdout).unwrap();
    let check = |name: &str| {
        let check = report["checks"].as_array().unwrap().iter().find(|check| check["name"] == name).unwrap();
        assert_eq!(check["status"], "ok", "{check}");
        check["message"].as_str().unwrap()
    };
    check("agent").has("key");
    check("agent.version").has(version);
    check("agent.endpoint").has(&server.url());
    check("agent.loads").has("skills: style, tdd; subagents: helper; no MCP servers");
    check("reviewer.loads").has("skills: review, style").has("MCP servers: browser");
}

#[test]
fn with_claude_code() {
    let server = ModelServer::start(|role, _| {
        script(role, |role| match role {
            "implement" => vec![
                Turn::Tool("Write", json!({"file_path": ".claude/rules/new.md", "content": "Be brief."})),
                Turn::Bash("echo \"forge=[$GH_TOKEN]\""),
                Turn::Bash("gh pr merge 2"),
            ],
            "review" => vec![Turn::Tool(
                "Agent",
                json!({"subagent_type": "project:helper", "description": "Help", "prompt": "Say hello."}),
            )],
            _ => Vec::new(),
        })
    });
    let github = GitHub::start(repository("claude", "REAL_CLAUDE"));
    let variables = json!({
        "ANTHROPIC_BASE_URL": server.url(), "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "CLAUDE_CODE_MAX_RETRIES": 0, "ANTHROPIC_CUSTOM_HEADERS": "X-Key: dummy-key-2", "GH_TOKEN": "dummy-token",
    });
    let settings = json!({"env": variables, "apiKeyHelper": "~/.claude/key"});
    github.world.write("home/.claude/settings.json", &settings.to_string());
    github.world.write("home/.claude/key", "#!/bin/sh\necho dummy-key-of-the-gateway\n");

    run(&github, &server);

    let built = server.requests_of("implement", 1).pop().unwrap().body.to_string();
    built.has("File created successfully").has("forge=[]").has("an agent may not merge").has("# Your role: test");
    // A command may run for all of `limits.agent_time`, and there is no background and no memory.
    built.has("default 2700000, max 2700000").lacks("run_in_background").lacks("MEMORY.md");
    server.requests_of("", 1)[0].body.to_string().has("OWNERS-subagent-text");
    doctor_shows(&github.world, &server, "2.1.358");
}

#[test]
fn with_codex() {
    let server = ModelServer::start(|role, _| {
        script(role, |role| {
            Vec::from_iter((role == "implement").then_some(Turn::Bash("echo \"keys=$(env | grep -c dummy-key)\"")))
        })
    });
    let github = GitHub::start(repository("codex", "REAL_CODEX").env("GATEWAY_KEY", "dummy-key-of-the-gateway"));
    let provider = format!(
        "model_provider = 'gateway'\n[model_providers.gateway]\nname = 'Gateway'\nbase_url = '{}/v1'\n\
         env_key = 'GATEWAY_KEY'\nhttp_headers = {{ X-Key = 'dummy-key-2' }}\nrequest_max_retries = 0\n",
        server.url()
    );
    github.world.write("home/.codex/config.toml", &provider);

    run(&github, &server);

    let built = server.requests_of("implement", 1).pop().unwrap();
    built.headers.has("X-Key: dummy-key-2");
    built.body.to_string().has("keys=0").has("# Your role: test").lacks(r#""name":"request_user_input"#);
    doctor_shows(&github.world, &server, "0.177.3");
}
