//! The same suite on every forge that needs nothing installed.

mod local {
    crate::conformance!(crate::support::local::Local);
}
