//! Whether an order is a draft's, when the reply that would have said so was lost.

use super::order::{Item, Order};
use crate::links::{self, Match};
use atf_domain::order::{Action, Line, Priced, Purchase};
use atf_domain::states::ItemAction;
use atf_domain::{Id, Time};

/// Whether an order is the one that a draft has sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resemblance {
    /// It carries the draft's id.
    Proven,
    /// It carries no id, but has the draft's items and is no older than its approval.
    Close,
    /// Nothing in it rules that out.
    Possible,
    Unrelated,
}

impl Order {
    pub fn resemblance(&self, draft: &str, purchase: &Purchase, approved_at: Time) -> Resemblance {
        // Order management may fold a bundle's parts into its item.
        let whole = purchase.lines.iter().filter(|line| line.part_of.is_none());
        let items = whole.map(|line| self.has(line));
        let recent = self.made.and_then(|made| made.is_after(approved_at));
        match (items.min(), recent) {
            _ if carries(&self.external_ids, draft) => Resemblance::Proven,
            _ if names_another(&self.external_ids, draft) => Resemblance::Unrelated,
            (Some(Match::Other), _) | (_, Some(false)) => Resemblance::Unrelated,
            (Some(Match::Same), Some(true)) if self.external_ids.is_empty() => Resemblance::Close,
            _ => Resemblance::Possible,
        }
    }

    fn has(&self, line: &Line) -> Match {
        let items = || self.items.iter().chain(&self.hidden);
        let unread = (!self.is_whole).then_some(Match::Unknown);
        let item = items().map(|item| item.is(line)).chain(unread).max();
        let item = item.unwrap_or(Match::Unknown);
        let is_named =
            |product: &Priced| items().any(|item| compare(&item.product, product) == Match::Same);
        match line.product.as_ref().is_none_or(is_named) {
            true => item,
            false => item.min(Match::Unknown),
        }
    }
}

impl Item {
    fn is(&self, line: &Line) -> Match {
        // Order management may break a change into other actions.
        let action = match (line.action, self.action) {
            (Action::Change, _)
            | (Action::Add, ItemAction::Add)
            | (Action::Remove, ItemAction::Remove) => Match::Same,
            // Any other change of the product looks like one of these three.
            (Action::Suspend | Action::Resume | Action::Move, _) | (_, ItemAction::Unknown) => {
                Match::Unknown
            }
            _ => Match::Other,
        };
        let subject = match (&line.offer, &line.product) {
            (Some(_), Some(product))
                if self.action == ItemAction::Change
                    && compare(&self.product, product) == Match::Other =>
            {
                Match::Other
            }
            (Some(offer), _) => compare(&self.offer, offer),
            (None, Some(product)) => compare(&self.product, product),
            (None, None) => Match::Unknown,
        };
        action.min(subject)
    }
}

fn compare(theirs: &Option<Id>, ours: &Priced) -> Match {
    let compared = theirs
        .as_ref()
        .map(|id| links::compare(id.as_str(), ours.id.as_str()));
    compared.unwrap_or(Match::Unknown)
}

pub(in crate::tmf) fn carries(external_ids: &[String], draft: &str) -> bool {
    external_ids
        .iter()
        .any(|id| id.to_ascii_lowercase().contains(draft))
}

/// Whether one of them is another draft's id. One that was cut short may still be this draft's.
pub(in crate::tmf) fn names_another(external_ids: &[String], draft: &str) -> bool {
    let prefix = draft.split_inclusive('-').next().unwrap_or(draft);
    let mut ids = external_ids.iter().map(|id| id.to_ascii_lowercase());
    !carries(external_ids, draft) && ids.any(|id| id.starts_with(prefix) && !draft.starts_with(&id))
}

#[cfg(test)]
mod tests {
    use super::*;
    use atf_domain::{dates::parse_moment, states::OrderState};
    use serde::Deserialize;
    use serde_json::json;

    fn resemblance(change: impl Fn(&mut Order)) -> Resemblance {
        let offer = json!({"id": "tv-1", "prices": []});
        let line = json!({"action": "add", "quantity": 1, "offer": offer, "installed": false});
        let purchase = Purchase::deserialize(json!({"lines": [line]})).unwrap();
        let item = Item {
            id: "1".parse().unwrap(),
            action: ItemAction::Add,
            state: OrderState::Unknown,
            name: None,
            offer: "TV-1".parse().ok(),
            product: None,
            services: Vec::new(),
        };
        let mut order = Order {
            id: "o".parse().unwrap(),
            state: OrderState::Unknown,
            placed: None,
            expected: None,
            completed: None,
            items: vec![item],
            hidden: Vec::new(),
            is_whole: true,
            appointments: Default::default(),
            payments: Vec::new(),
            amounts: None,
            completed_by: None,
            made: parse_moment("2026-03-01T12:00:05Z"),
            external_ids: Vec::new(),
        };
        change(&mut order);
        order.resemblance("dr-abc", &purchase, "2026-03-01T12:00:00Z".parse().unwrap())
    }

    #[test]
    fn an_order_is_unrelated_to_a_draft_only_if_something_in_it_says_so() {
        use Resemblance::*;
        let known_as = |id: &str| resemblance(|order| order.external_ids = vec![id.into()]);
        assert_eq!(
            ["atf:DR-ABC", "dr-ab", "shop-1", "dr-def"].map(known_as),
            [Proven, Possible, Possible, Unrelated]
        );
        assert_eq!(resemblance(|_| {}), Close);
        let dated = |date| resemblance(|order| order.made = parse_moment(date));
        assert_eq!(
            ["", "2026-03-01 08:00:00", "2026-03-01T08:00:00Z"].map(dated),
            [Possible, Possible, Unrelated]
        );
        assert_eq!(resemblance(|order| order.items.clear()), Possible);
        assert_eq!(
            resemblance(|order| order.items[0].offer = "tv-2".parse().ok()),
            Unrelated
        );
        assert_eq!(
            resemblance(|order| order.items[0].action = ItemAction::Remove),
            Unrelated
        );
    }
}
