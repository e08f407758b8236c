#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| zeroparser_properties::json(data, &mut Default::default()));
