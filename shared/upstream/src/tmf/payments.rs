//! TMF676: an order's payments. A reply may hold card numbers; no type here has a field for them,
//! so they are skipped unread.

use super::amounts::Amount;
use super::orders::Order;
use crate::lenient::{Many, Text, has_twins};
use crate::links::{Link, Links, Match};
use crate::listing::{Gap, Read, Resource};
use crate::lookup::Lookup;
use crate::party::{Owned, Party, Payer};
use crate::session::Session;
use atf_domain::payment::{Candidate, Captured, Method, Tie, Unclear, captured};
use atf_domain::refund::PaymentRef;
use atf_domain::{Api, Decimal, Failure, Id, Money, UpstreamText, text::fold};
use futures::future::try_join_all;
use serde::Deserialize;
use serde_json::json;
use std::cell::RefCell;
use std::collections::BTreeSet;

/// Four years of instalments. A refund by hand reserves them all in one transaction.
const MAX_PAYMENTS: usize = 48;
const MAX_NAMED_PAYMENTS: usize = 8;
/// Folded names for a product order. A service order or a work order has ids of its own.
const ORDER_TYPES: [&str; 4] = ["productorder", "order", "customerorder", "salesorder"];
/// The types of payment method, folded and in words.
const METHODS: [(&str, &str); 11] = [
    ("accountpaymentmethod", "Account balance"),
    ("bankaccountdebit", "Direct debit"),
    ("bankaccounttransfer", "Bank transfer"),
    ("bankcard", "Card"),
    ("cash", "Cash"),
    ("check", "Cheque"),
    ("digitalwallet", "Digital wallet"),
    ("directdebit", "Direct debit"),
    ("loyalty", "Loyalty points"),
    ("tokenizedcard", "Card"),
    ("voucher", "Voucher"),
];

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct RawPayment {
    id: Text,
    status: Text,
    payment_date: Text,
    total_amount: Many<Amount>,
    amount: Many<Amount>,
    tax_amount: Many<Amount>,
    account: Links,
    payment_method: Many<RawMethod>,
    payer: Many<Party>,
    payment_item: Many<RawItem>,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RawItem {
    id: Text,
    item: Links,
    total_amount: Many<Amount>,
    amount: Many<Amount>,
    tax_amount: Many<Amount>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RawMethod {
    id: Text,
    href: Text,
    #[serde(rename = "@type")]
    kind: Text,
    #[serde(rename = "@referredType")]
    referred_type: Text,
    name: Text,
    brand: Text,
    code: Text,
    service: Text,
    wallet_id: Text,
}

/// A voucher's code is as good as money.
impl std::fmt::Debug for RawMethod {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("RawMethod").finish_non_exhaustive()
    }
}

impl Resource for RawPayment {
    const FIELDS: &str = "id,status,paymentDate,totalAmount,amount,taxAmount,account,\
        paymentMethod,payer,paymentItem";

    fn id(&self) -> &Text {
        &self.id
    }
}

/// The total, or else the net amount and its tax. A part that is given must be readable.
pub(super) fn gross(total: &Many<Amount>, net: &Many<Amount>, tax: &Many<Amount>) -> Option<Money> {
    if total.is_given() {
        return total.money();
    }
    let net = net.money()?;
    if !tax.is_given() {
        return Some(net);
    }
    let tax = tax.money()?.amount_in(net.currency())?;
    Some(net.with(net.amount() + tax))
}

/// How clearly a payment's item is an order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Allocation {
    /// Its id is the order's, but nothing says that it is a product order's id.
    Likely,
    Stated,
}

fn allocation(link: &Link, order: &Id) -> Option<Allocation> {
    if link.to(order) != Match::Same {
        return None;
    }
    match link.referred_type() {
        Some(kind) if !ORDER_TYPES.contains(&kind.as_str()) => None,
        Some(_) if link.id().as_ref() == Some(order) => Some(Allocation::Stated),
        _ => Some(Allocation::Likely),
    }
}

impl RawItem {
    fn allocation(&self, order: &Id) -> Option<Allocation> {
        self.item
            .iter()
            .filter_map(|link| allocation(link, order))
            .max()
    }

