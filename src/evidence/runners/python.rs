//! What pytest and unittest share: the modules in `reporters/` that Python loads at start.

use super::Request;

pub const FILES: [(&str, &str); 8] = [
    ("dispatch_coverage.py", include_str!("../reporters/dispatch_coverage.py")),
    ("dispatch_mistakes.py", include_str!("../reporters/dispatch_mistakes.py")),
    ("dispatch_pytest.py", include_str!("../reporters/dispatch_pytest.py")),
    ("dispatch_report.py", include_str!("../reporters/dispatch_report.py")),
    ("dispatch_selection.py", include_str!("../reporters/dispatch_selection.py")),
    ("dispatch_tox.py", include_str!("../reporters/dispatch_tox.py")),
    ("dispatch_unittest.py", include_str!("../reporters/dispatch_unittest.py")),
    ("sitecustomize.py", include_str!("../reporters/sitecustomize.py")),
];

/// The variable that loads them.
pub fn variable(request: &Request) -> String {
    request.before_own("PYTHONPATH", &request.folder.to_string_lossy(), ":")
}
