//! Arrow's PyCapsule interface, in both directions. No buffer is copied.
//!
//! A capsule's name promises which struct of Arrow's C interface it holds, and that the struct is
//! valid. Nothing can check that promise, so taking one is the crate's only `unsafe`.

use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema, from_ffi_and_data_type};
use arrow_array::ffi_stream::{ArrayStreamReader, FFI_ArrowArrayStream};
use arrow_array::{Array, ArrayReader, ArrayRef, RecordBatchReader, make_array, new_empty_array};
use arrow_schema::{DataType, Field, Schema};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::errors::arrow_error;

pub(crate) type Capsule<'py> = Bound<'py, PyCapsule>;

/// The chunks of an Arrow array or stream, at least one. `None` if `object` is neither.
#[expect(unsafe_code)]
pub(crate) fn import_chunks(object: &Bound<'_, PyAny>) -> PyResult<Option<Vec<ArrayRef>>> {
    // As one array, our own result would be copied together.
    if let Ok(decoded) = object.cast::<crate::results::Decoded>() {
        return Ok(Some(decoded.get().chunks.clone()));
    }
    if let Some(export) = object.getattr_opt("__arrow_c_array__")? {
        let (schema, capsule): (Capsule<'_>, Capsule<'_>) = export.call0()?.extract()?;
        let (data_type, pointer) = (import_type(&schema)?, capsule.pointer_checked(Some(c"arrow_array"))?);
        // SAFETY: the capsule is alive and holds an `ArrowArray`. This leaves a released one in its place.
        let array = unsafe { FFI_ArrowArray::from_raw(pointer.as_ptr().cast()) };
        if array.is_released() {
            return Err(PyValueError::new_err("the Arrow array has already been consumed"));
        }
        // SAFETY: the array came with this type from one call, and is not released.
        let data = unsafe { from_ffi_and_data_type(array, data_type) }.map_err(arrow_error)?;
        return Ok(Some(vec![make_array(data)]));
    }
    let Some(export) = object.getattr_opt("__arrow_c_stream__")? else { return Ok(None) };
    let capsule: Capsule<'_> = export.call0()?.extract()?;
    let pointer = capsule.pointer_checked(Some(c"arrow_array_stream"))?;
    // SAFETY: the capsule is alive and holds an `ArrowArrayStream`. This leaves a released one in its place.
    let stream = unsafe { FFI_ArrowArrayStream::from_raw(pointer.as_ptr().cast()) };
    // A producer may run Python on other threads while we wait for it.
    let chunks = object.py().detach(|| {
        let reader = ArrayStreamReader::try_new(stream)?;
        let empty = new_empty_array(reader.field().data_type());
        let chunks = reader.collect::<Result<Vec<_>, _>>()?;
        Ok(if chunks.is_empty() { vec![empty] } else { chunks })
    });
    chunks.map(Some).map_err(arrow_error)
}

#[expect(unsafe_code)]
fn import_type(capsule: &Capsule<'_>) -> PyResult<DataType> {
    let pointer = capsule.pointer_checked(Some(c"arrow_schema"))?;
    // SAFETY: the capsule is alive and holds an `ArrowSchema`. This leaves a released one in its place.
    let schema = unsafe { FFI_ArrowSchema::from_raw(pointer.as_ptr().cast()) };
    if schema.release().is_none() {
        return Err(PyValueError::new_err("the Arrow schema has already been consumed"));
    }
    DataType::try_from(&schema).map_err(arrow_error)
}

pub(crate) fn import_schema(object: &Bound<'_, PyAny>) -> PyResult<Schema> {
    let refuse = || PyTypeError::new_err("expected the Arrow schema of a table");
    let export = object.getattr_opt("__arrow_c_schema__")?.ok_or_else(refuse)?;
    match import_type(&export.call0()?.extract()?)? {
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
