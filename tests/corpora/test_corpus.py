import json
import pickle
import shutil

import pytest

from crmt import CrmtError, Mention
from crmt.corpora.corpus import open_corpus, read_ids
from crmt.formats.bionlp import read_mentions
from crmt.ids import base_id
from tests import toy_corpus
from tests.toy_corpus import knowtator_xml, write

OBO = "http://purl.obolibrary.org/obo/"
ONTOLOGY = """ontology: xo
[Term]
id: XO:1
name: fever
alt_id: XO:10
[Term]
id: XO:2
name: rash
[Term]
id: XO:3
is_obsolete: true
replaced_by: XO:2
"""
TEXT = "Café fever\nA rash, then aspirin."
EXPECTED = [("XO:1", ((5, 10),), "fever"), ("XO:2", ((13, 17),), "rash")]
PUBTATOR = "7|t|Café fever\n7|a|A rash, then aspirin.\n"
BIOC_ANNOTATIONS = [
    {"infons": {"identifier": concept}, "text": text, "locations": [{"offset": a, "length": b - a}]}
    for concept, ((a, b),), text in EXPECTED
]
BIOC_PASSAGE = {"offset": 0, "text": TEXT, "annotations": BIOC_ANNOTATIONS}
FORMS = {
    "bionlp": {"7.txt": TEXT, "7.bionlp": f"T1\t{OBO}XO_1 5 10\tfever\nT2\tXO:2 13 17\trash\n"},
    "folder-per-set": {
        "texts/7.txt": TEXT,
        "xo/7.bionlp": "T1\tXO:10 5 10\tfever\nT2\tXO:3 13 17\trash\n",
        "XO_EXT/7.bionlp": "T1\tXO:1 0 4\tCafé\n",
    },
    "brat-with-crlf": {
        "7.txt": TEXT.replace("\n", "\r\n"),
        "7.ann": "T1\tSign 5 10\tfever\nT2\tSign 13 17\trash\n"
        "N1\tReference T1 xo:1\tfever\nN2\tReference T2 XO_2\trash\n",
        "annotation.conf": "[entities]\nSign\n",
        "settings.json": '{"theme": "dark"}',
    },
    "knowtator-1": {
        "txt/7.txt": TEXT,
        "a/7.txt.knowtator.xml": knowtator_xml("7", TEXT, [("XO:1", [(5, 10)])]),
        "b/7.txt.knowtator.xml": knowtator_xml("7", TEXT, [("XO:2", [(13, 17), (13, 15)])]),
    },
    "knowtator-2": {
        "Articles/7.txt": TEXT,
        "Annotations/7.xml": '<knowtator-project><document id="7" text-file="7.txt">'
        + "".join(
            f'<annotation type="identity"><class id="{OBO}{concept.replace(":", "_")}" label="x"/>'
            f'<span start="{start}" end="{end}">{text}</span></annotation>'
            for concept, ((start, end),), text in EXPECTED
        )
        + "</document></knowtator-project>",
        "Profiles/Default.xml": '<knowtator-project><profile id="Default"/></knowtator-project>',
    },
    "pubtator": {"all.txt": PUBTATOR + "7\t5\t10\tfever\tSign\t1\n7\t13\t17\trash\tSign\tXO:2\n"},
    "bioc": {"all.json": json.dumps({"documents": [{"id": "7", "passages": [BIOC_PASSAGE]}]})},
}


@pytest.fixture
def craft(tmp_path):
    return toy_corpus.write_toy_craft(tmp_path / "craft")


@pytest.fixture
def own(tmp_path):
    def open_own(files, set_name="XO", part=""):
        for name, content in {**files, "xo.obo": ONTOLOGY}.items():
            write(tmp_path / name, content)
        return open_corpus(tmp_path / part, ontology=tmp_path / "xo.obo", set_name=set_name)

    return open_own


@pytest.fixture
def warnings(caplog, monkeypatch):
    monkeypatch.setattr("crmt.corpora.gold.logger.handlers", [caplog.handler])
    monkeypatch.setattr("crmt.corpora.gold.logger.propagate", False)
    return caplog


def found(corpus):
    [document] = corpus.documents("XO", corpus.training_ids)
    return [(mention.concept, mention.spans, mention.text) for mention in document.mentions]


def test_craft_layout(craft):
    corpus = pickle.loads(pickle.dumps(open_corpus(craft)))
    assert (corpus.sets, corpus.default_sets) == (toy_corpus.SETS, ("CL", "UBERON"))
    assert (corpus.training_ids, corpus.test_ids) == (toy_corpus.TRAINING_IDS, toy_corpus.TEST_IDS)
    first = corpus.documents("CL", ["201"])[0].mentions[0]
    spans = ((16, 21), (34, 41))
    assert first == Mention("CL", "CL:0000100", "motor neuron", spans, "motor ... neurons")
    core, extended = (corpus.vocabulary(s).concepts().terms for s in ("CL", "CL_EXT"))
    assert "CL:0000000" not in core
    assert extended["CL_GO_EXT:cell"].aliases == ("CL:0000000",)


def test_craft_annotations_are_checked_against_the_text(craft, warnings):
    path = craft / "concept-annotation/CL/CL/knowtator/201.txt.knowtator.xml"
    mentions = [("CL:1", []), ("CL:2", [(0, 3), (2, 5)]), ("CL:3", [(6, 9)])]
    write(path, knowtator_xml("201", "Study 999", mentions))
    [mention] = open_corpus(craft).documents("CL", ["201"])[0].mentions
    assert (mention.spans, mention.text) == (((0, 5),), "Study")
    assert "201.txt.knowtator.xml, line 7: 6-9 is '201', not '999'" in warnings.text


