//! The examples' images, side by side. They are part of the page, which makes no request.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::Frame;
use crate::commands::report::figures::TaskRecord;
use crate::model::{Artifact, ExampleRun};
use crate::render::text::line;
use crate::tracker::Image;

/// For all of a page's images.
pub const MOST_BYTES: usize = 20_000_000;

/// An image that is gone, or larger than the `room` that is left, has no address.
pub fn images(record: &TaskRecord, frame: &Frame, room: &mut usize) -> Value {
    let mut address = |run: &ExampleRun, file: Option<&Artifact>| {
        let image = Image::recognise((frame.read)(&record.folder.artifact(run, file?))?)?;
        *room = room.checked_sub(image.bytes.len())?;
        let kind = image.extension.replace("jpg", "jpeg");
        Some(format!("data:image/{kind};base64,{}", BASE64_STANDARD.encode(image.bytes)))
    };

    let mut pairs = Vec::new();
    for comparison in record.task.comparisons() {
        let command = line(&comparison.example.command, 200);
        for (name, [before, after]) in comparison.image_pairs() {
            let before = address(&comparison.before, before);
            let after = address(&comparison.after, after);
            let pair = json!({ "name": name, "command": command, "before": before, "after": after });
            if (before.is_some() || after.is_some()) && !pairs.contains(&pair) {
                pairs.push(pair);
            }
        }
    }
    pairs.into()
}
