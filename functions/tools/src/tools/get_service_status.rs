use crate::findings::{Seen, View, product_state};
use crate::shape::Reply;
use crate::{Call, Handler};
use atf_domain::{Api, Failure};
use atf_registry::tools::get_service_status::{GetServiceStatus, Input, Output};
use atf_upstream::tmf::inventory::ServiceLinks;

impl Handler for GetServiceStatus {
    async fn run(call: &Call<'_>, input: Input) -> Result<Reply<Output>, Failure> {
        let upstream = &call.upstream;
        let products = upstream.products_by_id(&[input.product_id].into()).await?;
        let Some(product) = products.records.first() else {
            products.whole(Api::Products, "products")?;
            return Err(Failure::not_found("product"));
        };

        let mut links = ServiceLinks::default();
        links.of_product(product);
        let services = upstream.tolerate(Api::Services, upstream.services(&links).await);

        let product = product_state(product);
        let view = View {
            order: None,
            service_orders: Seen::new(None, |found| &found.id),
            services: Seen::new(services, |service| &service.id),
            products: Seen::new(Some(products), |product| &product.priced.id),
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
}
