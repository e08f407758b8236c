//! Blocks, sweeps and processor-specific code give what the plain path gives for one record at a time.

use arrow_array::{Array, RecordBatch, StructArray};
use arrow_select::concat::concat_batches;
use zeroparser::internal::Span;
use zeroparser::internal::wire::{Accelerated, RawFields};
use zeroparser::{ErrorKind, Frames, MessageType, Parser, Schema};
use zeroparser_arrow::{DecoderBuilder, Defaults, Enums, InvalidUtf8, RecursiveAs, Strings, Unknown, Unsigned};
use zeroparser_arrow::{EncoderBuilder, TimeUnit};
use zeroparser_corpus::wire::{bytes_field, hex, number_field};
use zeroparser_corpus::{Generator, SCHEMAS, SchemaFiles};

/// Records that are mostly alike, which are swept, among irregular and damaged ones, which leave the sweep part of the
/// way through. With an odd seed their fields are shuffled.
fn records(files: SchemaFiles, message: &MessageType, seed: u64) -> Vec<Vec<u8>> {
    let (mut generator, mut random) =
        (Generator::new(files.descriptor_set, files.message, seed), fastrand::Rng::with_seed(seed));
    let mut decoder = DecoderBuilder::new(message).with_lossless().with_fast_paths(false).build().unwrap();
    generator.records(4, 0.0).iter().for_each(|record| decoder.push(record).unwrap());
    let batch = decoder.flush().remove(0);
    let (ordered, _) = EncoderBuilder::new(message).build(&batch.schema()).unwrap().encode(&batch).unwrap();
    let mut record = || {
        let mut record = ordered.value(random.usize(..ordered.len())).to_vec();
        if seed % 2 == 1 {
            let mut fields: Vec<_> = RawFields::new(&record, Span::new(0, record.len()), 100).flatten().collect();
            random.shuffle(&mut fields);
            record = fields.iter().flat_map(|field| &record[field.whole.range()]).copied().collect();
        }
        match random.u8(..20) {
            0 => record = generator.damaged_record(),
            1 | 2 => record.extend(generator.record()),
            3 | 4 if !record.is_empty() => {
                let at = random.usize(..record.len());
                record[at] ^= 1 << random.u8(..8);
            }
            _ => {}
        }
        record
    };
    (0..300).map(|_| record()).collect()
}

fn builders(message: &MessageType) -> [DecoderBuilder; 5] {
    let plain = || DecoderBuilder::new(message);
    let every_other = message.fields().step_by(2).filter(|field| !field.is_extension());
    [
        plain(),
        plain().with_lossless().with_strings(Strings::View).with_recursion(1),
        plain().with_select(every_other.map(|field| field.name().to_owned())).with_oneof_case(true),
        plain().with_unknown(Unknown::Error).with_time_unit(TimeUnit::Nanosecond).with_recursive_as(RecursiveAs::Json),
        (plain().with_invalid_utf8(InvalidUtf8::Replace).with_defaults(Defaults::Fill).with_flatten(true))
            .with_unsigned(Unsigned::Widen)
            .with_enums(Enums::Number)
            .with_strings(Strings::Large),
    ]
}

/// Decodes `records` at once with each instruction set, and compares that with the plain path. Returns whether each of
/// them swept some rows.
fn sweeps_as_it_pushes(builder: &DecoderBuilder, records: &[Vec<u8>], place: &str) -> bool {
    let frames = Frames::from_records(records).unwrap();
    let mut plain = builder.clone().with_fast_paths(false).build().unwrap();
    let verdict = |(index, record): (u64, &Vec<u8>)| Some((index, plain.push(record).err()?.to_string()));
    let expected_rejects: Vec<_> = (0..).zip(records).filter_map(verdict).collect();
    let expected = plain.flush().pop().unwrap_or_else(|| RecordBatch::new_empty(plain.schema()));
    assert_eq!(plain.swept_chunks(), 0, "{place}");

    let mut all_swept = expected.num_rows() > 0;
    for (name, cpu) in Accelerated::all().map(|(name, cpu)| (name, Some(cpu))).chain([("portable", None)]) {
        let mut fast = builder.clone().with_cpu(cpu).with_batch_rows(200).build().unwrap();
        let (mut batches, mut rejects) = (Vec::new(), Vec::new());
        for item in fast.decode(&frames) {
            match item {
                Ok(batch) => batches.push(batch),
                Err(reject) => rejects.push((reject.record(), reject.error().to_string())),
            }
        }
        batches.extend(fast.flush());
        for batch in &batches {
            StructArray::from(batch.clone()).to_data().validate_full().unwrap();
        }
        assert_eq!(rejects, expected_rejects, "{place}, {name}");
        assert!(concat_batches(&fast.schema(), &batches).unwrap() == expected, "{place}, {name}");
        assert_eq!(fast.counts(), plain.counts(), "{place}, {name}");
        all_swept &= fast.swept_chunks() > 0;
    }
    all_swept
}

