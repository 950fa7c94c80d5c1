//! Whose record is it? Decided here, on every record, whatever filter was sent.

use crate::lenient::{Many, Text};
use crate::listing::{Gap, Read};
use crate::session::Session;
use atf_domain::{CustomerId, config::Customers};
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
    href: Text,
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

    pub fn id(&self) -> Option<&str> {
        self.inner().id.get()
    }

    /// Its role and its `@referredType`.
    pub fn naming(&self) -> [&Text; 2] {
        [&self.role, &self.inner().referred_type]
    }

    pub fn has_id(&self) -> bool {
        self.inner().id.is_given() || self.party_or_party_role.whole().is_err()
    }

    /// `{}`, with which some servers fill a list that they have nothing for.
    fn is_blank(&self) -> bool {
        let named = [&self.inner().href, &self.role, self.type_name()];
        !self.has_id() && !named.iter().any(|it| it.is_given())
    }

    fn type_name(&self) -> &Text {
        let party = self.inner();
        party.referred_type.or(&party.kind)
    }

    fn is_typed_as_customer(&self, rules: &Customers) -> bool {
        self.type_name().is_one_of(&rules.referred_types)
    }

    /// If this entry marks its party as the customer, whether its id is outright a customer's. An
    /// owner's or a user's may be a person's, from another range of ids.
    fn claim(&self, rules: &Customers) -> Option<bool> {
        let typed = self.is_typed_as_customer(rules);
        match self.role.is_given() {
            true => self
                .role
                .is_one_of(&rules.roles)
                .then(|| typed || self.role.word().as_deref() == Some("customer")),
            false => typed.then_some(true),
        }
    }

    fn is_organization(&self) -> bool {
        self.inner().referred_type.word().as_deref() == Some("organization")
    }

    /// Whether it may name the customer, or another, in a way that cannot be read.
    fn is_garbled(&self, rules: &Customers, ours: Option<&str>) -> bool {
        let words = [&self.role, self.type_name()].map(|word| word.read(Text::word));
        let may_be_customer = self.claim(rules).is_some() || !self.role.is_given();
        let nearly_ours = self
            .id()
            .zip(ours)
            .is_some_and(|(id, ours)| id != ours && id.eq_ignore_ascii_case(ours));
        words.iter().any(Result::is_err)
            || self.party_or_party_role.whole().is_err()
            || nearly_ours
            || may_be_customer && !self.is_organization() && self.inner().id.id().is_none()
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Ownership {
    Ours,
    Foreign,
    /// It has the customer's id, but not in a customer's role.
    Unrecognized,
    /// It may be the customer's, and it may be another's.
    Contested,
    /// It names nobody, or only companies.
    Unnamed,
    /// It names only other parties, and none of them as its customer.
    Bystanders,
}

fn ownership(parties: &Many<Party>, rules: &Customers, customer: Option<&CustomerId>) -> Ownership {
    let id = customer.map(CustomerId::as_str);
    let (ours, others): (Vec<_>, Vec<_>) =
        (parties.iter().filter(|it| !it.is_blank())).partition(|it| id.is_some() && it.id() == id);
    let claims = |party: &&Party, outright| party.claim(rules) == Some(outright);
    let garbled = |party: &Party| !party.is_blank() && party.is_garbled(rules, id);
    // Such as a child who uses the line, and has a name alone.
    let is_anonymous = |party: &Party| party.claim(rules) == Some(false) && !party.has_id();
    let outweighs_ours = |party: &Party| garbled(party) && !is_anonymous(party);
    let is_typed = |party: &&Party| party.is_typed_as_customer(rules);
    // The company that runs a service is often listed as its owner.
    let is_holder = |party: &&Party| claims(party, false) && !party.is_organization();

    if ours.iter().any(|it| claims(it, true)) {
        Ownership::Ours
    } else if others.iter().any(|it| claims(it, true) && !garbled(it)) {
        Ownership::Foreign
    } else if parties.whole().is_err() || parties.iter().any(outweighs_ours) {
        Ownership::Contested
    } else if ours.iter().any(|it| claims(it, false)) && !others.iter().any(is_typed) {
        Ownership::Ours
    } else if parties.iter().any(garbled) {
        Ownership::Contested
    } else {
        let has_rival = others.iter().any(|it| is_typed(it) || is_holder(it));
        match (ours.is_empty(), has_rival) {
            (true, true) => Ownership::Foreign,
            (false, true) => Ownership::Contested,
            (false, false) => Ownership::Unrecognized,
            (true, false) if others.iter().all(|it| it.is_organization()) => Ownership::Unnamed,
            (true, false) => Ownership::Bystanders,
        }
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
            && !party.is_garbled(rules, customer.map(CustomerId::as_str))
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

    pub(crate) fn ownership(&self, parties: &Many<Party>) -> Ownership {
        ownership(parties, &self.config().customers, self.customer.as_ref())
    }

    fn is_among(&self, parties: &[Party]) -> bool {
        let customer = self.customer.as_ref().map(CustomerId::as_str);
        customer.is_some() && parties.iter().any(|party| party.id() == customer)
    }

    /// For a record that must name its customer. One that may be theirs stays hidden, as a gap.
    pub(crate) fn if_owned<T>(
        &self,
        parties: &Many<Party>,
        read: impl FnOnce() -> Option<T>,
    ) -> Read<Owned<T>> {
        match self.ownership(parties) {
            Ownership::Ours => Read::when(true, read).map(Owned),
            Ownership::Foreign | Ownership::Bystanders => Read::Skip,
            Ownership::Unnamed => Read::Withheld(Gap::Unnamed),
            Ownership::Contested if !self.is_among(parties) => Read::Withheld(Gap::Contested),
            Ownership::Contested | Ownership::Unrecognized => Read::Withheld(Gap::Unrecognized),
        }
    }

    /// For a record that an owned one links to, and that need not name its customer.
    pub(crate) fn if_not_foreign<T>(
        &self,
        parties: &Many<Party>,
        read: impl FnOnce() -> Option<T>,
    ) -> Read<Owned<T>> {
        match self.ownership(parties) {
            Ownership::Foreign => Read::Skip,
            Ownership::Contested => Read::Withheld(Gap::Contested),
            _ => Read::when(true, read).map(Owned),
        }
    }

    /// Whether it is another customer's as well, so that its words and links may be theirs.
    pub(crate) fn is_shared(&self, parties: &Many<Party>) -> bool {
        let (rules, ours) = (
            &self.config().customers,
            self.customer.as_ref().map(CustomerId::as_str),
        );
        (parties.iter())
            .any(|it| it.id().is_some() && it.id() != ours && it.claim(rules) == Some(true))
    }

    pub(crate) fn may_be_foreign(&self, parties: &Many<Party>) -> bool {
        self.if_not_foreign(parties, || Some(())).kept().is_none()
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
            assert_eq!(whose(json!([null, party])), Ownership::Ours);
        }
    }

    #[test]
    fn an_entry_that_cannot_be_read_outweighs_a_user_but_not_a_customer() {
        for other in [
            json!("7"),
            json!({"id": {"value": "7"}, "role": "customer"}),
            json!({"id": "7", "role": ["customer", "payer"]}),
            json!({"id": "7", "role": "Buyer", "@referredType": "Customer"}),
        ] {
            let beside = |role| whose(json!([other, {"id": "42", "role": role}]));
            let found = ["user", "customer"].map(beside);
            assert_eq!(found, [Ownership::Contested, Ownership::Ours], "{other}");
        }
    }

    #[test]
    fn a_user_without_an_id_takes_nothing_from_an_owner() {
        let user = json!({"role": "user", "name": "Kim"});
        assert_eq!(
            whose(json!([user, {"id": "42", "role": "owner"}])),
            Ownership::Ours
        );
        assert_eq!(whose(user), Ownership::Contested);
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
        assert_eq!(whose(json!({"id": "42"})), Ownership::Unrecognized);
        let buyer = |id| whose(json!({"id": id, "role": "Buyer"}));
        assert_eq!(
            ["42", "7"].map(buyer),
            [Ownership::Unrecognized, Ownership::Bystanders]
        );
        let company = json!({"id": "netco", "role": "owner", "@referredType": "Organization"});
        assert_eq!(whose(company), Ownership::Unnamed);
        let role = json!({"role": "customer", "partyOrPartyRole": {"id": "9", "partyId": "42"}});
        assert_eq!(whose(role), Ownership::Foreign);
    }
}
