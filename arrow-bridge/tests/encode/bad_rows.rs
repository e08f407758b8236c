//! Rows that are no valid message are reported by row and column, and spare their neighbours.

use arrow_array::*;
use zeroparser_corpus::wire::{bytes_field, number_field, to_hex};
use zeroparser_corpus::{CLOSED, LEGACY, OPEN};

use crate::{array, builder, check, check_with, lists, structs, table};

#[test]
fn numbers_out_of_range() {
    let numbers = || array(Int64Array::from(vec![1, 1 << 31, -1, 1 << 32]));
    let (int32, uint32) = ("!s32: 2147483648 is out of range for sint32", "!u32: -1 is out of range for uint32");
    check(OPEN, "s32", numbers(), &["9001 02", int32, "9001 01", "!s32"]);
    check(OPEN, "u32", numbers(), &["8801 01", "8801 8080808008", uint32, "!u32"]);
    check(OPEN, "flag", numbers(), &["7801", "!flag", "!flag", "!flag"]);
    check(OPEN, "i64", array(UInt64Array::from(vec![1 << 63])), &["!i64"]);
    check(OPEN, "parts", lists([1, 3], structs([("a", numbers())])), &["2a02 0801", "!parts.a: 2147483648"]);
}

#[test]
fn reals_that_a_field_cannot_hold() {
    let reals = array(Float64Array::from(vec![1.5, f64::NAN, f64::INFINITY, 2_f64.powi(63)]));
    check(OPEN, "i64", reals, &["!i64: 1.5 is not a whole number", "!i64", "!i64", "!i64"]);
    let reals = array(Float64Array::from(vec![0.1, 1e39, f64::INFINITY]));
    check(OPEN, "real", reals, &["c501 cdcccc3d", "!real: 1e39 is out of range", "c501 0000807f"]);
    check(OPEN, "real", array(Int32Array::from(vec![(1 << 24) + 1])), &["!real: a float can't hold 16777217"]);
}

#[test]
fn enum_values_that_the_schema_lacks() {
    check(OPEN, "color", array(StringArray::from(vec!["BLUE", "red", ""])), &["!color: \"BLUE\" is no", "!", "!"]);
    let columns = [("level", array(Int32Array::from(vec![1, 2]))), ("id", array(Int32Array::from(vec![1, 1])))];
    check_with(&builder(CLOSED), &table(columns), &["1801 4801", "!level: 2 is no value of the closed enum"]);
}

#[test]
fn nulls_in_lists_and_maps() {
    let texts = || array(StringArray::from(vec![Some("a"), None, Some("c")]));
    check(OPEN, "texts", lists([1, 1, 1], texts()), &["82020161", "!texts: a list holds a null", "82020163"]);
    let entries = structs([("key", texts()), ("value", array(Int32Array::from(vec![Some(1), Some(2), None])))]);
    check(OPEN, "counts", lists([1, 1, 1], entries), &["3205 0a0161 1001", "!counts.key", "!counts.value"]);
}

#[test]
fn keys_that_repeat() {
    let keys = [0, 1, 300, 300].into_iter().chain(0..20).chain(0..20).chain([7]);
    let entries =
        structs([("key", array(Int64Array::from_iter_values(keys))), ("value", array(Int32Array::from(vec![0; 45])))]);
    let twenty: String = (0..20).map(|key| format!("9202 04 08{:02x} 1000", 2 * key)).collect();
    let expected = ["9202 04 0800 1000 9202 04 0802 1000", "!by_number: a key occurs twice", &twenty, "!by_number"];
    check(OPEN, "by_number", lists([2, 2, 20, 21], entries), &expected);
    let entries =
        structs([("key", array(StringArray::from(vec!["a", "a"]))), ("value", array(Int32Array::from(vec![1, 2])))]);
    check(OPEN, "counts", lists([2], entries), &["!counts: a key occurs twice"]);
}

#[test]
fn two_members_of_a_oneof() {
    let columns = [
        ("one_int", array(Int32Array::from(vec![Some(0), Some(0), None]))),
        ("one_text", array(StringArray::from(vec![None, Some(""), Some("")]))),
    ];
    check_with(&builder(OPEN), &table(columns), &["3800", "!one_text: one_int is set too", "4200"]);
}

