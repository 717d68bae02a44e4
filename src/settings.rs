//! The `SCANONCE_*` environment variables.

use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use aws_config::environment::EnvironmentVariableCredentialsProvider;
use aws_sdk_dynamodb::config::{BehaviorVersion, ProvideCredentials};
use scanonce_idempotency::Timings;

use crate::audit::AuditService;
use crate::engine::{Engine, RemoteEngine};
use crate::outbound::Endpoint;
use crate::secret::Secret;
use crate::store::Store;
use crate::uploads::Shelf;

const WAIT: Duration = Duration::from_secs(2);
const WORK: Duration = Duration::from_secs(15);
const TAKEOVER: Duration = Duration::from_mins(10);

/// A service's URL, its key, and the secret that can hold the key instead.
const ENGINE: [&str; 3] = [
    "SCANONCE_ENGINE_URL",
    "SCANONCE_ENGINE_KEY",
    "SCANONCE_ENGINE_SECRET_ARN",
];
const AUDIT: [&str; 3] = [
    "SCANONCE_AUDIT_URL",
    "SCANONCE_AUDIT_KEY",
    "SCANONCE_AUDIT_SECRET_ARN",
];

pub struct Settings {
    pub table: Option<String>,
    /// In place of the built-in reader, for live keys.
    pub engine: Option<Arc<dyn Engine>>,
    pub audit: Option<Arc<dyn AuditService>>,
    /// The name of the bucket for uploads, which the function makes its `shelf`.
    pub bucket: Option<String>,
    /// With none, there are no uploads.
    pub shelf: Option<Shelf>,
    pub timings: Timings,
    /// `None` leaves it to the program, and then it is off.
    pub public_sandbox: Option<bool>,
}

#[derive(Debug, thiserror::Error)]
#[error("{name} {problem}")]
pub struct SettingError {
    name: &'static str,
    problem: String,
}

fn wrong(name: &'static str, problem: impl Into<String>) -> SettingError {
    let problem = problem.into();
    SettingError { name, problem }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            table: None,
            bucket: None,
            shelf: None,
            engine: None,
            audit: None,
            timings: Timings::new(WAIT, WORK, TAKEOVER).expect("the defaults nest"),
            public_sandbox: None,
        }
    }
}

impl Settings {
    pub fn from_env() -> Result<Self, SettingError> {
        let (millis, seconds) = (Duration::from_millis, Duration::from_secs);
        // No Lambda runs for longer than 900 seconds.
        let wait = number("SCANONCE_WAIT_MS", 0..=900_000)?.map_or(WAIT, millis);
        let work = number("SCANONCE_ENGINE_TIMEOUT_MS", 1..=900_000)?.map_or(WORK, millis);
        let takeover = number("SCANONCE_TAKEOVER_SECONDS", 1..=86_400)?.map_or(TAKEOVER, seconds);
        let timings = Timings::new(wait, work, takeover).map_err(|_| {
            let problem =
                format!("({takeover:?}) must be above SCANONCE_ENGINE_TIMEOUT_MS ({work:?})");
            wrong("SCANONCE_TAKEOVER_SECONDS", problem)
        })?;
        let engine = endpoint(ENGINE)?;
        Ok(Self {
            table: resource_name("SCANONCE_TABLE")?,
            bucket: resource_name("SCANONCE_BUCKET")?,
            shelf: None,
            engine: engine.map(Self::remote_engine),
            audit: endpoint(AUDIT)?.map(|it| Arc::new(it) as _),
            timings,
            public_sandbox: flag("SCANONCE_PUBLIC_SANDBOX")?,
        })
    }

    pub fn remote_engine(endpoint: Endpoint) -> Arc<dyn Engine> {
        Arc::new(RemoteEngine(endpoint))
    }
}

/// Empty counts as unset: that is how a template passes a parameter left blank.
fn text(name: &'static str) -> Result<Option<String>, SettingError> {
    let value = std::env::var_os(name).unwrap_or_default().into_string();
    let value = value.map_err(|_| wrong(name, "is not UTF-8"))?;
    Ok(Some(value.trim().to_owned()).filter(|value| !value.is_empty()))
}

fn parsed<T>(
    name: &'static str,
    parse: impl FnOnce(String) -> Result<T, String>,
) -> Result<Option<T>, SettingError> {
    let value = text(name)?.map(parse).transpose();
    value.map_err(|problem| wrong(name, problem))
}

fn number(name: &'static str, range: RangeInclusive<u64>) -> Result<Option<u64>, SettingError> {
    parsed(name, |value| {
        let number = value.parse().ok().filter(|number| range.contains(number));
        let (least, most) = range.into_inner();
        number.ok_or(format!(
            "must be a whole number from {least} to {most}, not {value:?}"
        ))
    })
}

fn flag(name: &'static str) -> Result<Option<bool>, SettingError> {
    parsed(name, |value| {
        let flag = value.to_ascii_lowercase().parse();
        flag.map_err(|_| format!("must be true or false, not {value:?}"))
    })
}

fn resource_name(name: &'static str) -> Result<Option<String>, SettingError> {
    parsed(name, |value| {
        let allowed = |c: char| c.is_ascii_alphanumeric() || "_-.".contains(c);
        if (3..=255).contains(&value.len()) && value.chars().all(allowed) {
            return Ok(value);
        }
        Err(format!(
            "must be 3 to 255 letters, digits, `_`, `-` or `.`, not {value:?}"
        ))
    })
}

fn endpoint([url, key, arn]: [&'static str; 3]) -> Result<Option<Endpoint>, SettingError> {
    let aws = aws_config::defaults(BehaviorVersion::latest());
    let secret = parsed(arn, |arn| Secret::new(&arn, aws))?;
    match (
        parsed(url, |url| Endpoint::parse(&url))?,
        text(key)?,
        secret,
    ) {
        (endpoint, None, None) => Ok(endpoint),
        (_, Some(_), Some(_)) => Err(wrong(key, format!("is set as well as {arn}"))),
        (None, Some(_), None) => Err(wrong(key, format!("is set without {url}"))),
        (None, None, Some(_)) => Err(wrong(arn, format!("is set without {url}"))),
        (Some(endpoint), None, Some(secret)) => Ok(Some(endpoint.with_secret(secret))),
        (Some(endpoint), Some(bearer), None) => {
            let endpoint = endpoint.with_bearer(&bearer);
            endpoint.map(Some).map_err(|problem| wrong(key, problem))
        }
    }
}

/// The table in DynamoDB, with region, credentials and endpoint found as by any AWS tool.
pub async fn dynamodb_from_env(table: &str) -> Result<Store, SettingError> {
    Ok(Store::new((&aws_from_env().await?).into(), table))
}

pub async fn aws_from_env() -> Result<aws_config::SdkConfig, SettingError> {
    let mut loader = aws_config::defaults(BehaviorVersion::latest());
    // The default chain would choose these too, after building a client for each other source.
    let variables = EnvironmentVariableCredentialsProvider::new();
    if variables.provide_credentials().await.is_ok() {
        loader = loader.credentials_provider(variables);
    }
    let aws = loader.load().await;
    if aws.region().is_none() {
        return Err(wrong(
            "AWS_REGION",
            "is not set, and no profile names a region",
        ));
    }
    Ok(aws)
}
