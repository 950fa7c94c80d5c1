//! A bill's lines in the room that a result has left: one by one, or else as groups.

use super::overview::{period, size};
use atf_domain::{Id, UpstreamText, states::LineKind};
use atf_registry::MAX_BUDGET;
use atf_registry::tools::get_bills::{Group, Input, Line, Output};
use atf_tools::billing::{Charge, Charges, sum};
use std::collections::BTreeMap;

/// For the envelope and the notice, in bytes.
const RESERVE: usize = 1200;
/// Whether groups are told apart by product and by name, beside their kind. The finest comes first.
const GROUPINGS: [(bool, bool); 4] = [(true, true), (true, false), (false, true), (false, false)];

pub fn fit(output: &mut Output, charges: &Charges, input: &Input) {
    let is_wanted = |line: &&Charge| {
        input.line_kind.is_none_or(|kind| kind == line.kind)
            && input
                .product_id
                .as_ref()
                .is_none_or(|id| Some(id) == product(line))
    };
    let wanted: Vec<_> = charges.lines.iter().filter(is_wanted).collect();
    let room = MAX_BUDGET.saturating_sub(size(output) + RESERVE);
    let lines: Vec<_> = wanted.iter().map(|it| line(it)).collect();
    let mut notices = Vec::new();
    if !charges.is_whole {
        notices.push("Not all of the bill's lines could be read.".into());
    }
    let may_be_wanted = |line: &&Charge| {
        let kind_fits = |kind| line.kind == kind || line.kind == LineKind::Unknown;
        let product_fits = |id| product(line).is_none_or(|own| own == id);
        input.line_kind.is_none_or(kind_fits) && input.product_id.as_ref().is_none_or(product_fits)
    };
    if let unsure @ 1.. = charges.lines.iter().filter(may_be_wanted).count() - wanted.len() {
        notices.push(format!(
            "{unsure} more lines state no known kind or no product, and may belong here."
        ));
    }
    if input.page.is_some() || size(&lines) <= room {
        output.lines = Some(lines).filter(|it| charges.is_whole || !it.is_empty());
    } else {
        let mut each = GROUPINGS.iter().map(|by| groups(&wanted, *by));
        let coarsest = || groups(&wanted, (false, false));
        output.groups = Some(each.find(|it| size(it) <= room).unwrap_or_else(coarsest));
        notices.push(format!(
            "These {} lines are shown as groups. Narrow them with `lineKind` or `productId`, or \
             read them from `page` 1 on.",
            wanted.len()
        ));
    }
    output.notice = (!notices.is_empty()).then(|| notices.join(" "));
}

fn product(line: &Charge) -> Option<&Id> {
    line.product.as_ref().map(|it| &it.id)
}

fn line(line: &Charge) -> Line {
    Line {
        name: line.name.clone(),
        kind: line.kind,
        product_id: product(line).cloned(),
        amount: line.amount.map(|it| it.money),
        before_tax: line.amount.is_some_and(|it| it.before_tax),
        period: line.period.map(period),
        date: line.date.filter(|_| line.period.is_none()),
    }
}

fn groups(lines: &[&Charge], (by_product, by_name): (bool, bool)) -> Vec<Group> {
    type Key<'a> = (LineKind, Option<&'a Id>, Option<&'a UpstreamText>);
    let mut all: BTreeMap<Key, Vec<_>> = BTreeMap::new();
    for line in lines {
        let name = line.name.as_ref().filter(|_| by_name);
        let key = (line.kind, product(line).filter(|_| by_product), name);
        all.entry(key).or_default().push(line.amount);
    }
    let group = |((kind, product, name), amounts): (Key, Vec<_>)| {
        let (count, total) = (amounts.len(), sum(amounts));
        Group {
            kind,
            product_id: product.cloned(),
            name: name.cloned(),
            count,
            total: total.map(|it| it.money),
            before_tax: total.is_some_and(|it| it.before_tax),
        }
    };
    all.into_iter().map(group).collect()
}
