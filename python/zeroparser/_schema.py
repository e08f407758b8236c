"""Finds a message in any of the forms that a schema comes in."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, TypeAlias

from zeroparser._native import MessageType

if TYPE_CHECKING:
    from google.protobuf.message import Message

Path: TypeAlias = str | os.PathLike[str]
SchemaSource: TypeAlias = "Path | Iterable[Path] | bytes | type[Message]"


def load_message(schema: SchemaSource, message: str | None, import_paths: Path | Iterable[Path]) -> MessageType:
    # `bytes` is an iterable too, so it comes first.
    if isinstance(schema, bytes | bytearray | memoryview):
        return MessageType(bytes(schema), message)
    if isinstance(schema, type) and hasattr(schema, "DESCRIPTOR"):
        return MessageType(_descriptor_set(schema), message or schema.DESCRIPTOR.full_name)
    if isinstance(schema, str | os.PathLike | Iterable):
        return MessageType.from_paths(_paths(schema), _paths(import_paths), message)
    raise TypeError(f"schema must be paths, descriptor-set bytes or a message class, not {schema!r}")


def _paths(paths: Path | Iterable[Any]) -> list[Path]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)


def _descriptor_set(message_class: type[Message]) -> bytes:
    """The class's file, with its imports and the files that extend any message in them."""
    from google.protobuf.descriptor_pb2 import FileDescriptorSet

    result, seen = FileDescriptorSet(), set()
    pending: list[Any] = [message_class.DESCRIPTOR.file]
    while pending:
        file = pending.pop()
        if file.name in seen:
            continue
        seen.add(file.name)
        result.file.add().ParseFromString(file.serialized_pb)
        pending.extend(file.dependencies)
        # Every file that declares a custom option extends descriptor.proto, and none of them is data.
        is_data = file.name != "google/protobuf/descriptor.proto"
        messages = list(file.message_types_by_name.values()) if is_data else []
        while messages:
            extended = messages.pop()
            messages.extend(extended.nested_types)
            pending.extend(extension.file for extension in file.pool.FindAllExtensions(extended))
    return result.SerializeToString()
