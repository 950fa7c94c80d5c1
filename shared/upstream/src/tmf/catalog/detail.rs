//! An offer as an agent is shown it: in a list, and with all that can be chosen.

use super::bundle::{Mode, Tree};
use super::choosing::{Problem, term_label};
use super::options::{Options, PLAN, TERM};
use super::parts::Part;
use super::{Heading, Obstacle, Offer, Selection};
use crate::tmf::characteristics::Characteristic;
use crate::tmf::prices::Basis;
use crate::tmf::terms::is_same;
use atf_domain::offer::{self, Choice, ChoiceValue, Cost, Group};
use atf_domain::order::{Named, Priced, ServiceType};
use atf_domain::price::{self, Price, Span};
use atf_domain::{Id, UpstreamText};

const MAX_INCLUDED: usize = 6;
const MAX_VALUES: usize = 40;
/// Values with prices are longer, and one choice must fit one result.
const MAX_PRICED_VALUES: usize = 12;

#[derive(Clone, Debug)]
pub struct Overview {
    /// At its lowest price, with its required parts. Without prices if they cannot be told.
    pub priced: Priced,
    /// Other choices have other prices.
    pub is_from: bool,
    /// The sums of its prices, if some are its parts'.
    pub totals: Vec<Price>,
    pub heading: Heading,
    pub description: Option<UpstreamText>,
    /// Its fixed characteristics, such as its allowance, and its fixed parts.
    pub includes: Vec<UpstreamText>,
    /// If there are several.
    pub terms: Vec<UpstreamText>,
    pub has_choices: bool,
    pub needs_line: Option<ServiceType>,
    pub is_add_on: bool,
    pub depends_on: Vec<Id>,
    /// Why it cannot be drafted, whatever is chosen.
    pub obstacle: Option<Obstacle>,
}

#[derive(Default)]
pub struct Detail {
    pub choices: Vec<Choice>,
    pub parts: Vec<offer::Part>,
    pub groups: Vec<Group>,
}

impl Problem {
    /// Where nobody has answered anything, a limit that cannot be met is the catalog's.
    fn into_obstacle(self) -> Obstacle {
        match self {
            Self::Obstacle(obstacle) => obstacle,
            Self::Invalid { .. } => {
                Obstacle::Unsupported("a set of parts that its limits rule out")
            }
        }
    }
}

/// Each as often as it is due.
fn prices(lines: &[Tree]) -> Vec<Price> {
    let all = lines.iter().flat_map(Tree::prices);
    all.flat_map(|(price, count)| vec![price.without_id(); count.min(99) as usize])
        .collect()
}

fn cost(lines: Result<Vec<Tree>, Obstacle>) -> Cost {
    match lines {
        Ok(lines) => Cost {
            prices: prices(&lines),
            from: lines.iter().any(|it| it.varies),
            not_orderable: lines
                .iter()
                .find_map(|it| it.caveat.as_ref())
                .map(Obstacle::to_string),
        },
        Err(obstacle) => Cost {
            not_orderable: Some(obstacle.to_string()),
            ..Cost::default()
        },
    }
}

