//! Properties of framing, compression and detection.

use arbitrary::{Result, Unstructured};
use zeroparser::{CaptureError, CaptureOptions, CaptureWriter, Compression, Frames, Framing};
use zeroparser_corpus::SCHEMAS;

use crate::records::{damage, noise, records};
use crate::texts::changes;
use crate::wrappings::wrapped;
use crate::{Met, schemas};

const WRITTEN: [Framing; 8] = [
    Framing::Varint,
    Framing::U32Be,
    Framing::U32Le,
    Framing::Grpc,
    Framing::TfRecord,
    Framing::Hex,
    Framing::Base64,
    Framing::Single,
];
const COMPRESSIONS: [Compression; 6] = [
    Compression::Gzip,
    Compression::Zstd,
    Compression::Snappy,
    Compression::Zlib,
    Compression::Lz4,
    Compression::Bzip2,
];
const MCAP_MAGIC: &[u8] = b"\x89MCAP0\r\n";

#[derive(Debug, PartialEq)]
enum Event {
    /// A record's number, its offset and its message.
    Record(u64, u64, Vec<u8>),
    Reject(u64, u64),
    Failure,
}

fn events(items: impl Iterator<Item = std::result::Result<Frames, CaptureError>>) -> Vec<Event> {
    let mut events = Vec::new();
    for item in items {
        match item {
            Ok(frames) => events.extend(frames.iter().map(|frame| {
                assert!(frame.payload().ends_with(frame.message()));
                Event::Record(frame.record(), frame.offset(), frame.message().into())
            })),
            Err(CaptureError::Record(reject)) => {
                assert!(reject.at() <= reject.payload().len(), "misplaced: {reject}");
                events.push(Event::Reject(reject.record(), reject.offset()));
            }
            Err(_) => events.push(Event::Failure),
        }
    }
    events
}

fn read(options: &CaptureOptions, capture: &[u8]) -> Vec<Event> {
    options.open(capture).map_or_else(|_| vec![Event::Failure], events)
}

pub fn framing(input: &mut Unstructured, met: &mut Met) -> Result<()> {
    let framing = *input.choose(&WRITTEN)?;
    // A compressor takes far longer to set up than the rest does to run.
    let compression = if input.ratio(1, 8)? { *input.choose(&COMPRESSIONS)? } else { Compression::None };
    let (is_confluent, chunk_bytes) = (input.ratio(1, 4)?, *input.choose(&[1, 7, 64, 1000])?);
    let named = CaptureOptions::new().with_framing(framing).with_compression(compression).with_confluent(is_confluent);
    let (message, source) = (schemas::pooled(input)?, input.int_in_range(0..=7)?);
    let mut options = match input.int_in_range(0..=3)? {
        0 => named.clone(),
        1 => CaptureOptions::new(),
        _ => CaptureOptions::new().with_message(&message),
    };
    options = options.with_max_record_bytes(*input.choose(&[1 << 20, 1 << 20, 50])?);

    let capture = match source {
        0 => noise(input, 4000)?,
        1 => mcap(input)?,
        _ => {
            let mut changes = changes(input)?;
            let mut records = records(input, &message)?;
            records.truncate(if framing == Framing::Single { 1 } else { usize::MAX });
            let mut capture = write(&records, framing, compression, is_confluent);
            // A record that begins like gzip or zstd is decompressed, and no bytes at all are no record.
            let is_plain = |record: &Vec<u8>| !matches!(record[..], [0x1f, 0x8b, ..] | [0x28, 0xb5, ..]);
            if records.iter().all(is_plain) && (framing != Framing::Single || !records[0].is_empty()) {
                let message_of = |event| match event {
                    Event::Record(.., message) => message,
                    other => panic!("{other:?} in a sound capture"),
                };
                assert_eq!(read(&named, &capture).into_iter().map(message_of).collect::<Vec<_>>(), records);
            }
            if source > 3 {
                damage(&mut changes, &mut capture)?;
            }
            capture
        }
    };

    let whole = read(&options, &capture);
    whole.iter().for_each(|event| met.count(matches!(event, Event::Record(..))));
    let in_chunks = read(&options.clone().with_chunk_bytes(chunk_bytes), &capture);
    // How much a decompressor gives before it fails depends on how much it is asked for.
    if compression == Compression::None && source > 1 || !whole.contains(&Event::Failure) {
        assert_eq!(whole, in_chunks);
    }
    Ok(())
}

