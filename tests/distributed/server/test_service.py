import asyncio
import json
import threading

from crmt.distributed.server.service import Job, ModelChoice, Service
from crmt.document import Document


def test_a_request_that_fails_does_not_fail_the_others_in_its_batch():
    service = Service(ModelChoice(None, "CL", None))
    good = Job([Document("good", "The neurons die.")], ["CL"], None)
    bad = Job([Document("bad", None)], ["CL"], None)
    first, failure, last = service._outcomes([good, bad, good])
    assert isinstance(failure, TypeError)
    assert first == last
    assert concepts(first) == ["CL:0000540"]


def test_a_large_request_does_not_take_the_small_ones_turn():
    service, gate = Service(ModelChoice(None, "CL", None)), threading.Event()
    large = Job([Document("a", "The neurons die. " * 5000)], ["CL"], None)
    service._thread.submit(gate.wait)
    try:
        answer = asyncio.run(asyncio.wait_for(service.annotate(large), 120))
    finally:
        gate.set()
    assert concepts(answer) == ["CL:0000540"] * 5000


def concepts(answer):
    return [mention["concept"] for mention in json.loads(answer[0])["mentions"]]
