//! Every API can be reached, no writer shares a reader's client, and no secret is in the file.

use super::fault::{Checked, ensure};
use crate::Api;
use crate::config::gateway::is_secret_header;
use crate::config::{Auth, ClientAuth, Config, Endpoint, Headers, is_reserved_header};
use http::{HeaderName, HeaderValue};
use std::collections::BTreeSet;
use strum::IntoEnumIterator;

pub(super) fn check(config: &Config) -> Checked {
    let (gateway, clients) = (&config.gateway, &config.gateway.clients);
    check_url(&gateway.url, &["gateway", "url"])?;
    check_headers(&gateway.headers, &["gateway", "headers"])?;
    ensure(
        (gateway.ca_pem.as_ref()).is_none_or(|pem| pem.contains("BEGIN CERTIFICATE")),
        &["gateway", "ca_pem"],
        "must hold the certificate itself, from its BEGIN CERTIFICATE line",
    )?;
    ensure(
        (gateway.ca_pem.as_ref()).is_none_or(|pem| !pem.contains("PRIVATE KEY")),
        &["gateway", "ca_pem"],
        "holds a private key; store that with `atf secret set gateway_identity`",
    )?;
    for (name, writer) in [
        ("ordering", &clients.ordering),
        ("payment_write", &clients.payment_write),
    ] {
        ensure(
            ![&clients.token_exchange, &clients.upstream_read].contains(&writer),
            &["gateway", "clients", name],
            "is also a reading client; give it a client of its own",
        )?;
    }
    for api in Api::iter() {
        let (name, settings) = (api.to_string(), config.apis.get(api));
        let at = |key| ["apis", name.as_str(), key];
        (settings.url.iter()).try_for_each(|url| check_url(url, &at("url")))?;
        check_headers(&settings.headers, &at("headers"))?;
        if !settings.enabled {
            continue;
        }
        ensure(
            settings.auth != Auth::Oauth || gateway.token_url.is_some(),
            &["gateway", "token_url"],
            format!("is missing, and {api} takes OAuth; set it, or that API's `auth`"),
        )?;
        ensure(
            settings.auth != Auth::Basic || gateway.client_auth != ClientAuth::PrivateKeyJwt,
            &at("auth"),
            "sends each client's secret, which `private_key_jwt` makes a private key; give up one",
        )?;
        ensure(
            settings.auth != Auth::Basic || !clients.all().any(|id| id.contains(':')),
            &at("auth"),
            "cannot send a client id that has a colon; rename the client",
        )?;
    }
    Ok(())
}

fn check_url(url: &Endpoint, path: &[&str]) -> Checked {
    ensure(
        url.url().query().is_none() && url.url().fragment().is_none(),
        path,
        "must not have a query or a fragment; use an API's `query` table",
    )
}

fn check_headers(headers: &Headers, table: &[&str]) -> Checked {
    let mut seen = BTreeSet::new();
    for (name, value) in headers {
        let problems = [
            (
                HeaderName::try_from(name).is_err(),
                "is not a header's name; use letters, digits and dashes",
            ),
            (
                !value.is_ascii() || HeaderValue::try_from(value).is_err(),
                "must be one line of ASCII",
            ),
            (is_reserved_header(name), "is set by the facade; remove it"),
            (
                is_secret_header(name),
                "looks like a credential; set `gateway.secret_headers = true`, and store it with \
                 `atf secret set gateway_headers`",
            ),
            (
                !seen.insert(name.to_ascii_lowercase()),
                "is there twice, in different letter case; keep one",
            ),
        ];
        let path = [table, &[name.as_str()]].concat();
        (problems.into_iter()).try_for_each(|(broken, fix)| ensure(!broken, &path, fix))?;
    }
    Ok(())
}
