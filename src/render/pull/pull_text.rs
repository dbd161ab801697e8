//! The pull request's text, in either lane. A reviewer should be able to decide in one minute.
//!
//! Every part has its own length limit, so that the parts at the end always fit.

use super::claims::Claims;
use super::claims::head_checks;
use super::description::{DETAILS, Description, SUMMARY, Section};
use super::lists::{bullets, names, within};
use super::test_plan::extend_test_plan;
use super::verified::{self, failing_run};
use super::{check_first, criteria, template};
use crate::config::Config;
use crate::model::{
    FileStat, Grade, HiddenTest, LaneData, ManualOutcome, OpenThread, Place, PullRecord, Severity, Sha, Step, Task,
    ThreadOutcome, TriedItem, conventions,
};
use crate::render::text::{self, code, count, inline};
use crate::render::{Logs, commits, excerpt};
use crate::rules::gate::evidence::current;
use crate::rules::gate::{self, waiver};
use crate::rules::people::threads;

/// Forges refuse a text of 65,536 characters.
pub const LONGEST: usize = 59_000;

pub fn draft(task: &Task, config: &Config) -> String {
    let mut description = Description::default();
    let notice = format!(
        "{} **Not ready for review:** dispatch, an unattended coding agent, has not finished \
         checking this work. See the issue for its progress.",
        conventions::draft_line(task.id().as_issue())
    );
    description.add_lasting(Section::Opening, [notice]);
    if !task.builder.headings_for_ci.is_empty() {
        description.add_lasting(Section::Template, template::of(task));
    }
    description.note_title(&commits::title(task, config));
    description.write(None, LONGEST) + "\n"
}

/// Whether the title is still the one that dispatch wrote.
pub fn has_own_title(record: &PullRecord) -> bool {
    Description::read(&record.body).is_some_and(|description| description.has_title(&record.title))
}

/// dispatch's `new` text, with all that people added to the `current` one or changed in it.
pub fn keeping_peoples_text(task: &Task, new: &str, current: &str) -> String {
    let current = conventions::without_land_section(current);
    let theirs = Description::read(&current).filter(Description::knows_own_blocks).unwrap_or_else(|| {
        let mut outside = Description::default();
        outside.add_theirs(Section::Opening, &outside_own_text(task, &current));
        outside
    });
    let ours = if theirs.has_peoples_text() { Description::read(new) } else { None };
    match ours {
        Some(description) => description.keeping(theirs).write(Claims::read(new).as_ref(), LONGEST) + "\n",
        None => new.into(),
    }
}

/// An older dispatch did not mark its blocks. Its text runs from its opening line to its last marker.
fn outside_own_text(task: &Task, body: &str) -> String {
    let openings = [conventions::draft_line, conventions::closing_line].map(|line| line(task.id().as_issue()));
    let mut lines: Vec<&str> = body.lines().collect();
    if let Some(start) = lines.iter().position(|line| openings.iter().any(|opening| line.starts_with(opening))) {
        let end = lines.iter().rposition(|line| line.starts_with("<!-- dispatch:")).filter(|end| *end > start);
        let is_ours = end.is_some() || lines[start].contains("dispatch");
        lines.drain(start..if is_ours { end.unwrap_or(start) + 1 } else { start });
    }
    lines.join("\n")
}

pub fn ready(task: &Task, config: &Config, logs: Logs) -> String {
    let mut description = describe(task, config, logs, latest_summary(task));
    description.add_lasting(Section::Opening, [opening(task)]);
    let remaining = task.builder.remaining.as_ref();
    description
        .add_lasting(Section::Opening, remaining.map(|left| conventions::REMAINING.to_owned() + &inline(left, 3000)));
    if let Some(mut filled) = template::of(task) {
        if extend_test_plan(&mut filled, boxes(task, config)) {
            description.remove(Section::TestPlan);
        }
        description.add_lasting(Section::Template, [filled]);
    }
    description.add_lasting(Section::Closing, [next_steps(task, config)]);
    description.note_title(&commits::title(task, config));
    description.write(Some(&Claims::of(task, config)), LONGEST) + "\n"
}

/// Each describes the whole change, so the earlier ones are out of date.
pub fn latest_summary(task: &Task) -> Option<&str> {
    task.evidence.summaries.last().map(|(_, summary)| summary.as_str())
}

