//! Finding the next frame after damage.

use std::collections::HashSet;

use fastrand::Rng;
use zeroparser::{CaptureOptions, Compression, Framing, MessageType, Parser};
use zeroparser_corpus::wire::{bytes_field, hex, number_field};

use crate::support::*;

fn event() -> MessageType {
    let source = "message T { int64 s = 1; int32 n = 2; } \
                  message M { uint64 id = 1; string who = 2; repeated string notes = 3; bytes blob = 4; T at = 5; }";
    compile(source).message("M").unwrap()
}

/// Distinct records in one of several styles. The last field of most can pass for a record.
fn events(count: u64, style: u8, random: &mut Rng) -> Vec<Vec<u8>> {
    let mut event = |id| {
        let words =
            |random: &mut Rng, most| (0..random.usize(..most)).map(|_| random.alphanumeric()).collect::<String>();
        let (id, at) = (number_field(1, 1000 + id), bytes_field(5, number_field(1, 1_772_438_434 + id)));
        match style {
            0 => id,
            1 => [id, bytes_field(2, "fou"), at].concat(),
            2 => [id, bytes_field(2, words(random, 9)), bytes_field(3, words(random, 90)), at].concat(),
            3 => [id, bytes_field(4, (0..random.usize(..400)).map(|_| random.u8(..)).collect::<Vec<_>>())].concat(),
            // Written with a later schema.
            _ => [id, bytes_field(3, words(random, 20)).repeat(random.usize(..4)), number_field(9, 5), at].concat(),
        }
    };
    (0..count).map(&mut event).collect()
}

/// How many of `records` are missing from `outcome`, and how many others it has that parse.
fn lost_and_invented(records: &[Vec<u8>], outcome: &Outcome, parser: &Parser) -> (usize, usize) {
    let (written, found): (HashSet<_>, HashSet<_>) = (records.iter().collect(), outcome.messages.iter().collect());
    let invented = found.difference(&written).filter(|record| parser.check(record).is_ok());
    (written.difference(&found).count(), invented.count())
}

#[test]
fn one_flipped_bit_in_a_length_costs_its_record_and_invents_none() {
    let (message, mut worst, mut others_lost, mut wrong) = (event(), 0, 0, Vec::new());
    let parser = Parser::new(&message);
    for seed in 0..rounds() {
        let mut random = Rng::with_seed(seed);
        let (framing, style) = (random.choice(BINARY).unwrap(), random.u8(..5));
        let records = events(150, style, &mut random);
        let is_confluent = random.u8(..4) == 0;
        let payloads = behind(if is_confluent { "00 00000007 00" } else { "" }, &records);
        let victim = random.usize(..records.len()) >> random.choice([0, 0, 0, 6]).unwrap();
        let header = (frame(framing, &payloads[victim]).len() - payloads[victim].len()).min(8);
        let mut input = capture(framing, &payloads);
        input[capture(framing, &payloads[..victim]).len() + random.usize(..header)] ^= 1 << random.u8(..8);

        let options =
            CaptureOptions::new().with_message(&message).with_resync(true).with_chunk_bytes(1 << random.u8(..16));
        let options = if random.bool() { options } else { options.with_framing(framing).with_confluent(is_confluent) };
        let outcome = read(&options, &input);
        let (lost, invented) = lost_and_invented(&records, &outcome, &parser);
        let is_said =
            !outcome.rejects.is_empty() || outcome.messages.iter().any(|record| parser.check(record).is_err());
        if lost > 2 || invented > 0 || !is_said || outcome.failure.is_some() {
            wrong.push(format!(
                "seed {seed}: {framing}, style {style}, record {victim}: lost {lost}, invented {invented}"
            ));
        }
        (worst, others_lost) = (worst.max(lost), others_lost + lost.saturating_sub(1) as u64);
    }
    println!("{} flips lost {others_lost} other records in all, and {worst} records at worst", rounds());
    assert!(wrong.is_empty(), "{} wrong:\n{}", wrong.len(), wrong[..wrong.len().min(40)].join("\n"));
    assert!(others_lost * 1000 <= rounds() * 149);
}

#[test]
fn a_hole_is_one_reject_that_holds_its_bytes() {
    let (message, mut random) = (event(), Rng::with_seed(1));
    let records = events(600, 2, &mut random);
    for framing in BINARY {
        for is_zeros in [true, false] {
            let mut input = capture(framing, &records);
            let start = capture(framing, &records[..200]).len() + frame(framing, &[]).len().min(12) + 1;
            input[start..start + 4096].fill_with(|| if is_zeros { 0 } else { random.u8(..) });
            let mut reader = named(framing).with_message(&message).with_resync(true).open(&input[..]).unwrap();
            let outcome = Outcome::of(&mut reader);
            let reject = outcome.rejects.last().unwrap();
            assert_says(reject, "bytes were passed over");
            assert!(input[reject.offset() as usize..].starts_with(reject.payload()) && !reject.is_incomplete());
            assert_eq!(reader.summary().passed_bytes(), reject.payload().len() as u64);
            let untouched = (200..).find(|&index| capture(framing, &records[..index]).len() >= start + 4096).unwrap();
            assert!(outcome.messages == [&records[..200], &records[untouched..]].concat(), "{framing} {is_zeros}");
        }
    }
}

