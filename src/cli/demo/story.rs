//! Three ticks and a merge. With the scripted agent each must have the expected outcome; with a real one, any will do.

use super::Agent;
use super::narrator::{Narrator, paragraph};
use crate::cli::output::say;
use crate::context::Project;
use crate::engine;
use crate::git::Git;
use crate::model::{Blame, Outcome, Result, State, Task};
use crate::rules::gate::{self, findings};

struct Story<'a> {
    project: &'a Project,
    agent: Agent,
    /// Of the latest tick.
    outcome: Option<Outcome>,
    touched: Vec<Task>,
}

/// Returns the task that the story ends on.
pub fn play(project: &Project, agent: Agent) -> Result<Option<Task>> {
    let mut story = Story { project, agent, outcome: None, touched: Vec::new() };
    story.tick(Outcome::Ready)?;
    let Some(first) = story.touched.iter().find(|task| task.state() == State::Ready).cloned() else {
        return Ok(story.touched.pop());
    };
    story.need(!first.evidence.downgrades.is_empty(), "a failed check to overrule a pass")?;
    story.need(!first.evidence.counter_examples.is_empty(), "the hidden test to catch a shortcut")?;

    story.tick(Outcome::Throttled)?;

    say(format!("\n$ git merge --ff-only {}    # you review and merge", first.claim.branch))?;
    Git::in_folder(&project.setting.checkout)?.run(&["merge", "--ff-only", &first.claim.branch])?;

    story.tick(Outcome::Blocked)?;
    story.need(story.touched.iter().any(|task| task.state() == State::Done), "the merge to be seen")?;
    story.need(story.touched.iter().any(has_repeated_finding), "a finding to repeat")?;
    Ok(story.touched.pop())
}

fn has_repeated_finding(task: &Task) -> bool {
    gate::review(task).is_some_and(|review| findings::repeated(&task.round.findings, review).is_some())
}

impl Story<'_> {
    fn tick(&mut self, wanted: Outcome) -> Result<()> {
        // The merge shares a paragraph with the tick that sees it.
        say(if self.outcome == Some(Outcome::Throttled) { "$ dispatch once" } else { "\n$ dispatch once" })?;
        let report = engine::tick(self.project, None, &mut Narrator::default())?;
        say(paragraph(&format!("{}: ", report.outcome), &report.reason))?;
        self.outcome = Some(report.outcome);
        self.touched = report.tasks;
        self.need(report.outcome == wanted, &format!("the outcome `{wanted}`, not `{}`", report.outcome))
    }

    fn need(&self, happened: bool, what: &str) -> Result<()> {
        if happened || self.agent == Agent::Claude {
            return Ok(());
        }
        let folder = super::quoted(&self.project.setting.checkout)?;
        let look = self.touched.last().map_or("status".into(), |task| format!("log {}", task.id()));
        Err(Blame::Machine
            .fault(format!("the demo went wrong: it expected {what}"), format!("see `dispatch -C {folder} {look}`")))
    }
}
