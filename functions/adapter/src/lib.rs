//! Protocols, and nothing else. A call goes on to its tool's Lambda with the original tokens, and
//! that function runs the whole of admission.

pub mod catalogue;
pub mod openapi;

mod mcp;
mod providers;
mod relay;
#[cfg(test)]
mod tests;

use atf_admission::{Admission, Authenticated};
use atf_domain::Failure;
use atf_domain::config::{Config, Urls};
use atf_platform::{Platform, Request, RequestExt, Response, ResponseExt, Trace, serve};
use atf_registry::TOOLS;
use providers::Format;
use relay::Relay;
use serde_json::{Value, json};
use std::collections::BTreeSet;
use std::process::ExitCode;
use std::sync::atomic::Ordering;

pub fn serve() -> ExitCode {
    serve::main(async |platform| {
        let adapter = Adapter {
            platform,
            admission: Admission::warmed(platform).await,
        };
        serve::http(platform, "adapter", async |request, trace| {
            adapter.route(request, trace).await
        })
        .await
    })
}

struct Adapter {
    platform: &'static Platform,
    admission: Admission,
}

impl Adapter {
    async fn route(&self, request: &Request, trace: &Trace) -> Result<Response, Failure> {
        match request.route() {
            "GET /openapi.json" => {
                let urls = &self.platform.snapshot().await?.config.urls;
                Response::json(&openapi::document(&urls.agent("")))
            }
            "GET /.well-known/oauth-protected-resource" => self.resource_metadata("").await,
            "GET /.well-known/oauth-protected-resource/mcp" => self.resource_metadata("/mcp").await,
            "POST /mcp" => {
                let answered = serve::guarded(trace, self.route_with_tokens(request, trace)).await;
                answered.or_else(|failure| {
                    Ok(serve::challenge(
                        self.platform,
                        &failure,
                        mcp::refusal(request, &failure, trace)?,
                    ))
                })
            }
            _ => self.route_with_tokens(request, trace).await,
        }
    }

    async fn route_with_tokens(
        &self,
        request: &Request,
        trace: &Trace,
    ) -> Result<Response, Failure> {
        self.check_origin(request).await?;
        let authenticated = self.admission.authenticate(request, trace).await?;
        let relay = Relay::new(self.platform, &authenticated);
        let answered = Self::answer(relay.clone(), &authenticated).await;
        let refused = answered.as_ref().map_or(true, |it| it.status() == 400);
        // A tool counts the calls that reach it.
        if !relay.has_invoked.load(Ordering::Relaxed) && (refused || is_call(request)) {
            self.admission.charge_invalid(&authenticated).await?;
        }
        answered
    }

    async fn answer(relay: Relay, authenticated: &Authenticated) -> Result<Response, Failure> {
        let request = authenticated.request();
        match request.route() {
            "POST /mcp" => mcp::answer(relay, authenticated).await,
            "GET /mcp" | "DELETE /mcp" => Ok(Response::empty(405).with_header("allow", "POST")),
            "GET /tools" => {
                let format = Format::read(request)?;
                let tools: Vec<_> = relay
                    .visible
                    .iter()
                    .map(|spec| format.definition(spec))
                    .collect();
                Response::json(&json!({"tools": tools}))
            }
            "POST /tool-calls" => {
                let format = Format::read(request)?;
                let call = format.call(request.json()?)?;
                let outcome = relay.call(&call.name, &call.arguments).await;
                Response::json(&format.result(&call, outcome))
            }
            _ => Err(relay.no_such_tool(request.parameter("name"))),
        }
    }

    /// A page in a browser may not call unless its origin is listed.
    async fn check_origin(&self, request: &Request) -> Result<(), Failure> {
        let Some(origin) = request.header("origin") else {
            return Ok(());
        };
        match allows(&self.platform.snapshot().await?.config.urls, origin) {
            true => Ok(()),
            false => Err(Failure::forbidden(
                "This Origin is not allowed to call the service.",
            )),
        }
    }

    async fn resource_metadata(&self, path: &str) -> Result<Response, Failure> {
        let config = &self.platform.snapshot().await?.config;
        Response::json(&protected_resource(config, path))
    }
}

fn allows(urls: &Urls, origin: &str) -> bool {
    let mut allowed = urls.allowed_origins.iter().chain(&urls.agent);
    allowed.any(|url| url.origin().eq_ignore_ascii_case(origin))
}

/// RFC 9728.
fn protected_resource(config: &Config, path: &str) -> Value {
    let issuers = config.issuers.iter().filter(|issuer| issuer.names_agents());
    json!({
        "resource": config.urls.agent(path),
        "resource_name": catalogue::NAME,
        "authorization_servers": issuers.map(|issuer| &issuer.issuer).collect::<Vec<_>>(),
        "scopes_supported": TOOLS.iter().flat_map(|spec| spec.scopes).collect::<BTreeSet<_>>(),
        "bearer_methods_supported": ["header"],
    })
}

fn is_call(request: &Request) -> bool {
    let method = || Some(request.json().ok()?.get("method")? == "tools/call");
    request.route() == "POST /tool-calls" || method() == Some(true)
}
