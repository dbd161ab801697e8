//! The one reader of which issues a Markdown text names, and which of them it closes.

use std::ops::Range;
use std::sync::LazyLock;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use regex::Regex;
use url::Url;

use super::{Dependency, IssueNumber, same_name};

/// When a pull request merges, the forge closes any issue that follows one of these words.
const CLOSING_WORDS: [&str; 9] =
    ["close", "closes", "closed", "fix", "fixes", "fixed", "resolve", "resolves", "resolved"];
/// dispatch reads this as a closing word, but forges ignore it.
const DELIVERS: &str = "Delivers";

/// The text as words, references and structure, without its code and what is struck through. In each function here,
/// `url` is the address of the issue or pull request that has the text, which tells what "this repository" is.
pub fn tokens(markdown: &str, url: Option<&str>) -> Vec<Token> {
    read(markdown, url).tokens
}

/// The issues of this repository that follow a closing word, in the order of the text.
pub fn closed(markdown: &str, url: Option<&str>) -> Vec<IssueNumber> {
    let closings = read(markdown, url).closings;
    closings.into_iter().filter(|closing| !closing.is_struck).map(|closing| closing.issue).collect()
}

/// Rewords the text so that it still names the issue, but merging does not close it. A forge may act on what is struck
/// through, so that is reworded too.
pub fn without_closing(markdown: &str, url: Option<&str>, issue: IssueNumber) -> String {
    let mut text = markdown.to_owned();
    for closing in read(markdown, url).closings.into_iter().rev() {
        // The span is off if the word is spelt with an entity.
        if closing.issue == issue && markdown.get(closing.word.clone()).is_some_and(is_closing_word) {
            text.replace_range(closing.word, DELIVERS);
        }
    }
    text
}

fn is_closing_word(word: &str) -> bool {
    CLOSING_WORDS.iter().chain([&DELIVERS]).any(|closing| word.eq_ignore_ascii_case(closing))
}

/// A closing word, and the issue of this repository that follows it.
struct Closing {
    word: Range<usize>,
    issue: IssueNumber,
    is_struck: bool,
}

pub enum Token {
    /// In lower case. Code is one empty word.
    Word(String),
    /// None if it is struck through.
    Reference(Option<Dependency>),
    /// An address that is not an issue's or a pull request's.
    Url(String),
    OpenBracket,
    CloseBracket,
    Comma,
    FullStop,
    LineEnd,
    ParagraphEnd,
    /// With its level. A rule has 0, since it ends every section.
    Heading(usize),
    ListStart,
    Item,
    ListEnd,
}

/// The address of an issue or a pull request.
struct Page {
    /// The host, and the folder that the forge is served under.
    site: String,
    repository: String,
    number: IssueNumber,
}

impl Page {
    fn at(address: &str) -> Option<Self> {
        let url = Url::parse(address).ok()?;
        let parts: Vec<&str> = url.path_segments()?.collect();
        let is_kind = |part: &str| matches!(part, "issues" | "pull" | "pulls" | "merge_requests");
        let start = parts.windows(4).position(|four| is_kind(four[2]) && number(four[3]).is_some())?;
        let site = format!("{}/{}", url.host_str()?.trim_start_matches("www."), parts[..start].join("/"));
        Some(Self { site, repository: parts[start..start + 2].join("/"), number: number(parts[start + 3])? })
    }
}

fn number(digits: &str) -> Option<IssueNumber> {
    digits.parse().ok().map(IssueNumber)
}

/// It becomes part of a request's path.
fn is_repository(name: &str) -> bool {
    let is_part = |part: &str| {
        !part.trim_matches('.').is_empty()
            && part.chars().all(|letter| letter.is_ascii_alphanumeric() || "._-".contains(letter))
    };
    name.split_once('/').is_some_and(|(owner, name)| is_part(owner) && is_part(name))
}

#[derive(Default)]
struct Reader {
    own: Option<Page>,
    tokens: Vec<Token>,
    closings: Vec<Closing>,
    /// The span of the last word, while it is a closing word and only space has followed it.
    closing_word: Option<Range<usize>>,
    /// The parser may split one word over several events.
    text: String,
    /// Where each of those events starts, in `text` and in the Markdown.
    starts: Vec<(usize, usize)>,
    struck: usize,
    /// How deep the text is in code, or in a link that has been read by its address.
    unread: usize,
}

