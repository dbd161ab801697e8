use std::path::Path;
use std::process::ExitCode;

use clap::Args;

use super::Global;
use super::init::{config_file, create};
use super::output::say;
use crate::context::ConfigFiles;
use crate::model::{Blame, Result};

/// Copy a built-in stage script or prompt into .dispatch/ so that you can edit it
#[derive(Args)]
#[command(after_help = format!("{}\n\nExample:\n  dispatch eject verify", names()))]
pub struct Eject {
    /// The name of a stage or prompt
    name: String,
}

fn stem(path: &str) -> String {
    Path::new(path.trim()).file_stem().unwrap_or_default().to_string_lossy().to_lowercase()
}

fn names() -> String {
    let under = |folder: &str| {
        let paths = ConfigFiles::built_in().map(|(path, _)| path).filter(|path| path.starts_with(folder));
        paths.map(|path| stem(&path)).collect::<Vec<_>>().join(", ")
    };
    format!("Stages: {}\nPrompts: {}", under("stages/"), under("prompts/"))
}

impl Eject {
    pub fn run(self, global: &Global) -> Result<ExitCode> {
        let Some((file, text)) = ConfigFiles::built_in().find(|(path, _)| stem(path) == stem(&self.name)) else {
            let fact = format!("there is no stage or prompt named `{}`", self.name);
            return Err(Blame::Usage.fault(fact, format!("choose one of these\n{}", names())));
        };
        let (path, name) = config_file(global, &global.repository()?, &file);
        create(&path, &name, text, if file.starts_with("stages/") { 0o777 } else { 0o666 })?;
        let commit = if global.config().is_none() { ", and commit it to the default branch" } else { "" };
        say(format!("Wrote {name}. Edit it{commit}.\nRemove it to go back to the built-in one."))
    }
}
