//! Buffers that input is read into, and that come back when their records are dropped.

use std::sync::{Arc, Mutex, Weak};

use bytes::Bytes;

use crate::{Error, ErrorKind};

/// A larger buffer is freed after use, so that one large record doesn't hold memory for good.
const MAX_REUSED_BYTES: usize = 16 << 20;
/// A buffer grows only as input arrives, so that a false length takes no memory.
const MIN_GROWTH: usize = 8 << 10;
const MAX_GROWTH: usize = 1 << 20;

type Pool = Mutex<Vec<Vec<u8>>>;

/// The buffer being filled. A reused one keeps its length, so it is never zeroed again.
#[derive(Default)]
pub(super) struct Intake {
    storage: Vec<u8>,
    filled: usize,
    /// Whether the input is live: there is room at once for all that has arrived.
    is_live: bool,
    pool: Arc<Pool>,
}

impl Intake {
    pub fn new(is_live: bool) -> Self {
        Self { is_live, ..Self::default() }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.storage[..self.filled]
    }

    pub fn len(&self) -> usize {
        self.filled
    }

    /// Some room on the way to `goal` bytes in all. It is not empty while the goal is ahead.
    pub fn room(&mut self, goal: usize) -> Result<&mut [u8], Error> {
        if self.storage.is_empty() {
            self.storage = self.pool.lock().ok().and_then(|mut pool| pool.pop()).unwrap_or_default();
        }
        if self.filled == self.storage.len() {
            let growth = if self.is_live { MAX_GROWTH } else { self.filled.clamp(MIN_GROWTH, MAX_GROWTH) };
            let size = goal.min(self.filled + growth);
            if size > self.storage.capacity() {
                let capacity = goal.min(size.saturating_mul(2));
                self.storage.try_reserve_exact(capacity - self.filled).map_err(|_| {
                    Error::new(ErrorKind::Limit, format!("there is no memory for a record of over {size} bytes"))
                })?;
            }
            self.storage.resize(size, 0);
        }
        let end = goal.min(self.storage.len());
        Ok(&mut self.storage[self.filled..end])
    }

    /// Marks the first `count` bytes of the room as filled.
    pub fn advance(&mut self, count: usize) {
        self.filled += count;
    }

    /// Copies in as much of `bytes` as `goal` allows, and returns the rest.
    pub fn extend<'a>(&mut self, mut bytes: &'a [u8], goal: usize) -> Result<&'a [u8], Error> {
        while !bytes.is_empty() && self.filled < goal {
            let room = self.room(goal)?;
            let count = room.len().min(bytes.len());
            room[..count].copy_from_slice(&bytes[..count]);
            self.filled += count;
            bytes = &bytes[count..];
        }
        Ok(bytes)
    }

    /// Shares what has been filled, and starts afresh.
    pub fn freeze(&mut self) -> Bytes {
        // A few records must not hold a whole buffer.
        if self.is_live && self.filled < self.storage.len() / 2 {
            return Bytes::copy_from_slice(&self.storage[..std::mem::take(&mut self.filled)]);
        }
        let (storage, filled) = (std::mem::take(&mut self.storage), std::mem::take(&mut self.filled));
        Bytes::from_owner(Loan { storage, filled, pool: Arc::downgrade(&self.pool) })
    }
}

struct Loan {
    storage: Vec<u8>,
    filled: usize,
    pool: Weak<Pool>,
}

impl AsRef<[u8]> for Loan {
    fn as_ref(&self) -> &[u8] {
        &self.storage[..self.filled]
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        if self.storage.capacity() <= MAX_REUSED_BYTES
            && let Some(pool) = self.pool.upgrade()
            && let Ok(mut pool) = pool.lock()
        {
            pool.push(std::mem::take(&mut self.storage));
        }
    }
}
