//! Which of a message's fields fills each column of a struct.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use arrow_schema::{Field as ArrowField, FieldRef, Fields};
use zeroparser::{Field, MessageType, SchemaError};

use super::fitter::{Fitter, Wanted, mismatch};
use super::numbered::{pair_renamed, unflatten};
use super::shape::{Source, can_be_all_null};
use super::text;
use crate::decode::column::Column;
use crate::decode::plan::{Place, refuse_clashes};
use crate::decode::store::{Bytes, Store};
use crate::decode::table::{Feed, Member, Required, Table};
use crate::{Unknown, names};

/// A column, or the struct that stands for all columns named `a.…`.
struct Group {
    field: FieldRef,
    /// For each of the table's columns in it, the column's index and the way to it within `field`.
    members: Vec<(usize, Source)>,
}

impl Fitter<'_, '_> {
    /// The table that reads `message`, and where in it each of `columns` is. `prefix` is their path.
    pub(super) fn table(
        &mut self,
        message: &MessageType,
        columns: &Fields,
        prefix: &str,
        place: &Place,
    ) -> Result<(Table, Vec<Option<Source>>), SchemaError> {
        let mut seen = HashSet::new();
        if let Some(twice) = columns.iter().find(|column| !seen.insert(column.name())) {
            return Err(mismatch(format!("the table has two columns named \"{prefix}{}\"", twice.name())));
        }
        let offer = |(name, field): (String, Field)| {
            (self.planner.overrides.name_at(&place.of(&field)).map_or(name, str::to_owned), Feed::Field(field))
        };
        let mut offered: Vec<_> = names::columns(message).into_iter().map(offer).collect();
        refuse_clashes(offered.iter().map(|(name, _)| name), message.full_name())?;
        let spread = offered.iter().filter_map(|(name, feed)| match feed {
            Feed::Field(field) if field.kind().is_message() && !field.is_repeated() => {
                Some((name.to_lowercase(), field.number()))
            }
            _ => None,
        });
        let groups = group(columns, &spread.collect());
        if self.planner.mapping.oneof_case {
            let mut seen = HashSet::new();
            let oneofs = message.fields().filter_map(|field| field.oneof().map(str::to_owned));
            offered.extend(
                oneofs.filter(|oneof| seen.insert(oneof.clone())).map(|oneof| (oneof.clone(), Feed::OneofCase(oneof))),
            );
        }
        if self.planner.mapping.unknown == Unknown::Keep {
            offered.push((names::UNKNOWN.to_owned(), Feed::Unknown));
        }
        let mut takers = pair(&groups, &offered, prefix)?;
        let grouped: Vec<_> = groups.iter().map(|group| &*group.field).collect();
        self.warnings.extend(pair_renamed(&grouped, &offered, &mut takers, prefix));

        let mut sources: Vec<Option<Source>> = columns.iter().map(|_| None).collect();
        let (mut members, mut required) = (Vec::new(), Vec::new());
        for ((name, feed), taker) in offered.into_iter().zip(takers) {
            let place = match &feed {
                Feed::Field(field) if !field.is_extension() => place.of(field),
                Feed::Field(field) => place.step(&name, field.number()),
                _ => place.step(&name, 0),
            };
            let Some(group) = taker.map(|index| &groups[index]) else {
                self.skipped_fields.push(place.path);
                continue;
            };
            let wanted = Wanted { field: &group.field, column: format!("{prefix}{}", group.field.name()), place };
            let (column, if_absent) = self.feed(message, &feed, &wanted)?;
            required.extend(if_absent.map(|cause| Required::new(members.len(), &wanted.place.path, cause)));
            for (index, way) in &group.members {
                sources[*index] = Some([&[members.len()], &way[..]].concat());
            }
            members.push(Member { field: group.field.as_ref().clone(), feed, column });
        }

        for (column, _) in columns.iter().zip(&sources).filter(|(_, source)| source.is_none()) {
            let path = format!("{prefix}{}", column.name());
            if !column.is_nullable() {
                let fields: Vec<_> = message.fields().collect();
                let why = format!("column {path:?} is NOT NULL, and {} has no such field", message.full_name());
                let hinted = SchemaError::not_found(&why, column.name(), fields.iter().map(|field| field.name()));
                return Err(mismatch(hinted.to_string()));
            }
            if !can_be_all_null(column.data_type()) {
                return Err(mismatch(format!("column {path:?} is {}, which is not supported", column.data_type())));
            }
            self.planner.count_column()?;
            self.unfilled_columns.push(path);
        }
        let mut table = self.planner.table_of(message, place, members);
        table.required = required;
        Ok((table, sources))
    }

