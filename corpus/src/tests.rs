use crate::{Generator, ORDERS, SCHEMAS, cases, difference, wire};
use serde_json::json;

#[test]
fn the_files_agree_with_their_constants() {
    assert_eq!(wire::records(ORDERS.bytes).len(), ORDERS.records);
    assert_eq!(ORDERS.json().len(), ORDERS.records);
    assert!(SCHEMAS.iter().all(|schema| schema.proto_path().is_file() && schema.descriptor_set_path().is_file()));
    assert!(cases().iter().all(|case| case.neighbour().row.is_some() && case.valid == case.fields.is_some()));
}

#[test]
fn a_seed_fixes_the_records() {
    for schema in SCHEMAS {
        let records = |seed| Generator::new(schema.descriptor_set, schema.message, seed).records(20, 0.25);
        assert_eq!(records(1), records(1));
        assert_ne!(records(1), records(2));
    }
}

#[test]
fn numbers_are_compared_by_value_and_sign() {
    assert_eq!(difference(&json!({"a": [1]}), &json!({"a": [1.0]})), None);
    assert_eq!(difference(&json!({"a": [0.0]}), &json!({"a": [-0.0]})).unwrap(), ".a.0: expected 0.0, got -0.0");
}
