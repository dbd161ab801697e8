use std::collections::BTreeSet;

use anyhow::{Result, bail};

use super::audit;
use super::look::look;
use crate::forge::{NewPull, Push, reading_before_retry};
use crate::host::secrets;
use crate::model::{Event, Exit, Incoming, Stage, Step, Verdict, Word};
use crate::project::Job;
use crate::render::pull_text;
use crate::rules::{self, gate};

/// Ends the step unless the head, with nothing left uncommitted, has passed every stage up to `passed`.
pub fn consult_gate(job: &mut Job, passed: Stage) -> Result<()> {
    job.commit_leftovers()?;
    match gate::objection_to_acting(job.task(), &job.project.config, passed) {
        Some(objection) => bail!(objection.word()),
        None => Ok(()),
    }
}

pub fn run(job: &mut Job) -> Result<Word> {
    consult_gate(job, Stage::Verify)?;
    if !gate::has_result(job.task(), &job.project.config, Step::Publish) {
        publish(job)?;
    }
    Ok(Verdict::Pass.because(format!("{} is on `{}`", job.task().head().short(), job.task().branch)))
}

fn publish(job: &mut Job) -> Result<()> {
    look(job)?;
    audit::branches(job)?;
    refuse_secrets(job)?;
    let (forge, task) = (&job.project.forge, job.task());
    match forge.push(task.head(), &task.branch)? {
        Push::Done => {}
        Push::Later(why) => bail!(Verdict::Wait.because(why)),
        Push::Refused(why) => {
            bail!(
                Verdict::Block
                    .because(format!("The forge refuses the push: {why}. The commits are kept. What should happen?"))
            )
        }
        Push::Behind => {
            job.record(Event::Noticed { incoming: Incoming::Branch })?;
            bail!(Verdict::Wait.because("a person pushed to the branch"));
        }
    }
    // Looking for it by branch first makes a second pull request impossible, wherever we were killed.
    let new = NewPull {
        branch: &task.branch,
        base: &task.base,
        title: &pull_text::title(task),
        body: &pull_text::draft(task),
    };
    let find_or_create = || forge.pull_from(&task.branch)?.map_or_else(|| forge.create_pull(&new), Ok);
    let pull = task.pull.clone().map_or_else(|| reading_before_retry(find_or_create), Ok)?;
    job.record(Event::Published { commit: task.head().clone(), pull })?;
    // The label on it is how the throttle finds it.
    super::mirror::show(job)
}

/// The last line of defence. It reads each commit that would be pushed, and binary files too.
fn refuse_secrets(job: &Job) -> Result<()> {
    let task = job.task();
    let public = [Some(&task.history.base), task.published.as_ref(), task.history.adopted.as_ref()];
    let range: Vec<String> = std::iter::once(task.head().to_string())
        .chain(public.into_iter().flatten().map(|commit| format!("^{commit}")))
        .collect();
    let mut arguments = vec![
        "log",
        "--format=%n+%B",
        "--no-show-signature",
        "--no-color",
        "--no-ext-diff",
        "--no-textconv",
        "--text",
        "-U0",
        "--cc",
    ];
    arguments.extend(range.iter().map(String::as_str).chain(["--"]));
    let patches = job.project.git.run(&arguments)?;
    // An empty file's name is only in its header.
    let added = patches.lines().filter_map(|line| line.strip_prefix('+').or(line.strip_prefix("diff --git ")));
    let (added, known) = (added.collect::<Vec<_>>().join("\n"), secrets::known());
    let found: BTreeSet<&str> = rules::secrets::find(&added, &known).into_iter().collect();
    for secret in found {
        // One that the base holds already is no leak of ours. It goes on stdin, to stay off the command line.
        let on_base = job.project.git.attempt(
            &["grep", "-qF", "--all-match", "-f", "-", task.history.base.as_str()],
            secret.trim().as_bytes(),
        )?;
        if on_base.exit != Exit::SUCCESS {
            bail!(Verdict::Block.because(format!(
                "The push is refused, because a commit adds a secret, or text shaped like a token (see `git log -p {}`). \
                 Will you revoke it if it is real, and start again with `dispatch cancel {}` and a fresh approval?",
                task.head().short(),
                task.issue()
            )));
        }
    }
    Ok(())
}
