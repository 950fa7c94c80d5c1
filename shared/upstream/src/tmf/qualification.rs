//! TMF645 and TMF679: is a line available at an address, and may a customer buy an offer?
//! The answer is read from `state` and the result, never from the HTTP status.

pub use super::question::Question;

use super::requests;
use super::tasks::Task;
use crate::failure::surprising;
use crate::lenient::{Many, Ref, Text};
use crate::listing::Resource;
use crate::session::Session;
use atf_domain::states::{Qualification, TaskState};
use atf_domain::{Api, Failure, Id, Time, UpstreamText};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// Of reasons and of alternatives, this many are kept.
const MAX_NOTES: usize = 5;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Answer {
    pub verdict: Qualification,
    pub reasons: Vec<UpstreamText>,
    pub alternatives: Vec<(Option<Id>, Option<UpstreamText>)>,
    pub expires: Option<Time>,
}

impl Answer {
    pub const UNKNOWN: Self = Self {
        verdict: Qualification::Unknown,
        reasons: Vec::new(),
        alternatives: Vec::new(),
        expires: None,
    };
}

#[derive(Clone, Debug, PartialEq)]
pub enum Progress {
    /// Still running, under this upstream id.
    Running(Id),
    Done(Answer),
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RawCheck {
    id: Text,
    state: Text,
    qualification_result: Text,
    expiration_date: Text,
    service_qualification_item: Many<RawItem>,
    product_offering_qualification_item: Many<RawItem>,
    check_product_offering_qualification_item: Many<RawItem>,
    #[serde(rename = "CheckProductOfferingQualificationItem")]
    capitalised_item: Many<RawItem>,
    /// In the answer to v5's query.
    qualified_product_offering_item: Many<RawItem>,
}

impl Resource for RawCheck {
    const FIELDS: &str = "";

