//! Checks Arrow data that another library made, before anything reads it.
//!
//! Broken offsets, views or keys are an error. A string that isn't UTF-8 spoils only its own row.

use arrow_array::cast::AsArray;
use arrow_array::{
    Array, ArrayRef, BinaryViewArray, GenericBinaryArray, GenericStringArray, OffsetSizeTrait, StringViewArray,
    make_array,
};
use arrow_data::ArrayData;
use arrow_schema::{ArrowError, DataType};

/// A chunk of a column or table that is safe to read.
pub(crate) struct Chunk {
    /// Strings that were not UTF-8 are empty here.
    pub(crate) array: ArrayRef,
    /// The chunk as it came, if it had such strings. It is only ever compared, as bytes.
    spoiled: Option<ArrayRef>,
}

impl From<ArrayRef> for Chunk {
    fn from(array: ArrayRef) -> Self {
        Self { array, spoiled: None }
    }
}

impl Chunk {
    /// Each row that had a string that isn't UTF-8, with its column. The `ignored` columns don't count.
    pub(crate) fn spoiled_rows(&self, ignored: &[String]) -> Vec<(usize, String)> {
        let Some(spoiled) = &self.spoiled else { return Vec::new() };
        let column = |row| differing_column(&self.array.slice(row, 1), &spoiled.slice(row, 1), "", ignored);
        (0..self.array.len()).filter_map(|row| Some((row, column(row)?))).collect()
    }
}

/// The path of the first column in which two arrays of one element differ.
fn differing_column(mended: &ArrayRef, spoiled: &ArrayRef, path: &str, ignored: &[String]) -> Option<String> {
    if mended == spoiled || ignored.iter().any(|column| column == path) {
        return None;
    }
    let among = |mended: ArrayRef, spoiled: ArrayRef| {
        (0..mended.len()).find_map(|at| differing_column(&mended.slice(at, 1), &spoiled.slice(at, 1), path, ignored))
    };
    match mended.data_type() {
        DataType::Struct(fields) => fields.iter().enumerate().find_map(|(at, field)| {
            let path = if path.is_empty() { field.name().clone() } else { format!("{path}.{}", field.name()) };
            differing_column(mended.as_struct().column(at), spoiled.as_struct().column(at), &path, ignored)
        }),
        DataType::List(_) => among(mended.as_list::<i32>().value(0), spoiled.as_list::<i32>().value(0)),
        DataType::LargeList(_) => among(mended.as_list::<i64>().value(0), spoiled.as_list::<i64>().value(0)),
        _ => Some(path.to_owned()),
    }
}

/// Checks the chunks of one column or table in turn.
#[derive(Default)]
pub(crate) struct Checker {
    /// The last chunk, if it was sound. Slices of one table share their children, which are checked once.
    sound: Option<ArrayData>,
}

impl Checker {
    pub(crate) fn check(&mut self, data: ArrayData) -> Result<Chunk, ArrowError> {
        let mended = mend(&data, self.sound.as_ref())?;
        self.sound = mended.is_none().then(|| data.clone());
        Ok(match mended {
            Some(mended) => Chunk { array: make_array(mended), spoiled: Some(make_array(data)) },
            None => make_array(data).into(),
        })
    }
}

/// Checks `data`, and gives a copy without its invalid strings if it has any.
///
/// Unlike `validate_full`, it accepts nulls in a field that is declared without them, as other libraries do.
fn mend(data: &ArrayData, sound: Option<&ArrayData>) -> Result<Option<ArrayData>, ArrowError> {
    if sound.is_some_and(|sound| sound.ptr_eq(data)) {
        return Ok(None);
    }
    data.validate()?;
    if data.nulls().is_some_and(|nulls| nulls.null_count() + nulls.inner().count_set_bits() != nulls.len()) {
        return Err(ArrowError::InvalidArgumentError("its null count differs from its validity bitmap".into()));
    }
    let retyped = |data_type| data.clone().into_builder().data_type(data_type).build();
    match data.data_type() {
        DataType::Utf8 => return Ok(mend_strings::<i32>(&retyped(DataType::Binary)?.into())),
        DataType::LargeUtf8 => return Ok(mend_strings::<i64>(&retyped(DataType::LargeBinary)?.into())),
        DataType::Utf8View if data.validate_values().is_ok() => return Ok(None),
        DataType::Utf8View => {
            let views = BinaryViewArray::from(retyped(DataType::BinaryView)?);
            return Ok(Some(views.iter().map(text_or_empty).collect::<StringViewArray>().into()));
        }
        _ => data.validate_values()?,
    }
    let mut children = None;
    for (at, child) in data.child_data().iter().enumerate() {
        if let Some(mended) = mend(child, sound.and_then(|sound| sound.child_data().get(at)))? {
            children.get_or_insert_with(|| data.child_data().to_vec())[at] = mended;
        }
    }
    children.map(|children| data.clone().into_builder().child_data(children).build()).transpose()
}

/// Looks only at the bytes of this slice, where Arrow's own check starts at the buffer's first.
fn mend_strings<O: OffsetSizeTrait>(strings: &GenericBinaryArray<O>) -> Option<ArrayData> {
    let offsets = strings.value_offsets();
    let (start, end) = (offsets[0].as_usize(), offsets[strings.len()].as_usize());
    let is_valid = simdutf8::basic::from_utf8(&strings.values()[start..end])
        .is_ok_and(|text| offsets.iter().all(|offset| text.is_char_boundary(offset.as_usize() - start)));
    (!is_valid).then(|| strings.iter().map(text_or_empty).collect::<GenericStringArray<O>>().into())
}

fn text_or_empty(bytes: Option<&[u8]>) -> Option<&str> {
    bytes.map(|bytes| str::from_utf8(bytes).unwrap_or_default())
}
