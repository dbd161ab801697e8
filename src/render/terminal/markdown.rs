//! Shows Markdown on a terminal. Comments and `<details>` tags are left out, and code keeps its backticks.

use std::sync::LazyLock;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use regex::Regex;

use super::screen::{Line, Tone};

/// A quote or a list item, which starts each of its lines with a prefix.
struct Container {
    first: Option<String>,
    later: String,
}

#[derive(Default)]
struct Page {
    lines: Vec<Line>,
    text: String,
    tone: Tone,
    containers: Vec<Container>,
    /// For each open list, the next item's number.
    lists: Vec<Option<u64>>,
    /// The prefix of the blank line that has to come before any further text.
    gap: Option<String>,
}

pub fn lines(markdown: &str) -> Vec<Line> {
    let mut page = Page::default();
    let mut html = String::new();
    let mut links = Vec::new();
    for (event, range) in Parser::new_ext(markdown, Options::empty()).into_offset_iter() {
        match event {
            Event::Start(Tag::Heading { .. }) => page.start_block(Tone::Strong),
            Event::Start(Tag::Paragraph | Tag::HtmlBlock) => page.start_block(Tone::Plain),
            Event::Start(Tag::CodeBlock(_)) => {
                page.start_block(Tone::Literal);
                page.containers.push(Container { first: None, later: "    ".into() });
            }
            Event::Start(Tag::BlockQuote(_)) => {
                page.finish_line();
                page.containers.push(Container { first: None, later: "> ".into() });
            }
            Event::Start(Tag::List(first)) => {
                page.finish_line();
                page.lists.push(first);
                let line_above = markdown[..range.start].rsplit('\n').nth(1).unwrap_or_default();
                page.gap.take_if(|_| !line_above.trim_matches(['>', ' ', '\r']).is_empty());
            }
            Event::Start(Tag::Item) => page.start_item(),
            Event::End(TagEnd::Heading(_)) => page.finish_line(),
            Event::End(TagEnd::Paragraph) => page.end_block(),
            Event::End(TagEnd::Item) => {
                page.finish_line();
                page.containers.pop();
            }
            Event::End(TagEnd::CodeBlock | TagEnd::BlockQuote(_)) => {
                page.finish_line();
                page.containers.pop();
                page.end_block();
            }
            Event::End(TagEnd::List(_)) => {
                page.lists.pop();
                if page.lists.is_empty() {
                    page.end_block();
                }
            }
            Event::Html(part) => html += &part,
            Event::End(TagEnd::HtmlBlock) => {
                page.tone = if html.contains("<summary") { Tone::Strong } else { Tone::Plain };
                page.write(visible(&std::mem::take(&mut html)).trim());
                page.end_block();
            }
            Event::InlineHtml(tag) => page.write(&visible(&tag)),
            Event::Text(words) => page.write(&words),
            Event::Code(_) => page.write(&markdown[range].replace(['\r', '\n'], " ")),
            Event::SoftBreak | Event::HardBreak => page.write("\n"),
            Event::Rule => {
                page.write("---");
                page.end_block();
            }
            // Only `**` is surely meant as emphasis. `__init__` and `a*b*c` are not.
            Event::Start(Tag::Strong) | Event::End(TagEnd::Strong) if markdown[range.start..].starts_with('_') => {
                page.write("__")
            }
            Event::Start(Tag::Emphasis) | Event::End(TagEnd::Emphasis) => page.write(&markdown[range][..1]),
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => links.push(dest_url),
            Event::End(TagEnd::Link | TagEnd::Image) => {
                if let Some(url) = links.pop().filter(|url| !page.text.ends_with(&**url)) {
                    page.write(&format!(" <{url}>"));
                }
            }
            _ => {}
        }
    }
    page.finish_line();
    page.lines
}

/// Other tags stay, since `Vec<String>` is more often meant as text.
fn visible(html: &str) -> String {
    static HIDDEN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?is)<!--.*?(-->|\z)|</?(details|summary)( [^>]*)?>").expect("a valid pattern"));
    HIDDEN.replace_all(html, "").into()
}

impl Page {
    fn start_block(&mut self, tone: Tone) {
        self.finish_line();
        self.tone = tone;
    }

    fn start_item(&mut self) {
        self.start_block(Tone::Plain);
        let marker = match self.lists.last_mut() {
            Some(Some(number)) => format!("{}. ", std::mem::replace(number, *number + 1)),
            _ => "- ".into(),
        };
        self.containers.push(Container { later: " ".repeat(marker.len()), first: Some(marker) });
    }

    fn end_block(&mut self) {
        self.finish_line();
        self.tone = Tone::Plain;
        let prefix: String = self.containers.iter().map(|container| container.later.as_str()).collect();
        self.gap = (!self.lines.is_empty()).then(|| prefix.trim_end().into());
    }

    fn write(&mut self, text: &str) {
        for part in text.split_inclusive('\n') {
            self.text += part.trim_end_matches(['\r', '\n']);
            if part.ends_with('\n') && (self.tone == Tone::Literal || !self.text.is_empty()) {
                self.push_line();
            }
        }
    }

    fn finish_line(&mut self) {
        if !self.text.is_empty() {
            self.push_line();
        }
    }

    fn push_line(&mut self) {
        self.lines.extend(self.gap.take().map(|prefix| Tone::Faint.line(prefix)));
        let prefix = |container: &mut Container| container.first.take().unwrap_or(container.later.clone());
        let prefix: String = self.containers.iter_mut().map(prefix).collect();
        let text = std::mem::take(&mut self.text).replace('\t', "    ");
        let prefix = if text.is_empty() { prefix.trim_end() } else { &prefix };
        let line = self.tone.line(text);
        self.lines.push(if prefix.is_empty() { line } else { line.after(Tone::Faint, prefix) });
    }
}

#[cfg(test)]
mod tests {
    use crate::render::terminal::screen::Screen;
    use crate::render::text::plain;
    use crate::rules::tests::fixtures::table;

    #[test]
    fn markup_is_rendered_and_text_is_kept() {
        let rows = [
            (
                "**Summary.** Calls `f()`.\r\nNext\n\n### Plan\n- [ ] a\n- b",
                "Summary. Calls `f()`.\nNext\n\nPlan\n- [ ] a\n- b",
            ),
            ("<details><summary>Cost</summary>\n\n$1\n\n</details>\n\nEnd\n\n<!-- a\n\nb -->\n", "Cost\n\n$1\n\nEnd"),
            ("a <!-- b --> `<!-- c -->` Vec<String> __init__ a*b*c", "a  `<!-- c -->` Vec<String> __init__ a*b*c"),
            ("```\n<details>\n\n\t# x\n```\nAfter", "    <details>\n\n        # x\n\nAfter"),
            (
                "Ask:\n\n> Which?\n> 1. Yes\n> 2. No\n>\n> Why\n\nEnd",
                "Ask:\n\n> Which?\n> 1. Yes\n> 2. No\n>\n> Why\n\nEnd",
            ),
            ("- a\n  - b\n    c\n- d", "- a\n  - b\n    c\n- d"),
            ("([compare](http://a/b)) <http://c>", "(compare <http://a/b>) http://c"),
        ];
        table(&rows.map(|(markdown, text)| (markdown, text.to_owned())), |markdown| {
            Vec::from_iter(super::lines(markdown).iter().map(|line| line.draw(Screen::default(), plain))).join("\n")
        });
    }
}
