//! A second issuer beside the sandbox's own, whose keys the test holds.

use atf_platform::{Table, control::Applied};
use atf_tests::agent::with;
use atf_tests::{Sandbox, http};
use aws_lc_rs::signature::Ed25519KeyPair;
use jsonwebtoken::{Algorithm, EncodingKey, Header, jwk::Jwk};
use serde_json::{Value, json};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

struct Issuer {
    url: String,
    published: Arc<Mutex<Vec<Jwk>>>,
    fetches: Arc<AtomicUsize>,
}

struct Key(Header, EncodingKey);

impl Key {
    fn new(id: &str) -> Self {
        let pair = Ed25519KeyPair::generate().unwrap();
        let key = EncodingKey::from_ed_der(pair.to_pkcs8v1().unwrap().as_ref());
        let mut header = Header::new(Algorithm::EdDSA);
        header.kid = Some(id.into());
        Self(header, key)
    }
}

impl Issuer {
    fn start() -> Self {
        let (published, fetches) = (
            Arc::new(Mutex::new(Vec::new())),
            Arc::new(AtomicUsize::new(0)),
        );
        let (keys, count) = (published.clone(), fetches.clone());
        let url = http::serve(axum::Router::new().fallback(async move || {
            count.fetch_add(1, SeqCst);
            axum::Json(json!({"keys": *keys.lock().unwrap()}))
        }));
        Self {
            url,
            published,
            fetches,
        }
    }

    fn publish(&self, key: Key) -> Key {
        let mut jwk = Jwk::from_encoding_key(&key.1, key.0.alg).unwrap();
        jwk.common.key_id.clone_from(&key.0.kid);
        self.published.lock().unwrap().push(jwk);
        key
    }

    fn trusted(&self, settings: &str) -> Sandbox {
        let url = &self.url;
        let agents = [
            "support-agent",
            "read-only-agent",
            "refund-agent",
            "sales-agent",
        ];
        let pinned = agents
            .map(|agent| format!("agents.{agent}.issuer = \"{url}\"\n"))
            .concat();
        Sandbox::start(
            "v4",
            &format!(
                "{pinned}[[issuers]]\nissuer = \"{url}\"\njwks_url = \"{url}/keys\"\n{settings}"
            ),
        )
    }

    fn sign(&self, key: &Key, claims: Value) -> String {
        let usual = json!({"iss": self.url, "exp": chrono::Utc::now().timestamp() + 600});
        jsonwebtoken::encode(&key.0, &with(usual, claims), &key.1).unwrap()
    }
}

fn delegated() -> Value {
    json!({
        "aud": ["other", "second"], "sub": "u", "act": {"sub": "support-agent"}, "sid": "s",
        "customer_id": 1001, "scope": ["orders:read"],
    })
}

#[test]
fn a_second_issuers_rotated_key_is_taken_without_a_restart() {
    let issuer = Issuer::start();
    let sandbox = issuer.trusted("delegated.audience = \"second\"");
    let first = issuer.publish(Key::new("first"));
    let tools = |key: &Key| {
        let bearer = format!("Bearer {}", issuer.sign(key, delegated()));
        let headers = [("authorization", bearer.as_str())];
        let listed = http::send("GET", &sandbox.url("/tools"), &headers, "").ok();
        atf_tests::each(&listed["tools"], "name").join(" ")
    };
    assert_eq!(
        [tools(&first), tools(&first)],
        ["list_orders get_order_status"; 2]
    );
    assert_eq!(tools(&issuer.publish(Key::new("rotated"))), tools(&first));
    assert_eq!(issuer.fetches.load(SeqCst), 2);
}

#[test]
fn the_on_behalf_of_grant_works_with_a_provider_that_knows_no_other() {
    let sandbox = Sandbox::start("v4", "");
    let token_url = format!("{}/token", sandbox.simulator_url());
    let provider = http::serve(axum::Router::new().fallback(async move |form: String| {
        let fits = form.contains("jwt-bearer")
            && form.contains("requested_token_use=on_behalf_of")
            && form.contains("client_secret=");
        let content = [("content-type", "application/x-www-form-urlencoded")];
        let passed_on = move || {
            http::send(
                "POST",
                &token_url,
                &content,
                if fits { form } else { String::new() },
            )
        };
        let reply = tokio::task::spawn_blocking(passed_on).await.unwrap();
        (
            axum::http::StatusCode::from_u16(reply.status).unwrap(),
            reply.text,
        )
    }));
    sandbox.configure(&format!("gateway.token_url = \"{provider}\""));
    sandbox
        .reader()
        .call("list_orders", json!({}))
        .refused("upstream_error");
    sandbox.configure("gateway = { exchange = \"on_behalf_of\", client_auth = \"form\" }");
    assert_eq!(
        sandbox
            .reader()
            .ask("list_orders", json!({"state": "open"}))["orders"][0]["id"],
        "po-48213"
    );
}

#[test]
fn applying_a_configuration_stores_where_discovery_puts_the_issuers_keys() {
    let sandbox = atf_tests::shared();
    let applied = sandbox.stored(Table::Control, &Applied::key());
    let (issuer, url) = applied["key_set_urls"]
        .as_object()
        .unwrap()
        .iter()
        .next()
        .unwrap();
    let discovery = format!("{issuer}/.well-known/openid-configuration");
    assert_eq!(
        *url,
        atf_tests::http::send("GET", &discovery, &[], "").body["jwks_uri"]
    );
}
