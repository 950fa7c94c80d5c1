//! TMF677: what a product has used and has left. Two APIs are numbered v4, and this reads both. A
//! query's own party may be whoever asked, so ownership is proved for each bucket.

mod bucket;
mod reading;

pub use bucket::{Allowance, Quantity};

use super::inventory::Product;
use super::requests;
use super::tasks::Task;
use crate::lenient::{Many, Text};
use crate::listing::{Gap, Read, Resource};
use crate::party::{Owned, Ownership, Party};
use crate::session::Session;
use atf_domain::{Api, Failure, Id, Time};
use bucket::{RawBucket, Subject};
use reading::{Reading, Scope};
use serde::Deserialize;
use std::cmp::Reverse;

const API: Api = Api::Usage;

#[derive(Debug, Default)]
pub struct Usage {
    pub allowances: Vec<Allowance>,
    /// What is used outside them, most often as money. `None` is an amount that cannot be read.
    pub outside: Vec<Option<Quantity>>,
    pub gap: Option<Gap>,
}

/// A report, or a query that holds some.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RawReport {
    id: Text,
    state: Text,
    effective_date: Text,
    last_update: Text,
    creation_date: Text,
    related_party: Many<Party>,
    product: Many<Subject>,
    logical_resource: Many<Subject>,
    bucket: Many<RawBucket>,
    bucket_ref_or_value: Many<RawBucket>,
    usage_consumption: Many<RawReport>,
}

impl Resource for RawReport {
    const FIELDS: &str = "";

    fn id(&self) -> &Text {
        &self.id
    }
}

impl Task for RawReport {
    /// v4 has a state for each report, and none for the query.
    fn state(&self) -> &Text {
        let states = self.usage_consumption.iter().map(|it| &it.state);
        let mut unfinished = states.filter(|it| it.word().is_some_and(|word| word != "done"));
        self.state.or(unfinished.next().unwrap_or(&self.state))
    }
}

impl RawReport {
    fn buckets(&self) -> impl Iterator<Item = &RawBucket> {
        self.bucket.iter().chain(self.bucket_ref_or_value.iter())
    }

    fn date(&self) -> Option<Time> {
        self.effective_date
            .or(&self.last_update)
            .or(&self.creation_date)
            .time()
    }

    fn is_whole(&self) -> bool {
        self.bucket.whole().is_ok() && self.bucket_ref_or_value.whole().is_ok()
    }
}

/// `None` if the list names no product.
fn names(products: &[Subject], id: &Id) -> Option<bool> {
    (!products.is_empty()).then(|| products.iter().any(|it| it.is(id)))
}

