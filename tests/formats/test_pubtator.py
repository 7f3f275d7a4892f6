import pytest

from crmt import CrmtError
from crmt.document import covered_text
from crmt.formats.reading import read_documents
from tests.format_samples import save, texts

FILE = "1|t|Eyes|ears\r\n1|a|Rods\tdie.\r\n"
FILE += "1\t10\t14\tRods\tCell\tCL:1\t\r\n1\tCID\ta\tb\r\n2|t|Skin\r\n"


def test_documents_and_annotations_but_no_relations(tmp_path):
    first, second = read_documents(save(tmp_path, "a.txt", FILE), annotations=True)
    assert (first.text, second.id, second.text) == ("Eyes|ears\nRods\tdie.", "2", "Skin")
    assert [(m.set, m.concept, m.spans) for m in first.mentions] == [("Cell", "CL:1", ((10, 14),))]


def test_a_stray_line_is_located(tmp_path):
    with pytest.raises(CrmtError, match="line 6: 'and more' is not PubTator"):
        texts(save(tmp_path, "a.txt", FILE + "and more\n"))


def test_every_annotation_of_a_real_corpus_meets_its_text(real_data):
    documents = list(read_documents(real_data / "formats" / "CDR_sample.txt", annotations=True))
    right = [m.text == covered_text(d.text, m.spans) for d in documents for m in d.mentions]
    assert (len(documents), right) == (50, [True] * 925)
