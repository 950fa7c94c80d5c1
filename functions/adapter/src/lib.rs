//! Protocols, and nothing else. A call goes on to its tool's Lambda with the original tokens, and
//! that function runs the whole of admission.

pub mod catalogue;
pub mod openapi;

mod mcp;
mod providers;

use atf_admission::{Admission, Admitted, policy};
use atf_domain::{Category, Failure, text::visible_line};
use atf_platform::{Platform, Request, Response, Trace, serve};
use atf_registry::{Spec, TOOLS};
use providers::Format;
use serde_json::{Value, json};
use std::collections::BTreeSet;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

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
        match request.route.as_str() {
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
        let admitted = self
            .admission
            .admit_if(request, trace, |_, _| Ok(()))
            .await?;
        let relay = Relay::new(self.platform, &admitted);
        let answered = Self::answer(relay.clone(), &admitted).await;
        let refused = answered.as_ref().map_or(true, |it| it.status == 400);
        // A tool counts the calls that reach it.
        if !relay.has_invoked.load(Ordering::Relaxed) && (refused || is_call(request)) {
            self.admission.charge_invalid(&admitted).await?;
        }
        answered
    }

    async fn answer(relay: Relay, admitted: &Admitted) -> Result<Response, Failure> {
        let request = admitted.request();
        match request.route.as_str() {
            "POST /mcp" => mcp::answer(relay, admitted).await,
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
        let urls = &self.platform.snapshot().await?.config.urls;
        let mut allowed = urls.allowed_origins.iter().chain(&urls.agent);
        match allowed.any(|url| url.origin().eq_ignore_ascii_case(origin)) {
            true => Ok(()),
            false => Err(Failure::forbidden(
                "This Origin is not allowed to call the service.",
            )),
        }
    }

    /// RFC 9728.
    async fn resource_metadata(&self, path: &str) -> Result<Response, Failure> {
        let config = &self.platform.snapshot().await?.config;
        let issuers = config.issuers.iter().filter(|issuer| issuer.names_agents());
        Response::json(&json!({
            "resource": config.urls.agent(path),
            "resource_name": catalogue::NAME,
            "authorization_servers": issuers.map(|issuer| &issuer.issuer).collect::<Vec<_>>(),
            "scopes_supported": TOOLS.iter().flat_map(|spec| spec.scopes).collect::<BTreeSet<_>>(),
            "bearer_methods_supported": ["header"],
        }))
    }
}

fn is_call(request: &Request) -> bool {
    let method = || Some(request.json().ok()?.get("method")? == "tools/call");
    request.route == "POST /tool-calls" || method() == Some(true)
}

/// One caller's way to the tools.
#[derive(Clone)]
struct Relay {
    platform: &'static Platform,
    request: Request,
    trace: Trace,
    visible: Vec<&'static Spec>,
    has_invoked: Arc<AtomicBool>,
}

impl Relay {
    fn new(platform: &'static Platform, admitted: &Admitted) -> Self {
        let switches = &admitted.snapshot().switches;
        let allowed = |spec: &&Spec| policy::authorize(admitted.caller(), spec, switches).is_ok();
        Self {
            platform,
            request: admitted.request().clone(),
            trace: admitted.trace().clone(),
            visible: TOOLS.into_iter().filter(allowed).collect(),
            has_invoked: Arc::default(),
        }
    }

    /// A tool's result, or the JSON of an error that is to travel inside a successful reply.
    async fn call(&self, name: &str, arguments: &Value) -> Result<Value, Value> {
        let invoked = serve::guarded(&self.trace, async {
            let spec = atf_registry::find(name).ok_or_else(|| self.no_such_tool(name))?;
            self.trace.note("tool", spec.name);
            self.has_invoked.store(true, Ordering::Relaxed);
            let request = self.request.onward(spec.route(), arguments);
            self.platform
                .invoke(
                    &self.platform.function(&spec.binary()),
                    &request,
                    &self.trace,
                )
                .await
        });
        invoked
            .await
            .and_then(|reply| reply.result())
            .map_err(|failure| {
                // The tool has counted its own failure already.
                self.trace.note("outcome", failure.category);
                json!({"error": failure.body(&self.trace.correlation_id())})
            })
    }

    fn no_such_tool(&self, name: &str) -> Failure {
        let names: Vec<_> = self.visible.iter().map(|spec| spec.name).collect();
        let (name, names) = (visible_line(name, 64), names.join(", "));
        Failure::new(
            Category::NotFound,
            format!("There is no tool `{name}`. Yours are: {names}."),
        )
    }
}
