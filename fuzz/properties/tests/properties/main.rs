//! The fuzzers' properties on seeded noise.

use std::env;
use std::panic::{self, AssertUnwindSafe};

use zeroparser::{Parser, Schema};
use zeroparser_arrow::{DecoderBuilder, EncoderBuilder};
use zeroparser_properties::{Met, describe};

/// Gives what the property met, much of which must have been valid.
fn hold(target: &str, property: fn(&[u8], &mut Met)) -> Met {
    let seeds = env::var("ZEROPARSER_SEEDS").map_or(400, |count| count.parse().expect("a number of seeds"));
    let mut met = Met::default();
    for seed in 0..seeds {
        let mut random = fastrand::Rng::with_seed(seed as u64);
        let data: Vec<u8> = (0..random.usize(..800)).map(|_| random.u8(..)).collect();
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| property(&data, &mut met)));
        assert!(outcome.is_ok(), "{target} fails on seed {seed}");
    }
    println!("{target}: {met:?}");
    assert!(met.valid > seeds / 10, "{target} met too little in {seeds} inputs: {met:?}");
    met
}

macro_rules! targets {
    ($($target:ident),*) => {$(
        #[test]
        fn $target() {
            let met = hold(stringify!($target), zeroparser_properties::$target);
            assert!(met.invalid > 10, "too little was refused: {met:?}");
        }
    )*};
}

targets!(
    parser,
    json,
    text_format,
    documents,
    decoder,
    round_trip,
    target_schema,
    caps,
    framing,
    wrappings,
    descriptors,
    proto
);

#[test]
#[cfg(feature = "pages")]
fn pages() {
    hold("pages", zeroparser_properties::pages);
}

#[test]
fn fast_paths() {
    let met = hold("fast_paths", zeroparser_properties::fast_paths);
    assert!(met.sweeps > 50, "too few sweeps ran: {met:?}");
}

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
