use atf_domain::Failure;
use atf_registry::tools::withdraw_request::{Input, Output, WITHDRAWAL_ROUTE, WithdrawRequest};
use atf_tools::shape::Reply;
use atf_tools::{Call, keepers};

fn main() -> std::process::ExitCode {
    atf_tools::serve_tool::<WithdrawRequest>(run)
}

async fn run(call: &Call<'_>, input: Input) -> Result<Reply<Output>, Failure> {
    let (keeper, request_id) = keepers::of(&input.request_id)?;
    let standing: Output = call
        .ask(keeper, WITHDRAWAL_ROUTE, &Input { request_id })
        .await?;
    call.admitted
        .trace()
        .note("requestId", &standing.request_id);
    Ok(Reply::new(standing))
}
