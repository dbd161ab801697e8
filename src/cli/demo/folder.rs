//! Makes the demo's repository, and files its issues.

use std::path::{Path, PathBuf};

use super::Agent;
use crate::cli::output::tell;
use crate::context::{Project, Repository};
use crate::git::Git;
use crate::host::files;
use crate::lanes;
use crate::model::{Blame, Context, LaneKind, Result};

const PROJECT: &[(&str, &str)] = &[
    ("README.md", include_str!("../../../demo/project/README.md")),
    ("lib/price.sh", include_str!("../../../demo/project/lib/price.sh")),
    ("lib/shares.sh", include_str!("../../../demo/project/lib/shares.sh")),
    ("test.sh", include_str!("../../../demo/project/test.sh")),
    ("tests/till.sh", include_str!("../../../demo/project/tests/till.sh")),
];
const SCRIPT: &[(&str, &str)] = &[
    (".dispatch/config.toml", include_str!("../../../demo/script.toml")),
    (".dispatch/agent.sh", include_str!("../../../demo/agent.sh")),
];
const CLAUDE: &[(&str, &str)] = &[(".dispatch/config.toml", include_str!("../../../demo/claude.toml"))];
const NO_SANDBOX: &str = "\n[workspace]\nsandbox = \"none\"\n";
/// The first line of each is its title.
const ISSUES: &[&str] = &[
    include_str!("../../../demo/issues/1.md"),
    include_str!("../../../demo/issues/2.md"),
    include_str!("../../../demo/issues/3.md"),
];
/// In the repository's own settings, so that they also hold for the commands that the user runs afterwards.
const SETTINGS: &[(&str, &str)] = &[
    ("user.name", "dispatch demo"),
    ("user.email", "demo@example.org"),
    ("commit.gpgsign", "false"),
    ("merge.verifySignatures", "false"),
    ("core.autocrlf", "false"),
    ("core.hooksPath", "/dev/null"),
    ("core.excludesFile", "/dev/null"),
    ("core.attributesFile", "/dev/null"),
];

pub fn make(place: Option<&Path>, agent: Agent) -> Result<Project> {
    let folder = empty_folder(place)?;
    let git = Git::in_folder(&folder)?;
    git.run(&["init", "--quiet", "--template=", "--initial-branch=main"])?;
    for (key, value) in SETTINGS {
        git.run(&["config", "--local", key, value])?;
    }
    for (path, text) in PROJECT.iter().chain(if agent == Agent::Script { SCRIPT } else { CLAUDE }) {
        files::write(&folder.join(path), text)?;
    }
    git.run(&["add", "--all"])?;
    git.run(&["commit", "--quiet", "--message", "Start the till"])?;

    let repository = Repository::find(&folder)?;
    repository.enrol()?;
    let open = || Project::open(&repository, None, lanes::of(LaneKind::Issue));
    let mut project = open()?;
    // The demo must run anywhere, and the agent reads only the code and the issues above.
    if let Some(obstacle) = project.sandbox_obstacle(&project.config.workspace.sandbox)? {
        tell(format!("warning: the agent can read and write your files, because {}", obstacle.fact));
        let config = [project.config_files.config_text(), NO_SANDBOX.as_bytes()].concat();
        files::write(&folder.join(".dispatch/config.toml"), config)?;
        git.run(&["commit", "--quiet", "--all", "--amend", "--no-edit"])?;
        project = open()?;
    }

    for issue in ISSUES {
        let (title, body) = issue.split_once('\n').context("a demo issue has no body")?;
        project.tracker.create_issue(title.trim(), body.trim(), std::slice::from_ref(&project.config.queue.label))?;
    }
    Ok(project)
}

fn empty_folder(place: Option<&Path>) -> Result<PathBuf> {
    let Some(place) = place else {
        let fault = |error| {
            Blame::Machine.fault(format!("cannot make a temporary folder: {error}"), "name one: `dispatch demo DIR`")
        };
        return Ok(tempfile::TempDir::with_prefix("dispatch-demo-").map_err(fault)?.keep().canonicalize()?);
    };
    let refuse = |fact: String| Blame::Usage.fault(fact, "name a new or empty folder, or none for a temporary one");
    let mut entries = std::fs::create_dir_all(place)
        .and_then(|()| place.read_dir())
        .map_err(|error| refuse(format!("cannot use {} as a folder: {error}", place.display())))?;
    if entries.next().is_some() {
        return Err(refuse(format!("{} is not empty", place.display())));
    }
    Ok(place.canonicalize()?)
}
