use atf_domain::{Failure, UpstreamText};
use atf_registry::tools::find_offers::{FindOffers, Input, Offer, Output};
use atf_tools::Call;
use atf_tools::shape::{Facet, Reply};
use atf_tools::words::Words;
use atf_upstream::tmf::catalog;
use std::collections::BTreeSet;

const MAX_HINTS: usize = 12;
const MAX_FACETS: usize = 50;

fn main() -> std::process::ExitCode {
    atf_tools::serve_tool::<FindOffers>(run)
}

async fn run(call: &Call<'_>, input: Input) -> Result<Reply<Output>, Failure> {
    let query = Words::read("query", input.query.as_deref())?;
    let category = Words::read("category", input.category.as_deref())?;
    let catalog = call.upstream.offers().await?;

    let listed = || catalog.iter().filter(|offer| offer.listed);
    let wanted = |offer: &&catalog::Offer| {
        query.all_in(&offer.searchable)
            && (input.category.is_none() || is_in(&offer.categories, &category))
    };
    let found: Vec<_> = listed().filter(wanted).collect();
    let mut output = Output {
        offers: found.iter().map(|o| shown(o)).collect(),
        categories: Vec::new(),
    };
    if found.is_empty() {
        let all: BTreeSet<_> = listed().flat_map(|offer| &offer.categories).collect();
        output.categories = all.into_iter().take(MAX_HINTS).cloned().collect();
    }

    // A category in place of the one given could widen the search instead.
    let categories: Vec<_> = match input.category {
        None => found.iter().map(|offer| offer.categories.clone()).collect(),
        Some(_) => Vec::new(),
    };
    Ok(Reply::paged(output, input.page).narrowed_by(move |_| {
        let names: BTreeSet<_> = categories
            .iter()
            .flatten()
            .map(UpstreamText::as_str)
            .collect();
        let facet = |name| {
            let words = Words::read("category", Some(name)).ok()?;
            Some(Facet::new(&[("category", name)], &categories, |of| {
                is_in(of, &words)
            }))
        };
        names
            .into_iter()
            .take(MAX_FACETS)
            .filter_map(facet)
            .collect()
    }))
}

fn is_in(categories: &[UpstreamText], wanted: &Words) -> bool {
    categories
        .iter()
        .any(|category| wanted.all_in(category.as_str()))
}

fn shown(offer: &catalog::Offer) -> Offer {
    Offer {
        id: offer.priced.id.clone(),
        name: offer.priced.name.clone(),
        category: offer.categories.first().cloned(),
        prices: offer.priced.prices.clone(),
        term: offer.priced.term,
        needs_line: offer.needs_line,
        not_orderable: offer.obstacle.as_ref().map(ToString::to_string),
    }
}
