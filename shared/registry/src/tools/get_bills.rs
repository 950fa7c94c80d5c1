use super::parts::{PageNumber, Severity, Ticket};
use crate::{MAX_BUDGET, Spec, Tool, schema};
use atf_domain::config::Tier;
use atf_domain::states::{BillState, LineKind, PaymentStatus};
use atf_domain::{Id, Money, UpstreamText, text};
use chrono::NaiveDate;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub struct GetBills;

impl Tool for GetBills {
    type Input = Input;
    type Output = Output;
    const SPEC: Spec = Spec {
        name: "get_bills",
        version: 1,
        title: "Bills",
        description: "Without arguments: what the customer owes and by when, as balances and the \
            latest bills. With `billId`: what each charge is, and `findings` on why the bill \
            differs from the one before. Never add balances or amounts due together: they may \
            overlap. To dispute a charge, use draft_ticket; for money back on a payment's \
            `orderIds`, request_refund. Never ask for bank details: give the link. For this \
            month's usage, use get_usage.",
        tier: Tier::Read,
        scopes: &["bills:read"],
        for_prospects: false,
        budget: MAX_BUDGET,
        lists: &["/accounts", "/bills", "/lines"],
        input: schema::of::<Input>,
        output: schema::of::<Output>,
    };
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Input {
    /// A bill's `id`, or the number printed on it.
    #[schemars(with = "Option<Id>")]
    pub bill_id: Option<text::Line<128>>,
    /// With `billId`: only lines of this kind.
    pub line_kind: Option<LineKind>,
    /// With `billId`: only this product's lines.
    pub product_id: Option<Id>,
    /// Only when a result names it: the page to read.
    pub page: Option<PageNumber>,
}

#[derive(Debug, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Output {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub accounts: Option<Vec<Account>>,
    /// Newest first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bills: Option<Vec<Bill>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bill: Option<Bill>,
    /// The earlier bill that the findings compare it with.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub compared_with: Option<Id>,
    /// Absent when lines are asked for by kind, product or page.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub findings: Option<Vec<Finding>>,
    /// The largest first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lines: Option<Vec<Line>>,
    /// In place of `lines`, when those are too many.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub groups: Option<Vec<Group>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub payments: Vec<Payment>,
    /// The latest about this bill that are not closed. Absent when that is not known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tickets: Option<Vec<Ticket>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub notice: Option<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Account {
    pub id: Id,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<UpstreamText>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub payment_status: Option<UpstreamText>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub closed: bool,
    /// None listed does not mean that nothing is owed.
    pub balances: Vec<Balance>,
    /// The operator's page on which the customer changes how they pay.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bank_details_url: Option<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Balance {
    #[serde(rename = "type")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<UpstreamText>,
    /// Absent when it cannot be read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub amount: Option<Money>,
    /// It is an old balance, which held until this day.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ended_on: Option<NaiveDate>,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Bill {
    pub id: Id,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub number: Option<UpstreamText>,
    pub billing_account_id: Id,
    /// Present when it is no regular bill, but for instance a copy or a credit note.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub category: Option<UpstreamText>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub date: Option<NaiveDate>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub period: Option<Period>,
    /// With tax. An amount that is absent is not known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub total: Option<Money>,
    /// Given only in place of `total`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub total_before_tax: Option<Money>,
    /// As billing states it. It may include earlier bills.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub amount_due: Option<Money>,
    /// As billing states it, for this bill or for the whole account.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remaining_amount: Option<Money>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub due_date: Option<NaiveDate>,
    pub state: BillState,
    /// The operator's page with a copy of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub copy_url: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pay_url: Option<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Period {
    pub from: NaiveDate,
    pub to: NaiveDate,
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Finding {
    pub code: &'static str,
    pub severity: Severity,
    #[schemars(description = atf_domain::text::UNTRUSTED)]
    pub detail: String,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Line {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<UpstreamText>,
    pub kind: LineKind,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub product_id: Option<Id>,
    /// With tax, unless `beforeTax`. Absent when it cannot be read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub amount: Option<Money>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub before_tax: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub period: Option<Period>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub date: Option<NaiveDate>,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Group {
    pub kind: LineKind,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub product_id: Option<Id>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<UpstreamText>,
    /// How many lines it has.
    pub count: usize,
    /// Absent unless each line's amount is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub total: Option<Money>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub before_tax: bool,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Payment {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<Id>,
    /// What of it went to this bill.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub amount: Option<Money>,
    /// The orders that it paid for, which request_refund takes. Absent when that is not known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub order_ids: Option<Vec<Id>>,
    /// Those that name this payment. None listed does not prove that there is none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub refunds: Vec<Refund>,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Refund {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub amount: Option<Money>,
    pub status: PaymentStatus,
}
