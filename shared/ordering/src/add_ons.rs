//! What an added offer needs beside it, and whether the customer has it already.

use crate::facts::Inventory;
use crate::refusal::field;
use crate::{Facts, Item, Refusal};
use atf_domain::order::{Action, Line, Note};
use atf_domain::{Failure, Id, text::first_few};
use atf_upstream::tmf::catalog::{Obstacle, Offer};
use atf_upstream::tmf::inventory::Product;

/// What a line is for.
#[derive(Default)]
struct Host<'a> {
    line: Option<usize>,
    product: Option<&'a Product>,
}

fn is_given_up(product: &Product, lines: &[Line]) -> bool {
    lines.iter().any(|line| line.gives_up(&product.priced.id))
}

impl Facts {
    /// `owners` has the item of each line, with its position.
    pub(crate) fn link_add_ons(
        &self,
        lines: &mut [Line],
        owners: &[(usize, &Item)],
    ) -> Result<(), Refusal> {
        for (at, (index, item)) in owners.iter().enumerate() {
            let new = lines.get(at).filter(|line| !line.keeps_offer);
            let Some(offer) = new.and_then(|line| self.offer(&line.offer.as_ref()?.id)) else {
                continue;
            };
            let host = self.host(offer, at, lines, (*index, item))?;
            if let Some(line) = lines.get_mut(at) {
                line.relies_on = host.line;
                line.for_product = host.product.map(Product::named);
                if line.action == Action::Add && line.part_of.is_none() {
                    line.notes.extend(self.repetition(offer.id, &host));
                }
            }
        }
        Ok(())
    }

    fn host(
        &self,
        offer: Offer,
        at: usize,
        lines: &[Line],
        (index, item): (usize, &Item),
    ) -> Result<Host<'_>, Refusal> {
        let refused = |why: Obstacle| Refusal::Offer(index, offer.id.clone(), Some(why.into()));
        let needed = offer.depends_on().map_err(refused)?;
        let own = lines.get(at).filter(|line| line.part_of.is_none());
        let others = || lines.iter().enumerate().filter(|(other, _)| *other != at);
        let line_with =
            |id: &Id| others().find(|(_, it)| it.offer.as_ref().is_some_and(|it| it.id == *id));
        let lacking = || {
            let ids = first_few(needed.iter().map(|it| it.id.to_string()).collect(), ", ");
            let message = format!(
                "{} depends on {ids}, and is not sold alone. Add that to the same draft, or name a \
                 product on it as `forProductId`.",
                offer.id
            );
            Failure::conflict(message).about(&field(index, "offerId"))
        };

        let mut host = Host::default();
        // A changed add-on stays on its line.
        let replaced = item.product.as_ref().and_then(|id| self.product(id));
        let stays = replaced.and_then(|it| self.product(it.line.as_ref()?));
        let stays = stays.filter(|line| line.status.is_in_use() && !line.is_hidden);
        let given = item
            .for_product
            .as_ref()
            .map(|id| self.subject(id, Action::Add, (index, "forProductId")));
        if let Some(product) = given.transpose()?.or(stays).filter(|_| own.is_some()) {
            let fits = match others().find(|(_, line)| line.gives_up(&product.priced.id)) {
                Some((_, line)) => {
                    let message = format!(
                        "{} is removed by this draft, so nothing can be added to it.",
                        product.priced.id
                    );
                    let new = line
                        .offer
                        .as_ref()
                        .ok_or_else(|| Failure::conflict(message))?;
                    needed.iter().any(|it| it.id == new.id)
                }
                None => needed.iter().any(|it| product.has_offer(&it.id)),
            };
            host.product = Some(product);
            // Catalogs list each plan that an add-on goes with, so one of them is enough.
            return Ok(Some(host)
                .filter(|_| fits || needed.is_empty())
                .ok_or_else(lacking)?);
        }
        for need in &needed {
            match line_with(&need.id) {
                Some((other, _)) => host.line = host.line.or(Some(other)),
                None => {
                    let owner = self.owner_of(&need.id, lines, index)?.ok_or_else(lacking)?;
                    host.product = host.product.or(Some(owner));
                }
            }
        }
        if needed.is_empty() && offer.is_add_on() && own.is_some_and(|it| it.action == Action::Add)
        {
            let is_line = |it: &Line| {
                let new = it.offer.as_ref().and_then(|it| self.offer(&it.id));
                it.action == Action::Add
                    && it.part_of.is_none()
                    && new.is_some_and(|it| !it.is_add_on())
            };
            match others().filter(|(_, it)| is_line(it)).collect::<Vec<_>>()[..] {
                [(only, _)] => host.line = Some(only),
                _ => return Err(ask_for_line(index).into()),
            }
        }
        Ok(host)
    }

    /// The customer's one product on this offer that the draft leaves in place.
    fn owner_of(
        &self,
        offer: &Id,
        lines: &[Line],
        index: usize,
    ) -> Result<Option<&Product>, Failure> {
        let stays = |it: &&Product| {
            it.has_offer(offer) && it.status.is_in_use() && !it.is_hidden && !is_given_up(it, lines)
        };
        let mut found: Vec<_> = self.listed().iter().map(|it| &**it).filter(stays).collect();
        match &self.inventory {
            Inventory::Failed(failure) => Err(failure.clone()),
            Inventory::Read(listing) if found.len() > 1 || listing.gap.is_some() => {
                Err(ask_for_line(index))
            }
            _ => Ok(found.pop()),
        }
    }

    fn repetition(&self, offer: &Id, host: &Host) -> Option<Note> {
        let line = host.product.map(|product| &product.priced.id);
        let visible = self
            .listed()
            .iter()
            .filter(|it| !it.is_hidden && !it.status.has_ended());
        let same: Vec<_> = visible.filter(|it| it.has_offer(offer)).collect();
        let is_on_line = |it: &Product| {
            line.is_some_and(|id| it.line.as_ref() == Some(id) || it.priced.id == *id)
        };
        match &self.inventory {
            _ if host.line.is_some() => None,
            _ if same.iter().any(|it| is_on_line(it)) => Some(Note::OnLine),
            _ if same.iter().any(|it| line.is_none() || it.line.is_none()) => Some(Note::Owned),
            Inventory::Read(listing) => listing.gap.map(|_| Note::MayBeOwned),
            Inventory::Failed(_) => Some(Note::MayBeOwned),
            Inventory::NotAsked => None,
        }
    }
}

fn ask_for_line(item: usize) -> Failure {
    let problem = "is required: this offer is an add-on. Ask the customer which of their products \
        in get_customer_products it is for.";
    Failure::invalid(&field(item, "forProductId"), problem)
}
