//! Arrow extension types whose values are not what their storage type suggests.
//!
//! Any other extension type is read as its storage, as Arrow intends.

use arrow_array::ArrayRef;
use zeroparser::{Error, Field, Kind};

use super::output::{Envelope, Runs};
use super::rows::Rows;
use super::texts::Texts;
use super::value::{Faults, Value, Workspace};
use crate::names::wrapped;

pub(super) const UUID: &str = "arrow.uuid";

/// Why a column of the type `extension` can't stand for `field`, as the end of a sentence about the column.
pub(crate) fn refusal(extension: &str, field: &Field) -> Option<&'static str> {
    let kind = field.message_type().and_then(|message| wrapped(&message)).map_or(field.kind(), |value| value.kind());
    match extension {
        "arrow.parquet.variant" | "parquet.variant" => Some("is a Variant, which is not supported; use JSON text"),
        "parquet.unknown_logical_type" => Some("has a Parquet logical type that is not known here"),
        "pandas.period" => Some("counts pandas periods, which are not supported; use timestamps"),
        _ if kind == Kind::Bytes => None,
        UUID if kind != Kind::String => Some("is a UUID, which suits only a string or bytes field"),
        "parquet.bson" => Some("is BSON, which suits only a bytes field"),
        "geoarrow.wkb" => Some("is a geometry, which suits only a bytes field"),
        "arrow.opaque" if kind == Kind::String || kind.is_message() => Some("is of a type that only its writer knows"),
        _ => None,
    }
}

/// The writer of a string field from a column of UUIDs, in lower case with their four hyphens.
pub(super) struct UuidText(pub Envelope);

impl Value for UuidText {
    fn append(
        &mut self,
        array: &ArrayRef,
        rows: Rows,
        out: &mut Runs,
        workspace: &mut Workspace,
    ) -> Result<Faults, Error> {
        let uuids = Texts::new(array);
        for row in rows.iter() {
            let bits = uuids.piece(row).bytes().iter().fold(0, |bits, &byte| bits << 8 | u128::from(byte));
            let hex = format!("{bits:032x}");
            out.push(self.0, [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-").as_bytes());
            workspace.afford(out.bytes.len())?;
        }
        Ok(Faults::new())
    }
}
