//! Reads the files of a diff, and tells which are tests.

use super::runners;
use super::split::{self, ChangedFile, TestFiles};
use crate::context::Project;
use crate::model::{Check, Result, Sha, TestRun};
use crate::rules::diff::file_kind::{FileKind, file_kind};

/// `named_run` is a run of the whole suite, if the tests have names.
pub fn changed_files(project: &Project, from: &Sha, to: &Sha, named_run: Option<&TestRun>) -> Result<Vec<ChangedFile>> {
    let Project { git, config, .. } = project;
    let tests = TestFiles::new(&config.evidence.tests)?;
    let command = &config.checks[Check::TEST];
    let is_run = |path: &str| match named_run {
        Some(run) => file_kind(path) == FileKind::Docs && runners::names_file(run, path),
        None => split::selects_tests(path, command),
    };

    let mut files = Vec::new();
    for change in git.changes(from, to)? {
        let path = change.path.as_str();
        let is_test = tests.has(path) || !tests.excludes(path) && is_run(path);
        files.push(ChangedFile { change, is_test, texts: None });
    }

    // A whole new file is one hunk, unless it has tests inside.
    let is_wanted = |ChangedFile { change, is_test, .. }: &&mut ChangedFile| {
        let is_edited = !change.created && !change.deleted && !change.hunks.is_empty();
        let has_code =
            !is_test && !change.is_link && !matches!(file_kind(&change.path), FileKind::Docs | FileKind::Lock);
        has_code && (is_edited || change.path.ends_with(".rs"))
    };
    let wanted: Vec<&mut ChangedFile> = files.iter_mut().filter(is_wanted).collect();
    let paths: Vec<&str> = wanted.iter().map(|file| file.change.path.as_str()).collect();
    let texts = git.read_texts(from, &paths)?.into_iter().zip(git.read_texts(to, &paths)?);
    for (file, (old, new)) in wanted.into_iter().zip(texts) {
        // Git cannot be asked for a file by every name that it can store.
        if old.is_some() || new.is_some() {
            file.texts = Some((old.unwrap_or_default(), new.unwrap_or_default()));
        }
    }
    Ok(files)
}

/// Empty for a file that the commit lacks.
pub(super) fn texts(project: &Project, commit: &Sha, paths: &[&str]) -> Result<Vec<String>> {
    Ok(project.git.read_texts(commit, paths)?.into_iter().map(Option::unwrap_or_default).collect())
}
