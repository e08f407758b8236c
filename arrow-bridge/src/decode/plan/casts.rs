//! The columns of integers and bytes that are cast.

use arrow_schema::{DataType, Field as ArrowField, TimeUnit};
use zeroparser::Field;

use super::{Place, Planner, Typed, struct_of};
use crate::decode::column::Column;
use crate::decode::convert::{Epoch, Fill, Hex, UUID_BYTES, Unwrap, Uuid};
use crate::decode::store::{Bytes, Numbers, Store};
use crate::decode::table::{Feed, Member, Required};
use crate::{Cast, Defaults};

/// Which values of a cast column are null.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Nulls {
    /// None: an absent value is zero or empty.
    Never,
    /// None: an absent value is the field's declared default.
    Filled,
    Absent,
    /// Zero or empty, which is how a field without presence says that it isn't set.
    Unset,
}

impl Nulls {
    pub fn are_possible(self) -> bool {
        matches!(self, Self::Absent | Self::Unset)
    }
}

/// The unit and the zone of a column of timestamps.
pub(crate) type Clock<'a> = (TimeUnit, Option<&'a str>);

/// What is wrong with an absent value under `cast`, where it can't be null.
pub(crate) fn if_absent(cast: Option<Cast>) -> Option<String> {
    (cast == Some(Cast::Uuid)).then(|| format!("a UUID has {UUID_BYTES} bytes, and this value is absent"))
}

impl Planner<'_> {
    pub fn clock(&self) -> Clock<'static> {
        (self.mapping.time_unit.into(), Some("UTC"))
    }

    /// The nulls of a singular field. A default that doesn't fit the cast is not filled in.
    pub fn nulls(&self, field: &Field, cast: Cast, (to, zone): Clock, unset_is_null: bool) -> Nulls {
        let default_fits = || match cast {
            Cast::Timestamp(unit) => {
                let mut default = Numbers::new(field.kind());
                default.extend(&[field.default_bits()]);
                Epoch::new(field.kind(), unit, to, zone, "").holds(default.bits(0))
            }
            _ => cast == Cast::Hex || field.default_bytes().len() == UUID_BYTES,
        };
        match field.has_presence() {
            true if self.mapping.defaults == Defaults::Fill && !field.kind().is_message() && default_fits() => {
                Nulls::Filled
            }
            true => Nulls::Absent,
            false if unset_is_null || cast == Cast::Uuid => Nulls::Unset,
            false => Nulls::Never,
        }
    }

    /// The column for single values of `field`, which are integers, bytes or wrappers of them.
    pub fn cast(&self, field: &Field, cast: Cast, nulls: Nulls, clock: Clock, place: &Place) -> Typed {
        if let Some(wrapper) = field.message_type() {
            let value = wrapper.field_by_number(1).expect("the cast was checked against the wrapper");
            let (column, data_type) = self.cast(&value, cast, Nulls::Never, clock, &place.of(&value));
            let field = ArrowField::new(value.name(), data_type.clone(), false);
            let mut table = self.table_of(&wrapper, place, vec![Member { field, feed: Feed::Field(value), column }]);
            table.required.extend(if_absent(Some(cast)).map(|cause| Required::new(0, &place.path, cause)));
            return (struct_of(table, nulls == Nulls::Absent).0.then(Unwrap), data_type);
        }
        let column = |store| match nulls {
            Nulls::Filled => Column::new(store, true).then(Fill(field.clone())),
            _ => Column::new(store, nulls == Nulls::Absent),
        };
        let (bytes, empty_is_null) = (|| column(Store::Bytes(Bytes::new(None))), nulls == Nulls::Unset);
        match cast {
            Cast::Timestamp(unit) => {
                let mut epoch = Epoch::new(field.kind(), unit, clock.0, clock.1, &place.path);
                epoch.zero_is_null = nulls == Nulls::Unset;
                let data_type: DataType = epoch.data_type();
                (column(Store::Numbers(Numbers::new(field.kind()))).then(epoch), data_type)
            }
            Cast::Uuid => self.relayout(bytes().then(Uuid { path: place.path.clone(), empty_is_null }), true),
            _ => self.relayout(bytes().then(Hex { empty_is_null }), true),
        }
    }
}