#[test]
fn compressed_records_are_found_again() {
    let records = orders(30);
    for framing in BINARY {
        let frames: Vec<_> =
            records.iter().map(|record| compressed_frame(framing, Compression::Zstd, record)).collect();
        let mut input = frames.concat();
        input[frames[..10].concat().len() + usize::from(framing == Framing::Grpc) * 3] ^= 4;
        let outcome = read(&auto().with_resync(true), &input);
        assert_eq!(outcome.only_reject().payload().len(), frames[10].len(), "{framing}");
        assert!(outcome.messages == [&records[..10], &records[11..]].concat());
    }
}

#[test]
fn a_cut_is_still_a_cut_and_a_stray_file_is_one_reject() {
    for framing in BINARY {
        let (options, input) = (auto().with_framing(framing).with_resync(true), capture(framing, &orders(9)));
        let outcome = read(&options, &input[..input.len() - 20]);
        assert!(outcome.only_reject().is_incomplete() && outcome.messages == orders(8));
    }
    let page =
        b"<html><body><h1>503 Service Unavailable</h1>\nNo server is available to handle this request.</body></html>\n";
    let outcome = read(&auto().with_framing(Framing::Varint).with_resync(true), page);
    assert_eq!((outcome.only_reject().payload(), outcome.messages.len()), (&page[..], 0));
}

#[test]
fn a_capture_inside_a_bad_record_stays_inside() {
    let (message, mut random) = (event(), Rng::with_seed(2));
    let mut records = events(40, 1, &mut random);
    records[20] = [bytes_field(4, capture(Framing::Varint, &records[..10])), hex("0f0f0f")].concat();
    let options = named(Framing::Varint).with_message(&message).with_resync(true);
    assert!(read(&options, &capture(Framing::Varint, &records)).clean() == records);
}

#[test]
fn values_are_not_taken_for_tombstones_or_trailers() {
    let (message, good) = (event(), events(40, 1, &mut Rng::with_seed(3)));
    let parser = Parser::new(&message);
    let lookalikes = [(Framing::U32Be, "ffffffff"), (Framing::U32Le, "ffffffff"), (Framing::Grpc, "8000000000")];
    for (framing, lookalike) in lookalikes {
        let options = named(framing).with_message(&message).with_resync(true);
        // This passes for the start of a long frame.
        let long = &frame(framing, &bytes_field(4, vec![0; 1 << 20]))[..10];
        for count in [2, 3, 10] {
            let mut records = good.clone();
            records[20] = [&bytes_field(4, hex(lookalike).repeat(count))[..], long].concat();
            records[21] = hex("0f");
            assert!(read(&options, &capture(framing, &records)).clean() == records, "{framing} {count}");

            records[21] = good[21].clone();
            let mut input = capture(framing, &records);
            let start = capture(framing, &records[..20]).len();
            input[start..start + 4].fill(0x77);
            assert_eq!(lost_and_invented(&records, &read(&options, &input), &parser), (1, 0), "{framing} {count}");
        }
    }
    // Google's runtime reads this record, which has a negative number and sets its field again.
    let records = [hex("08 ffffffffffffffffff01 4a00 517aa0cc34f4b90047 0802"), Vec::new()];
    let options = named(Framing::U32Be).with_message(&message).with_resync(true);
    assert!(read(&options, &capture(Framing::U32Be, &records)).clean() == records);
}

#[test]
fn records_between_tombstones_are_found_again() {
    let (message, records) = (event(), events(40, 1, &mut Rng::with_seed(4)));
    for framing in [Framing::U32Be, Framing::U32Le] {
        for (damage, run) in [(0x02, 2), (0x77, 2), (0x02, 100), (0x77, 100)] {
            let with_run = |record: &Vec<u8>| [frame(framing, record), vec![0xff; 4 * run]].concat();
            let frames: Vec<_> = records.iter().map(with_run).collect();
            let mut input = frames.concat();
            input[frames[..20].concat().len()] ^= damage;
            let mut reader = named(framing).with_message(&message).with_resync(true).open(&input[..]).unwrap();
            assert!(Outcome::of(&mut reader).messages == [&records[..20], &records[21..]].concat());
            assert_eq!(reader.summary().tombstones(), 40 * run as u64);
        }
    }
}

/// More than a search looks through before it gives up.
const LONG: usize = 5 << 20;

