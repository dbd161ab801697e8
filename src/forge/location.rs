//! Detects the forge from the remote's URL.

use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use url::Url;

use super::dialect::{self, Dialect};
use crate::config::{self, ForgeKind};
use crate::host::environment::Environment;
use crate::host::process;
use crate::model::{Blame, Result};

/// Where a hosted forge is.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Location {
    pub kind: ForgeKind,
    /// `owner/name`
    pub repository: String,
    /// The API's URL, without a trailing slash.
    pub api: String,
    /// The URL that git fetches from and pushes to.
    pub git: String,
    /// Whether `git` is on the forge's own host. No other host may see the token.
    pub git_takes_token: bool,
}

impl Location {
    pub fn dialect(&self) -> Dialect {
        dialect::of(self.kind)
    }
}

/// A remote's URL, before and after git's `insteadOf` rules are applied.
#[derive(Debug, Clone)]
pub struct Address {
    pub written: String,
    pub effective: String,
}

/// None for a path on this machine.
fn parse(address: &str) -> Option<Url> {
    let scp_like = address.split_once(':').filter(|(host, path)| !host.contains('/') && !path.starts_with("//"));
    let text = scp_like.map_or(address.into(), |(host, path)| format!("ssh://{host}/{}", path.trim_start_matches('/')));
    Url::parse(&text).ok().filter(|url| url.scheme() != "file" && url.has_host())
}

fn is_web(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https")
}

/// Resolves an alias such as `github-work` through `~/.ssh/config`.
pub fn ssh_host(alias: &str) -> Option<String> {
    let output =
        process::capture(&["ssh", "-G", "--", alias], &Environment::trusted(), Path::new("/"), Duration::from_secs(10));
    output.ok()?.text().lines().find_map(|line| line.strip_prefix("hostname ")).map(String::from)
}

fn kind_of(host: &str, api: Option<&str>) -> Option<ForgeKind> {
    let api = api.unwrap_or_default().trim_end_matches('/');
    if api.ends_with("/api/v1") || ["gitea", "forgejo", "codeberg"].iter().any(|name| host.contains(name)) {
        Some(ForgeKind::Gitea)
    } else {
        (api.ends_with("/api/v3") || host.contains("github") || host.ends_with(".ghe.com")).then_some(ForgeKind::Github)
    }
}

/// The site that an API address belongs to.
pub fn site_of(api: &str) -> String {
    match api.strip_suffix("/api/v3").or(api.strip_suffix("/api/v1")) {
        Some(site) => site.into(),
        None => api.replacen("://api.", "://", 1),
    }
}

/// None for the local forge.
pub fn locate(
    keys: &config::Forge,
    address: Option<&Address>,
    ssh_host: impl Fn(&str) -> Option<String>,
) -> Result<Option<Location>> {
    let fault = |fact: String, remedy: &str| Blame::Configuration.fault(fact, remedy);
    let url = address.and_then(|address| parse(&address.effective).or_else(|| parse(&address.written)));
    if keys.kind == Some(ForgeKind::Local) || (keys.kind, &keys.api_url, &url) == (None, &None, &None) {
        return Ok(None);
    }
    let name = &keys.remote;
    let address =
        address.ok_or_else(|| fault(format!("there is no remote `{name}`"), "add it, or set `forge.remote`"))?;
    let mut host = url.as_ref().and_then(Url::host_str).unwrap_or_default().to_lowercase();
    if url.as_ref().is_some_and(|url| !is_web(url)) && host != "github.com" && keys.api_url.is_none() {
        host = ssh_host(&host).unwrap_or(host);
    }
    if ["ssh.github.com", "www.github.com"].contains(&host.as_str()) {
        host = "github.com".into();
    }
    let kind = keys.kind.or(kind_of(&host, keys.api_url.as_deref())).ok_or_else(|| {
        let fact = format!("cannot tell which kind of forge `{host}` is from the remote `{name}`");
        fault(fact, "set `kind` under [forge] to \"github\", \"gitea\" or \"local\"")
    })?;

    let path = url.as_ref().map_or("", |url| url.path().trim_matches('/').trim_end_matches(".git"));
    let parts: Vec<&str> = path.split('/').collect();
    let (prefix, own) = parts.split_at(parts.len().saturating_sub(2));
    let repository = keys.repo.clone().or((own.len() == 2).then(|| own.join("/")));
    let repository =
        repository.ok_or_else(|| fault(format!("the remote `{name}` names no repository"), "set `forge.repo`"))?;
    let site = match url.as_ref().filter(|url| is_web(url)) {
        Some(url) => [&[&*url.origin().ascii_serialization()], prefix].concat().join("/"),
        None => format!("https://{host}"),
    };
    let api = match &keys.api_url {
        Some(api) => api.trim().trim_end_matches('/').to_owned(),
        None if host.is_empty() => {
            return Err(fault(format!("the remote `{name}` names no host"), "set `forge.api_url`"));
        }
        None => (dialect::of(kind).api)(&site, &host),
    };

    let site = site_of(&api);
    let on_site = |url: &Url| Url::parse(&site).is_ok_and(|site| site.origin() == url.origin());
    let (git, git_takes_token) = match parse(&address.effective) {
        None => (address.effective.clone(), false),
        Some(url) if is_web(&url) && !on_site(&url) && host != "github.com" => (address.effective.clone(), false),
        // Cron has no SSH agent and no keychain, so git uses HTTPS and the token even for an SSH remote.
        Some(_) => (format!("{site}/{repository}.git"), true),
    };
    Ok(Some(Location { kind, repository, api, git, git_takes_token }))
}

#[cfg(test)]
mod tests;
