mod arrangements;
mod input;

use arrangements::{details, purchase};
use atf_domain::order::Unchecked;
use atf_domain::states::Qualification;
use atf_domain::{Api, Category, Failure, Id};
use atf_ordering::Facts;
use atf_platform::clock;
use atf_registry::tools::draft_order::{DraftOrder, Input, Output};
use atf_tools::Call;
use atf_tools::checks::{CHECK_ID, Check, RETRY_SECONDS};
use atf_tools::shape::Reply;
use atf_upstream::tmf::qualification::Question;
use futures::future::join_all;
use serde_json::json;

fn main() -> std::process::ExitCode {
    atf_tools::serve_tool::<DraftOrder>(run)
}

async fn run(call: &Call<'_>, mut input: Input) -> Result<Reply<Output>, Failure> {
    input::normalize(&mut input.items)?;
    let fingerprint = input::fingerprint(&input)?;
    if let Some(earlier) = call.propose::<DraftOrder>(&fingerprint, json!({})).await? {
        return Ok(Reply::new(earlier));
    }

    let now = clock::now();
    let (items, start) = (input::items(&input), input::start(&input, now)?);
    let facts = Facts::read(&call.upstream, &items, now.date_naive()).await?;
    let lines = facts.lines(&items, start)?;

    let apis = &call.admitted.config().apis;
    let installation = match &input.availability_check_id {
        Some(_) if !apis.has(Api::Availability) => {
            let problem =
                "has no meaning here: this operator checks no availability. Leave it out.";
            return Err(Failure::invalid(CHECK_ID, problem));
        }
        Some(id) => match call.available_line(id).await? {
            None => return Ok(Reply::new(in_progress())),
            line => line,
        },
        None => None,
    };
    let mut purchase = purchase(&facts, lines, installation, apis)?;
    purchase.details = Some(details(call, &facts, &purchase, &input, start).await?);

    let mut offer_ids = facts.to_qualify(&purchase.lines);
    if !apis.has(Api::Eligibility) && !offer_ids.is_empty() {
        purchase.unchecked.insert(Unchecked::Eligibility);
        offer_ids.clear();
    }

    // Every check runs to its end, so that none is left claimed and unasked.
    let checks = join_all(
        offer_ids
            .iter()
            .map(|id| call.check(Question::Eligibility(id.clone()))),
    );
    let mut all_answered = true;
    for (offer, check) in offer_ids.iter().zip(checks.await) {
        all_answered &= is_eligible(offer, &check?)?;
    }
    if !all_answered {
        return Ok(Reply::new(in_progress()));
    }
    let content = json!({"purchase": purchase});
    let draft = call.propose::<DraftOrder>(&fingerprint, content).await?;
    Ok(Reply::new(
        draft.ok_or_else(|| Failure::bug("intake made no draft"))?,
    ))
}

/// `false` while there is no answer yet.
fn is_eligible(offer: &Id, check: &Check) -> Result<bool, Failure> {
    match check.outcome.as_ref().map(|outcome| outcome.answer.verdict) {
        None => Ok(false),
        Some(Qualification::Qualified) => Ok(true),
        Some(Qualification::Unknown) => Err(Failure::new(
            Category::UpstreamError,
            format!("Eligibility for {offer} is unknown, which is not a no. Try again later."),
        )),
        Some(Qualification::Alternate | Qualification::Unqualified) => {
            Err(Failure::conflict(format!(
                "This customer is not eligible for {offer}. check_eligibility gives the reasons \
             and any alternatives."
            )))
        }
    }
}

fn in_progress() -> Output {
    Output {
        status: "in_progress".into(),
        notice: "A check is still running, and there is no draft yet. Repeat the same call.".into(),
        retry_after_seconds: Some(RETRY_SECONDS),
        ..Output::default()
    }
}
