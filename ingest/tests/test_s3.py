"""Tables in MinIO, also behind a proxy that loses requests and replies."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from conftest import KEY, SECRET, Yard
from deltalake import DeltaTable


def ids(table: str, minio: dict[str, str]) -> list[int]:
    return sorted(
        DeltaTable(table, storage_options=minio).to_pyarrow_dataset().to_table(columns=["id"])["id"].to_pylist()
    )


def test_two_writers_through_503s_and_lost_replies(yard: Yard, minio: dict[str, str]) -> None:
    chance, faults = random.Random(1), []

    class Proxy(BaseHTTPRequestHandler):
        def relay(self) -> None:
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            fault = chance.choice(["refused", "lost", "failed late", *[None] * (5 if self.command == "PUT" else 60)])
            faults.append((fault, "_delta_log/0" in self.path and self.command == "PUT"))
            if fault == "refused":
                return self.send_error(503)
            upstream = HTTPConnection(minio["AWS_ENDPOINT_URL"].removeprefix("http://"))
            upstream.request(self.command, self.path, body, dict(self.headers))
            reply = upstream.getresponse()
            answer = reply.read()
            if fault == "failed late":
                self.send_error(500)
            elif not fault:
                self.send_response_only(reply.status)
                for name, value in reply.getheaders():
                    if name.lower() != "transfer-encoding":
                        self.send_header(name, value)
                self.end_headers()
                self.wfile.write(answer)

        do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay

        def log_message(self, *_: object) -> None:
            pass

    event = yard.schema("int64 id = 1;")
    yard.append(event(id=n) for n in range(300))
    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy, ThreadPoolExecutor() as writers:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        yard.table = "s3://lake/faults"
        yard.environment |= minio | {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{proxy.server_port}"}
        list(writers.map(lambda rows: yard.land("--commit-rows", rows), ["7", "10"]))
        proxy.shutdown()
    assert {fault for fault, is_commit in faults if is_commit} == {None, "refused", "lost", "failed late"}
    assert ids(yard.table, minio) == list(range(300))


def test_a_file_that_is_uploaded_in_parts(yard: Yard, minio: dict[str, str]) -> None:
    event, chance = yard.schema("int64 id = 1; bytes noise = 2;"), random.Random(1)
    messages = [event(id=n, noise=chance.randbytes(1 << 20)) for n in range(20)]
    yard.append(messages)
    yard.table = "s3://lake/a%20large/one"
    yard.environment |= minio
    yard.land("--commit-interval", "1h")
    rows = DeltaTable(yard.table, storage_options=minio).to_pyarrow_dataset().to_table()
    assert rows["noise"].to_pylist() == [message.noise for message in messages]


def test_a_refusal_is_quick_and_shows_no_credential(yard: Yard, minio: dict[str, str]) -> None:
    yard.schema("int64 id = 1;")
    for bucket, secret, words in ("lake", "a-wrong-secret", "403"), ("missing", SECRET, "NoSuchBucket"):
        yard.table = f"s3://{bucket}/t"
        yard.environment |= minio | {"AWS_SECRET_ACCESS_KEY": secret}
        said = yard.land(status=1)
        assert words in said and "waiting" not in said and KEY not in said and secret not in said, said
