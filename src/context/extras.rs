//! The skills, subagents and MCP servers that this project gives its agents.

use super::Project;
use crate::agent::{Base, Extras};
use crate::config::{AGENT_TABLES, Agent, AgentKind, is_local_skill};
use crate::model::{Result, Sha};
use crate::sandbox::Confinement;

impl Project {
    /// Where skills and subagents are read. `held` is a commit that is known to exist.
    pub fn newest_base(&self, held: Option<&Sha>) -> Result<Sha> {
        let (branch, commit) = &self.setting.default_branch;
        // The owner may have rewritten the branch, and pruned that commit, since the tick began.
        if *branch == self.setting.base && (held == Some(commit) || self.git.has_commit(commit)?) {
            Ok(commit.clone())
        } else {
            self.fetch_base()
        }
    }

    /// `table` is `agent` or `reviewer`.
    pub fn extras(&self, table: &str, agent: &Agent, base: &Base, confinement: &Confinement) -> Result<Extras> {
        Extras::gather(table, agent, base, &self.config_files.mcp_servers(agent)?, confinement)
    }

    /// Finds what either agent could not load. With no `base`, it fetches nothing and goes by the default branch.
    pub fn try_extras(&self, base: Option<&Base>, confinement: &Confinement) -> Result<()> {
        let (branch, commit) = &self.setting.default_branch;
        for (table, role) in AGENT_TABLES {
            let mut agent = self.config.agent_for(role);
            match base {
                _ if agent.kind == AgentKind::Command => continue,
                Some(base) => self.extras(table, &agent, base, confinement)?,
                None => {
                    // A skill that is in the repository may be on the base branch only.
                    agent.skills.retain(|path| *branch == self.setting.base || is_local_skill(path));
                    self.extras(table, &agent, &Base::read(&self.git, &self.git.commit_at(commit)?)?, confinement)?
                }
            };
        }
        Ok(())
    }
}
