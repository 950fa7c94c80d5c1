//! `atf tools`, `call` and `token`.

use crate::deployment::Target;
use crate::output::{Negative, Output, plain};
use anyhow::{Context, Result, bail};
use atf_domain::config::Endpoint;
use atf_domain::text::escape_invisible;
use atf_registry::{Entry, Spec, TOOLS, catalogue};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::path::Path;
use std::time::Duration;

const SIMULATOR: &str = "ATF_SIM_URL";

#[derive(clap::Args, Default, PartialEq)]
pub struct Identity {
    /// In the sandbox: the agent to be [default: support-agent]
    #[arg(long)]
    agent: Option<String>,
    /// In the sandbox: the user to act for [default: alice]
    #[arg(long)]
    user: Option<String>,
    /// In the sandbox: the customer [default: cust-1001]
    #[arg(long)]
    customer: Option<String>,
    /// In the sandbox: a user who is not a customer yet
    #[arg(long, conflicts_with = "customer")]
    prospect: bool,
    /// In the sandbox: the id of the case that the user is working on
    #[arg(long)]
    case: Option<String>,
    /// In the sandbox: a scope of your own routes, for the agent and the user both
    #[arg(long)]
    scope: Vec<String>,
}

#[derive(clap::Args)]
pub struct Tokens {
    /// An agent's access token, or a token that names the user too
    #[arg(long, env = "ATF_AGENT_TOKEN", hide_env_values = true)]
    agent_token: Option<String>,
    /// The signed user context
    #[arg(long, env = "ATF_USER_CONTEXT", hide_env_values = true)]
    user_context: Option<String>,
    #[command(flatten)]
    identity: Identity,
}

#[derive(clap::Args)]
pub struct Call {
    #[arg(value_parser = tool_name)]
    tool: String,
    /// The arguments, as a JSON object
    #[arg(default_value = "{}")]
    arguments: String,
    /// The Agent API. The stack's, when left out
    #[arg(long, env = "ATF_URL")]
    url: Option<String>,
    #[command(flatten)]
    tokens: Tokens,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Issued {
    agent_token: String,
    user_context: String,
    delegated_token: String,
    user_token: String,
    approver_token: String,
}

pub fn tool_name(typed: &str) -> Result<String, std::convert::Infallible> {
    Ok(typed.trim().to_lowercase().replace('-', "_"))
}

fn client() -> Result<reqwest::Client> {
    let client = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
    Ok(client.timeout(Duration::from_secs(35)).build()?)
}

impl Identity {
    async fn issue(&self) -> Result<Issued> {
        let simulator = std::env::var(SIMULATOR)
            .ok()
            .context("ATF_SIM_URL is not set; run `make up`, then `set -a; . .sandbox/env`")?;
        let customer =
            Some(self.customer.as_deref().unwrap_or("cust-1001")).filter(|_| !self.prospect);
        let request = client()?.post(format!("{simulator}/_sim/tokens"));
        let reply = request
            .json(&json!({
                "agent": self.agent, "user": self.user, "customer": customer, "case": self.case,
                "moreScopes": self.scope.join(" "),
            }))
            .send()
            .await;
        Ok(reply
            .context("the sandbox is not up")?
            .error_for_status()?
            .json()
            .await?)
    }

