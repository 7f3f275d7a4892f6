import pytest

from crmt import CrmtError
from crmt.sets import choose_sets, new_set_name

AVAILABLE = ("CL", "SO", "CL_EXT", "DOID")


@pytest.mark.parametrize(
    ("choice", "expected"),
    [
        (None, AVAILABLE),
        ("all", AVAILABLE),
        ("core", ("CL", "SO")),
        ("extensions, doid", ("CL_EXT", "DOID")),
        (["so", "CL", "SO"], ("CL", "SO")),
    ],
)
def test_choices(choice, expected):
    assert choose_sets(choice, AVAILABLE, owner="the model") == expected


def test_an_unknown_set_is_named_beside_the_choices():
    with pytest.raises(CrmtError, match=r"the model has no set 'PR'.*CL, SO, CL_EXT, DOID"):
        choose_sets("CL,PR", AVAILABLE, owner="the model")


@pytest.mark.parametrize("name", ["", "all", "../up", "A,B"])
def test_names_that_cannot_be_a_set(name):
    with pytest.raises(CrmtError, match="cannot name a new set"):
        new_set_name(name)
