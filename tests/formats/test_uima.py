import json

import pytest
from hypothesis import given
from lxml import etree

from crmt import CrmtError
from crmt.corpora.annotated_files import read_annotated_texts
from crmt.formats.reading import read_documents
from crmt.formats.writing import write_documents
from tests.format_samples import SETS, annotated_document, annotated_documents, save, zip_of

DOCUMENT = annotated_document()
NAMED_ENTITY = "de.tudarmstadt.ukp.dkpro.core.api.ner.type.NamedEntity"
PURL = "http://purl.obolibrary.org/obo/"
DKPRO = "http:///de/tudarmstadt/ukp/dkpro/core/api"
EXPORT = f"""<?xml version="1.0" encoding="UTF-8"?>
<xmi:XMI xmlns:xmi="http://www.omg.org/XMI" xmlns:cas="http:///uima/cas.ecore"
 xmlns:a="{DKPRO}/metadata/type.ecore" xmlns:b="{DKPRO}/segmentation/type.ecore"
 xmlns:c="{DKPRO}/ner/type.ecore" xmlns:custom="http:///webanno/custom.ecore">
<a:DocumentMetaData sofa="1" begin="0" end="14" documentTitle="eye.txt" documentId="admin"/>
<b:Token sofa="1" begin="3" end="7"/>
<c:NamedEntity xmi:id="4" sofa="1" begin="3" end="7" value="Cell" identifier="{PURL}CL_1"/>
<custom:Concept xmi:id="5" sofa="1" begin="9" end="14" note="sure" kb="{PURL}CL_2"/>
<custom:Link sofa="1" begin="9" end="14" Governor="4" Dependent="5"/>
<cas:Sofa xmi:id="1" sofaString="&#128512; rods,&#10;cones"/></xmi:XMI>"""


def found(document):
    return [(each.text, each.set, each.concept) for each in document.mentions]


def test_mentions_are_named_entities_whose_offsets_count_utf16_units(tmp_path):
    write_documents([DOCUMENT], "uima-cas", tmp_path / "out", sets=SETS)
    xmi, types = (etree.parse(tmp_path / "out" / name) for name in ("123.xmi", "TypeSystem.xml"))
    entities = xmi.findall(f"{{{DKPRO}/ner/type.ecore}}NamedEntity")
    assert [tuple(map(at.get, ("begin", "end", "value", "identifier"))) for at in entities] == [
        ("3", "8", "PR", f"{PURL}PR_000000134"),
        ("26", "44", "CL", f"{PURL}CL_0000604"),
        ("34", "44", "CL", f"{PURL}CL_0000573"),
    ]
    assert xmi.find("{*}Sofa").get("sofaString") == DOCUMENT.text
    assert dict(xmi.find("{*}View").attrib) == {"sofa": "1", "members": "2 3 4"}
    assert [name.text for name in types.iter("{*}name")] == [NAMED_ENTITY, "value", "identifier"]


@given(annotated_documents())
def test_text_and_offsets_survive_a_round_trip(tmp_path_factory, document):
    folder = tmp_path_factory.getbasetemp() / "cas"
    write_documents([document], "uima-cas", folder, sets=SETS)
    [again] = read_documents(folder, annotations=True)
    assert (again.id, again.text, sorted(found(again))) == (
        "d",
        document.text,
        sorted(found(document)),
    )


def test_an_exported_project_is_a_corpus(tmp_path):
    inner = zip_of({"TypeSystem.xml": "<typeSystemDescription/>", "admin.xmi": EXPORT})
    save(tmp_path, "project/curation/eye.txt/admin.zip", inner)
    project = {"exportedproject.json": '{"name": "x"}', "curation/eye.txt/admin.zip": inner}
    for path in (tmp_path / "project", save(tmp_path, "p.zip", zip_of(project))):
        [text] = read_annotated_texts(path, "CL", None)
        assert (text.id, text.text) == ("eye", "😀 rods,\ncones")
        assert [(each.concept, each.spans) for each in text.annotations] == [
            ("CL:1", ((2, 6),)),
            ("CL:2", ((8, 13),)),
        ]


def test_the_json_form_is_read(tmp_path):
    structures = [
        {"%ID": 1, "%TYPE": "uima.cas.Sofa", "sofaString": "😀 rods"},
        {"%TYPE": NAMED_ENTITY, "begin": 3, "end": 7, "value": "CL", "identifier": f"{PURL}CL_1"},
    ]
    path = save(tmp_path, "a.json", json.dumps({"%TYPES": {}, "%FEATURE_STRUCTURES": structures}))
    assert list(map(found, read_documents(path, annotations=True))) == [[("rods", "CL", "CL:1")]]


def test_faults_are_named(tmp_path):
    for old, new, message in [("sofaString", "x", "has 0 texts"), ('"7" v', '"x" v', "offsets")]:
        with pytest.raises(CrmtError, match=message):
            list(read_documents(save(tmp_path, "a", EXPORT.replace(old, new)), annotations=True))
