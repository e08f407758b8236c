"""A scratch folder with a schema, the command under test, and a MinIO on loopback."""

import os
import socket
import struct
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import boto3
import pytest
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

KEY, SECRET = "test-access-key", "test-secret-key"
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"


class Yard:
    """Runs the command in `folder`, whose `in` holds the captures."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.table = folder, str(folder / "t")
        self.environment = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")}
        (folder / "in").mkdir()

    def schema(self, members: str) -> Any:
        """Gives `Event` these members, and returns its class as Google's compiler and runtime make it."""
        imports = "".join(f'import "google/protobuf/{name}.proto";' for name in ("timestamp", "duration"))
        (self.folder / "event.proto").write_text(f'syntax = "proto3"; {imports} message Event {{ {members} }}')
        protoc = [sys.executable, "-m", "grpc_tools.protoc", "-I.", "--include_imports", "-oevent.binpb", "event.proto"]
        subprocess.run(protoc, cwd=self.folder, check=True, capture_output=True)
        pool = descriptor_pool.DescriptorPool()
        for file in descriptor_pb2.FileDescriptorSet.FromString((self.folder / "event.binpb").read_bytes()).file:
            pool.AddSerializedFile(file.SerializeToString())
        return message_factory.GetMessageClass(pool.FindMessageTypeByName("Event"))

    def append(self, messages: Iterable[Any]) -> None:
        with open(self.folder / "in" / "a", "ab") as capture:
            for wire in (message.SerializeToString() for message in messages):
                capture.write(struct.pack(">I", len(wire)) + wire)

    def run(self, *arguments: str, status: int = 0) -> str:
        command = [os.path.abspath(os.environ["ZEROPARSER_INGEST"]), *arguments]
        done = subprocess.run(command, cwd=self.folder, env=self.environment, capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        return done.stdout + done.stderr

    def land(self, *flags: str, status: int = 0) -> str:
        call = ["files", "in", "-s", "event.binpb", "-m", "Event", "--framing", "u32be", "--table", self.table]
        return self.run(*call, *flags, status=status)


@pytest.fixture
def yard(tmp_path: Path) -> Yard:
    return Yard(tmp_path)


@pytest.fixture(scope="session")
def minio(tmp_path_factory: pytest.TempPathFactory) -> Iterator[dict[str, str]]:
    """The variables that lead to a new server, which has the bucket `lake`."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    folder, endpoint = tmp_path_factory.mktemp("minio"), f"http://127.0.0.1:{port}"
    settings = {"MINIO_ROOT_USER": KEY, "MINIO_ROOT_PASSWORD": SECRET, "MINIO_UPDATE": "off", "MINIO_BROWSER": "off"}
    command = [os.environ["MINIO"], "server", "data", "--address", f"127.0.0.1:{port}", "--certs-dir", "certs"]
    with subprocess.Popen(command, cwd=folder, env=os.environ | settings, stdout=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None:
                with socket.socket() as client:
                    if client.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.05)
            keys = {"aws_access_key_id": KEY, "aws_secret_access_key": SECRET, "region_name": "us-east-1"}
            boto3.client("s3", endpoint_url=endpoint, **keys).create_bucket(Bucket="lake")
            yield {
                "AWS_ACCESS_KEY_ID": KEY,
                "AWS_SECRET_ACCESS_KEY": SECRET,
                "AWS_REGION": "us-east-1",
                "AWS_ENDPOINT_URL": endpoint,
                "AWS_ALLOW_HTTP": "true",
            }
        finally:
            server.kill()
