//! Versioned, append-only JSON Lines. A line counts once its newline is written.

use std::fs::{File, OpenOptions};
use std::io::Write;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::host::files;
use crate::model::{Blame, Context, Halt, Result};

/// The newest readable version. A line is written with the oldest version that can hold it.
const VERSION: u32 = 4;

#[derive(Serialize, Deserialize)]
struct Line<T> {
    v: u32,
    #[serde(flatten)]
    value: T,
}

pub fn encode(value: &impl Serialize) -> Result<String> {
    encode_as(1, value)
}

pub fn encode_as(version: u32, value: &impl Serialize) -> Result<String> {
    Ok(serde_json::to_string(&Line { v: version, value })? + "\n")
}

/// The whole lines from `offset` on, and the offset after them.
pub fn read<T: DeserializeOwned>(path: &Path, offset: u64) -> Result<(Vec<T>, u64)> {
    let bytes = whole_lines(path, offset)?;
    Ok((decode_each(&bytes, path).collect::<Result<_>>()?, offset + bytes.len() as u64))
}

/// For files whose lines are independent of each other, so that a damaged line can be skipped.
pub fn read_intact<T: DeserializeOwned>(path: &Path) -> Result<Vec<T>> {
    decode_each(&whole_lines(path, 0)?, path)
        .filter(|line| !line.as_ref().is_err_and(Halt::concerns_one_task))
        .collect()
}

fn whole_lines(path: &Path, offset: u64) -> Result<Vec<u8>> {
    let Some(file) = files::if_present(File::open(path), path)? else { return Ok(Vec::new()) };
    let mut bytes = vec![0; whole_length(&file)?.saturating_sub(offset) as usize];
    file.read_exact_at(&mut bytes, offset).with_context(|| files::cannot("read", path))?;
    Ok(bytes)
}

fn decode_each<T: DeserializeOwned>(bytes: &[u8], path: &Path) -> impl Iterator<Item = Result<T>> {
    let lines = bytes.split(|byte| *byte == b'\n').enumerate().filter(|(_, line)| !line.trim_ascii().is_empty());
    lines.map(|(index, line)| decode(line, index, path))
}

fn decode<T: DeserializeOwned>(line: &[u8], index: usize, path: &Path) -> Result<T> {
    let known = serde_json::from_slice::<Line<T>>(line);
    let version_alone = |_| serde_json::from_slice::<Line<serde_json::Value>>(line).map(|line| line.v);
    let version = known.as_ref().map(|line| line.v).or_else(version_alone);
    if version.is_ok_and(|version| version > VERSION) {
        let fact = format!("{} was written by a newer dispatch", path.display());
        return Err(Blame::Machine.fault(fact, "upgrade dispatch"));
    }
    known.map(|line| line.value).map_err(|error| {
        let place = format!("line {} of {}", index + 1, path.display());
        let error = error.to_string();
        // Damage rarely leaves valid JSON with one new name in it. A newer release does.
        match error.strip_prefix("unknown variant ").and_then(|rest| rest.split(',').next()) {
            Some(name) => Blame::Task.fault(
                format!("{place} has the unknown value {name}, so a newer dispatch probably wrote it"),
                "upgrade dispatch",
            ),
            None => Blame::Task.fault(format!("{place} is damaged ({error})"), "fix or delete that line"),
        }
    })
}

/// The file's length, without a last line that a crash left incomplete.
fn whole_length(file: &File) -> Result<u64> {
    let mut end = file.metadata()?.len();
    let mut block = [0; 4096];
    while end > 0 {
        let start = end.saturating_sub(block.len() as u64);
        let read = file.read_at(&mut block[..(end - start) as usize], start)?;
        if let Some(position) = block[..read].iter().rposition(|byte| *byte == b'\n') {
            return Ok(start + position as u64 + 1);
        }
        end = start;
    }
    Ok(0)
}

/// Returns the file, so that the caller can choose to sync it.
pub fn append(path: &Path, line: &str) -> Result<File> {
    let append = || {
        let mut file = OpenOptions::new().read(true).append(true).create(true).mode(0o600).open(path)?;
        file.lock()?;
        let whole = whole_length(&file)?;
        if whole < file.metadata()?.len() {
            file.set_len(whole)?;
        }
        file.write_all(line.as_bytes())?;
        file.unlock()?;
        Result::<_>::Ok(file)
    };
    append().with_context(|| files::cannot("write", path))
}