/// Everything between the opening line and the next steps.
pub fn describe(task: &Task, config: &Config, logs: Logs, summary: Option<&str>) -> Description {
    let mut description = Description::default();
    description.add(Section::Summary, summary.map(|summary| format!("{SUMMARY}{}", inline(summary, 3000))));
    check_first::add_to(&mut description, task, config);
    verified::add_to(&mut description, task, config);
    super::before_after::add_to(&mut description, task);
    description.add(Section::SinceReview, since_review(task));
    description.add_lasting(Section::TestPlan, boxes(task, config));
    let pointer =
        "The reviewing agent reports below on the items that it tried. dispatch has not verified that report.";
    description.add(Section::TestPlan, tried(task).next().map(|_| pointer.into()));
    description.add(Section::Closing, [details(task, config, logs)]);
    description
}

pub fn list(items: impl IntoIterator<Item = String>) -> String {
    bullets(items).join("\n")
}

fn pull_url(task: &Task) -> Option<&str> {
    task.delivery.pull.as_ref()?.url.as_deref()
}

/// Where the forge has pages, a link to the changes between two commits, with a space before it.
pub fn compare_link(task: &Task, from: &Sha, to: &Sha) -> String {
    // GitHub has `REPOSITORY/pull/N`, and Gitea `REPOSITORY/pulls/N`.
    let repository = pull_url(task).and_then(|url| url.rsplitn(3, '/').nth(2));
    repository.map(|repository| format!(" ([compare]({repository}/compare/{from}...{to}))")).unwrap_or_default()
}

/// Who approved the issue, if they can be mentioned.
pub fn approver(task: &Task) -> Option<&String> {
    let is_login = |name: &&String| name.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_.".contains(letter));
    let is_hosted = task.claim.brief.url.is_some() || pull_url(task).is_some();
    if is_hosted { task.claim.approver.as_ref().filter(is_login) } else { None }
}

fn opening(task: &Task) -> String {
    let line = if task.builder.remaining.is_some() { conventions::part_line } else { conventions::closing_line };
    format!(
        "{} Opened by dispatch, an unattended coding agent{}.",
        line(task.id().as_issue()),
        approver(task).map(|login| format!(", after @{login} approved the issue")).unwrap_or_default()
    )
}

fn since_review(task: &Task) -> Vec<String> {
    let Some(review) = task.delivery.reviewed.as_ref().filter(|review| !review.requests.is_empty()) else {
        return Vec::new();
    };
    let is_one_person = review.requests.iter().all(|request| request.author == review.requests[0].author);
    let open = &task.conversation.threads.open;
    let in_threads = || open.iter().flat_map(|thread| &thread.remarks);
    let requests = review.requests.iter().filter(|request| in_threads().all(|remark| remark.id != request.id));
    let requests = requests.filter(|request| !request.text.trim().is_empty()).map(|request| {
        let who = if is_one_person { "You".into() } else { code(&request.author) };
        format!("{who} asked: \"{}\"", inline(&request.text, 300))
    });
    let thread = |(position, thread): (usize, &OpenThread)| {
        let answer = match threads::sound_answer(task, position).map(|answer| answer.outcome) {
            Some(ThreadOutcome::Fixed) => "The agent says that this is fixed.",
            Some(ThreadOutcome::NotApplicable) => "The agent says that this does not apply.",
            None => "The agent did not answer this.",
        };
        let place = code(&thread.line.map_or(thread.path.clone(), |line| format!("{}:{line}", thread.path)));
        let remark = thread.remarks.last().map(|remark| inline(&remark.text, 200)).unwrap_or_default();
        format!("At {place}: \"{remark}\" {answer}")
    };
    let asked: Vec<String> = requests.chain(open.iter().enumerate().map(thread)).collect();

    let answer = review.answered.as_ref().unwrap_or(&task.history.head);
    let result = if answer.tree == review.commit.tree || answer.tree == review.untouched {
        "**Nothing has changed** in response.".into()
    } else {
        let link = compare_link(task, &review.commit.sha, &answer.sha);
        format!("The agent's response is in {}{link}.", answer.sha.short())
    };
    match &asked[..] {
        [only] => vec![format!("{only} {result}")],
        _ => bullets(asked).into_iter().chain([result]).collect(),
    }
}

/// The Test Plan: what a person has to try by hand, and then the criteria that no test is confirmed to show.
pub fn boxes(task: &Task, config: &Config) -> Vec<String> {
    let steps = untested(task, config);
    let unconfirmed = criteria::unconfirmed(task, current(task, config)).into_iter();
    let unconfirmed = unconfirmed.filter(|(criterion, _)| !steps.contains(criterion)).map(|(_, item)| item);
    let items = steps.iter().map(|step| inline(step, 400)).chain(unconfirmed);
    bullets(items.map(|item| format!("[ ] {item}")))
}

