//! Works out a local pull request's state from its branch and its base.

use super::Local;
use super::files::StoredPull;
use crate::forge::merges;
use crate::model::{Mergeable, PullState, Result, Sha};

impl Local {
    /// The heads of two branches, in one call.
    pub(super) fn heads(&self, branches: [&str; 2]) -> Result<[Option<Sha>; 2]> {
        let names = branches.map(|branch| format!("refs/heads/{branch}"));
        let listed = self.git().run(&["for-each-ref", "--format=%(refname) %(objectname)", &names[0], &names[1]])?;
        Ok(names.map(|name| listed.lines().find_map(|line| line.strip_prefix(&name)?.strip_prefix(' ')?.parse().ok())))
    }

    /// Updates a pull request from the state of its branch. Deleting an unmerged branch closes it.
    pub(super) fn refresh(&self, number: u64, mut pull: StoredPull) -> Result<StoredPull> {
        if pull.state != PullState::Open {
            return Ok(pull);
        }
        let [branch, base] = self.heads([&pull.branch, &pull.base])?;
        // The task reports the missing base when it tries to merge it. Store nothing, as the base may come back.
        let Some(base) = base else { return Ok(StoredPull { mergeable: Mergeable::Conflicting, ..pull }) };
        if branch.as_ref() == Some(&pull.head) && base == pull.base_head && pull.mergeable != Mergeable::Unknown {
            return Ok(pull);
        }
        let head = branch.clone().unwrap_or(pull.head.clone());
        // A branch that was moved into the base may have been merged or only reset. Its last known work tells which.
        let given_up = branch.is_none() || head != pull.head && self.git().is_ancestor(&head, &base)?;
        if merges::is_merged(self.git(), if given_up { &pull.head } else { &head }, &base, &pull.base_head, given_up)? {
            pull.state = PullState::Merged;
        } else if given_up {
            pull.state = PullState::Closed;
        } else {
            pull.mergeable = merges::mergeable(self.git(), &head, &base)?;
        }
        (pull.head, pull.base_head) = (head, base);
        if self.scratch.get().is_some() {
            return Ok(pull);
        }
        self.pulls.change(number, |stored| {
            if stored.state == PullState::Open {
                (stored.state, stored.mergeable) = (pull.state, pull.mergeable);
                (stored.head, stored.base_head) = (pull.head.clone(), pull.base_head.clone());
            }
        })?;
        Ok(pull)
    }
}
