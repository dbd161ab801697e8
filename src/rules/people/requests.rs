//! Which comments ask a task for something, in either lane.

use std::sync::LazyLock;

use regex::Regex;

use super::trusted_text::{self, after_command};
use crate::model::{Comment, PullRecord, Remark, Stance, State, Task, same_name};

/// A comment that says nothing but `/dispatch` and this word.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Command {
    Retry,
    Release,
}

impl Command {
    pub fn of(comment: &Comment) -> Option<Self> {
        after_command(&comment.body)?.trim().trim_end_matches(['.', '!']).parse().ok()
    }
}

/// A task's issue and pull request.
#[derive(Clone, Copy)]
pub struct Pages<'a> {
    pub issue: &'a [Comment],
    pub pull: Option<&'a PullRecord>,
    /// dispatch's account, if anyone mentions an account at all.
    pub login: Option<&'a str>,
}

/// A trusted person's comment that the task has not acted on.
pub struct NewComment<'a> {
    pub comment: &'a Comment,
    pub on_pull: bool,
    /// It came after the question that the task is blocked on.
    pub follows_question: bool,
    /// A line comment or an approval is about the code, whatever was asked.
    can_answer: bool,
}

impl NewComment<'_> {
    pub fn remark(&self) -> Remark {
        Remark { on_pull: self.on_pull, ..trusted_text::remark(self.comment) }
    }

    /// Whether it is `/dispatch` with words for the agent.
    pub fn is_request(&self) -> bool {
        after_command(&self.comment.body).is_some() && Command::of(self.comment).is_none()
    }
}

impl<'a> Pages<'a> {
    /// The issue's first, each page oldest first.
    pub fn unhandled(self, task: &Task) -> Vec<NewComment<'a>> {
        let on_pull = self.pull.map_or(&[][..], |record| &record.comments);
        let key = (task.state() == State::Blocked).then(|| task.question_key());
        let is_question = |comment: &Comment| key.is_some() && comment.marker() == key.as_deref();
        let asked = self.issue.iter().chain(on_pull).find(|comment| is_question(comment));
        let is_later = |comment: &Comment| asked.is_some_and(|asked| comment.act.at >= asked.act.at);

        let mut all = Vec::new();
        for (comments, on_pull) in [(self.issue, false), (on_pull, true)] {
            // Forges count in seconds, so on the question's own page the order decides.
            let place = comments.iter().position(is_question);
            all.extend(comments.iter().enumerate().map(|(position, comment)| {
                let follows_question = place.map_or_else(|| is_later(comment), |place| position > place);
                NewComment { comment, on_pull, follows_question, can_answer: true }
            }));
        }
        for record in self.pull.iter() {
            let reviews = record.reviews.iter().map(|review| (&review.comment, review.stance == Stance::Comments));
            let lines = record.threads.iter().flat_map(|thread| &thread.comments).map(|comment| (comment, false));
            all.extend(reviews.chain(lines).map(|(comment, can_answer)| NewComment {
                comment,
                on_pull: true,
                follows_question: is_later(comment),
                can_answer,
            }));
        }
        all.retain(|said| {
            said.comment.is_from_a_trusted_person() && !task.conversation.handled.contains(&said.comment.id)
        });
        all
    }

    /// Whether it answers the question, without `/dispatch`.
    pub fn is_answer(self, task: &Task, said: &NewComment) -> bool {
        let body = &said.comment.body;
        said.follows_question
            && said.can_answer
            && after_command(body).is_none()
            && !body.trim().is_empty()
            && !is_for_someone_else(body, self.own_login(task))
    }

    /// None if dispatch shares its account with a person, whom a mention then means.
    fn own_login(self, task: &Task) -> Option<&'a str> {
        let comments = self.issue.iter().chain(self.pull.into_iter().flat_map(trusted_text::said_on_pull));
        let writers = comments.filter(|comment| comment.marker().is_none() && after_command(&comment.body).is_none());
        let mut people = writers.map(|comment| &comment.act.by).chain(&task.claim.approver);
        self.login.filter(|login| !people.any(|person| same_name(person, login)))
    }

    /// A comment that mentions dispatch's account, but starts nothing.
    pub fn is_idle_mention(self, task: &Task, said: &NewComment) -> bool {
        let mentions = |login| mentions(&own_words(&said.comment.body)).any(|(_, name)| same_name(name, login));
        said.comment.act.at >= task.claim.approved
            && after_command(&said.comment.body).is_none()
            && self.own_login(task).is_some_and(mentions)
    }
}