/// The reviewer's steps. If no test fails without the change, no test shows a criterion, so each of those is a step too.
fn untested<'a>(task: &'a Task, config: &Config) -> Vec<&'a String> {
    let tests = current(task, config);
    let has_test = failing_run(task, tests).is_some()
        || tests.is_some_and(|tests| !matches!(tests.grade, Grade::Waived | Grade::None));
    let criteria = if has_test { Vec::new() } else { criteria::all(task).map(|(_, criterion)| criterion).collect() };
    let criteria = criteria.into_iter();
    let listed = gate::review(task)
        .into_iter()
        .flat_map(|review| review.manual_checks.iter().chain(review.tried.iter().map(|tried| &tried.item)));
    let mut items = Vec::new();
    for item in criteria.chain(listed) {
        if !item.trim().is_empty() && !items.contains(&item) {
            items.push(item);
        }
    }
    items
}

/// What the reviewer says that it tried. That is a model's word, so each item keeps its empty box.
fn tried(task: &Task) -> impl Iterator<Item = &TriedItem> {
    let all = gate::review(task).into_iter().flat_map(|review| &review.tried);
    all.filter(|tried| tried.outcome != ManualOutcome::NotRun && !tried.item.trim().is_empty())
}

fn confirmed_criteria(task: &Task) -> Option<String> {
    let lines = list(criteria::confirmed(task));
    (!lines.is_empty()).then(|| format!("These tests pass, and the reviewing agent says what each shows:\n\n{lines}"))
}

fn reviewers_report(task: &Task) -> Option<String> {
    let lines = list(tried(task).map(|tried| {
        let outcome = if tried.outcome == ManualOutcome::Passed { "passed" } else { "failed" };
        format!("Reported as {outcome}: \"{}\" {}", inline(&tried.item, 300), inline(&tried.note, 400)).trim().into()
    }));
    (!lines.is_empty())
        .then(|| format!("What the reviewing agent says that it tried (a model's report, not verified):\n\n{lines}"))
}

fn details(task: &Task, config: &Config, logs: Logs) -> String {
    let parts = [
        ("hidden test", failed_hidden_test(task, config)),
        ("failing output", failing_output(task, config, logs)),
        ("criteria", confirmed_criteria(task)),
        ("reviewer's Test Plan report", reviewers_report(task)),
        ("reviewer's notes", reviewers_notes(task)),
        ("history", history(task, config)),
        ("agents", super::agents::who_did_what(task)),
        ("cost", Some(cost(task))),
    ];
    let (titles, texts): (Vec<_>, Vec<_>) = parts.into_iter().filter_map(|(title, text)| Some((title, text?))).unzip();
    let title = titles.join(", ");
    format!("{DETAILS}{}{}</summary>\n\n{}\n\n</details>", title[..1].to_uppercase(), &title[1..], texts.join("\n\n"))
}

fn failed_hidden_test(task: &Task, config: &Config) -> Option<String> {
    let Some(HiddenTest::Failed { file, output, .. }) = &current(task, config)?.hidden_test else { return None };
    Some(format!(
        "{}, which another agent wrote from the issue alone, and which is not part of this change:\n\n{}\n\nIt fails with:\n\n{}",
        code(&file.path),
        text::fenced(&text::inert(&text::start(&file.content, 3000))),
        text::fenced(&text::inert(output))
    ))
}

fn failing_output(task: &Task, config: &Config, logs: Logs) -> Option<String> {
    let tests = current(task, config);
    let output = match failing_run(task, tests) {
        Some(run) => excerpt::of_failure(&logs(run.log.as_ref())?, 3000),
        // A load error is quoted where the reviewer sees it first.
        None => text::start(&tests.filter(|tests| matches!(tests.grade, Grade::Named | Grade::ExitCode))?.output, 3000),
    };
    let block = text::fenced(&text::inert(&output));
    let log = format!("{} log {}", task.claim.lane.command(), task.id());
    (!output.trim().is_empty())
        .then(|| format!("The output without this change:\n\n{block}\n\nFor the full log, run `{log}`."))
}

fn reviewers_notes(task: &Task) -> Option<String> {
    let notes = gate::review(task)?.findings.iter().filter(|finding| finding.severity == Severity::Note);
    let notes = list(notes.map(check_first::finding));
    (!notes.is_empty()).then(|| format!("The reviewing agent's notes:\n\n{notes}"))
}

