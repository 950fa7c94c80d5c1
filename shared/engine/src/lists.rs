//! The lists in which requests are found. Each is one partition of an index, so reading a page of
//! it costs the same however many requests are stored.

use crate::{Kind, Record, Repository, Status};
use atf_domain::{CustomerId, Failure, Human, Result, Time};
use atf_platform::store::{Cursor, Hit, Index, Search};
use atf_platform::{Table, clock::sortable, crypto::key_of};
use futures::future::{try_join, try_join_all};

/// Each role's list takes an item of a request's transaction, and DynamoDB allows a hundred.
const MAX_ROLES: usize = 20;

#[derive(Clone, Copy)]
pub enum Audience<'a> {
    Everybody,
    /// For requests that are, or were, in review.
    Operators,
    /// For those that were put to a person, within this role's limit.
    Role(&'a str),
    /// In place of their roles, for those that too many roles could decide.
    Approvers,
    /// For those that were made for this person, or that they decided.
    Person(&'a Human),
}

#[derive(Clone, Copy)]
pub enum Filter<'a> {
    InStatus(Status),
    OfCustomer(&'a CustomerId),
    /// By time of asking.
    WaitingFor(Audience<'a>),
    /// Made for this user, and waiting for an operator.
    InReviewFor(&'a Human),
    /// By time of decision.
    SettledFor(Audience<'a>),
    /// With this id, in any letter case, as its customer, its case or one of its search terms.
    About(&'a str),
}

impl Audience<'_> {
    /// Whether each of so many roles has a list.
    pub fn lists_roles(count: usize) -> bool {
        count <= MAX_ROLES
    }

    /// A person has one for each of their names, since another token may lack either.
    pub(crate) fn names(self) -> Vec<String> {
        match self {
            Self::Everybody => vec!["everybody".into()],
            Self::Operators => vec!["operators".into()],
            Self::Approvers => vec!["approvers".into()],
            Self::Role(role) => vec![format!("role#{role}")],
            Self::Person(who) => names_of(who).map(|it| format!("person#{it}")).collect(),
        }
    }
}

/// The name that crosses issuers comes first.
pub(crate) fn names_of(who: &Human) -> impl Iterator<Item = String> {
    let across = who.person.iter().map(|person| key_of(&[person]));
    across.chain([key_of(&[&who.issuer, &who.subject])])
}

impl Filter<'_> {
    pub(crate) fn partitions(self, kind: &Kind) -> (Index, Vec<String>) {
        let own = |list: &str| format!("{}#{list}", kind.name);
        let each = |stage: &str, audience: Audience| {
            let names = audience.names().into_iter();
            names.map(|name| own(&format!("{stage}#{name}"))).collect()
        };
        match self {
            Self::InStatus(status) => {
                let name = (kind.status_name)(status);
                (Index::Status, vec![own(name), unfiled(kind, status)])
            }
            Self::OfCustomer(customer) => (Index::Customer, vec![customer.to_string()]),
            Self::WaitingFor(audience) => (Index::Inbox, each("waiting", audience)),
            Self::InReviewFor(user) => (Index::Inbox, each("review", Audience::Person(user))),
            Self::SettledFor(audience) => (Index::Inbox, each("settled", audience)),
            Self::About(id) => {
                let list = format!("about#{}", key_of(&[&id.to_lowercase()]));
                (Index::Inbox, vec![own(&list)])
            }
        }
    }
}

/// Where format 1 listed a status. What is there is in none of the console's lists yet.
pub(crate) fn unfiled(kind: &Kind, status: Status) -> String {
    (kind.status_name)(status).into()
}

impl Repository {
    /// The entries nearest to a cursor that any of these filters finds in its kind's table. An
    /// index may lag, and kinds may share it, so callers check what they then load.
    pub async fn entries(
        &self,
        filters: &[(&Kind, Filter<'_>)],
        from: &Cursor,
        limit: usize,
    ) -> Result<Vec<Hit>> {
        let searches = filters.iter().flat_map(|(kind, filter)| {
            let (index, partitions) = filter.partitions(kind);
            let search = move |it| (kind.table, Search::new(index, it, from.clone(), limit));
            partitions.into_iter().map(search)
        });
        let mut hits = self.search(searches).await?;
        from.arrange(&mut hits);
        hits.truncate(limit);
        Ok(hits)
    }

    /// Kinds share tables and statuses share names, so each search is made only once.
    pub(crate) async fn search(
        &self,
        all: impl Iterator<Item = (Table, Search)>,
    ) -> Result<Vec<Hit>> {
        let mut distinct = Vec::new();
        for search in all {
            if !distinct.contains(&search) {
                distinct.push(search);
            }
        }
        let run = async |(table, search)| self.services.table(table)?.search(search).await;
        Ok(try_join_all(distinct.into_iter().map(run)).await?.concat())
    }

    /// The ids among which a customer's requests of a kind since some time are, newest first, and
    /// whether some may be missing. Callers check the kind and the customer of what they load.
    pub async fn since(
        &self,
        (kind, customer): (&Kind, &CustomerId),
        since: Time,
        limit: usize,
    ) -> Result<(Vec<String>, bool)> {
        let (from, since) = (&Cursor::Latest, &sortable(since));
        let latest = async |filter| {
            let mut hits = self.entries(&[(kind, filter)], from, limit + 1).await?;
            hits.retain(|hit| hit.position > *since);
            Ok::<_, Failure>(hits)
        };
        // The first lacks what an earlier release has stored and the sweeper has not filed yet. The
        // second is shared by every kind, and questions can fill it.
        let lists = (
            Filter::About(customer.as_str()),
            Filter::OfCustomer(customer),
        );
        let (mut hits, stored) = try_join(latest(lists.0), latest(lists.1)).await?;
        let is_cut = hits.len() > limit || (stored.len() > limit && self.has_unfiled(kind).await?);
        hits.extend(stored.into_iter().filter(|it| kind.owns(&it.key.partition)));
        from.arrange(&mut hits);
        Ok((
            hits.into_iter().map(|hit| hit.key.partition).collect(),
            is_cut,
        ))
    }

    /// The records of the latest entries before a position.
    pub async fn list(
        &self,
        filters: &[(&Kind, Filter<'_>)],
        before: Option<&str>,
        limit: usize,
    ) -> Result<Vec<Record>> {
        let hits = self.entries(filters, &before.into(), limit).await?;
        let records = hits.iter().map(|hit| self.load(&hit.key.partition));
        Ok(try_join_all(records).await?.into_iter().flatten().collect())
    }
}
