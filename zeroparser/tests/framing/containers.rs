//! The compressions of Hadoop, Java, Go and TensorFlow.

use zeroparser::Compression::{self, Bzip2, Deflate, Gzip, Lz4, Snappy, Zlib};
use zeroparser::{CaptureWriter, Framing};
use zeroparser_corpus::wire::hex;

use crate::support::*;

fn sized(block: &[u8]) -> Vec<u8> {
    frame(Framing::U32Be, block)
}

fn snappy_frames(data: &[u8]) -> Vec<u8> {
    read_all(snap::read::FrameEncoder::new(data))
}

/// Each size covers two blocks, as after a large write.
fn hadoop(data: &[u8], pack: fn(&[u8]) -> Vec<u8>) -> Vec<u8> {
    let group = |group: &[u8]| {
        let blocks = group.chunks(5000).flat_map(|block| sized(&pack(block)));
        (group.len() as u32).to_be_bytes().into_iter().chain(blocks).collect::<Vec<_>>()
    };
    data.chunks(10_000).flat_map(group).collect()
}

fn containers(data: &[u8]) -> Vec<(Compression, Vec<u8>)> {
    let blocks: Vec<u8> = data.chunks(5000).flat_map(|block| sized(&compress(Snappy, block))).collect();
    let mut all: Vec<_> = [Zlib, Lz4, Bzip2].map(|compression| (compression, compress(compression, data))).into();
    all.extend([
        (Snappy, snappy_frames(data)),
        (Snappy, [hex("82534e4150505900 00000001 00000001"), blocks].concat()),
        (Snappy, hadoop(data, |block| compress(Snappy, block))),
        (Lz4, hadoop(data, lz4_flex::block::compress)),
    ]);
    all
}

#[test]
fn a_whole_file_is_recognised_by_its_bytes_and_can_be_joined_to_another() {
    for count in [1, 200] {
        for (compression, input) in containers(&capture(Framing::Varint, &orders(count))) {
            for options in [auto(), auto().with_live(true), named(Framing::Varint).with_compression(compression)] {
                assert_eq!(options.open(&input[..]).unwrap().compression(), compression);
                assert!(read(&options, &input.repeat(2)).clean() == [orders(count), orders(count)].concat());
            }
        }
    }
}

#[test]
fn a_cut_is_never_taken_for_the_end() {
    for (compression, input) in containers(&capture(Framing::Varint, &orders(200))) {
        for cut in [1, 4, 50] {
            let outcome = read(&named(Framing::Varint), &input[..input.len() - cut]);
            assert!(outcome.only_reject().is_incomplete(), "{compression}");
            assert!(orders(200).starts_with(&outcome.messages));
        }
    }
}

#[test]
fn what_java_wrote_is_read() {
    let records = vec![hex("0801 1802"); 20];
    for written in JAVA {
        assert_eq!(read(&auto(), &hex(written)).clean(), records, "{written}");
    }
    let mut damaged = hex(JAVA[0]);
    damaged[23] ^= 1;
    assert_says(read_warned(&named(Framing::Varint), &damaged).1, "the checksum of a block is wrong");
}

#[test]
fn tensorflows_snappy_is_told_from_records_that_are_each_compressed() {
    let plain = capture(Framing::TfRecord, &orders(100));
    let input: Vec<u8> = plain.chunks(5000).flat_map(|block| sized(&compress(Snappy, block))).collect();
    let each: Vec<u8> = orders(100).iter().flat_map(|record| sized(&compress(Snappy, record))).collect();
    assert!(read(&auto(), &input).clean() == orders(100));
    assert!(read(&auto().with_compression(Snappy), &each).clean() == orders(100));
    assert_says(auto().open(&each[..]).unwrap_err(), "`with_compression(snappy)` `with_framing(u32be)`");
}

#[test]
fn zeros_after_the_last_member_are_padding() {
    let plain = capture(Framing::Varint, &orders(5));
    for compression in [Gzip, Bzip2] {
        let padded = [compress(compression, &plain), vec![0; 512]].concat();
        assert_eq!(read(&auto(), &padded.repeat(2)).clean(), [orders(5), orders(5)].concat());
        assert!(read(&named(Framing::Varint), &[&padded[..], b"and then some more"].concat()).failure.is_some());
    }
}

#[test]
fn a_grpc_frame_may_have_any_compression_with_a_magic() {
    for (_, body) in containers(&orders(1)[0]).into_iter().take(5) {
        let input = [vec![1], sized(&body)].concat().repeat(3);
        for options in [auto(), named(Framing::Grpc)] {
            assert_eq!(read(&options, &input).clean(), vec![orders(1).concat(); 3]);
        }
    }
}

#[test]
fn a_named_compression_is_the_files_or_each_records() {
    for (name, by) in [(Zlib, Zlib), (Deflate, Zlib), (Deflate, Deflate), (Lz4, Lz4), (Bzip2, Bzip2)] {
        let each: Vec<u8> = orders(9).iter().flat_map(|record| compressed_frame(Framing::U32Be, by, record)).collect();
        for input in [each, compress(by, &capture(Framing::U32Be, &orders(9)))] {
            assert_eq!(read(&auto().with_compression(name), &input).clean(), orders(9), "{name} {by}");
        }
        let mut writer = CaptureWriter::new(Vec::new(), Framing::Varint, name).unwrap();
        orders(9).iter().for_each(|record| writer.write_record(record).unwrap());
        assert_eq!(read(&auto(), &writer.finish().unwrap()).clean(), orders(9));
    }
}

#[test]
fn a_message_that_only_begins_like_zlib_is_plain() {
    // Field 15 is 1, 94, 156 and 218.
    for start in ["7801", "785e", "789c01", "78da01"] {
        let record = [hex(start), orders(1).concat()].concat();
        assert_eq!(read(&auto(), &record).clean(), [record]);
    }
}

/// Twenty varint-framed records, as lz4-java 1.8, snappy-java 1.1.10 and Hadoop 3.3 compressed them.
const JAVA: &[&str] = &[
    // LZ4BlockOutputStream
    "4c5a34426c6f636b260f00000064000000a1c174035f04080118020500475004080118024c5a34426c6f636b16000000000000000000000000",
    // LZ4FrameOutputStream
    "04224d186070730f0000005f040801180205004750040801180200000000",
    // SnappyOutputStream
    "82534e415050590000000001000000010000000d64100408011802fe05007a0500",
    // SnappyFramedOutputStream
    "ff060000734e615070590011000078df7f2864100408011802fe05007a0500",
    // SnappyCodec
    "000000640000000d64100408011802fe05007a0500",
    // Lz4Codec
    "000000640000000f5f0408011802050047500408011802",
    // DefaultCodec
    "789c63e160946062a12d01009952030d",
    // BZip2Codec
    "425a683931415926535975a1b82000001de00034400040200030cd0054869c452388a4523c5dc914e14241d686e080",
];
