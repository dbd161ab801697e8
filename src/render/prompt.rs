//! Fills in a role's prompt. Issue text and program output are values here, never template.

use std::collections::BTreeMap;

use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{AutoEscape, Environment, UndefinedBehavior};
use serde_json::{Value, json};

use super::terminal::patch;
use super::{Logs, evidence, excerpt, text};
use crate::config::Config;
use crate::model::{
    CheckRun, CommentId, Finding, HiddenTest, HunkResult, LaneData, Message, OpenThread, Place, Reproduction, Result,
    RevertedHunk, Role, Severity, Task, TestProof, bail,
};
use crate::rules::diff::{commit_style, scope};
use crate::rules::gate::evidence as tests;

const PARTS: &[(&str, &str)] = &[
    ("builder", include_str!("../../prompts/parts/builder.md")),
    ("issue", include_str!("../../prompts/parts/issue.md")),
    ("premise", include_str!("../../prompts/parts/premise.md")),
    ("rejected", include_str!("../../prompts/parts/rejected.md")),
    ("returned", include_str!("../../prompts/parts/returned.md")),
];
const VARIABLES: &[&str] = &[
    "advice",
    "agent_time",
    "base",
    "base_commit",
    "checks",
    "comments",
    "conflicts",
    "contributing",
    "conventional_commits",
    "counter_examples",
    "deploy",
    "description",
    "diff",
    "evidence",
    "examples",
    "failures",
    "findings",
    "flags",
    "has_deferred_work",
    "hidden_test",
    "images",
    "incoming",
    "instructions",
    "issue",
    "known_failures",
    "lane",
    "left_out",
    "may_run",
    "parts",
    "premise",
    "protected",
    "pull",
    "pull_template",
    "reason",
    "rejected",
    "remaining",
    "results",
    "role",
    "round",
    "rounds",
    "set_aside",
    "suggestions",
    "summary",
    "talk",
    "threads",
    "test",
    "test_came_with_fix",
    "test_is_known_failure",
    "unmarked_conflicts",
];
const LONGEST_DIFF: usize = 500_000;
const LONGEST_INCOMING: usize = 40_000;
const LONGEST_OUTPUT: usize = 12_000;

pub fn default(role: Role) -> &'static str {
    match role {
        Role::Premise => include_str!("../../prompts/premise.md"),
        Role::Test => include_str!("../../prompts/test.md"),
        Role::Implement => include_str!("../../prompts/implement.md"),
        Role::Fix => include_str!("../../prompts/fix.md"),
        Role::Review => include_str!("../../prompts/review.md"),
        Role::Smoke => include_str!("../../prompts/smoke.md"),
        Role::Diagnose => include_str!("../../prompts/diagnose.md"),
    }
}

/// What a prompt needs besides the task.
pub struct Material<'a> {
    /// The base's instruction files, by name.
    pub instructions: Vec<(String, String)>,
    /// The path of the base's guide for contributors.
    pub contributing: Option<String>,
    /// What the other side of a merge did to the files that conflict.
    pub incoming: Option<String>,
    /// The paths of the images.
    pub images: Vec<String>,
    pub diff: String,
    /// Once a person has approved, the builder is not given the reviewer's suggestions.
    pub is_approved: bool,
    /// Why the previous answer was not accepted.
    pub rejected: Option<&'a str>,
    pub logs: Logs<'a>,
}

fn environment() -> Result<Environment<'static>, minijinja::Error> {
    let mut environment = Environment::new();
    environment.set_syntax(SyntaxConfig::builder().trim_blocks(true).keep_trailing_newline(true).build()?);
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_auto_escape_callback(|_| AutoEscape::None);
    environment.add_filter("fenced", |value: String| text::fenced(&value));
    PARTS.iter().try_for_each(|(name, source)| environment.add_template(name, source))?;
    Ok(environment)
}

pub fn validate(template: &str) -> Result<()> {
    let environment = environment()?;
    let mut names =
        environment.template_from_named_str("the prompt", template)?.undeclared_variables(false).into_iter();
    match names
        .find(|name| !VARIABLES.contains(&name.as_str()) && environment.globals().all(|(global, _)| global != name))
    {
        Some(name) => bail!("there is no variable `{name}`"),
        None => Ok(()),
    }
}

pub fn render(template: &str, role: Role, task: &Task, config: &Config, material: &Material) -> Result<String> {
    let groups = [values, work_values].map(|group| group(role, task, config, material));
    let all: BTreeMap<_, _> = groups.iter().filter_map(Value::as_object).flatten().collect();
    Ok(environment()?.render_named_str("the prompt", template, Serde(&all))?)
}

/// The open findings, each under the id by which the next review can name it.
pub fn findings(task: &Task) -> Value {
    let shown = |(position, finding): (usize, &Finding)| {
        let mut value = json!(finding);
        value["id"] = Finding::id(position).into();
        value["place"] = finding.place().into();
        value["test_result"] = finding.test_result().into();
        value["output"] = match &finding.reproduction {
            Some(Reproduction::Confirmed { output, .. }) => output.as_str().into(),
            _ => Value::Null,
        };
        value
    };
    task.round.findings.iter().enumerate().map(shown).collect()
}

