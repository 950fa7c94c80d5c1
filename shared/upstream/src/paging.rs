//! Reading a whole list.
//!
//! A server may cap its pages at any size and not say so, and neither `X-Total-Count`, `Link` nor
//! 206 is reliable. So a short page alone proves nothing, and the next one is asked for. Only a
//! session that decides nothing may take the operator's word that an API has no such cap.

use crate::body::{self, Author};
use crate::failure::surprising;
use crate::listing::{Gap, Listing, Read, Resource};
use crate::network::Reply;
use crate::session::Session;
use crate::transport::Target;
use atf_domain::{Api, Failure};
use futures::future::join_all;
use std::collections::{HashMap, HashSet};
use std::time::Duration;

/// How much of a list is read.
#[derive(Clone, Copy)]
struct Extent {
    records: usize,
    pages: usize,
    /// No further page is asked for once this many records are kept.
    enough: usize,
    /// It stops when the call has this long left, to have time for what it has found.
    reserve: Duration,
    /// What it means that it has stopped at one of these limits.
    gap: Gap,
    /// Whether several pages may be asked for at once.
    reads_ahead: bool,
}

const USUAL: Extent = Extent {
    records: 2000,
    pages: 100,
    enough: usize::MAX,
    reserve: Duration::ZERO,
    gap: Gap::TooLong,
    reads_ahead: false,
};
const SCAN: Extent = Extent {
    records: 100_000,
    pages: 4000,
    reserve: Duration::from_secs(8),
    gap: Gap::TooSlow,
    reads_ahead: true,
    ..USUAL
};
/// A scan asks for several pages at once after this many, and for this many records at most.
const SINGLE_PAGES: usize = 4;
const MAX_AHEAD: usize = 1000;
/// A server that gives fewer records than this, and shows in no way that it has more, has no more.
const SMALLEST_CAP: usize = 10;

/// The pages read so far.
#[derive(Default)]
struct Progress {
    lengths: Vec<usize>,
    ids: HashSet<String>,
}

impl Progress {
    fn offset(&self) -> usize {
        self.lengths.iter().sum()
    }

    /// Whether the page just read is surely the last: it is too short for a cap, and the server
    /// agrees, by its count or by sending one object in place of a list.
    fn has_ended(&self, reply: &Reply, is_list: bool, page_size: usize) -> bool {
        let short = self
            .lengths
            .last()
            .is_some_and(|last| *last < page_size.min(SMALLEST_CAP));
        short && reply.total.map_or(!is_list, |total| total == self.offset())
    }

    /// Whether it is the last at an API that honours the page size, unless the reply denies it.
    fn is_short(&self, reply: &Reply, page_size: usize) -> bool {
        self.lengths.last().is_some_and(|last| *last < page_size)
            && reply.total.is_none_or(|total| total <= self.offset())
            && (reply.status != 206 || reply.total.is_some())
    }

    /// What it means that a page has brought nothing new.
    fn after_repeat(&self, reply: &Reply, page_size: usize) -> Option<Gap> {
        let ended = match (self.lengths.as_slice(), reply.total) {
            ([only], _) if reply.status == 206 || *only == page_size => false,
            ([only], Some(total)) => total == *only,
            ([only], None) => *only < SMALLEST_CAP,
            // Some servers answer an offset past the end with the last page.
            ([first, .., last], _) => last < first,
            ([], _) => false,
        };
        (!ended).then_some(Gap::OffsetIgnored)
    }
}

