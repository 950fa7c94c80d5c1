//! The amount in a task, to which approvers' limits apply.

use atf_domain::config::Route;
use atf_domain::money::{may_be_thousands, parse_amount};
use atf_domain::task::{AmountPlace, CURRENCY, CURRENCY_FIELDS, NUMBER_FIELDS, field};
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

/// A number or a string, as it is written.
fn written(task: &Value, path: &[&str]) -> Option<String> {
    let value = path.iter().try_fold(task, |value, name| value.get(name));
    let value = value.filter(|it| !it.is_null())?;
    Some(value.as_str().map_or_else(|| value.to_string(), Into::into))
}

fn refusal(path: &[&str], problem: impl fmt::Display) -> Failure {
    Failure::invalid(&format!("task.{}", path.join(".")), format!("{problem}."))
}

impl Amount {
    /// `None` if the route has none, or it is not in this task.
    pub(crate) fn of(route: &Route, task: &Value) -> Result<Option<Self>> {
        let Some(AmountPlace {
            number: at,
            currency: currency_at,
            ..
        }) = route.amount_place()
        else {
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
        let Some((place, amount)) = route.amount_place().zip(Self::of(route, task)?) else {
            return Ok(());
        };
        let (at, currency_at) = (place.number, place.currency);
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
        // A list of currencies has the operator's own spelling.
        let schema = route.task_schema.as_ref().unwrap_or_default();
        let schema = currency_at
            .iter()
            .try_fold(schema, |schema, name| field(schema, name));
        let code = amount
            .currency
            .filter(|_| schema.is_some_and(|it| it.get("enum").is_none()));
        if let Some((text, currency)) = text_at(task, &currency_at).zip(code) {
            *text = currency.to_string();
        }
        Ok(())
    }

    /// Whether a result repeats the amount's field with anything else in it. The result need not have
    /// the task's shape, and if it names no currency it is in the one that was asked for.
    pub(crate) fn is_contradicted_by(self, result: &Value, place: &AmountPlace) -> bool {
        let name = place.field;
        let inside = |own: &[&str], usual: [&str; 2]| {
            let mut names = own.get(1).copied().into_iter().chain(usual);
            names.find_map(|it| written(result, &[name, it]))
        };
        let number = inside(&place.number, NUMBER_FIELDS).or_else(|| written(result, &[name]));
        let Some(number) = number else {
            return false;
        };
        let code =
            inside(&place.currency, CURRENCY_FIELDS).or_else(|| written(result, &[CURRENCY]));
        let is_foreign = |(own, code): (Currency, String)| code.parse().ok() != Some(own);
        parse_amount(&number).ok() != Some(self.number)
            || self.currency.zip(code).is_some_and(is_foreign)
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
