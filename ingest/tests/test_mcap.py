"""MCAP files, which bring their own schemas, from the format's own writer."""

import io

from conftest import Yard
from deltalake import DeltaTable
from mcap.writer import Writer


def recording(yard: Yard, members: str, ids: range, **fields: str) -> bytes:
    event, file = yard.schema(members), io.BytesIO()
    writer = Writer(file, chunk_size=50)
    writer.start()
    schema = writer.register_schema("Event", "protobuf", (yard.folder / "event.binpb").read_bytes())
    channel = writer.register_channel("/events", "protobuf", schema)
    for n in ids:
        writer.add_message(channel, 1_000_002_500, event(id=n, **fields).SerializeToString(), 0)
    writer.finish()
    return file.getvalue()


def test_each_file_has_its_own_schema_and_may_still_be_growing(yard: Yard) -> None:
    (yard.folder / "in/1.mcap").write_bytes(recording(yard, "int64 id = 1;", range(1)))
    second = recording(yard, "int64 id = 1; string note = 2;", range(1, 40), note="x")
    for size in len(second) // 4, len(second) - 30, len(second):
        (yard.folder / "in/2.mcap").write_bytes(second[:size])
        said = yard.run("files", "in", "--table", yard.table, "--meta")
        assert ("incomplete" in said) == (size < len(second) // 2), said
    rows = DeltaTable(yard.table).to_pyarrow_dataset().to_table().sort_by("id").to_pylist()
    got = [(row["id"], row["note"], row["_topic"], row["_log_time"].microsecond) for row in rows]
    assert got == [(n, "x" if n else None, "/events", 2) for n in range(40)]
