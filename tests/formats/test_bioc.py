import json

import bioc
import pytest
from bioc import biocjson, biocxml

from crmt import CrmtError
from crmt.document import covered_text
from crmt.formats.reading import read_documents
from tests.format_samples import save, texts

TITLE, ABSTRACT = "TNF-α and IL-1β", "😀 Both kill rods."


def collection(size, annotated):
    """Built by the `bioc` package, with offsets counted by `size`."""
    document = bioc.BioCDocument()
    document.id = "1"
    document.add_passage(bioc.BioCPassage.of_text(TITLE, 0))
    document.add_passage(bioc.BioCPassage.of_text(ABSTRACT, size(TITLE) + 1))
    for passage, word in zip(document.passages, ["IL-1β", "rods"], strict=True):
        annotation = bioc.BioCAnnotation()
        annotation.id, annotation.text = word, word
        annotation.infons = {"type": "Thing", "identifier": "X:1"}
        offset = passage.offset + size(passage.text.partition(word)[0])
        annotation.add_location(bioc.BioCLocation(offset, size(word)))
        if annotated:
            passage.add_annotation(annotation)
    return bioc.BioCCollection.of_documents(document)


def from_passages(folder, *passages):
    content = json.dumps({"documents": [{"id": 1, "passages": passages}]})
    return next(read_documents(save(folder, "a.json", content), annotations=True))


@pytest.mark.parametrize("dumps", [biocxml.dumps, biocjson.dumps], ids=["xml", "json"])
@pytest.mark.parametrize("size", [len, lambda text: len(text.encode())], ids=["points", "bytes"])
@pytest.mark.parametrize("annotated", [True, False])
def test_offsets_in_bytes_or_code_points_give_the_same(tmp_path, dumps, size, annotated):
    path = save(tmp_path, "a", dumps(collection(size, annotated)))
    [document] = read_documents(path, annotations=True)
    assert document.text == f"{TITLE}\n{ABSTRACT}"
    expected = [("Thing", "X:1", ((10, 15),), "IL-1β"), ("Thing", "X:1", ((28, 32),), "rods")]
    found = [(each.set, each.concept, each.spans, each.text) for each in document.mentions]
    assert found == (expected if annotated else [])
    assert next(read_documents(path)).mentions == ()


def test_passages_that_all_start_at_zero_follow_each_other(tmp_path):
    annotation = {"text": "Rods", "locations": [{"offset": 0, "length": 4}]}
    second = {"offset": 0, "text": "Rods", "annotations": [annotation]}
    document = from_passages(tmp_path, {"offset": 0, "text": "Eyes"}, second)
    assert (document.text, document.mentions[0].spans) == ("Eyes\nRods", ((5, 9),))


def test_a_wrong_offset_can_be_told(tmp_path):
    annotation = {"text": "Rods", "locations": [{"offset": 1.0, "length": 4}]}
    document = from_passages(tmp_path, {"text": "Rods die", "annotations": [annotation]})
    [mention] = document.mentions
    assert (mention.text, covered_text(document.text, mention.spans)) == ("Rods", "ods ")


@pytest.mark.parametrize(("offset", "message"), [(10**12, "over the limit"), ("x", "not a valid")])
def test_impossible_offsets_are_refused(tmp_path, offset, message):
    with pytest.raises(CrmtError, match=message):
        from_passages(tmp_path, {"offset": offset, "text": "Rods"})


@pytest.mark.parametrize(
    ("first", "second", "count"),
    [
        ("NCBIdevset-example.xml", "NCBIdevset-example.json", 74),
        ("pubtator3.37026113_240614.pubtator", "pubtator3.37026113_240614.json", 33),
    ],
)
def test_real_files_agree_across_formats(real_data, first, second, count):
    def contents(name):
        return [
            (document.id, document.text, mention.spans, mention.text)
            for document in read_documents(real_data / "formats" / name, annotations=True)
            for mention in document.mentions
            if mention.text == covered_text(document.text, mention.spans)
        ]

    assert contents(first) == contents(second)
    assert len(contents(first)) == count


def test_a_real_file_of_sentences(real_data):
    [(_, text)] = texts(real_data / "formats" / "sentence-level.xml")
    assert text.index("While their shells") == 203