    /// Whether nothing shows what it is for.
    fn is_unclear(&self, order: &Id) -> bool {
        let is_other = |link: &Link| {
            let kind = link.referred_type();
            kind.is_some_and(|kind| !ORDER_TYPES.contains(&kind.as_str()))
        };
        self.item.to(order) == Match::Unknown && !self.item.iter().any(is_other)
    }

    fn states_amount(&self) -> bool {
        self.total_amount.is_given() || self.amount.is_given()
    }
}

impl RawPayment {
    fn is(&self, id: &Id) -> bool {
        self.id
            .get()
            .is_some_and(|own| own.eq_ignore_ascii_case(id.as_str()))
    }

    /// `None` if it is not the order's. `named` says that the order itself names it.
    fn tie(&self, order: &Id, named: bool, payer: Payer) -> Option<Tie> {
        let allocation = self
            .payment_item
            .iter()
            .filter_map(|item| item.allocation(order))
            .max();
        let sure = named || allocation == Some(Allocation::Stated);
        let items = self.payment_item.whole();
        let unclear = items.map_or(true, |all| all.iter().any(|it| it.is_unclear(order)));
        match (payer, allocation) {
            (Payer::AnotherCustomer, _) => None,
            (Payer::Customer, None) if unclear => Some(Tie::Unreadable),
            (_, None) if !named => None,
            (_, None) if self.payment_item.is_given() => Some(Tie::Indirect),
            (Payer::Customer, _) => Some(Tie::Sure),
            (Payer::Unnamed, _) if sure => Some(Tie::Sure),
            (Payer::Unnamed, _) => Some(Tie::Doubtful(
                "The payment names no payer, and does not say that its item is an order.",
            )),
            (Payer::Somebody, _) => sure.then_some(Tie::Doubtful(
                "The payment's payer has another id than the customer.",
            )),
        }
    }

    /// The order's part of the total: what its items state, or all if nothing else was paid for.
    fn share(&self, order: &Id, total: Money) -> Option<Money> {
        let items = self.payment_item.iter();
        let ours: Vec<_> = items
            .filter(|item| item.allocation(order).is_some())
            .collect();
        if !ours.iter().any(|item| item.states_amount()) {
            return (ours.len() == self.payment_item.whole().ok()?.len()).then_some(total);
        }
        if has_twins(&ours) {
            return None;
        }
        let part = |item: &&RawItem| {
            let part = gross(&item.total_amount, &item.amount, &item.tax_amount)?;
            part.amount_in(total.currency())
        };
        let stated: Option<Decimal> = ours.iter().map(part).sum();
        stated.map(|share| total.with(share.min(total.amount())))
    }

    fn method(&self) -> Method {
        let given = &self.payment_method;
        let by_reference = |id, href| Link::new(id, href).id().map(Method::Reference);
        let method = match given.objects.as_slice() {
            [] if !given.is_given() => Some(Method::Unstated),
            [] => by_reference(&given.scalar, &Text::default()),
            [one] => by_reference(&one.id, &one.href).or_else(|| one.by_value()),
            _ => None,
        };
        method.unwrap_or(Method::Unusable)
    }
}

impl RawMethod {
    /// Its type, with its brand or name. A name may be the number of a card or an account, so one
    /// with more than four digits is left out, as is a voucher's.
    fn in_words(&self) -> Option<UpstreamText> {
        let kinds = [&self.referred_type, &self.kind].map(|it| it.get().map(fold));
        let kind = (METHODS.iter()).find(|(name, _)| kinds.contains(&Some((*name).into())));
        let is_safe = |text: &&str| {
            text.chars().filter(|c| c.is_numeric()).count() <= 4
                && kind.is_none_or(|(name, _)| *name != "voucher")
        };
        let names = [&self.name, &self.brand].into_iter().filter_map(Text::get);
        let name = names.into_iter().find(is_safe);
        let words: Vec<_> = kind.map(|it| it.1).into_iter().chain(name).collect();
        UpstreamText::new(&words.join(", "))
    }

