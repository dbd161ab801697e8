//! The pull request's text. Review is the bottleneck, so it opens with what changed and where to look.
//!
//! Every part has its own length limit, so that the Test Plan at the end always fits.

use super::recheck::Claims;
use super::text::{self, code, count, inline, quoted};
use super::{Logs, excerpt};
use crate::config::Config;
use crate::model::{CheckRun, Place, Role, Scope, Step, Task, TestProof, conventions};
use crate::rules::{gate, scope};

/// Forges refuse a text of 65,536 characters.
pub const LONGEST: usize = 59_000;
pub const MANUAL: &str = "Manual (a model's words): ";
const LONGEST_LIST: usize = 4_000;

pub fn title(task: &Task) -> String {
    text::title(&task.claim.brief.title)
}

pub fn draft(task: &Task) -> String {
    format!(
        "{} **Not ready for review:** dispatch has not finished \
         checking this work. See the issue for its progress.\n",
        conventions::draft_line(task.id().as_issue())
    )
}

pub fn ready(task: &Task, config: &Config, logs: Logs) -> String {
    let scope = task.evidence.scope.as_ref();
    let sections = [
        ("Look here first", flags(task)),
        ("What changed", what_changed(task, scope)),
        ("Why", premise(task)),
        ("Evidence", [failing_test(task, config, logs), checks(task), recheck(task)].join("\n\n")),
        ("Worth knowing", list(disclosures(task, config))),
        ("Review", review(task)),
        ("Test Plan", test_plan(task)),
    ];
    let sections =
        sections.iter().filter(|(_, body)| !body.is_empty()).map(|(name, body)| format!("## {name}\n\n{body}\n\n"));
    text::start(
        &format!(
            "{}\n\n{}---\n\n{}\n",
            conventions::closing_line(task.id().as_issue()),
            sections.collect::<String>(),
            footer(task)
        ),
        LONGEST,
    )
}

/// The evidence that the land lane adds to a pull request's description.
pub fn land_evidence(task: &Task, config: &Config) -> impl Iterator<Item = String> {
    let plan = format!("### Test Plan\n\n{}", test_plan(task));
    [flags(task), checks(task), recheck(task), list(disclosures(task, config)), review(task), plan]
        .into_iter()
        .filter(|part| !part.is_empty())
}

fn flags(task: &Task) -> String {
    let flags = task.evidence.scope.iter().flat_map(|scope| &scope.flags);
    let unchanged = task.came_back_unchanged().then(|| "**Nothing has changed** since changes were requested.".into());
    let dropped = task.history.dropped.iter().map(|commit| {
        format!(
            "**Squash this when you merge it.** Its history has `{}`, which was \
             removed from {}. That commit's changes are not in the diff.",
            commit.short(),
            code(&task.claim.base)
        )
    });
    list(
        unchanged.into_iter().chain(dropped).chain(flags.map(|flag| format!("{}: {}", code(&flag.place()), flag.kind))),
    )
}

pub fn list(items: impl IntoIterator<Item = String>) -> String {
    let mut length = 0;
    let (shown, hidden): (Vec<_>, Vec<_>) = items.into_iter().map(|item| format!("- {item}")).partition(|item| {
        length += item.len();
        length <= LONGEST_LIST
    });
    let more = (!hidden.is_empty()).then(|| format!("- and {} more", hidden.len()));
    shown.into_iter().chain(more).collect::<Vec<_>>().join("\n")
}

fn what_changed(task: &Task, scope: Option<&Scope>) -> String {
    let summaries = &task.evidence.summaries;
    let first = summaries.iter().rposition(|(role, _)| *role == Role::Implement).unwrap_or(0);
    let mut parts = Vec::new();
    if let Some(((_, summary), later)) = summaries[first..].split_first() {
        parts.push(format!("**Agent's summary**\n\n{}", quoted(summary, 1500)));
        let fixes = later.iter().rev().take(3).rev().map(|(_, summary)| format!(">\n> Then: {}", inline(summary, 500)));
        parts[0] = parts.iter().cloned().chain(fixes).collect::<Vec<_>>().join("\n");
    }
    let mut files: Vec<_> = scope.iter().flat_map(|scope| &scope.files).collect();
    let test_lines = |path: &str| match &task.evidence.test {
        Some(TestProof::Red { spans, .. }) => {
            spans.iter().filter(|span| span.path == path).map(|span| (span.last + 1 - span.first) as usize).sum()
        }
        _ => 0,
    };
    // The code that changed most comes first; the new test, documentation and lock files come last.
    files.sort_by_key(|file| {
        let secondary = scope::is_documentation(&file.path) || file.path.contains("lock");
        (secondary, std::cmp::Reverse((file.added + file.removed).saturating_sub(test_lines(&file.path))))
    });
    let rows = files.iter().enumerate().map(|(position, file)| {
        let start = if position == 0 && files.len() > 1 { " (start here)" } else { "" };
        let test = if test_lines(&file.path) > 0 { " (has the new test)" } else { "" };
        format!("{} +{} −{}{start}{test}", code(&file.path), file.added, file.removed)
    });
    parts.push(list(rows));
    parts.join("\n\n")
}

