//! Gives each dictionary column of a table one dictionary for all its batches.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, RecordBatch, StringArray, UInt64Array};
use arrow_cast::{CastOptions, cast, cast_with_options};
use arrow_data::ArrayData;
use arrow_schema::DataType;
use arrow_select::take::take;

use crate::error::Result;
use crate::nested;

/// The values of every dictionary column, in the order that a walk of the schema meets them.
#[derive(Default)]
pub struct Dictionaries(Vec<Union>);

#[derive(Default)]
struct Union {
    keys: HashMap<Option<String>, u64>,
    /// Built for the first batch that is unified.
    values: Option<ArrayRef>,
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
        let values = cast(values, &DataType::Utf8)?;
        let key_of = |value: Option<&str>| {
            let next = self.keys.len() as u64;
            *self.keys.entry(value.map(str::to_owned)).or_insert(next)
        };
        Ok(values.as_string::<i32>().iter().map(key_of).collect())
    }

    fn rekey(&mut self, array: &dyn Array) -> Result<ArrayData> {
        let dictionary = array.as_any_dictionary();
        let keys = take(&self.keys_of(dictionary.values())?, dictionary.keys(), None)?;
        let checked = CastOptions { safe: false, ..CastOptions::default() };
        let keys = cast_with_options(&keys, dictionary.keys().data_type(), &checked)?;
        let values = match &self.values {
            Some(values) => values,
            None => {
                let mut by_key: Vec<_> = self.keys.iter().collect();
                by_key.sort_unstable_by_key(|&(_, key)| key);
                let values: StringArray = by_key.into_iter().map(|(value, _)| value.as_deref()).collect();
                self.values.insert(cast(&(Arc::new(values) as ArrayRef), dictionary.values().data_type())?)
            }
        };
        let builder = keys.into_data().into_builder().data_type(array.data_type().clone());
        Ok(builder.child_data(vec![values.to_data()]).build()?)
    }
}
