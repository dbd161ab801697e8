//! A description's images, as attachments of the pull request.

use std::collections::BTreeMap;

use serde::Deserialize;
use ureq::http::Method;

use super::Gitea;
use crate::model::{PullNumber, Result};
use crate::tracker::Image;

const OWN: &str = "dispatch-example-";

#[derive(Deserialize)]
struct Attachment {
    id: u64,
    name: String,
    browser_download_url: String,
}

impl Gitea {
    pub(super) fn attach_images(
        &self,
        pull: PullNumber,
        images: &BTreeMap<String, Image>,
    ) -> Result<BTreeMap<String, String>> {
        let path = format!("issues/{pull}/assets");
        let mut earlier: Vec<Attachment> = self.http.get(&path)?.read::<Option<_>>()?.unwrap_or_default();

        let mut urls = BTreeMap::new();
        for (key, image) in images {
            let name = format!("{OWN}{key}.{}", image.extension);
            let attachment = match earlier.iter().position(|attachment| attachment.name == name) {
                Some(position) => earlier.remove(position),
                None => self.http.upload(&path, &name, &image.bytes)?.read()?,
            };
            urls.insert(key.clone(), attachment.browser_download_url);
        }

        // Gitea would show them below the description, although they are of an earlier commit.
        for outdated in earlier.iter().filter(|attachment| attachment.name.starts_with(OWN)) {
            self.http.write(Method::DELETE, &format!("{path}/{}", outdated.id), None)?;
        }
        Ok(urls)
    }
}
