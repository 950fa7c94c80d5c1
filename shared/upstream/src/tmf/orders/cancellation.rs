//! Asking order management to cancel an order. It assesses that, and may refuse: a finished task
//! does not say that the order is cancelled.

use super::Order;
use crate::body;
use crate::delivery::{Delivery, Prepared};
use crate::lenient::Text;
use crate::links::{Links, Match};
use crate::listing::{Listing, Read, Resource};
use crate::party::Owned;
use crate::session::Session;
use crate::tmf::requests;
use crate::transport::Target;
use atf_domain::states::TaskState;
use atf_domain::{Api, Failure, Id, Reason};
use atf_platform::{control::Switch, store::Claimed};
use serde::Deserialize;

const API: Api = Api::Orders;

pub struct Cancellation {
    pub state: TaskState,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RawCancellation {
    id: Text,
    state: Text,
    cancellation_reason: Text,
    product_order: Links,
}

impl Resource for RawCancellation {
    const FIELDS: &str = "";

    fn id(&self) -> &Text {
        &self.id
    }
}

impl RawCancellation {
    /// The API's `states` are those of its orders.
    fn state(&self) -> TaskState {
        self.state.term(&Default::default())
    }
}

impl Session<'_> {
    /// Those that this draft has asked for. `None` if the system does not list them.
    pub async fn cancellations_from(
        &self,
        draft: &str,
        order: &Owned<Order>,
    ) -> Result<Option<Listing<Cancellation>>, Failure> {
        let settings = self.settings(API);
        let filter = &settings.order_filter;
        let Some(path) = &settings.cancellations().filter(|_| !filter.is_empty()) else {
            return Ok(None);
        };
        let target = Target {
            path,
            ..self.filtered(API, filter, order.id.as_str())
        };
        let mark = format!("[{draft}]");
        let read = |raw: RawCancellation| match raw.cancellation_reason.get() {
            _ if raw.product_order.to(&order.id) == Match::Other => Read::Skip,
            Some(reason) => Read::when(reason.ends_with(&mark), || {
                Some(Cancellation { state: raw.state() })
            }),
            None => Read::BROKEN,
        };
        self.list(target, read).await.map(Some)
    }

    /// Gives the order's id once its cancellation is taken for assessment.
    pub async fn cancel_order(
        &self,
        prepared: Prepared,
        claimed: Claimed,
        (draft, reason): (&str, Option<&Reason>),
        order: &Id,
    ) -> Delivery<Id> {
        let Some(path) = &self.settings(API).cancellations() else {
            return Delivery::NotSent("TMF622 has no `cancel_path`".into());
        };
        let target = Target {
            path,
            ..self.target(API)
        };
        let body = requests::order_cancellation(draft, order, reason);
        let posted = self.post_once(prepared, claimed, Switch::Submissions, target, &body);
        let receipt = |body: &[u8]| body::receipt::<RawCancellation>(body);
        let says_no = |body: &[u8]| receipt(body).is_some_and(|it| it.state() == TaskState::Error);
        posted.await.refused_if(says_no).read(|body| {
            let task = receipt(body).filter(|it| it.id.is_given())?;
            (task.product_order.to(order) != Match::Other).then(|| order.clone())
        })
    }
}