/// What the last review found besides blockers, for a fix round that runs anyway. The land lane has `suggestions` for
/// its notes.
fn advice(task: &Task) -> Value {
    let is_advice = |finding: &&Finding| match finding.severity {
        Severity::Blocker => false,
        Severity::Risk => true,
        Severity::Note => !matches!(task.lane, LaneData::Land(_)),
    };
    let review = if task.progress.round > 0 { task.evidence.review.as_ref() } else { None };
    let findings = review.into_iter().flat_map(|(_, review)| &review.findings).filter(is_advice);
    findings.map(|it| json!({ "place": it.place(), "severity": it.severity, "summary": it.summary })).collect()
}

/// The review threads to answer, each under the id by which the builder names it.
pub fn threads(task: &Task) -> Value {
    let shown = |(position, thread): (usize, &OpenThread)| {
        let remarks = thread.remarks.iter().map(|remark| format!("{}: {}", remark.author, remark.text));
        let place = thread.line.map_or(thread.path.clone(), |line| format!("{}:{line}", thread.path));
        let summary = remarks.collect::<Vec<_>>().join("\n\n");
        json!({ "id": OpenThread::id(position), "path": thread.path, "line": thread.line, "place": place, "summary": summary })
    };
    task.conversation.threads.open.iter().enumerate().map(shown).collect()
}

fn why_it_came_back(task: &Task) -> Option<String> {
    let messages = task.conversation.messages.iter().rev();
    let is_answer = matches!(messages.clone().nth(1), Some(Message::Question(_)));
    let base = &task.claim.base;
    let history = &task.history;
    task.round.reason.clone().or_else(|| match messages.clone().next() {
        Some(Message::Request(last)) if task.round.asked && task.delivery.published.is_some() && !is_answer => {
            Some(format!(
                "{} reviewed the pull request and asked for changes. The request is at the end of what was asked and \
             answered above, or in the review threads below. The branch is up to date with `{base}`.",
                last.author
            ))
        }
        _ => (!history.conflicts.is_empty()).then(|| "Newer commits conflict with the work.".into()),
    })
}

/// A builder gets it only once a reviewer has agreed with it, or the pull request has shown it to people.
fn failed_hidden_test(role: Role, task: &Task, config: &Config) -> Option<Value> {
    let tests = match role {
        Role::Review => tests::current(task, config)?,
        Role::Fix if task.delivery.ever_handed_off => &task.evidence.tests.as_ref()?.1,
        _ => return None,
    };
    match tests.hidden_test.as_ref()? {
        HiddenTest::Failed { file, output, .. } => {
            Some(json!({ "path": file.path, "content": file.content, "output": output }))
        }
        _ => None,
    }
}

fn earlier_parts(task: &Task) -> Value {
    let parts = task.conversation.earlier_split.iter().flat_map(|split| split.plan.iter().zip(&split.filed));
    parts.map(|(part, filed)| json!({ "state": filed.to_string(), "title": part.title, "body": part.body })).collect()
}

/// The reviewer must never see the builder's reasoning.
fn previous_summary(role: Role, task: &Task) -> Option<&str> {
    if role.builds() { super::pull::pull_text::latest_summary(task) } else { None }
}

/// Where the builder's work stands.
fn work_values(role: Role, task: &Task, config: &Config, material: &Material) -> Value {
    let has_failed_ci = task.round.follows_failed_ci();
    json!({
        "pull": task.delivery.pull.as_ref().map(|pull| json!({ "number": pull.number, "has_failed_ci": has_failed_ci })),
        "contributing": material.contributing,
        "incoming": material.incoming.as_ref().map(|changes| text::start(changes, LONGEST_INCOMING)),
        "has_deferred_work": task.builder.has_deferred_work,
        "summary": previous_summary(role, task),
        "remaining": task.builder.remaining,
        "parts": earlier_parts(task),
        "left_out": task.evidence.left_out.paths,
        "set_aside": task.history.set_aside,
        "conventional_commits": commit_style::is_conventional(task, config),
        "pull_template": task.style.as_ref().and_then(|style| style.pull_template.as_ref()),
        "conflicts": task.history.conflicts,
        "unmarked_conflicts": task.history.unmarked.iter().filter(|path| task.history.conflicts.contains(path)).collect::<Vec<_>>(),
    })
}

