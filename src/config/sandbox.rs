use std::borrow::Cow;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;

use super::Workspace;

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(try_from = "toml::Value")]
pub enum Sandbox {
    None,
    Bubblewrap,
    Srt,
    /// Never empty.
    Wrapper(Vec<String>),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum System {
    Linux,
    MacOs,
}

impl System {
    pub const THIS: Self = if cfg!(target_os = "macos") { Self::MacOs } else { Self::Linux };
}

impl Workspace {
    /// The sandbox that the owner named, or else the default. Nothing has to be started to choose it: macOS has no
    /// bubblewrap, and on Linux srt runs on bubblewrap, so it cannot start where that does not.
    pub fn sandbox_on(&self, system: System) -> Sandbox {
        match &self.named_sandbox {
            Some(named) => named.clone(),
            None if self.network.is_some() || system == System::MacOs => Sandbox::Srt,
            None => Sandbox::Bubblewrap,
        }
    }
}

impl fmt::Display for Sandbox {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Sandbox::None => formatter.write_str("none"),
            Sandbox::Bubblewrap => formatter.write_str("bubblewrap"),
            Sandbox::Srt => formatter.write_str("srt"),
            Sandbox::Wrapper(words) => formatter.write_str(&words.join(" ")),
        }
    }
}

impl TryFrom<toml::Value> for Sandbox {
    type Error = &'static str;

    fn try_from(value: toml::Value) -> Result<Self, Self::Error> {
        match (value.as_str(), value.clone().try_into::<Vec<String>>()) {
            (Some("none"), _) => Ok(Sandbox::None),
            (Some("bubblewrap"), _) => Ok(Sandbox::Bubblewrap),
            (Some("srt"), _) => Ok(Sandbox::Srt),
            (_, Ok(words)) if words.first().is_some_and(|program| !program.is_empty()) => Ok(Sandbox::Wrapper(words)),
            _ => Err("`sandbox` must be \"none\", \"srt\", \"bubblewrap\", or a wrapper's arguments as a list"),
        }
    }
}

impl JsonSchema for Sandbox {
    fn schema_name() -> Cow<'static, str> {
        "Sandbox".into()
    }

    fn json_schema(_generator: &mut SchemaGenerator) -> Schema {
        json_schema!({"anyOf": [{"enum": ["none", "srt", "bubblewrap"]}, {"type": "array", "items": {"type": "string"}, "minItems": 1}]})
    }
}
