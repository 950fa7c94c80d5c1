mod lines;
mod overview;

use atf_domain::{Api, Failure, Id, Money};
use atf_registry::tools::get_bills::{GetBills, Input, Output, Payment, Refund};
use atf_tools::billing::{Charges, Statement};
use atf_tools::shape::Reply;
use atf_tools::{Call, care};
use atf_upstream::Owned;
use atf_upstream::tmf::{bills::Bill, entities::Sort};
use futures::future::join_all;

const MAX_PAYMENTS: usize = 5;
const MAX_REFUNDS: usize = 5;

fn main() -> std::process::ExitCode {
    atf_tools::serve_tool::<GetBills>(run)
}

async fn run(call: &Call<'_>, input: Input) -> Result<Reply<Output>, Failure> {
    let is_narrowed = input.line_kind.is_some() || input.product_id.is_some();
    let Some(id) = &input.bill_id else {
        if is_narrowed {
            return Err(Failure::invalid(
                "billId",
                "is required with `lineKind` or `productId`.",
            ));
        }
        return Ok(Reply::paged(
            overview::read(call, input.page.is_some()).await?,
            input.page,
        ));
    };
    let upstream = &call.upstream;
    let found = upstream.bill(id).await?;
    let (bill, account) = found.ok_or_else(|| Failure::not_found("bill").about("billId"))?;
    let shown = Some(overview::bill(&bill, &call.admitted.config().links));
    if is_narrowed || input.page.is_some() {
        let mut output = Output {
            bill: shown,
            ..Output::default()
        };
        lines::fit(&mut output, &Charges::read(upstream, &bill).await, &input);
        return Ok(Reply::paged(output, input.page));
    }
    let (statement, payments, tickets) = tokio::join!(
        Statement::read(upstream, &bill, &account),
        payments(call, &bill),
        call.live_tickets(),
    );
    let tickets = tickets.map(|all| {
        let about_it = all.iter().filter(|it| it.is_about(Sort::Bill, &bill.id));
        about_it.map(care::ticket).collect()
    });
    let mut output = Output {
        bill: shown,
        compared_with: statement.previous.as_ref().map(|it| it.bill.id.clone()),
        findings: Some(statement.findings()),
        payments,
        tickets,
        ..Output::default()
    };
    lines::fit(&mut output, &statement.current, &input);
    Ok(Reply::new(output))
}

async fn payments(call: &Call<'_>, bill: &Owned<Bill>) -> Vec<Payment> {
    let upstream = &call.upstream;
    if bill.payments.len() > MAX_PAYMENTS {
        upstream.mark_incomplete();
    }
    let payment = async |(id, amount): &(Option<Id>, Option<Money>)| {
        let settlement = match id {
            Some(id) => {
                upstream
                    .if_connected(Api::Payments, upstream.settlement(bill, id))
                    .await
            }
            None => None,
        };
        let (order_ids, refunds) = settlement
            .flatten()
            .map(|it| (it.orders, it.refunds))
            .unzip();
        let refunds = refunds.flatten().filter(|all| all.len() <= MAX_REFUNDS);
        let refund = |(amount, status)| Refund { amount, status };
        Payment {
            id: id.clone(),
            amount: *amount,
            order_ids,
            refunds: refunds.map(|all| all.into_iter().map(refund).collect()),
        }
    };
    join_all(bill.payments.iter().take(MAX_PAYMENTS).map(payment)).await
}
