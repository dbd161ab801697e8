//! The files that an example writes. They are kept with the task, and the forge gets the images.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::context::Job;
use crate::host::{files, secrets};
use crate::model::{Artifact, Digest, Event, Halt, Result};
use crate::tracker::Image;

/// For one run.
const MOST_FILES: usize = 10;
const LARGEST_FILE: u64 = 5_000_000;
const DEEPEST_FOLDER: usize = 3;
const LONGEST_NAME: usize = 100;

/// Copies what may be kept of a folder that untrusted code has written. Also returns how many entries may not.
pub fn keep(from: &Path, to: &Path) -> Result<(Vec<Artifact>, usize)> {
    files::remove(to)?;
    let entries = if is_folder(from) { entries(from, DEEPEST_FOLDER) } else { Vec::new() };

    let mut kept = Vec::new();
    for path in &entries {
        if kept.len() == MOST_FILES {
            break;
        }
        let name = safe_name(path.strip_prefix(from)?);
        let Some(bytes) = content(path) else { continue };
        // Two names may have become one.
        if !to.join(&name).exists() && files::write(&to.join(&name), &bytes).is_ok() {
            kept.push(Artifact { name, digest: Digest::of([&bytes]), is_image: Image::recognise(bytes).is_some() });
        }
    }
    let left_out = entries.len() - kept.len();
    Ok((kept, left_out))
}

fn is_folder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|found| found.is_dir())
}

fn entries(folder: &Path, depth: usize) -> Vec<PathBuf> {
    let within = |path: PathBuf| if depth > 0 && is_folder(&path) { entries(&path, depth - 1) } else { vec![path] };
    files::list(folder).unwrap_or_default().into_iter().flat_map(within).collect()
}

/// It means nothing to Markdown, HTML or a terminal.
fn safe_name(path: &Path) -> String {
    let safe = |letter: char| if letter.is_alphanumeric() || "._-/ ".contains(letter) { letter } else { '_' };
    let name: String = secrets::mask(&path.to_string_lossy()).chars().map(safe).collect();
    let end = name.ceil_char_boundary(name.len().saturating_sub(LONGEST_NAME));
    // A cut must not leave a path that leads out of the folder.
    if end == 0 { name } else { format!("_{}", &name[end..]) }
}

/// None for a link or a device, a large file, or one with a secret that masking would damage.
fn content(path: &Path) -> Option<Vec<u8>> {
    path.symlink_metadata().ok().filter(|found| found.is_file() && found.len() <= LARGEST_FILE)?;
    let bytes = std::fs::read(path).ok()?;

    let text = String::from_utf8_lossy(&bytes);
    let masked = secrets::mask(&text);
    if masked == text {
        return Some(bytes);
    }
    (text.as_bytes() == bytes).then(|| masked.into_bytes())
}

/// Gives the forge the images that the description is about to show. If that fails, the description only names them.
pub fn upload(job: &mut Job) -> Result<()> {
    let task = job.task();
    let is_described =
        task.is_handed_off() || task.is_landing() && task.delivery.published.as_ref() == Some(task.head());
    if !is_described {
        return Ok(());
    }
    let Some(pull) = &task.delivery.pull else { return Ok(()) };

    let mut paths = BTreeMap::new();
    for run in task.comparisons().flat_map(|comparison| comparison.runs()) {
        paths.extend(run.images().map(|image| (image.digest.to_string(), job.folder.artifact(run, image))));
    }
    let uploaded = &task.evidence.examples.urls;
    if paths.keys().eq(uploaded.keys()) {
        return Ok(());
    }

    let read = |(digest, path)| Some((digest, Image::recognise(std::fs::read(path).ok()?)?));
    let images: BTreeMap<String, Image> = paths.into_iter().filter_map(read).collect();
    if images.is_empty() && uploaded.is_empty() {
        return Ok(());
    }
    match job.project.forge.host_images(pull.number, &images) {
        Ok(urls) if urls == *uploaded => Ok(()),
        Ok(urls) => job.record(Event::ImagesUploaded { urls }),
        Err(halt @ (Halt::Interrupted(_) | Halt::Lease(_))) => Err(halt),
        Err(halt) => job.record(Event::ImagesRefused { why: halt.to_string() }),
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn only_plain_files_within_the_limits_are_kept_and_no_secret() {
        let root = tempfile::tempdir().unwrap();
        let from = root.path().join("from");
        let to = root.path().join("to");
        let secret = "a-secret-of-the-artifacts-test";
        secrets::learn(secret);
        files::write(&root.path().join("private/key"), "private").unwrap();
        files::write(&from.join("a/page.png"), b"\x89PNG").unwrap();
        files::write(&from.join("b|`.png"), format!("text with {secret}")).unwrap();
        files::write(&from.join("c-binary"), [b"\x89PNG", secret.as_bytes()].concat()).unwrap();
        files::write(&from.join("d-large"), vec![0; LARGEST_FILE as usize + 1]).unwrap();
        symlink(root.path().join("private/key"), from.join("e-link")).unwrap();
        symlink(root.path().join("private"), from.join("f-folder")).unwrap();
        (0..9).for_each(|number| files::write(&from.join(format!("g{number}")), "").unwrap());

        let (kept, left_out) = keep(&from, &to).unwrap();

        let names: Vec<_> = kept.iter().map(|file| (file.name.as_str(), file.is_image)).collect();
        assert_eq!(names[..3], [("a/page.png", true), ("b__.png", false), ("g0", false)]);
        assert_eq!((kept.len(), left_out), (MOST_FILES, 5));
        let text = files::read_text(&to.join("b__.png")).unwrap().unwrap();
        assert!(text.starts_with("text with ") && !text.contains(secret));
        assert_eq!(keep(&from.join("f-folder"), &to).unwrap(), (Vec::new(), 0));
    }
}
