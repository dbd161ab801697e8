//! Numbers the logs of the runs that answer one question, and reports each run as it starts.

use crate::model::RunLog;

pub struct RunLogs<'a> {
    pub runs: Vec<RunLog>,
    /// What the names of the logs start with.
    prefix: &'a str,
    progress: &'a mut dyn FnMut(String),
}

impl<'a> RunLogs<'a> {
    pub fn new(prefix: &'a str, progress: &'a mut dyn FnMut(String)) -> Self {
        Self { runs: Vec::new(), prefix, progress }
    }

    /// Returns the name of the run's log.
    pub fn announce(&mut self, what: String) -> String {
        let log = format!("{}-{}.log", self.prefix, self.runs.len() + 1);
        (self.progress)(format!("running {what}"));
        self.runs.push(RunLog { what, log: log.clone() });
        log
    }
}
