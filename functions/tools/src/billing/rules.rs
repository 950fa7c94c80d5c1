//! The rules for a bill. Each says what was observed, and none that a charge is right or wrong.

use super::Statement;
use super::charges::{Agreement, Amount, Charge, Charges, sum};
use atf_domain::states::BillState::{PartiallyPaid, Sent, Settled};
use atf_domain::states::LineKind::{self, *};
use atf_domain::text::{first_few, fold, visible_line};
use atf_domain::{Decimal, Money};
use atf_registry::tools::get_bills::Finding;
use atf_registry::tools::parts::Severity::{self, Info, Warning};
use atf_upstream::tmf::bills::{Bill, Days};
use chrono::{Days as DayCount, Months};
use std::collections::BTreeMap;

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

/// What lines of two bills are matched by.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Key<'a> {
    Product(&'a str),
    /// Without digits, which often give the month.
    Name(String),
}

impl Charge {
    fn key(&self) -> Key<'_> {
        let name = self.name.as_ref().map_or("", |it| it.as_str());
        match &self.product {
            Some(product) => Key::Product(product.id.as_str()),
            None => Key::Name(fold(name).replace(char::is_numeric, "")),
        }
    }

    fn label(&self) -> String {
        let own = self.name.as_ref().map(ToString::to_string);
        let name = own.or(self.product.as_ref().map(ToString::to_string));
        visible_line(name.as_deref().unwrap_or("A line without a name"), MAX_NAME)
    }

    fn is_part_period(&self, bill: &Bill) -> bool {
        let length = |days: Days| days.to - days.from;
        let is_part =
            |days: Days| !is_months(days) && bill.period.map(length) != Some(length(days));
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

fn by_key(charges: &Charges, kind: LineKind) -> BTreeMap<Key<'_>, Vec<&Charge>> {
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for line in charges.of_kind(kind) {
        groups.entry(line.key()).or_default().push(line);
    }
    groups
}

fn total(lines: &[&Charge]) -> Option<Amount> {
    sum(lines.iter().map(|it| it.amount))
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

/// Whether a line with this key may be a regular charge on the bill, or cannot be ruled out.
fn may_bill(charges: &Charges, key: &Key, kind: LineKind) -> bool {
    let is_it = |line: &Charge| (line.kind == kind || line.kind == Unknown) && line.key() == *key;
    !charges.is_whole || charges.lines.iter().any(is_it)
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
    let groups = by_key(one, Recurring).into_iter();
    let only = groups.filter(|(key, _)| !may_bill(other, key, Recurring));
    only.map(|(_, lines)| format!("{} {verb} {}", label(&lines), words(total(&lines))))
        .collect()
}

fn price_changed(now: &Charges, before: &Charges) -> Vec<String> {
    let earlier = by_key(before, Recurring);
    let changed = |(key, lines): (Key, Vec<&Charge>)| {
        let old = earlier.get(&key)?;
        let (new, was) = (total(&lines)?, total(old)?);
        let was_part = old.iter().any(|it| it.is_part_period(&before.bill));
        let why = if was_part {
            ", for part of a period"
        } else {
            ""
        };
        let differs = now.is_whole && before.is_whole && !is_zero(Some(new.minus(was)?));
        differs.then(|| format!("{} is {new}, and was {was}{why}", label(&lines)))
    };
    by_key(now, Recurring)
        .into_iter()
        .filter_map(changed)
        .collect()
}

fn discount_ended(now: &Charges, before: &Charges) -> Vec<String> {
    let present = by_key(now, Discount);
    let ended = |(key, lines): (Key, Vec<&Charge>)| {
        let (name, was) = (label(&lines), total(&lines).map(Amount::abs));
        let Some(left) = present.get(&key) else {
            // The product's own line of no known kind is no sign of its discount.
            let may_remain = |it: &Charge| {
                it.key() == key && it.amount.is_none_or(|it| it.money.amount() < Decimal::ZERO)
            };
            let is_gone = now.is_whole && !now.of_kind(Unknown).any(may_remain);
            return is_gone.then(|| format!("{name} took off {}, and is gone", words(was)));
        };
        let left = total(left)?.abs();
        let has_shrunk = now.is_whole && was?.minus(left)?.money.amount() > Decimal::ZERO;
        has_shrunk.then(|| format!("{name} took off {}, and now {left}", words(was)))
    };
    by_key(before, Discount)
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
        (Settled, _) => None,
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
    let carried = each(&statement.current, CarriedForward, "is carried forward, at");
    let earlier = statement.earlier.iter();
    let earlier = earlier.filter_map(|it| Some(format!("Bill {} is {}", it.named(), left(it)?)));
    due.into_iter().chain(carried).chain(earlier).collect()
}

fn overdue(statement: &Statement) -> Vec<String> {
    let bill = &statement.current.bill;
    let due = bill
        .due
        .filter(|day| *day < statement.today && bill.irregular.is_none());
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