#[test]
fn unknown_fields_that_would_replace_a_column() {
    let unknown = |fields: &[&[u8]]| ("_unknown", array(BinaryArray::from_vec(fields.to_vec())));
    let columns = [
        ("i32", array(Int32Array::from(vec![Some(1), Some(1), Some(0), None, Some(1)]))),
        unknown(&[b"\x08\x02", b"\x08\x00", b"\x08\x02", b"\x08\x02", b"\x0a\x00"]),
    ];
    let expected = ["!i32: it is set, and _unknown holds i32 too", "!i32", "0802", "0802", "0801 0a00"];
    check_with(&builder(OPEN), &table(columns), &expected);
    let columns = [
        ("text", array(StringArray::from(vec!["a", "", "", ""]))),
        ("i32s", lists([0, 0, 0, 1], array(Int32Array::from(vec![1])))),
        ("one_int", array(Int32Array::from(vec![None, Some(0), None, None]))),
        unknown(&[b"\x12\x01b", b"\x42\x00", b"\x12\x01b\x42\x00", b"\x20\x02"]),
    ];
    let expected = ["!text", "!one_int: it is set, and _unknown holds one_text too", "120162 4200", "220101 2002"];
    check_with(&builder(OPEN), &table(columns), &expected);
    let entries = structs([("key", array(StringArray::from(vec!["k"]))), ("value", array(Int32Array::from(vec![2])))]);
    let columns = [("counts", lists([1, 0], entries)), unknown(&[&b"\x32\x05\x0a\x01k\x10\x01"[..]; 2])];
    check_with(&builder(OPEN), &table(columns), &["!counts: it is set, and _unknown", "3205 0a016b 1001"]);
    // An unlisted value of a closed enum stays unknown.
    check_with(
        &builder(CLOSED),
        &table([("level", array(Int32Array::from(vec![1]))), unknown(&[b"\x18\x02"])]),
        &["1801 1802"],
    );
}

#[test]
fn required_fields_unless_the_table_keeps_unknown_ones() {
    check(CLOSED, "id", array(Int32Array::from(vec![Some(1), None])), &["4801", "!id: a required field"]);
    let pairs = || structs([("left", array(Int32Array::from(vec![1])))]);
    let encoded = || array(BinaryArray::from_vec(vec![b"\x08\x01"]));
    for pair in [pairs(), encoded(), array(StringArray::from(vec![r#"{"left": 1}"#]))] {
        check(LEGACY, "pair", pair.clone(), &["!pair.right"]);
        let columns = [("pair", pair), ("_unknown", array(BinaryArray::from_vec(vec![b""])))];
        check_with(&builder(LEGACY), &table(columns), &["1a02 0801"]);
    }
}

#[test]
fn bytes_that_would_not_parse() {
    let damaged = || array(BinaryArray::from_vec(vec![b"\xff"]));
    check(OPEN, "text", damaged(), &["!text: the string is not UTF-8"]);
    check(OPEN, "texts", lists([1], damaged()), &["!texts: the string is not UTF-8"]);
    check(OPEN, "next", damaged(), &["!next"]);
    check(OPEN, "_unknown", damaged(), &["!_unknown"]);
    check(OPEN, "extra", array(StringArray::from(vec!["{", "[]"])), &["!extra", "!extra"]);
    check(LEGACY, "part", structs([("name", damaged())]), &["43 0a01ff 44"]);
}

#[test]
fn times_out_of_range() {
    let seconds = array(TimestampSecondArray::from(vec![253_402_300_799, 253_402_300_800, i64::MIN]));
    check(OPEN, "at", seconds, &["6207 08ff82d1ffaf07", "!at", "!at"]);
    check(OPEN, "took", array(DurationSecondArray::from(vec![-315_576_000_001])), &["!took"]);
}

#[test]
fn nesting_up_to_the_default_limit() {
    let column = |levels| "next.".repeat(levels) + "i32";
    let one = || array(Int32Array::from(vec![1]));
    let deepest = (0..100).fold(number_field(1, 1), |inner, _| bytes_field(13, inner));
    check(OPEN, &column(100), one(), &[&to_hex(&deepest)]);
    check(OPEN, &column(101), one(), &["!next.next"]);
}

#[test]
fn nesting_past_the_limit() {
    let builder = builder(OPEN).with_max_depth(1);
    let leaves = array(Int64Array::from(vec![None, Some(1)]));
    check_with(&builder, &table([("part.leaf.x", leaves.clone())]), &["", "!part.leaf: messages nest deeper"]);
    check_with(&builder, &table([(&"next.".repeat(100_000), leaves)]), &["", "!next.next: messages nest deeper"]);
    let encoded = array(BinaryArray::from_vec(vec![b"\x08\x01", b"\x6a\x00"]));
    check_with(&builder, &table([("next", encoded)]), &["6a02 0801", "!next"]);
}
