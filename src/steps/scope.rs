use std::collections::{BTreeMap, BTreeSet};

use super::commit;
use crate::agent::{self, Base};
use crate::context::Job;
use crate::evidence::reformatting;
use crate::git::Git;
use crate::host::secrets;
use crate::model::{
    Change, Context, Event, Flag, FlagKind, Result, Scope, Sha, Span, Step, StepResult, TestProof, Verdict,
};
use crate::render::commits::Purpose;
use crate::render::text;
use crate::rules;
use crate::rules::diff::risks::{self, Texts};
use crate::rules::diff::{links, scope, weakened_tests};
use crate::rules::gate::{self, waiver};

/// Each further file would only repeat the advice.
const MOST_MERGE_EDITS: usize = 10;

pub fn run(job: &mut Job) -> Result<StepResult> {
    commit::leftovers(job)?;
    record(job)?;
    let task = job.task();
    let scope = task.evidence.scope.as_ref().context("the journal has no scope result")?;
    let objections = scope::objections(scope);
    if !objections.is_empty() {
        return Ok(Verdict::Fix.because(objections.join("; ")));
    }
    if let Some(question) = waiver::unwaived_test(task, &job.project.config) {
        return Ok(Verdict::Block.because(question));
    }
    let allowed = scope.flags.iter().filter(|flag| flag.kind == FlagKind::Protected).count();
    let protected = if allowed == 0 { "none".into() } else { allowed.to_string() };
    Ok(Verdict::Pass.because(format!("{} changed, {protected} protected", text::count(scope.files.len(), "file"))))
}

/// Makes sure that the head's scope is on record.
pub fn record(job: &mut Job) -> Result<()> {
    if gate::has_result(job.task(), &job.project.config, Step::Scope) {
        return Ok(());
    }
    // A commit that was reviewed must stay the one that ships.
    if !job.task().round.reviewed {
        job.squash(if job.task().evidence.scope.is_some() { Purpose::Fix(None) } else { Purpose::Change(None) })?;
    }
    let project = job.project;
    let task = job.task();
    let changes = job.changes()?;
    let mut flags = weakened_tests::skipped(&changes);
    flags.extend(scope::unmarked_conflicts(&changes, &task.history.unmarked));
    let overwritten = ignored_in_checkout(job, &changes)?.into_iter();
    flags.extend(overwritten.map(|path| Flag::new(FlagKind::OverwritesIgnored, &path)));
    if let Some(adopted) = &task.history.adopted {
        let edited = project.git.edited_in_merges(adopted, &[&task.history.base])?.into_iter().take(MOST_MERGE_EDITS);
        flags.extend(edited.map(|path| Flag::new(FlagKind::EditedInMerge, &path)));
    }
    flags.extend(risks::flags(&changes, &texts(job, &changes)?, &project.config));
    if let Some(TestProof::Red { run, spans }) = &task.evidence.test {
        flags.extend(changed_proof(job, &run.check.commit.sha, spans)?);
    }
    if task.claim.brief.may_edit_protected() {
        let paths: Vec<&str> = changes.iter().map(|change| &*change.path).collect();
        let flag = |path: &str| Flag::new(FlagKind::Protected, path);
        flags.extend(protected(job, &paths)?.into_iter().map(flag));
    }
    flags.sort_by_key(|flag| flag.kind);
    let scope =
        Scope { commit: task.head().clone(), files: scope::stats(&changes), faults: faults(job, &changes)?, flags };
    job.record(Event::ScopeChecked(scope))
}

/// Where the failing test, which has these `spans` at the commit `written`, has been edited since.
fn changed_proof(job: &Job, written: &Sha, spans: &[Span]) -> Result<Vec<Flag>> {
    let git = &job.project.git;
    let head = job.task().head();
    let paths: BTreeSet<&str> = spans.iter().map(|span| &*span.path).collect();
    let mut later = git.changes_in(written, head, &Vec::from_iter(paths))?;

    let paths: Vec<&str> = later.iter().map(|change| &*change.path).collect();
    let before = git.read_texts(written, &paths)?;
    let after = git.read_texts(head, &paths)?;
    for (change, texts) in later.iter_mut().zip(before.iter().zip(&after)) {
        if let (Some(old), Some(new)) = texts {
            reformatting::remove_from(change, old, new);
        }
    }
    Ok(weakened_tests::changed_proof(spans, &later))
}

