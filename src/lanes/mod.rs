//! The two lanes: what each takes, how it shows a task on the forge, and its own steps.

pub mod issue;
pub mod land;

use crate::context::Lane;
use crate::model::LaneKind;

pub fn of(kind: LaneKind) -> &'static dyn Lane {
    match kind {
        LaneKind::Issue => &issue::IssueLane,
        LaneKind::Land => &land::LandLane,
    }
}
