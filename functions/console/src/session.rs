//! The signed cookie that says who is at the console, and its end.

use crate::cookies::Cookies;
use crate::user::Console;
use atf_admission::Person;
use atf_domain::config::{Config, Endpoint};
use atf_domain::{Failure, Result, Time};
use atf_platform::clock::{self, seconds};
use atf_platform::crypto::{random_id, same_secret};
use atf_platform::store::{ABSENT, Key, Store, Write};
use atf_platform::{Request, RequestExt, Table};
use serde::{Deserialize, Serialize};

pub(crate) const SESSION: &str = "atf-session";

#[derive(Serialize, Deserialize)]
pub(crate) struct Session {
    pub person: Person,
    pub csrf: String,
    id: String,
    until: Time,
}

impl Session {
    /// A change must come from a form that this session was given, on this site.
    pub fn check_form(&self, config: &Config, request: &Request) -> Result<()> {
        check_origin(config, request)?;
        match request.form("csrf") {
            Some(sent) if same_secret(&sent, &self.csrf) => Ok(()),
            _ => Err(Failure::forbidden(
                "That page is from an earlier sign-in. Open it again.",
            )),
        }
    }

    fn tombstone(&self) -> Key {
        Key::single(format!("signed-out#{}", self.id))
    }
}

pub(crate) fn check_origin(config: &Config, request: &Request) -> Result<()> {
    let ours = config.urls.console.as_ref().map(Endpoint::origin);
    match request.header("origin") {
        Some(origin) if Some(origin) != ours.as_deref() => Err(Failure::forbidden(
            "That form did not come from this console. Open the page again.",
        )),
        _ => Ok(()),
    }
}

impl Console {
    pub(crate) async fn session(&self, cookies: &Cookies<'_>) -> Result<Option<Session>> {
        let session = cookies.open::<Session>(SESSION);
        let Some(session) = session.filter(|session| clock::now() < session.until) else {
            return Ok(None);
        };
        let table = self.platform.table(Table::Drafts)?;
        let is_ended = table.get(&session.tombstone()).await?.is_some();
        Ok((!is_ended).then_some(session))
    }

    /// The cookie of a new session. If this person has one already, it goes on, so that the forms
    /// in their other tabs still work. Anybody else's ends.
    pub(crate) async fn open_session(
        &self,
        (config, cookies): (&Config, &Cookies<'_>),
        person: Person,
        csrf: String,
    ) -> Result<String> {
        let (id, csrf) = match self.session(cookies).await? {
            Some(present) if present.person.who == person.who => (present.id, present.csrf),
            Some(present) => self
                .end_session(&present)
                .await
                .map(|()| (random_id(), csrf))?,
            None => (random_id(), csrf),
        };
        let lifetime = config.console.session_minutes.saturating_mul(60);
        let until = clock::now() + seconds(lifetime);
        let session = Session {
            person,
            csrf,
            id,
            until,
        };
        cookies.seal(SESSION, &session, lifetime)
    }

    /// A copy of the cookie must stop working too, so the session's id is recorded as ended.
    pub(crate) async fn end_session(&self, session: &Session) -> Result<()> {
        let ended = Write::put(session.tombstone(), ABSENT, &clock::now())?;
        let table = self.platform.table(Table::Drafts)?;
        table
            .commit(vec![ended.forgotten_at(session.until)])
            .await?;
        Ok(())
    }
}
