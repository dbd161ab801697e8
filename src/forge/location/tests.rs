use super::{Address, Location, locate};
use crate::config::{self, ForgeKind};
use crate::model::Result;

fn find(keys: &str, remote: &str) -> Result<Option<Location>> {
    let keys: config::Forge = toml::from_str(keys).unwrap();
    let address = Address { written: remote.into(), effective: remote.into() };
    locate(&keys, Some(&address), |alias| (alias == "work").then(|| "github.com".into()))
}

#[test]
fn every_spelling_of_a_github_remote_is_the_same_place() {
    let expected = Location {
        kind: ForgeKind::Github,
        repository: "owner/greet.js".into(),
        api: "https://api.github.com".into(),
        git: "https://github.com/owner/greet.js.git".into(),
        git_takes_token: true,
    };
    for remote in [
        "https://github.com/owner/greet.js",
        "https://github.com/owner/greet.js.git",
        "https://github.com/owner/greet.js.git/",
        "https://GitHub.com:443/owner/greet.js/",
        "https://www.github.com/owner/greet.js",
        "https://owner:secret@github.com/owner/greet.js.git",
        "http://github.com/owner/greet.js",
        "git://github.com/owner/greet.js.git",
        "git@github.com:owner/greet.js.git",
        "git@GitHub.com:/owner/greet.js",
        "github.com:owner/greet.js",
        "org-123@github.com:owner/greet.js.git",
        "ssh://git@github.com/owner/greet.js.git",
        "git+ssh://git@github.com/owner/greet.js.git",
        "ssh://git@ssh.github.com:443/owner/greet.js.git",
        "git@work:owner/greet.js.git",
        "work:owner/greet.js",
    ] {
        assert_eq!(find("", remote).unwrap().as_ref(), Some(&expected), "{remote}");
    }
}

#[test]
fn other_hosts_have_their_own_api() {
    let github = "kind = 'github'";
    let gitea = "kind = 'gitea'";
    for (keys, remote, api, git) in [
        (
            "",
            "git@github.example.org:o/r.git",
            "https://github.example.org/api/v3",
            "https://github.example.org/o/r.git",
        ),
        ("", "firm@firm.ghe.com:o/r.git", "https://api.firm.ghe.com", "https://firm.ghe.com/o/r.git"),
        ("", "https://codeberg.org/o/r", "https://codeberg.org/api/v1", "https://codeberg.org/o/r.git"),
        (github, "https://example.org:8443/o/r", "https://example.org:8443/api/v3", "https://example.org:8443/o/r.git"),
        (gitea, "ssh://git@example.org:2222/o/r.git", "https://example.org/api/v1", "https://example.org/o/r.git"),
        (gitea, "http://example.org/git/o/r.git", "http://example.org/git/api/v1", "http://example.org/git/o/r.git"),
        (
            "api_url = 'https://example.org/api/v3/'",
            "box:o/r",
            "https://example.org/api/v3",
            "https://example.org/o/r.git",
        ),
    ] {
        let found = find(keys, remote).unwrap().unwrap();
        assert_eq!((&*found.repository, &*found.api, &*found.git), ("o/r", api, git), "{remote}");
    }
}

#[test]
fn git_takes_the_token_only_to_the_forges_own_host() {
    let keys = "api_url = 'https://example.org/api/v3'\nrepo = 'o/r'";
    for remote in
        ["https://mirror.example.org/o/r", "https://example.org:8443/o/r", "http://example.org/o/r", "/srv/r.git"]
    {
        let found = find(keys, remote).unwrap().unwrap();
        assert_eq!((&*found.git, found.git_takes_token), (remote, false));
    }
}

#[test]
fn a_path_on_this_machine_means_the_local_forge() {
    for remote in ["/srv/greet.git", "../greet", "file:///srv/greet.git", "./a:b"] {
        assert_eq!(find("", remote).unwrap(), None, "{remote}");
    }
    assert_eq!(find("kind = 'local'", "git@github.com:o/r.git").unwrap(), None);
}

#[test]
fn a_remote_that_does_not_tell_names_the_key_to_set() {
    for (keys, remote, key) in [
        ("", "git@gitlab.com:o/r.git", "kind"),
        ("", "https://github.com/owner", "forge.repo"),
        ("kind = 'github'\nrepo = 'o/r'", "/srv/r.git", "forge.api_url"),
    ] {
        let error = find(keys, remote).unwrap_err().to_string();
        assert!(error.contains(key), "{remote}: {error}");
    }
}
