//! Reading records by their ids. A record is missing only if its API says so: a gateway that has
//! lost a route answers 404 too.

use crate::body::{self, Author};
use crate::failure::surprising;
use crate::listing::{Gap, Listing, Read, Resource};
use crate::network::Reply;
use crate::session::Session;
use crate::transport::Target;
use atf_domain::{Api, Failure, Id};
use futures::future::try_join_all;
use std::collections::BTreeSet;

/// Up to this many ids are fetched one by one, together. For more, a list is cheaper.
pub(crate) const FEW: usize = 8;
const MAX_BY_ID: usize = 24;

pub(crate) enum Lookup<R> {
    Found(R),
    Missing,
    /// The reply was about other records, which says nothing of this one.
    Evaded,
}

impl<R> Lookup<R> {
    /// For a caller that treats a record that it did not get as unreadable, never as gone.
    pub fn found(self) -> Option<R> {
        match self {
            Self::Found(record) => Some(record),
            Self::Missing | Self::Evaded => None,
        }
    }
}

impl Session<'_> {
    /// The record with this id, or `None` if its API says that there is none.
    pub(crate) async fn by_id<'a, R: Resource>(
        &'a self,
        target: Target<'a>,
        id: &'a Id,
    ) -> Result<Option<R>, Failure> {
        let api = target.api;
        match self.look_up(target, id).await? {
            Lookup::Evaded => Err(surprising(api, "the reply is about another record")),
            answered => Ok(answered.found()),
        }
    }

    /// A record whose id came from the conversation. `what` names its kind, in the plural.
    pub(crate) async fn requested<R: Resource, T>(
        &self,
        api: Api,
        id: &Id,
        what: &str,
        read: impl Fn(R) -> Read<T>,
    ) -> Result<Option<T>, Failure> {
        let mut listing = Listing::default();
        if let Some(raw) = self.by_id(self.target(api), id).await? {
            listing.take(read(raw).discreet());
        }
        Ok(listing.whole(api, what)?.pop())
    }

    pub(crate) async fn look_up<'a, R: Resource>(
        &'a self,
        collection: Target<'a>,
        id: &'a Id,
    ) -> Result<Lookup<R>, Failure> {
        let (api, query) = (collection.api, Vec::new());
        let target = Target {
            id: Some(id),
            query,
            ..collection
        };
        let author = |reply: &Reply| (reply.status == 404).then(|| body::author(&reply.body));
        let mut reply = self.call(&target, None).await?;
        if author(&reply) == Some(Author::Unknown) || self.may_refuse_us(api, &reply) {
            let own = self
                .of_customer(api)
                .ok()
                .filter(|own| own.path == collection.path);
            self.check_route(&own.unwrap_or(collection)).await?;
            reply = self.call(&target, None).await?;
        }
        if author(&reply) == Some(Author::Gateway) {
            return Err(surprising(api, "HTTP 404 as a web page, not from the API"));
        }
        if matches!(reply.status, 403 | 404) {
            return Ok(Lookup::Missing);
        }
        let text = String::from_utf8_lossy(&reply.body);
        let records = body::split(api, &text)?;
        let mut read = records.iter().filter_map(|raw| body::record::<R>(raw));
        let is_like = |own: &str| own.eq_ignore_ascii_case(id.as_str());
        Ok(
            match read.find(|record| record.id().get().is_some_and(is_like)) {
                Some(record) if record.id().get() == Some(id.as_str()) => Lookup::Found(record),
                // The server ignores letter case, and has nothing under this very id.
                Some(_) => Lookup::Missing,
                None if records.is_empty() => Lookup::Missing,
                None => Lookup::Evaded,
            },
        )
    }

    /// A 403 hides somebody else's record, unless it is for a credential of the facade's own.
    fn may_refuse_us(&self, api: Api, reply: &Reply) -> bool {
        let gateway = &self.config().gateway;
        let is_users_alone = self.authority.names(self.settings(api).auth).is_empty()
            && !(gateway.secret_headers || gateway.client_certificate);
        reply.status == 403 && !is_users_alone
    }

    /// The records with these ids, in two rounds of requests however many there are.
    pub(crate) async fn by_ids<R: Resource, T>(
        &self,
        api: Api,
        ids: &BTreeSet<Id>,
        read: impl Fn(R) -> Read<T>,
    ) -> Result<Listing<T>, Failure> {
        let mut missing: BTreeSet<_> = ids.iter().collect();
        let mut listing = Listing::default();
        if ids.len() > FEW {
            let wanted = |record: R| match record.id().id().filter(|id| ids.contains(id)) {
                Some(id) => read(record).map(|record| (id, record)),
                None => Read::Skip,
            };
            let listed = self.list_up_to(ids.len(), self.of_customer(api)?, wanted);
            for (id, record) in listed.await?.records {
                missing.remove(&id);
                listing.records.push(record);
            }
        }
        let fetches = missing.iter().take(MAX_BY_ID);
        for fetched in try_join_all(fetches.map(|id| self.look_up(self.target(api), id))).await? {
            listing.take(match fetched {
                Lookup::Found(record) => read(record),
                Lookup::Missing => Read::Skip,
                Lookup::Evaded => Read::BROKEN,
            });
        }
        if missing.len() > MAX_BY_ID {
            listing.gap = Some(Gap::TooMany);
        }
        if listing.gap.is_some() {
            self.mark_incomplete();
        }
        Ok(listing)
    }
}
