//! Says what an input is when no framing fits it.

use super::relatives;
use super::trial::{Head, Trial};
use crate::framing::confluent::Header;
use crate::framing::cut::{Cut, cut};
use crate::framing::score::{MAX_DEPTH, score};
use crate::framing::{CaptureOptions, Compression, Framing, MAX_RECORD_BYTES, lines};
use crate::wire::WireType;
use crate::{ErrorKind, MessageType};

/// How much of the head is tried against every message of a schema, or searched for newlines.
const SAMPLE_BYTES: usize = 32 << 10;
/// So many messages with a newline after each are no accident.
const ENOUGH_MESSAGES: usize = 6;
const GZIP_IN_BASE64: &[u8] = b"H4sI";

const OTHER_FORMATS: [(&[u8], &str); 15] = [
    (b"PAR1", "a Parquet file, not a capture"),
    (b"ARROW1", "an Arrow file, not a capture"),
    (b"Obj\x01", "an Avro file, not a capture"),
    (b"SEQ\x06", "a Hadoop SequenceFile, which is not read"),
    (b"\x83\xaf\x70\xd1\x0d\x88\x4a\x3f", "a Riegeli file, which is not read"),
    (b"\xd4\xc3\xb2\xa1", "a capture of network packets: export the messages from it first"),
    (b"\x0a\x0d\x0d\x0a", "a capture of network packets: export the messages from it first"),
    (b"PK\x03\x04", "a zip archive: unpack it first"),
    (b"\xfd7zXZ\0", "compressed with xz: decompress it first"),
    (b"\x89LZO\0", "compressed with LZO: decompress it first"),
    (b"\x1f\x9d", "compressed with `compress`: decompress it first"),
    (b"\x02\x21\x4c\x18", "compressed in LZ4's legacy format: decompress it first"),
    (b"\xff\x06\0\0S2sTwO", "compressed with S2: decompress it first"),
    (
        b"\xff\xfe",
        "UTF-16 text, as PowerShell's `>` writes: save hex or base64 as UTF-8, and a binary capture unchanged",
    ),
    (b"\xfe\xff", "UTF-16 text: save hex or base64 as UTF-8, and a binary capture unchanged"),
];

/// Whether `bytes` is UTF-8, perhaps cut inside a character, with no control character but blanks.
pub(super) fn is_text(bytes: &[u8]) -> bool {
    // The group tags of fields 4 to 15 are printable, and too many in a row are for the depth limit to refuse.
    let groups = bytes.iter().take_while(|&&byte| byte & 7 == WireType::StartGroup as u8).count();
    groups <= MAX_DEPTH
        && bytes.iter().all(|&byte| byte >= 0x20 || matches!(byte, b'\t' | b'\n' | b'\r'))
        && std::str::from_utf8(bytes)
            .map_or_else(|error| error.error_len().is_none() && error.valid_up_to() > 64, |_| true)
}

