//! A world with both lanes, whose pull requests go into `staging`.
//!
//! ```ignore
//! let github = GitHub::with_lanes("");
//! github.approved("Add the feature");
//! github.world.once().is("ready");
//! github.land().is("merged");
//! ```

use super::{Ci, Pull, PullState, Served, Who};
use crate::support::{Builder, Running, Tick, World};

pub const STAGING: &str = "staging";
pub const NEEDED: &str = "agent-review:needed";
pub const LAND: [&str; 4] = ["once", "--json", "--lane", "land"];
/// The file that an `offered` pull request adds. It has 60 lines.
pub const NOTES: &str = "notes.txt";

const CONFIG: &str = r#"
base = "staging"

[queue]
promote = true

[land]
origins = ["origin:dispatch", "origin:tool"]
merge = true
deploy_environment = "staging"
deploy_check = 'echo "$DISPATCH_MERGE_COMMIT" >>"$WORLD/deploy-checked"; [ ! -e "$WORLD/deploy.sh" ] || . "$WORLD/deploy.sh"'
"#;

/// dispatch merges. The deploy check notes its commit, and then runs the world's `deploy.sh`, if a test wrote one.
pub fn builder() -> Builder {
    World::builder().config(CONFIG)
}

/// A forge on which the land lane can run. `label`, `unlabel` and `issue` take a pull request's number too.
pub trait Staged: Served {
    /// Not a draft, and without labels. Gives its number.
    fn open_pull(&self, branch: &str, base: &str, title: &str, body: &str) -> u64;
    /// By the forge's own kind of link.
    fn link_blocker(&self, issue: u64, blocker: u64);
    /// In a review of its own, which neither approves nor asks for changes.
    fn open_thread(&self, who: Who, pull: u64, path: &str, line: u32, text: &str);
    /// Where a forge has no deployments, as the commit status named after the environment.
    fn report_deployment(&self, commit: &str, environment: &str, state: Ci);

    /// Starts the world, and branches `staging` off `main`.
    fn staged(builder: Builder) -> Self {
        let forge = Self::start(builder);
        forge.world().git(&["push", "--quiet", &forge.clone_url(), "HEAD:refs/heads/staging"]);
        forge.world().agent.on("smoke", r#"echo '{"results": [{"item": 1, "outcome": "passed", "note": "Saw it."}]}'"#);
        forge.world().agent.on("diagnose", r#"echo '{"diagnosis": "A setting is missing."}'"#);
        forge
    }

    /// Another tool's pull request from the branch `tool/PATH`, which adds that file and waits for the lane.
    fn offer(&self, path: &str, text: &str, body: &str) -> u64 {
        let world = self.world();
        let branch = format!("tool/{}", path.trim_start_matches('.'));
        self.git(&["checkout", "--quiet", "--detach", "origin/staging"]);
        world.write(&format!("clone/{path}"), text);
        world.git(&["-C", "../clone", "add", "--all"]);
        world.git(&["-C", "../clone", "commit", "--quiet", "--message", "A tool's change"]);
        world.git(&["-C", "../clone", "push", "--quiet", "origin", &format!("HEAD:refs/heads/{branch}")]);
        let pull = self.open_pull(&branch, STAGING, &format!("Add {path}"), body);
        self.label(pull, "origin:tool");
        self.label(pull, NEEDED);
        pull
    }

    fn offered(&self) -> u64 {
        self.offer(NOTES, &"A note.\n".repeat(60), "Adds notes.")
    }

    #[track_caller]
    fn pull(&self, number: u64) -> Pull {
        self.pulls().into_iter().find(|pull| pull.number == number).expect("there is no such pull request")
    }

    /// Its review and merge labels, in alphabetical order.
    fn lane_labels(&self, pull: u64) -> Vec<String> {
        let mut labels = self.pull(pull).labels;
        labels.retain(|label| label.starts_with("agent-") || label.starts_with("human-"));
        labels.sort();
        labels
    }

    /// The commits that `staging` has gained, oldest first.
    fn landed(&self) -> Vec<String> {
        self.git(&["rev-list", "--reverse", "origin/main..origin/staging"]).lines().map(String::from).collect()
    }

    /// The commit of each run of the deploy check.
    fn deploy_checked(&self) -> Vec<String> {
        let noted = std::fs::read_to_string(self.world().path("deploy-checked")).unwrap_or_default();
        noted.lines().map(String::from).collect()
    }

    /// One tick of the land lane.
    #[track_caller]
    fn land(&self) -> Tick {
        self.world().dispatch(&LAND).tick()
    }

    /// Starts one, and returns when an agent, check or stage has called `hold NAME`.
    #[track_caller]
    fn land_until(&self, name: &str) -> Running {
        let mut running = self.world().spawn(&LAND);
        running.wait_for(&self.world().path(&format!("holds/{name}.reached")));
        running
    }

    /// CI passes every open pull request, and the newest merge is deployed.
    fn let_machines_pass(&self) {
        let open = self.pulls().into_iter().filter(|pull| pull.state == PullState::Open);
        open.for_each(|pull| self.report_ci(&pull.head, Ci::Green));
        self.landed().last().inspect(|commit| self.report_deployment(commit, STAGING, Ci::Green));
    }

    /// Ticks the land lane until nothing waits, while the machines pass everything.
    #[track_caller]
    fn run_land(&self) -> Tick {
        let tick = || {
            self.let_machines_pass();
            self.land()
        };
        (0..20).map(|_| tick()).find(|tick| tick.outcome() != "waiting").unwrap_or_else(tick)
    }
}
