#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| zeroparser_properties::proto(data, &mut Default::default()));
