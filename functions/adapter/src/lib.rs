//! Protocols, and nothing else. A call goes on to its tool's Lambda with the original tokens, and
//! that function runs the whole of admission.

pub mod catalogue;
pub mod openapi;

mod elicitation;
mod mcp;
mod providers;
mod relay;
#[cfg(test)]
mod tests;

use atf_admission::{Access, Admission, agent_alone};
use atf_domain::Failure;
use atf_domain::config::{Config, Urls};
use atf_platform::{Platform, Request, RequestExt, Response, ResponseExt, Snapshot, Trace, serve};
use atf_registry::{Entry, catalogue::offered};
use providers::Format;
use relay::Relay;
use serde_json::{Value, json};
use std::collections::BTreeSet;
use std::process::ExitCode;
use std::sync::atomic::Ordering;

const MCP: &str = "/mcp";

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
                let config = &self.platform.snapshot().await?.config;
                Response::json(&openapi::document(&config.urls.agent(""), offered(config)))
            }
            "GET /.well-known/oauth-protected-resource" => self.resource_metadata("").await,
            "GET /.well-known/oauth-protected-resource/mcp" => self.resource_metadata(MCP).await,
            "POST /mcp" | "GET /mcp" | "DELETE /mcp" => {
                let answered = serve::guarded(trace, self.route_with_tokens(request, trace)).await;
                answered.or_else(|failure| {
                    let refusal = mcp::refusal(request, &failure, trace)?;
                    Ok(serve::challenge(self.platform, MCP, &failure, refusal))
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
        let relay = |snapshot: &Snapshot, visible| {
            Relay::new(
                self.platform,
                request,
                trace,
                (snapshot.config.clone(), visible),
            )
        };
        let call = match self.admission.access(request, trace).await? {
            Access::Calls(call) => call,
            Access::Listing(snapshot, tools) if needs_no_user(request) => {
                return answer(relay(&snapshot, tools)).await;
            }
            Access::Listing(..) => return Err(agent_alone()),
        };
        let relay = relay(call.snapshot(), call.tools());
        let answered = match mcp::check_scope(&call) {
            Ok(()) => answer(relay.clone()).await,
            Err(refusal) => Err(refusal),
        };
        let refused = answered.as_ref().map_or(true, |it| it.status() == 400);
        // A tool counts the calls that reach it.
        if !relay.has_invoked.load(Ordering::Relaxed) && (refused || is_call(request)) {
            self.admission.charge_invalid(&call).await?;
        }
        // A model can do nothing about a 401. Its client can, if it sees the status.
        relay.unauthenticated.get().cloned().map_or(answered, Err)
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

async fn answer(relay: Relay) -> Result<Response, Failure> {
    let request = &relay.request;
    match request.route() {
        "POST /mcp" => mcp::answer(relay).await,
        "GET /mcp" | "DELETE /mcp" => Ok(Response::empty(405).with_header("allow", "POST")),
        "GET /tools" => {
            let format = Format::read(request)?;
            let tools = relay.visible.iter().map(|tool| format.definition(tool));
            Response::json(&json!({"tools": tools.collect::<Vec<_>>()}))
        }
        "POST /tool-calls" => {
            let format = Format::read(request)?;
            let call = format.call(request.json()?)?;
            let outcome = relay.call(&call.name, &call.arguments).await;
            Response::json(&format.result(&call, outcome))
        }
        _ => Err(Failure::not_found("route")),
    }
}

fn allows(urls: &Urls, origin: &str) -> bool {
    let mut allowed = urls.allowed_origins.iter().chain(&urls.agent);
    allowed.any(|url| url.origin().eq_ignore_ascii_case(origin))
}

/// RFC 9728. Clients take the first issuer and ask it for all these scopes, so one that signs users
/// in comes first, and the scopes are spelled its way.
fn protected_resource(config: &Config, path: &str) -> Value {
    let mut issuers: Vec<_> = (config.issuers.iter().filter(|it| it.names_agents())).collect();
    issuers.sort_by_key(|issuer| issuer.user.is_none());
    let prefix = issuers.first().map_or("", |it| it.claims.request_prefix());
    let tools: Vec<_> = offered(config).collect();
    let scopes = tools
        .iter()
        .flat_map(Entry::scopes)
        .map(|scope| format!("{prefix}{scope}"));
    json!({
        "resource": config.urls.agent(path),
        "resource_name": catalogue::NAME,
        "authorization_servers": issuers.iter().map(|issuer| &issuer.issuer).collect::<Vec<_>>(),
        "scopes_supported": scopes.collect::<BTreeSet<_>>(),
        "bearer_methods_supported": ["header"],
    })
}

fn is_call(request: &Request) -> bool {
    request.route() == "POST /tool-calls" || mcp::method(request).is_some_and(|it| it == mcp::CALL)
}

/// Listing the tools, and what an MCP client sends on its way there.
fn needs_no_user(request: &Request) -> bool {
    match request.route() {
        "GET /tools" | "GET /mcp" => true,
        "POST /mcp" => mcp::method(request).is_some_and(|method| method != mcp::CALL),
        _ => false,
    }
}
