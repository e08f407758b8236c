//! Records of any message: regular, irregular, damaged, or plain noise.

use arbitrary::{Result, Unstructured};
use zeroparser::internal::wire::WireType;
use zeroparser::{Field, Kind, MessageType};
use zeroparser_corpus::wire::{bytes_field, number_field, varint};

const DEEPEST: usize = 5;

/// From 1 to 4 records.
pub fn records(input: &mut Unstructured, message: &MessageType) -> Result<Vec<Vec<u8>>> {
    let mut records = vec![record(input, message)?];
    while records.len() < 4 && !input.is_empty() {
        records.push(record(input, message)?);
    }
    Ok(records)
}

pub fn record(input: &mut Unstructured, message: &MessageType) -> Result<Vec<u8>> {
    let style = input.int_in_range(0..=9)?;
    if style == 9 {
        return noise(input, 200);
    }
    let mut record = Writer { input, is_regular: style < 4, fields_left: 150 }.message(message, 0)?;
    if style == 8 {
        damage(input, &mut record)?;
    }
    Ok(record)
}

/// Up to `most` bytes of the input as they are.
pub fn noise(input: &mut Unstructured, most: usize) -> Result<Vec<u8>> {
    let length = input.int_in_range(0..=most)?.min(input.len());
    Ok(input.bytes(length)?.to_vec())
}

/// Changes, inserts, repeats or removes bytes in a few places.
pub fn damage(input: &mut Unstructured, bytes: &mut Vec<u8>) -> Result<()> {
    for _ in 0..input.int_in_range(1..=3)? {
        let at = input.int_in_range(0..=bytes.len())?;
        let end = bytes.len().min(at + input.int_in_range(1..=24)?);
        match input.int_in_range(0..=5)? {
            0 | 1 if at < bytes.len() => bytes[at] = input.arbitrary()?,
            2 => bytes.truncate(at),
            3 => drop(bytes.drain(at..end)),
            4 => drop(bytes.splice(at..at, bytes[at..end].to_vec())),
            _ => drop(bytes.splice(at..at, noise(input, 24)?)),
        }
    }
    Ok(())
}

struct Writer<'a, 'i> {
    input: &'a mut Unstructured<'i>,
    /// A regular record is what a serialiser writes, and what fast paths are made for.
    is_regular: bool,
    fields_left: usize,
}

impl Writer<'_, '_> {
    fn is_odd(&mut self, one_in: u8) -> Result<bool> {
        Ok(!self.is_regular && self.input.int_in_range(1..=one_in)? == one_in)
    }

    fn message(&mut self, message: &MessageType, depth: usize) -> Result<Vec<u8>> {
        let mut fields: Vec<_> = message.fields().collect();
        fields.sort_by_key(Field::number);
        let mut out = Vec::new();
        for next in 0..if self.is_regular { fields.len() } else { self.input.int_in_range(0..=8)? } {
            if self.fields_left == 0 || depth > DEEPEST || self.input.is_empty() {
                break;
            }
            self.fields_left -= 1;
            if self.is_regular {
                if self.input.ratio(4, 5)? {
                    self.field(&fields[next], message, depth, &mut out)?;
                }
            } else if fields.is_empty() || self.is_odd(10)? {
                let number = self.input.int_in_range(1..=40)?;
                let (start, end) = (WireType::StartGroup.tag(number), WireType::EndGroup.tag(number));
                out.extend(match self.input.int_in_range(0..=2)? {
                    0 => number_field(number, self.number()?),
                    1 => bytes_field(number, noise(self.input, 6)?),
                    _ => [varint(start.into()), number_field(1, 1), varint(end.into())].concat(),
                });
            } else {
                let field = self.input.choose(&fields)?;
                self.field(field, message, depth, &mut out)?;
            }
        }
        Ok(out)
    }

