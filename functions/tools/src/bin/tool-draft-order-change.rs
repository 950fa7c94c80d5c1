use atf_domain::{Api, Failure};
use atf_ordering::placed;
use atf_platform::clock;
use atf_platform::crypto::{canonical, key_of};
use atf_registry::tools::draft_order_change::{Action, DraftOrderChange, Input, Output};
use atf_tools::Call;
use atf_tools::shape::Reply;
use atf_tools::slots::{SLOT_ID, Subject};
use serde_json::json;

fn main() -> std::process::ExitCode {
    atf_tools::serve_tool::<DraftOrderChange>(run)
}

async fn run(call: &Call<'_>, input: Input) -> Result<Reply<Output>, Failure> {
    check_slot(call, &input)?;
    // Another reason does not make it another request.
    let fingerprint = key_of(&[&canonical(&(
        &input.order_id,
        input.action,
        &input.slot_id,
    ))?]);
    if let Some(earlier) = call
        .propose::<DraftOrderChange>(&fingerprint, json!({}))
        .await?
    {
        return Ok(Reply::new(earlier));
    }
    let order = call.upstream.order(&input.order_id).await?;
    let order = order.ok_or_else(|| Failure::not_found("order").about("orderId"))?;
    let slot = match &input.slot_id {
        Some(id) => Some(
            call.own_slot(id, Subject::Order(input.order_id), "orderId")
                .await?,
        ),
        None => None,
    };
    let change = placed::change(&call.upstream, &order, (slot, input.reason), clock::now()).await?;
    let draft = call
        .propose::<DraftOrderChange>(&fingerprint, json!({"change": change}))
        .await?;
    Ok(Reply::new(
        draft.ok_or_else(|| Failure::bug("intake made no draft"))?,
    ))
}

fn check_slot(call: &Call<'_>, input: &Input) -> Result<(), Failure> {
    let has_visits = call.admitted.config().apis.has(Api::Appointments);
    Err(match (input.action, &input.slot_id) {
        (Action::Reschedule, _) if !has_visits => Failure::forbidden(
            "This operator's visits cannot be moved here. Do not retry; hand the request to a \
             person.",
        ),
        (Action::Reschedule, None) => Failure::invalid(
            SLOT_ID,
            "is required to reschedule. Call find_appointments with `orderId` first.",
        ),
        (Action::Cancel, Some(_)) => {
            Failure::invalid(SLOT_ID, "has no meaning for cancel. Leave it out.")
        }
        _ => return Ok(()),
    })
}