impl Session<'_> {
    /// A list narrowed by a filter, if the API has that filter.
    pub(crate) fn filtered<'a>(&'a self, api: Api, filter: &'a str, value: &str) -> Target<'a> {
        Target {
            query: Vec::from_iter((!filter.is_empty()).then(|| (filter, value.to_owned()))),
            ..self.target(api)
        }
    }

    pub(crate) fn of_customer(&self, api: Api) -> Result<Target<'_>, Failure> {
        let filter = &self.settings(api).customer_filter;
        Ok(self.filtered(api, filter, self.customer()?.as_str()))
    }

    /// The records that may carry a draft's id.
    pub(crate) fn of_draft(&self, api: Api, draft: &str) -> Result<Target<'_>, Failure> {
        match self.settings(api).external_id_filter.as_str() {
            "" => self.of_customer(api),
            filter => Ok(self.filtered(api, filter, draft)),
        }
    }

    /// The customer's records. Where everybody's are read, one that names nobody is no more theirs
    /// than anyone else's.
    pub(crate) async fn list_own<R: Resource, T>(
        &self,
        api: Api,
        read: impl Fn(R) -> Read<T>,
    ) -> Result<Listing<T>, Failure> {
        let is_filtered = !self.settings(api).customer_filter.is_empty();
        let read = |record| match read(record) {
            Read::Withheld(Gap::Unnamed) if !is_filtered => Read::Skip,
            read => read,
        };
        self.list(self.of_customer(api)?, read).await
    }

    async fn request_page<'a>(
        &'a self,
        list: &Target<'a>,
        offset: usize,
        limit: usize,
    ) -> Result<Reply, Failure> {
        let (mut target, fixed) = (list.clone(), self.settings(list.api).query.iter());
        // The catalog's filters are for its offers, and would hide its prices.
        let applies = list.api != Api::Catalog || list.path == self.settings(list.api).path;
        target.query.extend(
            fixed
                .filter(|_| applies)
                .map(|(name, value)| (name.as_str(), value.clone())),
        );
        target.query.push(("offset", offset.to_string()));
        target.query.push(("limit", limit.to_string()));
        self.call(&target, None).await
    }

    /// Fails unless the API itself answers for a list. After that, a 404 is not a lost route's.
    pub(crate) async fn check_route<'a>(&'a self, list: &Target<'a>) -> Result<(), Failure> {
        let reply = self.request_page(list, 0, 1).await?;
        match reply.status {
            204 => Ok(()),
            200..=299 => body::split(list.api, &String::from_utf8_lossy(&reply.body)).map(drop),
            404 if body::author(&reply.body) == Author::Api
                && self.settings(list.api).empty_list_is_404 =>
            {
                Ok(())
            }
            status => Err(no_route(list, status)),
        }
    }

    /// One page of a list. `None` if the status says that there are no more records.
    pub(crate) async fn page<'a>(
        &'a self,
        list: &Target<'a>,
        offset: usize,
        limit: usize,
    ) -> Result<Option<Reply>, Failure> {
        let mut reply = self.request_page(list, offset, limit).await?;
        if offset > 0 && reply.status == 404 && body::author(&reply.body) == Author::Unknown {
            self.check_route(list).await?;
            reply = self.request_page(list, offset, limit).await?;
        }
        let may_be_empty = offset > 0 || self.settings(list.api).empty_list_is_404;
        match reply.status {
            204 => Ok(None),
            416 if offset > 0 => Ok(None),
            404 if may_be_empty && body::author(&reply.body) != Author::Gateway => Ok(None),
            200..=299 => Ok(Some(reply)),
            status => Err(no_route(list, status)),
        }
    }

    pub(crate) async fn list<'a, R: Resource, T>(
        &'a self,
        target: Target<'a>,
        read: impl Fn(R) -> Read<T>,
    ) -> Result<Listing<T>, Failure> {
        self.list_up_to(usize::MAX, target, read).await
    }

    /// Asks for no further page once it has kept `enough` records.
    pub(crate) async fn list_up_to<'a, R: Resource, T>(
        &'a self,
        enough: usize,
        target: Target<'a>,
        read: impl Fn(R) -> Read<T>,
    ) -> Result<Listing<T>, Failure> {
        self.read_list(Extent { enough, ..USUAL }, target, read)
            .await
    }

    /// Reads a list of any length, for as long as there is time, or until it has kept `enough`.
    pub(crate) async fn scan<'a, R: Resource, T>(
        &'a self,
        enough: usize,
        target: Target<'a>,
        read: impl Fn(R) -> Read<T>,
    ) -> Result<Listing<T>, Failure> {
        self.read_list(Extent { enough, ..SCAN }, target, read)
            .await
    }

    /// The offsets of the pages to ask for next, on the guess that each is as long as the last.
    fn next_offsets(&self, api: Api, extent: Extent, progress: &Progress) -> Vec<usize> {
        let length = progress.lengths.last().copied().unwrap_or(1);
        let is_long = extent.reads_ahead
            && progress.lengths.len() >= SINGLE_PAGES
            && progress.lengths.first() == Some(&length);
        let together = match is_long {
            true => (MAX_AHEAD / length).clamp(1, self.settings(api).fan_out),
            false => 1,
        };
        (0..together)
            .map(|n| progress.offset() + n * length)
            .collect()
    }

    async fn read_list<'a, R: Resource, T>(
        &'a self,
        extent: Extent,
        mut target: Target<'a>,
        read: impl Fn(R) -> Read<T>,
    ) -> Result<Listing<T>, Failure> {
        let (api, settings) = (target.api, self.settings(target.api));
        if settings.fields && !R::FIELDS.is_empty() {
            target.query.push(("fields", R::FIELDS.into()));
        }
        let mut listing = Listing::default();
        let mut progress = Progress::default();
        'list: while listing.records.len() < extent.enough {
            if !progress.lengths.is_empty() && self.trace.remaining() < extent.reserve {
                listing.gap = Some(extent.gap);
                break;
            }
            let offsets = self.next_offsets(api, extent, &progress);
            let pages = offsets
                .iter()
                .map(|at| self.page(&target, *at, settings.page_size));
            for (offset, page) in offsets.iter().zip(join_all(pages).await) {
                if *offset != progress.offset() {
                    break;
                }
                let take = |reply| {
                    self.take_page((api, extent), &reply, &mut progress, &mut listing, &read)
                };
                match page.and_then(|page| page.map_or(Ok(false), take)) {
                    Ok(true) => {}
                    Ok(false) => break 'list,
                    Err(failure) if progress.lengths.is_empty() => return Err(failure),
                    Err(failure) => {
                        self.tolerate::<()>(api, Err(failure));
                        listing.gap = Some(Gap::Interrupted);
                        break 'list;
                    }
                }
            }
        }
        if listing.gap.is_some() {
            self.mark_incomplete();
        }
        Ok(listing)
    }

    /// Whether there may be another page.
    fn take_page<R: Resource, T>(
        &self,
        (api, extent): (Api, Extent),
        reply: &Reply,
        progress: &mut Progress,
        listing: &mut Listing<T>,
        read: impl Fn(R) -> Read<T>,
    ) -> Result<bool, Failure> {
        let (offset, page_size) = (progress.offset(), self.settings(api).page_size);
        let text = String::from_utf8_lossy(&reply.body);
        let records = body::split(api, &text)?;
        let mut new = HashMap::new();
        for raw in records.iter().take(extent.records.saturating_sub(offset)) {
            let record = body::record::<R>(raw);
            let id = record.as_ref().and_then(|record| record.id().get());
            if id.is_some_and(|id| progress.ids.contains(id)) {
                continue;
            }
            let twin = id.and_then(|id| new.insert(id.to_owned(), raw.get()));
            listing.take(match (twin, record.map_or(Read::BROKEN, &read)) {
                (None, read) => read,
                // Two records under one id cannot both be kept.
                (Some(twin), Read::Keep(_) | Read::Withheld(_)) if twin != raw.get() => {
                    Read::BROKEN
                }
                (Some(_), _) => Read::Skip,
            });
        }
        let gap = if records.is_empty() {
            None
        } else if offset + records.len() > extent.records || progress.lengths.len() == extent.pages
        {
            Some(extent.gap)
        } else if new.is_empty() {
            progress.after_repeat(reply, page_size)
        } else {
            progress.lengths.push(records.len());
            progress.ids.extend(new.into_keys());
            let is_trusted = self.trusts_page_size && self.settings(api).honours_page_size;
            let has_ended = (is_trusted && progress.is_short(reply, page_size))
                || progress.has_ended(reply, body::is_list(&text), page_size);
            return Ok(!has_ended);
        };
        listing.gap = gap.or(listing.gap);
        Ok(false)
    }
}

