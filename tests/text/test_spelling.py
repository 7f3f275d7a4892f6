import pytest

from crmt.text.spelling import fold, loosen, prefix_length, stem


def stem_of(word):
    return stem(loosen(fold(word)))


@pytest.mark.parametrize(
    "family",
    [
        "neuron Neurons neuronal",
        "nucleus nuclei nuclear",
        "vesicle vesicular",
        "mitosis mitotic",
        "epithelium epithelia epithelial",
        "cortex cortices cortical",
        "regulate regulated regulation regulatory",
        "signal signaling signalling",
        "cell cells cellular",
        "fibre fibers",
        "haematopoietic hematopoiesis",
        "Müller Muller",
        "β beta ß",
        "II 2 second",
    ],
)
def test_a_family_has_one_stem(family):
    assert len({stem_of(word) for word in family.split()}) == 1


@pytest.mark.parametrize("pair", ["X 10", "V 5", "neuron neutron", "renal retinal", "rat rate"])
def test_strangers_stay_apart(pair):
    assert len({stem_of(word) for word in pair.split()}) == 2


def test_prefixes():
    words = ["postnatal", "Overexpression", "posts", "PREX", "neuron"]
    assert [prefix_length(word) for word in words] == [4, 4, 0, 0, 0]


def test_a_unit_has_a_prefix():
    words = ["kb", "Mbp", "kilobase", "kbd", "mouse"]
    assert [prefix_length(word) for word in words] == [1, 1, 4, 0, 0]
