//! The signed statement that lets an executor do one task. Each permission has a key of its
//! own, and only a workflow's steps hold one that can have an effect.

#[allow(deprecated)]
pub use crate::deprecated::Power;

use atf_domain::{Currency, CustomerId, Decimal, Failure, Id, Result};
use atf_platform::control::GrantKeys;
use atf_platform::crypto::{KeyRing, derive, sha256_hex};
use atf_platform::secrets::{Secret, SecretValue};
use aws_lc_rs::signature::{Ed25519KeyPair, KeyPair};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Map, Value, json};
use strum::IntoEnumIterator;

pub const LIFETIME_SECONDS: i64 = 120;

/// Each key's id starts with its permission's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumIter)]
#[strum(serialize_all = "lowercase")]
pub enum Permission {
    Read,
    Refund,
    /// For an action of the operator's own.
    Action,
}

impl Permission {
    pub fn secret(self) -> Secret {
        match self {
            Self::Read => Secret::ReadGrantKey,
            Self::Refund => Secret::RefundGrantKey,
            Self::Action => Secret::ActionGrantKey,
        }
    }
}

/// The task of both refund intents. A refund's has an amount and a currency.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RefundTask {
    pub order_id: Id,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub amount: Option<Decimal>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub currency: Option<Currency>,
    pub customer_id: CustomerId,
}

/// A route of the operator's own has a task of its own schema.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Grant<Task = Map<String, Value>> {
    pub iss: String,
    /// The executor.
    pub aud: String,
    /// The task's id.
    pub sub: String,
    pub exp: i64,
    pub intent: String,
    pub customer_id: CustomerId,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub payment_id: Option<Id>,
    pub task: Task,
}

struct Key {
    id: String,
    pair: Ed25519KeyPair,
}

impl Key {
    fn derived(secret: &SecretValue, permission: Permission) -> Result<Self> {
        let seed = derive(secret, "grant");
        let pair = Ed25519KeyPair::from_seed_unchecked(&seed).map_err(Failure::bug)?;
        let id = format!(
            "{permission}-{:.16}",
            sha256_hex(pair.public_key().as_ref())
        );
        Ok(Self { id, pair })
    }
}

/// The JWKs that verify what a key ring signs.
pub fn public_keys(ring: &KeyRing, permission: Permission) -> Result<Vec<Value>> {
    let jwk = |secret| {
        let Key { id, pair } = Key::derived(secret, permission)?;
        let x = BASE64_URL_SAFE_NO_PAD.encode(pair.public_key());
        Ok(json!({"kty": "OKP", "crv": "Ed25519", "alg": "EdDSA", "use": "sig", "kid": id, "x": x}))
    };
    ring.keys().map(jwk).collect()
}

fn published<'a>(keys: &'a GrantKeys, id: &str) -> Option<&'a str> {
    let key = keys
        .keys
        .iter()
        .find(|key| key.get("kid").is_some_and(|kid| kid == id))?;
    key.get("x")?.as_str()
}

impl<Task: Serialize> Grant<Task> {
    /// Signs with the newest key that is published, so a rotation breaks nothing.
    pub fn sign(&self, ring: &KeyRing, permission: Permission, keys: &GrantKeys) -> Result<String> {
        let mut held = ring
            .keys()
            .filter_map(|secret| Key::derived(secret, permission).ok());
        let key = held
            .find(|key| published(keys, &key.id).is_some())
            .ok_or_else(|| {
                Failure::fault("the grant key is not published; run `atf config apply`")
            })?;
        let der = key.pair.to_pkcs8().map_err(Failure::bug)?;
        let mut header = Header::new(Algorithm::EdDSA);
        header.kid = Some(key.id);
        let key = EncodingKey::from_ed_der(der.as_ref());
        jsonwebtoken::encode(&header, self, &key).map_err(Failure::bug)
    }
}

impl<Task: DeserializeOwned> Grant<Task> {
    /// The grant, if a published key signed it for this executor. Its reader checks `exp`.
    pub fn verify(token: &str, executor: &str, keys: &GrantKeys) -> Option<(Self, Permission)> {
        let id = jsonwebtoken::decode_header(token).ok()?.kid?;
        let key = DecodingKey::from_ed_components(published(keys, &id)?).ok()?;
        let mut rules = Validation::new(Algorithm::EdDSA);
        rules.validate_exp = false;
        rules.set_audience(&[executor]);
        let grant = jsonwebtoken::decode(token, &key, &rules).ok()?.claims;
        let permission = Permission::iter().find(|it| id.starts_with(&format!("{it}-")))?;
        Some((grant, permission))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ring(current: &str, previous: Option<&str>) -> KeyRing {
        KeyRing {
            current: current.into(),
            previous: previous.map(Into::into),
        }
    }

    fn grant() -> Grant {
        let claims = json!({"iss": "i", "aud": "executor", "sub": "rf-1", "exp": 1,
                            "intent": "process_refund", "customer_id": "c", "task": {}});
        serde_json::from_value(claims).unwrap()
    }

    #[test]
    fn a_grant_holds_for_its_executor_alone_and_shows_which_key_signed_it() {
        let ring = ring("one", None);
        for permission in Permission::iter() {
            let keys = GrantKeys {
                keys: public_keys(&ring, permission).unwrap(),
            };
            let token = grant().sign(&ring, permission, &keys).unwrap();
            assert_eq!(
                Grant::verify(&token, "executor", &keys),
                Some((grant(), permission))
            );
            assert_eq!(<Grant>::verify(&token, "another", &keys), None);
            for other in Permission::iter().filter(|it| *it != permission) {
                assert!(grant().sign(&ring, other, &keys).is_err());
            }
        }
    }

    #[test]
    fn a_rotated_key_is_not_used_until_it_is_published() {
        let keys = GrantKeys {
            keys: public_keys(&ring("one", None), Permission::Refund).unwrap(),
        };
        let token = grant()
            .sign(&ring("two", Some("one")), Permission::Refund, &keys)
            .unwrap();
        assert!(<Grant>::verify(&token, "executor", &keys).is_some());
    }
}
