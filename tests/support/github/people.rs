//! Starts the stand-in, and lets people act on it.

use std::sync::{Arc, Mutex};

use super::origin::Origin;
use super::server::{self, Listener};
use super::{BOT, Checks, GitHub, OUTSIDER, OWNER, REPOSITORY, State, TOKEN};
use crate::support::hosted::lanes::{self, Staged};
use crate::support::hosted::team::{OnPush, TEAMMATE, Team, with_crlf};
use crate::support::hosted::{Ci, Hosted, Issue, Pull, QUICK_CI, Served, Who};
use crate::support::{Builder, World};

fn login(who: Who) -> &'static str {
    match who {
        Who::Owner => OWNER,
        Who::Teammate => TEAMMATE,
        Who::Outsider => OUTSIDER,
    }
}

impl GitHub {
    /// `adjust` comes after the forge's own configuration, and is given the stand-in's URL.
    pub fn start_with(builder: Builder, adjust: impl FnOnce(Builder, &str) -> Builder) -> Self {
        let api = Listener::bind();
        let storage = Listener::bind();
        let forge = format!("[forge]\nkind = 'github'\nrepo = '{REPOSITORY}'\napi_url = '{}'", api.url());
        let world = adjust(builder.config(&forge).config(QUICK_CI).env("GH_TOKEN", TOKEN), &api.url()).build();
        let state = Arc::new(Mutex::new(State {
            viewer: BOT.into(),
            roles: [(OWNER.into(), "admin".into()), (BOT.into(), "write".into()), (TEAMMATE.into(), "write".into())]
                .into(),
            default_branch: "main".into(),
            origin: Origin::create(&world),
            url: api.url(),
            storage_url: storage.url(),
            ..State::default()
        }));
        let for_api = state.clone();
        let for_storage = state.clone();
        api.serve(move |request| server::api(&mut for_api.lock().unwrap(), request));
        storage.serve(move |request| server::storage(&mut for_storage.lock().unwrap(), request));
        Self { world, state, api, _storage: storage }
    }

    /// With this configuration, and CI that passes every commit.
    pub fn green(config: &str) -> Self {
        let github = Self::start_with(World::builder(), |builder, _| builder.config(config));
        github.state().ci.usual = Checks::green();
        github
    }

    /// Both lanes (see `lanes::builder`) with this configuration on top. Every commit passes CI, and every merge is
    /// deployed at once.
    pub fn with_lanes(config: &str) -> Self {
        Self::with_lanes_from(lanes::builder().config(config))
    }

    pub fn with_lanes_from(builder: Builder) -> Self {
        let github = Self::staged(builder);
        github.state().ci.usual = Checks::green();
        github.state().deployments.usual = Some("success");
        github
    }
}

impl Hosted for GitHub {
    fn start(builder: Builder) -> Self {
        Self::start_with(builder, |builder, _| builder)
    }

    fn world(&self) -> &World {
        &self.world
    }

    fn clone_url(&self) -> String {
        self.world.path("origin.git").display().to_string()
    }

    fn file(&self, who: Who, title: &str, body: &str) -> u64 {
        self.state().file(login(who), title, body)
    }

    fn label(&self, issue: u64, label: &str) {
        self.state().label(OWNER, issue, label);
    }

    fn unlabel(&self, issue: u64, label: &str) {
        self.state().unlabel(OWNER, issue, label);
    }

    fn edit(&self, who: Who, issue: u64, body: &str) {
        self.state().edit(login(who), issue, body);
    }

    fn comment(&self, who: Who, issue: u64, body: &str) {
        self.state().comment(login(who), issue, body);
    }

    fn set_open(&self, issue: u64, open: bool) {
        self.state().touch(issue).open = open;
    }

    fn issue(&self, number: u64) -> Issue {
        let item = self.state().items[&number].clone();
        Issue {
            open: item.open,
            labels: item.labels,
            comments: item.comments.into_iter().map(|said| said.body).collect(),
        }
    }

    fn pulls(&self) -> Vec<Pull> {
        let items = self.state().items.clone();
        let pulls = items.into_values().filter_map(|item| {
            let state = item.pull_state();
            let number = item.number;
            let pull = item.pull?;
            let body = item.body;
            let labels = item.labels;
            Some(Pull { number, state, draft: pull.draft, branch: pull.branch, head: pull.head, body, labels })
        });
        pulls.collect()
    }

