//! Matching a message to a table, and what that means for whole records.

use arrow_array::RecordBatch;
use zeroparser::{ErrorKind, Reject, SchemaErrorKind};
use zeroparser_arrow::{DecoderBuilder, Defaults, Enums, MetaColumn, Strings, UnityTable, Unknown, Unsigned};
use zeroparser_corpus::wire::{bytes_field, number_field};
use zeroparser_corpus::{Generator, SCHEMAS};

use crate::{builder, decode, lines, message, wire};

const ORDER: &str = "
    message Address { string city = 1; optional string zip = 2; }
    message Customer { int64 id = 1; Address address = 2; }
    message Item { string sku = 1; int64 count = 2; }
    string id = 1; Customer customer = 2; repeated Item items = 3; int64 total = 4;
    oneof payment { string card = 5; string voucher = 6; }";

#[track_caller]
fn refusal(builder: DecoderBuilder) -> String {
    let error = builder.build().unwrap_err();
    assert_eq!(error.kind(), SchemaErrorKind::Mismatch);
    error.to_string()
}

#[test]
fn columns_lead_and_other_fields_are_not_read() {
    let order = message("proto3", ORDER);
    let columns = ["TOTAL: Int32", "added: List(Utf8)", r#"Customer: Struct("age": Int8, "ID": Int16)"#];
    let mut decoder = builder(&order, &columns).build().unwrap();
    assert_eq!(decoder.skipped_fields(), ["id", "customer.address", "items", "card", "voucher"]);
    assert_eq!(decoder.unfilled_columns(), ["Customer.age", "added"]);

    let unread = [bytes_field(1, b"\xff"), bytes_field(3, b"\xff\xff")].concat();
    let record = [wire(&order, r#"{"total": 5, "customer": {"id": 7}}"#), unread].concat();
    let (batches, rejects) = decode(&mut decoder, &[record, vec![]]);
    assert_eq!(lines(&batches), ["5|null|{age: null, ID: 7}", "0|null|null"]);
    assert!(rejects.is_empty() && decoder.counts().unknown_fields() == 0);
}

#[test]
fn case_is_ignored_only_where_that_is_unambiguous() {
    let row = message("proto2", "optional int32 key = 1; optional int32 KEY = 2; optional int32 other = 3;");
    let record = [number_field(1, 1), number_field(2, 2), number_field(3, 3)].concat();
    let mut decoder = builder(&row, &["Key: Int32", "KEY: Int32", "OTHER: Int32", "other: Int32"]).build().unwrap();
    assert_eq!(lines(&decode(&mut decoder, &[record]).0), ["1|2|null|3"]);
    assert!(refusal(builder(&row, &["Key: Int32"])).contains(r#"column "Key" matches both the fields key and KEY"#));
    assert!(refusal(builder(&row, &["Other: Int32", "OTHER: Int32"])).contains("both match the field other"));
    assert!(refusal(builder(&row, &["key: Int32", "key: Int64"])).contains(r#"two columns named "key""#));
}

#[test]
fn a_table_that_cannot_be_filled_is_refused_up_front() {
    let order = message("proto3", ORDER);
    for (column, expected) in [
        ("totl: non-null Int64", r#"column "totl" is NOT NULL, and Row has no such field; did you mean total?"#),
        (r#"customer: Struct("age": non-null Int8)"#, r#"column "customer.age" is NOT NULL"#),
        ("total: Utf8", r#"column "total" wants Utf8, and the field total is int64"#),
        ("id: Timestamp(s)", r#"column "id" wants Timestamp(s)"#),
        ("id: Dictionary(Int8, Utf8)", r#"column "id" wants"#),
        ("items: Utf8", "the field items is repeated Row.Item"),
        ("total: List(Int64)", r#"column "total" wants List(Int64)"#),
        (r#"items: List(Struct("count": Boolean))"#, r#"column "items.count" wants Boolean"#),
    ] {
        let error = refusal(builder(&order, &[column]));
        assert!(error.contains(expected), "{error}");
    }
    assert!(refusal(builder(&order, &["id: Utf8"]).with_select(["id"])).contains("`with_select`"));
    assert!(refusal(builder(&message("proto3", "int32 at = 1;"), &["at: Timestamp(s)"])).contains("is int32"));
}

#[test]
fn a_reject_names_the_column_and_the_byte() {
    let order = message("proto3", ORDER);
    let mut decoder = builder(&order, &["id: Utf8", r#"Items: List(Struct("Count": Int8))"#]).build().unwrap();
    let bad = wire(&order, r#"{"id": "ab", "items": [{"count": 1}, {"sku": "c", "count": 300}]}"#);
    let (_, rejects) = decode(&mut decoder, &[wire(&order, r#"{"id": "first"}"#), bad.clone()]);
    let (reject, error) = (&rejects[0], rejects[0].error());
    assert_eq!((reject.record(), reject.payload(), &bad[reject.at()..]), (1, &bad[..], &number_field(2, 300)[..]));
    assert_eq!((error.kind(), error.field_path()), (ErrorKind::Unrepresentable, "items.count"));
    assert_eq!(error.cause(), r#"300 doesn't fit column "Items.Count", which is Int8"#);
}

#[test]
fn not_null_holds_only_inside_a_message_that_is_there() {
    let order = message("proto3", ORDER);
    let mut decoder =
        builder(&order, &[r#"customer: Struct("address": Struct("zip": non-null Utf8))"#]).build().unwrap();
    let records =
        ["{}", r#"{"customer": {}}"#, r#"{"customer": {"address": {}}}"#, r#"{"customer": {"address": {"zip": ""}}}"#];
    let (batches, rejects) = decode(&mut decoder, &records.map(|json| wire(&order, json)));
    assert_eq!(lines(&batches), ["null", "{address: null}", "{address: {zip: }}"]);
    assert_eq!(rejects[0].error().cause(), r#"the field is absent, and column "customer.address.zip" is NOT NULL"#);
}

#[test]
fn only_values_that_survive_merging_are_judged() {
    let row = message(
        "proto3",
        "int32 n = 1; map<string, int32> m = 2; oneof o { int32 a = 3; int32 b = 4; } map<int32, google.type.Date> d = 5;",
    );
    let map =
        |name, key, value| format!(r#"{name}: Map("e": non-null Struct("k": non-null {key}, "v": {value}), unsorted)"#);
    let columns = ["n: Int8", &map("m", "Utf8", "Int8"), "a: Int8", &map("d", "Int32", "Date32")];
    let entry = |value| bytes_field(2, [bytes_field(1, "k"), number_field(2, value)].concat());
    let replaced =
        [number_field(1, 300), number_field(1, 1), entry(300), entry(2), number_field(3, 300), number_field(4, 0)];
    let dateless = bytes_field(5, number_field(1, 1));
    let (batches, rejects) = decode(&mut builder(&row, &columns).build().unwrap(), &[replaced.concat(), dateless]);
    assert_eq!(lines(&batches), ["1|{k: 2}|null|{}"]);
    assert_eq!(rejects[0].error().field_path(), "d.value");

    let mut decoder = builder(&row, &["a: non-null Int8"]).build().unwrap();
    assert!(decoder.push(&[number_field(3, 1), number_field(4, 1)].concat()).is_err());
}

#[test]
fn declared_defaults_fill_and_are_checked() {
    let row = message(
        "proto2",
        "optional sint32 a = 1 [default = -5]; optional int32 b = 2 [default = 300]; optional string c = 3 [default = '1.5'];",
    );
    let columns = ["a: non-null Int8", "b: Int8", "c: non-null Decimal128(4, 2)"];
    let mut decoder = builder(&row, &columns).with_defaults(Defaults::Fill).build().unwrap();
    let (batches, rejects) = decode(&mut decoder, &[number_field(2, 1), vec![]]);
    assert_eq!(lines(&batches), ["-5|1|1.50"]);
    assert!(rejects[0].error().cause().starts_with(r#"300 doesn't fit column "b""#));
}

#[test]
fn added_columns_fill_those_of_their_names() {
    let order = message("proto3", ORDER);
    let columns =
        ["_RECORD: Int64", "customer_address_city: LargeUtf8", "sku: Utf8", "total: non-null Int8", "_file: Utf8View"];
    let by_item = builder(&order, &columns).with_rows("items").with_keep(["total", "customer.address.city"]);
    let mut decoder =
        by_item.clone().with_meta([MetaColumn::File, MetaColumn::Record, MetaColumn::Offset]).build().unwrap();
    assert_eq!(decoder.skipped_fields(), ["_offset", "count"]);
    let records = [
        r#"{"total": 1, "items": [{"sku": "a"}, {"sku": "b"}], "customer": {"address": {"city": "Oslo"}}}"#,
        r#"{"total": 300, "items": [{"sku": "c"}]}"#,
        r#"{"items": [{"sku": "d"}]}"#,
    ];
    let (batches, rejects) = decode(&mut decoder, &records.map(|json| wire(&order, json)));
    assert_eq!(lines(&batches), ["0|Oslo|a|1|", "0|Oslo|b|1|", "2|null|d|0|"]);
    assert_eq!((rejects[0].record(), rejects[0].error().field_path()), (1, "total"));
    assert!(refusal(by_item.with_keep(["id"])).contains(r#"the table has no column "id""#));

    let with_case = builder(&order, &["_unknown: LargeBinary", "payment: LargeUtf8"]).with_oneof_case(true);
    let record = [bytes_field(6, "v"), number_field(9, 1)].concat();
    assert_eq!(
        lines(&decode(&mut with_case.with_unknown(Unknown::Keep).build().unwrap(), &[record]).0),
        ["4801|voucher"]
    );
}

#[test]
fn truncated_times_are_counted_for_good_rows() {
    let row = message("proto3", "int64 at = 1; int32 n = 2;");
    let mut decoder = builder(&row, &["at: Timestamp(ms)", "n: Int8"]).build().unwrap();
    let records = [r#"{"at": 1, "n": 300}"#, r#"{"at": 1001}"#, r#"{"at": 2000}"#];
    decode(&mut decoder, &records.map(|json| wire(&row, json)));
    assert_eq!(decoder.counts().truncated_nanos(), 1);
}

#[test]
fn a_unity_table_takes_records_of_its_own_proto_file() {
    let table = UnityTable::from_json(crate::unity::EVERY_TYPE.as_bytes()).unwrap();
    let schema = zeroparser::Schema::from_sources([("row.proto", table.to_proto("Row").unwrap())]).unwrap();
    let row = schema.message("Row").unwrap();
    let mut decoder = DecoderBuilder::new(&row).with_target_schema(table.schema()).build().unwrap();
    assert!(decoder.skipped_fields().is_empty() && decoder.unfilled_columns().is_empty());
    let json = r#"{"last": 9, "a_date": 1, "by_day": {"2": {"x": 1}}, "nested": {"inner": {"x": 2}, "ids": [3]}}"#;
    decoder.push(&wire(&row, json)).unwrap();
    let batch: RecordBatch = decoder.flush().remove(0);
    let chosen = ["last", "a_date", "by_day"].map(|name| table.schema().index_of(name).unwrap());
    assert_eq!(lines(&[batch.project(&chosen).unwrap()]), ["9|1970-01-02|{1970-01-03: {x: 1.0, y: null}}"]);
}

/// The two planners are written apart, so each checks the other.
#[test]
fn a_message_s_own_schema_as_target_changes_nothing() {
    let options: [fn(DecoderBuilder) -> DecoderBuilder; 5] = [
        |builder| builder,
        |builder| builder.with_flatten(true).with_oneof_case(true),
        |builder| builder.with_strings(Strings::View).with_enums(Enums::Dictionary).with_defaults(Defaults::Fill),
        |builder| builder.with_strings(Strings::Large).with_unsigned(Unsigned::Widen).with_recursion(1),
        |builder| builder.with_lossless(),
    ];
    for files in SCHEMAS {
        let row =
            zeroparser::Schema::from_descriptor_set(files.descriptor_set).unwrap().message(files.message).unwrap();
        let records = Generator::new(files.descriptor_set, files.message, 7).records(300, 0.1);
        for (index, with_options) in options.iter().enumerate() {
            let builder = with_options(DecoderBuilder::new(&row));
            let mut plain = builder.build().unwrap();
            let mut targeted = builder.with_target_schema(plain.schema()).build().unwrap();
            let (expected, found) = (decode(&mut plain, &records), decode(&mut targeted, &records));
            let causes = |rejects: &[Reject]| rejects.iter().map(Reject::to_string).collect::<Vec<_>>();
            assert_eq!(causes(&found.1), causes(&expected.1), "{} with options {index}", files.message);
            assert!(found.0 == expected.0, "{} with options {index}", files.message);
            assert_eq!((targeted.counts(), targeted.skipped_fields()), (plain.counts(), &[][..]));
        }
    }
}
