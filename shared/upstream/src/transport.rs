//! One request to the gateway, with its credentials, deadline, breaker, bulkhead and retries.

use crate::advice::describe;
use crate::breaker::Health;
use crate::credentials::{Authority, Credentials};
use crate::failure::surprising;
use crate::network::{Fault, Outcome, Reply, Request};
use crate::session::Session;
use atf_domain::{Api, Failure, Id};
use atf_platform::{Metric, clock, control::locked};
use futures::future::LocalBoxFuture;
use http::Method;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use std::time::{Duration, Instant};

/// Kept back from the call's deadline, so that a timeout can still become a partial answer.
const RESERVE: Duration = Duration::from_millis(750);
/// A longer `Retry-After` is passed on to the caller instead of being waited for.
const LONGEST_WAIT: Duration = Duration::from_secs(3);
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'~');

/// A URL, built from the configuration and from ids alone.
#[derive(Clone)]
pub(crate) struct Target<'a> {
    pub api: Api,
    pub path: &'a str,
    pub id: Option<&'a Id>,
    pub query: Vec<(&'a str, String)>,
}

impl Target<'_> {
    /// A body is added to a collection, and changes a record.
    pub fn method(&self, body: Option<&Value>) -> Method {
        match (body, self.id) {
            (None, _) => Method::GET,
            (Some(_), None) => Method::POST,
            (Some(_), Some(_)) => Method::PATCH,
        }
    }

    fn below_gateway(&self) -> String {
        let path = self.path.trim_end_matches('/');
        match self.id {
            Some(id) => format!("{path}/{}", utf8_percent_encode(id.as_str(), ESCAPED)),
            None => path.to_owned(),
        }
    }
}

impl Session<'_> {
    pub(crate) fn target(&self, api: Api) -> Target<'_> {
        Target {
            api,
            path: &self.settings(api).path,
            id: None,
            query: Vec::new(),
        }
    }

    /// A request with no side effect: a GET, which is retried, or a question by POST, which is not.
    /// What a 404 or a 416 means is left to the caller.
    pub(crate) fn call<'a>(
        &'a self,
        target: &'a Target<'_>,
        body: Option<&'a Value>,
    ) -> LocalBoxFuture<'a, Result<Reply, Failure>> {
        Box::pin(async move {
            let reply = self.call_with_retries(target, body).await;
            locked(&self.unanswered).extend(reply.is_err().then_some(target.api));
            reply
        })
    }

    async fn call_with_retries(
        &self,
        target: &Target<'_>,
        body: Option<&Value>,
    ) -> Result<Reply, Failure> {
        let (api, settings) = (target.api, self.settings(target.api));
        self.config().apis.require(&[api])?;
        let _permit = match self.fan_out.get(&api) {
            Some(permits) => permits.acquire().await.ok(),
            None => None,
        };
        self.pass_breaker(api).await?;
        let timeout = Duration::from_millis(settings.timeout_ms);
        let wanted = (api, settings.scope.as_str());
        let mut sent = self.credentials(wanted, &self.authority, None).await?;
        let (mut retries, mut refreshed) = (0, false);
        let outcome = loop {
            let lease = self.lease(api, timeout).await?;
            let outcome = self.send(target, body, &sent, timeout).await?;
            self.release(lease).await;
            if matches!(outcome, Ok(Reply { status: 401, .. })) && !refreshed {
                sent = self
                    .credentials(wanted, &self.authority, Some(&sent))
                    .await?;
                refreshed = true;
                continue;
            }
            match pause_before_retry(&outcome, retries) {
                Some(pause)
                    if body.is_none()
                        && retries < settings.retries
                        && pause + 2 * RESERVE < self.trace.remaining() =>
                {
                    tokio::time::sleep(pause).await;
                    retries += 1;
                }
                _ => break outcome,
            }
        };
        let is_list = target.id.is_none() && body.is_none();
        self.report_health(api, health(&outcome, is_list)).await;
        let by_id = target.id.is_some() && self.authority.is_user();
        let reply = judge(api, by_id, outcome, &sent)?;
        self.cite(api, clock::now());
        Ok(reply)
    }

    pub(crate) async fn credentials(
        &self,
        wanted: (Api, &str),
        authority: &Authority,
        refused: Option<&Credentials>,
    ) -> Result<Credentials, Failure> {
        let network = &self.upstream.network;
        let obtained = network.credentials(self.config(), wanted, authority, refused);
        obtained
            .await
            .inspect_err(|failure| self.note_sign_in(failure))
    }

    /// A `Failure` means that nothing was sent.
    pub(crate) async fn send(
        &self,
        target: &Target<'_>,
        body: Option<&Value>,
        credentials: &Credentials,
        timeout: Duration,
    ) -> Result<Outcome, Failure> {
        let timeout = timeout.min(self.trace.remaining().saturating_sub(RESERVE));
        if timeout < RESERVE / 10 {
            return Err(Failure::unavailable(
                "The call ran out of time. Try again shortly.",
                5,
            ));
        }
        let path = target.below_gateway();
        let names = self.authority.names(self.settings(target.api).auth);
        let request = Request {
            api: target.api,
            method: target.method(body),
            path: &path,
            query: &target.query,
            body,
            headers: [&self.trace.headers(), names].concat(),
            credentials,
            timeout,
        };
        let (at, started) = (clock::now(), Instant::now());
        let outcome = self.upstream.network.send(self.config(), request).await?;
        self.trace.count(Metric::UpstreamCalls);
        let entry = json!({
            "at": clock::sortable(at),
            "api": target.api,
            "method": target.method(body).as_str(),
            "path": path,
            "result": describe(&outcome, credentials),
            "bytes": outcome.as_ref().ok().map(|reply| reply.body.len()),
            "ms": started.elapsed().as_millis(),
        });
        self.trace.append("upstream", entry);
        Ok(outcome)
    }
}

