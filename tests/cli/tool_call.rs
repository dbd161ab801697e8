//! The tool-call hook, as it is handed to Claude Code.

use serde_json::{Value, json};

use crate::support::{Output, Text, World};

const REFUSED: &[&str] = &[
    "git push",
    "git -C . push origin HEAD:main",
    "git -c a.b=c --git-dir .git --no-pager push --force",
    "/usr/bin/git 'push'",
    "cd src && git add . && git commit -m \"It's done\" && git push 2>&1 | tail",
    "git status\ngit \\\n\tpush",
    "A=1 env -u B timeout 5 git push",
    "if true; then git push; fi",
    "(git push)",
    "{ git push; }",
    "echo \"$(git push)\"",
    "echo `git push`",
    "bash -lc 'git push'",
    "eval \"git push\"",
    "sh <<EOF\ngit push\nEOF",
    "cat >notes <<-'EOF'\n\tit's text\n\tEOF\ngit push",
    "echo $((1 << 2))\ngit push",
    "# it's a comment\ngit push",
    "git -c alias.p=push p",
    "git subtree push --prefix a origin main",
    "git send-pack ../remote main",
    "gh pr merge 1 --squash",
    "gh pr -R owner/name merge --auto",
    "gh pr review 1 --approve",
    "gh pr review -a",
    "gh api -X PUT repos/owner/name/pulls/1/merge",
    "gh api --method=PUT \"repos/{owner}/{repo}/pulls/$(cat number)/merge\"",
    "gh api repos/owner/name/merges -f base=main -f head=work",
    "gh api repos/owner/name/pulls/1/reviews -f event=APPROVE",
    "gh api -X PATCH repos/owner/name/git/refs/heads/main -f sha=abc",
    "gh api -X PUT repos/owner/name/contents/README.md --input body.json",
    "gh api graphql -f query='mutation { mergePullRequest(input: {}) { clientMutationId } }'",
    "gh api graphql -F query=@- <<EOF\nmutation { enablePullRequestAutoMerge(input: {}) }\nEOF",
    "gh api graphql -f query='mutation { addPullRequestReview(input: {event: APPROVE}) }'",
    "curl https://forge.invalid/graphql -d '{\"query\": \"mutation { createCommitOnBranch(input: {}) }\"}'",
    "curl -sXPUT https://forge.invalid/repos/owner/name/pulls/1/merge",
    "curl --json '{\"Do\": \"squash\"}' https://forge.invalid/api/v1/repos/owner/name/pulls/1/merge",
    "tea pr merge 1",
    "tea pulls approve 1",
    "tea api -X POST repos/owner/name/pulls/1/merge",
];

const ALLOWED: &[&str] = &[
    "",
    "git stash push -m wip",
    "git -C push status",
    "git log --grep push",
    "git merge main",
    "grep -rn push src",
    "grep -rn 'git push' docs | head",
    "rg \"gh pr merge|git push\"",
    "echo git push",
    "echo 'done; git push' # && git push",
    "git commit -m 'Explain\ngit push'",
    "git commit -m \"$(cat <<'EOF'\nDon't (yet)\ngit push\nEOF\n)\"",
    "cat >release.sh <<EOF\ngit push\ngh pr merge\nEOF\nbash -n release.sh",
    "cargo test push -- --nocapture",
    "gh pr view 1 --json mergeable",
    "gh pr list --search merge",
    "gh pr review 1 --comment -b fine",
    "gh api repos/owner/name/pulls/1/merge",
    "gh api -X GET repos/owner/name/pulls/1/reviews -f per_page=5",
    "gh api graphql -f query='{ viewer { login } }'",
    "curl -fsS https://forge.invalid/repos/owner/name/contents/README.md",
    "curl -X POST localhost:3000/contents/1",
    "echo 'naïve ☃ \\ \"command\": \"git push\"' 'never closed",
];

struct Hook {
    world: World,
    command: String,
}

impl Hook {
    fn handed_to_claude() -> Self {
        let world = World::builder().config("[agent]\nkind = 'claude'\ncommand = ['$WORLD/bin/recorder']").build();
        let recorder = "#!/bin/sh\nwhile [ \"$1\" != --settings ]; do shift; done\nprintf %s \"$2\" >$WORLD/settings\n";
        world.write("bin/recorder", recorder);
        world.add("Add the feature");
        world.once();
        let settings: Value = serde_json::from_str(&world.read("settings")).unwrap();
        let entry = &settings["hooks"]["PreToolUse"][0];
        assert_eq!(entry["matcher"], "Bash");
        Self { command: entry["hooks"][0]["command"].as_str().unwrap().into(), world }
    }

    fn read(&self, input: &str) -> Output {
        self.world.write("input", input);
        let mut command = self.world.command(self.world.path("bin/sh"));
        command.args(["-c", &self.command]).stdin(std::fs::File::open(self.world.path("input")).unwrap());
        self.world.start(command).finish()
    }

    /// The command is only read, never run.
    fn judge(&self, command: &str) -> Output {
        let input = json!({"tool_name": "Bash", "tool_input": {"command": command, "description": "git push"}});
        self.read(&input.to_string())
    }
}

#[test]
fn it_refuses_merges_approvals_and_pushes_and_no_ordinary_work() {
    let hook = Hook::handed_to_claude();
    for command in REFUSED {
        let output = hook.judge(command);
        assert!(output.code == Some(2) && output.stderr.contains("Leave your changes"), "{command}: {}", output.stderr);
    }
    for command in ALLOWED {
        let output = hook.judge(command);
        assert!(output.code == Some(0) && output.stderr.is_empty(), "{command}: {}", output.stderr);
    }
    hook.read("{\n \"tool_input\": {\n  \"command\": \"true \\u0026\\u0026 git push\"\n }\n}")
        .exits(2)
        .stderr
        .has("not push");
    let decision: Value = serde_json::from_str(&hook.judge("git push").stdout).unwrap();
    assert_eq!(decision["hookSpecificOutput"]["permissionDecision"], "deny");
    decision["hookSpecificOutput"]["permissionDecisionReason"].as_str().unwrap().has("not push");
    let long = format!("cat >long <<EOF\n{}EOF\n", "a line of a long file\n".repeat(5000));
    hook.judge(&long).ok();
    hook.judge(&(long + "git push")).exits(2).stderr.has("not push");
}

#[test]
fn it_fails_closed() {
    let hook = Hook::handed_to_claude();
    for input in ["", "not JSON", r#"{"tool_input": {"command": ["ls"]}}"#, r#"{"tool_input": {"command": "ls"#] {
        hook.read(input).exits(2).stderr.has("cannot read this tool call");
    }
    hook.judge("ls").ok();
    std::fs::remove_file(hook.world.path("bin/awk")).unwrap();
    hook.judge("ls").exits(2).stderr.has("awk is required");
}
