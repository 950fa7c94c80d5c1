//! Decides whether a call may go ahead. Handlers need an [`Admitted`], and only this crate can
//! make one, so nothing goes upstream as a user who has not passed every step of admission.

pub mod keys;
pub mod policy;

mod call;
#[cfg(test)]
mod fixtures;
mod identity;
mod quota;
mod redaction;
mod tokens;

pub use call::{Access, Admitted, Authenticated};
pub use identity::{Caller, Person, UserTokens, agent_alone};

use atf_domain::Failure;
use atf_domain::config::{Config, Route};
use atf_platform::secrets::Secret;
use atf_platform::{Platform, Request, RequestExt, Snapshot, Trace, locked};
use atf_registry::{Entry, Spec, Tool, arguments, catalogue, intents};
use futures::future::{LocalBoxFuture, join, join_all};
use identity::Sender;
use redaction::redacted;
use serde_json::Value;
use std::collections::HashMap;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

/// The name under which the connector's calls count against quotas.
pub const CONNECTOR: &str = "connector";

const WARM_UP: std::time::Duration = std::time::Duration::from_secs(2);

pub struct Admission {
    platform: &'static Platform,
    keys: keys::KeySets,
    quotas: quota::Quotas,
    /// Each tool's input schema, derived on first use.
    schemas: Mutex<HashMap<&'static str, Arc<Value>>>,
}

impl Admission {
    pub fn new(platform: &'static Platform) -> Self {
        Self {
            platform,
            keys: keys::KeySets::default(),
            quotas: quota::Quotas::default(),
            schemas: Default::default(),
        }
    }