#[test]
fn noise_that_begins_like_a_huge_record_hides_no_records() {
    let (message, mut random) = (event(), Rng::with_seed(5));
    let parser = Parser::new(&message);
    for count in [40, LONG as u64 / 200] {
        let records = events(count, 3, &mut random);
        let mut input = capture(Framing::U32Be, &records);
        // A length of 1 GiB, and an unknown field of half that.
        let noise = hex("40000000 7a 8080808002");
        let start = capture(Framing::U32Be, &records[..20]).len();
        input[start..start + noise.len()].copy_from_slice(&noise);
        let outcome = read(&named(Framing::U32Be).with_message(&message).with_resync(true), &input);
        assert_eq!(lost_and_invented(&records, &outcome, &parser), (1, 0), "{count}");
    }
}

#[test]
fn a_huge_record_of_a_later_schema_is_one_reject() {
    let (message, mut records) = (event(), events(20, 1, &mut Rng::with_seed(6)));
    let options = named(Framing::U32Be).with_message(&message).with_resync(true);
    let inner = bytes_field(15, capture(Framing::U32Be, &records).repeat(LONG / 100));
    let (id, plain) = (number_field(1, 1), bytes_field(15, vec![0xe0; 4 * LONG]));
    for huge in [[&id[..], &inner, &id].concat(), inner, [plain, id].concat()] {
        records[10] = huge;
        let input = capture(Framing::U32Be, &records);

        let too_large = read(&options.clone().with_max_record_bytes(1 << 20), &input);
        assert_says(too_large.only_reject(), "over the limit");
        assert!(too_large.messages == [&records[..10], &records[11..]].concat());

        let cut_off = read(&options, &input[..LONG]);
        assert!(cut_off.only_reject().is_incomplete() && cut_off.messages == records[..10]);
    }
}

#[test]
fn a_huge_compressed_record_with_a_damaged_length_hides_no_records() {
    let (message, mut random) = (event(), Rng::with_seed(10));
    let (records, mut blob) = (events(20, 1, &mut random), vec![0; LONG]);
    random.fill(&mut blob);
    for framing in [Framing::U32Be, Framing::Grpc] {
        let mut huge = compressed_frame(framing, Compression::Zstd, &bytes_field(4, &blob));
        huge[usize::from(framing == Framing::Grpc)] ^= 0x30;
        let input = [capture(framing, &records), huge, capture(framing, &records)].concat();
        let outcome = read(&named(framing).with_message(&message).with_resync(true), &input);
        assert!(outcome.messages == [&records[..], &records].concat(), "{framing}");
    }
}

#[test]
fn long_runs_of_ones_do_not_use_up_the_search() {
    let (message, records) = (event(), events(20, 1, &mut Rng::with_seed(7)));
    let options = named(Framing::U32Be).with_message(&message).with_resync(true);
    let (good, bad) = (capture(Framing::U32Be, &records), frame(Framing::U32Be, &hex("0f")));
    for (damage, bad_records) in [(hex("77777777 77"), 1), (bad.clone(), 2)] {
        let input = [&good[..], &damage, &vec![0xff; 800_000], &bad, &good].concat();
        let (outcome, warnings) = read_warned(&options, &input);
        assert!(outcome.messages.ends_with(&records) && outcome.messages.len() <= 40 + bad_records);
        assert!(!warnings.contains("took too long"), "{warnings}");
    }
}

#[test]
fn a_failed_call_is_told_of_after_damage() {
    let (message, records) = (event(), events(10, 1, &mut Rng::with_seed(8)));
    let mut input = [capture(Framing::Grpc, &records), hex("80 00000011"), b"grpc-status: 13\r\n".to_vec()].concat();
    input[capture(Framing::Grpc, &records[..9]).len() + 3] ^= 1;
    let (outcome, warnings) = read_warned(&named(Framing::Grpc).with_message(&message).with_resync(true), &input);
    assert!(outcome.messages == records[..9]);
    assert_says(warnings, "the call failed with the status 13");
}

#[test]
fn an_odd_record_before_a_cut_is_kept() {
    let (message, mut records) = (event(), events(10, 1, &mut Rng::with_seed(9)));
    let later = [bytes_field(10, "hello"), number_field(1, 5)].concat();
    for odd in [later.clone(), hex("0f0102")] {
        records[9] = odd;
        for framing in BINARY {
            let (options, last) = (named(framing).with_message(&message).with_resync(true), frame(framing, &later));
            for size in 1..last.len() {
                let outcome = read(&options, &[&capture(framing, &records), &last[..size]].concat());
                assert!(outcome.messages == records && outcome.only_reject().is_incomplete(), "{framing} {size}");
            }
        }
    }
}

#[test]
fn the_first_records_of_a_later_schema_outlive_early_damage() {
    let message = event();
    let records: Vec<_> = (1000..1030).map(|id| [number_field(1, id), number_field(9, 5)].concat()).collect();
    for framing in BINARY {
        let mut input = capture(framing, &records);
        let start = capture(framing, &records[..4]).len();
        input[start..start + 2].fill(0x77);
        let outcome = read(&named(framing).with_message(&message).with_resync(true), &input);
        assert!(outcome.messages == [&records[..4], &records[5..]].concat(), "{framing}");
    }
}
