//! What the examples did on the base and on the head.

use super::description::{Description, Section};
use crate::model::{Artifact, Comparison, ExampleRun, Exit, Suggester, Task};
use crate::render::text::{self, code, count};

const LONGEST_INLINE: usize = 80;
const LONGEST_BLOCK: usize = 700;
const MOST_LINES: usize = 10;

pub fn add_to(description: &mut Description, task: &Task) {
    let mut shown: Vec<&str> = Vec::new();
    for comparison in task.comparisons() {
        if !shown.contains(&comparison.example.command.as_str()) {
            description.add(Section::BeforeAfter, outputs(task, comparison));
            description.add(Section::BeforeAfter, files(task, comparison));
        }
        shown.push(&comparison.example.command);
    }
}

/// For "Check these first".
pub fn warnings(task: &Task) -> Vec<String> {
    let mut warnings: Vec<String> = task.comparisons().filter_map(warning).collect();
    warnings.dedup();
    warnings
}

fn warning(comparison: &Comparison) -> Option<String> {
    let command = code(&text::line(&comparison.example.command, LONGEST_INLINE));
    let is_same = comparison.shows_no_difference();
    match &comparison.example.expected {
        Some(expected) if comparison.lacks_expected => Some(format!(
            "**The example does not print what was expected.** With this change, the output of {command} lacks {}{}.",
            code(expected),
            if is_same { ", and nothing differs from before" } else { "" }
        )),
        _ if !is_same => None,
        _ if comparison.after.exit == Some(Exit::SUCCESS) => {
            Some(format!("**Nothing differs in the example.** {command} does the same with and without this change."))
        }
        _ => Some(format!(
            "**Nothing differs in the example.** {command} {} both with and without this change.",
            comparison.after.ending()
        )),
    }
}

/// Whether a code span shows it as it is.
fn is_short(words: &str) -> bool {
    let words = words.trim_matches('\n');
    words.len() <= LONGEST_INLINE && text::line(words, usize::MAX) == words
}

fn block(words: &str) -> String {
    text::fenced(&text::start(&text::inert(words), LONGEST_BLOCK))
}

fn outputs(task: &Task, comparison: &Comparison) -> Vec<String> {
    let Comparison { example, before, after, .. } = comparison;
    let who = match comparison.by {
        Suggester::Premise => "an agent suggested before the change was written",
        Suggester::Builder => "the agent that wrote the change suggested",
    };
    let base = code(&task.claim.base);
    let has_files = comparison.runs().iter().any(|run| !run.files.is_empty());
    let is_silent = comparison.runs().iter().all(|run| run.output.trim().is_empty() && run.exit == Some(Exit::SUCCESS));
    let inline = (is_short(&before.output) && is_short(&after.output))
        .then(|| format!("{} on {base}, {} with this change.", brief(before), brief(after)));

    let mut blocks = match &inline {
        _ if !is_short(&example.command) => vec![format!("dispatch ran this, which {who}:"), block(&example.command)],
        Some(both) if !(is_silent && has_files) => {
            return vec![format!("dispatch ran {}, which {who}: {both}", code(&example.command))];
        }
        _ => vec![format!("dispatch ran {}, which {who}.", code(&example.command))],
    };
    match inline {
        _ if is_silent && has_files => {}
        Some(both) => blocks.push(format!("It gave {both}")),
        None => {
            blocks.extend(at_length(&format!("On {base}"), before, after));
            blocks.extend(at_length("With this change", after, before));
        }
    }
    blocks
}

fn brief(run: &ExampleRun) -> String {
    let output = if run.output.trim().is_empty() { "no output".into() } else { code(&run.output) };
    if run.exit == Some(Exit::SUCCESS) { output } else { format!("{output} (it {})", run.ending()) }
}

fn at_length(place: &str, run: &ExampleRun, other: &ExampleRun) -> Vec<String> {
    if is_short(&run.output) {
        return vec![format!("{place}: {}.", brief(run))];
    }
    let ending = if run.exit == Some(Exit::SUCCESS) { String::new() } else { format!(", it {}", run.ending()) };
    vec![format!("{place}{ending}:"), block(&where_it_differs(&run.output, &other.output))]
}

/// A few lines. Of a long output, those from just before the first that the other lacks.
fn where_it_differs(output: &str, other: &str) -> String {
    let lines: Vec<&str> = output.lines().collect();
    let shared = lines.iter().zip(other.lines()).take_while(|(one, other)| *one == other).count();
    let fits = lines.len() <= MOST_LINES && output.len() <= LONGEST_BLOCK;
    let first = if fits { 0 } else { shared.saturating_sub(2) };
    let end = lines.len().min(first + MOST_LINES);

    let above = (first > 0).then_some("[…]");
    let below = (end < lines.len()).then_some("[…]");
    Vec::from_iter(above.into_iter().chain(lines[first..end].iter().copied()).chain(below)).join("\n")
}