fn read(markdown: &str, url: Option<&str>) -> Reader {
    let mut reader = Reader { own: url.and_then(Page::at), ..Reader::default() };
    let mut in_reference = false;
    for (event, span) in Parser::new_ext(markdown, Options::ENABLE_STRIKETHROUGH).into_offset_iter() {
        if let Event::Text(text) = &event {
            reader.add_text(text, span.start);
            continue;
        }
        reader.read_text();
        match event {
            Event::Start(Tag::Strikethrough) => reader.struck += 1,
            Event::End(TagEnd::Strikethrough) => reader.struck = reader.struck.saturating_sub(1),
            Event::Start(Tag::CodeBlock(_)) => reader.unread += 1,
            Event::End(TagEnd::CodeBlock) => {
                reader.unread = reader.unread.saturating_sub(1);
                reader.push_structure([Token::FullStop, Token::LineEnd]);
            }
            Event::Code(_) => reader.push(Token::Word(String::new())),
            Event::Start(Tag::Link { dest_url, .. }) if Page::at(&dest_url).is_some() => {
                reader.read_url(&dest_url);
                in_reference = true;
                reader.unread += 1;
            }
            Event::End(TagEnd::Link) if in_reference => {
                in_reference = false;
                reader.unread = reader.unread.saturating_sub(1);
            }
            Event::Html(html) | Event::InlineHtml(html) => reader.read_html(&html, span.start),
            Event::Start(Tag::Heading { level, .. }) => reader.push_structure([Token::Heading(level as usize)]),
            Event::Rule => reader.push_structure([Token::Heading(0)]),
            Event::Start(Tag::List(_)) => reader.push_structure([Token::LineEnd, Token::ListStart]),
            Event::Start(Tag::Item) => reader.push_structure([Token::Item]),
            Event::End(TagEnd::List(_)) => reader.push_structure([Token::ListEnd]),
            Event::SoftBreak | Event::HardBreak => reader.tokens.push(Token::LineEnd),
            Event::End(TagEnd::Paragraph | TagEnd::Heading(_) | TagEnd::Item) => {
                // A tag that is left open, such as the `<s>` of a type, hides no later paragraph.
                reader.struck = 0;
                reader.unread = 0;
                reader.tokens.push(Token::ParagraphEnd);
            }
            _ => {}
        }
    }
    reader
}

impl Reader {
    fn push(&mut self, token: Token) {
        if let Some(word) = self.closing_word.take()
            && let Token::Reference(Some(Dependency::Here(issue))) = token
            && self.unread == 0
        {
            self.closings.push(Closing { word, issue, is_struck: self.struck > 0 });
        }

        match token {
            _ if self.unread > 0 => {}
            Token::Reference(_) if self.struck > 0 => self.tokens.push(Token::Reference(None)),
            _ if self.struck > 0 => {}
            token => self.tokens.push(token),
        }
    }

    /// A square bracket may be part of a link, so it parts no closing word from its issue.
    fn push_square(&mut self, bracket: Token) {
        let word = self.closing_word.take();
        self.push(bracket);
        self.closing_word = word;
    }

    /// For more than the end of a line, so it parts a closing word from what follows.
    fn push_structure(&mut self, tokens: impl IntoIterator<Item = Token>) {
        self.closing_word = None;
        self.tokens.extend(tokens);
    }

    fn add_text(&mut self, text: &str, start: usize) {
        self.starts.push((self.text.len(), start));
        self.text.push_str(text);
    }

