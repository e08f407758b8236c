//! Seeded properties over random captures. `ZEROPARSER_ROUNDS` sets how many are tried.

use fastrand::Rng;
use zeroparser::{CaptureOptions, Compression, Framing, MessageType};
use zeroparser_corpus::wire::{number_field, to_hex};
use zeroparser_corpus::{CLOSED, EDITION, FLEET, Generator, OPEN, SHOP, TRACE};

use crate::support::*;

struct Sample {
    message: MessageType,
    framing: Framing,
    is_confluent: bool,
    records: Vec<Vec<u8>>,
    /// The capture before and after the compression of the whole file.
    plain: Vec<u8>,
    bytes: Vec<u8>,
    name: &'static str,
}

struct Samples(Vec<(MessageType, Generator)>);

impl Samples {
    fn new() -> Self {
        let schemas = [SHOP, FLEET, TRACE, OPEN, CLOSED, EDITION];
        Self(schemas.map(|files| (message(files), Generator::new(files.descriptor_set, files.message, 0))).into())
    }

    fn get(&mut self, seed: u64) -> Sample {
        let mut random = Rng::with_seed(seed);
        let which = random.usize(..self.0.len());
        let (message, generator) = &mut self.0[which];
        generator.reseed(seed);
        let framing = random.choice(framings().chain([Framing::Single]).collect::<Vec<_>>()).unwrap();
        let count = match (framing, random.bool()) {
            (Framing::Single, _) => 1,
            (_, true) => random.usize(1..10),
            (_, false) => random.usize(10..30),
        };
        // Tiny records leave the most room for another reading.
        let is_tiny = which == 0 && random.bool();
        let mut record = || match random.u8(..12) {
            0 if framing != Framing::Single => Vec::new(),
            _ if is_tiny => number_field([1, 3, 6][random.usize(..3)], random.u64(..) >> random.u32(40..64)),
            _ => generator.record(),
        };
        let mut records: Vec<_> = (0..count).map(|_| record()).collect();
        let header = match random.u8(..8) {
            0 => format!("00 {:08x} 00", random.u32(1..300)),
            1 => format!("00 {:08x} 02 02", random.u32(1..200_000)),
            2 => format!("01 {:032x} 00", random.u128(..)),
            _ => String::new(),
        };
        let inner =
            [Compression::Gzip, Compression::Zstd].get(random.usize(..10)).copied().unwrap_or(Compression::None);
        let outer = [Compression::Gzip, Compression::Zstd, Compression::Snappy]
            .get(random.usize(..6))
            .copied()
            .unwrap_or(Compression::None);
        let inner = if framing == Framing::Single { Compression::None } else { inner };
        let plain: Vec<u8> =
            behind(&header, &records).iter().flat_map(|payload| compressed_frame(framing, inner, payload)).collect();
        if plain.is_empty() {
            records.clear();
        }
        let name = if outer == Compression::Snappy { "sample.snappy" } else { "sample" };
        Sample {
            message: message.clone(),
            framing,
            is_confluent: !header.is_empty(),
            records,
            bytes: compress(outer, &plain),
            plain,
            name,
        }
    }
}

#[test]
fn auto_reads_a_capture_back_or_refuses_it() {
    let mut samples = Samples::new();
    let (mut long, mut long_read, mut short, mut short_read) = (0, 0, 0, 0);
    let mut wrong = Vec::new();
    for seed in 0..rounds() {
        let sample = samples.get(seed);
        let about = || {
            format!(
                "seed {seed}, {} {} as {}: {:.200}",
                sample.records.len(),
                sample.message.full_name(),
                sample.framing,
                to_hex(&sample.plain)
            )
        };
        let opened =
            CaptureOptions::new().with_message(&sample.message).with_file_name(sample.name).open(&sample.bytes[..]);
        let (tried, read) =
            if sample.records.len() >= 10 { (&mut long, &mut long_read) } else { (&mut short, &mut short_read) };
        *tried += 1;
        match opened {
            Ok(reader) => {
                let framing = reader.framing();
                let outcome = Outcome::of(reader);
                if outcome.messages != sample.records || !outcome.rejects.is_empty() || outcome.failure.is_some() {
                    wrong.push(format!("{}, was read as {framing}", about()));
                }
                *read += 1;
            }
            Err(error) if error.cause().contains("ambiguous") => {}
            Err(error) => wrong.push(format!("{}: {error}", about())),
        }
    }
    println!(
        "read back {long_read} of {long} captures of ten records or more, and {short_read} of {short} shorter ones"
    );
    assert!(wrong.is_empty(), "{} wrong:\n{}", wrong.len(), wrong[..wrong.len().min(40)].join("\n"));
    assert!(long_read * 100 >= long * 99 && short_read * 100 >= short * 95);
}

