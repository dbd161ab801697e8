//! An issue's Markdown as words, references and structure, without its code and struck-through text.

use std::sync::LazyLock;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use regex::Regex;
use url::Url;

use crate::model::{Dependency, Issue, IssueNumber, same_name};
use crate::rules::people::trusted_text;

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
    Heading,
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
    /// The parser may split one word over several events.
    text: String,
    struck: usize,
    /// How deep the text is in code, or in a link that has been read by its address.
    unread: usize,
}

pub fn of(issue: &Issue) -> Vec<Token> {
    let mut reader = Reader { own: issue.url.as_deref().and_then(Page::at), ..Reader::default() };
    let mut in_reference = false;
    for event in Parser::new_ext(&trusted_text::visible(&issue.body), Options::ENABLE_STRIKETHROUGH) {
        if let Event::Text(text) = &event {
            reader.text.push_str(text);
            continue;
        }
        reader.read_text();
        match event {
            Event::Start(Tag::Strikethrough) => reader.struck += 1,
            Event::End(TagEnd::Strikethrough) => reader.struck = reader.struck.saturating_sub(1),
            Event::Start(Tag::CodeBlock(_)) => reader.unread += 1,
            Event::End(TagEnd::CodeBlock) => {
                reader.unread = reader.unread.saturating_sub(1);
                reader.tokens.extend([Token::FullStop, Token::LineEnd]);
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
            Event::Html(html) | Event::InlineHtml(html) => reader.read_html(&html),
            Event::Start(Tag::Heading { .. }) | Event::Rule => reader.tokens.push(Token::Heading),
            Event::Start(Tag::List(_)) => reader.tokens.extend([Token::LineEnd, Token::ListStart]),
            Event::Start(Tag::Item) => reader.tokens.push(Token::Item),
            Event::End(TagEnd::List(_)) => reader.tokens.push(Token::ListEnd),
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
    reader.tokens
}

impl Reader {
    fn push(&mut self, token: Token) {
        match token {
            _ if self.unread > 0 => {}
            Token::Reference(_) if self.struck > 0 => self.tokens.push(Token::Reference(None)),
            _ if self.struck > 0 => {}
            token => self.tokens.push(token),
        }
    }

    fn read_html(&mut self, html: &str) {
        static PART: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"<(/?)([a-zA-Z0-9]*)[^<>]*>?|[^<]+").expect("a fixed pattern"));
        for part in PART.captures_iter(html) {
            let Some(name) = part.get(2) else {
                self.text.push_str(&part[0]);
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
        static PIECE: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"https?://[^\s<>()\[\],;]+|[\w./#'-]+|[(),;!?]").expect("a fixed pattern"));
        let text = std::mem::take(&mut self.text);
        for piece in PIECE.find_iter(&text).map(|piece| piece.as_str()) {
            let bare = piece.trim_end_matches(['.', ':', '!', '?']);
            match bare {
                "(" => self.push(Token::OpenBracket),
                ")" => self.push(Token::CloseBracket),
                "," | ";" => self.push(Token::Comma),
                _ if bare.contains("://") => self.read_url(bare),
                _ => self.read_words(bare),
            }
            if piece.ends_with(['.', '!', '?']) {
                self.push(Token::FullStop);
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
