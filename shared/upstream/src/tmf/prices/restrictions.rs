//! What limits where a price applies, beside its characteristics and its term.

use super::entry::Entry;
use super::{RawPrice, Reader};
use crate::lenient::{Opaque, Text};
use crate::tmf::market::{Filter, field_of, references};
use serde_json::Value;

/// Where an offer is sold, each with what is known of this sale.
#[derive(Clone, Copy)]
pub(in crate::tmf) struct Outlets<'a> {
    pub place: &'a Opaque,
    pub channel: (&'a Opaque, Option<&'a Filter>),
    pub segment: (&'a Opaque, Option<&'a Filter>),
}

/// Whether a price that is limited to `named` holds for this sale. `None` if that cannot be told.
fn holds(named: &Opaque, (offered, ours): (&Opaque, Option<&Filter>)) -> Option<bool> {
    let is_named = |wanted: &Value| {
        let agree =
            |one, field| field_of(one, field).is_some_and(|it| Some(it) == field_of(wanted, field));
        (references(named).iter()).any(|one| agree(one, "id") || agree(one, "name"))
    };
    let everywhere = offered.given().is_some() && references(offered).iter().all(is_named);
    if named.given().is_none() || everywhere {
        return Some(true);
    }
    let ours = ours?;
    (ours.is_met_by(named)).filter(|is_met| !is_met || ours.has_one_value())
}

impl Reader<'_> {
    pub(super) fn is_harmless(self, rule: &Text) -> bool {
        rule.is_one_of(&self.rules.harmless_rules)
    }
}

impl RawPrice {
    /// Each limit, with whether it holds.
    fn limits(&self, outlets: Outlets, reader: Reader) -> [(&Opaque, Option<bool>); 6] {
        let rules = |named| {
            let id = |rule| Text::from(field_of(rule, "id").unwrap_or_default().as_str());
            let harmless = references(named)
                .iter()
                .all(|it| reader.is_harmless(&id(it)));
            (named, harmless.then_some(true))
        };
        [
            (&self.place, holds(&self.place, (outlets.place, None))),
            (&self.channel, holds(&self.channel, outlets.channel)),
            (
                &self.market_segment,
                holds(&self.market_segment, outlets.segment),
            ),
            rules(&self.constraint),
            rules(&self.policy),
            rules(&self.pricing_logic_algorithm),
        ]
    }
}

impl<'a> Entry<'a> {
    /// The limits that cannot be checked. `None` if it is for another channel or market.
    pub fn open_limits(&self, outlets: Outlets, reader: Reader) -> Option<Vec<&'a Opaque>> {
        let mut open = Vec::new();
        for (limit, holds) in self.layers().flat_map(|it| it.limits(outlets, reader)) {
            match holds {
                Some(true) => {}
                Some(false) => return None,
                None => open.push(limit),
            }
        }
        Some(open)
    }
}
