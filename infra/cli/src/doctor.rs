//! `atf doctor`: does what the functions do, with reads alone, and names what goes wrong.
#![expect(
    clippy::disallowed_methods,
    reason = "it reads as the operator's test user"
)]

mod apis;
mod care;
mod customer;
mod report;
mod secrets;
mod settings;

use crate::deployment::{Stack, Target};
use crate::output::{Negative, Output};
use crate::secrets::grant_keys;
use crate::tools::Tokens;
use anyhow::{Result, bail};
use atf_admission::{Admission, Authenticated, keys};
use atf_domain::{Api, Failure, config::Auth};
use atf_platform::secrets::Secret;
use atf_platform::{Request, Snapshot, Trace};
use atf_upstream::{Session, Upstream};
use report::Report;
use std::sync::Arc;
use std::time::Duration;

pub async fn run(target: &Target, tokens: Tokens, out: Output) -> Result<()> {
    let (stack, mut report) = (target.open().await?, Report::default());
    let snapshot = stack.platform.snapshot().await;
    let config = snapshot.as_ref().ok().map(|snapshot| &*snapshot.config);
    secrets::probe(stack.platform, config, &mut report).await;
    report.judge(
        "configuration",
        snapshot
            .clone()
            .map(|snapshot| format!("version {}", snapshot.config_number)),
    );
    if let Ok(snapshot) = snapshot {
        let (upstream, trace) = (
            Upstream::new(stack.platform),
            Trace::new(Duration::from_secs(600)),
        );
        let service = upstream.for_service(&snapshot, &trace, None);
        identity(&stack, &snapshot, &mut report).await;
        let user = exchange(&stack, &upstream, &tokens, &trace, &mut report).await?;
        for (secret, api) in [
            (Secret::Ordering, Api::Orders),
            (Secret::Ordering, Api::Appointments),
            (Secret::PaymentWrite, Api::Payments),
            (Secret::Ticketing, Api::Tickets),
        ] {
            let apis = &snapshot.config.apis;
            if apis.has(api) && apis.get(api).auth != Auth::None && secret.is_used(&snapshot.config)
            {
                writer(&service, api, secret, &mut report).await;
            }
        }
        for api in snapshot.config.apis.enabled() {
            apis::probe(&service, api, &mut report).await;
        }
        if let Some(user) = user {
            customer::probe(&upstream, &user, &mut report).await;
        }
        settings::review(&stack, &snapshot, &mut report);
    }
    out.rows(&["result", "check", "detail"], &report.0)?;
    match report
        .0
        .iter()
        .filter(|row| row.get("result").is_some_and(|result| result == "FAIL"))
        .count()
    {
        0 => Ok(()),
        failed => bail!(Negative(format!(
            "{failed} of {} checks failed",
            report.0.len()
        ))),
    }
}

async fn writer(service: &Session<'_>, api: Api, secret: Secret, report: &mut Report) {
    let check = match api {
        Api::Appointments => format!("credential {secret} for {api}"),
        _ => format!("credential {secret}"),
    };
    let settings = service.snapshot().config.apis.get(api);
    if settings.auth == Auth::Oauth {
        let granted = service.try_credential(api, secret).await;
        return report.judge(
            check,
            granted.map(|()| format!("is granted {}", settings.write_scope)),
        );
    }
    match service.try_password(api, secret).await {
        Ok(200..=299) => report.add("ok", check, "its password is taken"),
        Ok(status) => {
            let detail =
                format!("its password cannot be judged: a read with it gets HTTP {status}");
            report.add("warn", check, detail);
        }
        Err(failure) => report.add("FAIL", check, failure.cause()),
    }
}

async fn identity(stack: &Stack, snapshot: &Snapshot, report: &mut Report) {
    let config = &snapshot.config;
    for issuer in &config.issuers {
        let usable = keys::fetch(config, issuer)
            .await
            .and_then(|keys| match keys.len() {
                0 => Err(Failure::fault(
                    "its key set has no key for an allowed algorithm",
                )),
                count => Ok(format!("{count} usable")),
            });
        report.judge(format!("keys of {}", issuer.issuer), usable);
    }
    let sign_in = keys::discover(config, &config.console.issuer)
        .await
        .and_then(|found| {
            let endpoints = found.authorization_endpoint.and(found.token_endpoint);
            endpoints
                .ok_or_else(|| Failure::fault("the issuer's discovery document lacks an endpoint"))
        });
    report.judge(
        "console sign-in",
        sign_in.map(|_| format!("register {}", config.urls.console("/auth/callback"))),
    );
    match grant_keys(stack)
        .await
        .is_ok_and(|keys| keys == snapshot.grant_keys)
    {
        true => report.add("ok", "grant keys", "published"),
        false => report.add(
            "FAIL",
            "grant keys",
            "the published keys are not the stored ones; run `atf config apply`",
        ),
    }
}

/// Gives the test user, if their tokens are good.
async fn exchange(
    stack: &Stack,
    upstream: &Upstream,
    tokens: &Tokens,
    trace: &Trace,
    report: &mut Report,
) -> Result<Option<Arc<Authenticated>>> {
    let mut request = Request::default();
    *request.headers_mut() = tokens.headers().await?;
    if request.headers().is_empty() {
        report.add(
            "warn",
            "token exchange",
            "not tried; set ATF_AGENT_TOKEN and ATF_USER_CONTEXT to a test customer's",
        );
        return Ok(None);
    }
    let test_user = Admission::new(stack.platform)
        .authenticate(&request, trace)
        .await;
    report.judge(
        "agent and user tokens",
        test_user
            .as_ref()
            .map(|a| a.caller().agent())
            .map_err(Clone::clone),
    );
    if let Ok(test_user) = &test_user {
        if test_user.caller().user().person.is_none() {
            report.add(
                "warn",
                "user context",
                "has no `person` claim, so no second person can approve this user's requests",
            );
        }
        read_as(test_user, upstream, report).await;
    }
    Ok(test_user.ok())
}

/// From an API that takes OAuth, if there is one.
async fn read_as(test_user: &Authenticated, upstream: &Upstream, report: &mut Report) {
    let apis = &test_user.config().apis;
    let takes_token = |api: &Api| apis.get(*api).auth == Auth::Oauth;
    let Some(api) = apis.enabled().min_by_key(|api| !takes_token(api)) else {
        return;
    };
    let detail = match takes_token(&api) && test_user.caller().tokens().is_some() {
        true => "the gateway takes the exchanged token",
        false => "is not made; the gateway takes the reading client's own credential",
    };
    let user = upstream.for_doctor(test_user);
    let read = user.sample(api, &apis.get(api).path, "").await;
    report.judge("token exchange", read.map(|_| detail));
}
