//! What the land lane writes on pull requests and issues.

use std::ops::Range;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::pull_text::{self, list};
use super::text::{self, code, inline, quoted};
use super::{Logs, excerpt};
use crate::config::Config;
use crate::model::{Call, ManualOutcome, Remark, Review, Severity, State, Task, conventions};

const START: &str = "<!-- dispatch:land -->";
const END: &str = "<!-- dispatch:land-end -->";

/// The description without the section that the lane wrote into it.
pub fn without_section(body: &str) -> String {
    let parts = body.split_once(START).and_then(|(before, rest)| Some((before, rest.split_once(END)?.1)));
    parts.map_or(body.into(), |(before, after)| format!("{before}{after}")).trim().into()
}

/// A box under a "Test Plan" heading.
struct Item {
    tick: Range<usize>,
    ticked: bool,
    text: String,
}

/// Where the first Test Plan starts, and the items of all. One ends at a rule, or at a heading as high as its own.
fn test_plans(markdown: &str) -> (Option<usize>, Vec<Item>) {
    let (mut start, mut items, mut plan, mut open) = (None, Vec::<Item>::new(), None, false);
    for (event, range) in Parser::new_ext(markdown, Options::ENABLE_TASKLISTS).into_offset_iter() {
        match (event, items.last_mut().filter(|_| open)) {
            (Event::Start(Tag::Heading { level, .. }), _) => {
                let is_plan = markdown[range.clone()].to_lowercase().contains("test plan");
                plan = plan.filter(|own| *own < level).or(is_plan.then_some(level));
                start = start.or(is_plan.then_some(range.start));
            }
            (Event::Rule, _) => plan = None,
            (Event::TaskListMarker(ticked), _) if plan.is_some() => {
                items.push(Item { tick: range, ticked, text: String::new() });
                open = true;
            }
            (Event::Text(words) | Event::Code(words), Some(item)) => item.text.push_str(&words),
            (Event::SoftBreak, Some(item)) => item.text.push(' '),
            (Event::Start(Tag::List(_)) | Event::End(TagEnd::Item), _) => open = false,
            _ => {}
        }
    }
    (start, items)
}

/// The Test Plan's items that nobody has ticked.
pub fn manual_items(body: &str) -> Vec<String> {
    let mut items = Vec::new();
    for item in test_plans(body).1.into_iter().filter(|item| !item.ticked) {
        let item = text::line(item.text.trim_start_matches(pull_text::MANUAL), 400);
        items.extend((!item.is_empty() && !items.contains(&item)).then_some(item));
    }
    items
}

/// The marker that shows that the land lane has written its section for this commit.
pub fn stamp(task: &Task) -> String {
    format!("<!-- dispatch:checked-{}-{} -->", task.head(), task.progress.attempt)
}

/// The current description, with the land lane's evidence on top and outdated parts corrected.
pub fn body(task: &Task, config: &Config, current: &str) -> String {
    let (landing, head) = (&task.landing(), task.head().short());
    let mut rest = without_section(current);
    let moved = landing.arrived.as_ref() != Some(task.head());
    // Our own ticks name their commit, so they stay true. Another tool's were about files that have changed since.
    if moved && landing.text.is_some() {
        for item in test_plans(&rest).1.into_iter().filter(|item| item.ticked).rev() {
            rest.replace_range(item.tick, "[ ]");
        }
    }
    let mut parts = vec![format!("{}\n## Checked by dispatch at `{head}`", stamp(task))];
    if let Some(description) = landing.description.as_ref().filter(|_| landing.text.is_some()) {
        parts.push(format!("**Agent's summary**\n\n{}", quoted(description, 4000)));
        let closes: String = landing.closes.iter().map(|issue| conventions::closing_line(*issue) + "\n").collect();
        rest = format!("{closes}\n{}", &rest[test_plans(&rest).0.unwrap_or(rest.len())..]);
    }
    if let Some(arrived) = landing.arrived.as_ref().filter(|_| moved) {
        let summaries = list(task.evidence.summaries.iter().map(|(_, summary)| inline(summary, 600)));
        let said = if summaries.is_empty() { String::new() } else { format!(" The agent's changes:\n\n{summaries}") };
        parts.push(format!("The text below describes `{}`, and the branch has changed since.{said}", arrived.short()));
    }
    parts.extend(pull_text::land_evidence(task, config));
    let section = text::start(&parts.join("\n\n"), pull_text::LONGEST / 2);
    format!("{START}\n{section}\n\n---\n{END}\n\n{}", text::start(rest.trim(), pull_text::LONGEST - section.len()))
}

pub fn receipt(request: &Remark) -> String {
    format!("**dispatch**: working on this request from {}:\n\n{}", code(&request.author), quoted(&request.text, 300))
}

pub fn review(call: &Call, review: &Review) -> String {
    let rows = review.findings.iter().map(|finding| {
        let weight = if finding.severity == Severity::Blocker { "**blocker**" } else { "suggestion" };
        format!("{weight} at {} ({}): {}", code(&finding.place()), finding.kind, inline(&finding.summary, 600))
    });
    let found =
        if review.findings.is_empty() { " found nothing.".into() } else { format!(" found:\n\n{}", list(rows)) };
    format!("**dispatch**: an agent reviewed `{}` in attempt {} and{found}", call.input.short(), call.attempt)
}