fn values(role: Role, task: &Task, config: &Config, material: &Material) -> Value {
    let check = |run: &CheckRun| {
        let output = || {
            (material.logs)(run.log.as_ref()).unwrap_or("(The output is not on this machine. Run the command.)".into())
        };
        let output = (!run.is_green()).then(|| excerpt::of_failure(&output(), LONGEST_OUTPUT));
        json!({ "command": run.check.command, "result": run.describe(), "commit": run.check.commit.sha.short(), "output": output })
    };
    let failure = |run: &CheckRun| {
        let mut failure = check(run);
        failure["on_base"] = task.failure_on_base(&run.check).map(check).into();
        failure
    };
    let messages = task.conversation.messages.iter().map(|message| match message {
        Message::Question(question) if role == Role::Review && question.asker.is_some_and(Role::builds) => {
            json!({ "author": "dispatch asked", "text": "(a question from the builder)" })
        }
        Message::Question(question) => json!({ "author": "dispatch asked", "text": question.text }),
        Message::Request(remark) => json!({ "author": format!("{} wrote", remark.author), "text": remark.text }),
    });
    let in_conversation = |id: &CommentId| {
        task.conversation.messages.iter().any(|message| matches!(message, Message::Request(remark) if remark.id == *id))
    };
    let flags = task
        .evidence
        .scope
        .iter()
        .flat_map(|scope| &scope.flags)
        .map(|flag| format!("{}: {}", flag.place(), flag.kind))
        .chain(tests::current(task, config).into_iter().flat_map(evidence::warnings));
    let evidence = tests::current(task, config).map(|found| {
        let unnoticed = found.hunks.iter().filter(|hunk| hunk.result == HunkResult::Unnoticed);
        json!({
            "summary": found.failure.clone().unwrap_or_else(|| evidence::headline(found)),
            "grade": found.grade,
            "fixed": found.fixed.iter().take(50).collect::<Vec<_>>(),
            "output": found.output,
            "unnoticed": unnoticed.map(RevertedHunk::place).collect::<Value>(),
            "sent_back": !tests::objections(task, config).is_empty() || !found.lost.is_empty(),
        })
    });
    let counter_examples = task.evidence.counter_examples.iter();
    let counter_examples =
        counter_examples.map(|example| json!({ "path": example.file.path, "may_be_dropped": example.may_be_dropped }));
    let test = match &task.evidence.test {
        Some(TestProof::Red { run, .. }) => Some(check(run)),
        _ => None,
    };
    let wrote_nothing = |run: &CheckRun| {
        let is_unchanged = task.history.before_builder.iter().any(|start| start.tree == run.check.commit.tree);
        run.check.place == Place::TestCommit && is_unchanged
    };
    let test_is_known_failure = matches!(&task.evidence.test, Some(TestProof::Red { run, .. }) if wrote_nothing(run));
    let protected = scope::PROTECTED.iter().copied().chain(config.workspace.protected.iter().map(String::as_str));
    let protected = protected.filter(|name| *name == scope::OWN_FOLDER || !task.claim.brief.may_edit_protected());
    let deploy = &task.landing().deploy;
    let reviewed = if matches!(task.lane, LaneData::Land(_)) { task.evidence.review.as_ref() } else { None };
    let reviewed = reviewed.into_iter();
    let suggestions = reviewed
        .flat_map(|(_, review)| &review.findings)
        .filter(|finding| finding.severity == Severity::Note && !material.is_approved);
    let comments = task.claim.brief.earlier.iter().chain(&task.claim.brief.comments);
    json!({
        "role": role,
        "lane": task.claim.lane,
        "description": task.landing().text.as_ref().map(|text| task.landing().description.as_ref().unwrap_or(text)),
        "suggestions": suggestions.map(|note| json!({ "place": note.place(), "kind": note.kind, "summary": note.summary })).collect::<Value>(),
        "deploy": { "url": deploy.url, "items": deploy.manual_items, "failure": deploy.failure },
        "issue": { "number": task.id(), "title": task.landing().title.as_ref().unwrap_or(&task.claim.brief.title), "body": task.claim.brief.body },
        "comments": comments.filter(|remark| !in_conversation(&remark.id)).collect::<Vec<_>>(),
        "talk": messages.collect::<Value>(),
        "instructions": material.instructions.iter().map(|(name, text)| json!({ "name": name, "text": text })).collect::<Value>(),
        "images": material.images,
        "may_run": config.lets_run_code(role),
        "base": task.claim.base,
        "base_commit": task.history.base,
        "round": task.progress.round,
        "rounds": config.limits.rounds,
        "agent_time": config.limits.agent_time.to_string(),
        "checks": config.checks().iter().map(|(name, command)| json!({ "name": name, "command": command })).collect::<Value>(),
        "protected": protected.collect::<Value>(),
        "premise": task.evidence.premise.as_ref().map(|(_, premise)| premise),
        "test": test,
        "test_is_known_failure": test_is_known_failure,
        "test_came_with_fix": matches!(task.evidence.test, Some(TestProof::WithFix { .. })),
        "known_failures": config.evidence.known_failures,
        "evidence": evidence,
        "hidden_test": failed_hidden_test(role, task, config),
        "counter_examples": counter_examples.collect::<Value>(),
        "examples": super::examples::for_prompt(task),
        "reason": why_it_came_back(task),
        "findings": findings(task),
        "advice": advice(task),
        "threads": threads(task),
        "failures": task.round.failures.iter().map(failure).collect::<Value>(),
        "results": task.round.checks.iter().map(check).collect::<Value>(),
        "flags": flags.collect::<Value>(),
        "diff": patch::shortened(&material.diff, LONGEST_DIFF, &task.history.base),
        "rejected": material.rejected,
    })
}
