//! Repeated fields and maps, from any of Arrow's layouts for lists.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, OffsetSizeTrait};
use arrow_schema::{DataType, FieldRef};
use zeroparser::Error;

use super::numbers::Numbers;
use super::output::{Envelope, Runs};
use super::rows::{Present, Rows, absent};
use super::value::{Fault, Faults, Value, Workspace, relocate};

/// The elements' field, if the type is a list or a map.
pub(super) fn element_of(data_type: &DataType) -> Option<&FieldRef> {
    match data_type {
        DataType::List(element)
        | DataType::LargeList(element)
        | DataType::ListView(element)
        | DataType::LargeListView(element)
        | DataType::FixedSizeList(element, _)
        | DataType::Map(element, _) => Some(element),
        _ => None,
    }
}

/// The elements of some lists.
struct Elements {
    array: ArrayRef,
    ranges: Vec<Range<usize>>,
}

impl Elements {
    fn new(lists: &ArrayRef, rows: Rows) -> Self {
        fn between<O: OffsetSizeTrait>(offsets: &[O], rows: Rows) -> Vec<Range<usize>> {
            rows.iter().map(|row| offsets[row].as_usize()..offsets[row + 1].as_usize()).collect()
        }
        fn of_list<O: OffsetSizeTrait>(lists: &ArrayRef, rows: Rows) -> Elements {
            let lists = lists.as_list::<O>();
            Elements { array: lists.values().clone(), ranges: between(lists.value_offsets(), rows) }
        }
        fn of_views<O: OffsetSizeTrait>(lists: &ArrayRef, rows: Rows) -> Elements {
            let lists = lists.as_list_view::<O>();
            let range =
                |row| lists.value_offset(row).as_usize()..(lists.value_offset(row) + lists.value_size(row)).as_usize();
            Elements { array: lists.values().clone(), ranges: rows.iter().map(range).collect() }
        }
        match lists.data_type() {
            DataType::List(_) => of_list::<i32>(lists, rows),
            DataType::LargeList(_) => of_list::<i64>(lists, rows),
            DataType::ListView(_) => of_views::<i32>(lists, rows),
            DataType::LargeListView(_) => of_views::<i64>(lists, rows),
            &DataType::FixedSizeList(_, size) => {
                let ranges = rows.iter().map(|row| row * size as usize..(row + 1) * size as usize).collect();
                Self { array: lists.as_fixed_size_list().values().clone(), ranges }
            }
            _ => {
                let maps = lists.as_map();
                Self { array: std::sync::Arc::new(maps.entries().clone()), ranges: between(maps.value_offsets(), rows) }
            }
        }
    }

    fn count(&self) -> usize {
        self.ranges.iter().fold(0, |count, range| range.len().saturating_add(count))
    }

    /// The elements of all lists in order, with neighbouring lists joined, in parts of bounded size.
    fn parts(&self) -> impl Iterator<Item = Range<usize>> + '_ {
        let joined = self.ranges.chunk_by(|a, b| a.end == b.start).map(|run| run[0].start..run[run.len() - 1].end);
        joined.flat_map(parts_of)
    }
}

/// What is held for this many elements stays in the cache.
const PART: usize = 2048;

fn parts_of(range: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    range.clone().step_by(PART).map(move |start| start..range.end.min(start + PART))
}

const NULL_ELEMENT: &str = "a list holds a null, which protobuf has no way to write";

/// The writer of a list whose elements each have a tag, or of a map.
pub(super) struct List {
    pub element: Box<dyn Value>,
    pub is_map: bool,
}

impl Value for List {
    fn append(
        &mut self,
        array: &ArrayRef,
        rows: Rows,
        out: &mut Runs,
        workspace: &mut Workspace,
    ) -> Result<Faults, Error> {
        let elements = Elements::new(array, rows);
        workspace.afford(elements.count().saturating_mul(size_of::<usize>()))?;
        let mut count = 0;
        let mut counts: Vec<_> = elements.ranges.iter().map(Range::len).collect();
        for end in &mut counts {
            count += *end;
            *end = count;
        }
        let (first, mut faults) = (out.ends.len(), Faults::new());
        for part in elements.parts() {
            let before = out.ends.len() - first;
            let present = Present::new(&elements.array, part.clone().into());
            let mut found =
                relocate(self.element.append(present.array, present.rows(), out, workspace)?, present.slots());
            found.extend(absent(present.slots(), part.len()).map(|slot| Fault::new(slot, NULL_ELEMENT)));
            // A null has no run, which would give its neighbours' runs to other lists.
            if present.slots().len() < part.len() {
                let written = out.ends.split_off(first + before);
                let mut end = out.ends.last().copied().unwrap_or(0);
                let mut written = present.slots().iter().zip(written).peekable();
                out.ends.extend((0..part.len()).map(|slot| {
                    end = written.next_if(|run| run.0 == slot).map_or(end, |run| run.1);
                    end
                }));
            }
            // One fault is enough for a list, however many of its elements are bad.
            found.iter_mut().for_each(|fault| fault.slot = counts.partition_point(|&end| end <= before + fault.slot));
            found.dedup_by_key(|fault| fault.slot);
            faults.append(&mut found);
            workspace.afford(out.bytes.len())?;
        }

        if self.is_map {
            faults.extend(repeated_keys(out, first, &counts));
        }
        let ends: Vec<_> = counts.iter().map(|count| out.start(first + count)).collect();
        out.ends.truncate(first);
        out.ends.extend(ends);
        Ok(faults)
    }
}

