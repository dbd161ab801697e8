//! What the land lane writes on pull requests and issues.

use pulldown_cmark::{Event, Parser, Tag};

use super::check_first;
use super::claims::Claims;
use super::description::{Description, Section};
use super::pull_text::{self, LONGEST, list};
use super::test_plan::{extend_test_plan, test_plans};
use crate::config::Config;
use crate::model::conventions::{self, LAND_END as END, LAND_START as START, without_land_section};
use crate::model::{Awaited, Call, ManualOutcome, Remark, Review, Severity, Sha, State, Task, WhyApproval};
use crate::render::text::{self, code, inline, quoted};
use crate::render::{Logs, excerpt};
use crate::rules::people::trusted_text;

pub use super::test_plan::manual_items;

/// The marker that shows that the land lane has updated the description for this commit. A retry or an approval
/// leaves it as it is, and with it people's ticks.
pub fn stamp(task: &Task) -> String {
    format!("<!-- dispatch:checked-{}-{} -->", task.head(), task.progress.answers_since)
}

/// The current description, brought up to date. It ends up with one summary, one evidence list and one Test Plan.
pub fn body(task: &Task, config: &Config, logs: Logs, current: &str) -> String {
    let mut rest = without_land_section(current);
    let is_ours = task.landing().text.is_none();
    let earlier = if is_ours { Claims::read(&rest) } else { None };
    let is_same_commit = earlier.as_ref().is_some_and(|claims| claims.head == *task.head());
    let boxes = pull_text::boxes(task, config);
    if let Some(earlier) = &earlier
        && let Some(mut description) = Description::read(&rest)
    {
        let mut newer = pull_text::describe(task, config, logs, pull_text::latest_summary(task));
        if !test_plans(&rest).1.is_empty() {
            newer.remove(Section::TestPlan);
        }
        description.update(newer, is_same_commit);
        let claims = if is_same_commit { earlier.clone() } else { Claims::of(task, config).after(earlier.clone()) };
        let mut body = description.write(Some(&claims), LONGEST);
        extend_test_plan(&mut body, boxes);
        return format!("{body}\n{}", stamp(task));
    }

    let new_description = if is_ours { None } else { task.landing().description.as_deref() };
    let mut section = pull_text::describe(task, config, logs, new_description);
    // The builder's description replaces only the text that the pull request came with.
    let is_as_it_came = !task.landing().redescribed && task.landing().text == Some(trusted_text::visible(&rest));
    if new_description.is_some() && is_as_it_came {
        let closes: String =
            task.landing().closes.iter().map(|issue| conventions::closing_line(*issue) + "\n").collect();
        rest = format!("{closes}\n{}", &rest[test_plans(&rest).0.unwrap_or(rest.len())..]);
    } else if new_description.is_none() {
        section.add(Section::CheckFirst, super::lists::bullets(changed_since_written(task)));
    }
    // Another tool's ticks were about files that have changed since. Those of an older dispatch name their commit.
    if !is_ours && task.landing().arrived.as_ref() != Some(task.head()) {
        for item in test_plans(&rest).1.into_iter().filter(|item| item.ticked).rev() {
            rest.replace_range(item.tick, "[ ]");
        }
    }
    if extend_test_plan(&mut rest, boxes) {
        section.remove(Section::TestPlan);
    }
    match &earlier {
        Some(_) if is_same_commit && test_plans(&rest).0.is_some() => {
            return format!("{START}\n{}\n{END}\n\n{rest}", stamp(task));
        }
        Some(earlier) => fold_old_evidence(&mut rest, &earlier.head),
        None => section.add(Section::Closing, [pull_text::next_steps(task, config)]),
    }
    let section = section.write(Some(&Claims::of(task, config)), LONGEST.saturating_sub(rest.len()).max(LONGEST / 2));
    let rest = text::start(rest.trim(), LONGEST.saturating_sub(section.len()));
    format!("{START}\n{}\n\n{section}\n\n---\n{END}\n\n{rest}", stamp(task))
}

fn changed_since_written(task: &Task) -> Option<String> {
    if task.history.made.is_empty() {
        return None;
    }
    let arrived = task.landing().arrived.as_ref()?;
    let link = pull_text::compare_link(task, arrived, task.head());
    Some(format!("The description below is of {}. An agent has changed the code since{link}.", arrived.short()))
}

/// An older dispatch did not mark its own lines, so its evidence is collapsed instead of replaced.
fn fold_old_evidence(body: &mut String, commit: &Sha) {
    let is_heading = |event: &Event| matches!(event, Event::Start(Tag::Heading { .. }));
    let headings = Parser::new(body).into_offset_iter().filter(|(event, _)| is_heading(event)).map(|(_, range)| range);
    let mut headings = headings.skip_while(|heading| body[heading.clone()].trim() != "## Evidence");
    let (Some(heading), Some(next)) = (headings.next(), headings.next()) else { return };
    body.insert_str(next.start, "</details>\n\n");
    body.replace_range(heading, &format!("<details><summary>Earlier evidence, at {}</summary>\n", commit.short()));
}

