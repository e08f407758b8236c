//! `zeroparser encode`, run as a user would.

use std::fs;
use std::io::Write;
use std::process::{Command, Output, Stdio};
use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array, RecordBatch, StringArray};
use arrow_ipc::writer::{FileWriter, StreamWriter};
use parquet::arrow::ArrowWriter;
use parquet::data_type::{Int96, Int96Type};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use serde_json::{Value, json};
use tempfile::TempDir;
use zeroparser_corpus::wire::hex;

const SCHEMA: &str = "syntax = 'proto3';
    message Other {}
    message Box { map<int32, int32> sizes = 1; message Lid {} message Item { uint32 count = 1; string name = 2; } }";

/// A folder that holds the schema.
struct Desk(TempDir);

impl Desk {
    fn new() -> Self {
        let desk = Self(TempDir::new().unwrap());
        desk.write("box.proto", SCHEMA.as_bytes());
        desk
    }

    fn write(&self, name: &str, bytes: &[u8]) {
        fs::write(self.0.path().join(name), bytes).unwrap();
    }

    fn read(&self, name: &str) -> Option<Vec<u8>> {
        fs::read(self.0.path().join(name)).ok()
    }

    fn run(&self, call: &str, input: &[u8]) -> Output {
        let mut command = Command::new(env!("CARGO_BIN_EXE_zeroparser"));
        command.current_dir(&self.0).args(call.split(' ')).args(["-s", "box.proto", "-m", "Item"]);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        // A refused call ends before it reads.
        child.stdin.take().unwrap().write_all(input).ok();
        child.wait_with_output().unwrap()
    }

    #[track_caller]
    fn output(&self, call: &str, input: &[u8]) -> Vec<u8> {
        let done = self.run(call, input);
        assert!(done.status.success(), "{}", String::from_utf8_lossy(&done.stderr));
        done.stdout
    }

    #[track_caller]
    fn fails(&self, call: &str, input: &[u8], status: i32, words: &str) {
        let done = self.run(call, input);
        let said = String::from_utf8_lossy(&done.stderr);
        assert!(done.status.code() == Some(status) && said.contains(words), "{}: {said}", done.status);
    }

    fn reject(&self) -> Value {
        serde_json::from_slice(&self.read("bad.jsonl").unwrap()).unwrap()
    }
}

fn counts(name: &str, values: impl IntoIterator<Item = i64>) -> RecordBatch {
    RecordBatch::try_from_iter([(name, Arc::new(Int64Array::from_iter_values(values)) as ArrayRef)]).unwrap()
}

fn stream(table: &RecordBatch) -> Vec<u8> {
    let mut writer = StreamWriter::try_new(Vec::new(), &table.schema()).unwrap();
    writer.write(table).unwrap();
    writer.into_inner().unwrap()
}

fn containers(table: &RecordBatch) -> [Vec<u8>; 3] {
    let mut parquet = ArrowWriter::try_new(Vec::new(), table.schema(), None).unwrap();
    parquet.write(table).unwrap();
    let mut file = FileWriter::try_new(Vec::new(), &table.schema()).unwrap();
    file.write(table).unwrap();
    [parquet.into_inner().unwrap(), file.into_inner().unwrap(), stream(table)]
}

#[test]
fn every_container_is_read_from_a_file_or_a_pipe() {
    let desk = Desk::new();
    for table in containers(&counts("count", [150, 0])) {
        desk.write("table", &table);
        assert_eq!(desk.output("encode table - -o -", &table), hex("03089601 00 03089601 00"));
    }
}

#[test]
fn json_lines_may_have_a_byte_order_mark_crlf_and_blanks() {
    let desk = Desk::new();
    let lines = "\u{feff}{\"count\": 1}\r\n\r\n  \n{\"name\": \"a\"}";
    assert_eq!(desk.output("encode - -o -", lines.as_bytes()), hex("020801 03120161"));
    assert_eq!(desk.output("encode - -o -", b""), b"");
}

