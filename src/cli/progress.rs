//! Shows a tick's work on stderr: plain lines, and on a terminal also the stage, the step and the elapsed time, live.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::output::tell;
use crate::engine::Observer;
use crate::model::{Entry, Event, Task};
use crate::render::terminal::progress;

#[derive(Default)]
pub struct Progress {
    /// Started with the first stage, so that an idle tick draws nothing.
    spinner: Option<ProgressBar>,
    quiet: bool,
}

impl Progress {
    pub fn new(quiet: bool) -> Self {
        Self { spinner: None, quiet }
    }

    pub fn live(&mut self, message: String) {
        let spinner = self.spinner.get_or_insert_with(|| {
            let style =
                ProgressStyle::with_template("{spinner} {msg} {elapsed}").unwrap_or(ProgressStyle::default_spinner());
            let spinner = ProgressBar::new_spinner().with_style(style).with_finish(ProgressFinish::AndClear);
            if !spinner.is_hidden() {
                spinner.enable_steady_tick(Duration::from_millis(120));
            }
            spinner
        });
        spinner.reset_elapsed();
        spinner.set_message(message);
    }

    fn line(&self, line: String) {
        match &self.spinner {
            Some(spinner) => spinner.suspend(|| tell(line)),
            None => tell(line),
        }
    }
}

impl Observer for Progress {
    fn entry(&mut self, task: &Task, entry: &Entry) {
        if self.quiet {
            return;
        }
        let name = progress::name(task);
        if let Some(line) = progress::headline(&entry.event) {
            self.line(format!("{name} {line}"));
        }
        match &entry.event {
            Event::StageStarted { stage } => self.live(format!("{name} {}", stage.title())),
            Event::StepStarted { step } => self.live(format!("{name} {} {step}", task.stage().title())),
            _ => {}
        }
    }

    fn notice(&mut self, text: &str) {
        if !self.quiet {
            self.line(format!("note: {text}"));
        }
    }
}
