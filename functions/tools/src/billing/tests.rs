use super::{Charges, Statement};
use atf_domain::Money;
use atf_domain::order::Named;
use atf_domain::states::{BillState, LineKind, LineKind::*};
use atf_upstream::tmf::bills::{Bill, Days, Line};
use atf_upstream::{Gap, Listing};

fn euros(amount: &str) -> Option<Money> {
    Some(Money::new(amount.parse().ok()?, "EUR".parse().unwrap()))
}

fn days(from: &str, to: &str) -> Option<Days> {
    Some(Days {
        from: from.parse().unwrap(),
        to: to.parse().unwrap(),
    })
}

fn line(kind: LineKind, product: &str, amount: &str) -> Line {
    Line {
        name: Some(format!("{product} {kind}").into()),
        kind,
        product: Some(Named {
            id: product.parse().unwrap(),
            name: None,
        }),
        period: None,
        date: None,
        gross: euros(amount),
        net: None,
    }
}

fn bill(total: &str) -> Bill {
    Bill {
        id: "b".parse().unwrap(),
        account: "a".parse().unwrap(),
        number: None,
        date: None,
        period: days("2030-03-01", "2030-03-31"),
        due: "2030-04-14".parse().ok(),
        state: BillState::Settled,
        irregular: None,
        is_payable: true,
        gross: euros(total),
        net: None,
        amount_due: None,
        remaining: None,
        payments: Vec::new(),
    }
}

fn charges(total: &str, records: Vec<Line>) -> Charges {
    Charges::new(bill(total), Some(Listing { records, gap: None }))
}

fn partly(total: &str, records: Vec<Line>) -> Charges {
    Charges::new(
        bill(total),
        Some(Listing {
            records,
            gap: Some(Gap::Interrupted),
        }),
    )
}

fn findings(current: Charges, previous: Charges) -> Vec<String> {
    let statement = Statement {
        earlier: vec![previous.bill.clone()],
        current,
        previous: Some(previous),
        may_lack_bills: false,
        today: "2030-04-20".parse().unwrap(),
    };
    statement
        .findings()
        .iter()
        .map(|it| format!("{}: {}", it.code, it.detail))
        .collect()
}

fn usual() -> Vec<Line> {
    vec![
        line(Recurring, "fibre", "30"),
        line(Discount, "fibre", "-5"),
        line(Recurring, "tv", "10"),
    ]
}

#[test]
fn a_bill_like_the_one_before_has_no_finding() {
    assert_eq!(
        findings(charges("35", usual()), charges("35", usual())),
        [""; 0]
    );
}

#[test]
fn each_cause_of_a_difference_is_named_with_its_amount() {
    let lines = vec![
        line(Recurring, "fibre", "32"),
        Line {
            period: days("2030-03-20", "2030-03-31"),
            ..line(Recurring, "mobile", "6")
        },
        line(Usage, "mobile", "7.50"),
        line(Usage, "fibre", "0"),
        line(OneOff, "kit", "40"),
    ];
    assert_eq!(
        findings(charges("85.50", lines), charges("35", usual())),
        [
            "TOTAL_CHANGED: The total of EUR 85.50 is EUR 50.50 higher than the EUR 35.00 of the \
             bill before.",
            "NEW_PRODUCT: mobile recurring is new on this bill, at EUR 6.00.",
            "PRODUCT_ENDED: tv recurring is no longer billed, and was EUR 10.00.",
            "PRICE_CHANGED: fibre recurring is EUR 32.00, and was EUR 30.00.",
            "DISCOUNT_ENDED: fibre discount took off EUR 5.00, and is gone.",
            "PART_PERIOD: mobile recurring is billed from 2030-03-20 to 2030-03-31, which is no \
             whole period, at EUR 6.00.",
            "USAGE_OUTSIDE_ALLOWANCE: Usage is charged at EUR 7.50, against none on the bill \
             before; the largest line is mobile usage, at EUR 7.50.",
            "ONE_OFF_CHARGE: kit one_off is charged once, at EUR 40.00.",
        ]
    );
}

#[test]
fn what_could_not_be_read_has_neither_ended_nor_begun() {
    let half = || partly("35", vec![line(Recurring, "fibre", "15")]);
    let unread = |lines| format!("INCOMPLETE_VIEW: Not all {lines} could be read.");
    assert_eq!(
        findings(half(), charges("35", usual())),
        [unread("of this bill's lines")]
    );
    assert_eq!(
        findings(charges("35", usual()), half()),
        [unread("lines of the bill before")]
    );
    let without_lines = charges("35", Vec::new());
    assert_eq!(
        findings(without_lines, charges("35", usual())),
        [unread("of this bill's lines")]
    );

    let unknown = usual()
        .into_iter()
        .map(|it| Line {
            kind: Unknown,
            ..it
        })
        .collect();
    assert_eq!(
        findings(charges("35", unknown), charges("35", usual())),
        ["INCOMPLETE_VIEW: Some lines are of an unknown kind."]
    );
}

