//! Which branch is the default one, here and on the remote.

use crate::git::Git;
use crate::host::files;
use crate::model::{Blame, Result, Sha, conventions};
use crate::store::Lock;

/// Holds the remote's default branch as a tick last fetched it.
const FETCHED_DEFAULT: &str = "refs/dispatch/default/";
const USUAL_NAMES: [&str; 4] = ["main", "master", "trunk", "develop"];

pub type Branch = (String, Sha);

struct Reference {
    name: String,
    commit: Sha,
    /// What a symbolic ref points at.
    target: String,
    checked_out: bool,
}

pub struct Branches(Vec<Reference>);

impl Branches {
    /// Tries the usual names first, because listing all branches is slow after many tasks.
    pub fn read(git: &Git) -> Result<Self> {
        let usual = Self::matching(git, &USUAL_NAMES.map(|name| format!("refs/heads/{name}")))?;
        let is_usual = usual.remote_default("origin").is_none_or(|(name, _)| USUAL_NAMES.contains(&&*name));
        if is_usual && USUAL_NAMES.iter().any(|name| usual.named("refs/heads/", name).is_some()) {
            return Ok(usual);
        }
        Self::matching(git, &["refs/heads/".into()])
    }

    fn matching(git: &Git, local: &[String]) -> Result<Self> {
        let mut arguments =
            vec!["for-each-ref", "--format=%(refname) %(objectname) %(symref) %(HEAD)", FETCHED_DEFAULT];
        arguments.extend(["refs/remotes/*/HEAD", "refs/remotes/*/main", "refs/remotes/*/master"]);
        arguments.extend(local.iter().map(String::as_str));
        let reference = |line: &str| {
            let mut fields = line.split(' ');
            let name = fields.next()?.into();
            let commit = fields.next()?.parse().ok()?;
            let target = fields.next()?.into();
            Some(Reference { name, commit, target, checked_out: line.ends_with('*') })
        };
        Ok(Self(git.run(&arguments)?.lines().filter_map(reference).collect()))
    }

    fn under<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = (Branch, &'a Reference)> {
        self.0
            .iter()
            .filter_map(move |found| Some(((found.name.strip_prefix(prefix)?.into(), found.commit.clone()), found)))
    }

    fn named(&self, prefix: &str, name: &str) -> Option<Branch> {
        self.under(prefix).map(|(branch, _)| branch).find(|(other, _)| other == name)
    }

    /// Falls back to the checked-out branch only as a last resort.
    pub fn local_default(&self) -> Result<Branch> {
        let of_remote = self.remote_default("origin").map(|(name, _)| name);
        let usual =
            of_remote.as_deref().into_iter().chain(USUAL_NAMES).find_map(|name| self.named("refs/heads/", name));
        let of_people =
            || self.under("refs/heads/").filter(|((name, _), _)| !name.starts_with(conventions::BRANCH_PREFIX));
        let other = || of_people().min_by_key(|(_, found)| !found.checked_out).map(|(branch, _)| branch);
        usual.or_else(other).or_else(|| self.remote_default("origin")).ok_or_else(|| {
            Blame::Configuration
                .fault("this repository has no commits on a branch yet", "make one: git add -A && git commit")
        })
    }

    /// Uses local refs only, with no network request.
    pub fn remote_default(&self, remote: &str) -> Option<Branch> {
        let prefix = format!("refs/remotes/{remote}/");
        let head = || {
            self.under(&prefix)
                .find_map(|((_, commit), found)| Some((found.target.strip_prefix(&prefix)?.into(), commit)))
        };
        self.fetched_default().or_else(head).or_else(|| USUAL_NAMES.iter().find_map(|name| self.named(&prefix, name)))
    }

    fn fetched_default(&self) -> Option<Branch> {
        self.under(FETCHED_DEFAULT).map(|(branch, _)| branch).next()
    }

    pub fn record_default(&self, git: &Git, (name, commit): &Branch) -> Result<()> {
        // While this lock is held, any lock file on the ref was left by a killed git.
        let _lock = Lock::take(&git.folder().join("dispatch/default-lock"))?;
        let unlocked = |name| {
            let reference = format!("{FETCHED_DEFAULT}{name}");
            files::remove(&git.folder().join(format!("{reference}.lock"))).map(|()| reference)
        };
        if let Some((renamed, _)) = &self.fetched_default().filter(|(old, _)| old != name) {
            git.run(&["update-ref", "-d", &unlocked(renamed.clone())?])?;
        }
        git.run(&["update-ref", &unlocked(name.clone())?, commit.as_str()]).map(drop)
    }
}
