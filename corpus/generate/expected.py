"""What Google's runtime makes of a record, as JSON values. ../README.md gives the notation."""

import json
import math
from typing import Any

from google.protobuf import json_format
from google.protobuf.message import DecodeError, Message
from runtime import canonical

# The stubs tell the C and the Python descriptor classes apart, and the runtime mixes them.
Field = Any
Enclosing = frozenset[str]

INT64, UINT64, FIXED64, SFIXED64, SINT64, ENUM, STRING = 3, 4, 6, 16, 18, 14, 9
JSON_TYPES = {f"google.protobuf.{name}" for name in ("Struct", "Value", "ListValue")}
WRAPPED = ("Double", "Float", "Int64", "UInt64", "Int32", "UInt32", "Bool", "String", "Bytes")
WRAPPERS = {f"google.protobuf.{name}Value" for name in WRAPPED}


class UnrepresentableError(Exception):
    """The record is valid, but holds a value that the output can't."""


def results(record_type: type[Message], record: bytes) -> dict[str, Any]:
    try:
        message: Any = record_type.FromString(record)
    except DecodeError:
        nothing = dict.fromkeys(["canonical", "fields", "json", "row"])
        return {"valid": False, "missing": [], **nothing}
    try:
        table_row = row(message, frozenset())
    except UnrepresentableError:
        table_row = None
    return {
        "valid": True,
        "missing": sorted(message.FindInitializationErrors()),
        "canonical": canonical(message).hex(),
        "fields": fields(message),
        "json": proto_json(message),
        "row": table_row,
    }


def proto_json(message: Message) -> Any:
    """The message's ProtoJSON, or None where it has none."""
    if has_broken_text(message):  # json_format would print Python's notation for the bytes
        return None
    try:
        pool: Any = message.DESCRIPTOR.file.pool
        # Keys are sorted because a map's order changes from run to run.
        return json.loads(json_format.MessageToJson(message, descriptor_pool=pool, sort_keys=True))
    except (ValueError, TypeError, DecodeError, json_format.Error):
        return None


def has_broken_text(message: Message) -> bool:
    for field, held in message.ListFields():
        values = [*held, *held.values()] if is_map(field) else held if field.is_repeated else [held]
        for value in values:
            if isinstance(value, Message) and has_broken_text(value):
                return True
            if field.type == STRING and isinstance(value, bytes):
                return True
    return False


def is_map(field: Field) -> bool:
    return field.message_type is not None and bool(field.message_type.GetOptions().map_entry)


def scalar(field: Field, value: Any) -> Any:
    if isinstance(value, bytes):
        return {"$bytes": value.hex()}
    if isinstance(value, float) and not math.isfinite(value):
        return json.dumps(value)
    return str(value) if field.type in (INT64, UINT64, FIXED64, SFIXED64, SINT64) else value


def key_text(key: Any) -> str:
    if isinstance(key, bytes):
        raise UnrepresentableError
    return key if isinstance(key, str) else json.dumps(key)


def fields(message: Any) -> dict[str, Any]:
    """The fields that are set, by number, and the unknown ones."""

    def element(field: Field, value: Any) -> Any:
        return fields(value) if field.message_type else scalar(field, value)

    found: dict[str, Any] = {}
    rest = type(message)()
    rest.CopyFrom(message)
    for field, held in message.ListFields():
        if is_map(field):
            of_value = field.message_type.fields[1]
            entries = {key_text(key): element(of_value, held[key]) for key in sorted(held)}
            found[str(field.number)] = entries
        elif field.is_repeated:
            found[str(field.number)] = [element(field, value) for value in held]
        else:
            found[str(field.number)] = element(field, held)
        rest.ClearExtension(field) if field.is_extension else rest.ClearField(field.name)
    if unknown := canonical(rest):
        found["unknown"] = unknown.hex()
    return found


def columns(message: Any) -> list[tuple[str, Field]]:
    """Fields in declaration order, then extensions by number, each with its column's name."""
    extensions = sorted(message.file.pool.FindAllExtensions(message), key=lambda f: f.number)
    names = [field.name for field in (*message.fields, *extensions)]
    return [(field.name, field) for field in message.fields] + [
        (field.name if names.count(field.name) == 1 else field.full_name.replace(".", "_"), field)
        for field in extensions
    ]


def row(message: Message, enclosing: Enclosing) -> dict[str, Any]:
    """The message under the default Arrow mapping."""
    enclosing |= {message.DESCRIPTOR.full_name}
    present = dict(message.ListFields())
    named = columns(message.DESCRIPTOR)
    return {name: cell(field, present.get(field), enclosing) for name, field in named}


def cell(field: Field, held: Any, enclosing: Enclosing) -> Any:
    if is_map(field):
        of_value = field.message_type.fields[1]
        return {key_text(k): item(of_value, held[k], enclosing) for k in sorted(held or ())}
    if field.is_repeated:
        return [item(field, value, enclosing) for value in held or ()]
    if held is None and field.has_presence:
        return None
    return item(field, field.default_value if held is None else held, enclosing)


def item(field: Field, value: Any, enclosing: Enclosing) -> Any:
    if field.type == ENUM:
        return next((v.name for v in field.enum_type.values if v.number == value), str(value))
    if field.type == STRING and isinstance(value, bytes):
        raise UnrepresentableError
    if field.message_type is None:
        return scalar(field, value)
    name = field.message_type.full_name
    if name == "google.protobuf.Timestamp":
        if not (-62135596800 <= value.seconds <= 253402300799 and 0 <= value.nanos < 10**9):
            raise UnrepresentableError
        return str(value.seconds * 10**6 + value.nanos // 1000)
    if name == "google.protobuf.Duration":
        signs_differ = value.seconds * value.nanos < 0
        if abs(value.seconds) > 315576000000 or abs(value.nanos) >= 10**9 or signs_differ:
            raise UnrepresentableError
        return str(value.seconds * 10**6 + math.trunc(value.nanos / 1000))
    if name in WRAPPERS:
        return scalar(field.message_type.fields[0], value.value)
    if name in JSON_TYPES:
        if (held := proto_json(value)) is None:
            raise UnrepresentableError
        return {"$json": held}
    if name in enclosing:
        return {"$message": name, "fields": fields(value)}
    return row(value, enclosing) if columns(field.message_type) else True
