//! `atf config`: the file, and its numbered versions in the control table.

mod checking;

use crate::deployment::{Stack, Target};
use crate::output::{Negative, Output};
use crate::secrets::publish_grant_keys;
use anyhow::{Context, Result, bail};
use atf_admission::keys;
use atf_domain::Time;
use atf_domain::config::{Config, Endpoint};
use atf_platform::control::{Applied, KeySetUrls};
use atf_platform::store::{self, ABSENT, Commit, Key, Store, Write};
use atf_platform::{Table, clock};
use checking::checked;
use futures::future::join_all;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::io::Write as _;
use std::path::{Path, PathBuf};

const EXAMPLE: &str = include_str!("../../config/example.toml");
const FILE: &str = "atf.toml";

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write a commented file to start from
    Init {
        #[arg(default_value = FILE)]
        file: PathBuf,
    },
    /// Check a file. It needs no AWS account
    Check {
        #[arg(default_value = FILE)]
        file: PathBuf,
    },
    /// Print the Cedar schema that a file's policies are checked against
    Schema {
        #[arg(default_value = FILE)]
        file: PathBuf,
    },
    /// Show what a file changes, and put it in force
    Apply {
        #[arg(default_value = FILE)]
        file: PathBuf,
        /// Only show the difference
        #[arg(long)]
        dry_run: bool,
    },
    /// Print the file that is in force, or an earlier version
    Show { version: Option<u64> },
    /// List the versions
    History,
    /// Put an earlier version in force again, as a new version
    Rollback {
        /// The one before the present, when left out
        version: Option<u64>,
    },
}

#[derive(Serialize, Deserialize)]
struct Version {
    format: u32,
    version: u64,
    by: String,
    at: Time,
    text: String,
}

impl Command {
    pub async fn run(self, target: &Target, out: Output) -> Result<()> {
        match self {
            Self::Init { file } => {
                let created = std::fs::File::create_new(&file);
                created
                    .with_context(|| format!("cannot create {}", file.display()))?
                    .write_all(EXAMPLE.as_bytes())?;
                out.say(
                    format!(
                        "Wrote {}. Edit it, then run `atf config check`.",
                        file.display()
                    ),
                    &json!({"file": file}),
                )
            }
            Self::Check { file } => {
                let config = load(&file)?;
                out.say(
                    format!("{} is valid.", file.display()),
                    &json!({"valid": true, "config": config}),
                )
            }
            Self::Schema { file } => {
                // Not `checked`: the schema is wanted most while a policy is wrong.
                let config = atf_domain::config::parse(&read(&file)?);
                let config = config.map_err(|it| Negative(format!("{}, {it}", file.display())))?;
                let schema = atf_policy::schema(&config);
                out.say(&schema, &json!({"schema": schema}))
            }
            Self::Apply { file, dry_run } => {
                let text = read(&file)?;
                let config = checked(&text, &file.display().to_string())?;
                apply(&target.open().await?, text, config, dry_run, out).await
            }
            Self::Show { version } => {
                let found = stored(&target.open().await?, version, 0).await?;
                out.say(&found.text, &found)
            }
            Self::History => {
                let versions = target
                    .open()
                    .await?
                    .platform
                    .table(Table::Control)?
                    .range("config", "version#")
                    .await?;
                let versions = versions
                    .iter()
                    .map(|stored| stored.parse())
                    .collect::<Result<Vec<Value>, _>>()?;
                out.rows(&["version", "at", "by"], &versions)
            }
            Self::Rollback { version } => {
                let stack = target.open().await?;
                let Version { text, version, .. } = stored(&stack, version, 1).await?;
                let config = checked(&text, &format!("version {version}"))?;
                apply(&stack, text, config, false, out).await
            }
        }
    }
}

/// The configuration in a file, if it is valid.
pub fn load(file: &Path) -> Result<Config> {
    checked(&read(file)?, &file.display().to_string())
}

