//! The figures and the page of `dispatch report`.

pub mod figures;
pub mod history;
pub mod page;
