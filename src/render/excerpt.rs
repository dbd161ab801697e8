//! The part of a failed check's output that explains the failure.

use super::text;

const FAILURE_STARTS: &[&str] =
    &["not ok", "error:", "error[", "fail", "--- fail", "e   ", "traceback", "✖", "✗", "●", "thread '"];
const LINES_BEFORE: usize = 2;

fn reports_failure(line: &str) -> bool {
    let line = text::plain(line).trim().to_lowercase();
    let first_word = line.split(' ').next().unwrap_or_default();
    // ESLint marks its count of mere warnings as a failure too.
    FAILURE_STARTS.iter().any(|start| line.starts_with(start)) && !line.contains("(0 errors")
        || ["error:", "exception:"].iter().any(|end| first_word.ends_with(end))
        || line.ends_with("... failed")
        || line.contains("assertionerror")
}

/// About `bytes` of it: from the first line that reports a failure, and the end, where the count usually is.
pub fn of_failure(output: &str, bytes: usize) -> String {
    if output.len() <= bytes {
        return text::end(output, bytes);
    }
    let lines: Vec<&str> = output.split_inclusive('\n').collect();
    let Some(first) = lines.iter().position(|line| reports_failure(line)) else { return text::end(output, bytes) };
    let from = first.saturating_sub(LINES_BEFORE);
    let (cut, rest) = (if from > 0 { "[…]\n" } else { "" }, lines[from..].concat());
    if rest.len() <= bytes {
        return format!("{cut}{}", text::end(&rest, bytes));
    }
    let start = &rest[..rest.floor_char_boundary(bytes * 2 / 3)];
    let start = start.rsplit_once('\n').map_or(start, |(whole_lines, _)| whole_lines);
    let end = &rest[rest.ceil_char_boundary(rest.len() - bytes / 3)..];
    let end = end.trim_end().split_once('\n').map_or(end, |(_, whole_lines)| whole_lines);
    text::plain(&format!("{cut}{start}\n[…]\n{}", end.trim_end()))
}

/// The one line that best explains the failure.
pub fn headline(output: &str) -> String {
    let line = output.lines().find(|line| reports_failure(line)).or(output.trim().lines().next_back());
    text::line(line.unwrap_or("it printed nothing"), 300)
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_uncaught_error_is_the_failure_and_a_count_of_warnings_is_not() {
        let output = "✖ 53 problems (0 errors, 53 warnings)\nok 1 parses\nTypeError: m is null\nLines: 84%\n";
        assert_eq!(super::headline(output), "TypeError: m is null");
    }
}
