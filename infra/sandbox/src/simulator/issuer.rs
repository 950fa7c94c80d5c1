//! The identity provider's key, clients and grants. The key is made anew for each sandbox.

use atf_registry::TOOLS;
use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::rsa::{KeyPair, KeySize};
use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation};
use serde_json::{Value, json};
use std::collections::{BTreeMap, BTreeSet};

pub(super) const GATEWAY: &str = "tmf-gateway";
pub(super) const CONSOLE: &str = "atf-console";
const KEY_ID: &str = "sandbox";
/// The scopes that a shipped or an example route needs, and no built-in tool does.
const ROUTE_SCOPES: [&str; 3] = ["refunds:read", "bills:extend", "credits:request"];
const READ_SCOPES: &str = "tmf620:read tmf621:read tmf622:read tmf637:read tmf638:read \
    tmf641:read tmf645:check tmf646:read tmf656:read tmf666:read tmf673:check tmf676:read \
    tmf677:read tmf678:read tmf679:check";

/// A user whose name starts like this has that role.
const ROLES: [(&str, &str); 5] = [
    ("supervisor", "refund-supervisor"),
    ("order-supervisor", "order-supervisor"),
    ("manager", "billing-manager"),
    ("auditor", "atf-auditor"),
    ("operator", "atf-operator"),
];

/// The facade's OAuth clients: the name of each one's secret, its id, and what it may be granted.
pub const CLIENTS: [(&str, &str, &str); 6] = [
    ("token_exchange", "atf-exchange", READ_SCOPES),
    ("upstream_read", "atf-read", READ_SCOPES),
    ("ordering", "atf-ordering", "tmf622:write tmf646:write"),
    ("payment_write", "atf-payments", "tmf676:write"),
    ("ticketing", "atf-tickets", "tmf621:write"),
    ("oidc_client", CONSOLE, ""),
];

pub fn client_secret(client: &str) -> String {
    format!("sandbox-secret-of-{client}")
}

/// The client whose id and right secret are in this `Authorization` header.
pub(super) fn basic_client(authorization: &str) -> Option<String> {
    let pair = BASE64_STANDARD
        .decode(authorization.strip_prefix("Basic ")?)
        .ok()?;
    let (id, secret) = str::from_utf8(&pair).ok()?.split_once(':')?;
    (secret == client_secret(id)).then(|| id.into())
}

/// What one of the facade's clients may do at the gateway.
pub(super) fn scopes_of(client: &str) -> &'static str {
    let listed = CLIENTS.iter().find(|(_, id, _)| *id == client);
    listed.map_or("", |(_, _, scopes)| scopes)
}

/// What an agent or a user is granted when it does not ask for less.
pub(super) fn all_scopes() -> String {
    let of_tools = TOOLS.into_iter().flat_map(|spec| spec.scopes).copied();
    let scopes: BTreeSet<&str> = of_tools.chain(ROUTE_SCOPES).collect();
    Vec::from_iter(scopes).join(" ")
}

pub(super) type Fields = BTreeMap<String, String>;

pub(super) struct Issuer {
    pub url: String,
    pub redirect_uri: String,
    signing: EncodingKey,
    verifying: DecodingKey,
    pub jwk: Jwk,
}

impl Issuer {
    pub fn new(url: &str, console_url: &str) -> anyhow::Result<Self> {
        let pkcs8 = KeyPair::generate(KeySize::Rsa2048)?.as_der()?;
        // The signer wants PKCS #1, which follows a fixed 26 bytes of PKCS #8 at this key size.
        let signing = EncodingKey::from_rsa_der(pkcs8.as_ref().get(26..).unwrap_or_default());
        let mut jwk = Jwk::from_encoding_key(&signing, Algorithm::RS256)?;
        jwk.common.key_id = Some(KEY_ID.into());
        let redirect_uri = format!("{console_url}/auth/callback");
        Ok(Self {
            url: url.into(),
            redirect_uri,
            verifying: DecodingKey::from_jwk(&jwk)?,
            signing,
            jwk,
        })
    }

    /// Signs claims, with the usual ones filled in. A claim that is `null` is left out.
    pub fn sign(&self, claims: Value) -> String {
        let now = chrono::Utc::now().timestamp();
        let usual = [
            ("iss", json!(self.url)),
            ("iat", json!(now)),
            ("exp", json!(now + 8 * 3600)),
        ];
        let mut all: serde_json::Map<_, _> = usual
            .map(|(name, value)| (name.into(), value))
            .into_iter()
            .collect();
        all.extend(claims.as_object().cloned().unwrap_or_default());
        all.retain(|_, value| !value.is_null());
        let mut header = Header::new(Algorithm::RS256);
        header.kid = Some(KEY_ID.into());
        jsonwebtoken::encode(&header, &all, &self.signing).unwrap_or_default()
    }

