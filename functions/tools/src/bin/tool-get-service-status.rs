use atf_domain::{Api, Failure};
use atf_platform::clock;
use atf_registry::tools::get_service_status::{GetServiceStatus, Input, Outage, Output};
use atf_tools::findings::product_state;
use atf_tools::shape::Reply;
use atf_tools::{Call, care};
use atf_upstream::tmf::{appointments::Appointment, outages};

const NO_OUTAGE: &str = "No outage is on record for this product. That does not prove that there \
    is none.";

fn main() -> std::process::ExitCode {
    atf_tools::serve_tool::<GetServiceStatus>(run)
}

async fn run(call: &Call<'_>, input: Input) -> Result<Reply<Output>, Failure> {
    let (upstream, product) = (&call.upstream, call.own_product(&input.product_id).await?);
    let (view, outages, tickets, visits) = tokio::join!(
        call.view_of(&product),
        upstream.if_connected(Api::Outages, upstream.outages(&product)),
        call.live_tickets(|_| true),
        upstream.if_connected(Api::Appointments, upstream.appointments()),
    );
    let outages = outages.and_then(|all| all.those(|_| true));
    let outages: Option<Vec<_>> = outages.map(|all| all.iter().map(outage).collect());
    let visits = visits
        .and_then(|all| all.those(|it| matters(it)))
        .map(|mut all| {
            all.sort_by_key(|it| it.window);
            all.iter().map(care::visit).collect()
        });
    let grace = call.admitted.config().orders.grace_seconds;
    let output = Output {
        product: product_state(&product),
        services: view.service_states(),
        findings: view.findings(upstream, grace).await,
        notice: outages
            .as_ref()
            .is_some_and(Vec::is_empty)
            .then_some(NO_OUTAGE),
        outages,
        tickets: tickets.map(|all| all.iter().map(care::ticket).collect()),
        visits,
    };
    Ok(Reply::paged(output, input.page))
}

fn outage(outage: &outages::Outage) -> Outage {
    Outage {
        state: outage.status,
        since: outage.since,
        expected_end: outage.expected_end.clone(),
    }
}

/// A customer who waits for a visit must hear that it is off, until its time has passed.
fn matters(visit: &Appointment) -> bool {
    visit
        .window
        .map_or(visit.is_open(), |it| clock::now() < it.end)
}
