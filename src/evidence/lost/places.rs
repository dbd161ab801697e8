//! Finds the code behind a test's id, by its file and its groups, since many tests may share a name.

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use crate::evidence::runners;
use crate::evidence::test_text::{Body, Code, File, bodies_in, names_of, without_mentions};
use crate::model::{TestRun, test_group, test_name};

/// An id has more than one if several tests share it, or if nothing tells which is its own.
pub type Bodies = Rc<[Rc<Code>]>;

/// The tests with some names, in one version of the changed files.
#[derive(Default)]
pub struct Places {
    /// Positions in `written`.
    by_id: HashMap<String, usize>,
    written: Vec<Written>,
    /// The path of each copy of a name with this code.
    copies: HashMap<(String, Rc<Code>), Vec<String>>,
    /// The files that are not empty.
    paths: BTreeSet<String>,
}

/// What one place holds.
struct Written {
    name: String,
    path: Option<String>,
    bodies: Bodies,
}

/// A name, and as much as is known of where it is: the file's position, and the groups.
type Place<'a> = (&'a str, Option<usize>, Option<Vec<&'a str>>);

impl Places {
    /// Of those `ids` that the `run` has.
    pub fn of(run: &TestRun, ids: &[String], files: &[File]) -> Self {
        let names = names_of(ids);
        let all = run.reports.values().flat_map(|report| report.tests.keys());
        let groups: BTreeSet<&str> = all.flat_map(|id| groups_of(id)).collect();

        let paths = files.iter().filter(|(_, text)| !text.is_empty()).map(|(path, _)| path.to_string()).collect();
        let mut places = Self { paths, ..Self::default() };
        let mut written: HashMap<Place, Vec<Rc<Code>>> = HashMap::new();
        let mut files_of: HashMap<&String, Vec<usize>> = HashMap::new();
        for (position, file) in files.iter().enumerate() {
            let bodies = bodies_in(file, &names, &groups);
            let here = if bodies.is_empty() { Vec::new() } else { runners::tests_in(run, file.0, &file.1) };
            let names_here: BTreeSet<&str> = here.iter().map(|id| test_name(id)).collect();
            here.into_iter().for_each(|id| files_of.entry(id).or_default().push(position));

            for Body { name, groups, code } in bodies {
                let code = Rc::new(code);
                places.copies.entry((name.into(), code.clone())).or_default().push(file.0.into());
                // What no test of this file accounts for may belong to any, as a mixin's test does.
                let file = names_here.contains(name).then_some(position);
                for groups in [Some(groups), None] {
                    written.entry((name, file, groups)).or_default().push(code.clone());
                }
            }
        }

        let mut positions = HashMap::new();
        for (place, uses) in written {
            let path = place.1.map(|position| files[position].0.into());
            places.written.push(Written { name: place.0.into(), path, bodies: without_mentions(uses).into() });
            positions.insert(place, places.written.len() - 1);
        }
        for id in ids.iter().filter(|id| run.has_test(id)) {
            let candidates = files_of.get(id).into_iter().flatten().copied();
            let file = candidates.max_by_key(|position| shared_folders(files[*position].0, id));
            let found = narrowest_first(id, file).chain(narrowest_first(id, None)).find_map(|it| positions.get(&it));
            places.by_id.extend(found.map(|position| (id.clone(), *position)));
        }
        places
    }

    /// Of several bodies in one place, those that a `later` version lacks are the ones that a lost test may have had.
    pub fn narrowed_by(mut self, later: &Self) -> Self {
        for Written { name, bodies, .. } in &mut self.written {
            let is_gone = |code: &&Rc<Code>| {
                let key = (name.clone(), Rc::clone(code));
                later.copies.get(&key).map(Vec::len) < self.copies.get(&key).map(Vec::len)
            };
            let gone: Bodies = bodies.iter().filter(is_gone).cloned().collect();
            if !gone.is_empty() {
                *bodies = gone;
            }
        }
        self
    }

    /// The code of this id, less what it also has in the `other` version.
    pub fn beyond(&self, other: &Self, id: &str) -> Bodies {
        let own = self.bodies_of(id).cloned().unwrap_or_default();
        let Some(others) = other.bodies_of(id) else { return own };
        own.iter().filter(|code| !others.contains(code)).cloned().collect()
    }

    fn bodies_of(&self, id: &str) -> Option<&Bodies> {
        Some(&self.written[*self.by_id.get(id)?].bodies)
    }

    /// That of the file with its code, if the runner places it there too.
    pub fn path_of(&self, id: &str) -> Option<&String> {
        self.written[*self.by_id.get(id)?].path.as_ref()
    }

    pub fn has_file(&self, path: &str) -> bool {
        self.paths.contains(path)
    }

    /// The path of each test that has this id's name and this code.
    pub fn copies(&self, id: &str, code: &Rc<Code>) -> &[String] {
        self.copies.get(&(test_name(id).into(), code.clone())).map_or(&[], Vec::as_slice)
    }
}

/// An id may start with a dotted class, and a Rust doctest has a dash before its item.
fn groups_of(id: &str) -> Vec<&str> {
    let (start, rest) = test_group(id).split_once("::").unwrap_or((test_group(id), ""));
    let rest = rest.split("::").flat_map(|part| part.split(" > ")).flat_map(|part| part.rsplit(".rs - ").next());
    start.split('.').chain(rest).filter(|group| !group.is_empty()).collect()
}

/// An id starts with groups that no file spells out, such as its package.
fn narrowest_first(id: &str, file: Option<usize>) -> impl Iterator<Item = Place<'_>> {
    let name = test_name(id);
    let groups = groups_of(id);
    let innermost = (0..=groups.len()).map(move |first| (name, file, Some(groups[first..].to_vec())));
    innermost.chain([(name, file, None)])
}

/// A runner may take a file for that of another package's test of the same name.
fn shared_folders(path: &str, id: &str) -> isize {
    let parts: BTreeSet<&str> = test_group(id).split(['/', '.', ':']).collect();
    path.rsplit('/').skip(1).map(|folder| if parts.contains(folder) { 1 } else { -1 }).sum()
}
