"""A term's fields are the same from OBO, OBO Graph JSON, OWL and tables."""

import json
from dataclasses import replace

import pytest

from crmt import CrmtError
from crmt.formats._io import limits
from crmt.ontology.reading import read_ontology
from crmt.ontology.selection import Selection
from crmt.ontology.terms import Synonym, Term
from tests.format_samples import save

PURL = "http://purl.obolibrary.org/obo/"
KIDNEY = Term(
    "XO:2",
    "kidney",
    synonyms=(Synonym("ren"), Synonym("KD", "RELATED", "abbreviation")),
    parents=("XO:1", "XO:3"),
    aliases=("XO:20",),
    definition='An organ that "filters" blood.',
    xrefs=("MESH:D007668", "FMA:7203"),
    taxon="NCBITaxon:9606",
)
OBO = r"""[Term]
id: XO:2
name: kidney
alt_id: XO:20
def: "An organ that \"filters\" blood." [PMID:1]
synonym: "ren" EXACT []
synonym: "KD" RELATED abbreviation []
synonym: "C1CC1" RELATED SMILES []
synonym: "InChI=1S/H2O" RELATED InChI []
synonym: "XLYOF-UHF-N" RELATED InChIKey []
synonym: "C3H6" RELATED FORMULA []
synonym: "liver" EXACT obsolete_synonym []
xref: MESH:D007668 {source="x"}
xref: FMA:7203 "Kidney"
xref: https://example.org/kidney
is_a: XO:1 {source="x"}
is_a: XO:9 {gci_filler="NCBITaxon:7955", gci_relation="part_of"} ! only in fish
intersection_of: XO:3
relationship: only_in_taxon NCBITaxon:9606 ! Homo sapiens
"""
GRAPH = {
    "nodes": [
        {
            "id": f"{PURL}XO_2",
            "lbl": "kidney",
            "meta": {
                "definition": {"val": KIDNEY.definition},
                "synonyms": [
                    {"pred": "hasExactSynonym", "val": "ren"},
                    {"val": "KD", "synonymType": f"{PURL}xo#abbreviation"},
                    {"val": "C1CC1", "synonymType": f"{PURL}xo#SMILES"},
                ],
                "xrefs": [{"val": xref} for xref in KIDNEY.xrefs],
                "basicPropertyValues": [{"pred": "x#hasAlternativeId", "val": "XO:20"}],
            },
        },
        {"id": f"{PURL}xo#slim", "lbl": "a subset"},
        {"id": "http://example.org/unnamed"},
    ],
    "edges": [
        {"sub": f"{PURL}XO_2", "pred": "is_a", "obj": f"{PURL}XO_1"},
        {"sub": f"{PURL}XO_2", "pred": "is_a", "obj": f"{PURL}XO_3"},
        {"sub": f"{PURL}XO_2", "pred": f"{PURL}RO_0002162", "obj": f"{PURL}NCBITaxon_9606"},
    ],
}


def owl(body):
    return f"""<?xml version="1.0"?>
<!DOCTYPE rdf:RDF [<!ENTITY obo "{PURL}">]>
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:obo="&obo;"
  xmlns:owl="http://www.w3.org/2002/07/owl#" xmlns:rdfs="http://www.w3.org/2000/01/rdf-schema#"
  xmlns:in="http://www.geneontology.org/formats/oboInOwl#" xml:base="http://example.org/xo">
<owl:Ontology rdf:about="&obo;xo.owl"><owl:versionInfo>7</owl:versionInfo></owl:Ontology>
<owl:ObjectProperty rdf:about="&obo;RO_1"><rdfs:label>part of</rdfs:label></owl:ObjectProperty>
{body}</rdf:RDF>"""


def typed(text, kind):
    return f"""<owl:Axiom><owl:annotatedSource rdf:resource="&obo;XO_2"/>
<owl:annotatedTarget>{text}</owl:annotatedTarget>
<in:hasSynonymType rdf:resource="&obo;xo#{kind}"/></owl:Axiom>"""


OWL = owl(f"""<owl:Class rdf:about="&obo;XO_2">
  <rdfs:label xml:lang="de">Niere</rdfs:label><rdfs:label xml:lang="en">kidney</rdfs:label>
  <rdfs:subClassOf rdf:resource="&obo;XO_1"/>
  <owl:equivalentClass><owl:Class><owl:intersectionOf rdf:parseType="Collection">
    <owl:Class rdf:about="&obo;XO_3"/>
    <owl:Restriction><owl:onProperty rdf:resource="&obo;RO_0002160"/>
      <owl:someValuesFrom rdf:resource="&obo;NCBITaxon_9606"/></owl:Restriction>
  </owl:intersectionOf></owl:Class></owl:equivalentClass>
  <obo:IAO_0000115>An organ that
    "filters" blood.</obo:IAO_0000115>
  <in:hasAlternativeId>XO:20</in:hasAlternativeId>
  <in:hasDbXref>MESH:D007668</in:hasDbXref><in:hasDbXref>FMA:7203</in:hasDbXref>
  <in:hasExactSynonym>ren</in:hasExactSynonym>
  <in:hasRelatedSynonym>KD</in:hasRelatedSynonym><in:hasRelatedSynonym>C1CC1</in:hasRelatedSynonym>
</owl:Class>{typed("KD", "abbreviation")}{typed("C1CC1", "SMILES")}""")