pub(super) fn sample(head: Head<'_>) -> Head<'_> {
    let size = head.bytes.len().min(SAMPLE_BYTES);
    Head { bytes: &head.bytes[..size], is_whole: head.is_whole && size == head.bytes.len(), ..head }
}

/// What the input is, if it is one of the things often taken for a capture.
pub(super) fn accident(head: Head<'_>) -> Option<String> {
    if let Some((_, what)) = OTHER_FORMATS.iter().find(|(magic, _)| head.bytes.starts_with(magic)) {
        return Some(format!("the input is {what}"));
    }
    if is_kcat_json(head.bytes) {
        return Some(
            "the input is kcat's JSON (-J), whose strings don't keep binary safe: capture again with kcat -f '%R%s'"
                .to_owned(),
        );
    } else if head.bytes.get(257..262) == Some(b"ustar") {
        return Some("the input is a tar archive: unpack it first".to_owned());
    } else if is_text(head.bytes) {
        return text(head);
    } else if let Some((layout, 2..)) = relatives::find(head) {
        return Some(format!("the input seems to have {layout} with each record, a framing that is not read"));
    }
    let mut attempts = 2000;
    newline_after_messages(sample(head), 0, 0, &mut attempts).then(|| {
        "the input looks like messages with a newline after each, which is kcat's default. A message can hold \
         newlines too, so they can't be told apart: capture again with kcat -f '%R%s'"
            .to_owned()
    })
}

fn is_kcat_json(bytes: &[u8]) -> bool {
    let start = &bytes[..bytes.len().min(1024)];
    let has = |key: &[u8]| start.windows(key.len()).any(|window| window == key);
    lines::trim(start).starts_with(b"{") && has(b"\"topic\":") && has(b"\"partition\":") && has(b"\"key\":")
}

fn text(head: Head<'_>) -> Option<String> {
    let text = lines::trim(head.bytes);
    let first_list = || lines::decode(Framing::Hex, lines::split(text).next().unwrap_or_default(), &mut Vec::new());
    if matches!(text, [b'{' | b'[', ..]) && first_list().is_err() {
        return Some(
            "the input is JSON, not binary protobuf: `zeroparser encode` turns ProtoJSON lines into a capture"
                .to_owned(),
        );
    }
    let lines: Vec<&[u8]> = text.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii).take(1000).collect();
    let is_spelt = |line: &&[u8]| line.iter().all(|byte| byte.is_ascii_alphanumeric() || b"+/-_=".contains(byte));
    if let [full @ .., last] = &lines[..]
        && let Some(width @ (60 | 64 | 76)) = full.first().map(|line| line.len())
        && full.iter().all(|line| line.len() == width)
        && last.len() <= width
        && lines.iter().all(is_spelt)
    {
        return Some(format!(
            "the input looks like hex or base64 wrapped at {width} columns, but a record must be one line: \
             join the lines, or decode the file first"
        ));
    }
    let decodes = |framing| {
        let trial = Trial::run(sample(head), framing, false);
        trial.unopened.is_none()
            && (trial.good > 0 || trial.bad_score.known_fields > 0 || framing == Framing::Hex && trial.bad > 0)
    };
    if decodes(Framing::Hex) || decodes(Framing::Base64) {
        return None;
    } else if text.starts_with(GZIP_IN_BASE64) {
        return Some(
            "the input is gzip data inside base64, and not one record on each line: turn the text into bytes first"
                .to_owned(),
        );
    }
    let fault = |(index, line): (usize, &[u8])| {
        lines::decode(Framing::Base64, line, &mut Vec::new()).err()?;
        let error = lines::decode(Framing::Hex, line, &mut Vec::new()).err()?;
        Some(format!(" (line {}: {})", index + 1, error.cause()))
    };
    let fault = head.bytes.split(|&byte| byte == b'\n').enumerate().take(1000).find_map(fault).unwrap_or_default();
    Some(format!("the input is text, but not lines of hex or base64{fault}, so it is no protobuf capture"))
}

/// The flags of the best reading, if it has one of the `wanted` framings and leaves next to nothing unexplained.
pub(super) fn clean_fit(head: Head<'_>, wanted: impl Fn(Framing) -> bool) -> Option<String> {
    let trials = super::trials(head);
    let trial = *super::best(head, &trials, true).first()?;
    (wanted(trial.framing) && trial.good > 0 && 4 * trial.cost(head) < trial.score.known_bytes).then(|| trial.flags())
}

/// The flags that fit once a header or a compression that was asked for is left out.
fn without_flags(head: Head<'_>) -> Option<String> {
    let given = head.options;
    let (options, flags) = if given.is_confluent() {
        (given.without_headers(), "`with_confluent` or `with_schema_id`")
    } else if given.compression != Compression::Auto {
        (CaptureOptions { compression: Compression::Auto, ..given.clone() }, "`with_compression`")
    } else {
        return None;
    };
    Some(format!("{} with no {flags}", clean_fit(Head { options: &options, ..head }, |_| true)?))
}

/// The flags that fit once each record is decompressed in a way that isn't looked for.
pub(super) fn with_compression(head: Head<'_>) -> Option<String> {
    let unsought = [Compression::Snappy, Compression::Zlib, Compression::Deflate, Compression::Lz4, Compression::Bzip2];
    unsought.into_iter().filter(|_| head.options.compression == Compression::Auto).find_map(|compression| {
        let options = CaptureOptions { compression, ..head.options.clone() };
        Some(format!(
            "`with_compression({compression})` {}",
            clean_fit(Head { options: &options, ..sample(head) }, |_| true)?
        ))
    })
}

