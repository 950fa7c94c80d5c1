//! The lines of an order: each item as the catalog and the inventory describe it.

use crate::refusal::field;
use crate::{Facts, Item, Refusal};
use atf_domain::order::{Action, Exit, Line, ServiceType, Source};
use atf_domain::price::{Charge, Price};
use atf_domain::{Failure, Id};
use atf_upstream::tmf::catalog::Answer;
use atf_upstream::tmf::inventory::Product;
use chrono::{Days, NaiveDate};

/// With the parts of bundles.
const MAX_LINES: usize = 60;

impl Facts {
    /// `start` is the day from which the order is to take effect, if that is not at once.
    pub fn lines(&self, items: &[Item], start: Option<NaiveDate>) -> Result<Vec<Line>, Refusal> {
        let (mut lines, mut owners) = (Vec::new(), Vec::new());
        for (index, item) in items.iter().enumerate() {
            let product = item
                .product
                .as_ref()
                .map(|id| self.subject(id, item.action, (index, "productId")));
            let (product, at) = (product.transpose()?, lines.len());
            match item.action {
                Action::Add | Action::Change => self.add_offer(index, item, product, &mut lines)?,
                action => lines.push(Line::new(action, 1)),
            }
            if let Some((line, product)) = lines.get_mut(at).zip(product) {
                line.action = item.action;
                self.give_up(line, product, start);
                self.keep(line, product, start)
                    .map_err(|it| it.about(&field(index, "productId")))?;
                let account = line.account.clone();
                for part in lines.iter_mut().skip(at + 1) {
                    part.account.clone_from(&account);
                }
            }
            owners.resize(lines.len(), (index, item));
            if lines.len() > MAX_LINES {
                let problem =
                    format!("come to over {MAX_LINES} lines with their parts. Draft fewer.");
                return Err(Failure::invalid("items", problem).into());
            }
        }
        self.link_add_ons(&mut lines, &owners)?;
        Ok(lines)
    }

    /// The new line at an address that ordering this takes, if any.
    pub fn needs_line(&self, line: &Line, all: &[Line]) -> Option<ServiceType> {
        if line.action == Action::Move {
            return self.line_of(self.product(&line.product.as_ref()?.id)?);
        }
        let offer = line.offer.as_ref().filter(|_| !line.keeps_offer)?;
        let needed = self.offer(&offer.id)?.needs_line()?;
        let mut bundles = std::iter::successors(Some(line), |it| all.get(it.part_of?));
        let replaced = bundles.find_map(|it| self.product(&it.product.as_ref()?.id));
        (replaced.and_then(|it| self.line_of(it)) != Some(needed)).then_some(needed)
    }

    pub(crate) fn subject(
        &self,
        id: &Id,
        action: Action,
        (item, name): (usize, &str),
    ) -> Result<&Product, Failure> {
        let product = self.products.iter().find(|it| it.priced.id == *id);
        let product =
            product.ok_or_else(|| Failure::not_found("product").about(&field(item, name)))?;
        match product.status {
            status if action.applies_to(status) => Ok(product),
            status => Err(Failure::conflict(format!(
                "{id} is {status}, so it cannot be changed or removed."
            ))),
        }
    }

    fn add_offer(
        &self,
        index: usize,
        item: &Item,
        product: Option<&Product>,
        lines: &mut Vec<Line>,
    ) -> Result<(), Refusal> {
        let present = product.and_then(|it| it.offer.as_ref());
        let Some(id) = item.offer.as_ref().or(present) else {
            let problem =
                "is required, since the inventory does not say which offer this product has.";
            return Err(Failure::invalid(&field(index, "offerId"), problem).into());
        };
        let refused = |problem| Refusal::Offer(index, id.clone(), problem);
        let offer = self.offer(id).ok_or_else(|| refused(None))?;
        let (kept, at) = (product.filter(|_| present == Some(id)), lines.len());
        let renews = item.answers.iter().any(Answer::is_term_or_plan) || !item.parts.is_empty();
        match kept {
            Some(product) if !renews => {
                let line = offer.alteration(&item.answers, product);
                lines.extend(line.map_err(|problem| refused(Some(problem)))?);
            }
            _ => {
                let values = product.map_or(&[][..], |it| &it.characteristics);
                let ordered = offer.order(&item.selection(id), values, lines);
                ordered.map_err(|problem| refused(Some(problem)))?;
            }
        }
        let (Some(product), Some(new)) = (kept, lines.get(at..)) else {
            return Ok(());
        };
        let advice = match new.len() {
            // Its parts would be ordered a second time.
            2.. => {
                ", and a draft cannot renew a bundle or order its parts again. Change a part by \
                its own `productId`, or hand the request to a person."
            }
            _ if changes_nothing(new, product) => {
                ", so this would change nothing. Name another \
                offer, or the choices that are to change."
            }
            _ => return Ok(()),
        };
        let message = format!("{} is on {id} already{advice}", product.priced.id);
        Err(Failure::conflict(message)
            .about(&field(index, "offerId"))
            .into())
    }

