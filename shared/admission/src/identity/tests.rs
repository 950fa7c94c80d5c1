use super::person::tests::deciding;
use super::{MISDIRECTED, UserTokens, lone_agent};
use crate::fixtures::{
    Provider, agent, approver, assert_refused, context, delegated, request, user, with,
};
use atf_domain::CustomerId;
use atf_platform::{Request, RequestExt};
use serde_json::json;

const UNREGISTERED: &str = "is not registered";

#[tokio::test]
async fn two_tokens_name_the_agent_and_the_user_and_are_kept_for_the_exchange() {
    let provider = Provider::start().await;
    let (bearer, user) = (provider.sign(agent()), provider.sign(context()));
    for header in [user.clone(), format!("Bearer {user}")] {
        let caller = provider
            .identify(&request(&bearer, Some(&header)))
            .await
            .unwrap();
        assert_eq!(
            [
                caller.agent(),
                caller.user().subject.as_str(),
                caller.session()
            ],
            ["support", "alice", "chat-1"]
        );
        assert_eq!(caller.user().issuer, provider.url);
        let UserTokens { subject, actor } = caller.tokens().cloned().unwrap();
        assert_eq!(
            [subject.expose(), actor.unwrap().expose()],
            [user.as_str(), bearer.as_str()]
        );
    }
}

#[tokio::test]
async fn a_delegated_token_names_both_and_has_no_actor_token() {
    let provider = Provider::start().await;
    let token = provider.sign(delegated());
    let caller = provider.identify(&request(&token, None)).await.unwrap();
    assert_eq!(
        [caller.agent(), caller.user().subject.as_str()],
        ["support", "alice"]
    );
    let UserTokens { subject, actor } = caller.tokens().cloned().unwrap();
    assert!(subject.expose() == token && actor.is_none());
}

#[tokio::test]
async fn a_users_own_token_has_its_client_for_an_agent_whose_configuration_bounds_it() {
    let provider = Provider::start().await;
    let present = async |changes| provider.present(with(user(), changes), None).await;
    let caller = present(json!({"azp": "browser"})).await.unwrap();
    assert_eq!(
        [caller.agent(), &caller.user().subject],
        ["browser", "alice"]
    );
    assert!(caller.holds("catalog:read") && !caller.holds("orders:read"));
    assert!(caller.tokens().unwrap().actor.is_none());
    let caller = present(json!({"scope": "orders:read"})).await.unwrap();
    assert!(caller.holds("orders:read") && !caller.holds("catalog:read"));
    assert_refused(present(json!({"azp": "stranger"})).await, 403, UNREGISTERED);
    assert_refused(deciding(&provider, user()).await, 401, MISDIRECTED);
}

#[tokio::test]
async fn a_clients_own_token_with_the_users_audience_is_an_agent_alone() {
    let provider = Provider::start().await;
    for changes in [
        json!({"sub": null}),
        json!({"sub": "support"}),
        json!({"sub": "support@clients"}),
        json!({"sub": "8c1f", "oid": "8c1f"}),
        json!({"preferred_username": "service-account-support"}),
    ] {
        let outcome = provider.present(with(user(), changes), None).await;
        assert_refused(outcome, 401, "alone is not enough");
    }
    let person = json!({"oid": "8c1f", "preferred_username": "alice"});
    assert!(provider.present(with(user(), person), None).await.is_ok());
}

#[tokio::test]
async fn without_a_session_claim_a_user_and_a_client_are_one_session() {
    let provider = Provider::start().await;
    let session = async |changes| {
        let caller = provider.present(with(user(), changes), None).await.unwrap();
        (caller.session_key(), caller.is_sessionless())
    };
    let usual = session(json!({})).await;
    assert!(usual.1 && usual == session(json!({"jti": "refreshed"})).await);
    assert_ne!(usual, session(json!({"sub": "bob"})).await);
    assert_ne!(usual, session(json!({"azp": "browser"})).await);
    let claimed = session(json!({"sid": "chat-1"})).await;
    assert!(claimed.0 != usual.0 && !claimed.1);
}

#[tokio::test]
async fn tokens_are_kept_from_the_exchange_for_one_kind_or_for_all() {
    let mut provider = Provider::start().await;
    let exchanged = async |provider: &Provider| {
        let own = provider.present(user(), None).await.unwrap();
        let other = provider.present(delegated(), None).await.unwrap();
        [own, other].map(|caller| caller.tokens().is_some())
    };
    provider.config.issuers[0]
        .user
        .as_mut()
        .unwrap()
        .no_exchange = true;
    assert_eq!(exchanged(&provider).await, [false, true]);
    provider.config.gateway.exchange = atf_domain::config::Exchange::None;
    assert_eq!(exchanged(&provider).await, [false, false]);
}

