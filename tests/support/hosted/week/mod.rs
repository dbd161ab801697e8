//! A week in a team of three: the owner, a teammate and dispatch, with a required approval and a required status.
//! Each day has a repository of its own, so that they run in parallel. `team_week!` makes their tests.

mod acts;
mod approvals;
mod words;

use std::cell::RefCell;
use std::ops::Deref;

pub use acts::*;
pub use approvals::*;
use serde_json::Value;
pub use words::*;

use super::lanes::{self, STAGING};
use super::team::{OnPush, Team};
use super::{Pull, Who};
use crate::support::{Agent, Text, wait_until};

#[macro_export]
macro_rules! team_week {
    ($(#[$attribute:meta])? $forge:ty) => {
        $crate::team_week!(@tests [$(#[$attribute])?] $forge:
            monday_a_merge_waits_for_an_approval_or_a_hold_and_frees_the_lane
            tuesday_an_approval_covers_only_the_commit_that_it_saw
            wednesday_peoples_words_reach_the_agent_and_survive_its_pushes
            thursday_slow_ci_and_a_retry_cost_nothing_and_a_rival_wins
            friday_a_chore_meets_a_review_bot_and_needs_an_approval
            saturday_a_person_merges_a_bots_update_and_its_deploy_fails
        );
    };
    (@tests $attributes:tt $forge:ty: $($name:ident)*) => {$(
        $crate::suite_test!($attributes $name, $crate::support::hosted::week::$name::<$forge>);
    )*};
}

const CONFIG: &str = r#"
[forge]
reviewers = ["owner", "teammate"]

[alerts]
command = 'cat >>"$WORLD/alerts"'
"#;

/// dispatch's own pull requests go to people, not to the land lane.
const PEOPLE_MERGE: &str = "[land]\norigins = ['origin:tool']";

/// The forge, with notes on what people did there. `end` holds the day against them.
struct Day<F> {
    forge: F,
    /// Each change that a person approved, as a diff.
    approved: RefCell<Vec<String>>,
    /// By pull request: the title and the paragraph that a person wrote, and the commits that they pushed.
    texts: RefCell<Vec<(u64, String, String)>>,
    commits: RefCell<Vec<(u64, String)>>,
}

impl<F> Deref for Day<F> {
    type Target = F;

    fn deref(&self) -> &F {
        &self.forge
    }
}

impl<F: Team> Day<F> {
    fn begin(approvals: usize, config: &str) -> Self {
        let forge = F::staged(lanes::builder().config(CONFIG).config(config));
        forge.protect(STAGING, approvals, OnPush::Keep);
        let approved = Default::default();
        let texts = Default::default();
        let commits = Default::default();
        Self { forge, approved, texts, commits }
    }

    fn agent(&self) -> &Agent {
        &self.world().agent
    }

    fn newest_pull(&self) -> Pull {
        self.pulls().pop().expect("there is no pull request")
    }

    /// All the comments on an issue or a pull request.
    fn said(&self, number: u64) -> String {
        self.issue(number).comments.join("\n")
    }

    /// Runs a command that must succeed, and gives its output on one line.
    #[track_caller]
    fn dispatch(&self, args: &[&str]) -> String {
        self.world().dispatch(args).ok().stdout.split_whitespace().collect::<Vec<_>>().join(" ")
    }

    /// The events of the alerts about one issue or pull request.
    fn alerts(&self, number: u64) -> Vec<String> {
        let all = self.world().read("alerts");
        let all = all.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        all.filter(|alert| alert["issue"] == number).map(|alert| alert["event"].as_str().unwrap().into()).collect()
    }

    #[track_caller]
    fn for_free<T>(&self, action: impl FnOnce() -> T) -> T {
        let before = self.agent().roles();
        let result = action();
        assert_eq!(self.agent().roles(), before, "a model was called");
        result
    }

    fn teammate_approves(&self, pull: u64) {
        self.approve(Who::Teammate, pull);
        let range = format!("origin/{STAGING}...origin/{}", self.pull(pull).branch);
        self.approved.borrow_mut().push(self.git(&["diff", &range]));
    }

    /// Replaces the title, and adds a paragraph above the description.
    fn teammate_writes(&self, pull: u64, title: &str, text: &str) {
        self.edit_pull(Who::Teammate, pull, title, &format!("{text}\n\n{}", self.pull(pull).body));
        self.texts.borrow_mut().push((pull, title.into(), text.into()));
    }

    fn person_pushes(&self, pull: u64, path: &str, text: &str) -> String {
        let commit = self.push(&self.pull(pull).branch, path, text);
        wait_until("the forge shows the push", || self.pull(pull).head == commit);
        self.commits.borrow_mut().push((pull, commit.clone()));
        commit
    }

    /// Nothing was merged but what a person approved, and nobody's text or commits were overwritten.
    #[track_caller]
    fn end(self, merges: usize) {
        let landed = self.landed();
        assert_eq!(landed.len(), merges);
        for commit in landed {
            let change = self.git(&["diff", &format!("{commit}^"), &commit]);
            assert!(self.approved.borrow().contains(&change), "nobody approved this:\n{change}");
        }
        for (pull, title, text) in self.texts.borrow().iter() {
            assert_eq!(self.pull_title(*pull), *title);
            self.pull(*pull).body.has(text);
        }
        for (pull, commit) in self.commits.borrow().iter() {
            self.world().git(&["-C", "../clone", "merge-base", "--is-ancestor", commit, &self.pull(*pull).head]);
        }
    }
}
