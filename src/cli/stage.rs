use std::process::ExitCode;

use clap::{Args, Parser};

use super::step::Step;
use crate::context::default_stage;
use crate::model::Result;
use crate::{forge, model};

/// Run the steps of a built-in stage; only a tick can
#[derive(Args)]
#[command(hide = true)]
pub struct Stage {
    stage: model::Stage,
}

impl Stage {
    /// Does what the stage's script would, without starting a shell and a process for each step.
    pub fn run(self) -> Result<ExitCode> {
        for line in step_lines(self.stage) {
            // One may have expired during the last step.
            forge::forget_tokens();
            let code = Step::try_parse_from(line.split(' '))?.run()?;
            if code != ExitCode::SUCCESS {
                return Ok(code);
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn step_lines(stage: model::Stage) -> impl Iterator<Item = &'static str> {
    default_stage(stage).lines().filter_map(|line| line.strip_prefix("dispatch "))
}

#[cfg(test)]
mod tests {
    use strum::VariantArray;

    use super::*;

    #[test]
    fn a_built_in_script_does_nothing_but_run_steps_until_one_fails() {
        for stage in model::Stage::VARIANTS {
            let commands = Vec::from_iter(default_stage(*stage).lines().filter(|line| !line.starts_with('#')));
            let steps = Vec::from_iter(step_lines(*stage).map(|line| format!("dispatch {line}")));
            assert_eq!(commands, [vec!["set -e".into()], steps].concat(), "{stage}");

            for line in step_lines(*stage) {
                assert!(line.starts_with("step ") && Step::try_parse_from(line.split(' ')).is_ok(), "{line}");
            }
        }
    }
}
