//! Gives each dictionary column of a table one dictionary for all its batches.

use std::collections::HashMap;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, RecordBatch, StringArray, UInt64Array};
use arrow_data::ArrayData;
use arrow_schema::DataType;
use arrow_select::take::take;

use crate::error::Result;
use crate::nested::{self, cast_exactly};

/// The values of every dictionary column, in the order that a walk of the schema meets them.
#[derive(Default)]
pub struct Dictionaries(Vec<Union>);

#[derive(Default)]
struct Union {
    keys: HashMap<Option<String>, u64>,
    /// Built for the first batch that is unified.
    values: Option<ArrayRef>,
    last: Option<Known>,
}

/// One batch's dictionary, with the key that each of its values has in the union.
struct Known {
    data: ArrayData,
    strings: StringArray,
    keys: UInt64Array,
}

impl Dictionaries {
    /// Notes the values of `batch`. Every batch is learnt before any is unified.
    pub fn learn(&mut self, batch: &RecordBatch) -> Result<()> {
        self.rewrite(batch, |union, array| {
            union.keys_of(array.as_any_dictionary().values())?;
            Ok(array.to_data())
        })?;
        Ok(())
    }

    /// The same rows, as keys into the whole table's dictionaries.
    pub fn unify(&mut self, batch: &RecordBatch) -> Result<RecordBatch> {
        self.rewrite(batch, Union::rekey)
    }

    fn rewrite(
        &mut self,
        batch: &RecordBatch,
        change: impl Fn(&mut Union, &dyn Array) -> Result<ArrayData>,
    ) -> Result<RecordBatch> {
        let mut met = 0;
        nested::replace(batch.clone(), |data_type| matches!(data_type, DataType::Dictionary(..)), &mut |array| {
            met += 1;
            if self.0.len() < met {
                self.0.push(Union::default());
            }
            change(&mut self.0[met - 1], array)
        })
    }
}

impl Union {
    /// The key of each of `values`, which are added if they are new.
    fn keys_of(&mut self, values: &dyn Array) -> Result<UInt64Array> {
        // Nearly every batch has the dictionary of the one before, or one that begins like it.
        let data = values.to_data();
        if let Some(last) = self.last.as_ref().filter(|last| last.data.ptr_eq(&data) || last.data == data) {
            return Ok(last.keys.clone());
        }
        let strings = cast_exactly(values, &DataType::Utf8)?.as_string::<i32>().clone();
        let key_of = |(index, value): (usize, Option<&str>)| match &self.last {
            Some(last)
                if index < last.keys.len()
                    && last.strings.is_valid(index)
                    && Some(last.strings.value(index)) == value =>
            {
                last.keys.value(index)
            }
            _ => {
                let next = self.keys.len() as u64;
                *self.keys.entry(value.map(str::to_owned)).or_insert(next)
            }
        };
        let keys: UInt64Array = strings.iter().enumerate().map(key_of).collect();
        self.last = Some(Known { data, strings, keys: keys.clone() });
        Ok(keys)
    }

    fn rekey(&mut self, array: &dyn Array) -> Result<ArrayData> {
        let dictionary = array.as_any_dictionary();
        let keys = take(&self.keys_of(dictionary.values())?, dictionary.keys(), None)?;
        let keys = cast_exactly(&keys, dictionary.keys().data_type())?;
        let values = match &self.values {
            Some(values) => values,
            None => {
                let mut by_key: Vec<_> = self.keys.iter().collect();
                by_key.sort_unstable_by_key(|&(_, key)| key);
                let values: StringArray = by_key.into_iter().map(|(value, _)| value.as_deref()).collect();
                self.values.insert(cast_exactly(&values, dictionary.values().data_type())?)
            }
        };
        let builder = keys.into_data().into_builder().data_type(array.data_type().clone());
        Ok(builder.child_data(vec![values.to_data()]).build()?)
    }
}
