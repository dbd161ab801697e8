//! Detects edits to an issue's text. Gitea only has the time of the last change of any kind, so dispatch records
//! each text that it sees.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use super::shapes::Issue;
use crate::host::files;
use crate::model::{Digest, IssueNumber, IssueRecord, Result, Time};

/// A person who approves an issue may set its priority shortly afterwards.
const APPROVAL_GRACE: TimeDelta = TimeDelta::minutes(1);

/// Each time is that of the issue's last change, as Gitea gave it then.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Observation {
    text: Digest,
    first: Time,
    last: Time,
    last_of_earlier_text: Option<Time>,
}

type Seen = BTreeMap<IssueNumber, Observation>;

/// If this file is lost, an untrusted author's issue may need approving again.
pub struct Texts(PathBuf);

impl Texts {
    pub fn under(state: &Path) -> Self {
        Self(state.join("issue-texts.json"))
    }

    /// A change counts as an edit unless a trusted user's labelling explains it.
    pub fn last_edit(&self, issue: &Issue, record: &IssueRecord) -> Result<Time> {
        let seen = observation(&self.read()?, issue);
        let mut acts = record.labelled.iter().chain(&record.assigned);
        let accounted = acts.any(|(_, act)| act.trusted && act.at == seen.first);
        let guess = if accounted { seen.first - APPROVAL_GRACE } else { seen.first };
        Ok(seen.last_of_earlier_text.map_or(guess, |earlier| earlier.max(guess)))
    }

    /// `open` are all the open issues.
    pub fn note(&self, open: &[Issue]) -> Result<()> {
        let before = self.read()?;
        let now: Seen = open.iter().map(|issue| (issue.number, observation(&before, issue))).collect();
        if now == before { Ok(()) } else { files::replace_json(&self.0, &now) }
    }

    fn read(&self) -> Result<Seen> {
        Ok(files::read_json(&self.0)?.unwrap_or_default())
    }
}

fn observation(seen: &Seen, issue: &Issue) -> Observation {
    let text = Digest::of([&issue.title, &issue.body]);
    let last = issue.updated_at;
    match seen.get(&issue.number) {
        Some(known) if known.text == text => Observation { last, ..known.clone() },
        earlier => Observation { text, first: last, last, last_of_earlier_text: earlier.map(|earlier| earlier.last) },
    }
}
