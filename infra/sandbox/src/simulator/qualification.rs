//! Availability and eligibility. The postal code's last digits, or the offer, choose the answer.

use super::collections::Kind;
use super::dialect::{Dialect, entity, reference};
use super::messages::{Answer, error, text};
use super::records::{Check, Records, new_id};
use chrono::{TimeDelta, Utc};
use serde_json::{Value, json};

const SLOW: TimeDelta = TimeDelta::seconds(7);

/// The result, its reason, and whether it takes a while.
type Ruling = (&'static str, Option<&'static str>, bool);

fn availability(postal_code: &str, service: &str) -> Ruling {
    match (
        postal_code.get(postal_code.len().saturating_sub(2)..),
        service,
    ) {
        (Some("99"), _) => (
            "unqualified",
            Some("The address is outside the network"),
            false,
        ),
        (Some("50"), "fibre") => ("alternate", Some("No fibre in this street yet"), false),
        (ending, _) => ("qualified", None, ending == Some("77")),
    }
}

fn eligibility(offer: &str, exists: bool) -> Ruling {
    match offer {
        "offer-mobile-young" => ("unqualified", Some("Only for customers under 26"), false),
        "offer-fibre-1000" => (
            "alternate",
            Some("Gigabit is sold by invitation only"),
            false,
        ),
        _ if !exists => ("unqualified", Some("No such offer"), false),
        _ => ("qualified", None, offer == "offer-mobile-business"),
    }
}

impl Records {
    /// The offers that are for the asking customer alone.
    fn open_offers(&self, body: &Value, v5: bool) -> Answer {
        let customer = text(
            body,
            &["/relatedParty/0/id", "/relatedParty/0/partyOrPartyRole/id"],
        );
        let is_loyal = self.is_strict && customer == Some("cust-1001");
        let item = json!({
            "id": "1", "qualificationItemResult": (!v5).then_some("qualified"),
            "productOffering": reference("ProductOffering", "offer-loyalty", "Loyalty 50"),
        });
        let list = if v5 {
            "qualifiedProductOfferingItem"
        } else {
            "productOfferingQualificationItem"
        };
        let fields = json!({"state": "done", list: Vec::from_iter(is_loyal.then_some(item))});
        (
            200,
            entity(
                text(body, &["/@type"]).unwrap_or_default(),
                &new_id("qual"),
                fields,
            ),
        )
    }

    pub(super) fn qualify(&mut self, dialect: Dialect, kind: Kind, body: &Value) -> Answer {
        let v5 = dialect == Dialect::V5;
        let (list, result_field) = match (kind, v5) {
            (Kind::Availability, _) => ("serviceQualificationItem", "qualificationResult"),
            (_, false) => (
                "productOfferingQualificationItem",
                "qualificationItemResult",
            ),
            (_, true) => (
                "checkProductOfferingQualificationItem",
                "qualificationItemResult",
            ),
        };
        let Some(asked) = body.pointer(&format!("/{list}/0")) else {
            return match kind {
                Kind::Availability => error(400, "A check needs an item"),
                _ => self.open_offers(body, v5),
            };
        };
        let field = |pointers: &[&str]| text(asked, pointers).unwrap_or_default();
        let ((result, reason, slow), proposals, proposal) = if kind == Kind::Availability {
            let postal_code = field(&[
                "/service/place/0/postcode",
                "/service/place/0/place/postcode",
            ]);
            let service = json!({
                "@type": "Service", "name": "DSL up to 50 Mbit/s",
                "serviceSpecification": reference("ServiceSpecification", "dsl", "dsl"),
            });
            let proposal = json!({
                "@type": "AlternateServiceProposal", "id": "1", "alternateService": service,
            });
            (
                availability(postal_code, field(&["/service/serviceType"])),
                "alternateServiceProposal",
                proposal,
            )
        } else {
            let offer_id = field(&["/productOffering/id"]);
            let offer = reference("ProductOffering", "offer-fibre-500", "Fibre 500");
            let proposal = json!({
                "@type": "AlternateProductOfferingProposal", "id": "1",
                "alternateProductOffering": offer,
            });
            (
                eligibility(offer_id, self.offer(offer_id).is_some()),
                "alternateProductOfferingProposal",
                proposal,
            )
        };

        let (id, now) = (new_id("qual"), Utc::now());
        let (reasons, reason_type) = match v5 {
            true => ("eligibilityResultReason", "EligibilityResultReason"),
            false => (
                "eligibilityUnavailabilityReason",
                "EligibilityUnavailabilityReason",
            ),
        };
        let render = |state: &str, answered: bool| {
            let given = reason
                .filter(|_| answered)
                .map(|label| [json!({"@type": reason_type, "code": "R1", "label": label})]);
            let item = json!({
                "@type": asked.get("@type"), "id": "1", "state": state,
                "service": asked.get("service"), "productOffering": asked.get("productOffering"),
                result_field: answered.then_some(result),
                reasons: given,
                proposals: (answered && result == "alternate").then_some([&proposal]),
            });
            entity(
                text(body, &["/@type"]).unwrap_or_default(),
                &id,
                json!({
                    "state": state,
                    "effectiveQualificationDate": answered.then_some(now),
                    "expirationDate": answered.then(|| now + TimeDelta::days(1)),
                    "relatedParty": body.get("relatedParty"),
                    list: [item],
                }),
            )
        };
        let ready_at = if slow { now + SLOW } else { now };
        let check = Check {
            kind,
            ready_at,
            running: render("inProgress", false),
            done: render("done", true),
            id,
        };
        let answer = (if slow || v5 { 201 } else { 200 }, check.now());
        self.checks.push(check);
        answer
    }
}
