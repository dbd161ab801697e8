//! What must be true whenever dispatch pushes or merges.

use super::Judge;
use crate::engine::simulation::forge::{HOLD, Proposal};
use crate::engine::simulation::world::World;
use crate::model::*;
use crate::rules::tests::fixtures;
use crate::rules::tests::gate::Trial;

impl Judge {
    pub fn pushes(&self, proposal: &Proposal) {
        self.holds("P11", !proposal.released, "dispatch pushes to a pull request that was released");
    }

    pub fn merges(&self, world: &World, trial: &Trial) {
        let number = trial.task.id().as_issue();
        let head = fixtures::sha(trial.truth.head.0);
        let proposal = &world.pulls[&number];
        self.holds("P10", proposal.is_open(), "a pull request is merged twice, or after it was closed");
        self.holds("P7", !proposal.has(label::HUMAN_REVIEW), "dispatch merges what a person has taken over");
        self.holds("P2", proposal.record.pull.head == head, "another commit is merged than the one that was checked");
        self.holds("P11", !proposal.released, "dispatch merges a pull request that was released");
        self.holds("P7", !proposal.has(HOLD), "dispatch merges past a hold");
        let is_approved = proposal.terms.required_approvals == 0 || proposal.is_approved();
        self.holds("P7", is_approved, "a commit is merged that nobody approved");
        trial.truth.assert_verified(self.seed);
        self.holds("P1", proposal.ci.get(&head) == Some(&CiState::Passed), "a merge has red or unfinished CI");

        let is_open = |thread: &Thread| {
            // A thread that dispatch has resolved takes no more comments until it is opened again.
            let heard =
                |comment: &&Comment| !comment.body.contains("<!--") && (comment.act.trusted || !thread.resolved);
            let ours = thread.comments.last().is_some_and(|comment| comment.body.contains("<!--"));
            let last = thread.comments.iter().filter(|comment| comment.act.trusted || !ours).rfind(heard);
            last.map_or(!thread.resolved, |last| !proposal.dealt_with.contains(&last.id))
        };
        self.holds("the thread gate", !proposal.record.threads.iter().any(is_open), "a merge has an open thread");
        let stance = proposal.record.reviews.iter().rfind(|review| review.comment.act.trusted).map(|it| it.stance);
        self.holds("the thread gate", stance != Some(Stance::RequestsChanges), "a merge has a request for changes");

        let fixed = |issue: IssueNumber| !world.issues[&issue].issue.open;
        let unproven = || world.pulls.values().filter(|other| other.unproven && !other.follow_up.is_some_and(fixed));
        let may = unproven().next().is_none() || unproven().any(|other| other.follow_up == Some(number));
        self.holds("the hold", may, "a merge follows one whose deploy has not passed");
    }

    pub(super) fn landed(&self, world: &World, task: &Task) {
        let deployed = matches!(world.pulls[&task.id().as_issue()].deployment, Deployment::Succeeded { .. });
        self.holds("P3", deployed, "a task has landed whose deploy has not passed");
    }
}
