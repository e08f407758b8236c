//! Keyword arguments as calls of the library's builders. `None` leaves an option at its default.

use std::fmt::Display;
use std::str::FromStr;
use std::sync::Arc;

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};
use zeroparser::{CaptureOptions, MessageType, SchemaId};
use zeroparser_arrow::{DecoderBuilder, EncoderBuilder, MatchBy};

use crate::capsules::import_schema;

type Value<'py> = Bound<'py, PyAny>;

pub(crate) fn decoder(message: &MessageType, options: &Bound<'_, PyDict>) -> PyResult<DecoderBuilder> {
    let mut builder = DecoderBuilder::new(message);
    // It comes first wherever it is written, so that the other options refine it.
    if given(options, "lossless")?.map_or(Ok(false), |value| value.is_truthy())? {
        builder = builder.with_lossless();
    }
    apply(builder, options, |builder, name, value| {
        Ok(match name {
            "rows" => builder.with_rows(value.extract::<String>()?),
            "select" => builder.with_select(words::<String>(value)?),
            "keep" => builder.with_keep(words::<String>(value)?),
            "meta" => builder.with_meta(words(value)?),
            "flatten" => builder.with_flatten(value.extract()?),
            "unsigned" => builder.with_unsigned(word(value)?),
            "strings" => builder.with_strings(word(value)?),
            "enums" => builder.with_enums(word(value)?),
            "defaults" => builder.with_defaults(word(value)?),
            "oneof_case" => builder.with_oneof_case(value.extract()?),
            "time_unit" => builder.with_time_unit(word(value)?),
            "well_known" => builder.with_well_known(word(value)?),
            "recursion" => builder.with_recursion(value.extract()?),
            "recursive_as" => builder.with_recursive_as(word(value)?),
            "unknown" => builder.with_unknown(word(value)?),
            "invalid_utf8" => builder.with_invalid_utf8(word(value)?),
            "lossless" => value.extract::<bool>().map(|_| builder)?,
            "target_schema" => builder.with_target_schema(Arc::new(import_schema(value)?)),
            "batch_rows" => builder.with_batch_rows(positive(value)?),
            "max_depth" => builder.with_max_depth(value.extract()?),
            "max_columns" => builder.with_max_columns(positive(value)?),
            "max_batch_memory" => builder.with_max_batch_memory(positive(value)?),
            _ => return Err(unknown("DecoderOptions")),
        })
    })
}

pub(crate) fn capture(capture: CaptureOptions, options: &Bound<'_, PyDict>) -> PyResult<CaptureOptions> {
    apply(capture, options, |capture, name, value| {
        Ok(match name {
            "framing" => capture.with_framing(word(value)?),
            "compression" => capture.with_compression(word(value)?),
            "confluent" => capture.with_confluent(value.extract()?),
            "schema_id" => capture.with_schema_id(word::<SchemaId>(value)?),
            "topic" => capture.with_topic(value.extract::<String>()?),
            "max_record_bytes" => capture.with_max_record_bytes(positive(value)?),
            _ => return Err(unknown("CaptureOptions")),
        })
    })
}

/// The builder, and the id to write in a Confluent header.
pub(crate) fn encoder(
    message: &MessageType,
    options: &Bound<'_, PyDict>,
) -> PyResult<(EncoderBuilder, Option<SchemaId>)> {
    apply((EncoderBuilder::new(message), None), options, |(builder, id), name, value| {
        let builder = match name {
            "confluent_id" => return Ok((builder, Some(word(value)?))),
            "match_by" => builder.with_match_by(match_by(value)?),
            "ignore_extra_columns" => builder.with_ignore_extra_columns(value.extract()?),
            "time_unit" => builder.with_time_unit(word(value)?),
            "max_depth" => builder.with_max_depth(value.extract()?),
            "max_batch_memory" => builder.with_max_batch_memory(positive(value)?),
            _ => return Err(unknown("EncoderOptions")),
        };
        Ok((builder, id))
    })
}

/// The value of an option, unless it is left at its default.
pub(crate) fn given<'py>(options: &Bound<'py, PyDict>, name: &str) -> PyResult<Option<Value<'py>>> {
    Ok(options.get_item(name)?.filter(|value| !value.is_none()))
}

/// Applies each option in turn, and puts its name before any error.
fn apply<B>(builder: B, options: &Bound<'_, PyDict>, set: impl Fn(B, &str, &Value<'_>) -> PyResult<B>) -> PyResult<B> {
    let py = options.py();
    options.iter().filter(|(_, value)| !value.is_none()).try_fold(builder, |builder, (name, value)| {
        set(builder, name.extract()?, &value).map_err(|error| {
            let message = format!("{name}: {}", error.value(py));
            if error.is_instance_of::<PyTypeError>(py) {
                PyTypeError::new_err(message)
            } else {
                PyValueError::new_err(message)
            }
        })
    })
}

fn unknown(list: &str) -> PyErr {
    PyTypeError::new_err(format!("no such option; zeroparser.{list} lists them"))
}

fn match_by(value: &Value<'_>) -> PyResult<MatchBy> {
    match word::<String>(value)?.to_lowercase().as_str() {
        "name" => Ok(MatchBy::Name),
        "number" => Ok(MatchBy::Number),
        other => Err(PyValueError::new_err(format!("{other:?} is not one of name, number"))),
    }
}

fn positive(value: &Value<'_>) -> PyResult<usize> {
    Some(value.extract()?).filter(|&number| number > 0).ok_or_else(|| PyValueError::new_err("it must be at least 1"))
}

fn parse<T: FromStr<Err: Display>>(text: &str) -> PyResult<T> {
    text.trim().parse().map_err(|error: T::Err| PyValueError::new_err(error.to_string()))
}

pub(crate) fn word<T: FromStr<Err: Display>>(value: &Value<'_>) -> PyResult<T> {
    parse(value.str()?.to_str()?)
}

/// A sequence of strings, or one string with commas as on the command line.
pub(crate) fn words<T: FromStr<Err: Display>>(value: &Value<'_>) -> PyResult<Vec<T>> {
    match value.cast::<PyString>() {
        Ok(text) => text.to_str()?.split(',').map(parse).collect(),
        Err(_) => value.extract::<Vec<String>>()?.iter().map(|text| parse(text)).collect(),
    }
}
