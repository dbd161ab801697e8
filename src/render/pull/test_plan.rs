//! Finds and extends the Test Plan in a description that anyone may have written.

use std::ops::Range;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use crate::render::text;

/// Older pull requests start each manual item with this.
const MANUAL: &str = "Manual (a model's words): ";

/// Follows a criterion for which no test is known. It is for the reader, and no step that an agent could try.
pub const NOT_CONFIRMED: &str = "(Not confirmed: ";

/// A box under a "Test Plan" heading.
pub struct Item {
    pub tick: Range<usize>,
    /// Where its list ends.
    list_end: usize,
    pub ticked: bool,
    text: String,
}

/// Where the first Test Plan starts, and the items of all. One ends at a rule, or at a heading as high as its own.
pub fn test_plans(markdown: &str) -> (Option<usize>, Vec<Item>) {
    let mut start = None;
    let mut items = Vec::<Item>::new();
    let mut plan = None;
    let mut open = false;
    let mut list_end = 0;
    for (event, range) in Parser::new_ext(markdown, Options::ENABLE_TASKLISTS).into_offset_iter() {
        if let Event::Start(Tag::List(_)) = event {
            list_end = list_end.max(markdown[..range.end].trim_end().len());
        }
        let open_item = if open { items.last_mut() } else { None };
        match (event, open_item) {
            (Event::Start(Tag::Heading { level, .. }), _) => {
                let is_plan = markdown[range.clone()].to_lowercase().contains("test plan");
                plan = plan.filter(|own| *own < level).or(is_plan.then_some(level));
                start = start.or(is_plan.then_some(range.start));
            }
            (Event::Rule, _) => plan = None,
            (Event::TaskListMarker(ticked), _) if plan.is_some() => {
                items.push(Item { tick: range, list_end, ticked, text: String::new() });
                open = true;
            }
            (Event::Text(words) | Event::Code(words), Some(item)) => item.text.push_str(&words),
            (Event::SoftBreak, Some(item)) => item.text.push(' '),
            (Event::Start(Tag::List(_)) | Event::End(TagEnd::Item), _) => open = false,
            _ => {}
        }
    }
    (start, items)
}

impl Item {
    fn words(&self) -> String {
        text::line(self.text.trim_start_matches(MANUAL), 400)
    }
}

/// The Test Plan's steps that nobody has ticked.
pub fn manual_items(body: &str) -> Vec<String> {
    let mut items = Vec::new();
    let is_open_step = |item: &&Item| !item.ticked && !item.text.contains(NOT_CONFIRMED);
    for item in test_plans(body).1.iter().filter(is_open_step).map(Item::words) {
        if !item.is_empty() && !items.contains(&item) {
            items.push(item);
        }
    }
    items
}

/// Adds the boxes that the text's Test Plan lacks. Returns false if it has no Test Plan.
pub fn extend_test_plan(body: &mut String, boxes: Vec<String>) -> bool {
    let (Some(start), items) = test_plans(body) else { return false };
    let is_new = |line: &String| {
        let (_, new) = test_plans(&format!("# Test Plan\n{line}"));
        new.iter().all(|new| items.iter().all(|old| old.words() != new.words()))
    };
    let new: String = boxes.into_iter().filter(is_new).map(|line| format!("\n{line}")).collect();
    match items.last() {
        Some(last) => body.insert_str(last.list_end, &new),
        None if new.is_empty() => {}
        None => {
            let heading = Parser::new(&body[start..]).into_offset_iter().next().map_or(0, |(_, range)| range.end);
            body.insert_str(body[..start + heading].trim_end().len(), &format!("{new}\n"));
        }
    }
    true
}

#[cfg(test)]
mod tests {
    use crate::rules::tests::fixtures::table;

    #[test]
    fn the_manual_items_are_the_unticked_boxes_of_test_plans() {
        let rows = [
            ("- [ ] outside", vec![]),
            ("## TEST PLAN\r\n- [x] done\r\n- [ ] open `/a`\r\n  twice\r\n- [ ]\r\n", vec!["open /a twice"]),
            ("## Test plan\n### By hand\n- [ ] a\n## Checklist\n- [ ] I read the guide", vec!["a"]),
            ("### Test Plan\n- [ ] a\n\n---\n- [ ] to do\n# Test plan\n- [ ] a\n- [ ] b", vec!["a", "b"]),
            ("## Test Plan\n- [x] `test` passes\n- [ ] Manual (a model's words): a", vec!["a"]),
            ("## Test Plan\n```\n- [ ] code\n```", vec![]),
        ];
        let rows = rows.map(|(body, items)| (body, items.into_iter().map(String::from).collect::<Vec<_>>()));
        table(&rows, |body| super::manual_items(body));
    }
}
