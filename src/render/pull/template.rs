//! The repository's pull request template, with the builder's text under its headings.

use std::sync::LazyLock;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use regex::Regex;

use crate::model::{Task, TemplateSection};
use crate::render::text;
use crate::rules::people::trusted_text;

/// The filled template, and then the sections that CI asked for and that it lacks.
pub fn of(task: &Task) -> Option<String> {
    let mut template = task.style.as_ref().and_then(|style| style.pull_template.clone()).unwrap_or_default();
    for heading in &task.builder.headings_for_ci {
        if !template.lines().any(|line| key(line) == key(heading)) {
            template += &format!("\n\n## {}", text::inline(heading.trim_start_matches(['#', ' ']), 100));
        }
    }
    if template.is_empty() { None } else { Some(fill(&template, &task.builder.sections)) }
}

/// Headings are compared without their markup.
fn key(heading: &str) -> String {
    heading.chars().filter(|letter| letter.is_alphanumeric()).collect::<String>().to_lowercase()
}

/// Everything that the template shows is kept, and none of its boxes is ticked. A later text for a heading wins.
pub fn fill(template: &str, sections: &[TemplateSection]) -> String {
    // An example such as "Fixes #123" would close that issue.
    static ISSUE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)\b(clos|fix|resolv|deliver)\w*\W+\S*(#|issues/)\d").expect("a fixed pattern")
    });
    let visible = trusted_text::visible(without_front_matter(template));
    let template = ISSUE.replace_all(&visible, |found: &regex::Captures| text::inert(&found[0]));

    // Also in a table or in HTML, where it is no task list.
    static TICK: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(^|[\s|>])\[[xX]\]([\s|<]|$)").expect("a fixed pattern"));
    let is_code = |line: &str, at: usize| line[..at].matches('`').count() % 2 == 1;
    let untick = |line| {
        TICK.replace_all(line, |found: &regex::Captures| {
            if is_code(line, found.get_match().start()) {
                found[0].to_owned()
            } else {
                format!("{}[ ]{}", &found[1], &found[2])
            }
        })
    };
    let template = Vec::from_iter(template.lines().map(untick)).join("\n");

    let mut filled = String::new();
    let mut copied = 0;
    for (event, range) in Parser::new(&template).into_offset_iter() {
        // Many templates use a bold line as a heading.
        let is_bold_line = event == Event::End(TagEnd::Strong)
            && matches!(template[..range.start].chars().next_back(), None | Some('\n'))
            && template[range.end..].lines().next().is_none_or(|rest| rest.trim_matches([':', ' ']).is_empty());
        if !is_bold_line && !matches!(event, Event::End(TagEnd::Heading(_))) {
            continue;
        }
        let heading = key(&template[range.clone()]);
        let Some(section) = sections.iter().rfind(|section| key(&section.heading) == heading) else { continue };
        let last = range.start + template[range].trim_end().len();
        let end = template[last..].find('\n').map_or(template.len(), |offset| last + offset).max(copied);
        filled += &format!("{}\n\n> *Agent:*\n{}\n\n", &template[copied..end], text::quoted(&section.text, 1500));
        copied = end;
    }
    filled.push_str(&template[copied..]);
    let lines: Vec<&str> = filled.lines().map(str::trim_end).collect();
    let lines = lines.chunk_by(|one, other| one.is_empty() && other.is_empty()).map(|run| run[0]);
    with_closed_fence(text::start(Vec::from_iter(lines).join("\n").trim(), 20_000))
}

/// A code block that is left open would take in the rest of the description.
fn with_closed_fence(markdown: String) -> String {
    let continued = format!("{markdown}\n\nMore");
    match Parser::new(&continued).into_offset_iter().last() {
        Some((Event::End(TagEnd::CodeBlock), block)) => {
            let opening = continued[block].trim_start();
            let fence: String = opening.chars().take_while(|mark| opening.starts_with(*mark)).collect();
            format!("{markdown}\n{fence}")
        }
        _ => markdown,
    }
}

/// Gitea reads settings from it.
fn without_front_matter(template: &str) -> &str {
    match Parser::new_ext(template, Options::ENABLE_YAML_STYLE_METADATA_BLOCKS).into_offset_iter().next() {
        Some((Event::Start(Tag::MetadataBlock(_)), range)) => &template[range.end..],
        _ => template,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::tests::fixtures::table;

    #[test]
    fn the_template_is_kept_and_filled_in_and_no_box_is_ticked() {
        let sections = [("why?", "Old."), ("## Why", "It was slow."), ("Checklist", "- [x] I signed")];
        let sections = sections.map(|(heading, text)| TemplateSection { heading: heading.into(), text: text.into() });
        let rows = [
            ("## Why?\n<!-- Explain -->\n\n## Screenshots", "## Why?\n\n> *Agent:*\n> It was slow.\n\n## Screenshots"),
            ("---\nname: a\n---\nWhy\n===\nText", "Why\n===\n\n> *Agent:*\n> It was slow.\n\nText"),
            (
                "**Why**:\nPut `a [x] b`\n\n| [x] | CLA |",
                "**Why**:\n\n> *Agent:*\n> It was slow.\n\nPut `a [x] b`\n\n| [ ] | CLA |",
            ),
            ("# Checklist\n- [X] CLA", "# Checklist\n\n> *Agent:*\n> - [\u{2060}x] I signed\n\n- [ ] CLA"),
            ("Write \"Fixes #123\", see #5\n\n<!-- open", "Write \"Fixes #\u{2060}123\", see #5"),
            ("Log:\n ````text\n```\na", "Log:\n ````text\n```\na\n````"),
            ("~~~\na\n~~~\n- ```\n  b", "~~~\na\n~~~\n- ```\n  b"),
        ];
        table(&rows.map(|(template, filled)| (template, filled.to_owned())), |template| fill(template, &sections));
    }
}
