//! A billing system's own API, which follows no standard: more time to pay a bill, and credits. The
//! facade knows nothing of it. The example executor calls it.

use super::accounts;
use super::issuer::client_secret;
use super::messages::Body;
use super::records::{Records, new_id};
use super::state::Shared;
use axum::Json;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode};
use chrono::{NaiveDate, TimeDelta};
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

type Refusal = (StatusCode, Json<Value>);

#[derive(Clone, Deserialize, Serialize)]
#[serde(
    tag = "type",
    rename_all = "camelCase",
    rename_all_fields = "camelCase"
)]
enum Change {
    Extension { bill_id: String, days: u8 },
    Credit { amount: Decimal, currency: String },
}

#[derive(Clone, Deserialize, Serialize)]
pub(super) struct Request {
    /// The caller's own. A second request with the same key changes nothing.
    key: String,
    #[serde(flatten)]
    change: Change,
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Adjustment {
    id: String,
    #[serde(skip)]
    customer: String,
    #[serde(flatten)]
    request: Request,
    #[serde(skip_serializing_if = "Option::is_none")]
    due_date: Option<NaiveDate>,
}

fn refusal(status: StatusCode, message: &str) -> Refusal {
    (status, Json(json!({"message": message})))
}

fn authenticate(headers: &HeaderMap) -> Result<(), Refusal> {
    match headers
        .get("x-api-key")
        .is_some_and(|it| *it == client_secret("billing"))
    {
        true => Ok(()),
        false => Err(refusal(
            StatusCode::UNAUTHORIZED,
            "Send the key in X-Api-Key.",
        )),
    }
}

pub(super) async fn list(
    State(simulator): Shared,
    Path(customer): Path<String>,
    headers: HeaderMap,
) -> Result<Json<Vec<Adjustment>>, Refusal> {
    authenticate(&headers)?;
    let mut all = simulator.world().records.adjustments.clone();
    all.retain(|it| it.customer == customer);
    Ok(Json(all))
}

pub(super) async fn create(
    State(simulator): Shared,
    Path(customer): Path<String>,
    headers: HeaderMap,
    Body(request): Body<Request>,
) -> Result<Json<Adjustment>, Refusal> {
    authenticate(&headers)?;
    simulator
        .world()
        .records
        .adjust(customer, request)
        .map(Json)
}

impl Records {
    fn adjust(&mut self, customer: String, request: Request) -> Result<Adjustment, Refusal> {
        let is_same = |it: &&Adjustment| it.customer == customer && it.request.key == request.key;
        if let Some(earlier) = self.adjustments.iter().find(is_same) {
            return Ok(earlier.clone());
        }
        let conflict = |message| Err(refusal(StatusCode::CONFLICT, message));
        let due_date = match &request.change {
            Change::Credit { currency, .. } if currency == "EUR" => None,
            Change::Credit { .. } => return conflict("The account is kept in EUR."),
            Change::Extension { bill_id, days } => {
                let mut bills = self.bills().into_iter();
                let bill =
                    bills.find(|it| it.id == bill_id && it.account == accounts::main(&customer));
                match bill.ok_or_else(|| {
                    refusal(StatusCode::NOT_FOUND, "This customer has no such bill.")
                })? {
                    bill if bill.remaining() == 0 => return conflict("This bill is paid."),
                    bill if self.extension(bill.id).is_some() => {
                        return conflict("This bill has been given more time once already.");
                    }
                    bill => Some(bill.due.date_naive() + TimeDelta::days((*days).into())),
                }
            }
        };
        let adjustment = Adjustment {
            id: new_id("adj"),
            customer,
            request,
            due_date,
        };
        self.adjustments.push(adjustment.clone());
        Ok(adjustment)
    }

    pub(super) fn extension(&self, bill: &str) -> Option<TimeDelta> {
        self.adjustments
            .iter()
            .find_map(|it| match &it.request.change {
                Change::Extension { bill_id, days } if bill_id == bill => {
                    Some(TimeDelta::days((*days).into()))
                }
                _ => None,
            })
    }

    /// In cents.
    pub(super) fn credited(&self, account: &str) -> i64 {
        let own = self
            .adjustments
            .iter()
            .filter(|it| accounts::main(&it.customer) == account);
        let cents = own.filter_map(|it| match it.request.change {
            Change::Credit { amount, .. } => {
                i64::try_from(amount.checked_mul(Decimal::ONE_HUNDRED)?).ok()
            }
            Change::Extension { .. } => None,
        });
        cents.fold(0, i64::saturating_add)
    }
}
