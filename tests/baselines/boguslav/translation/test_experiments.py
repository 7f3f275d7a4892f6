import csv
import re

import pytest

from crmt.baselines.boguslav.translation.experiments import SCHEMES, apply_scheme
from crmt.baselines.boguslav.translation.names import column
from crmt.baselines.boguslav.translation.pairs import Pairs, TrainingPairs
from tests.jobs import run_job

MENTIONS = [("neurons", "CL:540")] * 3 + [("Nerve cells", "CL:540"), ("T cells", "CL:084")]
NAMES = [(f"zone {number}", f"CL:{number}") for number in range(100, 140)]
TEST = [("neurons", "CL:540"), ("neurons", "CL:540"), ("axons", "CL:100")]
TYPES = list(dict.fromkeys(MENTIONS))


def under(scheme):
    mentions, names, test = (
        Pairs(*map(column, zip(*rows, strict=True))) for rows in (MENTIONS, NAMES, TEST)
    )
    data, test = apply_scheme(scheme, TrainingPairs(mentions, names), test, 0)
    return [each.to_list() for each in (*data, test)]


def test_types_drop_the_repeats_of_training():
    assert under("token") == [MENTIONS, NAMES, TEST]
    assert under("type") == [TYPES, NAMES, TEST]


@pytest.mark.parametrize("scheme", ["shuffled", "random"])
def test_each_concept_gets_one_other_id(scheme):
    rows = zip([row for rows in under(scheme) for row in rows], TYPES + NAMES + TEST, strict=True)
    swaps = {(old, new) for (text, new), (same, old) in rows if text == same}
    olds, news = map(set, zip(*swaps, strict=True))
    assert len(swaps) == len(olds) == len(news) == 42
    assert sum(old != new for old, new in swaps) > 35
    assert (olds == news) == (scheme == "shuffled")
    assert all(re.fullmatch(r"CL:\d{3,4}", new) for new in news)


def test_alphabetical_ids_number_the_wordings():
    mentions, names, test = under("alphabetical")
    assert mentions == [("neurons", "CL:02"), ("Nerve cells", "CL:01"), ("T cells", "CL:03")]
    assert names[0] == ("zone 100", "CL:04")
    assert test == [("neurons", "CL:02"), ("neurons", "CL:02"), ("axons", "CL:00")]


def test_the_job_tabulates_every_scheme(toy_craft, tmp_path, capsys):
    table = tmp_path / "ids.tsv"
    size = ("--steps", 20, "--batch-size", 4)
    run_job("id_experiments", toy_craft, "-o", table, "--sets", "CL", "--workers", 1, *size)
    rows = list(csv.DictReader(table.read_text().splitlines(), delimiter="\t"))
    assert [(row["set"], row["scheme"]) for row in rows] == [("CL", each) for each in SCHEMES]
    for row in rows:
        assert int(row["distinct"]) < int(row["mentions"]) == 66
        # Twenty steps teach the prefix, and little else.
        assert float(row["exact"]) < 0.25 < float(row["characters"])
    assert "alphabetical" in capsys.readouterr().out
