//! A workflow for GitHub Actions, and CronJobs for Kubernetes. They name secrets, and hold none.

use std::collections::BTreeSet;

use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{AutoEscape, Environment, UndefinedBehavior};
use serde::Serialize;
use serde_json::json;
use strum::Display;

use super::events::{self, Events};
use crate::model::{LaneKind, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Display)]
pub enum Service {
    #[strum(to_string = "GitHub Actions")]
    GithubActions,
    /// A second workflow, without secrets, for the events of pull requests.
    #[strum(to_string = "GitHub Actions")]
    GithubActionsRelay,
    Kubernetes,
}

#[derive(Serialize)]
pub struct Runner {
    /// `owner/name`
    pub repository: String,
    pub address: String,
    pub remote: String,
    pub lanes: Vec<LaneKind>,
    pub author: String,
    pub email: String,
    /// The variable that holds the forge's token.
    pub token: &'static str,
    /// The other variables that come from secrets.
    pub secrets: Vec<String>,
    /// The agents, as npm names them.
    pub packages: BTreeSet<&'static str>,
    /// Whether the sandbox is bubblewrap, or is built on it.
    pub bubblewrap: bool,
    /// Its npm package, if the sandbox is srt.
    pub srt: Option<&'static str>,
    pub events: Events,
    pub image: String,
}

impl Service {
    pub fn next_step(self) -> &'static str {
        match self {
            Self::GithubActions => "commit it as .github/workflows/dispatch.yml",
            Self::GithubActionsRelay => "commit it as .github/workflows/dispatch-relay.yml",
            Self::Kubernetes => "pipe it to `kubectl apply -f -`",
        }
    }

    /// A YAML string in which the service expands nothing.
    fn literal(self, text: &str) -> String {
        json!(match self {
            Self::GithubActions | Self::GithubActionsRelay => text.replace("${{", "${{ '${{' }}"),
            Self::Kubernetes => text.replace('$', "$$"),
        })
        .to_string()
    }
}

pub fn definition(service: Service, runner: &Runner) -> Result<String> {
    let mut templates = Environment::new();
    templates.set_syntax(SyntaxConfig::builder().trim_blocks(true).build()?);
    templates.set_undefined_behavior(UndefinedBehavior::Strict);
    templates.set_auto_escape_callback(|_| AutoEscape::None);
    templates.add_filter("literal", move |text: String| service.literal(&text));
    templates.add_filter("expression", |text: String| format!("${{{{ {text} }}}}"));
    templates.add_filter("operand", |text: String| events::operand(&text));
    templates.add_filter("list_operand", |texts: Vec<String>| events::list_operand(&texts));
    templates.add_filter("actions_secret", actions_secret);
    templates.add_filter("object_name", object_name);
    let template = match service {
        Service::GithubActions => include_str!("workflow.yml.jinja"),
        Service::GithubActionsRelay => include_str!("relay.yml.jinja"),
        Service::Kubernetes => include_str!("cronjob.yml.jinja"),
    };
    Ok(templates.render_named_str("the definition", template, Serde(runner))?)
}

/// GitHub allows no secret whose name starts with a digit or `GITHUB_`.
fn actions_secret(variable: String) -> String {
    let name = variable.to_uppercase();
    let is_refused = name.starts_with("GITHUB_") || name.starts_with(|letter: char| letter.is_ascii_digit());
    if is_refused { format!("DISPATCH_{name}") } else { name }
}

/// A CronJob's name is a DNS label of at most 52 characters, and the lane comes after this.
fn object_name(repository: String) -> String {
    let words = repository.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let name = std::iter::once("dispatch").chain(words).collect::<Vec<_>>().join("-").to_lowercase();
    name[..name.len().min(46)].trim_end_matches('-').into()
}
