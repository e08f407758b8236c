"""Rewrites the corpus's descriptor sets, captures and expected results with Google's runtime."""

import gzip
import json
from collections.abc import Callable, Iterable
from pathlib import Path
from random import Random
from typing import Any

import samples
from cases import ALIKE, CASES
from expected import proto_json, results
from google.protobuf import json_format
from runtime import canonical, compile_schema, delimited, message_class

CORPUS = Path(__file__).resolve().parent.parent
CAPTURES = CORPUS / "captures"
# Magic byte, schema id 7, and the short form of the message indexes [0].
CONFLUENT_HEADER = bytes.fromhex("00 00000007 00")
TOMBSTONE = bytes.fromhex("ffffffff")


def compact(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def u32be(records: Iterable[bytes]) -> bytes:
    return b"".join(len(record).to_bytes(4, "big") + record for record in records)


def sample(
    stem: str, name: str, make: Callable[[Random, int], samples.Json], count: int
) -> list[bytes]:
    """Makes `count` records, and stores their ProtoJSON as `stem`.jsonl."""
    pool = compile_schema(CORPUS / "schemas" / f"{name.split('.')[0]}.proto")
    record_type, random = message_class(pool, name), Random(stem)
    messages = [json_format.ParseDict(make(random, i), record_type()) for i in range(count)]
    lines = (compact(proto_json(message)) + "\n" for message in messages)
    (CAPTURES / f"{stem}.jsonl").write_text("".join(lines), encoding="utf-8")
    return [canonical(message) for message in messages]


def damage(orders: list[bytes]) -> list[bytes]:
    """Breaks records 3 and 7, and gives record 5 a field from a newer schema."""
    damaged = orders.copy()
    damaged[3] = orders[3].replace(b"\x0a\x06c-", b"\x0a\x06\xff-", 1)
    damaged[5] = orders[5] + b"\x7a" + delimited(b"express")
    damaged[7] = orders[7][:-3]
    return damaged


def write_captures() -> None:
    orders = sample("orders", "shop.Order", samples.order, 200)
    kafka = [CONFLUENT_HEADER + order for order in orders[:20]]
    files = {
        "orders.pb": b"".join(map(delimited, orders)),
        "orders-damaged.pb": b"".join(map(delimited, damage(orders[:20]))),
        "orders.kafka": u32be(kafka[:10]) + TOMBSTONE + u32be(kafka[10:]),
        "fleet.pb": sample("fleet", "fleet.Feed", samples.feed, 1)[0],
        "traces.pb.gz": gzip.compress(
            u32be(sample("traces", "trace.Batch", samples.batch, 12)), mtime=0
        ),
    }
    for name, data in files.items():
        (CAPTURES / name).write_bytes(data)


def write_cases() -> None:
    lines = []
    for name, cases in CASES.items():
        pool = compile_schema(CORPUS / "edge" / f"{name.lower()}.proto")
        record_type = message_class(pool, f"edge.{name}")
        pairs = {title: (text, text) for title, text in cases.items()} | ALIKE.get(name, {})
        for title, pair in ({"neighbour": ("0801", "0801")} | pairs).items():
            record, reference = map(bytes.fromhex, pair)
            case = {"message": f"edge.{name}", "name": title, "hex": record.hex()}
            lines.append(compact(case | results(record_type, reference)))
    text = "[\n" + ",\n".join(lines) + "\n]\n"
    (CORPUS / "edge" / "cases.json").write_text(text, encoding="utf-8")


if __name__ == "__main__":
    write_captures()
    write_cases()
