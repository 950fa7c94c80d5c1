//! The last steps of shaping: provenance, the marking of untrusted text, and the budget.
//! Projection, normalization and sanitizing have already happened, in the types that a result is
//! built from.

use atf_domain::{Category, Failure, text::UNTRUSTED};
use atf_platform::clock;
use atf_registry::Spec;
use atf_registry::envelope::{Envelope, Narrowing, OverBudget, Page};
use atf_registry::tools::parts::PageNumber;
use atf_upstream::Provenance;
use serde::Serialize;
use serde_json::{Map, Value, json};
use std::collections::BTreeMap;

/// Room for `page` and `incomplete`, and for the arguments' own effect on a narrowed result.
const SLACK: usize = 96;
const MAX_NARROWINGS: usize = 8;

/// A handler's result.
pub struct Reply<T> {
    content: T,
    page: Option<PageNumber>,
    facets: Option<Facets<T>>,
}

/// Run only for a result that is over its budget.
type Facets<T> = Box<dyn FnOnce(&T) -> Vec<Facet>>;

/// Arguments that would leave only these entries of the first list.
pub struct Facet {
    arguments: Map<String, Value>,
    entries: Vec<usize>,
}

impl Facet {
    pub fn new<T>(arguments: &[(&str, &str)], list: &[T], keeps: impl Fn(&T) -> bool) -> Self {
        Self {
            arguments: arguments
                .iter()
                .map(|&(name, value)| (name.into(), value.into()))
                .collect(),
            entries: (0..)
                .zip(list)
                .filter(|(_, entry)| keeps(entry))
                .map(|(n, _)| n)
                .collect(),
        }
    }
}

impl<T> Reply<T> {
    pub fn new(content: T) -> Self {
        Self::paged(content, None)
    }

    pub fn paged(content: T, page: Option<PageNumber>) -> Self {
        Self {
            content,
            page,
            facets: None,
        }
    }

    /// `facets` runs only for a result that is over its budget.
    pub fn narrowed_by(mut self, facets: impl FnOnce(&T) -> Vec<Facet> + 'static) -> Self {
        self.facets = Some(Box::new(facets));
        self
    }
}

#[derive(Serialize)]
struct Whole<'a, T> {
    #[serde(flatten)]
    content: &'a T,
    #[serde(flatten)]
    envelope: &'a Envelope,
}

/// An entry of one of the result's lists.
struct Entry {
    list: &'static str,
    size: usize,
    value: Value,
}

pub struct Shaper {
    spec: &'static Spec,
    untrusted: Vec<String>,
}

impl Shaper {
    pub fn new(spec: &'static Spec) -> Self {
        let mut untrusted = Vec::new();
        untrusted_paths(&(spec.output)(), "", &mut untrusted);
        Self { spec, untrusted }
    }

    pub fn shape<T: Serialize>(
        &self,
        reply: Reply<T>,
        from: &Provenance,
    ) -> Result<String, Failure> {
        let mut envelope = self.envelope(from);
        let whole = text(&reply.content, &envelope)?;
        let page = reply.page.map(|PageNumber(number)| number);
        if whole.len() <= self.spec.budget {
            return if page.is_none_or(|page| page == 1) {
                Ok(whole)
            } else {
                Err(no_such_page(1))
            };
        }

        let mut frame = json!(reply.content);
        let entries = self.take_entries(&mut frame);
        let room = self
            .spec
            .budget
            .saturating_sub(text(&frame, &envelope)?.len() + SLACK);
        let pages = pack(&entries, room);
        envelope.incomplete |= entries.iter().any(|entry| entry.size > room);
        if let Some(number) = page {
            for entry in pages
                .get(number - 1)
                .ok_or_else(|| no_such_page(pages.len()))?
            {
                if let Some(Value::Array(list)) = frame.pointer_mut(entry.list) {
                    list.push(entry.value.clone());
                }
            }
            envelope.page = Some(Page {
                number,
                of: pages.len(),
            });
        } else {
            let facets = reply
                .facets
                .map(|facets| facets(&reply.content))
                .unwrap_or_default();
            envelope.over_budget = Some(self.summary(&mut frame, &entries, &pages, facets, room));
        }
        let shaped = text(&frame, &envelope)?;
        if shaped.len() > self.spec.budget {
            let message = "The answer is too large to show. Tell the user.";
            return Err(Failure::new(Category::UpstreamError, message));
        }
        Ok(shaped)
    }