fn premise(task: &Task) -> String {
    let Some((call, premise)) = &task.evidence.premise else { return String::new() };
    let citations = premise
        .citations
        .iter()
        .map(|cited| format!("{}: {}", code(&format!("{}:{}", cited.path, cited.line)), code(&cited.quote)));
    let mut text = format!(
        "The agent cited these lines, and dispatch found each at `{}`:\n\n{}",
        call.input.short(),
        list(citations)
    );
    if !premise.done_when.is_empty() {
        let items = list(premise.done_when.iter().map(|item| inline(item, 400)));
        text += &format!("\n\nThe agent's criteria for done:\n\n{items}");
    }
    text
}

fn failing_test(task: &Task, config: &Config, logs: Logs) -> String {
    if let Some(TestProof::Rewritten { commit }) = &task.evidence.test {
        return format!(
            "**No test was seen to fail on this branch.** The test failed at `{}`, but \
             a person has since rewritten the branch or its base.",
            commit.short()
        );
    }
    let Some(TestProof::Red { run, .. }) = &task.evidence.test else {
        return match scope::waiver(task, config) {
            Some(waiver) => format!("**No test was seen to fail.** The requirement is waived, because {waiver}."),
            None if task.evidence.adopted => {
                "**No test was seen to fail** since dispatch lost its record of this work.".into()
            }
            None => "**No test was seen to fail**, because dispatch is set up to skip `failing-test`.".into(),
        };
    };
    let when = if run.check.place == Place::Base { "the base itself" } else { "which adds the test" };
    let output = logs(run.log.as_ref())
        .map_or("(The log is no longer available.)".into(), |output| text::inert(&excerpt::of_failure(&output, 3000)));
    format!(
        "{} **fails** at `{}` ({when}; it {}) and **passes** at `{}` (the head).\n\n\
         <details><summary>The failing output</summary>\n\n{}\n\n\
         For the full log, run `dispatch log {}`.\n\n</details>",
        code(&run.check.command),
        run.check.commit.sha.short(),
        run.exit.map(|exit| exit.to_string()).unwrap_or_default(),
        task.head().short(),
        text::fenced(&output),
        task.id(),
    )
}

/// The checks that ran on exactly the head's files.
pub(super) fn head_checks(task: &Task) -> impl Iterator<Item = &CheckRun> {
    task.turn.checks.iter().filter(|run| run.check.commit.tree == task.history.head.tree)
}

fn checks(task: &Task) -> String {
    let rows = head_checks(task).filter(|run| run.check.place != Place::Forge).take(30).map(|run| {
        let place = if run.check.place == Place::CleanCheckout { "clean checkout" } else { "worktree" };
        let time =
            if run.log.is_some() { text::duration(run.millis) } else { "passed earlier on the same files".into() };
        let exit = run.exit.map(|exit| exit.to_string().replace("exited", "exit")).unwrap_or_default();
        let cells = [inline(&run.check.name, 60), code(&text::line(&run.check.command, 150)), place.into(), exit, time];
        format!("| {} |\n", cells.map(|cell| cell.replace('|', "\\|")).join(" | "))
    });
    format!(
        "| Check at `{}` | Command | Where | Result | Time |\n|---|---|---|---|---|\n{}",
        task.head().short(),
        rows.collect::<String>().trim_end()
    )
}

fn recheck(task: &Task) -> String {
    format!(
        "To repeat these checks in a clean checkout, run `dispatch recheck {}`.\n\n{}",
        task.id(),
        Claims::of(task).marker()
    )
}

