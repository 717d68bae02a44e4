//! What the operator can do to accounts. The function itself does none of it.

mod claims;
mod erasure;
mod statements;

use scanonce_idempotency::protocol::Fate;
use scanonce_idempotency::{Clock, Idempotency, StoreError, Timings};
use serde::Serialize;

use crate::accounts::{self, Events, History, Payer, Usage};
use crate::calendar::{Calendar, Month};
use crate::store::{Account, AccountId, Bill, KeyKind, Store, StoredKey};
pub use statements::Statement;

#[derive(Debug, thiserror::Error)]
pub enum OperatorError {
    #[error("there is no account with the name or id {0:?}")]
    NoSuchAccount(String),
    #[error("an account named {0:?} already exists; `key create` gives it another key")]
    NameTaken(String),
    #[error("the account {0:?} is closed")]
    Closed(String),
    #[error("the account has no key with that id; `key list` shows its keys")]
    NoSuchKey,
    #[error("that grant id was already used, for {0} credits; nothing was added")]
    GrantDiffers(u64),
    #[error("the key is {0}; only a claim whose request cannot be alive is released")]
    NotReleasable(&'static str),
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// The only time that `api_key` is seen.
#[derive(Serialize)]
pub struct NewKey {
    pub account: String,
    pub key_id: String,
    pub kind: &'static str,
    pub api_key: String,
}

#[derive(Serialize)]
pub struct KeySummary {
    pub key_id: String,
    pub kind: &'static str,
    pub created_at: String,
    pub revoked: bool,
}

#[derive(Serialize)]
pub struct AccountSummary {
    pub account: String,
    pub name: String,
    pub closed: bool,
    pub retain_hours: u32,
    pub balance: u64,
    /// Credits that open holds have taken out of the balance.
    pub held: usize,
}

#[derive(Serialize)]
pub struct Overview {
    pub account: String,
    pub name: String,
    pub closed: bool,
    pub retain_hours: u32,
    pub balance: u64,
    pub granted: u64,
    pub spent: u64,
    pub holds: Vec<OpenHold>,
    pub usage: Usage,
}

#[derive(Serialize)]
pub struct OpenHold {
    pub attempt: String,
    pub claimed_at: String,
    /// `running`, `dead`, `abandoned`, or what settling will do: `to_charge` or `to_refund`.
    pub state: &'static str,
}

pub struct Operator {
    core: Idempotency,
    store: Store,
}

impl Operator {
    pub fn new(store: Store, clock: Clock, timings: Timings) -> Self {
        let core = Idempotency::on(store.0.clone());
        let core = core.with_clock(clock).with_timings(timings);
        Self { core, store }
    }

    pub async fn create_account(
        &self,
        name: &str,
        credits: u64,
        retain_hours: u32,
    ) -> Result<NewKey, OperatorError> {
        let (shown, key) = self.generate_key(AccountId::of_name(name), KeyKind::Live);
        let created = self.store.create_account(name, credits, retain_hours, &key);
        match created.await? {
            true => Ok(shown),
            false => Err(OperatorError::NameTaken(name.to_owned())),
        }
    }

    /// With `settle`, first closes the holds of finished and abandoned attempts.
    pub async fn overview(&self, account: &str, settle: bool) -> Result<Overview, OperatorError> {
        let core = &self.core;
        let mut account = self.find(account).await?;
        if settle {
            account = self.settled(&account).await?;
        }
        let records = self.store.records_of(&account.holds).await?;
        let holds = account.holds.iter().map(|hold| OpenHold {
            attempt: hold.attempt.to_string(),
            claimed_at: hold.attempt.time().to_rfc3339(),
            state: match Fate::of(hold.attempt, records.get(&hold.record)) {
                None => self.standing(records.get(&hold.record)).name(),
                Some(Fate::Committed(notes))
                    if Bill::from_notes(&notes).is_ok_and(|bill| bill.billed) =>
                {
                    "to_charge"
                }
                Some(_) => "to_refund",
            },
        });
        Ok(Overview {
            closed: account.is_closed,
            account: account.id.to_string(),
            holds: holds.collect(),
            usage: History::current(&account).usage(Month::of(core.now()), Some(account.available)),
            name: account.name,
            retain_hours: account.retain_hours,
            balance: account.available,
            granted: account.granted,
            spent: account.spent,
        })
    }

    /// By name.
    pub async fn accounts(&self) -> Result<Vec<AccountSummary>, OperatorError> {
        let summaries = self
            .store
            .accounts()
            .await?
            .into_iter()
            .map(|it| AccountSummary {
                account: it.id.to_string(),
                name: it.name,
                closed: it.is_closed,
                retain_hours: it.retain_hours,
                balance: it.available,
                held: it.holds.len(),
            });
        Ok(summaries.collect())
    }

    /// For later scans. Those that are stored keep their own.
    pub async fn set_retention(&self, account: &str, hours: u32) -> Result<(), OperatorError> {
        let account = self.find(account).await?;
        let is_set = self.store.set_retention(account.id, hours).await?;
        is_set
            .then_some(())
            .ok_or(OperatorError::Closed(account.name))
    }

    pub async fn create_key(&self, account: &str, kind: KeyKind) -> Result<NewKey, OperatorError> {
        let account = self.find(account).await?;
        if account.is_closed {
            return Err(OperatorError::Closed(account.name));
        }
        let (shown, key) = self.generate_key(account.id, kind);
        self.store.create_key(&key).await?;
        Ok(shown)
    }

    /// Oldest first.
    pub async fn keys(&self, account: &str) -> Result<Vec<KeySummary>, OperatorError> {
        let mut keys = self.store.keys(self.find(account).await?.id).await?;
        keys.sort_by_key(|key| key.created_at);
        let summaries = keys.into_iter().map(|key| KeySummary {
            key_id: key.id,
            kind: key.kind.name(),
            created_at: key.created_at.to_rfc3339(),
            revoked: key.revoked,
        });
        Ok(summaries.collect())
    }

    pub async fn revoke_key(&self, account: &str, key_id: &str) -> Result<(), OperatorError> {
        let account = self.find(account).await?.id;
        let found = self.store.revoke_key(account, key_id).await?;
        found.then_some(()).ok_or(OperatorError::NoSuchKey)
    }

    async fn settled(&self, account: &Account) -> Result<Account, StoreError> {
        let (core, events) = (&self.core, &Events::default());
        Payer {
            core,
            account,
            events,
        }
        .settled(&self.store)
        .await
    }

    fn generate_key(&self, account: AccountId, kind: KeyKind) -> (NewKey, StoredKey) {
        let (api_key, stored) = accounts::generate_key(account, kind, self.core.now());
        let shown = NewKey {
            account: account.to_string(),
            key_id: stored.id.clone(),
            kind: kind.name(),
            api_key,
        };
        (shown, stored)
    }

    async fn find(&self, account: &str) -> Result<Account, OperatorError> {
        let found = self.store.account(resolve(account)).await?;
        found.ok_or_else(|| OperatorError::NoSuchAccount(account.to_owned()))
    }

    async fn reread(&self, id: AccountId) -> Result<Account, OperatorError> {
        let found = self.store.account(id).await?;
        found.ok_or_else(|| OperatorError::NoSuchAccount(id.to_string()))
    }
}

fn resolve(name_or_id: &str) -> AccountId {
    AccountId::parse(name_or_id).unwrap_or_else(|| AccountId::of_name(name_or_id))
}
