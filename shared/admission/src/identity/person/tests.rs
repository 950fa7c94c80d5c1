use super::{MISDIRECTED, Person, signed_in};
use crate::fixtures::{
    Provider, agent, approver, assert_refused, context, delegated, request, with,
};
use atf_domain::Failure;
use serde_json::{Value, json};

pub(crate) async fn deciding(provider: &Provider, claims: Value) -> Result<Person, Failure> {
    let request = request(&provider.sign(claims), None);
    super::approver(&provider.cache, &provider.config, &request).await
}

/// Ends a sign-in with an ID token that has these changes.
async fn signing_in(provider: &Provider, changes: Value) -> Result<Person, Failure> {
    let token = provider.sign(with(with(approver(), json!({"nonce": "n"})), changes));
    signed_in(&provider.cache, &provider.config, &token, "n", None).await
}

#[tokio::test]
async fn no_token_that_an_agent_holds_is_an_approvers() {
    let provider = Provider::start().await;
    let acting = with(approver(), json!({"act": {"sub": "support"}}));
    let through_agent = with(approver(), json!({"azp": "support"}));
    for claims in [agent(), context(), delegated(), acting, through_agent] {
        assert_refused(deciding(&provider, claims).await, 401, MISDIRECTED);
    }
}

#[tokio::test]
async fn an_approver_has_a_visible_name_and_only_the_roles_that_are_configured() {
    let provider = Provider::start().await;
    let changes = json!({
        "name": "Bob\n\u{202e}B", "roles": ["staff", "supervisor", "manager", "atf-operator"],
    });
    let person = deciding(&provider, with(approver(), changes))
        .await
        .unwrap();
    assert_eq!(person.name, "Bob B");
    assert_eq!(
        Vec::from_iter(person.roles),
        ["atf-operator", "manager", "supervisor"]
    );
    assert_eq!(
        deciding(&provider, approver()).await.unwrap().name,
        "bob@example.com"
    );
}

#[tokio::test]
async fn after_a_sign_out_an_id_token_from_the_providers_old_session_is_refused() {
    let (provider, signed_out) = (Provider::start().await, atf_platform::clock::now());
    let authenticated = async |at: Option<i64>| {
        let token = provider.sign(with(approver(), json!({"nonce": "n", "auth_time": at})));
        signed_in(
            &provider.cache,
            &provider.config,
            &token,
            "n",
            Some(signed_out),
        )
        .await
    };
    let now = signed_out.timestamp();
    assert!(authenticated(Some(now - 30)).await.is_ok() && authenticated(None).await.is_ok());
    assert_refused(
        authenticated(Some(now - 600)).await,
        401,
        "Sign out there too",
    );
}

#[tokio::test]
async fn an_id_token_counts_only_for_this_console_and_this_sign_in() {
    let (mut provider, other) = (Provider::start().await, Provider::start().await);
    for changes in [json!({}), json!({"azp": null})] {
        assert_eq!(
            signing_in(&provider, changes).await.unwrap().who.subject,
            "bob"
        );
    }
    for changes in [
        json!({"aud": "agents"}),
        json!({"azp": "support"}),
        json!({"nonce": "earlier"}),
        json!({"nonce": null}),
        json!({"act": {"sub": "support"}}),
    ] {
        assert_refused(signing_in(&provider, changes).await, 401, MISDIRECTED);
    }
    provider.config.console.issuer = other.url;
    assert_refused(signing_in(&provider, json!({})).await, 401, MISDIRECTED);
}

#[tokio::test]
async fn a_sign_in_must_meet_what_is_required_of_an_approver_but_for_the_tokens_type() {
    let trust = r#"
        agent = { audience = "agents" }
        approver.audience = "console"
        approver.clients = ["console"]
        approver.require = { amr = "mfa", token_use = "access", typ = "Bearer" }
    "#;
    let provider = Provider::trusted_for(trust).await;
    let strong = json!({"amr": ["pwd", "mfa"], "token_use": "id", "typ": "ID"});
    assert_eq!(signing_in(&provider, strong.clone()).await.err(), None);
    assert_refused(
        deciding(&provider, with(approver(), strong)).await,
        401,
        MISDIRECTED,
    );
    for weak in [json!({"amr": ["pwd"]}), json!({})] {
        assert_refused(
            signing_in(&provider, weak).await,
            403,
            "conditions for signing in",
        );
    }
}
