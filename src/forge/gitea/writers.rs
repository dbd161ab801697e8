//! Who has write access. Gitea only tells administrators, so for other tokens dispatch infers it.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use super::Gitea;
use super::shapes::{self, User};
use crate::forge::Access;
use crate::forge::http::escaped;
use crate::model::{Action, Comment, CommentId, Names, Result, Time, same_name};

pub struct Roster {
    /// All who can write, and in an organisation also the members of teams that only read.
    assignable: Names,
    teams: Vec<Team>,
}

#[derive(Deserialize)]
struct Team {
    id: u64,
    units_map: BTreeMap<String, String>,
}

impl Team {
    fn writes(&self) -> bool {
        self.units_map.get("repo.code").is_some_and(|level| is_write(level))
    }
}

fn is_write(level: &str) -> bool {
    matches!(level, "write" | "admin" | "owner")
}

impl Gitea {
    pub(super) fn act(&self, user: Option<&User>, at: Time) -> Result<Action> {
        self.trust.act(user.map(|user| user.login.clone()), at, |login| self.can_write(login))
    }

    pub(super) fn to_comment(&self, raw: &shapes::Comment) -> Result<Comment> {
        let act = self.act(raw.user.as_ref(), raw.created_at)?;
        Ok(Comment { id: CommentId(raw.id.to_string()), act, body: raw.body.clone() })
    }

    /// These lists are not paged.
    pub(super) fn comments(&self, number: u64) -> Result<Vec<Comment>> {
        self.http
            .get(&format!("issues/{number}/comments"))?
            .read::<Vec<_>>()?
            .iter()
            .map(|raw| self.to_comment(raw))
            .collect()
    }

    /// False unless write access can be proved. `forge.trusted` overrides that.
    pub(super) fn can_write(&self, login: &str) -> Result<bool> {
        let roster = self.roster()?;
        if !roster.assignable.has(login) {
            return Ok(false);
        } else if roster.teams.iter().all(Team::writes) {
            return Ok(true);
        }
        let permission = self.http.get(&format!("collaborators/{}/permission", escaped(login)))?;
        if permission.body["permission"].as_str().is_some_and(is_write) {
            return Ok(true);
        }
        for team in roster.teams.iter().filter(|team| team.writes()) {
            if self.http.get(&format!("/teams/{}/members/{}", team.id, escaped(login)))?.status == 200 {
                return Ok(true);
            }
        }
        // dispatch must trust its own comments, and every tick checks that the token can write.
        Ok(self.login()?.is_some_and(|own| same_name(&own, login)))
    }

    fn roster(&self) -> Result<&Roster> {
        if let Some(roster) = self.roster.get() {
            return Ok(roster);
        }
        let assignable =
            Names(self.http.get("assignees")?.read::<Vec<User>>()?.into_iter().map(|user| user.login).collect());
        let teams = self.http.get("teams")?;
        // A personal repository has no teams.
        let teams = if teams.status == 405 || teams.body == Value::Null { Vec::new() } else { teams.read()? };
        Ok(self.roster.get_or_init(|| Roster { assignable, teams }))
    }
}
