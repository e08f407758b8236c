"""Files that pyarrow and DuckDB write go in, and they and Polars read what comes out. `ZEROPARSER` names the binary."""

import datetime
import decimal
import itertools
import json
import os
import random
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any

import duckdb
import polars
import pyarrow as pa
import pyarrow.parquet as pq

MODES: tuple[list[str], ...] = ([], ["--rewrite"])
CORPUS = Path(__file__).resolve().parents[3] / "corpus"
MAPPINGS = [
    "--enums dictionary",
    "--enums dictionary --flatten --strings large",
    "--strings view --oneof-case --meta",
    "--unsigned widen --time-unit ms --defaults fill --recursive-as json",
    "--lossless",
]


def sample(first: int, rows: int = 300) -> pa.Table:
    ids = range(first, first + rows)
    start = datetime.datetime(2024, 1, 1)
    return pa.table(
        {
            "id": pa.array(ids, pa.int64()),
            "big": pa.array([2**63 + n for n in ids], pa.uint64()),
            "name": [None if n % 5 == 0 else f"größe {n % 40}" for n in ids],
            "score": [n / 4 for n in ids],
            "flag": [n % 3 == 0 for n in ids],
            "price": pa.array([decimal.Decimal(n) / 100 for n in ids], pa.decimal128(38, 2)),
            "at": pa.array([start + datetime.timedelta(hours=n) for n in ids], pa.timestamp("us")),
            "items": [None if n % 7 == 0 else [{"sku": str(k), "n": k} for k in range(n % 4)] for n in ids],
            "labels": pa.array([[("k", n)] * (n % 2) for n in ids], pa.map_(pa.string(), pa.int32())),
        }
    )


class Case(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.sql = self.enterContext(duckdb.connect())

    def zeroparser(self, *arguments: object, status: int = 0) -> str:
        command = [os.environ["ZEROPARSER"], *map(str, arguments)]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, check=False)
        self.assertEqual(done.returncode, status, done.stderr)
        return done.stdout + done.stderr

    def query(self, text: str, *parameters: object) -> list[Any]:
        return list(self.sql.execute(text, parameters).fetchall())


