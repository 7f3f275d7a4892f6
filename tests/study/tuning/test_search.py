import csv
import json
import pickle
import shutil

import pytest
import yaml

import crmt
from crmt.baselines.boguslav.crf.detector import Crf
from crmt.corpora.corpus import open_corpus
from crmt.errors import CrmtError
from crmt.recipes.recipe import read_recipe
from crmt.storage.folder import open_folder
from crmt.study.tuning.report import best_of
from crmt.study.tuning.search import search
from crmt.study.tuning.space import Space, read_space
from crmt.study.tuning.trials import Outcome
from crmt.training.train import train
from tests.toy_corpus import CL_TERMS, TEST_IDS, TRAINING_IDS, obo_text, toy_article
from tests.toy_general import write_toy_general


def crf_space(**changes):
    recipe = {"detector": {"name": "crf", "iterations": 15}, "linker": {"name": "lexical"}}
    fields = {"recipe": recipe, "vary": {"detector.l1": [1000, 0.01, 5]}, "estimate": {"folds": 4}}
    return Space.model_validate(fields | changes)


class InProcess:
    """Runs trials one by one, on features that have travelled as they would to a worker."""

    def __init__(self, interrupt_after=None):
        self.ran, self._limit = [], interrupt_after

    def __call__(self, trials, features, earlier, on_outcome):
        for trial in trials:
            if len(self.ran) == self._limit:
                raise KeyboardInterrupt
            *_, outcome = trial.run(pickle.loads(pickle.dumps(features(trial), protocol=5)))
            self.ran.append(trial.name)
            on_outcome(outcome)


def run(space, craft, folder, runner=None, sets=("CL",), **options):
    corpus = open_corpus(craft)
    return search(space, corpus, open_folder(folder), runner or InProcess(), sets=sets, **options)


def table(folder, name="CL"):
    with (folder / name / "trials.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def finished(toy_craft, tmp_path_factory):
    """A search on a copy of the corpus that lacks the test articles' files."""
    folder = tmp_path_factory.mktemp("search")
    hidden = shutil.ignore_patterns(*(f"{article}.*" for article in TEST_IDS))
    shutil.copytree(toy_craft, folder / "craft", ignore=hidden)
    run(crf_space(), folder / "craft", folder / "out")
    return folder / "out"


def test_a_search_leaves_a_table_a_plot_and_a_recipe_that_trains(finished, toy_craft, tmp_path):
    rows = table(finished)
    assert [(row["trial"], row["detector.l1"], row["steps"]) for row in rows] == [
        *[("1", "1000.0", "3"), ("2", "0.01", "3"), ("3", "5.0", "3"), ("estimate", "0.01", "4")]
    ]
    assert float(rows[0]["span_f1"]) == 0 < 0.9 < float(rows[1]["span_f1"])
    assert float(rows[0]["macro_f1"]) < 0.3 < 0.8 < float(rows[0]["micro_f1"])
    assert all(float(row["cpu_seconds"]) > 0 < int(row["peak_memory_mib"]) for row in rows[1:])
    assert (finished / "CL" / "trials.png").read_bytes().startswith(b"\x89PNG")
    best = str(finished / "CL" / "best.yaml")
    assert read_recipe(best).detector.l1 == 0.01
    train(open_corpus(toy_craft), tmp_path / "model", sets=["CL"], recipe=best)
    (mention,) = crmt.load(tmp_path / "model").annotate("These platelets divide slowly.").mentions
    assert mention.concept == "CL:0000233"


def test_an_interrupted_search_resumes_where_it_was(finished, toy_craft, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        run(crf_space(), toy_craft, tmp_path, InProcess(interrupt_after=2))
    assert len(table(tmp_path)) == 2
    for expected in (["3", "estimate"], []):
        runner = InProcess()
        winners = run(crf_space(resources={"memory": 2}), toy_craft, tmp_path, runner)
        assert runner.ran == expected
        assert (winners["CL"].best.trial, winners["CL"].estimate.trial) == ("2", "estimate")
    assert [row["span_f1"] for row in table(tmp_path)] == [r["span_f1"] for r in table(finished)]


def test_a_failed_trial_is_reported_and_tried_again(toy_craft, tmp_path, monkeypatch):
    fit_to = Crf.fit_to

    def fail_for_the_best(material, allowed, settings, seed):
        if settings.l1 == 0.01:
            raise MemoryError("no room")
        return fit_to(material, allowed, settings, seed)

    with monkeypatch.context() as patch:
        patch.setattr(Crf, "fit_to", fail_for_the_best)
        assert run(crf_space(), toy_craft, tmp_path)["CL"].best.trial == "3"
    assert [row["error"] for row in table(tmp_path)] == ["", "MemoryError: no room", "", ""]
    runner = InProcess()
    run(crf_space(), toy_craft, tmp_path, runner)
    assert runner.ran == ["2", "estimate"]
    assert read_recipe(str(tmp_path / "CL" / "best.yaml")).detector.l1 == 0.01


def test_the_folder_of_another_search_is_refused(finished, toy_craft, tmp_path):
    before = {path: path.read_bytes() for path in finished.rglob("*.*")}
    with pytest.raises(CrmtError, match="another space, which differs in validation"):
        run(crf_space(validation={"folds": 2}), toy_craft, finished)
    with pytest.raises(CrmtError, match="another corpus, which differs in the documents"):
        run(crf_space(), toy_craft, finished, documents=TRAINING_IDS[1:])
    craft = shutil.copytree(toy_craft, tmp_path / "craft")
    path = next(craft.glob("concept-annotation/CL/CL/knowtator/101.*"))
    path.write_bytes(path.read_bytes().replace(b"CL:0000100", b"CL:0000101"))
    with pytest.raises(CrmtError, match="annotations or ontology of CL"):
        run(crf_space(), craft, finished)
    assert {path: path.read_bytes() for path in finished.rglob("*.*")} == before


def test_a_space_in_another_order_does_not_overwrite_the_trials(toy_craft, tmp_path):
    vary = {"detector.l2": {"exponential": 0.05}, "detector.l1": {"exponential": 0.5}}
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            run(crf_space(vary=vary), toy_craft, tmp_path, InProcess(interrupt_after=0))
    with pytest.raises(CrmtError, match="differs in the order of vary"):
        run(crf_space(vary=dict(reversed(vary.items()))), toy_craft, tmp_path)


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("notes.txt", "", "other files"),
        ("search.json", "[", "damaged"),
        ("search.json", json.dumps({"format": 2}), "newer crmt"),
    ],
)
def test_other_folders_are_refused(toy_craft, tmp_path, file, content, message):
    (tmp_path / file).write_text(content)
    with pytest.raises(CrmtError, match=message):
        run(crf_space(), toy_craft, tmp_path)
    assert (tmp_path / file).read_text() == content


