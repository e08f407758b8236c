//! The columns of maps, and of repeated messages that are cast to maps.

use std::sync::Arc;

use arrow_schema::{DataType, Field as ArrowField, FieldRef, Fields};
use zeroparser::{Field, Kind, MessageType, SchemaError};

use super::casts::if_absent;
use super::overrides::key_and_value;
use super::{Place, Planner, Selection, Typed, struct_of};
use crate::decode::column::Column;
use crate::decode::convert::{KeyAndValue, Surplus};
use crate::decode::list::{List, MapRules};
use crate::decode::store::{Numbers, Store};
use crate::decode::table::{Feed, Member, Required};
use crate::{Cast, names};

impl Planner<'_> {
    /// The column of `field`, whose messages are of the type `entry`.
    pub(super) fn map(
        &mut self,
        field: &Field,
        entry: &MessageType,
        selection: &Selection,
        place: &Place,
    ) -> Result<Typed, SchemaError> {
        let parts = key_and_value(entry).expect("a map's entry has a key and a value");
        let (mut members, mut required) = (Vec::new(), Vec::new());
        for (name, part) in ["key", "value"].into_iter().zip(parts) {
            let (selection, place) = (selection.within(part.number()), place.of(&part));
            if name == "value" && !field.is_map() {
                // The value is an ordinary field, which may have presence or be a list.
                self.enclosing.push(entry.clone());
                members.push(self.member(name, &part, selection, &place)?);
                self.enclosing.pop();
                continue;
            }
            let (column, data_type) = self.value(&part, false, selection, &place)?;
            let cast = self.overrides.of(&part, &place).cast;
            required.extend(if_absent(cast).map(|cause| Required::new(members.len(), &place.path, cause)));
            let mut arrow_field = ArrowField::new(name, data_type, false);
            arrow_field.metadata_mut().extend(cast.map(|cast| (names::CAST.to_owned(), cast.to_string())));
            members.push(Member { field: arrow_field, feed: Feed::Field(part), column });
        }
        let fields: Fields = members.iter().map(|member| member.field.clone()).collect();
        let entries = Arc::new(ArrowField::new_struct("entries", fields, false));
        Ok((self.map_of(field, members, required, &entries, place)?, DataType::Map(entries, false)))
    }

    /// The map of `field`, given the `members` for its key and its value, and the struct of those two.
    pub fn map_of(
        &self,
        field: &Field,
        mut members: Vec<Member>,
        mut required: Vec<Required>,
        entries: &FieldRef,
        place: &Place,
    ) -> Result<Column, SchemaError> {
        let entry = field.message_type().expect("a map's entries are messages");
        let [key, value] = key_and_value(&entry).expect("a map's entry has a key and a value");
        let key_place = place.of(&key);
        if let Some(Cast::Timestamp(counted)) = self.overrides.of(&key, &key_place).cast
            && matches!(members[0].field.data_type(), DataType::Timestamp(unit, _) if *unit < counted.into())
        {
            let why = "different keys could become the same time; give the column their unit with `with_time_unit`";
            return Err(self.overrides.refuse(&key_place, why));
        }
        if !field.is_map() && (key.default_bits() != 0 || !key.default_bytes().is_empty()) {
            required.push(Required::new(0, &key_place.path, "the map's key is absent".into()));
        }
        let fields: Fields = members.iter().map(|member| member.field.clone()).collect();
        members.extend(entry.fields().filter(|other| *other != key && *other != value).map(|other| {
            Member {
                field: ArrowField::new(other.name(), DataType::Boolean, false),
                column: Column::new(Store::Numbers(Numbers::new(Kind::Bool)), false)
                    .then(Surplus { path: place.of(&other).path }),
                feed: Feed::Field(other),
            }
        }));
        let has_surplus = members.len() > fields.len();
        let mut table = self.table_of(&entry, place, members);
        table.required = required;
        let (items, _) = struct_of(table, false);
        let items = if has_surplus { items.then(KeyAndValue(fields)) } else { items };
        let rules = MapRules::new(field, key_place.path);
        let map = List::new(field, place.path.clone(), items, entries.clone(), Some(rules));
        Ok(Column::new(Store::Nested(Box::new(map)), false))
    }
}
