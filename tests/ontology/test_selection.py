import copy
import json

from crmt.ontology.hierarchy import Hierarchy
from crmt.ontology.selection import Selection
from crmt.ontology.terms import Ontology, Synonym, Term


def ontology(*terms, **fields):
    return Ontology({term.id: term for term in terms}, **fields)


def test_the_declared_prefix_beats_more_numerous_imports():
    terms = (Term("CL:1"), Term("GO:1"), Term("GO:2"))
    assert list(Selection().apply(ontology(*terms, prefixes=("cl",))).terms) == ["CL:1"]
    assert list(Selection().apply(ontology(*terms)).terms) == ["GO:1", "GO:2"]


def test_namespace_subtrees_and_extensions():
    source = ontology(
        Term("GO:1", namespace="process"),
        Term("GO:2", namespace="component"),
        Term("GO:3", namespace="process"),
        Term("GO:4", namespace="process", parents=("GO:1", "GO:3")),
        Term("GO:5"),
        Term("CL_GO_EXT:cell", namespace="other"),
        Term("BFO:1"),
    )
    selection = Selection(("GO",), "process", extensions=True, excluded_subtrees=("GO:3",))
    assert list(selection.apply(source).terms) == ["GO:1", "GO:5", "CL_GO_EXT:cell"]


def test_old_ids_lead_to_the_current_class():
    source = ontology(
        Term("X:1", aliases=("X:10",)),
        Term("X:2", obsolete=True, replaced_by="X:3"),
        Term("X:3", obsolete=True, replaced_by="X:1"),
        Term("X:4", obsolete=True, replaced_by="X:4"),
    )
    assert Selection().apply(source).terms == {"X:1": Term("X:1", aliases=("X:10", "X:2", "X:3"))}


def test_substitutes_take_over_names_ids_and_children():
    source = ontology(
        Term("SO:1", "region", (Synonym("stretch"),)),
        Term("SO:2", "unused", parents=("SO:1",)),
        Term("SO:3", "gene", parents=("SO:2",)),
        Term("SO:4", "pseudogene", parents=("SO:3",)),
        Term("SO:5", "insertion"),
        Term("SO_EXT:sequence", "sequence"),
        Term("SO_EXT:process", "inserting"),
    )
    before = copy.deepcopy(source)
    substitutes = {
        "SO:1": ("SO_EXT:sequence",),
        "SO:2": (),
        "SO:3": ("SO_EXT:3",),
        "SO:5": ("SO_EXT:5", "SO_EXT:process"),
    }
    selection = Selection(("SO",), extensions=True, substitutes=substitutes)
    assert sorted(selection.apply(source).terms.values(), key=lambda term: term.id) == [
        Term("SO:4", "pseudogene", parents=("SO_EXT:3",)),
        Term("SO_EXT:3", "gene", parents=("SO_EXT:sequence",), aliases=("SO:3",)),
        Term("SO_EXT:5", "insertion"),
        Term("SO_EXT:process", "inserting", (Synonym("insertion", "RELATED"),)),
        Term("SO_EXT:sequence", "sequence", (Synonym("region"), Synonym("stretch")), (), ("SO:1",)),
    ]
    assert source == before
    assert Selection.from_dict(json.loads(json.dumps(selection.to_dict()))) == selection


def test_mirror_all():
    source = ontology(Term("PR:1", "protein"), Term("PR:2", "actin", parents=("PR:1",)))
    terms = Selection(("PR",), mirror_all=True).apply(source).terms
    assert terms["PR_EXT:2"] == Term("PR_EXT:2", "actin", (), ("PR_EXT:1",), ("PR:2",))
    assert "PR:2" not in terms


def test_ancestors_have_their_shortest_distance_even_in_a_cycle():
    hierarchy = Hierarchy(
        ontology(
            Term("a", parents=("b", "c")), Term("b", parents=("c",)), Term("c", parents=("d", "a"))
        )
    )
    assert hierarchy.ancestors("a") == {"a": 0, "b": 1, "c": 1, "d": 2}
    assert hierarchy.ancestors("unknown") == {"unknown": 0}
    assert hierarchy.subtrees(["b"]) == {"a", "b", "c"}
