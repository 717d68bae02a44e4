//! From any front door's event to the API, and back, through `lambda_http`.
//!
//! Left to itself, `lambda_http` parses the whole event once for each kind that it
//! might be, copies the body four times, and panics on a path, query or host that
//! makes no valid URI. So it is given the event without its body, and with those made safe.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use bytes::Bytes;
use futures_util::TryFutureExt;
use futures_util::future::{BoxFuture, ready};
use http_body::Frame;
use http_body_util::StreamBody;
use lambda_http::request::LambdaRequest;
use lambda_http::{Adapter, Body, Error, IntoResponse, LambdaEvent, service_fn};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use scanonce::api::{Api, Arrival, Response};
use scanonce_idempotency::protocol::time_until;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};
use tower::{Service, ServiceExt};

use crate::Pending;
use crate::address::Address;

/// Of Lambda's 6 MB for an answer, this leaves ample room for the headers.
const LONGEST_ESCAPED_BODY: usize = 6_200_000;
/// All but what gives a path or a query its structure, and what is safe in any URI.
const UNSAFE_IN_A_URI: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'&')
    .remove(b'=')
    .remove(b'+')
    .remove(b'%')
    .remove(b'-')
    .remove(b'_')
    .remove(b'.');

pub struct Event {
    head: LambdaRequest,
    host: Option<String>,
    body: Result<Bytes, &'static str>,
}

#[derive(Deserialize)]
struct Parts {
    /// As bytes, the parser crosses it several times faster than as text.
    body: Option<Bytes>,
    #[serde(flatten)]
    head: Map<String, Value>,
}

impl<'de> Deserialize<'de> for Event {
    fn deserialize<D: Deserializer<'de>>(event: D) -> Result<Self, D::Error> {
        // A parser's own message can quote the event, which holds keys and documents.
        let event = Parts::deserialize(event).ok().and_then(Self::of);
        event.ok_or_else(|| {
            D::Error::custom("the event is not from API Gateway, a Function URL or a load balancer")
        })
    }
}

impl Event {
    fn of(Parts { body, mut head }: Parts) -> Option<Self> {
        let body = body.unwrap_or_default();
        let body = match head.get("isBase64Encoded") {
            Some(Value::Bool(true)) => BASE64_STANDARD.decode(body).map(Bytes::from),
            _ => Ok(body),
        };
        let host = make_uri_safe(&mut head);
        Some(Self {
            head: serde_json::from_slice(&serde_json::to_vec(&head).ok()?).ok()?,
            host,
            body: body.map_err(|_| "the event marks it as base64, but it is not"),
        })
    }
}

/// Gives the `Host` header, which it takes out.
fn make_uri_safe(head: &mut Map<String, Value>) -> Option<String> {
    for (name, start) in [("path", "/"), ("rawPath", "/"), ("rawQueryString", "")] {
        if let Some(Value::String(text)) = head.get_mut(name) {
            let rest = text.strip_prefix(start).unwrap_or(text);
            *text = format!("{start}{}", utf8_percent_encode(rest, UNSAFE_IN_A_URI));
        }
    }
    let mut host = None;
    for list in ["headers", "multiValueHeaders"] {
        if let Some(Value::Object(headers)) = head.get_mut(list) {
            headers.retain(|name, value| {
                let is_host = name.eq_ignore_ascii_case("host");
                if is_host {
                    host = value.get(0).unwrap_or(value).as_str().map(str::to_owned);
                }
                !is_host && !name.eq_ignore_ascii_case("x-forwarded-proto")
            });
        }
    }
    host
}

pub async fn handle(
    api: &Api,
    pending: &Pending,
    call: LambdaEvent<Event>,
) -> Result<impl serde::Serialize + use<>, Error> {
    let (Event { head, host, body }, context) = call.into_parts();
    let (time_left, mut body) = (time_until(context.deadline()), Some(body));
    let forward = service_fn(|request: lambda_http::Request| {
        let address = Address::of(&request, host.as_deref());
        let chunks = body.take().map(|body| body.map(Frame::data));
        let mut request = request.map(|_| StreamBody::new(futures_util::stream::iter(chunks)));
        *request.uri_mut() = address.route;
        request.extensions_mut().insert(Arrival {
            base_url: address.base_url,
            gateway_request_id: address.gateway_request_id,
            time_left,
        });
        api.clone().oneshot(request).map_ok(|mut response| {
            pending.set(response.extensions_mut().remove());
            Verbatim(response)
        })
    });
    let answer = Adapter::from(forward).call(LambdaEvent::new(head, context));
    Ok(answer.await?)
}

/// `lambda_http` would go by the content type, and spoil bytes that are not the text that it names.
struct Verbatim(Response);

impl IntoResponse for Verbatim {
    fn into_response(self) -> BoxFuture<'static, http::Response<Body>> {
        Box::pin(ready(self.0.map(|body| match String::from_utf8(body) {
            Ok(text) if escaped_length(&text) <= LONGEST_ESCAPED_BODY => Body::Text(text),
            Ok(text) => Body::Binary(text.into_bytes()),
            Err(not_text) => Body::Binary(not_text.into_bytes()),
        })))
    }
}

/// At most. Base64 is only the last resort, since a REST API decodes it only if it is set up to.
fn escaped_length(text: &str) -> usize {
    let length = |byte| match byte {
        b'"' | b'\\' | b'\n' | b'\r' | b'\t' => 2,
        ..b' ' => 6,
        _ => 1,
    };
    text.bytes().map(length).sum()
}
