//! The fuzzers' properties on seeded noise.

use std::{env, panic};

use zeroparser::{Parser, Schema};
use zeroparser_arrow::{DecoderBuilder, EncoderBuilder};
use zeroparser_properties::describe;

fn hold(target: &str, property: fn(&[u8])) {
    let seeds = env::var("ZEROPARSER_SEEDS").map_or(300, |count| count.parse().expect("a number of seeds"));
    for seed in 0..seeds {
        let mut random = fastrand::Rng::with_seed(seed);
        let data: Vec<u8> = (0..random.usize(..1200)).map(|_| random.u8(..)).collect();
        assert!(panic::catch_unwind(|| property(&data)).is_ok(), "{target} fails on seed {seed}");
    }
}

macro_rules! targets {
    ($($target:ident),*) => {$(
        #[test]
        fn $target() {
            hold(stringify!($target), zeroparser_properties::$target);
        }
    )*};
}

targets!(parser, decoder, round_trip, framing, descriptors, json, fast_paths, pages);

#[test]
fn each_edge_case_encodes_to_the_message_that_googles_runtime_writes() {
    for files in zeroparser_corpus::EDGE_SCHEMAS {
        let message = Schema::from_descriptor_set(files.descriptor_set).unwrap().message(files.message).unwrap();
        let mut decoder = DecoderBuilder::new(&message).with_lossless().build().unwrap();
        let mut encoder = EncoderBuilder::new(&message).build(&decoder.schema()).unwrap();
        let mut parser = Parser::new(&message);
        for case in zeroparser_corpus::cases().iter().filter(|case| case.schema.message == files.message) {
            let Some(canonical) = &case.canonical else { continue };
            decoder.push(&case.record).unwrap();
            let (records, _) = encoder.encode(&decoder.flush()[0]).unwrap();
            let ours = describe(parser.parse(records.value(0)).unwrap());
            assert_eq!(ours, describe(parser.parse(canonical).unwrap()), "{case}");
        }
    }
}
