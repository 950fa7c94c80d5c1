//! One bill's lines with one amount each, and whether they come to its total.

use atf_domain::order::Named;
use atf_domain::states::LineKind::{self, CarriedForward, Credit, Discount, Payment};
use atf_domain::{Api, Decimal, Money, UpstreamText};
use atf_upstream::tmf::bills::{Bill, Days, Line};
use atf_upstream::{Listing, Owned, Session};
use chrono::NaiveDate;
use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Amount {
    pub money: Money,
    pub before_tax: bool,
}

impl Amount {
    /// With tax, unless it is stated only without or `before_tax` asks for that.
    pub fn of(gross: Option<Money>, net: Option<Money>, before_tax: bool) -> Option<Self> {
        let gross = gross
            .filter(|_| !before_tax)
            .map(|money| Self { money, before_tax });
        gross.or(net.map(|money| Self {
            money,
            before_tax: true,
        }))
    }

    /// `None` unless the other is in the same currency, and alike in tax.
    pub fn minus(self, other: Self) -> Option<Self> {
        let less = other.money.amount_in(self.money.currency())?;
        (self.before_tax == other.before_tax).then(|| self.with(self.money.amount() - less))
    }

    pub fn with(self, amount: Decimal) -> Self {
        Self {
            money: self.money.with(amount),
            ..self
        }
    }

    pub fn abs(self) -> Self {
        self.with(self.money.amount().abs())
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}{}",
            self.money,
            if self.before_tax { " before tax" } else { "" }
        )
    }
}

/// `None` if there are none, or one of them is unknown or unlike the others.
pub fn sum(amounts: impl IntoIterator<Item = Option<Amount>>) -> Option<Amount> {
    let mut amounts = amounts.into_iter();
    let first = amounts.next()??;
    amounts.try_fold(first, |sum, next| {
        sum.minus(next?.with(-next?.money.amount()))
    })
}

#[derive(Clone, Debug)]
pub struct Charge {
    pub name: Option<UpstreamText>,
    pub kind: LineKind,
    pub product: Option<Named>,
    pub period: Option<Days>,
    pub date: Option<NaiveDate>,
    pub amount: Option<Amount>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Agreement {
    AddsUp,
    Differs { lines: Amount, total: Amount },
    Unchecked,
}

pub struct Charges {
    pub bill: Bill,
    /// The largest first.
    pub lines: Vec<Charge>,
    /// Only then does a line's absence mean anything.
    pub is_whole: bool,
    pub(super) agreement: Agreement,
    /// Whether the total is reached only with an earlier bill's balance and payments.
    pub(super) totals_all: bool,
}

/// A way in which a billing system may mean its lines.
#[derive(Clone, Copy)]
struct Reading {
    before_tax: bool,
    /// The standard does not give a credit's sign.
    negates_credits: bool,
}

impl Reading {
    fn amount(self, line: &Line) -> Option<Amount> {
        let amount = Amount::of(line.gross, line.net, self.before_tax)?;
        let negates = self.negates_credits && matches!(line.kind, Discount | Credit | Payment);
        Some(if negates {
            amount.with(-amount.money.amount().abs())
        } else {
            amount
        })
    }

    /// The lines' sum, the bill's total, and whether they are the same.
    fn compare<'a>(
        self,
        bill: &Bill,
        lines: impl IntoIterator<Item = &'a Line>,
    ) -> Option<(Amount, Amount, bool)> {
        let total = Amount::of(bill.gross, bill.net, self.before_tax)?;
        let lines = sum(lines.into_iter().map(|it| self.amount(it)))?;
        let gap = lines.minus(total)?.money;
        let agree = gap.amount().round_dp(gap.currency().decimals()).is_zero();
        Some((lines, total, agree))
    }