    /// For a function that takes agents' calls. What the first call would fetch one thing after
    /// another is fetched together during start-up, when Lambda gives more CPU. That call repeats
    /// whatever fails here.
    pub fn warmed(platform: &'static Platform) -> LocalBoxFuture<'static, Self> {
        Box::pin(Self::warm_up(platform))
    }

    async fn warm_up(platform: &'static Platform) -> Self {
        let admission = Self::new(platform);
        let keys = async {
            let snapshot = platform.snapshot().await.ok()?;
            let config = &snapshot.config;
            let issuers = config
                .issuers
                .iter()
                .filter(|i| i.names_agents() || i.user_context.is_some());
            let keys = issuers.map(|issuer| {
                let stored = snapshot.key_set_urls.get(&issuer.issuer);
                admission.keys.preload(config, issuer, stored)
            });
            let secrets = [Secret::GatewayHeaders, Secret::GatewayIdentity].into_iter();
            let secrets = secrets.filter(|secret| secret.is_used(config));
            let secrets = secrets.map(|secret| platform.preload(secret));
            Some(join(join_all(keys), join_all(secrets)).await)
        };
        let fetches = join(keys, platform.preload(Secret::TokenExchange));
        tokio::time::timeout(WARM_UP, fetches).await.ok();
        admission
    }

    /// Authenticates, authorizes, validates and limits one call of a tool.
    pub async fn admit<T: Tool>(
        &self,
        request: &Request,
        trace: &Trace,
    ) -> Result<(Admitted, T::Input), Failure> {
        let spec = &T::SPEC;
        note_tool(spec, trace);
        let call = self.authenticate(request, trace).await?;
        let read = || {
            call.authorize(spec)?;
            arguments::typed(&clean_arguments(&call, &self.schema(spec))?)
        };
        let input = self.screen(&call, read()).await?;
        self.charge(&call, spec.name).await?;
        Ok((Admitted(call), input))
    }

    /// As `admit`, for a route that is a tool. `validate` has the last word on the clean arguments.
    pub async fn admit_custom<T>(
        &self,
        name: &str,
        request: &Request,
        trace: &Trace,
        validate: impl FnOnce(&Route, Value) -> Result<T, Failure>,
    ) -> Result<(Arc<Authenticated>, Arc<Route>, T), Failure> {
        let call = self.authenticate(request, trace).await?;
        let read = || {
            let Some(ref tool @ Entry::Custom(_, ref route)) = catalogue::find(call.config(), name)
            else {
                return Err(catalogue::no_such_tool(name, &call.tools()));
            };
            trace.note("tool", name);
            trace.note("toolVersion", tool.version());
            call.authorize_tool(tool)?;
            let arguments = clean_arguments(&call, &intents::schemas(name, route).0)?;
            Ok((route.clone(), validate(route, arguments)?))
        };
        let (route, input) = self.screen(&call, read()).await?;
        self.charge(&call, name).await?;
        Ok((call, route, input))
    }

    /// Authorizes, validates and limits a task for the connector. `validate` runs only for a caller
    /// who may use the intent's configured route.
    pub async fn admit_task<T>(
        &self,
        call: &Arc<Authenticated>,
        intent: &str,
        validate: impl FnOnce() -> Result<T, Failure>,
    ) -> Result<(Admitted, T), Failure> {
        let mut routes = call.config().connector.offered();
        let checked = (routes.find(|(name, _)| *name == intent))
            .ok_or_else(|| Failure::not_found("route"))
            .and_then(|(_, route)| call.authorize_task((intent, route)))
            .and_then(|()| validate());
        let task = self.screen(call, checked).await?;
        self.charge(call, CONNECTOR).await?;
        // A tool's quota holds on the other ways to its route too.
        let is_tool = matches!(
            catalogue::find(call.config(), intent),
            Some(Entry::Custom(..))
        );
        if is_tool && !call.request().route().starts_with("POST /tools/") {
            let own = quota::of_action(call.config(), call.caller.agent(), intent);
            self.quotas.count(self.platform, vec![own]).await?;
        }
        Ok((Admitted(call.clone()), task))
    }

    /// For a function that a tool calls. Being invoked proves nothing, so the original tokens are
    /// verified and authorized again; the tool has already paid the quota.
    pub async fn reauthorize(
        &self,
        spec: &Spec,
        request: &Request,
        trace: &Trace,
    ) -> Result<Arc<Authenticated>, Failure> {
        note_tool(spec, trace);
        let call = self.authenticate(request, trace).await?;
        call.authorize(spec)?;
        call.charged.store(true, Relaxed);
        Ok(call)
    }

    pub fn authenticate<'a>(
        &'a self,
        request: &'a Request,
        trace: &'a Trace,
    ) -> LocalBoxFuture<'a, Result<Arc<Authenticated>, Failure>> {
        Box::pin(async {
            let snapshot = self.platform.snapshot().await?;
            let sender = identity::sender(&self.keys, &snapshot.config, request).await?;
            Self::authenticated(sender.caller()?, snapshot, request, trace)
        })
    }

    /// As `authenticate`, for a route that also lists tools to an agent that has no user yet.
    pub async fn access(&self, request: &Request, trace: &Trace) -> Result<Access, Failure> {
        let snapshot = self.platform.snapshot().await?;
        let agent = match identity::sender(&self.keys, &snapshot.config, request).await? {
            Sender::AgentAlone(agent) => agent,
            Sender::Caller(caller) => {
                return Self::authenticated(*caller, snapshot, request, trace).map(Access::Calls);
            }
        };
        trace.note("agent", &agent.name);
        trace.note("configVersion", snapshot.config_number);
        let (apis, switches) = (&snapshot.config.apis, &snapshot.switches);
        policy::agent_is_on(&agent.name, switches)?;
        let tools = catalogue::all(&snapshot.config);
        let tools = tools.filter(|tool| policy::could_use(&agent, tool, apis, switches));
        Ok(Access::Listing(snapshot.clone(), tools.collect()))
    }

    fn authenticated(
        caller: Caller,
        snapshot: Arc<Snapshot>,
        request: &Request,
        trace: &Trace,
    ) -> Result<Arc<Authenticated>, Failure> {
        trace.note("agent", caller.agent());
        trace.note("user", &caller.user().subject);
        trace.note("customer", caller.customer());
        trace.note("session", caller.session());
        trace.note("caseId", caller.case());
        trace.note("configVersion", snapshot.config_number);
        policy::agent_is_on(caller.agent(), &snapshot.switches)?;
        Ok(Arc::new(Authenticated {
            caller,
            snapshot,
            request: request.clone(),
            trace: trace.clone(),
            charged: false.into(),
        }))
    }

    /// Counts a call, once, against the session's, the customer's, the agent's and this action's
    /// quota.
    pub async fn charge(&self, call: &Authenticated, action: &str) -> Result<(), Failure> {
        if !call.charged.load(Relaxed) {
            (self
                .quotas
                .charge(self.platform, call.config(), &call.caller, action))
            .await?;
            call.charged.store(true, Relaxed);
        }
        Ok(())
    }

    /// Counts an invalid call against its session and its customer alone, so that a flood of them
    /// is stopped and costs other customers nothing.
    pub async fn charge_invalid(&self, call: &Authenticated) -> Result<(), Failure> {
        if call.charged.load(Relaxed) {
            return Ok(());
        }
        let own = quota::own(call.config(), &call.caller);
        self.quotas.count(self.platform, own).await
    }

    /// Passes on the outcome of a check, and counts a call that fails it as invalid.
    pub async fn screen<T>(
        &self,
        call: &Authenticated,
        checked: Result<T, Failure>,
    ) -> Result<T, Failure> {
        if checked.is_err() {
            self.charge_invalid(call).await?;
        }
        checked
    }

    /// For an agent that speaks for itself alone.
    pub async fn charge_agent(
        &self,
        config: &Config,
        agent: &str,
        action: &str,
    ) -> Result<(), Failure> {
        let shared = quota::shared(config, agent, action);
        self.quotas.count(self.platform, shared).await
    }

    /// The name of an agent that speaks for itself alone, as an executor does, and its scopes.
    pub async fn agent(
        &self,
        snapshot: &Snapshot,
        request: &Request,
        trace: &Trace,
    ) -> Result<(String, policy::Scopes), Failure> {
        let (name, scopes) = identity::lone_agent(&self.keys, &snapshot.config, request).await?;
        trace.note("agent", &name);
        policy::agent_is_on(&name, &snapshot.switches)?;
        Ok((name, scopes))
    }

    /// The person behind a bearer token for the console's API.
    pub async fn approver(&self, config: &Config, request: &Request) -> Result<Person, Failure> {
        identity::approver(&self.keys, config, request).await
    }

    /// The person behind the ID token that ends a sign-in to the console.
    pub async fn signed_in(
        &self,
        config: &Config,
        id_token: &str,
        nonce: &str,
        not_before: Option<atf_domain::Time>,
    ) -> Result<Person, Failure> {
        identity::signed_in(&self.keys, config, id_token, nonce, not_before).await
    }

    fn schema(&self, spec: &Spec) -> Arc<Value> {
        let mut schemas = locked(&self.schemas);
        let schema = schemas.entry(spec.name);
        schema.or_insert_with(|| (spec.input)().into()).clone()
    }
}

/// They go into the audit record, redacted.
fn clean_arguments(call: &Authenticated, schema: &Value) -> Result<Value, Failure> {
    let arguments = arguments::clean(schema, call.request().json()?)?;
    let listed = &call.config().operations.redact;
    call.trace()
        .note("arguments", redacted(&arguments, schema, listed));
    Ok(arguments)
}

fn note_tool(spec: &Spec, trace: &Trace) {
    trace.note("tool", spec.name);
    trace.note("toolVersion", spec.version);
}
