//! Whether the test customer's records are found, and recognized as theirs.

use super::report::Report;
use atf_admission::Authenticated;
use atf_domain::Api;
use atf_upstream::{Session, Upstream, tmf::probe::Naming};

pub(super) async fn probe(upstream: &Upstream, test_user: &Authenticated, report: &mut Report) {
    let Some(customer) = test_user.caller().customer() else {
        return report.add(
            "warn",
            "test customer",
            "not tried; the user is no customer",
        );
    };
    let user = upstream.for_doctor(test_user);
    // A gateway may show a user's token less than it shows the facade's own.
    let service = &upstream.for_service(test_user.snapshot(), test_user.trace(), Some(customer));
    let apis = [Api::Orders, Api::Products].into_iter();
    for api in apis.filter(|api| test_user.config().apis.has(*api)) {
        let check = format!("{api} test customer");
        let mut namings = match user.namings(api, true).await {
            Ok(namings) => namings,
            Err(failure) => {
                report.add("FAIL", check, failure.cause());
                continue;
            }
        };
        if namings.is_empty() {
            explain_nothing(service, api, &check, report).await;
        }
        let any_shown = namings.contains(&Naming::Recognized);
        namings.sort();
        for alike in namings.chunk_by(|a, b| a == b) {
            let (result, detail) = match alike.first().and_then(advice) {
                None => ("ok", "recognized as theirs".into()),
                Some(advice) if any_shown => ("warn", format!("hidden: {advice}")),
                Some(advice) => ("FAIL", format!("hidden: {advice}")),
            };
            report.add(result, &check, format!("{} {detail}", records(alike.len())));
        }
    }
    super::care::probe_customer(&user, report).await;
}

fn records(count: usize) -> String {
    format!("{count} record{}", if count == 1 { "" } else { "s" })
}

fn advice(naming: &Naming) -> Option<String> {
    Some(match naming {
        Naming::Recognized => return None,
        Naming::Role(role) => format!(
            "their id has the role `{role}`. If that marks a customer, add it to `customers.roles`"
        ),
        Naming::Type(kind) => format!(
            "their id has no role, and the type `{kind}`. If that marks a customer, add it to \
             `customers.referred_types`"
        ),
        Naming::IdAlone => "their id has no role and no type, so neither `customers.roles` nor \
            `customers.referred_types` can match. The API must send one"
            .into(),
        Naming::Unclear => "`relatedParty` names no customer, or none clearly".into(),
    })
}

/// An unknown filter often gives an empty list, which looks like a customer who has nothing.
async fn explain_nothing(service: &Session<'_>, api: Api, check: &str, report: &mut Report) {
    let filter = &service.snapshot().config.apis.get(api).customer_filter;
    if filter.is_empty() {
        let detail = "no record names them. Use a customer who has some";
        return report.add("warn", check, detail);
    }
    let unfiltered = match service.namings(api, false).await {
        Ok(unfiltered) => unfiltered,
        Err(failure) => {
            let cause = failure.cause();
            let detail = format!("the filter {filter} finds nothing, and without it: {cause}");
            return report.add("warn", check, detail);
        }
    };
    let detail = match unfiltered
        .iter()
        .filter(|it| **it != Naming::Unclear)
        .count()
    {
        0 => "finds nothing. Either they have no records, or `customer_filter` is wrong".into(),
        count => format!(
            "finds nothing, but the unfiltered list has {} with their id. Correct \
             `customer_filter`",
            records(count)
        ),
    };
    report.add("warn", check, format!("the filter {filter} {detail}"));
}
