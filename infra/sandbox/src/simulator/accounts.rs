//! Billing accounts. Every customer has one, and at the strict operator two.

use super::bills::euros;
use super::dialect::{Dialect, entity};
use super::messages::Seen;
use super::records::Records;
use serde_json::{Value, json};
use std::collections::BTreeSet;

const SECOND: &str = "-home";

pub(super) fn main(customer: &str) -> String {
    format!("account-{customer}")
}

pub(super) fn second(customer: &str) -> String {
    format!("{}{SECOND}", main(customer))
}

impl Records {
    /// Each with its name.
    pub(super) fn accounts_of(&self, customer: &str) -> Vec<(String, &'static str)> {
        let second = self.is_strict.then(|| (second(customer), "Home account"));
        [(main(customer), "Main account")]
            .into_iter()
            .chain(second)
            .collect()
    }

    /// Those of the starting data's customers, and of any other whom a request names.
    pub(super) fn accounts(&self, dialect: Dialect, id: Option<&str>, seen: &Seen) -> Vec<Value> {
        let by_id = id.and_then(|id| id.trim_end_matches(SECOND).strip_prefix("account-"));
        let filters = seen
            .query
            .iter()
            .filter(|(name, _)| name.starts_with("relatedParty"));
        let named = filters.map(|(_, customer)| customer.as_str()).chain(by_id);
        let named = named.filter(|it| !it.starts_with("atf-doctor"));
        let customers: BTreeSet<_> = named.chain(["cust-1001", "4711"]).collect();
        let bills = self.bills();
        let owed = |id: &str| {
            let own = bills.iter().filter(|it| it.account == id);
            own.map(|it| it.remaining()).sum::<i64>() - self.credited(id)
        };
        let of = |customer: &str| {
            let all = self.accounts_of(customer).into_iter();
            Vec::from_iter(all.map(|(id, name)| dialect.account(customer, &id, name, owed(&id))))
        };
        customers.into_iter().flat_map(of).collect()
    }
}

impl Dialect {
    fn account(self, customer: &str, id: &str, name: &str, owed: i64) -> Value {
        let email = json!({"emailAddress": format!("{customer}@example.com")});
        let medium = match self {
            Self::V5 => {
                json!({"@type": "EmailContactMedium", "emailAddress": email.get("emailAddress")})
            }
            _ => json!({"mediumType": "email", "characteristic": email}),
        };
        let contact = json!({
            "@type": "Contact", "contactName": "Account holder", "contactType": "primary",
            "validFor": {"startDateTime": "2024-01-01T00:00:00Z"}, "contactMedium": [medium],
        });
        let parties = self.parties(customer, "RelatedPartyRefOrPartyRoleRef");
        let balance = json!({
            "@type": "AccountBalance", "balanceType": "ReceivableBalance", "amount": euros(owed),
            "validFor": {"startDateTime": "2024-01-01T00:00:00Z"},
        });
        let fields = json!({
            "name": name, "state": "Active", "relatedParty": parties, "contact": [contact],
            "paymentStatus": if owed > 0 { "Due" } else { "Paid" }, "accountBalance": [balance],
        });
        entity("BillingAccount", id, fields)
    }
}
