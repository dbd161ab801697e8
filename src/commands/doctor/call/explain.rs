//! The cause of a failed call, and its remedy.

use crate::agent::{self, AccountFault, Trouble};
use crate::config::{AgentKind, NamedAgent, System};
use crate::model::Role;

/// A role with a schema is tried only after the builder's call, which has none, has passed.
pub fn trouble(trouble: &Trouble, named: &NamedAgent, role: Role, system: System) -> (String, String) {
    let kind = named.agent.kind;
    let table = named.table();
    let reason = match trouble {
        Trouble::Account { reason, .. } | Trouble::Failed(reason) | Trouble::Refused(reason) => reason.clone(),
        Trouble::TimedOut => format!("the `{role}` call ran out of time"),
        Trouble::SessionLost => "the agent lost its session".into(),
    };

    let remedy = match trouble {
        Trouble::Account { cause: AccountFault::Login, .. } => {
            format!("{}. A schedule gets a variable only from its `--env-file`", agent::login_remedy(kind, system))
        }
        Trouble::Account { cause: AccountFault::Model, .. } => {
            format!("set `{table}.model` to a model that this account may use")
        }
        Trouble::Account { cause: AccountFault::Outage, .. } | Trouble::TimedOut => {
            "if that is a limit or an outage, run this again later. Otherwise check the endpoint and the proxy; a \
             schedule gets HTTPS_PROXY only from its `--env-file`"
                .into()
        }
        _ if !role.builds() && kind != AgentKind::Command => {
            let fact = format!("the `{role}` schema was refused, although a call without one passed: {reason}");
            return (
                fact,
                format!("choose a model and a gateway that support structured output, with `{table}.model`"),
            );
        }
        _ => format!("fix that, or correct `{table}.command`, `{table}.model` or `{table}.env`"),
    };
    (reason, remedy)
}

/// A failure with an unknown cause may be, too.
pub fn may_be_the_network(trouble: &Trouble) -> bool {
    !matches!(trouble, Trouble::Account { cause, .. } if *cause != AccountFault::Outage)
}
