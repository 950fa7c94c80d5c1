//! The state of one call's reads, and what calls share. The modules that send requests and read
//! records add their methods to [`Session`].

use crate::credentials::Authority;
use crate::network::{Https, Network};
use crate::tmf::catalog::cache::Cache;
use crate::token::Tokens;
use atf_admission::{Admitted, Authenticated};
use atf_domain::config::{ApiConfig, Config};
use atf_domain::{Api, CustomerId, Failure, Id, Time};
use atf_platform::secrets::Secret;
use atf_platform::{Platform, Snapshot, Trace, control::locked};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, OnceLock};
use strum::IntoEnumIterator;
use tokio::sync::{OnceCell, Semaphore};

/// What outlives a call: tokens and the cached catalog.
pub struct Upstream {
    pub(crate) network: Box<dyn Network>,
    pub(crate) catalog: Cache,
}

impl Upstream {
    pub fn new(platform: &'static Platform) -> Self {
        let tokens = Tokens::default();
        Self::over(Https { platform, tokens })
    }

    pub fn over(network: impl Network + 'static) -> Self {
        Self {
            network: Box::new(network),
            catalog: Default::default(),
        }
    }

    /// Reads in the name of this agent and user.
    pub fn for_caller(&self, admitted: &Admitted) -> Session<'_> {
        self.as_user(admitted)
    }

    /// The same for a call whose result is only shown. It saves the request after a short page,
    /// at an API with `honours_page_size`.
    pub fn for_display(&self, admitted: &Admitted) -> Session<'_> {
        Session {
            trusts_page_size: true,
            ..self.as_user(admitted)
        }
    }

    /// The same for the operator's test user, who calls no tool and pays no quota. `clippy.toml`
    /// keeps the functions from using it.
    pub fn for_doctor(&self, test_user: &Authenticated) -> Session<'_> {
        self.as_user(test_user)
    }

    fn as_user(&self, call: &Authenticated) -> Session<'_> {
        let authority = Authority::of(call.caller());
        let customer = call.caller().customer();
        let mut session = self.session(call.snapshot(), call.trace(), customer, authority);
        if customer.is_none() {
            session.on_behalf_of = format!("user {}", call.caller().user().subject);
        }
        session
    }

    /// Reads with the facade's own read-only credential, where no user is present.
    pub fn for_service(
        &self,
        snapshot: &Arc<Snapshot>,
        trace: &Trace,
        customer: Option<&CustomerId>,
    ) -> Session<'_> {
        self.session(
            snapshot,
            trace,
            customer,
            Authority::Service(Secret::UpstreamRead),
        )
    }

    fn session(
        &self,
        snapshot: &Arc<Snapshot>,
        trace: &Trace,
        customer: Option<&CustomerId>,
        authority: Authority,
    ) -> Session<'_> {
        let fan_out = |api| (api, Semaphore::new(snapshot.config.apis.get(api).fan_out));
        Session {
            upstream: self,
            snapshot: snapshot.clone(),
            trace: trace.clone(),
            customer: customer.cloned(),
            authority,
            trusts_page_size: false,
            fan_out: Api::iter().map(fan_out).collect(),
            provenance: Mutex::default(),
            unanswered: Mutex::default(),
            sign_in: OnceLock::new(),
            on_behalf_of: customer.map(ToString::to_string).unwrap_or_default(),
            encounters: Mutex::default(),
            personal_offers: OnceCell::new(),
        }
    }
}

/// Where a result's facts came from.
#[derive(Clone, Debug, Default)]
pub struct Provenance {
    pub sources: BTreeSet<Api>,
    pub failed: BTreeSet<Api>,
    /// When the oldest of them was read.
    pub as_of: Option<Time>,
    /// Whether records may be missing.
    pub incomplete: bool,
}

/// What one call has had to do with a breaker.
#[derive(Clone, Copy, Default)]
pub(crate) struct Encounter {
    pub is_probe: bool,
    pub has_failed: bool,
}

pub struct Session<'a> {
    pub(crate) upstream: &'a Upstream,
    pub(crate) snapshot: Arc<Snapshot>,
    pub(crate) trace: Trace,
    pub(crate) customer: Option<CustomerId>,
    pub(crate) authority: Authority,
    pub(crate) trusts_page_size: bool,
    pub(crate) fan_out: BTreeMap<Api, Semaphore>,
    provenance: Mutex<Provenance>,
    pub(crate) unanswered: Mutex<BTreeSet<Api>>,
    /// The identity provider's demand that the user sign in again.
    sign_in: OnceLock<Failure>,
    /// The customer, or a prospect, as breakers tell them apart.
    pub(crate) on_behalf_of: String,
    pub(crate) encounters: Mutex<BTreeMap<Api, Encounter>>,
    pub(crate) personal_offers: OnceCell<BTreeSet<Id>>,
}

impl Session<'_> {
    /// The configuration and the switches under which it was opened.
    pub fn snapshot(&self) -> &Snapshot {
        &self.snapshot
    }

    pub fn provenance(&self) -> Provenance {
        locked(&self.provenance).clone()
    }

    /// The APIs of which a read has failed, tolerated or not.
    pub fn unanswered(&self) -> BTreeSet<Api> {
        locked(&self.unanswered).clone()
    }

    /// Names a source whose answer was read at `as_of`, now or earlier.
    pub fn cite(&self, api: Api, as_of: Time) {
        let mut provenance = locked(&self.provenance);
        provenance.sources.insert(api);
        provenance.as_of = Some(provenance.as_of.map_or(as_of, |oldest| oldest.min(as_of)));
    }

    /// Goes on without a source that failed, and names it in the result.
    pub fn tolerate<T>(&self, api: Api, outcome: Result<T, Failure>) -> Option<T> {
        if let Err(failure) = &outcome {
            locked(&self.provenance).failed.insert(api);
            self.mark_incomplete();
            self.trace.note(&format!("{api}Failure"), failure.cause());
        }
        outcome.ok()
    }

    /// Reads a source that the answer can do without, if the operator has it.
    pub async fn if_connected<T>(
        &self,
        api: Api,
        read: impl Future<Output = Result<T, Failure>>,
    ) -> Option<T> {
        match self.config().apis.has(api) {
            true => self.tolerate(api, read.await),
            false => None,
        }
    }

    /// Fails if any read, even one that was tolerated, needs the user to sign in again.
    pub fn check_signed_in(&self) -> Result<(), Failure> {
        self.sign_in.get().cloned().map_or(Ok(()), Err)
    }

    pub(crate) fn note_sign_in(&self, failure: &Failure) {
        if failure.is_unauthenticated() {
            self.sign_in.get_or_init(|| failure.clone());
        }
    }

    pub fn mark_incomplete(&self) {
        locked(&self.provenance).incomplete = true;
    }

    pub(crate) fn config(&self) -> &Config {
        &self.snapshot.config
    }

    pub(crate) fn settings(&self, api: Api) -> &ApiConfig {
        self.config().apis.get(api)
    }

    pub(crate) fn customer(&self) -> Result<&CustomerId, Failure> {
        self.customer
            .as_ref()
            .ok_or_else(atf_admission::policy::no_customer)
    }
}
