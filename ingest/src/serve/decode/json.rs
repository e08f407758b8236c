//! JSON records whose keys are a table's columns.
//!
//! `arrow-json` would turn 1.5 into the integer 1 and round decimals, and it can't keep the keys that have no column.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, ListArray, MapArray, RecordBatch, RecordBatchOptions, StringArray, StructArray};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::{DataType, Field, FieldRef, Fields, SchemaRef};
use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::Tally;
use super::json_scalars::{Text, scalars};
use crate::serve::refusal::{Refusal, invalid};

/// A text column of this name takes the keys that have no column, as a JSON object.
const RESCUED: &str = "_rescued";

pub struct JsonReader {
    schema: SchemaRef,
    /// The columns that keys fill, which are all but the rescued.
    keyed: Fields,
    rescued: Option<usize>,
    decoded_bytes: usize,
}

/// One value of a column, as its JSON, and the record that it is from. An absent value is as good as null.
#[derive(Clone, Copy)]
pub(super) struct Cell<'a> {
    pub record: usize,
    pub json: Option<&'a str>,
}

/// The members of an object, in order.
struct Members<'a>(Vec<(Cow<'a, str>, &'a str)>);

/// One reading of some records.
struct Walk {
    tally: Tally,
    /// For each record, the members of its rescued object so far. Without a column for them there are none.
    rescued: Option<Vec<String>>,
}

/// Where the records of a body lie: the items of an array, or else the one value.
pub fn records_of(body: &[u8]) -> Result<Vec<Range<usize>>, Refusal> {
    let text = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body).trim_ascii();
    let records: Vec<&RawValue> = match text.first() {
        Some(b'[') => serde_json::from_slice(text),
        _ => serde_json::from_slice(text).map(|record| vec![record]),
    }
    .map_err(|error| invalid(format_args!("the body is not JSON: {error}")))?;
    let range = |record: &str| {
        let start = record.as_ptr().addr() - body.as_ptr().addr();
        start..start + record.len()
    };
    Ok(records.into_iter().map(|record| range(record.get())).collect())
}

impl JsonReader {
    pub fn new(schema: &SchemaRef, decoded_bytes: usize) -> Self {
        let is_rescued = |field: &FieldRef| field.name() == RESCUED && *field.data_type() == DataType::Utf8;
        let keyed = schema.fields().iter().filter(|field| !is_rescued(field)).cloned().collect();
        Self { schema: schema.clone(), keyed, rescued: schema.fields().iter().position(is_rescued), decoded_bytes }
    }

    pub fn read(&self, buffer: &[u8], records: Vec<Range<usize>>) -> Result<RecordBatch, Refusal> {
        let rows = records.len();
        let mut walk = Walk { tally: Tally::new(self.decoded_bytes), rescued: None };
        walk.tally.add(rows * size_of::<Cell>())?;
        walk.rescued = self.rescued.map(|_| vec![String::new(); rows]);
        let cell = |(record, range): (usize, Range<usize>)| match str::from_utf8(&buffer[range]) {
            Ok(json) => Ok(Cell { record, json: Some(json) }),
            Err(_) => Err(invalid(format_args!("record {record} is not UTF-8"))),
        };
        let cells: Vec<_> = records.into_iter().enumerate().map(cell).collect::<Result<_, _>>()?;
        let mut columns = walk.members(&cells, &self.keyed, "")?;
        if let Some((index, rescued)) = self.rescued.zip(walk.rescued) {
            let objects =
                rescued.iter().map(|members| members.strip_prefix(',').map(|members| format!("{{{members}}}")));
            columns.insert(index, Arc::new(StringArray::from_iter(objects)));
        }
        let options = RecordBatchOptions::new().with_row_count(Some(rows));
        RecordBatch::try_new_with_options(self.schema.clone(), columns, &options).map_err(invalid)
    }
}

impl<'a> Cell<'a> {
    fn with(self, json: &'a str) -> Self {
        Self { json: (json != "null").then_some(json), ..self }
    }

    #[cold]
    pub fn bad(self, path: &str, why: impl fmt::Display) -> Refusal {
        let field = if path.is_empty() { String::new() } else { format!(", field {}", path.trim_end_matches('.')) };
        invalid(format_args!("record {}{field}: {why}", self.record))
    }

    /// The parts of an object or an array. Null has none.
    fn parts<T: Deserialize<'a>>(self, path: &str) -> Result<Option<T>, Refusal> {
        self.json.map(serde_json::from_str).transpose().map_err(|error| self.bad(path, error))
    }
}

