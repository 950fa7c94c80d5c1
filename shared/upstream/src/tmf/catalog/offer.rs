//! One offer: what it is, and whether it is on sale.

use super::Catalog;
use super::parts::RawPart;
use crate::lenient::{Many, Opaque, Period, Ref, Text, Unreadable};
use crate::listing::Resource;
use crate::tmf::characteristics::RawCharacteristic;
use crate::tmf::market::{Filter, Market};
use crate::tmf::obstacle::{Obstacle, require};
use crate::tmf::prices::RawPrice;
use crate::tmf::terms::Term;
use atf_domain::config::Config;
use atf_domain::order::{Named, ServiceType};
use atf_domain::{Id, UpstreamText, text::fold};
use serde::Deserialize;

/// Folded beginnings of the relationships to other offers that add nothing to this one's cost.
const INDEPENDENT: &str = "optional exchang upgrad downgrad migrat substitut replac alternativ \
    crosssell upsell recommend compatib incompatib exclu requiredby requiredfor hasaddon";
/// Those by which it cannot be had without the other offer.
const DEPENDENT: &str =
    "depend require relieson relyon needs prerequisite addonto addonfor addonof";
/// Folded words of a vendor's `status`, which stands beside `lifecycleStatus`.
const UNPUBLISHED: [&str; 3] = ["draft", "archived", "retired"];

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct RawOffer {
    pub id: Text,
    internal_id: Text,
    name: Text,
    description: Text,
    lifecycle_status: Text,
    status: Text,
    is_sellable: Text,
    valid_for: Many<Period>,
    category: Many<Ref>,
    pub place: Opaque,
    pub channel: Opaque,
    pub market_segment: Opaque,
    pub product_offering_price: Many<RawPrice>,
    pub product_offering_term: Many<Term>,
    pub bundled_product_offering: Many<RawPart>,
    pub bundled_group_product_offering: Many<RawPart>,
    product_offering_relationship: Many<Relationship>,
    product_specification: Many<Ref>,
    pub prod_spec_char_value_use: Many<RawCharacteristic>,
    pub product_offering_characteristic: Many<RawCharacteristic>,
    /// Why its prices could not be had.
    #[serde(skip)]
    pub unpriced: Option<Obstacle>,
}

impl Resource for RawOffer {
    // What bears on the cost differs by version, and a strict server refuses a field that it lacks.
    const FIELDS: &str = "";

