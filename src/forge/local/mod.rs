//! A forge that needs no account: plain files beside the repository's git data, and branches in the repository.

mod files;
mod state;

use std::cell::OnceCell;
use std::path::Path;

use chrono::Utc;
use files::{NumberedFiles, Page, StoredComment, StoredIssue, StoredPull, act};

use super::{Forge, NewPull, Push, Summary};
use crate::config::Queue;
use crate::git::Git;
use crate::host::files as disk;
use crate::model::{
    CiCheck, CiSnapshot, CommentId, Context, Dependency, Digest, Issue, IssueNumber, IssueRecord, Mergeable, Names,
    Pull, PullLink, PullNumber, PullRecord, PullState, Resolution, Result, Sha, Target, Thread, Time, bail, label,
    same_name,
};
use crate::rules::plan::{blockers, queue};
use crate::tracker::{Discussions, IssueQueue, Tracker};

pub struct Local {
    git: Git,
    queue: Queue,
    issues: NumberedFiles<StoredIssue>,
    pulls: NumberedFiles<StoredPull>,
    /// Set for a dry run: a git that writes the objects of trial merges to a temporary folder.
    scratch: OnceCell<(Git, tempfile::TempDir)>,
}

impl Local {
    pub fn new(git: Git, queue: Queue) -> Self {
        let issues = files::issues(git.folder());
        let pulls = files::pulls(git.folder());
        Self { git, queue, issues, pulls, scratch: OnceCell::new() }
    }

    /// The open issues that nobody has approved or worked on, which no web page lists.
    pub fn drafts(&self) -> Result<Vec<Issue>> {
        let issues = self.issues.open()?.into_iter().map(|(number, stored)| to_issue(number, &stored));
        Ok(issues
            .filter(|issue| !queue::is_marked(issue, &self.queue) && !issue.labels.has(label::FOR_HUMAN))
            .collect())
    }

    pub fn has_pull(git_folder: &Path, number: PullNumber) -> Result<bool> {
        Ok(files::pulls(git_folder).get(number.0)?.is_some())
    }

    fn git(&self) -> &Git {
        self.scratch.get().map_or(&self.git, |(git, _)| git)
    }

    fn change_page(&self, target: Target, change: impl FnOnce(&mut Page)) -> Result<()> {
        match target {
            Target::Issue(number) => self.issues.change(number.0, |issue| change(&mut issue.page)),
            Target::Pull(number) => self.pulls.change(number.0, |pull| change(&mut pull.page)),
        }
    }

    /// The rebase or bisect in progress on the branch, in any worktree. Both detach HEAD, so git lists no checkout.
    fn operation_on(&self, branch: &str) -> Result<Option<&'static str>> {
        const NOTES: [(&str, &str); 4] = [
            ("rebase-merge/head-name", "rebase"),
            ("rebase-merge/update-refs", "rebase"),
            ("rebase-apply/head-name", "rebase"),
            ("BISECT_START", "bisect"),
        ];
        for folder in disk::list(&self.git.folder().join("worktrees"))?.iter().chain([&self.git.folder().to_owned()]) {
            for (note, command) in NOTES.into_iter().filter(|(note, _)| folder.join(note).is_file()) {
                let text = disk::read_text(&folder.join(note))?.unwrap_or_default();
                if text.lines().any(|line| line.strip_prefix("refs/heads/").unwrap_or(line) == branch) {
                    return Ok(Some(command));
                }
            }
        }
        Ok(None)
    }
}

fn to_issue(number: u64, stored: &StoredIssue) -> Issue {
    let page = &stored.page;
    Issue {
        number: IssueNumber(number),
        title: page.title.clone(),
        body: page.body.clone(),
        url: None,
        open: stored.open,
        created: page.created,
        labels: page.labels.clone(),
        assignees: stored.assignees.clone(),
        blockers: Vec::new(),
    }
}

fn resolution(issue: &StoredIssue) -> Resolution {
    if issue.open {
        Resolution::Open
    } else if issue.not_planned {
        Resolution::NotPlanned
    } else {
        Resolution::Delivered
    }
}

fn link(number: u64) -> PullLink {
    PullLink { number: PullNumber(number), url: None }
}

fn to_pull(number: u64, stored: &StoredPull) -> Pull {
    Pull {
        link: link(number),
        state: stored.state,
        branch: stored.branch.clone(),
        head: stored.head.clone(),
        draft: stored.draft,
        labels: stored.page.labels.clone(),
        mergeable: stored.mergeable,
    }
}

impl Tracker for Local {
    fn queue(&self) -> Result<IssueQueue> {
        let open = self.issues.open()?;
        let issues = open.iter().map(|(number, stored)| to_issue(*number, stored));
        let issues = issues.filter(|issue| queue::is_marked(issue, &self.queue)).collect();
        Ok(IssueQueue { issues, stamp: Some(Digest::of([serde_json::to_vec(&open)?])), lacks_label: false })
    }