impl Walk {
    /// The arrays for the members of objects. `prefix` is their path.
    fn members(&mut self, objects: &[Cell], fields: &Fields, prefix: &str) -> Result<Vec<ArrayRef>, Refusal> {
        self.tally.add(size_of_val(objects).saturating_mul(fields.len()))?;
        // Delta ignores letter case, so no two columns have one name in lower case.
        let lower: HashMap<String, usize> = fields.iter().map(|field| field.name().to_lowercase()).zip(0..).collect();
        let mut columns =
            vec![objects.iter().map(|&object| Cell { json: None, ..object }).collect::<Vec<_>>(); fields.len()];
        for (row, &object) in objects.iter().enumerate() {
            let Some(Members(members)) = object.parts(prefix)? else { continue };
            for (key, json) in members {
                match (lower.get(&*key).or_else(|| lower.get(&key.to_lowercase())).copied(), &mut self.rescued) {
                    (Some(index), _) if columns[index][row].json.is_none() => columns[index][row] = object.with(json),
                    (Some(_), _) => return Err(object.bad(&format!("{prefix}{key}"), "it is given twice")),
                    (None, Some(rescued)) => {
                        let member = format!(",{}:{json}", serde_json::Value::from(format!("{prefix}{key}")));
                        self.tally.add(member.len())?;
                        rescued[object.record].push_str(&member);
                    }
                    (None, None) => return Err(object.bad(&format!("{prefix}{key}"), "the table has no such column")),
                }
            }
        }
        let column = |(field, cells): (&FieldRef, Vec<Cell>)| {
            let path = format!("{prefix}{}", field.name());
            let given = cells.iter().zip(objects).filter(|(_, object)| object.json.is_some());
            refuse_nulls(given.map(|(cell, _)| cell), field, &path)?;
            self.array(&cells, field.data_type(), &path)
        };
        fields.iter().zip(columns).map(column).collect()
    }

    fn array(&mut self, cells: &[Cell], data_type: &DataType, path: &str) -> Result<ArrayRef, Refusal> {
        let nulls = || Some(cells.iter().map(|cell| cell.json.is_some()).collect::<NullBuffer>());
        Ok(match data_type {
            DataType::Struct(fields) => {
                let members = self.members(cells, fields, &format!("{path}."))?;
                Arc::new(
                    StructArray::try_new_with_length(fields.clone(), members, nulls(), cells.len()).map_err(invalid)?,
                )
            }
            DataType::List(element) => {
                let (mut items, mut lengths) = (Vec::new(), Vec::new());
                for &cell in cells {
                    let listed: Vec<&RawValue> = cell.parts(path)?.unwrap_or_default();
                    self.tally.add(listed.len() * size_of::<Cell>())?;
                    lengths.push(listed.len());
                    items.extend(listed.into_iter().map(|item| cell.with(item.get())));
                }
                refuse_nulls(items.iter(), element, path)?;
                let (offsets, items) =
                    (OffsetBuffer::from_lengths(lengths), self.array(&items, element.data_type(), path)?);
                Arc::new(ListArray::try_new(element.clone(), offsets, items, nulls()).map_err(invalid)?)
            }
            DataType::Map(entries, _) if let DataType::Struct(parts) = entries.data_type() => {
                let (offsets, pairs) = self.entries(cells, parts, path)?;
                Arc::new(MapArray::try_new(entries.clone(), offsets, pairs, nulls(), false).map_err(invalid)?)
            }
            _ => scalars(cells, data_type, path)?,
        })
    }

    /// The entries of maps, which are objects.
    fn entries(
        &mut self,
        maps: &[Cell],
        parts: &Fields,
        path: &str,
    ) -> Result<(OffsetBuffer<i32>, StructArray), Refusal> {
        let (mut keys, mut values, mut lengths) = (Vec::new(), Vec::new(), Vec::new());
        for &map in maps {
            let members = map.parts::<Members>(path)?.map_or_else(Vec::new, |members| members.0);
            self.tally.add(members.len() * 3 * size_of::<Cell>())?;
            let mut sorted: Vec<_> = members.iter().map(|(key, _)| key).collect();
            sorted.sort_unstable();
            if let Some(pair) = sorted.windows(2).find(|pair| pair[0] == pair[1]) {
                return Err(map.bad(path, format_args!("the key {:?} is given twice", pair[0])));
            }
            lengths.push(members.len());
            keys.extend(members.iter().map(|(key, _)| serde_json::Value::from(&**key).to_string()));
            values.extend(members.iter().map(|(_, json)| map.with(json)));
        }
        refuse_nulls(values.iter(), &parts[1], path)?;
        let keys: Vec<_> = values.iter().zip(&keys).map(|(value, key)| value.with(key)).collect();
        let pairs =
            vec![self.array(&keys, parts[0].data_type(), path)?, self.array(&values, parts[1].data_type(), path)?];
        Ok((OffsetBuffer::from_lengths(lengths), StructArray::try_new(parts.clone(), pairs, None).map_err(invalid)?))
    }
}

fn refuse_nulls<'a>(mut cells: impl Iterator<Item = &'a Cell<'a>>, field: &Field, path: &str) -> Result<(), Refusal> {
    match cells.find(|cell| !field.is_nullable() && cell.json.is_none()) {
        Some(cell) => Err(cell.bad(path, "it is absent or null, and its column is NOT NULL")),
        None => Ok(()),
    }
}

impl<'a> Deserialize<'a> for Members<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::new()))
    }
}

impl<'a> Visitor<'a> for Members<'a> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((Text(key), value)) = map.next_entry::<_, &RawValue>()? {
            self.0.push((key, value.get()));
        }
        Ok(self)
    }
}
