//! The first values of a column as short texts, which `_results.py` lays out.

use std::fmt::{self, Write};

use arrow_array::{Array, ArrayRef, make_array};
use arrow_cast::display::{ArrayFormatter, ArrayFormatterFactory, DisplayIndex, FormatOptions, FormatResult};
use arrow_schema::{ArrowError, DataType, Field};

/// More bytes than a cell has room for.
const LONGEST: usize = 200;

pub(crate) fn cells(column: &ArrayRef) -> Result<Vec<String>, ArrowError> {
    let options = FormatOptions::new().with_null("None").with_formatter_factory(Some(&InUtc));
    let formatter = match InUtc.create_array_formatter(column, &options, None)? {
        Some(formatter) => formatter,
        None => ArrayFormatter::try_new(column, &options)?,
    };
    let cell = |row| {
        let mut head = Head::default();
        // It fails when the head is full, which spares formatting the rest of a long value.
        formatter.value(row).write(&mut head).ok();
        head.0
    };
    Ok((0..column.len()).map(cell).collect())
}

#[derive(Default)]
struct Head(String);

impl Write for Head {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let fitting = text.floor_char_boundary(LONGEST - self.0.len());
        self.0.push_str(&text[..fitting]);
        if fitting == text.len() { Ok(()) } else { Err(fmt::Error) }
    }
}

/// Shows instants in UTC. Arrow knows a time zone by name, even that one, only with a database of them.
#[derive(Debug)]
struct InUtc;

impl ArrayFormatterFactory for InUtc {
    fn create_array_formatter<'a>(
        &self,
        array: &'a dyn Array,
        _: &FormatOptions<'a>,
        _: Option<&'a Field>,
    ) -> Result<Option<ArrayFormatter<'a>>, ArrowError> {
        let DataType::Timestamp(unit, Some(_)) = array.data_type() else { return Ok(None) };
        let data = array.to_data().into_builder().data_type(DataType::Timestamp(*unit, Some("+00:00".into())));
        Ok(Some(ArrayFormatter::new(Box::new(Instants(make_array(data.build()?))), true)))
    }
}

struct Instants(ArrayRef);

impl DisplayIndex for Instants {
    fn write(&self, row: usize, out: &mut dyn Write) -> FormatResult {
        Ok(ArrayFormatter::try_new(&self.0, &FormatOptions::new().with_null("None"))?.value(row).write(out)?)
    }
}
