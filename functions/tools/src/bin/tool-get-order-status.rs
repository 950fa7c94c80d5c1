use atf_domain::{Api, Failure, states::ItemAction};
use atf_platform::clock;
use atf_registry::tools::get_order_status::{
    GetOrderStatus, Input, Item, Order, Output, ServiceOrder,
};
use atf_registry::tools::parts::Visit;
use atf_tools::findings::{Seen, View, product_state};
use atf_tools::shape::Reply;
use atf_tools::{Call, care};
use atf_upstream::tmf::inventory::ServiceLinks;
use atf_upstream::tmf::orders;
use atf_upstream::{Owned, tmf::appointments::Appointment};
use std::collections::BTreeSet;

fn main() -> std::process::ExitCode {
    atf_tools::serve_tool::<GetOrderStatus>(run)
}

async fn run(call: &Call<'_>, input: Input) -> Result<Reply<Output>, Failure> {
    let (upstream, now) = (&call.upstream, clock::now());
    let order = upstream.order(&input.order_id).await?;
    let mut order = order.ok_or_else(|| Failure::not_found("order"))?;
    if !order.is_whole {
        upstream.mark_incomplete();
    }

    let named = order
        .items
        .iter()
        .filter_map(|item| item.product.clone())
        .collect();
    let (service_orders, products, visits) = tokio::join!(
        upstream.service_orders_of(&order),
        upstream.products_by_id(&named),
        upstream.if_connected(Api::Appointments, upstream.visits_of(&order, now))
    );
    let mut service_orders = upstream.tolerate(Api::ServiceOrders, service_orders);
    let mut products = Seen::new(upstream.tolerate(Api::Products, products), |p| &p.priced.id);
    for (hidden, _) in products.records.extract_if(.., |_, it| it.is_hidden) {
        order.hide(&hidden);
    }

    let mut links = ServiceLinks::default();
    links.of_order(&order);
    products
        .records
        .values()
        .for_each(|product| links.of_product(product));
    service_orders
        .iter()
        .flat_map(|all| &all.records)
        .for_each(|s| links.of_service_order(s));
    let services = upstream.tolerate(Api::Services, upstream.services(&links).await);
    let services = Seen::new(services, |service| &service.id);

    // Only a service that this order added can be taken to point back at this order's work.
    if service_orders
        .as_ref()
        .is_some_and(|all| all.records.is_empty())
    {
        let adds = order
            .items
            .iter()
            .filter(|item| item.action == ItemAction::Add);
        let added = adds.flat_map(|item| {
            let product = item
                .product
                .as_ref()
                .and_then(|id| products.records.get(id));
            item.services
                .iter()
                .chain(product.into_iter().flat_map(|p| &p.services))
        });
        let added: BTreeSet<_> = added.collect();
        let added: Vec<_> = added
            .into_iter()
            .filter_map(|id| services.records.get(id))
            .collect();
        let behind = upstream.service_orders_behind(&added).await;
        service_orders = upstream.tolerate(Api::ServiceOrders, behind);
    }

    let (order_id, shown) = (order.id.clone(), shown(&order));
    let service_orders = Seen::new(service_orders, |found| &found.id);
    let visits = visits.and_then(|all| all.those(|_| true));
    let ahead = visits
        .iter()
        .flatten()
        .filter(|it| it.is_for(&order) && it.is_ahead(now));
    let visits_ahead = ahead.map(|it| it.id.clone()).collect();
    let visits = visits.map(|all| all.iter().map(|it| shown_visit(it, &order)).collect());
    let view = View {
        visits_ahead,
        order: Some(order),
        service_orders,
        services,
        products,
    };
    let service_orders = view.service_orders.records.values();
    let output = Output {
        order_id,
        order: shown,
        service_orders: service_orders
            .map(|s| ServiceOrder {
                id: s.id.clone(),
                state: s.state,
            })
            .collect(),
        services: view.service_states(),
        products: view.products.records.values().map(product_state).collect(),
        findings: view
            .findings(upstream, call.admitted.config().orders.grace_seconds)
            .await,
        visits,
    };
    Ok(Reply::paged(output, input.page))
}

fn shown_visit(visit: &Owned<Appointment>, order: &orders::Order) -> Visit {
    Visit {
        order_id: visit.is_for(order).then(|| order.id.clone()),
        ..care::visit(visit)
    }
}

fn shown(order: &orders::Order) -> Order {
    let item = |item: &orders::Item| Item {
        id: item.id.clone(),
        action: item.action,
        name: item.name.clone(),
        state: item.state,
        product_id: item.product.clone(),
    };
    Order {
        state: order.state,
        date: order.placed.map(|at| at.date_naive()),
        expected_completion: order.expected.map(|at| at.date_naive()),
        amounts: order.amounts.clone(),
        items: order.items.iter().map(item).collect(),
    }
}
