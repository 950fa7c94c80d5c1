//! TMF646: a technician's visits, and booking, moving and cancelling one.

mod slots;

pub use slots::Work;

use super::entities::{Entity, Related, Sort};
use super::orders::{Approved, Order, carries, external_ids, names_another};
use super::requests;
use crate::body;
use crate::delivery::{Delivery, Prepared};
use crate::lenient::{Many, Period, Ref, Text};
use crate::listing::{Listing, Read, Resource};
use crate::party::{Owned, Party};
use crate::session::Session;
use crate::transport::Target;
use atf_domain::order::Window;
use atf_domain::states::AppointmentStatus;
use atf_domain::{Api, Failure, Id, Time, dates};
use atf_platform::{control::Switch, secrets::Secret, store::Claimed};
use serde::Deserialize;
use serde_json::Value;
use std::collections::BTreeSet;

const API: Api = Api::Appointments;

#[derive(Clone, Debug)]
pub struct Appointment {
    pub id: Id,
    pub status: AppointmentStatus,
    pub window: Option<Window>,
    related: Related,
    is_shared: bool,
    external_ids: Vec<String>,
}

impl Appointment {
    pub fn is_off(&self) -> bool {
        matches!(
            self.status,
            AppointmentStatus::Cancelled | AppointmentStatus::Failed
        )
    }

    /// Not known to be off or done.
    pub fn is_open(&self) -> bool {
        !self.is_off() && self.status != AppointmentStatus::Completed
    }

    /// Whether a technician may still come for it.
    pub fn is_ahead(&self, now: Time) -> bool {
        self.is_open() && self.window.is_none_or(|it| now < it.end)
    }

    /// What it names of this sort. Of one that is another customer's too, that may be theirs.
    pub fn subject(&self, sort: Sort) -> Option<&Id> {
        self.related.first(sort).filter(|_| !self.is_shared)
    }

    /// Whether either names the other.
    pub fn is_for(&self, order: &Order) -> bool {
        order.appointments.contains(&self.id) || self.related.names(Sort::Order, &order.id)
    }

    /// It is this customer's alone, and names only the technician's own work order, which says
    /// nothing of what the work is.
    fn is_untied(&self) -> bool {
        let named = [Sort::Order, Sort::Ticket, Sort::Product, Sort::Service];
        !self.is_shared
            && self.related.first(Sort::WorkOrder).is_some()
            && named.iter().all(|sort| self.related.first(*sort).is_none())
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
struct RawAppointment {
    id: Text,
    status: Text,
    external_id: Many<Ref>,
    valid_for: Many<Period>,
    related_party: Many<Party>,
    related_entity: Many<Entity>,
    /// ServiceNow's answer to a change.
    success: Text,
}

impl Resource for RawAppointment {
    const FIELDS: &str = "id,status,externalId,validFor,relatedParty,relatedEntity";

    fn id(&self) -> &Text {
        &self.id
    }
}

/// `None` for times without a zone, unless they are known to be UTC: the technician would come at
/// another hour.
fn window([start, end]: [&Text; 2], is_utc: bool) -> Option<Window> {
    let exact = |time: &Text| {
        let in_utc = || dates::parse_exact(&format!("{}Z", time.get()?)).filter(|_| is_utc);
        dates::parse_exact(time.get()?).or_else(in_utc)
    };
    let (start, end) = (exact(start)?, exact(end)?);
    (start < end).then_some(Window { start, end })
}

impl Session<'_> {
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

    /// One that the facade has booked, or that an owned order names.
    pub async fn booked(&self, id: &Id) -> Result<Listing<Owned<Appointment>>, Failure> {
        self.named(&[id.clone()].into()).await
    }

    async fn named(&self, ids: &BTreeSet<Id>) -> Result<Listing<Owned<Appointment>>, Failure> {
        let read = |raw: RawAppointment| {
            let read = self.if_not_foreign(&raw.related_party, || self.appointment(&raw));
            Read::when(true, || read.kept())
        };
        self.by_ids(API, ids, read).await
    }

    /// Those that the order names, or else the customer's that name it. An open order that has none
    /// of either gets those that are ahead and untied, which may be for other work.
    pub async fn visits_of(
        &self,
        order: &Owned<Order>,
        now: Time,
    ) -> Result<Listing<Owned<Appointment>>, Failure> {
        if !order.appointments.is_empty() {
            return self.named(&order.appointments).await;
        }
        let mut listing = self.appointments().await?;
        let may_be_any =
            !order.state.is_final() && !listing.records.iter().any(|it| it.is_for(order));
        let may_be_its = |it: &Appointment| may_be_any && it.is_untied() && it.is_ahead(now);
        listing
            .records
            .retain(|it| it.is_for(order) || may_be_its(it));
        Ok(listing)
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
        let body = requests::cancellation(window);
        let posted = self.change(prepared, claimed, id, &body);
        posted.await.read(|body| {
            let shown = self.appointment(&body::receipt(body)?)?;
            (shown.is_off() && shown.id == *id).then_some(shown.id)
        })
    }

    /// Only a reply that shows the new time counts as moved.
    pub async fn move_booking(
        &self,
        prepared: Prepared,
        claimed: Claimed,
        id: &Id,
        window: Window,
    ) -> Delivery<Id> {
        let body = requests::new_time(self.settings(API), window);
        let posted = self.change(prepared, claimed, id, &body);
        let says_no = |body: &[u8]| {
            body::receipt::<RawAppointment>(body).is_some_and(|it| it.success.flag() == Some(false))
        };
        posted.await.refused_if(says_no).read(|body| {
            let shown = self.appointment(&body::receipt(body)?)?;
            (shown.window == Some(window) && !shown.is_off() && shown.id == *id).then_some(shown.id)
        })
    }

    async fn change(
        &self,
        prepared: Prepared,
        claimed: Claimed,
        id: &Id,
        body: &Value,
    ) -> Delivery<Vec<u8>> {
        let target = Target {
            id: Some(id),
            ..self.target(API)
        };
        self.post_once(prepared, claimed, Switch::Submissions, target, body)
            .await
    }

    fn window(&self, period: &Many<Period>) -> Option<Window> {
        let (period, is_utc) = (
            period.only().ok()??,
            self.settings(API).visits.times_are_utc,
        );
        window([&period.start_date_time, &period.end_date_time], is_utc)
    }

    fn read_appointment(&self, raw: &RawAppointment) -> Read<Owned<Appointment>> {
        self.if_owned(&raw.related_party, || self.appointment(raw))
    }

    fn appointment(&self, raw: &RawAppointment) -> Option<Appointment> {
        Some(Appointment {
            id: raw.id.id()?,
            status: raw.status.term(&self.settings(API).states),
            window: self.window(&raw.valid_for),
            related: Related::read(&raw.related_entity),
            is_shared: self.is_shared(&raw.related_party),
            external_ids: external_ids(&raw.external_id),
        })
    }
}
