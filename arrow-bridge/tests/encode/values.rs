//! Each kind of field, from each type of column that can hold it.

use arrow_array::*;
use arrow_buffer::IntervalMonthDayNano;
use arrow_cast::cast;
use arrow_schema::DataType;
use zeroparser::Schema;
use zeroparser_arrow::{EncoderBuilder, TimeUnit};
use zeroparser_corpus::{CLOSED, EDITION, LEGACY, OPEN};

use crate::{array, builder, check, check_with, lists, refusal, structs, table};

#[test]
fn integers_come_from_any_numeric_type() {
    use DataType::*;
    let types = [Int8, Int16, Int32, Int64, UInt8, UInt16, UInt32, UInt64, Float16, Float32, Float64];
    for data_type in types.into_iter().chain([Decimal32(9, 0), Decimal64(18, 0), Decimal128(20, 0), Decimal256(40, 0)])
    {
        let values = cast(&Int32Array::from(vec![Some(100), Some(0), None]), &data_type).unwrap();
        check(OPEN, "i32", values.clone(), &["0864", "", ""]);
        check(OPEN, "maybe", values.clone(), &["5864", "5800", ""]);
        check(OPEN, "s64", values.clone(), &["9801 c801", "", ""]);
        check(OPEN, "f32", values.clone(), &["a501 64000000", "", ""]);
        check(OPEN, "precise", values, &["c901 0000000000005940", "", ""]);
    }
}

#[test]
fn extremes_keep_their_bits() {
    let int32 = || array(Int32Array::from(vec![-1, i32::MIN, i32::MAX]));
    check(OPEN, "i32", int32(), &["08 ffffffffffffffffff01", "08 80808080f8ffffffff01", "08 ffffffff07"]);
    check(OPEN, "s32", int32(), &["9001 01", "9001 ffffffff0f", "9001 feffffff0f"]);
    check(OPEN, "sf32", int32(), &["b501 ffffffff", "b501 00000080", "b501 ffffff7f"]);
    let uint64 = array(UInt64Array::from(vec![u64::MAX, 1 << 56, (1 << 56) - 1]));
    check(OPEN, "u64", uint64, &["70 ffffffffffffffffff01", "70 808080808080808001", "70 ffffffffffffff7f"]);
    let reals = array(Float32Array::from(vec![-0.0, 0.0, f32::from_bits(0x7fa0_0001)]));
    check(OPEN, "real", reals, &["c501 00000080", "", "c501 0100a07f"]);
    check(OPEN, "far", array(StringArray::from(vec![""])), &["faffffff0f 00"]);
}

#[test]
fn fields_are_written_in_number_order() {
    let columns = [
        ("flag", array(BooleanArray::from(vec![true]))),
        ("_unknown", array(BinaryArray::from_vec(vec![b"\xf8\x07\x01"]))),
        ("text", array(StringArray::from(vec!["a"]))),
        ("i32", array(Int32Array::from(vec![150]))),
    ];
    check_with(&builder(OPEN), &table(columns), &["089601 120161 7801 f80701"]);
}

#[test]
fn enums_come_by_name_or_number() {
    let names = array(StringArray::from(vec!["RED", "CRIMSON", "NONE", "NEGATIVE", "99"]));
    check(OPEN, "color", names, &["5001", "5001", "", "50 ffffffffffffffffff01", "5063"]);
    check(CLOSED, "id", array(Int8Array::from(vec![0])), &["4800"]);
    check(OPEN, "colors", lists([2], array(Int64Array::from(vec![1, 99]))), &["fa01 02 0163"]);
}

#[test]
fn lists_are_packed_as_the_schema_says() {
    let numbers = || lists([3, 0], array(Int32Array::from(vec![3, 270, 86942])));
    check(OPEN, "i32s", numbers(), &["2206 03 8e02 9ea705", ""]);
    check(OPEN, "f32s", numbers(), &["e201 0c 03000000 0e010000 9e530100", ""]);
    let columns = [("expanded", numbers()), ("id", array(Int32Array::from(vec![1, 1])))];
    check_with(&builder(EDITION), &table(columns), &["2803 288e02 289ea705 5001", "5001"]);
    check(OPEN, "precises", lists([0, 1], array(Float64Array::from(vec![1.0]))), &["", "ea01 08 000000000000f03f"]);
}

#[test]
fn groups_and_message_sets_have_their_own_envelopes() {
    let name = structs([("name", array(StringArray::from(vec!["a"])))]);
    check(LEGACY, "part", name, &["43 0a0161 44"]);
    let label = structs([("text", array(StringArray::from(vec!["a"])))]);
    check(LEGACY, "bag", structs([("label", label)]), &["1209 0b 100a 1a03 0a0161 0c"]);
}

#[test]
fn times_come_in_any_unit() {
    let (before, after) = ("6211 08ffffffffffffffffff01 1080cab5ee01", "6208 0801 1080cab5ee01");
    check(OPEN, "at", array(TimestampMillisecondArray::from(vec![-500, 1500, 0])), &[before, after, "6200"]);
    check(OPEN, "at", array(TimestampNanosecondArray::from(vec![1_500_000_000]).with_timezone("+02:00")), &[after]);
    check(OPEN, "at", array(TimestampSecondArray::from(vec![7, 1]).slice(1, 1)), &["6202 0801"]);
    let negative = "aa02 16 08ffffffffffffffffff01 1080b6ca91feffffffff01";
    check(OPEN, "took", array(DurationMicrosecondArray::from(vec![-1_500_000])), &[negative]);
    let intervals = vec![IntervalMonthDayNano::new(0, 1, -1), IntervalMonthDayNano::new(1, 0, 0)];
    let expected = ["aa02 0a 08ffa205 10ff93ebdc03", "!took: an interval of months"];
    check(OPEN, "took", array(IntervalMonthDayNanoArray::from(intervals)), &expected);
}

