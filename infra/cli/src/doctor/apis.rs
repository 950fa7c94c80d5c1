//! How each TM Forum API behaves: its version, its filters, its paging and its 404.

use super::care;
use super::report::Report;
use atf_domain::{Api, config::ApiConfig};
use atf_upstream::tmf::probe::PageSize;
use atf_upstream::{Gap, Session};

pub(super) async fn probe(service: &Session<'_>, api: Api, report: &mut Report) {
    let settings = service.snapshot().config.apis.get(api);
    let sample = match service.sample(api, &settings.path, "").await {
        Ok(sample) => sample,
        Err(failure) => return report.add("FAIL", api, failure.cause()),
    };
    match sample.version {
        Some(seen) if seen != settings.version => {
            report.add(
                "FAIL",
                api,
                format!(
                    "its records are {seen}, but its `version` is {}",
                    settings.version
                ),
            );
        }
        Some(seen) => report.add("ok", api, format!("reachable, {seen}")),
        None => report.add("ok", api, "reachable; its records do not show a version"),
    }
    if !settings.price_path.is_empty() {
        let prices = service.sample(api, &settings.price_path, "").await;
        report.judge(format!("{api} prices"), prices.map(|_| "reachable"));
    }
    care::probe(service, api, report).await;
    for (path, filters) in lists(api, settings) {
        let filters: Vec<_> = filters.iter().filter(|filter| !filter.is_empty()).collect();
        let mut narrowed = !filters.is_empty();
        for filter in filters {
            narrowed &= probe_filter(service, api, path, filter, sample.records, report).await;
        }
        if !narrowed {
            walk(service, api, path, report).await;
        }
        if settings.honours_page_size {
            probe_page_size(service, api, path, report).await;
        }
    }
    if settings.honours_page_size && !settings.price_path.is_empty() {
        probe_page_size(service, api, &settings.price_path, report).await;
    }
    if !settings.external_id_filter.is_empty() {
        let (path, filter) = (&settings.path, &settings.external_id_filter);
        probe_filter(service, api, path, filter, sample.records, report).await;
    }
    let is_never_fetched = [
        Api::Availability,
        Api::Eligibility,
        Api::Addresses,
        Api::Usage,
        Api::Outages,
    ];
    if !is_never_fetched.contains(&api) {
        let missing = service.try_missing_record(api).await;
        if let Err(failure) = missing {
            let detail = format!(
                "{}. A record that is gone will count as an outage",
                failure.cause()
            );
            report.add("warn", format!("{api} missing record"), detail);
        }
    }
}

/// The collections that the functions list, each with the filters that keep its lists short.
fn lists(api: Api, settings: &ApiConfig) -> Vec<(&str, Vec<&str>)> {
    let path = settings.path.as_str();
    match api {
        Api::Catalog => vec![(path, Vec::new())],
        Api::Orders
        | Api::Products
        | Api::Services
        | Api::Accounts
        | Api::Appointments
        | Api::Tickets => {
            vec![(path, vec![&settings.customer_filter])]
        }
        Api::ServiceOrders => vec![(path, vec![&settings.order_filter])],
        Api::Payments => vec![
            (path, vec![&settings.order_filter]),
            (
                &settings.refund_path,
                vec![&settings.payment_filter, &settings.account_filter],
            ),
        ],
        Api::Bills => vec![
            (path, vec![&settings.account_filter]),
            (&settings.line_path, vec![&settings.bill_filter]),
        ],
        Api::Outages => {
            let filters = [
                &settings.service_filter,
                &settings.product_filter,
                &settings.place_filter,
            ];
            vec![(path, filters.map(String::as_str).into())]
        }
        Api::Usage if settings.search_by_get => vec![(path, vec![&settings.product_filter])],
        Api::Availability | Api::Eligibility | Api::Addresses | Api::Usage => Vec::new(),
    }
}

/// `false` if the filter is ignored.
async fn probe_filter(
    service: &Session<'_>,
    api: Api,
    path: &str,
    filter: &str,
    records: usize,
    report: &mut Report,
) -> bool {
    let check = format!("{api} filter {filter}");
    match service.sample(api, path, filter).await {
        Ok(found) if found.records > 0 => {
            let detail = "is ignored: a value that no record has returns records. Nothing \
                leaks, but lists are slow and may be incomplete";
            report.add("FAIL", check, detail);
            return false;
        }
        Ok(_) if records == 0 => {
            report.add("warn", check, "cannot be judged: there are no records")
        }
        Ok(_) => match service.filter_finds(api, path, filter).await {
            Ok(Some(false)) => {
                let detail = "finds nothing for a value that a record has. The API may not know it";
                report.add("warn", check, detail);
            }
            outcome => report.judge(check, outcome.map(|_| "honoured")),
        },
        Err(failure) => report.add("FAIL", check, failure.cause()),
    }
    true
}

async fn probe_page_size(service: &Session<'_>, api: Api, path: &str, report: &mut Report) {
    let (result, detail) = match service.try_page_size(api, path).await {
        Ok(PageSize::Honoured) => ("ok", format!("{path} gives a full page")),
        Ok(PageSize::Unproven(count)) => (
            "warn",
            format!("cannot be judged: {path} has {count} records, less than a page"),
        ),
        Ok(PageSize::Capped(count)) => (
            "FAIL",
            format!(
                "{path} cuts a page at {count} records, so agents would miss the rest; set \
                 `page_size = {count}`, or remove `honours_page_size`"
            ),
        ),
        Err(failure) => ("FAIL", failure.cause().to_string()),
    };
    report.add(result, format!("{api} honours_page_size"), detail);
}

/// Without a filter, a customer's records can be anywhere in the collection.
async fn walk(service: &Session<'_>, api: Api, path: &str, report: &mut Report) {
    let check = format!("{api} unfiltered list");
    let listing = match service.walk(api, path).await {
        Ok(listing) => listing,
        Err(failure) => return report.add("FAIL", check, failure.cause()),
    };
    let (count, settings) = (
        listing.records.len(),
        service.snapshot().config.apis.get(api),
    );
    match listing.gap {
        Some(Gap::TooLong) if api == Api::Catalog => {
            let is_narrowed =
                !(settings.category_filter.is_empty() && settings.text_filter.is_empty());
            let detail = "over 2,000 offers, so a search is not cached and may be partial";
            match is_narrowed {
                true => report.add("ok", check, detail),
                false => report.add(
                    "warn",
                    check,
                    format!("{detail}; set `category_filter` or `text_filter`"),
                ),
            }
        }
        Some(gap) => report.add(
            "FAIL",
            check,
            format!(
                "{path} is read without a filter, and {gap}. Records beyond that are \
                 unreachable; give the API a filter that it honours"
            ),
        ),
        None if api == Api::Catalog => report.add("ok", check, format!("{count} offers")),
        None => report.add(
            "warn",
            check,
            format!(
                "{path} is read without a filter. It has {count} records, and those beyond \
                 2,000 will be unreachable"
            ),
        ),
    }
}
