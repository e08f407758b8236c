#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| zeroparser_properties::round_trip(data, &mut Default::default()));
