//! The sections of a pull request's description. It can be read back, so that dispatch updates its own lines and
//! keeps everything that a person added or edited.

use pulldown_cmark::{Event, Parser, Tag};

use super::claims::Claims;
use crate::model::Digest;
use crate::render::text;

pub const SUMMARY: &str = "**Agent's summary.** ";
const VERIFIED: &str = "### Verified by dispatch at ";
const HEADINGS: [(Section, &str); 5] = [
    (Section::CheckFirst, "### Check these first"),
    (Section::BeforeAfter, "### Before and after"),
    (Section::SinceReview, "### Since your review"),
    (Section::TestPlan, "### Test Plan"),
    (Section::Template, "<!-- dispatch:template -->"),
];
pub const DETAILS: &str = "<details><summary>";
/// "Check these first" shows this many of dispatch's items, and folds the others.
const MOST_WARNINGS: usize = 5;
/// Ends the first line of that fold.
const FOLD: &str = " more to check</summary>";
/// Lists the fingerprint of each block that a later description may replace.
const REPLACEABLE: &str = "<!-- dispatch:blocks ";
/// Lists that of dispatch's title, and then those of its other blocks.
const OWN: &str = "<!-- dispatch:own ";

/// In the order in which they are written.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Section {
    Opening,
    Summary,
    CheckFirst,
    BeforeAfter,
    Verified,
    SinceReview,
    TestPlan,
    /// The repository's own template.
    Template,
    Closing,
}

/// A paragraph, a list item or a `<details>` element.
struct Block {
    section: Section,
    text: String,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// About the current commit, so a later description replaces it.
    Replaceable,
    /// The land lane keeps it, because it could not work it out again.
    Lasting,
    /// A person wrote or changed it.
    Theirs,
}

impl Block {
    /// A tick in the Test Plan is about one commit. One in the template is a person's own statement.
    fn fingerprint(section: Section, text: &str) -> String {
        fingerprint(if section == Section::TestPlan { unticked(text) } else { text })
    }
}

#[derive(Default)]
pub struct Description {
    blocks: Vec<Block>,
    /// The fingerprint of the title that dispatch wrote.
    title: Option<String>,
}

fn fingerprint(text: &str) -> String {
    Digest::of([text.trim().replace('\r', "")]).as_str()[..8].into()
}

/// A list item is the same whether or not a person has ticked it.
fn unticked(text: &str) -> &str {
    ["- [ ] ", "- [x] ", "- [X] "].iter().find_map(|tick| text.strip_prefix(tick)).unwrap_or(text)
}

impl Description {
    pub fn add(&mut self, section: Section, texts: impl IntoIterator<Item = String>) {
        self.blocks.extend(texts.into_iter().map(|text| Block { section, text, kind: Kind::Replaceable }));
    }

    pub fn add_lasting(&mut self, section: Section, texts: impl IntoIterator<Item = String>) {
        for text in texts {
            let block = |text: &str| Block { section, text: text.into(), kind: Kind::Lasting };
            self.blocks.extend(blocks(&text).into_iter().map(block));
        }
    }

    pub fn add_theirs(&mut self, section: Section, text: &str) {
        // An unclosed fence may have taken our markers in.
        let text = Vec::from_iter(text.lines().filter(|line| !line.starts_with("<!-- dispatch:"))).join("\n");
        let text = text.trim_matches('\n').to_owned();
        if !text.trim().is_empty() {
            self.blocks.push(Block { section, text, kind: Kind::Theirs });
        }
    }

    pub fn note_title(&mut self, title: &str) {
        self.title = Some(fingerprint(title));
    }

    pub fn has_title(&self, title: &str) -> bool {
        self.title == Some(fingerprint(title))
    }

    pub fn knows_own_blocks(&self) -> bool {
        self.title.is_some()
    }

    pub fn has_peoples_text(&self) -> bool {
        self.blocks.iter().any(|block| block.kind == Kind::Theirs)
    }

