use zeroparser::{Error, ErrorKind, Parser, Validator};
use zeroparser_corpus::wire::{bytes_field, hex, number_field};
use zeroparser_corpus::{CLOSED, EDGE_SCHEMAS, LEGACY, OPEN, SchemaFiles, cases};

use crate::{message_type, random_records};

fn faults(files: SchemaFiles, record: &[u8]) -> Vec<Error> {
    Validator::new(&message_type(files)).validate(record).err().unwrap_or_default()
}

fn tallies(validator: &Validator) -> Vec<(String, u32, bool, u64)> {
    validator.unknown_fields().map(|tally| (tally.path, tally.number, tally.declared.is_some(), tally.count)).collect()
}

#[test]
fn verdicts_and_missing_fields_are_googles() {
    for case in cases() {
        let (missing, damage): (Vec<_>, Vec<_>) =
            faults(case.schema, &case.record).into_iter().partition(|fault| fault.kind() == ErrorKind::MissingRequired);
        let mut paths: Vec<_> = missing.iter().map(Error::field_path).collect();
        paths.sort_unstable();
        assert_eq!(damage.is_empty(), case.valid, "{case}");
        assert_eq!(paths, case.missing, "{case}");
    }
}

#[test]
fn damage_hides_only_the_rest_of_its_own_message() {
    let found = faults(OPEN, &hex("1201ff 1a04 0f 1201ff 0801 2a03 1201ff 220180 0f 1201ff"));
    let places: Vec<_> = found.iter().map(|fault| (fault.offset().unwrap(), fault.field_path())).collect();
    assert_eq!(places, [(2, "text"), (5, "part"), (15, "parts.b"), (18, "i32s"), (19, "")]);
}

#[test]
fn the_first_damage_is_the_parsers_error() {
    for files in EDGE_SCHEMAS {
        let message = message_type(files);
        let (parser, mut validator) = (Parser::new(&message), Validator::new(&message));
        for record in random_records(files) {
            let found = validator.validate(&record).err().unwrap_or_default();
            let damage = found.iter().find(|fault| fault.kind() != ErrorKind::MissingRequired);
            assert_eq!(damage.map(Error::to_string), parser.check(&record).err().as_ref().map(Error::to_string));
        }
    }
}

#[test]
fn unknown_fields_add_up_by_path_and_number() {
    let mut validator = Validator::new(&message_type(OPEN));
    for record in
        ["a03801 2a03a03802 2a03a03803", "0801", "a03801 0d00000000 8a0207080112034801 00", "8a0206080112024801"]
    {
        _ = validator.validate(&hex(record));
    }
    _ = validator.validate(&hex("0d00000000"));
    let expected = [("", 1, true, 1), ("parts", 900, false, 2), ("by_flag.value", 9, false, 1), ("", 900, false, 1)];
    assert_eq!(tallies(&validator), expected.map(|(path, number, known, count)| (path.into(), number, known, count)));
    assert_eq!(validator.unknown_field_count(), 5);
}

#[test]
fn an_unlisted_closed_enum_value_is_counted_under_its_field() {
    let mut validator = Validator::new(&message_type(CLOSED));
    validator.validate(&hex("4801 2203010506")).unwrap();
    assert_eq!(tallies(&validator), [(String::new(), 4, true, 2)]);
}

#[test]
fn faults_and_tallies_are_bounded() {
    assert_eq!(faults(OPEN, &hex(&"1201ff".repeat(500))).len(), 100);
    assert_eq!(faults(LEGACY, &bytes_field(4, []).repeat(500)).len(), 100);
    let mut validator = Validator::new(&message_type(LEGACY));
    validator.validate(&(100..10_200).flat_map(|number| number_field(number, 0)).collect::<Vec<_>>()).unwrap();
    assert_eq!((validator.unknown_fields().count(), validator.unknown_field_count()), (10_000, 10_100));
}

#[test]
fn the_depth_limit_can_be_moved() {
    let nested = |levels| (0..levels).fold(hex("a03801"), |inner, _| bytes_field(13, inner));
    let mut validator = Validator::new(&message_type(OPEN)).with_max_depth(120);
    validator.validate(&nested(120)).unwrap();
    assert_eq!(validator.validate(&nested(121)).unwrap_err()[0].kind(), ErrorKind::Limit);
}
