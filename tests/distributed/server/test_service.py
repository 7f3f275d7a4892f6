from crmt.distributed.server.service import Job, ModelChoice, Service
from crmt.document import Document


def test_a_request_that_fails_does_not_fail_the_others_in_its_batch():
    service = Service(ModelChoice(None, "CL", None))
    good = Job([Document("good", "The neurons die.")], ["CL"], None)
    bad = Job([Document("bad", None)], ["CL"], None)
    first, failure, last = service._outcomes([good, bad, good])
    assert isinstance(failure, TypeError)
    assert first == last
    assert [mention.concept for mention in first[0].mentions] == ["CL:0000540"]
