//! How the HTTP APIs of the hosted forges differ.

use crate::config::ForgeKind;

pub struct Dialect {
    /// The default API address, given the site's address and its host name.
    pub api: fn(&str, &str) -> String,
    pub auth_scheme: &'static str,
    pub headers: &'static [(&'static str, &'static str)],
    pub page_size: &'static str,
    /// A page of this length may have a successor even if no header says so.
    pub full_page: Option<usize>,
    pub token_variables: &'static [&'static str],
    /// Takes the place of `token_variables` on any host but the public one, which is named first.
    pub self_hosted_variables: Option<(&'static str, &'static [&'static str])>,
    /// Prints the token for the host name that is appended to it.
    pub token_command: Option<&'static str>,
}

pub fn of(kind: ForgeKind) -> Dialect {
    match kind {
        ForgeKind::Github => Dialect {
            api: |site, host| {
                let is_cloud = host == "github.com" || host.ends_with(".ghe.com");
                if is_cloud { format!("https://api.{host}") } else { format!("{site}/api/v3") }
            },
            auth_scheme: "Bearer",
            headers: &[("Accept", "application/vnd.github+json"), ("X-GitHub-Api-Version", "2022-11-28")],
            page_size: "per_page=100",
            full_page: None,
            token_variables: &["GH_TOKEN", "GITHUB_TOKEN"],
            self_hosted_variables: Some(("github.com", &["GH_ENTERPRISE_TOKEN", "GH_TOKEN", "GITHUB_TOKEN"])),
            token_command: Some("gh auth token --hostname"),
        },
        ForgeKind::Gitea => Dialect {
            api: |site, _| format!("{site}/api/v1"),
            auth_scheme: "token",
            headers: &[],
            page_size: "limit=50",
            full_page: Some(50),
            token_variables: &["GITEA_TOKEN"],
            self_hosted_variables: None,
            token_command: None,
        },
        ForgeKind::Local => unreachable!("the local forge has no API"),
    }
}
