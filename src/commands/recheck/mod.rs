//! Reruns a pull request's evidence. Its text names the commits, the configuration gives the commands, and no recorded
//! result is trusted.

mod observation;

use std::time::Duration;

pub use observation::Observation;

use crate::checks::{CheckOutput, CheckSpec, Checkout};
use crate::config::Config;
use crate::context::Project;
use crate::evidence::gather::{History, Request, gather};
use crate::evidence::{judge, known_failures, merged, other_checks, suite};
use crate::host::{files, survivors};
use crate::model::{
    Blame, Check, Commit, Digest, Exit, IssueNumber, Overview, PullNumber, PullRecord, PullState, Result, Sha, TestRun,
};
use crate::render::pull::claims::{Claims, Named, Tests};
use crate::render::{excerpt, text};
use crate::store::{Journal, Lock, TaskFolder};

/// Receives a recheck's progress.
pub trait Observer {
    fn started(&mut self, what: String);
    fn observed(&mut self, observation: Observation) -> Result<()>;
}

/// `number` is an issue number, or a pull request number on a forge that numbers both in one sequence.
pub fn find_pull(project: &Project, overview: &Overview, number: IssueNumber) -> Result<PullRecord> {
    let forge = &project.forge;
    if let Some(pull) = overview.pulls.iter().rfind(|pull| pull.issue() == Some(number)) {
        return forge.pull(pull.link.number);
    }
    if project.setting.location.is_some()
        && project.tracker.issue(number)?.is_none()
        && project.tracker.is_open(number)?.is_some()
    {
        return forge.pull(PullNumber(number.0));
    }
    // The journal is used only to find a pull request that is merged or closed.
    let link = Journal::open(&project.store.latest_task(number.into())?)?
        .and_then(|journal| journal.task().delivery.pull.clone());
    let remedy = match project.setting.location {
        Some(_) => "`dispatch status` lists the open ones; for a merged one, pass the pull request number",
        None => "`dispatch status` lists the open ones",
    };
    forge.pull(link.ok_or_else(|| Blame::Usage.fault(format!("#{number} has no open pull request"), remedy))?.number)
}

/// Such as "PR 7 for #3".
pub fn name(record: &PullRecord) -> String {
    let issue = record.pull.issue().map(|issue| format!(" for #{issue}"));
    format!("PR {}{}", record.pull.link.number, issue.unwrap_or_default())
}

/// Where the output of its checks is kept.
pub fn folder(project: &Project, pull: PullNumber) -> TaskFolder {
    TaskFolder { path: project.setting.state.join(format!("recheck/{pull}")) }
}

pub fn claims(record: &PullRecord) -> Result<Claims> {
    let name = name(record);
    Claims::read(&record.body).ok_or_else(|| {
        Blame::Usage.fault(
            format!("the description of {name} has no evidence that dispatch can read"),
            "it is added once the pull request is ready; if you edited the description, restore its \
             `dispatch:evidence` comment",
        )
    })
}

/// Locks the pull request's folder, and removes what an earlier recheck left in it.
fn reset_folder(project: &Project, record: &PullRecord) -> Result<Lock> {
    let folder = folder(project, record.pull.link.number);
    let busy =
        || Blame::Usage.fault(format!("another recheck of {} is running", name(record)), "wait for it to finish");
    let lock = Lock::take_within(&folder.path.with_extension("lock"), Duration::ZERO)?.ok_or_else(busy)?;
    if folder.path.exists() {
        survivors::end(&folder.mark())?;
        files::remove(&folder.path)?;
    }
    Ok(lock)
}

/// The branch must point at the head that the forge shows. This also rejects a fork's branch named like one of ours.
fn fetch_head(project: &Project, record: &PullRecord) -> Result<Sha> {
    let pull = &record.pull;
    let fetched = project.forge.fetch(&pull.branch)?;
    let is_here = || project.git.has_commit(&pull.head);
    if fetched.as_ref() == Some(&pull.head) || pull.state != PullState::Open && is_here()? {
        return Ok(pull.head.clone());
    }
    Err(Blame::Machine.fault(
        format!("the head of {} ({}) is not the tip of the branch `{}`", name(record), pull.head.short(), pull.branch),
        "if it was just pushed, try again; if the branch was deleted, restore it",
    ))
}

