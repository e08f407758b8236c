//! How columns find their fields, and which tables are refused before any row.

use std::sync::Arc;

use arrow_array::*;
use arrow_schema::{DataType, Field, Schema};
use zeroparser_arrow::MatchBy;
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
        ("blob", text()),
        ("part", array(BooleanArray::from(vec![true]))),
        ("counts", lists([1], text())),
        ("counts", lists([1], structs([("key", text())]))),
        ("at", array(DurationSecondArray::from(vec![1]))),
        ("boxed", text()),
        ("choice", one()),
        ("_unknown", text()),
        ("u64", array(Decimal128Array::from(vec![1]).with_precision_and_scale(9, 2).unwrap())),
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
fn the_user_decides_when_name_and_number_disagree() {
    let rows = numbered("maybe", "1");
    assert!(refusal(&builder(OPEN), &rows).contains("--match-by"));
    check_with(&builder(OPEN).with_match_by(MatchBy::Name), &rows, &["5801"]);
    check_with(&builder(OPEN).with_match_by(MatchBy::Number), &rows, &["0801"]);
    assert!(refusal(&builder(OPEN), &numbered("maybe", "999")).contains("--match-by"));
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