fn disclosures(task: &Task, config: &Config) -> Vec<String> {
    let mut notes = Vec::new();
    let left_out = [
        (task.evidence.premise.is_none(), Step::Premise, "no agent checked the issue against the code"),
        (
            task.evidence.test.is_none() && scope::waiver(task, config).is_none(),
            Step::FailingTest,
            "no test was seen to fail",
        ),
        (!task.evidence.steps.contains(&Step::Implement), Step::Implement, "the change was not written by the agent"),
        (gate::review(task).is_none(), Step::Review, "no agent reviewed this commit"),
    ];
    for (_, step, meaning) in
        left_out.into_iter().filter(|(missing, step, _)| *missing && step.runs_in(task.claim.lane))
    {
        notes.push(format!("**Left out:** `{step}` did not run or gave no answer, so {meaning}."));
    }
    if task.evidence.adopted {
        notes = vec![
            "**Record lost:** dispatch lost its earlier evidence for this work, including \
             the failing test. Everything shown here was checked again."
                .into(),
        ];
    }
    let runs = &task.evidence.checks;
    for (position, red) in runs.iter().enumerate().filter(|(_, run)| !run.is_green()) {
        // The worktree may hold ignored files, so a pass there says nothing about a failure in a clean checkout.
        let clean = |run: &CheckRun| matches!(run.check.place, Place::CleanCheckout | Place::Forge);
        let same = |run: &CheckRun| {
            (&run.check.name, &run.check.command, &run.check.commit.tree, clean(run))
                == (&red.check.name, &red.check.command, &red.check.commit.tree, clean(red))
        };
        let note = format!(
            "**Flaky:** {} failed and later passed on the same files (`{}`).",
            code(&red.check.name),
            red.check.commit.sha.short()
        );
        if runs[position..].iter().any(|later| later.is_green() && same(later)) && !notes.contains(&note) {
            notes.push(note);
        }
    }
    for downgrade in &task.evidence.downgrades {
        let attempt =
            if task.progress.attempt > 1 { format!("attempt {}, ", downgrade.attempt) } else { String::new() };
        let (round, why) = (downgrade.round, inline(&downgrade.why, 300));
        notes.push(format!(
            "**Pass overruled** in {attempt}round {round}: {why}, so dispatch sent the work back to the agent."
        ));
    }
    if let Some(commit) = task.history.adopted.as_ref().filter(|commit| task.landing().arrived.as_ref() != Some(commit))
    {
        notes.push(format!(
            "A person pushed to this branch (up to `{}`). Their commits were checked with the rest.",
            commit.short()
        ));
    }
    notes
}

fn review(task: &Task) -> String {
    let Some(review) = gate::review(task) else { return String::new() };
    let verdict = "A second agent reviewed this commit and found no blocker.";
    let notes = review
        .findings
        .iter()
        .map(|note| format!("{} ({}): {}", code(&note.place()), note.kind, inline(&note.summary, 500)));
    if review.findings.is_empty() { verdict.into() } else { format!("{verdict} Its notes:\n\n{}", list(notes)) }
}

/// Only what dispatch ran is ticked.
fn test_plan(task: &Task) -> String {
    let head = task.head().short();
    let mut ran = Vec::new();
    if let Some(TestProof::Red { run, .. }) = &task.evidence.test {
        ran.push(format!(
            "[x] {} fails at `{}`, without the change",
            code(&run.check.name),
            run.check.commit.sha.short()
        ));
    }
    for run in head_checks(task).filter(|run| run.check.place == Place::Worktree) {
        ran.push(format!("[x] {} passes at `{head}`", code(&run.check.name)));
    }
    if head_checks(task).any(|run| run.check.place == Place::CleanCheckout) {
        ran.push(format!("[x] The configured checks pass in a clean checkout of `{head}`"));
    }
    if let Some(ci) = task.evidence.ci.as_ref().filter(|_| head_checks(task).any(|run| run.check.place == Place::Forge))
    {
        ran.push(format!("[x] CI passes on `{head}`: {}", inline(&ci.passed.join(", "), 1500)));
    }
    let done_when = task.evidence.premise.iter().flat_map(|(_, premise)| &premise.done_when);
    let manual = done_when.chain(gate::review(task).into_iter().flat_map(|review| &review.manual_checks));
    let manual = manual.map(|item| format!("[ ] {MANUAL}{}", inline(item, 400)));
    format!("{}\n{}", list(ran), list(manual)).trim().into()
}

fn footer(task: &Task) -> String {
    let spend = &task.spend;
    let cost = spend.usd.map_or("cost not reported".into(), |usd| format!("${usd:.2}"));
    let elapsed =
        text::between(task.claimed, task.delivery.handed_off.as_ref().map_or(task.progress.since, |(_, at)| *at));
    format!(
        "{} · {} · {elapsed} in total, {} of it in the agent · {cost}\n\n{}",
        count(spend.rounds as usize, "fix round"),
        count(spend.calls as usize, "model call"),
        text::duration(spend.agent_millis),
        super::comments::how_to_review(task),
    )
}
