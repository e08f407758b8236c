//! Conversions from what a store holds to the column's Arrow type.

mod enums;
mod scalars;
mod time;

pub(crate) use enums::Names;
pub(crate) use scalars::{Fill, Relayout, Unwrap, WasPresent, Widen, layout};
pub(crate) use time::Time;
