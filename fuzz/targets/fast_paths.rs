#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| zeroparser_properties::fast_paths(data, &mut Default::default()));
