import pytest

from crmt.ontology.index import Concept, Index
from crmt.ontology.terms import Ontology, Synonym, Term

TERMS = [
    Term("X:1", "TGFbeta", aliases=("X:91",)),
    Term("X:2", "cell death", (Synonym("necrosis", "NARROW"),), parents=("X:1",)),
    Term("X:3", "X chromosome"),
    Term("X:4", "Escherichia coli"),
    Term("X:5", "Mcm46"),
    Term("X:6"),
]


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    folder = tmp_path_factory.mktemp("index")
    Index.build(Ontology({term.id: term for term in TERMS})).save(folder)
    return Index.load(folder)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("TGF-β", [(0, 0)]),
        ("Cell deaths", [(0, 1)]),
        ("death of cells", [(1, 1)]),
        ("death", [(2, 1)]),
        ("E. coli", [(0, 3)]),
        ("10 chromosome", []),
        ("Mcm4/6", []),
        ("", []),
    ],
)
def test_search(index, name, expected):
    assert index.search(name) == expected


def test_ids_and_former_ids(index):
    assert [index.number_of(each) for each in ("X:2", "X:91", "X:7")] == [1, 0, -1]
    assert index.concept(1, "S") == Concept("S", "X:2", "cell death", ("necrosis",), ("X:1",))
