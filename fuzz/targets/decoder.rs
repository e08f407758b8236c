#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| zeroparser_properties::decoder(data, &mut Default::default()));
