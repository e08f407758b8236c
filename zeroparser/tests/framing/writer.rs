//! Writing captures.

use std::io::{self, Read};

use zeroparser::{CaptureWriter, Compression, Framing, SchemaId};
use zeroparser_corpus::ORDERS;
use zeroparser_corpus::wire::hex;

use crate::support::*;

fn written(mut writer: CaptureWriter<Vec<u8>>, records: &[Vec<u8>]) -> Vec<u8> {
    records.iter().for_each(|record| writer.write_record(record).unwrap());
    writer.finish().unwrap()
}

fn plain(framing: Framing) -> CaptureWriter<Vec<u8>> {
    CaptureWriter::new(Vec::new(), framing, Compression::None).unwrap()
}

#[test]
fn every_framing_is_written_as_described() {
    let records = [orders(3000), vec![Vec::new()], orders(1)].concat();
    for framing in framings() {
        assert!(written(plain(framing), &records) == capture(framing, &records), "{framing}");
    }
    assert_eq!(written(plain(Framing::Auto), &orders(200)), ORDERS.bytes);
}

#[test]
fn the_codecs_own_libraries_read_the_output() {
    let [gzip, zstd, snappy] = [Compression::Gzip, Compression::Zstd, Compression::Snappy].map(|compression| {
        written(CaptureWriter::new(Vec::new(), Framing::Varint, compression).unwrap(), &orders(200))
    });
    let mut unzipped = Vec::new();
    flate2::read::GzDecoder::new(&gzip[..]).read_to_end(&mut unzipped).unwrap();
    assert_eq!(unzipped, ORDERS.bytes);
    assert_eq!(zstd::decode_all(&zstd[..]).unwrap(), ORDERS.bytes);
    assert_eq!(snap::raw::Decoder::new().decompress_vec(&snappy).unwrap(), ORDERS.bytes);
}

#[test]
fn confluent_headers_have_the_short_form_for_the_first_message() {
    let header = |id: SchemaId, indexes: &[u32]| {
        written(plain(Framing::Single).with_confluent_header(id, indexes), &[Vec::new()])
    };
    assert_eq!(header(258.into(), &[0]), hex("00 00000102 00"));
    assert_eq!(header(1.into(), &[1, 0, 64]), hex("00 00000001 06 02 00 8001"));
    assert_eq!(header(SchemaId::Guid([0xab; 16]), &[2]), hex(&format!("01 {} 02 04", "ab".repeat(16))));
}

#[test]
fn what_could_not_be_read_back_is_refused() {
    let mut single = plain(Framing::Single);
    single.write_record(&[8, 1]).unwrap();
    assert_eq!(single.write_record(&[8, 2]).unwrap_err().kind(), io::ErrorKind::InvalidInput);
    assert_says(CaptureWriter::new(Vec::new(), Framing::Mcap, Compression::None).unwrap_err(), "MCAP");
}

#[test]
fn a_full_output_fails_the_finish() {
    for compression in [Compression::None, Compression::Gzip, Compression::Zstd, Compression::Snappy] {
        let mut room = [0; 20];
        let mut writer = CaptureWriter::new(&mut room[..], Framing::Varint, compression).unwrap();
        writer.write_record(&orders(1)[0]).unwrap();
        assert_eq!(writer.finish().unwrap_err().kind(), io::ErrorKind::WriteZero);
    }
}
