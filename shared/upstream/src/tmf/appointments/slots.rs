//! The free slots for a visit.

use super::{API, window};
use crate::body;
use crate::failure::surprising;
use crate::lenient::{Many, Period, Text};
use crate::listing::{Gap, Listing, Read, Resource};
use crate::party::Owned;
use crate::session::Session;
use crate::tmf::{orders::Order, requests, tasks::Task};
use crate::transport::Target;
use atf_domain::Failure;
use atf_domain::order::{Address, Window};
use atf_platform::clock;
use chrono::TimeDelta;
use serde::Deserialize;

/// What a visit is for.
#[derive(Clone, Copy)]
pub enum Work<'a> {
    At(&'a Address),
    Of(&'a Owned<Order>),
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RawSearch {
    id: Text,
    status: Text,
    available_time_slot: Many<RawSlot>,
    has_more: Text,
}

impl Resource for RawSearch {
    const FIELDS: &str = "";

    fn id(&self) -> &Text {
        &self.id
    }
}

impl Task for RawSearch {
    fn state(&self) -> &Text {
        &self.status
    }
}

/// Its party is a technician, and is not read.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RawSlot {
    valid_for: Many<Period>,
    available: Text,
    #[serde(rename = "startDateUTC")]
    start_in_utc: Text,
    #[serde(rename = "endDateUTC")]
    end_in_utc: Text,
}

impl Session<'_> {
    /// The free slots that touch a period, earliest first. Nothing is reserved.
    pub async fn slots(&self, work: Work<'_>, within: Window) -> Result<Listing<Window>, Failure> {
        let search = self.search(work, within).await?;
        let (slots, mut listing) = (&search.available_time_slot, Listing::default());
        if slots.whole().is_err() || !(slots.is_given() || search.status.is_given()) {
            listing.take(Read::BROKEN);
        }
        for slot in slots.iter() {
            listing.take(Read::when(slot.available.flag() != Some(false), || {
                let in_utc = window([&slot.start_in_utc, &slot.end_in_utc], true);
                in_utc.or_else(|| self.window(&slot.valid_for))
            }));
        }
        if search.has_more.flag() == Some(true) {
            listing.take(Read::Withheld(Gap::TooMany));
        }
        listing
            .records
            .retain(|it| it.end > within.start && it.start < within.end);
        listing.records.sort();
        listing.records.dedup();
        Ok(listing)
    }

    async fn search(&self, work: Work<'_>, within: Window) -> Result<RawSearch, Failure> {
        let settings = self.settings(API);
        if settings.search_by_get {
            return self.search_by_get(within).await;
        }
        let body = requests::slot_search(settings, self.customer.as_ref(), work, within);
        let target = Target {
            path: &settings.search_path,
            ..self.target(API)
        };
        self.run_task(target, &body).await
    }

    async fn search_by_get(&self, within: Window) -> Result<RawSearch, Failure> {
        let settings = self.settings(API);
        let target = Target {
            path: &settings.search_path,
            query: requests::slot_query(settings, self.customer.as_ref(), within),
            ..self.target(API)
        };
        let reply = self.call(&target, None).await?;
        let search = body::receipt::<RawSearch>(&reply.body).filter(|_| reply.status < 300);
        let is_done = |it: &RawSearch| it.status.word().is_none_or(|word| word == "done");
        (search.filter(is_done)).ok_or_else(|| surprising(API, "the search for slots failed"))
    }

    /// How many slots such a search lists for the coming week, free or not. For the doctor.
    pub async fn try_slot_search(&self) -> Result<usize, Failure> {
        let start = clock::now().into();
        let within = Window {
            start,
            end: start + TimeDelta::weeks(1),
        };
        Ok(self.search_by_get(within).await?.available_time_slot.len())
    }
}
