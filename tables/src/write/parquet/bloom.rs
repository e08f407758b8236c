//! Bloom filters, by which readers skip the row groups that lack a value.

use arrow_schema::{DataType, Schema};
use parquet::basic::Type;
use parquet::bloom_filter::Sbbf;

use super::values::{Values, each};
use crate::error::{Error, ErrorKind, Result};
use crate::nested::leaf_paths;

/// The share of absent values that a filter lets through, as in Spark.
pub const FALSE_POSITIVES: f64 = 0.01;

/// Whether each leaf column is among those at `paths`.
pub fn chosen_leaves(schema: &Schema, paths: &[String]) -> Result<Vec<bool>> {
    let leaves = leaf_paths(schema.fields());
    for path in paths {
        let prefix = format!("{path}.");
        let problem = match leaves.iter().find(|leaf| leaf.0 == *path) {
            Some((_, DataType::Boolean)) => "which is a boolean".into(),
            Some(_) => continue,
            None => match leaves.iter().find(|leaf| leaf.0.starts_with(&prefix)) {
                Some((inner, _)) => format!("which has columns inside it; name one, such as {inner}"),
                None => "which is not a column of the table".into(),
            },
        };
        return Err(Error::new(ErrorKind::Mismatch, format!("`with_bloom_filter` names {path:?}, {problem}")));
    }
    Ok(leaves.iter().map(|leaf| paths.contains(&leaf.0)).collect())
}

/// A filter of all the values, sized for those that are distinct.
pub fn build<'a>(values: impl Iterator<Item = &'a Values> + Clone) -> Result<Sbbf> {
    let count: usize = values.clone().map(Values::len).sum();
    let mut filter = Sbbf::new_with_ndv_fpp(count as u64, FALSE_POSITIVES)?;
    for values in values {
        match values {
            Values::None | Values::Bools(_) => {}
            Values::Words32(words) => words.iter().for_each(|word| filter.insert(&word.to_le_bytes()[..])),
            Values::Words64(words) => words.iter().for_each(|word| filter.insert(&word.to_le_bytes()[..])),
            Values::Bytes(strings) => each(strings).for_each(|string| filter.insert(string)),
        }
    }
    filter.fold_to_target_fpp(FALSE_POSITIVES);
    Ok(filter)
}

/// Adds the floats that a query takes to equal others. Readers look up bits, so 0.0 would not find -0.0.
pub fn admit_equal_floats(filter: &mut Sbbf, physical: Type) {
    match physical {
        Type::FLOAT => [0.0, -0.0, f32::NAN].iter().for_each(|float| filter.insert(&float.to_le_bytes()[..])),
        Type::DOUBLE => [0.0, -0.0, f64::NAN].iter().for_each(|float| filter.insert(&float.to_le_bytes()[..])),
        _ => {}
    }
}
