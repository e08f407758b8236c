"""Google's protobuf compiler and runtime, and the little wire format that the scripts write."""

import importlib.resources
import subprocess
import sys
from pathlib import Path

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import Message


def compile_schema(source: Path) -> descriptor_pool.DescriptorPool:
    """Writes the descriptor set of `source` beside it, imports included, and loads it."""
    well_known = importlib.resources.files("grpc_tools") / "_proto"
    target = source.with_suffix(".binpb")
    includes = [f"-I{source.parent}", f"-I{well_known}"]
    protoc = [sys.executable, "-m", "grpc_tools.protoc"]
    subprocess.run([*protoc, *includes, "--include_imports", f"-o{target}", source], check=True)
    pool = descriptor_pool.DescriptorPool()
    for file in descriptor_pb2.FileDescriptorSet.FromString(target.read_bytes()).file:
        pool.Add(file)
    return pool


def message_class(pool: descriptor_pool.DescriptorPool, name: str) -> type[Message]:
    return message_factory.GetMessageClass(pool.FindMessageTypeByName(name))


def canonical(message: Message) -> bytes:
    return message.SerializePartialToString(deterministic=True)


def varint(value: int) -> bytes:
    out = bytearray()
    while value > 0x7F:
        out.append(value & 0x7F | 0x80)
        value >>= 7
    out.append(value)
    return bytes(out)


def delimited(body: bytes) -> bytes:
    return varint(len(body)) + body
