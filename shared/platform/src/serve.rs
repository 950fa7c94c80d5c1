//! The Lambda loop. Whatever a handler does (refuse, fail, panic or hang), its caller gets an
//! answer in time and the call gets one audit record, written before that answer.
//!
//! An `async fn` is compiled again in each crate that awaits it. So the loops, and the other large
//! futures that every function shares, are boxed by plain functions and compiled once.

use crate::gateway_event::from_event;
use crate::message::MAX_REQUEST_BYTES;
use crate::workflow::{Next, Step};
use crate::{Platform, Request, RequestExt, Response, ResponseExt, Trace};
use atf_domain::{Category, Failure, text::visible_line};
use futures::{FutureExt, future::LocalBoxFuture};
use lambda_runtime::{Context, Diagnostic, LambdaEvent, service_fn};
use serde_json::{Value, value::RawValue};
use std::panic::AssertUnwindSafe;
use std::process::ExitCode;
use std::time::{Duration, SystemTime};

/// Kept back from the function's own timeout, to audit and answer.
const MARGIN: Duration = Duration::from_secs(3);

pub type Exit = Result<(), lambda_runtime::Error>;

/// A handler, with its type erased.
trait Handler<I, O> {
    fn handle<'a>(
        &'a self,
        input: &'a I,
        trace: &'a Trace,
    ) -> LocalBoxFuture<'a, Result<O, Failure>>;
}

impl<I, O, F: AsyncFn(&I, &Trace) -> Result<O, Failure>> Handler<I, O> for F {
    fn handle<'a>(
        &'a self,
        input: &'a I,
        trace: &'a Trace,
    ) -> LocalBoxFuture<'a, Result<O, Failure>> {
        Box::pin(self(input, trace))
    }
}

/// A function's `main`.
pub fn main(serve: impl AsyncFnOnce(&'static Platform) -> Exit) -> ExitCode {
    run(Box::pin(async {
        serve(Platform::from_environment()?).await
    }))
}

fn run(function: LocalBoxFuture<'_, Exit>) -> ExitCode {
    tracing_subscriber::fmt()
        .json()
        .with_max_level(tracing::Level::WARN)
        .init();
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build();
    let exit = runtime
        .map_err(Into::into)
        .and_then(|runtime| runtime.block_on(function));
    match exit {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            tracing::error!(%error, "the function stopped");
            ExitCode::FAILURE
        }
    }
}

/// Serves API Gateway's events.
pub async fn http(
    platform: &Platform,
    function: &str,
    handle: impl AsyncFn(&Request, &Trace) -> Result<Response, Failure>,
) -> Exit {
    http_loop(platform, function, &handle).await
}

fn http_loop<'a>(
    platform: &'a Platform,
    function: &'a str,
    handler: &'a dyn Handler<Request, Response>,
) -> LocalBoxFuture<'a, Exit> {
    let answer = move |event: LambdaEvent<Box<RawValue>>| async move {
        let trace = begin(platform, function, &event.context);
        let (envelope, request) = from_event(event.payload.get());
        let outcome = guarded(&trace, async {
            let request = request?;
            receive(&request, &trace)?;
            handler.handle(&request, &trace).await
        });
        let mut response = outcome.await.unwrap_or_else(|failure| {
            challenge(
                platform,
                "",
                &failure,
                Response::failure(&failure, &trace.correlation_id()),
            )
        });
        if !response.headers().contains_key("cache-control") {
            response = response.with_header("cache-control", "no-store");
        }
        let response = response.with_header("x-correlation-id", trace.correlation_id());
        trace.note("status", response.status().as_u16());
        trace.audit();
        Ok::<_, Diagnostic>(envelope.reply(response))
    };
    Box::pin(lambda_runtime::run(service_fn(answer)))
}

/// Serves a state machine's steps. An error's text goes into the execution's history, so it names
/// the audit record and nothing else.
pub async fn steps(
    platform: &Platform,
    function: &str,
    handle: impl AsyncFn(&Step, &Trace) -> Result<Next, Failure>,
) -> Exit {
    let take = async |event: &Value, trace: &Trace| {
        let step = Step::read(event.clone())?;
        trace.note("requestId", &step.id);
        trace.note("step", step.name());
        handle(&step, trace).await.map(Value::from)
    };
    event_loop(platform, function, &take).await
}

/// Serves a schedule.
pub async fn schedule(
    platform: &Platform,
    function: &str,
    handle: impl AsyncFn(&Trace) -> Result<(), Failure>,
) -> Exit {
    let tick = async |_: &Value, trace: &Trace| handle(trace).await.map(|()| Value::Null);
    event_loop(platform, function, &tick).await
}

