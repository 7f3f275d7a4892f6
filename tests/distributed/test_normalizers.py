import gzip

import pytest

from crmt.cli.jobs.train_normalizers import with_translation
from crmt.errors import CrmtError
from crmt.ontology.reading import estimate_names
from crmt.recipes.recipe import Recipe, read_recipe
from tests.jobs import run_job
from tests.toy_corpus import CL_TERMS, obo_text


def test_a_recipe_keeps_its_detector_and_its_own_linker_settings():
    tuned = Recipe(detector={"name": "crf", "l1": 0.5}, linker={"name": "lexical"})
    recipe = with_translation(tuned, None)
    assert (recipe.detector, recipe.linker) == (tuned.detector, read_recipe("crf-nmt").linker)
    brief = Recipe(detector={"name": "crf"}, linker={"name": "translation", "steps": 5})
    paper = with_translation(brief, "paper")
    assert (paper.linker.steps, paper.linker.hidden) == (5, 500)
    assert with_translation(paper, None) == paper
    assert with_translation(paper, "compact") == brief


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--recipe", "dictionary"], "can take no linker"),
        (["--memory", "4G"], "--memory 4G: give a positive number"),
        (["--cpus", "0"], "positive number"),
        (["--gpus", "PR=1"], "no set 'PR'"),
    ],
)
def test_a_mistake_is_reported_before_ray_starts(toy_craft, tmp_path, options, message):
    with pytest.raises(CrmtError, match=message):
        run_job("train_normalizers", toy_craft, "-o", tmp_path / "model", *options)


def test_names_are_counted_through_compression(tmp_path):
    (tmp_path / "cl.obo.gz").write_bytes(gzip.compress(obo_text(CL_TERMS).encode()))
    assert estimate_names(tmp_path / "cl.obo.gz") == sum(1 + len(term[3]) for term in CL_TERMS)
