//! What people do in a story. Each act notes in the truth what it changed.

use std::fs;

use super::truth::{self, ISSUES};
use super::{Setting, Story};
use crate::support::hosted::{APPROVED, Hosted, Who};

#[derive(Debug, Clone, Copy)]
pub enum Act {
    Approve,
    CommitToBase,
    /// Conflicts with every branch.
    AddNews,
    PurgeFromBase,
    /// Makes the issue's fix in another function, with the message of a squash.
    CommitLookAlike,
    CommitToBranch,
    AmendBranch,
    ResetBranch,
    PurgeFromBranch,
    /// Asks for a change. A later call of the builder does what `builder.sh` has for this mood.
    Request(&'static str),
    /// Files vanish from the worktrees of the tasks that wait.
    TidyWorktrees,
    Prune,
}

impl Act {
    pub const DECK: [Self; 18] = [
        Self::Approve,
        Self::CommitToBase,
        Self::AddNews,
        Self::AddNews,
        Self::PurgeFromBase,
        Self::PurgeFromBase,
        Self::CommitLookAlike,
        Self::CommitToBranch,
        Self::AmendBranch,
        Self::ResetBranch,
        Self::PurgeFromBranch,
        Self::Request("plain"),
        Self::Request("ask"),
        Self::Request("litter"),
        Self::Request("lean"),
        Self::Request("hang"),
        Self::TidyWorktrees,
        Self::Prune,
    ];
}

fn add(note: &str) -> String {
    format!("echo {note} >{note}; git add {note}")
}

impl<F: Hosted> Story<F> {
    /// The base has notes that can be purged, and the last issue is approved later.
    pub fn begin(&mut self) {
        for issue in ISSUES {
            let title = format!("Fix feature {issue}");
            assert_eq!(self.forge.file(Who::Owner, &title, "The function should print `works`."), issue);
        }
        for act in [Act::CommitToBase, Act::CommitToBase, Act::Approve, Act::Approve] {
            self.act(act);
        }
        self.let_dispatch_work(false);
    }

    /// Returns false if it does not apply now.
    pub fn act(&mut self, act: Act) -> bool {
        let done = match act {
            Act::Approve => self.approve(),
            Act::CommitToBase => Some(self.commit_to_base()),
            Act::AddNews => Some(self.add_news()),
            Act::PurgeFromBase => self.purge_from_base(),
            Act::CommitLookAlike => self.commit_look_alike(),
            Act::CommitToBranch => self.commit_to_branch(),
            Act::AmendBranch => self.amend_branch(),
            Act::ResetBranch => self.reset_branch(),
            Act::PurgeFromBranch => self.purge_from_branch(),
            Act::Request(mood) => self.request(mood),
            Act::TidyWorktrees => self.tidy_worktrees(),
            Act::Prune => Some(self.prune()),
        };
        done.inspect(|what| eprintln!("  {act:?}: {what}")).is_some()
    }

    fn approve(&mut self) -> Option<String> {
        let issue = ISSUES.into_iter().find(|issue| !self.truth.issues[issue].is_approved)?;
        self.forge.label(issue, APPROVED);
        self.truth.work(issue).is_approved = true;
        Some(format!("#{issue}"))
    }

    /// Runs the script, and force-pushes the commit that it ends on.
    #[track_caller]
    fn rewrite(&self, branch: &str, script: &str) {
        self.in_clone(branch, &format!("{script}\ngit push -qf origin HEAD:refs/heads/{branch}"));
    }

    fn commit_note(&mut self, branch: &str) -> String {
        let note = self.new_name("notes/person");
        self.rewrite(branch, &format!("{}; git commit -qm 'Add a note'", add(&note)));
        note
    }

    /// Rewrites every commit that has the note, as one does for a leaked secret.
    fn purge(&mut self, branch: &str, note: String) -> String {
        let filter = format!("git fast-export --no-data purged | grep -v '^[MD] .*{note}$'");
        let import = "git fast-import --quiet --force; git checkout -qf --detach purged";
        self.rewrite(branch, &format!("git branch -f purged; {filter} | {import}"));
        self.truth.removed.insert(note.clone());
        format!("{note} from {branch}")
    }

    fn commit_to_base(&mut self) -> String {
        let note = self.commit_note("main");
        self.truth.base_notes.insert(note.clone());
        note
    }

    fn add_news(&mut self) -> String {
        let line = self.new_name("news");
        self.rewrite("main", &format!("echo {line} >>NEWS; git commit -qam 'Add news'"));
        self.truth.news.insert(line.clone());
        line
    }

    fn purge_from_base(&mut self) -> Option<String> {
        let note = self.random.choice(Vec::from_iter(&self.truth.base_notes - &self.truth.removed))?;
        Some(self.purge("main", note))
    }

    /// An issue whose pull request is open, with its branch.
    fn pick_branch(&mut self) -> Option<(u64, String)> {
        let open = ISSUES.into_iter().filter_map(|issue| Some((issue, self.open_pull(issue)?.branch)));
        let open: Vec<_> = open.collect();
        self.random.choice(open)
    }

    fn commit_look_alike(&mut self) -> Option<String> {
        let (issue, branch) = self.pick_branch()?;
        let write = format!("printf %s '{}' >{}", truth::source(issue, false, true), truth::source_path(issue));
        let message = format!("Fix feature {issue}\n\ncommit {}", self.tip(&branch));
        self.rewrite("main", &format!("{write}; git commit -qam '{message}'"));
        self.truth.work(issue).is_twin_fixed = true;
        Some(format!("#{issue}"))
    }