fn event_loop<'a>(
    platform: &'a Platform,
    function: &'a str,
    handler: &'a dyn Handler<Value, Value>,
) -> LocalBoxFuture<'a, Exit> {
    let answer = move |event: LambdaEvent<Value>| async move {
        let trace = begin(platform, function, &event.context);
        let outcome = guarded(&trace, handler.handle(&event.payload, &trace)).await;
        trace.audit();
        outcome.map_err(|failure| diagnostic(&failure, &trace))
    };
    Box::pin(lambda_runtime::run(service_fn(answer)))
}

/// Adds the OAuth challenge that a refusal calls for (RFC 6750 and RFC 9728). `resource` is the
/// path that clients take for the protected resource: `/mcp`, or none for the API as a whole.
pub fn challenge(
    platform: &Platform,
    resource: &str,
    failure: &Failure,
    response: Response,
) -> Response {
    let problem = match (&failure.needed_scope, &failure.claims) {
        (Some(scope), _) => format!(r#", error="insufficient_scope", scope="{scope}""#),
        (None, Some(claims)) => format!(r#", error="insufficient_claims", claims="{claims}""#),
        (None, None) if failure.is_unauthenticated() => String::new(),
        (None, None) => return response,
    };
    let Some(snapshot) = platform.last_snapshot() else {
        return response;
    };
    let path = format!("/.well-known/oauth-protected-resource{resource}");
    let metadata = snapshot.config.urls.agent(&path);
    let challenge = format!(r#"Bearer resource_metadata="{metadata}"{problem}"#);
    response.with_header("www-authenticate", challenge)
}

fn begin(platform: &Platform, function: &str, context: &Context) -> Trace {
    let left = context
        .deadline()
        .duration_since(SystemTime::now())
        .unwrap_or_default();
    let trace = Trace::of_function(platform.stack(), function, left.saturating_sub(MARGIN));
    if let Some(id) = &context.xray_trace_id {
        trace.forward("x-amzn-trace-id", id);
    }
    trace
}

fn receive(request: &Request, trace: &Trace) -> Result<(), Failure> {
    trace.note("route", visible_line(request.route(), 100));
    if let Some(id) = request.header("x-correlation-id") {
        trace.adopt(id);
    }
    for name in ["traceparent", "tracestate"] {
        if let Some(value) = request.header(name) {
            trace.forward(name, value);
        }
    }
    if request.body().len() > MAX_REQUEST_BYTES {
        let message = "The request is larger than the limit of 64 KiB. Send less.";
        return Err(Failure::malformed(message).with_status(413));
    }
    Ok(())
}

/// Turns a panic or an overrun into a failure, and records any failure.
pub async fn guarded<T>(
    trace: &Trace,
    work: impl Future<Output = Result<T, Failure>>,
) -> Result<T, Failure> {
    let work = AssertUnwindSafe(Box::pin(work)).catch_unwind();
    let outcome = match tokio::time::timeout(trace.remaining(), work).await {
        Ok(Ok(outcome)) => outcome,
        Ok(Err(_)) => Err(Failure::bug("the handler panicked")),
        Err(_) => Err(Failure::unavailable(
            "The call ran out of time. Try again shortly.",
            5,
        )),
    };
    outcome.inspect_err(|failure| trace.fail(failure))
}

fn diagnostic(failure: &Failure, trace: &Trace) -> Diagnostic {
    let hopeless = failure.is_bug()
        || matches!(
            failure.category,
            Category::InvalidInput | Category::NotFound
        );
    Diagnostic {
        error_type: if hopeless {
            "StepInvalid"
        } else {
            "StepUnavailable"
        }
        .into(),
        error_message: format!("see `atf trace {}`", trace.correlation_id()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_panic_is_audited_and_its_text_reaches_nobody() {
        let trace = Trace::new(Duration::from_secs(5));
        let failure = guarded::<()>(&trace, async { panic!("internals") })
            .await
            .unwrap_err();
        assert!(!failure.message.contains("internals"));
        assert_eq!(trace.record()["cause"], "the handler panicked");
        assert!(failure.is_bug());
    }

    #[test]
    fn a_step_is_retried_after_an_outage_and_not_after_a_bug() {
        let error = |failure| diagnostic(&failure, &Trace::new(Duration::ZERO)).error_type;
        assert_eq!(error(Failure::fault("down")), "StepUnavailable");
        assert_eq!(error(Failure::bug("wrong")), "StepInvalid");
    }

    #[tokio::test]
    async fn a_stall_is_answered_and_audited_at_the_deadline() {
        let trace = Trace::new(Duration::from_millis(10));
        let failure = guarded::<()>(&trace, std::future::pending())
            .await
            .unwrap_err();
        assert_eq!(failure.category, Category::TemporarilyUnavailable);
        assert_eq!(trace.record()["Failures"], 1);
    }
}
