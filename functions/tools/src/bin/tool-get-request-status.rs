use atf_domain::{Failure, Id, refund::TASK_PREFIX};
use atf_registry::tools::get_request_status::{GetRequestStatus, Input, Output, STATUS_ROUTE};
use atf_tools::Call;
use atf_tools::shape::Reply;

fn main() -> std::process::ExitCode {
    atf_tools::serve_tool::<GetRequestStatus>(run)
}

async fn run(call: &Call<'_>, input: Input) -> Result<Reply<Output>, Failure> {
    let request_id = input.request_id.as_str().to_lowercase();
    // Each kind of request but the connector's is drafted, so only that one is told apart.
    let keeper = match request_id.starts_with(TASK_PREFIX) {
        true => "connector",
        false => "draft-intake",
    };
    let input = Input {
        request_id: request_id.parse::<Id>().map_err(Failure::bug)?,
    };
    Ok(Reply::new(call.ask(keeper, STATUS_ROUTE, &input).await?))
}
