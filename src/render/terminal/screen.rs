//! Lines for a terminal. Text is cleaned before colour is added, so it cannot inject escape sequences.

use console::{Style, measure_text_width};

/// In a narrower column, wrapping does more harm than good.
const NARROWEST: usize = 20;

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Tone {
    #[default]
    Plain,
    Strong,
    Faint,
    Good,
    Warning,
    Bad,
    /// A command, a link or a path. It is never wrapped, so that it can be copied.
    Literal,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Line {
    /// A prefix. Wrapped rows are indented by its width.
    lead: Vec<(Tone, String)>,
    tone: Tone,
    text: String,
    wraps: bool,
}

/// What the output device supports. A pipe has no width.
#[derive(Debug, Clone, Copy, Default)]
pub struct Screen {
    pub width: Option<usize>,
    pub colour: bool,
}

impl Tone {
    pub fn line(self, text: impl Into<String>) -> Line {
        Line { lead: Vec::new(), tone: self, text: text.into(), wraps: self != Tone::Literal }
    }

    fn style(self) -> Style {
        match self {
            Tone::Plain => Style::new(),
            Tone::Strong => Style::new().bold(),
            Tone::Faint => Style::new().dim(),
            Tone::Good => Style::new().green(),
            Tone::Warning => Style::new().yellow(),
            Tone::Bad => Style::new().red().bold(),
            Tone::Literal => Style::new().cyan(),
        }
    }
}

impl Line {
    pub fn after(mut self, tone: Tone, lead: impl Into<String>) -> Self {
        self.lead.insert(0, (tone, lead.into()));
        self
    }

    pub fn unwrapped(self) -> Self {
        Self { wraps: false, ..self }
    }

    pub fn indented(self, columns: usize) -> Self {
        self.after(Tone::Plain, " ".repeat(columns))
    }

    /// `clean` sees each text whole, before it is broken into rows.
    pub fn draw(&self, screen: Screen, clean: impl Fn(&str) -> String) -> String {
        // A line break would let untrusted text look like one of dispatch's own lines.
        let clean = |text: &str| clean(text).replace(['\n', '\t'], " ");
        let paint = |tone: Tone, text: &str| tone.style().force_styling(screen.colour).apply_to(text).to_string();
        let lead: String = self.lead.iter().map(|(tone, text)| paint(*tone, &clean(text))).collect();
        let indent = measure_text_width(&lead);
        let room = if self.wraps { screen.width.map(|width| width.saturating_sub(indent)) } else { None };
        let rows = wrap(&clean(&self.text), room.filter(|room| *room >= NARROWEST).unwrap_or(usize::MAX));
        let rows: Vec<String> = rows.iter().map(|row| paint(self.tone, row)).collect();
        lead + &rows.join(&format!("\n{}", " ".repeat(indent)))
    }
}

/// Breaks at spaces. A word longer than `room` stays whole.
fn wrap(text: &str, room: usize) -> Vec<String> {
    let mut rows = Vec::<String>::new();
    let mut used = 0;
    for word in text.split(' ') {
        let width = measure_text_width(word);
        let row_with_room = if used + 1 + width <= room { rows.last_mut() } else { None };
        match row_with_room {
            Some(row) => {
                row.extend([" ", word]);
                used += 1 + width;
            }
            None => {
                rows.push(word.into());
                used = width;
            }
        }
    }
    rows
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::render::text::plain;

    #[test]
    fn text_wraps_under_its_own_start_and_a_literal_never_does() {
        let narrow = Screen { width: Some(25), colour: false };
        let draw = |tone: Tone, text: &str, screen| tone.line(text).after(Tone::Strong, "#1 ").draw(screen, plain);
        let words = "one two three four five six";
        assert_eq!(draw(Tone::Plain, words, narrow), "#1 one two three four\n   five six");
        assert_eq!(draw(Tone::Plain, "語語語語語語 語語語語語", narrow), "#1 語語語語語語\n   語語語語語");
        assert_eq!(draw(Tone::Literal, words, narrow), format!("#1 {words}"));
        assert_eq!(draw(Tone::Plain, words, Screen::default()), format!("#1 {words}"));
    }

    #[test]
    fn only_our_own_colour_reaches_the_terminal() {
        let line = Tone::Good.line("a\x1b[2J\rb\nc");
        assert_eq!(line.draw(Screen { width: None, colour: true }, plain), "\x1b[32ma b c\x1b[0m");
        assert_eq!(line.draw(Screen::default(), plain), "a b c");
    }
}
