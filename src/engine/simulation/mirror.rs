//! Makes the forge show a task, one write at a time, as the lanes' `mirror.rs` do.

use super::forge;
use super::world::World;
use crate::model::*;
use crate::render::comments;
use crate::render::pull::land_text;
use crate::render::view::{PullView, View};
use crate::rules::land;
use crate::rules::tests::gate::Trial;
use crate::steps::mirror::is_shown;

impl World {
    pub fn show(&mut self, trial: &mut Trial) -> Result<(), StepResult> {
        let task = &trial.task;
        if is_shown(task) {
            return Ok(());
        }
        self.reach_forge()?;
        match task.claim.lane {
            LaneKind::Issue => self.show_view(task.id().as_issue(), View::of(task, &self.config, &|_| None)),
            LaneKind::Land => self.show_landing(trial),
        }
        trial.record(Event::Shown { view: View::key(&trial.task) });
        Ok(())
    }

    fn wrote(&self, wrote: bool) {
        wrote.then(|| self.machine.effect());
    }

    fn show_view(&mut self, number: IssueNumber, view: View) {
        if let Some(PullRecord { pull, .. }) =
            self.pulls.get_mut(&number).filter(|it| it.is_open()).map(|it| &mut it.record)
        {
            match view.pull {
                PullView::Closed => pull.state = PullState::Closed,
                PullView::Released { labels } => self.label_pull(number, labels),
                PullView::Open { draft, labels, .. } => {
                    pull.draft = draft;
                    self.machine.effect();
                    self.label_pull(number, labels);
                }
            }
            self.machine.effect();
        }
        view.comments.iter().for_each(|(key, body)| self.put_comment(LaneKind::Issue, number, key, body));
        let approval = self.config.queue.label.clone();
        for (name, on) in view.labels.into_iter().chain(view.leaves_queue.then_some((&*approval, false))) {
            let changed = forge::set(&mut self.issue(number).issue.labels, name, on);
            self.wrote(changed);
        }
        let closed = view.closes_issue && std::mem::take(&mut self.issue(number).issue.open);
        self.wrote(closed);
    }

    fn show_landing(&mut self, trial: &mut Trial) {
        let task = &trial.task;
        let number = trial.task.id().as_issue();
        let receipts = task.conversation.messages.iter().filter_map(|messages| match messages {
            Message::Request(request) => Some((land::receipt_key(&request.id), land_text::receipt(request))),
            _ => None,
        });
        let question = task.question().map(|_| (task.question_key(), comments::question(task, &|_| None)));
        let awaits = task.awaited().map(|what| (land_text::awaits_key(task), land_text::awaits(task, what)));
        for (key, body) in receipts.chain(question).chain(awaits) {
            self.put_comment(LaneKind::Land, number, &key, &Comment::marked(&body, &key));
        }
        if task.progress.released {
            return self.label_pull(number, land::labels_of_released());
        } else if task.state() == State::Cancelled {
            let ours = [label::REVIEW_IN_PROGRESS, label::REVIEW_COMPLETE, label::MERGE_IN_PROGRESS];
            return self.label_pull(number, ours.map(|name| (name, false)).into());
        }
        let labels = land::labels(task);
        let are_shown = task.landing().labels == labels && !task.landing().relabelling;
        if are_shown || land::is_taken_over(task, &self.pulls[&number].record.pull.labels) {
            return;
        }
        let managed = label::OF_LANDING.iter().chain([&label::HUMAN_REVIEW]);
        trial.record(LandingEvent::Relabelling.into());
        self.label_pull(number, managed.map(|name| (*name, labels.contains(name))).collect());
        trial.record(LandingEvent::Labelled { labels: labels.iter().map(|name| name.to_string()).collect() }.into());
    }

    fn label_pull(&mut self, number: IssueNumber, mut labels: Vec<(&str, bool)>) {
        labels.sort_by_key(|(_, on)| !on);
        for (name, on) in labels {
            let changed = self.pull(number).set_label(name, on, true);
            self.wrote(changed);
        }
    }

    fn put_comment(&mut self, lane: LaneKind, number: IssueNumber, key: &str, body: &str) {
        if self.comments_on(lane, number).iter().all(|comment| comment.marker() != Some(key)) {
            self.comment(lane, number, true, body);
            self.machine.effect();
        }
    }
}
