//! Passing a call on to its tool's function, with the caller's own tokens.

use atf_domain::{Failure, config::Config};
use atf_platform::{Platform, Request, RequestExt, ResponseExt, Trace, serve};
use atf_registry::{Entry, catalogue};
use serde_json::{Value, json};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

/// One caller's way to the tools.
#[derive(Clone)]
pub(crate) struct Relay {
    platform: &'static Platform,
    config: Arc<Config>,
    pub request: Request,
    pub trace: Trace,
    pub visible: Vec<Entry>,
    pub has_invoked: Arc<AtomicBool>,
    /// A tool's 401.
    pub unauthenticated: Arc<OnceLock<Failure>>,
}

impl Relay {
    pub fn new(
        platform: &'static Platform,
        request: &Request,
        trace: &Trace,
        (config, visible): (Arc<Config>, Vec<Entry>),
    ) -> Self {
        Self {
            platform,
            config,
            request: request.clone(),
            trace: trace.clone(),
            visible,
            has_invoked: Arc::default(),
            unauthenticated: Arc::default(),
        }
    }

    /// A tool's result, or the JSON of an error that is to travel inside a successful reply.
    pub async fn call(&self, name: &str, arguments: &Value) -> Result<Value, Value> {
        let invoked = serve::guarded(&self.trace, async {
            let tool = self.find(name).ok_or_else(|| self.no_such_tool(name))?;
            self.trace.note("tool", tool.name());
            self.has_invoked.store(true, Ordering::Relaxed);
            let request = self.request.onward(tool.route(), arguments);
            self.platform
                .invoke(
                    &self.platform.function(&tool.binary()),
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
                if failure.is_unauthenticated() {
                    self.unauthenticated.get_or_init(|| failure.clone());
                }
                json!({"error": failure.body(&self.trace.correlation_id())})
            })
    }

    /// Whether or not this caller may use it: its function says why not.
    pub fn find(&self, name: &str) -> Option<Entry> {
        catalogue::find(&self.config, name)
    }

    pub fn no_such_tool(&self, name: &str) -> Failure {
        catalogue::no_such_tool(name, &self.visible)
    }
}
