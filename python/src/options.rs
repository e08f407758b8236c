//! Keyword arguments as calls of the library's builders. `None` leaves an option at its default.

use std::fmt::Display;
use std::str::FromStr;
use std::sync::Arc;

use arrow_schema::SchemaRef;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyMapping, PyString};
use zeroparser::{CaptureOptions, MessageType, SchemaId};
use zeroparser_arrow::{EncoderBuilder, MappingOption, MappingOptions, MatchBy, OptionKind};

use crate::capsules::import_schema;
use crate::errors::schema_error;

type Value<'py> = Bound<'py, PyAny>;

/// The names of the mapping options, which the tests hold `DecoderOptions` against.
#[pyfunction]
pub(crate) fn mapping_options() -> Vec<&'static str> {
    MappingOptions::all().iter().map(MappingOption::name).collect()
}

/// The mapping options, and the table to fill if one is given.
pub(crate) fn mapping(options: &Bound<'_, PyDict>) -> PyResult<(MappingOptions, Option<SchemaRef>)> {
    apply((MappingOptions::new(), None), options, |(mut mapping, target), name, value| {
        if name == "target_schema" {
            return Ok((mapping, Some(Arc::new(import_schema(value)?))));
        }
        let option = MappingOptions::all().iter().find(|option| option.name() == name);
        let words = words_of(value, option.ok_or_else(|| unknown("DecoderOptions"))?.kind())?;
        mapping.set(name, words).map_err(schema_error)?;
        Ok((mapping, target))
    })
}

/// A mapping option's value as the words that the library takes, if it has the right type.
fn words_of(value: &Value<'_>, kind: OptionKind) -> PyResult<Vec<String>> {
    Ok(match kind {
        OptionKind::Switch => vec![value.extract::<bool>()?.to_string()],
        OptionKind::Number(_) => vec![value.extract::<i128>()?.to_string()],
        OptionKind::Path => vec![value.extract()?],
        OptionKind::Paths | OptionKind::Choices(_) => words(value)?,
        OptionKind::Pairs => match value.cast::<PyMapping>() {
            Ok(pairs) => {
                let pairs: Vec<(String, String)> = pairs.items()?.extract()?;
                pairs.iter().map(|(path, value)| format!("{path}={value}")).collect()
            }
            Err(_) => return Err(PyTypeError::new_err("expected a dict from paths to strings")),
        },
        _ => vec![word(value)?],
    })
}

pub(crate) fn capture(message: &MessageType, options: &Bound<'_, PyDict>) -> PyResult<CaptureOptions> {
    apply(CaptureOptions::new().with_message(message), options, |capture, name, value| {
        Ok(match name {
            "framing" => capture.with_framing(word(value)?),
            "compression" => capture.with_compression(word(value)?),
            "confluent" => capture.with_confluent(value.extract()?),
            "schema_id" => capture.with_schema_id(word::<SchemaId>(value)?),
            "message_indexes" => capture.with_message_indexes(value.extract::<Vec<u32>>()?),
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

/// Applies each option in turn, and puts its name before any error.
fn apply<B>(builder: B, options: &Bound<'_, PyDict>, set: impl Fn(B, &str, &Value<'_>) -> PyResult<B>) -> PyResult<B> {
    let py = options.py();
    options.iter().filter(|(_, value)| !value.is_none()).try_fold(builder, |builder, (name, value)| {
        set(builder, name.extract()?, &value).map_err(|error| {
            let (start, cause) = (format!("{name}: "), error.value(py).to_string());
            let message = if cause.starts_with(&start) { cause } else { start + &cause };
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
fn words(value: &Value<'_>) -> PyResult<Vec<String>> {
    match value.cast::<PyString>() {
        Ok(text) => Ok(text.to_str()?.split(',').map(str::to_owned).collect()),
        Err(_) => value.extract(),
    }
}
