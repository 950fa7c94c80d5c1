//! The two functions that keep requests, and which of them has one.

use atf_domain::{Failure, Id, refund::TASK_PREFIX, task::ACTION_PREFIX};

pub const INTAKE: &str = "draft-intake";
pub const CONNECTOR: &str = "connector";

/// The keeper, and the id as it spells it. Each kind of request but the connector's is drafted.
pub fn of(request: &Id) -> Result<(&'static str, Id), Failure> {
    let id = request.as_str().to_lowercase();
    let keeper = if id.starts_with(TASK_PREFIX) || id.starts_with(ACTION_PREFIX) {
        CONNECTOR
    } else {
        INTAKE
    };
    Ok((keeper, id.parse().map_err(Failure::bug)?))
}
