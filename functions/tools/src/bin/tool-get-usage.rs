use atf_domain::{Failure, Money, text::fold};
use atf_registry::tools::get_usage::{Allowance, GetUsage, Input, Output, Outside};
use atf_tools::Call;
use atf_tools::shape::Reply;
use atf_upstream::tmf::usage::{self, Quantity};

const MAX_OUTSIDE: usize = 10;

fn main() -> std::process::ExitCode {
    atf_tools::serve_tool::<GetUsage>(run)
}

async fn run(call: &Call<'_>, input: Input) -> Result<Reply<Output>, Failure> {
    let product = call.own_product(&input.product_id).await?;
    let usage = call.upstream.usage(&product).await?;
    if usage.outside.len() > MAX_OUTSIDE {
        call.upstream.mark_incomplete();
    }
    let lacks_remainder = |it: &usage::Allowance| it.remaining.is_none() && it.words.is_none();
    let notice = match &usage.allowances[..] {
        [] => {
            Some("No allowance is reported for this product. That does not mean that none is left.")
        }
        all if all.iter().any(lacks_remainder) => {
            Some("Where `remaining` is absent, what is left is not known. It is not zero.")
        }
        _ => None,
    };
    let top_up = call.admitted.config().links.top_up.as_ref();
    let output = Output {
        top_up_url: top_up.map(|page| page.fill(&[("product", &input.product_id)])),
        product_id: input.product_id,
        allowances: usage.allowances.into_iter().map(allowance).collect(),
        outside_allowances: usage
            .outside
            .into_iter()
            .take(MAX_OUTSIDE)
            .map(outside)
            .collect(),
        notice,
    };
    Ok(Reply::paged(output, input.page))
}

fn allowance(it: usage::Allowance) -> Allowance {
    let unit_of = |quantity: &Option<Quantity>| quantity.as_ref().map(|it| it.unit.clone());
    let folded = |unit: &Option<_>| unit.as_ref().map(|it| fold(&ToString::to_string(it)));
    let unit = unit_of(&it.remaining).or(unit_of(&it.used)).flatten();
    let used_unit = unit_of(&it.used).filter(|own| folded(own) != folded(&unit));
    Allowance {
        name: it.name,
        used: it.used.map(|it| it.amount.to_string()),
        remaining: it.remaining.map(|it| it.amount.to_string()),
        unit,
        used_unit: used_unit.map(|own| own.unwrap_or_else(|| String::from("not stated").into())),
        remaining_text: it.words,
        until: it.until,
        status: it.status,
        shared: it.is_shared,
        for_account: it.is_for_account,
    }
}

fn outside(counted: Option<Quantity>) -> Outside {
    let Some(Quantity { amount, unit }) = counted else {
        return Outside::default();
    };
    // Units such as "sms" or "min" are no currency, whatever one is spelled like in capitals.
    let code = unit
        .as_ref()
        .map(|it| it.as_str())
        .filter(|it| *it == it.to_uppercase());
    match code.and_then(|code| code.parse().ok()) {
        Some(currency) => Outside {
            charge: Some(Money::new(amount, currency)),
            ..Outside::default()
        },
        None => Outside {
            charge: None,
            used: Some(amount.to_string()),
            unit,
        },
    }
}