    pub async fn print(self, out: Output) -> Result<()> {
        let issued = self.issue().await?;
        let variables = [
            ("AGENT_TOKEN", &issued.agent_token),
            ("USER_CONTEXT", &issued.user_context),
            ("DELEGATED_TOKEN", &issued.delegated_token),
            ("USER_TOKEN", &issued.user_token),
            ("APPROVER_TOKEN", &issued.approver_token),
        ];
        out.say(
            variables
                .map(|(name, token)| format!("export ATF_{name}={token}\n"))
                .concat(),
            &issued,
        )
    }
}

impl Tokens {
    /// The sandbox's tokens for an identity that is named, or else those given. It may be neither.
    pub async fn headers(&self) -> Result<reqwest::header::HeaderMap> {
        let in_sandbox = self.agent_token.is_none() && std::env::var_os(SIMULATOR).is_some();
        let (agent, user) = if in_sandbox || self.identity != Identity::default() {
            let issued = self.identity.issue().await?;
            (Some(issued.agent_token), Some(issued.user_context))
        } else {
            (self.agent_token.clone(), self.user_context.clone())
        };
        let mut headers = reqwest::header::HeaderMap::new();
        for (name, value) in [
            (
                "authorization",
                agent.map(|t| format!("Bearer {}", t.trim())),
            ),
            ("x-user-context", user),
        ] {
            if let Some(value) = value {
                headers.insert(
                    name,
                    value
                        .trim()
                        .parse()
                        .context("a token holds characters that no token has")?,
                );
            }
        }
        Ok(headers)
    }
}

impl Call {
    pub async fn run(self, target: &Target, out: Output) -> Result<()> {
        // Only the stack knows its own tools, and it names them if this is none.
        if self.tool.is_empty()
            || !self
                .tool
                .bytes()
                .all(|it| it.is_ascii_alphanumeric() || it == b'_')
        {
            bail!(Negative(format!(
                "there is no tool {}; see `atf tools`",
                self.tool
            )));
        }
        let url = match self.url {
            Some(url) => url,
            None => target.open().await?.output("AgentUrl")?.to_owned(),
        };
        let url = Endpoint::try_from(url).map_err(anyhow::Error::msg)?;
        let request = client()?
            .post(format!("{}/tools/{}", url.as_str(), self.tool))
            .headers(self.tokens.headers().await?);
        let reply = request
            .header("content-type", "application/json")
            .body(self.arguments)
            .send()
            .await?;
        let status = reply.status();
        let body: Value = reply
            .json()
            .await
            .with_context(|| format!("the reply ({status}) is not JSON"))?;
        out.say(escape_invisible(format!("{body:#}")), &body)?;
        if !status.is_success() {
            bail!(Negative(format!("the call failed with {status}")));
        }
        Ok(())
    }
}

/// With a configuration file, also its routes that are tools.
pub fn list(markdown: bool, file: Option<&Path>, out: Output) -> Result<()> {
    let tools: Vec<_> = match file {
        Some(file) => catalogue::all(&crate::config::load(file)?).collect(),
        None => TOOLS.map(Entry::from).into(),
    };
    let row = |tool: &Entry| {
        json!({
            "name": tool.name(), "version": tool.version(), "tier": tool.tier(),
            "scopes": tool.scopes(), "title": tool.title(), "description": tool.description(),
            "inputSchema": tool.input_schema(), "outputSchema": tool.output_schema(),
        })
    };
    let rows: Vec<_> = tools.iter().map(row).collect();
    match markdown {
        true => out.say(
            [
                include_str!("tools.md").to_owned(),
                TOOLS.map(section).concat(),
            ]
            .concat(),
            &rows,
        ),
        false => out.rows(&["name", "version", "tier", "scopes", "title"], &rows),
    }
}

fn section(spec: &Spec) -> String {
    let Spec {
        name,
        version,
        tier,
        description,
        ..
    } = spec;
    let prospects = if spec.for_prospects {
        " Open to prospects."
    } else {
        ""
    };
    let output = (spec.output)();
    let results = output
        .get("properties")
        .and_then(Value::as_object)
        .into_iter()
        .flat_map(|fields| fields.keys());
    let results: Vec<_> = results.map(|name| format!("`{name}`")).collect();
    format!(
        "\n## {name}\n\n{description}\n\nVersion {version}, tier `{tier}`, scope `{}`.{prospects}\n\n\
         | Argument | Type | Meaning |\n|---|---|---|\n{}\nResult: {}.\n",
        spec.scopes.join(" "),
        argument_rows(&spec.input_schema(), ""),
        results.join(", "),
    )
}

fn argument_rows(schema: &Value, prefix: &str) -> String {
    let required = schema
        .get("required")
        .and_then(Value::as_array)
        .cloned()
        .unwrap_or_default();
    let row = |(name, field): (&String, &Value)| {
        let text = |keyword| field.get(keyword).map(plain);
        let kind = text("enum")
            .map(|words| words.replace(' ', ", "))
            .or(text("type"))
            .unwrap_or_default();
        let optional = if required.contains(&json!(name)) {
            ""
        } else {
            " (optional)"
        };
        let inner = field
            .get("items")
            .map(|items| argument_rows(items, &format!("{name}[].")))
            .unwrap_or_default();
        format!(
            "| `{prefix}{name}`{optional} | {kind} | {} |\n{inner}",
            text("description").unwrap_or_default()
        )
    };
    schema
        .get("properties")
        .and_then(Value::as_object)
        .into_iter()
        .flatten()
        .map(row)
        .collect()
}
