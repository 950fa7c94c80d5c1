use super::{MAX_TOKEN_BYTES, Verified, verify};
use crate::fixtures::{
    Provider, SigningKey, agent, approver, assert_refused, context, delegated, with,
};
use atf_domain::Failure;
use atf_domain::config::{self, ClaimNames, TokenKind};
use atf_platform::clock;
use jsonwebtoken::Algorithm;
use serde_json::{Value, json};

const WRONG_KEY: &str = "is not signed by a key of its issuer";
const WRONG_ALGORITHM: &str = "an algorithm that is not allowed";

async fn checked<'a>(provider: &'a Provider, token: &str) -> Result<Verified<'a>, Failure> {
    verify(&provider.cache, &provider.config, token, "token").await
}

async fn signed(provider: &Provider, claims: Value) -> Verified<'_> {
    checked(provider, &provider.sign(claims)).await.unwrap()
}

#[tokio::test]
async fn each_of_the_four_algorithms_is_verified_among_keys_of_other_kinds() {
    let provider = Provider::start().await;
    let algorithms = [
        Algorithm::RS256,
        Algorithm::PS256,
        Algorithm::ES256,
        Algorithm::EdDSA,
    ];
    let keys = algorithms.map(|algorithm| SigningKey::new("same-id", algorithm));
    for key in &keys {
        provider.publish(key);
    }
    for key in &keys {
        let token = provider.sign_with(key, agent());
        let kind = checked(&provider, &token).await.map(|token| token.kind());
        assert_eq!(kind, Ok(Some(TokenKind::Agent)), "{:?}", key.header.alg);
    }
}

#[tokio::test]
async fn an_algorithm_that_the_issuer_does_not_list_is_refused() {
    let mut provider = Provider::start().await;
    provider.config.issuers[0].algorithms = vec![config::Algorithm::RS256];
    assert_refused(
        checked(&provider, &provider.sign(agent())).await,
        401,
        WRONG_ALGORITHM,
    );
}

#[tokio::test]
async fn a_shared_secret_is_refused_even_if_the_issuer_publishes_it() {
    let provider = Provider::start().await;
    let secret = SigningKey::new("secret", Algorithm::HS256);
    provider.publish(&secret);
    let token = provider.sign_with(&secret, agent());
    assert_refused(checked(&provider, &token).await, 401, WRONG_ALGORITHM);
}

#[tokio::test]
async fn a_token_that_is_unsigned_edited_or_signed_by_another_key_is_refused() {
    /// `{"alg":"none"}`
    const UNSIGNED: &str = "eyJhbGciOiJub25lIn0";
    let provider = Provider::start().await;
    let real = provider.sign(context());
    let other = provider.sign(with(context(), json!({"customer_id": "cust-2"})));
    let parts: Vec<_> = real.split('.').collect();
    let edited = other.split('.').nth(1).unwrap();
    let unpublished = SigningKey::new("first", Algorithm::ES256);
    for (token, words) in [
        ("opaque".to_owned(), "is not a signed JWT"),
        (format!("{UNSIGNED}.{}.", parts[1]), "is not a signed JWT"),
        (format!("{}.{}.", parts[0], parts[1]), WRONG_KEY),
        (format!("{}.{edited}.{}", parts[0], parts[2]), WRONG_KEY),
        (provider.sign_with(&unpublished, context()), WRONG_KEY),
    ] {
        assert_refused(checked(&provider, &token).await, 401, words);
    }
}

#[tokio::test]
async fn a_token_holds_only_between_its_times_give_or_take_five_seconds() {
    let provider = Provider::start().await;
    let now = clock::now().timestamp();
    for (times, words) in [
        (json!({"exp": now - 6}), "has expired"),
        (json!({"exp": null}), "has no expiry"),
        (json!({"exp": "never"}), "has no expiry"),
        (json!({"nbf": now + 300}), "is not valid yet"),
    ] {
        assert_refused(checked(&provider, &provider.sign(times)).await, 401, words);
    }
    let early = provider.sign(json!({"nbf": now + 5}));
    assert_eq!(checked(&provider, &early).await.err(), None);
}

#[tokio::test]
async fn an_issuer_that_is_not_listed_exactly_is_refused_and_never_asked() {
    let (provider, other) = (Provider::start().await, Provider::start().await);
    for token in [
        other.sign(agent()),
        provider.sign(json!({"iss": null})),
        provider.sign(json!({"iss": [provider.url]})),
        provider.sign(json!({"iss": format!("{}/", provider.url)})),
    ] {
        assert_refused(checked(&provider, &token).await, 401, "is not trusted");
    }
    assert_eq!([provider.fetches(), other.fetches()], [0, 0]);
}

#[tokio::test]
async fn a_key_that_the_token_names_or_carries_is_not_used() {
    let (provider, mut other) = (Provider::start().await, Provider::start().await);
    other.key.header.jku = Some(format!("{}/keys", other.url));
    other.key.header.jwk = Some(serde_json::from_value(other.key.jwk()).unwrap());
    let token = provider.sign_with(&other.key, agent());
    assert_refused(checked(&provider, &token).await, 401, WRONG_KEY);
    assert_eq!(other.fetches(), 0);
}

