//! A bundle's parts, and how many of each an order has.

use super::choosing::Problem;
use super::offer::RawOffer;
use super::{Label, Selection};
use crate::lenient::{Many, Text, Unreadable};
use atf_domain::offer::Group;
use atf_domain::{Id, UpstreamText};
use serde::Deserialize;

/// Of bundles within bundles.
pub(super) const MAX_DEPTH: usize = 3;

/// A part, or a group of parts: v5's, or a vendor's with `options` and its limits inline.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct RawPart {
    id: Text,
    name: Text,
    #[serde(alias = "bundledGroupProductOfferingOption")]
    bundled_product_offering_option: Many<Limits>,
    number_rel_offer_lower_limit: Text,
    number_rel_offer_upper_limit: Text,
    #[serde(alias = "options")]
    bundled_product_offering: Many<RawPart>,
    bundled_group_product_offering: Many<RawPart>,
    /// The id of the option that is taken unless another is.
    default: Text,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Limits {
    number_rel_offer_lower_limit: Text,
    number_rel_offer_upper_limit: Text,
    number_rel_offer_default: Text,
}

impl RawPart {
    /// The least, the most and the default number, as far as it states them.
    fn limits(&self) -> Result<[Option<u32>; 3], Unreadable> {
        let absent = Limits::default();
        let own = self
            .bundled_product_offering_option
            .only()?
            .unwrap_or(&absent);
        let lower = own
            .number_rel_offer_lower_limit
            .or(&self.number_rel_offer_lower_limit);
        let upper = own
            .number_rel_offer_upper_limit
            .or(&self.number_rel_offer_upper_limit);
        let [least, most, usual] =
            [lower, upper, &own.number_rel_offer_default].map(|it| it.read(Text::count));
        Ok([least?, most?, usual?])
    }
}

#[derive(Debug)]
pub(super) struct Part {
    pub id: Id,
    /// In a group, it holds only if the part is taken.
    pub least: u32,
    pub most: u32,
    pub usual: u32,
    /// The positions of the groups that it counts toward, outermost first.
    pub groups: Vec<usize>,
}

impl Part {
    /// How many every order has.
    pub fn fixed(&self) -> u32 {
        if self.groups.is_empty() {
            self.least
        } else {
            0
        }
    }
}

#[derive(Debug, Default)]
pub(super) struct Parts {
    pub all: Vec<Part>,
    pub groups: Vec<Group>,
}

/// A part, what is chosen for it, and its position among those that the caller has named.
type Pick<'a> = (&'a Part, Selection, Option<usize>);

impl RawOffer {
    pub fn parts(&self) -> Result<Parts, Unreadable> {
        let mut parts = Parts::default();
        let lists = [
            &self.bundled_product_offering,
            &self.bundled_group_product_offering,
        ];
        parts.add(lists, &[], &Text::Absent)?;
        parts.settle_defaults();
        Ok(parts)
    }

    pub fn part_ids(&self) -> impl Iterator<Item = Id> + use<> {
        self.parts()
            .unwrap_or_default()
            .all
            .into_iter()
            .map(|it| it.id)
    }
}

impl Parts {
    /// `lists` are a list of parts and a list of groups, inside the groups `within`.
    fn add(
        &mut self,
        lists: [&Many<RawPart>; 2],
        within: &[usize],
        default: &Text,
    ) -> Result<(), Unreadable> {
        let [parts, groups] = lists;
        let parts = parts.whole()?.iter().map(|it| (it, false));
        for (raw, is_group) in parts.chain(groups.whole()?.iter().map(|it| (it, true))) {
            let [least, most, usual] = raw.limits()?;
            let members = [
                &raw.bundled_product_offering,
                &raw.bundled_group_product_offering,
            ];
            if is_group || members.iter().any(|it| it.is_given()) {
                let (at, least) = (self.groups.len(), least.unwrap_or(1));
                self.groups.push(Group {
                    name: (raw.name.text()).unwrap_or(format!("Group {}", at + 1).into()),
                    min: least,
                    max: most.unwrap_or(least.max(1)),
                });
                self.add(members, &[within, &[at]].concat(), &raw.default)?;
                continue;
            }
            let group = within.last().and_then(|at| self.groups.get(*at));
            // Only a part that says so is optional.
            let least = least.unwrap_or(group.is_none().into());
            let usual = usual.unwrap_or((default.is_given() && *default == raw.id).into());
            let part = Part {
                id: raw.id.id().ok_or(Unreadable)?,
                least,
                most: most.unwrap_or(group.map_or(1, |it| it.max).max(least).max(usual)),
                usual: if group.is_some() {
                    usual
                } else {
                    usual.max(least)
                },
                groups: within.into(),
            };
            if self.all.iter().any(|other| other.id == part.id) || part.usual > part.most {
                return Err(Unreadable);
            }
            self.all.push(part);
        }
        Ok(())
    }