#[tokio::test]
async fn a_missing_swapped_or_misdirected_token_is_refused() {
    let provider = Provider::start().await;
    let anonymous = Request::to("GET /tools", &json!({}));
    assert_refused(
        provider.identify(&anonymous).await,
        401,
        "No token was sent",
    );
    let elsewhere = |claims| with(claims, json!({"aud": "other"}));
    let expired = |claims| with(claims, json!({"exp": 1_000_000_000}));
    for (bearer, beside, words) in [
        (agent(), None, "alone is not enough"),
        (delegated(), Some(context()), "without X-User-Context"),
        (user(), Some(context()), "without X-User-Context"),
        (agent(), Some(user()), MISDIRECTED),
        (approver(), None, MISDIRECTED),
        (
            with(user(), json!({"act": {"sub": "support"}})),
            None,
            MISDIRECTED,
        ),
        (
            with(user(), json!({"aud": ["user", "context"]})),
            None,
            MISDIRECTED,
        ),
        (with(user(), json!({"azp": "checker"})), None, MISDIRECTED),
        (
            with(delegated(), json!({"sid": null})),
            None,
            "names no session",
        ),
        (context(), None, MISDIRECTED),
        (context(), Some(agent()), MISDIRECTED),
        (agent(), Some(agent()), MISDIRECTED),
        (agent(), Some(delegated()), MISDIRECTED),
        (agent(), Some(approver()), MISDIRECTED),
        (approver(), Some(context()), MISDIRECTED),
        (
            elsewhere(agent()),
            Some(context()),
            "bearer token was not issued",
        ),
        (
            agent(),
            Some(elsewhere(context())),
            "user context was not issued",
        ),
        (
            expired(agent()),
            Some(context()),
            "bearer token has expired",
        ),
        (
            agent(),
            Some(expired(context())),
            "user context has expired",
        ),
    ] {
        assert_refused(provider.present(bearer, beside).await, 401, words);
    }
}

#[tokio::test]
async fn a_context_that_lacks_a_fact_or_is_another_agents_is_refused() {
    let provider = Provider::start().await;
    for (changes, words) in [
        (json!({"sub": null}), "names no user"),
        (json!({"sid": null}), "names no session"),
        (json!({"azp": "reader"}), "another agent"),
        (json!({"azp": null}), "another agent"),
        (json!({"customer_id": "cust-1,cust-2"}), "plain customer id"),
        (
            json!({"customer_id": ["cust-1", "cust-2"]}),
            "plain customer id",
        ),
        (
            json!({"customer_id": {"id": "cust-1"}}),
            "plain customer id",
        ),
        (json!({"customer_id": ""}), "plain customer id"),
    ] {
        let outcome = provider
            .present(agent(), Some(with(context(), changes)))
            .await;
        assert_refused(outcome, 401, words);
    }
}

#[tokio::test]
async fn the_customer_is_the_contexts_one_id_and_a_user_without_one_is_a_prospect() {
    let provider = Provider::start().await;
    for (claim, customer) in [
        (json!("cust-1"), Some("cust-1")),
        (json!(["cust-1"]), Some("cust-1")),
        (json!(1001), Some("1001")),
        (json!(null), None),
    ] {
        let bearer = with(agent(), json!({"customer_id": "cust-9"}));
        let user = with(context(), json!({"customer_id": claim}));
        let caller = provider.present(bearer, Some(user)).await.unwrap();
        assert_eq!(caller.customer().map(CustomerId::as_str), customer);
    }
}

#[tokio::test]
async fn a_hosts_context_serves_only_the_agents_that_list_that_host() {
    let provider = Provider::start().await;
    let hosted = || Some(with(context(), json!({"azp": "chat"})));
    assert_eq!(
        provider.present(agent(), hosted()).await.unwrap().agent(),
        "support"
    );
    let reader = with(agent(), json!({"azp": "reader"}));
    assert_refused(
        provider.present(reader, hosted()).await,
        401,
        "another agent",
    );
}

#[tokio::test]
async fn an_agent_that_is_not_registered_is_forbidden() {
    let provider = Provider::start().await;
    for (bearer, user) in [
        (with(agent(), json!({"azp": "stranger"})), Some(context())),
        (with(agent(), json!({"azp": null})), Some(context())),
        (with(delegated(), json!({"act": {"sub": "stranger"}})), None),
        (
            with(delegated(), json!({"act": {}, "azp": "support"})),
            None,
        ),
    ] {
        assert_refused(provider.present(bearer, user).await, 403, UNREGISTERED);
    }
}

#[tokio::test]
async fn an_agent_with_a_client_id_is_known_by_that_and_not_by_its_name() {
    let mut provider = Provider::start().await;
    provider.config.agents.get_mut("support").unwrap().client_id = Some("4f2a".into());
    assert_eq!(provider.caller("4f2a", json!({})).await.agent(), "support");
    assert_refused(
        provider.present(agent(), Some(context())).await,
        403,
        UNREGISTERED,
    );
}

