//! Erasing one person's scans, and closing an account. Each step is safe to repeat,
//! and what leads to a result is removed only after it, so a rerun finishes the job.

use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use scanonce_idempotency::StoreError;
use scanonce_idempotency::protocol::{AttemptId, Fate, Record, State};

use super::{Operator, OperatorError};
use crate::audit;
use crate::scans::{Listed, StoredScans};
use crate::store::AccountId;

const POINTERS_A_QUERY: usize = 2000;
const ERASERS: usize = 16;

impl Operator {
    /// How many scans, stored or running, have this reference or else any.
    pub async fn count_scans(
        &self,
        account: &str,
        reference: Option<&str>,
    ) -> Result<usize, OperatorError> {
        let scans = self.stored_scans(self.find(account).await?.id);
        let holds_data = |it: &Record| it.state == State::Pending || it.stored_result().is_some();
        let count = async |count, it: Listed| {
            Ok(count + usize::from(it.record.as_ref().is_some_and(holds_data)))
        };
        Ok(matching(&scans, reference).try_fold(0, count).await?)
    }

    /// Erases every scan with this reference, and ends its tokens. Tells each scan's id as it goes.
    pub async fn erase(
        &self,
        account: &str,
        reference: &str,
        erased: impl Fn(AttemptId),
    ) -> Result<(), OperatorError> {
        let id = self.find(account).await?.id;
        self.erase_scans(id, Some(reference), erased).await
    }

    /// Ends the account's keys, tokens and requests, and erases its results. Its books stay.
    pub async fn close(
        &self,
        account: &str,
        erased: impl Fn(AttemptId),
    ) -> Result<(), OperatorError> {
        let id = self.find(account).await?.id;
        // From here on no credit can be held, so the holds read next are all that can still commit.
        self.store.close_account(id, self.core.now()).await?;
        let holds = self.reread(id).await?.holds;
        for record in self.store.records_of(&holds).await?.into_values() {
            let attempt = record.attempt;
            if self.stop(record).await?.is_none()
                && self.store.pointer(id, attempt).await?.is_some()
            {
                erased(attempt);
            }
        }
        for key in self.store.keys(id).await?.iter().filter(|key| !key.revoked) {
            self.store.revoke_key(id, &key.id).await?;
        }
        self.erase_scans(id, None, erased).await?;
        // Finding audits takes a search of the whole table, so only if there have been any.
        let counters = self.store.counters(&self.reread(id).await?).await?;
        if counters.iter().any(|it| it.bill.outcome == audit::OUTCOME) {
            for record in self.store.audits(id).await? {
                self.store.erase(&record).await?;
            }
        }
        Ok(())
    }

    async fn erase_scans(
        &self,
        account: AccountId,
        reference: Option<&str>,
        erased: impl Fn(AttemptId),
    ) -> Result<(), OperatorError> {
        self.store.delete_tokens(account, reference).await?;
        let scans = &self.stored_scans(account);
        let erase = async |Listed { pointer, record }| {
            if let Some(record) = record.filter(|record| record.state != State::Released) {
                if let Some(finished) = self.stop(record).await? {
                    scans.erase(&finished).await?;
                }
                erased(pointer.attempt);
            }
            self.store
                .remove_pointer(account, &pointer, reference.is_some())
                .await
        };
        matching(scans, reference)
            .try_for_each_concurrent(ERASERS, erase)
            .await?;
        // Returns the credits of the scans that were stopped.
        self.settled(&self.reread(account).await?).await?;
        Ok(())
    }

    /// Keeps a running request, and its retries, from ever storing a result. Gives
    /// the record if the request had finished first.
    async fn stop(&self, record: Record) -> Result<Option<Record>, StoreError> {
        if record.state != State::Pending {
            return Ok(Some(record));
        }
        Ok(
            match Fate::forbid(&self.store, &record, self.core.now()).await? {
                Fate::Void => None,
                Fate::Committed(_) => self
                    .store
                    .record(record.id)
                    .await?
                    .filter(|it| it.attempt == record.attempt),
            },
        )
    }

    fn stored_scans(&self, account: AccountId) -> StoredScans {
        let (store, now) = (self.store.clone(), self.core.now());
        StoredScans {
            store,
            account,
            now,
        }
    }
}

/// Every scan with this reference, or every scan, expired ones included.
fn matching(
    scans: &StoredScans,
    reference: Option<&str>,
) -> impl Stream<Item = Result<Listed, StoreError>> {
    let pages = stream::try_unfold(Some(None), move |before| async move {
        let Some(before) = before else {
            return Ok(None);
        };
        let page = scans
            .store
            .pointers(scans.account, reference, before, POINTERS_A_QUERY)
            .await?;
        Ok::<_, StoreError>(Some((scans.follow(page.pointers), page.next.map(Some))))
    });
    let all = pages
        .try_flatten()
        .map_ok(|batch| stream::iter(batch).map(Ok))
        .try_flatten();
    all.try_filter_map(move |listed: Listed| async move {
        let is_unchecked = reference.is_some() && listed.pointer.is_format_1;
        let matches = !is_unchecked || listed.summary()?.is_some_and(|it| it.is_of(reference));
        Ok(matches.then_some(listed))
    })
}
