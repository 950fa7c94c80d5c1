//! From a customer's answers to one plan, one term and a value for each characteristic.

use super::options::{Options, PLAN, TERM};
use super::{Label, Obstacle};
use crate::tmf::characteristics::{Characteristic, Setting, name_key};
use crate::tmf::prices::{Basis, Plan, Settings};
use crate::tmf::terms::{is_same, says_no_term};
use atf_domain::order::{self, Chosen, Source};
use atf_domain::{UpstreamText, price::Span};
use serde::Serialize;
use std::fmt::Display;

const MAX_NAMED: usize = 20;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Answer {
    pub name: String,
    pub value: String,
}

impl Answer {
    /// Whether it is about the contract, and not a characteristic.
    pub fn is_term_or_plan(&self) -> bool {
        [TERM, PLAN].contains(&&*name_key(&self.name))
    }
}

/// Why a selection cannot be ordered. It never repeats an answer, which may be a customer's own
/// words and would reach the audit record.
#[derive(Clone, Debug, PartialEq)]
pub enum Problem {
    Obstacle(Obstacle),
    /// Other answers would do. `problem` continues a sentence that starts with the field's name.
    Invalid {
        field: String,
        problem: String,
    },
}

impl Problem {
    pub(super) fn invalid(field: impl Into<String>, problem: impl Into<String>) -> Self {
        let (field, problem) = (field.into(), problem.into());
        Self::Invalid { field, problem }
    }
}

impl From<Obstacle> for Problem {
    fn from(obstacle: Obstacle) -> Self {
        Self::Obstacle(obstacle)
    }
}

pub(super) fn some_of<T: Display>(all: impl IntoIterator<Item = T>) -> String {
    let mut all: Vec<_> = all.into_iter().map(|it| it.to_string()).collect();
    if all.len() > MAX_NAMED {
        all.splice(MAX_NAMED.., ["and more".to_owned()]);
    }
    all.join(", ")
}

pub(super) fn term_label(term: Option<Span>) -> UpstreamText {
    term.map_or("none".into(), Span::length).into()
}

/// A bare number is a number of months.
fn is_term(words: &str, term: Option<Span>) -> bool {
    let named = Span::of_term(words).or_else(|| Span::read(words.parse().ok()?, "month"));
    match named {
        Some(_) => is_same(named, term),
        None => term.is_none() && (says_no_term(&words.into()) || words.starts_with("0")),
    }
}

/// A choice with the values that it takes, as a model is told to ask for it.
fn asking<'a>(
    name: &str,
    values: impl Iterator<Item = &'a UpstreamText>,
    takes: Option<String>,
) -> String {
    let values = some_of(values.map(|it| Label::new(it.as_str())));
    // A pattern is the catalog's own text, and an error is not marked as such.
    let is_plain = |it: &String| it.len() <= 80 && it.matches(' ').count() <= 8;
    let takes = takes.map(|it| {
        Some(it)
            .filter(is_plain)
            .unwrap_or("text of a set form".into())
    });
    let listed = (!values.is_empty()).then(|| format!("one of {values}"));
    let all: Vec<_> = listed.into_iter().chain(takes).collect();
    format!("{} ({})", Label::new(name), all.join(", or "))
}

fn asking_for(characteristic: &Characteristic) -> String {
    let values = characteristic.values.iter().map(|it| &it.label);
    asking(&characteristic.name, values, characteristic.takes())
}

fn impossible(choice: &str) -> Problem {
    Problem::invalid(
        "choices",
        format!("has a value that is not on offer for {choice}."),
    )
}

fn chosen(characteristic: &Characteristic, setting: &Setting, source: Source) -> Chosen {
    // An object as the only value describes the offer, and is nothing that an order sets.
    let describes = source == Source::Fixed && setting.value.is_object();
    Chosen {
        name: characteristic.name.clone().into(),
        value: setting.label.clone(),
        source,
        characteristic: (characteristic.is_configurable() && !describes).then(|| {
            order::Characteristic {
                name: characteristic.name.clone(),
                value: setting.value.clone(),
            }
        }),
    }
}

