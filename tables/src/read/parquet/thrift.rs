//! Just enough of Thrift's compact protocol to size up a schema or a page before the `parquet` crate takes memory for it.

use std::io::{self, Read};

use crate::error::{Error, Result};
use crate::read::damaged;

const STOP: u8 = 0;
/// A Boolean field's value is its type.
pub(super) const TRUE: u8 = 1;
const FALSE: u8 = 2;
pub(super) const I32: u8 = 5;
pub(super) const BINARY: u8 = 8;
pub(super) const LIST: u8 = 9;
pub(super) const STRUCT: u8 = 12;

/// Parquet's own structures nest less than ten deep.
const DEEPEST: usize = 64;

pub(super) struct Thrift<R> {
    bytes: R,
    /// The bytes read so far.
    pub position: u64,
}

pub(super) fn malformed() -> Error {
    damaged("the Parquet metadata is damaged or encrypted")
}

impl<R: Read> Thrift<R> {
    pub fn new(bytes: R) -> Self {
        Self { bytes, position: 0 }
    }

    fn byte(&mut self) -> Result<u8> {
        let mut byte = [0];
        if self.bytes.read(&mut byte)? == 0 {
            return Err(malformed());
        }
        self.position += 1;
        Ok(byte[0])
    }

    pub fn varint(&mut self) -> Result<u64> {
        let mut value = 0;
        for shift in (0..64).step_by(7) {
            let byte = self.byte()?;
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(value);
            }
        }
        Err(malformed())
    }

    pub fn zigzag(&mut self) -> Result<i64> {
        self.varint().map(|value| (value >> 1) as i64 ^ -((value & 1) as i64))
    }

    /// A 32-bit integer that can't be negative.
    pub fn count(&mut self) -> Result<u64> {
        let count = self.zigzag()?;
        (0..=i32::MAX.into()).contains(&count).then_some(count as u64).ok_or_else(malformed)
    }

    /// The id and type of a struct's field that follows the one with id `last`.
    pub fn field(&mut self, last: i64) -> Result<Option<(i64, u8)>> {
        let header = self.byte()?;
        Ok(match (header >> 4, header & 15) {
            (_, STOP) => None,
            (0, kind) => Some(((self.zigzag()? as i16).into(), kind)),
            (step, kind) => Some((last + i64::from(step), kind)),
        })
    }

    /// Hands each field of a struct to `read`, with its id and type.
    pub fn fields(&mut self, mut read: impl FnMut(&mut Self, i64, u8) -> Result<()>) -> Result<()> {
        let mut last = 0;
        while let Some((id, kind)) = self.field(last)? {
            read(self, id, kind)?;
            last = id;
        }
        Ok(())
    }

    /// A list's length, and the type of its elements.
    pub fn list(&mut self) -> Result<(u64, u8)> {
        let header = self.byte()?;
        Ok((if header >> 4 == 15 { self.varint()? } else { u64::from(header >> 4) }, header & 15))
    }

    /// Passes over a string, and gives its length.
    pub fn binary(&mut self) -> Result<u64> {
        let length = self.varint()?;
        self.pass(length).map(|()| length)
    }

    fn pass(&mut self, length: u64) -> Result<()> {
        let passed = io::copy(&mut self.bytes.by_ref().take(length), &mut io::sink())?;
        self.position += passed;
        if passed == length { Ok(()) } else { Err(malformed()) }
    }

    /// Passes over a field's value.
    pub fn skip(&mut self, kind: u8) -> Result<()> {
        self.skip_within(kind, DEEPEST)
    }

    fn skip_within(&mut self, kind: u8, levels: usize) -> Result<()> {
        let levels = levels.checked_sub(1).ok_or_else(malformed)?;
        match kind {
            TRUE | FALSE => Ok(()),
            3 => self.pass(1),
            4..=6 => self.varint().map(drop),
            7 => self.pass(8),
            BINARY => self.binary().map(drop),
            LIST => match self.list()? {
                (length, TRUE | FALSE) => self.pass(length),
                (length, kind) => (0..length).try_for_each(|_| self.skip_within(kind, levels)),
            },
            STRUCT => self.fields(|thrift, _, kind| thrift.skip_within(kind, levels)),
            _ => Err(malformed()),
        }
    }
}