    fn read_html(&mut self, html: &str, start: usize) {
        static PART: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"<(/?)([a-zA-Z0-9]*)[^<>]*>?|[^<]+").expect("a fixed pattern"));
        for part in PART.captures_iter(html) {
            let Some(name) = part.get(2) else {
                self.add_text(&part[0], start + part.get_match().start());
                self.read_text();
                continue;
            };
            let depth = match name.as_str().to_lowercase().as_str() {
                "del" | "s" | "strike" => &mut self.struck,
                "code" | "pre" => &mut self.unread,
                _ => continue,
            };
            *depth = if part[1].is_empty() { *depth + 1 } else { depth.saturating_sub(1) };
        }
        if html.ends_with('\n') {
            self.tokens.push(Token::LineEnd);
        }
    }

    fn read_text(&mut self) {
        static PIECE: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"https?://[^\s<>()\[\],;]+|[\w./#'-]+|[()\[\],;!?]").expect("a fixed pattern")
        });
        let text = std::mem::take(&mut self.text);
        let starts = std::mem::take(&mut self.starts);
        let in_markdown = |offset: usize| {
            let before = &starts[..starts.partition_point(|(in_text, _)| *in_text <= offset)];
            before.last().map_or(offset, |(in_text, start)| start + offset - in_text)
        };

        for found in PIECE.find_iter(&text) {
            let piece = found.as_str();
            let bare = piece.trim_end_matches(['.', ':', '!', '?']);
            // A forge shows `:construction:` as a picture, which is no word either.
            let is_emoji = text[..found.start()].ends_with(':') && text[found.end()..].starts_with(':');
            match bare {
                _ if is_emoji && !bare.contains('#') => {}
                "(" => self.push(Token::OpenBracket),
                ")" => self.push(Token::CloseBracket),
                "[" => self.push_square(Token::OpenBracket),
                "]" => self.push_square(Token::CloseBracket),
                "," | ";" => self.push(Token::Comma),
                _ if bare.contains("://") => self.read_url(bare),
                _ => self.read_words(bare),
            }
            if piece.ends_with(['.', '!', '?']) {
                self.push(Token::FullStop);
            }

            // An underscore that pairs with no other stays in the text.
            let word = piece.trim_matches('_');
            if is_closing_word(word) && self.unread == 0 {
                let start = in_markdown(found.end() - piece.trim_start_matches('_').len());
                self.closing_word = Some(start..start + word.len());
            }
        }
        // As people fill in a form's empty field.
        if text.ends_with(" -") {
            self.push(Token::FullStop);
        }
    }

    fn read_url(&mut self, address: &str) {
        let is_on_this_forge = |page: &Page| self.own.as_ref().is_some_and(|own| own.site == page.site);
        self.push(match Page::at(address) {
            Some(page) if is_on_this_forge(&page) && is_repository(&page.repository) => {
                Token::Reference(Some(self.issue_in(&page.repository, page.number)))
            }
            Some(_) => Token::Reference(Some(Dependency::Url(address.into()))),
            None => Token::Url(address.into()),
        });
    }

    /// Such as `blocked-by`, `#3/#4`, `PR#7`, `GH-7` or `owner/name#7`.
    fn read_words(&mut self, piece: &str) {
        let piece = piece.to_lowercase();
        let piece = piece
            .strip_prefix("gh-")
            .filter(|rest| number(rest).is_some())
            .map_or(piece.clone(), |rest| format!("#{rest}"));
        let (before, numbers) = piece.split_once('#').unwrap_or((&piece, ""));
        let mut repository = Some(before).filter(|name| !numbers.is_empty() && is_repository(name));
        if repository.is_none() {
            before.split('-').filter(|word| !word.is_empty()).for_each(|word| self.push(Token::Word(word.into())));
            if !matches!(before, "" | "-" | "pr" | "issue") {
                return;
            }
        }
        for part in numbers.split('#').filter(|part| !part.is_empty()) {
            let digits = part.split(['/', '-', '\'']).next().unwrap_or_default();
            self.push(match (number(digits), repository.take()) {
                (Some(number), Some(repository)) => Token::Reference(Some(self.issue_in(repository, number))),
                (Some(number), None) => Token::Reference(Some(Dependency::Here(number))),
                (None, _) => Token::Word(part.into()),
            });
        }
    }

    fn issue_in(&self, repository: &str, number: IssueNumber) -> Dependency {
        match &self.own {
            Some(own) if same_name(&own.repository, repository) => Dependency::Here(number),
            _ => Dependency::Elsewhere { repository: repository.to_lowercase(), number },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PULL: Option<&str> = Some("https://forge.example/owner/shop/pull/9");

    /// Each text with its rewording, if it closes issue 7.
    const ROWS: [(&str, Option<&str>); 22] = [
        ("Fixes #7", Some("Delivers #7")),
        ("Fixes Owner/Shop#7.", Some("Delivers Owner/Shop#7.")),
        (
            "closes: https://forge.example/owner/shop/issues/7",
            Some("Delivers: https://forge.example/owner/shop/issues/7"),
        ),
        (
            "Fixed <https://forge.example/owner/shop/issues/7>",
            Some("Delivers <https://forge.example/owner/shop/issues/7>"),
        ),
        (
            "Fix [it](https://forge.example/owner/shop/issues/7)",
            Some("Delivers [it](https://forge.example/owner/shop/issues/7)"),
        ),
        ("Caf\u{e9} &amp; \\* **resolves** GH-7", Some("Caf\u{e9} &amp; \\* **Delivers** GH-7")),
        ("> - One\r\n>   fixes\r\n>   #7", Some("> - One\r\n>   Delivers\r\n>   #7")),
        ("<details>\n<b>Fixes</b> #7\n</details>", Some("<details>\n<b>Delivers</b> #7\n</details>")),
        ("(fixes #7), fixes #8", Some("(Delivers #7), fixes #8")),
        ("Delivers #7", Some("Delivers #7")),
        ("Fixes other/shop#7", None),
        ("Fixes https://forge.example/other/shop/issues/7", None),
        ("Fixes https://elsewhere.example/owner/shop/issues/7", None),
        ("Fixes #70 and #7", None),
        ("Prefixes #7", None),
        ("A quick fix. #7 is related.", None),
        ("Fixes:\n- #7", None),
        ("`Fixes #7`, or fixes `#7`", None),
        ("```\nFixes #7\n```", None),
        ("<code>Fixes</code> #7", None),
        ("<!-- Fixes #7 -->", None),
        ("Fixes", None),
    ];

    #[test]
    fn exactly_what_closes_an_issue_is_reworded() {
        let issue = IssueNumber(7);
        for (text, reworded) in ROWS {
            assert_eq!(closed(text, PULL).contains(&issue), reworded.is_some(), "{text}");
            assert_eq!(without_closing(text, PULL, issue), reworded.unwrap_or(text));
        }
    }

    #[test]
    fn what_is_struck_through_claims_no_issue_and_is_reworded_all_the_same() {
        assert_eq!(closed("~~Fixes #7~~", PULL), []);
        assert_eq!(without_closing("~~Fixes #7~~", PULL, IssueNumber(7)), "~~Delivers #7~~");
    }
}