    fn give_up(&self, line: &mut Line, product: &Product, start: Option<NaiveDate>) {
        line.product = Some(product.priced.clone());
        line.former_offer = product.offer.clone();
        let host = product.line.as_ref().and_then(|id| self.product(id));
        let host = host.filter(|it| !it.is_hidden).and_then(Product::known_as);
        line.known_as = product.known_as().or(host).cloned();
        line.account = product.account.as_ref().map(|it| it.id.clone());
        line.partly_priced = self.may_cost_more(product);
        if !line.action.takes_offer() || line.keeps_offer {
            line.specification = product.specification.clone().or(line.specification.take());
        }
        let bound = product.is_bound_on(start) || self.may_have_unstated_term(product, start);
        line.bound = Some(bound);
        line.exit = (bound && line.ends_prices()).then(|| Exit {
            term_ends: product.free_from.map(|end| end.date_naive()),
            charge: self.exit_charge(product),
        });
    }

    /// A bundle's parts may be products of their own, with their own prices and terms.
    fn may_cost_more(&self, product: &Product) -> bool {
        let is_bundle = self.offer_of(product).is_some_and(|it| it.is_bundle());
        product.is_partial || product.parts.is_empty() && (is_bundle || product.links_to_parts)
    }

    /// Some inventories keep no terms, so the offer's may be running.
    fn may_have_unstated_term(&self, product: &Product, start: Option<NaiveDate>) -> bool {
        let is_silent = product.priced.term.is_none() && product.term_ends.is_none();
        let term = self
            .offer_of(product)
            .filter(|_| is_silent)
            .and_then(|it| it.longest_term());
        term.is_some_and(|term| {
            // Real months are a little longer than thirty days.
            let days = Days::new(term.days() * 31 / 30);
            let end = product
                .started
                .and_then(|at| at.date_naive().checked_add_days(days));
            end.is_none_or(|end| start.unwrap_or(self.today) <= end)
        })
    }

    /// The product's own, or else its offer's. It is known only as one fixed sum: a bundle's parts
    /// may have charges of their own.
    fn exit_charge(&self, product: &Product) -> Option<Price> {
        let is_penalty = |price: &&Price| price.charge == Charge::Penalty;
        let mut penalties: Vec<_> = product
            .priced
            .prices
            .iter()
            .filter(is_penalty)
            .cloned()
            .collect();
        if penalties.is_empty() {
            penalties = self.offer_of(product)?.penalties(product)?;
        }
        penalties.retain(Price::is_exit_charge);
        let is_whole =
            penalties.len() == 1 && product.parts.is_empty() && !self.may_cost_more(product);
        penalties
            .pop()
            .filter(|price| is_whole && price.per.is_none())
    }
}

/// For lines on the offer that the product has.
fn changes_nothing(new: &[Line], product: &Product) -> bool {
    let [line] = new else {
        return new.is_empty();
    };
    let regular = |prices: &[Price]| {
        let recurring = prices.iter().filter(|it| it.charge == Charge::Recurring);
        Vec::from_iter(recurring.map(|it| (it.per, it.discounted(1))))
    };
    let term = line.offer.as_ref().and_then(|offer| offer.term);
    !line.keeps_offer
        && term.map(|it| it.days()) == product.priced.term.map(|it| it.days())
        && regular(line.prices()) == regular(&product.priced.prices)
        && (line.choices.iter().filter(|it| it.source == Source::Given))
            .all(|it| it.characteristic.iter().all(|it| product.has_value(it)))
}
