//! Whether a draft still holds at the moment of ordering: its products, its lines, its account and
//! the customer's qualification.

use super::standing;
use crate::draft;
use atf_domain::order::{Purchase, Unchecked};
use atf_domain::states::Qualification;
use atf_domain::{Api, Id, Result};
use atf_engine::{Context, Recheck};
use atf_upstream::Session;
use atf_upstream::tmf::qualification::{Progress, Question};
use futures::future::join_all;
use std::collections::BTreeMap;

/// The key of the one availability check. No offer's id has a space.
const ADDRESS: &str = "the address";

/// `checks` carries the ids of slow checks from one step to the next.
pub(super) async fn recheck(
    cx: &Context<'_>,
    purchase: &mut Purchase,
    checks: &mut BTreeMap<String, Id>,
) -> Result<Recheck> {
    let (upstream, apis) = (cx.upstream, &cx.config().apis);
    // A check is left out only if the approver was told so.
    let asks_eligibility =
        apis.has(Api::Eligibility) || !purchase.unchecked.contains(&Unchecked::Eligibility);
    let has_new_offer = (purchase.lines.iter()).any(|it| it.offer.is_some() && !it.keeps_offer);
    let details = purchase.details.as_ref();
    let needed = [
        (Api::Eligibility, asks_eligibility && has_new_offer),
        (Api::Availability, purchase.installation.is_some()),
        (Api::Orders, true),
        (Api::Catalog, purchase.offers().next().is_some()),
        (Api::Products, purchase.given_up().next().is_some()),
        (
            Api::Accounts,
            details.is_some_and(|it| it.account.is_some()),
        ),
        (Api::Appointments, purchase.visit().is_some()),
    ];
    if let Some(changed) = draft::disconnected(apis, &needed) {
        return Ok(changed);
    }
    let facts = match standing::confirm(cx, purchase).await? {
        Ok(facts) => facts,
        Err(difference) => return Ok(difference),
    };
    let offers = facts
        .to_qualify(&purchase.lines)
        .into_iter()
        .filter(|_| asks_eligibility);
    let offers = offers.map(|id| (id.to_string(), Question::Eligibility(id)));
    let address =
        (purchase.installation.clone()).map(|line| (ADDRESS.into(), Question::Availability(line)));
    qualify(upstream, offers.chain(address).collect(), checks).await
}

async fn qualify(
    upstream: &Session<'_>,
    questions: BTreeMap<String, Question>,
    checks: &mut BTreeMap<String, Id>,
) -> Result<Recheck> {
    let answers = join_all(questions.iter().map(
        async |(about, question)| match checks.get(about) {
            Some(id) => upstream.ask_again(question, id).await,
            None => upstream.ask(question).await,
        },
    ));
    let answers = answers.await;
    let mut outcome = Recheck::Same;
    for (about, progress) in questions.into_keys().zip(answers) {
        match progress? {
            Progress::Running(id) => drop(checks.insert(about, id)),
            Progress::Done(answer) => match answer.verdict {
                Qualification::Qualified => continue,
                Qualification::Unknown => drop(checks.remove(&about)),
                _ => {
                    return Ok(Recheck::Changed(format!(
                        "The customer no longer qualifies for {about}."
                    )));
                }
            },
        }
        outcome = Recheck::NotYet;
    }
    if outcome == Recheck::Same {
        checks.clear();
    }
    Ok(outcome)
}
