//! From a selection to an order's lines: one for the offer, and one for each of its parts.

use super::choosing::{Answer, Problem};
use super::options::{Options, weight};
use super::parts::{MAX_DEPTH, Part};
use super::{Obstacle, Offer};
use crate::tmf::obstacle::require;
use crate::tmf::prices::{Basis, Due, Pricing, RawPrice};
use atf_domain::config::BundlePrice;
use atf_domain::order::{Action, Characteristic, Line, Note, Priced};
use atf_domain::price::{Charge, Price, Span};
use atf_domain::{Api, Decimal, Id};
use serde::Serialize;

/// An offer, with what is chosen for it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Selection {
    pub offer: Id,
    pub quantity: u32,
    pub answers: Vec<Answer>,
    pub parts: Vec<Selection>,
    /// It names all its parts, so that none is added by default.
    pub is_complete: bool,
}

impl Selection {
    pub fn new(offer: Id, quantity: u32) -> Self {
        Self {
            offer,
            quantity,
            answers: Vec::new(),
            parts: Vec::new(),
            is_complete: false,
        }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Mode<'a> {
    /// As it was answered, in place of a product with these values.
    Exact(&'a [Characteristic]),
    /// At its lowest price, whatever is left to choose.
    Cheapest,
}

/// A line, whose prices are still kept apart from it, with its parts.
#[derive(Clone)]
pub(super) struct Tree {
    pub line: Line,
    pub dues: Vec<Due>,
    pub parts: Vec<Tree>,
    /// Other choices have other prices.
    pub varies: bool,
    /// Why it cannot be drafted, though its prices can be shown.
    pub caveat: Option<Obstacle>,
}

impl Tree {
    /// With how many times each is due.
    pub fn prices(&self) -> Vec<(&Price, u32)> {
        let own = self.dues.iter().map(|it| (&it.price, self.line.quantity));
        own.chain(self.parts.iter().flat_map(Self::prices))
            .collect()
    }

    fn drop_prices(&mut self, is_dropped: &dyn Fn(&Due) -> bool) {
        self.dues.retain(|due| !is_dropped(due));
        self.parts
            .iter_mut()
            .for_each(|it| it.drop_prices(is_dropped));
    }

    /// Whether it has a fixed price above nothing of its own.
    fn costs(&self) -> bool {
        let mut prices = self.dues.iter().map(|it| &it.price);
        prices.any(|it| it.charge.is_fixed() && !it.price.amount().is_zero())
    }

    /// Whether its price can cover its parts' prices of this kind. A set-up fee covers none.
    fn can_cover(&self, charge: Charge) -> bool {
        let mut own = self.dues.iter().filter(|it| it.is_main);
        own.any(|it| it.price.charge == charge && !it.price.price.amount().is_zero())
    }

    /// Whether a covered price differs by a choice. Nothing says which value the bundle covers.
    fn has_no_base_for(&self, bundle: &Self) -> bool {
        let main = || {
            self.dues
                .iter()
                .filter(|it| it.is_main && bundle.can_cover(it.price.charge))
        };
        let has_base =
            |charge| main().any(|it| it.price.charge == charge && it.varies_by.is_empty());
        main().any(|it| !has_base(it.price.charge))
            || self.parts.iter().any(|it| it.has_no_base_for(bundle))
    }

    pub fn into_lines(self, part_of: Option<usize>, lines: &mut Vec<Line>) {
        let (at, mut line) = (
            lines.len(),
            Line {
                part_of,
                ..self.line
            },
        );
        if let Some(offer) = &mut line.offer {
            offer.prices = self.dues.into_iter().map(|it| it.price).collect();
        }
        lines.push(line);
        self.parts
            .into_iter()
            .for_each(|it| it.into_lines(Some(at), lines));
    }
}

impl Offer<'_> {
    /// Adds the lines that order it. `product` has the values of the one that it replaces.
    pub fn order(
        self,
        asked: &Selection,
        product: &[Characteristic],
        lines: &mut Vec<Line>,
    ) -> Result<(), Problem> {
        self.check_sale(false)?;
        let tree = self.whole(asked, Mode::Exact(product))?;
        tree.caveat.clone().map_or(Ok(()), Err)?;
        tree.into_lines(None, lines);
        Ok(())
    }

    /// As it is sold alone.
    pub(super) fn whole(self, asked: &Selection, mode: Mode) -> Result<Tree, Problem> {
        let tree = self.tree(asked, mode, 0)?;
        let prices = tree.prices();
        require(
            prices.iter().any(|(it, _)| it.charge != Charge::Penalty),
            Obstacle::PRICE,
        )?;
        let is_alike = |a: &Price, b: &Price| (a.charge, a.per) == (b.charge, b.per);
        for (price, _) in &prices {
            let currency = price.price.currency();
            require(
                prices.iter().all(|(it, _)| it.price.currency() == currency),
                Obstacle::Currencies,
            )?;
            let alike = prices.iter().filter(|(it, _)| is_alike(it, price));
            let sum: Decimal = alike
                .map(|(it, n)| it.discounted(u32::MAX) * Decimal::from(*n))
                .sum();
            // A one-off credit may come off a later bill.
            require(
                sum >= Decimal::ZERO || price.per.is_none(),
                Obstacle::Negative,
            )?;
        }
        Ok(tree)
    }

    /// Its own line, without its parts.
    pub(super) fn leaf(self, options: &Options, term: Option<Span>, pricing: Pricing) -> Tree {
        let prices = || pricing.dues.iter().map(|it| &it.price);
        let settings = self.catalog.config.apis.get(Api::Catalog);
        let listed = &self.raw.product_offering_price;
        let is_placeholder = (settings.price_path.is_empty() || !settings.offer_filter.is_empty())
            && listed.is_given()
            && listed.iter().all(RawPrice::is_anonymous)
            && prices().all(|it| it.price.amount().is_zero());
        let caveats = [
            (options.has_unread_term, Obstacle::TERM),
            (pricing.has_lapsed_term, Obstacle::LapsedTerm),
            // Without its specification, nothing shows that the priced values are all that it has.
            (
                options.is_unchecked && !options.priced.is_empty(),
                Obstacle::CHARACTERISTICS,
            ),
            (pricing.conditional, Obstacle::Conditional),
            (is_placeholder, Obstacle::Placeholder),
            (
                prices().any(|it| it.charge == Charge::Recurring && it.per.is_none()),
                Obstacle::NoPeriod,
            ),
        ];
        Tree {
            line: Line {
                offer: Some(Priced {
                    id: self.id.clone(),
                    name: self.name(),
                    prices: Vec::new(),
                    term,
                }),
                specification: self.specification(),
                choices_unchecked: options.is_unchecked,
                notes: Vec::from_iter(pricing.has_unread_penalty.then_some(Note::UnreadPenalty)),
                ..Line::new(Action::Add, 1)
            },
            caveat: caveats
                .into_iter()
                .find_map(|(holds, why)| holds.then_some(why)),
            dues: pricing.dues,
            parts: Vec::new(),
            varies: false,
        }
    }

    /// Its own line, under the cheapest of these choices.
    pub(super) fn lowest<'b>(
        self,
        options: &'b Options,
        among: Result<Vec<Basis<'b>>, Obstacle>,
    ) -> Result<Tree, Obstacle> {
        let (basis, pricing, varies) = options.cheapest(among?)?;
        Ok(Tree {
            varies,
            ..self.leaf(options, basis.term, pricing)
        })
    }

