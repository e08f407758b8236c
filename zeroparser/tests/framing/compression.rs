//! Compression around a whole file and around single records.

use std::io::Write;

use zeroparser::Compression::{self, Gzip, Snappy, Zstd};
use zeroparser::{ErrorKind, Framing};
use zeroparser_corpus::wire::{bytes_field, hex};

use crate::support::*;

#[test]
fn concatenated_members_are_one_stream() {
    let plain = capture(Framing::Varint, &orders(50));
    for compression in [Gzip, Zstd] {
        let members: Vec<u8> = plain.chunks(777).flat_map(|part| compress(compression, part)).collect();
        let reader = auto().open(&members[..]).unwrap();
        assert_eq!(reader.compression(), compression);
        assert_eq!(Outcome::of(reader).clean(), orders(50));
    }
    let skippable = [hex("502a4d18 04000000 00000000"), compress(Zstd, &plain)].concat();
    assert_eq!(read(&auto(), &skippable).clean(), orders(50));
}

#[test]
fn a_cut_stream_keeps_what_came_before_and_has_one_bad_record() {
    for compression in [Gzip, Zstd] {
        for framing in [Framing::Varint, Framing::Hex] {
            let first = compress(compression, &capture(framing, &orders(10)));
            let whole = [first.clone(), compress(compression, &capture(framing, &orders(12)[10..]))].concat();
            for end in first.len() + 1..whole.len() {
                let outcome = read(&named(framing), &whole[..end]);
                assert_says(outcome.only_reject(), "cut off");
                assert!(outcome.messages.len() >= 10 && orders(12).starts_with(&outcome.messages));
                assert_eq!(outcome.only_reject().record(), outcome.messages.len() as u64);
            }
        }
        let single = compress(compression, &orders(10).concat());
        let outcome = read(&named(Framing::Single), &single[..single.len() - 5]);
        assert_says(outcome.only_reject(), "cut off");
        assert!(outcome.messages.is_empty());
    }
}

#[test]
fn a_stream_that_was_flushed_but_never_closed_keeps_every_record() {
    let plain = capture(Framing::U32Be, &orders(3000));
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    let mut zstd = zstd::Encoder::new(Vec::new(), 1).unwrap();
    for encoder in [&mut gzip as &mut dyn Write, &mut zstd] {
        encoder.write_all(&plain).and_then(|()| encoder.flush()).unwrap();
    }
    for input in [gzip.get_ref(), zstd.get_ref()] {
        for options in [auto(), named(Framing::U32Be).with_chunk_bytes(100)] {
            let outcome = read(&options, input);
            assert_eq!((outcome.messages.len(), outcome.only_reject().record()), (3000, 3000));
        }
    }
}

#[test]
fn a_wrong_gzip_checksum_fails_the_input() {
    let mut input = compress(Gzip, &capture(Framing::Varint, &orders(5)));
    *input.iter_mut().nth_back(6).unwrap() ^= 1;
    assert_eq!(read(&named(Framing::Varint), &input).failure.unwrap().kind(), ErrorKind::Compression);
}

#[test]
fn plain_and_compressed_records_mix_in_long_runs() {
    let records = orders(60);
    for framing in framings() {
        let compressions = [Compression::None, Gzip, Zstd].into_iter().cycle();
        let frames: Vec<_> =
            records.iter().zip(compressions).map(|(record, by)| compressed_frame(framing, by, record)).collect();
        for options in [named(framing), auto()] {
            let outcome = read(&options, &frames.concat());
            assert!(outcome.runs.len() <= 2);
            assert_eq!(outcome.places[59], (59, frames[..59].concat().len() as u64));
            assert_eq!(outcome.clean(), records);
        }
    }
}

#[test]
fn a_record_that_only_begins_like_zstd_is_plain() {
    // Field 5 is 6069, and field 31 a fixed32.
    let record = hex("28b52f fd01 01020304");
    let records = vec![record.clone(); 3];
    for framing in framings() {
        assert_eq!(read(&named(framing), &capture(framing, &records)).clean(), records);
    }
    assert_eq!(read(&named(Framing::Single), &record).clean(), [record]);
}

#[test]
fn a_length_that_looks_like_gzip_is_a_length() {
    let records = [bytes_field(7, vec![b'x'; 0x088b1f - 4]), hex("0801")];
    let input = capture(Framing::U32Le, &records);
    assert_eq!(input[..3], [0x1f, 0x8b, 0x08]);
    assert!(read(&auto(), &input).clean() == records);
}

#[test]
fn a_damaged_compressed_record_is_rejected_alone() {
    let mut damaged = compress(Gzip, &orders(1)[0]);
    damaged.truncate(30);
    let outcome =
        read(&named(Framing::Varint), &capture(Framing::Varint, &[hex("0801"), damaged.clone(), hex("0802")]));
    assert_eq!(
        (outcome.only_reject().error().kind(), outcome.only_reject().payload()),
        (ErrorKind::Compression, &damaged[..])
    );
    assert_eq!(outcome.messages, [[8, 1], [8, 2]]);
}

#[test]
fn snappy_goes_by_the_name_or_the_option() {
    let (records, plain) = (orders(20), capture(Framing::Varint, &orders(20)));
    let mut stream = snap::write::FrameEncoder::new(Vec::new());
    stream.write_all(&plain).unwrap();
    for input in [compress(Snappy, &plain), stream.into_inner().unwrap()] {
        assert_eq!(read(&auto().with_file_name("a.pb.SNAPPY"), &input).clean(), records);
        assert_eq!(read(&auto().with_compression(Snappy), &input).clean(), records);
    }
    assert_eq!(auto().with_file_name("a.snappy").open(&plain[..]).unwrap_err().kind(), ErrorKind::Compression);
    assert_eq!(read(&auto().with_file_name("a.snappy").with_compression(Compression::None), &plain).clean(), records);
}

#[test]
fn a_named_compression_is_each_records_unless_the_file_has_it() {
    for compression in [Gzip, Zstd, Snappy] {
        for framing in framings() {
            let input: Vec<u8> =
                orders(20).iter().flat_map(|record| compressed_frame(framing, compression, record)).collect();
            for options in [named(framing), auto()] {
                assert_eq!(
                    read(&options.with_compression(compression), &input).clean(),
                    orders(20),
                    "{framing} {compression}"
                );
            }
        }
    }
}

#[test]
fn none_decompresses_nothing() {
    let zipped = compress(Gzip, &[8, 1]);
    let none = |framing| named(framing).with_compression(Compression::None);
    assert_eq!(read(&none(Framing::Single), &zipped).clean(), std::slice::from_ref(&zipped));
    assert_eq!(read(&none(Framing::Varint), &frame(Framing::Varint, &zipped)).clean(), [zipped]);
    assert_says(
        read(&none(Framing::Grpc), &compressed_frame(Framing::Grpc, Gzip, &[8, 1])).only_reject(),
        "compressed",
    );
    assert_says(read(&named(Framing::Grpc), &hex("01 00000002 0801")).only_reject(), "`with_compression(snappy)`");
}
