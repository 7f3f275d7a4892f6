import random
from collections import Counter

import numpy as np
import pytest

from crmt.baselines.boguslav.translation.names import (
    LONGEST,
    Names,
    column,
    joined,
    name_targets,
    plain,
)
from crmt.baselines.boguslav.translation.noise import Noise
from crmt.baselines.boguslav.translation.pairs import (
    Pairs,
    Sampler,
    TrainingPairs,
    to_ids,
    to_names,
)
from crmt.baselines.boguslav.translation.settings import TranslationSettings
from crmt.ontology.index import Index
from crmt.ontology.terms import Ontology, Synonym, Term

TERMS = [
    Term("PR:1", "paired box 6 (mouse)", synonyms=(Synonym("Pax6"),)),
    Term("PR:2", "paired box 6", synonyms=(Synonym("PAX-6"), Synonym("aniridia protein"))),
    Term("PR:3", "sonic hedgehog", synonyms=(Synonym("SHH"), Synonym("-"))),
    Term("PR:4", "Shh"),
]
INDEX = Index.build(Ontology({term.id: term for term in TERMS}))


def settings(**given):
    return TranslationSettings(name="translation", **given)


def pairs(rows):
    return Pairs(column([source for source, _ in rows]), column([target for _, target in rows]))


def owners(counts):
    targets = name_targets(INDEX, Names.of(INDEX).plain(), counts)
    ids = INDEX.concepts["id"].take(targets.concepts).to_pylist()
    assert len(targets.texts.unique()) == len(ids)
    return dict(zip(targets.texts.to_pylist(), ids, strict=True))


def test_spellings_of_a_name_meet():
    texts = column(
        ["TGF-β1", "tgf beta 1", " TGFbeta1.", "Ca(2+)", "Müller\u00a0cell", "a\0\ud800"]
    )
    expected = ["tgfbeta1", "tgfbeta1", "tgfbeta1", "ca2+", "mullercell", "a"]
    assert joined(plain(texts)).to_pylist() == expected
    assert plain(column(["é" * 1000])).to_pylist() == ["e" * LONGEST]


def test_a_shared_name_goes_to_the_unqualified_concept_or_the_one_it_labels():
    found = owners({})
    assert (found["pax6"], found["shh"]) == ("PR:2", "PR:4")
    assert "" not in found


def test_training_counts_come_first_and_no_mentioned_concept_is_lost():
    found = owners({"PR:1": 1, "PR:3": 2, "PR:4": 1, "PR:99": 5})
    assert (found["pax6"], found["shh"], found["PR:4"]) == ("PR:1", "PR:3", "PR:4")


def test_a_mention_translates_to_its_concepts_nearest_name():
    names = Names.of(INDEX).plain()
    mentions = Names(column(["pax 6s", "aniridia", "shh"]), np.array([1, 1, 2]))
    data = to_names(mentions, names, name_targets(INDEX, names, {}))
    assert data.mentions.targets.to_pylist() == ["pax6", "aniridiaprotein", "sonichedgehog"]
    assert ("paired box 6", "pairedbox6") in data.names.to_list()
    assert "shh" not in data.names.sources.to_pylist()


def test_only_unmentioned_concepts_bring_their_names_to_ids():
    mentions = Names(column(["Pax6", "Shh"]), np.array([1, 2]))
    data = to_ids(mentions, Names.of(INDEX), INDEX.concepts["id"])
    assert data.mentions.to_list() == [("Pax6", "PR:2"), ("Shh", "PR:3")]
    assert set(data.names.targets.to_pylist()) == {"PR:1", "PR:4"}


def test_a_tenth_is_held_out():
    whole = TrainingPairs(*(pairs([(f"{kind}{n}", "x") for n in range(200)]) for kind in "mn"))
    for every, kept, held_out in zip(whole, *whole.split(0), strict=True):
        assert (kept.size, held_out.size) == (180, 20)
        assert sorted(kept.to_list() + held_out.to_list()) == sorted(every.to_list())


@pytest.mark.parametrize(("share", "expected"), [(0.4, [0.3, 0.1]), (None, [0.009, 0.001])])
def test_names_drown_mentions_only_if_asked(share, expected):
    mentions = pairs([("mice", "A")] * 90 + [("rats", "B")] * 10)
    data = TrainingPairs(mentions, pairs([(f"taxon {n}", "C") for n in range(9900)]))
    sampler = Sampler.of(data, settings(target="id", mention_share=share))
    drawn = Counter(target for _, target in sampler.draw(50_000, [0]))
    assert [drawn["A"] / 50_000, drawn["B"] / 50_000] == pytest.approx(expected, rel=0.3)


def test_noise_swaps_the_endings_that_mentions_do():
    noise = Noise([("neuronal", "neuron"), ("kinase", "kinaseactivity"), ("mice", "mus")])
    generator = random.Random(0)

    def variants(name):
        return {noise.vary(name, generator) for _ in range(300)}

    assert variants("axon") == {"axon", "axons", "axonal"}
    assert {"ligase", "ligaseactivity", "ligase activities"} < variants("ligase activity")
    assert variants("pax6") == {"pax6", "pax6s", "pax 6", "pax 6s"}


def test_a_preset_yields_to_single_settings():
    paper = settings(preset="paper", steps=5)
    assert (paper.layers, paper.hidden, paper.target, paper.steps) == (2, 500, "id", 5)
    assert TranslationSettings.model_validate_json(paper.model_dump_json()) == paper


def test_the_estimate_grows_with_the_network_and_the_ontology():
    small = settings().training_memory(10)
    assert small < settings(preset="paper").training_memory(10)
    assert small < settings().training_memory(10**6)