#[test]
fn framings_and_the_confluent_header() {
    let desk = Desk::new();
    for (flags, expected) in [
        ("single", hex("0801")),
        ("u32le", hex("02000000 0801")),
        ("GRPC", hex("00 00000002 0801")),
        ("base64", b"CAE=\n".into()),
        // The indexes are [1, 2]: a map's entry counts, as in Confluent's serializers.
        ("u32be --confluent-id 7", hex("0000000a 00 00000007 040204 0801")),
    ] {
        assert_eq!(desk.output(&format!("encode - -o - --framing {flags}"), br#"{"count": 1}"#), expected);
    }
    desk.fails("encode - -o out --framing mcap", b"{}", 2, "mcap");
    desk.fails("encode - -o out --framing single", b"{}\n{}", 1, "one record");
    assert_eq!(desk.read("out"), None);
}

#[test]
fn the_extension_chooses_the_compression() {
    let desk = Desk::new();
    for (name, magic) in [("out.gz", "1f8b"), ("out.ZST", "28b52ffd"), ("out.snappy", "03")] {
        desk.output(&format!("encode - -o {name}"), br#"{"count": 1}"#);
        assert!(desk.read(name).unwrap().starts_with(&hex(magic)));
        assert_eq!(desk.output(&format!("convert {name} --framing varint --to csv -o -"), b""), b"count,name\n1,\n");
    }
}

#[test]
fn a_bad_row_stops_the_run_or_is_set_aside() {
    let desk = Desk::new();
    let [parquet, ..] = containers(&counts("count", (0..9000).map(|row| if row == 8500 { -1 } else { 0 })));
    desk.write("table", &parquet);
    desk.fails("encode table -o out", b"", 1, "table: row 8500, column count: -1 is out of range");
    assert_eq!(desk.read("out"), None);
    assert_eq!(desk.output("encode table -o - --rejects bad.jsonl", b""), [0; 8999]);
    let entry = json!({"file": "table", "record": 8500, "field": "count", "error": "-1 is out of range for uint32"});
    assert_eq!(desk.reject(), entry);
}

#[test]
fn a_bad_line_stops_the_run_or_is_set_aside() {
    let (desk, lines) = (Desk::new(), b"{}\n\n{\"count\":-1}\n{}\n");
    desk.fails("encode - -o out", lines, 1, "line 3, byte 9, field count");
    assert_eq!(desk.output("encode - -o - --rejects bad.jsonl", lines), [0, 0]);
    let entry = desk.reject();
    let place = ["record", "line", "offset", "at", "payload"].map(|key| entry[key].clone());
    assert_eq!(place, [json!(1), json!(3), json!(4), json!(9), json!("eyJjb3VudCI6LTF9")]);
    desk.fails(
        "encode - -o out --max-record-bytes 4",
        lines,
        1,
        "line 3: the record's text is longer than the limit of 4",
    );
    assert_eq!(desk.output("encode - -o - --max-record-bytes 4 --on-error skip", lines), [0, 0]);
}

#[test]
fn an_extra_column_is_a_wrong_call_unless_ignored() {
    let (desk, table) = (Desk::new(), stream(&counts("cuont", [1])));
    desk.fails("encode - -o out", &table, 2, "did you mean count");
    desk.fails("encode - -o out --ignore-extra-columns", &table, 0, "columns left out: cuont");
    assert_eq!(desk.output("encode - -o - --ignore-extra-columns", br#"{"cuont": 1}"#), [0]);
}

#[test]
fn a_batch_past_the_memory_limit_is_split_down_to_the_row_at_fault() {
    let names: ArrayRef = Arc::new(StringArray::from(vec!["a", "b", &"c".repeat(50), "d"]));
    let (desk, table) = (Desk::new(), stream(&RecordBatch::try_from_iter([("name", names)]).unwrap()));
    let written = desk.output("encode - -o - --max-batch-memory 4 --rejects bad.jsonl", &table);
    assert_eq!(written, hex("03120161 03120162 03120164"));
    assert_eq!(desk.reject()["record"], 2);
}

#[test]
fn a_table_that_is_cut_short_is_an_error() {
    let desk = Desk::new();
    for table in containers(&counts("count", 0..100)) {
        desk.fails("encode - -o out", &table[..table.len() - 100], 1, "can't read -");
        assert_eq!(desk.read("out"), None);
    }
}

#[test]
fn a_second_stream_in_one_input_is_not_dropped_unnoticed() {
    Desk::new().fails("encode - -o out", &stream(&counts("count", [1])).repeat(2), 1, "goes on after its Arrow stream");
}

#[test]
fn an_int96_time_is_exact_or_refused() {
    let desk = Desk::new();
    let proto = "syntax = 'proto3'; import 'google/protobuf/timestamp.proto';
        message Item { repeated google.protobuf.Timestamp at = 1; }";
    desk.write("box.proto", proto.as_bytes());
    let table = |julian_day: u32, nanos: u32| {
        let schema = "message row { required group at (LIST) { repeated group list { required int96 element; } } }";
        let schema = Arc::new(parse_message_type(schema).unwrap());
        let mut file = SerializedFileWriter::new(Vec::<u8>::new(), schema, Default::default()).unwrap();
        let mut group = file.next_row_group().unwrap();
        let mut column = group.next_column().unwrap().unwrap();
        let mut time = Int96::new();
        time.set_data(nanos, 0, julian_day);
        column.typed::<Int96Type>().write_batch(&[time], Some(&[1]), Some(&[0])).unwrap();
        column.close().unwrap();
        group.close().unwrap();
        file.into_inner().unwrap()
    };
    // 2 January 1970, 31 December 9999 and the day after.
    assert_eq!(desk.output("encode - -o -", &table(2_440_589, 5)), hex("08 0a06 0880a305 1005"));
    assert_eq!(desk.output("encode - -o -", &table(5_373_484, 1000)), hex("0c 0a0a 0880e0cbffaf07 10e807"));
    desk.fails("encode - -o out", &table(5_373_485, 0), 1, "row 0, column at: the time is not within");
    desk.fails("encode - -o out", &table(5_373_484, 5), 1, "neither nanoseconds nor microseconds");
}

#[test]
fn any_input_may_be_compressed() {
    let (desk, lines) = (Desk::new(), b"{\"count\": 1}\n{}\n");
    for plain in containers(&counts("count", [1, 0])).into_iter().chain([lines.into()]) {
        let mut gzip = flate2::write::GzEncoder::new(Vec::new(), Default::default());
        gzip.write_all(&plain).unwrap();
        let zstd = zstd::encode_all(&plain[..], 0).unwrap();
        let after_a_skippable_frame = [hex("502a4d18 00000000"), zstd.clone()].concat();
        for packed in [gzip.finish().unwrap(), zstd, after_a_skippable_frame] {
            desk.write("packed", &packed);
            assert_eq!(desk.output("encode packed - -o -", &packed), hex("020801 00 020801 00"));
            desk.fails("encode - -o out --on-error skip", &packed[..packed.len() - 12], 1, "can't read -");
            assert_eq!(desk.read("out"), None);
        }
    }
}
