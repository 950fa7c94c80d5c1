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

// So that the findings always have room.
const MAX_PAYMENTS: usize = 4;
const MAX_REFUNDS: usize = 3;
const MAX_TICKETS: usize = 2;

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
    let found = upstream.bill(id.as_str()).await?;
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
        call.live_tickets(|it| it.is_about(Sort::Bill, &bill.id)),
    );
    let tickets = tickets.map(|all| all.iter().take(MAX_TICKETS).map(care::ticket).collect());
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
        if refunds.as_ref().is_some_and(|all| all.len() > MAX_REFUNDS) {
            upstream.mark_incomplete();
        }
        let refunds = refunds.into_iter().flatten().take(MAX_REFUNDS);
        let refunds = refunds
            .map(|(amount, status)| Refund { amount, status })
            .collect();
        Payment {
            id: id.clone(),
            amount: *amount,
            order_ids,
            refunds,
        }
    };
    join_all(bill.payments.iter().take(MAX_PAYMENTS).map(payment)).await
}
