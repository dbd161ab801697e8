use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

use super::{Halt, Result, bail};

pub type Time = chrono::DateTime<chrono::Utc>;

macro_rules! number {
    ($(#[$doc:meta])* $name:ident) => {
$(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $name(pub u64);

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                self.0.fmt(formatter)
            }
        }

        impl FromStr for $name {
            type Err = &'static str;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                text.trim().trim_start_matches('#').parse().map(Self).or(Err("expected a number, such as 12"))
            }
        }
    };
}

number!(IssueNumber);
number!(PullNumber);
number! {
    /// Names a task within its lane: by its issue in the issue lane, and by its pull request in the land lane.
    TaskId
}

impl TaskId {
    pub fn as_issue(self) -> IssueNumber {
        IssueNumber(self.0)
    }

    pub fn as_pull(self) -> PullNumber {
        PullNumber(self.0)
    }
}

impl From<IssueNumber> for TaskId {
    fn from(issue: IssueNumber) -> Self {
        Self(issue.0)
    }
}

impl From<PullNumber> for TaskId {
    fn from(pull: PullNumber) -> Self {
        Self(pull.0)
    }
}

/// The name of a git object. Only hexadecimal gets in, so it is safe as a git argument.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Sha(String);

impl Sha {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn short(&self) -> &str {
        &self.0[..7]
    }
}

impl FromStr for Sha {
    type Err = Halt;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim();
        let valid = matches!(text.len(), 40 | 64) && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        if !valid {
            bail!("{text:?} is not the name of a git object");
        }
        Ok(Self(text.to_ascii_lowercase()))
    }
}

impl TryFrom<String> for Sha {
    type Error = Halt;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl fmt::Display for Sha {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

/// A short, stable fingerprint of some content.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Digest(String);

impl Digest {
    pub fn of<Part: AsRef<[u8]>>(parts: impl IntoIterator<Item = Part>) -> Self {
        let mut hasher = Sha256::new();
        for part in parts {
            hasher.update((part.as_ref().len() as u64).to_le_bytes());
            hasher.update(part);
        }
        Self(hasher.finalize()[..12].iter().map(|byte| format!("{byte:02x}")).collect())
    }

    /// How a text is written inside a part of a stored digest.
    pub fn quoted(text: &str) -> String {
        let escaped = |letter: char| if letter == '\'' { letter.into() } else { letter.escape_debug().to_string() };
        format!("\"{}\"", text.chars().map(escaped).collect::<String>())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(formatter)
    }
}