    fn issue(&self, number: IssueNumber) -> Result<Option<IssueRecord>> {
        let Some(stored) = self.issues.get(number.0)? else { return Ok(None) };
        let page = &stored.page;
        let acts = |names: &Names| {
            names.0.iter().map(|name| (name.clone(), act(*page.labelled.get(name).unwrap_or(&page.created)))).collect()
        };
        Ok(Some(IssueRecord {
            pulls: Vec::new(),
            issue: to_issue(number.0, &stored),
            author: act(page.created),
            labelled: acts(&page.labels),
            assigned: acts(&stored.assignees),
            edits: Vec::new(),
            comments: page.comments(),
        }))
    }

    fn resolution(&self, number: IssueNumber) -> Result<Option<Resolution>> {
        Ok(self.issues.get(number.0)?.as_ref().map(resolution))
    }

    fn dependants(&self, blocker: IssueNumber) -> Result<Vec<IssueNumber>> {
        let issues = self.issues.open()?.into_iter().map(|(number, stored)| to_issue(number, &stored));
        let is_it = |named: &Dependency| match named {
            Dependency::LocalPull(number) => {
                let pull = self.pulls.get(number.0).ok().flatten();
                pull.is_some_and(|pull| to_pull(number.0, &pull).issue() == Some(blocker))
            }
            other => *other == Dependency::Here(blocker),
        };
        let depends = |issue: &Issue| blockers::written(issue).iter().any(is_it);
        Ok(issues.filter(depends).map(|issue| issue.number).collect())
    }

    fn changed_since(&self, _: Time) -> Result<Vec<(IssueNumber, String)>> {
        Ok(self.issues.all()?.into_iter().map(|(number, stored)| (IssueNumber(number), stored.page.body)).collect())
    }

    fn create_issue(&self, title: &str, body: &str, labels: &[String]) -> Result<IssueNumber> {
        let page = Page::new(title, body, labels);
        let issue = StoredIssue { open: true, not_planned: false, assignees: Names::default(), page };
        self.issues.create(&issue).map(IssueNumber)
    }

    fn close_issue(&self, number: IssueNumber) -> Result<()> {
        self.issues.change(number.0, |issue| {
            issue.open = false;
            issue.not_planned = false;
        })
    }

    fn close_as_not_planned(&self, number: IssueNumber) -> Result<()> {
        self.issues.change(number.0, |issue| {
            issue.open = false;
            issue.not_planned = true;
        })
    }

    fn unassign(&self, number: IssueNumber, login: &str) -> Result<()> {
        self.issues.change(number.0, |issue| issue.assignees.0.retain(|other| !same_name(other, login)))
    }

    /// Local labels need not be created.
    fn create_labels(&self, _labels: &[String]) -> Result<()> {
        Ok(())
    }
}

impl Discussions for Local {
    fn add_labels(&self, target: Target, labels: &[String]) -> Result<()> {
        self.change_page(target, |page| labels.iter().for_each(|label| page.add_label(label)))
    }

    fn remove_label(&self, target: Target, label: &str) -> Result<()> {
        self.change_page(target, |page| page.remove_label(label))
    }

    fn comment(&self, target: Target, body: &str) -> Result<()> {
        let id = CommentId(format!("{:012x}", fastrand::u64(..1 << 48)));
        self.change_page(target, |page| page.comments.push(StoredComment { id, at: Utc::now(), body: body.into() }))
    }

    fn edit_comment(&self, target: Target, id: &CommentId, body: &str) -> Result<()> {
        self.change_page(target, |page| {
            page.comments.iter_mut().filter(|comment| comment.id == *id).for_each(|comment| comment.body = body.into());
        })
    }
}

impl Forge for Local {
    fn summary(&self) -> Result<Summary> {
        let refresh = |(number, stored): (u64, StoredPull)| match self.refresh(number, stored.clone()) {
            // The pull request's own task reports the error when it reads the pull request.
            Err(error) if error.concerns_one_task() => {
                Ok((number, StoredPull { mergeable: Mergeable::Unknown, ..stored }))
            }
            refreshed => refreshed.map(|stored| (number, stored)),
        };
        let pulls = self.pulls.open()?.into_iter().map(refresh).collect::<Result<Vec<_>>>()?;
        let stamp = Some(Digest::of([serde_json::to_vec(&pulls)?]));
        let pulls = pulls.iter().map(|(number, stored)| to_pull(*number, stored));
        Ok(Summary { pulls: pulls.filter(|pull| pull.state == PullState::Open).collect(), default_branch: None, stamp })
    }

