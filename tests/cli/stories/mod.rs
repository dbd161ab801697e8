//! Random stories of people and a scripted builder, which test three promises from outside:
//!
//! - the evidence is about the commit that is handed off, and about nothing else;
//! - a pull request holds only what its task caused, and dispatch changes nothing of a person's;
//! - no work is lost, and nothing that a person removed comes back.
//!
//! `STORY_SEEDS=7` or `STORY_SEEDS=1-50` plays those seeds in place of the usual ones.

mod checks;
mod people;
mod truth;

use std::panic::{AssertUnwindSafe, catch_unwind};

use people::Act;
use truth::{ISSUES, Truth};

use crate::support::github::{Checks, GitHub};
use crate::support::hosted::{Hosted, Pull, PullState};
use crate::support::local::Local;
use crate::support::{Builder, World, wait_until};

const CONFIG: &str = "queue.review_limit = 3\nlimits.rounds = 6\nworkspace.sandbox = 'none'";
/// The builder writes only in this ignored folder, so whoever sees it is not looking at a commit.
const REVIEWER: &str = r#"[ ! -e scratch ] || touch "$WORLD/story/reviewed_litter"; usual"#;
const MOST_TICKS: usize = 20;

#[derive(Clone, Copy, PartialEq)]
enum Setting {
    Local,
    Hosted,
    /// The land lane merges.
    Landing,
}

struct Story<F> {
    forge: F,
    setting: Setting,
    random: fastrand::Rng,
    truth: Truth,
    /// Numbers the names that must be new.
    count: usize,
}

fn project() -> Builder {
    let mut builder = World::builder().config(CONFIG).file(".gitignore", "scratch/\n").file("NEWS", "a start\n");
    for issue in ISSUES {
        builder = builder.file(&truth::source_path(issue), &truth::source(issue, false, false));
    }
    builder.file("notes/README", "Everyone writes here.\n")
}

impl<F: Hosted> Story<F> {
    fn new(forge: F, setting: Setting, seed: u64) -> Self {
        let world = forge.world();
        let builder = include_str!("builder.sh");
        world.agent.on("implement", builder).on("fix", builder).on("review", REVIEWER);
        world.write("story/moods", "");
        world.write("repo/unsaved", "The owner's work.\n");

        forge.git(&["config", "user.name", "person"]);
        let truth = Truth::new(checks::files_in_clone(world));
        Self { forge, setting, random: fastrand::Rng::with_seed(seed), truth, count: 0 }
    }

    fn play(mut self) {
        self.begin();

        // Like cards, so that one story has nearly every act. One that does not apply yet is tried again later.
        let mut deck = Act::DECK.to_vec();
        self.random.shuffle(&mut deck);
        for _ in 0..8 {
            if deck.len() < Act::DECK.len() / 2 && self.random.u8(..3) == 0 {
                self.merge_one();
            }
            for _ in 0..self.random.usize(1..=3) {
                if let Some(played) = deck.iter().position(|act| self.act(*act)) {
                    deck.remove(played);
                }
            }
            let lands = self.random.u8(..3) == 0;
            self.let_dispatch_work(lands);
        }

        self.end();
    }

    fn end(&mut self) {
        self.world().write("story/moods", "");
        self.act(Act::Approve);

        for _ in 0..12 {
            for issue in ISSUES {
                self.answer_question(issue);
            }
            self.let_dispatch_work(true);
            if self.truth.issues.values().all(|work| work.is_merged) {
                return self.check_nothing_is_left();
            }
            self.merge_one();
        }
        panic!("not every issue was merged:\n{}", self.world().dispatch(&["status"]).stdout);
    }

    /// The land lane goes first, so that it meets what people did since the handoff.
    fn let_dispatch_work(&mut self, lands: bool) {
        if self.setting == Setting::Landing && lands {
            // Once, which leaves other pull requests for the rest of the story.
            self.tick("land");
            self.notice_merges();
        }

        let base = self.tip("main");
        let waiting: Vec<u64> = ISSUES.into_iter().filter(|issue| self.is_offered(*issue)).collect();
        self.tick_until_rest();
        assert_eq!(self.tip("main"), base, "the issue lane moved the base");

        self.check_base();
        for issue in ISSUES.into_iter().filter(|issue| self.is_offered(*issue)) {
            // One that already waited for the land lane is that lane's to bring up to date.
            if self.setting != Setting::Landing || !waiting.contains(&issue) {
                self.check_offer(issue);
            }
        }
    }

    fn tick_until_rest(&mut self) {
        let rests = (0..MOST_TICKS).any(|_| ["idle", "throttled"].contains(&self.tick("issue").as_str()));
        assert!(rests, "the issue lane does not come to rest");
    }

