//! The edge cases, with what Google's runtime makes of each. The README gives the notation.

use std::fmt;
use std::sync::LazyLock;

use serde_json::Value;

use crate::wire::hex;
use crate::{EDGE_SCHEMAS, SchemaFiles};

/// A small record and its right results.
#[derive(Clone, Debug)]
pub struct Case {
    /// The record's schema.
    pub schema: SchemaFiles,
    /// What the record shows.
    pub name: String,
    /// The record.
    pub record: Vec<u8>,
    /// Whether it parses. If not, it has no other result.
    pub valid: bool,
    /// The paths of its absent `required` fields, such as `pairs[1].right`.
    pub missing: Vec<String>,
    /// The message as Google's runtime writes it back.
    pub canonical: Option<Vec<u8>>,
    /// The fields that are set, by number.
    pub fields: Option<Value>,
    /// Its ProtoJSON, if it has any.
    pub json: Option<Value>,
    /// Its row under the default Arrow mapping, unless it must be rejected.
    pub row: Option<Value>,
}

impl Case {
    /// A plain record of the same schema. Put on both sides of this one, it shows any leak.
    pub fn neighbour(&self) -> &'static Case {
        let is_neighbour = |case: &&Case| case.schema.message == self.schema.message && case.name == "neighbour";
        cases().iter().find(is_neighbour).expect("each schema has a neighbour")
    }

    fn from_json(case: &Value) -> Self {
        let text = |value: &Value| value.as_str().expect("a string").to_owned();
        let optional = |key: &str| Some(&case[key]).filter(|value| !value.is_null());
        Self {
            schema: *EDGE_SCHEMAS.iter().find(|schema| case["message"] == schema.message).expect("an edge schema"),
            name: text(&case["name"]),
            record: hex(&text(&case["hex"])),
            valid: case["valid"] == true,
            missing: case["missing"].as_array().expect("a list").iter().map(text).collect(),
            canonical: optional("canonical").map(|value| hex(&text(value))),
            fields: optional("fields").cloned(),
            json: optional("json").cloned(),
            row: optional("row").cloned(),
        }
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.schema.message, self.name)
    }
}

/// Every edge case.
pub fn cases() -> &'static [Case] {
    static CASES: LazyLock<Vec<Case>> = LazyLock::new(|| {
        let cases: Vec<Value> =
            serde_json::from_str(include_str!("../edge/cases.json")).expect("the corpus holds JSON");
        cases.iter().map(Case::from_json).collect()
    });
    &CASES
}

/// Where `actual` first departs from `expected`. Unlike `==`, it takes `1` for `1.0`, and tells
/// `0.0` from `-0.0`.
pub fn difference(expected: &Value, actual: &Value) -> Option<String> {
    let within = |step: &dyn fmt::Display, left, right| difference(left, right).map(|found| format!(".{step}{found}"));
    match (expected, actual) {
        (Value::Array(left), Value::Array(right)) if left.len() == right.len() => {
            left.iter().zip(right).enumerate().find_map(|(index, (left, right))| within(&index, left, right))
        }
        (Value::Object(left), Value::Object(right))
            if left.len() == right.len() && left.keys().all(|key| right.contains_key(key)) =>
        {
            left.iter().find_map(|(key, value)| within(key, value, &right[key]))
        }
        _ => {
            let same = match (expected.as_f64(), actual.as_f64()) {
                (Some(left), Some(right)) => left.to_bits() == right.to_bits(),
                _ => expected == actual,
            };
            (!same).then(|| format!(": expected {expected}, got {actual}"))
        }
    }
}
