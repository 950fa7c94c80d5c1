use atf_domain::Failure;
use atf_registry::tools::request_refund::{CONNECTOR_ROUTE, Input, Output, RequestRefund};
use atf_tools::Call;
use atf_tools::shape::Reply;

fn main() -> std::process::ExitCode {
    atf_tools::serve_tool::<RequestRefund>(run)
}

async fn run(call: &Call<'_>, input: Input) -> Result<Reply<Output>, Failure> {
    let standing: Output = call.ask("connector", CONNECTOR_ROUTE, &input).await?;
    call.admitted
        .trace()
        .note("requestId", &standing.request_id);
    Ok(Reply::new(standing))
}
