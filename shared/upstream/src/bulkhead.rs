//! The optional cap on requests in flight to one API across all instances. Each request leases a
//! numbered slot; a lease expires, so a function that dies gives its slot back.

use crate::session::Session;
use atf_domain::{Api, Failure, Time};
use atf_platform::clock;
use atf_platform::store::{Commit, Key, Write, load};
use std::time::Duration;

/// How many slots are tried before the API counts as busy.
const TRIES: u32 = 6;

pub(crate) struct Lease {
    key: Key,
    version: u64,
}

impl Session<'_> {
    pub(crate) async fn lease(&self, api: Api, time: Duration) -> Result<Option<Lease>, Failure> {
        // `atf doctor` only reads, so it is given no admission table and takes no slot.
        let table = self.upstream.network.admission_table();
        let (Some(slots), Ok(table)) = (self.settings(api).max_in_flight, table) else {
            return Ok(None);
        };
        let first = fastrand::u32(..slots.max(1));
        for slot in (first..).take(slots.min(TRIES) as usize) {
            let key = Key::single(format!("slot#{api}#{}", slot % slots));
            let (until, version) = load::<Time>(&*table, &key).await?;
            let now = clock::now();
            if until.is_none_or(|until| until <= now) {
                let write = Write::put(key.clone(), version, &(now + time + clock::seconds(2)))?;
                if table.commit(vec![write]).await? == Commit::Done {
                    return Ok(Some(Lease {
                        key,
                        version: version + 1,
                    }));
                }
            }
        }
        let message = format!("The {} system is busy. Try again shortly.", api.system());
        Err(Failure::unavailable(message, 1).because(format!("{api}: max_in_flight is reached")))
    }

    pub(crate) async fn release(&self, lease: Option<Lease>) {
        let Some(Lease { key, version }) = lease else {
            return;
        };
        let release = async {
            let table = self.upstream.network.admission_table()?;
            table
                .commit(vec![Write::put(key, version, &Time::default())?])
                .await
        };
        if let Err(failure) = release.await {
            self.trace.note("bulkheadFailure", failure.cause());
        }
    }
}