fn texts<'a>(job: &Job, changes: &'a [Change]) -> Result<Texts<'a>> {
    let paths: Vec<&str> = changes.iter().filter(|change| risks::needs_text(change)).map(|it| &*it.path).collect();
    let read = |commit: &Sha| -> Result<BTreeMap<&'a str, String>> {
        let texts = job.project.git.read_texts(commit, &paths)?.into_iter().map(Option::unwrap_or_default);
        Ok(paths.iter().copied().zip(texts).collect())
    };
    Ok(Texts { before: read(&job.task().history.base)?, after: read(job.task().head())? })
}

/// A key that replaces another keeps its first line, so the diff alone does not show it to be one.
fn replaced_keys<'a>(job: &Job, changes: &'a [Change]) -> Result<Vec<(&'a str, String)>> {
    let may_have_one = |change: &&Change| !change.created && change.added().any(rules::secrets::may_be_in_key);
    let paths: Vec<&str> = changes.iter().filter(may_have_one).map(|change| &*change.path).collect();

    let mut keys = Vec::new();
    for (path, text) in paths.iter().zip(job.project.git.read_texts(job.task().head(), &paths)?) {
        let text = text.unwrap_or_default();
        keys.extend(rules::secrets::find(&text, &[]).into_iter().map(|key| (*path, key.to_owned())));
    }
    Ok(keys)
}

/// What in these changes must never ship.
pub fn faults(job: &Job, changes: &[Change]) -> Result<Vec<String>> {
    let project = job.project;
    let task = job.task();
    let known = secrets::known().values;
    let paths: Vec<&str> = changes.iter().map(|change| &*change.path).collect();
    let mut protected = if task.claim.brief.may_edit_protected() {
        scope::always_protected(&paths, &project.git.links(&newest_base(job)?)?)
    } else {
        protected(job, &paths)?
    };
    let mut leaks = scope::added_secrets(changes, &known);
    leaks.extend(replaced_keys(job, changes)?);
    let refused = job.refused_secrets(leaks.iter().map(|(_, secret)| secret.clone()).collect())?;
    leaks.retain(|(_, secret)| refused.contains(secret));
    let mut escaping: Vec<&str> = changes.iter().filter(|change| change.is_link).map(|change| &*change.path).collect();
    if !escaping.is_empty() {
        let all = project.git.links(task.head())?;
        let ignored = ignored_in_checkout(job, changes)?;
        escaping.retain(|path| links::follow(&all, path).is_none() || ignored.iter().any(|other| other == path));
    }
    // A person may push what they like, so only later changes count.
    if let Some(adopted) = &task.history.adopted {
        let leaking: Vec<&str> = leaks.iter().map(|(path, _)| *path).collect();
        let since = project.git.changes_in(adopted, task.head(), &[&protected[..], &leaking, &escaping].concat())?;
        let is_ours = |path: &&str| since.iter().any(|change| change.path == *path);
        protected.retain(is_ours);
        escaping.retain(is_ours);
        leaks.retain(|(path, _)| is_ours(path));
    }
    let faults = [
        scope::protected_fault(&protected),
        scope::link_fault(&escaping),
        scope::leak_fault(&leaks, &known),
        scope::conflict_fault(changes, &task.history.conflicts),
    ];
    Ok(faults.into_iter().flatten().collect())
}

pub fn protected<'a>(job: &Job, paths: &[&'a str]) -> Result<Vec<&'a str>> {
    let git = &job.project.git;
    let base = job.commit_at(&newest_base(job)?)?;
    let links = git.links(&base.tree)?;
    let imported = agent::imported_paths(&Base::read(git, &base)?, &links)?;
    scope::protected(paths, &links, &imported, &job.project.config)
}

fn newest_base(job: &Job) -> Result<Sha> {
    Ok(job.project.forge.fetch(&job.task().claim.base)?.unwrap_or(job.task().history.base.clone()))
}

/// New paths that the user's checkout has and ignores. A merge replaces those without asking.
fn ignored_in_checkout(job: &Job, changes: &[Change]) -> Result<Vec<String>> {
    let checkout = &job.project.setting.checkout;
    let present = changes.iter().filter(|change| change.created && checkout.join(&change.path).exists());
    let paths: String = present.map(|change| format!("./{}\0", change.path)).collect();
    if paths.is_empty() {
        return Ok(Vec::new());
    }
    let git = Git::in_folder(checkout)?.with("GIT_LITERAL_PATHSPECS", "0");
    let ignored = git.attempt(&["check-ignore", "-z", "--stdin"], paths.as_bytes())?.text();
    Ok(ignored.split_terminator('\0').map(|path| path.trim_start_matches("./").into()).collect())
}
