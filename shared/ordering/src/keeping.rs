//! The lines that leave a product on its offer: suspending it, resuming it and moving it.

use crate::Facts;
use atf_domain::Failure;
use atf_domain::order::{Action, Line, Move, Note, TermAfterMove};
use atf_domain::states::ProductStatus::Suspended;
use atf_upstream::tmf::inventory::Product;
use chrono::NaiveDate;

impl Facts {
    /// Completes such a line. Any other is left as it is.
    pub(crate) fn keep(
        &self,
        line: &mut Line,
        product: &Product,
        start: Option<NaiveDate>,
    ) -> Result<(), Failure> {
        let refuse = |why: &str| Err(Failure::conflict(format!("{} {why}", product.priced.id)));
        match (line.action, product.status == Suspended) {
            (Action::Suspend, true) => {
                return refuse(
                    "is suspended already. If a request to resume it is under way, that would undo \
                     this: withdraw it, or suspend the product again once it is active.",
                );
            }
            (Action::Resume, false) => return refuse("is not suspended."),
            (Action::Suspend, false) => line.notes.push(Note::ChargesMayGoOn),
            (Action::Resume, true) => line.notes.push(Note::CauseUnknown),
            (Action::Move, _) if product.address.is_none() && self.line_of(product).is_none() => {
                return refuse("is not a line at an address, so it cannot be moved.");
            }
            (Action::Move, _) => {
                let (from, term) = (
                    product.address.clone(),
                    self.term_after_move(product, start),
                );
                line.moving = Some(Move { from, term });
                line.notes.extend(
                    self.line_of(product)
                        .is_none()
                        .then_some(Note::LineTypeUnknown),
                );
            }
            (Action::Add | Action::Change | Action::Remove, _) => {}
        }
        // Nothing that is approved here rests on the price or the term, so neither may hold it up.
        if let Some(priced) = line.product.as_mut().filter(|_| line.action.sets_status()) {
            (priced.prices, priced.term) = (Vec::new(), None);
            (line.bound, line.partly_priced) = (None, false);
        }
        Ok(())
    }

    fn term_after_move(&self, product: &Product, start: Option<NaiveDate>) -> TermAfterMove {
        match self.move_restarts_term {
            None => TermAfterMove::Unknown,
            Some(true) => TermAfterMove::Restarts(product.priced.term),
            Some(false) => {
                let end = product.free_from.filter(|_| product.is_bound_on(start));
                TermAfterMove::Continues(end.map(|end| end.date_naive()))
            }
        }
    }
}
