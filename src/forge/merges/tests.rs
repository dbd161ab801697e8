use std::path::Path;
use std::process::Command;

use super::is_merged;
use crate::git::Git;

/// `code` has two functions with the same long body. The branch `work` fixes the first, and then adds a line to `NEWS`.
const START: &str = r#"
git init -q -b main --template=
git config user.name owner; git config user.email owner@example.org
save() { git add -A; git commit -qm "${1:-Change}"; }
edit() { sed "$1" "$2" >.git/edited; cat .git/edited >"$2"; }
squash() { git merge -q --squash work; }
union() { mkdir -p .git/info; echo 'NEWS merge=union' >.git/info/attributes; }
for name in one two; do printf '%s\n' "$name() {" a b c d wrong e f g h '}'; done >code
echo start >NEWS; save
git switch -qc work
edit '6s/wrong/right/' code; save Fix
echo fixed >>NEWS; save Announce
git switch -q main
echo other >other; save
"#;

fn bash(folder: &Path, script: &str) {
    let mut bash = Command::new("bash");
    bash.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("GIT_CONFIG_NOSYSTEM", "1");
    let output = bash.env("GIT_EDITOR", "true").args(["-ec", script]).current_dir(folder).output().unwrap();
    assert!(output.status.success(), "{script}\n{output:?}");
}

fn is_merged_after(story: &str) -> bool {
    let folder = tempfile::tempdir().unwrap();
    bash(folder.path(), &format!("{START}{story}"));
    let git = Git::in_folder(folder.path()).unwrap();
    let [head, base] = ["work", "main"].map(|branch| git.resolve(branch).unwrap().unwrap());
    is_merged(&git, &head, &base, None).unwrap()
}

#[test]
fn work_that_reached_the_base_unchanged_is_merged() {
    let stories = [
        "git merge work",
        "squash; save",
        "git cherry-pick main..work",
        "squash; save; edit 's/right/better/' code; save; git rm -q NEWS; save",
        "squash; edit 's/two/second/' code; echo more >more; save",
        "git mv code moved; save; squash; save",
        // In two commits that are not the branch's.
        "echo fixed >>NEWS; save; edit '6s/wrong/right/' code; save",
        // Resolved against changes next to it.
        "echo news >>NEWS; save; union; squash; save",
        "echo news >>NEWS; save; union; git cherry-pick main..work; edit 's/right/better/' code; save",
        "edit '5s/d/D/;1d' code; save; edit '5s/wrong/right/' code; echo fixed >>NEWS; save",
        // The rebase puts the two new lines in the other order.
        "echo news >>NEWS; save; union; git switch work; git merge main; git switch main; git cherry-pick work~2 work~1",
        "git switch work; printf '\\0a' >image; chmod +x code; save; git switch main; squash; save",
    ];
    for story in stories {
        assert!(is_merged_after(story), "{story}");
    }
}

#[test]
fn work_that_only_looks_like_the_bases_is_not_merged() {
    let stories = [
        "true",
        "git cherry-pick work",
        // The same patch id, even with context, for the other function.
        "edit '17s/wrong/right/' code; save Fix; git cherry-pick work",
        "edit '17s/wrong/right/' code; echo fixed >>NEWS; save",
        "edit '5s/d/D/;16s/d/D/' code; save; edit '17s/wrong/right/' code; echo fixed >>NEWS; save",
        "edit '1,11d' code; save; edit 's/wrong/right/' code; echo fixed >>NEWS; save",
        // The same patch id, with other indentation.
        "edit '6s/wrong/  right/' code; save; git cherry-pick work",
        // The same author, date and subject; the message that `git merge --squash` proposes.
        "git cherry-pick work~1; edit 's/right/other/' code; git commit -a --amend --no-edit; git cherry-pick work",
        "squash; edit 's/right/other/' code; git commit -a --no-edit",
        "git switch work; chmod +x code; save; git switch main; squash; chmod -x code; save",
        "git switch work; printf '\\0a' >image; save; git switch main; squash; printf '\\0b' >image; save",
        // A merge commit holds work that the rebase dropped.
        "git switch work; git merge --no-commit main; echo more >>NEWS; save; git switch main; git cherry-pick work~2 work~1",
        "git switch work; git revert work work~1; git switch main",
        "git config merge.ours.driver true; echo '* merge=ours' >.gitattributes; echo x >>code; echo x >>NEWS; save",
        "git rm -q code; save; git cherry-pick work",
    ];
    for story in stories {
        assert!(!is_merged_after(story), "{story}");
    }
}
