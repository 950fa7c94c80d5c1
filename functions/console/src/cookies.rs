//! The console's cookies. Each value is signed for its purpose.

use atf_domain::{Result, config::Config};
use atf_platform::{Platform, Request, RequestExt, crypto::KeyRing, secrets::Secret};
use cookie::{Cookie, SameSite, time::Duration};
use serde::{Serialize, de::DeserializeOwned};

pub(crate) const SET_COOKIE: &str = "set-cookie";

pub(crate) struct Cookies<'a> {
    keys: KeyRing,
    header: &'a str,
    /// Plain http is possible on loopback alone.
    is_secure: bool,
}

impl<'a> Cookies<'a> {
    pub async fn of(platform: &Platform, config: &Config, request: &'a Request) -> Result<Self> {
        Ok(Self {
            keys: platform.key_ring(Secret::CookieKey).await?,
            header: request.header("cookie").unwrap_or(""),
            is_secure: !config.urls.console("").starts_with("http:"),
        })
    }

    /// The prefix keeps a neighbouring host from setting the cookie.
    fn prefix(&self) -> &'static str {
        if self.is_secure { "__Host-" } else { "" }
    }

    /// The names of those that were sent, without the prefix.
    pub fn names(&self) -> impl Iterator<Item = String> {
        let sent = Cookie::split_parse(self.header).flatten();
        sent.filter_map(|it| Some(it.name().strip_prefix(self.prefix())?.to_owned()))
    }

    pub fn open<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        let mut sent = Cookie::split_parse(self.header).flatten();
        let cookie = sent.find(|it| it.name().strip_prefix(self.prefix()) == Some(name))?;
        self.keys.open(name, cookie.value())
    }

    pub fn seal(&self, name: &str, value: &impl Serialize, lifetime: u32) -> Result<String> {
        Ok(self.set(name, &self.keys.seal(name, value)?, lifetime))
    }

    pub fn remove(&self, name: &str) -> String {
        self.set(name, "", 0)
    }

    fn set(&self, name: &str, value: &str, lifetime: u32) -> String {
        Cookie::build((format!("{}{name}", self.prefix()), value))
            .path("/")
            .http_only(true)
            .secure(self.is_secure)
            .same_site(SameSite::Lax)
            .max_age(Duration::seconds(lifetime.into()))
            .to_string()
    }
}