fn read(file: &Path) -> Result<String> {
    let bytes = std::fs::read(file).with_context(|| format!("cannot read {}", file.display()))?;
    let text = String::from_utf8(bytes)
        .map_err(|_| Negative(format!("{} is not UTF-8; save it as UTF-8", file.display())))?;
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n"))
}

fn version_key(number: u64) -> Key {
    Key::new("config", format!("version#{number:08}"))
}

/// A numbered version, or else the one that is `back` from the present.
async fn stored(stack: &Stack, number: Option<u64>, back: u64) -> Result<Version> {
    let control = stack.platform.table(Table::Control)?;
    let (_, present) = store::load::<Value>(&control, &Applied::key()).await?;
    let number = number.unwrap_or(present.saturating_sub(back));
    let (found, _) = store::load(&control, &version_key(number)).await?;
    Ok(found
        .ok_or_else(|| Negative("there is no such version; see `atf config history`".into()))?)
}

/// It only shortens the functions' start, so an issuer that does not answer is left out.
async fn discover_key_sets(config: &Config) -> KeySetUrls {
    let issuers = config.issuers.iter().filter(|it| it.jwks_url.is_none());
    let found = issuers.map(async |issuer| {
        let found = keys::discover(config, &issuer.issuer).await.ok()?;
        Some((issuer.issuer.clone(), found.jwks_uri))
    });
    join_all(found).await.into_iter().flatten().collect()
}

async fn apply(
    stack: &Stack,
    text: String,
    mut config: Config,
    dry_run: bool,
    out: Output,
) -> Result<()> {
    for (url, output) in [
        (&mut config.urls.agent, "AgentUrl"),
        (&mut config.urls.console, "ConsoleUrl"),
    ] {
        if url.is_none() {
            *url = Some(
                Endpoint::try_from(stack.output(output)?.to_owned()).map_err(anyhow::Error::msg)?,
            );
        }
    }
    // The item's version is the configuration's number: both rise by one with each change.
    let control = stack.platform.table(Table::Control)?;
    let (in_force, present) = store::load::<Value>(&control, &Applied::key()).await?;
    let (before, _) = store::load::<Version>(&control, &version_key(present)).await?;
    let before = before.map(|version| version.text).unwrap_or_default();
    let part = |name| in_force.as_ref().and_then(|applied| applied.get(name));
    // An issuer that cannot be reached from here is no reason for a new version.
    let key_set_urls = discover_key_sets(&config).await;
    let has_moved =
        |(issuer, url)| part("key_set_urls").and_then(|it| it.get(issuer)) != Some(&json!(url));
    let changed = before != text
        || key_set_urls.iter().any(has_moved)
        || part("config") != Some(&json!(config))
        || part("format") != Some(&json!(Applied::FORMAT));
    let difference = similar::TextDiff::from_lines(&before, &text)
        .unified_diff()
        .header("in force", "new")
        .to_string();

    let number = present + u64::from(changed && !dry_run);
    if !dry_run {
        publish_grant_keys(stack).await?;
    }
    if number > present {
        let version = Version {
            format: 1,
            version: number,
            by: stack.operator().await?,
            at: clock::now(),
            text,
        };
        let applied = Applied {
            format: Applied::FORMAT,
            number,
            config: config.into(),
            key_set_urls: key_set_urls.into(),
        };
        let writes = vec![
            Write::put(version_key(number), ABSENT, &version)?,
            Write::put(Applied::key(), present, &applied)?,
        ];
        if control.commit(writes).await? == Commit::Conflict {
            bail!("somebody else applied a version just now; look at it and try again");
        }
    }
    let verdict = match (changed, dry_run) {
        (false, _) => format!("No change: version {number} stays in force."),
        (true, true) => "Nothing was applied.".into(),
        (true, false) => format!("Applied version {number}. It is in force within five seconds."),
    };
    out.say(
        format!("{difference}{verdict}"),
        &json!({"version": number, "changed": changed, "difference": difference}),
    )
}
