//! Asking Cedar about one request. Whatever goes wrong is an objection.

use crate::{guards, parsing::parse};
use atf_engine::policy::{Evaluator, Facts, Objection, Query, Value};
use atf_platform::locked;
use cedar_policy::{AuthorizationError, Authorizer, Context, Entities, EntityId, EntityUid};
use cedar_policy::{PolicyId, PolicySet, Request, RestrictedExpression};
use rust_decimal::RoundingStrategy;
use std::error::Error;
use std::sync::{Arc, Mutex};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// As many as Cedar's `decimal` has.
const DECIMALS: u32 = 4;

/// It keeps the policies that it has last parsed, with their text.
#[derive(Default)]
pub struct Cedar(Mutex<Option<(String, Arc<PolicySet>)>>);

impl Evaluator for Cedar {
    fn objections(&self, text: &str, query: &Query) -> Vec<Objection> {
        self.evaluate(text, query).unwrap_or_else(|error| {
            vec![Objection {
                id: "*".into(),
                message: None,
                error: Some(error.to_string()),
            }]
        })
    }
}

impl Cedar {
    fn parsed(&self, text: &str) -> Result<Arc<PolicySet>> {
        let mut last = locked(&self.0);
        if let Some((_, policies)) = last.as_ref().filter(|(known, _)| known == text) {
            return Ok(policies.clone());
        }
        let policies = Arc::new(parse(text).map_err(|problem| problem.message)?);
        *last = Some((text.into(), policies.clone()));
        Ok(policies)
    }

    /// Cedar passes over a policy that fails, so its errors count here as its reasons do.
    fn evaluate(&self, text: &str, query: &Query) -> Result<Vec<Objection>> {
        let mut policies = self.parsed(text)?;
        if text.contains("has") {
            policies = guards::lifted(&policies, query.facts)?.into();
        }
        let request = Request::new(
            entity("Agent", query.agent)?,
            entity("Action", query.tool)?,
            entity("Customer", query.customer)?,
            Context::from_pairs(fields(query.facts)?)?,
            None,
        )?;
        let response = Authorizer::new().is_authorized(&request, &policies, &Entities::empty());
        let objection = |id: &PolicyId, error| Objection {
            id: AsRef::<str>::as_ref(id).into(),
            message: (policies.annotation(id, "message").map(str::trim))
                .filter(|it| !it.is_empty())
                .map(Into::into),
            error,
        };
        let found = response.diagnostics();
        let failed = found
            .errors()
            .map(|AuthorizationError::PolicyEvaluationError(it)| {
                objection(it.policy_id(), Some(it.inner().to_string()))
            });
        let mut all: Vec<_> = found
            .reason()
            .map(|id| objection(id, None))
            .chain(failed)
            .collect();
        all.sort_by(|a, b| a.id.cmp(&b.id));
        Ok(all)
    }
}

fn entity(kind: &str, id: &str) -> Result<EntityUid> {
    Ok(EntityUid::from_type_name_and_id(
        kind.parse()?,
        EntityId::new(id),
    ))
}

fn fields(facts: &Facts) -> Result<Vec<(String, RestrictedExpression)>> {
    let mut all = Vec::new();
    for (name, value) in facts.iter() {
        all.extend(expression(value)?.map(|it| (name.clone(), it)));
    }
    Ok(all)
}

/// `None` for what is not known, so that reading it is an error.
fn expression(value: &Value) -> Result<Option<RestrictedExpression>> {
    let text = |it: &String| RestrictedExpression::new_string(it.clone());
    Ok(Some(match value {
        Value::Flag(flag) => RestrictedExpression::new_bool(*flag),
        Value::Whole(number) => RestrictedExpression::new_long(*number),
        Value::Text(it) => text(it),
        Value::Set(all) => RestrictedExpression::new_set(all.iter().map(text)),
        Value::Record(facts) => RestrictedExpression::new_record(fields(facts)?)?,
        Value::Decimal(exact) => {
            // Rounding must not bring an amount down to a limit. One beyond Cedar's range is an error.
            let mut amount = exact.round_dp_with_strategy(DECIMALS, RoundingStrategy::AwayFromZero);
            amount.rescale(DECIMALS);
            RestrictedExpression::new_decimal(amount.to_string())
        }
        Value::Unknown => return Ok(None),
    }))
}
