use std::process::ExitCode;
use std::time::Duration;

use chrono::Local;
use clap::Args;

use super::output::{Pipe, draw, quiet_if_interrupted, say, say_checked, tell};
use super::{Global, find_job, up_to_date};
use crate::commands::activity::{self, Activity};
use crate::context::{Job, Project};
use crate::host::{files, process};
use crate::model::{Blame, Entry, Event, Result, TaskId};
use crate::render::terminal::screen::{Line, Tone};
use crate::render::terminal::timeline::{self, Timeline};

const POLL_INTERVAL: Duration = Duration::from_millis(200);
const REMOTE_POLL_INTERVAL: Duration = Duration::from_secs(3);
/// In line with the names of the call's files.
const TOOL_CALL_INDENT: usize = 13;

/// Show a task's timeline, or one of its prompts, replies or check logs
#[derive(Args)]
#[command(after_help = "Examples:\n  dispatch log 12 --follow\n  dispatch log 12 031-check-test.log")]
pub struct Log {
    /// The issue number
    #[arg(value_name = "N")]
    issue: TaskId,
    /// Print the task's log files whose names contain this text, instead of the timeline
    #[arg(value_name = "FILE", conflicts_with_all = ["json", "follow"])]
    file: Option<String>,
    /// Keep printing new events, and the agent's tool calls, until the task is ready, blocked or finished
    #[arg(long, short)]
    follow: bool,
    /// Print the task's raw journal, one JSON object per line
    #[arg(long)]
    json: bool,
}

impl Log {
    pub fn run(self, global: &Global) -> Result<ExitCode> {
        let project = up_to_date(global.project()?);
        let job = self.job(&project)?;
        match &self.file {
            Some(name) => self.print_files(&job, name),
            None => quiet_if_interrupted(self.print_timeline(job).map(|()| ExitCode::SUCCESS)),
        }
    }

    fn job<'a>(&self, project: &'a Project) -> Result<Job<'a>> {
        let fact = format!("no task for #{} has run here", self.issue);
        let remedy = format!("run `{} status` to list the tasks", project.setting.lane.command());
        find_job(project, self.issue)?.ok_or_else(|| Blame::Usage.fault(fact, remedy))
    }

    fn print_timeline(&self, mut job: Job) -> Result<()> {
        let mut timeline = Timeline::new(*Local::now().offset());
        let mut shown = 0;
        let mut warned_idle = false;
        let mut activity = None;
        if !self.json {
            draw(&[timeline::heading(job.task())])?;
        }
        if self.follow && !self.json {
            activity::learn_secrets(job.project);
        }
        loop {
            let new_entries = job.journal.entries().get(shown..).unwrap_or_default();
            let pipe = if self.json && !new_entries.is_empty() {
                say_checked(&job.journal.to_lines()?.lines().skip(shown).collect::<Vec<_>>().join("\n"))?
            } else {
                draw(&self.lines(&job, new_entries, &mut timeline, &mut activity)?)?
            };
            shown += new_entries.len();
            if pipe == Pipe::Closed {
                return Ok(());
            } else if !self.follow || !job.task().state().can_move() {
                break;
            }
            let idle = !job.folder.is_running();
            if idle && !warned_idle {
                tell("note: no tick is running this task; waiting for the next one (Ctrl-C to stop)");
            }
            timeline.live = true;
            warned_idle = idle;
            if job.project.config.forge.shared_state && !job.folder.is_locked() {
                process::sleep(REMOTE_POLL_INTERVAL)?;
                job.project.coordinator.sync()?;
            } else {
                process::sleep(POLL_INTERVAL)?;
            }
            job.journal.refresh()?;
            // A finished task's folder moves.
            if !job.folder.journal().exists() {
                let Some(finished) = find_job(job.project, self.issue)? else {
                    tell("note: the task has ended on another runner");
                    return Ok(());
                };
                job = finished;
            }
        }
        if !self.json {
            draw(&[timeline.rest(&file_names(&job)?), self.footer(&job)].concat())?;
        }
        Ok(())
    }

    /// While following, a call's tool calls come between its start and its end. `activity` is the open call's.
    fn lines(
        &self,
        job: &Job,
        entries: &[Entry],
        timeline: &mut Timeline,
        activity: &mut Option<Activity>,
    ) -> Result<Vec<Line>> {
        let files = if entries.is_empty() { Vec::new() } else { file_names(job)? };
        let tool_calls = |activity: &mut Option<Activity>| -> Vec<Line> {
            let calls = activity.iter_mut().flat_map(|activity| activity.news(job));
            calls.map(|call| Tone::Plain.line(call).unwrapped().indented(TOOL_CALL_INDENT)).collect()
        };
        let mut lines = Vec::new();
        for entry in entries {
            lines.extend(tool_calls(activity));
            lines.extend(timeline.lines(entry, &files));
            match &entry.event {
                Event::CallStarted(call) => {
                    let is_current = timeline.live || job.task().builder.open_call.as_ref() == Some(call);
                    *activity = (self.follow && is_current).then(|| Activity::of(job, call));
                }
                Event::CallEnded(_) => *activity = None,
                _ => {}
            }
        }
        lines.extend(tool_calls(activity));
        Ok(lines)
    }

    fn footer(&self, job: &Job) -> Vec<Line> {
        let logs = job.folder.log("");
        let mut lines = vec![Line::default(), timeline::summary(job.task())];

        if logs.is_dir() {
            let command = format!("{} log {} FILE", job.task().claim.lane.command(), self.issue);
            lines.push(Tone::Literal.line(command).after(Tone::Faint, "To print a file: "));
            lines.push(Tone::Faint.line("All log files, including each stage's output, are in"));
            lines.push(Tone::Literal.line(logs.display().to_string()));
        } else {
            lines.push(Tone::Faint.line("The log files were deleted, or are on another machine."));
        }
        lines
    }

    /// `wanted` is only compared with the names in the log folder, so it cannot reach outside it.
    fn print_files(&self, job: &Job, wanted: &str) -> Result<ExitCode> {
        activity::learn_secrets(job.project);
        let mut names = file_names(job)?;
        names.retain(|name| name.contains(wanted.trim()));
        if names.is_empty() {
            let fact = format!("the task for #{} has no file with `{wanted}` in its name", self.issue);
            let dispatch = job.task().claim.lane.command();
            return Err(Blame::Usage.fault(fact, format!("run `{dispatch} log {}` to see its files", self.issue)));
        }
        for name in &names {
            let content = job.read_log(Some(name)).unwrap_or_default();
            if names.len() == 1 {
                say(content.trim_end())?;
            } else if !content.trim().is_empty() {
                draw(&[Tone::Strong.line(name).after(Tone::Faint, "== ")])?;
                say(format!("{}\n", content.trim_end()))?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn file_names(job: &Job) -> Result<Vec<String>> {
    let paths = files::list(&job.folder.log(""))?;
    Ok(paths.iter().filter_map(|path| Some(path.file_name()?.to_str()?.to_owned())).collect())
}
