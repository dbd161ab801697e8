//! The configuration that `init` writes.

use toml::Value;

use super::text;
use crate::config::{AgentKind, ForgeKind};

pub struct Starter {
    /// Set only when it cannot be detected from the remote.
    pub forge: Option<ForgeKind>,
    /// The forge is hosted, but no CI runs on its pull requests.
    pub lacks_ci: bool,
    pub agent: AgentKind,
    pub bubblewrap: bool,
    pub setup: Option<String>,
    pub test: String,
    pub lint: Option<String>,
    /// Why the lint command is written as a comment.
    pub lint_off: Option<String>,
    pub ignore: Vec<String>,
}

/// On one line, so that a `#` before it comments out all of it.
fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string().replace('\x7f', "\\u007f")
}

impl Starter {
    pub fn text(&self) -> String {
        let mut text = String::new();
        let mut add = |lines: &str| text += &format!("{lines}\n");
        add("# dispatch configuration. Test it with `dispatch doctor`; `dispatch schema` lists every key.");
        if let Some(kind) = self.forge {
            add(&format!(
                "\n[forge]\n# \"github\", \"gitea\" (also Forgejo), or \"local\": plain files in .git/\nkind = \"{kind}\""
            ));
        }
        add("\n[agent]\n# \"claude\", \"codex\", or \"command\" with: command = [\"my-agent\", \"--quiet\"]");
        add(&format!("kind = \"{}\"", self.agent));

        add("\n[checks]\n# Bash command lines. Each must pass on the base branch and on every pull request.");
        add(&format!("test = {}", quoted(&self.test)));
        match (&self.lint, &self.lint_off) {
            (Some(lint), None) => add(&format!("lint = {}", quoted(lint))),
            (Some(lint), Some(why)) => {
                add(&format!("# Disabled because {}.\n# lint = {}", text::line(why, 200), quoted(lint)))
            }
            (None, _) => {}
        }

        add("\n[workspace]");
        if let Some(setup) = &self.setup {
            add(&format!("# Runs once in each fresh checkout, before the checks.\nsetup = {}", quoted(setup)));
        }
        if !self.ignore.is_empty() {
            add("# Files that dispatch never commits. You can move these to .gitignore instead.");
            add(&format!("ignore = {}", Value::from(self.ignore.clone())));
        }
        add(match self.bubblewrap {
            true => {
                "# The agent and the checks see toolchains, but none of your other files.\nsandbox = \"bubblewrap\""
            }
            false => {
                "# The agent and the checks can read your files. On Linux, \"bubblewrap\" prevents that.\nsandbox = \"none\""
            }
        });
        if self.lacks_ci {
            add(
                "\n[ci]\n# No CI runs on pull requests here, so the checks run again in a clean checkout.\nmode = \"local\"",
            );
        }
        add("\n# [alerts]\n# Runs when a task is ready, has a question or is stuck.");
        add("# command = 'notify-send dispatch \"$DISPATCH_MESSAGE\"'");
        text
    }
}