    fn id(&self) -> &Text {
        &self.id
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Relationship {
    id: Text,
    name: Text,
    relationship_type: Text,
    valid_for: Many<Period>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct RawSpecification {
    pub id: Text,
    pub product_spec_characteristic: Many<RawCharacteristic>,
}

impl Resource for RawSpecification {
    const FIELDS: &str = "";

    fn id(&self) -> &Text {
        &self.id
    }
}

/// What a search is matched against.
#[derive(Clone, Debug)]
pub struct Heading {
    pub categories: Vec<UpstreamText>,
    /// Name, description and categories. It is never shown.
    pub searchable: String,
}

impl RawOffer {
    /// In place of one that was asked for and not answered.
    pub fn unread() -> Self {
        Self {
            unpriced: Some(Obstacle::PRICE),
            ..Self::default()
        }
    }

    /// Each id under which a price may name it.
    pub fn ids(&self) -> impl Iterator<Item = &str> {
        let internal = self
            .internal_id
            .get()
            .filter(|_| self.internal_id != self.id);
        self.id.get().into_iter().chain(internal)
    }

    pub fn is_listed(&self, config: &Config) -> bool {
        let status = &self.lifecycle_status;
        (status.word().is_none() || status.is_one_of(&config.catalog.on_sale))
            && (self.status.word()).is_none_or(|word| !UNPUBLISHED.contains(&&*word))
    }

    /// Whether it is in the channel, and in the segment. `None` where it does not say.
    pub fn market_fit(&self, market: &Market) -> (Option<bool>, Option<bool>) {
        let fit = |filter: &Option<Filter>, named| match filter {
            Some(filter) => filter.is_met_by(named),
            None => Some(true),
        };
        (
            fit(&market.channel, &self.channel),
            fit(&market.segment, &self.market_segment),
        )
    }

    pub fn is_for_other(&self, market: &Market) -> bool {
        let (channel, segment) = self.market_fit(market);
        [channel, segment].contains(&Some(false))
    }

    pub fn specification(&self) -> Result<Option<Id>, Unreadable> {
        let named = self.product_specification.only()?;
        let named = named.filter(|it| it.id.or(&it.name).is_given());
        named.map(|it| it.id.id().ok_or(Unreadable)).transpose()
    }

    fn category_names(&self) -> impl Iterator<Item = &Text> {
        let named = self.category.iter().flat_map(|it| [&it.name, &it.id]);
        named.chain([&self.category.scalar])
    }

    fn is_in(&self, category: &str) -> bool {
        (self.category_names()).any(|it| it.word() == Some(fold(category)))
    }

    pub fn heading(&self) -> Heading {
        let categories = self.category.iter().map(|it| it.name.or(&it.id));
        let words = [&self.name, &self.description, &self.id].into_iter();
        Heading {
            categories: (categories.chain([&self.category.scalar]))
                .filter_map(Text::text)
                .collect(),
            searchable: (words.chain(self.category_names()))
                .filter_map(Text::get)
                .flat_map(|text| text.chars().take(500).chain([' ']))
                .collect(),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Offer<'a> {
    pub id: &'a Id,
    pub(super) raw: &'a RawOffer,
    pub(super) catalog: &'a Catalog,
}

impl Offer<'_> {
    pub fn name(&self) -> Option<UpstreamText> {
        self.raw.name.text()
    }

    pub(super) fn description(&self) -> Option<UpstreamText> {
        let differs = self.raw.description != self.raw.name;
        self.raw.description.text().filter(|_| differs)
    }

    pub fn specification(&self) -> Option<Id> {
        self.raw.specification().ok()?
    }

    pub fn needs_line(&self) -> Option<ServiceType> {
        let mut installed = self.catalog.config.catalog.installed_categories.iter();
        let line = installed.find(|(category, _)| self.raw.is_in(category));
        line.map(|(_, line)| *line)
    }

    /// Whether its category says that it is ordered for a line.
    pub fn is_add_on(&self) -> bool {
        let categories = &self.catalog.config.catalog.add_on_categories;
        categories.iter().any(|category| self.raw.is_in(category))
    }

    /// The offers without which it cannot be had.
    pub fn depends_on(&self) -> Result<Vec<Named>, Obstacle> {
        let related = self.raw.product_offering_relationship.whole();
        let mut needed: Vec<Named> = Vec::new();
        for link in related.map_err(|_| Obstacle::Dependency)? {
            let word = link.relationship_type.word().unwrap_or_default();
            let is = |kinds: &str| kinds.split(' ').any(|start| word.starts_with(start));
            if is(INDEPENDENT) || link.valid_for.holds(self.catalog.now) == Ok(false) {
                continue;
            }
            let id = link.id.id().filter(|_| is(DEPENDENT));
            let (id, name) = (id.ok_or(Obstacle::Dependency)?, link.name.text());
            needed.push(Named { id, name });
        }
        Ok(needed)
    }

    /// Whether an agent may be shown it. An unreleased offer, or another market's, stays unseen.
    pub fn is_public(&self) -> bool {
        let is_part = self.is_sold_alone() == Ok(false) && !self.is_for_other_market();
        self.raw.is_listed(&self.catalog.config)
            && (is_part || !self.catalog.excluded.contains(self.id))
    }

    /// Whether its record says so.
    pub(super) fn is_for_other_market(&self) -> bool {
        self.raw.is_for_other(&self.catalog.market)
    }

    /// Whether it has parts, or may have.
    pub fn is_bundle(&self) -> bool {
        !self.raw.parts().is_ok_and(|parts| parts.all.is_empty())
    }

    pub fn is_sold_alone(&self) -> Result<bool, Obstacle> {
        let sellable = self.raw.is_sellable.read(Text::flag);
        Ok(sellable.map_err(|_| Obstacle::Unreadable("status"))? != Some(false))
    }

    /// Fails unless it is on sale, alone or as a part.
    pub(super) fn check_sale(&self, is_part: bool) -> Result<(), Obstacle> {
        let (raw, catalog) = (self.raw, self.catalog);
        let unreadable = |what| move |_| Obstacle::Unreadable(what);
        let status = raw.lifecycle_status.read(Text::word);
        status.map_err(unreadable("status"))?;
        require(raw.is_listed(&catalog.config), Obstacle::NotOnSale)?;
        require(is_part || self.is_sold_alone()?, Obstacle::OnlyInBundle)?;
        require(
            is_part || !catalog.excluded.contains(self.id),
            Obstacle::OtherMarket,
        )?;
        let in_period = raw.valid_for.holds(catalog.now);
        let in_period = in_period.map_err(unreadable("period of sale"))?;
        require(in_period, Obstacle::OutOfPeriod)?;
        // Its category says whether an address must be checked.
        let is_named = |it: &Ref| it.name.or(&it.id).word().is_some();
        let named = raw.category.iter().all(is_named);
        let matters = !catalog.config.catalog.installed_categories.is_empty();
        require(named || !matters, Obstacle::Unreadable("category"))?;
        self.depends_on().map(drop)
    }
}
