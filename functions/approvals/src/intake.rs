//! Draft intake. It does two things for a tool: create a draft, and give the status of one.

use atf_admission::{Admission, Authenticated};
use atf_domain::order::DraftStatus;
use atf_domain::{Failure, Time, config::Config};
use atf_platform::clock::seconds;
use atf_platform::crypto::key_of;
use atf_platform::store::{self, Key, Write};
use atf_platform::{Request, RequestExt, Response, ResponseExt, Trace, serve};
use atf_proposals::{Book, Kind, Origin, Phase, Receipt, Record, draft::Draft};
use atf_registry::Tool;
use atf_registry::tools::draft_order::{DraftOrder, INTAKE_ROUTE, Proposal};
use atf_registry::tools::get_request_status::{self, GetRequestStatus, STATUS_ROUTE};
use atf_registry::{arguments, tools::parts::Standing};

use std::process::ExitCode;

pub fn serve() -> ExitCode {
    serve::main(async |platform| {
        let (admission, book) = (Admission::warmed(platform).await, Book::drafts(platform)?);
        let handle = async |request: &Request, trace: &Trace| match request.route() {
            INTAKE_ROUTE => {
                propose(
                    &book,
                    &*admission
                        .reauthorize(&DraftOrder::SPEC, request, trace)
                        .await?,
                )
                .await
            }
            STATUS_ROUTE => {
                status(
                    &book,
                    &*admission
                        .reauthorize(&GetRequestStatus::SPEC, request, trace)
                        .await?,
                )
                .await
            }
            _ => Err(Failure::not_found("route")),
        };
        serve::http(platform, "draft-intake", handle).await
    })
}

async fn propose(book: &Book<Draft>, call: &Authenticated) -> Result<Response, Failure> {
    let proposal = arguments::typed(&call.request().json()?)?;
    let (config, key) = (call.config(), call.idempotency_key());
    let draft = find_or_create(book, config, &call.origin()?, key, &proposal).await?;
    call.trace()
        .note("requestId", draft.as_ref().map(|draft| &draft.id));
    Response::json(&draft.map(|draft| standing(&draft, config, book.now())))
}

async fn status(book: &Book<Draft>, call: &Authenticated) -> Result<Response, Failure> {
    let input: get_request_status::Input = arguments::typed(&call.request().json()?)?;
    let draft = book
        .of_customer(input.request_id.as_str(), call.customer()?)
        .await?;
    Response::json(&standing(&draft, call.config(), book.now()))
}

/// The draft that this call made before, or else a new one if the proposal has a purchase. Without
/// a key, the same items in the same session are the same call for as long as the draft is open.
pub async fn find_or_create(
    book: &Book<Draft>,
    config: &Config,
    origin: &Origin,
    idempotency_key: Option<&str>,
    proposal: &Proposal,
) -> Result<Option<Record<Draft>>, Failure> {
    let Origin {
        agent,
        user,
        customer,
        session,
        ..
    } = origin;
    let call = idempotency_key.map_or([session, &*proposal.fingerprint], |key| ["", key]);
    let caller = [agent, &*user.issuer, &user.subject, customer.as_str()];
    let key = Key::single(format!("key#{}", key_of(&[&caller[..], &call].concat())));
    let draft = book.until_committed(async || {
        let (receipt, version) = store::load::<Receipt>(&*book.store, &key).await?;
        if let Some(receipt) = receipt {
            if receipt.fingerprint != proposal.fingerprint {
                let message = "This Idempotency-Key was used with other arguments. Use a new key.";
                return Err(Failure::conflict(message));
            }
            let earlier = book.get(&receipt.id).await?;
            if idempotency_key.is_some() || Draft::phase(earlier.shown(book.now())) != Phase::Ended
            {
                return Ok(Some(Some(earlier)));
            }
        }
        let Some(purchase) = proposal.purchase.clone() else {
            return Ok(Some(None));
        };
        let (id, now) = (Record::<Draft>::new_id(), book.now());
        let receipt = Receipt {
            id: id.clone(),
            fingerprint: proposal.fingerprint.clone(),
        };
        let (content, expiry) = (
            Draft {
                origin: origin.clone(),
                purchase,
            },
            seconds(config.orders.expiry_seconds),
        );
        content.check_approvable(config)?;
        let mut draft = Record::new(
            id,
            content,
            DraftStatus::AwaitingApproval,
            now,
            now + expiry,
        )?;
        let saved = book
            .save(
                &mut draft,
                vec![Write::put(key.clone(), version, &receipt)?],
            )
            .await?;
        Ok(saved.then_some(Some(draft)))
    });
    let draft = draft.await?;
    if let Some(draft) = &draft {
        book.start(draft).await;
    }
    Ok(draft)
}

fn standing(draft: &Record<Draft>, config: &Config, now: Time) -> Standing {
    let status = draft.shown(now);
    Standing {
        request_id: draft.id.clone(),
        status: status.to_string(),
        notice: draft.notice(now).into(),
        summary: draft.content.summary(),
        approval_url: Some(config.urls.request_page(&draft.id)),
        expires_at: (status == DraftStatus::AwaitingApproval).then_some(draft.expires_at),
        order_id: draft.progress.order_id.clone(),
        reason: draft.reason.clone(),
        ..Standing::default()
    }
}