/// A timeout is not retried: the upstream is still busy with the first request.
fn pause_before_retry(outcome: &Outcome, retries: u32) -> Option<Duration> {
    let backoff = clock::jitter(Duration::from_millis(100), retries, Duration::from_secs(1));
    match outcome {
        Ok(Reply {
            status: 429 | 500 | 502..=504,
            retry_after,
            ..
        }) => {
            Some(retry_after.unwrap_or_default() + backoff).filter(|pause| *pause <= LONGEST_WAIT)
        }
        Err(Fault::Connect(_) | Fault::Broken(_)) => Some(backoff),
        _ => None,
    }
}

/// A gateway may narrow any list to its user's records, and throttle each user by themselves.
fn health(outcome: &Outcome, is_list: bool) -> Health {
    match outcome {
        Ok(reply) if reply.status < 500 && reply.status != 429 => Health::Good,
        Err(Fault::TooLarge) => Health::Good,
        Err(Fault::Connect(_)) => Health::FailedForAll,
        Ok(Reply { status: 503, .. }) if is_list => Health::FailedForAll,
        _ => Health::FailedForOne,
    }
}

fn judge(api: Api, by_id: bool, outcome: Outcome, sent: &Credentials) -> Result<Reply, Failure> {
    let cause = describe(&outcome, sent);
    let unavailable = |wait: Option<Duration>| {
        let wait = wait.map_or(5, |wait| wait.as_secs().clamp(1, 3600) as u32);
        let message = format!(
            "The {} system is not answering. Try again in {wait} s.",
            api.system()
        );
        Err(Failure::unavailable(message, wait).because(format!("{api}: {cause}")))
    };
    match outcome {
        Ok(
            reply @ Reply {
                status: 200..=299 | 404 | 416,
                ..
            },
        ) => Ok(reply),
        Ok(Reply {
            status: 408 | 429 | 503 | 504,
            retry_after,
            ..
        }) => unavailable(retry_after),
        // A gateway that checks ownership itself must not reveal that the record exists.
        Ok(reply @ Reply { status: 403, .. }) if by_id => Ok(reply),
        Ok(_) => Err(surprising(api, &cause)),
        Err(Fault::TooLarge) => {
            let message = format!(
                "The {} system's answer is over the limit of 8 MiB.",
                api.system()
            );
            Err(Failure {
                message,
                ..surprising(api, &cause)
            })
        }
        Err(_) => unavailable(None),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn throttled(seconds: u64) -> Outcome {
        Ok(Reply {
            status: 429,
            retry_after: Some(Duration::from_secs(seconds)),
            ..Reply::default()
        })
    }

    #[test]
    fn a_short_retry_after_is_waited_for_and_a_long_one_is_passed_on() {
        assert!(pause_before_retry(&throttled(1), 0).unwrap() > Duration::from_secs(1));
        assert_eq!(pause_before_retry(&throttled(120), 0), None);
        let failure = judge(Api::Orders, false, throttled(120), &Credentials::default());
        let failure = failure.err().unwrap();
        assert_eq!(failure.retry_after_seconds, Some(120));
    }

    #[test]
    fn a_failure_is_the_whole_apis_only_without_a_connection_or_by_its_own_word() {
        use Health::*;
        let status = |status| {
            Ok(Reply {
                status,
                ..Reply::default()
            })
        };
        for (outcome, expected) in [
            (status(404), [Good; 2]),
            (status(429), [FailedForOne; 2]),
            (status(500), [FailedForOne; 2]),
            (Err(Fault::Timeout), [FailedForOne; 2]),
            (status(503), [FailedForOne, FailedForAll]),
            (Err(Fault::Connect(String::new())), [FailedForAll; 2]),
        ] {
            let found = [false, true].map(|is_list| health(&outcome, is_list));
            assert_eq!(
                found,
                expected,
                "{}",
                describe(&outcome, &Credentials::default())
            );
        }
    }

    #[test]
    fn an_id_is_one_encoded_path_segment() {
        let id = "0.0.0.1+-bill+5".parse().unwrap();
        let target = Target {
            api: Api::Orders,
            path: "/order/",
            id: Some(&id),
            query: Vec::new(),
        };
        assert_eq!(target.below_gateway(), "/order/0.0.0.1%2B-bill%2B5");
    }
}
