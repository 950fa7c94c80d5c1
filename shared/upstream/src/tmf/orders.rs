//! TMF622: reading the customer's orders, placing one, and finding one whose reply was lost.

use super::inventory::ServiceLinks;
use super::requests;
use crate::lenient::{Many, Ref, Text};
use crate::links::{self, Link, Links, Match};
use crate::listing::{Listing, Read, Resource};
use crate::party::{Owned, Party};
use crate::{Delivery, Prepared, Session, body};
use atf_domain::dates::{Moment, Stamp};
use atf_domain::order::{Action, Line, Priced, Purchase};
use atf_domain::states::{ItemAction, OrderState};
use atf_domain::{Api, Failure, Id, Time, UpstreamText};
use atf_platform::control::Switch;
use atf_platform::{secrets::Secret, store::Claimed};
use serde::Deserialize;

#[derive(Clone, Debug)]
pub struct Order {
    pub id: Id,
    pub state: OrderState,
    pub placed: Option<Stamp>,
    pub expected: Option<Stamp>,
    pub completed: Option<Time>,
    /// Nested items follow their parent.
    pub items: Vec<Item>,
    /// Whether its items could all be read.
    pub is_whole: bool,
    /// Those that the operator keeps from the customer.
    hidden: Vec<Item>,
    /// The payments that the order itself names.
    pub payments: Vec<Id>,
    /// The latest that it can have been completed.
    pub completed_by: Option<Time>,
    made: Option<Moment>,
    external_ids: Vec<String>,
}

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
        let items = purchase.lines.iter().map(|line| self.has(line));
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

impl Owned<Order> {
    /// Hides the items that are about this product.
    pub fn hide(&mut self, product: &Id) {
        let order = &mut self.0;
        let about = |item: &mut Item| item.product.as_ref() == Some(product);
        order.hidden.extend(order.items.extract_if(.., about));
    }
}

fn compare(theirs: &Option<Id>, ours: &Priced) -> Match {
    let compared = theirs
        .as_ref()
        .map(|id| links::compare(id.as_str(), ours.id.as_str()));
    compared.unwrap_or(Match::Unknown)
}

fn carries(external_ids: &[String], draft: &str) -> bool {
    external_ids
        .iter()
        .any(|id| id.to_ascii_lowercase().contains(draft))
}

/// Whether one of them is another draft's id. One that was cut short may still be this draft's.
fn names_another(external_ids: &[String], draft: &str) -> bool {
    let prefix = draft.split_inclusive('-').next().unwrap_or(draft);
    let mut ids = external_ids.iter().map(|id| id.to_ascii_lowercase());
    !carries(external_ids, draft) && ids.any(|id| id.starts_with(prefix) && !draft.starts_with(&id))
}

fn external_ids(given: &Many<Ref>) -> Vec<String> {
    let ids = given.iter().map(|id| &id.id).chain([&given.scalar]);
    ids.filter_map(Text::get).map(str::to_owned).collect()
}

#[derive(Clone, Debug)]
pub struct Item {
    pub id: Id,
    pub action: ItemAction,
    pub state: OrderState,
    pub name: Option<UpstreamText>,
    pub offer: Option<Id>,
    pub product: Option<Id>,
    pub services: Vec<Id>,
}

