//! The six seeded workloads. Every record differs, so that the branch predictor can't learn one.

use std::f64::consts::TAU;
use std::ops::RangeInclusive;

use fastrand::Rng;
use zeroparser::{Kind, MessageType};

use crate::record::Record;

/// The names of the generated workloads.
pub const SHAPES: [&str; 6] = ["reading", "wide", "survey", "order", "series", "log"];

const WORDS: [&str; 25] = [
    "alpha", "bridge", "cache", "delta", "edge", "flush", "gate", "host", "index", "join", "kernel", "lease", "merge",
    "node", "offset", "page", "queue", "relay", "shard", "token", "unit", "vector", "write", "yield", "zone",
];
const FOREIGN_WORDS: [&str; 7] = ["größe", "café", "数据", "流式", "ошибка", "señal", "🚀"];
const EPOCH_SECONDS: u64 = 1_780_000_000;

/// Writes one record.
pub(crate) type Fill = Box<dyn Fn(&mut Record, &mut Rng)>;

/// A workload's `.proto` text, and what makes its record writer from the compiled message.
pub(crate) type Shape = (&'static str, fn(&MessageType) -> Fill);

pub(crate) fn shape(name: &str) -> Option<Shape> {
    Some(match name {
        "reading" => (include_str!("../schemas/reading.proto"), |_| Box::new(reading)),
        "wide" => (include_str!("../schemas/wide.proto"), wide),
        "survey" => (include_str!("../schemas/survey.proto"), survey),
        "order" => (include_str!("../schemas/order.proto"), |_| Box::new(order)),
        "series" => (include_str!("../schemas/series.proto"), |_| Box::new(series)),
        "log" => (include_str!("../schemas/log.proto"), |_| Box::new(log)),
        _ => return None,
    })
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

fn chance(rng: &mut Rng, probability: f64) -> bool {
    rng.f64() < probability
}

fn bits(rng: &mut Rng, count: u32) -> u64 {
    rng.u64(..) >> (64 - count)
}

/// A value of about `count` bits, so that varint lengths vary within a column.
fn magnitude(rng: &mut Rng, count: u32) -> u64 {
    let count = count.saturating_sub(rng.u32(0..=4)).max(1);
    bits(rng, count)
}

/// A normal deviate, by the Box-Muller transform.
fn gauss(rng: &mut Rng, mean: f64, deviation: f64) -> f64 {
    mean + deviation * (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (TAU * rng.f64()).cos()
}

fn zigzag(value: i64) -> u64 {
    ((value << 1) ^ (value >> 63)) as u64
}

/// Words, of which the share `foreign` is not ASCII.
fn text(rng: &mut Rng, count: RangeInclusive<usize>, foreign: f64) -> String {
    let words = (0..rng.usize(count)).map(|_| {
        let words: &[&str] = if chance(rng, foreign) { &FOREIGN_WORDS } else { &WORDS };
        pick(rng, words)
    });
    words.collect::<Vec<_>>().join(" ")
}

fn distinct_words(rng: &mut Rng, count: RangeInclusive<usize>) -> Vec<&'static str> {
    let count = rng.usize(count);
    rng.choose_multiple(WORDS, count)
}

fn reading(record: &mut Record, rng: &mut Rng) {
    record.bytes(1, format!("{}-{}", pick(rng, &WORDS), rng.u32(1..=99_999)));
    record.implicit(2, rng.i64(-3..=45) as u64);
    record.implicit(3, EPOCH_SECONDS * 1000 + bits(rng, 30));
    record.fixed32(4, (rng.f32() * 100.0).to_bits());
}

/// Each field's number and kind, with a trait of its column that is the same for every seed.
fn columns<T: Copy>(message: &MessageType, traits: &[T]) -> Vec<(u32, Kind, T)> {
    let mut traits: Vec<_> = traits.iter().copied().cycle().take(message.fields().len()).collect();
    Rng::with_seed(0).shuffle(&mut traits);
    message.fields().zip(traits).map(|(field, value)| (field.number(), field.kind(), value)).collect()
}

fn wide(message: &MessageType) -> Fill {
    let columns = columns(message, &[3, 7, 10, 14, 20, 30]);
    Box::new(move |record, rng| {
        for &(number, kind, width) in &columns {
            match kind {
                Kind::String => record.bytes(number, text(rng, 2..=5, 0.0)),
                Kind::Int64 => record.implicit(number, magnitude(rng, width * 2)),
                _ => record.implicit(number, magnitude(rng, width)),
            }
        }
    })
}

fn survey(message: &MessageType) -> Fill {
    let columns = columns(message, &[0.0, 0.0, 0.0, 0.0, 0.05, 0.3, 0.7]);
    Box::new(move |record, rng| {
        for &(number, kind, absent) in &columns {
            match kind {
                _ if chance(rng, absent) => {}
                Kind::Double => record.fixed64(number, gauss(rng, 12.0, 3.0).to_bits()),
                Kind::Int64 => record.varint(number, magnitude(rng, 4 + number % 13)),
                _ => record.bytes(number, format!("{:x}", bits(rng, 56))),
            }
        }
    })
}

fn order(record: &mut Record, rng: &mut Rng) {
    record.bytes(1, format!("{:024x}", rng.u128(..1 << 96)));
    record.message(2, |placed_at| {
        placed_at.implicit(1, EPOCH_SECONDS + bits(rng, 20));
        placed_at.implicit(2, rng.u64(..1_000_000) * 1000);
    });
    record.implicit(3, rng.u64(..4));
    record.message(4, |customer| {
        customer.implicit(1, magnitude(rng, 36));
        customer.bytes(2, text(rng, 2..=2, 0.05));
        if chance(rng, 0.8) {
            customer.message(3, |address| {
                address.bytes(1, text(rng, 2..=4, 0.0));
                address.bytes(2, pick(rng, &WORDS));
                address.bytes(3, rng.u32(10_000..=99_999).to_string());
            });
        }
        customer.implicit(4, chance(rng, 0.3).into());
    });
    for _ in 0..rng.u32(1..=8) {
        record.message(5, |item| {
            item.bytes(1, format!("SKU-{:x}", rng.u32(..)));
            item.implicit(2, rng.u64(1..=9));
            item.implicit(3, zigzag(rng.i64(-500..=90_000)));
            distinct_words(rng, 0..=3).into_iter().for_each(|tag| item.bytes(4, tag));
        });
    }
    let mut keys = distinct_words(rng, 0..=5);
    keys.sort_unstable();
    for key in keys {
        record.message(6, |label| {
            label.bytes(1, key);
            label.bytes(2, text(rng, 1..=2, 0.0));
        });
    }
    if chance(rng, 0.85) {
        record.message(7, |card| {
            card.fixed32(1, rng.u32(1..10_000));
            card.bytes(2, pick(rng, &WORDS));
        });
    } else {
        record.bytes(8, format!("{:X}", bits(rng, 40)));
    }
    if chance(rng, 0.25) {
        record.fixed64(9, rng.f64().to_bits());
    }
}

fn series(record: &mut Record, rng: &mut Rng) {
    record.implicit(1, bits(rng, 48));
    record.bytes(2, (0..128).flat_map(|_| rng.f32().to_le_bytes()).collect::<Vec<_>>());
    record.packed(3, (0..rng.u32(100..=300)).map(|_| zigzag(gauss(rng, 0.0, 90.0) as i64)));
    let tokens = (0..rng.u32(50..=250)).map(|_| {
        let width = rng.u32(5..=17);
        bits(rng, width)
    });
    record.packed(4, tokens);
}

fn log(record: &mut Record, rng: &mut Rng) {
    let level = pick(rng, &["INFO", "INFO", "INFO", "INFO", "INFO", "INFO", "WARN", "ERROR", "DEBUG"]);
    let foreign = if chance(rng, 0.3) { 0.1 } else { 0.0 };
    record.fixed64(1, EPOCH_SECONDS * 1_000_000_000 + bits(rng, 50));
    record.bytes(2, level);
    record.bytes(3, pick(rng, &WORDS));
    record.bytes(4, text(rng, 10..=120, foreign));
    record.bytes(5, rng.u128(..).to_le_bytes());
    if level == "ERROR" {
        record.bytes(6, text(rng, 100..=500, 0.0));
    }
}
