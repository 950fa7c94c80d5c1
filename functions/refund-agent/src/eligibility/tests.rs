use super::Position;
use atf_domain::config::Refunds;
use atf_domain::payment::{Method, Paid};
use atf_domain::refund::{Payment, Refund, Repayments, TOO_OLD, UnlinkedRefund};
use atf_domain::states::{OrderState, PaymentStatus};
use atf_domain::{Id, Money, Time};
use atf_platform::clock::seconds;
use serde_json::json;

const DAY: i64 = 86_400;
const TOO_MUCH: &str = "That is more than remains to refund.";
const UNPAYABLE: &str = "That amount cannot be paid.";
const NOTHING_LEFT: &str = "Nothing remains to refund.";

fn now() -> Time {
    "2026-03-01T12:00:00Z".parse().unwrap()
}

fn id(text: &str) -> Id {
    text.parse().unwrap()
}

/// From text such as `EUR 12.50`.
fn money(text: &str) -> Money {
    let (currency, amount) = text.split_once(' ').unwrap();
    Money::new(amount.parse().unwrap(), currency.parse().unwrap())
}

/// Paid yesterday, for this order alone.
fn paid(amount: &str) -> Paid {
    let total = money(amount);
    Paid {
        paid_by: None,
        payment: Payment {
            id: id("pay"),
            order: id("order"),
            account: id("account"),
            method: Some(id("card")),
            status: PaymentStatus::Done,
            paid_at: Some(now() - seconds(DAY)),
            total,
            share: Some(total),
        },
        share: total,
        method: Method::Reference(id("card")),
        doubts: Vec::new(),
    }
}

fn position(paid: Paid, refunds: Repayments) -> Position {
    Position::Paid {
        state: OrderState::Completed,
        paid: Box::new(paid),
        refunds,
    }
}

fn unrefunded(paid: Paid) -> Position {
    position(paid, Repayments::default())
}

fn repaid(amount: &str, status: PaymentStatus) -> Repayments {
    let mut refunds = Repayments::default();
    refunds.add(Refund {
        id: id("earlier"),
        status,
        amount: money(amount),
        task: None,
        order: None,
        made: None,
    });
    refunds
}

/// The rule against a refund, under the default settings.
fn objection<'a>(position: &'a Position, amount: Option<&str>) -> Option<&'a str> {
    position
        .assess(amount.map(money), &Refunds::default(), now())
        .err()
}

#[test]
fn an_order_without_a_payment_is_refused_with_its_own_reason() {
    let position = Position::Without("Nothing was captured.".into());
    assert_eq!(objection(&position, None), Some("Nothing was captured."));
    assert_eq!((position.remaining(), position.caveat()), (None, None));
}

#[test]
fn a_refund_that_no_rule_bars_gives_the_payment_to_refund() {
    let position = unrefunded(paid("EUR 20"));
    let assessed = position.assess(None, &Refunds::default(), now());
    assert_eq!(assessed, Ok(&paid("EUR 20")));
    assert_eq!(position.caveat(), None);
}

#[test]
fn an_amount_must_be_payable_in_the_payments_currency_and_within_it() {
    for (total, asked, expected) in [
        ("EUR 20", "EUR 0.01", None),
        ("EUR 20", "EUR 20", None),
        ("EUR 20", "EUR 20.01", Some(TOO_MUCH)),
        ("EUR 20", "EUR 0", Some(UNPAYABLE)),
        ("EUR 20", "EUR -5", Some(UNPAYABLE)),
        ("EUR 20", "EUR 1.005", Some(UNPAYABLE)),
        (
            "EUR 20",
            "USD 5",
            Some("The payment is in another currency."),
        ),
        ("JPY 5000", "JPY 1234", None),
        ("JPY 5000", "JPY 1.5", Some(UNPAYABLE)),
        ("KWD 10.500", "KWD 1.005", None),
        ("KWD 10.500", "KWD 1.0005", Some(UNPAYABLE)),
    ] {
        assert_eq!(
            objection(&unrefunded(paid(total)), Some(asked)),
            expected,
            "{asked}"
        );
    }
}

