//! From a question to its answer. The connector runs this itself while its caller waits, and the
//! workflow runs it after that.

use super::content::{Question, delegated, delegated_mut};
use crate::task::{self, Report};
use crate::{contract, grant::Permission};
use atf_domain::{Category, Failure};
use atf_engine::Status::{self, *};
use atf_engine::{MAX_SENDS, Phase, Record, Step, read};
use atf_platform::workflow::Next;
use serde_json::json;

pub async fn advance(step: &Step<'_>, record: Record) -> Result<Next, Failure> {
    let (id, from, now) = (record.id.clone(), record.status(), step.cx.now());
    let dispatch = &delegated(&record)?.dispatch;
    let next = match from {
        Checking => verify(step, record).await?,
        Sending if dispatch.report.is_some() => {
            step.move_on(record, Checking, "The executor has answered.")
                .await?
        }
        Approved | Sending => match overtaken(step, &record).await? {
            Some((to, why)) => step.move_on(record, to, why).await?,
            None if record.progress.lease_until.is_some_and(|until| now < until) => Next::Pause(1),
            None if dispatch.acknowledged => Next::backing_off(now - record.moved_at),
            None => send(step, record).await?,
        },
        _ => Next::Done,
    };
    step.requests.get(&id).await?.describe(from, step.cx.trace);
    Ok(next)
}

/// It ends with its lifetime, and with its ancestors.
async fn overtaken(
    step: &Step<'_>,
    record: &Record,
) -> Result<Option<(Status, &'static str)>, Failure> {
    for ancestor in &delegated(record)?.ancestors {
        let ancestor = step.requests.get(ancestor).await?;
        if ancestor.phase() != Phase::Running || ancestor.progress.cancel_requested {
            return Ok(Some((Cancelled, "Its parent task has ended.")));
        }
    }
    Ok((step.cx.now() >= record.expires_at).then_some((Expired, "Its lifetime ran out.")))
}

/// A resend comes out of the root's budget, in the transaction that claims it.
async fn send(step: &Step<'_>, mut record: Record) -> Result<Next, Failure> {
    let (config, question) = (step.cx.config(), read::<Question>(&record)?);
    let (route, mut debit) = (question.0.route(config), Vec::new());
    if record.status() == Sending {
        let may_repeat = route.is_some_and(|it| it.idempotent) && record.progress.sends < MAX_SENDS;
        let mut root = match question.0.ancestors.first() {
            Some(root) => Some(step.requests.get(root).await?),
            None => None,
        };
        let (payer, _) = delegated_mut(root.as_mut().unwrap_or(&mut record))?;
        if !(may_repeat && payer.task_mut().take_resend(config)) {
            return step
                .move_on(record, Review, "The executor did not answer.")
                .await;
        }
        if let Some(root) = &mut root {
            debit = step.requests.writes(root, debit).await?;
        }
    }
    let Some(route) = route else {
        return step
            .move_on(record, Failed, "Its route no longer holds.")
            .await;
    };
    let mut arguments = question.0.arguments.clone();
    arguments.insert("customer_id".into(), json!(record.origin.customer));
    let grant = (Permission::Read, None, arguments);
    let effect = task::prepare(
        &step.cx,
        (&question, &record),
        route,
        grant,
        async || Ok(()),
    )
    .await?;
    step.send(record, effect, debit).await
}

async fn verify(step: &Step<'_>, mut record: Record) -> Result<Next, Failure> {
    let task = delegated_mut(&mut record)?.0.task_mut();
    let broken = |why: &str| (Failed, Some(why.into()), Some(Category::UpstreamError));
    let (to, why, error) = match task.dispatch.report.clone() {
        Some(Report::Rejected(error)) => (Rejected, Some(error.message), Some(error.category)),
        Some(Report::Failed(error)) => (Failed, Some(error.message), Some(error.category)),
        Some(Report::Invalid(why)) => broken(&why),
        Some(Report::Response(given)) => {
            let route = task.route(step.cx.config());
            task.dispatch.result = route.and_then(|it| contract::result(&task.intent, it, &given));
            match task.dispatch.result {
                Some(_) => (Done, None, None),
                None => broken("The executor's result does not fit its schema."),
            }
        }
        None => broken("The executor gave no result."),
    };
    task.dispatch.error = error;
    step.conclude(record, |it, now| {
        it.move_to(to, "workflow", why.as_deref(), now)
    })
    .await
}