fn merged_as(task: &Task) -> String {
    let commit = task.landing().merged.as_ref().map_or("", |commit| commit.short());
    let issue = task.issue().map(|issue| format!(" for #{issue}")).unwrap_or_default();
    format!(
        "#{} ({}){issue} was merged into {} as {commit}",
        task.id(),
        code(&task.claim.brief.title),
        code(&task.claim.base)
    )
}

/// The report on the merge and the deploy, for the pull request and its issues.
pub fn landed(task: &Task, config: &Config) -> String {
    let (landing, land) = (&task.landing(), config.land.as_ref());

    let files = task.evidence.scope.iter().flat_map(|scope| &scope.files);
    let files = list(files.map(|file| format!("{} +{} −{}", code(&file.path), file.added, file.removed)));
    let mut parts = vec![format!("**dispatch**: {}.", merged_as(task)), files];

    let mut ran = Vec::new();
    if let Some(environment) = land.and_then(|land| land.deploy_environment.as_ref()) {
        ran.push(format!("[{}] Deployed to {}", if landing.deploy.live { 'x' } else { ' ' }, code(environment)));
    }
    ran.extend(
        task.turn
            .checks
            .iter()
            .map(|run| format!("[{}] {}", if run.is_green() { 'x' } else { ' ' }, inline(&run.describe(), 200))),
    );
    parts.push(list(ran));
    let items = landing.deploy.manual_items.iter().enumerate().map(|(position, item)| {
        let report = landing
            .deploy
            .manual_results
            .iter()
            .flat_map(|manual_results| &manual_results.results)
            .find(|report| report.item == position + 1);
        let (tick, result) = match report.map(|report| report.outcome) {
            Some(ManualOutcome::Passed) => ('x', "passed"),
            Some(ManualOutcome::Failed) => (' ', "**failed**"),
            Some(ManualOutcome::NotRun) | None => (' ', "not run"),
        };
        let note =
            report.filter(|report| !report.note.is_empty()).map(|report| format!(": {}", inline(&report.note, 300)));
        format!("[{tick}] {} ({result}{})", inline(item, 300), note.unwrap_or_default())
    });
    if !landing.deploy.manual_items.is_empty() {
        parts.push(format!(
            "An agent's report on the Test Plan's manual items, which dispatch did not verify:\n\n{}",
            list(items)
        ));
    }
    if task.state() == State::Done && (landing.follow_up.is_some() || task.progress.requested.is_some()) {
        let how = if landing.deploy.live && landing.deploy.failure.is_none() && task.progress.requested.is_none() {
            "it passed on a retry".into()
        } else {
            inline(&task.progress.reason, 300)
        };
        parts.push(format!("The deploy failed at first; {how}."));
    }
    parts.retain(|part| !part.is_empty());
    parts.join("\n\n")
}

/// The title and the body of the issue that is filed for a failed deploy.
pub fn follow_up(task: &Task, failure: &str, logs: Logs) -> (String, String) {
    let mut parts = vec![format!(
        "{}, and its deploy failed: {}. Please fix it. dispatch merges nothing else until the fix is merged.",
        merged_as(task),
        inline(failure, 1000)
    )];
    for run in task.turn.checks.iter().filter(|run| !run.is_green()).take(3) {
        let output = text::inert(&excerpt::of_failure(&logs(run.log.as_ref()).unwrap_or_default(), 4000));
        parts.push(format!("The output of {}:\n\n{}", code(&run.check.command), text::fenced(&output)));
    }
    parts.push(match &task.landing().deploy.diagnosis {
        Some(diagnosis) => {
            format!("An agent's diagnosis, which may be wrong:\n\n{}", quoted(diagnosis, 6000))
        }
        None => "No diagnosis is available.".into(),
    });
    parts.push(format!("Depends on #{}, which is merged.", task.id()));
    parts.push(follow_up_marker(task));
    (format!("The deploy of PR {} failed", task.id()), parts.join("\n\n"))
}

/// Distinguishes the follow-up from other issues that depend on the pull request.
pub fn follow_up_marker(task: &Task) -> String {
    format!("<!-- dispatch:follow-up-{} -->", task.id())
}

#[cfg(test)]
mod tests {
    use crate::rules::tests::fixtures::table;

    #[test]
    fn the_manual_items_are_the_unticked_boxes_of_test_plans() {
        let rows = [
            ("- [ ] outside", vec![]),
            ("## TEST PLAN\r\n- [x] done\r\n- [ ] open `/a`\r\n  twice\r\n- [ ]\r\n", vec!["open /a twice"]),
            ("## Test plan\n### By hand\n- [ ] a\n## Checklist\n- [ ] I read the guide", vec!["a"]),
            ("### Test Plan\n- [ ] a\n\n---\n- [ ] to do\n# Test plan\n- [ ] a\n- [ ] b", vec!["a", "b"]),
            ("## Test Plan\n```\n- [ ] code\n```", vec![]),
        ];
        let rows = rows.map(|(body, items)| (body, items.into_iter().map(String::from).collect::<Vec<_>>()));
        table(&rows, |body| super::manual_items(body));
    }
}
