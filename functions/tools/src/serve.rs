//! The functions' loops.

use crate::shape::{Reply, Shaper};
use crate::{Call, checks};
use atf_admission::Admission;
use atf_domain::{Failure, config::Tier};
use atf_platform::{Response, ResponseExt, serve};
use atf_registry::Tool;
use atf_upstream::Upstream;
use std::process::ExitCode;

/// A tool's `main`. `run` is its handler.
pub fn serve_tool<T: Tool>(
    run: impl AsyncFn(&Call, T::Input) -> Result<Reply<T::Output>, Failure>,
) -> ExitCode {
    serve::main(async |platform| {
        let (admission, upstream) = (Admission::warmed(platform).await, Upstream::new(platform));
        let shaper = Shaper::new(&T::SPEC);
        serve::http(platform, &T::SPEC.binary(), async |request, trace| {
            let (admitted, input) = admission.admit::<T>(request, trace).await?;
            let upstream = match T::SPEC.tier {
                Tier::Read => upstream.for_display(&admitted),
                _ => upstream.for_caller(&admitted),
            };
            let call = Call {
                platform,
                admitted: &admitted,
                upstream,
            };
            let reply = run(&call, input).await;
            call.upstream.check_signed_in()?;
            let reply = reply?;
            let provenance = call.upstream.provenance();
            trace.note(
                "sources",
                provenance
                    .sources
                    .iter()
                    .map(|api| api.to_string())
                    .collect::<Vec<_>>(),
            );
            Ok(Response::text(
                "application/json",
                shaper.shape(reply, &provenance)?,
            ))
        })
        .await
    })
}

pub fn serve_poller() -> ExitCode {
    serve::main(async |platform| {
        let upstream = Upstream::new(platform);
        serve::steps(platform, "qualification-poller", async |step, trace| {
            checks::poll(platform, &upstream, &step.id, trace).await
        })
        .await
    })
}