impl Item {
    fn is(&self, line: &Line) -> Match {
        // Order management may break a change into other actions.
        let action = match (line.action, self.action) {
            (Action::Change, _)
            | (Action::Add, ItemAction::Add)
            | (Action::Remove, ItemAction::Remove) => Match::Same,
            (_, ItemAction::Unknown) => Match::Unknown,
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

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct RawOrder {
    id: Text,
    state: Text,
    order_date: Text,
    creation_date: Text,
    expected_completion_date: Text,
    completion_date: Text,
    external_id: Many<Ref>,
    related_party: Many<Party>,
    payment: Links,
    product_order_item: Many<RawItem>,
    order_item: Many<RawItem>,
}

impl Resource for RawOrder {
    // The date's name differs by version, and a strict server refuses a field that it lacks.
    const FIELDS: &str = "";

    fn id(&self) -> &Text {
        &self.id
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RawItem {
    id: Text,
    action: Text,
    state: Text,
    product_offering: Many<Ref>,
    product: Many<ItemProduct>,
    payment: Links,
    product_order_item: Many<RawItem>,
    order_item: Many<RawItem>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ItemProduct {
    id: Text,
    name: Text,
    is_customer_visible: Text,
    product_specification: Many<Ref>,
    realizing_service: Many<Ref>,
}

/// An order's items at every depth.
#[derive(Default)]
struct Items<'a> {
    /// Each with whether the customer may see it.
    all: Vec<(&'a RawItem, bool)>,
    any_unreadable: bool,
}

impl<'a> Items<'a> {
    fn add(&mut self, lists: [&'a Many<RawItem>; 2], parent_is_visible: bool) {
        for list in lists {
            self.any_unreadable |= list.whole().is_err();
            for item in list.iter() {
                let flags = item.product.iter().map(|it| &it.is_customer_visible);
                let flags: Vec<_> = flags.map(|flag| flag.read(Text::flag)).collect();
                self.any_unreadable |= flags.iter().any(Result::is_err);
                let visible = parent_is_visible
                    && flags
                        .iter()
                        .all(|flag| matches!(flag, Ok(None | Some(true))));
                self.all.push((item, visible));
                self.add([&item.product_order_item, &item.order_item], visible);
            }
        }
    }
}

impl ServiceLinks {
    pub fn of_order(&mut self, order: &Owned<Order>) {
        self.0.extend(
            order
                .items
                .iter()
                .flat_map(|item| item.services.iter().cloned()),
        );
    }
}

impl Session<'_> {
    pub async fn orders(&self) -> Result<Listing<Owned<Order>>, Failure> {
        self.list(self.of_customer(Api::Orders)?, |raw| self.read_order(&raw))
            .await
    }

    /// Another customer's order is as missing as one that does not exist.
    pub async fn order(&self, id: &Id) -> Result<Option<Owned<Order>>, Failure> {
        let mut listing = Listing::default();
        if let Some(raw) = self.by_id(self.target(Api::Orders), id).await? {
            listing.take(self.read_order(&raw).discreet());
        }
        Ok(listing.whole(Api::Orders, "orders")?.pop())
    }

    /// The customer's orders that carry this draft's id. One that carries it and does not name the
    /// customer is a gap.
    pub async fn orders_from(&self, draft: &str) -> Result<Listing<Owned<Order>>, Failure> {
        let target = match self.settings(Api::Orders).external_id_filter.as_str() {
            "" => self.of_customer(Api::Orders)?,
            filter => self.filtered(Api::Orders, filter, draft),
        };
        self.list(target, |raw: RawOrder| {
            let wanted = carries(&external_ids(&raw.external_id), draft);
            Read::when(wanted, || self.read_order(&raw).kept())
        })
        .await
    }

    pub async fn prepare_order(&self) -> Result<Prepared, Failure> {
        self.prepare(Api::Orders, Secret::Ordering).await
    }

    /// Places the order, and gives its id.
    pub async fn place_order(
        &self,
        prepared: Prepared,
        claimed: Claimed,
        draft: &str,
        purchase: &Purchase,
    ) -> Delivery<Id> {
        #[derive(Default, Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        struct Receipt {
            id: Text,
            order_id: Text,
            external_id: Many<Ref>,
            related_party: Many<Party>,
        }

        let settings = self.settings(Api::Orders);
        let Ok(customer) = self.customer() else {
            return Delivery::NotSent("no customer".into());
        };
        let body = requests::order(settings, customer, draft, purchase);
        let posted = self.post_once(
            prepared,
            claimed,
            Switch::Submissions,
            &settings.path,
            &body,
        );
        posted.await.read(|body| {
            let receipt: Receipt = body::receipt(body)?;
            let ids = external_ids(&receipt.external_id);
            let is_anothers =
                self.may_be_foreign(&receipt.related_party) || names_another(&ids, draft);
            receipt
                .id
                .or(&receipt.order_id)
                .id()
                .filter(|_| !is_anothers)
        })
    }

    fn read_order(&self, raw: &RawOrder) -> Read<Owned<Order>> {
        let states = &self.settings(Api::Orders).states;
        self.if_owned(&raw.related_party, || {
            let mut items = Items::default();
            items.add([&raw.product_order_item, &raw.order_item], true);
            let item = |index: usize, raw: &RawItem| {
                let product = raw.product.first();
                let named =
                    || product.and_then(|p| p.name.text().or(p.product_specification.name()));
                Some(Item {
                    id: raw
                        .id
                        .id()
                        .or_else(|| format!("item-{}", index + 1).parse().ok())?,
                    action: raw.action.term(states),
                    state: raw.state.term(states),
                    name: raw
                        .product_offering
                        .name()
                        .or_else(named)
                        .or_else(|| raw.product_offering.first()?.id.text()),
                    offer: raw.product_offering.id(),
                    product: product.and_then(|product| product.id.id()),
                    services: product
                        .map(|p| p.realizing_service.ids())
                        .unwrap_or_default(),
                })
            };
            let placed = raw.order_date.or(&raw.creation_date);
            let payments = items.all.iter().map(|(item, _)| &item.payment);
            let those = |wanted: bool| {
                let all = items.all.iter().enumerate();
                all.filter(|(_, (_, visible))| *visible == wanted)
                    .filter_map(|(index, (raw, _))| item(index, raw))
                    .collect()
            };
            Some(Order {
                id: raw.id.id()?,
                state: raw.state.term(states),
                placed: placed.stamp(),
                made: placed.moment(),
                completed_by: raw.completion_date.moment().map(|moment| moment.latest),
                expected: raw.expected_completion_date.stamp(),
                completed: raw.completion_date.time(),
                items: those(true),
                hidden: those(false),
                is_whole: !items.any_unreadable && !items.all.is_empty(),
                payments: payments
                    .chain([&raw.payment])
                    .flat_map(|links| links.iter())
                    .filter_map(Link::id)
                    .collect(),
                external_ids: external_ids(&raw.external_id),
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use atf_domain::dates::parse_moment;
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
            payments: Vec::new(),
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