def test_craft_mistakes(craft):
    corpus = open_corpus(craft)
    with pytest.raises(CrmtError, match="no article '999'"):
        corpus.documents("CL", ["999"])
    write(craft / "concept-annotation/CL/CL/knowtator/101.txt.knowtator.xml", "<annotations>")
    with pytest.raises(CrmtError, match=r"101\.txt\.knowtator\.xml, line 1: the XML is broken"):
        corpus.documents("CL", ["101"])
    with pytest.raises(CrmtError, match="Did you mean"):
        open_corpus(craft.parent)
    shutil.rmtree(craft / "articles" / "ids")
    with pytest.raises(CrmtError, match="crmt fetch craft"):
        assert corpus.test_ids


def test_another_ontology_for_one_set_of_craft(craft, tmp_path):
    write(tmp_path / "new.obo", ONTOLOGY)
    corpus = open_corpus(craft, ontology=tmp_path / "new.obo", set_name="cl")
    assert (corpus.sets, corpus.vocabulary("CL").files[0].name) == (("CL",), "new.obo")
    with pytest.raises(CrmtError, match="one set"):
        open_corpus(craft, ontology=tmp_path / "new.obo")


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_corpus(own, form, warnings):
    corpus = pickle.loads(pickle.dumps(own(FORMS[form])))
    assert (corpus.sets, corpus.test_ids, found(corpus)) == (("XO",), ("7",), EXPECTED)
    assert corpus.documents("XO", ["7"])[0].text == TEXT
    assert not warnings.text


def test_a_single_file_is_a_corpus(own):
    assert found(own(FORMS["pubtator"], part="all.txt")) == EXPECTED
    assert found(own(FORMS["bionlp"], part="7.bionlp")) == EXPECTED


def test_faults_are_counted_and_located(own, warnings):
    rows = [
        "5\t10\tfever\tSign\tXO:1|XO:404",
        "12\t16\trash\tSign\tXO:2",
        "90\t94\trash\tSign\tXO:2",
        "0\t4\tCafé\tSign\t-1",
        "24\t31\taspirin\tDrug\tCHEBI:15365",
    ]
    corpus = own({"all.txt": PUBTATOR + "".join(f"7\t{row}\n" for row in rows), "8.txt": "Bare."})
    assert found(corpus) == [EXPECTED[0], ("XO:404", ((5, 10),), "fever")]
    for expected in (
        "wrong offsets or no concept: 3",
        "all.txt, document 7: 12-16 is ' ras', not 'rash'",
        "not a current class of xo.obo: 1",
        "all.txt, document 7: XO:404 at 5-10",
        "1 of 'Drug'",
        "nothing annotates them: 1",
    ):
        assert expected in warnings.text


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"7.txt": TEXT}, "no annotations here"),
        ({"7.ann": "T1\tXO:1 5 10\tfever\n"}, r"no texts named 7\.txt"),
        ({"7.txt": TEXT, "7.ann": "T1\tYO:1 5 10\tfever\n"}, "such as 'YO:1'.*like 'XO:1'"),
        ({"7.txt": TEXT, "7.ann": "T1\tXO:1 6 11\tfever\n"}, "no annotation fits its text"),
        (FORMS["bionlp"] | {"b/7.txt": "Other.", "b/7.ann": ""}, "the id of another text"),
    ],
)
def test_unusable_corpora(own, files, message):
    with pytest.raises(CrmtError, match=message):
        own(files)


@pytest.mark.parametrize("name", ["A,B", "all", "../x", None])
def test_a_new_set_needs_one_plain_name(own, name):
    with pytest.raises(CrmtError, match="--sets"):
        own(FORMS["bionlp"], set_name=name)


def test_read_ids(tmp_path):
    (tmp_path / "ids").write_bytes("# mine\r\n007 \r\n\r\nmy paper\r\n007".encode("utf-16"))
    assert read_ids(tmp_path / "ids") == ["007", "my paper"]


def test_real_craft_is_read_as_the_official_gold(real_craft, published_runs, warnings):
    corpus = open_corpus(real_craft)
    assert (len(corpus.sets), len(corpus.training_ids), len(corpus.test_ids)) == (20, 67, 30)
    compared = 0
    for name in corpus.sets:
        for document in corpus.documents(name, corpus.training_ids + corpus.test_ids):
            path = published_runs / "gold" / name.lower() / f"{document.id}.bionlp"
            if path.exists():
                official = read_mentions(path, document.text, name)
                expected = sorted({(mention.spans, mention.concept) for mention in official})
                assert [(each.spans, each.concept) for each in document.mentions] == expected, path
                compared += 1
    assert compared > 500
    assert not warnings.text


@pytest.mark.parametrize("name", ["CL_EXT", "GO_CC", "GO_MF_EXT", "MOP", "PR_EXT", "SO_EXT"])
def test_selections_hold_the_ids_that_real_craft_uses(real_craft, name):
    corpus = open_corpus(real_craft)
    ontology = corpus.vocabulary(name).read()
    selected = corpus.vocabulary(name).selection.apply(ontology).terms
    documents = corpus.documents(name, corpus.training_ids)
    used = [mention.concept for document in documents for mention in document.mentions]
    in_file = [each for each in used if each in ontology.terms or base_id(each) in ontology.terms]
    assert sum(concept in selected for concept in in_file) > 0.999 * len(in_file) > 0
    assert all(parent in selected for term in selected.values() for parent in term.parents)
