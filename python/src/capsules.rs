//! Arrow's PyCapsule interface, in both directions. No buffer is copied.
//!
//! A capsule's name promises which struct of Arrow's C interface it holds, and that its pointers lead
//! to buffers of the stated lengths. Nothing can check that promise, so taking one is the crate's only
//! `unsafe`. What the buffers hold is checked.

use std::ffi::{CStr, c_int};
use std::fmt::Display;

use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema, from_ffi_and_data_type};
use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use arrow_array::{Array, ArrayRef, RecordBatchReader, new_empty_array};
use arrow_schema::{DataType, Field, Schema};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::checked::{Checker, Chunk};
use crate::errors::arrow_error;
use crate::null_columns;

pub(crate) type Capsule<'py> = Bound<'py, PyCapsule>;

/// The levels of an imported type. A list of structs takes two, so this holds the deepest `max_depth`.
const DEEPEST: usize = 1024;

/// The chunks of an Arrow array or stream, at least one. `None` if `object` is neither.
#[expect(unsafe_code)]
pub(crate) fn import_chunks(object: &Bound<'_, PyAny>) -> PyResult<Option<Vec<Chunk>>> {
    // As one array, our own result would be copied together.
    if let Ok(decoded) = object.cast::<crate::results::Decoded>() {
        return Ok(Some(decoded.get().chunks.iter().cloned().map(Chunk::from).collect()));
    }
    if let Some(export) = object.getattr_opt("__arrow_c_array__")? {
        let (schema, capsule): (Capsule<'_>, Capsule<'_>) = export.call0()?.extract()?;
        let (schema, pointer) = (take_schema(&schema)?, capsule.pointer_checked(Some(c"arrow_array"))?);
        // SAFETY: the capsule is alive and holds an `ArrowArray`. This leaves a released one in its place.
        let array = unsafe { FFI_ArrowArray::from_raw(pointer.as_ptr().cast()) };
        if array.is_released() {
            return Err(consumed("array"));
        }
        let data_type = type_of(&schema)?;
        // SAFETY: the array came with this schema from one call, and is not released.
        let import = move || unsafe { import_array(array, &schema, &data_type, &mut Checker::default()) };
        return Ok(Some(vec![object.py().detach(import)?]));
    }
    let Some(export) = object.getattr_opt("__arrow_c_stream__")? else { return Ok(None) };
    let capsule: Capsule<'_> = export.call0()?.extract()?;
    let pointer = capsule.pointer_checked(Some(c"arrow_array_stream"))?;
    // SAFETY: the capsule is alive and holds an `ArrowArrayStream`. This leaves a released one in its place.
    let stream = unsafe { FFI_ArrowArrayStream::from_raw(pointer.as_ptr().cast()) };
    // A producer may run Python on other threads while we wait for it.
    object.py().detach(|| import_stream(stream)).map(Some)
}

/// Arrow's own reader of streams would build each array before it is checked.
#[expect(unsafe_code)]
fn import_stream(mut stream: FFI_ArrowArrayStream) -> PyResult<Vec<Chunk>> {
    let (Some(_), Some(get_schema), Some(get_next)) = (stream.release(), stream.get_schema(), stream.get_next()) else {
        return Err(consumed("stream"));
    };
    let mut schema = FFI_ArrowSchema::empty();
    // SAFETY: the callback is this stream's, which is not released.
    check_status(unsafe { get_schema(&raw mut stream, &raw mut schema) }, &mut stream)?;
    let (data_type, mut checker, mut chunks) = (type_of(&schema)?, Checker::default(), Vec::new());
    loop {
        let mut array = FFI_ArrowArray::empty();
        // SAFETY: as above.
        check_status(unsafe { get_next(&raw mut stream, &raw mut array) }, &mut stream)?;
        if array.is_released() {
            return Ok(if chunks.is_empty() { vec![new_empty_array(&data_type).into()] } else { chunks });
        }
        // SAFETY: each array of a stream has the stream's type.
        chunks.push(unsafe { import_array(array, &schema, &data_type, &mut checker) }?);
    }
}

/// The producer's message, if its last call failed.
#[expect(unsafe_code)]
fn check_status(status: c_int, stream: &mut FFI_ArrowArrayStream) -> PyResult<()> {
    if status == 0 {
        return Ok(());
    }
    // SAFETY: the callback is this stream's, whose last call failed. It gives null, or a string that lasts until the next.
    let message = stream.get_last_error().and_then(|last_error| unsafe {
        let message = last_error(stream);
        (!message.is_null()).then(|| CStr::from_ptr(message).to_string_lossy().into_owned())
    });
    let cause = message.unwrap_or_else(|| format!("error {status}"));
    Err(PyValueError::new_err(format!("the Arrow stream failed: {cause}")))
}

