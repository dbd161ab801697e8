//! The land lane takes a pull request through review and merge to its deploy. It shares VERIFY and CI with the issue lane.

mod claim;
pub mod deploy;
pub mod follow_up;
pub mod merge;
mod method;
pub mod respond;
pub mod smoke;
pub mod sync;
pub mod threads;

use chrono::Utc;

use crate::context::{Dependencies, Eligibility, Eligible, Job, Lane, Project};
use crate::model::{Ending, LaneKind, Overview, Result, Task, TaskId};
use crate::render::comments;
use crate::rules::land;
use crate::rules::people::snapshot::Snapshot;
use crate::rules::plan::queue::{QueueEntry, Skip};
use crate::steps::mirror;

pub struct LandLane;

impl Lane for LandLane {
    fn kind(&self) -> LaneKind {
        LaneKind::Land
    }

    fn overview(&self, project: &Project) -> Result<Overview> {
        let Overview { default_branch, lacks_label, .. } = project.overview()?;
        Ok(Overview { default_branch, lacks_label, ..Overview::default() })
    }

    fn queue(&self, project: &Project, _: &Overview, tasks: &[Task]) -> Result<Vec<QueueEntry>> {
        let settings = project.land()?;
        let pulls = project.landing()?.open_pulls()?;
        let merged = if settings.has_deploy() { project.landing()?.merged_pulls()? } else { Vec::new() };
        let base = &project.setting.base;
        let merged = merged.iter().filter_map(|pull| land::merged_entry(pull, settings, base, Utc::now()));
        Ok(pulls.iter().filter_map(|pull| land::queue_entry(pull, tasks, settings, base)).chain(merged).collect())
    }

    fn check_eligibility(&self, project: &Project, entry: &QueueEntry, _: &mut Dependencies) -> Result<Eligibility> {
        let snapshot = project.fetch_pull_snapshot(entry.id.as_pull(), None)?;
        let record = &snapshot.record;
        let base = &project.setting.base;
        if land::needs_deploy_check(&record.pull, &record.base, project.land()?, base) {
            if record.comments.iter().any(|comment| comment.marker() == Some(comments::RELEASED)) {
                return Ok(Err(Skip::Other("a person took it over".into())));
            }
            let prepare = move |project: &Project| {
                claim::prepare(project, &snapshot.record, Utc::now(), snapshot.terms.merge_commit.as_ref())
            };
            return Ok(Ok(Eligible { labels: entry.labels.clone(), prepare: Box::new(prepare) }));
        }
        // The lane pushes to the branch, which must never be a way onto this one.
        if snapshot.record.pull.branch == project.setting.default_branch.0 {
            return Ok(Err(Skip::Other("it comes from the default branch".into())));
        }
        Ok(land::queued_at(&snapshot, project.land()?, &project.setting.base).map(|approved| Eligible {
            labels: entry.labels.clone(),
            prepare: Box::new(move |project| claim::prepare(project, &snapshot.record, approved, None)),
        }))
    }

    fn snapshot(&self, job: &Job) -> Result<Snapshot> {
        job.fetch_land_snapshot()
    }

    fn show(&self, job: &mut Job) -> Result<()> {
        let Some(snapshot) = job.fetch_own_pull_snapshot()? else { return Ok(()) };
        mirror::bring_up_to_date(job, &snapshot.into())
    }

    fn abandon(&self, project: &Project, id: TaskId, _: Option<&Task>, ending: Ending) -> Result<Vec<String>> {
        if ending != Ending::Released {
            return Ok(Vec::new());
        }

        let forge = &*project.forge;
        match forge.pull(id.as_pull()).and_then(|record| mirror::release_pull(forge, &record.pull)) {
            Err(error) if error.concerns_one_task() => Ok(vec![error.fact()]),
            released => released.map(|()| Vec::new()),
        }
    }
}
