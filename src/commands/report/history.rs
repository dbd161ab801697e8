//! Reads the data for a report from local records only, so it works when the forge is down.

use std::path::Path;

use strum::VariantArray;

use super::figures::{self, LaneRecord, Period, TaskRecord};
use crate::commands::enrolled;
use crate::config::Config;
use crate::context::{Project, Repository};
use crate::lanes;
use crate::model::{LaneKind, Result, Time};
use crate::rules::health::watchdog;
use crate::rules::plan::PlanInput;
use crate::store::{Journal, Store};

/// A broken configuration is reported as a problem. It is an error only if nothing has ever run here.
pub fn of_repository(repository: &Repository, config_folder: Option<&Path>, period: Period) -> Result<Vec<LaneRecord>> {
    let state = repository.state()?;
    let (config, location, fault) = match Project::open(repository, config_folder, lanes::of(LaneKind::Issue)) {
        Ok(project) => (project.config, project.setting.location, None),
        Err(error) if error.is_interrupt() || !state.exists() => return Err(error),
        Err(error) => (Project::last_good_config(repository).unwrap_or_default(), None, Some(format!("{error}"))),
    };
    let name = location.map_or(name_of(&repository.checkout), |location| location.repository);
    let mut lanes = Vec::new();
    for lane in LaneKind::VARIANTS.iter().copied() {
        let in_use = !lane.is_optional() || config.land.is_some();
        let store = Store::at(state.clone(), lane);
        let mut record = LaneRecord {
            name: name.clone(),
            folder: repository.checkout.display().to_string(),
            lane,
            problems: if lane.is_optional() { Vec::new() } else { fault.iter().cloned().collect() },
            ..LaneRecord::default()
        };
        let input = read_tasks(&store, period, &mut record)?;
        if in_use {
            // Two more days, so that a gap or a pause which began before the period is seen.
            record.ticks = store.ticks((period.to - period.from).num_days() as usize + 3)?;
            record.problems.extend(tick_problem(&record, &input, &config, period.to));
        }
        if in_use || !record.tasks.is_empty() {
            lanes.push(record);
        }
    }
    Ok(lanes)
}

/// A missing or broken repository becomes an empty lane that holds its problem.
pub fn of_all(period: Period) -> Result<Vec<LaneRecord>> {
    let mut lanes = Vec::new();
    for one in enrolled::all()? {
        let read = match one.repository {
            Ok(repository) => enrolled::caught(of_repository(&repository, one.config_folder.as_deref(), period))?,
            Err(absence) => Err(absence),
        };
        lanes.extend(read.unwrap_or_else(|absence| {
            let name = name_of(&one.folder);
            let folder = one.folder.display().to_string();
            let problems = vec![format!("{folder}: {absence}")];
            vec![LaneRecord { name, folder, problems, ..LaneRecord::default() }]
        }));
    }
    // Two checkouts may have the same name.
    let names: Vec<(String, String)> = lanes.iter().map(|lane| (lane.name.clone(), lane.folder.clone())).collect();
    for lane in &mut lanes {
        if names.iter().any(|(name, folder)| *name == lane.name && *folder != lane.folder) {
            lane.name = lane.folder.clone();
        }
    }
    Ok(lanes)
}

fn name_of(folder: &Path) -> String {
    folder.file_name().unwrap_or(folder.as_os_str()).to_string_lossy().into()
}

/// Returns the part of `PlanInput` that the watchdog needs.
fn read_tasks(store: &Store, period: Period, record: &mut LaneRecord) -> Result<PlanInput> {
    let mut input = PlanInput { of: record.lane, lane: store.lane_state()?, ..PlanInput::default() };
    let mut folders = store.finished_since(period.from.date_naive())?;
    folders.extend(store.open_tasks()?.into_iter().map(|number| store.task(number)));
    // A kill can leave a task in the index twice.
    folders.sort_by(|one, other| one.path.cmp(&other.path));
    folders.dedup_by(|one, other| one.path == other.path);
    for folder in folders {
        let journal = Journal::open(&folder).map_err(|error| record.problems.push(format!("{error}")));
        let Ok(Some(journal)) = journal else { continue };
        let task = journal.task().clone();
        let entries = journal.entries().to_vec();
        let running = folder.is_running();
        if running {
            input.running.insert(task.id());
        }
        if !task.state().is_finished() || task.progress.since >= period.from {
            record.tasks.push(TaskRecord { legs: figures::legs(&entries, running, period.to), task, folder, entries });
        }
    }
    Ok(input)
}

fn tick_problem(record: &LaneRecord, input: &PlanInput, config: &Config, now: Time) -> Option<String> {
    let problem = watchdog::problem(&record.ticks, input, config, now)?;
    let failed =
        record.ticks.last().filter(|tick| !tick.outcome.is_healthy() && !record.problems.contains(&tick.reason));
    Some(failed.map_or(problem.to_string(), |tick| format!("{problem} ({})", tick.reason)))
}