pub fn recheck(project: &mut Project, record: &PullRecord, claims: &Claims, observer: &mut dyn Observer) -> Result<()> {
    let head = &fetch_head(project, record)?;
    let _lock = reset_folder(project, record)?;
    project.learn_secrets()?;
    let tip = project.fetch_base()?;
    let base = project.git.merge_base(head, &tip)?;
    let will_merge = base != tip && record.pull.state == PullState::Open;

    let earlier = earlier_config(project, &base, will_merge.then_some(claims));
    let current = std::mem::replace(&mut project.config, earlier);
    let open = |commit| check_out(project, record, &base, commit);
    let passed = compare_claims(project, &open, [&base, head], claims, observer)?;
    project.config = current;
    if !will_merge {
        return Ok(());
    }

    let branch = &project.setting.base;
    observer.started(format!("running the checks with `{branch}` merged in"));
    let request = merged::Request {
        head: &project.git.commit_at(head)?,
        head_run: passed.as_ref().map(|passed| &passed.run),
        fixed: passed.as_ref().map_or(&[], |passed| &passed.fixed),
        base: &project.git.commit_at(&tip)?,
        branch,
        log: "merged",
        open: &|commit| check_out(project, record, &base, commit),
    };
    let result = merged::check(project, &request, &mut Vec::new())?;
    observer.observed(Observation::BaseMoved { branch: branch.clone(), result })
}

/// Today's configuration, as it fits commits that start from this `base`. Given `claims`, it has only the checks that they
/// name, since a newer one may need files that only the merged result has.
fn earlier_config(project: &Project, base: &Sha, claims: Option<&Claims>) -> Config {
    let mut config = known_failures::listing(&project.config, &known_failures::since(project, base));
    if let Some(claims) = claims {
        config.checks.retain(|name, _| name == Check::TEST || claims.green.iter().any(|check| check.name == *name));
    }
    config
}

/// Each commit gets a fresh checkout, so that what was built from one cannot affect the other.
fn check_out<'a>(project: &'a Project, record: &PullRecord, base: &Sha, commit: Commit) -> Result<Checkout<'a>> {
    let fork = project.git.merge_base(&commit.sha, base)?;
    let mut checkout = Checkout::temporary(project, folder(project, record.pull.link.number), commit, &fork)?;
    checkout.owner = Some(name(record));
    Ok(checkout)
}

/// The tests of a head on which they pass.
struct Passed {
    run: TestRun,
    /// The known failures that the change fixes.
    fixed: Vec<String>,
}

/// Returns the head's test results, if they were compared and passed.
fn compare_claims<'a>(
    project: &'a Project,
    check_out: &dyn Fn(Commit) -> Result<Checkout<'a>>,
    [base, head]: [&Sha; 2],
    claims: &Claims,
    observer: &mut dyn Observer,
) -> Result<Option<Passed>> {
    let git = &project.git;
    let checks = project.config.checks();
    let setup = project.config.workspace.setup.as_deref().map(|command| (Check::SETUP, command));
    let configured = |claimed: &Named| checks.iter().copied().chain(setup).find(|(name, _)| *name == claimed.name);
    if claims.head != *head {
        observer.observed(Observation::HeadMoved { claimed: claims.head.clone(), head: head.clone() })?;
    }
    for claimed in &claims.green {
        match configured(claimed) {
            Some((_, command)) if Digest::of([command]) == claimed.command => {}
            Some(_) => observer.observed(Observation::CommandChanged(claimed.name.clone()))?,
            None => observer.observed(Observation::NotConfigured { name: claimed.name.clone(), needed: false })?,
        }
    }
    let comes_before = |commit: &Sha| -> Result<bool> {
        Ok(commit != head && git.has_commit(commit)? && git.is_ancestor(commit, head)?)
    };
    if let Some(tests) = &claims.tests {
        // The pull request's text decides the base only after a merge, when git can no longer tell.
        let base = if base == head { &tests.base } else { base };
        return if comes_before(base)? {
            compare_tests(project, check_out, [base, head], tests, observer)
        } else {
            observer.observed(Observation::NotAnAncestor(base.clone())).map(|()| None)
        };
    }
    match claims.red.as_ref().map(|red| (red, configured(&red.check))) {
        None => observer.observed(Observation::NoFailingTest)?,
        Some((red, _)) if !comes_before(&red.commit)? || red.exit == Exit::SUCCESS => {
            observer.observed(Observation::NotAnAncestor(red.commit.clone()))?
        }
        Some((red, None)) => {
            observer.observed(Observation::NotConfigured { name: red.check.name.clone(), needed: true })?
        }
        Some((red, Some(check))) => {
            run_all(project, &check_out(git.commit_at(&red.commit)?)?, setup, &[check], red.exit, observer)?
        }
    }
    run_all(project, &check_out(git.commit_at(head)?)?, setup, &checks, Exit::SUCCESS, observer)?;
    Ok(None)
}

