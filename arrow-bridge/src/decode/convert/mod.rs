//! Conversions from what a store holds to the column's Arrow type.

mod digits;
mod entries;
mod enums;
mod epoch;
mod scalars;
mod time;

pub(crate) use digits::{Hex, UUID_BYTES, Uuid};
pub(crate) use entries::{KeyAndValue, Surplus};
pub(crate) use enums::Names;
pub(crate) use epoch::Epoch;
pub(crate) use scalars::{Fill, Relayout, Unwrap, WasPresent, Widen, layout};
pub(crate) use time::Time;
