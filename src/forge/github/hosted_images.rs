//! GitHub has no API for attachments. So a description's images are in a commit with no parent, under a ref that is no
//! branch. Whoever may read the repository can load them.

use std::collections::BTreeMap;

use super::GitHub;
use crate::forge::Push;
use crate::model::{PullNumber, Result, Sha, bail};
use crate::tracker::Image;

/// With a fixed time, the same images make the same commit.
const IDENTITY: &str = "dispatch <dispatch@localhost> 1000000000 +0000";

impl GitHub {
    pub(super) fn push_images(
        &self,
        pull: PullNumber,
        images: &BTreeMap<String, Image>,
    ) -> Result<BTreeMap<String, String>> {
        let git = &self.remote.git;
        let mut listing = String::new();
        for (key, image) in images {
            listing += &format!("100644 blob {}\t{key}.{}\n", git.store(&image.bytes)?, image.extension);
        }
        let tree: Sha = git.feed(&["mktree"], listing.as_bytes())?.text().parse()?;
        let text = format!("tree {tree}\nauthor {IDENTITY}\ncommitter {IDENTITY}\n\nBefore and after\n");
        let commit: Sha =
            git.feed(&["hash-object", "-w", "-t", "commit", "--stdin"], text.as_bytes())?.text().parse()?;

        if let Push::Refused(why) | Push::Later(why) =
            self.remote.send(&[], &[format!("+{commit}:refs/dispatch/images/{pull}")])?
        {
            bail!("the remote refused the push: {why}");
        }

        let folder = format!("{}/{}/blob/{commit}", self.http.site(), self.location.repository);
        let url =
            |(key, image): (&String, &Image)| (key.clone(), format!("{folder}/{key}.{}?raw=true", image.extension));
        Ok(images.iter().map(url).collect())
    }
}
