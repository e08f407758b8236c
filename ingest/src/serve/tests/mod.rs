//! What the server's tests share. Those that need a client are in `ingest/clients/`.

mod landing;

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array, RecordBatch};
use fastrand::Rng;

/// How many seeds a property is tried on. `ZEROPARSER_SEEDS` asks for another number.
pub fn seeds(usual: u64) -> u64 {
    std::env::var("ZEROPARSER_SEEDS").map_or(usual, |seeds| seeds.parse().unwrap())
}

/// A batch with the one column `id`.
pub fn ids(ids: Range<i64>) -> RecordBatch {
    RecordBatch::try_from_iter_with_nullable([("id", Arc::new(Int64Array::from_iter_values(ids)) as ArrayRef, true)])
        .unwrap()
}

/// `bytes` with a few changed, added, repeated or left out.
pub fn damage(bytes: &[u8], rng: &mut Rng) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    for _ in 0..rng.usize(1..4) {
        let Some(at) = rng.choice(0..bytes.len()) else { break };
        let end = bytes.len().min(at + rng.usize(1..12));
        match rng.u8(..8) {
            0 => bytes.truncate(at),
            1 => drop(bytes.drain(at..end)),
            2 => drop(bytes.splice(at..at, bytes[at..end].to_vec())),
            3 => bytes[at..end].fill([0, 0x7f, 0xff][rng.usize(..3)]),
            4 => bytes[at] = rng.u8(..),
            _ => bytes[at] ^= 1 << rng.u8(..8),
        }
    }
    bytes
}