    pub(super) fn tree(self, asked: &Selection, mode: Mode, depth: usize) -> Result<Tree, Problem> {
        let options = self.options()?;
        let mut tree = match mode {
            Mode::Exact(product) => {
                let (basis, choices) = options.settle(&asked.answers, product)?;
                let mut tree = self.leaf(&options, basis.term, options.tariff.price(&basis)?);
                tree.line.choices = choices;
                tree
            }
            Mode::Cheapest => self.lowest(&options, options.combinations(None))?,
        };
        tree.line.quantity = asked.quantity;
        let cheapest;
        let (asked, mode) = match mode {
            Mode::Exact(_) => (asked, Mode::Exact(&[])),
            Mode::Cheapest => {
                cheapest = self.fewest_parts(&options, &tree, depth)?;
                let tariff = &options.tariff;
                tree.varies |= options.parts.all.iter().any(|it| it.fixed() != it.most)
                    || tariff.plans.iter().any(|it| tariff.terms_of(it).is_err());
                (&cheapest, mode)
            }
        };
        let mut taken: Vec<(&Id, u32)> = Vec::new();
        for (part, selection, at) in options.parts.pick(asked)? {
            if tree.line.quantity > 1 {
                return Err(Problem::invalid(
                    "quantity",
                    "must be 1 for a bundle. Give each its own item.",
                ));
            }
            let before = taken
                .iter()
                .filter(|(id, _)| **id == part.id)
                .map(|(_, n)| n)
                .sum();
            let lines = self.part(&tree, (part, before), &selection, mode, depth);
            for line in lines.map_err(|problem| within(problem, &part.id, at, depth))? {
                let caveat = line
                    .caveat
                    .clone()
                    .map(|it| Obstacle::Part(part.id.clone(), it.into()));
                tree.caveat = tree.caveat.or(caveat);
                tree.varies |= line.varies;
                tree.parts.push(line);
            }
            taken.push((&part.id, selection.quantity));
        }
        Ok(tree)
    }

