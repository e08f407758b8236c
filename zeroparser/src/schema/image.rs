//! Descriptor sets as tools save them: compressed, or as JSON. A buf image is a descriptor set too.

use std::borrow::Cow;
use std::io::Read;

use super::{SchemaError, SchemaErrorKind};
use crate::framing::{compression_of, decompressed};

/// A compressed schema may grow this many times, or to `ALWAYS_ALLOWED`. A definition can be two bytes
/// and takes hundreds in memory, so a small file could otherwise fill it.
const MAX_GROWTH: usize = 50;
const ALWAYS_ALLOWED: usize = 4 << 20;

/// The bytes, out of any compression that they begin like.
pub(super) fn unpacked(bytes: &[u8]) -> Result<Cow<'_, [u8]>, SchemaError> {
    let Some(compression) = compression_of(bytes) else { return Ok(bytes.into()) };
    let invalid = |cause: &dyn std::fmt::Display| {
        SchemaError::new(SchemaErrorKind::Invalid, format!("the schema doesn't decompress as {compression}: {cause}"))
    };
    let (reader, mut plain) = (decompressed(compression, bytes).map_err(|error| invalid(&error))?, Vec::new());
    let limit = bytes.len().saturating_mul(MAX_GROWTH).max(ALWAYS_ALLOWED);
    reader.take(limit as u64 + 1).read_to_end(&mut plain).map_err(|error| invalid(&error))?;
    if plain.len() > limit {
        let cause = format!(
            "the schema decompresses to more than the limit of {MAX_GROWTH} times its size; decompress it first"
        );
        return Err(SchemaError::new(SchemaErrorKind::Limit, cause));
    }
    Ok(plain.into())
}

/// The encoded form of a descriptor set that is in JSON or in text format. `None` if the text is neither.
#[cfg(feature = "proto")]
pub(super) fn from_text(text: &[u8]) -> Option<Result<Vec<u8>, SchemaError>> {
    use crate::{JsonParser, Schema, TextParser};
    let start = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text).trim_ascii_start();
    let is_json = start.starts_with(b"{");
    (is_json || start.starts_with(b"file")).then(|| {
        let set = Schema::built_in(&["google/protobuf/descriptor.proto"])?.message("FileDescriptorSet")?;
        // Custom options and buf's own fields are not in `descriptor.proto`.
        let mut encoded = Vec::new();
        let parsed = match is_json {
            true => JsonParser::new(&set).with_ignore_unknown(true).parse(text, &mut encoded),
            false => TextParser::new(&set).with_ignore_unknown(true).parse(text, &mut encoded),
        };
        parsed.map(|()| encoded).map_err(|error| {
            SchemaError::new(SchemaErrorKind::Invalid, format!("not a descriptor set: {error}")).caused_by(error)
        })
    })
}
