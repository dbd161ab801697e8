//! The same suite on every forge that needs nothing installed.

mod local {
    crate::conformance!(crate::support::local::Local);
}

mod github {
    crate::conformance!(
        #[ignore = "slow"]
        crate::support::github::GitHub,
        served
    );
}