    /// A group whose defaults are too many has none, and one with a single member has that.
    fn settle_defaults(&mut self) {
        for (at, group) in self.groups.iter().enumerate() {
            let members = self.all.iter_mut().filter(|it| it.groups.contains(&at));
            let mut members: Vec<_> = members.collect();
            if members.iter().map(|it| u64::from(it.usual)).sum::<u64>() > group.max.into() {
                members.iter_mut().for_each(|it| it.usual = 0);
            }
            if let [only] = &mut members[..]
                && only.groups == [at]
            {
                only.usual = only.usual.max(group.min);
            }
        }
    }

    pub fn members(&self, group: usize) -> impl Iterator<Item = &Part> {
        self.all.iter().filter(move |it| it.groups.contains(&group))
    }

    /// Whether it is within another, so that its minimum holds only once a member is taken.
    pub fn is_nested(&self, group: usize) -> bool {
        self.members(group)
            .any(|it| it.groups.first() != Some(&group))
    }

    /// The parts that an order has, in the bundle's order.
    /// Defaults are filled in unless `asked` is complete.
    pub fn pick(&self, asked: &Selection) -> Result<Vec<Pick<'_>>, Problem> {
        let is_part = |it: &Selection| self.all.iter().any(|part| part.id == it.offer);
        if let Some(at) = asked.parts.iter().position(|it| !is_part(it)) {
            let problem = match self.all.is_empty() {
                true => "has no meaning: this offer has no parts. Leave `parts` out.".into(),
                false => format!(
                    "is not a part of this offer. Its parts are {}.",
                    ids(&self.all)
                ),
            };
            return Err(Problem::invalid(format!("parts[{at}].offerId"), problem));
        }
        let is_named = |part: &Part| asked.parts.iter().any(|it| it.offer == part.id);
        let mut picked = Vec::new();
        for part in &self.all {
            let named = asked
                .parts
                .iter()
                .enumerate()
                .filter(|(_, it)| it.offer == part.id);
            picked.extend(named.map(|(at, it)| (part, it.clone(), Some(at))));
            let is_replaced = |group: &usize| self.members(*group).any(is_named);
            if !(asked.is_complete
                || is_named(part)
                || part.groups.first().is_some_and(is_replaced))
            {
                picked.push((part, Selection::new(part.id.clone(), part.usual), None));
            }
        }
        picked.retain(|(_, it, _)| it.quantity > 0);
        self.check(&Vec::from_iter(
            picked.iter().map(|(part, it, _)| (*part, it.quantity)),
        ))?;
        Ok(picked)
    }

    fn check(&self, picked: &[(&Part, u32)]) -> Result<(), Problem> {
        let count = |counts: &dyn Fn(&Part) -> bool| {
            let own = picked.iter().filter(|(part, _)| counts(part));
            own.fold(0, |sum: u32, (_, quantity)| sum.saturating_add(*quantity))
        };
        let mut faults = Vec::new();
        for part in &self.all {
            let count = count(&|it| it.id == part.id);
            let least = if count == 0 { part.fixed() } else { part.least };
            if !(least..=part.most).contains(&count) {
                faults.push(format!("{} of {}", range(part.least, part.most), part.id));
            }
        }
        for (at, group) in self.groups.iter().enumerate() {
            let count = count(&|it| it.groups.contains(&at));
            let is_left_out = count == 0 && self.is_nested(at);
            if !(is_left_out || (group.min..=group.max).contains(&count)) {
                let (range, name) = (range(group.min, group.max), label(&group.name));
                faults.push(format!(
                    "{range} from the group {name}: {}",
                    ids(self.members(at))
                ));
            }
        }
        match faults.is_empty() {
            true => Ok(()),
            false => Err(Problem::invalid(
                "parts",
                format!("must have {}.", faults.join("; and ")),
            )),
        }
    }
}

fn label(name: &UpstreamText) -> Label {
    Label::new(name.as_str())
}

fn range(least: u32, most: u32) -> String {
    match least == most {
        true => format!("exactly {least}"),
        false => format!("{least} to {most}"),
    }
}

fn ids<'a>(parts: impl IntoIterator<Item = &'a Part>) -> String {
    super::choosing::some_of(parts.into_iter().map(|it| &it.id))
}
