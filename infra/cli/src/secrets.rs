//! `atf secret`. A value is never an argument, so it stays out of shell history and process lists.

pub mod content;

use crate::deployment::{Stack, Target};
use crate::output::{Negative, Output};
use anyhow::{Result, bail};
use atf_domain::text::fold;
use atf_platform::Table;
use atf_platform::control::GrantKeys;
use atf_platform::crypto::random_id;
use atf_platform::secrets::Secret;
use atf_platform::store::{self, Commit, Store, Write};
use atf_proposals::grant::{Permission, public_keys};
use content::inspect;
use serde_json::json;
use std::io::IsTerminal;
use strum::IntoEnumIterator;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Store a secret, read from standard input
    Set {
        /// A client's secret or PEM key: token_exchange, upstream_read, ordering, payment_write,
        /// ticketing or oidc_client. Or gateway_headers (JSON), or gateway_identity (PEM key and
        /// chain)
        #[arg(value_parser = |name: &str| named(name, true))]
        name: Secret,
    },
    /// Replace a generated key. What the one before it signed stays valid
    Rotate {
        /// cookie_key, approval_key, read_grant_key, refund_grant_key or action_grant_key
        #[arg(value_parser = |name: &str| named(name, false))]
        name: Secret,
    },
}

fn named(name: &str, supplied: bool) -> Result<Secret, String> {
    let choices = || Secret::iter().filter(|secret| Secret::SUPPLIED.contains(secret) == supplied);
    choices()
        .find(|secret| fold(&secret.to_string()) == fold(name))
        .ok_or_else(|| {
            format!(
                "use one of {}",
                choices()
                    .map(|secret| secret.to_string())
                    .collect::<Vec<_>>()
                    .join(", ")
            )
        })
}

impl Command {
    pub async fn run(self, target: &Target, out: Output) -> Result<()> {
        let stack = target.open().await?;
        let (name, value) = match self {
            Self::Set { name } => (name, from_standard_input(name)?),
            Self::Rotate { name } => (name, random_id() + &random_id() + &random_id()),
        };
        let put = aws_sdk_secretsmanager::Client::new(&stack.sdk).put_secret_value();
        put.secret_id(stack.output(&format!("{name}SecretArn"))?)
            .secret_string(value)
            .send()
            .await?;
        if Permission::iter().any(|it| it.secret() == name) {
            publish_grant_keys(&stack).await?;
        }
        let when = match Secret::SUPPLIED.contains(&name) {
            true => "within five minutes",
            false => "from now on",
        };
        out.say(
            format!("Stored {name}. Functions use it {when}."),
            &json!({"secret": name.to_string()}),
        )
    }
}

fn from_standard_input(name: Secret) -> Result<String> {
    if std::io::stdin().is_terminal() {
        eprintln!("Paste the secret, then press Enter and Ctrl-D.");
    }
    let text = std::io::read_to_string(std::io::stdin())?;
    let secret = text.replace('\u{feff}', "").trim().to_owned();
    match inspect(name, &secret.as_str().into()) {
        Ok(_) => Ok(secret),
        Err(problem) => bail!(Negative(format!("standard input {problem}"))),
    }
}

pub async fn grant_keys(stack: &Stack) -> Result<GrantKeys> {
    let mut keys = Vec::new();
    for permission in Permission::iter() {
        let ring = stack.platform.key_ring(permission.secret()).await?;
        keys.extend(public_keys(&ring, permission)?);
    }
    Ok(GrantKeys { keys })
}

/// Only the operator writes the control table, so no function can publish a key of its own.
pub async fn publish_grant_keys(stack: &Stack) -> Result<()> {
    let (control, keys) = (
        stack.platform.table(Table::Control)?,
        grant_keys(stack).await?,
    );
    let (published, version) = store::load::<GrantKeys>(&control, &GrantKeys::key()).await?;
    if published.as_ref() != Some(&keys)
        && control
            .commit(vec![Write::put(GrantKeys::key(), version, &keys)?])
            .await?
            == Commit::Conflict
    {
        bail!("somebody else published the grant keys just now; run `atf config apply`");
    }
    Ok(())
}