fn no_route(list: &Target<'_>, status: u16) -> Failure {
    surprising(
        list.api,
        format!("HTTP {status} at {}; check its path", list.path),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Pages of these lengths, and the reply that brought the last.
    fn after(lengths: Vec<usize>, status: u16, total: Option<usize>) -> (Progress, Reply) {
        let progress = Progress {
            lengths,
            ..Progress::default()
        };
        let reply = Reply {
            status,
            total,
            ..Reply::default()
        };
        (progress, reply)
    }

    #[test]
    fn a_count_is_believed_only_beside_a_page_too_short_for_a_cap() {
        for (lengths, total, ended) in [
            (vec![3], Some(3), true),
            (vec![25, 3], Some(28), true),
            (vec![3], None, false),
            (vec![3], Some(7), false),
            (vec![25], Some(25), false),
            (vec![3, 3], Some(3), false),
        ] {
            let (progress, reply) = after(lengths, 200, total);
            assert_eq!(
                progress.has_ended(&reply, true, 100),
                ended,
                "{:?}",
                progress.lengths
            );
        }
    }

    #[test]
    fn a_short_page_is_the_last_unless_its_reply_says_that_there_is_more() {
        for (lengths, status, total, ended) in [
            (vec![20], 200, None, true),
            (vec![100, 20], 206, Some(120), true),
            (vec![100], 200, None, false),
            (vec![20], 200, Some(21), false),
            (vec![20], 206, None, false),
        ] {
            let (progress, reply) = after(lengths, status, total);
            assert_eq!(progress.is_short(&reply, 100), ended, "{status} {total:?}");
        }
    }

    #[test]
    fn a_repeated_page_ends_a_list_only_if_it_cannot_be_a_cap() {
        for (lengths, status, total, whole) in [
            (vec![3], 200, None, true),
            (vec![25], 200, Some(25), true),
            (vec![25, 25, 4], 200, None, true),
            (vec![25], 200, None, false),
            (vec![3], 206, None, false),
            (vec![3], 200, Some(4), false),
            (vec![100], 200, Some(100), false),
            (vec![25, 25], 200, None, false),
        ] {
            let (progress, reply) = after(lengths, status, total);
            let gap = progress.after_repeat(&reply, 100);
            assert_eq!(
                gap.is_none(),
                whole,
                "{:?} {status} {total:?}",
                progress.lengths
            );
        }
    }
}