pub fn receipt(request: &Remark) -> String {
    format!("**dispatch**: working on this request from {}:\n\n{}", code(&request.author), quoted(&request.text, 300))
}

pub fn awaits_key(task: &Task) -> String {
    format!("awaits-{}-{}-{}", task.claimed.timestamp_millis(), task.progress.attempt, task.head().short())
}

fn has_lost_tests(task: &Task) -> bool {
    let undone = task.evidence.tests.as_ref().and_then(|(_, tests)| tests.undone.as_ref());
    undone.is_some_and(|undone| !undone.is_empty())
}

/// Tells the people on the pull request what it waits for.
pub fn awaits(task: &Task, awaited: &Awaited) -> String {
    let head = task.head().short();
    let base = code(&task.claim.base);
    let (why, act) = match awaited {
        Awaited::Hold(label) => (format!("It has the label {}.", code(label)), "Remove the label to allow the merge"),
        Awaited::ResolvedThreads => (
            format!("{base} requires every thread to be resolved, even one that the agent says does not apply."),
            "Resolving them will merge it",
        ),
        Awaited::Approval(why) => {
            let why = match why {
                WhyApproval::Required => format!("The branch {base} requires an approving review."),
                WhyApproval::NoNewTest if has_lost_tests(task) => {
                    "The agent's changes removed a test, or undid what one showed, so a person has to approve it."
                        .into()
                }
                WhyApproval::NoNewTest => "It has no new test, so a person has to approve it.".into(),
                WhyApproval::Outdated => "It has changed since it was approved, so it needs a new approval.".into(),
                WhyApproval::ChangesRequested => {
                    "It has new commits since changes were requested, so whoever asked has to review it again.".into()
                }
                WhyApproval::Dismissed => format!(
                    "It needs a new approval. An earlier review was dismissed, which a rule of {base} may do at every \
                     push, even one that only merges {base} in."
                ),
            };
            (why, "Approving will merge it")
        }
    };
    format!(
        "**dispatch** has checked commit {head}, and is waiting for you. {why} **{act}** into {base}.\n\n\
         To ask for a change, comment `/dispatch <what to change>`. To take it over, comment `/dispatch release`."
    )
}

pub fn review(call: &Call, review: &Review) -> String {
    let rows = review.findings.iter().map(|finding| {
        let weight = match finding.severity {
            Severity::Blocker => "**blocker**",
            Severity::Risk => "**risk**",
            Severity::Note => "suggestion",
        };
        format!("{weight} at {}", check_first::finding(finding))
    });
    let found =
        if review.findings.is_empty() { " found no problems.".into() } else { format!(" found:\n\n{}", list(rows)) };
    format!("**dispatch**: an agent reviewed commit {} and{found}", call.input.short())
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
    let landing = &task.landing();
    let land = config.land.as_ref();

    let files = task.evidence.scope.iter().flat_map(|scope| &scope.files);
    let files = list(files.map(|file| format!("{} +{} −{}", code(&file.path), file.added, file.removed)));
    let mut parts = vec![format!("**dispatch**: {}.", merged_as(task)), files];

    let mut ran = Vec::new();
    if let Some(environment) = land.and_then(|land| land.deploy_environment.as_ref()) {
        ran.push(format!("[{}] Deployed to {}", if landing.deploy.live { 'x' } else { ' ' }, code(environment)));
    }
    ran.extend(task.round.checks.iter().map(|run| {
        if run.is_green() {
            format!("[x] The check {} passed", code(&run.check.name))
        } else {
            format!("[ ] The {}", inline(&run.describe(), 200))
        }
    }));
    if !ran.is_empty() {
        parts.push(format!("After the merge:\n\n{}", list(ran)));
    }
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
    if task.holds_merges() {
        let follow_up = landing.follow_up.map(|issue| format!(" #{issue} is to fix it.")).unwrap_or_default();
        parts.push(match &landing.deploy.failure {
            Some(why) => format!("**The deploy failed**: {}.{follow_up}", inline(why, 300)),
            None => "**The deploy has not passed.**".into(),
        });
    } else if task.state() == State::Done && (landing.follow_up.is_some() || task.progress.requested.is_some()) {
        let how = if task.has_deployed() { "it passed on a retry".into() } else { inline(&task.progress.reason, 300) };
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
    for run in task.round.checks.iter().filter(|run| !run.is_green()).take(3) {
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
