//! Taking columns out of structs.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, StructArray, make_array};
use arrow_buffer::NullBuffer;
use arrow_schema::{DataType, Field, FieldRef};

use crate::names::{FIELD_NAME, FIELD_NUMBER, PARENT_NUMBERS, original};

/// A struct's column, null wherever the struct is.
pub(crate) fn child(parent: &StructArray, index: usize) -> ArrayRef {
    let column = parent.column(index);
    if parent.null_count() == 0 {
        return column.clone();
    }
    let nulls = NullBuffer::union(parent.nulls(), column.nulls());
    make_array(column.to_data().into_builder().nulls(nulls).build().expect("more nulls keep an array valid"))
}

/// Adds `field` to `out` or, if it is a struct, its leaves, named `a.b`. A renamed field has its new name
/// in place of its whole path.
pub(super) fn flatten_field(field: &Field, out: &mut Vec<FieldRef>) {
    match field.data_type() {
        DataType::Struct(children) => {
            let numbers = [PARENT_NUMBERS, FIELD_NUMBER].map(|key| field.metadata().get(key).map(String::as_str));
            let numbers = numbers.into_iter().flatten().collect::<Vec<_>>().join(".");
            for child in children {
                let name = match child.metadata().contains_key(FIELD_NAME) {
                    true => child.name().clone(),
                    false => format!("{}.{}", field.name(), child.name()),
                };
                let path = Some(format!("{}.{}", original(field), original(child))).filter(|path| *path != name);
                let mut child = child.as_ref().clone().with_name(name).with_nullable(true);
                child.metadata_mut().insert(PARENT_NUMBERS.to_owned(), numbers.clone());
                child.metadata_mut().remove(FIELD_NAME);
                child.metadata_mut().extend(path.map(|path| (FIELD_NAME.to_owned(), path)));
                flatten_field(&child, out);
            }
        }
        _ => out.push(Arc::new(field.clone())),
    }
}

/// Adds the arrays that go with [`flatten_field`]'s fields.
pub(super) fn flatten_array(array: ArrayRef, out: &mut Vec<ArrayRef>) {
    match array.as_struct_opt() {
        Some(parent) => (0..parent.num_columns()).for_each(|index| flatten_array(child(parent, index), out)),
        None => out.push(array),
    }
}
