//! Git, the sandbox, the disk and the hooks.

use super::{Diagnosis, fail, ok, skip, trial, warn};
use crate::commands::init::{best_first, find_sandbox};
use crate::config::{AgentKind, Sandbox, System};
use crate::context::Project;
use crate::git::guard::guest::{Guest, Standing};
use crate::host::files;
use crate::model::{Result, Sha};

const OLDEST_GIT: [u32; 2] = [2, 34];

pub fn git(project: &Project) -> Result<Diagnosis> {
    let git = &project.git;
    let version = git.run(&["version"])?;
    let numbers: Vec<u32> = version.split([' ', '.']).filter_map(|part| part.trim().parse().ok()).collect();
    if numbers[..] < OLDEST_GIT[..] {
        return Ok(fail(format!("{} is too old", version.trim()), "install git 2.34 or later"));
    }
    let tree = git.commit_at(&project.setting.default_branch.1)?.tree;
    let made = git.run(&["cat-file", "commit", git.commit(&tree, &[], "Test identity and signing")?.sha.as_str()])?;
    let author = made.lines().find_map(|line| line.strip_prefix("author ")?.split_inclusive('>').next());
    let signed = if made.lines().any(|line| line.starts_with("gpgsig")) { "signed" } else { "unsigned" };
    Ok(ok(format!("commits as {}, {signed}", author.unwrap_or_default())))
}

pub fn signoff(project: &Project, base: Option<&Sha>) -> Result<Diagnosis> {
    let Some(base) = base else { return Ok(skip("the forge")) };
    Ok(if project.config.commits.signoff {
        ok("every commit gets a `Signed-off-by` line")
    } else if trial::history_is_signed_off(&project.git, base)? {
        warn(
            format!(
                "recent commits on `{}` have a `Signed-off-by` line, but dispatch's will not",
                project.setting.base
            ),
            "set `commits.signoff = true` to sign them off in your name",
        )
    } else {
        ok("off, as in the recent history")
    })
}

pub fn filters(project: &Project, base: Option<&Sha>) -> Result<Diagnosis> {
    let Some(base) = base else { return Ok(skip("the forge")) };
    Ok(match trial::decrypted_files(project, base)? {
        Some(leak) => warn(leak.fact, leak.remedy),
        None => ok("no git filter shows the agent more than a clone would"),
    })
}

pub fn sandbox(project: &Project) -> Result<Diagnosis> {
    project.require_sandbox()?;
    let hosts = project.config.workspace.network.as_deref().unwrap_or_default();
    if let Some(fact) = trial::open_certificate_service(hosts, System::THIS) {
        return Ok(warn(
            format!("srt starts, but {fact}"),
            "remove it if your tools work without it; see docs/macos.md",
        ));
    }

    let has_command_agent = project.config.all_agents().iter().any(|named| named.agent.kind == AgentKind::Command);
    Ok(match &project.config.workspace.sandbox {
        Sandbox::Bubblewrap => ok("bubblewrap starts"),
        Sandbox::Srt if has_command_agent => {
            let hosts = if hosts.is_empty() { "no host".into() } else { hosts.join(", ") };
            ok(format!("srt starts, and allows {hosts}; a `command` agent's model service must be in that list"))
        }
        Sandbox::Srt => ok(match hosts {
            [] => "srt starts, and allows no host but the agent's model service".into(),
            hosts => format!("srt starts, and allows {} and the agent's model service", hosts.join(", ")),
        }),
        Sandbox::Wrapper(words) => ok(format!("the wrapper `{}` starts", words[0])),
        Sandbox::None => {
            let search = find_sandbox(project, best_first(System::THIS))?;
            let remedy = match &search.working {
                Some(sandbox) => format!("set `workspace.sandbox = \"{sandbox}\"`, which works here"),
                None => format!("set `workspace.sandbox` once a sandbox starts: {}", search.remedies()),
            };
            warn("none: the agent and its code can read and write your files", remedy)
        }
    })
}

pub fn disk(project: &Project) -> Result<Diagnosis> {
    files::private_folder(&project.setting.state)?;
    project.store.require_free_disk(project.config.limits.free_disk_mb)?;
    Ok(ok(format!("enough free space at {}", project.setting.state.display())))
}

pub fn hooks(project: &Project) -> Result<Diagnosis> {
    const INSTALL: &str = "run `dispatch hooks install`";
    Ok(match Guest::of(&project.setting.checkout, &project.setting.git_folder)?.standing()? {
        Standing::Absent => ok("the merge guard covers tasks, but not your own checkout"),
        Standing::Displaced => fail("the merge guard is installed, but git would not run it", INSTALL),
        Standing::Guarding(guarded) => {
            match project.guarded_branches().into_iter().find(|wanted| !guarded.iter().any(|branch| branch == wanted)) {
                Some(new) => fail(format!("the merge guard does not cover `{new}` yet"), INSTALL),
                None => ok("the merge guard covers tasks and your own checkout"),
            }
        }
    })
}
