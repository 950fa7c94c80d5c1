//! Why what was asked for cannot be ordered.

use atf_domain::{Failure, Id};
use atf_upstream::tmf::catalog::Problem;

#[derive(Debug)]
pub enum Refusal {
    /// The item's position and its offer, which the catalog does not have if there is no problem.
    Offer(usize, Id, Option<Problem>),
    Other(Failure),
}

pub(crate) fn field(item: usize, name: &str) -> String {
    format!("items[{item}].{name}")
}

impl From<Failure> for Refusal {
    fn from(failure: Failure) -> Self {
        Self::Other(failure)
    }
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Other(failure) => failure,
            Refusal::Offer(item, _, None) => {
                Self::not_found("offer").about(&field(item, "offerId"))
            }
            Refusal::Offer(item, id, Some(Problem::Obstacle(why))) => {
                Self::conflict(format!("{id} cannot be ordered. {why}"))
                    .about(&field(item, "offerId"))
            }
            Refusal::Offer(
                item,
                _,
                Some(Problem::Invalid {
                    field: name,
                    problem,
                }),
            ) => Self::invalid(&field(item, &name), problem),
        }
    }
}
