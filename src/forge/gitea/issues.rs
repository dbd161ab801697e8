use super::Gitea;
use super::shapes::{Branch, Happening, Issue, Label, Linked, Repository};
use crate::forge::http::escaped;
use crate::model::{Act, Blame, IssueNumber, IssueRecord, Overview, Result, label, same_name};
use crate::rules::queue;

impl Gitea {
    pub(super) fn read_overview(&self) -> Result<Overview> {
        let default = self.usable_repository()?.default_branch;
        let head = self.branch(&default)?.commit.id;
        let open = self.open_issues()?;
        self.texts.note(&open)?;
        let issues = open.iter().map(|issue| issue.with_blockers(Vec::new()));
        let own = self.list_pulls()?.into_iter().filter(|pull| !pull.is_from_fork()).map(|pull| pull.listed());
        let mut pulls = own.collect::<Result<Vec<_>>>()?;
        pulls.retain(|pull| pull.labels.has(label::ORIGIN));
        Ok(Overview {
            issues: issues.filter(|issue| queue::is_marked(issue, &self.queue)).collect(),
            pulls,
            default_branch: Some((default, head)),
            stamp: None,
            lacks_label: !self.list::<Label>("labels")?.iter().any(|label| same_name(&label.name, &self.queue.label)),
        })
    }

    fn usable_repository(&self) -> Result<Repository> {
        let (repository, name) = (self.read::<Repository>("")?, &self.location.repository);
        let fault = |fact: String, remedy: &str| Err(Blame::Machine.fault(fact, remedy));
        if repository.archived {
            fault(format!("the repository {name} is archived"), "unarchive it, or take dispatch off its schedule")
        } else if !repository.has_issues {
            fault(format!("the repository {name} has issues turned off"), "turn them on in its settings")
        } else if !repository.permissions.push {
            fault(format!("the token has no write access to {name}"), "use the token of an account that has")
        } else if repository.empty {
            fault(format!("the repository {name} has no commits"), "push its default branch")
        } else {
            Ok(repository)
        }
    }

    pub(super) fn branch(&self, name: &str) -> Result<Branch> {
        self.read(&format!("branches/{}", escaped(name)))
    }

    /// All of them. Gitea's own filter ignores a label that it does not know, and misses issues where two share a name.
    fn open_issues(&self) -> Result<Vec<Issue>> {
        let mut issues: Vec<Issue> = self.list("issues?state=open&type=issues")?;
        issues.sort_by_key(|issue| issue.number);
        issues.dedup_by_key(|issue| issue.number);
        Ok(issues)
    }

    /// It may be a pull request.
    pub(super) fn find_issue(&self, number: IssueNumber) -> Result<Option<Issue>> {
        self.http.get(&self.path(&format!("issues/{number}")))?.found()
    }

    /// Asked for without a page, it comes whole. Its pages have holes, and a wrong total.
    pub(super) fn timeline(&self, number: u64) -> Result<Vec<Happening>> {
        Ok(self.read::<Option<_>>(&format!("issues/{number}/timeline"))?.unwrap_or_default())
    }

    pub(super) fn acts(
        &self,
        timeline: &[Happening],
        subject: fn(&Happening) -> Option<&str>,
    ) -> Result<Vec<(String, Act)>> {
        let found = timeline.iter().filter_map(|event| Some((subject(event)?, event)));
        found.map(|(name, event)| Ok((name.into(), self.act(event.user.as_ref(), event.created_at)?))).collect()
    }

    pub(super) fn read_issue(&self, number: IssueNumber) -> Result<Option<IssueRecord>> {
        let Some(issue) = self.find_issue(number)?.filter(|issue| issue.pull_request.is_none()) else {
            return Ok(None);
        };
        let timeline = self.timeline(number.0)?;
        let blockers = self.linked(number, "dependencies")?.into_iter().filter(|blocker| blocker.state != "closed");
        let name = |blocker: Linked| match blocker.repository {
            Some(home) if same_name(&home.full_name, &self.location.repository) => format!("#{}", blocker.number),
            Some(home) => format!("{}#{}", home.full_name, blocker.number),
            None => "an issue that the token cannot see".into(),
        };
        let mut record = IssueRecord {
            issue: issue.with_blockers(blockers.map(name).collect()),
            author: self.act(issue.user.as_ref(), issue.created_at)?,
            labelled: self.acts(&timeline, Happening::added_label)?,
            assigned: self.acts(&timeline, Happening::added_assignee)?,
            edits: Vec::new(),
            comments: self.comments(number.0)?,
        };
        // Of those without write access, only its author can edit an issue.
        if !record.author.trusted {
            record.edits.push(Act { at: self.texts.last_edit(&issue, &record)?, ..record.author.clone() });
        }
        Ok(Some(record))
    }

    /// None where dependencies are turned off.
    fn linked(&self, number: IssueNumber, relation: &str) -> Result<Vec<Linked>> {
        let rest = format!("issues/{number}/{relation}");
        let first: Option<Vec<Linked>> = self.http.get(&self.path(&rest))?.found()?;
        if first.is_some_and(|first| !first.is_empty()) { self.list(&rest) } else { Ok(Vec::new()) }
    }

    pub(super) fn read_dependants(&self, blocker: IssueNumber) -> Result<Vec<IssueNumber>> {
        let mut linked = self.linked(blocker, "blocks")?;
        linked.retain(|other| {
            other.repository.as_ref().is_some_and(|home| same_name(&home.full_name, &self.location.repository))
        });
        let depends = |issue: &Issue| {
            linked.iter().any(|other| other.number == issue.number)
                || queue::written_blockers(&issue.with_blockers(Vec::new())).contains(&blocker)
        };
        Ok(self.open_issues()?.into_iter().filter(depends).map(|issue| issue.number).collect())
    }
}
