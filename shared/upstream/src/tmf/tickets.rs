//! TMF621: the customer's trouble tickets, opening one, and finding one whose reply was lost. Notes
//! are never read: nothing says which of them are for staff alone.

use super::entities::{Entity, Related, Sort};
use super::orders::{carries, external_ids, names_another};
use super::requests;
use crate::body;
use crate::delivery::{Delivery, Prepared};
use crate::lenient::{Many, Ref, Text};
use crate::listing::{Gap, Listing, Read, Resource};
use crate::party::{Owned, Party};
use crate::session::Session;
use atf_domain::dates::Stamp;
use atf_domain::states::TicketStatus;
use atf_domain::text::fold;
use atf_domain::ticket::{Kind, Marker, Report};
use atf_domain::{Api, Failure, Id, Origin, UpstreamText};
use atf_platform::{control::Switch, secrets::Secret, store::Claimed};
use serde::Deserialize;

const API: Api = Api::Tickets;

/// Parts of the folded `ticketType` of a ticket from another channel. The first that fits counts.
const KINDS: [(&str, Kind); 7] = [
    ("dispute", Kind::BillingDispute),
    ("bill", Kind::BillingDispute),
    ("complain", Kind::Complaint),
    ("fault", Kind::Fault),
    ("incident", Kind::Fault),
    ("repair", Kind::Fault),
    ("serviceproblem", Kind::Fault),
];

#[derive(Clone, Debug)]
pub struct Ticket {
    pub id: Id,
    pub name: Option<UpstreamText>,
    pub kind: Option<Kind>,
    pub status: TicketStatus,
    pub opened: Option<Stamp>,
    pub expected: Option<Stamp>,
    /// Like the name, it is left out of a ticket that is another customer's too.
    pub product: Option<Id>,
    related: Related,
    /// Its description, folded and without the marker.
    words: String,
    /// The ids that other systems know it by, the marker's among them.
    requests: Vec<String>,
    /// The subject that a marked ticket's name ends with.
    named_subject: Option<Id>,
}

impl Ticket {
    pub fn carries(&self, draft: &str) -> bool {
        carries(&self.requests, draft)
    }

    /// A system that has no reference for a bill or an order has it in the ticket's name.
    pub fn is_about(&self, sort: Sort, id: &Id) -> bool {
        self.related.names(sort, id) || self.named_subject.as_ref() == Some(id)
    }

