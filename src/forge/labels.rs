use crate::model::{label, same_name};

/// The colour and the description of a label that we have to create.
pub fn look_of(name: &str) -> (&'static str, &'static str) {
    let known = [
        (label::WORKING, "fbca04", "dispatch is working on this"),
        (label::NEEDS_INFO, "d93f0b", "Waits for a person's answer"),
        (label::FOR_HUMAN, "1d76db", "A person has to act on this"),
        (label::NO_NEW_TEST, "c5def5", "dispatch may do without a failing test"),
        (label::FIXES_BASE, "b60205", "Mends a red base, so it may pass the throttle"),
        (label::ORIGIN, "ededed", "Opened by dispatch"),
        (label::HUMAN_REVIEW, "1d76db", "Checked, and ready for a person's review"),
    ];
    known
        .into_iter()
        .find(|(known, ..)| same_name(known, name))
        .map_or(("0e8a16", ""), |(_, colour, about)| (colour, about))
}
