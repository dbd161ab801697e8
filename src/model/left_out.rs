use std::collections::BTreeSet;

use super::Sha;

/// The files that the builder made or changed, and that no commit holds.
#[derive(Debug, Clone, Default)]
pub struct LeftOut {
    /// The commit that was found to lack them.
    pub commit: Option<Sha>,
    pub paths: Vec<String>,
    /// Every path that a builder's prompt has listed.
    told: BTreeSet<String>,
}

impl LeftOut {
    pub(super) fn note(&mut self, commit: &Sha, paths: &[String]) {
        self.commit = Some(commit.clone());
        self.paths = paths.to_vec();
    }

    pub(super) fn tell_builder(&mut self) {
        self.told.extend(self.paths.iter().cloned());
    }

    /// Whether there is a file that no builder has been told of.
    pub fn is_news(&self) -> bool {
        self.paths.iter().any(|path| !self.told.contains(path))
    }

    pub fn was_ever_told(&self) -> bool {
        !self.told.is_empty()
    }
}