#[test]
fn many_records_at_once_equal_one_at_a_time() {
    let mut swept_settings = [false; 5];
    for (files, seed) in SCHEMAS.into_iter().flat_map(|files| (0..4).map(move |seed| (files, seed))) {
        let message = Schema::from_descriptor_set(files.descriptor_set).unwrap().message(files.message).unwrap();
        let records = records(files, &message, seed);
        for (setting, builder) in builders(&message).iter().enumerate() {
            let place = format!("{}, seed {seed}, setting {setting}", files.message);
            swept_settings[setting] |= sweeps_as_it_pushes(builder, &records, &place);
        }
    }
    assert_eq!(swept_settings, [true; 5]);
}

/// Small messages are what sweeps take in several laps, and short lists what they take in rounds.
#[test]
fn small_messages_in_any_order_and_short_lists_equal_one_at_a_time() {
    let source = "syntax = 'proto3'; message Item { sint64 n = 1; repeated string tags = 2; }
        message M { string s = 1; int32 n = 2; oneof pick { uint64 a = 3; string b = 20; } repeated Item items = 21; }";
    let message = Schema::from_sources([("a.proto", source)]).unwrap().message("M").unwrap();
    for seed in 0..24 {
        let (is_shuffled, most_items, most_bits) = (seed % 2 == 1, [0, 4, 12][seed / 2 % 3], [7, 28, 56, 64][seed / 6]);
        let random = &mut fastrand::Rng::with_seed(seed as u64);
        let number =
            |random: &mut fastrand::Rng, field| number_field(field, random.u64(..) >> (64 - random.u32(1..=most_bits)));
        let text = |random: &mut fastrand::Rng, field| {
            let mut text = "é".repeat(random.usize(..2)) + &"x".repeat(random.usize(..most_bits as usize));
            text.push(random.alphanumeric());
            bytes_field(field, &text.as_bytes()[usize::from(random.u8(..) == 0)..])
        };
        let mut record = || {
            let mut fields = vec![text(random, 1), number(random, 2), number(random, 3), text(random, 20)];
            // Mostly a oneof has one member, and a field one value.
            if random.u8(..8) > 0 {
                fields.remove(random.usize(2..4));
            }
            if random.u8(..16) == 0 {
                fields.push(number(random, 2));
            }
            let items = if most_items > 0 && random.u8(..64) == 0 { 40 } else { random.usize(..=most_items) };
            for _ in 0..items {
                let mut item = number(random, 1);
                (0..random.usize(..4)).for_each(|_| item.extend(text(random, 2)));
                fields.push(bytes_field(21, item));
            }
            if is_shuffled {
                random.shuffle(&mut fields);
            }
            fields.concat()
        };
        let records: Vec<_> = (0..1000).map(|_| record()).collect();
        let is_swept = sweeps_as_it_pushes(&DecoderBuilder::new(&message), &records, &format!("seed {seed}"));
        assert!(is_swept, "seed {seed}");
    }
}

#[test]
fn queued_records_equal_those_that_are_decoded_as_they_are_pushed() {
    let mut queued_settings = [false; 5];
    for files in SCHEMAS {
        let message = Schema::from_descriptor_set(files.descriptor_set).unwrap().message(files.message).unwrap();
        let mut records = records(files, &message, 6);
        records.extend(Generator::new(files.descriptor_set, files.message, 5).records(300, 0.3));
        for (setting, builder) in builders(&message).into_iter().enumerate() {
            let place = format!("{}, setting {setting}", files.message);
            let [mut fast, mut plain] =
                [true, false].map(|fast| builder.clone().with_fast_paths(fast).build().unwrap());
            for (index, record) in records.iter().enumerate() {
                let verdicts =
                    [&mut fast, &mut plain].map(|decoder| decoder.push(record).map_err(|error| error.to_string()));
                assert_eq!(verdicts[0], verdicts[1], "{place}");
                if index % 97 == 0 {
                    assert_eq!(fast.counts(), plain.counts(), "{place}");
                }
            }
            assert!(fast.flush() == plain.flush(), "{place}");
            // Only a block is swept.
            queued_settings[setting] |= fast.swept_chunks() > 0;
        }
    }
    assert_eq!(queued_settings, [true; 5]);
}

