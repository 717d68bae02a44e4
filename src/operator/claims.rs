//! Looking up a customer's idempotency key, and freeing one whose request has died.

use scanonce_idempotency::StoreError;
use scanonce_idempotency::protocol::{Fate, Record, State};
use serde::Serialize;

use super::{Operator, OperatorError};
use crate::calendar::Calendar;
use crate::sent_key::{Scope, SentKey};
use crate::store::{AccountId, Bill};

/// Where a customer's idempotency key stands. It shows nothing of the document.
#[derive(Serialize)]
pub struct KeyState {
    /// `unknown`, `running`, `dead`, `abandoned`, `released`, `stored` or `spent`.
    pub state: &'static str,
    /// For a scan, its id.
    pub attempt: Option<String>,
    pub claimed_at: Option<String>,
    pub expires_at: Option<String>,
    pub billed: bool,
    pub outcome: Option<String>,
}

pub(super) enum Standing {
    Unknown,
    Running,
    /// Past its request's deadline.
    Dead,
    /// Past the takeover age.
    Abandoned,
    Released,
    Stored,
    /// Done, with no result left to replay.
    Spent,
}

impl Standing {
    pub(super) fn name(&self) -> &'static str {
        match self {
            Self::Unknown => "unknown",
            Self::Running => "running",
            Self::Dead => "dead",
            Self::Abandoned => "abandoned",
            Self::Released => "released",
            Self::Stored => "stored",
            Self::Spent => "spent",
        }
    }
}

impl Operator {
    /// Frees a key whose request has died, as a takeover would, and returns its credit.
    pub async fn release(
        &self,
        account: &str,
        route: &'static str,
        key: &SentKey,
    ) -> Result<KeyState, OperatorError> {
        let account = self.find(account).await?;
        let record = self.record(account.id, route, key).await?;
        match (self.standing(record.as_ref()), &record) {
            (Standing::Dead | Standing::Abandoned, Some(record)) => {
                drop(Fate::force(&self.store, record).await?)
            }
            (Standing::Released, _) => {}
            (other, _) => return Err(OperatorError::NotReleasable(other.name())),
        }
        self.settled(&account).await?;
        Ok(self.describe(self.record(account.id, route, key).await?))
    }

    /// `route` is the path that the key was sent to.
    pub async fn key_state(
        &self,
        account: &str,
        route: &'static str,
        key: &SentKey,
    ) -> Result<KeyState, OperatorError> {
        let account = self.find(account).await?.id;
        Ok(self.describe(self.record(account, route, key).await?))
    }

    async fn record(
        &self,
        account: AccountId,
        route: &'static str,
        key: &SentKey,
    ) -> Result<Option<Record>, StoreError> {
        let scope = Scope {
            route,
            caller: &account.to_string(),
        };
        let found = self.store.records(&key.candidates(scope)).await?;
        Ok(key.choose(scope, found, self.core.now()).1)
    }

    fn describe(&self, record: Option<Record>) -> KeyState {
        let record = record.as_ref();
        let bill = record.and_then(|record| match &record.state {
            State::Done { notes, .. } => Bill::from_notes(notes).ok(),
            _ => None,
        });
        KeyState {
            state: self.standing(record).name(),
            attempt: record.map(|it| it.attempt.to_string()),
            claimed_at: record.map(|it| it.attempt.time().to_rfc3339()),
            expires_at: record.map(|it| it.expires_at.to_rfc3339()),
            billed: bill.as_ref().is_some_and(|bill| bill.billed),
            outcome: bill.map(|bill| bill.outcome),
        }
    }

    pub(super) fn standing(&self, record: Option<&Record>) -> Standing {
        let Some(record) = record else {
            return Standing::Unknown;
        };
        let (lease, now) = (self.core.timings().lease_of(record), self.core.now());
        match record.state {
            State::Pending if lease.has_ended(now) => Standing::Abandoned,
            State::Pending if lease.is_dead(now) => Standing::Dead,
            State::Pending => Standing::Running,
            State::Released => Standing::Released,
            State::Done { .. } if record.result(now).is_some() => Standing::Stored,
            State::Done { .. } => Standing::Spent,
        }
    }
}