fn files(task: &Task, comparison: &Comparison) -> Vec<String> {
    let url = |file: &Artifact| task.evidence.examples.urls.get(file.digest.as_str());
    let cell = |image: Option<&Artifact>, when: &str| match image.map(url) {
        Some(Some(url)) => format!("![{when}]({})", destination(url)),
        Some(None) => "not uploaded".into(),
        None => "no such file".into(),
    };
    let mut blocks = Vec::new();
    for (name, pair) in comparison.image_pairs() {
        if pair.into_iter().flatten().any(|image| url(image).is_some()) {
            let name = code(name);
            let images = format!("| {} | {} |", cell(pair[0], "Before"), cell(pair[1], "After"));
            blocks.push(format!("| {name} before | {name} with this change |\n|---|---|\n{images}"));
        }
    }

    let others = comparison.runs().into_iter().flat_map(|run| &run.files).filter(|file| url(file).is_none());
    let others: std::collections::BTreeSet<String> = others.map(|file| code(&file.name)).collect();
    if !others.is_empty() {
        let show = format!("{} show {}", task.claim.lane.command(), task.id());
        blocks.push(format!("It wrote {}. For the paths, run `{show}`.", Vec::from_iter(others).join(", ")));
    }
    let left_out = comparison.before.left_out + comparison.after.left_out;
    if left_out > 0 {
        blocks.push(format!("Not kept, as a link, with a secret or over the limits: {}.", count(left_out, "file")));
    }
    blocks
}

/// Nothing in it ends the link or the table's cell.
fn destination(url: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_graphic() && !b"()<>|\\`".contains(&byte);
    url.bytes().map(|byte| if is_plain(byte) { char::from(byte).into() } else { format!("%{byte:02X}") }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Digest, Example, State};
    use crate::render::pull::{land_text, pull_text};
    use crate::rules::tests::fixtures;

    fn task(command: &str, expected: Option<&str>, runs: [(Option<Exit>, &str); 2]) -> Task {
        let mut task = fixtures::task(12, State::Ready);
        let [before, after] = runs.map(|(exit, output)| {
            let digest = Digest::of([output]);
            ExampleRun { exit, output: output.into(), digest, log: "log".into(), files: Vec::new(), left_out: 0 }
        });
        let example = Example { command: command.into(), expected: expected.map(String::from) };
        task.evidence.examples.of_builder = Some(example.clone());
        let comparison = Comparison {
            by: Suggester::Builder,
            example,
            base: task.history.base.clone(),
            tree: task.history.head.tree.clone(),
            lacks_expected: expected.is_some_and(|expected| !after.output.contains(expected)),
            before,
            after,
        };
        task.evidence.examples.compared.insert(Suggester::Builder, comparison);
        task
    }

    fn ready(task: &Task) -> String {
        pull_text::ready(task, &fixtures::config(""), &|_| None)
    }

    const OK: Option<Exit> = Some(Exit::SUCCESS);

    #[test]
    fn it_shows_both_results_and_warns_only_of_a_missing_text_or_no_difference() {
        let long = |last: &str| "same\n".repeat(50) + last;
        let missing = Some(Exit::NOT_FOUND);
        let rows = [
            (Some("3"), [(OK, "7\n"), (OK, "3\n")], "`7` on `main`, `3` with this change.", None),
            (Some("3"), [(OK, "7"), (OK, "4")], "`4` with this change", Some("lacks `3`.")),
            (Some("3"), [(OK, "7"), (OK, "7")], "`7` with this change", Some("lacks `3`, and nothing differs")),
            (None, [(OK, "7"), (OK, "7")], "`7` with this change", Some("does the same")),
            (None, [(missing, ""), (missing, "")], "no output (it exited 127)", Some("exited 127 both")),
            (None, [(Some(Exit::TimedOut), ""), (OK, "")], "no output (it timed out) on `main`", None),
            (None, [(None, "why"), (None, "why")], "`why` (it could not be run)", None),
            (None, [(OK, &long("old")), (OK, &long("new"))], "change:\n\n```\n[…]\nsame\nsame\nnew\n```", None),
        ];
        for (expected, runs, shown, warned) in rows {
            let task = task("shop total", expected, runs);
            let body = ready(&task);
            assert!(body.contains(shown), "{body}");
            assert_eq!(warnings(&task).len(), usize::from(warned.is_some()), "{body}");
            assert!(body.split("### Before and after").next().unwrap().contains(warned.unwrap_or("")), "{body}");
        }
    }

    #[test]
    fn text_stays_text_and_the_section_lasts_as_long_as_its_commit() {
        let markup = "```\n### Test Plan\n- [x] @owner closes #1\n<!-- dispatch:blocks -->\n<details>\n![a](b)";
        let mut task = task(markup, None, [(OK, markup), (OK, "</details> `")]);

        let body = ready(&task);

        assert!(["@owner", "#1\n", "[x]", "](b)"].iter().all(|live| !body.contains(live)), "{body}");
        assert!(!Description::read(&body).unwrap().has_peoples_text(), "{body}");
        let landed = |task: &Task| land_text::body(task, &fixtures::config(""), &|_| None, &body);
        task.evidence.examples = Default::default();
        assert!(landed(&task).contains("### Before and after\n\ndispatch ran this"));
        task.history.head = fixtures::commit(77, 78);
        assert!(!landed(&task).contains("Before and after") && !landed(&task).contains("```"));
    }
}
