//! Setup and the checks, run on the base as a task would run them.

use super::{Diagnosis, Reporter, fail, known_failures, ok, skip, trial, warn};
use crate::checks::{CheckOutput, CheckSpec, Checkout};
use crate::commands::init::files_of;
use crate::config::Sandbox;
use crate::context::Project;
use crate::evidence::known_failures::to_list;
use crate::evidence::suite::{self, SuiteRun};
use crate::host::secrets;
use crate::model::{Check, Result, Sha, label};
use crate::render::known_failures::line_to_add;
use crate::render::text;

/// If there is no base to run them on, `base` names what failed.
pub fn examine(project: &Project, base: Result<&Sha, &str>, reporter: &mut Reporter) -> Result<()> {
    let config = &project.config;
    let mut checkout = match base.map(|base| Checkout::of_base(project, base)) {
        Ok(Err(error)) => reporter.note("worktree", Err(error)).map(|_| Err("the worktree"))?,
        Ok(Ok(checkout)) => Ok(checkout),
        Err(failed) => Err(failed),
    };

    let setup = config.workspace.setup.iter().map(|command| (Check::SETUP, command.as_str()));
    for (name, command) in setup.chain(config.checks()) {
        let diagnosis = match &checkout {
            Ok(checkout) if name == Check::TEST => {
                tests(project, checkout, command, reporter)?;
                continue;
            }
            Ok(checkout) => {
                checkout.run(&CheckSpec::new(name, command)).map(|run| diagnose(project, checkout, command, &run))
            }
            Err(failed) => Ok(skip(failed)),
        };
        let label = if name == Check::SETUP { name.into() } else { format!("checks.{name}") };
        if !reporter.note(&label, diagnosis)? && name == Check::SETUP && checkout.is_ok() {
            checkout = Err(Check::SETUP);
        }
    }

    let imports = checkout.map_or_else(|failed| Ok(skip(failed)), |checkout| imports(project, &checkout));
    reporter.note("imports", imports).map(drop)
}

fn tests(project: &Project, checkout: &Checkout, command: &str, reporter: &mut Reporter) -> Result<()> {
    let config = &project.config;
    let SuiteRun { tests: run, output, flaky } = match suite::run(checkout, config, None, "test.log") {
        Ok(run) => run,
        Err(error) => return reporter.note("checks.test", Err(error)).map(drop),
    };

    let mut diagnosis = diagnose(project, checkout, command, &output);
    if !flaky.is_empty() {
        diagnosis.message += &format!("; failed only once: {}", trial::list(&flaky));
    }
    let failed =
        if output.passed() { Vec::new() } else { to_list(checkout, config, &run, "test-without-failures.log")? };
    if !failed.is_empty() {
        diagnosis.message += &format!("; {} failed: {}", text::count(failed.len(), "test"), trial::list(&failed));
        if let Some((remedy, line)) = diagnosis.remedy.as_mut().zip(line_to_add(config, &run, &failed)) {
            *remedy += &format!(". To leave those tests out instead, put this under [evidence]: {line}");
        }
    }
    reporter.note("checks.test", Ok(diagnosis))?;

    if !config.evidence.known_failures.is_empty() {
        reporter.note("known_failures", known_failures::examine(checkout, config, &run))?;
    }
    Ok(())
}

/// Only a warning, since a runner that puts the current folder first never follows the other route.
fn imports(project: &Project, checkout: &Checkout) -> Result<Diagnosis> {
    let test = project.config.checks().into_iter().find(|(name, _)| *name == "test").map_or("", |(_, command)| command);
    Ok(match trial::leak(project, checkout, test, &files_of(&project.git, &checkout.commit.sha)?)? {
        Some(leak) => warn(leak.fact, leak.remedy),
        None => ok("found no editable install or package link that leads to your own checkout"),
    })
}

fn diagnose(project: &Project, checkout: &Checkout, command: &str, run: &CheckOutput) -> Diagnosis {
    let command = text::line(&secrets::mask(command), 60);
    let base = &project.setting.base;
    if run.passed() && run.read_only_staged {
        return warn(
            format!("`{command}` {}, so no pull request will say that it passed", trial::READS_ONLY_STAGED),
            format!(
                "make it read committed files, as `pre-commit run --all-files` and `git diff --check {base}...HEAD` do"
            ),
        );
    }
    if run.passed() {
        return ok(format!("`{command}` passes on `{base}`, in {}", text::duration(run.millis)));
    }

    let keys = match project.config.workspace.sandbox {
        Sandbox::None => "`workspace.env` or `copy`",
        _ if !run.refused.is_empty() => "`workspace.network`",
        _ => "`workspace.env`, `copy`, `readable` or `writable`",
    };
    fail(
        format!("`{command}` fails on `{base}`: it {}", run.failure()),
        format!(
            "read {}. If it passes in your own checkout, set {keys}. Otherwise fix `{base}`, or run \
             `dispatch add TITLE --label {}`{}",
            run.log.display(),
            label::FIXES_BASE,
            trial::hints(project, checkout, run)
        ),
    )
}
