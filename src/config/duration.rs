use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// A length of time, written as in `"45m"`.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd, JsonSchema)]
pub struct Duration(
    #[schemars(with = "String", regex(pattern = r"^\s*([0-9.]+\s*[a-zA-Z]+\s*)+$"))] pub std::time::Duration,
);

/// Also catches `5M`, which reads as five months.
const LONGEST: Duration = Duration::minutes(30 * 24 * 60);

impl Duration {
    pub const fn minutes(minutes: u64) -> Self {
        Self(std::time::Duration::from_secs(minutes * 60))
    }

    pub fn delta(self) -> chrono::TimeDelta {
        chrono::TimeDelta::from_std(self.0).unwrap_or(chrono::TimeDelta::MAX)
    }
}

impl fmt::Display for Duration {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        humantime::format_duration(self.0).fmt(formatter)
    }
}

impl Serialize for Duration {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Duration {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        const HOW: &str = "write a number and a unit in quotes, such as \"90s\", \"45m\" or \"2h\"";
        let text = String::deserialize(deserializer).map_err(|_| de::Error::custom(HOW))?;
        match humantime::parse_duration(text.trim()).map(Duration) {
            Ok(duration) if duration <= LONGEST => Ok(duration),
            Ok(_) => Err(de::Error::custom("this is longer than 30 days; `M` means months, and `m` minutes")),
            Err(_) => Err(de::Error::custom(HOW)),
        }
    }
}