/// Whether the head from `start` on is messages with a newline after each. `found` came before.
fn newline_after_messages(head: Head<'_>, start: usize, found: usize, attempts: &mut usize) -> bool {
    let rest = &head.bytes[start..];
    if found >= ENOUGH_MESSAGES || rest.is_empty() {
        return found > 0;
    }
    let header = Header::read(rest, usize::MAX, None).map_or(0, |header| header.len);
    for end in (header.max(1)..rest.len()).filter(|&end| rest[end] == b'\n') {
        let Some(left) = attempts.checked_sub(1) else { return false };
        *attempts = left;
        let (score, is_sound) = score(head.message, &rest[header..end], end - header);
        let is_message = is_sound && score.known_bytes + header > 4 * score.unknown_bytes;
        if is_message && newline_after_messages(head, start + end + 1, found + 1, attempts) {
            return true;
        }
    }
    // The sample may end inside a message.
    !head.is_whole && (found >= 2 || found == 1 && header > 0) && score(head.message, &rest[header..], usize::MAX).1
}

/// Spots `kcat -f '%R%s\n'`.
pub(super) fn newline_after_frames(head: Head<'_>) -> Option<String> {
    let (mut rest, mut frames) = (head.bytes, 0);
    while !rest.is_empty() && frames < ENOUGH_MESSAGES {
        let size = match cut(Framing::U32Be, rest, head.is_whole, MAX_RECORD_BYTES) {
            Cut::Record { size, .. } => size,
            Cut::Tombstone => 4,
            Cut::Short { .. } if frames >= 2 => break,
            _ => return None,
        };
        rest = rest[size..].strip_prefix(b"\n")?;
        frames += 1;
    }
    Some("the input has a length before each record but also a newline after it: capture again with kcat -f '%R%s', with no \\n".to_owned())
}

/// The error for a head that no framing fits: the nearest miss, and what to try.
pub(super) fn no_fit(head: Head<'_>, trials: &[Trial]) -> String {
    let name = head.message.map_or("protobuf", MessageType::full_name);
    let start: String = head.bytes.iter().take(8).map(|byte| format!(" {byte:02x}")).collect();
    let mut text = format!("no framing fits the input as {name} (it begins{start})");
    if let Some(hint) = without_flags(head).or_else(|| other_message(head)).or_else(|| with_compression(head)) {
        return format!("{text}, but it fits {hint}");
    }
    let is_tiled = |trial: &Trial| {
        trial.lost.is_none() && trial.tail == 0 && trial.unopened.is_none() && trial.framing != Framing::Single
    };
    let nearest = trials.iter().rev().filter(|trial| {
        // Zeros tile in any framing, as empty records or as records with no Confluent header.
        let is_evidence = trial.bad > trial.empty && (!trial.is_confluent || trial.bad_score.known_fields > 0);
        trial.good > 0 || is_tiled(trial) && is_evidence
    });
    let over_limit = || {
        let over =
            trials.iter().filter(|trial| trial.lost.as_ref().is_some_and(|error| error.kind() == ErrorKind::Limit));
        // Most four bytes make a huge number, but few make a huge varint.
        over.min_by_key(|trial| trial.framing != Framing::Varint)
    };
    let Some(trial) = nearest.max_by_key(|trial| (trial.score.known_fields, is_tiled(trial))).or_else(over_limit)
    else {
        return text + ". Name one with `with_framing` to see where it fails";
    };
    let records = trial.good + trial.bad + usize::from(trial.tail > 0);
    text += &format!(". With {}", trial.flags());
    if records > 0 {
        text += &format!(", {} of the first {records} records parse", trial.good);
    }
    if let Some(error) = trial.lost.as_ref().or(trial.unopened.as_ref()) {
        text += &format!(", {}{}", if records > 0 { "and " } else { "" }, error.cause());
    }
    text + ". Name a framing to see each fault"
}

/// The flags of another message that fits, in the framing that the bare wire format suggests.
fn other_message(head: Head<'_>) -> Option<String> {
    let options = CaptureOptions { message: None, schema: None, ..head.options.clone() };
    let bare = Head { options: &options, message: None, ..sample(head) };
    let trials = super::trials(bare);
    let trial = *super::best(bare, &trials, true).first()?;
    let message = Trial::sample(head, trial.framing, trial.is_confluent).judge(head.message?).better?;
    Some(format!("`with_message({})` {}", message.full_name(), trial.flags()))
}
