//! The identity provider's endpoints. Anybody may be anybody.

use super::issuer::{CONSOLE, Fields, all_scopes, basic_client, client_secret, email};
use super::messages::Body;
use super::state::Shared;
use axum::Json;
use axum::extract::{Form, Query, State};
use axum::http::{
    HeaderMap, StatusCode, header::AUTHORIZATION, header::COOKIE, header::SET_COOKIE,
};
use axum::response::{Html, IntoResponse, Redirect, Response};
use cookie::{Cookie, SameSite};
use serde_json::{Value, json};

const SESSION: &str = "sandbox-session";

pub(super) async fn discovery(State(simulator): Shared) -> Json<Value> {
    let url = &simulator.issuer.url;
    Json(json!({
        "issuer": url,
        "authorization_endpoint": format!("{url}/authorize"),
        "token_endpoint": format!("{url}/token"),
        "jwks_uri": format!("{url}/jwks.json"),
        "response_types_supported": ["code"],
        "subject_types_supported": ["public"],
        "id_token_signing_alg_values_supported": ["RS256"],
        "code_challenge_methods_supported": ["S256"],
    }))
}

pub(super) async fn keys(State(simulator): Shared) -> Json<Value> {
    Json(json!({"keys": [simulator.issuer.jwk]}))
}

/// A `login_hint` signs that user in. Without one, the browser's session here counts unless
/// `prompt=login` is sent, and otherwise a page has links that each add one.
pub(super) async fn authorize(
    State(simulator): Shared,
    headers: HeaderMap,
    Query(query): Query<Fields>,
) -> Response {
    let issuer = &simulator.issuer;
    let field = |name: &str| query.get(name).map_or("", String::as_str);
    if (
        field("client_id"),
        field("redirect_uri"),
        field("code_challenge_method"),
    ) != (CONSOLE, &issuer.redirect_uri, "S256")
    {
        return (
            StatusCode::BAD_REQUEST,
            "Unknown client or redirect URI, or no PKCE.",
        )
            .into_response();
    }
    let encoded = || url::form_urlencoded::Serializer::new(String::new());
    let now = chrono::Utc::now().timestamp();
    let session = match field("login_hint") {
        "" if field("prompt") == "login" => None,
        "" => session_cookie(&headers).and_then(|it| issuer.verify(&it, &[SESSION])),
        user => Some(json!({"aud": SESSION, "sub": user, "auth_time": now})),
    };
    let Some(session) = session else {
        let query = encoded()
            .extend_pairs(&query)
            .finish()
            .replace('&', "&amp;");
        return Html(include_str!("sign_in.html").replace("{query}", &query)).into_response();
    };
    let code = json!({
        "aud": "code", "exp": now + 60, "sub": session.get("sub"), "nonce": field("nonce"),
        "auth_time": session.get("auth_time"), "challenge": field("code_challenge"),
    });
    let answer = encoded()
        .append_pair("code", &issuer.sign(code))
        .append_pair("state", field("state"))
        .finish();
    // The console has the same host, and would be sent a cookie for every path.
    let cookie = Cookie::build((SESSION, issuer.sign(session))).path("/authorize");
    let cookie = cookie.http_only(true).same_site(SameSite::Lax).to_string();
    let redirect = Redirect::to(&format!("{}?{answer}", issuer.redirect_uri));
    ([(SET_COOKIE, cookie)], redirect).into_response()
}

fn session_cookie(headers: &HeaderMap) -> Option<String> {
    let mut cookies = Cookie::split_parse(headers.get(COOKIE)?.to_str().ok()?).flatten();
    Some(cookies.find(|it| it.name() == SESSION)?.value().into())
}

pub(super) async fn token(
    State(simulator): Shared,
    headers: HeaderMap,
    Form(form): Form<Fields>,
) -> Response {
    let basic = headers
        .get(AUTHORIZATION)
        .and_then(|value| basic_client(value.to_str().ok()?));
    let in_form = (form.get("client_id").cloned())
        .filter(|id| form.get("client_secret") == Some(&client_secret(id)));
    let Some(client) = basic.or(in_form) else {
        return (
            StatusCode::UNAUTHORIZED,
            Json(json!({"error": "invalid_client"})),
        )
            .into_response();
    };
    match simulator.issuer.grant(&client, &form) {
        Ok(granted) => Json(granted).into_response(),
        Err(error) => (StatusCode::BAD_REQUEST, Json(json!({"error": error}))).into_response(),
    }
}

pub(super) async fn tokens(
    State(simulator): Shared,
    Body(wanted): Body<serde_json::Map<String, Value>>,
) -> Json<Value> {
    let or = |name: &str, usual: &str| {
        wanted
            .get(name)
            .filter(|given| !given.is_null())
            .cloned()
            .unwrap_or_else(|| json!(usual))
    };
    let (issuer, agent, user) = (
        &simulator.issuer,
        or("agent", "support-agent"),
        or("user", "alice"),
    );
    let user = user.as_str().unwrap_or_default();
    let customer = wanted
        .get("customer")
        .cloned()
        .unwrap_or_else(|| json!("cust-1001"));
    let session = or("session", &uuid::Uuid::new_v4().to_string());
    let more = wanted.get("moreScopes").and_then(Value::as_str);
    let scopes = format!("{} {}", all_scopes(), more.unwrap_or_default())
        .trim_end()
        .to_owned();
    let for_user = |audience: &str, actor: Value, session: &Value| {
        issuer.sign(json!({
            "aud": audience, "sub": user, "email": email(user), "azp": agent, "act": actor,
            "sid": session, "customer_id": customer, "scope": or("userScope", &scopes),
            "case_id": wanted.get("case"),
        }))
    };
    Json(json!({
        "agentToken": issuer.agent(&agent, &or("agentScope", &scopes)),
        "userContext": for_user("atf-user-context", Value::Null, &session),
        "delegatedToken": for_user("atf-delegated", json!({"sub": agent}), &session),
        "userToken": for_user("atf-user", Value::Null, &Value::Null),
        "approverToken": issuer.person(user, &Value::Null),
    }))
}

pub(super) async fn sign(State(simulator): Shared, Body(claims): Body<Value>) -> Json<Value> {
    Json(json!({"token": simulator.issuer.sign(claims)}))
}
