//! Reading and making `lambda_http`'s requests and responses. Functions call each other in API
//! Gateway's payload format 2.0, so a tool cannot tell the adapter from the gateway, and trusts
//! neither.

use atf_domain::{Failure, failure::ErrorBody};
use http::header::SET_COOKIE;
use http::{HeaderValue, StatusCode};
use lambda_http::aws_lambda_events::apigw::ApiGatewayV2httpResponse;
use lambda_http::{Body, RequestExt as _};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use std::collections::BTreeMap;

pub use lambda_http::Request;

pub type Response = lambda_http::Response<Body>;

pub const MAX_REQUEST_BYTES: usize = 64 * 1024;

/// What a function passes on when it calls another for the same caller.
const PASSED_ON: [&str; 3] = ["authorization", "x-user-context", "idempotency-key"];

/// The event's own route, which `lambda_http` does not keep.
#[derive(Clone, Deserialize)]
struct Route {
    #[serde(default, rename = "routeKey")]
    key: String,
}

/// A blank header, query parameter or form field counts as absent.
pub trait RequestExt {
    fn to(route: impl Into<String>, body: &impl Serialize) -> Self;

    /// A request to another function, with this one's credentials.
    fn onward(&self, route: impl Into<String>, body: &impl Serialize) -> Self;

    /// The route that the gateway matched, such as `GET /requests/{id}`. It holds no stage name.
    fn route(&self) -> &str;

    fn header(&self, name: &str) -> Option<&str>;

    fn bearer(&self) -> Option<&str>;

    fn parameter(&self, name: &str) -> &str;

    fn query(&self, name: &str) -> Option<String>;

    fn form(&self, name: &str) -> Option<String>;

    /// The body as JSON. An empty body is `null`.
    fn json(&self) -> Result<Value, Failure>;
}

impl RequestExt for Request {
    fn to(route: impl Into<String>, body: &impl Serialize) -> Self {
        let mut request = Self::new(json!(body).to_string().into());
        request.extensions_mut().insert(Route { key: route.into() });
        request
    }

    fn onward(&self, route: impl Into<String>, body: &impl Serialize) -> Self {
        let mut onward = Self::to(route, body);
        for name in PASSED_ON {
            for value in self.headers().get_all(name) {
                onward.headers_mut().append(name, value.clone());
            }
        }
        onward
    }

    fn route(&self) -> &str {
        self.extensions()
            .get()
            .map_or("", |route: &Route| &route.key)
    }

    fn header(&self, name: &str) -> Option<&str> {
        let value = self.headers().get(name).map(HeaderValue::as_bytes)?;
        Some(str::from_utf8(value).ok()?.trim()).filter(|value| !value.is_empty())
    }

    fn bearer(&self) -> Option<&str> {
        let (scheme, token) = self.header("authorization")?.split_once(' ')?;
        scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
    }

    fn parameter(&self, name: &str) -> &str {
        let parameters = self.path_parameters_ref();
        parameters.and_then(|all| all.first(name)).unwrap_or("")
    }

    fn query(&self, name: &str) -> Option<String> {
        field(self.uri().query()?.as_bytes(), name)
    }

    fn form(&self, name: &str) -> Option<String> {
        field(self.body(), name)
    }

    fn json(&self) -> Result<Value, Failure> {
        let body: &[u8] = self.body();
        let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body);
        if body.trim_ascii().is_empty() {
            return Ok(Value::Null);
        }
        serde_json::from_slice(body).map_err(|error| {
            Failure::malformed(format!(
                "The body is not valid JSON ({error}). Send a JSON object."
            ))
        })
    }
}

fn field(encoded: &[u8], name: &str) -> Option<String> {
    let mut pairs = url::form_urlencoded::parse(encoded);
    let (_, value) = pairs.find(|(key, _)| key == name)?;
    Some(value.trim().to_owned()).filter(|value| !value.is_empty())
}

pub trait ResponseExt: Sized {
    fn empty(status: u16) -> Self;

    fn text(content_type: &str, body: String) -> Self;

    fn with_status(self, status: u16) -> Self;

    fn with_header(self, name: &'static str, value: impl AsRef<str>) -> Self;

    /// Another function's answer, or the failure that it reported.
    fn result<T: DeserializeOwned>(&self) -> Result<T, Failure>;

    fn json(value: &impl Serialize) -> Result<Self, Failure> {
        let body = serde_json::to_string(value).map_err(Failure::bug)?;
        Ok(Self::text("application/json", body))
    }

    fn redirect(location: &str) -> Self {
        Self::empty(303).with_header("location", location)
    }

    fn failure(failure: &Failure, correlation_id: &str) -> Self {
        let body = json!({"error": failure.body(correlation_id)}).to_string();
        Self::text("application/json", body).failing_as(failure)
    }

    /// Gives this reply the status and the retry advice of a failure.
    fn failing_as(self, failure: &Failure) -> Self {
        let response = self.with_status(failure.status);
        match failure.retry_after_seconds {
            Some(seconds) => response.with_header("retry-after", seconds.to_string()),
            None => response,
        }
    }
}

/// A status or a header that HTTP does not allow makes the response a 500.
impl ResponseExt for Response {
    fn empty(status: u16) -> Self {
        Self::new(String::new().into()).with_status(status)
    }

    fn text(content_type: &str, body: String) -> Self {
        Self::new(body.into()).with_header("content-type", content_type)
    }

    fn with_status(mut self, status: u16) -> Self {
        *self.status_mut() = status
            .try_into()
            .unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        self
    }

