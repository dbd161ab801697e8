//! Runs the detected commands on the base, and adjusts the configuration so that the first task can start.

use super::detect::Files;
use super::starter::Starter;
use super::{Listener, hosts};
use crate::checks::{CheckOutput, CheckSpec, Checkout};
use crate::commands::doctor::trial;
use crate::config::{self, Config, Sandbox, System};
use crate::context::Project;
use crate::evidence::test_run::{TestSpec, run_tests};
use crate::evidence::{known_failures, suite};
use crate::host::files;
use crate::model::TestOutcome::{Failed, Passed};
use crate::model::{Check, Result, Sha, TestRun};
use crate::render::text;

struct Trial<'a, 'listener> {
    project: &'a Project,
    checkout: Checkout<'a>,
    found: Listener<'listener>,
}

/// Turns off each optional check that would block every task, and lists the tests that would. Returns warnings.
pub fn commands(
    project: &mut Project,
    base: &Sha,
    files: &Files,
    build: Option<String>,
    starter: &mut Starter,
    found: Listener,
) -> Result<Vec<String>> {
    project.config = config::parse(&starter.text(System::THIS), "the new configuration")?;
    // With the packages of an earlier trial at hand, no command would ask for a host.
    if starter.sandbox == Some(Sandbox::Srt) {
        files::remove(&project.cache_of_checks())?;
    }

    let mut trial = Trial { project, checkout: Checkout::of_base(project, base)?, found };
    let mut warnings = trial.all(files, build, starter)?;
    starter.network = trial.checkout.hosts.clone();
    warnings.extend(trial::open_certificate_service(&starter.network, System::THIS));
    Ok(warnings)
}

impl Trial<'_, '_> {
    fn all(&mut self, files: &Files, build: Option<String>, starter: &mut Starter) -> Result<Vec<String>> {
        if let Some(setup) = &starter.setup
            && let output = self.check(Check::SETUP, setup)?
            && !output.passed()
        {
            starter.others.iter_mut().for_each(|check| check.off = Some("setup failed, so it was not tried"));
            return Ok(vec![self.blocks_tasks("workspace.setup", &output)]);
        }

        let mut warnings = Vec::from_iter(self.tests(build, starter)?);
        for check in &mut starter.others {
            let output = self.check(check.name, &check.command)?;
            let name = check.name;
            if !output.passed() {
                check.off = Some("it fails on the base branch, which would block every task");
                warnings.push(format!("`checks.{name}` is commented out, because it {}", output.failure()));
            } else if output.read_only_staged {
                check.off = Some("it reads only staged files, and a task has none");
                warnings.push(format!("`checks.{name}` is commented out, because it {}", trial::READS_ONLY_STAGED));
            }
        }

        let leak = trial::leak(self.project, &self.checkout, &starter.test, files)?;
        warnings.extend(leak.map(|leak| format!("{}; {}", leak.fact, leak.remedy)));
        Ok(warnings)
    }

    fn tests(&mut self, build: Option<String>, starter: &mut Starter) -> Result<Option<String>> {
        let (mut run, mut output) = self.test(Check::TEST, &starter.test)?;
        if !output.passed()
            && let Some(build) = build
        {
            // Not in setup, where the tests would see the output of an earlier commit.
            let command = format!("{build} && {}", starter.test);
            let (built, its_output) = self.test("retry", &command)?;
            if its_output.passed() || !trial::tests_with(&built, Passed).is_subset(&trial::tests_with(&run, Passed)) {
                starter.test = command;
                run = built;
                output = its_output;
            }
        }
        if output.passed() {
            return Ok(None);
        }

        let failing = trial::tests_with(&run, Failed).len();
        if (1..=known_failures::MOST).contains(&failing) {
            (self.found)(Check::TEST, &format!("{} failed, so the tests run again", text::count(failing, "test")));
        }
        let spec = TestSpec::new(run.reporters, "test-again.log");
        let without = |known: &[String]| Ok(run_tests(&self.checkout, &self.config(&starter.test, known), &spec)?.0);
        let Some(failures) = known_failures::find(run, without)? else {
            return Ok(Some(self.blocks_tasks("checks.test", &output)));
        };

        if !failures.flaky.is_empty() {
            (self.found)("flaky", &format!("failed only once: {}", trial::list(&failures.flaky)));
        }
        starter.known_failures = failures.known;
        let count = text::count(starter.known_failures.len(), "failing test");
        let ids = trial::list(&starter.known_failures);
        let listed = format!("`evidence.known_failures` leaves {count} out of every run, and the others pass: {ids}");
        Ok((!starter.known_failures.is_empty()).then_some(listed))
    }

    fn config(&self, test: &str, known_failures: &[String]) -> Config {
        let mut config = known_failures::listing(&self.project.config, known_failures);
        config.checks.insert(Check::TEST.into(), test.into());
        config
    }

    fn test(&mut self, name: &str, command: &str) -> Result<(TestRun, CheckOutput)> {
        let config = self.config(command, &[]);
        let log = format!("{name}.log");
        self.attempt(name, command, |checkout| suite::first_run(checkout, &config, &log))
    }

    fn check(&mut self, name: &str, command: &str) -> Result<CheckOutput> {
        let run = |checkout: &Checkout| Ok(((), checkout.run(&CheckSpec::new(name, command))?));
        Ok(self.attempt(name, command, run)?.1)
    }

    /// Runs the command with the hosts that it turns out to need.
    fn attempt<T>(
        &mut self,
        name: &str,
        command: &str,
        run: impl Fn(&Checkout) -> Result<(T, CheckOutput)>,
    ) -> Result<(T, CheckOutput)> {
        let known = self.checkout.hosts.len();
        let mut allowed = self.checkout.hosts.clone();
        let run_with = |hosts: &[String]| {
            self.checkout.hosts = hosts.into();
            run(&self.checkout)
        };
        let result = hosts::extend(&mut allowed, System::THIS, run_with)?;
        self.checkout.hosts = allowed;

        let output = &result.1;
        // Any other check that fails is turned off, and then needs no host.
        if !output.passed() && ![Check::SETUP, Check::TEST].contains(&name) {
            self.checkout.hosts.truncate(known);
        }
        if self.checkout.hosts.len() > known {
            (self.found)("network", &format!("{name} needs {}", self.checkout.hosts[known..].join(", ")));
        }
        let verdict = if output.passed() { "passed" } else { "FAILED" };
        (self.found)(name, &format!("{verdict} in {}: {}", text::duration(output.millis), text::line(command, 200)));
        Ok(result)
    }

    fn blocks_tasks(&self, key: &str, output: &CheckOutput) -> String {
        let hint = trial::hints(self.project, &self.checkout, output);
        let log = output.log.display();
        format!("no task can start while `{key}` fails: it {}; its output is in {log}{hint}", output.failure())
    }
}
