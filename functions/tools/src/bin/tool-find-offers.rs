use atf_domain::{Failure, Id, UpstreamText};
use atf_registry::tools::find_offers::{FindOffers, Input, Offer, Output};
use atf_tools::Call;
use atf_tools::shape::{Facet, Reply};
use atf_tools::words::Words;
use atf_upstream::tmf::catalog::{Found, Heading, Overview, Search};
use serde::Serialize;
use std::collections::BTreeSet;

const MAX_HINTS: usize = 12;
const MAX_FACETS: usize = 50;
/// An offer's detail is spread over entries of about this many bytes, so that each fits a page.
const ENTRY_BYTES: usize = 5500;

fn main() -> std::process::ExitCode {
    atf_tools::serve_tool::<FindOffers>(run)
}

async fn run(call: &Call<'_>, input: Input) -> Result<Reply<Output>, Failure> {
    if let Some(id) = &input.offer_id {
        return Ok(Reply::paged(detail(call, id).await?, input.page));
    }
    let query = Words::read("query", input.query.as_deref())?;
    let category = Words::read("category", input.category.as_deref())?;
    let matches = |offer: &Heading| {
        query.all_in(&offer.searchable)
            && (input.category.is_none() || is_in(&offer.categories, &category))
    };
    let search = Search {
        matches: &matches,
        category: input.category.as_deref(),
        text: input.query.as_deref(),
    };
    let found = call.upstream.search_offers(&search).await?;

    let all = || found.personal.iter().chain(&found.offers);
    let entry = |(at, offer)| shown(offer, at < found.personal.len());
    let mut output = Output {
        offers: all().enumerate().map(entry).collect(),
        categories: Vec::new(),
        notice: left_out(&found),
    };
    if output.offers.is_empty() {
        output.categories = found.categories.iter().take(MAX_HINTS).cloned().collect();
    }

    // A category in place of the one given could widen the search instead.
    let categories: Vec<_> = match input.category {
        None => all()
            .map(|offer| offer.heading.categories.clone())
            .collect(),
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

fn left_out(found: &Found) -> Option<String> {
    let more = (found.more > 0).then(|| format!("{} more offers match.", found.more));
    let partial = found.gap.map(|(gap, searched)| {
        format!("Only {searched} of the catalog's offers were searched, since {gap}.")
    });
    let personal = Some(found.more_personal).filter(|count| *count > 0);
    let personal = personal.map(|it| format!("{it} offers for this customer were not searched."));
    let all: Vec<_> = more.into_iter().chain(partial).chain(personal).collect();
    (!all.is_empty()).then(|| {
        format!(
            "{} Narrow the search by `category` or `query`.",
            all.join(" ")
        )
    })
}

async fn detail(call: &Call<'_>, id: &Id) -> Result<Output, Failure> {
    let catalog = call.upstream.catalog(&[id.clone()].into()).await?;
    let offer = catalog.offer(id).filter(|offer| offer.is_public());
    let offer = offer.ok_or_else(|| Failure::not_found("offer").about("offerId"))?;
    let (bare, detail) = (shown(&offer.overview(), false), offer.detail());
    let mut offers = vec![Offer {
        groups: detail.groups,
        ..bare.clone()
    }];
    spread(&mut offers, &bare, detail.choices, |it| &mut it.choices);
    spread(&mut offers, &bare, detail.parts, |it| &mut it.parts);
    Ok(Output {
        notice: (offers.len() > 1)
            .then(|| "The offer's choices and parts go on over several pages.".into()),
        offers,
        categories: Vec::new(),
    })
}

/// Adds each of `more` to the last entry, or to a new one once that is full.
fn spread<T: Serialize>(
    entries: &mut Vec<Offer>,
    bare: &Offer,
    more: Vec<T>,
    list: fn(&mut Offer) -> &mut Vec<T>,
) {
    for one in more {
        let size = serde_json::json!([entries.last(), one]).to_string().len();
        if size > ENTRY_BYTES {
            entries.push(bare.clone());
        }
        if let Some(last) = entries.last_mut() {
            list(last).push(one);
        }
    }
}

fn shown(offer: &Overview, personal: bool) -> Offer {
    Offer {
        id: offer.priced.id.clone(),
        name: offer.priced.name.clone(),
        category: offer.heading.categories.first().cloned(),
        description: offer.description.clone(),
        includes: offer.includes.clone(),
        prices: offer.priced.prices.clone(),
        totals: offer.totals.clone(),
        from: offer.is_from,
        term: offer.priced.term,
        terms: offer.terms.clone(),
        has_choices: offer.has_choices,
        add_on: offer.is_add_on,
        depends_on: offer.depends_on.clone(),
        personal,
        needs_line: offer.needs_line,
        not_orderable: offer.obstacle.as_ref().map(ToString::to_string),
        choices: Vec::new(),
        parts: Vec::new(),
        groups: Vec::new(),
    }
}
