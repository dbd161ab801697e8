//! Runs the commands that the agents suggest, on the base and on the head. Nothing that they do decides a verdict.

use std::path::Path;
use std::time::Duration;

use super::artifacts;
use crate::checks::base_copy::{self, Setup};
use crate::checks::{CheckOutput, CheckSpec, Checkout, audit};
use crate::context::Job;
use crate::host::files;
use crate::model::{Check, Commit, Comparison, Digest, Event, Example, ExampleRun, Halt, Result, Suggester, bail};
use crate::render::{excerpt, text};

const TIME_LIMIT: Duration = Duration::from_secs(120);
/// Of an output's start, and again of its end.
const KEPT_BYTES: usize = 2000;

/// Makes sure that each example's results are on record for the head.
pub fn record(job: &mut Job) -> Result<()> {
    let task = job.task();
    let missing = task.suggested_examples().filter(|(by, _)| task.comparisons().all(|known| known.by != *by));
    let missing: Vec<_> = missing.map(|(by, example)| (by, example.clone())).collect();

    for (by, example) in missing {
        let comparison = compare(job, by, example)?;
        job.record(Event::ExampleRan(Box::new(comparison)))?;
    }
    Ok(())
}

fn compare(job: &mut Job, by: Suggester, example: Example) -> Result<Comparison> {
    let base = job.base()?;
    let head = job.task().history.head.clone();
    let command = &example.command;

    let before = match known(job, command, |earlier| (earlier.base == base.sha).then_some(&earlier.before)) {
        Some(run) => run,
        None => run(job, &base, command, &format!("example-{by}-before"))?,
    };
    let after = match known(job, command, |earlier| (earlier.tree == head.tree).then_some(&earlier.after)) {
        Some(run) => run,
        None => run(job, &head, command, &format!("example-{by}-after"))?,
    };

    let output = job.read_log(Some(&after.log_file())).map_or(after.output.clone(), |log| text::plain(&log));
    let is_missing = |expected: &String| !output.contains(text::plain(expected).trim());
    let lacks_expected = after.exit.is_some() && example.expected.as_ref().is_some_and(is_missing);
    Ok(Comparison { by, example, base: base.sha, tree: head.tree, before, after, lacks_expected })
}

/// An earlier run of the command, unless it left its files on another machine.
fn known(job: &Job, command: &str, side: impl Fn(&Comparison) -> Option<&ExampleRun>) -> Option<ExampleRun> {
    let has_files = |run: &ExampleRun| run.files.iter().all(|file| job.folder.artifact(run, file).exists());
    let earlier = job.task().evidence.examples.compared.values().filter(|it| it.example.command == command);
    earlier.filter_map(side).find(|run| run.exit.is_some() && has_files(run)).cloned()
}

fn run(job: &mut Job, commit: &Commit, command: &str, what: &str) -> Result<ExampleRun> {
    let log = job.log_name(what);
    let outbox = job.folder.example_outbox();
    files::remove(&outbox)?;
    files::private_folder(&outbox)?;

    let result = execute(job, commit, command, &log, &outbox);
    let (exit, output) = match audit::record_alarm(job, result) {
        Ok(ended) => (Some(ended.exit), ended.output),
        // If the machine is at fault, the next step finds that too.
        Err(halt @ (Halt::Fault(_) | Halt::Other(_))) => {
            // The command may have filled the disk.
            job.clean_checkout().remove()?;
            files::remove(&outbox)?;
            (None, halt.to_string())
        }
        Err(halt) => return Err(halt),
    };
    let (files, left_out) = artifacts::keep(&outbox, &job.folder.artifacts().join(&log))?;
    files::remove(&outbox)?;

    let output = excerpt::replace_path(&output, &outbox.to_string_lossy(), "$DISPATCH_ARTIFACTS");
    let output = text::plain(&job.without_paths(&output));
    Ok(ExampleRun { exit, digest: Digest::of([&output]), output: shortened(output), log, files, left_out })
}

fn execute(job: &Job, commit: &Commit, command: &str, log: &str, outbox: &Path) -> Result<CheckOutput> {
    let is_set_up = base_copy::check_out(job, commit)? == Setup::Done;
    let checkout = Checkout::existing(job, job.clean_checkout(), commit.clone());
    if !is_set_up && let Some(setup) = &job.project.config.workspace.setup {
        let spec = CheckSpec { log: Some(format!("{log}-setup.log")), ..CheckSpec::new(Check::SETUP, setup) };
        let ended = checkout.run(&spec)?;
        if !ended.passed() {
            bail!("`workspace.setup` {}", ended.failure());
        }
    }

    checkout.run(&CheckSpec {
        env: vec![format!("DISPATCH_ARTIFACTS={}", outbox.display())],
        writable: vec![outbox.into()],
        log: Some(format!("{log}.log")),
        limit: Some(TIME_LIMIT),
        ..CheckSpec::new("example", command)
    })
}

fn shortened(output: String) -> String {
    if output.len() <= 2 * KEPT_BYTES {
        return output;
    }
    format!("{}\n{}\n", text::start(&output, KEPT_BYTES), text::end(&output, KEPT_BYTES))
}
