//! Exact amounts in ISO 4217 currencies.

use rust_decimal::Decimal;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use std::{borrow::Cow, fmt, str::FromStr};

/// Below this an amount with three decimals survives a trip through a JSON double, and no sum
/// that the facade makes can overflow.
const LIMIT: i64 = 1_000_000_000_000;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum MoneyError {
    #[error("is not an ISO 4217 currency code such as EUR")]
    Currency,
    #[error("is not an amount: send digits with a decimal point, such as \"12.50\"")]
    Amount,
    #[error("could be read as thousands or as decimals: send it without a comma")]
    Ambiguous,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Currency(iso_currency::Currency);

impl Currency {
    pub fn decimals(self) -> u32 {
        self.0.exponent().map_or(0, u32::from)
    }
}

impl FromStr for Currency {
    type Err = MoneyError;

    fn from_str(code: &str) -> Result<Self, MoneyError> {
        let code = code.trim().to_ascii_uppercase();
        iso_currency::Currency::from_code(&code)
            .map(Self)
            .ok_or(MoneyError::Currency)
    }
}

impl TryFrom<String> for Currency {
    type Error = MoneyError;

    fn try_from(code: String) -> Result<Self, MoneyError> {
        code.parse()
    }
}

impl From<Currency> for String {
    fn from(currency: Currency) -> Self {
        currency.to_string()
    }
}

impl fmt::Display for Currency {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.code())
    }
}

/// Reads `12.5`, `12,50` or `1e3`. `1,234` is refused, because readers disagree about it.
pub fn parse_amount(text: &str) -> Result<Decimal, MoneyError> {
    let text = text.trim();
    let text = match text.split_once(',') {
        Some((_, after)) if after.len() >= 3 => return Err(MoneyError::Ambiguous),
        Some(_) => text.replace(',', "."),
        None => text.to_owned(),
    };
    let amount = if text.contains(['e', 'E']) {
        Decimal::from_scientific(&text)
    } else {
        Decimal::from_str_exact(&text)
    };
    match amount {
        Ok(amount) if !text.contains('_') && amount.abs() < Decimal::from(LIMIT) => {
            Ok(amount.normalize())
        }
        _ => Err(MoneyError::Amount),
    }
}

/// Whether it is written like `1.500`, which is a number of thousands in much of Europe.
pub fn may_be_thousands(text: &str) -> bool {
    let is_group = |whole: &str| (1..=3).contains(&whole.len()) && whole != "0";
    let parts = text.trim().trim_start_matches('-').split_once('.');
    parts.is_some_and(|(whole, rest)| is_group(whole) && rest.len() == 3)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Money {
    amount: Decimal,
    currency: Currency,
}

impl Money {
    /// Pads to the currency's decimals. A finer amount, such as a rate per second, is not rounded.
    pub fn new(amount: Decimal, currency: Currency) -> Self {
        let mut amount = amount.normalize();
        amount.rescale(amount.scale().max(currency.decimals()));
        Self { amount, currency }
    }

    pub fn amount(self) -> Decimal {
        self.amount
    }

    pub fn currency(self) -> Currency {
        self.currency
    }

    /// `None` in any other currency, so that it cannot be added or compared by mistake.
    pub fn amount_in(self, currency: Currency) -> Option<Decimal> {
        (self.currency == currency).then_some(self.amount)
    }

    /// Another amount in the same currency.
    pub fn with(self, amount: Decimal) -> Self {
        Self::new(amount, self.currency)
    }

    /// Whether a gateway could move exactly this: above zero, in whole minor units.
    pub fn is_payable(self) -> bool {
        self.amount > Decimal::ZERO && self.amount.normalize().scale() <= self.currency.decimals()
    }

    /// The amount for a protocol that wants a JSON number.
    pub fn number(self) -> serde_json::Value {
        serde_json::from_str(&self.amount.normalize().to_string()).unwrap_or_default()
    }
}

impl fmt::Display for Money {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.currency, self.amount)
    }
}

impl JsonSchema for Money {
    fn schema_name() -> Cow<'static, str> {
        "Money".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "type": "object",
            "properties": {"amount": {"type": "string"}, "currency": {"type": "string"}},
            "required": ["amount", "currency"],
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn money(amount: &str, currency: &str) -> Money {
        Money::new(parse_amount(amount).unwrap(), currency.parse().unwrap())
    }

    #[test]
    fn amounts_carry_their_currencys_decimals() {
        assert_eq!(money("50", "eur").to_string(), "EUR 50.00");
        assert_eq!(money("1e3", "JPY").to_string(), "JPY 1000");
        assert_eq!(money("1,2", "KWD").to_string(), "KWD 1.200");
        assert_eq!(money("0.0049", "EUR").to_string(), "EUR 0.0049");
    }

    #[test]
    fn only_positive_whole_minor_units_are_payable() {
        assert!(money("1.234", "KWD").is_payable());
        for (amount, currency) in [
            ("0", "EUR"),
            ("-1", "EUR"),
            ("1.001", "EUR"),
            ("1.5", "JPY"),
        ] {
            assert!(!money(amount, currency).is_payable(), "{amount} {currency}");
        }
    }

    #[test]
    fn unclear_and_absurd_amounts_are_refused() {
        assert_eq!(parse_amount("1,234"), Err(MoneyError::Ambiguous));
        for text in [
            "",
            "ten",
            "1e40",
            "1e-99",
            "1000000000000",
            "1.2.3",
            "NaN",
            "1_0",
        ] {
            assert_eq!(parse_amount(text), Err(MoneyError::Amount), "{text}");
        }
    }

    #[test]
    fn any_amount_survives_as_a_json_number() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..5000 {
            let amount = Decimal::new(rng.i64(1..LIMIT * 1000), 3);
            let number = Money::new(amount, "KWD".parse().unwrap()).number();
            assert_eq!(parse_amount(&number.to_string()), Ok(amount));
        }
    }
}
