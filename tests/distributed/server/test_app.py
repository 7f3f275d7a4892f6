import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import replace

import httpx
import psutil
import pytest

import crmt
from crmt.distributed.server.service import REQUESTS_PER_REPLICA

TEXT = (
    "🧬 In mice, neurons of the retina die by apoptosis.\nThe β-catenin gene has a long intron. "
    "A complex body of work, at the heart of the field, set the base for a map of each region: "
    "its growth, the transport of rods to the head, and the development of a cell-free process."
)


@pytest.fixture(scope="module")
def annotator():
    return crmt.load()


def unfinished_request(server, token, timeout=None):
    """A connection whose request stays with a replica, as its body never comes."""
    url = httpx.URL(server.url)
    connection = socket.create_connection((url.host, url.port), timeout)
    connection.sendall(
        f"POST /annotate HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer {token}\r\n"
        "Content-Length: 12\r\n\r\n".encode()
    )
    return connection


@pytest.fixture(scope="module", autouse=True)
def stalled(server, token):
    """Opened first, so that its time runs out while the other tests run."""
    with unfinished_request(server, token, 90) as connection:
        yield connection


def expected(annotator, text, document_id="0"):
    return replace(annotator.annotate(text), id=document_id).to_dict()


def eventually(condition):
    for _ in range(600):
        if condition():
            return True
        time.sleep(0.2)
    return False


@pytest.mark.parametrize("text", [TEXT, ""])
def test_annotate_agrees_with_the_library(client, annotator, text):
    answer = client.post("/annotate", json={"text": text}).json()
    assert answer == expected(annotator, text)
    assert bool(answer["mentions"]) == bool(text)


@pytest.mark.parametrize(
    "options",
    [{"sets": ["CL", "so"]}, {"sets": "UBERON,CL"}, {"min_score": 0}, {"min_score": 1}],
)
def test_a_requests_options_mean_what_they_mean_to_load(client, annotator, options):
    answer = client.post("/annotate", json={"text": TEXT, **options}).json()
    assert answer == expected(crmt.load(**options), TEXT)
    assert answer != expected(annotator, TEXT)


def test_a_body_is_json_whatever_curl_calls_it(client, annotator):
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    answer = client.post("/annotate", content='{"text": "A neuron", "id": "007"}', headers=form)
    assert answer.json() == expected(annotator, "A neuron", "007")


def test_a_batch_keeps_its_order_and_ids(client, annotator):
    documents = [{"id": "a", "text": TEXT}, {"text": ""}, {"id": 7, "text": "A neuron"}]
    assert client.post("/annotate/batch", json={"documents": documents}).json()["documents"] == [
        expected(annotator, TEXT, "a"),
        expected(annotator, "", "1"),
        expected(annotator, "A neuron", "7"),
    ]
    assert client.post("/annotate/batch", json={"documents": []}).json() == {"documents": []}


def test_requests_that_are_batched_together_each_get_their_own_answer(client):
    options = [{}, {"min_score": 0}, {"sets": ["CL"]}]
    requests = [{"text": "A cell. " * n + TEXT, **options[n % 3]} for n in range(32)]

    def ask(request):
        return client.post("/annotate", json=request).raise_for_status().json()

    with ThreadPoolExecutor(32) as clients:
        together = list(clients.map(ask, requests))
    assert together == list(map(ask, requests))


def test_concepts_are_found_by_id_iri_and_name(client):
    neuron = client.get("/concepts/CL:0000540").json()
    assert (neuron["set"], neuron["id"], neuron["label"]) == ("CL", "CL:0000540", "neuron")
    assert client.get("/concepts/http://purl.obolibrary.org/obo/CL_0000540").json() == neuron
    assert client.get("/concepts", params={"name": "neuron", "limit": 1}).json() == [neuron]
    for spelling in ("CL_0000540", "cl:0000540"):
        assert client.get(f"/concepts/{spelling}").json() == neuron
    assert list(neuron) == ["set", "id", "label", "synonyms", "parents"]
    below = client.get("/concepts/CL:0000540", params={"related": "descendants"}).json()
    assert "CL:0000100" in below["descendants"]
    assert client.get("/concepts/CL:nothing").status_code == 404
    assert client.get("/concepts").status_code == 422


def test_names_are_grounded(client):
    request = {"names": ["astrocites", "qwertzuiop"], "sets": "CL", "top": 1}
    first, second = client.post("/ground", json=request).json()["results"]
    assert [each["concept"] for each in first["candidates"]] == ["CL:0000127"]
    assert second == {"name": "qwertzuiop", "candidates": []}