impl Offer<'_> {
    pub fn overview(self) -> Overview {
        let options = self.options();
        let one = Selection::new(self.id.clone(), 1);
        let tree = self
            .whole(&one, Mode::Cheapest)
            .map_err(Problem::into_obstacle);
        let caveat = tree
            .as_ref()
            .map_or_else(|why| Some(why.clone()), |it| it.caveat.clone());
        let (tree, options) = (tree.ok(), options.ok());
        let stated = self.raw.product_offering_term.offered(self.catalog.now);
        let terms: Vec<Option<Span>> = match options.as_ref().map(Options::terms) {
            Some(terms) if !terms.is_empty() => terms,
            _ => stated.unwrap_or_default().lengths,
        };
        let bundle = tree.as_ref().filter(|it| !it.parts.is_empty());
        let parts = bundle
            .iter()
            .flat_map(|it| &it.parts)
            .flat_map(|it| &it.line.offer);
        let parts = parts.filter_map(|it| self.catalog.offer(&it.id));
        let has_alternatives = |it: &Options| it.parts.all.iter().any(|it| it.fixed() != it.most);
        let part_has_choices =
            |it: Offer| it.options().is_ok_and(|it| !it.choice_names().is_empty());
        let needed = self.depends_on().unwrap_or_default();
        Overview {
            priced: Priced {
                id: self.id.clone(),
                name: self.name(),
                prices: prices(tree.as_slice()),
                term: terms
                    .first()
                    .copied()
                    .flatten()
                    .filter(|_| terms.len() == 1),
            },
            is_from: tree.as_ref().is_some_and(|it| it.varies),
            totals: bundle
                .map(|it| price::totals(it.prices()))
                .unwrap_or_default(),
            heading: self.raw.heading(),
            description: self.description(),
            includes: options
                .iter()
                .flat_map(|it| self.includes(it))
                .take(MAX_INCLUDED)
                .collect(),
            terms: (terms
                .iter()
                .filter(|_| terms.len() > 1)
                .map(|it| term_label(*it)))
            .collect(),
            has_choices: options
                .iter()
                .any(|it| !it.choice_names().is_empty() || has_alternatives(it))
                || parts.clone().any(part_has_choices),
            needs_line: self
                .needs_line()
                .or_else(|| parts.clone().find_map(|it| it.needs_line())),
            is_add_on: self.is_add_on(),
            depends_on: needed.into_iter().map(|Named { id, .. }| id).collect(),
            obstacle: self.check_sale(false).err().or(caveat),
        }
    }

    fn includes(self, options: &Options) -> Vec<UpstreamText> {
        let facts = options.characteristics.iter().filter_map(|it| {
            let setting = it.fixed().filter(|setting| !setting.value.is_object())?;
            UpstreamText::new(&format!("{}: {}", it.name, setting.label))
        });
        let parts = options.parts.all.iter().filter(|part| part.fixed() > 0);
        parts
            .filter_map(|part| self.catalog.offer(&part.id)?.name())
            .chain(facts)
            .collect()
    }

    /// Empty if its choices cannot be read, which its overview says.
    pub fn detail(self) -> Detail {
        let Ok(options) = self.options() else {
            return Detail::default();
        };
        let (plans, terms) = (&options.tariff.plans, options.terms());
        let those = |keeps: &dyn Fn(&Basis) -> bool| {
            self.cost(&options, options.combinations_of(keeps, None))
        };
        let by_plan = plans.iter().filter_map(|plan| {
            let cost = match options.tariff.terms_of(plan) {
                Ok(_) => those(&|it| it.plan.name == plan.name),
                Err(obstacle) => cost(Err(obstacle)),
            };
            Some(ChoiceValue {
                value: plan.name.clone()?,
                cost,
            })
        });
        let by_term = terms.iter().map(|term| ChoiceValue {
            value: term_label(*term),
            cost: those(&|it| is_same(it.term, *term)),
        });
        let own = [(PLAN, Vec::from_iter(by_plan)), (TERM, by_term.collect())];
        let own = own.into_iter().filter(|(_, values)| values.len() > 1);
        let own = own.map(|(name, values)| choice(name, values));
        let characteristics = options
            .choices()
            .map(|it| self.characteristic(&options, it));
        let bundle = self.lowest(&options, options.combinations(None));
        Detail {
            choices: own.chain(characteristics).collect(),
            parts: (options.parts.all.iter())
                .map(|part| self.shown_part(&options, bundle.as_ref(), part))
                .collect(),
            groups: options.parts.groups.clone(),
        }
    }

    fn cost<'b>(self, options: &'b Options, among: Result<Vec<Basis<'b>>, Obstacle>) -> Cost {
        cost(self.lowest(options, among).map(|tree| vec![tree]))
    }

    fn characteristic(self, options: &Options, of: &Characteristic) -> Choice {
        let is_priced = options.priced.contains(&of.key());
        let values = of.values.iter().map(|setting| ChoiceValue {
            value: setting.label.clone(),
            cost: match is_priced {
                true => self.cost(options, options.combinations(Some((of, setting)))),
                false => Cost::default(),
            },
        });
        let room = if is_priced {
            MAX_PRICED_VALUES
        } else {
            MAX_VALUES
        };
        Choice {
            required: of.is_required(),
            default_value: of.default.as_ref().map(|it| it.label.clone()),
            more_values: of.values.len().checked_sub(room).filter(|more| *more > 0),
            takes: of.takes().map(Into::into),
            ..choice(&of.name, values.take(room).collect())
        }
    }

    fn shown_part(
        self,
        options: &Options,
        bundle: Result<&Tree, &Obstacle>,
        part: &Part,
    ) -> offer::Part {
        let (offer, one) = (
            self.catalog.offer(&part.id),
            Selection::new(part.id.clone(), 1),
        );
        let lines = bundle.map_err(Clone::clone).and_then(|bundle| {
            (self.part(bundle, (part, 0), &one, Mode::Cheapest, 0)).map_err(Problem::into_obstacle)
        });
        let group = part
            .groups
            .last()
            .and_then(|at| options.parts.groups.get(*at));
        offer::Part {
            offer_id: part.id.clone(),
            name: offer.and_then(|it| it.name()),
            min: part.fixed(),
            max: part.most,
            default_quantity: part.usual,
            group: group.map(|it| it.name.clone()),
            choices: (offer.and_then(|it| it.options().ok()))
                .map_or(Vec::new(), |it| it.choice_names()),
            cost: cost(lines),
        }
    }
}

fn choice(name: &str, values: Vec<ChoiceValue>) -> Choice {
    Choice {
        name: name.to_owned().into(),
        required: true,
        default_value: None,
        values,
        more_values: None,
        takes: None,
    }
}
