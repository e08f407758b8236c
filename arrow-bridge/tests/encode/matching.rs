//! How columns find their fields, and which tables are refused before any row.

use std::sync::Arc;

use arrow_array::*;
use arrow_schema::{DataType, Field, Schema};
use zeroparser_arrow::{DecoderBuilder, EncoderBuilder, MatchBy};
use zeroparser_corpus::{CLOSED, OPEN};

use crate::{array, builder, check, check_with, lists, refusal, structs, table};

fn one() -> ArrayRef {
    array(Int32Array::from(vec![1]))
}

fn tagged(name: &str, key: &str, value: &str) -> RecordBatch {
    let metadata = std::collections::HashMap::from([(key.to_owned(), value.to_owned())]);
    let field = Field::new(name, DataType::Int32, true).with_metadata(metadata);
    RecordBatch::try_new(Arc::new(Schema::new(vec![field])), vec![one()]).unwrap()
}

fn numbered(name: &str, number: &str) -> RecordBatch {
    tagged(name, "protobuf.field_number", number)
}

#[test]
fn an_unmatched_column_is_refused_or_left_out() {
    let rows = table([("i32", one()), ("part", structs([("laef", one())]))]);
    let said = refusal(&builder(OPEN), &rows);
    assert!(said.contains("\"part.laef\" matches no field") && said.contains("did you mean leaf"), "{said}");
    let lenient = builder(OPEN).with_ignore_extra_columns(true);
    check_with(&lenient, &rows, &["0801 1a00"]);
    assert_eq!(lenient.build(&rows.schema()).unwrap().ignored_columns(), ["part.laef"]);
}

#[test]
fn an_impossible_type_is_refused() {
    let text = || array(StringArray::from(vec!["1"]));
    for (column, values) in [
        ("i32", text()),
        ("i32", lists([1], one())),
        ("i32s", one()),
        ("text", one()),
        ("blob", one()),
        ("part", array(BooleanArray::from(vec![true]))),
        ("counts", lists([1], text())),
        ("counts", lists([1], structs([("key", text())]))),
        ("at", array(DurationSecondArray::from(vec![1]))),
        ("boxed", text()),
        ("choice", one()),
        ("_unknown", text()),
        ("precise", array(Decimal128Array::from(vec![1]).with_precision_and_scale(9, 2).unwrap())),
    ] {
        let said = refusal(&builder(OPEN).with_ignore_extra_columns(true), &table([(column, values)]));
        assert!(said.starts_with(&format!("column \"{column}\"")), "{said}");
    }
}

#[test]
fn a_stored_table_outlives_a_renamed_field() {
    let rows = numbered("old_name", "1");
    check_with(&builder(OPEN), &rows, &["0801"]);
    let encoder = builder(OPEN).build(&rows.schema()).unwrap();
    assert_eq!(encoder.renamed_columns(), [("old_name".to_owned(), "i32".to_owned())]);
    assert!(refusal(&builder(OPEN).with_match_by(MatchBy::Name), &rows).contains("matches no field"));
}

#[test]
fn a_flattened_table_outlives_a_renamed_message_field() {
    let row = |fields: &str| {
        let text = format!(
            "syntax = 'proto3'; message Row {{ {fields} }} message A {{ B b = 2; }} message B {{ int32 x = 1; int32 y = 2; }}"
        );
        zeroparser::Schema::from_sources([("row.proto", text)]).unwrap().message("Row").unwrap()
    };
    let mut decoder = DecoderBuilder::new(&row("A old = 8;")).with_flatten(true).build().unwrap();
    decoder.push(b"\x42\x04\x12\x02\x08\x01").unwrap();
    let rows = decoder.flush().remove(0);
    assert_eq!(rows.schema().field(0).metadata()["protobuf.parent_numbers"], "8.2");

    let renamed = EncoderBuilder::new(&row("A new = 8;"));
    check_with(&renamed, &rows, &["4204 1202 0801"]);
    assert_eq!(renamed.build(&rows.schema()).unwrap().renamed_columns(), [("old".to_owned(), "new".to_owned())]);
    let reused = EncoderBuilder::new(&row("A new = 8; A old = 10;"));
    assert!(refusal(&reused, &rows).contains("`with_match_by(name)`"));
    check_with(&reused.clone().with_match_by(MatchBy::Number), &rows, &["4204 1202 0801"]);
    check_with(&reused.with_match_by(MatchBy::Name), &rows, &["5204 1202 0801"]);
}

#[test]
fn the_user_decides_when_name_and_number_disagree() {
    let rows = numbered("maybe", "1");
    assert!(refusal(&builder(OPEN), &rows).contains("`with_match_by(name)`"));
    check_with(&builder(OPEN).with_match_by(MatchBy::Name), &rows, &["5801"]);
    check_with(&builder(OPEN).with_match_by(MatchBy::Number), &rows, &["0801"]);
    assert!(refusal(&builder(OPEN), &numbered("maybe", "999")).contains("`with_match_by(name)`"));
    assert!(refusal(&builder(OPEN), &numbered("maybe", "one")).contains("no number"));
}

#[test]
fn context_columns_are_not_fields() {
    check_with(&builder(OPEN), &tagged("i32", "protobuf.context", "keep"), &[""]);
}

#[test]
fn letter_case_is_free_but_a_field_has_one_column() {
    check(OPEN, "I32", one(), &["0801"]);
    assert!(refusal(&builder(OPEN), &table([("i32", one()), ("I32", one())])).contains("the same field"));
    let rows = table([("part.a", one()), ("part", structs([("a", one())]))]);
    assert!(refusal(&builder(OPEN), &rows).contains("the same field"));
}

#[test]
fn extensions_have_the_names_of_their_columns() {
    let rows = table([("id", one()), ("answer", one()), ("edge_Note_answer", one()), ("added", one())]);
    check_with(&builder(CLOSED), &rows, &["0801 4801 a00601 b00601"]);
}

#[test]
fn a_batch_of_another_schema_is_refused() {
    let mut encoder = builder(OPEN).build(&table([("i32", one())]).schema()).unwrap();
    assert!(encoder.encode(&table([("maybe", one())])).is_err());
    assert!(encoder.encode(&table([("i32", array(Int64Array::from(vec![1])))])).is_err());
}