def test_the_model_is_described(client, annotator):
    model = client.get("/model").json()
    assert (tuple(model["sets"]), model["fingerprint"]) == (annotator.sets, annotator.fingerprint)


@pytest.mark.parametrize(
    ("body", "detail"),
    [
        (b"", "body"),
        (b"{", "JSON"),
        (b"[]", "body"),
        (b"{}", "text"),
        (b'{"text": 7}', "text"),
        (b'{"text": "caf\xe9"}', "UTF-8"),
        (b'{"text": "\\ud83e"}', "text"),
        (b'{"text": "", "\\ud83e": 1}', "body"),
        (b'{"text": "", "minscore": 1}', "minscore"),
        (b'{"text": "", "min_score": 2}', "min_score"),
        (b'{"text": "", "min_score": NaN}', "min_score"),
        (b'{"text": "", "sets": ["CELLS"]}', "no set 'CELLS'. Choose from"),
        (b'{"text": "", "sets": 3}', 'body.sets: Input should be set names, as in "CL'),
        (b'{"text": "", "id": true}', "body.id: Input should be a valid string"),
        (b'{"text": "", "sets": []}', "no set"),
        pytest.param(b"[" * 50_000, "JSON", id="deep"),
    ],
)
def test_a_malformed_request_gets_422_and_the_reason(client, body, detail):
    answer = client.post("/annotate", content=body)
    assert answer.status_code == 422
    assert detail in answer.json()["detail"]


def test_an_oversized_request_gets_413(client):
    largest = b'{"text": ""}'.ljust(100_000)
    assert client.post("/annotate", content=largest).status_code == 200
    assert client.post("/annotate", content=largest + b" ").status_code == 413
    assert client.post("/annotate", content=iter([largest, b" "])).status_code == 413
    assert client.post("/annotate", content=largest * 100).status_code == 413
    many = {"documents": [{"text": ""}] * 1001}
    assert client.post("/annotate/batch", json=many).status_code == 413


@pytest.mark.parametrize("header", ["", "Bearer", "Bearer wrong", "Basic open-sesame"])
def test_only_pages_and_health_need_no_token(client, header):
    client.headers["Authorization"] = header
    paths = client.get("/openapi.json").json()["paths"]
    statuses = {
        path: client.request(method, path).status_code for path in paths for method in paths[path]
    }
    assert statuses == {
        "/annotate": 401,
        "/annotate/batch": 401,
        "/ground": 401,
        "/concepts": 401,
        "/concepts/{id}": 401,
        "/model": 401,
        "/health": 200,
    }
    described = {
        path for path in paths for each in paths[path].values() if "401" in each["responses"]
    }
    assert described == set(paths) - {"/health"}
    assert client.head("/health").status_code == 200


def test_only_a_replicas_own_port_is_open_beyond_loopback(server):
    exposed = []
    for process in server.process.children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            hosts = [c.laddr.ip for c in process.net_connections() if c.status == "LISTEN"]
            exposed += [process.cmdline()[0] for host in hosts if not host.endswith("127.0.0.1")]
    assert [name.startswith("ray::ServeReplica") for name in exposed] == [True]


def test_a_request_that_takes_too_long_gets_408(stalled):
    assert stalled.recv(12) == b"HTTP/1.1 408"


def test_excess_requests_get_503_until_there_is_room(server, client, token):
    with ExitStack() as stack:
        for _ in range(REQUESTS_PER_REPLICA + 40):
            stack.enter_context(unfinished_request(server, token))

        def is_refused():
            # If this one finds room in the queue, it stays there and takes the room up.
            probe = stack.enter_context(unfinished_request(server, token, 1))
            with suppress(TimeoutError):
                return probe.recv(12) == b"HTTP/1.1 503"

        assert eventually(is_refused)
    assert eventually(lambda: client.post("/annotate", json={"text": TEXT}).status_code == 200)


def test_a_killed_replica_fails_its_requests_and_is_replaced(server, client, annotator, token):
    [replica] = [
        process
        for process in server.process.children(recursive=True)
        if "".join(process.cmdline()).startswith("ray::ServeReplica")
    ]
    with unfinished_request(server, token, 60) as held:
        client.get("/health")
        replica.kill()
        assert held.recv(12) == b"HTTP/1.1 500"
    assert "a replica died, so 0 of 1" in server.output.readline()
    assert "a replica was replaced" in server.output.readline()
    assert eventually(lambda: client.get("/health").status_code == 200)
    assert client.post("/annotate", json={"text": TEXT}).json() == expected(annotator, TEXT)