#[test]
fn a_push_sees_a_bad_byte_anywhere_in_a_short_string() {
    let schema =
        Schema::from_sources([("a.proto", "syntax = 'proto3'; message M { string s = 1; bytes b = 2; }")]).unwrap();
    let mut decoder = DecoderBuilder::new(&schema.message("M").unwrap()).build().unwrap();
    for (len, bad) in (1..=20).flat_map(|len| (0..=len).map(move |bad| (len, bad))) {
        let text: Vec<_> = (0..len).map(|at| if at == bad { 0xff } else { b'a' }).collect();
        let verdict = decoder.push(&[bytes_field(1, text), bytes_field(2, [0xff; 20])].concat());
        assert_eq!(verdict.err().map(|error| error.kind()), (bad < len).then_some(ErrorKind::Utf8), "{bad} of {len}");
    }
    assert_eq!(decoder.flush()[0].num_rows(), 20);
}

#[test]
fn a_push_sees_the_faults_of_oneof_members_that_have_no_column() {
    let source =
        "syntax = 'proto2'; enum Color { RED = 0; } message Pair { optional int32 a = 1; optional Pair b = 2; }
        message M { oneof pick { Color color = 1; int32 n = 2; Pair pair = 3; } }";
    let message = Schema::from_sources([("a.proto", source)]).unwrap().message("M").unwrap();
    let builder = DecoderBuilder::new(&message).with_select(["n", "pair.a"]).with_unknown(Unknown::Error);
    let mut decoder = builder.build().unwrap();
    assert_eq!(decoder.push(&hex("0805")).unwrap_err().kind(), ErrorKind::UnknownField);
    // A damaged `pair.b`, and then `n` in the pair's place.
    assert_eq!(decoder.push(&hex("1a03 120108 1001")).unwrap_err().kind(), ErrorKind::Malformed);
    decoder.push(&hex("0800")).unwrap();
    assert_eq!(decoder.flush()[0].num_rows(), 1);
}

#[test]
fn pushed_records_keep_their_place_and_the_memory_limit() {
    let schema = Schema::from_sources([("a.proto", "message M { repeated int64 n = 1 [packed = true]; }")]).unwrap();
    let builder = DecoderBuilder::new(&schema.message("M").unwrap()).with_max_batch_memory(50_000);
    let [fast, plain] = [true, false].map(|fast| {
        let mut decoder = builder.clone().with_fast_paths(fast).build().unwrap();
        decoder.push(&bytes_field(1, [1])).unwrap();
        assert_eq!(decoder.decode(&Frames::from_records([bytes_field(1, [2])]).unwrap()).count(), 0);
        let refusal = std::iter::repeat_with(|| decoder.push(&bytes_field(1, [3; 20]))).find_map(Result::err);
        assert_eq!(refusal.unwrap().kind(), ErrorKind::BatchFull);
        decoder.flush()
    });
    // Two rows of 12 bytes, and then rows of 164.
    assert_eq!(fast[0].num_rows(), 2 + (50_000 - 24) / 164);
    assert!(fast == plain);
}

#[test]
fn the_decoder_and_both_parsers_find_the_same_fault() {
    for files in SCHEMAS {
        let message = Schema::from_descriptor_set(files.descriptor_set).unwrap().message(files.message).unwrap();
        let mut decoder = DecoderBuilder::new(&message).build().unwrap();
        let (mut fast, mut plain) = (Parser::new(&message), Parser::new(&message).with_fast_paths(false));
        let mut valid = 0;
        for record in Generator::new(files.descriptor_set, files.message, 7).records(500, 0.7) {
            let expected = plain.check(&record).map_err(|error| error.to_string());
            let pushed = decoder.push(&record).or_else(|error| match error.kind() {
                ErrorKind::Unrepresentable => Ok(()),
                _ => Err(error.to_string()),
            });
            assert_eq!(pushed, expected, "{record:02x?}");
            let parsed = [&mut fast, &mut plain].map(|parser| match parser.parse(&record) {
                Ok(message) => Ok(format!("{message:?}")),
                Err(error) => Err(error.to_string()),
            });
            assert_eq!(parsed[0], parsed[1], "{record:02x?}");
            assert_eq!(parsed[0].clone().map(drop), expected, "{record:02x?}");
            valid += usize::from(expected.is_ok());
        }
        assert!((50..450).contains(&valid), "{}: {valid} of 500 records were valid", files.message);
    }
}
