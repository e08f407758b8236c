#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| zeroparser_properties::wrappings(data, &mut Default::default()));