    /// With whether the total is reached only with an earlier bill's balance and payments, which
    /// may be listed and be no part of it.
    fn agreement(self, bill: &Bill, lines: &[Line]) -> (Agreement, bool) {
        let own = (lines.iter()).filter(|it| !matches!(it.kind, CarriedForward | Payment));
        match (self.compare(bill, lines), self.compare(bill, own)) {
            (_, Some((.., true))) => (Agreement::AddsUp, false),
            (Some((.., true)), _) => (Agreement::AddsUp, true),
            (Some((lines, total, _)), _) => (Agreement::Differs { lines, total }, false),
            (None, _) => (Agreement::Unchecked, false),
        }
    }
}

impl Charges {
    pub async fn read(upstream: &Session<'_>, bill: &Owned<Bill>) -> Self {
        let lines = upstream.tolerate(Api::Bills, upstream.bill_lines(bill).await);
        Self::new(Bill::clone(bill), lines)
    }

    pub(super) fn new(bill: Bill, listing: Option<Listing<Line>>) -> Self {
        let is_whole =
            (listing.as_ref()).is_some_and(|it| it.gap.is_none() && !it.records.is_empty());
        let lines = listing.map(|it| it.records).unwrap_or_default();
        let has = |amount: fn(&Line) -> Option<Money>| lines.iter().all(|it| amount(it).is_some());
        let before_tax = !has(|it| it.gross) && has(|it| it.net);

        // Tax may be rounded once for the whole bill, so the net amounts count too.
        let agreement = |negates_credits| {
            let [(gross, all_gross), (net, all_net)] = [false, true].map(|before_tax| {
                Reading {
                    before_tax,
                    negates_credits,
                }
                .agreement(&bill, &lines)
            });
            let agreement = match (gross, net) {
                _ if !is_whole => Agreement::Unchecked,
                (Agreement::Unchecked, _) | (_, Agreement::AddsUp) => net,
                _ => gross,
            };
            (agreement, all_gross || all_net)
        };
        let (as_given, negated) = (agreement(false), agreement(true));
        let negates_credits = as_given.0 != Agreement::AddsUp && negated.0 == Agreement::AddsUp;
        let (agreement, totals_all) = if negates_credits { negated } else { as_given };
        let reading = Reading {
            before_tax,
            negates_credits,
        };

        let charge = |line: Line| Charge {
            amount: reading.amount(&line),
            name: line.name,
            kind: line.kind,
            product: line.product,
            period: line.period,
            date: line.date,
        };
        let mut lines: Vec<_> = lines.into_iter().map(charge).collect();
        lines.sort_by_key(|it| std::cmp::Reverse(it.amount.map(|it| it.money.amount().abs())));
        Self {
            bill,
            lines,
            is_whole,
            agreement,
            totals_all,
        }
    }

    /// Whether lines that come to this amount may be on the bill without having been served.
    pub(super) fn may_hide(&self, amount: Option<Amount>) -> bool {
        match (self.agreement, amount.map(|it| it.money.amount())) {
            (Agreement::Differs { lines, total }, Some(amount)) => {
                let missing = total.money.amount() - lines.money.amount();
                missing.is_sign_positive() == amount.is_sign_positive()
                    && missing.abs() >= amount.abs()
            }
            (Agreement::Differs { .. }, None) => true,
            _ => !self.is_whole,
        }
    }

    /// What earlier bills leave on this one after the payments that it lists, if they are named.
    pub(super) fn carried(&self) -> Option<Option<Amount>> {
        self.of_kind(CarriedForward).next()?;
        // Where payments have signs, a positive one is a debit that was returned.
        let payments = || self.of_kind(Payment).map(|it| it.amount);
        let is_signed = self.totals_all || (payments().flatten()).any(|it| it != it.abs());
        let paid = payments().map(|paid| match is_signed {
            true => paid,
            false => paid.map(|it| it.with(-it.money.amount())),
        });
        Some(sum(self
            .of_kind(CarriedForward)
            .map(|it| it.amount)
            .chain(paid)))
    }

    pub fn of_kind(&self, kind: LineKind) -> impl Iterator<Item = &Charge> {
        self.lines.iter().filter(move |it| it.kind == kind)
    }
}
