//! The table, for a program that keeps items of its own beside the records.
//!
//! The SDK's retries are off here. They would resend a write that must be sent at
//! most once, and would not resend one that met a transaction. Every read is consistent.

mod error;
mod item;
mod schema;
mod send;
mod writes;

use std::collections::HashMap;
use std::sync::Arc;

use aws_sdk_dynamodb::Client;
use aws_sdk_dynamodb::config::StalledStreamProtectionConfig;
use aws_sdk_dynamodb::config::retry::RetryConfig;
use aws_sdk_dynamodb::types::KeysAndAttributes;
use tokio::time::Instant;

use error::Failure;
pub use error::{StoreError, StoreErrorKind};
pub use item::{ABSENT, Conditional, Item, ItemKey, as_digest, binary, number, text};
pub use send::Resend;
use send::{Backoff, Patience};
pub use writes::Write;

/// The most keys that one `BatchGetItem` takes.
pub const BATCH_SIZE: usize = 100;

/// One table. Clones share a connection pool.
#[derive(Clone)]
pub struct Table {
    client: Client,
    name: Arc<str>,
    patience: Patience,
}

impl Table {
    /// The table of this name.
    pub fn new(config: aws_sdk_dynamodb::config::Builder, name: &str) -> Self {
        // A request's calls have timeouts, so watching their throughput would only cost CPU.
        let config = config
            .retry_config(RetryConfig::disabled())
            .stalled_stream_protection(StalledStreamProtectionConfig::disabled())
            .build();
        Self {
            client: Client::from_conf(config),
            name: name.into(),
            patience: Patience::default(),
        }
    }

    /// For a request to [`call`](Self::call). It does not retry by itself.
    pub fn client(&self) -> &Client {
        &self.client
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The same table, with every call over by `deadline`.
    pub fn until(&self, deadline: Instant) -> Self {
        let mut table = self.clone();
        table.patience.deadline = Some(deadline);
        table
    }

    /// Like [`until`](Self::until), but failed calls are tried again for all of that time.
    pub fn insisting_until(&self, deadline: Instant) -> Self {
        let mut table = self.until(deadline);
        table.patience.insists = true;
        table
    }

    /// The item, if it exists.
    pub async fn get(&self, key: ItemKey) -> Result<Option<Item>, StoreError> {
        let request = self
            .client
            .get_item()
            .table_name(self.name())
            .set_key(Some(key.to_item().0))
            .consistent_read(true);
        let reply = self.call("GetItem", || request.clone().send()).await?;
        Ok(reply.item.map(Item))
    }

    /// Those of the items that exist.
    pub async fn get_many(
        &self,
        mut keys: Vec<ItemKey>,
    ) -> Result<HashMap<ItemKey, Item>, StoreError> {
        const OPERATION: &str = "BatchGetItem";
        // DynamoDB refuses a batch that names an item twice.
        keys.sort_unstable();
        keys.dedup();
        let mut wanted: Vec<_> = keys.iter().map(|key| key.to_item().0).collect();
        let mut found = HashMap::new();
        let mut backoff = Backoff::default();
        while !wanted.is_empty() {
            let batch = wanted.split_off(wanted.len().saturating_sub(BATCH_SIZE));
            let asked = batch.len();
            let batch = KeysAndAttributes::builder()
                .set_keys(Some(batch))
                .consistent_read(true)
                .build()
                .expect("the keys are set");
            let request = self
                .client
                .batch_get_item()
                .request_items(self.name(), batch);
            let reply = self.call(OPERATION, || request.clone().send()).await?;
            for item in reply.responses.into_iter().flatten().flat_map(|(_, v)| v) {
                let item = Item(item);
                found.insert(item.key()?, item);
            }
            // A key that was not processed says nothing about whether its item exists.
            let unprocessed = reply.unprocessed_keys.into_iter().flatten();
            let unprocessed: Vec<_> = unprocessed.flat_map(|(_, rest)| rest.keys).collect();
            if unprocessed.len() < asked {
                backoff = Backoff::default();
            }
            if !unprocessed.is_empty() && !backoff.pause(self.patience).await {
                let failure = Failure::new(StoreErrorKind::Throttled, "keys left unprocessed");
                return Err(self.error(OPERATION, failure));
            }
            wanted.extend(unprocessed);
        }
        Ok(found)
    }
}
