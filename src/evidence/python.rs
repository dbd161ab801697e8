//! Finds the docstrings of a Python source file, which a hunk's own lines do not reveal.

const QUOTES: [&str; 2] = ["\"\"\"", "'''"];

/// The lines, counted from 1, of each triple-quoted string that starts the file or a block.
pub fn docstrings(text: &str) -> Vec<u32> {
    let mut found = Vec::new();
    let mut open = None::<(&str, bool)>;
    let mut starts_block = true;
    for (number, line) in (1..).zip(text.lines().map(str::trim)) {
        if open.is_none() && (line.is_empty() || line.starts_with('#')) {
            continue;
        }
        let first = QUOTES.into_iter().filter_map(|quote| Some((line.find(quote)?, quote))).min();
        let opened = first.map(|(at, quote)| (quote, starts_block && matches!(&line[..at], "" | "r")));
        if let Some((quote, is_docstring)) = open.or(opened) {
            if is_docstring {
                found.push(number);
            }
            let stays_open = open.is_some() != (line.matches(quote).count() % 2 == 1);
            open = stays_open.then_some((quote, is_docstring));
        }
        starts_block = line.ends_with(':');
    }
    found
}
