//! What a ticket is about, and what the facade knows of that. It goes to the customer and the
//! operator's staff, and not to the agent, which may lack the scopes to read it.

use atf_domain::{Api, Failure, Reason};
use atf_registry::tools::draft_ticket::Input;
use atf_tools::Call;
use atf_tools::billing::Statement;
use atf_upstream::Owned;
use atf_upstream::tmf::outages::Outage;
use atf_upstream::tmf::{accounts::Account, bills::Bill, inventory::Product, orders::Order};
use futures::future::OptionFuture;

/// For each subject.
const MAX_OBSERVATIONS: usize = 12;

pub struct Subjects {
    pub product: Option<Owned<Product>>,
    pub bill: Option<(Owned<Bill>, Owned<Account>)>,
    pub order: Option<Owned<Order>>,
}

impl Subjects {
    /// Fails unless each is the customer's.
    pub async fn read(call: &Call<'_>, input: &Input) -> Result<Self, Failure> {
        let upstream = &call.upstream;
        let missing = |what, field| Failure::not_found(what).about(field);
        let apis = &call.admitted.config().apis;
        let named = [
            (
                input.product_id.is_some(),
                apis.has(Api::Products),
                "productId",
            ),
            (input.bill_id.is_some(), apis.has_bills(), "billId"),
            (input.order_id.is_some(), apis.has(Api::Orders), "orderId"),
        ];
        if let Some((.., field)) = named.iter().find(|(is_given, has, _)| *is_given && !has) {
            let problem = "cannot be checked at this operator. Put it in the description.";
            return Err(Failure::invalid(field, problem));
        }
        let (product, bill, order) = tokio::join!(
            OptionFuture::from(input.product_id.as_ref().map(|id| call.own_product(id))),
            OptionFuture::from(input.bill_id.as_ref().map(|id| upstream.bill(id.as_str()))),
            OptionFuture::from(input.order_id.as_ref().map(|id| upstream.order(id))),
        );
        let bill = bill.map(|it| it?.ok_or_else(|| missing("bill", "billId")));
        let order = order.map(|it| it?.ok_or_else(|| missing("order", "orderId")));
        Ok(Self {
            product: product.transpose()?,
            bill: bill.transpose()?,
            order: order.transpose()?,
        })
    }

    pub async fn observations(&self, call: &Call<'_>) -> Vec<Reason> {
        let (product, bill) = tokio::join!(
            OptionFuture::from(self.product.as_ref().map(|it| of_product(call, it))),
            OptionFuture::from(self.bill.as_ref().map(|(bill, on)| of_bill(call, bill, on))),
        );
        let order =
            (self.order.as_ref()).map(|it| vec![format!("Order {} is {}.", it.id, it.state)]);
        let each = [product, bill, order].into_iter().flatten();
        each.flat_map(|all| all.into_iter().take(MAX_OBSERVATIONS))
            .map(Reason::from)
            .collect()
    }
}

async fn of_product(call: &Call<'_>, product: &Owned<Product>) -> Vec<String> {
    let upstream = &call.upstream;
    let (view, outages) = tokio::join!(
        call.view_of(product),
        upstream.if_connected(Api::Outages, upstream.outages(product)),
    );
    let mut all = vec![format!(
        "Product {} is {}.",
        product.priced.id, product.status
    )];
    all.extend(outages.iter().flat_map(|it| &it.records).map(outage));
    all.extend(
        outages
            .is_some_and(|it| it.records.is_empty() && it.gap.is_none())
            .then(|| "No outage was found for it, which does not prove that there is none.".into()),
    );
    let findings = view
        .findings(upstream, call.admitted.config().orders.grace_seconds)
        .await;
    all.extend(
        findings
            .iter()
            .map(|it| format!("{}: {}", it.code, it.detail)),
    );
    all.extend(view.service_states().iter().map(|it| {
        format!(
            "Service {} is {}, and reported as {}.",
            it.id, it.state, it.operating_status
        )
    }));
    all
}

fn outage(outage: &Outage) -> String {
    let since = outage
        .since
        .map(|at| format!(", since {}", at.format("%Y-%m-%d %H:%M (UTC%:z)")));
    format!(
        "A known outage affects it: {}{}.",
        outage.status,
        since.unwrap_or_default()
    )
}

async fn of_bill(call: &Call<'_>, bill: &Owned<Bill>, account: &Owned<Account>) -> Vec<String> {
    let findings = Statement::read(&call.upstream, bill, account)
        .await
        .findings();
    let total = bill
        .gross
        .map_or("an unknown amount".into(), |it| it.to_string());
    let head = format!(
        "Bill {} on account {} is for {total}.",
        bill.id, bill.account
    );
    let findings = findings
        .iter()
        .map(|it| format!("{}: {}", it.code, it.detail));
    [head].into_iter().chain(findings).collect()
}