    /// Returns the outcome. A tick whose builder hangs is killed, and the next one continues.
    fn tick(&mut self, lane: &str) -> String {
        let hold = self.new_name("hang");
        let world = self.world();
        world.write("story/hold", &hold);

        let mut running = world.spawn(&["once", "--json", "--lane", lane]);
        let hangs = || world.exists(&format!("holds/{hold}.reached"));
        wait_until("the tick ends or its builder hangs", || hangs() || running.has_ended());
        if hangs() {
            running.kill();
            eprintln!("    {lane} lane: killed");
            return self.tick(lane);
        }

        let tick = running.finish().ok().tick();
        eprintln!("    {lane} lane: {}: {}", tick.outcome(), tick.reason());
        self.hear_builder();
        tick.outcome().to_owned()
    }

    fn hear_builder(&mut self) {
        for issue in ISSUES {
            let written = std::fs::read_to_string(self.world().path(&format!("story/written_{issue}")));
            self.truth.work(issue).notes.extend(written.unwrap_or_default().lines().map(String::from));
        }
    }

    fn notice_merges(&mut self) {
        for issue in ISSUES {
            let merged = self.pull(issue).filter(|pull| pull.state == PullState::Merged);
            if let Some(pull) = merged
                && !self.truth.work(issue).is_merged
            {
                self.truth.work(issue).is_merged = true;
                self.check_history(issue, &pull, "main~1");
            }
        }
    }

    fn world(&self) -> &World {
        self.forge.world()
    }

    fn new_name(&mut self, kind: &str) -> String {
        self.count += 1;
        format!("{kind}_{}", self.count)
    }

    /// Runs git in the forge's own repository.
    #[track_caller]
    fn on_forge(&self, args: &[&str]) -> String {
        self.world().git(&[&["-C", &self.forge.clone_url()], args].concat())
    }

    fn tip(&self, branch: &str) -> String {
        self.on_forge(&["rev-parse", branch])
    }

    /// Runs bash in a person's clone, at the forge's head of this branch.
    #[track_caller]
    fn in_clone(&self, branch: &str, script: &str) -> String {
        let start = format!("git fetch -q --prune; git checkout -qf --detach origin/{branch}; git clean -qfdx");
        let mut bash = self.world().command(self.world().path("bin/bash"));
        bash.current_dir(self.world().path("clone")).args(["-ec", &format!("{start}\n{script}")]);
        self.world().start(bash).finish().ok().stdout.trim().to_owned()
    }

    fn pull(&self, issue: u64) -> Option<Pull> {
        let mut pulls = self.forge.pulls();
        pulls.retain(|pull| pull.branch.starts_with(&format!("agent/{issue}-")));
        assert!(pulls.len() <= 1, "#{issue} has several pull requests: {pulls:#?}");
        pulls.pop()
    }

    fn open_pull(&self, issue: u64) -> Option<Pull> {
        self.pull(issue).filter(|pull| pull.state == PullState::Open && !self.truth.issues[&issue].is_merged)
    }

    /// Whether its pull request waits for a person or for the land lane.
    fn is_offered(&self, issue: u64) -> bool {
        let is_waiting = |label: &String| ["human-review:ready", "agent-review:needed"].contains(&label.as_str());
        self.open_pull(issue).is_some_and(|pull| !pull.draft && pull.labels.iter().any(is_waiting))
    }
}

fn github(builder: Builder) -> GitHub {
    let github = GitHub::start(builder);
    github.state().ci.usual = Checks::green();
    github
}

/// A failure prints each story, with the folder that it leaves behind.
fn play<F: Hosted>(setting: Setting, usual_seeds: &str, start: impl Fn() -> F) {
    let seeds = std::env::var("STORY_SEEDS").unwrap_or(usual_seeds.into());
    let (first, last) = seeds.split_once('-').unwrap_or((&seeds, &seeds));
    let fails = |seed: &u64| {
        eprintln!("seed {seed}");
        catch_unwind(AssertUnwindSafe(|| Story::new(start(), setting, *seed).play())).is_err()
    };

    let failed: Vec<u64> = (first.parse().unwrap()..=last.parse().unwrap()).filter(fails).collect();
    assert!(failed.is_empty(), "these seeds fail: {failed:?}");
}

#[test]
#[ignore = "slow"]
fn on_the_local_forge() {
    play(Setting::Local, "1-2", || Local::start(project()));
}

#[test]
#[ignore = "slow"]
fn on_github() {
    play(Setting::Hosted, "3-4", || github(project()));
}

#[test]
#[ignore = "slow"]
fn on_github_with_the_land_lane() {
    play(Setting::Landing, "5-6", || github(project().config("land.merge = true\nland.into_default = true")));
}
