//! Translates an options object to the libraries' builders.

use std::fmt::Display;
use std::str::FromStr;

use serde_json::{Map, Value};
use zeroparser::{CaptureOptions, MessageType, SchemaId};
use zeroparser_arrow::{DecoderBuilder, MetaColumn};

use crate::failure::Failure;

/// The options that have not been taken yet. Any that are left at the end are a mistake.
pub struct Options(Map<String, Value>);

/// Reads one option's value, or says what it should have been.
pub type Reader<T> = fn(&Value) -> Result<T, String>;

impl Options {
    pub fn parse(json: &str) -> Result<Self, Failure> {
        match serde_json::from_str(json) {
            Ok(Value::Object(options)) => Ok(Self(options)),
            _ => Err(Failure::usage("options must be a plain object".into())),
        }
    }

    pub fn take<T>(&mut self, name: &str, read: Reader<T>) -> Result<Option<T>, Failure> {
        self.0.remove(name).map(|value| read(&value)).transpose().map_err(|cause| wrong(name, &cause))
    }

    /// Passes the option, if it is given, to a builder's method.
    pub fn apply<B, T>(&mut self, builder: B, name: &str, read: Reader<T>, set: fn(B, T) -> B) -> Result<B, Failure> {
        Ok(match self.take(name, read)? {
            Some(value) => set(builder, value),
            None => builder,
        })
    }

    pub fn finish(self) -> Result<(), Failure> {
        let unknown = self.0.keys().next();
        unknown.map_or(Ok(()), |name| Err(Failure::usage(format!("this call has no option {name:?}"))))
    }

    pub fn capture(&mut self) -> Result<CaptureOptions, Failure> {
        let mut capture = CaptureOptions::new();
        capture = self.apply(capture, "framing", word, CaptureOptions::with_framing)?;
        capture = self.apply(capture, "compression", word, CaptureOptions::with_compression)?;
        capture = self.apply(capture, "confluent", flag, CaptureOptions::with_confluent)?;
        capture = self.apply(capture, "schemaId", schema_id, CaptureOptions::with_schema_id)?;
        self.apply(capture, "maxRecordBytes", positive, CaptureOptions::with_max_record_bytes)
    }

    pub fn decoder(&mut self, message: &MessageType) -> Result<DecoderBuilder, Failure> {
        let mut builder = DecoderBuilder::new(message);
        // First, so that the options that it stands for can override it.
        if self.take("lossless", flag)? == Some(true) {
            builder = builder.with_lossless();
        }
        builder = self.apply(builder, "rows", word::<String>, DecoderBuilder::with_rows)?;
        builder = self.apply(builder, "select", words::<String>, DecoderBuilder::with_select)?;
        builder = self.apply(builder, "keep", words::<String>, DecoderBuilder::with_keep)?;
        builder = self.apply(builder, "meta", words::<MetaColumn>, DecoderBuilder::with_meta)?;
        builder = self.apply(builder, "flatten", flag, DecoderBuilder::with_flatten)?;
        builder = self.apply(builder, "unsigned", word, DecoderBuilder::with_unsigned)?;
        builder = self.apply(builder, "strings", word, DecoderBuilder::with_strings)?;
        builder = self.apply(builder, "enums", word, DecoderBuilder::with_enums)?;
        builder = self.apply(builder, "defaults", word, DecoderBuilder::with_defaults)?;
        builder = self.apply(builder, "oneofCase", flag, DecoderBuilder::with_oneof_case)?;
        builder = self.apply(builder, "timeUnit", word, DecoderBuilder::with_time_unit)?;
        builder = self.apply(builder, "wellKnown", word, DecoderBuilder::with_well_known)?;
        builder = self.apply(builder, "recursion", count, DecoderBuilder::with_recursion)?;
        builder = self.apply(builder, "recursiveAs", word, DecoderBuilder::with_recursive_as)?;
        builder = self.apply(builder, "unknown", word, DecoderBuilder::with_unknown)?;
        builder = self.apply(builder, "invalidUtf8", word, DecoderBuilder::with_invalid_utf8)?;
        builder = self.apply(builder, "batchRows", positive, DecoderBuilder::with_batch_rows)?;
        builder = self.apply(builder, "maxDepth", count, DecoderBuilder::with_max_depth)?;
        builder = self.apply(builder, "maxColumns", positive, DecoderBuilder::with_max_columns)?;
        self.apply(builder, "maxBatchMemory", positive, DecoderBuilder::with_max_batch_memory)
    }
}

fn wrong(name: &str, cause: &str) -> Failure {
    Failure::usage(format!("option {name}: {cause}"))
}

fn flag(value: &Value) -> Result<bool, String> {
    value.as_bool().ok_or_else(|| "expected true or false".into())
}

/// A count past what 32 bits hold is as good as no limit.
pub fn count(value: &Value) -> Result<usize, String> {
    let count = value.as_u64().ok_or("expected a whole number from 0 up")?;
    Ok(count.try_into().unwrap_or(usize::MAX))
}

fn positive(value: &Value) -> Result<usize, String> {
    count(value).ok().filter(|&count| count > 0).ok_or_else(|| "expected a whole number from 1 up".into())
}

fn word<T: FromStr<Err: Display>>(value: &Value) -> Result<T, String> {
    value.as_str().ok_or("expected a string")?.parse().map_err(|error: T::Err| error.to_string())
}

fn words<T: FromStr<Err: Display>>(value: &Value) -> Result<Vec<T>, String> {
    value.as_array().ok_or("expected an array of strings")?.iter().map(word).collect()
}

fn schema_id(value: &Value) -> Result<SchemaId, String> {
    if value.is_number() { word(&value.to_string().into()) } else { word(value) }
}

/// Whether `onError` says to skip.
pub fn skips(value: &Value) -> Result<bool, String> {
    either(value, "skip", "stop")
}

/// Whether ProtoJSON's `invalidUtf8` says to escape.
pub fn escapes(value: &Value) -> Result<bool, String> {
    either(value, "escape", "error")
}

fn either(value: &Value, yes: &str, no: &str) -> Result<bool, String> {
    if value == yes || value == no { Ok(value == yes) } else { Err(format!("expected {yes} or {no}")) }
}