    fn commit_to_branch(&mut self) -> Option<String> {
        let (issue, branch) = self.pick_branch()?;
        let note = self.commit_note(&branch);
        self.truth.work(issue).notes.insert(note.clone());
        Some(format!("{note} on {branch}"))
    }

    /// The files that the branch's last commit changes. None for a merge, where a person's edit would be hidden too.
    fn last_commit(&self, branch: &str) -> Option<Vec<String>> {
        let listed = self.on_forge(&["diff-tree", "-r", "--no-commit-id", "--name-only", branch]);
        if listed.is_empty() {
            return None;
        }
        Some(listed.lines().map(String::from).collect())
    }

    /// Replaces the notes of the last commit with a new one.
    fn amend_branch(&mut self) -> Option<String> {
        let (issue, branch) = self.pick_branch()?;
        let mut old = self.last_commit(&branch)?;
        old.retain(|path| path.starts_with("notes/"));

        let note = self.new_name("notes/person");
        let remove: String = old.iter().map(|note| format!("git rm -q {note}; ")).collect();
        self.rewrite(&branch, &format!("{remove}{}; git commit -q --amend --no-edit --reset-author", add(&note)));
        self.truth.removed.extend(old.clone());
        self.truth.work(issue).notes.insert(note.clone());
        Some(format!("{note} for {old:?} on {branch}"))
    }

    fn reset_branch(&mut self) -> Option<String> {
        let (_, branch) = self.pick_branch()?;
        let notes = self.last_commit(&branch).filter(|paths| paths.iter().all(|path| path.starts_with("notes/")))?;
        self.rewrite(&branch, "git checkout -q HEAD~");
        self.truth.removed.extend(notes.clone());
        Some(format!("{notes:?} from {branch}"))
    }

    fn purge_from_branch(&mut self) -> Option<String> {
        let (issue, branch) = self.pick_branch()?;
        let pushed = self.on_forge(&["ls-tree", "-r", "--name-only", &branch, "notes"]);
        let own = self.truth.notes_of(issue);
        let note = self.random.choice(Vec::from_iter(pushed.lines().filter(|note| own.contains(*note))))?;
        Some(self.purge(&branch, note.to_owned()))
    }

    fn request(&mut self, mood: &str) -> Option<String> {
        let (issue, _) = self.pick_branch()?;
        self.world().write("story/moods", &format!("{}{mood}\n", self.world().read("story/moods")));
        self.world().write(&format!("story/asked_{issue}"), "");
        if !self.answer_question(issue) {
            self.world().dispatch(&["answer", &issue.to_string(), "Add a note."]).ok();
        }
        Some(format!("#{issue}"))
    }

    /// Returns false if neither lane has asked one.
    pub fn answer_question(&self, issue: u64) -> bool {
        let is_blocked = |labels: &[String]| labels.iter().any(|label| label.ends_with(":blocked"));
        if let Some(pull) = self.open_pull(issue).filter(|pull| is_blocked(&pull.labels)) {
            self.forge.comment_on_pull(Who::Owner, pull.number, "/dispatch Add a note.");
        } else if self.forge.issue(issue).labels.iter().any(|label| label == "needs-info") {
            self.forge.comment(Who::Owner, issue, "/dispatch Add a note.");
        } else {
            return false;
        }
        eprintln!("  Answer: #{issue}");
        true
    }

    /// As a cleaner of old files does. The worktrees are where the builder was last seen to run.
    fn tidy_worktrees(&mut self) -> Option<String> {
        let calls = self.world().agent.calls();
        let folders = calls.iter().filter(|call| call.role != "review").filter_map(|call| call.environment.get("PWD"));
        let mut count = 0;
        for folder in folders {
            count += usize::from(fs::remove_file(format!("{folder}/README.md")).is_ok());
            count += usize::from(fs::remove_dir_all(format!("{folder}/notes")).is_ok());
        }
        if count == 0 {
            return None;
        }

        // Only a later call or commit could take the loss for its own change.
        Some(format!("{count} paths, then a request for {}", self.request("plain").unwrap_or_default()))
    }

    fn prune(&self) -> String {
        self.world().git(&["reflog", "expire", "--expire=now", "--all"]);
        self.world().git(&["gc", "--quiet", "--prune=now"]);
        "git gc".into()
    }

    /// Merges a pull request as dispatch last showed it.
    pub fn merge_one(&mut self) {
        let offered: Vec<u64> = ISSUES.into_iter().filter(|issue| self.is_offered(*issue)).collect();
        let Some(issue) = self.random.choice(offered) else { return };
        let pull = self.open_pull(issue).unwrap();
        let branch = format!("origin/{}", pull.branch);

        match self.setting {
            Setting::Landing => return,
            Setting::Hosted => self.forge.squash_merge(pull.number),
            Setting::Local => {
                self.world().write("story/attributes", "NEWS merge=union\n");
                let union = format!("core.attributesFile={}", self.world().path("story/attributes").display());
                let ways = [
                    format!("git merge -q --no-edit {branch}"),
                    format!("git merge -q --squash {branch}; git commit -qm 'Take the fix'"),
                    format!("git checkout -q {branch}; git -c {union} rebase -q origin/main"),
                ];
                let way = self.random.choice(ways).unwrap();
                eprintln!("  {way}");
                self.rewrite("main", &way);
            }
        }
        eprintln!("  Merge: #{issue}");
        self.truth.work(issue).is_merged = true;
    }
}