    /// The lines for a part of which the bundle has `before` already. Those units whose prices are
    /// in the bundle's own get a line apart from the rest.
    pub(super) fn part(
        self,
        bundle: &Tree,
        (part, before): (&Part, u32),
        asked: &Selection,
        mode: Mode,
        depth: usize,
    ) -> Result<Vec<Tree>, Problem> {
        require(
            depth < MAX_DEPTH,
            Obstacle::Unsupported("bundles within bundles, four deep"),
        )?;
        let offer = self.catalog.offer(&part.id);
        let offer = offer.ok_or_else(|| Obstacle::MissingPart(part.id.clone()))?;
        offer.check_sale(true)?;
        require(
            part.fixed() > 0 || !offer.is_for_other_market(),
            Obstacle::OtherMarket,
        )?;
        let mut rest = offer.tree(asked, mode, depth + 1)?;

        let includes = self.catalog.config.catalog.bundle_price == BundlePrice::Includes;
        let covered = if includes && bundle.costs() {
            part.fixed().saturating_sub(before)
        } else {
            0
        };
        let is_shared = |price: &Price| {
            // Inline prices may be numbered within each offer.
            let key = |it: &Price| (it.id.clone(), it.charge, it.per, it.price);
            price.id.is_some() && bundle.dues.iter().any(|it| key(&it.price) == key(price))
        };
        let shares = before == 0 && rest.prices().iter().any(|(price, _)| is_shared(price));
        let included = covered.max(shares.into()).min(asked.quantity);
        // A part that is also sold alone has a price, even if the catalog has lost it.
        let is_free = covered >= asked.quantity || bundle.costs() && !offer.is_sold_alone()?;
        require(is_free || !rest.prices().is_empty(), Obstacle::PRICE)?;

        require(
            covered == 0 || !rest.has_no_base_for(bundle),
            Obstacle::Alternatives,
        )?;
        let mut first = rest.clone();
        first.drop_prices(&|due| {
            is_shared(&due.price)
                || covered > 0 && bundle.can_cover(due.price.charge) && due.varies_by.is_empty()
        });
        (first.line.quantity, rest.line.quantity) = (included, asked.quantity - included);
        Ok([first, rest]
            .into_iter()
            .filter(|it| it.line.quantity > 0)
            .collect())
    }

    /// The required parts, and the cheapest members of each group that must have some.
    fn fewest_parts(
        self,
        options: &Options,
        bundle: &Tree,
        depth: usize,
    ) -> Result<Selection, Problem> {
        let parts = &options.parts;
        let mut fewest = Selection {
            is_complete: true,
            parts: (parts
                .all
                .iter()
                .map(|it| Selection::new(it.id.clone(), it.fixed())))
            .collect(),
            ..Selection::new(self.id.clone(), 1)
        };
        for (at, group) in parts
            .groups
            .iter()
            .enumerate()
            .filter(|(at, _)| !parts.is_nested(*at))
        {
            let cost = |part: &Part| {
                let one = Selection::new(part.id.clone(), 1);
                let lines = self
                    .part(bundle, (part, 0), &one, Mode::Cheapest, depth)
                    .ok()?;
                Some(weight(lines.iter().flat_map(Tree::prices)))
            };
            let mut members: Vec<_> = parts.members(at).collect();
            members.sort_by_cached_key(|part| cost(part).unwrap_or([Decimal::MAX; 2]));
            let mut taken: Vec<(&Part, u32)> = Vec::new();
            for part in members {
                let count = |at: &usize| {
                    let own = taken.iter().filter(|(it, _)| it.groups.contains(at));
                    own.map(|(_, quantity)| quantity).sum::<u32>()
                };
                let room = |at: &usize| Some(parts.groups.get(*at)?.max.saturating_sub(count(at)));
                let most = part
                    .groups
                    .iter()
                    .filter_map(room)
                    .fold(part.most, u32::min);
                let quantity = match group.min.saturating_sub(count(&at)) {
                    lacking if lacking == 0 || most < part.least => 0,
                    lacking => lacking.max(part.least).min(most),
                };
                fewest.parts.push(Selection::new(part.id.clone(), quantity));
                taken.push((part, quantity));
            }
        }
        Ok(fewest)
    }
}

/// A part's problem as its bundle's. `at` is where the caller has named the part.
fn within(problem: Problem, part: &Id, at: Option<usize>, depth: usize) -> Problem {
    let of_part = |obstacle| Problem::Obstacle(Obstacle::Part(part.clone(), Box::new(obstacle)));
    match (problem, at) {
        (Problem::Obstacle(Obstacle::MissingPart(id)), _) if id == *part => {
            Obstacle::MissingPart(id).into()
        }
        (Problem::Obstacle(obstacle), _) => of_part(obstacle),
        (Problem::Invalid { .. }, _) if depth > 0 => {
            of_part(Obstacle::Unsupported("a choice within a part's part"))
        }
        (Problem::Invalid { field, problem }, Some(at)) => {
            Problem::invalid(format!("parts[{at}].{field}"), problem)
        }
        (Problem::Invalid { field, problem }, None) => Problem::invalid(
            "parts",
            format!("needs an entry for {part}, whose `{field}` {problem}"),
        ),
    }
}
