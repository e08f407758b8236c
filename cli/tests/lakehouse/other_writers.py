"""`encode` and `compact` on types that only other writers produce. `ZEROPARSER` names the binary."""

import datetime
import json
import unittest
import uuid
from typing import Any

import polars
import pyarrow as pa
import pyarrow.parquet as pq
from other_tools import MODES, Case

ID = uuid.UUID("00112233-4455-6677-8899-aabbccddeeff")
PRELUDE = """syntax = "proto3";
import "google/protobuf/duration.proto";
import "google/protobuf/timestamp.proto";
message Inner { int32 n = 1; }
"""


class Writers(Case):
    def encode(self, table: str, fields: str, status: int = 0) -> str:
        (self.folder / "m.proto").write_text(f"{PRELUDE} message M {{ {fields} }}")
        return self.zeroparser("encode", table, "-s", "m.proto", "-m", "M", "-o", "m.pb", status=status)

    def messages(self, table: str, fields: str) -> list[Any]:
        self.encode(table, fields)
        lines = self.zeroparser("print", "m.pb", "-s", "m.proto", "-m", "M", "--framing", "varint", "-q")
        return [json.loads(line) for line in lines.splitlines()]

    def write_duckdb(self, select: str, name: str = "t.parquet", options: str = "") -> None:
        self.query(f"copy ({select}) to '{self.folder / name}' (format parquet {options})")

    def test_duckdb_types(self) -> None:
        for value, kind, expected in [
            (f"'{ID}'::uuid", "string", str(ID)),
            (f"['{ID}'::uuid]", "repeated string", [str(ID)]),
            (f"'{ID}'::uuid", "bytes", "ABEiM0RVZneImaq7zN3u/w=="),
            ("interval 3 day + interval 5 millisecond", "google.protobuf.Duration", "259200.005s"),
            ("""'{"n": 3}'::json""", "Inner", {"n": 3}),
        ]:
            with self.subTest(value):
                self.write_duckdb(f"select {value} as x")
                self.assertEqual(self.messages("t.parquet", f"{kind} x = 1;"), [{"x": expected}])

    def test_types_that_suit_no_field_are_named(self) -> None:
        for value, kind, name in [
            ("{n: 3}::variant", "Inner", "Variant"),
            ("'POINT(1 2)'::geometry", "string", "geometry"),
        ]:
            self.write_duckdb(f"select {value} as x", options=", geoparquet_version 'V2'")
            self.assertIn(name, self.encode("t.parquet", f"{kind} x = 1;", status=2))

    def test_int96_outside_the_range_of_nanoseconds(self) -> None:
        table = pa.table({"x": pa.array([datetime.datetime(1, 1, 1)], pa.timestamp("us"))})
        pq.write_table(table, self.folder / "t.parquet", use_deprecated_int96_timestamps=True)
        self.assertEqual(
            self.messages("t.parquet", "google.protobuf.Timestamp x = 1;"), [{"x": "0001-01-01T00:00:00Z"}]
        )

    def test_partitions(self) -> None:
        rows: list[dict[str, Any]] = [
            {"id": 1, "a": "x/y=%é +", "b": -5},
            {"id": 2, "a": None, "b": 7},
            {"id": 3, "a": "007", "b": None},
        ]
        table = pa.Table.from_pylist(rows)
        pq.write_to_dataset(table, self.folder / "pyarrow", partition_cols=["a", "b"])
        polars.DataFrame(rows).write_parquet(self.folder / "polars", partition_by=["a", "b"])
        self.sql.register("rows", table)
        self.write_duckdb("from rows", "duckdb", ", partition_by (a, b)")
        expected = [{key: value for key, value in row.items() if value is not None} for row in rows]
        for folder in ["pyarrow", "polars", "duckdb"]:
            found = self.messages(folder, "int32 id = 1; optional string a = 2; optional int32 b = 3;")
            self.assertEqual(sorted(found, key=lambda row: row["id"]), expected, folder)

    def test_polars_columns_keep_their_values_when_merged(self) -> None:
        for name, values in [("a.parquet", ["x", "y"]), ("b.parquet", ["x", "z"])]:
            frame = polars.DataFrame({"c": polars.Series(values, dtype=polars.Enum(values)), "f": [1.0, float("nan")]})
            frame.write_parquet(self.folder / name)
        polars.DataFrame({"c": polars.Series([2**100], dtype=polars.Int128)}).write_parquet(
            self.folder / "wide.parquet"
        )
        for mode in MODES:
            self.zeroparser("compact", "a.parquet", "b.parquet", "-o", "all.parquet", *mode)
            self.assertEqual(polars.read_parquet(self.folder / "all.parquet")["c"].to_list(), ["x", "y", "x", "z"])
            self.assertEqual(self.query(f"select isnan(max(f)) from '{self.folder / 'all.parquet'}'"), [(True,)])
            self.zeroparser("compact", "wide.parquet", "wide.parquet", "-o", "all.parquet", *mode)
            self.assertEqual(polars.read_parquet(self.folder / "all.parquet")["c"].to_list(), [2**100] * 2)

    def test_a_field_that_one_writer_gained(self) -> None:
        pq.write_table(pa.table({"id": [1], "s": [[{"a": 1}]]}), self.folder / "a.parquet")
        polars.DataFrame({"id": [2], "s": [[{"b": "x", "a": 2}, None]]}).write_parquet(self.folder / "b.parquet")
        self.zeroparser("compact", "a.parquet", "b.parquet", "-o", "all.parquet", "--rewrite")
        rows = [{"id": 1, "s": [{"a": 1, "b": None}]}, {"id": 2, "s": [{"a": 2, "b": "x"}, None]}]
        merged = self.folder / "all.parquet"
        self.assertEqual(pq.read_table(merged).to_pylist(), rows)
        self.assertEqual(polars.read_parquet(merged).to_dicts(), rows)
        self.assertEqual(self.query(f"from '{merged}'"), [tuple(row.values()) for row in rows])


if __name__ == "__main__":
    unittest.main()
