//! dispatch does no harm: not to the owner's files, branches or pull requests, and not to other tasks.

mod blame;
mod builders_change;
mod ci_results;
mod clean_checkout;
mod isolation;
mod machine;
mod misreads;
mod only_the_change;
mod ownership;
