import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crmt.errors import CrmtError
from crmt.study.tuning.space import Space, Validation, read_space


def test_the_built_in_spaces_are_the_papers():
    crf, bilstm = read_space("crf"), read_space("bilstm")
    assert (len(crf.points()), crf.validation.folds, crf.estimate.folds) == (50, 3, 5)
    for path, scale in (("detector.l1", 0.5), ("detector.l2", 0.05)):
        assert np.mean([point[path] for point in crf.points()]) == pytest.approx(scale, rel=0.3)
    assert [tuple(point.values()) for point in bilstm.points()] == [
        (size, epochs, units)
        for size in (18, 36, 53, 106)
        for epochs in (10, 100)
        for units in (3, 12)
    ]
    settings = bilstm.recipe.detector
    assert (settings.optimiser, settings.learning_rate) == ("rmsprop", 0.0001)
    assert (bilstm.validation.held_out, bilstm.early_stopping.enabled) == (0.1, False)
    assert read_space("fast").recipe.linker.name == "ranker"


@pytest.mark.parametrize("name", ["crf", "bilstm", "fast"])
def test_a_stored_space_reads_back_the_same(name):
    space = read_space(name)
    assert Space.model_validate_json(space.model_dump_json()) == space


def test_lists_are_crossed_and_distributions_are_drawn_anew(tmp_path):
    (tmp_path / "base.yaml").write_text("detector: {name: crf}\nlinker: {name: lexical}\nseed: 3")
    (tmp_path / "space.yaml").write_text(
        "recipe: base.yaml\nsamples: 20\nvary:\n"
        "  detector.l2: [1e-4, 1]\n"
        "  detector.l1: {log_uniform: [1e-3, 1]}\n"
        "  detector.background: {uniform: [0.2, 0.4]}\n"
        "  detector.iterations: {integer: [5, 6]}\n"
        "  detector.features: {choice: [rich, paper]}\n"
    )
    points = read_space(str(tmp_path / "space.yaml")).points()
    assert points == read_space(str(tmp_path / "space.yaml")).points()
    l2, l1, background, iterations, features = zip(*map(dict.values, points), strict=True)
    assert l2 == (0.0001, 1.0) * 20
    assert len(set(l1)) == 40
    assert 0.001 <= min(l1) < 0.01 < max(l1) <= 1
    assert 0.2 <= min(background) < max(background) <= 0.4
    assert (set(iterations), set(features)) == ({5, 6}, {"rich", "paper"})


CRF = "recipe: crf\nvary: {detector.l1: [1]}\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "Input should be a valid dictionary"),
        ("vary: [", "this is not YAML"),
        ("recipe: crf", "vary: Field required"),
        ("recipe: cfr\nvary: {detector.l1: [1]}", "there is no recipe 'cfr'"),
        ("recipe: dictionary\nvary: {tagger.x: [1]}", "only recipes with these detectors"),
        ("recipe: crf\nvary: {detector.c1: [1]}", r"no setting detector\.c1 \(it has .*l1"),
        ("recipe: crf\nvary: {detector.l1: [-1]}", "l1: Input should be greater than or equal"),
        ("recipe: crf\nvary: {detector.l2: [.inf]}", "l2: Input should be a finite number"),
        ("recipe: crf\nvary: {detector.l1: 1}", "should be a valid list"),
        ("recipe: crf\nvary: {detector.l1: []}", "at least 1 item"),
        ("recipe: crf\nvary: {detector.l1: {normal: 1}}", "normal: Extra inputs"),
        ("recipe: crf\nvary: {detector.l1: {}}", "just one of exponential"),
        ("recipe: crf\nvary: {detector.l1: {uniform: [2, 1]}}", "lower bound first"),
        ("recipe: crf\nvary: {detector.l1: {uniform: [0, .inf]}}", "finite"),
        ("recipe: crf\nvary: {linker.trees: [1]}", "linker.trees cannot vary"),
        ("recipe: crf\nvary: {detector.l1: {exponential: 1}}\nsamples: 99999", "more than"),
        (CRF + "samples: 5", "samples needs a distribution"),
        (CRF + "validation: {folds: 3, held_out: 0.1}", "either folds or held_out"),
        (CRF + "metric: concept_f1", "tried without its linker"),
        (CRF + "resources: {cpus: 0}", "resources.cpus: Input should be greater than 0"),
        (CRF + "variants: {x: {among: {detector.l1: 2}}}", "no trial varies as the variant x"),
        (CRF + "variants: {x: {set: {detector.units: 2}}}", "no setting detector.units"),
        (CRF + "variants: {../x: {}}", "should match pattern"),
    ],
)
def test_a_bad_space_is_explained(tmp_path, text, message):
    (tmp_path / "space.yaml").write_text(text)
    with pytest.raises(CrmtError, match=message) as caught:
        read_space(str(tmp_path / "space.yaml"))
    assert str(caught.value).startswith(str(tmp_path / "space.yaml"))


def test_an_unknown_space_lists_the_built_in_ones():
    with pytest.raises(CrmtError, match="bilstm, crf, fast"):
        read_space("lstm")


@given(st.integers(5, 200), st.integers(2, 5), st.floats(0.001, 0.999))
def test_splits_leave_documents_on_both_sides(documents, folds, share):
    splits = Validation(folds=folds).splits(documents)
    assert np.sum(splits, axis=0).tolist() == [1] * documents
    assert all(split.any() for split in splits)
    (held_out,) = Validation(held_out=share).splits(documents)
    assert 0 < held_out.sum() < documents
    assert abs(held_out.sum() - share * documents) <= 1