#[tokio::test]
async fn an_agent_that_is_tied_to_one_issuer_is_unknown_at_another() {
    let (mut provider, other) = (Provider::start().await, Provider::start().await);
    provider
        .config
        .issuers
        .push(other.config.issuers[0].clone());
    provider.config.agents.get_mut("support").unwrap().issuer = Some(other.url.clone());
    let from_its_own = request(&other.sign(agent()), Some(&provider.sign(context())));
    let caller = provider.identify(&from_its_own).await.unwrap();
    assert_eq!(caller.user().issuer, provider.url);
    assert_refused(
        provider.present(agent(), Some(context())).await,
        403,
        UNREGISTERED,
    );
}

#[tokio::test]
async fn a_scope_is_held_only_if_each_token_and_the_configuration_have_it() {
    let provider = Provider::start().await;
    let narrow = |claims| with(claims, json!({"scope": "catalog:read"}));
    let of_browser = |claims| with(claims, json!({"azp": "browser"}));
    for (bearer, user, holds) in [
        (agent(), Some(context()), true),
        (narrow(agent()), Some(context()), false),
        (agent(), Some(narrow(context())), false),
        (of_browser(agent()), Some(of_browser(context())), false),
        (delegated(), None, true),
        (narrow(delegated()), None, false),
        (
            with(delegated(), json!({"act": {"sub": "browser"}})),
            None,
            false,
        ),
    ] {
        let case = format!("{bearer} {user:?}");
        let caller = provider.present(bearer, user).await.unwrap();
        assert!(caller.holds("catalog:read"), "{case}");
        assert_eq!(caller.holds("orders:read"), holds, "{case}");
    }
}

#[tokio::test]
async fn a_person_is_their_address_in_lower_case_unless_it_is_unverified() {
    let provider = Provider::start().await;
    for (changes, person) in [
        (
            json!({"email": " Alice@Example.com"}),
            Some("alice@example.com"),
        ),
        (json!({"email_verified": true}), Some("alice@example.com")),
        (json!({"email_verified": false}), None),
        (json!({"email_verified": "false"}), None),
        (json!({"email": null}), None),
    ] {
        let caller = provider.caller("support", changes.clone()).await;
        assert_eq!(caller.user().person.as_deref(), person, "{changes}");
    }
}

#[tokio::test]
async fn an_agent_speaks_for_itself_with_its_own_token_and_its_configured_scopes() {
    let provider = Provider::start().await;
    let (cache, config) = (&provider.cache, &provider.config);
    let sent = |claims| request(&provider.sign(claims), None);
    let browser = sent(with(agent(), json!({"azp": "browser"})));
    let (name, scopes) = lone_agent(cache, config, &browser).await.unwrap();
    assert_eq!(name, "browser");
    assert_eq!(Vec::from_iter(scopes), ["catalog:read"]);
    for claims in [context(), delegated(), approver()] {
        assert_refused(
            lone_agent(cache, config, &sent(claims)).await,
            401,
            MISDIRECTED,
        );
    }
}

#[tokio::test]
async fn cognitos_access_tokens_need_no_audience_and_count_from_listed_clients_only() {
    let trust = r#"
        preset = "cognito"
        agent = { no_audience = true, clients = ["support"] }
        user_context = { no_audience = true, clients = ["chat"] }
        approver = { no_audience = true, clients = ["console"] }
    "#;
    let provider = Provider::trusted_for(trust).await;
    let bearer = json!({"client_id": "support", "token_use": "access", "scope": "atf/orders:read"});
    let of_user = json!({
        "client_id": "chat", "sub": "alice", "origin_jti": "s", "custom:customer_id": "cust-1",
    });
    let user = Some(with(bearer.clone(), of_user));
    let caller = provider
        .present(bearer.clone(), user.clone())
        .await
        .unwrap();
    assert!(caller.holds("orders:read"));
    assert_eq!(
        [caller.session(), caller.customer().unwrap().as_str()],
        ["s", "cust-1"]
    );
    for wrong in [json!({"token_use": "id"}), json!({"client_id": "reader"})] {
        let outcome = provider
            .present(with(bearer.clone(), wrong), user.clone())
            .await;
        assert_refused(outcome, 401, MISDIRECTED);
    }
}

#[tokio::test]
async fn entra_and_keycloak_name_a_person_and_their_roles_by_their_own_claims() {
    let claims = json!({
        "oid": "object-7", "email_verified": false, "roles": ["manager"],
        "realm_access": {"roles": ["supervisor"]},
    });
    for (preset, id, role) in [
        ("entra", "object-7", "manager"),
        ("keycloak", "bob", "supervisor"),
    ] {
        let trust = format!(
            "preset = '{preset}'\nagent.audience = 'agents'\n\
             approver = {{ audience = 'console', clients = ['console'] }}"
        );
        let provider = Provider::trusted_for(&trust).await;
        let person = deciding(&provider, with(approver(), claims.clone()))
            .await
            .unwrap();
        assert_eq!(person.who.subject, id);
        assert_eq!(person.who.person.as_deref(), Some(id));
        assert_eq!(Vec::from_iter(person.roles), [role]);
    }
}
