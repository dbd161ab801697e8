use super::check;
use crate::host::files;
use crate::model::{Event, Place, Result, Verdict, Word, bail};
use crate::project::Job;
use crate::render::excerpt;

pub const NAME: &str = "setup";

/// Once for each worktree. Steps that run checks call this too, since a worktree may have been made anew.
pub fn run(job: &mut Job) -> Result<Word> {
    let Some(command) = &job.project.config.workspace.setup else {
        return Ok(Verdict::Pass.because("none is configured"));
    };
    let note = job.worktree.note(NAME);
    if files::read_text(&note)?.as_ref() == Some(command) {
        return Ok(Verdict::Pass.because("done earlier in this worktree"));
    }
    let run = check::run(job, check::at_head(job, NAME, command, Place::Base))?;
    if let Some(exit) = run.exit.filter(|_| !run.is_green()) {
        let failure = format!(
            "`workspace.setup` {exit}: {}",
            excerpt::headline(&job.read_log(run.log.as_ref()).unwrap_or_default())
        );
        if job.task().history.before_builder.is_some() || job.task().implemented {
            bail!(Verdict::Broken.because(failure));
        }
        job.record(Event::BaseRed)?;
        bail!(
            Verdict::Pause
                .because(format!("on the untouched base, {failure}; see `dispatch log {}`", job.task().issue()))
        );
    }
    files::write(&note, command)?;
    Ok(Verdict::Pass.because("the worktree is set up"))
}
