//! Tells what a hunk does to the program, from the tokens that it takes away and those that it brings.

use std::collections::BTreeSet;

use super::code_hunk::HunkKind;
use super::source::{Piece, Role, Source, Token, words};

/// One side of a hunk.
pub struct Side<'s, 'a> {
    pub source: &'s Source<'a>,
    pub lines: Vec<u32>,
}

impl<'a> Side<'_, 'a> {
    pub fn imported_names(&self) -> BTreeSet<&'a str> {
        self.source.imports_on(&self.lines).iter().filter_map(|import| import.name).collect()
    }
}

/// None if the hunk changes only comments or layout.
pub fn kind<'a>(old: &Side<'_, 'a>, new: &Side<'_, 'a>) -> Option<HunkKind> {
    let before = old.source.on(&old.lines);
    let after = new.source.on(&new.lines);
    if pieces(&before, |_| true) == pieces(&after, |_| true) {
        return None;
    }

    let mut texts = before.iter().chain(&after).filter(|token| token.text().is_some());
    Some(if texts.any(|token| !matches!(token.role, Role::Import | Role::Condition)) {
        if only_removes(&before, &after) { HunkKind::Removal } else { HunkKind::Logic }
    } else if only_adds_or_removes_imports(old, new) {
        HunkKind::Imports
    } else {
        HunkKind::OtherImports
    })
}

/// Whether the program runs the same with the hunk reverted, apart from having more names or fewer.
pub fn is_inert<'a>(old: &Side<'_, 'a>, new: &Side<'_, 'a>) -> bool {
    let code = |side: &Side<'_, 'a>, lines: &[u32]| {
        pieces(&side.source.on(&side.source.outside_declarations(lines)), |role| role == Role::Code)
    };
    let after = code(new, &new.lines);
    let is_alike = code(old, &old.lines) == after
        || code(old, &old.source.outside_unused_functions(&old.lines, new.source)) == after;
    is_alike && only_adds_or_removes_imports(old, new) && !changes_a_name_in_use(old, new)
}

/// Whether the hunk adds or removes an import without the condition `above` it, which then applies to another statement.
pub fn passes_on_condition<'a>(above: &Side<'_, 'a>, old: &Side<'_, 'a>, new: &Side<'_, 'a>) -> bool {
    let [above, old, new] = [above, old, new].map(|side| side.source.on(&side.lines));
    let is_condition = |token: &Token| token.role == Role::Condition && token.text().is_some();
    above.last().is_some_and(is_condition)
        && old.is_empty() != new.is_empty()
        && !old.iter().chain(&new).any(is_condition)
}

/// As an import does that hides a builtin or another import, or that is gone while the code still uses its name.
fn changes_a_name_in_use(old: &Side, new: &Side) -> bool {
    let matters = |side: &Side, other: &Side| {
        side.imported_names().iter().any(|name| other.source.lacks(name) || side.source.has_several_meanings_for(name))
    };
    matters(old, new) || matters(new, old)
}

/// The ends at either edge close what other lines have started.
fn pieces<'a>(tokens: &[Token<'a>], is_wanted: fn(Role) -> bool) -> Vec<Piece<'a>> {
    let wanted = tokens.iter().filter(|token| is_wanted(token.role)).map(|token| token.piece);
    let mut pieces: Vec<Piece> = wanted.skip_while(|piece| *piece == Piece::End).collect();
    while pieces.pop_if(|piece| *piece == Piece::End).is_some() {}
    pieces
}

fn words_of<'a>(tokens: impl IntoIterator<Item = &'a Token<'a>>) -> impl Iterator<Item = &'a str> {
    tokens.into_iter().filter_map(Token::text).flat_map(words)
}

/// Whether some words were left out, and the others keep their order.
fn only_removes(before: &[Token], after: &[Token]) -> bool {
    let mut rest = words_of(before);
    words_of(after).count() < words_of(before).count() && words_of(after).all(|word| rest.any(|old| old == word))
}

/// A name that comes from another place now, or on another condition, may behave differently.
fn only_adds_or_removes_imports<'a>(old: &Side<'_, 'a>, new: &Side<'_, 'a>) -> bool {
    let before = old.source.imports_on(&old.lines);
    let after = new.source.imports_on(&new.lines);
    if before == after {
        let [before, after] =
            [old, new].map(|side| pieces(&side.source.on(&side.lines), |role| role == Role::Condition));
        return before == after;
    }
    before.is_subset(&after) || after.is_subset(&before)
}