    /// This description, with what people wrote in an `older` one. A template that they touched stays as a whole.
    pub fn keeping(mut self, mut older: Self) -> Self {
        let is_theirs = |block: &Block| block.kind == Kind::Theirs;
        let has_template = older.blocks.iter().any(|block| is_theirs(block) && block.section == Section::Template);
        older.blocks.retain(|block| is_theirs(block) || has_template && block.section == Section::Template);
        let has_summary = older.blocks.iter().any(|block| block.text.starts_with(SUMMARY));
        self.blocks.retain(|block| match block.section {
            Section::Template => !has_template,
            Section::Summary => !has_summary,
            _ => older.blocks.iter().all(|old| unticked(&old.text) != unticked(&block.text)),
        });
        for mut block in older.blocks {
            // The evidence around it was about another commit.
            if !matches!(block.section, Section::Summary | Section::TestPlan | Section::Template) {
                block.section = Section::Opening;
            }
            self.blocks.push(block);
        }
        self
    }

    pub fn remove(&mut self, section: Section) {
        self.blocks.retain(|block| block.section != section);
    }

    fn has(&self, section: Section) -> bool {
        self.blocks.iter().any(|block| block.section == section)
    }

    /// None unless `write` produced this text.
    pub fn read(markdown: &str) -> Option<Self> {
        let listed = markdown.lines().find_map(|line| line.strip_prefix(REPLACEABLE))?;
        let is_listed = |text: &str| listed.contains(&fingerprint(text));
        let own = markdown.lines().find_map(|line| line.strip_prefix(OWN)?.split_once(' '));
        let title = own.map(|(title, _)| title.to_owned());
        let mut description = Self { blocks: Vec::new(), title };
        let mut section = Section::Opening;
        for text in blocks(markdown).into_iter().flat_map(unfolded) {
            // A line that a person put right below one of ours belongs to the same Markdown block.
            let (first, rest) = text.split_once('\n').unwrap_or((text, ""));
            let first = first.trim_end();
            let heading = HEADINGS.iter().find(|(_, heading)| *heading == first).map(|(section, _)| *section);
            // The template's headings are its own, whatever they say.
            let heading = if section == Section::Template { None } else { heading };
            let heading = heading.or(first.starts_with(VERIFIED).then_some(Section::Verified));
            section = match heading {
                Some(section) => section,
                None if first.starts_with(SUMMARY) => section.max(Section::Summary),
                None if first.starts_with(DETAILS) && first.ends_with("ost</summary>") => Section::Closing,
                None => section,
            };
            let kind_of = |text: &str| match own {
                _ if is_listed(text) => Some(Kind::Replaceable),
                Some((_, listed)) if listed.contains(&Block::fingerprint(section, text)) => Some(Kind::Lasting),
                _ => None,
            };
            let (ours, theirs) = match (kind_of(text), kind_of(first)) {
                _ if heading.is_some() || first.starts_with("<!-- dispatch:") => (None, rest),
                (Some(kind), _) => (Some((text, kind)), ""),
                (_, Some(kind)) => (Some((first, kind)), rest),
                _ => (None, text),
            };
            description.blocks.extend(ours.map(|(text, kind)| Block { section, text: text.into(), kind }));
            description.add_theirs(section, theirs);
        }
        Some(description)
    }

    /// Takes over what `newer` says. For the same commit, the evidence that is here already stays.
    pub fn update(&mut self, mut newer: Self, is_same_commit: bool) {
        let is_replaced = |section| match section {
            Section::Summary | Section::SinceReview => newer.has(section),
            _ => !is_same_commit,
        };
        self.blocks.retain(|block| block.kind != Kind::Replaceable || !is_replaced(block.section));
        let has_edited_summary = self.blocks.iter().any(|block| block.text.starts_with(SUMMARY));
        newer.blocks.retain(|block| match block.section {
            Section::Summary => !has_edited_summary,
            Section::SinceReview => true,
            _ if block.kind == Kind::Replaceable => !is_same_commit,
            _ => self.blocks.iter().all(|old| unticked(&old.text) != unticked(&block.text)),
        });
        self.blocks.splice(..0, newer.blocks);
    }

