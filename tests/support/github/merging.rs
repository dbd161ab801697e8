//! Merges, the rules that stand in their way, and the deployments that follow them.

use serde_json::{Value, json};

use super::checks::LARGE;
use super::state::{Pull, Review, now};
use super::{Reply, State};

pub const DEPLOYED_AT: &str = "https://staging.invalid";

/// Of every base branch.
#[derive(Default)]
pub struct Rules {
    /// One approval, by a rule that shows only in `reviewDecision`.
    pub needs_approval: bool,
    pub approvals: usize,
    pub dismisses_approvals: bool,
    pub resolved_threads: bool,
    /// The check `build` must have passed.
    pub needs_build: bool,
    /// The branch must hold the base's head.
    pub up_to_date: bool,
    /// The queue moves only when a test calls `squash_merge`.
    pub merge_queue: bool,
    /// The merge methods that are turned off. Whichever is used, the result here is one commit.
    pub forbidden_methods: Vec<&'static str>,
}

impl Rules {
    pub(super) fn allows(&self, method: &str) -> bool {
        !self.forbidden_methods.contains(&method)
    }
}

#[derive(Default)]
pub struct Deployments {
    /// Each merge is deployed to the environment of its base's name, and is at once in this state.
    pub usual: Option<&'static str>,
    /// Commit, environment, and states as REST spells them, oldest first.
    all: Vec<(String, String, Vec<&'static str>)>,
}

impl Deployments {
    /// A success makes the environment's earlier deployments inactive.
    pub fn report(&mut self, commit: &str, environment: &str, state: &'static str) {
        let position = self.all.iter().position(|(of, to, _)| of == commit && to == environment).unwrap_or_else(|| {
            self.all.push((commit.into(), environment.into(), Vec::new()));
            self.all.len() - 1
        });
        self.all[position].2.push(state);
        let earlier = self.all[..position].iter_mut().filter(|(_, to, _)| state == "success" && to == environment);
        earlier.for_each(|(.., states)| states.push("inactive"));
    }

    /// Newest first, as are their statuses.
    pub(super) fn list(&self, commit: Option<String>, environment: Option<String>) -> Vec<Value> {
        let admits = |filter: &Option<String>, value| filter.as_ref().is_none_or(|wanted| wanted == value);
        let found = self.all.iter().enumerate().rev();
        let found = found.filter(|(_, (of, to, _))| admits(&commit, of) && admits(&environment, to));
        found
            .map(|(position, (of, to, _))| json!({"id": LARGE + position as u64, "sha": of, "environment": to}))
            .collect()
    }

    pub(super) fn statuses(&self, id: u64) -> Option<Vec<Value>> {
        let (.., states) = self.all.get(id.checked_sub(LARGE)? as usize)?;
        let status = |(position, state): (usize, &&str)| {
            json!({
                "id": LARGE + position as u64, "state": state, "description": format!("the deployer says {state}"),
                "environment_url": DEPLOYED_AT, "log_url": "",
            })
        };
        Some(states.iter().enumerate().rev().map(status).collect())
    }
}

impl State {
    /// Each writer's latest review that approves or asks for changes, unless it was dismissed.
    pub(super) fn opinions<'a>(&self, pull: &'a Pull) -> Vec<&'a Review> {
        let opinions = pull.reviews.iter().filter(|review| !["COMMENTED", "PENDING"].contains(&review.state));
        let opinions = opinions.filter(|review| self.may_write(&review.comment.author));
        let latest: std::collections::BTreeMap<_, _> =
            opinions.map(|review| (&review.comment.author, review)).collect();
        latest.into_values().filter(|review| review.state != "DISMISSED").collect()
    }

    /// Null where no review is required.
    pub(super) fn review_decision(&self, pull: &Pull) -> Option<&'static str> {
        let opinions = self.opinions(pull);
        let required = self.rules.approvals.max(self.rules.needs_approval.into());
        (required > 0).then(|| match opinions.len() {
            _ if opinions.iter().any(|review| review.state == "CHANGES_REQUESTED") => "CHANGES_REQUESTED",
            approvals if approvals >= required => "APPROVED",
            _ => "REVIEW_REQUIRED",
        })
    }

    fn is_built(&self, commit: &str) -> bool {
        let checks = self.checks_on(commit);
        let runs = checks.suites.iter().flat_map(|suite| &suite.runs).map(|run| (&run.name, &run.state));
        let mut all = runs.chain(checks.statuses.iter().map(|(name, state)| (name, state)));
        all.any(|(name, state)| name == "build" && state == "SUCCESS")
    }

    pub(super) fn merge_state(&self, pull: &Pull) -> &'static str {
        if pull.merge_commit.is_some() || self.switches.mergeability_unknown {
            "UNKNOWN"
        } else if pull.conflicts {
            "DIRTY"
        } else if self.rules.up_to_date && !self.origin.is_ancestor(&pull.base_head, &pull.head) {
            "BEHIND"
        } else if self.review_decision(pull).is_some_and(|decision| decision != "APPROVED")
            || self.rules.resolved_threads && pull.threads.iter().any(|thread| !thread.resolved)
            || self.rules.needs_build && !self.is_built(&pull.head)
        {
            "BLOCKED"
        } else {
            "CLEAN"
        }
    }

    /// An administrator gets past every rule, and by default none looks at CI or threads: the caller's gate stands alone.
    pub(super) fn merge_by_request(&mut self, number: u64, request: &Value) -> Option<Reply> {
        let item = self.items.get(&number)?;
        let pull = item.pull.as_ref()?;
        let breaks_a_rule = self.rules.merge_queue || matches!(self.merge_state(pull), "BEHIND" | "BLOCKED");
        if !item.open || pull.draft || pull.conflicts || !self.rules.allows(request["merge_method"].as_str()?) {
            return Some(Reply::error(405, "Pull Request is not mergeable"));
        } else if request["sha"].as_str().is_some_and(|expected| expected != pull.head) {
            return Some(Reply::error(409, "Head branch was modified. Review and try the merge again."));
        } else if breaks_a_rule && self.role(&self.viewer) != "admin" {
            return Some(Reply::error(405, "Repository rule violations found"));
        }
        let message = format!("{}\n\n{}", request["commit_title"].as_str()?, request["commit_message"].as_str()?);
        let commit = self.squash(number, &message);
        Some(Reply::json(200, json!({"sha": commit, "merged": true, "message": "Pull Request successfully merged"})))
    }

    /// As a person or the merge queue does.
    pub fn squash_merge(&mut self, number: u64) {
        self.squash(number, &format!("{} (#{number})", self.items[&number].title));
    }

    /// Closing keywords act only on a merge into the default branch.
    fn squash(&mut self, number: u64, message: &str) -> String {
        let item = self.items[&number].clone();
        let pull = self.pull(number).clone();
        assert!(item.open && !pull.draft, "#{number} is closed or a draft");
        let commit = self.origin.squash(&pull.base, &pull.head, message);
        self.pull(number).merge_commit = Some(commit.clone());
        self.pull(number).queued = false;
        self.pull(number).merged_at = Some(now());
        self.touch(number).open = false;
        let keyword = regex::Regex::new(r"(?i)\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? +#([0-9]+)").unwrap();
        for found in keyword.captures_iter(&format!("{}\n{message}", item.body)) {
            let issue = found[1].parse().unwrap();
            if pull.base == self.default_branch && self.items.contains_key(&issue) {
                self.touch(issue).open = false;
            }
        }
        if let Some(state) = self.deployments.usual {
            self.deployments.report(&commit, &pull.base, state);
        }
        commit
    }
}
