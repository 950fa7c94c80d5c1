//! A call, in the two stages of its admission.

use crate::{Caller, policy};
use atf_domain::config::{Config, Route};
use atf_domain::{CustomerId, Failure, Origin};
use atf_platform::{Request, RequestExt, Snapshot, Trace};
use atf_registry::{Entry, Spec, catalogue};
use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

/// What a request's tokens are good for.
pub enum Access {
    Calls(Arc<Authenticated>),
    /// An agent's token alone. It may see these tools, and call none.
    Listing(Arc<Snapshot>, Vec<Entry>),
}

/// A call whose tokens are verified, from an agent that is switched on. It may do nothing yet.
pub struct Authenticated {
    pub(crate) caller: Caller,
    pub(crate) snapshot: Arc<Snapshot>,
    pub(crate) request: Request,
    pub(crate) trace: Trace,
    /// It has been counted against its quotas, here or by the tool that passed it on.
    pub(crate) charged: AtomicBool,
}

impl Authenticated {
    pub fn caller(&self) -> &Caller {
        &self.caller
    }

    pub fn customer(&self) -> Result<&CustomerId, Failure> {
        self.caller.customer().ok_or_else(policy::no_customer)
    }

    /// Whether the caller may use this tool. Admission asks this again.
    pub fn authorize(&self, spec: &Spec) -> Result<(), Failure> {
        let (apis, switches) = (&self.config().apis, &self.snapshot.switches);
        policy::authorize(&self.caller, spec, apis, switches)
    }

    /// The same for an intent of the connector.
    pub fn authorize_task(&self, route: (&str, &Route)) -> Result<(), Failure> {
        let (apis, switches) = (&self.config().apis, &self.snapshot.switches);
        policy::authorize_task(&self.caller, route, apis, switches)
    }

    pub fn authorize_tool(&self, tool: &Entry) -> Result<(), Failure> {
        match tool {
            Entry::BuiltIn(spec) => self.authorize(spec),
            Entry::Custom(intent, route) => self.authorize_task((intent, route)),
        }
    }

    /// The tools that the caller may use.
    pub fn tools(&self) -> Vec<Entry> {
        let all = catalogue::all(self.config());
        all.filter(|it| self.authorize_tool(it).is_ok()).collect()
    }

    /// Who is asking, as a proposal records it.
    pub fn origin(&self) -> Result<Origin, Failure> {
        Ok(Origin {
            agent: self.caller.agent().into(),
            user: self.caller.user().clone(),
            customer: self.customer()?.clone(),
            session: self.caller.session().into(),
            correlation_id: self.trace.correlation_id(),
            case: self.caller.case().cloned(),
            claims: self.caller.claims().clone(),
        })
    }

    pub fn snapshot(&self) -> &Arc<Snapshot> {
        &self.snapshot
    }

    pub fn config(&self) -> &Config {
        &self.snapshot.config
    }

    pub fn request(&self) -> &Request {
        &self.request
    }

    pub fn trace(&self) -> &Trace {
        &self.trace
    }

    pub fn idempotency_key(&self) -> Option<&str> {
        self.request.header("idempotency-key")
    }
}

/// A call that is authenticated, authorized for one tool or route, valid, and within its quotas.
/// Reading upstream as its user takes one, and only `admit` and `admit_task` make one.
pub struct Admitted(pub(crate) Arc<Authenticated>);

impl Deref for Admitted {
    type Target = Authenticated;

    fn deref(&self) -> &Authenticated {
        &self.0
    }
}
