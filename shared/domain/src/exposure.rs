//! What a request may cost, and which approvers that calls for.

use crate::config::ApproverRole;
use crate::{Currency, Money};
use std::collections::BTreeSet;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Exposure {
    /// What it costs at least, in each currency.
    pub known: Vec<Money>,
    /// Why it may cost more, by an amount that nobody has stated.
    pub unknown: Option<&'static str>,
    /// In which that amount may be, beside those of `known`.
    pub currencies: BTreeSet<Currency>,
}

impl From<Money> for Exposure {
    fn from(amount: Money) -> Self {
        Self {
            known: vec![amount],
            ..Self::default()
        }
    }
}

impl Exposure {
    /// The roles that may approve it. An unknown amount takes the highest limit in its currencies,
    /// or without one in every currency. Where no one role has that, it takes a role that nobody
    /// exceeds in those that it has, or failing that in one of them.
    pub fn approvers<'a>(&self, roles: &'a [ApproverRole]) -> Vec<&'a ApproverRole> {
        let covers = |role: &&ApproverRole| self.known.iter().all(|it| role.covers(*it));
        let mut able: Vec<_> = roles.iter().filter(covers).collect();
        if self.unknown.is_none() {
            return able;
        }
        let listed: BTreeSet<_> = roles.iter().flat_map(ApproverRole::currencies).collect();
        let is_ours = |currency: &&Currency| {
            self.currencies.contains(currency)
                || self.known.iter().any(|it| it.currency() == **currency)
        };
        let ours: BTreeSet<_> = listed.iter().copied().filter(is_ours).collect();
        let currencies = if ours.is_empty() { listed } else { ours };
        let rank = |role: &ApproverRole| {
            let held = currencies.iter().filter_map(|currency| {
                let own = role.limit_in(currency)?;
                Some(
                    roles
                        .iter()
                        .all(|other| other.limit_in(currency) <= Some(own)),
                )
            });
            let highest: Vec<bool> = held.collect();
            let never_exceeded = highest.contains(&true) && !highest.contains(&false);
            let everywhere = never_exceeded && highest.len() == currencies.len();
            (everywhere, never_exceeded, highest.contains(&true))
        };
        let best = able.iter().map(|role| rank(role)).max();
        able.retain(|role| Some(rank(role)) == best);
        able
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn an_unknown_amount_takes_the_highest_limit_and_a_known_one_any_that_covers_it() {
        let roles: Vec<ApproverRole> = serde_json::from_value(json!([
            {"role": "agent", "limit": {"EUR": "100", "CHF": "100", "SEK": "100"}},
            {"role": "tokyo", "limit": {"JPY": "900"}},
            {"role": "director", "limit": {"EUR": "5000", "USD": "5000"}},
        ]))
        .unwrap();
        for (known, unknown, expected) in [
            (vec![(100, "EUR")], false, "agent director"),
            (vec![(101, "EUR")], false, "director"),
            (vec![(0, "EUR")], true, "director"),
            (vec![(0, "JPY")], true, "tokyo"),
            (vec![], true, "tokyo director"),
            (vec![(5001, "EUR")], true, ""),
            (vec![(0, "GBP")], true, ""),
        ] {
            let money =
                |(amount, code): &(u32, &str)| Money::new((*amount).into(), code.parse().unwrap());
            let exposure = Exposure {
                known: known.iter().map(money).collect(),
                unknown: unknown.then_some("why"),
                currencies: BTreeSet::new(),
            };
            let names: Vec<_> = exposure
                .approvers(&roles)
                .iter()
                .map(|it| &*it.role)
                .collect();
            assert_eq!(names.join(" "), expected, "{exposure:?}");
        }
        let removal = Exposure {
            unknown: Some("why"),
            currencies: ["EUR".parse().unwrap()].into(),
            ..Exposure::default()
        };
        let names: Vec<_> = removal
            .approvers(&roles)
            .iter()
            .map(|it| &it.role)
            .collect();
        assert_eq!(names, ["director"]);
    }
}
