//! Quotes the code that a question is about, since people cannot open a commit that was never pushed.

use std::sync::LazyLock;

use regex::Regex;

use crate::context::Job;
use crate::host::secrets;
use crate::model::{CodeQuote, Event, Result, Stage};
use crate::render::text;
use crate::rules::gate;

const MOST_QUOTES: usize = 3;
const LINES_AROUND: usize = 3;

pub fn record(job: &mut Job, question: &str) -> Result<()> {
    static PLACE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"([\w./@+-]+):([0-9]{1,7})\b").expect("a fixed pattern"));
    let task = job.task();
    let named = PLACE.captures_iter(question).map(|found| found.extract().1);
    let named = named.filter_map(|[path, line]| Some((path.trim_start_matches("./"), line.parse().ok()?)));
    let blockers = gate::review(task).into_iter().flat_map(|review| review.blockers());
    let premise =
        task.evidence.premise.iter().filter(|(_, premise)| task.stage() == Stage::Ready && premise.question.is_some());
    let cited = premise.flat_map(|(_, premise)| &premise.citations).map(|cited| (&*cited.path, cited.line));
    let mut places: Vec<(&str, u32)> = Vec::new();
    for place in named.chain(blockers.filter_map(|finding| Some((&*finding.path, finding.line?)))).chain(cited).take(20)
    {
        if !places.contains(&place) && !place.0.starts_with("..") {
            places.push(place);
        }
    }

    // A question may be about damaged commits, and has to be asked all the same.
    let files = job.project.git.read_texts(task.head(), &Vec::from_iter(places.iter().map(|(path, _)| *path)));
    let quotes = places.iter().zip(files.unwrap_or_default()).filter_map(|((path, line), file)| {
        let file = secrets::mask(&file?);
        let line = *line as usize;
        file.lines().nth(line.checked_sub(1)?)?;
        let near = file.lines().zip(1usize..).filter(|(_, number)| number.abs_diff(line) <= LINES_AROUND);
        let lines = near.map(|(code, number)| format!("{number:4} {}", text::start(code, 200)).trim_end().to_owned());
        Some(CodeQuote { place: format!("{path}:{line}"), text: Vec::from_iter(lines).join("\n") })
    });
    let quotes: Vec<CodeQuote> = quotes.take(MOST_QUOTES).collect();
    if quotes.is_empty() { Ok(()) } else { job.record(Event::CodeQuoted { quotes }) }
}
