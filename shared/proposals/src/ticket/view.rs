//! A ticket, as its user is shown it.

use atf_domain::ticket::{Kind, Report};
use atf_engine::view::{Fact, Quote, View};

pub(super) fn of(report: &Report) -> View {
    let named = || report.product.iter().chain(&report.bill);
    let subjects = [
        (report.product.as_ref()).map(|it| Fact::foreign("Product", it.to_string())),
        (report.bill.as_ref()).map(|it| Fact::foreign("Bill number", it.to_string())),
        (report.order.as_ref()).map(|it| Fact::foreign("Order number", it.as_str())),
    ];
    let attached =
        (report.observations.iter()).map(|it| Fact::foreign("Attached", without_code(it.as_str())));
    let consequence = match report.kind {
        Kind::Fault => "An engineer may be sent. Whether a visit is charged for is not known.",
        Kind::BillingDispute => "No money moves by this, and the bill may still be due.",
        Kind::Complaint | Kind::Handover => "The operator's staff get this. Nothing else is done.",
    };
    let unsearched = "Not all tickets could be read, so one on this matter may be open already.";
    View {
        title: Some(report.headline()),
        costs: vec![Fact::new("What follows", consequence)],
        facts: subjects.into_iter().flatten().chain(attached).collect(),
        quotes: vec![Quote {
            field: "description",
            heading: "The agent’s description, not verified",
            text: report.description.to_string(),
        }],
        warnings: Vec::from_iter(report.may_be_open.then(|| unsearched.into())),
        subjects: report.subject().into_iter().cloned().collect(),
        names: named().map(|it| (it.id.clone(), it.to_string())).collect(),
        ..View::default()
    }
}

/// A finding's code is for the operator's staff.
fn without_code(observation: &str) -> &str {
    let is_code = |word: &str| word.bytes().all(|it| it.is_ascii_uppercase() || it == b'_');
    let finding = observation
        .split_once(": ")
        .filter(|(code, _)| is_code(code));
    finding.map_or(observation, |(_, detail)| detail)
}