fn history(task: &Task, config: &Config) -> Option<String> {
    let evidence = &task.evidence;
    let mut notes = Vec::new();
    if let Some((call, premise)) = evidence.premise.as_ref().filter(|(_, premise)| !premise.citations.is_empty()) {
        let places: Vec<_> = premise.citations.iter().map(|cited| format!("{}:{}", cited.path, cited.line)).collect();
        let places = names(&places, 500);
        let commit = call.input.short();
        notes.push(format!("The agent traced the issue to {places} at {commit}."));
    }
    let files = evidence.scope.iter().flat_map(|scope| &scope.files);
    let files: Vec<_> = files.map(with_line_counts).collect();
    if !files.is_empty() {
        notes.push(format!("It changes {}.", within(&files, 1000)));
    }
    let commands = head_checks(task).filter(|run| run.check.place == Place::Worktree);
    let commands: Vec<&String> = commands.map(|run| &run.check.command).collect();
    if !commands.is_empty() {
        notes.push(format!("dispatch ran {}.", names(&commands, 600)));
    }

    let needs_test = evidence.test.is_none() && waiver::of(task, config).is_none();
    let left_out = [
        (evidence.premise.is_none(), Step::Premise, "no agent checked the issue against the code"),
        (needs_test, Step::FailingTest, "no test was written before the change"),
        (!evidence.steps.contains(&Step::Implement), Step::Implement, "the change was not written by the agent"),
    ];
    for (is_missing, step, meaning) in left_out {
        if is_missing && step.runs_in(task.claim.lane) && !evidence.adopted {
            notes.push(format!("`{step}` did not run or gave no answer, so {meaning}."));
        }
    }
    notes.extend(evidence.downgrades.iter().map(|downgrade| {
        format!("Pass overruled on an earlier commit: {}, so dispatch sent it back.", inline(&downgrade.why, 300))
    }));
    notes.dedup();
    (!notes.is_empty()).then(|| format!("History:\n\n{}", list(notes)))
}

fn cost(task: &Task) -> String {
    let spend = &task.spend;
    let what = if let LaneData::Land(_) = task.lane { "Cost of the review before merging" } else { "Cost" };
    let elapsed =
        text::between(task.claimed, task.delivery.handed_off.as_ref().map_or(task.progress.since, |(_, at)| *at));
    format!(
        "{what}: {}{} and {}. It took {elapsed}, {} of it in the agent.",
        spend.usd.map(|usd| format!("${usd:.2} for ")).unwrap_or_default(),
        count(spend.calls as usize, "model call"),
        count(spend.rounds as usize, "fix round"),
        text::duration(spend.agent_millis),
    )
}

/// A reviewer may approve before dispatch asks for it, and has to know what that starts.
fn merge_notice(task: &Task, config: &Config) -> Option<String> {
    let land = config.land.as_ref().filter(|land| land.merge && !check_first::changes_protected(task))?;
    let hold = land.hold.iter().map(|name| name.trim()).find(|name| !name.is_empty());
    Some(format!(
        "dispatch merges this into {} by itself, once it has passed its checks and has any approval that it needs. {}",
        code(&task.claim.base),
        hold.map(|name| format!("To prevent that, add the label {}. ", code(name))).unwrap_or_default()
    ))
}

pub fn next_steps(task: &Task, config: &Config) -> String {
    let number = task.id();
    let verify = format!("To verify: `dispatch recheck {}`.", task.id());
    if pull_url(task).is_some() {
        // The land lane does not act on a review's text.
        let is_landing = task.is_with_land_lane() || matches!(task.lane, LaneData::Land(_));
        let review = if is_landing { "" } else { "submit a \"Request changes\" review or " };
        let merge = if is_landing { merge_notice(task, config).unwrap_or_default() } else { String::new() };
        return format!("{merge}To request changes, {review}comment `/dispatch <what to change>`. {verify}");
    }
    let has_review = task.delivery.reviewed.as_ref().is_some_and(|review| !review.requests.is_empty());
    format!(
        "To read the change: `dispatch diff {number}{}`. {verify}\n\n\
         - To accept it, run `git merge {}`. If dispatch does not notice the merge, run `dispatch done {number}`.\n\
         - To request changes, run `dispatch answer {number} \"…\"`.\n\
         - To drop it, run `dispatch cancel {number}`.",
        if has_review { " --since-review" } else { "" },
        task.claim.branch,
    )
}

/// A binary file, or one with only another mode, has none.
fn with_line_counts(FileStat { path, added, removed }: &FileStat) -> String {
    if added + removed == 0 { code(path) } else { format!("{} +{added} −{removed}", code(path)) }
}