/// `/dispatch release`. Both lanes act on it.
pub fn release(said: &[NewComment], pull: Option<&PullRecord>) -> Option<String> {
    let by = &said.iter().find(|said| Command::of(said.comment) == Some(Command::Release))?.comment.act.by;
    // `dispatch release` comments from the account that opened the pull request.
    let is_author = pull.is_some_and(|record| same_name(&record.author, by));
    Some(format!("{} took it over", if is_author { "a person" } else { by }))
}

/// Each `/dispatch retry` since the question. An earlier one had nothing to retry.
pub fn retries(said: &[NewComment]) -> Vec<Remark> {
    let is_retry = |said: &&NewComment| said.follows_question && Command::of(said.comment) == Some(Command::Retry);
    said.iter().filter(is_retry).map(NewComment::remark).collect()
}

/// Without quoted lines and code.
fn own_words(body: &str) -> String {
    let lines: Vec<&str> = body.lines().filter(|line| !line.trim_start().starts_with('>')).collect();
    lines.join("\n").split('`').step_by(2).collect::<Vec<_>>().join("…")
}

/// Each with its offset. An address or a package such as `@types/node` is not one.
fn mentions(words: &str) -> impl Iterator<Item = (usize, &str)> {
    static MENTION: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\B@([A-Za-z0-9][\w/-]*(?:\.\w+)*)").expect("a fixed pattern"));
    let found = MENTION.captures_iter(words).filter_map(|found| found.get(1));
    found.map(|name| (name.start() - 1, name.as_str())).filter(|(_, name)| !name.contains('/'))
}

/// It starts with another person's name, or names one and asks.
fn is_for_someone_else(body: &str, own: Option<&str>) -> bool {
    let words = own_words(body);
    let words = words.trim();
    let is_own = |name| own.is_some_and(|own| same_name(own, name));
    let names: Vec<(usize, &str)> = mentions(words).collect();
    let is_greeting = |start: &str| {
        matches!(
            &*start.trim_matches([' ', ',', ':']).to_lowercase(),
            "" | "cc" | "/cc" | "hey" | "hi" | "ping" | "fyi"
        )
    };
    !names.iter().any(|(_, name)| is_own(name))
        && names.first().is_some_and(|(offset, _)| is_greeting(&words[..*offset]) || words.contains('?'))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::tests::fixtures::{comment, table};

    #[test]
    fn a_comment_for_someone_else_is_not_an_answer() {
        let rows = [
            ("@ana, do you know?", true),
            ("> Which one, @owner?\r\n\r\n  @ana knows this best", true),
            ("Do you know, @ana?", true),
            ("cc @ana", true),
            ("@Bot use the second", false),
            ("@ana @bot use the second", false),
            ("Use the second, as @ana suggested.", false),
            ("`@property` is fine. Why not?", false),
            ("@types/node is the one", false),
            ("Ask ana@example.org?", false),
        ];
        table(&rows, |body| is_for_someone_else(body, Some("bot")));
    }

    #[test]
    fn only_the_bare_word_is_a_command() {
        let rows = [
            (" /Dispatch RETRY.\r\n", Some(Command::Retry)),
            ("/dispatch: release", Some(Command::Release)),
            ("/dispatch release the lock earlier", None),
            ("retry", None),
        ];
        table(&rows, |body| Command::of(&comment(true, body)));
    }
}