@pytest.mark.parametrize(
    ("documents", "message"),
    [((*TRAINING_IDS, TEST_IDS[0]), "201 is a test article"), (TRAINING_IDS[:3], "too few")],
)
def test_unfit_documents_are_refused(toy_craft, tmp_path, documents, message):
    with pytest.raises(CrmtError, match=message):
        run(crf_space(), toy_craft, tmp_path, documents=documents)


def test_the_fast_recipe_is_tuned_whole_on_a_users_own_corpus(tmp_path):
    (tmp_path / "cells.obo").write_text(obo_text(CL_TERMS))
    (tmp_path / "own").mkdir()
    for article in TRAINING_IDS[:6]:
        text, mentions = toy_article(article)
        (tmp_path / "own" / f"{article}.txt").write_bytes(text.encode())
        whole = [(c, *spans[0]) for c, spans in mentions if c[:3] == "CL:" and len(spans) == 1]
        lines = [f"T{n}\t{c} {a} {b}\t{text[a:b]}\n" for n, (c, a, b) in enumerate(whole, start=1)]
        (tmp_path / "own" / f"{article}.bionlp").write_text("".join(lines))
    corpus = open_corpus(tmp_path / "own", ontology=tmp_path / "cells.obo", set_name="CELLS")
    space = Space(
        recipe=read_recipe("fast"),
        vary={"linker.threshold": [0.99999, 0.3]},
        validation={"held_out": 0.2},
        metric="concept_f1",
    )
    search(space, corpus, open_folder(tmp_path / "out"), InProcess(), sets=["CELLS"])
    strict, usual = (float(row["concept_f1"]) for row in table(tmp_path / "out", "CELLS"))
    assert strict < 0.8 < usual
    assert read_recipe(str(tmp_path / "out" / "CELLS" / "best.yaml")).linker.threshold == 0.3


def test_richer_bilstms_get_the_winner_and_elmo_the_best_of_batch_18(toy_craft, tmp_path):
    def pretend(trials, features, earlier, on_outcome):
        for trial in trials:
            size, epochs, units = trial.values.values()
            steps = {epochs: {"span_f1": (epochs + units * (1 if size == 53 else -1)) / 200}}
            fields = {"set": trial.set, "trial": trial.name, "values": trial.values}
            on_outcome(Outcome(**fields, status="finished", steps=steps))

    run(read_space("bilstm"), toy_craft, tmp_path, pretend)
    found = {}
    for path in (tmp_path / "CL").glob("*.yaml"):
        each = read_recipe(str(path)).detector
        extras = [key for key in ("crf", "characters", "elmo") if getattr(each, key)]
        found[path.stem] = (each.batch_size, each.epochs, each.units, *extras)
        assert yaml.safe_load(path.read_text())["linker"]["name"] == "lexical"
    assert found == {
        "best": (53, 100, 12),
        "best-bilstm-crf": (53, 100, 12, "crf"),
        "best-char-bilstm": (53, 100, 12, "characters"),
        "best-elmo": (18, 100, 3, "elmo"),
    }


def test_a_stopped_trial_does_not_beat_one_that_finished():
    outcomes = [
        Outcome(set="CL", trial=status, values={}, status=status, steps={1: {"span_f1": score}})
        for status, score in (("stopped", 0.9), ("finished", 0.5))
    ]
    assert best_of(outcomes, "span_f1").trial == "finished"


@pytest.mark.parametrize("epochs", [3, None])
def test_a_bilstm_trial_that_may_be_stopped_is_scored_after_each_epoch(
    epochs, toy_craft, tmp_path, monkeypatch
):
    def watch(trials, features, earlier, on_outcome):
        (trial,) = trials
        seen.extend((each.status, list(each.steps)) for each in trial.run(features(trial)))

    seen = []
    monkeypatch.setattr("crmt.baselines.boguslav.bilstm.training._MOST_EPOCHS", 3)
    fields = {"validation": {"held_out": 0.1}, "early_stopping": {"enabled": True}}
    space = Space(recipe=read_space("bilstm").recipe, vary={"detector.epochs": [epochs]}, **fields)
    run(space, toy_craft, tmp_path, watch)
    assert seen == [("stopped", [1]), ("stopped", [1, 2]), ("finished", [1, 2, 3])]


def test_a_set_of_several_corpora_is_tuned(tmp_path):
    description = write_toy_general(tmp_path)
    winners = run(crf_space(), description, tmp_path / "out", sets=("DISEASE",))
    assert read_recipe(str(tmp_path / "out" / "DISEASE" / "best.yaml")).detector.l1 < 1000
    assert list(winners) == ["DISEASE"]
