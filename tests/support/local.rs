//! People on the local forge: they use `dispatch`, git, and an editor on its files.

use std::fs;

use serde_json::{Value, json};

use super::hosted::{Ci, Hosted, Issue, Pull, PullState, Who};
use super::{Builder, World};

pub struct Local(World);

impl Local {
    fn path(&self, shelf: &str, number: u64) -> Option<String> {
        let paths = ["", "closed/"].map(|place| format!("repo/.git/dispatch/{shelf}/{place}{number}.json"));
        paths.into_iter().find(|path| self.0.exists(path))
    }

    fn read(&self, shelf: &str, number: u64) -> Option<Value> {
        Some(serde_json::from_str(&self.0.read(&self.path(shelf, number)?)).unwrap())
    }

    fn change(&self, shelf: &str, number: u64, change: impl FnOnce(&mut Value)) {
        let mut page = self.read(shelf, number).unwrap();
        change(&mut page);
        fs::remove_file(self.0.path(&self.path(shelf, number).unwrap())).unwrap();
        let place = if page["open"] == false { "closed/" } else { "" };
        self.0.write(&format!("repo/.git/dispatch/{shelf}/{place}{number}.json"), &page.to_string());
    }

    fn add_comment(&self, shelf: &str, number: u64, who: Who, body: &str) {
        assert_eq!(who, Who::Owner);
        self.change(shelf, number, |page| {
            let comments = page["comments"].as_array_mut().unwrap();
            comments.push(json!({"id": format!("{shelf}-{}", comments.len()), "at": chrono::Utc::now(), "body": body}));
        });
    }

    fn branch(&self, pull: u64) -> String {
        text(&self.read("pulls", pull).unwrap()["branch"])
    }
}

fn text(value: &Value) -> String {
    value.as_str().unwrap().to_owned()
}

fn labels(page: &Value) -> Vec<String> {
    page["labels"].as_array().unwrap().iter().map(text).collect()
}

impl Hosted for Local {
    fn start(builder: Builder) -> Self {
        let world = builder.build();
        world.git(&["config", "receive.denyCurrentBranch", "updateInstead"]);
        Self(world)
    }

    fn world(&self) -> &World {
        &self.0
    }

    fn clone_url(&self) -> String {
        self.0.path("repo").display().to_string()
    }

    fn file(&self, who: Who, title: &str, body: &str) -> u64 {
        assert_eq!(who, Who::Owner);
        self.0.add_with(title, &["--draft", &format!("--body={body}")])
    }

    fn label(&self, issue: u64, label: &str) {
        self.0.dispatch(&["label", &issue.to_string(), label]).ok();
    }

    fn unlabel(&self, issue: u64, label: &str) {
        self.0.dispatch(&["label", &issue.to_string(), label, "--remove"]).ok();
    }

    fn edit(&self, who: Who, issue: u64, body: &str) {
        assert_eq!(who, Who::Owner);
        self.change("issues", issue, |page| page["body"] = body.into());
    }

    fn comment(&self, who: Who, issue: u64, body: &str) {
        self.add_comment("issues", issue, who, body);
    }

    fn set_open(&self, issue: u64, open: bool) {
        self.change("issues", issue, |page| page["open"] = open.into());
    }

    fn issue(&self, number: u64) -> Issue {
        let page = self.read("issues", number).unwrap();
        let comments = page["comments"].as_array().unwrap().iter().map(|comment| text(&comment["body"])).collect();
        Issue { open: page["open"] == true, labels: labels(&page), comments }
    }

    fn pulls(&self) -> Vec<Pull> {
        let pull = |number| {
            let page = self.read("pulls", number)?;
            let state = match page["state"].as_str().unwrap() {
                "open" => PullState::Open,
                "merged" => PullState::Merged,
                _ => PullState::Closed,
            };
            let branch = text(&page["branch"]);
            let head = text(&page["head"]);
            let body = text(&page["body"]);
            Some(Pull { number, state, draft: page["draft"] == true, branch, head, body, labels: labels(&page) })
        };
        (1..).map_while(pull).collect()
    }

    fn comment_on_pull(&self, who: Who, pull: u64, body: &str) {
        self.add_comment("pulls", pull, who, body);
    }

    fn report_ci(&self, _: &str, _: Ci) {}

    fn squash_merge(&self, pull: u64) {
        self.0.git(&["merge", "--squash", &self.branch(pull)]);
        self.0.commit("Take the agent's work");
    }

    fn close_pull(&self, pull: u64) {
        self.0.git(&["branch", "--delete", "--force", &self.branch(pull)]);
    }
}
