//! Reads fields without a type: those that go by their number, and those that are skipped.

use super::tokens::Tokens;
use crate::Error;
use crate::json::descend;
use crate::wire::WireType;
use crate::wire::envelope::{Envelope, write_number, write_tag};

const FIELD_NUMBER: &str = "a field number from 1 to 536870911";

pub(super) fn field_number(tokens: &mut Tokens) -> Result<u32, Error> {
    let start = *tokens;
    let number = tokens.word().and_then(|word| word.parse().ok());
    number.filter(|number| (1..1 << 29).contains(number)).ok_or_else(|| start.expected(FIELD_NUMBER))
}

/// Encodes the value that follows a field's number. Its spelling gives its wire type.
pub(super) fn numbered(tokens: &mut Tokens, number: u32, levels: usize, out: &mut Vec<u8>) -> Result<(), Error> {
    let (has_colon, at) = (tokens.eat(b':'), tokens.at);
    let Some(end) = tokens.open() else {
        return if has_colon { scalar(tokens, number, out) } else { Err(tokens.expected("\":\" or \"{\"")) };
    };
    let levels = descend(levels).map_err(|error| error.at(at))?;
    let envelope = if end == b'>' { Envelope::group(out, number) } else { Envelope::length(out, number) };
    while !tokens.closes(Some(end))? {
        let inner = field_number(tokens)?;
        numbered(tokens, inner, levels, out).map_err(|error| error.within(&inner.to_string()))?;
        tokens.end_field();
    }
    envelope.close(out);
    Ok(())
}

fn scalar(tokens: &mut Tokens, number: u32, out: &mut Vec<u8>) -> Result<(), Error> {
    if tokens.is_at_string() {
        let envelope = Envelope::length(out, number);
        tokens.string(out)?;
        envelope.close(out);
        return Ok(());
    }
    let start = *tokens;
    let read = tokens.signed().and_then(|signed| {
        let wire_type = match signed.word.strip_prefix("0x").or(signed.word.strip_prefix("0X")).map(str::len) {
            None => WireType::Varint,
            Some(8) if !signed.is_negative => WireType::Fixed32,
            Some(16) if !signed.is_negative => WireType::Fixed64,
            Some(_) => return None,
        };
        Some((wire_type, signed.integer().filter(|&value| value >= i64::MIN.into())? as u64))
    });
    let (wire_type, bits) = read.ok_or_else(|| start.expected("an integer, 0x and 8 or 16 hex digits, or a string"))?;
    write_tag(out, wire_type, number);
    write_number(out, wire_type, bits);
    Ok(())
}

/// Passes the value or the list that follows a field's name.
pub(super) fn skip(tokens: &mut Tokens, levels: usize) -> Result<(), Error> {
    let has_colon = tokens.eat(b':');
    if !tokens.eat(b'[') {
        return skip_value(tokens, has_colon, levels);
    }
    let mut is_first = true;
    while tokens.has_element(std::mem::take(&mut is_first))? {
        skip_value(tokens, has_colon, levels)?;
    }
    Ok(())
}

fn skip_value(tokens: &mut Tokens, has_colon: bool, levels: usize) -> Result<(), Error> {
    let start = *tokens;
    let Some(end) = tokens.open() else {
        return match has_colon {
            false => Err(start.expected("\":\" or \"{\"")),
            true if tokens.is_at_string() => tokens.string(&mut Vec::new()),
            true => tokens.signed().map(drop).ok_or_else(|| start.expected("a value")),
        };
    };
    let levels = descend(levels).map_err(|error| error.at(start.at))?;
    while !tokens.closes(Some(end))? {
        if tokens.peek() == Some(b'[') {
            tokens.bracketed()?;
        } else if tokens.word().is_none() {
            return Err(tokens.expected("a field's name"));
        }
        skip(tokens, levels)?;
        tokens.end_field();
    }
    Ok(())
}
