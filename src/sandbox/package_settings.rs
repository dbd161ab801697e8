//! A package manager's settings, fit to be shown in the sandbox: a mirror stays, and what could be a credential goes.

use toml::{Table, Value};

use crate::rules::secrets;

pub fn without_credentials(file_name: &str, text: &str) -> String {
    if !file_name.ends_with(".toml") {
        return text.split_inclusive('\n').filter(|line| !is_suspect(line)).collect();
    }
    // By key and not by line, since a value can take several.
    let mut table: Table = text.parse().unwrap_or_default();
    clean(&mut table);
    table.to_string()
}

fn clean(table: &mut Table) {
    table.retain(|key, value| match value {
        Value::Table(inner) if !is_suspect(key) => {
            clean(inner);
            true
        }
        Value::String(text) => !is_suspect(&format!("{key}={text}")),
        _ => !is_suspect(&format!("{key}={value}")),
    });
}

fn is_suspect(setting: &str) -> bool {
    let lower = setting.to_lowercase();
    let value = lower.split_once('=').map_or(&*lower, |(_, value)| value);
    let has_login = value.split("://").any(|address| address.split('/').next().is_some_and(|host| host.contains('@')));
    has_login
        || ["token", "auth", "password", "secret", "key"].iter().any(|word| lower.contains(word))
        || secrets::in_assignment(setting).is_some()
        || !secrets::find(setting, &[]).is_empty()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mirror_stays_and_credentials_go_whole() {
        let kept = "@scope:registry=https://mirror.example/npm/\n";
        let npm = format!(
            "{kept}//mirror.example/:_authToken=x\nproxy=me:dummy@proxy.example:3128\nregistry=https://me@a.example/\n"
        );
        assert_eq!(without_credentials(".npmrc", &npm), kept);

        let kept = "[source.mirror]\nregistry = 'sparse+https://mirror.example/'\n[registry]\n[env]\nCC = 'clang'\n";
        let providers = "[registry]\nglobal-credential-providers = [\n'cargo:token',\n'cargo:libsecret']\n";
        let cargo =
            format!("{}GH_PAT = 'dummy12345'\nX = 'ghp_{}'\n", kept.replace("[registry]\n", providers), "A".repeat(36));
        assert_eq!(without_credentials("config.toml", &cargo).parse::<Table>().unwrap(), kept.parse().unwrap());
    }
}
