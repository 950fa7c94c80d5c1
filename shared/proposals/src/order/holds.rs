//! Which draft has a customer's product or order. Indexes lag, so two drafts that want the same
//! thing meet at one of these documents.

use atf_domain::{Failure, Id, Origin, Result};
use atf_engine::{Held, State};
use atf_platform::store::{Key, Store, Write};
use serde::{Deserialize, Serialize};

/// It is never deleted. Whether it still binds is read from the draft that it names.
#[derive(Default, Serialize, Deserialize)]
pub struct Hold {
    pub draft: Option<String>,
}

impl Hold {
    pub async fn of_product(store: &dyn Store, origin: &Origin, id: &Id) -> Result<Held<Self>> {
        Held::read(store, key(origin, "product", id)).await
    }

    pub async fn of_order(store: &dyn Store, origin: &Origin, id: &Id) -> Result<Held<Self>> {
        Held::read(store, key(origin, "order", id)).await
    }
}

fn key(origin: &Origin, kind: &str, id: &Id) -> Key {
    Key::new(
        format!("customer#{}", origin.customer),
        format!("{kind}#{id}"),
    )
}

/// Makes an order a draft's. If it is another's, order management's own word is recorded all the
/// same, but an operator's report is not.
pub(super) async fn attach(store: &dyn Store, draft: &State, order: &Id) -> Result<Vec<Write>> {
    let mut hold = Hold::of_order(store, &draft.origin, order).await?;
    match hold.draft.replace(draft.id.clone()) {
        None => Ok(vec![hold.write()?]),
        Some(other) if draft.reviewed && other != draft.id => Err(Failure::fault(format!(
            "{order} has just been attached to {other}"
        ))),
        Some(_) => Ok(Vec::new()),
    }
}