@pytest.fixture
def read(tmp_path):
    return lambda content, **options: read_ontology(save(tmp_path, "o", content), **options)


@pytest.mark.parametrize("content", [OBO, json.dumps({"graphs": [GRAPH]}), OWL], ids=len)
def test_every_format_gives_the_same_term(read, content):
    assert read(content).terms == {"XO:2": KIDNEY}


@pytest.mark.parametrize(
    ("header", "columns"),
    [
        ("ID,Name,Synonyms,Parents,Alt IDs,Definition,Xrefs,Tax ID", {}),
        (
            "Key,Code,Other names,Parents,Alt IDs,Meaning,Xrefs,Species",
            {"id": "key", "name": "Code", "synonyms": "Other names"}
            | {"definition": "Meaning", "taxon": "Species"},
        ),
    ],
)
def test_a_table_has_columns_for_every_field(read, header, columns):
    row = 'XO:2,kidney,"ren\r\nKD",XO:1|XO:3,XO:20,"An organ that ""filters"" blood.",'
    terms = read(f"{header}\n{row}MESH:D007668; FMA:7203,9606\n", columns=columns).terms
    assert terms == {"XO:2": replace(KIDNEY, synonyms=(Synonym("ren"), Synonym("KD")))}


def test_a_column_that_is_named_must_be_there(read):
    with pytest.raises(CrmtError, match=r"no column is named 'Term'.*'id', 'name'"):
        read("id,name\nA:1,a\n", columns={"name": "Term"})


def test_owl_with_relative_ids_descriptions_and_obsolete_classes(read):
    ontology = read(
        owl("""<owl:Class rdf:ID="Pain"><rdfs:label xml:lang="fr">douleur</rdfs:label></owl:Class>
<rdf:Description rdf:about="#Ache"><rdf:type rdf:resource="http://www.w3.org/2002/07/owl#Class"/>
  <owl:deprecated>true</owl:deprecated><obo:IAO_0100001 rdf:resource="#Pain"/></rdf:Description>
<rdf:Description rdf:about="#Pain"><obo:IAO_0000118>hurt</obo:IAO_0000118></rdf:Description>
<rdf:Description rdf:about="#Ann"><rdfs:label>no class</rdfs:label></rdf:Description>""")
    )
    pain, ache = "http://example.org/xo#Pain", "http://example.org/xo#Ache"
    assert (ontology.version, ontology.prefixes) == ("7", ("xo",))
    assert Selection().apply(ontology).terms == {
        pain: Term(pain, "douleur", (Synonym("hurt"),), aliases=(ache,))
    }


def test_owl_is_streamed(read, monkeypatch):
    monkeypatch.setattr(limits, "MAX_RECORD_SIZE", 200_000)
    classes = "".join(f'<owl:Class rdf:about="&obo;XO_{n}"/>' for n in range(20_000))
    assert len(read(owl(classes)).terms) == 20_000


def test_the_three_forms_of_a_real_release_agree(real_data):
    def summary(form):
        path = real_data / "vocabularies" / f"general_cell_types_upper_slim.{form}.gz"
        return {
            term.id: (term.name, set(term.synonyms), set(term.parents), set(term.xrefs))
            for term in read_ontology(path).terms.values()
        }

    assert summary("obo") == summary("json") == summary("owl")
    assert len(summary("owl")) == 713


def test_an_escaped_quote_does_not_end_a_synonym(read):
    terms = read('[Term]\nid: X:1\nsynonym: "\\"Vibrio\\" [sic] 1929" EXACT []\n').terms
    assert terms["X:1"].synonyms == (Synonym('"Vibrio" [sic] 1929'),)


def stanzas(*ids):
    return "".join(f"[Term]\nid: {each}\nname: n\n" for each in ids)


def test_an_idspace_gives_the_usual_ids(read):
    header = "idspace: efo http://www.ebi.ac.uk/efo/\nontology: http://www.ebi.ac.uk/efo/efo.owl\n"
    body = stanzas("MONDO:1", "MONDO:2", "efo:EFO_1", "efo:EFO_2") + "is_a: efo:EFO_1\n"
    terms = Selection().apply(read(header + body)).terms
    assert {id: term.parents for id, term in terms.items()} == {"EFO:1": (), "EFO:2": ("EFO:1",)}


@pytest.mark.parametrize("header", ["", "ontology: kit\nidspace: KIT_a http://example.org/a_\n"])
def test_an_ontologys_several_prefixes_are_all_its_own(read, header):
    ontology = read(header + stanzas("KIT_a:1", "KIT_a:2", "KIT_b:1", "GO:1", "KIT_EXT:x"))
    assert list(Selection().apply(ontology).terms) == ["KIT_a:1", "KIT_a:2", "KIT_b:1"]
