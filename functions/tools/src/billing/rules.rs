//! The rules for a bill. Each says what was observed, and none that a charge is right or wrong.

use super::Statement;
use super::charges::{Agreement, Amount, Charge, Charges};
use super::matching::{self, pairs, total};
use atf_domain::states::BillState::{New, OnHold, PartiallyPaid, Sent, Settled};
use atf_domain::states::LineKind::{self, *};
use atf_domain::text::{first_few, visible_line};
use atf_domain::{Decimal, Money};
use atf_registry::tools::get_bills::Finding;
use atf_registry::tools::parts::Severity::{self, Info, Warning};
use atf_upstream::tmf::bills::{Bill, Days};
use chrono::{Days as DayCount, Months};

/// Of a name in a finding, in characters.
const MAX_NAME: usize = 40;

enum Test {
    Whole(fn(&Statement) -> Vec<String>),
    /// This bill's charges, and those of the one before.
    Pair(fn(&Charges, &Charges) -> Vec<String>),
}
use Test::{Pair, Whole};

const RULES: [(&str, Severity, Test); 13] = [
    ("TOTAL_CHANGED", Info, Pair(total_changed)),
    (
        "NEW_PRODUCT",
        Info,
        Pair(|now, before| only_on(now, before, "is new on this bill, at")),
    ),
    (
        "PRODUCT_ENDED",
        Info,
        Pair(|now, before| only_on(before, now, "is no longer billed, and was")),
    ),
    ("PRICE_CHANGED", Info, Pair(price_changed)),
    ("DISCOUNT_ENDED", Info, Pair(discount_ended)),
    ("PART_PERIOD", Info, Whole(part_period)),
    ("USAGE_OUTSIDE_ALLOWANCE", Info, Whole(usage)),
    (
        "ONE_OFF_CHARGE",
        Info,
        Whole(|it| each(&it.current, OneOff, "is charged once, at")),
    ),
    (
        "CREDIT",
        Info,
        Whole(|it| each(&it.current, Credit, "is a credit of")),
    ),
    ("UNPAID_BALANCE", Warning, Whole(unpaid_balance)),
    ("PAYMENT_OVERDUE", Warning, Whole(overdue)),
    ("LINES_DO_NOT_ADD_UP", Warning, Whole(not_adding_up)),
    ("INCOMPLETE_VIEW", Info, Whole(incomplete)),
];

pub(super) fn apply(statement: &Statement) -> Vec<Finding> {
    let finding = |(code, severity, test)| {
        let observed = match test {
            Whole(test) => test(statement),
            Pair(test) => test(&statement.current, statement.previous.as_ref()?),
        };
        let detail = || format!("{}.", first_few(observed.clone(), "; "));
        (!observed.is_empty()).then(|| Finding {
            code,
            severity,
            detail: detail(),
        })
    };
    RULES.into_iter().filter_map(finding).collect()
}

impl Charge {
    fn label(&self) -> String {
        let own = self.name.as_ref().map(ToString::to_string);
        let name = own.or(self.product.as_ref().map(ToString::to_string));
        visible_line(name.as_deref().unwrap_or("A line without a name"), MAX_NAME)
    }

    fn is_part_period(&self, bill: &Bill) -> bool {
        let length = |days: Days| (days.to - days.from).num_days();
        // A first or a last bill is itself for part of a month, and so says nothing of the cycle.
        let cycle = bill
            .period
            .map(length)
            .filter(|days| matches!(days, 6 | 7 | 13 | 14 | 27..));
        let is_part = |days: Days| !is_months(days) && cycle != Some(length(days));
        self.kind == Recurring && self.period.is_some_and(is_part)
    }
}

/// Whether it is a whole number of months, with or without its last day.
fn is_months(Days { from, to }: Days) -> bool {
    let ends = [Some(to), to.checked_add_days(DayCount::new(1))];
    let spans = |months| {
        ends.into_iter().flatten().any(|end| {
            from.checked_add_months(months) == Some(end)
                || end.checked_sub_months(months) == Some(from)
        })
    };
    (1..=12).map(Months::new).any(spans)
}

fn words(amount: Option<Amount>) -> String {
    amount.map_or("an amount that is not known".into(), |it| it.to_string())
}

fn label(lines: &[&Charge]) -> String {
    lines.first().map(|it| it.label()).unwrap_or_default()
}

fn is_zero(amount: Option<Amount>) -> bool {
    amount.is_some_and(|it| it.money.amount().is_zero())
}