    fn feed(
        &mut self,
        message: &MessageType,
        feed: &Feed,
        wanted: &Wanted,
    ) -> Result<super::columns::Planned, SchemaError> {
        let (to, column) = (wanted.field.data_type(), &wanted.column);
        match feed {
            Feed::Field(field) => self.field(field, wanted),
            Feed::OneofCase(oneof) if text::is_text(to) && wanted.field.is_nullable() => {
                Ok((self.planner.oneof_case(message, oneof).column.then(super::checked::Cast(to.clone())), None))
            }
            Feed::Unknown if text::is_binary(to) => {
                Ok((Column::new(Store::Bytes(Bytes::new(None)), false).then(super::checked::Cast(to.clone())), None))
            }
            Feed::Unknown => Err(mismatch(format!("`with_unknown(keep)`: column {column:?} must be Binary"))),
            _ => Err(mismatch(format!("`with_oneof_case`: column {column:?} must be nullable Utf8"))),
        }
    }
}

/// Gathers columns named `a.b` into a struct `a`, if `a` is one of `messages`, by lower-cased name or by number.
fn group(columns: &Fields, messages: &HashMap<String, u32>) -> Vec<Group> {
    let numbers: HashSet<_> = messages.values().copied().map(Some).collect();
    let mut groups = Vec::new();
    let mut dotted = Vec::<(&str, Option<u32>, Vec<ArrowField>, Vec<(usize, Source)>)>::new();
    let mut places = HashMap::new();
    for (index, column) in columns.iter().enumerate() {
        let split = column.name().split_once('.').map(|(head, rest)| (head, unflatten(column, rest)));
        match split
            .filter(|(head, (_, number))| messages.contains_key(&head.to_lowercase()) || numbers.contains(number))
        {
            Some((head, (inner, number))) => {
                let place = *places.entry(head).or_insert_with(|| {
                    dotted.push((head, number, Vec::new(), Vec::new()));
                    dotted.len() - 1
                });
                let (.., fields, members) = &mut dotted[place];
                members.push((index, vec![fields.len()]));
                fields.push(inner);
            }
            None => groups.push(Group { field: column.clone(), members: vec![(index, Vec::new())] }),
        }
    }
    groups.extend(dotted.into_iter().map(|(head, number, fields, members)| {
        let is_nullable = fields.iter().all(ArrowField::is_nullable);
        let mut field = ArrowField::new_struct(head, fields, is_nullable);
        field.metadata_mut().extend(number.map(|number| (names::FIELD_NUMBER, number.to_string())));
        Group { field: Arc::new(field), members }
    }));
    groups
}

/// For each of `offered`, the group that takes it: the one of its very name, or else the only one
/// that differs in case alone.
fn pair(groups: &[Group], offered: &[(String, Feed)], prefix: &str) -> Result<Vec<Option<usize>>, SchemaError> {
    let ambiguous = |why: String| mismatch(format!("{why}; rename a column so that it matches exactly"));
    let column = |group: usize| format!("\"{prefix}{}\"", groups[group].field.name());
    let both = |first, second, field: usize| {
        ambiguous(format!("columns {} and {} both match the field {}", column(first), column(second), offered[field].0))
    };

    let exact: HashMap<_, usize> = offered.iter().zip(0..).map(|((name, _), index)| (name, index)).collect();
    let mut takers: Vec<Option<usize>> = vec![None; offered.len()];
    let mut unmatched = Vec::new();
    for (index, group) in groups.iter().enumerate() {
        match exact.get(group.field.name()) {
            Some(&field) => takers[field].replace(index).map_or(Ok(()), |first| Err(both(first, index, field)))?,
            None => unmatched.push(index),
        }
    }
    let mut free = HashMap::<_, Vec<_>>::new();
    for field in (0..offered.len()).filter(|&field| takers[field].is_none()) {
        free.entry(offered[field].0.to_lowercase()).or_default().push(field);
    }
    for index in unmatched {
        match free.get(&groups[index].field.name().to_lowercase()).map_or(&[][..], Vec::as_slice) {
            [] => {}
            &[field] => takers[field].replace(index).map_or(Ok(()), |first| Err(both(first, index, field)))?,
            &[a, b, ..] => {
                let (a, b) = (&offered[a].0, &offered[b].0);
                return Err(ambiguous(format!("column {} matches both the fields {a} and {b}", column(index))));
            }
        }
    }
    Ok(takers)
}