    pub fn verify(&self, token: &str, audiences: &[&str]) -> Option<Value> {
        let mut rules = Validation::new(Algorithm::RS256);
        rules.set_audience(audiences);
        rules.set_required_spec_claims(&["aud", "exp"]);
        Some(
            jsonwebtoken::decode(token, &self.verifying, &rules)
                .ok()?
                .claims,
        )
    }

    /// `code` is the authorization code of a sign-in, or `null`.
    pub fn person(&self, user: &str, code: &Value) -> String {
        let roles: Vec<_> = ROLES
            .iter()
            .filter(|(name, _)| user.starts_with(name))
            .map(|(_, role)| role)
            .collect();
        self.sign(json!({
            "aud": CONSOLE, "azp": CONSOLE, "sub": user, "name": user, "email": email(user),
            "roles": roles, "nonce": code.get("nonce"), "auth_time": code.get("auth_time"),
        }))
    }

    pub fn agent(&self, agent: &Value, scope: &Value) -> String {
        self.sign(json!({"aud": "atf-agents", "sub": agent, "azp": agent, "scope": scope}))
    }

    pub fn grant(&self, client: &str, form: &Fields) -> Result<Value, &'static str> {
        let field = |name: &str| form.get(name).map_or("", String::as_str);
        let access = |token: String| {
            json!({
                "access_token": token, "token_type": "Bearer", "expires_in": 3600,
            })
        };
        let subject = |token| {
            self.verify(token, &["atf-user-context", "atf-delegated", "atf-user"])
                .ok_or("invalid_grant")
        };
        let user = match (field("grant_type"), client) {
            ("authorization_code", CONSOLE) => {
                return self.redeem(field("code"), field("code_verifier"), field("redirect_uri"));
            }
            ("client_credentials", agent) if agent.ends_with("-agent") => {
                let scope = form.get("scope").cloned().unwrap_or_else(all_scopes);
                return Ok(access(self.agent(&json!(agent), &json!(scope))));
            }
            (
                "client_credentials",
                "atf-exchange" | "atf-read" | "atf-ordering" | "atf-payments" | "atf-tickets",
            ) => {
                json!({"sub": client})
            }
            ("urn:ietf:params:oauth:grant-type:token-exchange", "atf-exchange") => {
                subject(field("subject_token"))?
            }
            ("urn:ietf:params:oauth:grant-type:jwt-bearer", "atf-exchange")
                if field("requested_token_use") == "on_behalf_of" =>
            {
                subject(field("assertion"))?
            }
            _ => return Err("unauthorized_client"),
        };
        let allowed = scopes_of(client);
        if !field("scope")
            .split_whitespace()
            .all(|scope| allowed.split_whitespace().any(|has| has == scope))
        {
            return Err("invalid_scope");
        }
        Ok(access(self.sign(json!({
            "aud": form.get("audience").map_or(GATEWAY, String::as_str),
            "azp": client,
            "sub": user.get("sub"),
            "act": user.get("act").cloned().or(user.get("azp").map(|agent| json!({"sub": agent}))),
            "customer_id": user.get("customer_id"),
            "scope": field("scope"),
        }))))
    }

    fn redeem(
        &self,
        code: &str,
        verifier: &str,
        redirect_uri: &str,
    ) -> Result<Value, &'static str> {
        let digest = aws_lc_rs::digest::digest(&aws_lc_rs::digest::SHA256, verifier.as_bytes());
        let proven = |code: &Value| {
            code.get("challenge") == Some(&json!(BASE64_URL_SAFE_NO_PAD.encode(digest)))
        };
        let code = self
            .verify(code, &["code"])
            .filter(|code| proven(code) && redirect_uri == self.redirect_uri);
        let code = code.ok_or("invalid_grant")?;
        let token = self.person(
            code.get("sub").and_then(Value::as_str).unwrap_or_default(),
            &code,
        );
        Ok(json!({"access_token": token, "id_token": token, "token_type": "Bearer"}))
    }
}

pub(super) fn email(user: &str) -> String {
    format!("{user}@example.com")
}