/// Runs every check on the head, and gathers the test evidence again.
fn compare_tests<'a>(
    project: &'a Project,
    check_out: &dyn Fn(Commit) -> Result<Checkout<'a>>,
    [base, head]: [&Sha; 2],
    claimed: &Tests,
    observer: &mut dyn Observer,
) -> Result<Option<Passed>> {
    let git = &project.git;
    let config = &project.config;
    let log = |commit: &Sha| format!("{}-{}.log", commit.short(), Check::TEST);
    let base_commit = git.commit_at(base)?;
    let head_commit = git.commit_at(head)?;
    observer.started(running(Check::TEST, base));
    let (base_run, _) = suite::set_up_and_run(&check_out(base_commit.clone())?, config, None, &log(base))?;

    observer.started(running(Check::TEST, head));
    let checkout = check_out(head_commit.clone())?;
    let (head_run, _) = suite::set_up_and_run(&checkout, config, Some(&base_run), &log(head))?;
    let name = if head_run.setup_failed { Check::SETUP } else { Check::TEST }.into();
    let exit = head_run.exit;
    let millis = head_run.millis;
    let why = excerpt::headline(&head_run.excerpt);
    let failure = judge::failure(&base_run, &head_run);
    observer.observed(match &failure {
        Some(why) if exit == Exit::SUCCESS => Observation::NotPassed(why.clone()),
        _ => Observation::Ran { name, commit: head.clone(), exit, millis, expected: Exit::SUCCESS, why },
    })?;
    if !head_run.setup_failed {
        let others: Vec<_> = config.other_checks().collect();
        run_all(project, &checkout, None, &others, Exit::SUCCESS, observer)?;
    }
    drop(checkout);
    if failure.is_some() {
        return Ok(None);
    }

    let request = Request {
        base: &base_commit,
        head: &head_commit,
        base_run: &base_run,
        head_run: &head_run,
        history: History::default(),
        waiver: None,
        log: Check::TEST,
        open: check_out,
        progress: &mut |what| observer.started(what),
    };
    let found = gather(project, request)?;
    observation::compare(claimed, &found).into_iter().try_for_each(|observation| observer.observed(observation))?;
    Ok(Some(Passed { run: head_run, fixed: found.fixed_known_failures() }))
}

fn running(check: &str, commit: &Sha) -> String {
    format!("running `{}` at {}", text::line(check, 40), commit.short())
}

fn run_all(
    project: &Project,
    checkout: &Checkout,
    setup: Option<(&str, &str)>,
    checks: &[(&str, &str)],
    expected: Exit,
    observer: &mut dyn Observer,
) -> Result<()> {
    let commit = &checkout.commit.sha;
    // The claim may be that setup itself failed.
    let setup = setup.filter(|setup| !checks.contains(setup)).map(|setup| (setup, Exit::SUCCESS));
    for ((name, command), expected) in setup.into_iter().chain(checks.iter().map(|check| (*check, expected))) {
        observer.started(running(name, commit));
        let mut check = CheckSpec::new(name, command);
        check.log = Some(format!("{}-{}", commit.short(), check.log_name()));
        let CheckOutput { exit, millis, output, .. } = if other_checks::is_one(project, &check) {
            other_checks::run(project, checkout, &check)?.output
        } else {
            checkout.run(&check)?
        };
        let why = excerpt::headline(&output);
        let ran = Observation::Ran { name: name.into(), commit: commit.clone(), exit, millis, expected, why };
        observer.observed(ran)?;
        // A test that fails because setup failed proves nothing.
        if name == Check::SETUP && exit != Exit::SUCCESS {
            break;
        }
    }
    Ok(())
}
