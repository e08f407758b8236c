//! Casts, renames and presets beside the command's other parts.

use crate::support::Folder;

/// One span named `GET` with two ids, and one log record that says `hello`.
const TRACES: &str = "0a1912171215 0a04aaaaaaaa 1204bbbbbbbb 2a03474554 3002 5001";
const LOGS: &str = "0a21121f121d 090100000000000000 1009 2a070a0568656c6c6f 590100000000000000";

#[test]
fn a_wrong_preset_is_answered_with_the_right_one() {
    let folder = Folder::new();
    folder.write("traces.hex", format!("{}\n", TRACES.replace(' ', "")).repeat(3));
    folder.write("logs.hex", format!("{}\n", LOGS.replace(' ', "")).repeat(3));
    for (signal, wrong, status) in [
        ("traces", "otlp-metrics", 1),
        ("traces", "otlp-metrics --framing hex", 1),
        ("logs", "otlp-traces --framing hex", 0),
    ] {
        let convert = |preset: &str| folder.run(&format!("convert {signal}.hex -o out.parquet --preset {preset}"));
        convert(wrong).exits(status).says(&format!("--preset otlp-{signal}"));
        convert(&format!("otlp-{signal}")).exits(0).says("3 rows, 0 rejects, 0 unknown fields");
    }
}

#[test]
fn a_kept_partition_column_fills_no_field_of_its_name() {
    let folder = Folder::new();
    folder.write(
        "e.proto",
        "syntax = 'proto3'; message E { int64 id = 1; repeated I items = 2; } message I { int64 id = 1; int64 n = 2; }",
    );
    folder.write("e.hex", "080712021005\n");
    folder
        .run("convert e.hex -s e.proto -m E --framing hex --rows items --select n --keep id --partition-by id -o out")
        .exits(0);
    assert_eq!(
        folder.run("encode out -s e.proto -m I --framing hex -o -").exits(0).says("left out: id").text(),
        "1005\n"
    );
}

#[test]
fn a_shaped_partition_column_is_encoded_back() {
    const RECORDS: &str = "080112016118052201ab2a030a0178\n080212016218062201cd2a030a0179\n0803\n";
    const READ: &str = "-s e.proto -m E --framing hex";
    let fields = "int64 id = 1; optional string a = 2; optional int32 n = 3; bytes raw = 4; P p = 5; string other = 6;";
    for shaping in [
        "--rename a=state --partition-by state",
        "--rename n=count --partition-by count --to arrow",
        "--rename a=n --rename n=a --partition-by a,n",
        "--select id,a,n,raw,p --rename a=other --partition-by other",
        "--rename a=p.x --partition-by p.x",
        "--cast raw=hex --partition-by raw",
        "--cast p=json --rename p=place --partition-by place",
        "--flatten --rename p.city=city --partition-by city",
        "--flatten --rename p=place --partition-by place.city",
        "--meta --partition-by _record",
    ] {
        let folder = Folder::new();
        folder
            .write("e.proto", format!("syntax = 'proto3'; message E {{ {fields} }} message P {{ string city = 1; }}"));
        folder.write("e.hex", RECORDS);
        folder.run(&format!("convert e.hex {READ} -o out {shaping}")).exits(0);
        let encoded = folder.run(&format!("encode out {READ} -o -")).exits(0);
        assert!(!encoded.stderr.contains("warning"), "{shaping}: {}", encoded.stderr);
        let mut records: Vec<_> = encoded.text().lines().collect();
        records.sort_unstable();
        assert_eq!(records, RECORDS.lines().collect::<Vec<_>>(), "{shaping}");
    }
}
