#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| zeroparser_properties::descriptors(data, &mut Default::default()));
