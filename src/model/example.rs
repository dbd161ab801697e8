//! A command that shows the change, and what it did before and after.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::Display;

use super::{Digest, Exit, Sha, Task};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Example {
    /// For bash, from the repository's root. It uses the code as a user would, and runs no tests.
    // A journal masks nothing under `command`, which it takes for a configured one.
    #[serde(rename(serialize = "script"), alias = "script")]
    pub command: String,
    /// Text that the output contains once the change is made.
    pub expected: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Display, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Suggester {
    Premise,
    Builder,
}

#[derive(Debug, Clone, Default)]
pub struct Examples {
    /// The latest that the builder gave.
    pub of_builder: Option<Example>,
    /// The latest of each suggester, whichever commit it was about.
    pub compared: BTreeMap<Suggester, Comparison>,
    /// Where the forge shows each image, by its digest.
    pub urls: BTreeMap<String, String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Comparison {
    pub by: Suggester,
    pub example: Example,
    pub base: Sha,
    /// The head's.
    pub tree: Sha,
    pub before: ExampleRun,
    pub after: ExampleRun,
    /// Going by the head's whole output.
    pub lacks_expected: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ExampleRun {
    /// None if dispatch could not start it. `output` then says why.
    pub exit: Option<Exit>,
    /// A long one lacks its middle.
    pub output: String,
    /// Of the whole output.
    pub digest: Digest,
    /// Names its log, and its folder among the task's artifacts.
    pub log: String,
    pub files: Vec<Artifact>,
    /// How many more it wrote, which were not kept.
    pub left_out: usize,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Artifact {
    /// Its path within the run's folder.
    pub name: String,
    pub digest: Digest,
    pub is_image: bool,
}

impl ExampleRun {
    pub fn log_file(&self) -> String {
        format!("{}.log", self.log)
    }

    /// Completes a sentence that starts with the command.
    pub fn ending(&self) -> String {
        self.exit.map_or("could not be run".into(), |exit| exit.to_string())
    }

    pub fn images(&self) -> impl Iterator<Item = &Artifact> {
        self.files.iter().filter(|file| file.is_image)
    }
}

impl Comparison {
    pub fn runs(&self) -> [&ExampleRun; 2] {
        [&self.before, &self.after]
    }

    pub fn shows_no_difference(&self) -> bool {
        let Self { before, after, .. } = self;
        after.exit.is_some()
            && (before.exit, &before.digest, &before.files) == (after.exit, &after.digest, &after.files)
    }

    /// The images from before and after, by their name.
    pub fn image_pairs(&self) -> BTreeMap<&str, [Option<&Artifact>; 2]> {
        let mut pairs = BTreeMap::<_, [_; 2]>::new();
        for (side, run) in self.runs().into_iter().enumerate() {
            run.images().for_each(|image| pairs.entry(image.name.as_str()).or_default()[side] = Some(image));
        }
        pairs
    }
}

impl Task {
    /// The premise's comes first.
    pub fn suggested_examples(&self) -> impl Iterator<Item = (Suggester, &Example)> {
        let of_premise = self.evidence.premise.as_ref().and_then(|(_, premise)| premise.example.as_ref());
        let all = [(Suggester::Premise, of_premise), (Suggester::Builder, self.evidence.examples.of_builder.as_ref())];
        all.into_iter().filter_map(|(by, example)| Some((by, example?)))
    }

    /// Only those that are about today's examples, base and head.
    pub fn comparisons(&self) -> impl Iterator<Item = &Comparison> {
        self.suggested_examples().filter_map(|(by, example)| {
            let found = self.evidence.examples.compared.get(&by)?;
            let is_of_head = found.base == self.history.base && found.tree == self.history.head.tree;
            (is_of_head && found.example == *example).then_some(found)
        })
    }
}
