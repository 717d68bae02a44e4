//! Calls to the API, each made again for as long as the API says that it is worth it.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::anyhow;
use bytes::Bytes;
use reqwest::header::{CONTENT_TYPE, RETRY_AFTER};
use reqwest::{Method, RequestBuilder};
use scanonce::error::ApiError;
use scanonce::outbound::{Endpoint, read_capped};
use scanonce::scans::ROUTE as SCANS_ROUTE;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::outcome::{Cost, Reading};

/// With the pauses below, about half a minute of trying.
const TRIES: u32 = 8;
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// API Gateway's 30 seconds, and time to send 6 MB on a slow line.
const TIMEOUT: Duration = Duration::from_secs(120);
/// For 25 MiB on the same line.
const UPLOAD_TIMEOUT: Duration = Duration::from_secs(480);

/// The API at its base URL.
pub struct Client(pub Endpoint);

/// Where a file is to be uploaded, and the id to scan it by.
#[derive(Deserialize)]
pub struct Ticket {
    pub upload_id: String,
    url: String,
    headers: HashMap<String, String>,
}

#[derive(Debug, thiserror::Error)]
#[error("{}{message}", status.map_or("no answer: ".into(), |it| format!("{it} {code}: ")))]
pub struct Refusal {
    pub status: Option<u16>,
    pub code: String,
    message: String,
    retry_after: Duration,
    /// Whether this try or an earlier one may have been charged for all the same.
    pub leaves_doubt: bool,
}

struct Reply {
    body: Value,
    is_replay: bool,
}

impl Client {
    pub async fn scan(&self, key: &str, body: Bytes) -> Result<Reading, Refusal> {
        let post = || {
            Ok(self
                .post(SCANS_ROUTE, body.clone())?
                .header("idempotency-key", key))
        };
        let reply = call(post).await?;
        let cost = match (reply.is_replay, reply.body["meta"]["billed"] == true) {
            (true, _) => Cost::Replayed,
            (false, true) => Cost::Charged,
            (false, false) => Cost::Free,
        };
        reply.into_reading(cost)
    }

    /// Whether the key is in use. The API looks a key up before it looks at the
    /// image, so a body with no real image in it asks that at no risk of a charge.
    pub async fn knows(&self, key: &str) -> Result<bool, Refusal> {
        match self.scan(key, Bytes::from(r#"{"image":"AAAA"}"#)).await {
            Err(refusal) if matches!(refusal.status, Some(415 | 422)) => Ok(false),
            Err(refusal) if !refusal.is_key_taken() => Err(refusal),
            _ => Ok(true),
        }
    }

    pub async fn stored(&self, id: &str) -> Result<Option<Reading>, Refusal> {
        let path = format!("{SCANS_ROUTE}/{id}");
        match call(|| Ok(self.0.request(Method::GET, &path)?.timeout(TIMEOUT))).await {
            Err(refusal) if refusal.code == "not_found" => Ok(None),
            reply => reply?.into_reading(Cost::Replayed).map(Some),
        }
    }

    pub async fn ticket(&self, bytes: usize, sha256: &str) -> Result<Ticket, Refusal> {
        let body = json!({"bytes": bytes, "sha256": sha256});
        let reply = call(|| self.post("/v1/uploads", body.to_string().into())).await?;
        serde_json::from_value(reply.body).map_err(|_| Refusal::answered(200, &Value::Null))
    }

    fn post(&self, path: &str, body: Bytes) -> reqwest::Result<RequestBuilder> {
        let request = self.0.request(Method::POST, path)?.timeout(TIMEOUT);
        Ok(request.header(CONTENT_TYPE, "application/json").body(body))
    }
}

impl Ticket {
    /// Through an endpoint of its own, which has no API key to send.
    pub async fn put(&self, file: &Bytes) -> anyhow::Result<()> {
        let endpoint = Endpoint::parse(&self.url);
        let endpoint = endpoint.map_err(|problem| anyhow!("the upload's address {problem}"))?;
        let put = || {
            let mut request = endpoint.request(Method::PUT, "")?.timeout(UPLOAD_TIMEOUT);
            for (name, value) in &self.headers {
                request = request.header(name, value);
            }
            Ok(request.body(file.clone()))
        };
        let put = call(put).await.map(drop);
        put.map_err(|refusal| anyhow!("the upload failed: {refusal}"))
    }
}

impl Reply {
    fn into_reading(self, cost: Cost) -> Result<Reading, Refusal> {
        let result = self.body;
        if !result["meta"]["id"].is_string() {
            return Err(Refusal::answered(200, &Value::Null));
        }
        Ok(Reading { result, cost })
    }
}

impl Refusal {
    fn answered(status: u16, body: &Value) -> Self {
        let text = |name, otherwise| body["error"][name].as_str().unwrap_or(otherwise).to_owned();
        let code = text("code", "unexpected");
        Self {
            status: Some(status),
            message: text("message", "the answer did not come from the scan API"),
            retry_after: Duration::ZERO,
            leaves_doubt: match code.as_str() {
                "engine_unavailable" => false,
                "idempotency_in_progress" => true,
                _ => !(300..500).contains(&status),
            },
            code,
        }
    }