    /// Whether somebody is working on this report's matter already. `services` are its product's.
    /// A ticket of no known kind may be the fault or the dispute of whatever it names.
    pub fn covers(&self, report: &Report, services: &[Id]) -> bool {
        let can_cost = matches!(report.kind, Kind::Fault | Kind::BillingDispute);
        let is_alike = self.kind.map_or(can_cost, |kind| kind == report.kind);
        let is_about = |id: &Id| {
            if report.bill.as_ref().is_some_and(|it| it.id == *id) {
                self.is_about(Sort::Bill, id)
            } else if report.order.as_ref() == Some(id) {
                self.is_about(Sort::Order, id)
            } else {
                let names_service = services
                    .iter()
                    .any(|it| self.related.names(Sort::Service, it));
                names_service || self.is_about(Sort::Product, id)
            }
        };
        let says_the_same = || self.words == fold(report.description.as_str());
        !self.status.is_over() && is_alike && report.subject().map_or_else(says_the_same, is_about)
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RawTicket {
    id: Text,
    name: Text,
    description: Text,
    ticket_type: Text,
    status: Text,
    creation_date: Text,
    expected_resolution_date: Text,
    external_id: Many<Ref>,
    external_identifier: Many<Ref>,
    related_party: Many<Party>,
    related_entity: Many<Entity>,
}

impl Resource for RawTicket {
    // The external id's name differs by version, and a strict server refuses a field that it lacks.
    const FIELDS: &str = "";

    fn id(&self) -> &Text {
        &self.id
    }
}

impl RawTicket {
    fn marker(&self) -> Option<(Marker, &str)> {
        Marker::read(self.description.get()?)
    }

    fn requests(&self) -> Vec<String> {
        let ids = [&self.external_id, &self.external_identifier].into_iter();
        let marked = self.marker().map(|(marker, _)| marker.request);
        ids.flat_map(external_ids).chain(marked).collect()
    }
}

impl Session<'_> {
    pub async fn tickets(&self) -> Result<Listing<Owned<Ticket>>, Failure> {
        self.list_own(API, |raw| self.read_ticket(&raw)).await
    }

    /// One that the facade has opened, or that an operator names. A gap if it may be another's.
    pub async fn ticket(&self, id: &Id) -> Result<Listing<Owned<Ticket>>, Failure> {
        let ids = [id.clone()].into();
        self.by_ids(API, &ids, |raw| self.read_ticket(&raw)).await
    }

    /// The tickets that carry this draft's id. A system may drop the field for it and keep the
    /// marker, so a search by that field alone proves no absence.
    pub async fn tickets_from(&self, draft: &str) -> Result<Listing<Owned<Ticket>>, Failure> {
        let read = |raw: RawTicket| match carries(&raw.requests(), draft) {
            true => Read::when(true, || self.read_ticket(&raw).kept()),
            // Without either, nothing says that it is not the one.
            false if !raw.description.is_given() && raw.requests().is_empty() => {
                match self.read_ticket(&raw) {
                    Read::Keep(_) => Read::Withheld(Gap::Unreadable),
                    _ => Read::Skip,
                }
            }
            false => Read::Skip,
        };
        if !self.settings(API).external_id_filter.is_empty() {
            let listing = self.list(self.of_draft(API, draft)?, read).await?;
            if !listing.records.is_empty() {
                return Ok(listing);
            }
        }
        self.scan(usize::MAX, self.of_customer(API)?, read).await
    }

    pub async fn prepare_ticket(&self) -> Result<Prepared, Failure> {
        self.prepare(API, Secret::Ticketing).await
    }

    /// Opens the ticket, and gives its id.
    pub async fn open_ticket(
        &self,
        prepared: Prepared,
        claimed: Claimed,
        (draft, origin): (&str, &Origin),
        report: &Report,
    ) -> Delivery<Id> {
        let body = requests::ticket(self.settings(API), draft, origin, report);
        let posted = self.post_once(prepared, claimed, Switch::Tickets, self.target(API), &body);
        let is_rejected = |raw: RawTicket| {
            raw.status.term::<TicketStatus>(&self.settings(API).states) == TicketStatus::Rejected
        };
        posted
            .await
            .refused_if(|body| body::receipt(body).is_some_and(is_rejected))
            .read(|body| {
                let raw: RawTicket = body::receipt(body)?;
                let is_anothers = self.may_be_foreign(&raw.related_party)
                    || names_another(&raw.requests(), draft);
                raw.id.id().filter(|_| !is_anothers)
            })
    }

    fn read_ticket(&self, raw: &RawTicket) -> Read<Owned<Ticket>> {
        // ServiceNow lists every kind of party, with an empty id where there is none.
        if raw
            .related_party
            .whole()
            .is_ok_and(|all| !all.iter().any(Party::has_id))
        {
            return Read::Withheld(Gap::Unnamed);
        }
        self.if_owned(&raw.related_party, || {
            let marker = raw.marker();
            let words = marker
                .as_ref()
                .map(|(_, rest)| *rest)
                .or(raw.description.get());
            let (related, is_own) = (
                Related::read(&raw.related_entity),
                !self.is_shared(&raw.related_party),
            );
            let subject = || requests::subject_in(raw.name.get()?);
            Some(Ticket {
                id: raw.id.id()?,
                name: raw.name.text().filter(|_| is_own),
                product: related.first(Sort::Product).filter(|_| is_own).cloned(),
                kind: (marker.as_ref().map(|(it, _)| it.kind)).or_else(|| self.kind_of(raw)),
                status: raw.status.term(&self.settings(API).states),
                opened: raw.creation_date.stamp(),
                expected: raw.expected_resolution_date.stamp(),
                related,
                words: fold(words.unwrap_or_default()),
                requests: raw.requests(),
                named_subject: marker.and_then(|_| subject()),
            })
        })
    }

    /// By the operator's own types, where each means one kind, or else by the usual words.
    fn kind_of(&self, raw: &RawTicket) -> Option<Kind> {
        let (word, types) = (raw.ticket_type.word()?, &self.settings(API).ticket.types);
        let mut own = types.iter().filter(|(_, name)| fold(name) == word);
        match (own.next(), own.next()) {
            (Some((kind, _)), None) => Some(*kind),
            (Some(_), Some(_)) => None,
            (None, _) => (KINDS.iter().find(|(part, _)| word.contains(part))).map(|(_, it)| *it),
        }
    }
}
