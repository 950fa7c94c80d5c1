//! One offer. It can be drafted only if all that bears on its cost was understood.

use crate::lenient::{Many, Period, Ref, Text, Unreadable};
use crate::listing::Resource;
use crate::tmf::characteristics::Characteristic;
use crate::tmf::obstacle::{Choice, Obstacle};
use crate::tmf::prices::{Pricing, RawPrice, Reader};
use crate::tmf::terms::{Term, Terms};
use atf_domain::config::Config;
use atf_domain::order::{Priced, ServiceType};
use atf_domain::price::Charge;
use atf_domain::{Api, Id, Time, UpstreamText, text::fold};
use serde::Deserialize;

/// Folded beginnings of the relationships to other offers that add nothing to this one's cost.
const INDEPENDENT: &str = "optional exchang upgrad downgrad migrat substitut replac alternativ \
    crosssell upsell recommend compatib incompatib exclu";

#[derive(Clone, Debug)]
pub struct Offer {
    /// Without prices if they are unreadable, partial or alternatives.
    pub priced: Priced,
    pub categories: Vec<UpstreamText>,
    /// Name, description and categories, for matching. It is never shown.
    pub searchable: String,
    pub needs_line: Option<ServiceType>,
    /// Whether the catalog lists it as on sale at all.
    pub listed: bool,
    /// Why it cannot be drafted.
    pub obstacle: Option<Obstacle>,
    /// It has a specification that was not read, and that may ask for choices.
    pub choices_unchecked: bool,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct RawOffer {
    pub id: Text,
    name: Text,
    description: Text,
    lifecycle_status: Text,
    is_sellable: Text,
    valid_for: Many<Period>,
    category: Many<Ref>,
    pub product_offering_price: Many<RawPrice>,
    product_offering_term: Many<Term>,
    bundled_product_offering: Many<Part>,
    bundled_group_product_offering: Many<Part>,
    product_offering_relationship: Many<Relationship>,
    product_specification: Many<Ref>,
    prod_spec_char_value_use: Many<Characteristic>,
    product_offering_characteristic: Many<Characteristic>,
}

impl Resource for RawOffer {
    // What bears on the cost differs by version, and a strict server refuses a field that it lacks.
    const FIELDS: &str = "";