/// Whether another bill surely lacks the charge of these lines. A line of no known kind may be it,
/// if it is the same product's and has the same sign.
fn lacks(charges: &Charges, lines: &[&Charge]) -> bool {
    let is_reduction = |it: &Charge| matches!(it.kind, Discount | Credit);
    let may_be = |other: &Charge, line: &Charge| {
        let ((product, name), (own_product, own_name)) = (other.key(), line.key());
        let is_negative = other.amount.map(|it| it.money.amount() < Decimal::ZERO);
        product == own_product
            && (name == own_name || product.is_some() && is_negative != Some(!is_reduction(line)))
    };
    let signed = total(lines).map(|it| match lines.iter().any(|it| is_reduction(it)) {
        true => it.with(-it.money.amount().abs()),
        false => it,
    });
    let mut unknown = charges.of_kind(Unknown);
    !(charges.may_hide(signed) || unknown.any(|other| lines.iter().any(|it| may_be(other, it))))
}

fn total_changed(now: &Charges, before: &Charges) -> Vec<String> {
    let change = [false, true].into_iter().find_map(|before_tax| {
        let [now, then] =
            [now, before].map(|it| Amount::of(it.bill.gross, it.bill.net, before_tax));
        Some((now?, then?, now?.minus(then?)?))
    });
    let change = change.filter(|(.., by)| !is_zero(Some(*by)));
    Vec::from_iter(change.map(|(now, then, by)| {
        let way = if by.money.amount() > Decimal::ZERO {
            "higher"
        } else {
            "lower"
        };
        format!(
            "The total of {now} is {} {way} than the {then} of the bill before",
            by.abs().money
        )
    }))
}

/// The regular charges that one bill has, and the other surely lacks.
fn only_on(one: &Charges, other: &Charges, verb: &str) -> Vec<String> {
    let only = pairs(one, other, &[Recurring]).into_iter();
    let only = only.filter(|it| it.before.is_empty() && lacks(other, &it.now));
    only.map(|it| format!("{} {verb} {}", label(&it.now), words(total(&it.now))))
        .collect()
}

fn price_changed(now: &Charges, before: &Charges) -> Vec<String> {
    let changed = |pair: matching::Pair| {
        let (new, was) = (total(&pair.now)?, total(&pair.before)?);
        let was_part = pair.before.iter().any(|it| it.is_part_period(&before.bill));
        let why = if was_part {
            ", for part of a period"
        } else {
            ""
        };
        let differs = now.is_whole && before.is_whole && !is_zero(Some(new.minus(was)?));
        differs.then(|| format!("{} is {new}, and was {was}{why}", label(&pair.now)))
    };
    pairs(now, before, &[Recurring])
        .into_iter()
        .filter_map(changed)
        .collect()
}

/// Some systems call every reduction a credit.
fn discount_ended(now: &Charges, before: &Charges) -> Vec<String> {
    let ended = |pair: matching::Pair| {
        let (name, was) = (label(&pair.before), total(&pair.before).map(Amount::abs));
        if pair.now.is_empty() {
            let is_gone = lacks(now, &pair.before);
            return is_gone.then(|| format!("{name} took off {}, and is gone", words(was)));
        }
        let left = total(&pair.now)?.abs();
        let has_shrunk = now.is_whole && was?.minus(left)?.money.amount() > Decimal::ZERO;
        has_shrunk.then(|| format!("{name} took off {}, and now {left}", words(was)))
    };
    pairs(now, before, &[Discount, Credit])
        .into_iter()
        .filter_map(ended)
        .collect()
}

fn part_period(statement: &Statement) -> Vec<String> {
    let Charges { bill, lines, .. } = &statement.current;
    let part = |line: &Charge| {
        let Days { from, to } = line.period.filter(|_| line.is_part_period(bill))?;
        let (name, amount) = (line.label(), words(line.amount));
        Some(format!(
            "{name} is billed from {from} to {to}, which is no whole period, at {amount}"
        ))
    };
    lines.iter().filter_map(part).collect()
}

fn usage(statement: &Statement) -> Vec<String> {
    fn charged(charges: &Charges) -> Vec<&Charge> {
        charges
            .of_kind(Usage)
            .filter(|it| !is_zero(it.amount))
            .collect()
    }
    let (now, lines) = (&statement.current, charged(&statement.current));
    let Some(largest) = lines.first() else {
        return Vec::new();
    };
    let known = statement
        .previous
        .as_ref()
        .filter(|it| it.is_whole && it.of_kind(Unknown).next().is_none());
    let before = known.map(|it| match &charged(it)[..] {
        [] => ", against none on the bill before".into(),
        lines => format!(", against {} on the bill before", words(total(lines))),
    });
    let least = if now.is_whole { "" } else { "at least " };
    let (all, before) = (words(total(&lines)), before.unwrap_or_default());
    vec![
        format!("Usage is charged at {least}{all}{before}"),
        format!(
            "the largest line is {}, at {}",
            largest.label(),
            words(largest.amount)
        ),
    ]
}

