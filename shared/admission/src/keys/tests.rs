use super::{COOLDOWN, MAX_AGE, MAX_DOCUMENT_BYTES, REFRESH, RETRY};
use crate::fixtures::{Provider, SigningKey, assert_refused, with};
use atf_domain::Failure;
use atf_platform::locked;
use axum::http::StatusCode;
use jsonwebtoken::Algorithm;
use serde_json::json;
use std::time::Duration;

const DOWN: &str = "cannot be reached";

/// How many keys could have signed a token with this key id.
async fn found(provider: &Provider, id: Option<&str>) -> Result<usize, Failure> {
    let config = &provider.config;
    let keys = provider.cache.find(config, &config.issuers[0], id).await?;
    Ok(keys.len())
}

/// A provider whose keys have been fetched once.
async fn known() -> Provider {
    let provider = Provider::start().await;
    assert_eq!(found(&provider, Some("first")).await, Ok(1));
    provider
}

/// Moves all that the cache remembers into the past.
fn let_pass(provider: &Provider, span: Duration) {
    for set in locked(&provider.cache.sets).values() {
        let mut guard = set.try_lock().unwrap();
        let cached = &mut *guard;
        let failed = cached.failed.as_mut().map(|(at, _)| at);
        let moments = [cached.fetched.as_mut(), cached.searched.as_mut(), failed];
        for at in moments.into_iter().flatten() {
            *at -= span;
        }
    }
}

#[tokio::test]
async fn calls_that_arrive_together_or_soon_after_share_one_fetch() {
    let provider = Provider::start().await;
    let together = (0..3).map(|_| found(&provider, Some("first")));
    assert_eq!(
        futures::future::try_join_all(together).await,
        Ok(vec![1; 3])
    );
    let_pass(&provider, REFRESH / 2);
    assert_eq!(found(&provider, Some("first")).await, Ok(1));
    assert_eq!(provider.fetches(), 1);
}

#[tokio::test]
async fn a_rotated_key_is_taken_at_its_first_use() {
    let provider = known().await;
    provider.publish(&SigningKey::new("second", Algorithm::ES256));
    assert_eq!(found(&provider, Some("second")).await, Ok(1));
    assert_eq!(provider.fetches(), 2);
}

#[tokio::test]
async fn unknown_key_ids_cause_one_fetch_in_each_cooldown() {
    let provider = known().await;
    for fetches in [2, 3] {
        for number in 0..1000 {
            let id = format!("unknown-{number}");
            assert_eq!(found(&provider, Some(&id)).await, Ok(0));
        }
        assert_eq!(provider.fetches(), fetches);
        let_pass(&provider, COOLDOWN);
    }
}

#[tokio::test]
async fn a_first_fetch_that_lacks_the_key_id_starts_the_cooldown() {
    let provider = Provider::start().await;
    for id in ["unknown", "another"] {
        assert_eq!(found(&provider, Some(id)).await, Ok(0));
    }
    assert_eq!(provider.fetches(), 1);
}

#[tokio::test]
async fn a_withdrawn_key_stops_working_after_ten_minutes() {
    let provider = known().await;
    provider.served().keys.clear();
    assert_eq!(found(&provider, Some("first")).await, Ok(1));
    let_pass(&provider, Duration::from_secs(600));
    assert_eq!(found(&provider, Some("first")).await, Ok(0));
}

#[tokio::test]
async fn the_last_keys_serve_for_an_hour_while_the_issuer_is_down() {
    let provider = known().await;
    provider.served().status = StatusCode::SERVICE_UNAVAILABLE;
    let_pass(&provider, MAX_AGE - REFRESH);
    assert_eq!(found(&provider, Some("first")).await, Ok(1));
    let_pass(&provider, REFRESH);
    assert_refused(found(&provider, Some("first")).await, 503, DOWN);
}

#[tokio::test]
async fn an_unknown_key_is_not_called_false_while_the_issuer_is_down() {
    let provider = known().await;
    provider.served().status = StatusCode::SERVICE_UNAVAILABLE;
    assert_refused(found(&provider, Some("second")).await, 503, DOWN);
    assert_eq!(found(&provider, Some("first")).await, Ok(1));
}