    fn id(&self) -> &Text {
        &self.id
    }
}

/// A part of a bundle, or a group of parts.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Part {
    #[serde(alias = "bundledGroupProductOfferingOption")]
    bundled_product_offering_option: Many<Limits>,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Limits {
    number_rel_offer_lower_limit: Text,
    number_rel_offer_default: Text,
}

impl Part {
    /// Only if it says so, and is not added by default.
    fn is_optional(&self) -> bool {
        let limits = self.bundled_product_offering_option.only();
        limits.ok().flatten().is_some_and(|limits| {
            let default = limits.number_rel_offer_default.read(Text::count);
            limits.number_rel_offer_lower_limit.count() == Some(0)
                && matches!(default, Ok(None | Some(0)))
        })
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Relationship {
    relationship_type: Text,
    valid_for: Many<Period>,
}

impl Relationship {
    fn is_harmless(&self, now: Time) -> bool {
        let word = self.relationship_type.word().unwrap_or_default();
        INDEPENDENT.split(' ').any(|start| word.starts_with(start))
            || self.valid_for.holds(now) == Ok(false)
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct RawSpecification {
    pub id: Text,
    product_spec_characteristic: Many<Characteristic>,
}

impl Resource for RawSpecification {
    const FIELDS: &str = "";

    fn id(&self) -> &Text {
        &self.id
    }
}

/// What is known of an offer's specification.
#[derive(Clone, Copy)]
pub(super) enum Specification<'a> {
    Read(&'a RawSpecification),
    /// The offer names none, or this is only a search.
    NotNeeded,
    Unavailable,
}

fn require(holds: bool, otherwise: Obstacle) -> Result<(), Obstacle> {
    holds.then_some(()).ok_or(otherwise)
}

impl RawOffer {
    pub fn is_listed(&self, config: &Config) -> bool {
        let status = &self.lifecycle_status;
        status.word().is_none() || status.is_one_of(&config.catalog.on_sale)
    }

    pub fn specification(&self) -> Result<Option<Id>, Unreadable> {
        let named = self.product_specification.only()?;
        let named = named.filter(|it| it.id.or(&it.name).is_given());
        named.map(|it| it.id.id().ok_or(Unreadable)).transpose()
    }

    pub fn read(
        &self,
        config: &Config,
        reader: Reader,
        specification: Specification,
    ) -> Option<Offer> {
        let pricing = self.pricing(reader);
        let terms = self.product_offering_term.offered(reader.now);
        let terms = terms.map_err(|_| Obstacle::TERM).map(|mut terms| {
            terms.add(
                pricing
                    .as_ref()
                    .map(|it| it.terms.clone())
                    .unwrap_or_default(),
            );
            terms
        });
        let obstacle = self.check_sale(config, reader.now).and_then(|()| {
            let pricing = pricing.as_ref().map_err(Clone::clone)?;
            check_terms(terms.clone()?)?;
            self.check_choices(pricing, specification)?;
            self.check_conditions(config, pricing, reader.now)
        });

        let named = self.category.iter().flat_map(|it| [&it.name, &it.id]);
        let names: Vec<_> = named.chain([&self.category.scalar]).collect();
        let mut installed = config.catalog.installed_categories.iter();
        let line = installed
            .find(|(category, _)| names.iter().any(|it| it.word() == Some(fold(category))));
        let words = [&self.name, &self.description, &self.id].into_iter();
        let categories = self.category.iter().map(|it| it.name.or(&it.id));
        Some(Offer {
            priced: Priced {
                id: self.id.id()?,
                name: self.name.text(),
                prices: pricing.map(|it| it.prices).unwrap_or_default(),
                term: terms.ok().and_then(|terms| terms.only()),
            },
            categories: categories
                .chain([&self.category.scalar])
                .filter_map(Text::text)
                .collect(),
            searchable: words
                .chain(names)
                .filter_map(Text::get)
                .flat_map(|text| text.chars().take(500).chain([' ']))
                .collect(),
            needs_line: line.map(|(_, line)| *line),
            listed: self.is_listed(config),
            obstacle: obstacle.err(),
            choices_unchecked: matches!(specification, Specification::Unavailable),
        })
    }

    /// Its prices, if they are the whole of what it costs.
    fn pricing(&self, reader: Reader) -> Result<Pricing, Obstacle> {
        for parts in [
            &self.bundled_product_offering,
            &self.bundled_group_product_offering,
        ] {
            let optional = parts
                .whole()
                .is_ok_and(|all| all.iter().all(Part::is_optional));
            require(optional, Obstacle::Parts)?;
        }
        reader.offer(&self.product_offering_price)
    }

    fn check_sale(&self, config: &Config, now: Time) -> Result<(), Obstacle> {
        let unreadable = |what| move |_| Obstacle::Unreadable(what);
        let status = self.lifecycle_status.read(Text::word);
        status.map_err(unreadable("status"))?;
        require(self.is_listed(config), Obstacle::NotOnSale)?;
        let sellable = self.is_sellable.read(Text::flag);
        let sellable = sellable.map_err(unreadable("status"))?;
        require(sellable != Some(false), Obstacle::OnlyInBundle)?;
        let in_period = self.valid_for.holds(now);
        let in_period = in_period.map_err(unreadable("period of sale"))?;
        require(in_period, Obstacle::OutOfPeriod)?;
        // Its category says whether an address must be checked.
        let is_named = |it: &Ref| it.name.or(&it.id).word().is_some();
        let named = self.category.iter().all(is_named);
        let matters = !config.catalog.installed_categories.is_empty();
        require(named || !matters, Obstacle::Unreadable("category"))
    }

    fn check_choices(&self, pricing: &Pricing, from: Specification) -> Result<(), Obstacle> {
        let unreadable = |_| Obstacle::Unreadable("list of characteristics");
        let defined = match from {
            Specification::Read(it) => it.product_spec_characteristic.whole(),
            // Without it, nothing shows that a price for one value is the only price.
            Specification::Unavailable if !pricing.characteristics.is_empty() => Err(Unreadable),
            Specification::Unavailable | Specification::NotNeeded => Ok(&[][..]),
        };
        let defined = defined.map_err(unreadable)?;
        let used = self.prod_spec_char_value_use.whole().map_err(unreadable)?;
        let own = self.product_offering_characteristic.whole();
        let undefined = used.iter().filter(|it| !defined.iter().any(|of| of.is(it)));
        let all: Vec<_> = (defined.iter().map(|it| it.narrowed(used)))
            .chain(undefined.chain(own.map_err(unreadable)?).cloned())
            .collect();
        for characteristic in &all {
            let needed = characteristic.needs_choice().map_err(unreadable)?;
            require(!needed, characteristic.choice())?;
        }
        let mut priced = pricing.characteristics.iter();
        priced.try_for_each(|it| require(it.covers(&all), it.choice()))
    }

    fn check_conditions(
        &self,
        config: &Config,
        pricing: &Pricing,
        now: Time,
    ) -> Result<(), Obstacle> {
        let related = self.product_offering_relationship.whole();
        let alone = related.is_ok_and(|all| all.iter().all(|it| it.is_harmless(now)));
        require(alone, Obstacle::Dependency)?;
        require(!pricing.conditional, Obstacle::Conditional)?;
        let placeholder = config.apis.get(Api::Catalog).price_path.is_empty()
            && pricing.prices.iter().all(|it| it.price.amount().is_zero())
            && self
                .product_offering_price
                .iter()
                .all(RawPrice::is_anonymous);
        require(!placeholder, Obstacle::Placeholder)?;
        let mut recurring = pricing
            .prices
            .iter()
            .filter(|it| it.charge == Charge::Recurring);
        require(recurring.all(|it| it.per.is_some()), Obstacle::NoPeriod)
    }
}

fn check_terms(terms: Terms) -> Result<(), Obstacle> {
    require(!terms.lapsed, Obstacle::LapsedTerm)?;
    require(terms.lengths.len() < 2, Choice::Term(terms.lengths).into())
}
