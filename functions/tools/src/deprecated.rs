//! The way to write a tool whose handler lies in this library, and not in its binary.
#![allow(deprecated)]

use crate::shape::Reply;
use crate::{Call, serve_tool};
use atf_domain::Failure;
use atf_registry::Tool;

#[deprecated = "pass the handler to `serve_tool`"]
pub trait Handler: Tool {
    fn run(
        call: &Call,
        input: Self::Input,
    ) -> impl Future<Output = Result<Reply<Self::Output>, Failure>>;
}

#[deprecated = "use `serve_tool`"]
pub fn serve<H: Handler>() -> std::process::ExitCode {
    serve_tool::<H>(async |call, input| H::run(call, input).await)
}

/// A tool that is written the old way must still compile.
#[cfg(test)]
const _: fn() -> std::process::ExitCode = {
    use crate::{Call, Handler};
    use atf_registry::tools::list_orders::{Input, ListOrders, Output};

    impl Handler for ListOrders {
        async fn run(call: &Call<'_>, _: Input) -> Result<Reply<Output>, Failure> {
            call.upstream.orders().await?;
            Err(Failure::not_found("order"))
        }
    }
    crate::serve::<ListOrders>
};
