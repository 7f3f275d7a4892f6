import threading
from itertools import count, islice

import pytest

import crmt
from crmt.pipeline import windows
from crmt.pipeline.threads import map_ahead


def test_items_are_worked_on_together_and_few_are_read_ahead():
    together, numbers, caller = threading.Barrier(2), count(), threading.current_thread()

    def double(number):
        assert (threading.current_thread() is caller) == (number == 0)
        if number in (1, 2):
            together.wait(timeout=60)
        return 2 * number

    assert list(islice(map_ahead(double, numbers, 2), 5)) == [0, 2, 4, 6, 8]
    assert next(numbers) == 7


def test_an_error_comes_in_its_turn():
    results = map_ahead(lambda number: 6 // number, [1, 2, 0, 3], 3)
    assert [next(results), next(results)] == [6, 3]
    with pytest.raises(ZeroDivisionError):
        next(results)


def test_threads_give_the_answers_of_one(toy_model, monkeypatch):
    monkeypatch.setattr(windows, "BATCH_DOCUMENTS", 3)
    annotator = crmt.load(toy_model, negation=True)
    texts = [f"We counted {'no ' * (n % 3)}neurons in the retina of {n} mice." for n in range(60)]
    alone = list(annotator.annotate_many(texts))
    assert all(document.mentions for document in alone)
    assert list(annotator.annotate_many(texts, threads=4)) == alone
