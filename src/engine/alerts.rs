//! Runs `alerts.command` and `alerts.heartbeat`.

use std::path::Path;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::config::Alerts;
use crate::host::environment::Environment;
use crate::host::{process, secrets};
use crate::model::{Alert, Blame, Exit, LaneKind, Result, Watch};
use crate::render::text;
use crate::rules::health::outbox;
use crate::store::Store;

const LIMIT: Duration = Duration::from_secs(60);
/// A receiver that hangs must not cost a minute for every alert in the outbox.
const MOST_TIME_ON_FAILURES: Duration = Duration::from_secs(180);

pub struct Sender<'a> {
    pub settings: &'a Alerts,
    pub checkout: &'a Path,
    pub lane: LaneKind,
}

impl Sender<'_> {
    /// Tries each alert once, in order. One that fails stays for the next tick. `change` updates the stored outbox.
    pub fn empty_outbox(&self, store: &Store, change: impl Fn(&dyn Fn(&mut Watch)) -> Result<()>) -> Result<()> {
        if store.lane_state()?.watch.outbox.is_empty() {
            return Ok(());
        }
        let _one_sender = store.lock_outbox()?;
        let mut failed = Vec::new();
        let mut result = Ok(());
        let mut wasted = Duration::ZERO;
        while wasted < MOST_TIME_ON_FAILURES
            && let Some(alert) = store.lane_state()?.watch.outbox.into_iter().find(|alert| !failed.contains(alert))
        {
            let start = Instant::now();
            match self.send(&alert) {
                Ok(()) => change(&|watch| outbox::delivered(watch, &alert, &failed))?,
                Err(error) if error.is_interrupt() => return Err(error),
                Err(error) => {
                    change(&|watch| outbox::failed(watch, &alert))?;
                    failed.push(alert);
                    wasted += start.elapsed();
                    result = result.and(Err(error));
                }
            }
        }
        result
    }

    pub fn send(&self, alert: &Alert) -> Result<()> {
        let Some(command) = &self.settings.command else { return Ok(()) };
        let repository = self.checkout.file_name().unwrap_or_default().to_string_lossy();
        let message = format!("{repository}: {}", text::line(&secrets::mask(&alert.message), 2000));
        let mut event = json!(alert);
        event["message"] = message.clone().into();
        event["repository"] = repository.into();
        event["lane"] = json!(self.lane);
        let environment = Environment::trusted()
            .with("DISPATCH_EVENT", alert.event.to_string())
            .with("DISPATCH_MESSAGE", message)
            .with("DISPATCH_ISSUE", alert.issue.map(|issue| issue.to_string()).unwrap_or_default())
            .with("DISPATCH_URL", alert.url.as_deref().unwrap_or_default())
            .with("DISPATCH_LANE", self.lane.to_string());
        self.run("alerts.command", command, &format!("{event}\n"), &environment)
    }

    pub fn heartbeat(&self) -> Result<()> {
        let environment = || Environment::trusted().with("DISPATCH_LANE", self.lane.to_string());
        self.settings.heartbeat.iter().try_for_each(|command| self.run("alerts.heartbeat", command, "", &environment()))
    }

    fn run(&self, key: &str, command: &str, input: &str, environment: &Environment) -> Result<()> {
        let bash = process::find("bash", environment, self.checkout)?;
        let arguments = vec![bash.into(), "-c".into(), command.into()];
        let output = process::feed(arguments, input.as_bytes(), environment, self.checkout, LIMIT)?;
        if output.exit != Exit::SUCCESS {
            let fact = format!("`{key}` {} {}", output.exit, text::line(&secrets::mask(&output.stderr), 300));
            return Err(Blame::Machine.fault(fact.trim_end(), "the next tick tries again"));
        }
        Ok(())
    }
}
