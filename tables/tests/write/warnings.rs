//! Tables that are written as they are, with a word about the engines that won't read them.

use arrow_schema::{DataType, Field, Schema, TimeUnit};
use zeroparser_tables::{Format, WriteOptions};

fn number(name: &str) -> Field {
    Field::new(name, DataType::Int32, true)
}

fn warnings(options: WriteOptions, fields: Vec<Field>) -> String {
    options.warnings(&Schema::new(fields)).join("\n")
}

#[test]
fn names_that_differ_only_in_case_are_found_at_any_depth() {
    let rule = Field::new_struct("item", vec![number("IPProtocol"), number("ipProtocol")], true);
    let said = warnings(WriteOptions::new(Format::Parquet), vec![Field::new_list("rules", rule, true)]);
    assert!(said.contains("rules.IPProtocol and rules.ipProtocol"), "{said}");
}

#[test]
fn a_spread_struct_clashes_only_in_csv() {
    let fields = || vec![number("a.b"), Field::new_struct("a", vec![number("b")], true), number("b")];
    assert!(warnings(WriteOptions::new(Format::Csv), fields()).contains("a.b and a.b"));
    assert_eq!(warnings(WriteOptions::new(Format::Parquet), fields()), "");
}

#[test]
fn nanoseconds_in_parquet_are_named_with_their_remedy() {
    let fields = || vec![Field::new("_log_time", DataType::Timestamp(TimeUnit::Nanosecond, None), true)];
    let said = warnings(WriteOptions::new(Format::Parquet), fields());
    assert!(said.contains("_log_time") && said.contains("`with_truncate_nanos`"), "{said}");
    assert_eq!(warnings(WriteOptions::new(Format::Parquet).with_truncate_nanos(true), fields()), "");
    assert_eq!(warnings(WriteOptions::new(Format::Arrow), fields()), "");
}
