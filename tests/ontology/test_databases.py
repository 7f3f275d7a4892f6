import io

import pandas as pd
import pytest

from crmt import CrmtError
from crmt.ontology.changes import extended, only_concepts
from crmt.ontology.index import Index
from crmt.ontology.reading import read_ontology
from crmt.ontology.terms import Ontology, Synonym, Term
from crmt.ontology.variants import name_variants
from crmt.ontology.vocabulary import Vocabulary
from tests.toy_general import write_gene_info, write_tar, write_taxdump

CTD = """# Report created: Tue Jun 06 2017
#
# Fields:
# DiseaseName\tDiseaseID\tAltDiseaseIDs\tDefinition\tParentIDs\tTreeNumbers\tSynonyms
#
Glowing Fever\tMESH:D1\tDO:DOID:5|OMIM:77\t"Hot" and bright.\tMESH:D8|MESH:D9\tC01.2\tGlow|Fever, G
Dim Fever\tOMIM:88
"""
GENES = """#tax_id\tGeneID\tSymbol\tSynonyms\tdbXrefs\tdescription\ttype_of_gene\tOther_designations
9606\t1\tVOR1\tV1|p99\tMIM:5|HGNC:HGNC:6|Ensembl:E7\tvortex 1\tprotein-coding\thypothetical protein
9606\t2\tLOC2\t-\t-\tan enhancer\tbiological-region\t-
9606\t3\tNEWENTRY\t-\t-\t-\tother\t-
"""
HGNC = """hgnc_id\tsymbol\tname\tstatus\talias_symbol\tentrez_id
HGNC:6\tVOR1\tvortex 1\tApproved\t"V1|p99"\t1
HGNC:7\tOLD\t\tEntry Withdrawn\t\t
"""


def terms(tmp_path, content):
    (tmp_path / "table").write_text(content, newline="")
    return read_ontology(tmp_path / "table").terms


def ids(index, name):
    return [index.concept(number, "").id for distance, number in index.search(name) if not distance]


@pytest.mark.parametrize("end", ["\n", "\r\n\r\n"])
def test_ctd(tmp_path, end):
    fever, dim = terms(tmp_path, CTD.replace("\n", end)).values()
    assert (fever.id, fever.name, dim.id) == ("MESH:D1", "Glowing Fever", "OMIM:88")
    assert (fever.aliases, fever.xrefs) == (("OMIM:77",), ("DOID:5", "OMIM:77"))
    assert (fever.parents, fever.definition) == (("MESH:D8", "MESH:D9"), '"Hot" and bright.')
    assert [each.text for each in fever.synonyms] == ["Glow", "Fever, G"]


def test_gene_info_and_hgnc(tmp_path):
    (gene,), (approved, old) = terms(tmp_path, GENES).values(), terms(tmp_path, HGNC).values()
    for each in (gene, approved):
        assert (each.name, each.taxon) == ("VOR1", "NCBITaxon:9606")
        assert [name.text for name in each.synonyms] == ["vortex 1", "V1", "p99"]
    assert (gene.id, *gene.xrefs) == ("NCBIGene:1", "OMIM:5", "HGNC:6", "Ensembl:E7")
    assert (approved.id, *approved.xrefs, old.obsolete) == ("HGNC:6", "NCBIGene:1", True)


@pytest.mark.parametrize("content", [GENES, HGNC], ids=["gene_info", "hgnc"])
def test_a_table_that_pandas_has_saved_again_gives_the_same(tmp_path, content):
    frame = pd.read_csv(io.StringIO(content), sep="\t").iloc[:, ::-1].rename(columns=str.upper)
    frame = frame.astype(dict.fromkeys(frame.select_dtypes("number"), float))
    assert "1.0," in (saved := frame.to_csv(index=False))
    assert terms(tmp_path, saved) == terms(tmp_path, content)


def test_a_users_table_may_have_a_databases_columns(tmp_path):
    assert list(terms(tmp_path, "id,name,hgnc_id,symbol\nG:1,vortex,HGNC:6,VOR1\n")) == ["G:1"]


def test_a_row_that_is_cut_short_is_refused(tmp_path):
    with pytest.raises(CrmtError, match="line 5: it needs geneid and tax_id and symbol"):
        terms(tmp_path, GENES + "9606\t4")


def test_taxdump(tmp_path):
    taxa = read_ontology(write_taxdump(tmp_path / "taxdump.tar.gz")).terms
    human = taxa["NCBITaxon:9606"]
    assert (human.name, human.synonyms) == ("Homo sapiens", (Synonym("human"),))
    assert (human.parents, human.aliases) == (("NCBITaxon:1",), ("NCBITaxon:7",))
    assert (human.category, taxa["NCBITaxon:1"].parents) == ("species", ())
    with pytest.raises(CrmtError, match="not NCBI's taxdump"):
        read_ontology(write_tar(tmp_path / "other.tar.gz", {"readme": "hello"}))


def test_files_join_and_a_name_keeps_all_its_concepts(tmp_path):
    files = [
        write_gene_info(tmp_path / f"{t}.gz", [(t, 100 * t + n, f"G{n}", "p40") for n in range(30)])
        for t in (1, 2)
    ]
    index, _ = Vocabulary(tuple(files)).index()
    assert len(set(ids(index, "p40"))) == 60
    assert set(index.column("taxon").to_pylist()) == {"NCBITaxon:1", "NCBITaxon:2"}


def test_variants_exchange_only_words_that_keep_the_concept():
    names = [
        (n, f"{w} {x}") for n, x in enumerate(("cyst", "pain", "scar")) for w in ("renal", "kidney")
    ]
    names += [(3, "Stone of the kidney"), (4, "liver cyst"), (5, "liver abscess")]
    assert list(name_variants(names)) == [(3, "Stone renal")]


def chain(*names):
    links = zip(names, [(), *((f"X:{name}",) for name in names)], strict=False)
    return Index.build(Ontology({f"X:{n}": Term(f"X:{n}", n, parents=above) for n, above in links}))


def test_a_part_of_an_index_keeps_the_nearest_ancestors():
    part = only_concepts(chain("animal", "mammal", "rodent", "vole"), ["X:vole", "X:mammal", "X:?"])
    assert part.concepts.select(["id", "parents"]).to_pydict() == {
        "id": ["X:mammal", "X:vole"],
        "parents": [[], ["X:mammal"]],
    }
    assert (ids(part, "voles"), ids(part, "rodent")) == (["X:vole"], [])


def test_an_extended_index_has_the_names_of_both():
    more = {"X:vole": Term("X:vole", "field mouse"), "X:new": Term("X:new", "shrew", taxon="T:1")}
    both = extended(chain("animal", "vole"), Index.build(Ontology(more)))
    assert [ids(both, name) for name in ("animal", "vole", "field mice", "shrew")] == [
        *(["X:animal"], ["X:vole"], ["X:vole"], ["X:new"])
    ]
    vole = both.concept(both.number_of("X:vole"), "")
    assert (vole.label, vole.synonyms, vole.parents) == ("vole", ("field mouse",), ("X:animal",))
