//! Checks the forge, the token, branch protection and CI.

use super::{Diagnosis, Reporter, ok, skip, warn};
use crate::commands::init::{detect, files_of};
use crate::config::{CiMode, ForgeKind};
use crate::context::Project;
use crate::forge::location::site_of;
use crate::forge::{Access, Location, Protection};
use crate::model::{Result, Sha, same_name};

/// `read` is the result of reading the forge. Returns the head of the base branch.
pub fn examine(project: &Project, read: Result<()>, reporter: &mut Reporter) -> Result<Option<Sha>> {
    let setting = &project.setting;
    let place =
        setting.location.as_ref().map_or("local".into(), |found| format!("{}, {}", found.kind, found.repository));
    let fetched = read.and_then(|()| project.fetch_base());
    let base = fetched.as_ref().ok().cloned();
    reporter.note("forge", fetched.map(|head| ok(format!("{place}; `{}` is at {}", setting.base, head.short()))))?;
    if let Some((location, access)) = setting.location.as_ref().zip(project.forge.access()) {
        let mut with_base = |name, check: &dyn Fn(&Sha) -> Result<Diagnosis>| {
            reporter.note(name, base.as_ref().map_or(Ok(skip("the forge")), check))
        };
        with_base("token", &|base| token(project, location, access, base))?;
        if !project.config.forge.reviewers.is_empty() {
            with_base("reviewers", &|_| reviewers(project, access))?;
        }
        with_base("protection", &|_| protection(project, location, access))?;
        with_base("ci", &|base| ci(project, location.kind, base))?;
    }
    Ok(base)
}

fn token(project: &Project, location: &Location, access: &dyn Access, base: &Sha) -> Result<Diagnosis> {
    let reads_ci = project.ci_mode() == CiMode::Forge;
    access.try_rights(base, reads_ci)?;
    let login = access.login()?;
    let owner = login.as_ref().map_or("an app's token".into(), |login| format!("the token of `{login}`"));
    let rights = format!("{owner} may push{}", if reads_ci { ", and read checks" } else { "" });
    let home = location.repository.split('/').next().unwrap_or_default();
    Ok(match login.filter(|login| same_name(login, home) || access.borrows_login()) {
        Some(login) => warn(
            format!(
                "{rights}, but `{login}` is not notified of what dispatch does and cannot approve its pull requests"
            ),
            "if you use that account yourself, give dispatch an account of its own",
        ),
        None => ok(rights),
    })
}

fn reviewers(project: &Project, access: &dyn Access) -> Result<Diagnosis> {
    let reviewers = &project.config.forge.reviewers;
    let own = access.login()?;
    let mut problems = Vec::new();
    for login in reviewers {
        if own.as_ref().is_some_and(|own| same_name(own, login)) {
            problems.push(format!("`{login}` is dispatch's own account, so it cannot review dispatch's pull requests"));
        } else if !access.has_write_access(login)? {
            problems.push(format!("`{login}` has no write access, so their approval would not count"));
        }
    }
    Ok(if problems.is_empty() {
        ok(format!("{} can review", reviewers.join(", ")))
    } else {
        warn(problems.join("; "), "list other users with write access in `forge.reviewers`")
    })
}

fn protection(project: &Project, location: &Location, access: &dyn Access) -> Result<Diagnosis> {
    let base = &project.setting.base;
    let page = format!("{}/{}/settings/branches", site_of(&location.api), location.repository);
    let bind = "use a token that can write but not bypass branch protection, or apply the protection to everyone";
    Ok(match access.protection(base)? {
        Protection::Binding => ok(format!("`{base}` is protected, and that applies to this token too")),
        Protection::Overridable => warn(format!("`{base}` is protected, but this token could override that"), bind),
        Protection::Unknown => warn(format!("`{base}` is protected, but perhaps not against this token"), bind),
        Protection::Absent => warn(
            format!("`{base}` is not protected: this token could push to it"),
            format!("require pull requests at {page}"),
        ),
    })
}

fn ci(project: &Project, kind: ForgeKind, base: &Sha) -> Result<Diagnosis> {
    if project.ci_mode() == CiMode::Local {
        return Ok(ok("the checks run again in a clean checkout"));
    }
    let required = &project.config.ci.required;
    Ok(match detect::ci_definition(&files_of(&project.git, base)?, kind, &project.setting.base) {
        Some(path) => ok(format!("runs on the forge, defined in {path}")),
        None if !required.is_empty() => ok(format!("runs on the forge, and requires {}", required.join(", "))),
        None => warn(
            "no file defines CI for pull requests, so a task may wait for CI that never starts",
            "set `ci.mode = \"local\"`, or name an outside service's checks in `ci.required`",
        ),
    })
}