/// Finds the maps in which a key repeats, since a reader would keep only its last entry. The entries
/// are the runs from `first` on, and `counts` says how many of them each map ends at.
fn repeated_keys(entries: &Runs, first: usize, counts: &[usize]) -> Faults {
    const FEW: usize = 8;
    let (mut keys, mut faults, mut start) = (Vec::<&[u8]>::new(), Faults::new(), first);
    for (slot, end) in counts.iter().map(|count| first + count).enumerate() {
        let map = std::mem::replace(&mut start, end)..end;
        if map.len() < 2 {
            continue;
        }
        keys.clear();
        keys.extend(map.filter_map(|entry| key_of(&entries.bytes[entries.start(entry)..entries.ends[entry]])));
        let repeats = if keys.len() <= FEW {
            // Comparing last bytes first spares most calls of `memcmp`.
            (1..keys.len()).any(|i| keys[..i].iter().any(|key| key.last() == keys[i].last() && *key == keys[i]))
        } else {
            keys.sort_unstable();
            keys.windows(2).any(|pair| pair[0] == pair[1])
        };
        if repeats {
            faults.push(Fault::new(slot, "a key occurs twice in the map"));
        }
    }
    faults
}

/// The bytes of the key in a written entry. Only a faulty entry has none.
fn key_of(entry: &[u8]) -> Option<&[u8]> {
    fn split_varint(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
        Some(bytes.split_at(bytes.iter().position(|&byte| byte < 0x80)? + 1))
    }
    let (_entry_tag, rest) = split_varint(entry)?;
    let (_length, rest) = split_varint(rest)?;
    match rest {
        [0x08, key @ ..] => Some(split_varint(key)?.0),
        [0x09, key @ ..] => key.get(..8),
        [0x0d, key @ ..] => key.get(..4),
        [0x0a, key @ ..] => {
            let (length, key) = split_varint(key)?;
            key.get(..length.iter().rfold(0, |sum, &byte| sum << 7 | usize::from(byte & 0x7f)))
        }
        _ => None,
    }
}

/// The writer of a packed list of numbers.
pub(super) struct Packed {
    pub numbers: Numbers,
    pub envelope: Envelope,
}

impl Value for Packed {
    fn append(
        &mut self,
        array: &ArrayRef,
        rows: Rows,
        out: &mut Runs,
        workspace: &mut Workspace,
    ) -> Result<Faults, Error> {
        let elements = Elements::new(array, rows);
        workspace.afford(elements.count())?;
        let verbatim = self.numbers.as_packed(&elements.array);
        out.bytes.reserve(
            (elements.count() * verbatim.map_or(2, |packed| packed.1)).min(workspace.limit()) + 8 * rows.len(),
        );
        let (mut faults, mut loaded) = (Faults::new(), Loaded::default());
        for (slot, range) in elements.ranges.iter().cloned().enumerate() {
            if range.is_empty() {
                out.close();
                continue;
            }
            let body = if let Some((bytes, width)) = verbatim {
                &bytes[range.start * width..range.end * width]
            } else {
                let mut end = 0;
                for part in parts_of(range) {
                    if let Some(values) = loaded.get(&self.numbers, &elements, part.clone()) {
                        end = self.numbers.pack(values, &mut workspace.scratch, end);
                    } else {
                        let (present, mut found) = (Present::new(&elements.array, part.clone().into()), Faults::new());
                        let values = self.numbers.load(present.array, present.rows(), &mut found);
                        faults.extend(found.into_iter().next().map(|fault| Fault { slot, ..fault }));
                        faults.extend((values.len() < part.len()).then(|| Fault::new(slot, NULL_ELEMENT)));
                        end = self.numbers.pack(&values, &mut workspace.scratch, end);
                    }
                    workspace.afford(end)?;
                }
                &workspace.scratch[..end]
            };
            workspace.afford(out.bytes.len().saturating_add(body.len()))?;
            out.push(self.envelope, body);
        }
        Ok(faults)
    }
}

/// The numbers of many neighbouring lists, which are read at once with whatever lies between them.
#[derive(Default)]
struct Loaded {
    first: usize,
    values: Vec<u64>,
    /// Lists with a fault, or out of order, are read one by one.
    has_given_up: bool,
}

impl Loaded {
    fn get(&mut self, numbers: &Numbers, elements: &Elements, part: Range<usize>) -> Option<&[u64]> {
        self.has_given_up |= part.start < self.first;
        if !self.has_given_up && part.end > self.first + self.values.len() {
            let end = elements.ranges.last()?.end.min(part.start + PART).max(part.end);
            let (present, mut faults) = (Present::new(&elements.array, (part.start..end).into()), Faults::new());
            (self.first, self.values) = (part.start, numbers.load(present.array, present.rows(), &mut faults));
            self.has_given_up = !faults.is_empty() || self.values.len() < end - part.start;
        }
        (!self.has_given_up).then(|| &self.values[part.start - self.first..part.end - self.first])
    }
}
