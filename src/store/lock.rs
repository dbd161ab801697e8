use std::fs::{File, OpenOptions, TryLockError};
use std::path::Path;
use std::time::{Duration, Instant};

use crate::host::{files, process};
use crate::model::{Context, Result};

/// Held until dropped, or until the process dies. Lock files stay in place, since removing one would race.
pub struct Lock {
    _file: File,
}

impl Lock {
    pub fn take(path: &Path) -> Result<Self> {
        let file = open(path)?;
        file.lock().with_context(|| files::cannot("lock", path))?;
        Ok(Self { _file: file })
    }

    /// None if another process holds it for longer than `patience`.
    pub fn take_within(path: &Path, patience: Duration) -> Result<Option<Self>> {
        let file = open(path)?;
        let start = Instant::now();
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(Some(Self { _file: file })),
                Err(TryLockError::WouldBlock) if start.elapsed() >= patience => return Ok(None),
                Err(TryLockError::WouldBlock) => process::sleep(Duration::from_millis(5))?,
                Err(TryLockError::Error(error)) => return Err(error).with_context(|| files::cannot("lock", path)),
            }
        }
    }

    pub fn is_held(path: &Path) -> bool {
        File::open(path).is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }
}

fn open(path: &Path) -> Result<File> {
    path.parent().map_or(Ok(()), files::private_folder)?;
    OpenOptions::new().create(true).append(true).open(path).with_context(|| files::cannot("open", path))
}