#[test]
fn a_plain_integer_is_a_time_only_with_a_unit() {
    let counts = table([("at", array(Int64Array::from(vec![1500])))]);
    assert!(refusal(&builder(OPEN), &counts).contains("`with_time_unit`"));
    check_with(&builder(OPEN).with_time_unit(TimeUnit::Millisecond), &counts, &["6208 0801 1080cab5ee01"]);
}

#[test]
fn an_integer_field_takes_dates_as_days_and_times_in_a_stated_unit() {
    check(OPEN, "s32", array(Date32Array::from(vec![-1, 150])), &["9001 01", "9001 ac02"]);
    check(OPEN, "i32", array(Date64Array::from(vec![86_400_000, 1])), &["0801", "!i32: the time is not a whole"]);
    let times = table([("u64", array(TimestampMicrosecondArray::from(vec![150_000, 150_001, -1000])))]);
    assert!(refusal(&builder(OPEN), &times).contains("`with_time_unit`"));
    let expected = ["70 9601", "!u64: the time is not a whole number of milliseconds", "!u64: -1 is out of range"];
    check_with(&builder(OPEN).with_time_unit(TimeUnit::Millisecond), &times, &expected);
    let spans = table([("i64", array(DurationSecondArray::from(vec![1, i64::MAX])))]);
    check_with(&builder(OPEN).with_time_unit(TimeUnit::Nanosecond), &spans, &["8001 8094ebdc03", "!i64"]);
}

#[test]
fn a_decimal_is_a_string_or_if_whole_an_integer() {
    let decimals = |scale| array(Decimal128Array::from(vec![15_000, -5]).with_precision_and_scale(9, scale).unwrap());
    check(OPEN, "text", decimals(2), &["1206 3135302e3030", "1205 2d302e3035"]);
    check(OPEN, "i32", decimals(2), &["089601", "!i32: -0.05 is not a whole number"]);
    check(OPEN, "s32", decimals(-1), &["9001 e0a712", "9001 63"]);
}

#[test]
fn dates_and_times_of_day_are_split_into_their_parts() {
    let text = "syntax = 'proto3'; package google.type;
        message Date { int32 year = 1; int32 month = 2; int32 day = 3; }
        message TimeOfDay { int32 hours = 1; int32 minutes = 2; int32 seconds = 3; int32 nanos = 4; }
        message Visit { Date day = 1; TimeOfDay time = 2; }";
    let builder = EncoderBuilder::new(&Schema::from_sources([("a.proto", text)]).unwrap().message("Visit").unwrap());
    // 1970-01-01, 2000-02-29, 1900-03-01, 0001-01-01, 9999-12-31 and the day after.
    let days = array(Date32Array::from(vec![0, 11_016, -25_508, -719_162, 2_932_896, 2_932_897]));
    let expected = [
        "0a07 08b20f 1001 1801",
        "0a07 08d00f 1002 181d",
        "0a07 08ec0e 1003 1801",
        "0a06 0801 1001 1801",
        "0a07 088f4e 100c 181f",
        "!day: the time is not within",
    ];
    check_with(&builder, &table([("day", days)]), &expected);
    let times = array(Time64NanosecondArray::from(vec![3_723_000_000_004, -1]));
    check_with(&builder, &table([("time", times)]), &["1208 0801 1002 1803 2004", "!time: the time is not within"]);
}

#[test]
fn messages_come_as_structs_bytes_json_or_what_they_wrap() {
    check(OPEN, "boxed", array(Int64Array::from(vec![Some(7), Some(0), None])), &["b202 02 0807", "b202 00", ""]);
    let marks = array(BooleanArray::from(vec![Some(true), None, Some(false)]));
    check(OPEN, "nothing", marks, &["ca02 00", "", "!nothing: a message with no fields is true or null"]);
    check(OPEN, "next", array(BinaryArray::from_vec(vec![b"\x08\x01", b""])), &["6a02 0801", "6a00"]);
    check(OPEN, "next", array(StringArray::from(vec![r#"{"i32": 1}"#])), &["6a02 0801"]);
    check(OPEN, "extra", array(StringArray::from(vec![r#"{"a": true}"#])), &["c202 09 0a07 0a0161 1202 2001"]);
}

#[test]
fn a_flattened_message_is_present_where_a_leaf_is() {
    let columns = [
        ("part.leaf.x", array(Int64Array::from(vec![Some(0), None, None]))),
        ("part.a", array(Int32Array::from(vec![None, Some(0), None]))),
    ];
    check_with(&builder(OPEN), &table(columns), &["1a04 2a02 0800", "1a00", ""]);
}

#[test]
fn a_case_column_tells_set_members_from_filled_ones() {
    let cases = vec![Some("one_int"), Some("one_text"), None, Some("one_part"), Some("one_text"), Some("other")];
    let columns = [
        ("choice", array(StringArray::from(cases))),
        ("one_int", array(Int32Array::from(vec![0, 0, 0, 0, 5, 0]))),
        ("one_text", array(StringArray::from(vec![""; 6]))),
        ("one_part.a", array(Int32Array::new_null(6))),
    ];
    let expected = ["3800", "4200", "", "4a00", "!one_int: it is set, but", "!choice: \"other\" is no member"];
    check_with(&builder(OPEN), &table(columns), &expected);
}
