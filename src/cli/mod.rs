//! One file per command: parse, call, print.

mod add;
mod answer;
mod caller;
mod command;
mod completions;
mod demo;
mod diff;
mod doctor;
mod dry_run;
mod eject;
mod end;
mod evidence;
mod hooks;
mod init;
mod label;
mod log;
mod manual;
mod once;
mod output;
mod progress;
mod recheck;
mod report;
mod resume;
mod schedule;
mod schema;
mod show;
mod stage;
mod status;
mod step;
mod stop;
mod watch;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Args, CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::context::{Job, Project, Repository};
use crate::lanes;
use crate::model::{Blame, Ending, IssueNumber, IssueRecord, LaneKind, Result, TaskId};
use crate::rules::people::requests;

/// Runs a coding agent unattended, turning approved issues into tested pull requests.
#[derive(Parser)]
#[command(name = "dispatch", version, max_term_width = 100)]
#[command(after_help = "Example:\n  dispatch add \"Totals ignore refunds\" && dispatch once")]
struct Cli {
    #[command(flatten)]
    global: Global,
    #[command(subcommand)]
    command: Command,
}

#[derive(Args)]
#[command(next_help_heading = "Global options")]
struct Global {
    /// Run as if started in DIR
    #[arg(short = 'C', value_name = "DIR", global = true)]
    folder: Option<PathBuf>,
    /// Read the configuration from this folder instead of the default branch
    #[arg(long, value_name = "DIR", env = "DISPATCH_CONFIG", global = true)]
    config: Option<OsString>,
    /// `issue` turns issues into pull requests; `land` merges them, and N is then a PR number
    #[arg(long, default_value = "issue", global = true)]
    lane: LaneKind,
}

#[derive(Subcommand)]
enum Command {
    Once(once::Once),
    Watch(watch::Watch),
    Add(add::Add),
    Answer(answer::Answer),
    /// Continue a blocked task from where it stopped, once you have fixed the cause
    #[command(after_help = "Example:\n  dispatch retry 12")]
    Retry(command::TaskCommand),
    /// Take a pull request over: it stays open, and dispatch never touches it again
    #[command(after_help = "Example:\n  dispatch release 12")]
    Release(command::TaskCommand),
    Label(label::Label),
    /// Stop work on an issue, close its pull request, and remove its approval label
    #[command(after_help = "Example:\n  dispatch cancel 12")]
    Cancel(end::End),
    /// Close an issue that should not be done, and cancel any work on it
    #[command(after_help = "Example:\n  dispatch close 12")]
    Close(end::End),
    /// Mark an issue as merged and close it, when dispatch cannot detect the merge
    #[command(after_help = "Example:\n  dispatch done 12")]
    Done(end::End),
    Stop(stop::Stop),
    Resume(resume::Resume),
    Status(status::Status),
    Show(show::Show),
    Diff(diff::Diff),
    Log(log::Log),
    Report(report::Report),
    Recheck(recheck::Recheck),
    Evidence(evidence::Evidence),
    Init(init::Init),
    Doctor(doctor::Doctor),
    Schedule(schedule::Schedule),
    Eject(eject::Eject),
    Completions(completions::Completions),
    Manual(manual::Manual),
    Schema(schema::Schema),
    Demo(demo::Demo),
    Hooks(hooks::Hooks),
    Step(step::Step),
    Stage(stage::Stage),
}

pub fn main() -> ExitCode {
    crate::host::binary::remember();
    let matches = Cli::command().get_matches();
    let Cli { global, command } = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let run = || {
        caller::admit(matches.subcommand_name().unwrap_or_default())?;
        if let Some(folder) = &global.folder {
            let fault = |error| {
                Blame::Usage.fault(format!("cannot change to {}: {error}", folder.display()), "give `-C` a folder")
            };
            std::env::set_current_dir(folder).map_err(fault)?;
        }
        crate::host::process::supervise()?;
        match command {
            Command::Once(once) => once.run(&global),
            Command::Watch(watch) => watch.run(&global),
            Command::Add(add) => add.run(&global),
            Command::Answer(answer) => answer.run(&global),
            Command::Retry(retry) => retry.run(&global, requests::Command::Retry),
            Command::Release(release) => release.run(&global, requests::Command::Release),
            Command::Label(label) => label.run(&global),
            Command::Cancel(end) => end.run(&global, Ending::Cancelled),
            Command::Close(end) => end.close(&global),
            Command::Done(end) => end.run(&global, Ending::Done),
            Command::Stop(stop) => stop.run(&global),
            Command::Resume(resume) => resume.run(&global),
            Command::Status(status) => status.run(&global),
            Command::Show(show) => show.run(&global),
            Command::Diff(diff) => diff.run(&global),
            Command::Log(log) => log.run(&global),
            Command::Report(report) => report.run(&global),
            Command::Recheck(recheck) => recheck.run(&global),
            Command::Evidence(evidence) => evidence.run(&global),
            Command::Init(init) => init.run(&global),
            Command::Doctor(doctor) => doctor.run(&global),
            Command::Schedule(schedule) => schedule.run(&global),
            Command::Eject(eject) => eject.run(&global),
            Command::Completions(completions) => completions.run(&global),
            Command::Manual(manual) => manual.run(&global),
            Command::Schema(schema) => schema.run(&global),
            Command::Demo(demo) => demo.run(),
            Command::Hooks(hooks) => hooks.run(&global),
            Command::Step(step) => step.run(),
            Command::Stage(stage) => stage.run(),
        }
    };
    match std::panic::catch_unwind(std::panic::AssertUnwindSafe(run)) {
        Ok(result) => result.unwrap_or_else(|error| output::failure(&error)),
        Err(_) => ExitCode::from(output::OUR_BUG),
    }
}

impl Global {
    /// An empty `DISPATCH_CONFIG` counts as unset.
    fn config(&self) -> Option<&Path> {
        self.config.as_ref().filter(|folder| !folder.is_empty()).map(Path::new)
    }

    fn repository(&self) -> Result<Repository> {
        Repository::find(&std::env::current_dir()?)
    }

    /// For read-only commands.
    fn project(&self) -> Result<Project> {
        Project::open(&self.repository()?, self.config(), lanes::of(self.lane))
    }

    /// For commands that write state.
    fn enrolled_project(&self) -> Result<Project> {
        let repository = self.repository()?;
        repository.enrol()?;
        Project::open(&repository, self.config(), lanes::of(self.lane))
    }
}

/// Syncs shared state. If it is unreachable, warns and continues with the last copy.
fn up_to_date(project: Project) -> Project {
    if let Err(error) = project.coordinator.sync() {
        output::tell(format!("warning: cannot read the other runners' state, so this may be out of date: {error}"));
    }
    project
}

fn find_issue(project: &Project, number: IssueNumber) -> Result<IssueRecord> {
    let fault =
        || Blame::Usage.fault(format!("there is no issue #{number}"), "run `dispatch status` to list the issues");
    project.tracker.issue(number)?.ok_or_else(fault)
}

/// The issue's open task or, failing that, its last finished one.
fn find_job(project: &Project, number: TaskId) -> Result<Option<Job<'_>>> {
    Job::open(project, project.store.latest_task(number)?)
}