    fn comment_on_pull(&self, who: Who, pull: u64, body: &str) {
        self.comment(who, pull, body);
    }

    fn report_ci(&self, commit: &str, state: Ci) {
        let state = match state {
            Ci::Pending => "IN_PROGRESS",
            Ci::Green => "SUCCESS",
            Ci::Red => "FAILURE",
        };
        self.state().ci.by_commit.insert(commit.into(), Checks::build(state));
    }

    fn squash_merge(&self, pull: u64) {
        self.state().squash_merge(pull);
    }

    fn close_pull(&self, pull: u64) {
        self.set_open(pull, false);
    }
}

impl Served for GitHub {
    fn request_changes(&self, who: Who, pull: u64, body: &str, threads: &[(&str, &str)]) {
        self.state().review(login(who), pull, "CHANGES_REQUESTED", body, threads);
    }

    fn replies(&self, pull: u64, path: &str) -> Vec<String> {
        let threads = self.state().items[&pull].pull.clone().unwrap().threads;
        let comments = threads.into_iter().filter(|thread| thread.path == path).flat_map(|thread| thread.comments);
        comments.filter(|(said, _)| said.author == BOT).map(|(said, _)| said.body).collect()
    }
}

impl Staged for GitHub {
    fn open_pull(&self, branch: &str, base: &str, title: &str, body: &str) -> u64 {
        self.open_pull_as(Who::Owner, branch, base, title, body)
    }

    fn link_blocker(&self, issue: u64, blocker: u64) {
        self.state().touch(issue).blocked_by.push(blocker);
    }

    /// GitHub keeps threads apart whatever their line, so all stand on the first.
    fn open_thread(&self, who: Who, pull: u64, path: &str, _line: u32, text: &str) {
        self.state().review(login(who), pull, "COMMENTED", "", &[(path, text)]);
    }

    fn report_deployment(&self, commit: &str, environment: &str, state: Ci) {
        let state = match state {
            Ci::Pending => "in_progress",
            Ci::Green => "success",
            Ci::Red => "failure",
        };
        self.state().deployments.report(commit, environment, state);
    }
}

impl Team for GitHub {
    fn protect(&self, _branch: &str, approvals: usize, on_push: OnPush) {
        let mut state = self.state();
        state.rules.approvals = approvals;
        state.rules.dismisses_approvals = on_push == OnPush::Dismiss;
        state.rules.needs_build = true;
        state.ci.protection = vec!["build".into()];
    }

    fn approve(&self, who: Who, pull: u64) {
        let author = self.state().items[&pull].author.clone();
        assert_ne!(author, login(who), "nobody can approve their own pull request");
        self.state().review(login(who), pull, "APPROVED", "", &[]);
    }

    fn remark(&self, who: Who, pull: u64, body: &str) {
        self.state().review(login(who), pull, "COMMENTED", body, &[]);
    }

    fn reply_in_thread(&self, who: Who, pull: u64, path: &str, text: &str) {
        let mut state = self.state();
        let thread = state.pull(pull).threads.iter().find(|thread| thread.path == path).unwrap().id;
        state.reply(login(who), thread, text);
    }

    fn pull_title(&self, pull: u64) -> String {
        self.state().items[&pull].title.clone()
    }

    fn edit_pull(&self, who: Who, pull: u64, title: &str, body: &str) {
        self.state().retitle(login(who), pull, title);
        self.state().edit(login(who), pull, &with_crlf(body));
    }

    fn mark_ready(&self, _who: Who, pull: u64) {
        self.state().pull(pull).draft = false;
    }

    fn requested_reviewers(&self, pull: u64) -> Vec<String> {
        self.state().items[&pull].pull.clone().unwrap().requested_reviewers
    }

    fn repository_labels(&self) -> Vec<String> {
        self.state().labels.clone()
    }

    fn dispatch_login(&self) -> &'static str {
        BOT
    }

    fn open_pull_as(&self, who: Who, branch: &str, base: &str, title: &str, body: &str) -> u64 {
        self.state().open_pull(login(who), title, body, branch, base)
    }
}
