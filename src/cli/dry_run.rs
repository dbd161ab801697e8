//! `once --dry-run`.