    fn unanswered(error: ApiError) -> Self {
        Self {
            status: None,
            code: String::new(),
            message: error.cause().unwrap_or_default().to_owned(),
            retry_after: Duration::ZERO,
            leaves_doubt: true,
        }
    }

    fn may_pass(&self) -> bool {
        matches!(self.status, None | Some(408 | 429 | 500..))
            || self.code == "idempotency_in_progress"
    }

    pub fn is_key_taken(&self) -> bool {
        let codes = ["idempotency_conflict", "idempotency_replay_unavailable"];
        codes.contains(&self.code.as_str())
    }

    pub fn is_for_lack_of_credit(&self) -> bool {
        self.status == Some(402)
    }

    /// How many images in a row may be refused like this before the rest are not tried.
    pub fn tolerance(&self) -> usize {
        match self.status {
            None | Some(..=399 | 401..=405) => 1,
            // The fault may lie with one image.
            Some(500..) => 5,
            Some(_) => usize::MAX,
        }
    }
}

impl From<reqwest::Error> for Refusal {
    fn from(error: reqwest::Error) -> Self {
        Self {
            leaves_doubt: !error.is_connect() && !error.is_builder(),
            ..Self::unanswered(error.into())
        }
    }
}

async fn call(request: impl Fn() -> reqwest::Result<RequestBuilder>) -> Result<Reply, Refusal> {
    let (mut tries, mut leaves_doubt) = (0, false);
    loop {
        let mut refusal = match call_once(request()).await {
            Ok(reply) => return Ok(reply),
            Err(refusal) => refusal,
        };
        leaves_doubt |= refusal.leaves_doubt;
        let backoff = (FIRST_PAUSE * (1 << tries)).mul_f64(0.75 + fastrand::f64() / 2.0);
        tries += 1;
        if tries == TRIES || !refusal.may_pass() {
            refusal.leaves_doubt = leaves_doubt;
            return Err(refusal);
        }
        tokio::time::sleep(refusal.retry_after.max(backoff).min(LONGEST_PAUSE)).await;
    }
}

async fn call_once(request: reqwest::Result<RequestBuilder>) -> Result<Reply, Refusal> {
    let reply = request?.send().await?;
    let (status, headers) = (reply.status(), reply.headers());
    let is_replay = headers.contains_key("x-idempotent-replay");
    let retry_after = headers.get(RETRY_AFTER);
    let seconds = retry_after.and_then(|value| value.to_str().ok()?.parse().ok());
    let body = read_capped(reply).await.map_err(Refusal::unanswered)?;
    let body = serde_json::from_slice(&body).unwrap_or_default();
    if status.is_success() {
        return Ok(Reply { body, is_replay });
    }
    Err(Refusal {
        retry_after: Duration::from_secs(seconds.unwrap_or(0)),
        ..Refusal::answered(status.as_u16(), &body)
    })
}
