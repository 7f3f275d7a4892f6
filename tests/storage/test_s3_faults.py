"""S3 as MinIO and Google serve it, and when it is busy: a small server of our own."""

import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest

from crmt.storage import folder
from crmt.storage.folder import StorageError
from tests.bulk_helpers import article, batch, ingest, write_pubmed

SLOW_DOWN = b"<Error><Code>SlowDown</Code><Message>Reduce your request rate.</Message></Error>"


class Bucket(BaseHTTPRequestHandler):
    """Read-only. Its listings have milliseconds, which no header can have."""

    protocol_version = "HTTP/1.1"

    def do_GET(self):
        address, files = urlsplit(self.path), self.server.files
        key = address.path.removeprefix("/bucket").strip("/")
        if self.server.is_busy(self.command, key):
            return self.answer(self.server.refusal, SLOW_DOWN)
        if not key:
            prefix = parse_qs(address.query).get("prefix", [""])[0]
            listed = "".join(
                f"<Contents><Key>{name}</Key><Size>{len(content)}</Size>"
                "<LastModified>2026-01-02T03:04:05.678Z</LastModified></Contents>"
                for name, content in files.items()
                if name.startswith(prefix)
            )
            return self.answer(200, f"<ListBucketResult>{listed}</ListBucketResult>".encode())
        if key not in files:
            return self.answer(404, b"")
        first, last = self.headers.get("Range", f"0-{len(files[key])}").split("=")[-1].split("-")
        return self.answer(200, files[key][int(first) : int(last) + 1])

    do_HEAD = do_GET  # noqa: N815

    def answer(self, status, body):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Last-Modified", "Fri, 02 Jan 2026 03:04:05 GMT")
        self.end_headers()
        self.wfile.write(body if self.command == "GET" else b"")

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Bucket) as server:
        server.files = {
            "in/a.xml": write_pubmed(tmp_path / "a.xml", article(1, "One")).read_bytes()
        }
        server.is_busy, server.refusal = lambda *_: False, 503
        for name, value in {
            "AWS_ENDPOINT_URL_S3": f"http://127.0.0.1:{server.server_port}",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": "key",
            "AWS_SECRET_ACCESS_KEY": "secret",
        }.items():
            monkeypatch.setenv(name, value)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_milliseconds_in_a_listing_are_no_change(server, tmp_path):
    assert ingest("s3://bucket/in", to=tmp_path / "shards")["files_ingested"] == 1
    assert ingest("s3://bucket/in/a.xml", to=tmp_path / "shards")["files_unchanged"] == 1


@pytest.mark.parametrize(("throttled", "status"), [("HEAD", 503), ("GET", 429)])
def test_seconds_of_throttling_are_waited_out(server, throttled, status):
    refusals = []

    def is_busy(method, _):
        if method != throttled:
            return False
        refusals.append(time.monotonic())
        return refusals[-1] < refusals[0] + 2.5

    server.is_busy, server.refusal = is_busy, status
    assert folder.open_folder("s3://bucket/in").read("a.xml") == server.files["in/a.xml"]
    assert len(refusals) > 5


@pytest.mark.parametrize("answered", ["none", "until the worker reads"])
def test_throttling_that_lasts_is_not_blamed_on_the_shard(server, tmp_path, monkeypatch, answered):
    def become_busy(annotate=None):
        server.is_busy = lambda method, key: method == "GET" and key
        return annotate

    monkeypatch.setattr(folder, "S3_RETRIES", 1)
    ingest(tmp_path / "a.xml", to=tmp_path / "shards")
    server.files = {"shards/a.parquet": next(tmp_path.glob("shards/*.parquet")).read_bytes()}
    if answered == "none":
        become_busy()
    with pytest.raises(StorageError, match="AWS Error"):
        batch("s3://bucket/shards", tmp_path / "out", sets="CL", wrap=become_busy)
