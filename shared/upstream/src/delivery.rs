//! A write with an effect, such as an order or a refund: sent once, with what became of it.

use crate::credentials::{Authority, Credentials};
use crate::network::{Fault, Outcome, Reply};
use crate::session::Session;
use crate::transport::Target;
use crate::{advice::describe, body};
use atf_domain::{Api, Failure, UpstreamText, config::ApiConfig};
use atf_platform::control::Switch;
use atf_platform::secrets::Secret;
use atf_platform::store::Claimed;
use serde_json::{Value, json};
use std::fmt;
use std::time::Duration;

/// What became of a POST that must not be repeated.
#[derive(Clone, Debug, PartialEq)]
pub enum Delivery<T> {
    Accepted(T),
    /// The upstream said no. It may have acted all the same, so this is checked by reading.
    Refused(Refusal),
    /// Provably never reached the upstream.
    NotSent(String),
    /// It may or may not have taken effect.
    Unknown(String),
}

/// The upstream's own words may name people and accounts. `Display` has them, for the request's
/// own page; `Debug` has the status alone, for audit records.
#[derive(Clone, PartialEq)]
pub struct Refusal {
    status: u16,
    words: Option<UpstreamText>,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.words {
            Some(words) => f.write_str(words.as_str()),
            None => write!(f, "HTTP {}", self.status),
        }
    }
}

impl fmt::Debug for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\"HTTP {}\"", self.status)
    }
}

impl Delivery<Vec<u8>> {
    /// Some systems say no in the body of a success.
    pub(crate) fn refused_if(self, says_no: impl FnOnce(&[u8]) -> bool) -> Self {
        match self {
            Self::Accepted(body) if says_no(&body) => Self::Refused(Refusal {
                status: 200,
                words: UpstreamText::new("its answer says that it failed"),
            }),
            delivery => delivery,
        }
    }

    /// A success whose body cannot be read leaves the outcome unknown.
    pub(crate) fn read<T>(self, read: impl FnOnce(&[u8]) -> Option<T>) -> Delivery<T> {
        match self {
            Self::Accepted(body) => read(&body).map_or_else(
                || Delivery::Unknown("an unreadable reply".into()),
                Delivery::Accepted,
            ),
            Self::Refused(reason) => Delivery::Refused(reason),
            Self::NotSent(cause) => Delivery::NotSent(cause),
            Self::Unknown(cause) => Delivery::Unknown(cause),
        }
    }
}

/// All that a POST needs and that can fail, obtained before the claim is made.
pub struct Prepared {
    api: Api,
    authority: Authority,
    credentials: Credentials,
}

impl Session<'_> {
    pub(crate) async fn prepare(&self, api: Api, credential: Secret) -> Result<Prepared, Failure> {
        self.config().apis.require(&[api])?;
        let authority = Authority::Service(credential);
        let wanted = (api, self.settings(api).write_scope.as_str());
        Ok(Prepared {
            api,
            credentials: self.credentials(wanted, &authority, None).await?,
            authority,
        })
    }

    /// Fails if, at this moment, the switch is off or the configuration is no longer the one under
    /// which the session has judged the request.
    pub async fn check_switch(&self, switch: &Switch<'_>) -> Result<(), Failure> {
        let now = self.upstream.network.snapshot().await?;
        let cause = if now.switches.is_off(switch) {
            format!("{switch} are switched off")
        } else if now.config_number != self.snapshot.config_number {
            "the configuration has changed".into()
        } else {
            return Ok(());
        };
        Err(Failure::fault(cause))
    }

    /// The one write that a claim allows. Nothing here sends it again.
    pub(crate) async fn post_once(
        &self,
        prepared: Prepared,
        _: Claimed,
        switch: Switch<'_>,
        target: Target<'_>,
        body: &Value,
    ) -> Delivery<Vec<u8>> {
        let (api, settings) = (prepared.api, self.settings(prepared.api));
        let post = async {
            self.check_switch(&switch).await?;
            let method = target.method(Some(body));
            let attempt = json!({"api": api, "method": method.as_str(), "path": target.path});
            self.trace.audit_attempt(attempt)?;
            let timeout = Duration::from_millis(settings.write_timeout_ms);
            self.send(&target, Some(body), &prepared.credentials, timeout)
                .await
        };
        let outcome = match post.await {
            Ok(outcome) => outcome,
            Err(failure) => return Delivery::NotSent(failure.cause().into()),
        };
        if let Ok(Reply { status: 401, .. }) = outcome {
            let (wanted, refused) = ((api, &*settings.write_scope), Some(&prepared.credentials));
            let _ = self.credentials(wanted, &prepared.authority, refused).await;
        }
        judge(api, settings, outcome, &prepared.credentials)
    }
}

/// A conflict may mean that the first of two copies got through. For a booking, it is the usual
/// way of saying that the slot is taken.
fn refuses(api: Api, status: u16) -> bool {
    matches!(status, 400..=406 | 410 | 413 | 415 | 422) || (api, status) == (Api::Appointments, 409)
}

fn judge(
    api: Api,
    settings: &ApiConfig,
    outcome: Outcome,
    sent: &Credentials,
) -> Delivery<Vec<u8>> {
    let described = describe(&outcome, sent);
    match outcome {
        Ok(reply) => match reply.status {
            200..=299 => Delivery::Accepted(reply.body),
            status if settings.not_sent_statuses.contains(&status) => Delivery::NotSent(described),
            status if refuses(api, status) => {
                // The reply may quote card data or a ticket's text, which a history would keep.
                let words = body::reason(&reply.body)
                    .filter(|_| !matches!(api, Api::Payments | Api::Tickets));
                let words = words.and_then(|words| UpstreamText::new(&sent.redact(&words)));
                Delivery::Refused(Refusal { status, words })
            }
            _ => Delivery::Unknown(described),
        },
        Err(Fault::Connect(cause)) => Delivery::NotSent(cause),
        Err(_) => Delivery::Unknown(described),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::credentials::{Proof, secret_headers};

    #[test]
    fn only_a_listed_status_lets_a_post_be_sent_again() {
        let repeatable = |settings: &ApiConfig| -> Vec<u16> {
            let judged = |status| {
                judge(
                    Api::Orders,
                    settings,
                    Ok(Reply {
                        status,
                        ..Reply::default()
                    }),
                    &Credentials::default(),
                )
            };
            (100..600)
                .filter(|status| matches!(judged(*status), Delivery::NotSent(_)))
                .collect()
        };
        let mut settings = ApiConfig::default();
        assert_eq!(repeatable(&settings), [401]);
        settings.not_sent_statuses = vec![429];
        assert_eq!(repeatable(&settings), [429]);
    }

    #[test]
    fn a_refusal_loses_the_credentials_that_it_quotes_however_they_are_escaped() {
        let secret = r#"{"X-Key": "Key ab/cd==", "X-Tenant": "a"}"#.into();
        let sent = Credentials {
            proof: Proof::Token("t0ken".into()),
            headers: secret_headers(&secret, Api::Orders).unwrap(),
            identity: None,
        };
        let reply = Reply {
            status: 403,
            body: br#"{"reason": "ab\/cd\u003d\u003d may not use t0ken"}"#.into(),
            ..Reply::default()
        };
        let Delivery::Refused(refusal) =
            judge(Api::Orders, &ApiConfig::default(), Ok(reply), &sent)
        else {
            panic!("not refused");
        };
        assert_eq!(refusal.to_string(), "[redacted] may not use [redacted]");
    }
}
