//! Prices as people need them: what is charged, how often, with what tax and for how long.

use crate::{Id, Money, UpstreamText, text::fold};
use rust_decimal::{Decimal, RoundingStrategy};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Charge {
    OneOff,
    Recurring,
    Usage,
    // Due only if something happens, such as leaving early.
    Penalty,
}

impl Charge {
    /// Whether it is due whatever the customer does, and so belongs in a total.
    pub fn is_fixed(self) -> bool {
        matches!(self, Self::OneOff | Self::Recurring)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Tax {
    Included,
    Excluded,
    Unstated,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Price {
    #[serde(rename = "type")]
    pub charge: Charge,
    /// Before discounts.
    pub price: Money,
    /// The billing period, such as `month` or `3 months`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub per: Option<Span>,
    /// What it is charged for: `minute`, `100 MB`, each `seat`, or a penalty's cause.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unit: Option<UpstreamText>,
    pub tax: Tax,
    /// In percent.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub tax_rate: Option<Decimal>,
    /// Given when `price` excludes a tax whose size is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub with_tax: Option<Money>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub discounts: Vec<Discount>,
    /// The catalog's id for it, which an order names and no tool shows.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(skip)]
    pub id: Option<Id>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Discount {
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub percent: Option<Decimal>,
    /// With tax or without, as `price` is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub off: Option<Money>,
    /// For how many billing periods. Absent: no end is stated.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub periods: Option<u32>,
}

impl Price {
    /// What the customer pays, as far as the source says, and whether that includes tax.
    pub fn payable(&self) -> (Money, Tax) {
        self.with_tax
            .map_or((self.price, self.tax), |gross| (gross, Tax::Included))
    }

    /// The payable amount on the `bill`th bill, counted from 1, after the discounts that last that
    /// long. It is below zero where a bundle's discount is for its parts.
    pub fn discounted(&self, bill: u32) -> Decimal {
        let lasts = |it: &&Discount| it.periods.is_none_or(|periods| bill <= periods);
        let lower = |amount: Decimal, discount: &Discount| {
            let share = amount * discount.percent.unwrap_or_default() / Decimal::ONE_HUNDRED;
            amount - discount.off.map_or(share, Money::amount)
        };
        let (stated, (payable, _)) = (self.price.amount(), self.payable());
        let left = self.discounts.iter().filter(lasts).fold(stated, lower);
        let rate = self.with_tax.and(self.tax_rate).unwrap_or_default();
        let factor = (payable.amount().checked_div(stated))
            .unwrap_or(Decimal::ONE + rate / Decimal::ONE_HUNDRED);
        let decimals = payable.amount().scale();
        (left.saturating_mul(factor))
            .round_dp_with_strategy(decimals, RoundingStrategy::MidpointAwayFromZero)
    }

    /// One of its discounts in words.
    pub fn discount_words(&self, discount: &Discount) -> String {
        match (discount.off, self.tax) {
            (Some(_), Tax::Excluded) => format!("{discount} before tax"),
            _ => discount.to_string(),
        }
    }

    /// Whether it is a penalty whose name gives no other cause than leaving.
    pub fn is_exit_charge(&self) -> bool {
        const SURE: &str = "earlyterminat earlyexit earlycancel earlyleav leavingearly exitfee \
            exitcharge contractterminat contractcancel contractbreak";
        const VOCABULARY: &str = "early leaving termination cancellation exit break contract \
            commitment minimum term etf penalty fee charge for of the";
        let is_for_leaving = |name: &UpstreamText| {
            let words = name.as_str().split(|c: char| !c.is_alphanumeric());
            let words: Vec<_> = words.map(fold).filter(|it| !it.is_empty()).collect();
            let mut tails = (0..words.len()).filter_map(|at| Some(words.get(at..)?.concat()));
            tails.any(|tail| SURE.split(' ').any(|it| tail.starts_with(it)))
                || (words.iter()).all(|word| VOCABULARY.split(' ').any(|it| it == word))
        };
        self.charge == Charge::Penalty && self.unit.as_ref().is_none_or(is_for_leaving)
    }

    pub fn without_id(&self) -> Self {
        Self {
            id: None,
            ..self.clone()
        }
    }

    /// The payable amount, and when it is due.
    pub fn charge_words(&self) -> String {
        let unit = match (self.charge, &self.unit) {
            (Charge::Usage, None) => " per unit".into(),
            (Charge::Penalty, Some(cause)) => format!(" penalty ({cause})"),
            (Charge::Penalty, None) => " penalty".into(),
            (_, Some(unit)) => format!(" per {unit}"),
            (_, None) => String::new(),
        };
        let due = match (self.charge, self.per) {
            (Charge::OneOff, _) => " once".into(),
            (Charge::Usage, _) => " used".into(),
            (_, Some(per)) => format!(" per {per}"),
            (Charge::Recurring, None) => " recurring".into(),
            (Charge::Penalty, None) => String::new(),
        };
        format!("{}{unit}{due}", self.payable().0)
    }

    /// What to say about tax beside the payable amount.
    pub fn tax_note(&self) -> String {
        match (self.payable().1, self.tax_rate) {
            (Tax::Included, Some(rate)) => format!("incl. {rate}% tax"),
            (Tax::Included, None) => "incl. tax".into(),
            (Tax::Excluded, _) => "plus tax".into(),
            (Tax::Unstated, _) => "(tax not stated)".into(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Unit {
    Day,
    Week,
    Month,
    Year,
}

/// A billing period or a minimum term.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Span {
    pub count: u32,
    pub unit: Unit,
}

impl Span {
    /// `count` of what `words` names: `monthly`, `Month`, `quarterly`, `3 months`.
    pub fn read(count: u32, words: &str) -> Option<Self> {
        // Folding would make 15 of "1.5", and 1224 of "12-24".
        let lead = words
            .trim_start()
            .trim_start_matches(|c: char| c.is_ascii_digit());
        if lead.contains(|c: char| c.is_ascii_digit()) {
            return None;
        }
        let words = crate::text::fold(words);
        let name = words.trim_start_matches(|c: char| c.is_ascii_digit());
        let stated = words
            .strip_suffix(name)
            .and_then(|digits| digits.parse().ok())
            .unwrap_or(1);
        let (size, unit) = match name.trim_start_matches("per").trim_end_matches('s') {
            "day" | "daily" => (1, Unit::Day),
            "week" | "weekly" | "wk" => (1, Unit::Week),
            "month" | "monthly" | "mo" | "mon" | "mth" => (1, Unit::Month),
            "quarter" | "quarterly" => (3, Unit::Month),
            "year" | "yearly" | "annual" | "annually" | "annum" | "yr" => (1, Unit::Year),
            _ => return None,
        };
        let count = count.checked_mul(stated)?.checked_mul(size)?;
        (count > 0).then_some(Self { count, unit })
    }

    /// A term as it is named: `24 months`, `12-month commitment`, `2 yr contract`, `P24M`.
    pub fn of_term(words: &str) -> Option<Self> {
        const FILLERS: [&str; 6] = ["minimum", "term", "contract", "commitment", "fixed", "plan"];
        const LETTERS: [(char, &str); 4] =
            [('d', "day"), ('w', "week"), ('m', "month"), ('y', "year")];
        let words = words.to_lowercase();
        let kept = words.split([' ', '_']).filter(|it| !FILLERS.contains(it));
        let words = kept.collect::<Vec<_>>().join(" ");
        let short = LETTERS.iter().find_map(|(letter, unit)| {
            let count = words.trim().trim_start_matches('p').strip_suffix(*letter)?;
            Self::read(count.trim().parse().ok()?, unit)
        });
        short.or_else(|| Self::read(1, &words))
    }

    /// As a term is said: `1 year`, `24 months`.
    pub fn length(self) -> String {
        match self.count {
            1 => format!("1 {}", self.unit),
            _ => self.to_string(),
        }
    }

    /// How many billing periods of length `per` this is, if a whole number.
    pub fn bills(self, per: Self) -> Option<u32> {
        let smallest = |span: Self| match span.unit {
            Unit::Week => Some((span.count.checked_mul(7)?, Unit::Day)),
            Unit::Year => Some((span.count.checked_mul(12)?, Unit::Month)),
            unit => Some((span.count, unit)),
        };
        let ((length, unit), (period, period_unit)) = (smallest(self)?, smallest(per)?);
        (unit == period_unit && length.checked_rem(period)? == 0).then(|| length / period)
    }

    /// Roughly, with thirty days to the month.
    pub fn days(self) -> u64 {
        let unit = match self.unit {
            Unit::Day => 1,
            Unit::Week => 7,
            Unit::Month => 30,
            Unit::Year => 360,
        };
        unit * u64::from(self.count)
    }

    /// In months of a twelfth of 365 days.
    pub fn months(self) -> Decimal {
        let (months, per) = match self.unit {
            Unit::Day => (12, 365),
            Unit::Week => (7 * 12, 365),
            Unit::Month => (1, 1),
            Unit::Year => (12, 1),
        };
        Decimal::from(self.count) * Decimal::from(months) / Decimal::from(per)
    }

    /// A year is as long as twelve months.
    pub fn is_as_long_as(self, other: Self) -> bool {
        self.bills(other) == Some(1)
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.count {
            1 => write!(f, "{}", self.unit),
            count => write!(f, "{count} {}s", self.unit),
        }
    }
}

impl TryFrom<String> for Span {
    type Error = &'static str;

    fn try_from(words: String) -> Result<Self, Self::Error> {
        Self::read(1, &words).ok_or("is not a period such as \"month\" or \"3 months\"")
    }
}

impl From<Span> for String {
    fn from(span: Span) -> Self {
        span.to_string()
    }
}

impl fmt::Display for Price {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.charge_words(), self.tax_note())
    }
}

impl fmt::Display for Discount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.percent, self.off) {
            (Some(percent), _) => write!(f, "{percent}% off")?,
            (None, Some(off)) => write!(f, "{off} off")?,
            (None, None) => write!(f, "a discount")?,
        }
        match self.periods {
            Some(1) => write!(f, " the first bill"),
            Some(periods) => write!(f, " the first {periods} bills"),
            None => Ok(()),
        }
    }
}

/// One sum for each kind of charge, period, currency and treatment of tax. Unlike things are never
/// added together, and discounts are left for order management to apply.
pub fn totals<'a>(prices: impl IntoIterator<Item = (&'a Price, u32)>) -> Vec<Price> {
    let mut totals: Vec<Price> = Vec::new();
    for (price, quantity) in prices
        .into_iter()
        .filter(|(price, _)| price.charge.is_fixed())
    {
        let (each, tax) = price.payable();
        let amount = each.amount() * Decimal::from(quantity);
        let kind = (price.charge, price.per, tax, each.currency());
        match totals
            .iter_mut()
            .find(|t| (t.charge, t.per, t.tax, t.price.currency()) == kind)
        {
            Some(total) => {
                total.price = each.with(total.price.amount() + amount);
                total.tax_rate = total.tax_rate.filter(|rate| Some(*rate) == price.tax_rate);
            }
            None => totals.push(Price {
                price: each.with(amount),
                tax,
                with_tax: None,
                discounts: Vec::new(),
                unit: None,
                id: None,
                ..price.clone()
            }),
        }
    }
    totals
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn price(kind: &str, amount: &str, currency: &str, tax: &str) -> Price {
        let per = (kind == "recurring").then_some("month");
        let money = json!({"amount": amount, "currency": currency});
        serde_json::from_value(json!({"type": kind, "price": money, "per": per, "tax": tax}))
            .unwrap()
    }

    #[test]
    fn a_penalty_for_something_else_is_no_exit_charge() {
        let is_exit = |name: &str| {
            let mut penalty = price("penalty", "25", "EUR", "included");
            penalty.unit = UpstreamText::new(name);
            penalty.is_exit_charge()
        };
        for name in [
            "Cancellation fee",
            "Fibre EarlyTermination (24m)",
            "ETF",
            "",
        ] {
            assert!(is_exit(name), "{name}");
        }
        for name in [
            "Router breakage",
            "Appointment cancellation fee",
            "Yearly overuse",
        ] {
            assert!(!is_exit(name), "{name}");
        }
    }

    #[test]
    fn totals_are_exact_and_keep_unlike_things_apart() {
        let prices = [
            (price("recurring", "0.10", "EUR", "included"), 3),
            (price("recurring", "19.99", "EUR", "included"), 1),
            (price("recurring", "5.00", "EUR", "excluded"), 1),
            (price("one_off", "100", "JPY", "included"), 2),
        ];
        let totals = totals(prices.iter().map(|(price, quantity)| (price, *quantity)));
        assert_eq!(
            totals.iter().map(Price::to_string).collect::<Vec<_>>(),
            [
                "EUR 20.29 per month incl. tax",
                "EUR 5.00 per month plus tax",
                "JPY 200 once incl. tax"
            ]
        );
    }

    #[test]
    fn a_term_is_read_from_its_name() {
        for name in [
            "24 Months",
            "24-month commitment",
            "24_month",
            "P24M",
            "24m",
            "2 yr contract",
        ] {
            assert_eq!(Span::of_term(name).map(Span::days), Some(720), "{name}");
        }
        for unclear in [
            "24",
            "Commitment",
            "12 or 24 months",
            "P1Y6M",
            "up to 24 months",
        ] {
            assert_eq!(Span::of_term(unclear), None, "{unclear}");
        }
    }

    #[test]
    fn periods_are_read_from_free_text() {
        assert_eq!(Span::read(1, "Monthly").unwrap().to_string(), "month");
        assert_eq!(Span::read(1, "quarterly").unwrap().to_string(), "3 months");
        assert_eq!(Span::read(12, "Month").unwrap().to_string(), "12 months");
        for unclear in ["not_applicable", "1.5 years", "12-24 months", "-3 months"] {
            assert_eq!(Span::read(1, unclear), None, "{unclear}");
        }
    }
}