    /// At most about `bytes` of Markdown, followed by the markers.
    pub fn write(mut self, claims: Option<&Claims>, bytes: usize) -> String {
        self.blocks.sort_by_key(|block| block.section);
        let mut markdown = String::new();
        for blocks in self.blocks.chunk_by(|one, other| one.section == other.section) {
            let heading = HEADINGS.iter().find(|(section, _)| *section == blocks[0].section);
            let heading = match blocks[0].section {
                Section::Verified => claims.map(|claims| format!("{VERIFIED}{}", claims.head.short())),
                _ => heading.map(|(_, heading)| heading.to_string()),
            };
            let mut previous = "";
            let texts = folded(blocks);
            for text in heading.iter().chain(&texts) {
                let is_tight = text.starts_with("- ") && (previous.starts_with("- ") || previous.starts_with('#'));
                markdown.extend([if is_tight { "\n" } else { "\n\n" }, text]);
                previous = text;
            }
        }
        let listed = |kind| {
            let blocks = self.blocks.iter().filter(|block| block.kind == kind);
            Vec::from_iter(blocks.map(|block| Block::fingerprint(block.section, &block.text))).join(" ")
        };
        let markers = [
            claims.map(Claims::marker),
            Some(format!("{REPLACEABLE}{} -->", listed(Kind::Replaceable))),
            self.title.as_ref().map(|title| format!("{OWN}{title} {} -->", listed(Kind::Lasting))),
        ];
        let markers = Vec::from_iter(markers.into_iter().flatten()).join("\n");
        format!("{}\n\n{markers}", text::start(markdown.trim_start_matches('\n'), bytes.saturating_sub(markers.len())))
    }
}

/// The texts of one section. The fold is no block of its own, so an update ranks and counts its items like the others.
fn folded(blocks: &[Block]) -> Vec<String> {
    let mut shown = Vec::new();
    let mut hidden = Vec::new();
    let mut warnings = 0;
    for block in blocks {
        let is_warning = block.section == Section::CheckFirst && block.kind != Kind::Theirs;
        warnings += usize::from(is_warning);
        if is_warning && warnings > MOST_WARNINGS {
            hidden.push(block.text.as_str());
        } else {
            shown.push(block.text.clone());
        }
    }
    if !hidden.is_empty() {
        shown.push(format!("{DETAILS}{}{FOLD}\n\n{}\n\n</details>", hidden.len(), hidden.join("\n")));
    }
    shown
}

/// The blocks inside the fold that `folded` wrote. Any other block stays whole.
fn unfolded(block: &str) -> Vec<&str> {
    let parts =
        block.split_once('\n').filter(|(first, _)| first.starts_with(DETAILS) && first.trim_end().ends_with(FOLD));
    match parts.and_then(|(_, rest)| rest.rsplit_once("</details>")) {
        Some((inside, after)) => [inside, after].into_iter().flat_map(|text| blocks(text.trim())).collect(),
        None => vec![block],
    }
}

/// Splits all of the text, at each top-level block or list item that is outside a `<details>` element.
fn blocks(markdown: &str) -> Vec<&str> {
    let mut starts = vec![0];
    let mut depth = 0;
    let mut open_details = 0;
    for (event, range) in Parser::new(markdown).into_offset_iter() {
        match event {
            Event::Start(tag) => {
                if open_details <= 0 && (depth == 0 || depth == 1 && tag == Tag::Item) {
                    starts.push(markdown[..range.start].rfind('\n').map_or(0, |end| end + 1));
                }
                depth += 1;
            }
            Event::End(_) => depth -= 1,
            Event::Html(html) | Event::InlineHtml(html) => {
                open_details += html.matches("<details").count() as i32 - html.matches("</details").count() as i32;
            }
            _ => {}
        }
    }
    starts.push(markdown.len());
    starts.windows(2).map(|pair| markdown[pair[0]..pair[1]].trim_end()).filter(|text| !text.is_empty()).collect()
}