pub fn wrappings(input: &mut Unstructured, met: &mut Met) -> Result<()> {
    let (message, mut choices, mut changes) = (schemas::pooled(input)?, changes(input)?, changes(input)?);
    let framing =
        *choices.choose(&[Framing::Varint, Framing::U32Be, Framing::Grpc, Framing::TfRecord, Framing::Single])?;
    let glue = [&[3, 0][..], &[7; 16], &[0]].concat();
    let header = *choices.choose(&[&[][..], &[], &[], &glue, &[0, 0, 0, 0, 7]])?;
    let mut records: Vec<_> = records(input, &message)?.iter().map(|record| [header, record].concat()).collect();
    records.truncate(if framing == Framing::Single { 1 } else { usize::MAX });
    let mut capture = write(&records, framing, Compression::None, false);
    if choices.ratio(3, 4)? {
        capture = wrapped(&mut choices, &capture)?;
    }
    if choices.arbitrary()? {
        damage(&mut changes, &mut capture)?;
    }
    let options = CaptureOptions::new()
        .with_message(&message)
        .with_framing(*choices.choose(&[framing, Framing::Auto])?)
        .with_resync(choices.arbitrary()?)
        .with_max_record_bytes(1 << 20);
    let whole = read(&options, &capture);
    whole.iter().for_each(|event| met.count(matches!(event, Event::Record(..))));
    let in_chunks = read(&options.with_chunk_bytes(*choices.choose(&[7, 64])?), &capture);
    if !whole.contains(&Event::Failure) {
        assert_eq!(whole, in_chunks);
    }
    Ok(())
}

fn write(records: &[Vec<u8>], framing: Framing, compression: Compression, is_confluent: bool) -> Vec<u8> {
    let mut writer = CaptureWriter::new(Vec::new(), framing, compression).expect("the framing can be written");
    if is_confluent {
        writer = writer.with_confluent_header(7, &[1, 0]);
    }
    records.iter().for_each(|record| writer.write_record(record).expect("the record is small"));
    writer.finish().expect("a vector takes any bytes")
}

/// An MCAP file with a schema, a channel, and then messages, chunks of them and other records.
fn mcap(input: &mut Unstructured) -> Result<Vec<u8>> {
    let sized = |bytes: &[u8]| [&(bytes.len() as u32).to_le_bytes(), bytes].concat();
    let record = |opcode: u8, body: &[u8]| [&[opcode][..], &(body.len() as u64).to_le_bytes(), body].concat();
    let files = SCHEMAS[0];
    let schema = [vec![1, 0], sized(files.message.as_bytes()), sized(b"protobuf"), sized(files.descriptor_set)];
    let channel = [vec![1, 0, 1, 0], sized(b"orders"), sized(b"protobuf"), sized(b"")];
    let mut body = record(4, &channel.concat());
    for _ in 0..input.int_in_range(0..=4)? {
        let message = record(5, &[&[1][..], &[0; 21], &noise(input, 20)?].concat());
        let size = (message.len() as u64).to_le_bytes();
        body.extend(match input.int_in_range(0..=3)? {
            0 => record(6, &[&[0; 16][..], &size, &[0; 4], &sized(b""), &size, &message].concat()),
            1 => record(input.int_in_range(0..=16)?, &noise(input, 80)?),
            _ => message,
        });
    }
    if input.arbitrary()? {
        damage(input, &mut body)?;
    }
    let (header, end) = (record(1, &[0; 8]), [record(15, &[0; 4]), record(2, &[0; 20])].concat());
    Ok([MCAP_MAGIC, &header, &record(3, &schema.concat()), &body, &end, MCAP_MAGIC].concat())
}
