use std::process::ExitCode;

use clap::Args;

use super::Global;
use super::output::{draw, quiet_if_interrupted, say, tell};
use super::progress::Progress;
use crate::checks::Checkout;
use crate::config::{RequireTest, Sandbox};
use crate::context::Project;
use crate::evidence::gather::run_and_gather;
use crate::evidence::known_failures;
use crate::git::Git;
use crate::model::{Blame, Commit, Halt, Result, Sha, Waiver};
use crate::render::evidence;
use crate::render::terminal::screen::Tone;
use crate::rules::diff::scope::is_documentation;
use crate::store::TaskFolder;

/// Show which tests fail without a branch's change and pass with it
///
/// It runs `checks.test` in throwaway checkouts, and needs no issue and no model. It exits 0 when a test fails without
/// the change and passes with it, and no test is lost. Otherwise it exits 1.
#[derive(Args)]
#[command(after_help = "Examples:\n  dispatch evidence\n  dispatch evidence main..fix-refunds --json")]
pub struct Evidence {
    /// The commits to compare. By default, the base branch and the current commit
    #[arg(value_name = "BASE..HEAD")]
    range: Option<String>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl Evidence {
    pub fn run(self, global: &Global) -> Result<ExitCode> {
        let project = global.project()?;
        quiet_if_interrupted(sandboxed_if_possible(project).and_then(|project| self.show(project)))
    }

    fn show(self, mut project: Project) -> Result<ExitCode> {
        project.config_files.notice.iter().for_each(|notice| tell(format!("note: {notice}")));
        let (base, head) = commits(&project, self.range.as_deref().unwrap_or_default())?;
        project.config.evidence.known_failures = known_failures::since(&project, &base.sha);
        let project = &project;
        match project.learn_secrets() {
            // The forge is never asked, so its token may be missing.
            Ok(()) | Err(Halt::Fault(_)) => {}
            Err(error) => return Err(error),
        }
        let folder = project.setting.state.join("evidence");
        let mut progress = Progress::default();
        let open = |commit| Checkout::temporary(project, TaskFolder { path: folder.clone() }, commit, &base.sha);
        let waiver = waiver(project, &base.sha, &head.sha)?;
        let found = run_and_gather(project, [&base, &head], waiver, &open, &mut |message| progress.live(message))?;
        drop(progress);
        if self.json {
            say(serde_json::to_string(&found)?)?;
        } else {
            draw(&[Tone::Strong.line(format!("Evidence for {}..{}", base.sha.short(), head.sha.short()))])?;
            draw(&evidence::lines(&found))?;
        }
        if found.holds() {
            return Ok(ExitCode::SUCCESS);
        }
        tell(format!("note: the output of each run is under {}", folder.display()));
        Ok(ExitCode::FAILURE)
    }
}

/// No agent is called, and the user chose the commits, so the default sandbox is not required here.
fn sandboxed_if_possible(mut project: Project) -> Result<Project> {
    let workspace = &project.config.workspace;
    if workspace.named_sandbox.is_none()
        && let Some(obstacle) = project.sandbox_obstacle(&workspace.sandbox)?
    {
        tell(format!("note: the tests can read and write your files, because {}", obstacle.fact));
        project.config.workspace.sandbox = Sandbox::None;
    }
    Ok(project)
}

/// The merge base and the head. Nothing is fetched, so this works in CI without a token.
fn commits(project: &Project, range: &str) -> Result<(Commit, Commit)> {
    // `HEAD` differs between a repository's linked worktrees.
    let git = Git::in_folder(&std::env::current_dir()?)?;
    let setting = &project.setting;
    let (base, head) = range.split_once("...").or(range.split_once("..")).unwrap_or((range, ""));
    let find = |name: &str| git.resolve(&format!("{name}^{{commit}}"));
    let require = |name: &str| {
        let remedy = "give a range such as `main..HEAD`; in a shallow clone, fetch the base's history first";
        find(name)?.ok_or_else(|| Blame::Usage.fault(format!("`{name}` is not a commit in this repository"), remedy))
    };
    let remote = format!("refs/remotes/{}/{}", project.config.forge.remote, setting.base);
    let base = match base {
        "" if (setting.location.is_some() || find(&setting.base)?.is_none()) && find(&remote)?.is_some() => &remote,
        "" => &setting.base,
        named => named,
    };
    if head.is_empty() && !git.run(&["status", "--porcelain", "--untracked-files=no"])?.is_empty() {
        tell("note: uncommitted changes are not part of the evidence");
    }
    let base = require(base)?;
    let head = require(if head.is_empty() { "HEAD" } else { head })?;
    let base = git.merge_base(&base, &head)?;
    if base == head {
        tell("note: there is no change to judge, since the base already contains this commit");
    }
    Ok((git.commit_at(&base)?, git.commit_at(&head)?))
}

fn waiver(project: &Project, base: &Sha, head: &Sha) -> Result<Option<Waiver>> {
    if project.config.workspace.require_test == RequireTest::Never {
        return Ok(Some(Waiver::Configuration));
    }
    let files = project.git.differences(base, head)?;
    Ok((!files.is_empty() && files.iter().all(|file| is_documentation(&file.path))).then_some(Waiver::Documentation))
}
