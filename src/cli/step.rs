use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use strum::{EnumMessage, VariantArray};

use super::output::say;
use crate::context::{Job, Project};
use crate::engine::step::{self, StepArgs};
use crate::model::{Blame, Result};
use crate::store::TaskFolder;
use crate::{lanes, model};

/// Run one step; only a stage script can
#[derive(Parser)]
#[command(after_help = "Example, in .dispatch/stages/verify:\n  dispatch step check audit -- cargo audit")]
pub struct Step {
    #[arg(value_parser = step_names())]
    step: model::Step,
    /// The name of the check, for `step check`
    #[arg(required_if_eq("step", "check"))]
    name: Option<String>,
    /// The command of the check, for `step check`
    #[arg(last = true, required_if_eq("step", "check"))]
    command: Vec<String>,
    /// Record a red check, and exit 0 all the same
    #[arg(long)]
    keep_going: bool,
}

fn step_names() -> impl TypedValueParser<Value = model::Step> {
    let value = |step: &model::Step| PossibleValue::new(<&str>::from(step)).help(step.get_documentation());
    PossibleValuesParser::new(model::Step::VARIANTS.iter().map(value)).try_map(|name| name.parse::<model::Step>())
}

impl Step {
    pub fn run(self) -> Result<ExitCode> {
        if self.step != model::Step::Check && (self.name.is_some() || !self.command.is_empty()) {
            return Err(Blame::Usage.fault(
                format!("step `{}` takes no arguments", self.step),
                "to run a command, use `dispatch step check NAME -- COMMAND`",
            ));
        }
        let outside = || Blame::Usage.fault("a step runs only inside a stage of a running tick", "run `dispatch once`");
        let task_file = std::env::var_os("DISPATCH_TASK").map(PathBuf::from);
        let folder = task_file.and_then(|file| Some(TaskFolder { path: file.parent()?.into() }));
        // This also stops a stage that has outlived its tick from spending more.
        let folder = folder.filter(TaskFolder::is_locked).ok_or_else(outside)?;
        let _turn = folder.lock_for_step()?;
        let project = Project::of_tick(&folder, lanes::of)?;
        let mut job = Job::open(&project, folder)?.filter(|job| job.task().run.open).ok_or_else(outside)?;
        let args = StepArgs { name: self.name.unwrap_or_default(), command: self.command, keep_going: self.keep_going };
        let result = step::run(&mut job, self.step, &args)?;
        say(&result.reason)?;
        Ok(result.verdict.code().into())
    }
}
