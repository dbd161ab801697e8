//! dispatch does no harm: not to the owner's files, branches or pull requests, and not to other tasks.

mod ci_results;
mod isolation;
mod machine;
mod misreads;
mod only_the_change;
mod ownership;
