"""Finds a message in any of the forms that a schema comes in."""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

from zeroparser._native import MessageType

if TYPE_CHECKING:
    from google.protobuf.message import Message

Path: TypeAlias = str | os.PathLike[str]
SchemaSource: TypeAlias = "Path | Iterable[Path] | Mapping[str, str] | bytes | type[Message]"

_TEXT_NAME = "schema.proto"
# A line break, a definition or an opening statement, none of which a path has.
_TEXT = re.compile(r"\n|\b(message|enum)\s+\w+\s*\{|\b(syntax|edition)\s*=\s*[\"']")


def load_message(schema: SchemaSource, message: str | None, import_paths: Path | Iterable[Path]) -> MessageType:
    # `bytes` is an iterable too, so it comes first.
    if isinstance(schema, bytes | bytearray | memoryview):
        return MessageType(bytes(schema), message)
    if isinstance(schema, type) and hasattr(schema, "DESCRIPTOR"):
        return MessageType(_descriptor_set(schema), message or schema.DESCRIPTOR.full_name)
    if isinstance(schema, str) and _TEXT.search(schema) and not os.path.exists(schema):
        return _compile({_TEXT_NAME: schema}, message, _paths(import_paths))
    if isinstance(schema, Mapping):
        return _compile(schema, message, _paths(import_paths))
    if isinstance(schema, str | os.PathLike | Iterable):
        return MessageType.from_paths(_paths(schema), _paths(import_paths), message)
    raise TypeError(f"schema must be paths, .proto text, descriptor-set bytes or a message class, not {schema!r}")


def _compile(sources: Mapping[str, str], message: str | None, import_paths: list[Path]) -> MessageType:
    if not import_paths:
        return MessageType.from_sources(list(sources.items()), message)
    if len(sources) != 1:
        raise TypeError("import_paths goes with paths or one text; add the imported files to the dict")
    # Only a file on disk has its imports looked for there.
    [(name, text)] = sources.items()
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, os.path.basename(name).removesuffix(".proto") + ".proto")
        with open(path, "wb") as file:
            file.write(text.encode())
        return MessageType.from_paths([path], import_paths, message)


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
