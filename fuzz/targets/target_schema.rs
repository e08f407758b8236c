#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| zeroparser_properties::target_schema(data, &mut Default::default()));
