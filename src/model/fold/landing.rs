//! The land lane's own events.

use crate::model::{
    Answer, Commit, Deploy, Landing, LandingEvent, LaneData, ManualOutcome, ManualResults, Origin, PullLink, Reviewed,
    Round, Stage, State, Task, Waiting, label,
};

impl Task {
    pub(super) fn apply_landing(&mut self, event: &LandingEvent) {
        match &mut self.lane {
            LaneData::Land(landing) => landing.apply(event),
            LaneData::Issue(issue) => {
                if *event == LandingEvent::Withheld {
                    issue.withheld = true;
                    issue.with_land_lane = false;
                }
                return;
            }
        }

        // These also concern the rest of the task.
        match event {
            LandingEvent::Taken { pull, commit, is_merged, .. } => self.take_pull(pull, commit, *is_merged),
            LandingEvent::Synced { threads } => {
                self.round.synced = true;
                self.conversation.threads.open.extend_from_slice(threads);
            }
            LandingEvent::Merged { .. } => self.note_merge(),
            LandingEvent::SawMerge { .. } => {
                self.note_merge();
                self.progress.state = State::Working;
                self.progress.stage = Stage::Deploy;
                self.progress.waited = None;
            }
            _ => {}
        }
    }

    fn take_pull(&mut self, pull: &PullLink, commit: &Commit, is_merged: bool) {
        self.history.advance(commit, &Origin::Adopted { merge_base: self.history.base.clone() });
        self.delivery.reviewed = Some(Reviewed::at_head(&self.history));
        self.delivery.pull = Some(pull.clone());
        self.delivery.published = Some(commit.sha.clone());
        self.builder.implemented = true;
        if is_merged {
            self.apply_landing(&LandingEvent::SawMerge { commit: commit.sha.clone() });
        }
    }

    fn note_merge(&mut self) {
        self.round = Round::default();
        self.progress.incoming = None;
        self.delivery.shared_commits = self.history.made.len();
    }
}

impl Landing {
    fn apply(&mut self, event: &LandingEvent) {
        match event {
            LandingEvent::Taken { commit, closes, text, .. } => {
                self.closes = closes.clone();
                self.text = text.clone();
                self.arrived = Some(commit.sha.clone());
                self.labels = vec![label::REVIEW_NEEDED.into()];
            }
            LandingEvent::Closes { issues } => self.closes = issues.clone(),
            LandingEvent::Replied { key, clears } => self.replies.push((key.clone(), *clears)),
            LandingEvent::Relabelling => self.relabelling = true,
            LandingEvent::Labelled { labels } => {
                self.labels = labels.clone();
                self.relabelling = false;
            }
            LandingEvent::ThreadsClear { commit } => self.threads_clear = Some(commit.clone()),
            LandingEvent::LeftToPerson => self.waiting = Some(Waiting::ManualMerge),
            LandingEvent::Awaits { what } => self.waiting = Some(Waiting::Merge(what.clone())),
            LandingEvent::Described { text } => {
                self.text = Some(text.clone());
                self.redescribed = true;
            }
            LandingEvent::Enqueued => self.enqueued = true,
            LandingEvent::Dequeued => self.enqueued = false,
            LandingEvent::Merged { commit } | LandingEvent::SawMerge { commit } => {
                self.merged = Some(commit.clone());
                self.enqueued = false;
            }
            LandingEvent::Deployed { url } => {
                self.deploy.live = true;
                self.deploy.url = url.clone();
            }
            LandingEvent::DeployFailed { why } => self.deploy.failure = Some(why.clone()),
            LandingEvent::ManualItems { items } => self.deploy.manual_items = items.clone(),
            LandingEvent::FollowedUp { issue } => self.follow_up = Some(*issue),
            LandingEvent::Synced { .. } | LandingEvent::Withheld => {}
        }
    }

    pub(super) fn apply_answer(&mut self, answer: &Answer) {
        match answer {
            Answer::ManualResults(results) => self.deploy.manual_results = Some(results.clone()),
            Answer::Diagnosis(found) => self.deploy.diagnosis = Some(found.diagnosis.clone()),
            Answer::Work(work) => {
                self.title = if self.retitled { None } else { work.title.clone().or(self.title.take()) };
                self.description = work.description.clone().or(self.description.take());
            }
            Answer::Premise(_) | Answer::Review(_) => {}
        }
    }

    /// The pull request has a new title. The builder's own may have gained a prefix such as `fix:`.
    pub(super) fn note_title(&mut self, title: &str) {
        let words = |title: &str| title.rsplit(": ").next().unwrap_or(title).trim_end_matches('.').to_lowercase();
        if self.title.as_deref().is_none_or(|own| words(own) != words(title)) {
            self.title = None;
            self.retitled = true;
        }
    }

    /// A new attempt has to pass every gate again.
    pub(super) fn renew(&mut self) {
        self.resume();
        self.suggested = false;
        self.threads_clear = None;
        self.deploy = Deploy::default();
    }

    /// Only a failed deploy is tried again.
    pub(super) fn resume(&mut self) {
        self.waiting = None;
        self.relabelling = true;
        let has_failure =
            |report: &mut ManualResults| report.results.iter().any(|it| it.outcome == ManualOutcome::Failed);
        self.deploy.manual_results.take_if(has_failure);
        self.deploy.live = false;
        self.deploy.failure = None;
    }
}
