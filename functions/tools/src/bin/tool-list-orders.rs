use atf_domain::{
    Failure, UpstreamText,
    states::{ItemAction, OrderState},
};
use atf_registry::tools::list_orders::{Input, ListOrders, Openness, Order, Output};
use atf_tools::Call;
use atf_tools::shape::{Facet, Reply};
use atf_upstream::tmf::orders;
use chrono::{Datelike, NaiveDate};

const ITEMS_SHOWN: usize = 3;

fn main() -> std::process::ExitCode {
    atf_tools::serve_tool::<ListOrders>(run)
}

async fn run(call: &Call<'_>, input: Input) -> Result<Reply<Output>, Failure> {
    let from = input.from.map_or(NaiveDate::MIN, |day| day.0);
    let to = input.to.map_or(NaiveDate::MAX, |day| day.0);
    if from > to {
        return Err(Failure::invalid("from", "is after `to`. Swap them."));
    }
    let mut found = call.upstream.orders().await?.records;

    found.retain(|order| {
        input
            .state
            .is_none_or(|state| openness(order.state) == state)
    });
    if input.from.is_some() || input.to.is_some() {
        if found.iter().any(|order| order.placed.is_none()) {
            call.upstream.mark_incomplete();
        }
        found.retain(|order| {
            order
                .placed
                .is_some_and(|at| (from..=to).contains(&at.date_naive()))
        });
    }
    if found.iter().any(|order| !order.is_whole) {
        call.upstream.mark_incomplete();
    }
    found.sort_by(|a, b| (b.placed, &b.id).cmp(&(a.placed, &a.id)));
    let output = Output {
        orders: found.iter().map(|order| shown(order)).collect(),
    };
    Ok(Reply::paged(output, input.page).narrowed_by(|output| facets(&output.orders)))
}

fn openness(state: OrderState) -> Openness {
    if state.is_final() {
        Openness::Closed
    } else {
        Openness::Open
    }
}

fn shown(order: &orders::Order) -> Order {
    let label = |item: &orders::Item| {
        let name = item.name.as_ref().map(UpstreamText::as_str);
        let name = name
            .or(item.product.as_ref().map(|id| id.as_str()))
            .unwrap_or("an unnamed item");
        match item.action {
            ItemAction::Unknown | ItemAction::NoChange => UpstreamText::new(name),
            action => UpstreamText::new(&format!("{action}: {name}")),
        }
    };
    Order {
        id: order.id.clone(),
        state: order.state,
        date: order.placed.map(|at| at.date_naive()),
        amounts: order.amounts.clone(),
        items: order
            .items
            .iter()
            .take(ITEMS_SHOWN)
            .filter_map(label)
            .collect(),
        more_items: order
            .items
            .len()
            .checked_sub(ITEMS_SHOWN)
            .filter(|more| *more > 0),
    }
}

/// By state, and by each recent month that has orders.
fn facets(orders: &[Order]) -> Vec<Facet> {
    let by_state = [Openness::Open, Openness::Closed].map(|state| {
        Facet::new(&[("state", &state.to_string())], orders, |order| {
            openness(order.state) == state
        })
    });
    let days: Vec<_> = orders.iter().filter_map(|order| order.date).collect();
    let months = days
        .chunk_by(|a, b| (a.year(), a.month()) == (b.year(), b.month()))
        .take(12);
    let by_month = months.filter_map(|days| {
        let (from, to) = (*days.last()?, *days.first()?);
        let within = |order: &Order| order.date.is_some_and(|day| (from..=to).contains(&day));
        Some(Facet::new(
            &[("from", &from.to_string()), ("to", &to.to_string())],
            orders,
            within,
        ))
    });
    by_state.into_iter().chain(by_month).collect()
}