/// The product's present value, as the offer spells it.
fn present(characteristic: &Characteristic, product: &[order::Characteristic]) -> Option<Setting> {
    let own = product
        .iter()
        .find(|it| name_key(&it.name) == characteristic.key())?;
    characteristic.accept(Setting::new(own.value.clone(), None)?.label.as_str())
}

struct Answers<'a>(&'a [Answer]);

impl Answers<'_> {
    fn to(&self, key: &str) -> Option<&str> {
        let answer = self.0.iter().find(|it| name_key(&it.name) == key);
        answer.map(|it| it.value.as_str())
    }

    fn setting(&self, of: &Characteristic) -> Result<Option<Setting>, Problem> {
        let accept = |words| {
            let setting = of
                .accept(words)
                .filter(|it| of.fixed().is_none_or(|only| only == it));
            setting.ok_or_else(|| impossible(&asking_for(of)))
        };
        self.to(&of.key()).map(accept).transpose()
    }
}

impl Options<'_> {
    /// Those that a customer can be asked.
    pub fn choice_names(&self) -> Vec<UpstreamText> {
        let own = [(PLAN, self.tariff.plans.len()), (TERM, self.terms().len())];
        let own = own
            .into_iter()
            .filter(|(_, count)| *count > 1)
            .map(|(name, _)| name);
        let all = own.chain(self.choices().map(|it| it.name.as_str()));
        all.filter_map(UpstreamText::new).collect()
    }

    fn answerable(&self) -> impl Iterator<Item = &Characteristic> {
        (self.characteristics.iter()).filter(|it| it.is_choice() || it.fixed().is_some())
    }

    fn answers<'b>(&self, given: &'b [Answer]) -> Result<Answers<'b>, Problem> {
        for (at, answer) in given.iter().enumerate() {
            let (key, field) = (name_key(&answer.name), format!("choices[{at}].name"));
            if given
                .iter()
                .take(at)
                .any(|it| name_key(&it.name) == key && it.value != answer.value)
            {
                return Err(Problem::invalid(
                    field,
                    "is there twice. Give one value for each.",
                ));
            }
            if !(answer.is_term_or_plan() || self.answerable().any(|it| it.key() == key)) {
                let names = self.choice_names();
                let advice = match some_of(names.iter().map(|it| Label::new(it.as_str()))) {
                    none if none.is_empty() => "It has none.".into(),
                    names => format!("It has {names}."),
                };
                return Err(Problem::invalid(
                    field,
                    format!("is no choice of this offer. {advice}"),
                ));
            }
        }
        Ok(Answers(given))
    }

    /// The plan and the term. One that is left open is added to `missing`.
    fn contract(
        &self,
        answers: &Answers,
        missing: &mut Vec<String>,
    ) -> Result<Option<(&Plan<'_>, Option<Span>)>, Problem> {
        // With nothing to choose, the name may be a characteristic's.
        let words = |key: &str, count: usize| {
            answers
                .to(key)
                .filter(|_| count > 1 || self.answerable().all(|it| it.key() != key))
        };
        let (all, offered) = (&self.tariff.plans, self.terms());
        let (plan, term) = (words(PLAN, all.len()), words(TERM, offered.len()));
        let ask_plan = || asking(PLAN, all.iter().flat_map(|it| &it.name), None);
        let ask_term = |terms: &[Option<Span>]| {
            asking(
                TERM,
                Vec::from_iter(terms.iter().map(|it| term_label(*it))).iter(),
                None,
            )
        };
        let is_exact =
            |it: &&Plan| plan.is_some() && it.name.as_ref().map(UpstreamText::as_str) == plan;
        let mut plans: Vec<_> = match all.iter().find(is_exact) {
            Some(exact) => vec![exact],
            None => all
                .iter()
                .filter(|it| plan.is_none_or(|words| it.is_called(words)))
                .collect(),
        };
        let fits = |length: &Option<Span>| term.is_none_or(|words| is_term(words, *length));
        if plans.len() > 1 && term.is_some() {
            plans.retain(|it| {
                self.tariff
                    .terms_of(it)
                    .is_ok_and(|terms| terms.iter().any(fits))
            });
        }
        let plan = match plans[..] {
            [only] => only,
            [] if plan.is_some() => return Err(impossible(&ask_plan())),
            [] => return Err(impossible(&ask_term(&offered))),
            _ => {
                missing.push(ask_plan());
                return Ok(None);
            }
        };
        let terms = self.tariff.terms_of(plan)?;
        match terms.iter().copied().filter(fits).collect::<Vec<_>>()[..] {
            [only] => Ok(Some((plan, only))),
            [] => Err(impossible(&ask_term(&terms))),
            _ => {
                missing.push(ask_term(&terms));
                Ok(None)
            }
        }
    }

    /// All that an order for the offer says. `product` has the values of the one that it replaces:
    /// a listed value is kept, and free text, such as a number to port, never is.
    pub fn settle(
        &self,
        given: &[Answer],
        product: &[order::Characteristic],
    ) -> Result<(Basis<'_>, Vec<Chosen>), Problem> {
        let (answers, mut missing) = (self.answers(given)?, Vec::new());
        let contract = self.contract(&answers, &mut missing)?;
        let (mut settings, mut choices) = (Vec::new(), Vec::new());
        for characteristic in self.answerable() {
            let kept =
                present(characteristic, product).filter(|it| characteristic.values.contains(it));
            let sources = [
                (characteristic.fixed().cloned(), Source::Fixed),
                (answers.setting(characteristic)?, Source::Given),
                (kept, Source::Kept),
                (characteristic.default.clone(), Source::Default),
            ];
            match sources
                .into_iter()
                .find_map(|(it, source)| Some((it?, source)))
            {
                Some((setting, source)) => {
                    choices.push(chosen(characteristic, &setting, source));
                    settings.push((characteristic, setting));
                }
                None if characteristic.is_required() => missing.push(asking_for(characteristic)),
                None => {}
            }
        }
        let Some((plan, term)) = contract.filter(|_| missing.is_empty()) else {
            let problem = format!("lacks {}. Ask the customer.", missing.join("; "));
            return Err(Problem::invalid("choices", problem));
        };
        choices.retain(|it| it.source != Source::Fixed || it.characteristic.is_some());
        let own = [
            (
                PLAN,
                plan.name.clone().filter(|_| self.tariff.plans.len() > 1),
            ),
            (TERM, (self.terms().len() > 1).then(|| term_label(term))),
        ];
        choices.extend(own.into_iter().filter_map(|(name, value)| {
            Some(Chosen {
                name: name.to_owned().into(),
                value: value?,
                source: Source::Given,
                characteristic: None,
            })
        }));
        Ok((
            Basis {
                plan,
                term,
                settings,
            },
            choices,
        ))
    }

    /// The answers that differ from the product's present values, and the values that it then has.
    pub fn alter(
        &self,
        given: &[Answer],
        product: &[order::Characteristic],
    ) -> Result<(Vec<Chosen>, Settings<'_>), Problem> {
        let (answers, mut changed, mut settings) = (self.answers(given)?, Vec::new(), Vec::new());
        for characteristic in self.answerable() {
            let now = characteristic
                .fixed()
                .cloned()
                .or(present(characteristic, product));
            let new = answers
                .setting(characteristic)?
                .filter(|it| now.as_ref() != Some(it));
            changed.extend(
                new.iter()
                    .map(|it| chosen(characteristic, it, Source::Given)),
            );
            settings.extend(new.or(now).map(|it| (characteristic, it)));
        }
        Ok((changed, settings))
    }
}