#[test]
fn lines_add_up_with_either_sign_of_a_credit_and_with_tax_rounded_once() {
    let positive = charges(
        "25",
        vec![line(Recurring, "fibre", "30"), line(Discount, "fibre", "5")],
    );
    assert_eq!(
        positive.lines[1].amount.unwrap().money,
        euros("-5").unwrap()
    );
    let taxed = |amount| Line {
        net: euros("0.04"),
        ..line(Recurring, "fibre", amount)
    };
    let records = vec![taxed("0.05"); 10];
    let rounded = Bill {
        net: euros("0.40"),
        ..bill("0.48")
    };
    let rounded = Charges::new(rounded, Some(Listing { records, gap: None }));
    for agreeing in [positive, rounded] {
        assert_eq!(agreeing.agreement, super::charges::Agreement::AddsUp);
    }
    assert_eq!(
        findings(charges("36", usual()), charges("36", usual())),
        [
            "LINES_DO_NOT_ADD_UP: The lines come to EUR 35.00, and the bill states EUR 36.00.",
            "INCOMPLETE_VIEW: The lines of the bill before do not add up."
        ]
    );
    let unreadable = || {
        charges(
            "35",
            vec![line(Recurring, "fibre", "35"), line(Recurring, "tv", "?")],
        )
    };
    assert_eq!(
        findings(unreadable(), unreadable()),
        ["INCOMPLETE_VIEW: Its lines could not be added up."]
    );
}

#[test]
fn a_month_billed_ahead_or_a_short_month_is_no_part_period() {
    for (from, to, is_part) in [
        ("2030-04-01", "2030-04-30", false),
        ("2030-02-01", "2030-03-01", false),
        ("2030-01-31", "2030-02-27", false),
        ("2030-02-28", "2030-03-30", false),
        ("2030-04-01", "2030-06-30", false),
        ("2030-03-04", "2030-03-31", true),
        ("2030-03-20", "2030-04-30", true),
    ] {
        let lines = || {
            vec![Line {
                period: days(from, to),
                ..line(Recurring, "tv", "10")
            }]
        };
        let found = findings(charges("10", lines()), charges("10", lines()));
        assert_eq!(!found.is_empty(), is_part, "{from} to {to}: {found:?}");
    }
}

#[test]
fn what_is_unpaid_is_told_as_billing_states_it() {
    let (mut now, mut before) = (charges("35", usual()), charges("35", usual()));
    (before.bill.state, before.bill.remaining) = (BillState::PartiallyPaid, euros("12"));
    (now.bill.state, now.bill.amount_due) = (BillState::Sent, euros("47"));
    assert_eq!(
        findings(now, before),
        [
            "UNPAID_BALANCE: The amount due, EUR 47.00, is more than this bill's EUR 35.00; Bill b \
             is partially_paid, with EUR 12.00 remaining.",
            "PAYMENT_OVERDUE: It was due on 2030-04-14, and is sent, and not settled.",
        ]
    );
}

fn named(name: &str, line: Line) -> Line {
    Line {
        name: Some(name.to_owned().into()),
        ..line
    }
}

#[test]
fn charges_are_matched_by_product_and_name_whatever_month_the_name_gives() {
    let loyalty = || named("Loyalty", line(Discount, "fibre", "-12"));
    let rental = |name| Line {
        product: None,
        ..named(name, line(Recurring, "-x", "9"))
    };
    let plan = || line(Recurring, "fibre", "30");
    let before = vec![
        plan(),
        loyalty(),
        named("Welcome 6/6", line(Credit, "fibre", "-10")),
        rental("Line rental March"),
        rental("Miete März"),
    ];
    let now = vec![
        plan(),
        loyalty(),
        named("Static address", line(Recurring, "fibre", "5")),
        rental("Line rental April 2030"),
        rental("Miete Mai"),
    ];
    assert_eq!(
        findings(charges("41", now), charges("26", before))[1..],
        [
            "NEW_PRODUCT: Static address is new on this bill, at EUR 5.00.",
            "DISCOUNT_ENDED: Welcome 6/6 took off EUR 10.00, and is gone."
        ]
    );
}

