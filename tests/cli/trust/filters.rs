//! A filter that decrypts files when they are checked out.

use crate::support::{Text, World};

const ROT13: &str = "tr a-z n-za-m";

#[test]
fn doctor_and_init_warn_only_of_a_filter_that_shows_more_than_the_commit() {
    let attributes = "*.key filter=crypt\n*.md filter=tidy eol=crlf\n*.sh filter=absent\n";
    let world = World::builder().file(".gitattributes", attributes).build();
    world.git(&["config", "filter.tidy.smudge", "cat"]);
    world.git(&["config", "filter.crypt.clean", ROT13]);
    world.write("repo/vault/deploy.key", "plain words\n");
    world.commit("Add an encrypted file");
    let doctor = || world.dispatch(&["doctor"]).ok().stdout;
    let init = |folder| world.dispatch(&["init", "--no-trial", "--config", folder]).ok().stderr;
    doctor().lacks("decrypt");
    init("../locked").lacks("decrypt");

    world.git(&["config", "filter.crypt.smudge", ROT13]);

    for said in [doctor(), init("../unlocked")] {
        said.has("`crypt`").has("vault/deploy.key").has("decrypted").lacks("`tidy`").lacks("plain words");
    }
}