#[test]
fn a_wrong_message_type_never_gives_another_framing_silently() {
    let mut samples = Samples::new();
    let source = "syntax = 'proto3'; message Few { int64 a = 1; bytes b = 4; } message Nothing {}";
    let schema = zeroparser::Schema::from_sources([("few.proto", source)]).unwrap();
    let mut wrong = Vec::new();
    for seed in 0..rounds() / 3 {
        let sample = samples.get(seed);
        let message = schema.message(if seed % 2 == 0 { "Few" } else { "Nothing" }).unwrap();
        let Ok(reader) = CaptureOptions::new().with_message(&message).open(&sample.plain[..]) else { continue };
        let (framing, outcome) = (reader.framing(), Outcome::of(reader));
        let parser = zeroparser::Parser::new(&message);
        let is_silent =
            outcome.rejects.is_empty() && outcome.messages.iter().all(|record| parser.check(record).is_ok());
        if is_silent && outcome.messages != sample.records {
            wrong.push(format!("seed {seed}: {} read as {framing}: {:.200}", sample.framing, to_hex(&sample.plain)));
        }
    }
    assert!(wrong.is_empty(), "{} wrong:\n{}", wrong.len(), wrong.join("\n"));
}

/// Damages half of the inputs, since errors must not depend on the pieces either.
fn damage(bytes: &mut Vec<u8>, random: &mut Rng) {
    let place = random.usize(..bytes.len().max(1));
    match random.u8(..6) {
        _ if bytes.is_empty() => {}
        0 => bytes.truncate(place),
        1 => bytes[place] ^= 1 << random.u8(..8),
        2 => bytes.insert(place, random.u8(..)),
        _ => {}
    }
}

#[test]
fn the_pieces_that_input_comes_in_change_nothing() {
    let mut samples = Samples::new();
    for seed in 0..rounds() / 3 {
        let (mut sample, mut random) = (samples.get(seed), Rng::with_seed(!seed));
        damage(&mut sample.plain, &mut random);
        let describe = |outcome: Outcome| format!("{outcome:?}");
        let base = CaptureOptions::new()
            .with_message(&sample.message)
            .with_chunk_bytes(1 << random.u8(..14))
            .with_resync(random.bool());
        let named = base.clone().with_framing(sample.framing).with_confluent(sample.is_confluent);

        for (options, input) in [(base.with_file_name(sample.name), &sample.bytes), (named.clone(), &sample.plain)] {
            let pipe = Pipe { data: input, most: 1 << random.u8(..9), random: random.fork() };
            let whole = options.open(&input[..]).map(Outcome::of).map_or_else(|error| error.to_string(), describe);
            assert_eq!(
                options.open(pipe).map(Outcome::of).map_or_else(|error| error.to_string(), describe),
                whole,
                "seed {seed}"
            );
        }

        let (mut splitter, mut items) = (named.splitter().unwrap(), Vec::new());
        sample.plain.chunks(1 << random.u8(..12)).for_each(|piece| items.extend(splitter.push(piece)));
        items.extend(splitter.finish());
        let pushed = Outcome::of(items);
        let other_chunk = read(&named.clone().with_chunk_bytes(1 << 20), &sample.plain);
        assert_eq!(
            describe(Outcome { runs: pushed.runs.clone(), ..other_chunk }),
            describe(read(&named, &sample.plain)),
            "seed {seed}"
        );
        assert_eq!(describe(pushed), describe(read(&named, &sample.plain)), "seed {seed}");
    }
}

/// One of the ways in which files are damaged, at `place`.
fn maul(bytes: &mut Vec<u8>, place: usize, random: &mut Rng) {
    let end = bytes.len().min(place + random.usize(1..=(bytes.len() / 8).clamp(1, 600)));
    match random.u8(..8) {
        0 | 1 => bytes[place] ^= 1 << random.u8(..8),
        2 => bytes[place] = random.u8(..),
        3 => bytes.insert(place, random.u8(..)),
        4 => _ = bytes.remove(place),
        5 => bytes[place..end].fill(0),
        6 => random.fill(&mut bytes[place..end]),
        _ => _ = bytes.drain(place..end),
    }
}