#[test]
fn an_earlier_refund_lowers_what_remains_unless_it_failed() {
    for (earlier, status, remaining, expected) in [
        ("EUR 5", PaymentStatus::Done, "EUR 15", None),
        ("EUR 6", PaymentStatus::Done, "EUR 14", Some(TOO_MUCH)),
        ("EUR 6", PaymentStatus::Pending, "EUR 14", Some(TOO_MUCH)),
        ("EUR 6", PaymentStatus::Failed, "EUR 20", None),
        ("EUR 20", PaymentStatus::Done, "EUR 0", Some(NOTHING_LEFT)),
        ("USD 1", PaymentStatus::Done, "EUR 0", Some(NOTHING_LEFT)),
    ] {
        let position = position(paid("EUR 20"), repaid(earlier, status));
        assert_eq!(position.remaining(), Some(money(remaining)));
        assert_eq!(
            objection(&position, Some("EUR 15")),
            expected,
            "{earlier} {status}"
        );
    }
}

#[test]
fn no_amount_means_what_remains_and_not_what_was_paid() {
    let position = position(paid("EUR 20"), repaid("EUR 6", PaymentStatus::Done));
    assert_eq!(objection(&position, None), None);
}

#[test]
fn an_order_is_capped_by_its_share_of_a_larger_payment() {
    let mut shared = paid("EUR 20");
    shared.payment.total = money("EUR 100");
    assert_eq!(
        objection(&unrefunded(shared), Some("EUR 21")),
        Some(TOO_MUCH)
    );
}

#[test]
fn a_payment_must_have_a_date_within_the_window() {
    let rules = Refunds {
        window_days: 30,
        ..Refunds::default()
    };
    for (age, expected) in [
        (Some(30 * DAY), None),
        (Some(30 * DAY + 1), Some(TOO_OLD)),
        (None, Some("The payment has no date.")),
    ] {
        let mut dated = paid("EUR 20");
        dated.payment.paid_at = age.map(|age| now() - seconds(age));
        assert_eq!(
            unrefunded(dated).assess(None, &rules, now()).err(),
            expected
        );
    }
}

#[test]
fn an_orders_state_matters_only_where_states_are_listed() {
    let completed = unrefunded(paid("EUR 20"));
    let barred = "An order in this state cannot be refunded.";
    for (order_states, expected) in [
        (vec![], None),
        (vec![OrderState::Cancelled, OrderState::Completed], None),
        (vec![OrderState::Cancelled], Some(barred)),
    ] {
        let rules = Refunds {
            order_states,
            ..Refunds::default()
        };
        assert_eq!(completed.assess(None, &rules, now()).err(), expected);
    }
}

#[test]
fn a_payment_whose_method_cannot_be_repeated_needs_a_person() {
    let no_method = "The payment has no method that a refund could name, and needs a person.";
    for (method, expected) in [
        (Method::Value(json!({"@type": "Voucher"})), None),
        (Method::Unusable, Some(no_method)),
        (Method::Unstated, Some(no_method)),
    ] {
        let position = unrefunded(Paid {
            method,
            ..paid("EUR 20")
        });
        assert_eq!(objection(&position, None), expected);
    }
}

#[test]
fn a_doubt_or_an_unlinked_refund_is_a_caveat_and_bars_nothing() {
    let doubtful = Paid {
        doubts: vec!["The payer is unknown."],
        ..paid("EUR 20")
    };
    let mut unlinked = Repayments::default();
    unlinked.add_unlinked(UnlinkedRefund {
        id: id("elsewhere"),
        status: PaymentStatus::Done,
        amount: Some(money("EUR 20")),
        task: None,
        made: None,
    });
    for (refunds, words) in [
        (Repayments::default(), "payer"),
        (unlinked, "names no payment"),
    ] {
        let position = position(doubtful.clone(), refunds);
        assert!(position.caveat().unwrap().contains(words), "{words}");
        assert_eq!(objection(&position, Some("EUR 20")), None);
    }
}
