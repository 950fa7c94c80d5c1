//! Signing in by OIDC authorization code with PKCE, and signing out.

use crate::cookies::{Cookies, SET_COOKIE};
use crate::query::Query;
use crate::session::{SESSION, Session, check_origin};
use crate::user::Console;
use atf_admission::{Person, keys::discover};
use atf_domain::{Failure, Id, Result, Time, config::Config, text::visible_line};
use atf_platform::clock::{self, seconds};
use atf_platform::crypto::{random_id, same_secret, sha256, sha256_hex};
use atf_platform::secrets::Secret;
use atf_platform::{Request, RequestExt, Response, ResponseExt, Trace, https};
use atf_upstream::token::Client;
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use serde::{Deserialize, Serialize};
use url::form_urlencoded;

/// How the name of each attempt's own cookie starts.
const ATTEMPT: &str = "atf-sign-in-";
const ATTEMPT_SECONDS: u32 = 600;
/// API Gateway takes 10 KB of headers.
const MAX_ATTEMPTS: usize = 6;
const MAX_NEXT_BYTES: usize = 300;
/// Set from a sign-out until the next sign-in, during which the provider's session does not count.
const SIGNED_OUT: &str = "atf-signed-out";
const SIGNED_OUT_SECONDS: u32 = 90 * 86_400;
/// `max_age` obliges the provider to say when it authenticated the person.
const ANEW: [(&str, &str); 2] = [("prompt", "login"), ("max_age", "60")];

/// A sign-in under way. A browser has one for each tab that is signing in.
#[derive(Serialize, Deserialize)]
struct Attempt {
    /// Its secrets are all derived from this, which keeps the cookie small.
    seed: String,
    next: String,
    begun: Time,
}

impl Attempt {
    fn secret(&self, purpose: &str) -> String {
        sha256_hex(format!("{purpose} {}", self.seed).as_bytes())
    }

    fn state(&self) -> String {
        match self.next.strip_prefix("/requests/") {
            Some(id) => format!("{:.32}.{id}", self.secret("state")),
            None => format!("{:.32}", self.secret("state")),
        }
    }

    fn cookie(&self) -> String {
        format!("{ATTEMPT}{:.12}", self.state())
    }

    /// This browser's, oldest first.
    fn all(cookies: &Cookies) -> Vec<Self> {
        let names = cookies.names().filter(|name| name.starts_with(ATTEMPT));
        let mut all: Vec<Self> = names.filter_map(|name| cookies.open(&name)).collect();
        all.retain(|it| clock::now() < it.begun + seconds(ATTEMPT_SECONDS));
        all.sort_by_key(|it| it.begun);
        all
    }
}

/// The page of the request that a sign-in was begun for. The state names it, so that the link
/// outlives the attempt.
pub(crate) fn request_in_state(request: &Request) -> Option<String> {
    let id: Id = request.query("state")?.split_once('.')?.1.parse().ok()?;
    Some(format!("/requests/{id}"))
}

impl Console {
    /// Only a request's page or a list is a place to return to, so this is no open redirect.
    fn place(&self, next: &str) -> Option<String> {
        if let Some(id) = next.strip_prefix("/requests/") {
            return id.parse::<Id>().ok().map(|id| format!("/requests/{id}"));
        }
        let fields = form_urlencoded::parse(next.strip_prefix("/?")?.as_bytes());
        let given = |name: &str| Some(fields.clone().find(|it| it.0 == name)?.1.into());
        let address = Query::read(&self.requests, given).ok()?.address();
        (address.len() <= MAX_NEXT_BYTES).then_some(address)
    }

