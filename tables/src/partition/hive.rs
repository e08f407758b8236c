//! The names of Hive's partition folders.

use std::fmt::Write;

use crate::error::{Error, ErrorKind, Result};

const NULL: &str = "__HIVE_DEFAULT_PARTITION__";

/// The longest name that common file systems take.
const LONGEST_NAME: usize = 255;

/// The path `name=value/name=value`.
pub(super) fn folder<'a>(keys: impl Iterator<Item = (&'a str, Option<&'a str>)>) -> Result<String> {
    let names = keys.map(|(name, value)| {
        // Readers pass over a folder that begins with one of these.
        let key = escaped(name, name.starts_with(['_', '.']));
        // Text that readers would take for null is told apart by an escape. DuckDB takes the word itself.
        let text = |value: &str| escaped(value, value == NULL || value.eq_ignore_ascii_case("null"));
        let folder = format!("{key}={}", value.map_or_else(|| NULL.to_owned(), text));
        if folder.len() > LONGEST_NAME {
            let head = &folder[..folder.floor_char_boundary(40)];
            let cause = format!("a value of {name} is too long for a folder's name of {LONGEST_NAME} bytes: {head}…");
            return Err(Error::new(ErrorKind::Limit, cause));
        }
        Ok(folder)
    });
    Ok(names.collect::<Result<Vec<_>>>()?.join("/"))
}

/// Hive's escapes, with those that it adds on Windows, so that a folder can be copied anywhere.
fn escaped(text: &str, escapes_first: bool) -> String {
    let mut escaped = String::with_capacity(text.len());
    for (index, c) in text.char_indices() {
        // Windows drops a dot from the end of a name.
        let is_at_fault = index == 0 && escapes_first || c == '.' && index + 1 == text.len();
        if is_at_fault || c.is_ascii_control() || "\"#%'*/:=?\\{[]^ <>|".contains(c) {
            write!(escaped, "%{:02X}", u32::from(c)).expect("a string takes any text");
        } else {
            escaped.push(c);
        }
    }
    escaped
}
