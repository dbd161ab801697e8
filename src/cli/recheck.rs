use std::process::ExitCode;

use clap::Args;

use super::Global;
use super::output::{draw, quiet_if_interrupted, tell};
use super::progress::Progress;
use crate::commands::recheck::{self, Observation, Observer};
use crate::config::{Duration, Sandbox};
use crate::host::files;
use crate::model::{IssueNumber, Result};
use crate::render::terminal::screen::{Line, Tone};
use crate::render::text;

/// Rerun a pull request's evidence: its tests must fail without the change, and every check must pass with it
#[derive(Args)]
#[command(after_help = "Example:\n  dispatch recheck 12")]
pub struct Recheck {
    /// The issue number. On GitHub or Gitea, the pull request number also works
    #[arg(value_name = "N")]
    issue: IssueNumber,
}

#[derive(Default)]
struct Tally {
    progress: Progress,
    differences: usize,
    not_rerun: usize,
}

impl Observer for Tally {
    fn started(&mut self, what: String) {
        self.progress.live(what);
    }

    fn observed(&mut self, observation: Observation) -> Result<()> {
        self.progress = Progress::default();
        self.differences += usize::from(observation.differs());
        self.not_rerun += usize::from(matches!(observation, Observation::NotConfigured { .. }));
        draw(&observation.lines()).map(drop)
    }
}

impl Recheck {
    pub fn run(self, global: &Global) -> Result<ExitCode> {
        quiet_if_interrupted(self.rerun(global))
    }

    fn rerun(self, global: &Global) -> Result<ExitCode> {
        let mut project = global.project()?;
        let overview = project.overview()?;
        // A teammate's clone may be weeks old, and so may its configuration.
        if let Some((name, _)) = overview.default_branch.as_ref().filter(|now| **now != project.setting.default_branch)
        {
            project = project.catch_up(name)?;
        }
        // Reverting hunks is slow, and only informs.
        project.config.evidence.hunk_time = Some(Duration::minutes(0));
        project.config_files.notice.iter().for_each(|notice| tell(format!("note: {notice}")));
        let record = recheck::find_pull(&project, &overview, self.issue)?;
        let number = record.pull.link.number;
        let claims = recheck::claims(&record)?;
        project.require_sandbox()?;
        if project.config.workspace.sandbox == Sandbox::None {
            tell("note: `workspace.sandbox` is \"none\", so this code can read and write your files");
        }
        draw(&[Tone::Strong
            .line(text::line(&record.title, 200))
            .after(Tone::Strong, format!("{}: ", recheck::name(&record)))])?;

        let mut tally = Tally::default();
        recheck::recheck(&mut project, &record, &claims, &mut tally)?;
        let folder = recheck::folder(&project, number);
        if tally.differences == 0 {
            files::remove(&folder.path)?;
            let but = format!(", except for {} that could not be rerun", text::count(tally.not_rerun, "check"));
            let verdict = format!("The evidence holds{}.", if tally.not_rerun > 0 { &but } else { "" });
            return draw(&[Line::default(), Tone::Good.line(verdict)]).map(|_| ExitCode::SUCCESS);
        }
        let verdict = format!("The evidence does not hold: {}.", text::count(tally.differences, "difference"));
        draw(&[
            Line::default(),
            Tone::Bad.line(verdict),
            Tone::Faint.line("The full output is in"),
            Tone::Literal.line(folder.log("").display().to_string()),
        ])?;
        Ok(ExitCode::FAILURE)
    }
}
