//! The column that turns a field that is cast into the type that the table wants.

use arrow_schema::DataType;
use zeroparser::{Field, SchemaError};

use super::checked;
use super::columns::{Absent, Planned};
use super::fitter::{Fitter, Wanted};
use super::text::is_text;
use crate::Cast;
use crate::decode::plan::{Nulls, if_absent};

impl Fitter<'_, '_> {
    /// The column for single values of `field`. The cast says what they mean, and the table their type.
    pub(super) fn cast(
        &mut self,
        field: &Field,
        cast: Cast,
        absent: Absent,
        wanted: &Wanted,
    ) -> Result<Planned, SchemaError> {
        self.planner.count_column()?;
        let (planner, to, place) = (&*self.planner, wanted.field.data_type(), &wanted.place);
        let clock = match (cast, to) {
            (Cast::Timestamp(_), DataType::Timestamp(unit, zone)) => (*unit, zone.as_deref()),
            (Cast::Hex | Cast::Uuid | Cast::Json, _) if is_text(to) => planner.clock(),
            _ => return Err(self.unsuited(wanted)),
        };
        let nulls = if absent == Absent::Zero { Nulls::Never } else { planner.nulls(field, cast, clock, false) };
        let (nulls, if_absent) = match nulls {
            Nulls::Never => (nulls, if_absent(Some(cast))),
            _ if nulls.are_possible() && !wanted.field.is_nullable() => (Nulls::Never, Some(wanted.null_is_refused())),
            _ => (nulls, None),
        };
        let (column, _) = match field.message_type().filter(|_| cast == Cast::Json) {
            Some(message) => planner.encoded(message, nulls.are_possible(), place, true),
            None => planner.cast(field, cast, nulls, clock, place),
        };
        Ok((column.then(checked::Cast(to.clone())), if_absent))
    }

    /// The error for a column that can't hold what its field is cast to.
    pub(super) fn unsuited(&self, wanted: &Wanted) -> SchemaError {
        let why = format!("the table's column {:?} is {}", wanted.column, wanted.field.data_type());
        self.planner.overrides.refuse(&wanted.place, &why)
    }
}
