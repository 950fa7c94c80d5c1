//! A bill's lines. They name no party, so each is owned through its bill.

use super::{API, Bill, Days, days, named};
use crate::lenient::{Many, Period, Ref, Text};
use crate::listing::{Gap, Listing, Read, Resource};
use crate::party::Owned;
use crate::session::Session;
use crate::tmf::amounts::Amount;
use crate::transport::Target;
use atf_domain::order::Named;
use atf_domain::states::LineKind;
use atf_domain::{Decimal, Failure, Id, Money, UpstreamText};
use serde::Deserialize;

/// The lines of a longer bill are incomplete.
const MAX_LINES: usize = 20_000;

#[derive(Clone, Debug)]
pub struct Line {
    pub name: Option<UpstreamText>,
    pub kind: LineKind,
    pub product: Option<Named>,
    pub period: Option<Days>,
    pub date: Option<chrono::NaiveDate>,
    /// With the sign that the billing system gave it.
    pub gross: Option<Money>,
    pub net: Option<Money>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RawLine {
    id: Text,
    name: Text,
    description: Text,
    #[serde(rename = "type")]
    kind: Text,
    applied_billing_rate_type: Text,
    is_billed: Text,
    date: Text,
    period_coverage: Many<Period>,
    bill: Many<Ref>,
    customer_bill: Many<Ref>,
    billing_account: Many<Ref>,
    product: Many<Ref>,
    tax_included_amount: Many<Amount>,
    tax_excluded_amount: Many<Amount>,
    applied_tax: Many<AppliedTax>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct AppliedTax {
    tax_amount: Many<Amount>,
}

impl Resource for RawLine {
    // The kind's name differs by version.
    const FIELDS: &str = "";

    fn id(&self) -> &Text {
        &self.id
    }
}

impl RawLine {
    /// Nothing is worked out from a rate: servers write 20% as 20 and as 0.2.
    fn gross(&self) -> Option<Money> {
        if self.tax_included_amount.is_given() {
            return self.tax_included_amount.money();
        }
        let net = self.tax_excluded_amount.money()?;
        let taxes = self.applied_tax.whole().ok().filter(|it| !it.is_empty())?;
        let taxes = taxes
            .iter()
            .map(|it| it.tax_amount.money()?.amount_in(net.currency()));
        Some(net.with(net.amount() + taxes.sum::<Option<Decimal>>()?))
    }
}

impl Session<'_> {
    pub async fn bill_lines(&self, bill: &Owned<Bill>) -> Result<Listing<Line>, Failure> {
        let settings = self.settings(API);
        let target = Target {
            path: &settings.line_path,
            ..self.filtered(API, &settings.bill_filter, bill.id.as_str())
        };
        let mut listing = self
            .scan(MAX_LINES, target, |raw| self.read_line(&raw, bill))
            .await?;
        if listing.records.len() >= MAX_LINES {
            listing.gap = Some(Gap::TooMany);
            self.mark_incomplete();
        }
        Ok(listing)
    }

    fn read_line(&self, raw: &RawLine, bill: &Bill) -> Read<Line> {
        let is_on = |reference: &Many<Ref>, id: &Id| named(reference).map(|it| it == *id);
        let on_bill = is_on(&raw.bill, &bill.id).or(is_on(&raw.customer_bill, &bill.id));
        match (on_bill, is_on(&raw.billing_account, &bill.account)) {
            (Some(true), Some(false)) => return Read::Withheld(Gap::Contested),
            (Some(true), _) => {}
            (Some(false), _) | (None, Some(false)) => return Read::Skip,
            (None, _) if raw.is_billed.flag() == Some(false) => return Read::Skip,
            (None, _) => return Read::Withheld(Gap::Unnamed),
        }
        let kind = raw.applied_billing_rate_type.or(&raw.kind);
        Read::Keep(Line {
            name: raw.name.or(&raw.description).text(),
            kind: kind.term(&self.settings(API).states),
            product: named(&raw.product).map(|id| Named {
                id,
                name: raw.product.name(),
            }),
            period: days(&raw.period_coverage),
            date: super::day(&raw.date),
            gross: raw.gross(),
            net: raw.tax_excluded_amount.money(),
        })
    }
}
