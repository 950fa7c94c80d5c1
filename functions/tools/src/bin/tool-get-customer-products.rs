use atf_domain::{Failure, UpstreamText, dates::Stamp, states::ProductStatus, text::first_few};
use atf_registry::tools::get_customer_products::{GetCustomerProducts, Input, Output, Product};
use atf_tools::Call;
use atf_tools::shape::{Facet, Reply};
use atf_tools::words::Words;
use atf_upstream::{Owned, tmf::inventory};
use std::collections::BTreeSet;

const MAX_HINTS: usize = 12;
const MAX_FACETS: usize = 50;

fn main() -> std::process::ExitCode {
    atf_tools::serve_tool::<GetCustomerProducts>(run)
}

async fn run(call: &Call<'_>, input: Input) -> Result<Reply<Output>, Failure> {
    let wanted = Words::read("productType", input.product_type.as_deref())?;
    let mut products = call.upstream.products().await?;

    if let Some(status) = input.status {
        let is_unknown = |status| status == ProductStatus::Unknown;
        if !is_unknown(status) && products.iter().any(|it| is_unknown(it.status)) {
            call.upstream.mark_incomplete();
        }
        products.retain(|product| product.status == status);
    }
    products.sort_by(|a, b| a.priced.id.cmp(&b.priced.id));
    let (found, others): (Vec<_>, Vec<_>) = products.into_iter().partition(|p| is_of(p, &wanted));
    let notice = unread(&found).inspect(|_| call.upstream.mark_incomplete());
    let mut output = Output {
        notice,
        products: found.iter().map(|p| shown(p)).collect(),
        product_types: Vec::new(),
    };
    if found.is_empty() {
        let types: BTreeSet<_> = others
            .iter()
            .filter_map(|product| type_of(product))
            .collect();
        output.product_types = types.into_iter().take(MAX_HINTS).cloned().collect();
    }

    Ok(Reply::paged(output, input.page).narrowed_by(move |_| {
        let statuses: BTreeSet<_> = found.iter().map(|product| product.status).collect();
        let by_status = statuses.into_iter().map(|status| {
            Facet::new(&[("status", status.into())], &found, |product| {
                product.status == status
            })
        });
        let types = found
            .iter()
            .filter(|_| input.product_type.is_none())
            .filter_map(|p| type_of(p));
        let types: BTreeSet<_> = types.map(UpstreamText::as_str).collect();
        let by_type = types.into_iter().take(MAX_FACETS).filter_map(|name| {
            let words = Words::read("productType", Some(name)).ok()?;
            Some(Facet::new(&[("productType", name)], &found, |product| {
                is_of(product, &words)
            }))
        });
        by_status.chain(by_type).collect()
    }))
}

fn unread(products: &[Owned<inventory::Product>]) -> Option<String> {
    let partial = products.iter().filter(|product| product.is_partial);
    let ids: Vec<_> = partial.map(|it| it.priced.id.to_string()).collect();
    (!ids.is_empty()).then(|| {
        format!(
            "The price or minimum term could not be read for {}. It may cost more, or bind longer, \
             than is shown.",
            first_few(ids, ", ")
        )
    })
}

fn type_of(product: &inventory::Product) -> Option<&UpstreamText> {
    product.kind.as_ref().or(product.priced.name.as_ref())
}

fn is_of(product: &inventory::Product, wanted: &Words) -> bool {
    let kind = product.kind.as_ref().map_or("", UpstreamText::as_str);
    wanted.all_in(&format!("{kind} {}", product.priced.label()))
}

fn shown(product: &inventory::Product) -> Product {
    let day = |time: Option<Stamp>| time.map(|time| time.date_naive());
    Product {
        id: product.priced.id.clone(),
        name: product.priced.name.clone(),
        status: product.status,
        phone_number: product.phone_number.clone(),
        address: product.address.clone(),
        billing_account_id: product.account.as_ref().map(|it| it.id.clone()),
        for_product_id: product.line.clone(),
        prices: product.priced.prices.clone(),
        start_date: day(product.started),
        term_ends: day(product.term_ends),
        end_date: day(product.ended),
    }
}
