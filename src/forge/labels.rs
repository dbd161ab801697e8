use crate::model::{label, same_name};

/// The colour and the description of a label that we have to create.
pub fn look_of(name: &str) -> (&'static str, &'static str) {
    let known = [
        (label::WORKING, "fbca04", "dispatch is working on this"),
        (label::NEEDS_INFO, "d93f0b", "Waits for a person's answer"),
        (label::FOR_HUMAN, "1d76db", "A person has to act on this"),
        (label::NO_NEW_TEST, "c5def5", "dispatch may do without a failing test"),
        (label::FIXES_BASE, "b60205", "Mends a red base, so it may pass the throttle"),
        (label::FIXES_DEPLOY, "b60205", "Mends a failed deploy, so it may pass the throttle"),
        (label::REVIEW_NEEDED, "5319e7", "For the second lane to review; put it back to retry"),
        (label::REVIEW_IN_PROGRESS, "fbca04", "The second lane is reviewing this"),
        (label::REVIEW_BLOCKED, "d93f0b", "The second lane has a question"),
        (label::MERGE_NEEDED, "5319e7", "For the second lane to merge or deploy-check again"),
        (label::MERGE_IN_PROGRESS, "fbca04", "The second lane is merging this, or waits for its deploy"),
        (label::MERGE_BLOCKED, "d93f0b", "The merge or its deploy needs a person"),
        (label::ORIGIN, "ededed", "Opened by dispatch"),
        (label::HUMAN_REVIEW, "1d76db", "Checked, and ready for a person's review"),
    ];
    known
        .into_iter()
        .find(|(known, ..)| same_name(known, name))
        .map_or(("0e8a16", ""), |(_, colour, about)| (colour, about))
}