    fn with_header(mut self, name: &'static str, value: impl AsRef<str>) -> Self {
        let Ok(value) = HeaderValue::from_str(value.as_ref()) else {
            return self.with_status(500);
        };
        self.headers_mut().append(name, value);
        self
    }

    fn result<T: DeserializeOwned>(&self) -> Result<T, Failure> {
        #[derive(Deserialize)]
        struct Failed {
            error: ErrorBody,
        }

        if self.status().is_success() {
            return serde_json::from_slice(self.body()).map_err(Failure::bug);
        }
        let failed: Failed = serde_json::from_slice(self.body()).map_err(Failure::bug)?;
        Err(Failure::from(failed.error).with_status(self.status().as_u16()))
    }
}

/// An event is read here, and not by `lambda_http::run`, so that a broken one is audited too.
pub(crate) fn from_event(event: &str) -> Result<Request, Failure> {
    // The library panics on a broken URL or body, and serde's message may quote a header.
    let read = std::panic::catch_unwind(|| lambda_http::request::from_str(event).ok());
    let (Ok(Some(mut request)), Ok(route)) = (read, serde_json::from_str::<Route>(event)) else {
        return Err(Failure::malformed("The request is not well-formed HTTP."));
    };
    request.extensions_mut().insert(route);
    Ok(request)
}

pub(crate) fn to_event(request: &Request, extra: &[(&'static str, String)]) -> Value {
    let (method, path) = request.route().split_once(' ').unwrap_or(("POST", "/"));
    let names = request.headers().keys().map(|name| name.as_str());
    let mut headers: BTreeMap<&str, &str> = names
        .filter_map(|name| Some((name, request.header(name)?)))
        .collect();
    headers.extend(extra.iter().map(|(name, value)| (*name, value.as_str())));
    headers.insert("content-type", "application/json");
    json!({
        "version": "2.0",
        "routeKey": request.route(),
        "rawPath": path,
        "rawQueryString": "",
        "headers": headers,
        "requestContext": {"http": {"method": method, "path": path}, "timeEpoch": 0},
        "body": request.body(),
        "isBase64Encoded": false,
    })
}

pub(crate) fn to_reply(response: Response) -> ApiGatewayV2httpResponse {
    let (mut head, body) = response.into_parts();
    let cookies = head.headers.get_all(SET_COOKIE).iter();
    let mut reply = ApiGatewayV2httpResponse::default();
    reply.cookies = cookies
        .flat_map(HeaderValue::to_str)
        .map(Into::into)
        .collect();
    head.headers.remove(SET_COOKIE);
    (reply.status_code, reply.headers) = (head.status.as_u16().into(), head.headers);
    reply.body = Some(body);
    reply
}

#[cfg(test)]
mod tests {
    use super::*;

    /// An event as AWS sends it from a named stage: the path has the stage, the route has not.
    fn staged_event() -> Value {
        json!({
            "version": "2.0", "routeKey": "GET /requests/{id}", "rawPath": "/prod/requests/a%20b",
            "rawQueryString": "view=a%26b&view=c", "cookies": ["one=1", "two=2"],
            "headers": {"authorization": "bearer  abc ", "host": "api.example.com"},
            "pathParameters": {"id": "a b"}, "body": "77u/eyJhIjoxfQ==", "isBase64Encoded": true,
            "requestContext": {
                "accountId": "123456789012", "apiId": "api", "stage": "prod",
                "domainName": "api.example.com", "domainPrefix": "api", "requestId": "r",
                "routeKey": "GET /requests/{id}", "time": "12/Mar/2026:19:03:58 +0000",
                "timeEpoch": 1_773_342_238_000_i64,
                "http": {"method": "GET", "path": "/prod/requests/a b", "protocol": "HTTP/1.1",
                         "sourceIp": "192.0.2.1", "userAgent": "agent"},
            },
        })
    }

    #[test]
    fn an_aws_event_is_read_without_its_stage() {
        let request = from_event(&staged_event().to_string()).unwrap();
        assert_eq!(request.route(), "GET /requests/{id}");
        assert_eq!(request.parameter("id"), "a b");
        assert_eq!(request.query("view").unwrap(), "a&b");
        assert_eq!(request.bearer(), Some("abc"));
        assert_eq!(request.header("cookie"), Some("one=1; two=2"));
        assert_eq!(request.json().unwrap(), json!({"a": 1}));
    }

    #[test]
    fn an_onward_request_carries_credentials_and_nothing_else() {
        let request = from_event(&staged_event().to_string()).unwrap();
        let event = to_event(&request.onward("POST /tools/x", &json!({})), &[]);
        let onward = from_event(&event.to_string()).unwrap();
        assert_eq!(onward.bearer(), Some("abc"));
        assert_eq!(onward.header("host"), None);
        assert_eq!(onward.header("cookie"), None);
        assert_eq!(onward.route(), "POST /tools/x");
    }

    #[test]
    fn an_event_that_is_not_http_is_the_callers_mistake() {
        for (field, broken) in [("body", json!("%")), ("rawQueryString", json!("a b"))] {
            let mut event = staged_event();
            event[field] = broken;
            assert_eq!(from_event(&event.to_string()).unwrap_err().status, 400);
        }
    }

    #[test]
    fn every_cookie_of_a_reply_is_sent() {
        let response = Response::empty(303).with_header("set-cookie", "a=1");
        let reply = json!(to_reply(response.with_header("set-cookie", "b=2")));
        assert_eq!(reply["cookies"], json!(["a=1", "b=2"]));
        assert_eq!(reply["headers"], json!({}));
    }
}