    fn pull(&self, number: PullNumber) -> Result<PullRecord> {
        let stored = self.pulls.get(number.0)?.with_context(|| format!("the file of PR {number} is gone"))?;
        let stored = self.refresh(number.0, stored)?;
        let pull = to_pull(number.0, &stored);
        let comments = stored.page.comments();
        let Page { title, body, .. } = stored.page;
        Ok(PullRecord {
            author: String::new(),
            pull,
            base: stored.base,
            title,
            body,
            comments,
            reviews: Vec::new(),
            threads: Vec::new(),
        })
    }

    fn pull_from(&self, branch: &str) -> Result<Option<PullLink>> {
        Ok(self.pulls.open()?.into_iter().rfind(|(_, pull)| pull.branch == branch).map(|(number, _)| link(number)))
    }

    fn reply(&self, _pull: PullNumber, _thread: &Thread, _body: &str) -> Result<()> {
        bail!("the local forge has no review threads")
    }

    fn create_pull(&self, pull: &NewPull) -> Result<PullLink> {
        let [head, base_head] = self.heads([pull.branch, pull.base])?;
        let stored = StoredPull {
            state: PullState::Open,
            draft: true,
            branch: pull.branch.into(),
            base: pull.base.into(),
            head: head.context("the branch is gone")?,
            base_head: base_head.context("the base branch is gone")?,
            mergeable: Mergeable::Unknown,
            page: Page::new(pull.title, pull.body, &[label::ORIGIN.into()]),
        };
        self.pulls.create(&stored).map(link)
    }

    fn edit_pull(&self, number: PullNumber, title: &str, body: &str) -> Result<()> {
        self.change_page(Target::Pull(number), |page| (page.title, page.body) = (title.into(), body.into()))
    }

    fn set_draft(&self, number: PullNumber, draft: bool) -> Result<()> {
        self.pulls.change(number.0, |pull| pull.draft = draft)
    }

    fn close_pull(&self, number: PullNumber) -> Result<()> {
        self.pulls.change(number.0, |pull| pull.state = PullState::Closed)
    }

    fn ci(&self, _pull: PullNumber) -> Result<CiSnapshot> {
        bail!("the local forge has no CI")
    }

    fn checks_on(&self, _commit: &Sha) -> Result<Vec<CiCheck>> {
        bail!("the local forge has no CI")
    }

    fn leave_no_trace(&self) -> Result<()> {
        let objects = self.git().run(&["rev-parse", "--path-format=absolute", "--git-path", "objects"])?;
        let scratch = tempfile::tempdir()?;
        disk::write(&scratch.path().join("info/alternates"), objects)?;
        self.scratch.get_or_init(|| (self.git.clone().with("GIT_OBJECT_DIRECTORY", scratch.path()), scratch));
        Ok(())
    }

    fn fetch(&self, branch: &str) -> Result<Option<Sha>> {
        let head = self.git().branch_head(branch)?;
        if head.is_none() {
            self.require_absent(&format!("refs/heads/{branch}"))?;
        }
        Ok(head)
    }

    fn delete_branch(&self, pull: &Pull) -> Result<()> {
        let branch = pull.branch.as_str();
        let commit = &pull.head;
        let name = format!("refs/heads/{branch}");
        let checkout = self.git().run(&["for-each-ref", "--format=%(worktreepath)", &name])?;
        let is_a_base = self.pulls.open()?.iter().any(|(_, other)| other.base == branch);
        if checkout.trim().is_empty() && !is_a_base && self.operation_on(branch)?.is_none() {
            self.git().run(&["update-ref", "--no-deref", "-d", &name, commit.as_str()])?;
        }
        Ok(())
    }

    fn push(&self, commit: &Sha, branch: &str, expected: Option<&Sha>) -> Result<Push> {
        let name = format!("refs/heads/{branch}");
        let list = ["for-each-ref", "--format=%(refname) %(objectname) %(worktreepath)", &name];
        let listed = if self.git().has_no_trace_of(&name) { String::new() } else { self.git().run(&list)? };
        // The pattern also lists the branches below that name.
        let own = listed.lines().find_map(|line| line.strip_prefix(&name)?.strip_prefix(' ')?.split_once(' '));
        let (old, checkout) = own.unwrap_or_default();
        if old == commit.as_str() {
            return Ok(Push::Done);
        }
        if old != expected.map_or("", Sha::as_str) {
            return Ok(Push::Behind);
        }
        if !checkout.is_empty() {
            let why =
                format!("`{branch}` is checked out, and moving it would change your HEAD; switch to another branch");
            return Ok(Push::Later(why));
        }
        if let Some(command) = self.operation_on(branch)? {
            return Ok(Push::Later(format!("`git {command}` is in progress on `{branch}`; finish or abort it")));
        }
        match self.git().run(&["update-ref", &name, commit.as_str(), old]) {
            Err(error) if error.fact().contains("exists; cannot create") => {
                Ok(Push::Refused(format!("the name conflicts with another branch; rename that branch ({error})")))
            }
            moved => moved.map(|_| Push::Done),
        }
    }
}
