//! Finds the code behind a test's id, by its file and its groups, since many tests may share a name.

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use crate::evidence::runners;
use crate::evidence::test_text::{Code, File, bodies_in, names_of, without_mentions};
use crate::model::{TestRun, test_group, test_name};

/// An id has more than one if several tests share it, or if nothing tells which is its own.
pub type Bodies = Rc<[Rc<Code>]>;

/// The tests with some names, in one version of the changed files.
#[derive(Default)]
pub struct Places {
    by_id: HashMap<String, Bodies>,
    /// How often a name is written with this code.
    copies: HashMap<(String, Rc<Code>), usize>,
}

/// A name, and as much as is known of where it is: the file's position, and then the groups.
type Place<'a> = (&'a str, Option<usize>, Option<Vec<&'a str>>);

impl Places {
    /// Of those `ids` that the `run` has.
    pub fn of(run: &TestRun, ids: &[String], files: &[File]) -> Self {
        let names = names_of(ids);
        let all = run.reports.values().flat_map(|report| report.tests.keys());
        let groups: BTreeSet<&str> = all.flat_map(|id| groups_of(id)).collect();

        let mut places = Self::default();
        let mut written: HashMap<Place, Vec<Rc<Code>>> = HashMap::new();
        let mut files_of: HashMap<&String, Vec<usize>> = HashMap::new();
        for (position, file) in files.iter().enumerate() {
            let bodies = bodies_in(file, &names, &groups);
            if !bodies.is_empty() {
                let here = runners::tests_in(run, file.0, &file.1);
                here.into_iter().for_each(|id| files_of.entry(id).or_default().push(position));
            }
            for body in bodies {
                let code = Rc::new(body.code);
                *places.copies.entry((body.name.into(), code.clone())).or_default() += 1;
                for (file, groups) in [(Some(position), Some(body.groups)), (Some(position), None), (None, None)] {
                    written.entry((body.name, file, groups)).or_default().push(code.clone());
                }
            }
        }

        let written: HashMap<Place, Bodies> =
            written.into_iter().map(|(place, uses)| (place, without_mentions(uses).into())).collect();
        for id in ids.iter().filter(|id| run.has_test(id)) {
            let candidates = files_of.get(id).into_iter().flatten().copied();
            let file = candidates.max_by_key(|position| shared_folders(files[*position].0, id));
            if let Some(code) = narrowest_first(id, file).find_map(|place| written.get(&place)) {
                places.by_id.insert(id.clone(), code.clone());
            }
        }
        places
    }

    /// The code of this id, less what it also has in the `other` version.
    pub fn beyond(&self, other: &Self, id: &str) -> Bodies {
        let own = self.by_id.get(id).cloned().unwrap_or_default();
        let Some(others) = other.by_id.get(id) else { return own };
        own.iter().filter(|code| !others.contains(code)).cloned().collect()
    }

    pub fn copies(&self, id: &str, code: &Rc<Code>) -> usize {
        self.copies.get(&(test_name(id).into(), code.clone())).copied().unwrap_or_default()
    }
}

fn groups_of(id: &str) -> Vec<&str> {
    let group = test_group(id);
    let parts = group.split("::").flat_map(|part| part.split(" > "));
    let mut groups: Vec<&str> = if id.contains("::") { parts.collect() } else { group.split('.').collect() };
    groups.retain(|group| !group.is_empty());
    groups
}

/// An id starts with groups that no file spells out, such as its package.
fn narrowest_first(id: &str, file: Option<usize>) -> impl Iterator<Item = Place<'_>> {
    let name = test_name(id);
    let groups = groups_of(id);
    let innermost = (0..=groups.len()).map(move |first| (name, file, Some(groups[first..].to_vec())));
    innermost.chain([(name, file, None), (name, None, None)])
}

/// A runner may take a file for that of another package's test of the same name.
fn shared_folders(path: &str, id: &str) -> isize {
    let parts: BTreeSet<&str> = test_group(id).split(['/', '.', ':']).collect();
    path.rsplit('/').skip(1).map(|folder| if parts.contains(folder) { 1 } else { -1 }).sum()
}
