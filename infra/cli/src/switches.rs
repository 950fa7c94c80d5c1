//! `atf disable`, `enable` and `switches`.

use crate::deployment::{Stack, Target};
use crate::output::{Negative, Output, table};
use anyhow::{Result, bail};
use atf_domain::config::Route;
use atf_platform::control::{Flip, Switch, Switches};
use atf_platform::store::{self, ABSENT, Commit, Key, Store, Write};
use atf_platform::{Table, clock};
use serde_json::{Value, json};

const LOG: &str = "change#";

#[derive(clap::Args)]
pub struct Change {
    #[command(subcommand)]
    what: What,
    /// Why, for the record
    #[arg(long, global = true)]
    reason: Option<String>,
}

#[derive(clap::Subcommand)]
enum What {
    /// One tool, for every agent
    Tool {
        #[arg(value_parser = crate::tools::tool_name)]
        name: String,
    },
    /// One agent, on every route
    Agent { name: String },
    /// Sending approved orders and order changes. They wait until their approval runs out
    Submissions,
    /// Taking and sending refunds
    Refunds,
    /// Sending tickets. They wait until their approval runs out
    Tickets,
    /// Sending actions of your own. They wait until their approval runs out
    Actions,
    /// Submissions, refunds, tickets and actions together
    All,
}

impl Change {
    pub async fn run(self, target: &Target, on: bool, out: Output) -> Result<()> {
        let stack = target.open().await?;
        let chosen = match &self.what {
            What::Tool { name } if !on && !has_switch(&stack, name).await? => {
                bail!(Negative(format!(
                    "there is no tool {name}; see `atf tools`"
                )))
            }
            What::Agent { name }
                if !on
                    && !stack
                        .platform
                        .snapshot()
                        .await?
                        .config
                        .agents
                        .contains_key(name) =>
            {
                bail!(Negative(format!(
                    "there is no agent {name}; see `atf config show`"
                )))
            }
            What::Tool { name } => vec![Switch::Tool(name)],
            What::Agent { name } => vec![Switch::Agent(name)],
            What::Submissions => vec![Switch::Submissions],
            What::Refunds => vec![Switch::Refunds],
            What::Tickets => vec![Switch::Tickets],
            What::Actions => vec![Switch::Actions],
            What::All => vec![
                Switch::Submissions,
                Switch::Refunds,
                Switch::Tickets,
                Switch::Actions,
            ],
        };
        let names: Vec<_> = chosen.iter().map(ToString::to_string).collect();
        let flip = Flip {
            by: stack.operator().await?,
            at: clock::now(),
            reason: self.reason,
        };
        let state = if on { "on" } else { "off" };
        let entry = json!({
            "switch": names, "state": state, "by": flip.by, "at": flip.at, "reason": flip.reason,
        });

        let control = stack.platform.table(Table::Control)?;
        loop {
            let (switches, version) = store::load::<Switches>(&control, &Switches::key()).await?;
            let mut switches = switches.unwrap_or_default();
            if on && !chosen.iter().any(|switch| switches.is_off(switch)) {
                bail!(Negative(format!(
                    "{} is not off; see `atf switches`",
                    names.join(" or ")
                )));
            }
            switches.off.retain(|name, _| !names.contains(name));
            switches.off.extend(
                names
                    .iter()
                    .filter(|_| !on)
                    .map(|name| (name.clone(), flip.clone())),
            );
            let logged = Write::put(
                Key::new("switches", format!("{LOG}{version:08}")),
                ABSENT,
                &entry,
            )?;
            if control
                .commit(vec![
                    Write::put(Switches::key(), version, &switches)?,
                    logged,
                ])
                .await?
                == Commit::Done
            {
                return out.say(
                    format!(
                        "Switched {state}: {}. It holds within five seconds.",
                        names.join(" and ")
                    ),
                    &entry,
                );
            }
        }
    }
}

async fn has_switch(stack: &Stack, tool: &str) -> Result<bool> {
    if atf_registry::find(tool).is_some() {
        return Ok(true);
    }
    let routes = &stack.platform.snapshot().await?.config.connector.routes;
    Ok(routes.get(tool).is_some_and(Route::is_tool_or_action))
}

pub async fn show(target: &Target, out: Output) -> Result<()> {
    let control = target.open().await?.platform.table(Table::Control)?;
    let off = store::load::<Switches>(&control, &Switches::key())
        .await?
        .0
        .unwrap_or_default()
        .off;
    let changes = control.range("switches", LOG).await?;
    let changes = changes
        .iter()
        .map(|stored| stored.parse())
        .collect::<Result<Vec<Value>, _>>()?;
    let now = match off.is_empty() {
        true => "Everything is on.".to_owned(),
        false => format!(
            "Off: {}.",
            off.keys().cloned().collect::<Vec<_>>().join(", ")
        ),
    };
    let log = table(&["at", "switch", "state", "by", "reason"], &changes);
    out.say(
        format!("{now}\n\n{log}"),
        &json!({"off": off, "changes": changes}),
    )
}
