use crate::model::{label, same_name};

/// The colour and description for a label that dispatch creates.
pub fn style_of(name: &str) -> (&'static str, &'static str) {
    let known = [
        (label::WORKING, "fbca04", "dispatch is working on this"),
        (label::NEEDS_INFO, "d93f0b", "Waiting for an answer"),
        (label::FOR_HUMAN, "1d76db", "Needs a person to act"),
        (label::NO_NEW_TEST, "c5def5", "dispatch does not need to add a failing test for this"),
        (
            label::FIXES_BASE,
            "b60205",
            "Fixes a failing base branch, so dispatch starts it even while reviews are waiting",
        ),
        (
            label::FIXES_DEPLOY,
            "b60205",
            "Fixes a failed deployment, so dispatch starts it even while reviews are waiting",
        ),
        (label::REVIEW_NEEDED, "5319e7", "Asks dispatch to review this; add it again to retry"),
        (label::REVIEW_IN_PROGRESS, "fbca04", "dispatch is reviewing this"),
        (label::REVIEW_BLOCKED, "d93f0b", "dispatch has a question"),
        (label::MERGE_NEEDED, "5319e7", "Asks dispatch to merge this, or to check its deployment again"),
        (label::MERGE_IN_PROGRESS, "fbca04", "dispatch is merging this, or waiting for its deployment"),
        (label::MERGE_BLOCKED, "d93f0b", "The merge or its deployment needs a person"),
        (label::ORIGIN, "ededed", "Opened by dispatch"),
        (label::HUMAN_REVIEW, "1d76db", "Checked, and ready for a person's review"),
    ];
    let found = known.into_iter().find(|(known, ..)| same_name(known, name));
    found.map_or(("0e8a16", ""), |(_, colour, description)| (colour, description))
}