/// # Safety
///
/// `array` must not be released, and must have been exported with `schema`, whose type is `declared`.
#[expect(unsafe_code)]
unsafe fn import_array(
    array: FFI_ArrowArray,
    schema: &FFI_ArrowSchema,
    declared: &DataType,
    checker: &mut Checker,
) -> PyResult<Chunk> {
    let invalid = |cause: &dyn Display| PyValueError::new_err(format!("the Arrow data is not valid: {cause}"));
    // SAFETY: the caller's promise.
    if unsafe { has_negative_size(&array, schema) } {
        return Err(invalid(&"the last offset of a string or binary column is negative"));
    }
    let data_type = null_columns::importable(&array, declared);
    // SAFETY: the type has the layout of `declared`, and the data is checked before it becomes an array.
    let data = unsafe { from_ffi_and_data_type(array, data_type) };
    data.and_then(|data| checker.check(null_columns::restore(data, declared)?)).map_err(|error| invalid(&error))
}

/// Importing takes the last offset of strings for the size of their buffer, so that one can't be checked afterwards.
///
/// # Safety
///
/// As for [`import_array`].
#[expect(unsafe_code)]
unsafe fn has_negative_size(array: &FFI_ArrowArray, schema: &FFI_ArrowSchema) -> bool {
    let last = array.offset() + array.len();
    let children = schema.children().enumerate().map(|(at, schema)| (array.child(at), schema));
    let mut inner = children.chain(array.dictionary().zip(schema.dictionary()));
    // SAFETY: the second buffer of these formats has an offset for each element and one more, unless there is
    // no element. Each inner array has the inner schema.
    unsafe {
        match schema.format() {
            "u" | "z" if last > 0 => array.buffer(1).cast::<i32>().add(last).read_unaligned() < 0,
            "U" | "Z" if last > 0 => array.buffer(1).cast::<i64>().add(last).read_unaligned() < 0,
            _ => inner.any(|(array, schema)| has_negative_size(array, schema)),
        }
    }
}

#[expect(unsafe_code)]
fn take_schema(capsule: &Capsule<'_>) -> PyResult<FFI_ArrowSchema> {
    let pointer = capsule.pointer_checked(Some(c"arrow_schema"))?;
    // SAFETY: the capsule is alive and holds an `ArrowSchema`. This leaves a released one in its place.
    Ok(unsafe { FFI_ArrowSchema::from_raw(pointer.as_ptr().cast()) })
}

fn type_of(schema: &FFI_ArrowSchema) -> PyResult<DataType> {
    if schema.release().is_none() {
        return Err(consumed("schema"));
    }
    let mut level = vec![schema];
    for _ in 0..DEEPEST {
        level = level.iter().flat_map(|schema| schema.children().chain(schema.dictionary())).collect();
        if level.is_empty() {
            return DataType::try_from(schema).map_err(arrow_error);
        }
    }
    Err(PyValueError::new_err(format!("the Arrow type nests deeper than {DEEPEST} levels")))
}

fn consumed(what: &str) -> PyErr {
    PyValueError::new_err(format!("the Arrow {what} has already been consumed"))
}

pub(crate) fn import_schema(object: &Bound<'_, PyAny>) -> PyResult<Schema> {
    let refuse = || PyTypeError::new_err("expected the Arrow schema of a table");
    let export = object.getattr_opt("__arrow_c_schema__")?.ok_or_else(refuse)?;
    match type_of(&take_schema(&export.call0()?.extract()?)?)? {
        DataType::Struct(fields) => Ok(Schema::new(fields)),
        _ => Err(refuse()),
    }
}

pub(crate) fn export_schema<'py>(py: Python<'py>, schema: &Schema) -> PyResult<Capsule<'py>> {
    PyCapsule::new_with_value(py, FFI_ArrowSchema::try_from(schema).map_err(arrow_error)?, c"arrow_schema")
}

/// Exports `chunks`, of which there is at least one, as one array. Several must be copied together.
pub(crate) fn export_array<'py>(py: Python<'py>, chunks: &[ArrayRef]) -> PyResult<(Capsule<'py>, Capsule<'py>)> {
    let array = py.detach(|| join(chunks))?;
    let field = Field::new("", array.data_type().clone(), true);
    let schema = FFI_ArrowSchema::try_from(&field).map_err(arrow_error)?;
    let array = PyCapsule::new_with_value(py, FFI_ArrowArray::new(&array.to_data()), c"arrow_array")?;
    Ok((PyCapsule::new_with_value(py, schema, c"arrow_schema")?, array))
}

pub(crate) fn export_stream(py: Python<'_>, reader: impl RecordBatchReader + Send + 'static) -> PyResult<Capsule<'_>> {
    PyCapsule::new_with_value(py, FFI_ArrowArrayStream::new(Box::new(reader)), c"arrow_array_stream")
}

pub(crate) fn join(chunks: &[ArrayRef]) -> PyResult<ArrayRef> {
    let chunks: Vec<&dyn Array> = chunks.iter().map(AsRef::as_ref).collect();
    arrow_select::concat::concat(&chunks).map_err(arrow_error)
}
