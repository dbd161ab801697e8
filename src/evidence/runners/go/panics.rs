//! Reads the stack that Go prints when a test panics.

use std::str::Lines;

use super::pattern;

/// The message, and the frames down to the one that matters.
const MOST_LINES: usize = 200;

/// Whether these lines start with a panic of a test file, or of what that called in the standard library.
pub fn start_with_mistake(mut lines: Lines) -> bool {
    if !lines.next().is_some_and(|line| line.starts_with("panic: ")) {
        return false;
    }
    let stack = lines.take(MOST_LINES).skip_while(|line| !line.starts_with("goroutine "));
    let stack = stack.take_while(|line| !line.is_empty());
    let files = stack.filter_map(|line| Some(pattern!(r"^\t(.+\.go):\d+").captures(line)?.get(1)?.as_str()));
    let files: Vec<&str> = files.collect();

    // The `testing` package has caught the panic and raised it again, so it comes first. So may the test have.
    let Some(library) = files.first().and_then(|file| file.strip_suffix("testing/testing.go")) else { return false };
    let raise = format!("{library}runtime/panic.go");
    let Some(first_panic) = files.iter().rposition(|file| *file == raise) else { return false };
    files[first_panic..].iter().find(|file| !file.starts_with(library)).is_some_and(|file| file.ends_with("_test.go"))
}
