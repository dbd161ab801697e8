use std::process::ExitCode;

use clap::{Args, Command, CommandFactory};
use clap_mangen::Man;
use clap_mangen::roff::{Roff, bold, roman};

use super::output::say;
use super::{Cli, Global};
use crate::model::Result;

const EXIT_CODES: [(&str, &str); 7] = [
    ("0", "Success. For once, any healthy outcome, unless --exit-code is given."),
    ("2", "Bad usage."),
    ("3, 20, 75", "With once --exit-code: nothing was done; a question was posted; a task is waiting."),
    ("69", "A problem with this machine or an account, or work has stalled."),
    ("70", "A bug in dispatch."),
    ("78", "Bad configuration."),
    ("128 + N", "Interrupted by the signal N."),
];
const FILES: [(&str, &str); 3] = [
    (".dispatch/config.toml", "The configuration, read from the default branch. dispatch schema describes every key."),
    (".dispatch/stages/, .dispatch/prompts/", "Replacements for the built-in stages and prompts."),
    ("~/.local/state/dispatch/", "Journals, logs and worktrees. Set DISPATCH_STATE to use another folder."),
];

/// Print the manual page
#[derive(Args)]
#[command(after_help = "Example:\n  dispatch manual > ~/.local/share/man/man1/dispatch.1")]
pub struct Manual;

impl Manual {
    /// One page for all commands, so that there is one file to install.
    pub fn run(self, _global: &Global) -> Result<ExitCode> {
        let root = Cli::command().disable_help_subcommand(true);
        let man = Man::new(root.clone());
        let mut page = Vec::new();
        man.render_title(&mut page)?;
        man.render_name_section(&mut page)?;
        let synopsis = [bold("dispatch"), roman(" [GLOBAL OPTIONS] COMMAND")];
        Roff::new().control("SH", ["SYNOPSIS"]).text(synopsis).to_writer(&mut page)?;
        man.render_options_section(&mut page)?;

        let mut roff = Roff::new();
        roff.control("SH", ["COMMANDS"]);
        for command in root.get_subcommands().filter(|command| !command.is_hide_set()) {
            describe(command, "dispatch", &mut roff);
        }
        for (heading, rows) in [("EXIT STATUS", &EXIT_CODES[..]), ("FILES", &FILES)] {
            roff.control("SH", [heading]);
            rows.iter().for_each(|(term, meaning)| define(term, meaning, &mut roff));
        }
        roff.to_writer(&mut page)?;
        say(String::from_utf8(page)?.trim_end())
    }
}

fn define(term: &str, meaning: &str, roff: &mut Roff) {
    roff.control("TP", []).text([bold(term)]).text([roman(meaning)]);
}

fn describe(command: &Command, parent: &str, roff: &mut Roff) {
    let name = format!("{parent} {}", command.get_name());
    let mut built = command.clone().bin_name(&name).disable_help_flag(true).disable_help_subcommand(true);
    let usage = built.render_usage().to_string();
    roff.control("SS", [usage.trim_start_matches("Usage: ").lines().next().unwrap_or_default()]);
    roff.text([roman(built.get_long_about().or(built.get_about()).map(ToString::to_string).unwrap_or_default())]);
    for argument in built.get_arguments().filter(|argument| !argument.is_hide_set()) {
        let Some(help) = argument.get_help() else { continue };
        let values: Vec<String> = argument.get_possible_values().iter().map(|value| value.get_name().into()).collect();
        let takes_one = argument.get_action().takes_values() && !values.is_empty();
        let values = if takes_one { format!(": {}", values.join(", ")) } else { String::new() };
        define(&argument.to_string(), &format!("{help}{values}"), roff);
    }
    if let Some(example) = built.get_after_help() {
        roff.control("PP", []).control("nf", []).text([roman(example.to_string())]).control("fi", []);
    }
    command.get_subcommands().for_each(|command| describe(command, &name, roff));
}
