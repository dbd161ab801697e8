//! Diffs, as the rules read them.

use super::Sha;

/// One file of a diff without context lines.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Change {
    pub path: String,
    pub created: bool,
    pub deleted: bool,
    /// It is a symbolic link after the change.
    pub is_link: bool,
    pub was_link: bool,
    pub hunks: Vec<Hunk>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Hunk {
    /// The first removed line or, when none is removed, the line after which the others are added.
    pub old_line: u32,
    pub new_line: u32,
    pub removed: Lines,
    pub added: Lines,
}

impl Change {
    pub fn added(&self) -> impl Iterator<Item = &str> {
        self.hunks.iter().flat_map(|hunk| hunk.added.iter())
    }

    pub fn removed(&self) -> impl Iterator<Item = &str> {
        self.hunks.iter().flat_map(|hunk| hunk.removed.iter())
    }
}

/// Lines in one buffer. A string for each would take many times the size of a large file.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Lines {
    text: String,
    count: usize,
}

impl Lines {
    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.text.split_terminator('\n')
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn len(&self) -> usize {
        self.count
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }
}

impl<Line: AsRef<str>> Extend<Line> for Lines {
    fn extend<All: IntoIterator<Item = Line>>(&mut self, lines: All) {
        for line in lines {
            self.text.push_str(line.as_ref());
            self.text.push('\n');
            self.count += 1;
        }
    }
}

impl<Line: AsRef<str>> FromIterator<Line> for Lines {
    fn from_iter<All: IntoIterator<Item = Line>>(all: All) -> Self {
        let mut lines = Self::default();
        lines.extend(all);
        lines
    }
}

/// A path's mode and object in a tree. The mode is `000000` where the tree lacks the path.
#[derive(Debug, Clone, PartialEq)]
pub struct Version {
    pub mode: String,
    pub object: Sha,
}

impl Version {
    pub fn is_absent(&self) -> bool {
        self.mode == "000000"
    }

    pub fn is_file(&self) -> bool {
        self.mode.starts_with("100")
    }

    pub fn is_submodule(&self) -> bool {
        self.mode == "160000"
    }
}

/// One path that differs between two trees, without its content.
#[derive(Debug, Clone, PartialEq)]
pub struct Difference {
    pub path: String,
    pub old: Version,
    pub new: Version,
}