impl Session<'_> {
    pub async fn usage(&self, product: &Owned<Product>) -> Result<Usage, Failure> {
        let (settings, id) = (self.settings(API), &product.priced.id);
        let mut reading = Reading::default();
        let replies = if settings.search_by_get {
            let target = self.filtered(API, &settings.product_filter, id.as_str());
            let listing = self.list(target, Read::<RawReport>::Keep).await?;
            reading.usage.gap = listing.gap;
            listing.records
        } else {
            let body = requests::usage_query(settings, self.customer()?, id);
            vec![self.run_task(self.target(API), &body).await?]
        };
        let mut reports: Vec<_> = (replies.iter())
            .flat_map(|reply| match reply.usage_consumption.is_given() {
                true => &reply.usage_consumption[..],
                false => std::slice::from_ref(reply),
            })
            .collect();
        if replies
            .iter()
            .any(|it| it.usage_consumption.whole().is_err())
        {
            reading.usage.gap = Some(Gap::Unreadable);
        }
        reports.sort_by_key(|it| Reverse(it.date()));
        for report in reports {
            self.add_report(report, product, &mut reading);
        }
        if reading.usage.gap.is_some() {
            self.mark_incomplete();
        }
        Ok(reading.finish())
    }

    fn add_report(&self, report: &RawReport, product: &Product, reading: &mut Reading) {
        let (id, states) = (&product.priced.id, &self.settings(API).states);
        let (usage, mut own) = (&mut reading.usage, Vec::new());
        for bucket in report.buckets() {
            match self.tie(bucket, report, product) {
                Read::Keep(is_for_account) => own.push((bucket, is_for_account)),
                Read::Withheld(gap) => usage.gap = Some(gap),
                Read::Skip => {}
            }
        }
        let scope = match names(&report.product, id) {
            Some(true) => Scope::Product,
            _ if own.is_empty() => return,
            Some(false) => Scope::AnotherProduct,
            None if own.iter().all(|(_, for_account)| *for_account) => Scope::Account,
            None => Scope::Product,
        };
        let is_foreign = self.may_be_foreign(&report.related_party);
        if is_foreign || !report.is_whole() {
            usage.gap = Some(Gap::Unreadable);
        }
        own.retain(|(bucket, _)| {
            bucket
                .id()
                .is_none_or(|id| reading.buckets.insert(id.into()))
        });
        let later: Vec<_> = usage.allowances.iter().map(|it| it.name.clone()).collect();
        let allowances = own
            .iter()
            .map(|(bucket, for_account)| bucket.allowance(*for_account, states));
        if is_foreign || !reading.add_allowances(scope, report.date(), allowances.collect()) {
            return;
        }

        let of_buckets = own.iter().flat_map(|(bucket, _)| bucket.product.iter());
        let products = report
            .product
            .iter()
            .chain(of_buckets)
            .filter(|it| it.is(id));
        let number = self
            .own_number(report, id)
            .filter(|_| scope == Scope::Product);
        let subjects: Vec<_> = products.chain(number).collect();
        let stated = subjects.iter().flat_map(|it| it.stated());
        reading.keep(scope, stated.filter(|it| !later.contains(&it.name)));
        let mut totals = subjects.iter().map(|it| it.outside());
        if let Some(total) = totals.find(|it| !it.is_empty()) {
            reading.add_total(report.date(), total);
        }
        let counted = own.iter().flat_map(|(bucket, _)| bucket.outside());
        reading.counted.entry(scope).or_default().extend(counted);
    }

    /// The report's one phone number, if nothing in the report may be another line's.
    fn own_number<'a>(&self, report: &'a RawReport, product: &Id) -> Option<&'a Subject> {
        let is_alone = |products: &[Subject]| products.iter().all(|it| it.is(product));
        let is_customers = |bucket: &RawBucket| match self.ownership(&bucket.related_party) {
            Ownership::Ours => bucket.product.len() < 2,
            _ => is_alone(&bucket.product) && !self.may_be_foreign(&bucket.related_party),
        };
        match &report.logical_resource[..] {
            [only] if is_alone(&report.product) && report.buckets().all(is_customers) => Some(only),
            _ => None,
        }
    }

    /// Whether a bucket serves the product, and if so whether only as one of its account's.
    fn tie(&self, bucket: &RawBucket, report: &RawReport, product: &Product) -> Read<bool> {
        let id = &product.priced.id;
        let account = bucket.party_account.id().zip(product.account.as_ref());
        let is_on_account = account.map(|(stated, own)| stated == own.id);
        let parties = [&bucket.related_party, &report.related_party];
        let is_foreign =
            is_on_account == Some(false) || parties.iter().any(|it| self.may_be_foreign(it));
        let is_ours = is_on_account == Some(true)
            || parties
                .iter()
                .any(|it| self.ownership(it) == Ownership::Ours);
        let in_report = names(&report.product, id).filter(|it| !it || report.product.len() == 1);
        match (names(&bucket.product, id).or(in_report), is_foreign) {
            (Some(true), false) => Read::Keep(false),
            (Some(true), true) => Read::Withheld(Gap::Contested),
            (Some(false), _) | (None, true) => Read::Skip,
            (None, false) if is_ours => Read::Keep(true),
            (None, false) => Read::Withheld(Gap::Unnamed),
        }
    }
}
