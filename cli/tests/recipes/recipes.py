"""Runs the recipes for OpenTelemetry and GTFS as docs/recipes.md gives them, and checks their answers."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

import telemetry
from google.protobuf.descriptor_pb2 import FileDescriptorSet
from google.transit import gtfs_realtime_pb2 as gtfs

RECIPES = (Path(__file__).resolve().parents[3] / "docs/recipes.md").read_text(encoding="utf-8")


@contextmanager
def workplace() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


def run(heading: str, folder: Path) -> list[dict[str, Any]]:
    """Runs the first block of commands under `heading` in `folder`, and gives the query's rows."""
    script = RECIPES.split(f"\n## {heading}\n")[1].split("```sh\n")[1].split("```")[0]
    assert re.findall(r"^(\w+) ", script, re.MULTILINE) == ["zeroparser", "duckdb"], "one command and one query"
    (folder / "zeroparser").symlink_to(os.environ["ZEROPARSER"])
    (folder / ".duckdbrc").write_text(".mode json\n")
    path = os.pathsep.join([str(folder), str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | {"PATH": path, "HOME": str(folder)}
    return list(json.loads(subprocess.check_output(["sh", "-ec", script], cwd=folder, env=environment)))


def micros(interval: str) -> int:
    """The length of an interval as DuckDB prints it, such as `1 day 02:00:00.5`."""
    *days, clock = interval.split()
    hours, minutes, seconds = clock.split(":")
    return round((((int(days[0]) if days else 0) * 24 + int(hours)) * 3600 + int(minutes) * 60 + float(seconds)) * 1e6)


def slowest_operations(folder: Path) -> list[tuple[str, str, int]]:
    return [(row["service_name"], row["operation"], micros(row["took"])) for row in run("OpenTelemetry", folder)]


def check_opentelemetry() -> None:
    with workplace() as folder:
        batches = [
            ("shop", [("browse", 40), ("pay", 900)]),
            ("bank", [("charge", 2_500_000)]),
            ("shop", [("ship", 70)]),
        ]
        telemetry.write(folder / "traces.pb.zst", [telemetry.spans(*batch) for batch in batches])
        assert slowest_operations(folder) == [("bank", "charge", 2_500_000), ("shop", "pay", 900)]
    print("ok OpenTelemetry: spans from the SDK")


def check_real_traces(capture: Path) -> None:
    slowest: dict[str, tuple[int, str]] = {}
    for resource in (resource for record in telemetry.read_traces(capture) for resource in record.resource_spans):
        service = next(pair.value.string_value for pair in resource.resource.attributes if pair.key == "service.name")
        for span in (span for scope in resource.scope_spans for span in scope.spans):
            took = span.end_time_unix_nano // 1000 - span.start_time_unix_nano // 1000
            slowest[service] = max(slowest.get(service, (0, "")), (took, span.name))
    with workplace() as folder:
        shutil.copy(capture, folder / "traces.pb.zst")
        assert sorted(slowest_operations(folder)) == sorted((s, name, took) for s, (took, name) in slowest.items())
    print(f"ok OpenTelemetry: {len(slowest)} services of {capture.name}")


def feed(time: int, route: str, stops: Iterable[tuple[str, int]]) -> bytes:
    message = gtfs.FeedMessage(header={"gtfs_realtime_version": "2.0", "timestamp": time})
    updates = [{"stop_id": stop, "arrival": {"time": time + wait}} for stop, wait in stops]
    message.entity.add(id="1", trip_update={"trip": {"route_id": route}, "stop_time_update": updates})
    return bytes(message.SerializeToString())


def predictions(feeds: list[bytes]) -> list[tuple[str, str, int, int]]:
    with workplace() as folder:
        schema = FileDescriptorSet()
        gtfs.DESCRIPTOR.CopyToProto(schema.file.add())
        (folder / "gtfs.binpb").write_bytes(schema.SerializeToString())
        (folder / "feeds").mkdir()
        for index, payload in enumerate(feeds):
            (folder / f"feeds/{index}.pb").write_bytes(payload)
        rows = run("GTFS-realtime feeds", folder)
        assert {part.name for part in folder.glob("arrivals/*=*")} == {f"feed_time_date={row['day']}" for row in rows}
        return [(row["day"], row["route"], row["predictions"], micros(row["furthest_ahead"]) // 10**6) for row in rows]


def check_gtfs() -> None:
    midnight = int(datetime(2026, 3, 2, tzinfo=timezone.utc).timestamp())
    feeds = [
        feed(midnight - 1, "A", [("north", 60), ("south", 300)]),
        feed(midnight, "A", [("south", 240)]),
        feed(midnight + 30, "B", [("east", 90)]),
        feed(midnight + 60, "A", [("south", 200)]),
    ]
    assert predictions(feeds) == [("2026-03-01", "A", 2, 300), ("2026-03-02", "A", 2, 240), ("2026-03-02", "B", 1, 90)]
    print("ok GTFS: feeds from its Python bindings")


def check_real_feeds(paths: list[Path]) -> None:
    feeds, waits = [path.read_bytes() for path in paths], defaultdict(list)
    for message in map(gtfs.FeedMessage.FromString, feeds):
        day = datetime.fromtimestamp(message.header.timestamp, timezone.utc).date().isoformat()
        for trip in (entity.trip_update for entity in message.entity):
            for stop in trip.stop_time_update:
                if stop.arrival.time > message.header.timestamp:
                    waits[day, trip.trip.route_id].append(stop.arrival.time - message.header.timestamp)
    assert waits and predictions(feeds) == sorted((*key, len(found), max(found)) for key, found in waits.items())
    print(f"ok GTFS: {len(waits)} routes and days of {len(paths)} real feeds")


if __name__ == "__main__":
    check_opentelemetry()
    check_gtfs()
    if captures := os.environ.get("CAPTURES"):
        check_real_traces(next(Path(captures).glob("otlp-traces-*/*.zst")))
        check_real_feeds(sorted(Path(captures).glob("gtfsrt-*/*.gtfsrt")))
