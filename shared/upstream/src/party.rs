//! Whose record is it? Decided here, on every record, whatever filter was sent.

use crate::Session;
use crate::lenient::{Many, Text};
use atf_domain::{CustomerId, config::Customers, text::fold};
use serde::Deserialize;

/// A record that belongs to the session's customer. Nothing outside this crate can make one.
#[derive(Clone, Debug)]
pub struct Owned<T>(pub(crate) T);

impl<T> std::ops::Deref for Owned<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

/// One entry of `relatedParty`: flat in v4, wrapped in v5.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Party {
    id: Text,
    role: Text,
    #[serde(rename = "@referredType")]
    referred_type: Text,
    #[serde(rename = "@type")]
    kind: Text,
    party_or_party_role: Many<Party>,
}

impl Party {
    fn inner(&self) -> &Self {
        self.party_or_party_role.first().unwrap_or(self)
    }

    fn is_typed_as_customer(&self, rules: &Customers) -> bool {
        let party = self.inner();
        listed(&rules.referred_types, party.referred_type.or(&party.kind))
    }

    /// The party's id, if this same entry marks it as the customer, and whether it is outright a
    /// customer's id. An owner's or a user's may be a person's, from another range of ids.
    fn customer(&self, rules: &Customers) -> Option<(&str, bool)> {
        let typed = self.is_typed_as_customer(rules);
        let (is_customer, outright) = match self.role.get() {
            Some(role) => (
                listed(&rules.roles, &self.role),
                typed || fold(role) == "customer",
            ),
            None => (typed, typed),
        };
        Some((self.inner().id.get().filter(|_| is_customer)?, outright))
    }

    fn is_organization(&self) -> bool {
        self.inner().referred_type.get().map(fold).as_deref() == Some("organization")
    }
}

fn listed(names: &[String], word: &Text) -> bool {
    let word = word.get().map(fold);
    word.is_some_and(|word| names.iter().any(|name| fold(name) == word))
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Ownership {
    Ours,
    Foreign,
    /// It names no customer, so only a link from an owned record can vouch for it.
    Unnamed,
}

fn ownership(parties: &[Party], rules: &Customers, customer: Option<&CustomerId>) -> Ownership {
    let named = || parties.iter().filter_map(|party| party.customer(rules));
    let Some(surest) = named().map(|(_, outright)| outright).max() else {
        return Ownership::Unnamed;
    };
    if customer.is_some_and(|customer| named().any(|party| party == (customer.as_str(), surest))) {
        Ownership::Ours
    } else if !surest
        && parties
            .iter()
            .all(|party| party.is_organization() || party.customer(rules).is_none())
    {
        // The company that runs a service is often listed as its owner.
        Ownership::Unnamed
    } else {
        Ownership::Foreign
    }
}

/// Who made a payment. A payer's role has many names, so it is not asked for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Payer {
    Customer,
    AnotherCustomer,
    /// Somebody under another id, which may be the customer's as a person.
    Somebody,
    Unnamed,
}

fn payer(parties: &Many<Party>, rules: &Customers, customer: Option<&CustomerId>) -> Payer {
    let is_ours = |id: &Text| id.get().is_some() && id.get() == customer.map(CustomerId::as_str);
    let is_another = |party: &Party| {
        party.is_typed_as_customer(rules)
            && party.inner().id.get().is_some()
            && !is_ours(&party.inner().id)
    };
    let mut ids = parties
        .iter()
        .map(|party| &party.inner().id)
        .chain([&parties.scalar]);
    if ownership(parties, rules, customer) == Ownership::Foreign || parties.iter().any(is_another) {
        Payer::AnotherCustomer
    } else if ids.any(is_ours) {
        Payer::Customer
    } else if parties.is_given() {
        Payer::Somebody
    } else {
        Payer::Unnamed
    }
}

impl Session<'_> {
    pub(crate) fn payer(&self, parties: &Many<Party>) -> Payer {
        payer(parties, &self.config().customers, self.customer.as_ref())
    }

    fn ownership(&self, parties: &[Party]) -> Ownership {
        ownership(parties, &self.config().customers, self.customer.as_ref())
    }

    pub(crate) fn owns(&self, parties: &[Party]) -> bool {
        self.ownership(parties) == Ownership::Ours
    }

    pub(crate) fn is_foreign(&self, parties: &[Party]) -> bool {
        self.ownership(parties) == Ownership::Foreign
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::{Value, json};

    fn whose(parties: Value) -> Ownership {
        let parties: Many<Party> = serde_json::from_value(parties).unwrap();
        ownership(
            &parties,
            &Customers::default(),
            Some(&CustomerId("42".parse().unwrap())),
        )
    }

    #[test]
    fn id_and_role_must_match_on_the_same_entry() {
        let parties = json!([{"id": "42", "role": "seller"}, {"id": "7", "role": "customer"}]);
        assert_eq!(whose(parties), Ownership::Foreign);
    }

    #[test]
    fn a_user_with_the_same_id_does_not_own_another_customers_record() {
        let user = json!({"id": "42", "role": "user", "@referredType": "Individual"});
        assert_eq!(whose(json!([user])), Ownership::Ours);
        for customer in [
            json!({"id": "7", "role": "Customer"}),
            json!({"id": "7", "@referredType": "Customer"}),
        ] {
            assert_eq!(whose(json!([user, customer])), Ownership::Foreign);
        }
    }

    #[test]
    fn every_spelling_of_a_customer_is_recognised() {
        for party in [
            json!({"id": 42, "role": " Customer "}),
            json!({"id": "42", "@referredType": "Customer"}),
            json!({"role": "owner", "partyOrPartyRole": {"id": "42"}}),
        ] {
            assert_eq!(whose(party.clone()), Ownership::Ours);
            assert_eq!(whose(json!([null, "x", party])), Ownership::Ours);
        }
    }

    #[test]
    fn a_payer_is_known_by_id_and_type_whatever_their_role_is_called() {
        for (party, expected) in [
            (json!({"id": 42, "role": "Billed party"}), Payer::Customer),
            (json!("42"), Payer::Customer),
            (
                json!({"id": "7", "role": "payer", "@referredType": "customer"}),
                Payer::AnotherCustomer,
            ),
            (
                json!({"id": "7", "role": "customer"}),
                Payer::AnotherCustomer,
            ),
            (
                json!({"id": "7", "role": "payer", "@referredType": "Individual"}),
                Payer::Somebody,
            ),
            (json!({"name": "A name"}), Payer::Somebody),
            (json!(null), Payer::Unnamed),
        ] {
            let (parties, customer) = (Many::deserialize(&party).unwrap(), "42".parse().unwrap());
            let found = payer(&parties, &Customers::default(), Some(&CustomerId(customer)));
            assert_eq!(found, expected, "{party}");
        }
    }

    #[test]
    fn near_misses_are_not_the_customer() {
        assert_eq!(
            whose(json!({"id": "042", "role": "customer"})),
            Ownership::Foreign
        );
        assert_eq!(whose(json!({"id": "42"})), Ownership::Unnamed);
        let company = json!({"id": "netco", "role": "owner", "@referredType": "Organization"});
        assert_eq!(whose(company), Ownership::Unnamed);
        let role = json!({"role": "customer", "partyOrPartyRole": {"id": "9", "partyId": "42"}});
        assert_eq!(whose(role), Ownership::Foreign);
    }
}