fn each(charges: &Charges, kind: LineKind, verb: &str) -> Vec<String> {
    let lines = charges.of_kind(kind).filter(|it| !is_zero(it.amount));
    let size = |it: &Charge| {
        if kind == Credit {
            it.amount.map(Amount::abs)
        } else {
            it.amount
        }
    };
    lines
        .map(|it| format!("{} {verb} {}", it.label(), words(size(it))))
        .collect()
}

/// What billing states as left of a bill that the customer has had, and has not settled.
fn left(bill: &Bill) -> Option<String> {
    let is_owed = |amount: &Money| amount.amount() > Decimal::ZERO;
    match (bill.state, bill.remaining) {
        (Settled | New | OnHold, _) => None,
        (state, Some(amount)) => {
            is_owed(&amount).then(|| format!("{state}, with {amount} remaining"))
        }
        (state @ (Sent | PartiallyPaid), None) => Some(format!("{state}, and not settled")),
        (_, None) => None,
    }
}

fn unpaid_balance(statement: &Statement) -> Vec<String> {
    let bill = &statement.current.bill;
    let is_more = |(due, total): &(Money, Money)| {
        due.amount_in(total.currency())
            .is_some_and(|due| due > total.amount())
    };
    let due = (bill.amount_due.zip(bill.gross).filter(is_more))
        .map(|(due, total)| format!("The amount due, {due}, is more than this bill's {total}"));
    // A balance that is listed only for information may have been paid since.
    let is_settled = statement
        .previous
        .as_ref()
        .is_some_and(|it| it.bill.state == Settled);
    let counts = !is_settled || statement.current.totals_all;
    let is_owed =
        |left: &Option<Amount>| counts && left.is_none_or(|it| it.money.amount() > Decimal::ZERO);
    let carried = (statement.current.carried().filter(is_owed))
        .map(|it| format!("Earlier bills leave {}", words(it)));
    let earlier = statement.earlier.iter();
    let earlier = earlier.filter_map(|it| Some(format!("Bill {} is {}", it.named(), left(it)?)));
    due.into_iter().chain(carried).chain(earlier).collect()
}

fn overdue(statement: &Statement) -> Vec<String> {
    let bill = &statement.current.bill;
    let due = bill
        .due
        .filter(|day| *day < statement.today && bill.is_payable);
    Vec::from_iter(
        due.zip(left(bill))
            .map(|(day, left)| format!("It was due on {day}, and is {left}")),
    )
}

fn not_adding_up(statement: &Statement) -> Vec<String> {
    match statement.current.agreement {
        Agreement::Differs { lines, total } => {
            vec![format!(
                "The lines come to {lines}, and the bill states {total}"
            )]
        }
        _ => Vec::new(),
    }
}

fn incomplete(statement: &Statement) -> Vec<String> {
    let (now, before) = (&statement.current, statement.previous.as_ref());
    let is_regular = now.bill.irregular.is_none();
    let has_unknown = |it: &Charges| it.of_kind(Unknown).next().is_some();
    let gaps = [
        (!now.is_whole, "Not all of this bill's lines could be read"),
        (
            now.is_whole && now.agreement == Agreement::Unchecked,
            "Its lines could not be added up",
        ),
        (
            !is_regular,
            "It is no regular bill, and is compared with none",
        ),
        (
            statement.may_lack_bills,
            "Not all of the account's bills could be put in order",
        ),
        (
            is_regular && before.is_none(),
            "No earlier bill was found to compare it with",
        ),
        (
            before.is_some_and(|it| !it.is_whole),
            "Not all lines of the bill before could be read",
        ),
        (
            before.is_some_and(|it| matches!(it.agreement, Agreement::Differs { .. })),
            "The lines of the bill before do not add up",
        ),
        (
            has_unknown(now) || before.is_some_and(has_unknown),
            "Some lines are of an unknown kind",
        ),
    ];
    let gaps: Vec<_> = gaps
        .into_iter()
        .filter(|(holds, _)| *holds)
        .map(|(_, gap)| gap)
        .collect();
    // Every gap is told, so they go as one observation.
    Vec::from_iter((!gaps.is_empty()).then(|| gaps.join(". ")))
}
