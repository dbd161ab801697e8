//! Gitea's own CI. The test plays the runner, by the protocol that a real one speaks.

use serde_json::{Value, json};

use super::Gitea;
use super::people::text;
use super::server::SERVER;
use crate::support::hosted::Hosted;
use crate::support::{Text, World, wait_until};

const WORKFLOW: &str =
    "name: CI\non: pull_request\njobs:\n  test:\n    runs-on: linux\n    steps:\n      - run: make\n";

struct Runner(Value);

impl Runner {
    fn register(gitea: &Gitea) -> Self {
        let token = gitea.call("POST", "actions/runners/registration-token", json!({}))["token"].take();
        let wanted = json!({"name": "runner", "token": token, "version": "v0.2.13", "labels": ["linux"]});
        Self(Self(json!({"uuid": "", "token": ""})).call("Register", wanted)["runner"].take())
    }

    fn call(&self, name: &str, body: Value) -> Value {
        let uuid = text(&self.0["uuid"]);
        let token = text(&self.0["token"]);
        let path = format!("/api/actions/runner.v1.RunnerService/{name}");
        let (status, answer) =
            SERVER.send(&[("x-runner-uuid", &uuid), ("x-runner-token", &token)], "POST", &path, body);
        assert_eq!(status, 200, "{name}: {answer}");
        answer
    }

    fn finish_a_job(&self, result: &str, log: &str) {
        let mut id = Value::Null;
        wait_until("there is a job", || {
            id = self.call("FetchTask", json!({}))["task"]["id"].clone();
            !id.is_null()
        });
        let now = chrono::Utc::now().to_rfc3339();
        let rows: Value = log.lines().map(|line| json!({"time": now, "content": line})).collect();
        self.call("UpdateLog", json!({"taskId": id, "index": 0, "rows": rows, "noMore": true}));
        self.call("UpdateTask", json!({"state": {"id": id, "result": result, "stoppedAt": now}}));
    }
}

#[test]
fn a_failed_jobs_log_goes_to_the_fix_round_and_a_cancelled_job_to_a_person() {
    let builder = World::builder().file(".gitea/workflows/ci.yml", WORKFLOW);
    let gitea = Gitea::start_in("owner", builder, |builder| builder.env("GITEA_TOKEN", &SERVER.owner));
    let world = &gitea.world;
    let runner = Runner::register(&gitea);
    gitea.approved("Add the feature");
    world.once().is("waiting");

    runner.finish_a_job("RESULT_FAILURE", "compiling\nerror: the widget is upside down");

    assert_eq!(world.once().is("waiting")["round"], 1);
    world.agent.prompts("fix")[0].has("CI / test").has("the widget is upside down");
    runner.finish_a_job("RESULT_CANCELLED", "compiling");
    world.once().is("blocked").text("question").has("cancelled");
}
