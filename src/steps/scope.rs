use crate::host::secrets;
use crate::model::{Change, Context, Event, Result, Scope, Step, TestProof, Verdict, Word};
use crate::project::Job;
use crate::render::comments::Purpose;
use crate::render::text;
use crate::rules::{gate, scope, weakened_tests};

pub fn run(job: &mut Job) -> Result<Word> {
    job.commit_leftovers()?;
    record(job)?;
    let task = job.task();
    let scope = task.evidence.scope.as_ref().context("the scope is not on record")?;
    let objections = scope::objections(scope);
    if !objections.is_empty() {
        return Ok(Verdict::Fix.because(objections.join("; ")));
    }
    if let Some(question) = scope::unwaived_test(task, &job.project.config) {
        return Ok(Verdict::Block.because(question));
    }
    Ok(Verdict::Pass.because(format!("{} changed, none protected", text::count(scope.files.len(), "file"))))
}

/// Makes sure that the head's scope is on record.
pub fn record(job: &mut Job) -> Result<()> {
    if gate::has_result(job.task(), &job.project.config, Step::Scope) {
        return Ok(());
    }
    // A commit that was reviewed must stay the one that ships.
    if !job.task().turn.reviewed {
        job.squash(if job.task().evidence.scope.is_some() { Purpose::Fix } else { Purpose::Change })?;
    }
    let (project, task) = (job.project, job.task());
    let changes = project.git.changes(&task.history.base, task.head())?;
    let mut flags = weakened_tests::weakened(&changes);
    flags.extend(scope::changed_checks(&changes, &project.config));
    if let Some(TestProof::Red { run, spans }) = &task.evidence.test {
        flags.extend(weakened_tests::changed_proof(spans, &project.git.changes(&run.check.commit.sha, task.head())?));
    }
    flags.sort_by_key(|flag| flag.kind);
    let scope =
        Scope { commit: task.head().clone(), files: scope::stats(&changes), faults: faults(job, &changes)?, flags };
    job.record(Event::ScopeChecked(scope))
}

/// What in these changes must never ship.
pub fn faults(job: &Job, changes: &[Change]) -> Result<Vec<String>> {
    let (project, task) = (job.project, job.task());
    let known = secrets::known();
    let (mut protected, mut leaking) = (scope::protected(changes, &project.config)?, scope::leaking(changes, &known));
    // What a person pushed is theirs to decide.
    if let Some(adopted) = task.history.adopted.as_ref().filter(|_| !protected.is_empty() || !leaking.is_empty()) {
        let since = project.git.changes(adopted, task.head())?;
        protected.retain(|path| since.iter().any(|change| change.path == *path));
        leaking.retain(|path| scope::leaking(&since, &known).contains(path));
    }
    let faults = [
        scope::protected_fault(&protected),
        scope::leak_fault(&leaking),
        scope::conflict_fault(changes, &task.history.conflicts),
    ];
    Ok(faults.into_iter().flatten().collect())
}
