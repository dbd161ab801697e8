//! Finds what would stop a task before any model call is paid for.

use chrono::Utc;

use crate::agent;
use crate::context::Project;
use crate::host::environment::Environment;
use crate::host::process;
use crate::model::{Result, Role, bail};
use crate::rules::plan::budget;

/// No task starts that the day's budget or the disk would stop.
pub fn room_for_new_task(project: &Project) -> Result<()> {
    if let Some(pause) = budget::day_is_spent(project.store.spent_today()?, &project.config.limits, Utc::now()) {
        bail!(pause);
    }
    // A dry run does not create the state folder.
    if project.setting.state.exists() {
        project.store.require_free_disk(project.config.limits.free_disk_mb)?;
    }
    Ok(())
}

/// Finds a missing program, skill or MCP server, a sandbox that cannot start, or a git that cannot commit.
pub fn tools(project: &Project) -> Result<()> {
    process::find("bash", &Environment::trusted(), &project.setting.checkout)?;
    project.require_sandbox()?;
    let confinement = project.confinement_without_task()?;
    for role in [Role::Implement, Role::Review] {
        let agent = project.config.agent_for(role);
        agent::program(&agent, &agent::equip(&agent, confinement.clone()))?;
    }
    project.try_extras(None, &confinement)?;
    project.git.try_committing(&project.setting.default_branch.1)
}

/// The same for a dry run: all that it writes goes to a temporary folder.
pub fn tools_without_trace(mut project: Project) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let objects = project.setting.git_folder.join("objects");
    project.git =
        project.git.with("GIT_OBJECT_DIRECTORY", scratch.path()).with("GIT_ALTERNATE_OBJECT_DIRECTORIES", objects);
    project.setting.state = scratch.path().join("state/repository");
    project.config.workspace.writable.clear();
    tools(&project)
}
