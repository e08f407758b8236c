//! The names of tables, and patterns of them.

use std::fmt;
use std::str::FromStr;

use serde::Deserialize;

/// The most that a folder's name can have.
const LONGEST_PART: usize = 255;

/// A name such as `main.shop.orders`. Its parts are safe in a path, a URL or a metric's label.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TableName(String);

/// A name in which each part may end in `*`, such as `main.shop.*`.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct Pattern(String);

fn is_plain(part: &str) -> bool {
    part.len() <= LONGEST_PART && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
}

fn has_three_parts(text: &str, is_good: impl Fn(&str) -> bool) -> bool {
    text.split('.').count() == 3 && text.split('.').all(|part| !part.is_empty() && is_good(part))
}

impl TableName {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The catalog, the schema and the table.
    pub fn parts(&self) -> [&str; 3] {
        let mut parts = self.0.split('.');
        [(); 3].map(|()| parts.next().unwrap_or_default())
    }
}

impl FromStr for TableName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match has_three_parts(text, is_plain) {
            true => Ok(Self(text.into())),
            false => Err(format!("a table's name is CATALOG.SCHEMA.TABLE, in letters, digits, _ and -, not {text:?}")),
        }
    }
}

impl fmt::Display for TableName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Pattern {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn matches(&self, table: &TableName) -> bool {
        let is_match = |(wanted, part): (&str, &str)| match wanted.strip_suffix('*') {
            Some(start) => part.starts_with(start),
            None => part == wanted,
        };
        self.0.split('.').zip(table.parts()).all(is_match)
    }
}

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match has_three_parts(&text, |part| is_plain(part.strip_suffix('*').unwrap_or(part))) {
            true => Ok(Self(text)),
            false => {
                Err(format!("a pattern has three parts, each of which may end in *, as main.shop.* has; not {text:?}"))
            }
        }
    }
}
