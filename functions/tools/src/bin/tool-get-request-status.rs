use atf_domain::Failure;
use atf_registry::tools::get_request_status::{
    GetRequestStatus, Input, Output, Recent, STATUS_ROUTE,
};
use atf_tools::shape::Reply;
use atf_tools::{Call, keepers};
use std::cmp::Reverse;

const MAX_LISTED: usize = 10;

fn main() -> std::process::ExitCode {
    atf_tools::serve_tool::<GetRequestStatus>(run)
}

async fn run(call: &Call<'_>, input: Input) -> Result<Reply<Output>, Failure> {
    let Some(id) = &input.request_id else {
        return recent(call, &input).await.map(Reply::new);
    };
    let (keeper, id) = keepers::of(id)?;
    let input = Input {
        request_id: Some(id),
    };
    Ok(Reply::new(Output {
        request: Some(call.ask(keeper, STATUS_ROUTE, &input).await?),
        ..Output::default()
    }))
}

/// Half a list would invite asking again for what is in the other half, so both must answer.
async fn recent(call: &Call<'_>, input: &Input) -> Result<Output, Failure> {
    let ask = |keeper| call.ask::<Recent>(keeper, STATUS_ROUTE, input);
    let (drafts, tasks) = tokio::try_join!(ask(keepers::INTAKE), ask(keepers::CONNECTOR))?;
    let mut requests: Vec<_> = drafts.requests.into_iter().chain(tasks.requests).collect();
    requests.sort_by_key(|it| Reverse((it.is_open, it.created_at)));
    let has_older = drafts.has_older || tasks.has_older || requests.len() > MAX_LISTED;
    requests.truncate(MAX_LISTED);
    Ok(Output {
        request: None,
        requests: Some(requests),
        has_older,
    })
}