#[test]
fn damage_anywhere_gives_the_right_framing_or_an_error() {
    let (mut samples, mut wrong, mut tried, mut right) = (Samples::new(), Vec::new(), 0, 0);
    for seed in 0..rounds() {
        let (mut sample, mut random) = (samples.get(seed), Rng::with_seed(!seed));
        // Damage can turn a few bytes into a flawless capture of another framing.
        if sample.plain.len() < 100 || sample.framing != Framing::Single && sample.records.len() < 5 {
            continue;
        }
        let place = random.usize(..sample.plain.len()) >> random.choice([0, 0, 3, 30]).unwrap();
        maul(&mut sample.plain, place, &mut random);
        let is_long = u64::from(sample.records.len() >= 10);
        tried += is_long;
        match CaptureOptions::new().with_message(&sample.message).with_resync(true).open(&sample.plain[..]) {
            Ok(reader) if (reader.framing(), reader.is_confluent()) == (sample.framing, sample.is_confluent) => {
                right += is_long
            }
            // A lone header that is damaged is no header, and reading says what is wrong.
            Ok(reader) if reader.framing() == Framing::Single && sample.framing == Framing::Single => {}
            Ok(reader) => wrong.push(format!(
                "seed {seed}: {} {} of {} at {place} as {} {}: {:.120}",
                sample.records.len(),
                sample.framing,
                sample.message.name(),
                reader.framing(),
                reader.is_confluent(),
                to_hex(&sample.plain)
            )),
            Err(_) => {}
        }
    }
    println!("found the framing of {right} of {tried} damaged captures of ten records or more, and refused the others");
    assert!(wrong.is_empty(), "{} wrong:\n{}", wrong.len(), wrong[..wrong.len().min(40)].join("\n"));
    assert!(right * 10 >= tried * 9);
}

#[test]
fn resync_changes_nothing_while_the_lengths_are_right() {
    let mut samples = Samples::new();
    for seed in 0..rounds() / 3 {
        let (sample, mut random) = (samples.get(seed), Rng::with_seed(!seed));
        let mut records = [sample.records, samples.get(seed + 1).records.into_iter().take(2).collect()].concat();
        for record in records.iter_mut().filter(|record| !record.is_empty()) {
            let place = random.usize(..record.len());
            match random.u8(..8) {
                0 => maul(record, place, &mut random),
                1 => record.truncate(place),
                _ => {}
            }
        }
        let framing = random.choice(BINARY).unwrap();
        let options = named(framing).with_message(&sample.message).with_chunk_bytes(1 << random.u8(..14));
        let outcome = read(&options.with_resync(true), &capture(framing, &records));
        assert!(outcome.rejects.is_empty() && outcome.messages == records, "seed {seed}: {:?}", outcome.rejects);
    }
}

#[test]
fn a_damaged_capture_in_any_framing_keeps_its_numbers_in_order() {
    let mut samples = Samples::new();
    for seed in 0..rounds() / 3 {
        let (sample, mut random) = (samples.get(seed), Rng::with_seed(!seed));
        let mut input = if random.bool() { sample.plain } else { sample.bytes };
        (0..3).for_each(|_| damage(&mut input, &mut random));
        let framing =
            if random.bool() { Framing::Auto } else { random.choice(Framing::NAMES).unwrap().parse().unwrap() };
        let options =
            named(framing).with_message(&sample.message).with_confluent(random.u8(..4) == 0).with_resync(random.bool());
        let Ok(mut reader) = options.open(&input[..]) else { continue };
        let outcome = Outcome::of(&mut reader);
        let mut numbers: Vec<u64> = outcome.places.iter().map(|place| place.0).collect();
        assert!(
            outcome.places.is_sorted() && outcome.rejects.iter().all(|reject| reject.at() <= reject.payload().len())
        );
        numbers.extend(outcome.rejects.iter().map(|reject| reject.record()));
        numbers.sort();
        assert!(numbers.windows(2).all(|pair| pair[0] < pair[1]), "seed {seed}");
        assert!(numbers.last().is_none_or(
            |&last| last < numbers.len() as u64 + reader.summary().tombstones() + reader.summary().filtered()
        ));
        assert!(reader.suggestion().is_none_or(|text| !text.is_empty()));
    }
}
