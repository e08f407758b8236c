//! Strings and bytes, from any of Arrow's layouts for them.

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use arrow_buffer::Buffer;
use arrow_data::{ByteView, MAX_INLINE_VIEW_LEN};
use arrow_schema::DataType;
use zeroparser::{Error, ErrorKind, Field, Kind};

use super::output::{Envelope, Extent, Piece, Runs};
use super::rows::Rows;
use super::value::{Fault, Faults, Value, Workspace};

pub(super) fn is_text(data_type: &DataType) -> bool {
    matches!(data_type, DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View)
}

pub(super) fn is_binary(data_type: &DataType) -> bool {
    matches!(data_type, DataType::Binary | DataType::LargeBinary | DataType::BinaryView | DataType::FixedSizeBinary(_))
}

/// A value for an error message: escaped, and cut short.
pub(super) fn quoted(text: &[u8]) -> String {
    const SHOWN: usize = 60;
    let more = if text.len() > SHOWN { "…" } else { "" };
    format!("{:?}{more}", String::from_utf8_lossy(&text[..text.len().min(SHOWN)]))
}

/// The buffers of a text or binary column.
#[derive(Clone, Copy)]
pub(super) enum Texts<'a> {
    Small(&'a [i32], &'a [u8]),
    Large(&'a [i64], &'a [u8]),
    /// The views, the same as bytes, and the buffers that they point into.
    Views(&'a [u128], &'a [u8], &'a [Buffer]),
    Fixed(usize, &'a [u8]),
}

impl<'a> Texts<'a> {
    pub fn new(array: &'a dyn Array) -> Self {
        macro_rules! parts {
            (Views, $array:expr) => {
                Self::Views($array.views(), $array.views().inner(), $array.data_buffers())
            };
            ($layout:ident, $array:expr) => {
                Self::$layout($array.value_offsets(), $array.value_data())
            };
        }
        match array.data_type() {
            DataType::Utf8 => parts!(Small, array.as_string::<i32>()),
            DataType::Binary => parts!(Small, array.as_binary::<i32>()),
            DataType::LargeUtf8 => parts!(Large, array.as_string::<i64>()),
            DataType::LargeBinary => parts!(Large, array.as_binary::<i64>()),
            DataType::Utf8View => parts!(Views, array.as_string_view()),
            DataType::BinaryView => parts!(Views, array.as_binary_view()),
            DataType::FixedSizeBinary(width) => Self::Fixed(*width as usize, array.as_fixed_size_binary().value_data()),
            other => unreachable!("the plan reads no text from {other}"),
        }
    }

    #[inline(always)]
    pub fn piece(self, row: usize) -> Piece<'a> {
        match self {
            Self::Small(offsets, data) => Piece::new(data, offsets[row] as usize, offsets[row + 1] as usize),
            Self::Large(offsets, data) => Piece::new(data, offsets[row] as usize, offsets[row + 1] as usize),
            Self::Views(views, inline, buffers) => {
                let view = ByteView::from(views[row]);
                let tail = match view.length {
                    ..=MAX_INLINE_VIEW_LEN => &inline[row * size_of::<u128>() + size_of::<u32>()..],
                    _ => &buffers[view.buffer_index as usize][view.offset as usize..],
                };
                Piece { tail, len: view.length as usize }
            }
            Self::Fixed(width, data) => Piece::new(data, row * width, (row + 1) * width),
        }
    }

    pub fn extent(self, rows: Rows) -> Extent {
        if let (Self::Small(offsets, _), Rows::Range { start, len }) = (self, rows) {
            let (starts, ends) = (&offsets[start..start + len], &offsets[start + 1..=start + len]);
            let longest = ends.iter().zip(starts).map(|(end, start)| end - start).fold(0, i32::max);
            return Extent { total: (offsets[start + len] - offsets[start]) as usize, longest: longest as usize };
        }
        Extent::of(rows.iter().map(|row| self.piece(row).len))
    }
}

/// Runs `$body` with `$pieces` bound to the values of `$rows`. The commonest layout gets a loop of its own.
macro_rules! with_pieces {
    ($texts:expr, $rows:expr, |$pieces:ident| $body:expr) => {
        match ($texts, $rows) {
            (Texts::Small(offsets, data), Rows::Range { start, len }) => {
                let ends = offsets[start..=start + len].windows(2);
                let $pieces = ends.map(move |ends| Piece::new(data, ends[0] as usize, ends[1] as usize));
                $body
            }
            (texts, rows) => {
                let $pieces = rows.iter().map(move |row| texts.piece(row));
                $body
            }
        }
    };
}
pub(super) use with_pieces;

/// The writer of a string or bytes field.
pub(super) struct Text {
    pub envelope: Envelope,
    /// The column is binary, and the field must be UTF-8.
    must_check: bool,
}

impl Text {
    /// `None` if the field holds no text or bytes, or a column of `data_type` can't hold the field.
    pub fn new(field: &Field, data_type: &DataType) -> Option<Self> {
        let suits = matches!(field.kind(), Kind::String | Kind::Bytes) && (is_text(data_type) || is_binary(data_type));
        let must_check = field.checks_utf8() && is_binary(data_type);
        suits.then(|| Self { envelope: Envelope::new(field, false), must_check })
    }

    pub fn check(&self, texts: Texts, rows: Rows) -> Faults {
        if !self.must_check {
            return Faults::new();
        }
        let invalid = |&slot: &usize| simdutf8::basic::from_utf8(texts.piece(rows.get(slot)).bytes()).is_err();
        let fault = |slot| Fault { slot, error: Error::new(ErrorKind::Utf8, "the string is not UTF-8") };
        (0..rows.len()).filter(invalid).map(fault).collect()
    }
}

impl Value for Text {
    fn append(
        &mut self,
        array: &ArrayRef,
        rows: Rows,
        out: &mut Runs,
        workspace: &mut Workspace,
    ) -> Result<Faults, Error> {
        let texts = Texts::new(array);
        let extent = texts.extent(rows);
        workspace.afford(extent.total.saturating_add(out.bytes.len()))?;
        with_pieces!(texts, rows, |pieces| out.push_all(self.envelope, extent, pieces));
        Ok(self.check(texts, rows))
    }
}