#[tokio::test]
async fn an_oversized_token_is_refused_before_any_key_is_fetched() {
    let provider = Provider::start().await;
    let padded = |bytes| provider.sign(json!({"padding": "x".repeat(bytes)}));
    assert_refused(
        checked(&provider, &padded(MAX_TOKEN_BYTES)).await,
        401,
        "16 KiB",
    );
    assert_eq!(provider.fetches(), 0);
    let large = padded(MAX_TOKEN_BYTES / 2);
    assert_eq!(checked(&provider, &large).await.err(), None);
}

#[tokio::test]
async fn a_token_has_the_one_kind_that_its_audience_client_and_actor_fit() {
    let provider = Provider::start().await;
    for (claims, kind) in [
        (agent(), Some(TokenKind::Agent)),
        (context(), Some(TokenKind::UserContext)),
        (delegated(), Some(TokenKind::Delegated)),
        (approver(), Some(TokenKind::Approver)),
        (json!({"aud": ["other", "agents"]}), Some(TokenKind::Agent)),
        (json!({"aud": ["context", "agents"]}), None),
        (with(agent(), json!({"aud": "other"})), None),
        (with(context(), json!({"aud": null})), None),
        (with(approver(), json!({"azp": "support"})), None),
        (with(approver(), json!({"act": {"sub": "support"}})), None),
        (with(context(), json!({"act": {}})), None),
        (with(delegated(), json!({"act": null})), None),
    ] {
        assert_eq!(
            signed(&provider, claims.clone()).await.kind(),
            kind,
            "{claims}"
        );
    }
}

#[tokio::test]
async fn an_issuer_gives_no_kind_of_token_that_it_is_not_trusted_for() {
    let mut provider = Provider::start().await;
    provider.config.issuers[0].approver = None;
    assert_eq!(signed(&provider, approver()).await.kind(), None);
}

#[tokio::test]
async fn an_actor_under_the_issuers_own_name_makes_a_token_delegated() {
    let mut provider = Provider::start().await;
    provider.config.issuers[0].claims.actor = ClaimNames::One("on_behalf".into());
    let acting = json!({"act": null, "on_behalf": "support"});
    for (claims, kind) in [
        (delegated(), Some(TokenKind::Delegated)),
        (approver(), None),
    ] {
        assert_eq!(
            signed(&provider, with(claims, acting.clone())).await.kind(),
            kind
        );
    }
}

#[tokio::test]
async fn a_claim_is_read_by_its_whole_or_dotted_name_and_only_if_it_has_one_value() {
    let provider = Provider::start().await;
    let claims = json!({
        "a.b": "whole", "a": {"b": "nested", "c": "nested", "d": null}, "number": 1001,
        "one": ["x"], "two": ["x", "y"], "blank": " ",
    });
    let token = signed(&provider, claims).await;
    for (names, text) in [
        ("a.b", Some("whole")),
        ("a.c", Some("nested")),
        ("number", Some("1001")),
        ("missing a.d one number", Some("x")),
        ("two number", None),
        ("blank", None),
        ("a", None),
    ] {
        let listed = ClaimNames::Several(names.split(' ').map(String::from).collect());
        assert_eq!(token.text(&listed).as_deref(), text, "{names}");
    }
}

#[tokio::test]
async fn scopes_are_gathered_from_words_and_lists_and_count_only_with_their_prefix() {
    let mut provider = Provider::start().await;
    let names = &mut provider.config.issuers[0].claims;
    names.scopes = ClaimNames::Several(vec!["scp".into(), "roles".into()]);
    names.scope_prefix = "atf/".into();
    let claims = json!({"scp": "atf/a  atf/b other/c d", "roles": ["atf/e", 1], "scope": "atf/f"});
    let scopes = signed(&provider, claims).await.scopes();
    assert_eq!(Vec::from_iter(scopes), ["a", "b", "e"]);
}

#[tokio::test]
async fn a_repeated_token_is_verified_once_and_judged_by_the_configuration_each_time() {
    let mut provider = Provider::start().await;
    let token = provider.sign(agent());
    let first = checked(&provider, &token).await.unwrap().claims;
    let again = checked(&provider, &token).await.unwrap().claims;
    assert!(std::sync::Arc::ptr_eq(&first, &again));

    let (signed, _) = token.rsplit_once('.').unwrap();
    let other = provider.sign(context());
    let forged = format!("{signed}.{}", other.rsplit_once('.').unwrap().1);
    assert_refused(checked(&provider, &forged).await, 401, WRONG_KEY);
    provider.config.issuers[0].algorithms = vec![config::Algorithm::RS256];
    assert_refused(checked(&provider, &token).await, 401, WRONG_ALGORITHM);
    provider.config.issuers.clear();
    assert_refused(checked(&provider, &token).await, 401, "not trusted");
}

#[tokio::test]
async fn a_token_that_was_verified_before_still_expires() {
    let provider = Provider::start().await;
    let good = provider.sign(agent());
    checked(&provider, &good).await.unwrap();
    let past = json!({"iss": provider.url, "exp": clock::now().timestamp() - 60});
    let expired = provider.sign(past.clone());
    let mut remembered = provider.cache.signed(&super::key_of(&[&good])).unwrap();
    remembered.claims = past.into();
    (provider.cache).remember(super::key_of(&[&expired]), remembered);
    assert_refused(checked(&provider, &expired).await, 401, "has expired");
}