    fn field(&mut self, field: &Field, owner: &MessageType, depth: usize, out: &mut Vec<u8>) -> Result<()> {
        let (number, wire_type) = (field.number(), field.kind().wire_type());
        let is_number = !matches!(wire_type, WireType::Length | WireType::StartGroup);
        let count = match field.is_repeated() {
            false => 1,
            true if is_number => *self.input.choose(&[1, 0, 2, 3, 9, 40])?,
            true => *self.input.choose(&[1, 2, 2, 3, 3, 10])?,
        };
        if field.is_repeated() && is_number && field.is_packed() != self.is_odd(3)? {
            let values: Result<Vec<_>> = (0..count).map(|_| self.value(field, depth)).collect();
            return self.delimited(number, &values?.concat(), out);
        }
        for _ in 0..count {
            let value = self.value(field, depth)?;
            if owner.is_message_set() && !self.is_odd(4)? {
                let mut parts = [number_field(2, number.into()), bytes_field(3, value)];
                parts.rotate_left(self.is_odd(2)?.into());
                out.extend([&[0x0b], &parts.concat()[..], &[0x0c]].concat());
            } else if wire_type == WireType::Length {
                self.delimited(number, &value, out)?;
            } else {
                out.extend([self.varint(wire_type.tag(number).into(), 5)?, value].concat());
                if wire_type == WireType::StartGroup {
                    out.extend(self.varint(WireType::EndGroup.tag(number).into(), 5)?);
                }
            }
        }
        Ok(())
    }

    fn delimited(&mut self, number: u32, body: &[u8], out: &mut Vec<u8>) -> Result<()> {
        out.extend(self.varint(WireType::Length.tag(number).into(), 5)?);
        out.extend(self.varint(body.len() as u64, 5)?);
        out.extend(body);
        Ok(())
    }

    fn value(&mut self, field: &Field, depth: usize) -> Result<Vec<u8>> {
        if let Some(message) = field.message_type() {
            return self.message(&message, depth + 1);
        }
        Ok(match (field.kind(), field.kind().wire_type()) {
            (Kind::String, _) if !self.is_odd(12)? => {
                let letter =
                    self.input.choose(&["a", "b", "é", "\"", "\u{1f600}", "\0", "t/google.protobuf.Duration"])?;
                letter.repeat(*self.input.choose(&[1, 0, 1, 2, 3, 8, 13, 16, 32, 33, 130])?).into()
            }
            (_, WireType::Length) => noise(self.input, 12)?,
            (Kind::Float, _) => (self.real()? as f32).to_le_bytes().into(),
            (Kind::Double, _) => self.real()?.to_le_bytes().into(),
            (_, WireType::Fixed32) => (self.number()? as u32).to_le_bytes().into(),
            (_, WireType::Fixed64) => self.number()?.to_le_bytes().into(),
            _ => {
                let number = self.number()?;
                self.varint(number, 10)?
            }
        })
    }

    fn number(&mut self) -> Result<u64> {
        Ok(match self.input.int_in_range(0..=199_u64)? {
            small @ ..100 => small % 3,
            bits @ ..164 => (1 << (bits - 100)) - self.input.int_in_range(0..=1)?,
            negative @ ..180 => (163 - negative as i64) as u64,
            _ => self.input.arbitrary()?,
        })
    }

    fn real(&mut self) -> Result<f64> {
        let usual = [1.5, 0.0, -0.0, 0.1, 1e21, f32::MAX.into(), f64::INFINITY, f64::NAN];
        if self.input.ratio(2, 3)? { self.input.choose(&usual).copied() } else { self.input.arbitrary() }
    }

    /// A varint, now and then padded to at most `longest` bytes.
    fn varint(&mut self, value: u64, longest: usize) -> Result<Vec<u8>> {
        let mut bytes = varint(value);
        if self.is_odd(12)? {
            for last in bytes.len() - 1..self.input.int_in_range(1..=longest)? - 1 {
                bytes[last] |= 0x80;
                bytes.push(0);
            }
        }
        Ok(bytes)
    }
}