class Compact(Case):
    def by_pyarrow(self, first: int, **options: Any) -> Path:
        path = self.folder / f"{first}.parquet"
        pq.write_table(sample(first), path, row_group_size=100, **options)
        return path

    def by_duckdb(self, first: int, options: str = "", columns: str = "*") -> Path:
        path = self.folder / f"{first}.parquet"
        self.sql.register("sample", sample(first))
        self.sql.execute(f"COPY (SELECT {columns} FROM sample) TO '{path}' (FORMAT parquet {options})")
        return path

    def merge(self, parts: list[Path], *flags: str) -> Path:
        """Merges, and has both readers compare the result with the parts."""
        merged = self.folder / "all.parquet"
        self.zeroparser("compact", *parts, "-o", merged, *flags)
        expected = [row for part in parts for row in pq.read_table(part).to_pylist()]
        self.assertEqual(pq.read_table(merged, page_checksum_verification=True).to_pylist(), expected)
        for where in ("true", "id BETWEEN 290 AND 310", "score > 100", "name = 'größe 7'"):
            rows = f"SELECT t::VARCHAR FROM read_parquet(?) t WHERE {where}"
            self.assertEqual(self.query(rows, str(merged)), self.query(rows, [str(part) for part in parts]))
        return merged

    def assert_described_alike(self, parts: list[Path], merged: Path) -> None:
        def chunks(path: Path) -> list[object]:
            file = pq.read_metadata(path)
            groups = [file.row_group(index) for index in range(file.num_row_groups)]
            return [
                (group.sorting_columns, chunk.statistics, chunk.has_column_index, chunk.has_offset_index)
                for group in groups
                for chunk in map(group.column, range(file.num_columns))
            ]

        self.assertEqual(chunks(merged), [chunk for part in parts for chunk in chunks(part)])
        stored = """SELECT stats_min_value, stats_max_value, stats_null_count, bloom_filter_length
                    FROM parquet_metadata(?)"""
        self.assertEqual(
            self.query(stored, str(merged)), [row for part in parts for row in self.query(stored, str(part))]
        )

    def test_pyarrow_files(self) -> None:
        variants: list[dict[str, Any]] = [
            {"write_page_index": True, "write_page_checksum": True, "sorting_columns": [pq.SortingColumn(0)]},
            {"compression": "gzip", "data_page_version": "1.0", "use_dictionary": False, "data_page_size": 64},
            {"compression": "brotli", "data_page_version": "2.0"},
            {"compression": "lz4", "use_compliant_nested_type": False, "store_schema": False},
        ]
        parts = [self.by_pyarrow(300 * index, **options) for index, options in enumerate(variants)]
        self.assert_described_alike(parts, self.merge(parts))
        self.assertEqual(pq.read_metadata(self.merge(parts, "--rewrite")).num_row_groups, 1)
        merged = self.merge([*parts, self.by_pyarrow(1200, write_statistics=False)])
        self.assertFalse(pq.read_metadata(merged).row_group(0).column(0).statistics.has_min_max)

    def test_int96_timestamps(self) -> None:
        parts = [self.by_pyarrow(first, use_deprecated_int96_timestamps=True) for first in (0, 300)]
        for mode in MODES:
            self.merge(parts, *mode)

    def test_duckdb_files(self) -> None:
        columns = "*, uuid() AS u, to_json(id) AS j, to_days(id::INT) AS i"
        parts = [self.by_duckdb(0, "", columns), self.by_duckdb(300, ", PARQUET_VERSION v2, CODEC zstd", columns)]
        self.assert_described_alike(parts, self.merge(parts))
        for mode in MODES:
            merged = str(self.merge(parts, *mode))
            excluded = "SELECT bool_and(bloom_filter_excludes) FROM parquet_bloom_probe(?, 'name', ?)"
            self.assertEqual(self.query(excluded, merged, "größe 7"), [(False,)])
            self.assertEqual(self.query(excluded, merged, "größe 7x"), [(True,)])

    def test_files_of_both(self) -> None:
        parts = [self.by_pyarrow(0), self.by_duckdb(300)]
        for mode in MODES:
            self.merge(parts, *mode)
            self.merge(parts[::-1], *mode)

    def test_a_rewritten_file_merges_with_a_fresh_one(self) -> None:
        self.zeroparser("compact", self.by_pyarrow(0), "-o", "old.parquet", "--rewrite")
        merged = self.merge([self.folder / "old.parquet", self.by_pyarrow(300)])
        self.assertEqual(pq.read_metadata(merged).row_group(0).column(3).statistics.max, 299 / 4)

    def test_an_empty_file(self) -> None:
        pq.write_table(sample(0).slice(0, 0), self.folder / "empty.parquet")
        for mode in MODES:
            self.merge([self.folder / "empty.parquet", self.by_pyarrow(0)], *mode)

    def test_another_storage_is_refused(self) -> None:
        parts = [self.by_pyarrow(0), self.by_pyarrow(300, use_deprecated_int96_timestamps=True)]
        said = self.zeroparser("compact", *parts, "-o", "all.parquet", status=2)
        self.assertIn('300.parquet has another schema: column "at"', said)


