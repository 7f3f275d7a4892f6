import httpx
import pytest

from tests.server import running_server


@pytest.fixture(scope="session")
def token():
    return "open-sesame"


@pytest.fixture(scope="package")
def server(token):
    limits = ("--max-bytes", 100_000, "--max-queued", 40, "--timeout", 25)
    with running_server(*limits, CRMT_TOKEN=token) as server:
        yield server


@pytest.fixture
def client(server, token):
    headers = {"Authorization": f"Bearer {token}"}
    with httpx.Client(base_url=server.url, headers=headers, timeout=60, trust_env=False) as client:
        yield client
