//! The amount in a task, to which approvers' limits apply.

use atf_domain::config::Route;
use atf_domain::money::{may_be_thousands, parse_amount};
use atf_domain::task::{CURRENCY_FIELD, MONEY_FIELDS};
use atf_domain::{Currency, Decimal, Failure, Money, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Amount {
    pub number: Decimal,
    /// `None` only where no approver has a limit.
    pub currency: Option<Currency>,
}

/// The paths of the number and of its currency, from the top of a task or a result.
fn places<'a>(field: &'a str, task: &Value) -> [Vec<&'a str>; 2] {
    let money = task.get(field).unwrap_or_default();
    let has = |name: &str| money.get(name).is_some();
    match MONEY_FIELDS
        .iter()
        .find(|(number, currency)| has(number) && has(currency))
    {
        Some((number, currency)) => [vec![field, number], vec![field, currency]],
        None => [vec![field], vec![CURRENCY_FIELD]],
    }
}

/// A number or a string, as it is written.
fn written(task: &Value, path: &[&str]) -> Option<String> {
    let value = path.iter().try_fold(task, |value, name| value.get(name))?;
    Some(value.as_str().map_or_else(|| value.to_string(), Into::into))
}

fn refusal(path: &[&str], problem: impl fmt::Display) -> Failure {
    Failure::invalid(&format!("task.{}", path.join(".")), format!("{problem}."))
}

impl Amount {
    /// `None` if the route has none, or it is not in this task or result.
    pub(crate) fn of(route: &Route, task: &Value) -> Result<Option<Self>> {
        let Some([at, currency_at]) = route.amount_field.as_ref().map(|it| places(it, task)) else {
            return Ok(None);
        };
        let Some(number) = written(task, &at) else {
            return Ok(None);
        };
        let number = parse_amount(&number).map_err(|error| refusal(&at, error))?;
        let named = written(task, &currency_at)
            .map(|code| code.parse())
            .transpose();
        let named = named.map_err(|error| refusal(&currency_at, error))?;
        if let Some(fixed) = route
            .currency
            .filter(|it| named.is_some_and(|named| named != *it))
        {
            return Err(refusal(&currency_at, format!("must be {fixed}")));
        }
        let currency = named.or(route.usual_currency());
        Ok(Some(Self { number, currency }))
    }

    /// Refuses an amount that could not be paid, and leaves one spelling of any other, so that the
    /// executor reads what the approver did.
    pub(crate) fn normalize(route: &Route, task: &mut Value) -> Result<()> {
        let Some((field, amount)) = route.amount_field.as_ref().zip(Self::of(route, task)?) else {
            return Ok(());
        };
        let [at, currency_at] = places(field, task);
        let decimals = amount.currency.map(Currency::decimals);
        if amount.number <= Decimal::ZERO {
            return Err(refusal(&at, "must be above zero"));
        }
        if let Some(money) = amount.money().filter(|it| !it.is_payable()) {
            let problem = format!("has more decimals than {} does", money.currency());
            return Err(refusal(&at, problem));
        }
        if let Some(text) = text_at(task, &at) {
            if may_be_thousands(text) && decimals.is_none_or(|it| it < 3) {
                return Err(refusal(&at, "could be read as thousands or as decimals"));
            }
            let plain = Decimal::from_str_exact(&text.replace(',', "."));
            *text = plain.unwrap_or(amount.number).to_string();
        }
        if let Some((text, currency)) = text_at(task, &currency_at).zip(amount.currency) {
            *text = currency.to_string();
        }
        Ok(())
    }

    pub fn money(self) -> Option<Money> {
        self.currency.map(|it| Money::new(self.number, it))
    }
}

fn text_at<'a>(task: &'a mut Value, path: &[&str]) -> Option<&'a mut String> {
    match path
        .iter()
        .try_fold(task, |value, name| value.get_mut(name))?
    {
        Value::String(text) => Some(text),
        _ => None,
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.money() {
            Some(money) => money.fmt(f),
            None => self.number.fmt(f),
        }
    }
}
