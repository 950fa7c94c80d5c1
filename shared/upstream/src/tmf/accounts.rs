//! TMF666: the customer's billing accounts, their balances, and whom each names as its contact.

use super::amounts::Amount;
use crate::lenient::{Many, Period, Text};
use crate::listing::{Listing, Read, Resource};
use crate::party::{Owned, Party};
use crate::session::Session;
use atf_domain::order::{Contact, Named};
use atf_domain::{Api, Failure, Id, Money, UpstreamText, dates::Stamp};
use atf_platform::clock;
use serde::Deserialize;

/// Folded words for `state`, which is free text.
const CLOSED: [&str; 6] = [
    "closed",
    "inactive",
    "terminated",
    "cancelled",
    "canceled",
    "pendingclosed",
];

#[derive(Clone, Debug)]
pub struct Account {
    pub named: Named,
    pub is_closed: bool,
    pub contact: Option<Contact>,
    pub payment_status: Option<UpstreamText>,
    /// They include deposits and disputed sums, so their total means nothing.
    pub balances: Vec<Balance>,
}

#[derive(Clone, Debug)]
pub struct Balance {
    pub kind: Option<UpstreamText>,
    pub amount: Option<Money>,
    /// It is that of a period which has ended.
    pub ended: Option<Stamp>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RawBalance {
    balance_type: Text,
    amount: Many<Amount>,
    valid_for: Many<Period>,
}

impl RawBalance {
    fn read(&self) -> Balance {
        let end = self
            .valid_for
            .first()
            .and_then(|it| it.end_date_time.stamp());
        Balance {
            kind: self.balance_type.text(),
            amount: self.amount.money(),
            ended: end.filter(|end| *end < clock::now()),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RawAccount {
    id: Text,
    name: Text,
    state: Text,
    related_party: Many<Party>,
    contact: Many<RawContact>,
    payment_status: Text,
    account_balance: Many<RawBalance>,
}

impl Resource for RawAccount {
    const FIELDS: &str = "id,name,state,relatedParty,contact,paymentStatus,accountBalance";

    fn id(&self) -> &Text {
        &self.id
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RawContact {
    contact_name: Text,
    contact_type: Text,
    valid_for: Many<Period>,
    contact_medium: Many<Medium>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Medium {
    preferred: Text,
    valid_for: Many<Period>,
    email_address: Text,
    phone_number: Text,
    /// v4 keeps the address one level down.
    characteristic: Many<Medium>,
}

impl RawContact {
    fn read(&self) -> Option<Contact> {
        let is_current = |period: &Many<Period>| period.holds(clock::now()) == Ok(true);
        let mut media: Vec<_> = self
            .contact_medium
            .iter()
            .filter(|it| is_current(&it.valid_for))
            .collect();
        media.sort_by_key(|it| it.preferred.flag() != Some(true));
        let media = || {
            media
                .iter()
                .map(|it| it.characteristic.first().unwrap_or(it))
        };
        let contact = Contact {
            name: self.contact_name.text(),
            email: media().find_map(|it| it.email_address.text()),
            phone: media().find_map(|it| it.phone_number.text()),
        };
        Some(contact).filter(|it| it.address().is_some() && is_current(&self.valid_for))
    }
}

impl Session<'_> {
    pub async fn accounts(&self) -> Result<Listing<Owned<Account>>, Failure> {
        self.list_own(Api::Accounts, |raw| self.read_account(&raw))
            .await
    }

    /// Another customer's account is as missing as one that does not exist.
    pub async fn account(&self, id: &Id) -> Result<Option<Owned<Account>>, Failure> {
        self.requested(Api::Accounts, id, "billing accounts", |raw| {
            self.read_account(&raw)
        })
        .await
    }

    fn read_account(&self, raw: &RawAccount) -> Read<Owned<Account>> {
        self.if_owned(&raw.related_party, || {
            let mut contacts: Vec<_> = raw.contact.iter().collect();
            contacts.sort_by_key(|it| it.contact_type.word().as_deref() != Some("primary"));
            Some(Account {
                named: Named {
                    id: raw.id.id()?,
                    name: raw.name.text(),
                },
                is_closed: (raw.state.read(Text::word).ok()?)
                    .is_some_and(|it| CLOSED.contains(&&*it)),
                contact: contacts.into_iter().find_map(RawContact::read),
                payment_status: raw.payment_status.text(),
                balances: raw.account_balance.iter().map(RawBalance::read).collect(),
            })
        })
    }
}