#[test]
fn a_charge_that_would_make_a_bill_add_up_is_not_called_new() {
    let short = charges("35", usual()[..2].to_vec());
    assert_eq!(
        findings(charges("35", usual()), short),
        ["INCOMPLETE_VIEW: The lines of the bill before do not add up."]
    );
}

#[test]
fn a_first_bill_is_for_a_part_period_although_its_line_is_as_long() {
    let period = days("2030-03-20", "2030-03-31");
    let first = || {
        let mut first = charges(
            "12",
            vec![Line {
                period,
                ..line(Recurring, "tv", "12")
            }],
        );
        first.bill.period = period;
        first
    };
    assert!(findings(first(), first())[0].starts_with("PART_PERIOD"));
    assert_eq!(
        findings(charges("30", vec![line(Recurring, "tv", "30")]), first())[1],
        "PRICE_CHANGED: tv recurring is EUR 30.00, and was EUR 12.00, for part of a period."
    );
}

#[test]
fn a_balance_that_is_paid_or_in_credit_or_a_bill_on_hold_is_no_debt() {
    for carried in [&["-20"][..], &["48", "-48"]] {
        let lines = carried
            .iter()
            .map(|amount| line(CarriedForward, "account", amount));
        let mut now = charges("35", lines.chain(usual()).collect());
        let mut before = charges("35", usual());
        (now.bill.state, now.bill.remaining) = (BillState::OnHold, euros("35"));
        before.bill.state = BillState::Unknown;
        assert_eq!(findings(now, before), [""; 0]);
    }
}

#[test]
fn a_balance_in_the_total_is_a_cause_and_an_unsigned_payment_is_no_debt() {
    let with = |total, more: Vec<Line>| charges(total, more.into_iter().chain(usual()).collect());
    let balance = || line(CarriedForward, "account", "48");
    assert_eq!(
        findings(with("83", vec![balance()]), charges("35", usual()))[1..],
        ["UNPAID_BALANCE: Earlier bills leave EUR 48.00."]
    );
    let mut before = charges("35", usual());
    before.bill.state = BillState::Unknown;
    assert_eq!(
        findings(
            with("35", vec![balance(), line(Payment, "account", "48")]),
            before
        ),
        [""; 0]
    );
}

#[test]
fn a_credit_does_not_hide_an_ended_discount_and_a_second_number_is_no_price_rise() {
    let mobile = |name| Line {
        product: None,
        ..named(name, line(Recurring, "-x", "20"))
    };
    let before = vec![mobile("Mobile 0171 111"), line(Discount, "fibre", "-10")];
    let now = vec![
        mobile("Mobile 0171 111"),
        mobile("Mobile 0171 222"),
        line(Credit, "fibre", "-15"),
    ];
    assert_eq!(
        findings(charges("25", now), charges("10", before))[1..],
        [
            "NEW_PRODUCT: Mobile 0171 222 is new on this bill, at EUR 20.00.",
            "DISCOUNT_ENDED: fibre discount took off EUR 10.00, and is gone.",
            "CREDIT: fibre credit is a credit of EUR 15.00."
        ]
    );
}

#[test]
fn a_returned_debit_is_owed_and_rounded_tax_hides_no_balance() {
    let owed = "UNPAID_BALANCE: Earlier bills leave EUR 48.00.".to_owned();
    let balance = || line(CarriedForward, "account", "48");
    let debits = ["-48", "48"].map(|amount| line(Payment, "account", amount));
    let returned = [balance()].into_iter().chain(debits).chain(usual());
    assert!(findings(charges("83", returned.collect()), charges("35", usual())).contains(&owed));

    let with_net = |line: Line| Line {
        net: line.gross,
        ..line
    };
    let records = usual()
        .into_iter()
        .chain([balance()])
        .map(with_net)
        .collect();
    let bill = Bill {
        net: euros("83"),
        ..bill("83.01")
    };
    let rounded = Charges::new(bill, Some(Listing { records, gap: None }));
    assert!(findings(rounded, charges("35", usual())).contains(&owed));
}

#[test]
fn a_paid_balance_with_no_net_amount_is_not_in_the_total() {
    let own = usual().into_iter().map(|it| Line {
        net: it.gross,
        ..it
    });
    let listed = [CarriedForward, Payment].map(|kind| Line {
        net: euros("0"),
        ..line(kind, "account", "48")
    });
    let bill = Bill {
        net: euros("35"),
        ..bill("35")
    };
    let records = own.chain(listed).collect();
    let now = Charges::new(bill, Some(Listing { records, gap: None }));
    assert_eq!(findings(now, charges("35", usual())), [""; 0]);
}
