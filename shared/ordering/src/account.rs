//! Which billing account an order is for.

use crate::Facts;
use atf_domain::order::{Action, Contact, Line, Named};
use atf_domain::{Api, Category, Failure, Id};
use atf_upstream::Session;
use atf_upstream::tmf::catalog::Label;

const FIELD: &str = "billingAccountId";
const MAX_NAMED: usize = 12;

/// The account, and its contact. Without TMF666 an order names neither.
pub async fn billing(
    upstream: &Session<'_>,
    facts: &Facts,
    lines: &[Line],
    given: Option<&Id>,
) -> Result<Option<(Named, Option<Contact>)>, Failure> {
    if !upstream.snapshot().config.apis.has(Api::Accounts) {
        let problem = "has no meaning here: this operator's orders name no account. Leave it out.";
        return given.map_or(Ok(None), |_| Err(Failure::invalid(FIELD, problem)));
    }
    match account(upstream, facts, lines, given).await {
        // A suspension adds nothing to a bill, and must not wait for the billing system.
        Err(failure) if given.is_none() && only_suspends(lines) && !asks_or_is_bug(&failure) => {
            Ok(present_account(facts, lines).map(|account| (account.clone(), None)))
        }
        found => found,
    }
}

fn asks_or_is_bug(failure: &Failure) -> bool {
    failure.category == Category::InvalidInput || failure.is_bug()
}

pub fn only_suspends(lines: &[Line]) -> bool {
    lines.iter().all(|line| line.action == Action::Suspend)
}

async fn account(
    upstream: &Session<'_>,
    facts: &Facts,
    lines: &[Line],
    given: Option<&Id>,
) -> Result<Option<(Named, Option<Contact>)>, Failure> {
    let present = present_account(facts, lines);
    let Some(id) = given.or(present.map(|it| &it.id)) else {
        return only_account(upstream).await.map(Some);
    };
    let present = present.filter(|it| it.id == *id);
    let account = upstream.account(id).await?;
    let (adds, stays_elsewhere) = (adds(lines), |it: &Line| {
        it.account.iter().any(|own| own != id)
    });
    let moves = lines.iter().all(stays_elsewhere);
    match (account, present) {
        // A product may be billed to somebody else, such as an employer. It stays there, and
        // nothing is added to that bill.
        (None, Some(present)) if !adds => Ok(Some((present.clone(), None))),
        (None, _) if given.is_none() => only_account(upstream).await.map(Some),
        (None, _) => Err(Failure::not_found("billing account").about(FIELD)),
        (Some(_), None) if moves => {
            Err(Failure::conflict("A draft cannot move a product to another account.").about(FIELD))
        }
        (Some(account), _) if account.is_closed && adds => {
            Err(Failure::conflict(format!("The billing account {id} is closed.")).about(FIELD))
        }
        (Some(account), _) => Ok(Some((account.named.clone(), account.contact.clone()))),
    }
}

/// The parts of a product's new offer come with that product.
fn adds(lines: &[Line]) -> bool {
    (lines.iter()).any(|line| line.action == Action::Add && line.part_of.is_none())
}

/// That of the products which the order is about, unless something new could go on another.
fn present_account<'a>(facts: &'a Facts, lines: &[Line]) -> Option<&'a Named> {
    let whole = lines
        .iter()
        .filter(|it| it.part_of.is_none() && it.relies_on.is_none());
    let accounts = whole.map(|line| {
        let product = line.product.as_ref().map(|it| &it.id);
        let product = product.or(line.for_product.as_ref().map(|it| &it.id));
        facts.product(product?)?.account.as_ref()
    });
    let accounts: Vec<_> = accounts.collect::<Option<_>>()?;
    let first = *accounts.first()?;
    (!adds(lines) || accounts.iter().all(|it| it.id == first.id)).then_some(first)
}

async fn only_account(upstream: &Session<'_>) -> Result<(Named, Option<Contact>), Failure> {
    let mut open = upstream
        .accounts()
        .await?
        .whole(Api::Accounts, "billing accounts")?;
    open.retain(|account| !account.is_closed);
    match &open[..] {
        [only] => Ok((only.named.clone(), only.contact.clone())),
        [] => Err(Failure::conflict(
            "This customer has no open billing account. Hand the order to a person.",
        )),
        several => {
            let each = several
                .iter()
                .take(MAX_NAMED)
                .map(|it| match &it.named.name {
                    Some(name) => format!("{} {}", it.named.id, Label::new(name.as_str())),
                    None => it.named.id.to_string(),
                });
            let problem = format!(
                "is required, since the customer has {} accounts. Ask which to bill: {}.",
                several.len(),
                each.collect::<Vec<_>>().join(", ")
            );
            Err(Failure::invalid(FIELD, problem))
        }
    }
}
