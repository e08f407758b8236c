//! `with_rename`.

use serde_json::json;
use zeroparser_arrow::{DecoderBuilder, EncoderBuilder};
use zeroparser_corpus::wire::{bytes_field as bytes, number_field as number};

use crate::table::Table;
use crate::{builder_of, message_of, refusal};

const M: &str =
    "message M { int32 a = 1; int32 b = 2; Head head = 3; repeated Item items = 4; map<int32, Item> by = 5; }
    message Head { Item first = 1; int32 n = 2; } message Item { int32 x = 1; }";

fn record() -> Vec<u8> {
    let head = [bytes(1, number(1, 3)), number(2, 4)].concat();
    [number(1, 1), number(2, 2), bytes(3, head), bytes(4, number(1, 5))].concat()
}

fn renamed(renames: &[(&str, &str)]) -> DecoderBuilder {
    renames.iter().fold(builder_of(M), |builder, &(path, name)| builder.with_rename(path, name))
}

const RENAMES: &[(&str, &str)] = &[("a", "b"), ("b", "a"), ("head", "h.1"), ("head.first.x", "y"), ("items.x", "z")];

#[test]
fn columns_are_renamed_at_any_depth() {
    let nested = json!([{"b": 1, "a": 2, "h.1": {"first": {"y": 3}, "n": 4}, "items": [{"z": 5}], "by": {}}]);
    Table::of(&renamed(RENAMES), [record()]).assert_rows(nested);
    let flat = Table::of(&renamed(RENAMES).with_flatten(true), [record()]);
    assert_eq!(flat.names(), ["b", "a", "y", "h.1.n", "items", "by"]);
}

#[test]
fn a_renamed_table_encodes_back_and_serves_as_a_target() {
    for flatten in [false, true] {
        let table = Table::of(&renamed(RENAMES).with_flatten(flatten), [record()]);
        let mut encoder = EncoderBuilder::new(&message_of(M)).build(&table.schema).unwrap();
        assert_eq!(encoder.encode(&table.batches[0]).unwrap().0.value(0), record());

        let builder = renamed(&[("a", "b"), ("b", "a"), ("head", "h"), ("head.first.x", "y")]).with_flatten(flatten);
        let table = Table::of(&builder, [record()]);
        assert_eq!(Table::of(&builder.with_target_schema(table.schema.clone()), [record()]).batches, table.batches);
    }
}

#[test]
fn kept_columns_are_renamed() {
    let builder = renamed(&[("x", "value"), ("head.first.x", "first"), ("head", "h"), ("head.n", "n")]);
    let builder = builder.with_rows("items").with_keep(["head.first.x", "head"]);
    let table = Table::of(&builder, [record()]);
    table.assert_rows(json!([{"value": 5, "first": 3, "h": {"first": {"first": 3}, "n": 4}}]));
    assert_eq!(Table::of(&builder.with_target_schema(table.schema.clone()), [record()]).batches, table.batches);
}

#[test]
fn a_name_that_cannot_be_given_is_refused() {
    for (path, name, words) in [
        ("a", "b", "two columns named \"b\""),
        ("a", " ", "is empty"),
        ("a", "x\0", "control character"),
        ("by.key", "k", "keep their names"),
        ("c", "d", "no field \"c\""),
    ] {
        let refusal = refusal(renamed(&[(path, name)]));
        assert!(refusal.contains(words), "{refusal}");
    }
    assert!(refusal(renamed(&[("head.n", "a")]).with_flatten(true)).contains("two columns named \"a\""));
}
