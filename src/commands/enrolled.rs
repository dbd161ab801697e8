//! Lists the repositories for which this user has dispatch state.

use std::path::{Path, PathBuf};

use crate::context::Repository;
use crate::host::files;
use crate::model::Result;
use crate::store::{Enrolment, Store};

pub struct Enrolled {
    /// Its checkout or, if even that is unknown, its state.
    pub folder: PathBuf,
    pub config_folder: Option<PathBuf>,
    pub repository: Result<Repository, Absence>,
}

#[derive(strum::Display)]
pub enum Absence {
    /// The checkout was deleted or replaced by another repository. Holds the path of its state.
    #[strum(to_string = "the checkout no longer exists; to remove it from this list, delete {0}")]
    Gone(String),
    #[strum(to_string = "{0}")]
    Broken(String),
}

/// Sorted by folder. An error in one repository does not hide the others.
pub fn all() -> Result<Vec<Enrolled>> {
    let mut all = Vec::new();
    for state in files::list(&Store::root()?)?.into_iter().filter(|state| state.is_dir()) {
        all.push(match files::read_json(&Enrolment::file(&state)) {
            Ok(None) => continue,
            Ok(Some(Enrolment { checkout, config_folder })) => {
                Enrolled { repository: caught(find(&checkout, &state))?.flatten(), folder: checkout, config_folder }
            }
            Err(error) => {
                Enrolled { folder: state, config_folder: None, repository: Err(Absence::Broken(format!("{error}"))) }
            }
        });
    }
    all.sort_by(|one, other| one.folder.cmp(&other.folder));
    Ok(all)
}

/// Confines an error to its repository. Only Ctrl-C is passed on.
pub fn caught<T>(result: Result<T>) -> Result<Result<T, Absence>> {
    match result {
        Err(error) if error.is_interrupt() => Err(error),
        result => Ok(result.map_err(|error| Absence::Broken(format!("{error}")))),
    }
}

fn find(checkout: &Path, state: &Path) -> Result<Result<Repository, Absence>> {
    let gone = Absence::Gone(state.display().to_string());
    if !checkout.join(".git").try_exists()? {
        return Ok(Err(gone));
    }
    let repository = Repository::find(checkout)?;
    Ok(if repository.state()? == state { Ok(repository) } else { Err(gone) })
}