#[tokio::test]
async fn an_issuer_that_is_down_is_asked_again_only_after_a_pause() {
    let provider = Provider::start().await;
    provider.served().status = StatusCode::SERVICE_UNAVAILABLE;
    assert_refused(found(&provider, Some("first")).await, 503, DOWN);
    provider.served().status = StatusCode::OK;
    assert_refused(found(&provider, Some("first")).await, 503, DOWN);
    assert_eq!(provider.fetches(), 1);
    let_pass(&provider, RETRY);
    assert_eq!(found(&provider, Some("first")).await, Ok(1));
}

#[tokio::test]
async fn a_key_or_a_token_without_a_key_id_matches_any() {
    let provider = Provider::start().await;
    let nameless = with(provider.key.jwk(), json!({"kid": null}));
    provider.served().keys.push(nameless);
    for (id, keys) in [(None, 2), (Some("first"), 2), (Some("other"), 1)] {
        assert_eq!(found(&provider, id).await, Ok(keys), "{id:?}");
    }
}

#[tokio::test]
async fn a_key_that_is_unreadable_or_for_encryption_is_passed_over() {
    let provider = Provider::start().await;
    let for_encryption = with(provider.key.jwk(), json!({"use": "enc"}));
    let others = [json!({"kty": "new"}), json!("text"), for_encryption];
    provider.served().keys.extend(others);
    assert_eq!(found(&provider, None).await, Ok(1));
}

#[tokio::test]
async fn an_oversized_key_set_is_not_read() {
    let provider = Provider::start().await;
    let padding = json!("x".repeat(MAX_DOCUMENT_BYTES));
    provider.served().keys.push(padding);
    let failure = found(&provider, None).await.unwrap_err();
    assert!(failure.cause().contains("larger than"), "{failure:?}");
}

#[tokio::test]
async fn keys_are_discovered_afresh_once_their_url_is_no_longer_configured() {
    let mut provider = known().await;
    provider.config.issuers[0].jwks_url = None;
    assert_eq!(found(&provider, Some("first")).await, Ok(1));
    let paths = provider.served().paths.clone();
    assert_eq!(
        paths,
        ["/keys", "/.well-known/openid-configuration", "/keys"]
    );
}

#[tokio::test]
async fn a_discovery_document_that_names_another_issuer_is_not_followed() {
    let mut provider = Provider::start().await;
    provider.config.issuers[0].jwks_url = None;
    provider.config.issuers[0].issuer.push_str("/tenant");
    let failure = found(&provider, None).await.unwrap_err();
    assert!(failure.cause().contains("names the issuer"), "{failure:?}");
    assert_eq!(provider.fetches(), 1);
}

#[tokio::test]
async fn keys_from_a_stored_address_are_kept_only_while_discovery_names_it() {
    // The second address serves keys too, as one that an issuer has left may do.
    for (stored, fetches) in [("/keys", 2), ("/keys?old", 4)] {
        let mut provider = Provider::start().await;
        provider.config.issuers[0].jwks_url = None;
        let (config, url) = (&provider.config, format!("{}{stored}", provider.url));
        let url = serde_json::from_value(json!(url)).unwrap();
        (provider
            .cache
            .preload(config, &config.issuers[0], Some(&url)))
        .await;
        assert_eq!(found(&provider, Some("first")).await, Ok(1));
        assert_eq!(provider.fetches(), fetches);
    }
}

#[tokio::test]
async fn a_token_that_was_verified_before_falls_with_its_key() {
    let provider = known().await;
    let token = provider.sign(json!({}));
    let verify = || crate::tokens::verify(&provider.cache, &provider.config, &token, "token");
    assert!(verify().await.is_ok());
    provider.served().keys = vec![SigningKey::new("first", Algorithm::ES256).jwk()];
    let_pass(&provider, REFRESH);
    assert_refused(verify().await, 401, "is not signed by a key of its issuer");
}
