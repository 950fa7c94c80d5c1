//! The console's client at the identity provider, its own roles, and how its pages read.

use chrono_tz::{TZ_VARIANTS, Tz};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Console {
    pub issuer: String,
    pub client_id: String,
    #[serde(default, deserialize_with = "super::any_case")]
    pub client_auth: super::ClientAuth,
    /// The `aud` of its signed assertion, in place of the token endpoint.
    pub assertion_audience: Option<String>,
    #[serde(default = "sign_in_scope")]
    pub scope: String,
    /// The role that settles requests whose outcome is unknown.
    #[serde(default = "operator_role")]
    pub operator_role: String,
    /// The role that sees every request and decides none.
    #[serde(default = "auditor_role")]
    pub auditor_role: String,
    #[serde(default = "session_minutes")]
    pub session_minutes: u32,
    /// The company's name, at the top of every page.
    pub operator_name: Option<String>,
    /// An IANA name. It stays text, so that a function that shows no time links no zones.
    #[serde(default = "time_zone")]
    pub time_zone: String,
}

impl Console {
    pub fn zone(&self) -> Option<Tz> {
        let name = self.time_zone.trim().replace(' ', "_");
        let mut zones = TZ_VARIANTS.iter().copied();
        zones.find(|zone| zone.name().eq_ignore_ascii_case(&name))
    }
}

fn sign_in_scope() -> String {
    "openid email profile".into()
}

fn operator_role() -> String {
    "atf-operator".into()
}

fn auditor_role() -> String {
    "atf-auditor".into()
}

fn session_minutes() -> u32 {
    60
}

fn time_zone() -> String {
    "UTC".into()
}
