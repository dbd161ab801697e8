//! Setup and the checks, run on the base as a task would run them.

use super::{Diagnosis, Reporter, fail, known_failures, ok, skip, trial, warn};
use crate::checks::{CheckOutput, CheckSpec, Checkout};
use crate::commands::init::files_of;
use crate::config::Sandbox;
use crate::context::Project;
use crate::evidence::known_failures::to_list;
use crate::evidence::other_checks;
use crate::evidence::suite::{self, SuiteRun};
use crate::host::secrets;
use crate::model::{Check, Result, Sha, TestRun, label};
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

    if let Some(command) = &config.workspace.setup {
        let diagnosis = match &checkout {
            Ok(checkout) => {
                let run = checkout.run(&CheckSpec::new(Check::SETUP, command));
                run.map(|run| diagnose(project, checkout, command, &run))
            }
            Err(failed) => Ok(skip(failed)),
        };
        if !reporter.note(Check::SETUP, diagnosis)? && checkout.is_ok() {
            checkout = Err(Check::SETUP);
        }
    }

    let mut runs = Vec::new();
    for (name, command) in config.checks() {
        let diagnosis = match &checkout {
            Ok(checkout) => check(project, checkout, &CheckSpec::new(name, command), &mut runs),
            Err(failed) => Ok(skip(failed)),
        };
        reporter.note(&format!("checks.{name}"), diagnosis)?;
    }
    if let Ok(checkout) = &checkout
        && !runs.is_empty()
        && !config.evidence.known_failures.is_empty()
    {
        reporter.note("known_failures", known_failures::examine(checkout, config, &runs))?;
    }

    let imports = checkout.map_or_else(|failed| Ok(skip(failed)), |checkout| imports(project, &checkout));
    reporter.note("imports", imports).map(drop)
}

/// If it runs tests, its name and their results are added to `runs`.
fn check<'a>(
    project: &Project,
    checkout: &Checkout,
    spec: &CheckSpec<'a>,
    runs: &mut Vec<(&'a str, TestRun)>,
) -> Result<Diagnosis> {
    let config = &project.config;
    let SuiteRun { tests: run, output, flaky } = if spec.name == Check::TEST {
        suite::run(checkout, config, None, &spec.log_name())?
    } else {
        other_checks::run_on_base(project, checkout, spec)?
    };

    let mut diagnosis = diagnose(project, checkout, spec.command, &output);
    if !flaky.is_empty() {
        diagnosis.message += &format!("; failed only once: {}", trial::list(&flaky));
    }
    let log = format!("without-failures-{}", spec.log_name());
    let failed = if output.passed() { Vec::new() } else { to_list(checkout, config, spec.name, &run, &log)? };
    if !failed.is_empty() {
        diagnosis.message += &format!("; {} failed: {}", text::count(failed.len(), "test"), trial::list(&failed));
        if let Some((remedy, line)) = diagnosis.remedy.as_mut().zip(line_to_add(config, &run, &failed)) {
            *remedy += &format!(". To leave those tests out instead, put this under [evidence]: {line}");
        }
    }
    if spec.name == Check::TEST || !run.reports.is_empty() {
        runs.push((spec.name, run));
    }
    Ok(diagnosis)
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