    fn by_value(&self) -> Option<Method> {
        let kind = self.kind.get()?;
        Some(Method::Value(match fold(kind).as_str() {
            "voucher" => json!({"@type": kind, "code": self.code.get()?}),
            "digitalwallet" => json!({
                "@type": kind, "service": self.service.get()?, "walletId": self.wallet_id.get()?,
            }),
            _ => return None,
        }))
    }
}

impl Session<'_> {
    /// What paid for this order: among the payments that name it, and those that it names.
    pub async fn payment_of(&self, order: &Owned<Order>) -> Result<Captured, Failure> {
        let filter = &self.settings(Api::Payments).order_filter;
        let target = self.filtered(Api::Payments, filter, order.id.as_str());
        let unlisted = RefCell::new(order.payments.iter().collect::<BTreeSet<_>>());
        let read = |raw: RawPayment| {
            unlisted.borrow_mut().retain(|id| !raw.is(id));
            self.read_payment(&raw, order)
        };
        let mut listing = self.list(target, read).await?;

        let unlisted = unlisted.into_inner();
        if unlisted.len() > MAX_NAMED_PAYMENTS || listing.records.len() > MAX_PAYMENTS {
            listing.gap = Some(Gap::TooMany);
        }
        let named = unlisted.iter().take(MAX_NAMED_PAYMENTS);
        let fetched =
            try_join_all(named.map(|id| self.look_up(self.target(Api::Payments), id))).await?;
        let mut absent = None;
        for (id, fetched) in unlisted.into_iter().zip(fetched) {
            match fetched {
                Lookup::Found(raw) => listing.take(self.read_payment(&raw, order)),
                Lookup::Missing | Lookup::Evaded => absent = Some(id),
            }
        }
        let mut captured = captured(listing.whole(Api::Payments, "payments")?);
        match (&mut captured, absent) {
            (Captured::None, Some(id)) => {
                let (id, order) = (id.clone(), order.id.clone());
                let payment = PaymentRef {
                    id,
                    order,
                    account: None,
                    paid_at: None,
                };
                let cause = "the order names it, but the payment gateway does not show it";
                captured = Captured::Unclear(Unclear::about(payment, None, cause));
            }
            (Captured::One(paid), Some(_)) => {
                paid.doubts
                    .push("The order names another payment, which the gateway does not show.");
            }
            _ => {}
        }
        Ok(captured)
    }

    fn read_payment(&self, raw: &RawPayment, order: &Order) -> Read<Candidate> {
        let named = order.payments.iter().any(|id| raw.is(id));
        let Some(tie) = raw.tie(&order.id, named, self.payer(&raw.payer)) else {
            return Read::Skip;
        };
        let total = gross(&raw.total_amount, &raw.amount, &raw.tax_amount);
        Read::when(true, || {
            Some(Candidate {
                reference: PaymentRef {
                    id: raw.id.id()?,
                    order: order.id.clone(),
                    account: raw.account.id(),
                    paid_at: raw.payment_date.time(),
                },
                tie,
                status: raw.status.term(&self.settings(Api::Payments).states),
                method: raw.method(),
                paid_by: match raw.payment_method.objects.as_slice() {
                    [only] => only.in_words(),
                    _ => None,
                },
                total,
                share: total.and_then(|total| raw.share(&order.id, total)),
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::Value;

    fn payment(fields: Value) -> RawPayment {
        serde_json::from_value(fields).unwrap()
    }

    fn euros(value: impl serde::Serialize) -> Value {
        json!({"unit": "EUR", "value": value})
    }

    #[test]
    fn a_payment_is_an_orders_by_its_items_type_and_its_payer_together() {
        use Payer::*;
        let typed = json!({"id": "o-1", "@referredType": "ProductOrder"});
        let bill = json!({"id": "o-1", "@referredType": "CustomerBill"});
        for (item, named, payer, expected) in [
            (&typed, false, Unnamed, "Some(Sure"),
            (
                &json!({"href": "/v4/productOrder/o-1"}),
                false,
                Unnamed,
                "Some(Sure",
            ),
            (&json!("O-1"), false, Customer, "Some(Sure"),
            (&json!("o-1"), true, Unnamed, "Some(Sure"),
            (&json!("o-1"), false, Unnamed, "Some(Doubtful"),
            (&typed, false, Somebody, "Some(Doubtful"),
            (&bill, true, Customer, "Some(Indirect"),
            (&bill, false, Customer, "None"),
            (
                &json!({"id": "o-1", "@referredType": "WorkOrder"}),
                false,
                Customer,
                "None",
            ),
            (
                &json!({"id": "o-1", "href": "/v4/customerBill/o-1"}),
                false,
                Customer,
                "None",
            ),
            (&json!("o-1"), false, Somebody, "None"),
            (&typed, true, AnotherCustomer, "None"),
        ] {
            let raw = payment(json!({"paymentItem": [{"item": item}]}));
            let tie = format!("{:?}", raw.tie(&"o-1".parse().unwrap(), named, payer));
            assert!(tie.starts_with(expected), "{item} {named} {payer:?}: {tie}");
        }
    }

    #[test]
    fn an_amount_that_cannot_be_read_is_neither_zero_nor_the_whole() {
        for (fields, expected) in [
            (
                json!({"amount": euros(5), "taxAmount": euros(1)}),
                Some("EUR 6.00"),
            ),
            (json!({"amount": euros(5)}), Some("EUR 5.00")),
            (json!({"amount": euros(5), "taxAmount": euros("n/a")}), None),
            (json!({"amount": euros(5), "totalAmount": "6 EUR"}), None),
            (
                json!({"totalAmount": euros(9), "paymentItem": {"item": "o-1"}}),
                Some("EUR 9.00"),
            ),
            (
                json!({
                    "totalAmount": euros(9), "paymentItem": {"item": "o-1", "amount": euros(4)},
                }),
                Some("EUR 4.00"),
            ),
            (
                json!({"totalAmount": euros(9), "paymentItem": {"item": "o-1", "totalAmount": 4}}),
                None,
            ),
            (
                json!({"totalAmount": euros(9), "paymentItem": [{"item": "o-1"}, {"item": "o-2"}]}),
                None,
            ),
        ] {
            let raw = payment(fields.clone());
            let total = gross(&raw.total_amount, &raw.amount, &raw.tax_amount);
            let share = total.and_then(|total| raw.share(&"o-1".parse().unwrap(), total));
            assert_eq!(
                share.map(|share| share.to_string()).as_deref(),
                expected,
                "{fields}"
            );
        }
    }

    #[test]
    fn a_method_is_named_without_a_number_that_could_be_spent() {
        for (method, words) in [
            (json!({"@type": "BankCard", "brand": "Visa"}), "Card, Visa"),
            (json!({"name": "Visa ending 4242"}), "Visa ending 4242"),
            (json!({"@type": "bankCard", "name": "4111 1111"}), "Card"),
            (
                json!({"@referredType": "Voucher", "name": "ABC"}),
                "Voucher",
            ),
            (json!({"@type": "PaymentMethodRef", "id": "m-1"}), ""),
        ] {
            let named = RawMethod::deserialize(method).unwrap().in_words();
            assert_eq!(named, UpstreamText::new(words));
        }
    }

    #[test]
    fn a_method_is_repeated_by_reference_or_without_card_data_or_not_at_all() {
        let reference = Method::Reference("m-1".parse().unwrap());
        let voucher = json!({"@type": "Voucher", "code": "V-1"});
        for (method, expected) in [
            (
                json!({"id": "m-1", "cardNumber": "4111"}),
                reference.clone(),
            ),
            (json!({"href": "/paymentMethod/m-1"}), reference.clone()),
            (json!("m-1"), reference),
            (
                json!({"@type": "Voucher", "code": "V-1", "pin": "1"}),
                Method::Value(voucher),
            ),
            (
                json!({"@type": "BankCard", "cardNumber": "4111"}),
                Method::Unusable,
            ),
            (json!([{"id": "m-1"}, {"id": "m-2"}]), Method::Unusable),
            (json!(null), Method::Unstated),
        ] {
            assert_eq!(payment(json!({"paymentMethod": method})).method(), expected);
        }
    }
}
