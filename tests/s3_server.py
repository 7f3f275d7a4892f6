"""SeaweedFS as a real S3 server, on loopback only."""

import json
import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from pyarrow import fs

BUCKET = "test"
KEY, SECRET = "test-key", "test-secret"
_PORTS = [
    f"{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")
]


@contextmanager
def running_s3():
    """Yield the URI of an empty bucket, with the environment set so that it is the one reached."""
    weed = os.environ.get("CRMT_TEST_WEED") or shutil.which("weed")
    if not weed:
        pytest.skip("needs SeaweedFS: put `weed` on PATH, or name it in CRMT_TEST_WEED")
    ports = dict(zip(_PORTS, _free_ports(len(_PORTS)), strict=True))
    endpoint = f"http://127.0.0.1:{ports['s3.port']}"
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        for name, value in {
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_ACCESS_KEY_ID": KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_REGION": "us-east-1",
            "AWS_ENDPOINT_URL": endpoint,
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        }.items():
            patch.setenv(name, value)
        log = Path(folder, "log")
        with (
            log.open("wb") as file,
            subprocess.Popen(
                _command(weed, folder, ports), cwd=folder, stdout=file, stderr=file
            ) as server,
        ):
            try:
                _create_bucket(endpoint, server, log)
                yield f"s3://{BUCKET}"
            finally:
                server.kill()


def _command(weed, folder, ports):
    user = {
        "name": "test",
        "credentials": [{"accessKey": KEY, "secretKey": SECRET}],
        "actions": ["Admin", "Read", "Write", "List"],
    }
    Path(folder, "s3.json").write_text(json.dumps({"identities": [user]}), encoding="utf-8")
    flags = ports | {
        "dir": folder,
        **dict.fromkeys(("ip", "ip.bind", "s3.ip.bind"), "127.0.0.1"),
        "master.telemetry": "false",
        "master.volumeSizeLimitMB": 64,
        "master.electionTimeout": "300ms",
        "volume.max": 100,
        "volume.minFreeSpace": 0,
        "filer.localSocket": f"{folder}/filer.sock",
        "s3": "true",
        "s3.config": f"{folder}/s3.json",
        "s3.localSocket": f"{folder}/s3.sock",
        "s3.port.iceberg": 0,
    }
    return [weed, "server", *(f"-{name}={value}" for name, value in flags.items())]


def _free_ports(count):
    with ExitStack() as stack:
        sockets = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [each.getsockname()[1] for each in sockets]


def _create_bucket(endpoint, server, log):
    s3 = fs.S3FileSystem(
        endpoint_override=endpoint,
        region="us-east-1",
        allow_bucket_creation=True,
        retry_strategy=fs.AwsStandardS3RetryStrategy(max_attempts=1),
    )
    deadline = time.monotonic() + 120
    while server.poll() is None and time.monotonic() < deadline:
        try:
            s3.create_dir(BUCKET)
            with s3.open_output_stream(f"{BUCKET}/ready") as stream:
                stream.write(b"ready")
            return s3.delete_file(f"{BUCKET}/ready")
        except OSError:
            time.sleep(0.2)
    return pytest.fail(f"SeaweedFS did not start:\n{log.read_text(encoding='utf-8')[-3000:]}")