    fn id(&self) -> &Text {
        &self.id
    }
}

impl Task for RawCheck {
    fn state(&self) -> &Text {
        &self.state
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RawItem {
    state: Text,
    qualification_result: Text,
    qualification_item_result: Text,
    expiration_date: Text,
    product_offering: Many<Ref>,
    eligibility_unavailability_reason: Many<Reason>,
    eligibility_result_reason: Many<Reason>,
    termination_error: Many<Reason>,
    alternate_service_proposal: Many<Proposal>,
    alternate_product_offering_proposal: Many<Proposal>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Reason {
    code: Text,
    label: Text,
    value: Text,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Proposal {
    alternate_product_offering: Many<Ref>,
    alternate_service: Many<AlternateService>,
    alternate_service_availability_date: Text,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct AlternateService {
    name: Text,
    service_specification: Many<Ref>,
}

impl Proposal {
    fn read(&self) -> Option<(Option<Id>, Option<UpstreamText>)> {
        let service = self.alternate_service.first();
        let reference = service.map_or(&self.alternate_product_offering, |s| {
            &s.service_specification
        });
        let name = service
            .and_then(|service| service.name.text())
            .or_else(|| reference.name())
            .or_else(|| {
                let day = self
                    .alternate_service_availability_date
                    .stamp()?
                    .date_naive();
                UpstreamText::new(&format!("The same line, from {day}"))
            });
        Some((reference.id(), name)).filter(|found| *found != (None, None))
    }
}

impl Session<'_> {
    /// Starts a check. It reserves nothing, so asking twice is harmless.
    pub async fn ask(&self, question: &Question) -> Result<Progress, Failure> {
        let api = question.api();
        let body = requests::qualification(self.config(), self.customer.as_ref(), question);
        let reply = self.call(&self.target(api), Some(&body)).await?;
        if let status @ 400.. = reply.status {
            return Err(surprising(api, format!("HTTP {status}; check its `path`")));
        }
        let checks: Many<RawCheck> = serde_json::from_slice(&reply.body).unwrap_or_default();
        match (checks.first(), reply.location) {
            (Some(check), _) => Ok(self.progress(check, question)),
            (None, Some(id)) => Ok(Progress::Running(id)),
            (None, None) => Err(surprising(api, "the reply names no check")),
        }
    }

    pub async fn ask_again(&self, question: &Question, id: &Id) -> Result<Progress, Failure> {
        let check = self.look_up(self.target(question.api()), id).await?.found();
        // A check that was only just made may not be readable yet.
        Ok(check.map_or(Progress::Running(id.clone()), |check| {
            self.progress(&check, question)
        }))
    }

    /// The offers that are named as open to this customer, if the operator has that asked.
    pub(super) async fn personal_offers(&self) -> Result<&BTreeSet<Id>, Failure> {
        let settings = self.settings(Api::Eligibility);
        let ask = async || {
            let asked = self
                .customer
                .as_ref()
                .filter(|_| self.config().catalog.personal_offers);
            let Some(customer) = asked else {
                return Ok(BTreeSet::new());
            };
            let mut target = self.target(Api::Eligibility);
            if !settings.search_path.is_empty() {
                target.path = &settings.search_path;
            }
            let body = requests::offer_query(self.config(), customer);
            let answer: RawCheck = self.run_task(target, &body).await?;
            let is_open = |item: &&RawItem| {
                let result = item
                    .qualification_item_result
                    .or(&item.qualification_result);
                result.term::<Qualification>(&settings.states) == Qualification::Qualified
            };
            let open = answer
                .product_offering_qualification_item
                .iter()
                .filter(is_open);
            let open = open.chain(answer.qualified_product_offering_item.iter());
            Ok(open.filter_map(|item| item.product_offering.id()).collect())
        };
        self.personal_offers.get_or_try_init(ask).await
    }

    fn progress(&self, check: &RawCheck, question: &Question) -> Progress {
        let states = &self.settings(question.api()).states;
        let state = match check.state.get() {
            Some(_) => check.state.term(states),
            None => TaskState::Done,
        };
        let answer = match state {
            TaskState::Done => self.answer(check, question),
            TaskState::Error => Answer {
                reasons: self.answer(check, question).reasons,
                ..Answer::UNKNOWN
            },
            _ => Answer::UNKNOWN,
        };
        let unfinished = matches!(state, TaskState::InProgress | TaskState::Unknown)
            || (check.state.get().is_none() && answer.verdict == Qualification::Unknown);
        match check.id.id() {
            Some(id) if unfinished => Progress::Running(id),
            _ => Progress::Done(answer),
        }
    }

    fn answer(&self, check: &RawCheck, question: &Question) -> Answer {
        let states = &self.settings(question.api()).states;
        let all: Vec<_> = [
            &check.service_qualification_item,
            &check.product_offering_qualification_item,
            &check.check_product_offering_qualification_item,
            &check.capitalised_item,
        ]
        .into_iter()
        .flat_map(|items| items.iter())
        .collect();
        // What is said about another offer says nothing about this one.
        let about = |item: &&RawItem| match (question, item.product_offering.id()) {
            (Question::Eligibility(offer), Some(named)) => named == *offer,
            _ => true,
        };
        let items: Vec<_> = all.iter().copied().filter(about).collect();
        if items.is_empty() && !all.is_empty() {
            return Answer::UNKNOWN;
        }

        let overall = &check.qualification_result;
        let verdicts = items.iter().map(|item| match item.state.term(states) {
            TaskState::Error | TaskState::InProgress => Qualification::Unknown,
            _ => item
                .qualification_item_result
                .or(&item.qualification_result)
                .or(overall)
                .term(states),
        });
        let reasons = items.iter().flat_map(|item| {
            item.eligibility_unavailability_reason
                .iter()
                .chain(item.eligibility_result_reason.iter())
                .chain(item.termination_error.iter())
        });
        let proposals = items.iter().flat_map(|item| {
            let services = item.alternate_service_proposal.iter();
            services.chain(item.alternate_product_offering_proposal.iter())
        });
        let expiries = items
            .iter()
            .map(|item| &item.expiration_date)
            .chain([&check.expiration_date]);
        // Verdicts are ordered from best to worst, with unknown last.
        let verdict = verdicts.max().unwrap_or_else(|| overall.term(states));
        let contradicted = items.len() == all.len()
            && (verdict, overall.term(states))
                == (Qualification::Qualified, Qualification::Unqualified);
        Answer {
            verdict: if contradicted {
                Qualification::Unknown
            } else {
                verdict
            },
            reasons: reasons
                .filter_map(|r| r.label.or(&r.value).or(&r.code).text())
                .take(MAX_NOTES)
                .collect(),
            alternatives: proposals
                .filter_map(Proposal::read)
                .take(MAX_NOTES)
                .collect(),
            expires: expiries.filter_map(Text::time).min(),
        }
    }
}
