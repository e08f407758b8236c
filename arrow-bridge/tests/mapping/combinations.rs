//! Options in random combinations, on irregular records. Each table is held against what the
//! documented mapping derives from a plainer one.

use fastrand::Rng;
use serde_json::{Map, Value};
use zeroparser::Parser;
use zeroparser_arrow::{
    DecoderBuilder, Defaults, Enums, InvalidUtf8, RecursiveAs, Strings, TimeUnit, Unknown, Unsigned, WellKnown,
};
use zeroparser_corpus::{EDGE_SCHEMAS, Generator, OPEN, SchemaFiles};

use crate::table::Table;
use crate::{builder, message_type};

fn records(files: SchemaFiles, seed: u64, damaged: f64) -> Vec<Vec<u8>> {
    Generator::new(files.descriptor_set, files.message, seed).records(40, damaged)
}

fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    *random.choice(choices).unwrap()
}

fn any_values(files: SchemaFiles, random: &mut Rng) -> DecoderBuilder {
    builder(files)
        .with_unsigned(pick(random, &[Unsigned::Keep, Unsigned::Widen]))
        .with_defaults(pick(random, &[Defaults::Null, Defaults::Fill]))
        .with_oneof_case(random.bool())
        .with_time_unit(pick(random, &[TimeUnit::Second, TimeUnit::Millisecond, TimeUnit::Microsecond]))
        .with_well_known(pick(random, &[WellKnown::Convert, WellKnown::Raw]))
        .with_recursion(random.usize(..2))
        .with_recursive_as(pick(random, &[RecursiveAs::Binary, RecursiveAs::Json]))
        .with_unknown(pick(random, &[Unknown::Count, Unknown::Keep]))
        .with_invalid_utf8(pick(random, &[InvalidUtf8::Error, InvalidUtf8::Replace, InvalidUtf8::Binary]))
}

#[test]
fn layouts_batches_and_flattening_change_no_value() {
    for seed in 0..24 {
        let (mut random, files) = (Rng::with_seed(seed), EDGE_SCHEMAS[seed as usize % 4]);
        let (builder, records) = (any_values(files, &mut random), records(files, seed, 0.25));
        let plain = Table::of(&builder, &records);
        let varied = builder
            .with_strings(pick(&mut random, &[Strings::Standard, Strings::Large, Strings::View]))
            .with_enums(pick(&mut random, &[Enums::Name, Enums::Dictionary]))
            .with_batch_rows(pick(&mut random, &[7, 100]))
            .with_flatten(true);
        let varied = Table::of(&varied, &records);
        assert_eq!(varied.rejected(), plain.rejected(), "seed {seed}");
        for name in varied.names() {
            let cell = |row| name.split('.').fold(row, |cell: &Value, step| &cell[step]).clone();
            varied.assert_column(name, plain.rows.iter().map(cell).collect());
        }
    }
}

#[test]
fn lossless_rejects_exactly_what_the_parser_does() {
    for (seed, files) in (0..12).zip(EDGE_SCHEMAS.iter().cycle()) {
        let (records, parser) = (records(*files, seed, 0.5), Parser::new(&message_type(*files)));
        let bad = (0..).zip(&records).filter(|(_, record)| parser.check(record).is_err()).map(|(index, _)| index);
        assert_eq!(Table::of(&builder(*files).with_lossless(), &records).rejected(), bad.collect::<Vec<_>>());
    }
}

#[test]
fn select_gives_the_same_cells_as_the_whole_table() {
    for seed in 0..24 {
        let (mut random, files) = (Rng::with_seed(seed), EDGE_SCHEMAS[seed as usize % 4]);
        let builder = any_values(files, &mut random).with_well_known(WellKnown::Raw);
        let (builder, records) = (builder.with_recursive_as(RecursiveAs::Binary), records(files, seed, 0.0));
        let message = message_type(files);
        let names = message.fields().filter(|field| !field.is_extension() && random.bool());
        let names: Vec<_> = names.map(|field| field.name().to_owned()).collect();
        let (whole, part) = (Table::of(&builder, &records), Table::of(&builder.with_select(&names), &records));
        // A closed enum that is skipped adds nothing to `_unknown`.
        for name in part.names().into_iter().filter(|name| *name != "_unknown") {
            part.assert_column(name, whole.rows.iter().map(|row| row[name].clone()).collect());
        }
    }
}

/// The items of a list, or any other cell alone.
fn elements(cell: &Value) -> &[Value] {
    cell.as_array().map_or(std::slice::from_ref(cell), Vec::as_slice)
}

#[test]
fn rows_and_keep_give_the_same_cells_as_the_whole_table() {
    const KEPT: [&str; 5] = ["text", "one_int", "counts", "at", "colors"];
    for (seed, path) in (0..12).zip(["parts", "part", "one_part", "parts.leaf"].iter().cycle()) {
        let builder = any_values(OPEN, &mut Rng::with_seed(seed)).with_well_known(WellKnown::Raw);
        let (builder, records) = (builder.with_recursive_as(RecursiveAs::Binary), records(OPEN, seed, 0.0));
        let mut expected = Vec::new();
        for record in Table::of(&builder, &records).rows {
            let messages = path.split('.').fold(vec![&record], |found, step| {
                found.into_iter().flat_map(|message| elements(&message[step])).filter(|cell| !cell.is_null()).collect()
            });
            for message in messages {
                let mut row: Map<_, _> = message.as_object().unwrap().clone();
                row.extend(KEPT.map(|name| (name.to_owned(), record[name].clone())));
                expected.push(Value::Object(row));
            }
        }
        Table::of(&builder.with_rows(*path).with_keep(KEPT).with_batch_rows(5), &records).assert_rows(expected.into());
    }
}