    fn envelope(&self, from: &Provenance) -> Envelope {
        let answered = from
            .sources
            .difference(&from.failed)
            .map(ToString::to_string);
        let mut sources: Vec<_> = answered.collect();
        if sources.is_empty() {
            sources.push("facade".into());
        }
        Envelope {
            as_of: from.as_of.unwrap_or_else(clock::now),
            sources,
            failed_sources: from.failed.iter().map(ToString::to_string).collect(),
            incomplete: from.incomplete,
            untrusted_text: self.untrusted.clone(),
            over_budget: None,
            page: None,
        }
    }

    fn take_entries(&self, content: &mut Value) -> Vec<Entry> {
        let mut entries = Vec::new();
        for list in self.spec.lists {
            if let Some(Value::Array(values)) = content.pointer_mut(list) {
                let entry = |value: Value| Entry {
                    list,
                    size: value.to_string().len() + 1,
                    value,
                };
                entries.extend(values.drain(..).map(entry));
            }
        }
        entries
    }

    /// Takes the emptied lists out of `frame`, since an empty list would read as "there are none".
    fn summary(
        &self,
        frame: &mut Value,
        entries: &[Entry],
        pages: &[Vec<&Entry>],
        facets: Vec<Facet>,
        room: usize,
    ) -> OverBudget {
        let mut counts = BTreeMap::new();
        for list in self.spec.lists {
            let (parent, name) = list.rsplit_once('/').unwrap_or_default();
            let parent = frame.pointer_mut(parent).and_then(Value::as_object_mut);
            // A list that was not read has no length.
            if parent.and_then(|it| it.shift_remove(name)).is_some() {
                let count = entries.iter().filter(|entry| entry.list == *list).count();
                counts.insert(name.into(), count);
            }
        }
        let fits = |facet: &Facet| {
            let sizes = facet.entries.iter().filter_map(|index| entries.get(*index));
            (1..=room).contains(&sizes.map(|entry| entry.size).sum())
        };
        let first_page = Narrowing {
            arguments: Map::from_iter([("page".into(), 1.into())]),
            count: pages.first().map_or(0, Vec::len),
        };
        let narrow = facets.into_iter().filter(fits).take(MAX_NARROWINGS);
        let narrow = narrow.map(|f| Narrowing {
            arguments: f.arguments,
            count: f.entries.len(),
        });
        OverBudget {
            message: format!(
                "Too much for one result. Repeat the call with the arguments of one `narrow` \
                 entry added, or read `page` 1 to {}.",
                pages.len()
            ),
            counts,
            narrow: narrow.chain([first_page]).collect(),
            pages: pages.len(),
        }
    }
}

fn text(content: &impl Serialize, envelope: &Envelope) -> Result<String, Failure> {
    serde_json::to_string(&Whole { content, envelope }).map_err(Failure::bug)
}

fn no_such_page(last: usize) -> Failure {
    Failure::invalid("page", format!("is past the end: the last page is {last}."))
}

/// Whole entries, in order, on as few pages as hold them.
fn pack(entries: &[Entry], room: usize) -> Vec<Vec<&Entry>> {
    let (mut pages, mut page, mut used) = (Vec::new(), Vec::new(), 0);
    for entry in entries.iter().filter(|entry| entry.size <= room) {
        if used + entry.size > room {
            pages.push(std::mem::take(&mut page));
            used = 0;
        }
        used += entry.size;
        page.push(entry);
    }
    pages.push(page);
    pages
}

fn untrusted_paths(schema: &Value, path: &str, found: &mut Vec<String>) {
    if schema
        .get("description")
        .and_then(Value::as_str)
        .is_some_and(|description| description.ends_with(UNTRUSTED))
    {
        found.push(path.trim_start_matches('.').to_owned());
    }
    for (name, inner) in schema
        .get("properties")
        .and_then(Value::as_object)
        .into_iter()
        .flatten()
    {
        untrusted_paths(inner, &format!("{path}.{name}"), found);
    }
    if let Some(items) = schema.get("items") {
        untrusted_paths(items, &format!("{path}[]"), found);
    }
}
