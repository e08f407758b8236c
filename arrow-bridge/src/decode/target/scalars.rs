//! The column that turns a number, an enum or a string into the type that the table wants.

use arrow_schema::{DataType, TimeUnit};
use zeroparser::{Field, Kind, SchemaError};

use super::checked::{Cast, Checked, Rule};
use super::columns::{Absent, Planned};
use super::fitter::{Fitter, Wanted};
use super::numbers::{Integer, Narrow};
use super::text::{self, Decimal, FixedSize};
use crate::InvalidUtf8;
use crate::decode::column::Column;
use crate::decode::convert::{Fill, Names};
use crate::decode::store::{Bytes, Numbers, Store, Text, TextRule, Views};

/// Whether two values of `kind` could become the same value of `to`.
pub(super) fn merges_values(kind: Kind, to: &DataType) -> bool {
    match to {
        DataType::Timestamp(unit, _) | DataType::Duration(unit) | DataType::Time32(unit) => {
            *unit < TimeUnit::Microsecond
        }
        _ => kind == Kind::String && to.is_decimal(),
    }
}

impl Fitter<'_, '_> {
    pub(super) fn scalar(&self, field: &Field, absent: Absent, wanted: &Wanted) -> Result<Planned, SchemaError> {
        let (kind, to) = (field.kind(), wanted.field.data_type());
        let numbers = || Store::Numbers(Numbers::new(kind));
        let unchecked = |store| plan(field, store, absent, wanted, Cast(to.clone()));
        let refuse = || wanted.refuse(field);
        Ok(match (kind, field.enum_type()) {
            (Kind::String | Kind::Bytes, _) => {
                let as_text = text::is_text(to);
                let text = self.text_rule(field, as_text).map(|rule| Text { rule, path: wanted.place.path.clone() });
                let is_view = *to == if text.is_some() { DataType::Utf8View } else { DataType::BinaryView };
                match to {
                    _ if is_view && absent != Absent::Default => unchecked(Store::Views(Views::new(text))),
                    _ if as_text || text::is_binary(to) => unchecked(Store::Bytes(Bytes::new(text))),
                    &DataType::FixedSizeBinary(size @ 1..) if kind == Kind::Bytes => {
                        plan(field, Store::Bytes(Bytes::new(None)), absent, wanted, FixedSize(size))
                    }
                    _ => {
                        let decimal = Decimal::new(to).filter(|_| kind == Kind::String).ok_or_else(refuse)?;
                        plan(field, Store::Bytes(Bytes::new(text)), absent, wanted, decimal)
                    }
                }
            }
            (_, Some(listed)) if text::is_text(to) => {
                let (column, if_absent) = plan(field, numbers(), absent, wanted, Cast(DataType::Int32));
                let names = Names::new(listed.values(), matches!(to, DataType::Dictionary(..)));
                (column.then(names).then(Cast(to.clone())), if_absent)
            }
            (Kind::Enum, _) if !to.is_integer() => return Err(refuse()),
            _ if Numbers::data_type(kind) == *to => unchecked(numbers()),
            (Kind::Float, _) if *to == DataType::Float64 => unchecked(numbers()),
            (Kind::Double, _) if *to == DataType::Float32 => plan(field, numbers(), absent, wanted, Narrow),
            _ => plan(field, numbers(), absent, wanted, Integer::new(kind, to, &self.truncated).ok_or_else(refuse)?),
        })
    }

    /// A string that the schema checks is checked whatever its column is.
    fn text_rule(&self, field: &Field, as_text: bool) -> Option<TextRule> {
        match self.planner.mapping.invalid_utf8 {
            _ if field.kind() == Kind::String && field.checks_utf8() => Some(TextRule::Checked),
            _ if !as_text => None,
            InvalidUtf8::Replace => Some(TextRule::Replace),
            _ => Some(TextRule::Unchecked),
        }
    }
}

/// Decides what an absent value becomes: null, the value that it stands for, or a bad row.
fn plan(field: &Field, store: Store, absent: Absent, wanted: &Wanted, rule: impl Rule + 'static) -> Planned {
    let mut checked = Checked::new(rule, wanted);
    let stands_for = match absent {
        Absent::Default => {
            let mut default = Numbers::new(field.kind());
            default.extend(&[field.default_bits()]);
            checked.judge(default.bits(0), field.default_bytes())
        }
        _ => checked.judge(0, &[]),
    };
    let is_nullable = wanted.field.is_nullable();
    match (absent, stands_for) {
        (Absent::Null, _) => {
            (Column::new(store, is_nullable).then(checked), (!is_nullable).then(|| wanted.null_is_refused()))
        }
        (Absent::Default, Ok(())) => (Column::new(store, true).then(Fill(field.clone())).then(checked), None),
        // An empty string is no decimal, and is all that an unset proto3 string can be.
        (Absent::Unset, Err(_)) if is_nullable => {
            checked.empty_is_null = true;
            (Column::new(store, false).then(checked), None)
        }
        (_, judged) => (Column::new(store, false).then(checked), judged.err()),
    }
}
