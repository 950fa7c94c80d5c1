//! The demonstration's two parts: an MCP client, and a person with a browser.

use crate::launcher::Sandbox;
use crate::listeners::client;
use anyhow::{Context, Result, bail, ensure};
use reqwest::header::{COOKIE, LOCATION, SET_COOKIE};
use serde_json::{Value, json};
use std::time::Duration;

const MCP_VERSION: &str = "2025-11-25";

pub fn text<'a>(value: &'a Value, pointer: &str) -> &'a str {
    value
        .pointer(pointer)
        .and_then(Value::as_str)
        .unwrap_or_default()
}

pub fn list<'a>(value: &'a Value, pointer: &str) -> &'a [Value] {
    value
        .pointer(pointer)
        .and_then(Value::as_array)
        .map_or(&[], Vec::as_slice)
}

pub struct Agent {
    http: reqwest::Client,
    url: String,
    simulator_url: String,
    tokens: Value,
}

impl Agent {
    pub async fn connect(sandbox: &Sandbox, agent: &str) -> Result<Self> {
        let (http, simulator_url) = (client()?, sandbox.simulator_url.clone());
        let tokens = http
            .post(format!("{simulator_url}/_sim/tokens"))
            .json(&json!({"agent": agent}))
            .send()
            .await?
            .json()
            .await?;
        let agent = Self {
            http,
            url: format!("{}/mcp", sandbox.agent_url),
            simulator_url,
            tokens,
        };
        let hello = json!({
            "protocolVersion": MCP_VERSION, "capabilities": {},
            "clientInfo": {"name": "demo", "version": "1"},
        });
        agent.rpc("initialize", hello).await?;
        Ok(agent)
    }

    pub async fn rpc(&self, method: &str, params: Value) -> Result<Value> {
        let request = self
            .http
            .post(&self.url)
            .bearer_auth(text(&self.tokens, "/agentToken"));
        let request = request
            .header("x-user-context", text(&self.tokens, "/userContext"))
            .header("mcp-protocol-version", MCP_VERSION);
        let reply = request
            .json(&json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}))
            .send()
            .await?
            .text()
            .await?;
        let result = serde_json::from_str::<Value>(&reply)
            .ok()
            .and_then(|reply| reply.get("result").cloned());
        result.with_context(|| format!("{method} failed: {reply}"))
    }

    /// A tool's result, or its error.
    pub async fn call(&self, tool: &str, arguments: Value) -> Result<Value> {
        let result = self
            .rpc("tools/call", json!({"name": tool, "arguments": arguments}))
            .await?;
        Ok(serde_json::from_str(text(&result, "/content/0/text"))?)
    }

    pub async fn until(
        &self,
        tool: &str,
        arguments: Value,
        pointer: &str,
        wanted: &str,
    ) -> Result<Value> {
        let mut result = Value::Null;
        for _ in 0..100 {
            result = self.call(tool, arguments.clone()).await?;
            if text(&result, pointer) == wanted {
                return Ok(result);
            }
            tokio::time::sleep(Duration::from_millis(400)).await;
        }
        bail!("{tool} never said {wanted}: {result}")
    }

    /// Sets the stage at the operator.
    pub async fn arrange(&self, route: &str, body: Value) -> Result<()> {
        let request = self
            .http
            .post(format!("{}/_sim/{route}", self.simulator_url));
        request.json(&body).send().await?.error_for_status()?;
        Ok(())
    }

    /// What the operator's own systems hold.
    pub async fn simulator(&self, records: &str) -> Result<Value> {
        Ok(self
            .http
            .get(format!("{}/_sim/{records}", self.simulator_url))
            .send()
            .await?
            .json()
            .await?)
    }
}

pub struct Person {
    http: reqwest::Client,
    cookie: String,
}

impl Person {
    pub async fn sign_in(sandbox: &Sandbox, user: &str) -> Result<Self> {
        let http = client()?;
        let header = |reply: &reqwest::Response, name| {
            let value = reply
                .headers()
                .get(name)
                .and_then(|value| value.to_str().ok()?.split(';').next());
            value
                .map(str::to_owned)
                .with_context(|| format!("the sign-in failed with {}", reply.status()))
        };
        let begun = http
            .get(format!("{}/auth/sign-in", sandbox.console_url))
            .send()
            .await?;
        let chosen = http
            .get(format!("{}&login_hint={user}", header(&begun, LOCATION)?))
            .send()
            .await?;
        let finished = http
            .get(header(&chosen, LOCATION)?)
            .header(COOKIE, header(&begun, SET_COOKIE)?)
            .send()
            .await?;
        Ok(Self {
            cookie: header(&finished, SET_COOKIE)?,
            http,
        })
    }

    pub async fn approve(&self, url: &str) -> Result<()> {
        let page = self
            .http
            .get(url)
            .header(COOKIE, &self.cookie)
            .send()
            .await?
            .error_for_status()?
            .text()
            .await?;
        let field = |name: &str| {
            let (_, rest) = page.split_once(&format!("name=\"{name}\" value=\""))?;
            rest.split('"').next()
        };
        let form = [
            ("csrf", field("csrf")),
            ("digest", field("digest")),
            ("decision", Some("approve")),
        ];
        let reply = self
            .http
            .post(format!("{url}/decision"))
            .header(COOKIE, &self.cookie)
            .form(&form)
            .send()
            .await?;
        ensure!(
            reply.status().is_redirection(),
            "the approval failed with {}",
            reply.status()
        );
        Ok(())
    }
}
