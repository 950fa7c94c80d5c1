//! TMF656: known outages. One has no owner, and names other customers and holds staff text, so only
//! its state and its times are kept.

use super::entities::{Entity, Related, Sort};
use super::inventory::Product;
use crate::lenient::{Many, Opaque, Text};
use crate::listing::{Gap, Listing, Read, Resource};
use crate::lookup::FEW;
use crate::party::Owned;
use crate::session::Session;
use atf_domain::dates::{self, Stamp};
use atf_domain::states::TicketStatus;
use atf_domain::{Api, Failure, Id, text::fold};
use chrono::SecondsFormat;
use futures::future::try_join_all;
use serde::Deserialize;
use serde::de::{DeserializeOwned, Deserializer};
use serde_json::Value;
use std::collections::BTreeMap;

const API: Api = Api::Outages;

#[derive(Clone, Debug)]
pub struct Outage {
    pub status: TicketStatus,
    pub since: Option<Stamp>,
    /// A moment, or only its day if the operator gives no time or no zone.
    pub expected_end: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Known {
    id: Text,
    status: Text,
    creation_date: Text,
    time_raised: Text,
    affected_service: Many<Entity>,
    affected_location: Many<Entity>,
    related_entity: Many<Entity>,
    characteristic: Many<Characteristic>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Characteristic {
    name: Text,
    value: Opaque,
}

/// The standard has no field for an expected end, so the whole record is kept for the operator's.
struct RawProblem {
    known: Known,
    whole: Value,
}

impl<'de> Deserialize<'de> for RawProblem {
    fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        let whole = Value::deserialize(json)?;
        Ok(Self {
            known: lenient(&whole).unwrap_or_default(),
            whole,
        })
    }
}

fn lenient<T: DeserializeOwned>(value: &Value) -> Option<T> {
    Many::deserialize(value).ok()?.objects.pop()
}

impl Resource for RawProblem {
    const FIELDS: &str = "";

    fn id(&self) -> &Text {
        &self.known.id
    }
}

impl RawProblem {
    fn affects(&self, product: &Product) -> bool {
        let any = |list, ids: &[Id]| Related::read(list).ids().any(|id| ids.contains(id));
        any(&self.known.affected_service, &product.services)
            || any(&self.known.affected_location, &product.places)
            || Related::read(&self.known.related_entity).names(Sort::Product, &product.priced.id)
    }

    fn may_hide_a_link(&self) -> bool {
        let known = &self.known;
        let lists = [
            &known.affected_service,
            &known.affected_location,
            &known.related_entity,
        ];
        lists.iter().any(|it| it.whole().is_err())
    }

    /// From a field's dotted path, or a characteristic's name. Only a date can come of it.
    fn expected_end(&self, field: &str) -> Option<String> {
        let mut named = self.known.characteristic.iter();
        let named = named.find(|it| it.name.word() == Some(fold(field)));
        let own = self.whole.pointer(&format!("/{}", field.replace('.', "/")));
        let text = own.or_else(|| named?.value.given())?.as_str()?;
        let exact =
            dates::parse_exact(text).map(|at| at.to_rfc3339_opts(SecondsFormat::Secs, true));
        exact.or_else(|| Some(dates::parse_stamp(text)?.date_naive().to_string()))
    }
}

impl Session<'_> {
    /// How many of the first outages have a date in the operator's field. For the doctor.
    pub async fn outages_with_an_end(&self) -> Result<usize, Failure> {
        let field = &self.settings(API).expected_end_field;
        let read = |raw: RawProblem| Read::Keep(raw.expected_end(field).is_some());
        let listing = self.list_up_to(100, self.target(API), read).await?;
        Ok(listing.records.into_iter().filter(|has| *has).count())
    }

    /// Those that name the product, one of its services or its place, and are not over. One that
    /// names only network equipment is not found.
    pub async fn outages(&self, product: &Owned<Product>) -> Result<Listing<Outage>, Failure> {
        let settings = self.settings(API);
        let searches = [
            (
                &settings.product_filter,
                std::slice::from_ref(&product.priced.id),
            ),
            (&settings.service_filter, &product.services),
            (&settings.place_filter, &product.places),
        ];
        let lacks_filter =
            (searches.iter()).any(|(filter, ids)| filter.is_empty() && !ids.is_empty());
        let searches = searches
            .into_iter()
            .filter(|(filter, _)| !filter.is_empty());
        let mut targets: Vec<_> = searches
            .flat_map(|(filter, ids)| ids.iter().map(|id| self.filtered(API, filter, id.as_str())))
            .collect();
        // The whole list stands in for the searches that cannot be made, but may itself be cut.
        if lacks_filter || targets.len() > FEW {
            targets.truncate(FEW - 1);
            targets.push(self.target(API));
        }
        let read = |raw: RawProblem| {
            let status: TicketStatus = raw.known.status.term(&settings.states);
            if status.is_over() {
                return Read::Skip;
            }
            if !raw.affects(product) {
                return if raw.may_hide_a_link() {
                    Read::BROKEN
                } else {
                    Read::Skip
                };
            }
            let field = Some(&settings.expected_end_field).filter(|it| !it.is_empty());
            let outage = Outage {
                status,
                since: raw.known.time_raised.or(&raw.known.creation_date).stamp(),
                expected_end: field.and_then(|field| raw.expected_end(field)),
            };
            let id = raw.known.id.get();
            id.map_or(Read::BROKEN, |id| Read::Keep((id.to_owned(), outage)))
        };
        let lists = targets.into_iter().map(|target| self.list(target, read));
        let mut gap = product.has_unread_service.then_some(Gap::Unreadable);
        let mut found = BTreeMap::new();
        for listing in try_join_all(lists).await? {
            gap = gap.or(listing.gap);
            found.extend(listing.records);
        }
        if gap.is_some() {
            self.mark_incomplete();
        }
        Ok(Listing {
            records: found.into_values().collect(),
            gap,
        })
    }
}
