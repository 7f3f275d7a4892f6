import json

import pyarrow as pa
import pytest

import crmt
from crmt import CrmtError
from crmt.stages.mapping import IdMapping, read_mappings

SIGNS = pa.table(
    {
        "id": ["HP:1", "HP:2", "HP:3"],
        "xrefs": [["MSH:D2", "MESH:D1", "UMLS:C1", "MSH:D1"], ["UMLS:C2", "see text"], []],
    }
)
DISEASES = pa.table({"id": ["MESH:D1", "MESH:D3"], "aliases": [["OMIM:7"], []]})
SSSOM = (
    "# curie_map:\n"
    + "#   A: http://example.org/a, b\n" * 100
    + """\
subject_id\tsubject_label\tpredicate_id\tpredicate_modifier\tobject_id
CL:0000540\tneuron\tskos:exactMatch\t\tMESH:D009474
mesh:D000001\tneuron\towl:equivalentClass\t\thttp://purl.obolibrary.org/obo/CL_0000540
CL:0000127\tastrocyte\tskos:broadMatch\t\tMESH:D009457
CL:0000127\tastrocyte\tskos:exactMatch\tNot\tMESH:D009474
"""
)


def mapped(prefix, *ids):
    return (
        IdMapping(prefix, [SIGNS, DISEASES]).apply(pa.table({"concept": ids}))["mapped"].to_pylist()
    )


def test_cross_references_count_both_ways_under_any_name_of_the_prefix():
    assert mapped("mesh", "HP:1", "HP:2", "MESH:D3") == [["MESH:D1", "MESH:D2"], [], ["MESH:D3"]]
    assert mapped("HP:", "MESH:D1", "MESH:D3") == [["HP:1"], []]
    assert mapped("OMIM", "MESH:D1") == [["OMIM:7"]]
    with pytest.raises(CrmtError, match=r"no id with the prefix 'DOID'\. They have HP, M"):
        mapped("DOID", "HP:1")


def test_an_sssom_file_gives_its_exact_matches(tmp_path, run_crmt):
    path = tmp_path / "cl.sssom.tsv"
    path.write_text(SSSOM)
    options = ("--text", "Astrocytes and neurons.", "--sets", "CL", "--mappings", path)
    mentions = json.loads(run_crmt("annotate", *options, "--map", "MESH").stdout)["mentions"]
    assert [each["mapped"] for each in mentions] == [[], ["MESH:D000001", "MESH:D009474"]]
    annotator = crmt.load(sets="CL", map_to="MESH", mappings=path)
    assert annotator.fingerprint != crmt.load(sets="CL").fingerprint
    assert annotator.annotate_table([""]).schema == annotator.annotate_table([]).schema
    with pytest.raises(CrmtError, match="needs --map"):
        crmt.load(sets="CL", mappings=path)
    path.write_text("from,to\nCL:1,MESH:1\n")
    with pytest.raises(CrmtError, match="no column subject_id"):
        read_mappings(path)
