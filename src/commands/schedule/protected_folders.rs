//! The folders that macOS keeps from a background job, although a terminal can read them.

use std::path::{Path, PathBuf};

const IN_HOME: [(&str, &str); 5] = [
    ("documents", "Documents"),
    ("desktop", "Desktop"),
    ("downloads", "Downloads"),
    ("library/mobile documents", "iCloud Drive"),
    ("library/cloudstorage", "a cloud storage folder"),
];

/// The name of the protected place that holds `path`. Both paths are absolute, with links resolved.
pub fn holding(path: &Path, home: &Path) -> Option<&'static str> {
    let path = comparable(path);
    let home = comparable(home);
    let in_home = IN_HOME.iter().find(|(folder, _)| path.starts_with(home.join(folder))).map(|(_, name)| *name);
    // The startup disk's entry there is a link to `/`.
    in_home.or(path.starts_with("/volumes").then_some("an external or network volume"))
}

/// The usual file system ignores letter case, and shows the data volume at two paths.
fn comparable(path: &Path) -> PathBuf {
    let path = PathBuf::from(path.to_string_lossy().to_lowercase());
    Path::new("/").join(path.strip_prefix("/system/volumes/data").unwrap_or(&path))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_folders_that_macos_protects_are_named() {
        let rows = [
            ("/Users/ana/Documents/shop", Some("Documents")),
            ("/users/Ana/desktop", Some("Desktop")),
            ("/System/Volumes/Data/Users/ana/Downloads/shop", Some("Downloads")),
            ("/Users/ana/Library/Mobile Documents/com~apple~CloudDocs/shop", Some("iCloud Drive")),
            ("/Users/ana/Library/CloudStorage/Dropbox/shop", Some("a cloud storage folder")),
            ("/Volumes/Work/shop", Some("an external or network volume")),
            ("/System/Volumes/Data/Users/ana/code", None),
            ("/Users/ana/Documents-old/shop", None),
            ("/Users/ana/code/Documents", None),
            ("/Users/ana/Library/Logs", None),
            ("/Users/ana", None),
        ];
        for (path, expected) in rows {
            assert_eq!(holding(Path::new(path), Path::new("/Users/ana/")), expected, "{path}");
        }
    }
}
