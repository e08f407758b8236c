#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| zeroparser_properties::text_format(data, &mut Default::default()));
