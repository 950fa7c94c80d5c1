use atf_domain::{Api, Failure};
use atf_registry::tools::get_service_status::{GetServiceStatus, Input, Output};
use atf_tools::Call;
use atf_tools::findings::{Seen, View, product_state};
use atf_tools::shape::Reply;
use atf_upstream::{Listing, tmf::inventory::ServiceLinks};

fn main() -> std::process::ExitCode {
    atf_tools::serve_tool::<GetServiceStatus>(run)
}

async fn run(call: &Call<'_>, input: Input) -> Result<Reply<Output>, Failure> {
    let upstream = &call.upstream;
    let records = upstream
        .requested_products(&[input.product_id].into())
        .await?;
    let product = records
        .first()
        .ok_or_else(|| Failure::not_found("product"))?;

    let mut links = ServiceLinks::default();
    links.of_product(product);
    let services = upstream.tolerate(Api::Services, upstream.services(&links).await);

    let product = product_state(product);
    let view = View {
        order: None,
        service_orders: Seen::new(None, |found| &found.id),
        services: Seen::new(services, |service| &service.id),
        products: Seen::new(Some(Listing { records, gap: None }), |product| {
            &product.priced.id
        }),
    };
    let findings = view
        .findings(upstream, call.admitted.config().orders.grace_seconds)
        .await;
    Ok(Reply::paged(
        Output {
            product,
            services: view.service_states(),
            findings,
        },
        input.page,
    ))
}