class Convert(Case):
    """Records are made by `encode`, from a table, for the message that `schema --to proto` writes."""

    def capture(self, table: pa.Table) -> list[str]:
        pq.write_table(table, self.folder / "rows.parquet")
        proto = self.zeroparser("schema", "--target-schema", "rows.parquet", "--to", "proto")
        (self.folder / "row.proto").write_text(proto)
        self.zeroparser("encode", "rows.parquet", "-s", "row.proto", "-m", "Row", "-o", "rows.pb")
        return ["convert", "rows.pb", "-s", "row.proto", "-m", "Row", "--framing", "varint"]

    def test_compressed_batches_fit_the_cap(self) -> None:
        noise = random.Random(1)
        table = pa.table({"id": range(5000), "blob": [noise.randbytes(n % 200) for n in range(5000)]})
        convert = self.capture(table)
        for codec in ("none", "lz4", "zstd"):
            for name in ("out.arrow", "out.arrows"):
                self.zeroparser(*convert, "--codec", codec, "--batch-bytes", "50kB", "-o", name)
            self.assertEqual(pa.ipc.open_file(self.folder / "out.arrow").read_all(), table)
            self.assertEqual(pa.ipc.open_stream(self.folder / "out.arrows").read_all(), table)
            messages = pa.ipc.MessageReader.open_stream(pa.OSFile(str(self.folder / "out.arrows")))
            sizes = [message.serialize().size for message in messages]
            self.assertTrue(len(sizes) > 10 and max(sizes) <= 50_000, sizes)

    def test_every_mapping_is_read_from_parquet(self) -> None:
        cases = json.loads((CORPUS / "edge/cases.json").read_bytes())
        records = [f"{case['hex']}\n" for case in cases if case["message"] == "edge.Open" and case["hex"]]
        convert = ["convert", "in.hex", "-s", CORPUS / "edge/open.binpb", "-m", "Open", "--framing", "hex"]
        # Few rows and many get different encodings.
        for lines, mapping in itertools.product([["5001\n"], records * 20], MAPPINGS):
            with self.subTest(rows=len(lines), mapping=mapping):
                (self.folder / "in.hex").write_text("".join(lines))
                for name in ("out.parquet", "out.arrows"):
                    self.zeroparser(*convert, *mapping.split(), "--on-error", "skip", "-o", name)
                path, expected = self.folder / "out.parquet", pa.ipc.open_stream(self.folder / "out.arrows").read_all()
                # As text, NaN equals itself.
                self.assertEqual(repr(pq.read_table(path).to_pylist()), repr(expected.to_pylist()))
                self.assertEqual(len(polars.read_parquet(path)), len(expected))
                self.assertEqual(len(self.sql.read_parquet(str(path)).to_arrow_table()), len(expected))

    def test_an_interval_is_exact_or_refused(self) -> None:
        text = "syntax = 'proto3'; import 'google/protobuf/duration.proto';"
        (self.folder / "a.proto").write_text(text + "message A { google.protobuf.Duration took = 1; }")
        encode = ["encode", "a.parquet", "-s", "a.proto", "--framing", "hex", "--quiet", "-o", "-"]
        for interval, status, said in [
            ("1 day 1 second", 0, "0a040881a305"),
            ("1 month", 1, "months"),
            ("600 hours", 1, "596"),
        ]:
            self.sql.execute(f"COPY (SELECT INTERVAL '{interval}' AS took) TO '{self.folder / 'a.parquet'}'")
            self.assertIn(said, self.zeroparser(*encode, status=status))

    def test_parts_read_as_one_table(self) -> None:
        table = pa.table({"id": range(50_000), "name": [f"name {n * 7919 % 10_007}" for n in range(50_000)]})
        self.zeroparser(*self.capture(table), "--to", "parquet", "--file-bytes", "30kB", "-o", "parts")
        self.assertGreater(len(list((self.folder / "parts").iterdir())), 2)
        self.assertEqual(pq.read_table(self.folder / "parts"), table)
        self.zeroparser("compact", "parts", "-o", "all.parquet")
        self.assertEqual(pq.read_table(self.folder / "all.parquet"), table)

    def test_output_has_the_schema_of_another_writer_s_file(self) -> None:
        table = sample(0).set_column(7, "items", pa.array([[{"sku": "a", "n": n}] for n in range(300)]))
        plain = table.set_column(5, "price", table["price"].cast(pa.string()))
        convert = self.capture(plain.set_column(6, "at", table["at"].cast(pa.int64())))
        pq.write_table(table, self.folder / "pyarrow.parquet")
        self.sql.register("sample", table)
        self.sql.execute(f"COPY sample TO '{self.folder / 'duckdb.parquet'}'")
        for target in ("pyarrow.parquet", "duckdb.parquet"):
            self.zeroparser(*convert, "--target-schema", target, "-o", "out.parquet")
            self.assertEqual(pq.read_table(self.folder / "out.parquet"), pq.read_table(self.folder / target))


if __name__ == "__main__":
    unittest.main()
