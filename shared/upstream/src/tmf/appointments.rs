//! TMF646: free slots for a technician's visit, booking one, and cancelling that.

use super::orders::{Approved, Order, carries, external_ids, names_another};
use super::requests;
use super::tasks::Task;
use crate::body;
use crate::delivery::{Delivery, Prepared};
use crate::lenient::{Many, Period, Ref, Text};
use crate::listing::{Listing, Read, Resource};
use crate::party::{Owned, Party};
use crate::session::Session;
use crate::transport::Target;
use atf_domain::order::{Address, Window};
use atf_domain::states::AppointmentStatus;
use atf_domain::{Api, Failure, Id, dates};
use atf_platform::{control::Switch, secrets::Secret, store::Claimed};
use serde::Deserialize;

const API: Api = Api::Appointments;

/// What a visit is for.
#[derive(Clone, Copy)]
pub enum Work<'a> {
    At(&'a Address),
    Of(&'a Owned<Order>),
}

#[derive(Clone, Debug)]
pub struct Appointment {
    pub id: Id,
    pub status: AppointmentStatus,
    pub window: Option<Window>,
    external_ids: Vec<String>,
}

impl Appointment {
    pub fn is_off(&self) -> bool {
        matches!(
            self.status,
            AppointmentStatus::Cancelled | AppointmentStatus::Failed
        )
    }

    pub fn carries(&self, draft: &str) -> bool {
        carries(&self.external_ids, draft)
    }

    /// Whether nothing rules out that the draft booked it, in a system that drops our id.
    pub fn may_be(&self, draft: &str, window: Window) -> bool {
        !self.is_off()
            && !names_another(&self.external_ids, draft)
            && self.window.is_none_or(|it| it == window)
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RawSearch {
    id: Text,
    status: Text,
    available_time_slot: Many<RawSlot>,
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
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RawAppointment {
    id: Text,
    status: Text,
    external_id: Many<Ref>,
    valid_for: Many<Period>,
    related_party: Many<Party>,
}

impl Resource for RawAppointment {
    const FIELDS: &str = "id,status,externalId,validFor,relatedParty";

    fn id(&self) -> &Text {
        &self.id
    }
}

/// `None` for times without a zone: the technician would come at another hour.
fn window(period: &Many<Period>) -> Option<Window> {
    let period = period.only().ok()??;
    let exact = |time: &Text| dates::parse_exact(time.get()?);
    let (start, end) = (
        exact(&period.start_date_time)?,
        exact(&period.end_date_time)?,
    );
    (start < end).then_some(Window { start, end })
}

impl Session<'_> {
    /// The free slots that touch a period, earliest first. Nothing is reserved.
    pub async fn slots(&self, work: Work<'_>, within: Window) -> Result<Listing<Window>, Failure> {
        let settings = self.settings(API);
        let body = requests::slot_search(settings, self.customer.as_ref(), work, within);
        let target = Target {
            path: &settings.search_path,
            ..self.target(API)
        };
        let search: RawSearch = self.run_task(target, &body).await?;
        let (slots, mut listing) = (&search.available_time_slot, Listing::default());
        if slots.whole().is_err() || !(slots.is_given() || search.status.is_given()) {
            listing.take(Read::BROKEN);
        }
        for slot in slots.iter() {
            listing.take(Read::when(slot.available.flag() != Some(false), || {
                window(&slot.valid_for)
            }));
        }
        listing
            .records
            .retain(|it| it.end > within.start && it.start < within.end);
        listing.records.sort();
        listing.records.dedup();
        Ok(listing)
    }

    pub async fn appointments(&self) -> Result<Listing<Owned<Appointment>>, Failure> {
        self.list_own(API, |raw| self.read_appointment(&raw)).await
    }

    /// The customer's appointments that carry this draft's id. One that carries it and does not
    /// name the customer is a gap.
    pub async fn appointments_from(
        &self,
        draft: &str,
    ) -> Result<Listing<Owned<Appointment>>, Failure> {
        self.list(self.of_draft(API, draft)?, |raw: RawAppointment| {
            let wanted = carries(&external_ids(&raw.external_id), draft);
            Read::when(wanted, || self.read_appointment(&raw).kept())
        })
        .await
    }

    /// One that the facade has booked. `None` if its system no longer has it.
    pub async fn booked(&self, id: &Id) -> Result<Listing<Owned<Appointment>>, Failure> {
        let read = |raw: RawAppointment| {
            let read = self.if_not_foreign(&raw.related_party, || self.appointment(&raw));
            Read::when(true, || read.kept())
        };
        self.by_ids(API, &[id.clone()].into(), read).await
    }

    pub async fn prepare_booking(&self) -> Result<Prepared, Failure> {
        self.prepare(API, Secret::Ordering).await
    }

    /// Books the visit, and gives its id.
    pub async fn book(
        &self,
        prepared: Prepared,
        claimed: Claimed,
        approved: Approved<'_>,
        window: Window,
    ) -> Delivery<Id> {
        let body = requests::booking(approved, window);
        let posted = self.post_once(
            prepared,
            claimed,
            Switch::Submissions,
            self.target(API),
            &body,
        );
        posted.await.read(|body| {
            let raw: RawAppointment = body::receipt(body)?;
            let made = self.appointment(&raw)?;
            let is_ours =
                made.may_be(approved.draft, window) && !self.may_be_foreign(&raw.related_party);
            is_ours.then_some(made.id)
        })
    }

    /// Only a reply that shows it cancelled counts as that.
    pub async fn cancel_booking(
        &self,
        prepared: Prepared,
        claimed: Claimed,
        id: &Id,
        window: Window,
    ) -> Delivery<Id> {
        let target = Target {
            id: Some(id),
            ..self.target(API)
        };
        let body = requests::cancellation(window);
        let posted = self.post_once(prepared, claimed, Switch::Submissions, target, &body);
        posted.await.read(|body| {
            let shown = self.appointment(&body::receipt(body)?)?;
            (shown.is_off() && shown.id == *id).then_some(shown.id)
        })
    }

    fn read_appointment(&self, raw: &RawAppointment) -> Read<Owned<Appointment>> {
        self.if_owned(&raw.related_party, || self.appointment(raw))
    }

    fn appointment(&self, raw: &RawAppointment) -> Option<Appointment> {
        Some(Appointment {
            id: raw.id.id()?,
            status: raw.status.term(&self.settings(API).states),
            window: window(&raw.valid_for),
            external_ids: external_ids(&raw.external_id),
        })
    }
}
