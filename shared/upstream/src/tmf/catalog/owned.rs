//! What the catalog says of a product that the customer has.

use super::options::Options;
use super::{Answer, Obstacle, Offer, Problem};
use crate::tmf::characteristics::{Characteristic, Setting, name_key};
use crate::tmf::inventory::Product;
use crate::tmf::obstacle::require;
use crate::tmf::prices::{Basis, Due, Pricing};
use crate::tmf::terms::is_same;
use atf_domain::order::Line;
use atf_domain::price::{Charge, Price, Span};

impl<'a> Options<'a> {
    /// What is due under the product's term and these values. The inventory does not name a plan,
    /// so `part` must come out the same under each.
    fn due_for(
        &'a self,
        product: &Product,
        settings: &[(&'a Characteristic, Setting)],
        part: impl Fn(Pricing) -> Pricing,
    ) -> Result<Pricing, Obstacle> {
        let is_known = |key: &String| settings.iter().any(|(it, _)| it.key() == *key);
        let mut open = self
            .choices()
            .filter(|it| it.is_required() || it.default.is_some());
        require(
            open.all(|it| !self.priced.contains(&it.key()) || is_known(&it.key())),
            Obstacle::Conditional,
        )?;
        let mut found: Vec<Pricing> = Vec::new();
        for plan in &self.tariff.plans {
            let terms = self.tariff.terms_of(plan)?;
            let fits =
                |term: &&_| product.priced.term.is_none() || is_same(**term, product.priced.term);
            for term in terms.iter().filter(fits).copied() {
                let settings = settings.into();
                found.push(part(self.tariff.price(&Basis {
                    plan,
                    term,
                    settings,
                })?));
            }
        }
        let first = found.pop().ok_or(Obstacle::NoPrice)?;
        require(
            found.iter().all(|it| it.dues == first.dues),
            Obstacle::Alternatives,
        )?;
        Ok(first)
    }
}

impl Offer<'_> {
    /// The line that changes a product's characteristics and nothing else, even on an offer that is
    /// no longer sold. `None` if the product has these values already.
    pub fn alteration(
        self,
        answers: &[Answer],
        product: &Product,
    ) -> Result<Option<Line>, Problem> {
        let options = self.options()?;
        let (choices, settings) = options.alter(answers, &product.characteristics)?;
        if choices.is_empty() {
            return Ok(None);
        }
        let changed: Vec<_> = choices
            .iter()
            .map(|it| name_key(it.name.as_str()))
            .collect();
        let is_affected = |due: &Due| due.varies_by.iter().any(|key| changed.contains(key));
        let recurs = |due: &Due| due.price.charge == Charge::Recurring;
        let mut pricing = Pricing::default();
        if changed.iter().any(|key| options.priced.contains(key)) {
            let reprices = options.tariff.recurs_by(&changed, &options.characteristics);
            pricing = options.due_for(product, &settings, |mut pricing| {
                pricing.dues.retain(|due| {
                    if recurs(due) {
                        reprices
                    } else {
                        is_affected(due)
                    }
                });
                pricing
            })?;
        }
        // A discount for the first bills is for a new product.
        for due in &mut pricing.dues {
            due.price.discounts.retain(|it| it.periods.is_none());
        }
        pricing.has_lapsed_term = false;
        let mut tree = self.leaf(&options, None, pricing);
        if !tree.dues.is_empty() {
            tree.caveat.clone().map_or(Ok(()), Err)?;
        }
        (tree.line.choices, tree.line.keeps_offer) = (choices, true);
        let mut lines = Vec::new();
        tree.into_lines(None, &mut lines);
        Ok(lines.pop())
    }

    /// The longest minimum term that it is sold with.
    pub fn longest_term(self) -> Option<Span> {
        let terms = self.options().ok()?.terms().into_iter().flatten();
        terms.max_by_key(|term| term.days())
    }

    /// The penalties that go with a product on this offer. `None` if they cannot be told.
    pub fn penalties(self, product: &Product) -> Option<Vec<Price>> {
        let options = self.options().ok()?;
        let (_, settings) = options.alter(&[], &product.characteristics).ok()?;
        let pricing = options.due_for(product, &settings, |mut pricing| {
            pricing
                .dues
                .retain(|due| due.price.charge == Charge::Penalty);
            pricing
        });
        let pricing = pricing
            .ok()
            .filter(|it| !it.conditional && !it.has_unread_penalty)?;
        Some(
            pricing
                .dues
                .iter()
                .map(|it| it.price.without_id())
                .collect(),
        )
    }
}