    pub(crate) async fn begin_sign_in(
        &self,
        (config, cookies): (&Config, &Cookies<'_>),
        request: &Request,
    ) -> Result<Response> {
        let console = &config.console;
        let endpoint = (discover(config, &console.issuer)
            .await?
            .authorization_endpoint)
            .ok_or_else(|| Failure::fault("the issuer has no authorization endpoint"))?;
        let next = request.query("next").and_then(|next| self.place(&next));
        let attempt = Attempt {
            seed: random_id() + &random_id(),
            next: next.unwrap_or("/".into()),
            begun: clock::now(),
        };
        let challenge = sha256(attempt.secret("verifier").as_bytes());
        let is_anew = signed_out_at(cookies).is_some() || request.query("prompt").is_some();
        let mut url = endpoint.url().clone();
        url.query_pairs_mut()
            .extend_pairs([
                ("response_type", "code"),
                ("client_id", &console.client_id),
                ("redirect_uri", &config.urls.console("/auth/callback")),
                ("scope", &console.scope),
                ("state", &attempt.state()),
                ("nonce", &attempt.secret("nonce")),
                ("code_challenge", &BASE64_URL_SAFE_NO_PAD.encode(challenge)),
                ("code_challenge_method", "S256"),
            ])
            .extend_pairs(ANEW.iter().filter(|_| is_anew));
        let cookie = cookies.seal(&attempt.cookie(), &attempt, ATTEMPT_SECONDS)?;
        let response = Response::redirect(url.as_str()).with_header(SET_COOKIE, cookie);
        let surplus = Attempt::all(cookies)
            .into_iter()
            .rev()
            .skip(MAX_ATTEMPTS - 1);
        Ok(without(cookies, surplus.map(|it| it.cookie()), response))
    }

    pub(crate) async fn finish_sign_in(
        &self,
        (config, cookies): (&Config, &Cookies<'_>),
        request: &Request,
        trace: &Trace,
    ) -> Result<Response> {
        let (state, attempts) = (request.query("state"), Attempt::all(cookies));
        let state = state.unwrap_or_default();
        let attempt = attempts.iter().find(|it| same_secret(&it.state(), &state));
        let Some((attempt, oldest)) = attempt.zip(attempts.first()) else {
            // Another tab may have signed this browser in meanwhile.
            let next = request_in_state(request).unwrap_or("/".into());
            let signed_in = self
                .session(cookies)
                .await?
                .map(|_| Response::redirect(&next));
            return signed_in.ok_or_else(|| unfinished("no sign-in with this state is under way"));
        };
        let since = signed_out_at(cookies);
        let person = self.redeem(config, request, attempt, since).await?;
        trace.note("person", person.who.label());
        // Tabs that finish at the same moment each set a session. This makes their forms agree.
        let csrf = oldest.secret("csrf");
        let session = self.open_session((config, cookies), person, csrf).await?;
        let response = Response::redirect(&attempt.next).with_header(SET_COOKIE, session);
        let spent = [attempt.cookie()]
            .into_iter()
            .chain(since.map(|_| SIGNED_OUT.into()));
        Ok(without(cookies, spent, response))
    }

    async fn redeem(
        &self,
        config: &Config,
        request: &Request,
        attempt: &Attempt,
        not_before: Option<Time>,
    ) -> Result<Person> {
        let console = &config.console;
        let refusal = || {
            let said = ["error", "error_description"].map(|name| request.query(name));
            let said: Vec<_> = said.into_iter().flatten().collect();
            unfinished(&visible_line(&said.join(": "), 400))
        };
        let code = request.query("code").ok_or_else(refusal)?;
        let endpoint = (discover(config, &console.issuer).await?.token_endpoint)
            .ok_or_else(|| Failure::fault("the issuer has no token endpoint"))?;
        let client = Client {
            url: endpoint.url().as_str(),
            id: &console.client_id,
            secret: Secret::OidcClient,
            auth: console.client_auth,
            audience: console.assertion_audience.as_deref(),
            tls: https::anonymous(config),
        };
        let form = [
            ("grant_type", "authorization_code"),
            ("code", &code),
            ("redirect_uri", &config.urls.console("/auth/callback")),
            ("code_verifier", &attempt.secret("verifier")),
        ];
        let granted = client.request(self.platform, &form).await;
        let id_token = (granted
            .map_err(|failure| unfinished(failure.cause()))?
            .id_token)
            .ok_or_else(|| unfinished("no ID token; the scope must include openid"))?;
        (self
            .admission
            .signed_in(config, &id_token, &attempt.secret("nonce"), not_before))
        .await
    }

    /// It takes no form token, so that any tab can sign out, whichever session it was drawn for.
    pub(crate) async fn sign_out(
        &self,
        (config, cookies): (&Config, &Cookies<'_>),
        request: &Request,
        trace: &Trace,
    ) -> Result<Response> {
        check_origin(config, request)?;
        if let Some(session) = cookies.open::<Session>(SESSION) {
            trace.note("person", session.person.who.label());
            // This browser is signed out even if a copy of its cookie cannot be.
            if let Err(failure) = self.end_session(&session).await {
                trace.fail(&failure);
            }
        }
        let marker = cookies.seal(SIGNED_OUT, &clock::now(), SIGNED_OUT_SECONDS)?;
        let response = Response::redirect("/auth/signed-out").with_header(SET_COOKIE, marker);
        // An attempt from before would be finished by the provider's session.
        let attempts = cookies.names().filter(|name| name.starts_with(ATTEMPT));
        Ok(without(cookies, attempts.chain([SESSION.into()]), response))
    }
}

/// A marker that no longer opens, after a change of key, counts as from just before this attempt.
fn signed_out_at(cookies: &Cookies) -> Option<Time> {
    let is_set = cookies.names().any(|name| name == SIGNED_OUT);
    is_set.then(|| (cookies.open(SIGNED_OUT)).unwrap_or(clock::now() - seconds(ATTEMPT_SECONDS)))
}

fn without(cookies: &Cookies, names: impl Iterator<Item = String>, response: Response) -> Response {
    names.fold(response, |response, name| {
        response.with_header(SET_COOKIE, cookies.remove(&name))
    })
}

fn unfinished(cause: &str) -> Failure {
    Failure::unauthenticated("The sign-in did not finish. Please try again.").because(cause)
}
